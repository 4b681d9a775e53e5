//! One known difference, for any kind of test.
//!
//! Whether a target or a compiler exists is not checked, since users have files for their own.

use super::wire::KnownEntry;
use crate::clif::check_feature;
use crate::load::Cases;
use crate::load::constant::{Typing, trim};
use crate::load::reader::{Aliases, MAX_NAME_BYTES, Reader};
use crate::model::{Arm, CaseKey, Conditions, Excused, Kind, Known, Opt, Others, Outcome, Pin};
use crate::source::yaml::{self, List, Map, Text};
use std::fmt::Display;
use strum::VariantArray;

/// Whether an entry's `for` takes in the test that the test's own `for` makes with `aliases`.
pub(in crate::load) fn covers(
    reader: &mut Reader,
    entry: &KnownEntry,
    declared: Option<&Map<List>>,
    aliases: &Aliases,
) -> Option<bool> {
    let limits = entry.parameters.iter().flat_map(|map| map.iter());
    let each = reader.each(limits, |reader, (name, types)| {
        let Some(declared) = declared.and_then(|declared| declared.get(name)) else {
            let names = aliases.iter().map(|(name, _)| name.as_str());
            return reader.fail(name, yaml::unknown("type parameter", name, names));
        };
        reader.require(!types.is_empty(), name, format_args!("`{name}` lists no type"))?;
        let declared = reader.each(declared.iter(), |reader, ty| reader.ty(ty, &[]))?;
        let types = reader.each(types.iter(), |reader, at| {
            let ty = reader.ty(at, &[])?;
            let why = format_args!("the test's `for` does not make `{name}` = `{ty}`");
            reader.require(declared.contains(&ty), at, why).and(Some(ty))
        })?;
        Some(aliases.iter().any(|(own, ty)| own == name.as_str() && types.contains(ty)))
    })?;
    Some(!each.contains(&false))
}

pub(in crate::load) fn of_expression(
    reader: &mut Reader,
    entry: &KnownEntry,
    typing: &Typing,
    cases: Option<&Cases>,
) -> Option<Known> {
    let case = |reader: &mut Reader, at: &Text| {
        let operands = reader.operands(at, 0..at.len(), typing)?;
        reader.require(
            cases.is_none_or(|cases| cases.may_hold(&operands)),
            at,
            "the test has no such case",
        )?;
        Some(CaseKey::Operands(operands))
    };
    read(reader, entry, case, |reader, at| reader.outcome(at, trim(at, 0..at.len()), typing))
}

/// Reads an entry for any kind of test, which says how its cases and outcomes are written.
pub(in crate::load) fn read(
    reader: &mut Reader,
    entry: &KnownEntry,
    case: impl FnMut(&mut Reader, &Text) -> Option<CaseKey>,
    outcome: impl Fn(&mut Reader, &Text) -> Option<Outcome>,
) -> Option<Known> {
    let KnownEntry { targets, arms, opt, cases, why, .. } = entry;
    reader.require(!why.trim().is_empty(), why, "`why` must give the cause of the difference")?;
    // To the judge an empty list is no limit at all, which is not what its writer said.
    let lists = [Some(&targets[..]), arms.as_deref(), opt.as_deref(), cases.as_deref()];
    for (key, list) in ["targets", "arms", "opt", "cases"].into_iter().zip(lists) {
        let message = format_args!("this entry's `{key}` is empty, so it covers nothing");
        reader.require(list.is_none_or(|list| !list.is_empty()), why, message)?;
    }
    let first = &targets[0];
    let targets = reader.each(targets.iter(), target);
    let arms = choices(reader, "arm", arms, Arm::VARIANTS);
    let opts = choices(reader, "level", opt, Opt::VARIANTS);
    let cases = reader.each(cases.iter().flatten(), case);
    let pin = pin(reader, entry, outcome);
    let text = |text: &Option<Text>| text.as_ref().map(|text| text.trim().to_owned());
    let features = reader.each(entry.features.iter().flat_map(|all| all.iter()), |reader, at| {
        check_feature(at).map_or_else(|why| reader.fail(at, why), |()| Some(at.to_string()))
    });
    let host =
        entry.host.as_ref().map_or(Some(None), |at| match crate::target::built_in_named(at) {
            Ok(target) => Some(Some(target.arch().to_string())),
            Err(why) => reader.fail(at, why),
        });
    Some(Known {
        conditions: Conditions { features: features?, host: host? },
        targets: targets?,
        arms: arms?,
        opts: opts?,
        cases: cases?,
        compiler: text(&entry.compiler),
        version: version(reader, &entry.version)?,
        emulator: version(reader, &entry.emulator)?,
        pin: pin?,
        why: why.trim().to_owned(),
        location: Some(reader.source.location(first.start())),
    })
}

fn choices<T: Copy + Display>(
    reader: &mut Reader,
    what: &str,
    list: &Option<List>,
    all: &[T],
) -> Option<Vec<T>> {
    reader.each(list.as_deref().unwrap_or_default(), |reader, at| reader.choice(what, at, all))
}

fn pin(
    reader: &mut Reader,
    entry: &KnownEntry,
    outcome: impl Fn(&mut Reader, &Text) -> Option<Outcome>,
) -> Option<Pin> {
    let excused = match (&entry.got, &entry.kind, &entry.count) {
        (Some(got), None, _) => outcome(reader, got).map(Excused::Got),
        (None, Some(kind), Some(_)) => {
            let kinds = Kind::VARIANTS.iter().copied().filter(|&kind| kind != Kind::StaleKnown);
            reader.choice("kind", kind, &Vec::from_iter(kinds)).map(Excused::Kind)
        }
        (got, kind, count) => reader.fail(
            [count, kind, got].into_iter().flatten().next().unwrap_or(&entry.targets[0]),
            "a known difference is pinned either by `got`, or by `kind` with `count`",
        ),
    };
    let count = entry.count.as_ref().map_or(Some(None), |at| {
        let count = reader.count(at)?;
        reader.require(count > 0, at, "a known difference has at least one case")?;
        Some(Some(count))
    });
    let others = match (&entry.others, &entry.digest) {
        (None, None) => Some(None),
        (Some(value), None) => outcome(reader, value).map(|value| Some(Others::Give(value))),
        (None, Some(at)) => match u64::from_str_radix(at.trim(), 16) {
            Ok(digest) => Some(Some(Others::Digest(digest))),
            Err(_) => reader.fail(at, "expected the 16 hexadecimal digits that a report gave"),
        },
        (Some(_), Some(at)) => reader.fail(at, "`others` and `digest` say the same: keep one"),
    };
    Some(match (excused?, count?, others?) {
        (Excused::Got(got), None, None) => Pin::Got(got),
        (Excused::Kind(kind), Some(count), None) => Pin::Count { kind, count },
        (excused, count, others) => Pin::Full { excused, count, others },
    })
}

fn version(reader: &mut Reader, text: &Option<Text>) -> Option<Option<String>> {
    let Some(at) = text else { return Some(None) };
    let numeric = at.starts_with(|c: char| c.is_ascii_digit());
    reader.require(numeric, at, "expected a version, such as `7.2`")?;
    Some(Some(at.trim().to_owned()))
}

fn target(reader: &mut Reader, at: &Text) -> Option<String> {
    let one = !at.contains([',', ' ']) && at.len() <= MAX_NAME_BYTES;
    reader.require(one, at, "expected one name: write several as `[a, b]`")?;
    if let Ok(built_in) = crate::target::built_in_named(at) {
        return Some(built_in.level.clone());
    }
    // Any other name may be that of a user's target file, unless it is one slip from an ISA's.
    let slip = |isa: &&str| !at.starts_with(isa) && strsim::osa_distance(at, isa) == 1;
    match crate::target::built_in().iter().map(|target| target.arch().name()).find(slip) {
        Some(isa) => reader.fail(at, yaml::unknown("target", at, [isa])),
        None => Some(at.to_string()),
    }
}
