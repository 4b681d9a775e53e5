//! The comments that say what to run: `; run`, `; print:`, `; trap:` and `; known:`.
//!
//! `cranelift-reader` reads the values. It passes over text after them, and over a directive that
//! is misspelt, so both are refused here.

use super::lines::code_of;
use super::{Check, bits_of};
use crate::clif::{catch, trap_reason};
use crate::model::{Bits, Expected, Outcome, TrapReason};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{Signature, TrapCode};
use cranelift_reader::{Comparison, RunCommand, parse_run_command};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Verb {
    Run,
    Print,
    Trap,
    Known,
}

#[derive(Clone, Copy)]
pub(super) struct Directive<'a> {
    pub verb: Verb,
    /// From the verb on. Only `known` keeps a comment of its own.
    pub text: &'a str,
    /// What follows the colon; nothing for a bare `; run`.
    pub rest: &'a str,
}

/// The directive in a comment, if it holds one. One that nearly does is a mistake.
pub(super) fn recognise(comment: &str) -> Result<Option<Directive<'_>>, String> {
    let whole = comment.trim_start_matches(|c: char| c == ';' || c.is_whitespace()).trim_end();
    // clif-util passes over a line that starts so, which is for a case that needs the guest's memory.
    let for_guest = |rest: &&str| rest.starts_with("run:") || rest.starts_with("print:");
    let whole = whole.strip_prefix("guest ").filter(for_guest).unwrap_or(whole);
    let text = code_of(whole);
    let word_end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    let (word, after) = (&text[..word_end], text[word_end..].trim_start());
    let (verb, rest) = match (word.parse(), after.strip_prefix(':').map(str::trim_start)) {
        (Ok(Verb::Known), Some(rest)) if rest.contains(" gives ") => {
            let rest = &whole[text.len() - rest.len()..];
            return Ok(Some(Directive { verb: Verb::Known, text: whole, rest }));
        }
        (Ok(Verb::Run), None) if after.is_empty() => (Verb::Run, after),
        (Ok(verb @ (Verb::Run | Verb::Print)), Some(rest)) if !rest.is_empty() => (verb, rest),
        // Prose may start with `trap:`, which means nothing to clif-util.
        (Ok(Verb::Trap), Some(rest)) if rest.starts_with('%') || rest.contains("==") => {
            (Verb::Trap, rest)
        }
        _ => {
            let Some(verb) = nearly(word, whole[word_end..].trim_start()) else { return Ok(None) };
            return Err(format!(
                "this is no directive, but looks like one: write `; {verb}: {}`",
                verb.example()
            ));
        }
    };
    let mut remarks = whole[text.len()..].split(';').filter(|remark| remark.contains('%'));
    match remarks.any(|remark| matches!(recognise(remark), Ok(Some(_)))) {
        true => Err("the second directive would be ignored: give it a line of its own".to_owned()),
        false => Ok(Some(Directive { verb, text, rest })),
    }
}

/// The verb that a comment which is no directive was probably meant to have.
fn nearly(word: &str, after: &str) -> Option<Verb> {
    let lower = word.to_lowercase();
    let call = after.trim_start_matches(|c: char| c != '%' && !c.is_alphanumeric());
    let calls = call.starts_with('%') && (code_of(call).ends_with(')') || call.contains('='));
    let is_meant = |verb: &Verb| {
        let name = <&str>::from(verb);
        let near = || {
            word.len().abs_diff(name.len()) <= 1 && strsim::damerau_levenshtein(&lower, name) <= 1
        };
        match verb {
            // To clif-util, any comment that starts with one of these two words is a command.
            Verb::Run | Verb::Print if word == name => true,
            Verb::Run if lower == name && matches!(after, "" | ":") => true,
            Verb::Known => after.contains(" gives ") && after.contains(" because ") && near(),
            Verb::Run | Verb::Print | Verb::Trap => calls && near(),
        }
    };
    Verb::VARIANTS.iter().copied().find(is_meant)
}

impl Verb {
    pub fn example(self) -> &'static str {
        match self {
            Self::Run => "%f(1, 2) == 3",
            Self::Print => "%f(1, 2)",
            Self::Trap => "%f(1, 0) == int_divz",
            Self::Known => "aarch64 gives 3 because ...",
        }
    }
}

impl Directive<'_> {
    /// The function that it names, with its `%`.
    pub fn name(&self) -> &str {
        self.rest.split('(').next().unwrap_or_default().trim_end()
    }

    /// The arguments and the claim of a directive that is a case.
    pub fn case(&self, signature: &Signature) -> Result<(Vec<DataValue>, Check), String> {
        if let Some(wide) =
            signature.returns.iter().find(|r| !(1..=16).contains(&r.value_type.bytes()))
        {
            return Err(format!(
                "a result of type {} cannot be compared: the limit is 128 bits",
                wide.value_type
            ));
        }
        let (call, after) =
            self.rest.split_at(self.rest.find(')').map_or(self.rest.len(), |end| end + 1));
        let after = after.trim_start();
        if self.verb == Verb::Run {
            let RunCommand::Run(call, comparison, values) = command(self.text, signature)? else {
                unreachable!("the text starts with `run`");
            };
            one_value(after.get(2..).unwrap_or_default())?;
            let expected = match comparison {
                _ if self.rest.is_empty() => Expected::Not(bare_zero(signature)),
                Comparison::Equals => Expected::Is(Outcome::Value(bits_of(&values))),
                Comparison::NotEquals => Expected::Not(bits_of(&values)),
            };
            return Ok((call.args, Check::Written(expected)));
        }
        let (RunCommand::Print(call) | RunCommand::Run(call, ..)) =
            command(&format!("print: {call}"), signature)?;
        let trap = |reason| Check::Written(Expected::Is(Outcome::Trap(reason)));
        let check = match (self.verb, after.strip_prefix("==")) {
            (Verb::Trap, Some(code)) => trap(Some(reason(code.trim())?)),
            (Verb::Trap, None) if after.is_empty() => trap(None),
            (_, None) if after.is_empty() => Check::Interpreted,
            (verb, _) => {
                return Err(format!(
                    "`{after}` would be ignored: write `; {verb}: {}`",
                    verb.example()
                ));
            }
        };
        Ok((call.args, check))
    }
}

/// A bare `; run` asks for an integer that is not zero.
fn bare_zero(signature: &Signature) -> Bits {
    Bits::of_fields(&vec![0; signature.returns[0].value_type.bytes() as usize])
}

fn command(text: &str, signature: &Signature) -> Result<RunCommand, String> {
    let parsed = catch(|| parse_run_command(text, signature).map_err(|error| error.message));
    let parsed = parsed.map_err(|why| format!("{why}; the function takes {signature}"))?;
    parsed.ok_or_else(|| "expected `run` or `print`".to_owned())
}

/// Refuses text after the first word, or after the first group in brackets.
fn one_value(text: &str) -> Result<(), String> {
    let (text, mut depth) = (text.trim(), 0);
    let ends = |(at, c): (usize, char)| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        let in_word = c.is_ascii_alphanumeric() || "+-.:_".contains(c);
        (depth <= 0 && !in_word).then_some(at + usize::from(c == ']' && depth == 0))
    };
    match text[text.char_indices().find_map(ends).unwrap_or(text.len())..].trim() {
        "" => Ok(()),
        extra => {
            Err(format!("`{extra}` after the result would be ignored: start a remark with `;`"))
        }
    }
}

/// One of Cranelift's trap codes, or the name that reports give it.
fn reason(word: &str) -> Result<TrapReason, String> {
    let ours = || word.parse().ok().filter(|reason| !matches!(reason, TrapReason::User(_)));
    (word.parse::<TrapCode>().ok().map(trap_reason).or_else(ours)).ok_or_else(|| {
        format!("`{word}` is no trap code: write int_divz, int_ovf, bad_toint, heap_oob, stk_ovf or userN")
    })
}

/// A function's results as a run line writes them, `trap`, or `trap(CODE)`.
pub(super) fn outcome(text: &str, signature: &Signature) -> Result<Outcome, String> {
    if text == "trap" {
        return Ok(Outcome::Trap(None));
    }
    if let Some(code) = text.strip_prefix("trap(").and_then(|rest| rest.strip_suffix(')')) {
        return reason(code.trim()).map(Outcome::trap);
    }
    one_value(text)?;
    let results_only = Signature { params: Vec::new(), ..signature.clone() };
    match command(&format!("run: %f() == {text}"), &results_only)? {
        RunCommand::Run(_, _, values) => Ok(Outcome::Value(bits_of(&values))),
        RunCommand::Print(_) => unreachable!("the text starts with `run`"),
    }
}
