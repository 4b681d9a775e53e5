//! Pinned faults: tests whose `known` entries hold in this run, on its targets and compilers.
//!
//! A pin is shrunk as a finding would be, so it need not be written in its smallest form.

use super::lab::{Cause, Lab, Sighting};
use super::shrink::{Aim, Shrinker, Trail};
use super::symptom::{message_on, messages};
use super::{Language, Symptom};
use crate::engine::cranelift::guest::Uncompiled;
use crate::judge::KnownPolicy;
use crate::load::{Body, Set};
use crate::matrix::Settings;
use crate::model::{Example, Kind, Result, TestInfo};
use crate::report::text::distinct;
use crate::target::Arch;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Whether a built-in pin, or a shrunk form of one, fails to compile so under the released Cranelift.
fn is_built_in_message(message: &str) -> bool {
    include_str!("pinned_messages.txt").lines().any(|line| line == message.trim_end())
}

pub(super) struct Pin {
    pub info: Arc<TestInfo>,
    pub example: Example,
}

#[derive(Default)]
pub(super) struct Pins {
    pub all: Vec<Pin>,
    by_cause: FxHashMap<Cause, usize>,
    /// For each of `all`, the instructions in its smallest shrunk form.
    sizes: FxHashMap<usize, u64>,
}

impl Pins {
    pub fn new<L: Language>(lab: &Lab<L>, sets: &[Set]) -> Result<Self> {
        let arms = &lab.settings.selection.arms;
        let mut sets = sets.to_vec();
        for set in &mut sets {
            set.tests.retain(|test| {
                let own = match &test.body {
                    Body::Expr(_) => {
                        L::EXTENSION == "yaml"
                            && arms.iter().any(|arm| arm.applies_to(test.info.inputs.len()))
                    }
                    Body::Clif(_) => L::EXTENSION == "clif",
                    Body::Program(_) | Body::Suite(_) | Body::Tested(_) => false,
                };
                own && !test.info.known.is_empty()
            });
        }
        let tests: Vec<_> = sets.iter().flat_map(|set| &set.tests).collect();
        let mut pins = Self::default();
        if tests.is_empty() {
            return Ok(pins);
        }
        let settings = Settings { known: KnownPolicy::Apply, ..lab.settings.clone() };
        let verdict = lab.run_sets(&sets, &settings)?;
        let (mut subjects, mut adopters) = (Vec::new(), Vec::new());
        // A test that fails has changed, and pins nothing until someone has looked at it.
        for (test, result) in tests.iter().zip(verdict.tests).filter(|it| it.1.failures.is_empty())
        {
            let Some(first) = result.known.first() else { continue };
            let mut examples = Vec::from_iter(result.known.iter().map(|it| &it.example));
            examples.dedup_by_key(|example| example.index);
            subjects.extend(examples.into_iter().filter_map(|it| lab.language.adopt(test, it)));
            adopters.resize(subjects.len(), pins.all.len());
            pins.all.push(Pin { example: first.example.clone(), info: result.info });
        }
        let (mut originals, mut owners) = (Vec::new(), Vec::new());
        for (seen, owner) in lab.together(&subjects, &lab.settings)?.into_iter().zip(adopters) {
            originals.extend(seen);
            owners.resize(originals.len(), owner);
        }
        let trails = Shrinker::new(lab, Aim::Cause).screen(originals)?;
        let mut builds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (trail, owner) in trails.iter().zip(owners) {
            let end =
                if pins.has_strayed(lab, trail, owner) { trail.original() } else { trail.end() };
            for seen in [trail.original(), end] {
                pins.add(lab, seen, owner);
                for names in refusing_groups(lab, seen) {
                    builds.entry(names).or_default().push((seen.subject.clone(), owner));
                }
            }
            let size = lab.language.size(&end.subject).instructions;
            pins.sizes.entry(owner).and_modify(|least| *least = size.min(*least)).or_insert(size);
        }
        for (names, members) in builds {
            let (subjects, owners): (Vec<_>, Vec<_>) = members.into_iter().unzip();
            for &opt in &lab.settings.opts {
                let mut settings = Settings { opts: vec![opt], ..lab.settings.clone() };
                settings.targets.retain(|selected| names.contains(&&*selected.target.name));
                for (all, &owner) in lab.together(&subjects, &settings)?.iter().zip(&owners) {
                    all.iter().for_each(|seen| pins.add(lab, seen, owner));
                }
            }
        }
        Ok(pins)
    }

    /// Under a patched Cranelift, a pin's program may shrink to the patch's own fault. Built-in wrong
    /// code is written so that it keeps its signature under the released one.
    fn has_strayed<L: Language>(
        &self,
        lab: &Lab<L>,
        trail: &Trail<L::Subject>,
        owner: usize,
    ) -> bool {
        self.is_built_in(owner)
            && self.all[owner].info.set.starts_with("faults")
            && trail.original().symptom.kind != Kind::Compile
            && lab.cause(trail.original()).signature != lab.cause(trail.end()).signature
    }

    fn is_built_in(&self, owner: usize) -> bool {
        self.all[owner].info.location.is_none()
    }

    /// `gives compile` holds for any message, so a pin would take over a failure that a patch to
    /// Cranelift brought about, and hide it in every program.
    fn add<L: Language>(&mut self, lab: &Lab<L>, seen: &Sighting<L::Subject>, owner: usize) {
        let is_pinned = |message: String| match self.is_built_in(owner) {
            true => is_built_in_message(&message),
            false => !message.starts_with(Uncompiled::PREFIX),
        };
        if messages(&seen.example).all(is_pinned) {
            let first = self.by_cause.entry(lab.cause(seen)).or_insert(owner);
            *first = owner.min(*first);
        }
    }

    /// Whether a program of this size needs no more shrinking to count as a pinned fault. A larger
    /// one may share a pin's signature, and yet fail for a reason that only shrinking brings out.
    /// A compiler's own message names its cause at any size.
    pub fn settles(&self, cause: &Cause, instructions: u64) -> bool {
        self.matching(cause).is_some_and(|pin| {
            cause.symptom.kind == Kind::Compile || instructions <= self.sizes[&pin]
        })
    }

    /// The place in [`Self::all`] of the fault that a shrunk program matches.
    pub fn matching(&self, cause: &Cause) -> Option<usize> {
        let cause = cause.at_own_levels();
        let is_provoked = |pinned: &Cause| match pinned.provocations.first() {
            Some(first) => cause.provocations.contains(first),
            None => cause.provocations.is_empty(),
        };
        let is_same = |it: &Cause| it.covers(&cause) && is_provoked(it);
        self.by_cause.iter().filter(|(pinned, _)| is_same(pinned)).map(|(_, &place)| place).min()
    }

    /// A program may meet one pinned fault on one ISA and another on the next, and then shrinks to
    /// neither. Gives its trail on one ISA, if on each by itself it shrinks to a pinned fault.
    pub fn on_each_isa<L: Language>(
        &self,
        lab: &Lab<L>,
        seen: &Sighting<L::Subject>,
    ) -> Result<Option<Trail<L::Subject>>> {
        let isas = failing_isas(lab, seen);
        if isas.len() < 2 || !self.may_cover(&seen.symptom) {
            return Ok(None);
        }
        let mut last = None;
        for isa in isas {
            let lab = lab.on_only(isa)?;
            let mut own = lab.alone(&seen.subject)?;
            own.retain(|it| it.symptom.kind == seen.symptom.kind);
            let mut trails = Shrinker::new(&lab, Aim::Cause).screen(own)?;
            let is_pinned = |it: &Trail<_>| self.matching(&lab.cause(it.end())).is_some();
            if trails.is_empty() || !trails.iter().all(is_pinned) {
                return Ok(None);
            }
            last = trails.pop();
        }
        Ok(last)
    }

    /// Whether shrinking could bring a program that fails so to a pinned fault.
    pub fn may_cover(&self, symptom: &Symptom) -> bool {
        self.by_cause.keys().any(|Cause { symptom: pinned, .. }| {
            (&pinned.message, &pinned.compiler) == (&symptom.message, &symptom.compiler)
                && symptom.targets.iter().any(|target| pinned.targets.contains(target))
        })
    }
}

fn failing_isas<'a, L: Language>(lab: &'a Lab<L>, seen: &Sighting<L::Subject>) -> Vec<Arch<'a>> {
    let all = lab.settings.targets.iter().map(|selected| &selected.target);
    distinct(all.filter(|it| seen.symptom.targets.contains(&it.name)).map(|it| it.arch()))
}

/// Each backend refuses a program in words of its own, which may differ between levels. A program
/// that the search makes may fail in only one of these ways: on one ISA, on those of its targets
/// that have a feature, or where the optimiser is at fault, on several ISAs.
fn refusing_groups<'a, L: Language>(
    lab: &'a Lab<L>,
    seen: &Sighting<L::Subject>,
) -> Vec<Vec<&'a str>> {
    if seen.symptom.kind != Kind::Compile {
        return Vec::new();
    }
    let all = || lab.settings.targets.iter().map(|selected| &selected.target);
    let isas = failing_isas(lab, seen);
    let of = |isas: &[Arch]| {
        Vec::from_iter(all().filter(|it| isas.contains(&it.arch())).map(|it| &*it.name))
    };
    let mut groups = vec![of(&isas)];
    for own in isas.chunks(1).map(of) {
        let mut by_words: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &name in &own {
            by_words.entry(message_on(&seen.example, name)).or_default().push(name);
        }
        groups.extend(by_words.into_iter().filter_map(|(words, names)| words.and(Some(names))));
        groups.push(own);
    }
    distinct(groups)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::{self, Feedback};
    use crate::model::TestResult;
    use crate::process::{Bounds, Monitor};
    use crate::{load, target};

    #[test]
    fn no_built_in_wrong_code_changes_its_signature_as_it_shrinks() {
        let targets = target::select(&["all".to_owned()]).unwrap();
        let mut settings = Settings::new(targets);
        settings.targets.retain(|it| crate::engine::cranelift::supports(&it.target));
        let language = crate::search::clif::Clif::new(&settings.targets);
        let lab = Lab::new(&language, &settings, Bounds::default(), None).unwrap();
        let sets = load::pinned_faults().unwrap();
        let verdict = lab.run_sets(&sets, &lab.settings).unwrap();
        let tests = sets.iter().flat_map(|set| &set.tests).zip(&verdict.tests);
        let adopted = |(test, result): (_, &TestResult)| {
            language.adopt(test, result.failures.first()?.examples.first()?)
        };
        let all = lab.together(&Vec::from_iter(tests.filter_map(adopted)), &lab.settings).unwrap();
        let wrong = all.into_iter().flatten().filter(|seen| seen.symptom.kind != Kind::Compile);
        let trails = Shrinker::new(&lab, Aim::Cause).screen(wrong.collect()).unwrap();
        assert!(trails.len() > 15);
        let ends =
            trails.iter().map(|it| [it.original(), it.end()].map(|it| lab.cause(it).signature));
        assert_eq!(Vec::from_iter(ends.filter(|[first, last]| first != last)), [[""; 2]; 0]);
    }

    /// x86_64 lacks the minimum that the optimiser makes of it, and s390x panics on the offset.
    const TWO_FAULTS: &str = "test run
        set enable_llvm_abi_extensions
        set enable_multi_ret_implicit_sret
        set opt_level=speed
        target x86_64
        target s390x
        function %f(i128, i64) -> i128 {
            ss0 = explicit_slot 16, align = 16
        block0(v0: i128, v1: i64):
            v2 = stack_addr.i64 ss0
            store v0, v2
            v3 = iadd v2, v1
            v4 = load.i128 little v3+0x7fff_ffff
            v5 = icmp ult v0, v4
            v6 = select v5, v0, v4
            return v6
        }
        ; run: %f(0, -2147483647) == 0
        ";

    #[test]
    fn two_faults_in_one_program_are_known_only_if_each_is_pinned() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("two.clif");
        std::fs::write(&path, TWO_FAULTS).unwrap();
        let sets = load::sets(&[path]).unwrap();
        let settings = Settings::new(target::select(&["x86_64".into(), "s390x".into()]).unwrap());
        let language = crate::search::clif::Clif::new(&settings.targets);
        let lab = Lab::new(&language, &settings, Bounds::default(), None).unwrap();
        let verdict = lab.run_sets(&sets, &lab.settings).unwrap();
        let example = &verdict.tests[0].failures[0].examples[0];
        let seen = lab.alone(&language.adopt(&sets[0].tests[0], example).unwrap()).unwrap();
        let is_known = |starts: &[&str]| {
            let mut pinned = load::pinned_faults().unwrap();
            for set in &mut pinned {
                set.tests.retain(|test| starts.iter().any(|it| test.info.name.starts_with(it)));
            }
            Pins::new(&lab, &pinned).unwrap().on_each_isa(&lab, &seen[0]).unwrap().is_some()
        };
        assert!(is_known(&["least_", "far_"]));
        assert!(!is_known(&["least_"]));
    }

    #[test]
    fn every_message_of_a_built_in_pin_is_listed() {
        let targets = target::select(&["all".to_owned()]).unwrap();
        let settings = Settings { known: KnownPolicy::Ignore, ..Settings::new(targets) };
        let monitor = Monitor::new(Bounds { crashes: None, ..Bounds::default() }).unwrap();
        let sets = load::pinned_faults().unwrap();
        let verdict = matrix::run(&sets, &settings, &monitor, Feedback::Silent).unwrap();
        let failures = verdict.tests.iter().flat_map(|test| &test.failures);
        let all = distinct(failures.flat_map(|failure| messages(&failure.examples[0])));
        assert!(all.len() > 10, "{all:?}");
        for message in all {
            assert!(is_built_in_message(&message), "pinned_messages.txt lacks: {message}");
        }
    }
}
