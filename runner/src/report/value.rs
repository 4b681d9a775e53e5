//! A result as a value and as bits.

use super::detail;
use super::text::{LINE_LIMIT, clean, escape};
use crate::lang::{Type, Value};
use crate::model::{Bits, Field, Format, Outcome, Reading};
use strum::VariantArray;

/// Every digit of a lane: `0x00ff`.
pub fn hex(field: Field, lane: u128) -> String {
    format!("0x{lane:0digits$x}", digits = 2 * usize::from(field.lane_bytes))
}

/// A lane as a number. The language has no `f128`, so that is written as in a `.clif` file.
pub fn number(field: Field, lane: u128) -> String {
    let scalar = Field { lanes: 1, ..field };
    match Type::VARIANTS.iter().find(|&&ty| Field::from(ty) == scalar) {
        // A `bool` that is neither 0 nor 1 is a wrong result, which must not read as a right one.
        Some(Type::Bool) if lane > 1 => lane.to_string(),
        Some(&ty) => Value::new(ty, lane).to_string(),
        None if field.reading != Reading::Float => lane.to_string(),
        None if field.lane_bytes == 2 => half(lane as u16),
        None => crate::clif::show_f128(lane),
    }
}

/// An `f16`, by way of the `f32` of the same value.
fn half(bits: u16) -> String {
    let (exponent, fraction) = (bits >> 10 & 0x1f, bits & 0x3ff);
    let magnitude = match (exponent, fraction) {
        (0x1f, 0) => f32::INFINITY,
        (0x1f, _) => f32::NAN,
        (0, _) => f32::from(fraction) / (1 << 24) as f32,
        _ => f32::from(fraction | 0x400) * (1 << exponent) as f32 / (1 << 25) as f32,
    };
    format!("{:?}", if bits >> 15 == 0 { magnitude } else { -magnitude })
}

/// All results, each lane written by `show`: `1`, `[1, 2]`, `(1, [2, 3])`.
pub fn fields(format: &Format, bits: &Bits, show: fn(Field, u128) -> String) -> String {
    let mut lanes = format.lanes(bits).into_iter().peekable();
    let mut results = Vec::new();
    while let Some(&(field, _)) = lanes.peek() {
        let own = lanes.by_ref().take(field.lanes.into()).map(|(field, lane)| show(field, lane));
        let own = own.collect::<Vec<_>>().join(", ");
        results.push(if field.lanes == 1 { own } else { format!("[{own}]") });
    }
    if results.len() == 1 { results.concat() } else { format!("({})", results.join(", ")) }
}

/// The name of each lane of [`Format::lanes`]: `lane 2`, `result 1`, `result 1, lane 2`.
pub fn lane_names(format: &Format) -> Vec<String> {
    let Format::Fields(fields) = format else { return Vec::new() };
    let name = |result, field: &Field, lane| match (fields.len(), field.lanes) {
        (1, _) => format!("lane {lane}"),
        (_, 1) => format!("result {result}"),
        _ => format!("result {result}, lane {lane}"),
    };
    let each = fields.iter().enumerate();
    each.flat_map(|(at, field)| (0..field.lanes).map(move |lane| name(at, field, lane))).collect()
}

/// A line of output from byte `start` on, in quotes so that spaces at its ends show. Different
/// bytes never read alike.
pub fn quoted(line: &[u8], start: usize) -> String {
    let end = line.len().min(start + LINE_LIMIT);
    let mut text = String::new();
    for chunk in line[start..end].utf8_chunks() {
        text += &escape(&chunk.valid().replace('\\', r"\\"));
        text += &chunk.invalid().escape_ascii().to_string();
    }
    let more = |cut: bool| if cut { "…" } else { "" };
    format!("{}\"{text}\"{}", more(start > 0), more(end < line.len()))
}

/// An outcome in one line.
pub fn outcome(format: &Format, outcome: &Outcome) -> String {
    let what = match outcome {
        _ if format.is_text() && *outcome == Outcome::NO_LINE => "no line",
        _ if format.is_text() && *outcome == Outcome::PASSED => "passed",
        Outcome::Failed(assertion) => {
            let at = assertion.place.as_ref().map(|at| format!(" at {}", detail::place(at)));
            &format!("failed{}", at.unwrap_or_default())
        }
        Outcome::Value(bits) if format.is_text() => return quoted(&bits.to_bytes(), 0),
        Outcome::Value(bits) => return fields(format, bits, number),
        Outcome::Trap(Some(reason)) => return format!("trap({reason})"),
        Outcome::Trap(None) => "trap",
        Outcome::Crash(_) => "crash",
        Outcome::Timeout => "timeout",
        Outcome::Compile(_) => "compile failure",
        Outcome::Nondeterministic(_) => "nondeterministic",
        Outcome::StateDependent(_) => "state-dependent",
    };
    match message(outcome) {
        Some(message) if is_brief(message) => format!("{what}: {}", clean(message)),
        _ => what.to_owned(),
    }
}

pub fn message(outcome: &Outcome) -> Option<&str> {
    match outcome {
        Outcome::Value(_) | Outcome::Trap(_) | Outcome::Timeout => None,
        Outcome::Failed(assertion) => Some(&assertion.message),
        Outcome::Crash(text)
        | Outcome::Compile(text)
        | Outcome::Nondeterministic(text)
        | Outcome::StateDependent(text) => Some(text),
    }
}

/// Whether a message is no wider than a value with its bits, so that [`outcome`] includes it.
pub fn is_brief(message: &str) -> bool {
    message.len() <= 32 && !message.contains('\n')
}

/// The bits of an outcome that is a value of fields.
pub fn bits(format: &Format, outcome: &Outcome) -> Option<String> {
    match (format, outcome) {
        (Format::Fields(_), Outcome::Value(bits)) => Some(fields(format, bits, hex)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rustc_apfloat::{Float, FloatConvert, ieee};

    #[test]
    fn every_f16_reads_as_its_value() {
        for bits in 0..=u16::MAX {
            let wide: ieee::Single = ieee::Half::from_bits(bits.into()).convert(&mut false).value;
            assert_eq!(half(bits), format!("{:?}", f32::from_bits(wide.to_bits() as u32)));
        }
    }

    #[test]
    fn a_bool_with_stray_bits_does_not_read_as_true() {
        assert_eq!(number(Type::Bool.into(), 1), "true");
        assert_eq!(number(Type::Bool.into(), 255), "255");
    }

    #[test]
    fn a_stray_byte_and_its_spelling_read_differently() {
        assert_eq!(quoted(b"\xff ", 0), r#""\xff ""#);
        assert_eq!(quoted(br"\xff ", 0), r#""\\xff ""#);
    }
}
