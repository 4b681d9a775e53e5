//! Operands, results and case lines.

use super::Written;
use super::reader::{Aliases, Reader, choose};
use crate::fold;
use crate::lang::{SyntaxError, Type, Value};
use crate::model::{Expected, Outcome, TrapReason};
use crate::source::yaml::Text;
use std::ops::Range;

/// A constant expression, or a value in one of the spellings that reports print.
pub(super) fn value(text: &str, ty: Type, aliases: &Aliases) -> Result<u128, Vec<SyntaxError>> {
    match plain(text, ty) {
        Some(bits) => Ok(bits),
        None if ty.is_float() && hex_digits(text).is_some() => {
            let message =
                format!("the bits of an `{ty}` are {} hexadecimal digits", 2 * ty.bytes());
            Err(vec![SyntaxError { span: 0..text.len(), message }])
        }
        None => fold::constant(text, ty, aliases).map(|value| value.bits),
    }
}

/// Decimal integers, which are common enough to be worth not parsing as Rust, and the spellings
/// that Rust lacks: a full-width bit pattern, and for a float `1`, `inf` and `NaN`.
fn plain(text: &str, ty: Type) -> Option<u128> {
    if let Some(digits) = hex_digits(text) {
        let full = digits.len() == 2 * ty.bytes();
        return u128::from_str_radix(&digits, 16).ok().filter(|_| full && ty != Type::Bool);
    }
    let (negative, magnitude) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let whole = magnitude.parse::<u64>().ok().filter(|_| !magnitude.starts_with('+'));
    let Some(nan) = ty.canonical_nan() else {
        let number = i128::from(whole?) * if negative { -1 } else { 1 };
        let value = Value::new(ty, number as u128);
        let fits = match ty.is_signed() {
            true => value.signed() == number,
            false => !negative && value.bits == number as u128,
        };
        return (fits && ty.is_integer()).then_some(value.bits);
    };
    let bits = match (magnitude.to_ascii_lowercase().as_str(), ty) {
        ("nan" | ".nan", _) => nan,
        // A NaN less its lowest set bit, the one that makes it quiet.
        ("inf" | ".inf", _) => nan & (nan - 1),
        (_, Type::F32) => (whole? as f32).to_bits().into(),
        _ => (whole? as f64).to_bits().into(),
    };
    Some(bits | u128::from(negative) << (ty.bits() - 1))
}

fn hex_digits(text: &str) -> Option<String> {
    let digits = text.strip_prefix("0x")?.replace('_', "");
    digits.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(digits)
}

/// The trimmed parts of `text[within]` between separators that no bracket encloses.
pub(super) fn split(text: &str, within: Range<usize>, separator: &str) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut depth) = (Vec::new(), within.start, 0);
    for at in within.clone() {
        match &text.as_bytes()[at..within.end] {
            [b'(' | b'[' | b'{', ..] => depth += 1,
            [b')' | b']' | b'}', ..] => depth -= 1,
            rest if depth == 0 && at >= start && rest.starts_with(separator.as_bytes()) => {
                parts.push(trim(text, start..at));
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(trim(text, start..within.end));
    parts
}

pub(super) fn trim(text: &str, part: Range<usize>) -> Range<usize> {
    let start = part.end - text[part.clone()].trim_start().len();
    start..start + text[part].trim().len()
}

/// The types at which a test's operands and results are read.
pub(super) struct Typing<'a> {
    pub inputs: &'a [(String, Type)],
    pub result: Type,
    pub aliases: &'a Aliases,
}

impl Reader<'_> {
    /// Reports mistakes in the code that starts `offset` bytes into a scalar.
    pub fn syntax<T>(
        &mut self,
        (at, offset): (&Text, usize),
        parsed: Result<T, Vec<SyntaxError>>,
        aliases: &Aliases,
    ) -> Option<T> {
        let errors = match parsed {
            Ok(parsed) => return Some(parsed),
            Err(errors) => errors,
        };
        let bound: Vec<_> = aliases.iter().map(|(name, ty)| format!("{name} = {ty}")).collect();
        let context =
            if bound.is_empty() { String::new() } else { format!(" (with {})", bound.join(", ")) };
        for SyntaxError { span, message } in errors {
            self.fail_in::<()>(at, offset + span.start..offset + span.end, message + &context);
        }
        None
    }

    pub fn constant(
        &mut self,
        at: &Text,
        part: Range<usize>,
        ty: Type,
        aliases: &Aliases,
    ) -> Option<u128> {
        if part.is_empty() {
            return self.fail_in(at, part, format_args!("expected a value of type `{ty}`"));
        }
        if self.has_endless_constant {
            return None;
        }
        let value = value(&at[part.clone()], ty, aliases);
        self.has_endless_constant = value.as_ref().is_err_and(|errors| {
            errors.iter().any(|error| error.message == fold::Limit::Steps.to_string())
        });
        self.syntax((at, part.start), value, aliases)
    }

    /// A value, `trap` or `trap(REASON)`.
    pub fn outcome(&mut self, at: &Text, part: Range<usize>, typing: &Typing) -> Option<Outcome> {
        let Some(rest) = at[part.clone()].strip_prefix("trap").map(str::trim) else {
            let bits = self.constant(at, part, typing.result, typing.aliases)?;
            return Some(Outcome::value(Value::new(typing.result, bits).as_result()));
        };
        let reason = match rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            Some(word) => choose("trap reason", word.trim(), &TrapReason::OF_EXPRESSIONS).map(Some),
            None if rest.is_empty() => Ok(None),
            None => Err("expected `trap` or `trap(REASON)`".to_owned()),
        };
        reason.map_or_else(|why| self.fail_in(at, part, why), |reason| Some(Outcome::Trap(reason)))
    }

    /// One operand for each input, with commas between them.
    pub fn operands(&mut self, at: &Text, part: Range<usize>, of: &Typing) -> Option<Vec<u128>> {
        let mut parts = split(at, part.clone(), ",");
        parts.pop_if(|last| Range::is_empty(last));
        let (wanted, found) = (of.inputs.len(), parts.len());
        if wanted != found {
            let hint = if found == 1 && wanted > 1 {
                ": separate them with commas, and inside `[...]` put each case in quotes"
            } else {
                ""
            };
            let why = format!("expected one operand for each input, {wanted}, not {found}{hint}");
            return self.fail_in(at, part, why);
        }
        self.each(parts.into_iter().zip(of.inputs), |reader, (part, (_, ty))| {
            reader.constant(at, part, *ty, of.aliases)
        })
    }

    /// `OPERANDS`, or `OPERANDS => RESULT`.
    pub fn case(&mut self, at: &Text, typing: &Typing) -> Option<Written> {
        let parts = split(at, 0..at.len(), "=>");
        self.require(parts.len() <= 2, at, "a case has at most one `=>`")?;
        let operands = self.operands(at, parts[0].clone(), typing);
        let written = match parts.get(1) {
            Some(part) => Some(Expected::Is(self.outcome(at, part.clone(), typing)?)),
            None => None,
        };
        Some((operands?, written))
    }
}
