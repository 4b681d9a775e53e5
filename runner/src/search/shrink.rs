//! Makes failing programs smaller, many side by side, so that their candidates share processes.
//!
//! Screening only proposes steps. Before a program is reported, [`Shrinker::confirm`] runs the
//! original and each step alone, and shrinks anew from the last that holds. A repeat of a fault is
//! spared that: its shrunk form is one that has been confirmed before.

use super::lab::{Lab, Sighting, sightings};
use super::{Language, Size, Symptom};
use crate::matrix::{Settings, Workers};
use crate::model::{Kind, Result};
use std::collections::BTreeMap;

/// The first candidates are the likeliest, so a step starts with this many and then doubles them.
const FIRST_WIDTH: usize = 12;

/// Beside compiling this many, starting an emulator is small.
const MOST_WIDTH: usize = 192;

/// Other compilers take long to start, so they get many candidates at once.
const FOREIGN_WIDTH: usize = 96;

/// The steps from a failing program, which is the first, to the smallest so far.
#[derive(Clone)]
pub(super) struct Trail<S>(Vec<Sighting<S>>);

impl<S> Trail<S> {
    pub fn new(original: Sighting<S>) -> Self {
        Self(vec![original])
    }

    pub fn original(&self) -> &Sighting<S> {
        &self.0[0]
    }

    pub fn end(&self) -> &Sighting<S> {
        self.0.last().expect("a trail has its original")
    }

    fn steps(&self) -> usize {
        self.0.len() - 1
    }
}

/// What shrinking is after.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// The smallest program with the same symptom.
    Symptom,
    /// Where that is a trap, a crash or a timeout, and a still smaller program gives a wrong value
    /// on those targets, that one is shrunk in its turn. Wrong code may spread to more targets.
    Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scrutiny<'a> {
    /// Candidates are screened on this target only.
    OneTarget(&'a str),
    Screened,
    Confirmed,
}

pub(super) struct Shrinker<'a, L: Language> {
    pub lab: &'a Lab<'a, L>,
    pub aim: Aim,
    /// Whether a program is already the end of some earlier trail.
    pub familiar: &'a (dyn Fn(&Sighting<L::Subject>) -> bool + Sync),
    /// Whether a program that fails so may stay as it is, once the lab is late.
    pub may_leave: &'a (dyn Fn(&Symptom) -> bool + Sync),
}

/// The search for one trail's next step.
struct Walk<'a, S> {
    trail: &'a mut Trail<S>,
    size: Size,
    candidates: Box<dyn Iterator<Item = S> + 'a>,
    width: usize,
    /// The step to take for [`Aim::Cause`], if no candidate keeps the symptom.
    deeper: Option<Sighting<S>>,
}

impl<'a, L: Language> Shrinker<'a, L> {
    /// One that takes every program to its end.
    pub fn new(lab: &'a Lab<'a, L>, aim: Aim) -> Self {
        Self { lab, aim, familiar: &|_| false, may_leave: &|_| false }
    }

    fn leaves(&self, trail: &Trail<L::Subject>) -> bool {
        self.lab.is_late() && (self.may_leave)(&trail.end().symptom)
    }

    /// Shrinks each as far as screening goes, or until the budget is spent.
    pub fn screen(&self, originals: Vec<Sighting<L::Subject>>) -> Result<Vec<Trail<L::Subject>>> {
        let mut trails: Vec<_> = originals.into_iter().map(Trail::new).collect();
        let mut groups: BTreeMap<Option<String>, Vec<_>> = BTreeMap::new();
        for trail in &mut trails {
            // Without a claim, it takes two targets to see a difference.
            let seen = trail.original();
            let one = seen.example.claim.computed.as_ref().and(seen.symptom.targets.first());
            // The cause of a compile failure takes in the message from every target.
            let one = one.filter(|_| seen.symptom.kind != Kind::Compile);
            let one = one.filter(|_| self.lab.settings.targets.len() > 1).cloned();
            self.focus(trail);
            groups.entry(one).or_default().push(trail);
        }
        let mut doubted = Vec::new();
        for (target, mut group) in groups {
            let Some(target) = target else {
                doubted.extend(group);
                continue;
            };
            self.walk(group.iter_mut().map(|trail| &mut **trail), Scrutiny::OneTarget(&target))?;
            group.retain(|trail| !self.leaves(trail));
            if group.is_empty() {
                continue;
            }
            let ends: Vec<_> = group.iter().map(|trail| trail.end().subject.clone()).collect();
            let verdict = self.lab.screen(&ends, &self.lab.settings)?;
            for ((trail, subject), result) in group.into_iter().zip(&ends).zip(&verdict.tests) {
                if !sightings(subject, result).any(|seen| seen.symptom == trail.end().symptom) {
                    trail.0.truncate(2);
                    doubted.push(trail);
                }
            }
        }
        self.walk(doubted.into_iter(), Scrutiny::Screened)?;
        Ok(trails)
    }

    /// The trail with every step confirmed alone. `None` if even its original does not fail so.
    pub fn confirm(&self, trail: &Trail<L::Subject>) -> Result<Option<Trail<L::Subject>>> {
        let mut steps = Vec::from_iter(&trail.0);
        if self.leaves(trail) {
            // The second is the original with only one case.
            steps = vec![&trail.0[trail.steps().min(1)], trail.end()];
        }
        let again = Workers::new().each(&steps, |step| self.lab.confirm(step))?;
        let mut held = Trail(again.into_iter().map_while(|step| step).collect());
        if held.0.is_empty() {
            return Ok(None);
        }
        if held.0.len() < steps.len() {
            self.walk([&mut held].into_iter(), Scrutiny::Confirmed)?;
        }
        Ok(Some(held))
    }

    fn focus(&self, trail: &mut Trail<L::Subject>) {
        trail.0.push(self.focused(trail.end().clone()));
    }

    fn focused(&self, mut seen: Sighting<L::Subject>) -> Sighting<L::Subject> {
        seen.subject = self.lab.language.focus(&seen.subject, &seen.example);
        seen.example.index = 0;
        seen
    }

    fn walk<'w>(
        &'w self,
        trails: impl Iterator<Item = &'w mut Trail<L::Subject>>,
        scrutiny: Scrutiny,
    ) -> Result<()> {
        let mut settings: Settings = self.lab.settings.clone();
        if let Scrutiny::OneTarget(name) = scrutiny {
            settings.targets.retain(|selected| selected.target.name == name);
        }
        let language = self.lab.language;
        let mut walks: Vec<_> = trails.filter_map(|trail| self.start(trail)).collect();
        while !walks.is_empty() && !self.lab.budgeted.stop_if_over_budget() {
            walks.retain(|walk| !self.leaves(walk.trail));
            let (mut batch, mut shares) = (Vec::new(), Vec::new());
            for walk in &mut walks {
                let (before, size) = (batch.len(), walk.size);
                let smaller = walk.candidates.by_ref().filter(|it| language.size(it) < size);
                batch.extend(smaller.take(walk.width));
                shares.push(before..batch.len());
            }
            let results = if batch.is_empty() {
                Vec::new()
            } else if walks.iter().all(|walk| (self.may_leave)(&walk.trail.end().symptom)) {
                let Some(verdict) = self.lab.screen_in_time(&batch, &settings)? else { break };
                verdict.tests
            } else {
                self.lab.screen(&batch, &settings)?.tests
            };
            let mut going = Vec::new();
            for (mut walk, share) in walks.into_iter().zip(shares) {
                let exhausted = share.len() < walk.width;
                let seen = share.flat_map(|place| sightings(&batch[place], &results[place]));
                let step = self.choose(&mut walk, seen, scrutiny)?;
                match step.or_else(|| walk.deeper.take_if(|_| exhausted)) {
                    Some(step) => {
                        // A step that only polishes, as by adding a target, may leave the wrong
                        // value without a claim.
                        let polishes = step.symptom.kind == walk.trail.end().symptom.kind
                            && language.size(&step.subject).instructions == walk.size.instructions;
                        let deeper = walk.deeper.filter(|_| polishes);
                        walk.trail.0.push(step);
                        going.extend(self.start(walk.trail).map(|next| Walk { deeper, ..next }));
                    }
                    None if exhausted => {}
                    None => going.push(Walk { width: MOST_WIDTH.min(2 * walk.width), ..walk }),
                }
            }
            walks = going;
        }
        Ok(())
    }

    fn start<'w>(&'w self, trail: &'w mut Trail<L::Subject>) -> Option<Walk<'w, L::Subject>> {
        let (language, end) = (self.lab.language, trail.end());
        if (self.familiar)(end) {
            return None;
        }
        let subject = language.focus(&end.subject, &end.example);
        let foreign = !self.lab.settings.compilers.files.is_empty();
        Some(Walk {
            size: language.size(&subject),
            candidates: language.smaller(subject),
            width: if foreign { FOREIGN_WIDTH } else { FIRST_WIDTH },
            deeper: None,
            trail,
        })
    }

    /// The smallest of `seen` that keeps the walk's symptom.
    fn choose(
        &self,
        walk: &mut Walk<L::Subject>,
        seen: impl Iterator<Item = Sighting<L::Subject>>,
        scrutiny: Scrutiny,
    ) -> Result<Option<Sighting<L::Subject>>> {
        let wanted = walk.trail.end().symptom.clone();
        let size = |seen: &Sighting<L::Subject>| self.lab.language.size(&seen.subject);
        let mut seen: Vec<_> = seen.map(|seen| self.focused(seen)).collect();
        seen.retain(|seen| size(seen) < walk.size);
        seen.sort_by_cached_key(size);
        for mut step in seen {
            if let Scrutiny::OneTarget(_) = scrutiny {
                step.symptom.targets.clone_from(&wanted.targets);
            }
            let [now, before] = [&step.symptom, &wanted].map(|it| self.lab.language.essence(it));
            // Another backend may refuse a program for a reason of its own.
            let may_spread = self.aim == Aim::Cause && wanted.kind != Kind::Compile;
            let same = step.symptom == wanted || may_spread && now.covers(&before);
            let deeper = self.aim == Aim::Cause
                && walk.deeper.is_none()
                && wanted.may_follow_from(&step.symptom);
            let step = match scrutiny {
                _ if !same && !deeper => None,
                Scrutiny::Confirmed => self.lab.confirm(&step)?,
                _ => Some(step),
            };
            match step {
                Some(step) if same => return Ok(Some(step)),
                Some(step) => walk.deeper = Some(step),
                None => {}
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Bounds;
    use crate::search::clif::Clif;
    use crate::{load, target};
    use std::time::Duration;

    /// The value that the swap reads depends on the target's byte order, and whether it traps does not.
    const SWAP: &str = "test run
        set enable_llvm_abi_extensions
        target x86_64 has_cmpxchg16b
        function %f(i64, i64, i128) {
            ss0 = explicit_slot 16, align = 16
        block0(v0: i64, v1: i64, v2: i128):
            v3 = stack_addr.i64 ss0
            store v0, v3
            store v1, v3+8
            v4 = atomic_cas big v3, v2, v2
            v5 = ireduce.i64 v4
            trapz v5, user1
            return
        }
        ; run: %f(0, 1, 0) == []
        ";

    /// The steps that it takes to shrink [`SWAP`], and how the last fails.
    fn shrunk(time: Option<Duration>, may_leave: bool) -> (usize, Kind) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("swap.clif");
        std::fs::write(&path, SWAP).unwrap();
        let sets = load::sets(&[path]).unwrap();
        let settings = Settings::new(target::select(&["x86_64".into(), "s390x".into()]).unwrap());
        let language = Clif::new(&settings.targets);
        let lab = Lab::new(&language, &settings, Bounds::default(), time).unwrap();
        let verdict = lab.run_sets(&sets, &lab.settings).unwrap();
        let example = &verdict.tests[0].failures[0].examples[0];
        let seen = lab.alone(&language.adopt(&sets[0].tests[0], example).unwrap()).unwrap();
        let shrinker = Shrinker { may_leave: &|_| may_leave, ..Shrinker::new(&lab, Aim::Cause) };
        let trail = shrinker.confirm(&shrinker.screen(seen).unwrap()[0]).unwrap().unwrap();
        (trail.steps(), trail.end().symptom.kind)
    }

    #[test]
    fn a_trap_is_traced_to_a_wrong_value_that_has_a_claim_on_fewer_targets() {
        assert_eq!(shrunk(None, true).1, Kind::Value);
    }

    #[test]
    fn past_its_time_a_program_is_shrunk_only_if_the_verdict_needs_that() {
        assert_eq!(shrunk(Some(Duration::ZERO), true), (1, Kind::Trap));
        assert_eq!(shrunk(Some(Duration::ZERO), false).1, Kind::Value);
    }
}
