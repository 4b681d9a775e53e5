//! Says how far apart two values are. Why they differ is for `--explain` to find: the text cannot tell.

use super::numbers::{Floats, differing_words, may_be_nan, may_be_single, pieces, word_around};
use super::reader::shared_length;
use crate::lang::Type;

/// How many of a line's differing words are explained.
const WORDS: usize = 3;

/// Whether two values differ in nothing but which NaNs they hold.
pub(super) fn only_nans_differ(a: &[u8], b: &[u8]) -> bool {
    // This runs on every line that differs, and the start of one word rules most of them out.
    if !may_be_nan(word_around(a, shared_length(a, b))) {
        return false;
    }
    let mut differences = differing_words(a, b).peekable();
    differences.peek().is_some()
        && differences.all(|words| words.is_some_and(|(a, b)| Floats::nans(a, b).is_some()))
}

/// Notes on two values of the case called `name`, a sentence each.
pub(in crate::judge) fn explain(name: &str, a: &[u8], b: &[u8]) -> Vec<String> {
    let words = Vec::from_iter(differing_words(a, b).map_while(|words| words).take(WORDS));
    let several = words.len() > 1 || pieces(a).nth(1).is_some();
    let note = |(a, b)| {
        let subject = if several { format!("{a} and {b} are ") } else { String::new() };
        Some(subject + &distance(name, a, b)?)
    };
    words.into_iter().filter_map(note).collect()
}

/// How two words differ, if they are floats.
fn distance(name: &str, a: &str, b: &str) -> Option<String> {
    if let Some(nans) = Floats::nans(a, b) {
        let [x, y] = nans.magnitudes();
        let part = if x == y { "sign" } else { "payload" };
        // Decimal digits may be any integer.
        let is_shown = nans.bits[0] != nans.bits[1] && a.parse::<u64>().is_err();
        return is_shown.then(|| format!("NaNs that differ in their {part}"));
    }
    let (as_bits, as_text) = (Floats::from_bits(a, b), Floats::from_text(a, b, Type::F64));
    let floats = as_bits.or(as_text).filter(|floats| floats.bits[0] != floats.bits[1])?;
    if as_bits.is_some() && !may_be_bits(name, floats) {
        return None;
    } else if floats.magnitudes() == [0, 0] {
        return Some("zeros that differ in their sign".into());
    }
    let distance = ulps(floats.ulps()?);
    let single =
        Floats::from_text(a, b, Type::F32).filter(|_| may_be_single(a) && may_be_single(b));
    Some(match (as_bits, single.and_then(Floats::ulps).filter(|&ulps| ulps > 0)) {
        (Some(_), _) => {
            let [x, y] = floats.values().map(|value| {
                if floats.ty == Type::F32 {
                    format!("{:?}", value as f32)
                } else {
                    format!("{value:?}")
                }
            });
            format!("{distance} apart, if these are the bits of an {}: {x} and {y}", floats.ty)
        }
        (None, Some(single)) => format!("{} apart as f32, {distance} as f64", ulps(single)),
        (None, None) => format!("{distance} apart as f64"),
    })
}

/// Whether two words in hexadecimal are more likely floats than hashes, addresses or counts: they
/// are of an everyday size, and share their leading digits or are what a cancellation leaves.
fn may_be_bits(name: &str, floats: Floats) -> bool {
    const HASHES: [&str; 6] = ["hash", "crc", "checksum", "digest", "fnv", "md5"];
    let name = name.to_ascii_lowercase();
    let [a, b] = floats.values();
    let larger = a.abs().max(b.abs());
    let is_near = (a - b).abs() <= larger / 1024.0 || [a, b].contains(&0.0) && larger < 1e-5;
    is_near
        && (1e-100..1e100).contains(&larger)
        && !floats.has_subnormal()
        && !HASHES.iter().any(|word| name.contains(word))
}

fn ulps(count: u64) -> String {
    crate::model::words::count(count, "ULP")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notes(a: &str, b: &str) -> String {
        explain("x", a.as_bytes(), b.as_bytes()).join("\n")
    }

    #[test]
    fn only_what_the_text_shows_is_said() {
        for (a, b, said) in [
            ("-nan", "nan", "NaNs that differ in their sign"),
            ("0xfff8000000000000", "0x7ff8000000000000", "NaNs that differ in their sign"),
            ("0x7fc00001", "0x7fc00000", "NaNs that differ in their payload"),
            ("-0.000000", "0.000000", "zeros that differ in their sign"),
            ("18444492273895866368", "9221120237041090560", ""),
            ("-2147483648", "2147483647", ""),
            ("-56", "200", ""),
            ("0x04030201", "0x01020304", ""),
            ("0x1b873593", "0x2c9277b5", ""),
            ("ok", "FAILED", ""),
            ("NaN", "nan", ""),
        ] {
            assert_eq!([notes(a, b), notes(b, a)], [said, said], "{a} {b}");
        }
    }

    #[test]
    fn distances_count_floats_of_the_type_that_was_printed() {
        assert!(notes("0.30000000000000004", "0.3").starts_with("1 ULP apart as f64"));
        assert!(notes("1.00000012", "1").starts_with("1 ULP apart as f32"));
        assert!(
            notes("0x3f800000", "0x3f800003")
                .starts_with("3 ULPs apart, if these are the bits of an f32")
        );
        assert!(notes("5e-324", "-5e-324").starts_with("2 ULPs apart"));
        assert!(notes("0x0.0000000000001p-1022", "0x0p+0").starts_with("1 ULP apart"));
        assert!(
            notes("(1.5, 0.1)", "(1.5, 0.10000000000000002)")
                .starts_with("0.1 and 0.10000000000000002 are 1 ULP")
        );
    }

    #[test]
    fn a_line_with_another_difference_beside_its_nan_is_a_wrong_value() {
        assert!(only_nans_differ(b"1 nan", b"1 -nan"));
        assert!(only_nans_differ(b"1  NaN", b"1 -NaN") && only_nans_differ(b"1 -NaN", b"1  NaN"));
        assert!(only_nans_differ(b"(0x7FC00000)", b"(0x7FC00001)"));
        assert!(only_nans_differ(b"4290772992", b"2143289344"));
        assert!(!only_nans_differ(b"1 nan", b"2 -nan"));
        assert!(!only_nans_differ(b"nan", b"-nan 1"));
    }
}
