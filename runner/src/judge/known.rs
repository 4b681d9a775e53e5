//! Which variants and cases a known difference covers, and whether it still occurs as listed.

use super::Targets;
use super::other_side::OtherSide;
use crate::model::{
    Arm, CaseKey, Example, Host, Kind, Known, Label, Opt, Outcome, Rows, TestInfo, Variant,
};
use std::collections::BTreeMap;
use strum::VariantArray;

pub(super) fn covers_variant(entry: &Known, variant: &Variant) -> bool {
    fn allows<T: PartialEq>(listed: &[T], actual: Option<T>) -> bool {
        listed.is_empty() || actual.is_some_and(|actual| listed.contains(&actual))
    }
    let site = &variant.site;
    let compiler = |name: &Option<String>| name.clone().unwrap_or_else(|| "cranelift".to_owned());
    entry.targets.iter().any(|name| [&site.target, &site.level, &site.isa].contains(&name))
        && allows(&entry.arms, variant.arm)
        && allows(&entry.opts, variant.opt)
        && compiler(&entry.compiler) == compiler(&site.compiler)
        && entry.version.as_ref().is_none_or(|wanted| has_version(&site.compiler_version, wanted))
        && entry.emulator.as_ref().is_none_or(|wanted| {
            matches!(&site.host, Host::Emulated { version, .. } if has_version(version, wanted))
        })
}

/// Whether the first dotted number in a `--version` line is `wanted`, or goes on from it.
fn has_version(line: &str, wanted: &str) -> bool {
    let mut numbers = line.split(|c: char| !c.is_ascii_digit() && c != '.');
    let version = numbers.find(|word| word.trim_matches('.').contains('.')).unwrap_or(line);
    version.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub(super) fn covers_case(entry: &Known, info: &TestInfo, rows: &Rows, row: usize) -> bool {
    entry.cases.is_empty() || keys_for(entry, info, rows, row).next().is_some()
}

/// The places of those of an entry's `cases` that name a row.
fn keys_for(
    entry: &Known,
    info: &TestInfo,
    rows: &Rows,
    row: usize,
) -> impl Iterator<Item = usize> {
    let width = info.inputs.len();
    // A line with no name is found by its text wherever it has moved, if the entry has that text.
    let has_text =
        entry.pin.others().is_some() || entry.pin.got().is_some_and(|got| *got != Outcome::NO_LINE);
    (0..entry.cases.len()).filter(move |&place| match (&entry.cases[place], rows) {
        (CaseKey::Operands(key), Rows::Operands(all)) => key[..] == all[row * width..][..width],
        (CaseKey::Label(key), Rows::Labels(all)) => {
            *key == all[row].text
                || has_text && Label::is_unnamed(key) && Label::is_unnamed(&all[row].text)
        }
        _ => false,
    })
}

pub(super) fn pins(entry: &Known, outcome: &Outcome, kind: Kind) -> bool {
    // An entry need not give symptoms, or say which of a line's programs fails as long as only one does.
    let is_only_ending = |got: &Outcome| match (got, outcome) {
        (Outcome::Crash(got), Outcome::Crash(all)) => {
            let all = all.split_once(Outcome::BEFORE_SYMPTOMS).map_or(&**all, |it| it.0);
            let rest = all.strip_prefix(&**got);
            rest.is_some_and(|it| it.is_empty() || it.starts_with(" of ") && !all.contains("; "))
        }
        _ => false,
    };
    entry.pin.got().is_some_and(|got| got.matches(outcome) || is_only_ending(got))
        || entry.pin.kind() == Some(kind)
}

/// How much of a test a run took in.
#[derive(Clone, Copy)]
pub(super) struct Reach<'a> {
    /// Every case.
    pub whole: bool,
    pub arms: &'a [Arm],
    pub opts: &'a [Opt],
}

/// What has been seen of one entry.
#[derive(Clone, Default)]
pub(super) struct Watch {
    pub cases: u64,
    pub example: Option<Example>,
    pub targets: Vec<OnTarget>,
    pub other_side: OtherSide,
}

#[derive(Clone, Default)]
pub(super) struct OnTarget {
    /// A variant of the target that the entry covers.
    pub covered: Option<Variant>,
    /// Some case of the entry was not compared there, or failed in another way.
    pub undecided: bool,
    pub hits: u64,
    /// Cases that it covers too, and that count as an earlier entry's.
    pub shadowed: u64,
    /// The hits of each name among the entry's `cases`, by its first place there.
    hits_by_name: BTreeMap<Option<usize>, usize>,
    /// A line has had more hits than the entry has names for it.
    has_repeats: bool,
}

impl OnTarget {
    pub fn hit(&mut self, entry: Option<&Known>, info: &TestInfo, rows: &Rows, row: usize) {
        self.hits += 1;
        // A set fixes the cases of its other tests, but a program may print any line again.
        if let Some(entry) = entry.filter(|_| info.format.is_text()) {
            let mut keys = keys_for(entry, info, rows, row);
            let hits = self.hits_by_name.entry(keys.next()).or_default();
            *hits += 1;
            self.has_repeats |= *hits > 1 + keys.count();
        }
    }

    fn occurrences(&self) -> u64 {
        self.hits + self.shadowed
    }
}

impl Watch {
    pub fn targets_hit(&self) -> Targets {
        let mut hit = Targets::default();
        self.targets
            .iter()
            .enumerate()
            .filter(|(_, on)| on.hits > 0)
            .for_each(|(target, _)| hit.insert(target));
        hit
    }

    /// How the difference has changed, on each target where it has.
    pub fn changes(&self, entry: &Known, info: &TestInfo, reach: Reach) -> Vec<(usize, String)> {
        let mut changes = Vec::new();
        for (target, on) in self.targets.iter().enumerate() {
            let Some(variant) = &on.covered else { continue };
            let decided =
                reach.whole && !on.undecided && had_every_chance(entry, info, variant, reach);
            match entry.pin.count() {
                None if on.has_repeats => changes.push((
                    target,
                    format!(
                        "it excuses a line once, and now has {0} cases. If they are all right, add `count: {0}`",
                        on.occurrences()
                    ),
                )),
                Some(count)
                    if on.hits > count || decided && (1..count).contains(&on.occurrences()) =>
                {
                    let cases = if count == 1 { "case" } else { "cases" };
                    changes.push((
                        target,
                        format!(
                            "it is listed with {count} {cases}, and now has {}",
                            on.occurrences()
                        ),
                    ));
                }
                _ if decided
                    && on.occurrences() == 0
                    && self.should_have_occurred(entry, variant) =>
                {
                    changes.push((target, "it no longer occurs".to_owned()));
                }
                _ => {}
            }
        }
        if changes.is_empty()
            && let Some(change) = self.other_side.change(entry, info, reach.whole)
        {
            changes.extend(self.other_side.targets.iter().map(|target| (target, change.clone())));
        }
        changes
    }

    /// An entry that names an ISA holds as long as it occurs on any level of it that ran.
    fn should_have_occurred(&self, entry: &Known, variant: &Variant) -> bool {
        let site = &variant.site;
        if !entry.targets.contains(&site.isa) {
            return true;
        }
        let same_isa =
            |on: &OnTarget| on.covered.as_ref().is_some_and(|other| other.site.isa == site.isa);
        site.level == site.isa
            && !self.targets.iter().any(|on| on.occurrences() > 0 && same_isa(on))
    }
}

/// Whether every arm and level that the entry may be about was chosen.
fn had_every_chance(entry: &Known, info: &TestInfo, variant: &Variant, reach: Reach) -> bool {
    let arms = if entry.arms.is_empty() { Arm::VARIANTS } else { &entry.arms };
    let opts = if entry.opts.is_empty() { Opt::VARIANTS } else { &entry.opts };
    let ran = |arm: &Arm| reach.arms.contains(arm) || !arm.applies_to(info.inputs.len());
    (variant.arm.is_none() || arms.iter().all(ran))
        && (variant.opt.is_none() || opts.iter().all(|opt| reach.opts.contains(opt)))
}

#[cfg(test)]
mod tests {
    use super::has_version;

    #[test]
    fn a_version_covers_its_patch_releases_and_no_others() {
        let line = "qemu-s390x version 7.2.22 (Debian 1:7.2+dfsg-7)";
        assert!(["7", "7.2", "7.2.22"].iter().all(|wanted| has_version(line, wanted)));
        assert!(!["7.2.2", "2.22", "390", "8.2"].iter().any(|wanted| has_version(line, wanted)));
        assert!(has_version("go version go1.19.8 linux/amd64", "1.19"));
    }
}
