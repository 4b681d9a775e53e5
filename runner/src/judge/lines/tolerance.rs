//! Whether two values differ by no more than a test allows.
//!
//! Only finite floats are ever close. Whole numbers, NaNs, infinities and all other text must be equal.

use super::numbers::{Floats, differing_words};
use crate::load::Tolerance;

pub(super) fn admits(tolerance: Tolerance, a: &[u8], b: &[u8]) -> bool {
    let mut differences = differing_words(a, b).peekable();
    // Values that differ in their spaces alone hold no floats that are close.
    (differences.peek().is_some() || a == b)
        && differences
            .all(|words| words.and_then(|(a, b)| are_close(tolerance, a, b)) == Some(true))
}

fn are_close(tolerance: Tolerance, a: &str, b: &str) -> Option<bool> {
    // Without `0x` a word is as likely a hash or an address.
    let as_bits =
        Floats::from_bits(a, b).filter(|floats| !floats.has_subnormal() && a.starts_with("0x"));
    let floats = as_bits.or_else(|| Floats::from_text(a, b, tolerance.printed))?;
    let (ulps, [a, b]) = (floats.ulps()?, floats.values());
    let gap = (a - b).abs();
    Some(
        tolerance.ulps.is_some_and(|most| ulps <= most)
            || tolerance.absolute.is_some_and(|most| gap <= most)
            || tolerance.relative.is_some_and(|most| gap <= most * a.abs().max(b.abs())),
    )
}
