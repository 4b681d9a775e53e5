//! A program's `known`.

use super::{ENDING, end};
use crate::load::known::{self, KnownEntry};
use crate::load::reader::Reader;
use crate::model::{CaseKey, Known, Outcome};
use crate::source::yaml::Text;

pub(in crate::load) fn known_difference(reader: &mut Reader, entry: &KnownEntry) -> Option<Known> {
    let is_for_expressions = entry.arms.is_some()
        || entry.opt.is_some()
        || entry.parameters.is_some()
        || entry.compiler.is_some()
        || entry.version.is_some();
    let why = "a program's known difference takes no `arms`, `opt`, `for`, `compiler` or `version`";
    reader.require(!is_for_expressions, &entry.why, why)?;
    let cases = entry.cases.as_deref().unwrap_or_default();
    let outcome = |_: &mut Reader, got: &Text| {
        let is_ending = cases.iter().all(|case| case.as_str() == ENDING);
        // The whole line may be written, as a report's reader would copy it from the program.
        let value =
            cases.iter().find_map(|case| got.strip_prefix(case.as_str())?.strip_prefix('='));
        let looks_like_one = !cases.is_empty() || got.parse::<u8>().is_err();
        // As in `exit 1 of test_b`.
        let cut = got.find(" of ").or_else(|| got.find(Outcome::BEFORE_SYMPTOMS));
        let (first, more) = got.split_at(cut.unwrap_or(got.len()));
        Some(match (got.as_str(), end(first)) {
            ("no line", _) => Outcome::NO_LINE,
            ("timeout", _) if is_ending => Outcome::Timeout,
            (_, Some(end)) if is_ending && looks_like_one => {
                Outcome::Crash(format!("{end}{more}").into())
            }
            (text, _) => Outcome::text(value.unwrap_or(text).as_bytes()),
        })
    };
    known::read(reader, entry, |_, name| Some(CaseKey::Label(name.to_string())), outcome)
}
