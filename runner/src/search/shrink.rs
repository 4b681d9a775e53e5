//! Makes failing programs smaller, many side by side, so that their candidates share processes.
//!
//! Screening only proposes steps. Before a program is reported, [`Shrinker::confirm`] runs the
//! original and each step alone, and shrinks anew from the last that holds. A repeat of a fault is
//! spared that: its shrunk form is one that has been confirmed before.

use super::lab::{Lab, Sighting, sightings};
use super::{Language, Size};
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

    pub fn steps(&self) -> usize {
        self.0.len() - 1
    }
}

/// What shrinking is after.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// The smallest program with the same symptom.
    Symptom,
    /// Where that is a trap, a crash or a timeout, and a still smaller program gives a wrong value
    /// on the same targets, that one is shrunk in its turn. Wrong code may spread to more targets.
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

impl<L: Language> Shrinker<'_, L> {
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
        let Some(original) = self.lab.confirm(trail.original())? else { return Ok(None) };
        let steps = Workers::new().each(&trail.0[1..], |step| self.lab.confirm(step))?;
        let mut held = Trail::new(original);
        held.0.extend(steps.into_iter().map_while(|step| step));
        if held.steps() < trail.steps() {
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
            let (mut batch, mut shares) = (Vec::new(), Vec::new());
            for walk in &mut walks {
                let (before, size) = (batch.len(), walk.size);
                let smaller = walk.candidates.by_ref().filter(|it| language.size(it) < size);
                batch.extend(smaller.take(walk.width));
                shares.push(before..batch.len());
            }
            let results = match batch.is_empty() {
                true => Vec::new(),
                false => self.lab.screen(&batch, &settings)?.tests,
            };
            let mut going = Vec::new();
            for (mut walk, share) in walks.into_iter().zip(shares) {
                let exhausted = share.len() < walk.width;
                let seen = share.flat_map(|place| sightings(&batch[place], &results[place]));
                let step = self.choose(&mut walk, seen, scrutiny)?;
                match step.or_else(|| walk.deeper.take_if(|_| exhausted)) {
                    Some(step) => {
                        walk.trail.0.push(step);
                        going.extend(self.start(walk.trail));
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
