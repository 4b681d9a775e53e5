//! Reads the numbers in a line, as C, Rust and Go print them.
//!
//! Text does not say what type it came from, so a word may have several readings.

use crate::lang::Type;
use crate::model::Field;

/// Each place where two values differ: a pair of words, or `None` where it is anything else.
pub(super) fn differing_words<'a>(
    a: &'a [u8],
    b: &'a [u8],
) -> impl Iterator<Item = Option<(&'a str, &'a str)>> {
    let (mut a, mut b) = (pieces(a), pieces(b));
    let pairs =
        std::iter::from_fn(move || Some((a.next(), b.next())).filter(|pair| *pair != (None, None)));
    pairs.filter(|(a, b)| a != b).map(|(a, b)| word(a?).zip(word(b?)))
}

pub(super) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-' | b'_')
}

/// Words, and each mark between them. Spaces are left out, since columns are padded.
pub(super) fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&a, &b| is_in_word(a) && is_in_word(b)).filter(|piece| *piece != b" ")
}

/// The text from the start of the word that holds byte `at`, or that follows it after spaces.
pub(super) fn word_around(text: &[u8], at: usize) -> &[u8] {
    let start = text[..at].iter().rposition(|&byte| !is_in_word(byte)).map_or(0, |mark| mark + 1);
    text[start..].trim_ascii_start()
}

/// Whether text starts as the NaNs of [`Floats::nans`] do.
pub(super) fn may_be_nan(text: &[u8]) -> bool {
    let ([b'-' | b'+', rest @ ..] | [b'0', b'x' | b'X', rest @ ..] | rest) = text;
    let starts: [&[u8]; 7] = [b"nan", b"7f", b"ff", b"214", b"429", b"922", b"184"];
    starts
        .iter()
        .any(|start| rest.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)))
}

fn word(piece: &[u8]) -> Option<&str> {
    str::from_utf8(piece).ok().filter(|_| is_in_word(piece[0]))
}

/// The digits of a word in hexadecimal, with or without `0x`.
fn hex_digits(word: &str) -> Option<&str> {
    let digits = word.strip_prefix("0x").or_else(|| word.strip_prefix("0X")).unwrap_or(word);
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digits)
}

/// Two words as hexadecimal, with the digits of the longer. Decimal digits alone do not count,
/// unless they are padded as bits are.
fn hexadecimal(a: &str, b: &str) -> Option<([u64; 2], usize)> {
    let digits = [hex_digits(a)?, hex_digits(b)?];
    let shows_it = |word: &str| {
        !word.bytes().all(|byte| byte.is_ascii_digit()) || word.len() >= 8 && word.starts_with('0')
    };
    let [x, y] = digits.map(|digits| u64::from_str_radix(digits, 16).ok());
    (shows_it(a) || shows_it(b)).then_some(([x?, y?], digits[0].len().max(digits[1].len())))
}

/// Whether a word may be a whole number of any length, in decimal or in hexadecimal.
fn is_whole(word: &str) -> bool {
    hex_digits(word.trim_start_matches(['-', '+']).trim_end_matches('.')).is_some()
}

/// Two floats of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Floats {
    /// `f32` or `f64`.
    pub ty: Type,
    pub bits: [u64; 2],
}

impl Floats {
    /// Words of 8 or 16 hexadecimal digits, as bits.
    pub fn from_bits(a: &str, b: &str) -> Option<Self> {
        match hexadecimal(a, b)? {
            (bits, 8) => Some(Self { ty: Type::F32, bits }),
            (bits, 16) => Some(Self { ty: Type::F64, bits }),
            _ => None,
        }
    }

    /// Words that spell floats, of which at least one is no whole number, rounded to `ty`.
    pub fn from_text(a: &str, b: &str, ty: Type) -> Option<Self> {
        let is_zero = |word: &str| word.trim_start_matches('-') == "0";
        if is_whole(a) && is_whole(b) && !(is_zero(a) && is_zero(b)) {
            return None;
        }
        let bits = |value: f64| {
            if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
        };
        Some(Self { ty, bits: [bits(float(a)?), bits(float(b)?)] })
    }

    /// Whichever way they are written.
    pub fn nans(a: &str, b: &str) -> Option<Self> {
        let in_decimal = || {
            let bits = [a.parse::<u64>().ok()?, b.parse().ok()?];
            // Large counts would read as NaNs too, so only a plain quiet one is believed.
            let quiet = [(Type::F32, 0x7fc0_0000), (Type::F64, 0x7ff8 << 48)];
            quiet.into_iter().find_map(|(ty, quiet)| {
                Some(Self { ty, bits }).filter(|floats| {
                    floats.magnitudes().contains(&quiet)
                        && bits.iter().all(|&bits| u128::from(bits) >> (8 * ty.bytes()) == 0)
                })
            })
        };
        let floats = Self::from_bits(a, b)
            .or_else(|| Self::from_text(a, b, Type::F64))
            .or_else(in_decimal)?;
        floats.bits.iter().all(|&bits| Field::from(floats.ty).is_nan(bits.into())).then_some(floats)
    }

    fn sign(self) -> u64 {
        if self.ty == Type::F32 { 1 << 31 } else { 1 << 63 }
    }

    pub fn magnitudes(self) -> [u64; 2] {
        self.bits.map(|bits| bits & !self.sign())
    }

    pub fn values(self) -> [f64; 2] {
        self.bits.map(|bits| {
            if self.ty == Type::F32 {
                f32::from_bits(bits as u32).into()
            } else {
                f64::from_bits(bits)
            }
        })
    }

    /// Whether the bits of one would be a subnormal float, as those of any small integer would.
    pub fn has_subnormal(self) -> bool {
        let least = if self.ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        self.values().iter().any(|value| *value != 0.0 && value.abs() < least)
    }

    /// How many floats apart they are, if both are finite. The two zeros are none apart.
    pub fn ulps(self) -> Option<u64> {
        let ([a, b], opposite) =
            (self.magnitudes(), (self.bits[0] ^ self.bits[1]) & self.sign() != 0);
        self.values()
            .iter()
            .all(|value| value.is_finite())
            .then(|| if opposite { a + b } else { a.abs_diff(b) })
    }
}

/// A float in decimal, `nan`, `inf`, or the `0x1.8p+1` of C's `%a` and Go's `%x`.
fn float(word: &str) -> Option<f64> {
    // A number may end a sentence.
    let word = word.strip_suffix('.').unwrap_or(word);
    word.parse().ok().or_else(|| {
        let word = word.to_ascii_lowercase();
        let (digits, exponent) =
            word.trim_start_matches(['-', '+']).strip_prefix("0x")?.split_once('p')?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let significand = u64::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
        let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
        // In two steps, since the power alone may be too small for a float.
        let magnitude =
            significand as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
        Some(if word.starts_with('-') { -magnitude } else { magnitude })
    })
}

/// Whether a word could be all the digits of an `f32`.
pub(super) fn may_be_single(word: &str) -> bool {
    let digits = word.split(['e', 'E']).next().unwrap_or_default().replace(['.', '-', '+'], "");
    let is_exact = float(word).is_some_and(|value| f64::from(value as f32) == value);
    // Nine digits tell every `f32` from its neighbours.
    is_exact || !word.contains(['p', 'P']) && digits.trim_matches('0').len() <= 9
}
