//! Known differences of `.clif` cases: a `; known:` comment, or an entry of a `--known` file.

use super::directive::{Directive, Verb, outcome};
use super::{Case, Clif};
use crate::clif::check_feature;
use crate::load::known::KnownEntry;
use crate::load::reader::{Reader, choose};
use crate::model::{CaseKey, Conditions, Kind, Known, Location, Opt, Pin};
use crate::source::yaml::{self, Text};
use cranelift_codegen::ir::Signature;
use strum::VariantArray;

/// `TARGETS [opt=LEVEL] [feature=F] [version=V] [emulator=V] gives OUTCOME because WHY`, about one case.
/// With no case, it is about a function that only has to compile.
pub(super) fn from_comment(
    directive: Directive,
    case: Option<&Case>,
    signature: &Signature,
    location: Location,
) -> Result<Known, String> {
    let parts = directive
        .rest
        .split_once(" gives ")
        .and_then(|(scope, rest)| Some((scope, rest.split_once(" because ")?)));
    let Some((scope, (got, why))) = parts else {
        return Err(format!(
            "a known difference needs its cause: write `; known: {}`",
            Verb::Known.example()
        ));
    };
    let pin = match got.trim().parse() {
        Ok(Kind::Trap | Kind::StaleKnown) | Err(_) => Pin::Got(outcome(got.trim(), signature)?),
        Ok(kind) => Pin::Count { kind, count: 1 },
    };
    if case.is_none() && !matches!(pin, Pin::Count { kind: Kind::Compile, .. }) {
        return Err("`; known:` goes below the run line that it is about".to_owned());
    }
    let mut known = Known {
        targets: Vec::new(),
        arms: Vec::new(),
        opts: Vec::new(),
        cases: Vec::from_iter(case.map(|case| CaseKey::Label(case.label.text.clone()))),
        compiler: None,
        version: None,
        emulator: None,
        pin,
        why: why.trim().to_owned(),
        location: Some(location),
        conditions: Conditions::default(),
    };
    for word in scope.split([' ', '\t', ',']).filter(|word| !word.is_empty()) {
        let version = |text: &str| match text.starts_with(|c: char| c.is_ascii_digit()) {
            true => Ok(Some(text.to_owned())),
            false => Err(format!("`{text}` is no version, such as `7.2`")),
        };
        match word.split_once('=') {
            None => known.targets.push(word.to_owned()),
            Some(("opt", level)) => known.opts.push(choose("level", level, Opt::VARIANTS)?),
            Some(("version", text)) => known.version = version(text)?,
            Some(("emulator", text)) => known.emulator = version(text)?,
            Some(("feature", name)) => {
                check_feature(name)?;
                known.conditions.features.push(name.to_owned());
            }
            Some((key, _)) => {
                return Err(yaml::unknown("key", key, ["opt", "feature", "version", "emulator"]));
            }
        }
    }
    match known.targets.is_empty() {
        true => Err("a known difference names the targets that differ".to_owned()),
        false => Ok(known),
    }
}

/// An entry names a case by its call, such as `%f(1, 2)`, spaced in any way.
pub(in crate::load) fn from_file(
    reader: &mut Reader,
    entry: &KnownEntry,
    test: &Clif,
) -> Option<Known> {
    let Clif::Function(test) = test else {
        return reader.fail(&entry.why, "this file has nothing to run");
    };
    let call = |text: &str| -> String {
        let from_name = &text[text.find('%').unwrap_or(0)..];
        from_name.chars().take_while(|&c| c != ')').filter(|c| !c.is_whitespace()).collect()
    };
    let case = |reader: &mut Reader, at: &Text| {
        let found = test.cases.iter().find(|case| call(&case.label.text) == call(at));
        let key = found.map(|case| CaseKey::Label(case.label.text.clone()));
        key.or_else(|| reader.fail(at, "no run line of the function has this call"))
    };
    crate::load::known::read(reader, entry, case, |reader, at| {
        outcome(at.trim(), &test.function().signature).map_or_else(|why| reader.fail(at, why), Some)
    })
}
