//! Says how far apart two values are, what usually causes such a difference, and how to repair it.
//!
//! The only evidence is the text. Whatever that does not prove is marked as a guess.

use super::numbers::{
    Floats, differing_words, integers, may_be_nan, may_be_single, pieces, word_around,
};
use super::reader::shared_length;
use crate::lang::Type;

/// How many of a line's differing words are explained.
const WORDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    NanSign,
    NanPayload,
    ZeroSign,
    Conversion,
    CharSign,
    ByteOrder,
    Fusion,
}

impl Cause {
    fn what(self) -> &'static str {
        match self {
            Self::NanSign => {
                "the sign of a NaN, which x86 sets in the NaNs that it generates and other ISAs do not"
            }
            Self::NanPayload => "the payload of a NaN, which ISAs pass on by different rules",
            Self::ZeroSign => "the sign of zero, which min and max may take from either operand",
            Self::Conversion => {
                "an out-of-range conversion from float to integer, where x86 gives the lowest integer and other ISAs saturate"
            }
            Self::CharSign => {
                "the sign of `char`, which is signed on x86 and unsigned on aarch64, riscv64 and s390x"
            }
            Self::ByteOrder => "byte order, which is big-endian on s390x",
            Self::Fusion => {
                "fused multiply-add, which rounds `a * b + c` once on targets that have it; or a math library that rounds otherwise"
            }
        }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::NanSign | Self::NanPayload => {
                "replace every NaN by one constant before it is printed, stored or hashed: `isnan(x) ? NAN : x`"
            }
            Self::ZeroSign => {
                "add 0.0 to the result, which turns -0.0 into 0.0, or choose between the operands with `<`"
            }
            Self::Conversion => "test for NaN and clamp to the integer's range before converting",
            Self::CharSign => {
                "write `signed char` or `unsigned char` (in Rust `i8` or `u8`, not `c_char`), or build with -fsigned-char"
            }
            Self::ByteOrder => {
                "read and write bytes in a stated order: shifts in C, `to_le_bytes` in Rust, `binary.LittleEndian` in Go"
            }
            Self::Fusion => {
                "build C with -ffp-contract=off, write `float64(a*b) + c` in Go, or call `fma` on every target; for sin, exp and their kin, bring your own library"
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    Shown,
    Guessed,
}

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
    let mut findings = Findings::default();
    let words = Vec::from_iter(differing_words(a, b).map_while(|words| words).take(WORDS));
    if are_bytes_reversed(a, b) {
        findings.guess(Cause::ByteOrder);
    } else {
        let several = words.len() > 1 || pieces(a).nth(1).is_some();
        for (a, b) in words {
            let distance = findings.words(name, a, b);
            let subject = if several { format!("{a} and {b} are ") } else { String::new() };
            findings.distances.extend(distance.map(|distance| subject + &distance));
        }
    }
    let causes = findings.causes.iter().flat_map(|&(cause, evidence)| {
        let guess = if evidence == Evidence::Guessed { " (a guess)" } else { "" };
        [format!("cause{guess}: {}", cause.what()), format!("fix: {}", cause.fix())]
    });
    findings.distances.iter().cloned().chain(causes).collect()
}

#[derive(Default)]
struct Findings {
    distances: Vec<String>,
    causes: Vec<(Cause, Evidence)>,
}

impl Findings {
    fn add(&mut self, cause: Cause, evidence: Evidence) {
        if self.causes.iter().all(|&(known, _)| known != cause) {
            self.causes.push((cause, evidence));
        }
    }

    fn guess(&mut self, cause: Cause) {
        self.add(cause, Evidence::Guessed);
    }

    /// Notes the causes that fit two words, and gives their distance if they are floats.
    fn words(&mut self, name: &str, a: &str, b: &str) -> Option<String> {
        if let Some(nans) = Floats::nans(a, b) {
            let [x, y] = nans.magnitudes();
            // Decimal digits may be any integer.
            let evidence =
                if a.parse::<u64>().is_ok() { Evidence::Guessed } else { Evidence::Shown };
            if nans.bits[0] != nans.bits[1] {
                self.add(if x == y { Cause::NanSign } else { Cause::NanPayload }, evidence);
            }
            return None;
        }
        let (as_bits, as_text) = (Floats::from_bits(a, b), Floats::from_text(a, b, Type::F64));
        let floats = as_bits.or(as_text).filter(|floats| floats.bits[0] != floats.bits[1]);
        let are_zeros = floats.is_some_and(|floats| floats.magnitudes() == [0, 0]);
        if are_zeros {
            self.add(
                Cause::ZeroSign,
                if as_bits.is_some() { Evidence::Guessed } else { Evidence::Shown },
            );
        }
        let of_integers = integers(a, b).and_then(|both| integer_cause(name, both));
        of_integers.into_iter().for_each(|cause| self.guess(cause));
        if are_zeros || of_integers.is_some() {
            return None;
        }
        let floats = floats.filter(|&floats| as_bits.is_none() || may_be_bits(name, floats))?;
        let distance = ulps(floats.ulps()?);
        if is_rounding(floats, as_bits.is_some()) {
            self.guess(Cause::Fusion);
        }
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

/// Whether one rounding more or less could part them: they share their leading digits, or they
/// are what is left when the leading digits cancel.
fn is_rounding(floats: Floats, are_bits: bool) -> bool {
    let [a, b] = floats.values();
    let larger = a.abs().max(b.abs());
    // Half of all hashes read as tiny floats, but hardly any as zero or as two of a size.
    let may_be_residue = !are_bits || a == 0.0 || b == 0.0 || larger < 4.0 * a.abs().min(b.abs());
    (a - b).abs() <= larger / 1024.0 || larger < 1e-5 && may_be_residue
}

fn integer_cause(name: &str, [a, b]: [i128; 2]) -> Option<Cause> {
    let (low, high) = (a.min(b), a.max(b));
    let extended = |byte: i128, wide: i128| {
        (128..256).contains(&byte) && [0, 1 << 16, 1 << 32, 1 << 64].contains(&(wide - byte + 256))
    };
    let says_char = name.to_ascii_lowercase().contains("char");
    if extended(low, high)
        || extended(high, low)
        || says_char && matches!((low, high), (0, 1) | (-128, 0) | (127, 255))
    {
        return Some(Cause::CharSign);
    }
    let is_limit = |n: i128| {
        [31, 63]
            .iter()
            .any(|bits| [-(1 << bits), (1 << bits) - 1, 1 << bits, (2 << bits) - 1].contains(&n))
    };
    // A negative float as an unsigned integer: x86 wraps it, and the others give 0.
    let wrapped = low == 0
        && [1 << 32, 1 << 64].iter().any(|top: &i128| (1..1 << 16).contains(&(top - high)));
    if high - low > 1 && (is_limit(a) || is_limit(b) || wrapped)
        || high - low == 1 && is_limit(a) && is_limit(b)
    {
        return Some(Cause::Conversion);
    }
    let swapped = |bits: u32| {
        let fits = |n: i128| (-(1 << (bits - 1))..1 << bits).contains(&n);
        fits(a)
            && fits(b)
            && (a as u64).swap_bytes() >> (64 - bits) == b as u64 & u64::MAX >> (64 - bits)
    };
    (a != b && [16, 32, 64].into_iter().any(swapped)).then_some(Cause::ByteOrder)
}

/// Whether both are dumps of bytes in hexadecimal, and one has each word of the other backwards.
fn are_bytes_reversed(a: &[u8], b: &[u8]) -> bool {
    let bytes = |text| {
        let words = pieces(text).filter(|piece| piece[0].is_ascii_alphanumeric());
        let digits = words.map(|word| word.strip_prefix(b"0x").unwrap_or(word));
        let each = digits.map(|digits| {
            (digits.len() % 2 == 0 && digits.iter().all(u8::is_ascii_hexdigit))
                .then(|| digits.chunks(2))
        });
        each.collect::<Option<Vec<_>>>().map(|words| Vec::from_iter(words.into_iter().flatten()))
    };
    let Some((a, b)) =
        bytes(a).zip(bytes(b)).filter(|(a, b)| a != b && a.len() == b.len() && a.len() >= 4)
    else {
        return false;
    };
    [2, 4, 8].into_iter().any(|width| {
        a.len() % width == 0
            && a.chunks(width).zip(b.chunks(width)).all(|(a, b)| a.iter().eq(b.iter().rev()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notes(a: &str, b: &str) -> String {
        explain("x", a.as_bytes(), b.as_bytes()).join("\n")
    }

    #[test]
    fn each_usual_cause_is_named_alone_and_with_its_fix() {
        let table = [
            ("-nan", "nan", Cause::NanSign),
            ("0xfff8000000000000", "0x7ff8000000000000", Cause::NanSign),
            ("ffc00000", "7fc00000", Cause::NanSign),
            ("18444492273895866368", "9221120237041090560", Cause::NanSign),
            ("0x7fc00001", "0x7fc00000", Cause::NanPayload),
            ("-0.000000", "0.000000", Cause::ZeroSign),
            ("-0", "0", Cause::ZeroSign),
            ("-2147483648", "2147483647", Cause::Conversion),
            ("-9223372036854775808", "0", Cause::Conversion),
            ("0x80000000", "0x7fffffff", Cause::Conversion),
            ("4294967291", "0", Cause::Conversion),
            ("-56", "200", Cause::CharSign),
            ("0xffffffc8", "0x000000c8", Cause::CharSign),
            ("0x04030201", "0x01020304", Cause::ByteOrder),
            ("16777216", "1", Cause::ByteOrder),
            ("01 02 03 04", "04 03 02 01", Cause::ByteOrder),
            ("0", "5.5511151231257827e-17", Cause::Fusion),
            ("0x0000000000000000", "0x3c90000000000000", Cause::Fusion),
            ("0x1.0000000000001p+0", "0x1p+0", Cause::Fusion),
        ];
        for (a, b, cause) in table {
            for notes in [notes(a, b), notes(b, a)] {
                assert!(
                    notes.contains(cause.what()) && notes.contains(cause.fix()),
                    "{a} {b}: {notes}"
                );
                assert_eq!(notes.matches("fix: ").count(), 1, "{a} {b}: {notes}");
            }
        }
    }

    #[test]
    fn only_what_the_text_shows_is_stated_as_a_fact() {
        assert!(notes("nan", "-nan").starts_with("cause: "));
        assert!(notes("-56", "200").starts_with("cause (a guess): "));
        assert!(notes("0.30000000000000004", "0.3").contains("cause (a guess): "));
    }

    #[test]
    fn no_cause_is_offered_where_none_fits() {
        for (a, b) in [
            ("3", "4"),
            ("ok", "FAILED"),
            ("1.5", "2.5"),
            ("0x1b873593", "0x2c9277b5"),
            ("inf", "1.0"),
            ("NaN", "nan"),
        ] {
            assert!(!notes(a, b).contains("cause"), "{a} {b}: {}", notes(a, b));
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
