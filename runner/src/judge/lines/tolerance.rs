//! Whether two values differ by no more than a test allows.
//!
//! Only finite floats are ever close. Whole numbers, NaNs, infinities and all other text must be equal.
//! Hexadecimal is a whole number too, unless the tolerance names the type whose bits it is.

use super::numbers::{Floats, differing_words};
use crate::load::{FloatType, Tolerance};

pub(super) fn admits(tolerance: Tolerance, a: &[u8], b: &[u8]) -> bool {
    let mut differences = differing_words(a, b).peekable();
    // Values that differ in their spaces alone hold no floats that are close.
    (differences.peek().is_some() || a == b)
        && differences
            .all(|words| words.and_then(|(a, b)| are_close(tolerance, a, b)) == Some(true))
}

/// What to say of two values that would be close if the tolerance named their type.
pub(super) fn advice(tolerance: Tolerance, a: &[u8], b: &[u8]) -> Option<String> {
    let mut types = [FloatType::F32, FloatType::F64].into_iter();
    let fits = |&printed: &FloatType| admits(Tolerance { printed, ..tolerance }, a, b);
    let ty = types.find(fits).filter(|_| tolerance.printed == FloatType::Unnamed)?.of_text();
    Some(format!("if these are floats of that type, `type: {ty}` brings them within the tolerance"))
}

/// A word without `0x` is as likely a hash, and small integers would read as subnormals.
fn are_bits(floats: Floats, a: &str, b: &str) -> bool {
    !floats.has_subnormal() && [a, b].iter().all(|word| matches!(word.get(..2), Some("0x" | "0X")))
}

fn are_close(tolerance: Tolerance, a: &str, b: &str) -> Option<bool> {
    let floats = match Floats::from_bits(a, b) {
        Some(floats) if are_bits(floats, a, b) => {
            Some(floats).filter(|floats| Some(floats.ty) == tolerance.printed.of_bits())?
        }
        _ => Floats::from_text(a, b, tolerance.printed.of_text())?,
    };
    // Numbers that are too small for the type would all be the same zero.
    let is_lost =
        std::iter::zip([a, b], floats.values()).any(|(word, value)| value == 0.0 && !is_zero(word));
    let (ulps, [a, b]) = (floats.ulps()?, floats.values());
    let gap = (a - b).abs();
    let is_near = tolerance.ulps.is_some_and(|most| ulps <= most)
        || tolerance.relative.is_some_and(|most| gap <= most * a.abs().max(b.abs()));
    Some(
        is_near && !is_lost
            || tolerance.absolute.is_some_and(|most| gap <= most && (most > 0.0 || !is_lost)),
    )
}

/// Whether no digit before the exponent counts. The bits of `-0.0` have a sign.
fn is_zero(word: &str) -> bool {
    let digits = word.split(['e', 'E', 'p', 'P']).next().unwrap_or_default();
    let digits =
        digits.strip_prefix("0x8").filter(|_| !word.contains(['p', 'P'])).unwrap_or(digits);
    digits.bytes().all(|byte| b"0xX.+-".contains(&byte))
}
