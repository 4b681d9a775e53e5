//! The expressions at which equal inputs give unequal values. One side is handed the other's values
//! there. If it then prints the same, the cause is proved, and a search leaves the expressions that
//! are needed for that. Most differences are harmless, and die before they reach the output.

use super::diagnosis::{Diagnosis, Hand, Scene};
use crate::explain::bisect::narrow;
use crate::explain::lab::{Finding, Lab, Recording, both};
use crate::explain::source::SpotId;
use crate::explain::subject::{Halt, Printed, Step};
use crate::explain::trace::{Class, Event, MOST_EVENTS, Orders, Origin, compare};
use crate::model::CauseKind;
use crate::model::words::count;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// How often more values are handed over, as each round lets the traces stay in step for longer.
const MOST_ROUNDS: usize = 5;

/// If handing over all values fails, so many origins are tried alone.
const LONE_TRIALS: usize = 3;

/// A run that is handed values may have four times the events of the run that gave them, and these.
const SPARE_FUEL: u32 = 1 << 18;

/// The origins of one cause on one line. They are undone together, since they may cancel out, as
/// the four bytes of a word do in their sum.
#[derive(Clone)]
struct Suspect {
    origin: Origin,
    diagnosis: Diagnosis,
}

impl Suspect {
    fn is(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.diagnosis.kind, it.diagnosis.hand);
        key(self) == key(other) && self.diagnosis.sites[0] == other.diagnosis.sites[0]
    }

    /// It may as well come from an address, or pass on a difference whose thread was lost.
    fn is_vague(&self) -> bool {
        let Diagnosis { kind, is_certain, .. } = self.diagnosis;
        kind == CauseKind::Other || kind == CauseKind::Libc && !is_certain
    }

    fn is_plain(&self) -> bool {
        !self.is_vague() && self.diagnosis.is_certain && self.diagnosis.hand == Hand::Freely
    }

    fn absorb(&mut self, Self { origin, diagnosis }: Self) {
        self.origin.handles.extend(origin.handles);
        self.origin.reaches.extend(origin.reaches);
        self.origin.span = self.origin.span.max(origin.span);
        self.origin.leaves |= origin.leaves;
        self.diagnosis.is_certain &= diagnosis.is_certain;
    }
}

fn gathered(all: impl IntoIterator<Item = Suspect>) -> Vec<Suspect> {
    let mut suspects = Vec::<Suspect>::new();
    for suspect in all {
        match suspects.iter_mut().find(|known| known.is(&suspect)) {
            Some(known) => known.absorb(suspect),
            None => suspects.push(suspect),
        }
    }
    suspects
}

/// Some suspects that are each needed to make the sides agree.
struct Proof {
    needed: Vec<Suspect>,
    /// No others are.
    is_whole: bool,
}

struct Search<'l, 'a> {
    lab: &'l mut Lab<'a>,
    /// The side whose values are handed over, and the side that gets them.
    order: [usize; 2],
    /// In that order.
    recordings: [Recording; 2],
    /// How many events came before those recorded.
    skip: u32,
    /// The leading side's values, over its whole run.
    values: BTreeMap<SpotId, Vec<Event>>,
}

pub fn probe(lab: &mut Lab) -> Step<()> {
    let mut recordings = lab.take_recordings()?;
    if recordings[0].printed == recordings[1].printed {
        return Ok(());
    }
    if recordings.iter().any(|recording| recording.trace.events.is_empty()) {
        lab.notes.push("No expression was traced: the build compiled no C, C++, Rust or Go of the project that then ran.".into());
        return Ok(());
    }
    let is_faithful = (0..2).all(|side| recordings[side].printed == lab.printed[side]);
    let leader = leader(lab, &recordings);
    recordings.swap(0, leader);
    let (order, before) = ([leader, 1 - leader], recordings[1].printed);
    let mut search = Search { lab, order, recordings, skip: 0, values: BTreeMap::new() };
    let (first, crash) = search.suspects(&BTreeSet::new());
    if let Some(crash) = crash {
        search.report([crash], false);
        return Ok(());
    }
    let proof = search.prove(&first);
    match &proof {
        Ok(Some(Proof { needed, is_whole })) if !needed.is_empty() => {
            let all = needed.iter().chain(covered(&first, needed));
            search.report(all.map(|it| it.diagnosis.clone()), is_faithful && *is_whole);
            if is_faithful && *is_whole {
                lab.printed[order[1]] = lab.printed[order[0]];
                if lab.printed[leader].has_failed && !before.has_failed {
                    let [failing, passing] = order.map(|side| &lab.sides[side].name);
                    lab.notes.push(format!(
                        "This is enough to make the test fail on {passing}. It may have more causes on {failing}."
                    ));
                }
            }
        }
        _ => {
            let lasting = search.lasting(&first, before)?;
            search.report(lasting, false);
        }
    }
    let untraced = lab.untraced_lines();
    if untraced > 0 && !matches!(proof, Ok(Some(_))) {
        lab.notes.push(format!("{} could not be traced.", count(untraced as u64, "line")));
    } else if first.is_empty() && matches!(proof, Ok(None)) {
        lab.ruled_out.push(
            "any number that the project's own expressions compute, since the traces hold the same"
                .into(),
        );
    }
    proof.map(drop)
}

/// The narrower side leads, since the other can hold its values. Else the one whose test passes,
/// since one cause is enough to fail a test and all must be undone to pass it. Else the slower, as
/// it runs once.
fn leader(lab: &Lab, recordings: &[Recording; 2]) -> usize {
    let rank = |&side: &usize| {
        let long =
            recordings[side].trace.events.iter().find(|event| event.class() == Class::LongDouble);
        (
            lab.sides[side].target.arch().bits(),
            long.map(|event| event.size()),
            recordings[side].printed.has_failed,
            !lab.sides[side].is_emulated,
        )
    };
    (0..2).min_by_key(rank).expect("there are two")
}

/// Those that can be judged alone, the longest lived first. One that may only pass a difference on
/// would hide the true origin.
fn fit(first: &[Suspect]) -> Vec<&Suspect> {
    let sure =
        first.iter().enumerate().filter(|(place, it)| it.diagnosis.is_certain || *place == 0);
    let mut fit = Vec::from_iter(sure.map(|(_, it)| it));
    fit.sort_by_key(|it| Reverse(it.origin.span));
    fit
}

/// The origins whose differences flow into one that is needed. To hand over that one's values
/// undoes theirs too, which to repair it does not.
fn covered<'s>(first: &'s [Suspect], needed: &'s [Suspect]) -> impl Iterator<Item = &'s Suspect> {
    let flows_in =
        |it: &Suspect| needed.iter().any(|own| it.origin.reaches.contains(&own.origin.spot));
    first
        .iter()
        .filter(move |it| it.is_plain() && flows_in(it) && !needed.iter().any(|own| own.is(it)))
}

fn handles<'s>(suspects: impl IntoIterator<Item = &'s Suspect>) -> BTreeSet<SpotId> {
    suspects.into_iter().flat_map(|it| &it.origin.handles).copied().collect()
}

impl Search<'_, '_> {
    /// The origins in the latest traces, and any division that ended one of them.
    fn suspects(&self, handed: &BTreeSet<SpotId>) -> (Vec<Suspect>, Option<Diagnosis>) {
        let traced = [0, 1].map(|at| self.lab.traced(self.order[at], &self.recordings[at]));
        let comparison = compare(traced, self.lab.numbers.count(), handed);
        let scene = Scene { lab: self.lab, order: self.order, traced };
        let suspect = |origin| Some(Suspect { diagnosis: scene.diagnose(&origin)?, origin });
        (gathered(comparison.origins.into_iter().filter_map(suspect)), scene.trap(comparison.ends))
    }

    /// With no proof, an origin is named only if its inputs are known to have been equal, and its
    /// value was printed or changes what is. `before` is what the following side printed at first.
    fn lasting(&mut self, first: &[Suspect], before: Printed) -> Step<Option<Diagnosis>> {
        if let Some(printed) = fit(first).into_iter().find(|it| it.origin.leaves) {
            return Ok(Some(printed.diagnosis.clone()));
        }
        let longest = fit(first).into_iter().next().filter(|it| it.diagnosis.hand == Hand::Freely);
        let Some(Suspect { origin, diagnosis }) = longest else { return Ok(None) };
        Ok((self.run_with(&origin.handles, false)? != before).then(|| diagnosis.clone()))
    }

    /// Whether the sides agree once the following one has the leader's values at these spots.
    fn hand_over(&mut self, spots: &BTreeSet<SpotId>, is_recorded: bool) -> Step<bool> {
        Ok(self.run_with(spots, is_recorded)? == self.recordings[0].printed)
    }

    /// Only with `is_recorded` does the run leave a trace.
    fn run_with(&mut self, spots: &BTreeSet<SpotId>, is_recorded: bool) -> Step<Printed> {
        let missing =
            BTreeSet::from_iter(spots.iter().copied().filter(|it| !self.values.contains_key(it)));
        if !missing.is_empty() && (self.skip > 0 || self.recordings[0].trace.is_cut) {
            let orders = Orders { only: Some(&missing), ..Orders::default() };
            self.values.extend(
                self.lab.bench(self.order[0]).record(&orders, &[])?.trace.values_of(&missing),
            );
        } else if !missing.is_empty() {
            self.values.extend(self.recordings[0].trace.values_of(&missing));
        }
        let values = spots.iter().map(|spot| (*spot, &*self.values[spot])).collect();
        // Another run's values can send a program round a loop for ever.
        let leading = &self.recordings[0].trace;
        let fuel = (!leading.is_cut && self.skip == 0).then(|| 4 * leading.recorded + SPARE_FUEL);
        let orders =
            Orders { skip: self.skip, fuel, only: (!is_recorded).then_some(spots), values };
        let recording = self.lab.bench(self.order[1]).record(&orders, &[])?;
        let printed = recording.printed;
        if is_recorded {
            self.recordings[1] = recording;
        }
        Ok(printed)
    }

    /// The fewest origins whose values make the sides agree, if any do.
    fn prove(&mut self, first: &[Suspect]) -> Step<Option<Proof>> {
        let span = |it: &Suspect| first.iter().find(|own| own.is(it)).map(|own| own.origin.span);
        let longest = first.iter().rev().max_by_key(|it| it.origin.span);
        let sure = longest.filter(|it| {
            it.diagnosis.is_certain && it.diagnosis.hand != Hand::Never && first.len() > 1
        });
        if let Some(suspect) = sure
            && self.hand_over(&suspect.origin.handles, false)?
        {
            return Ok(Some(Proof { needed: vec![suspect.clone()], is_whole: true }));
        }
        let enough = match self.hand_over_plain(first)? {
            None => self.hand_over_all(first)?,
            plain => plain,
        };
        if let Some(mut enough) = enough {
            enough.sort_by_key(|it| Reverse(span(it)));
            let found = narrow(&enough, |chosen| self.hand_over(&handles(chosen), false))?;
            // What the search did not reach may be harmless, so it must not add a cause.
            let is_named = |it: &&Suspect| {
                found.needed.iter().any(|own| own.diagnosis.kind == it.diagnosis.kind)
                    && (found.unsorted.is_empty() || !it.is_vague())
            };
            let mut needed = Vec::from_iter(found.all().filter(is_named).cloned());
            let is_whole = needed.len() == found.all().count();
            needed.sort_by_key(|it| it.origin.at);
            // A size is handed over last of all, so what it led to may pass for an origin.
            let is_before = |it: &&Suspect| {
                needed.first().is_some_and(|first| {
                    !first.diagnosis.is_certain && it.origin.at < first.origin.at
                })
            };
            let sizes =
                first.iter().filter(is_before).filter(|it| it.diagnosis.hand == Hand::IfNeeded);
            if let Some(size) = sizes.max_by_key(|it| it.origin.span).cloned()
                && self.hand_over(&size.origin.handles, false)?
            {
                needed = vec![size];
            }
            return Ok(Some(Proof { needed, is_whole }));
        }
        let likely = fit(first).into_iter().filter(|it| it.diagnosis.hand != Hand::Never);
        for suspect in likely.take(if first.len() > 1 { LONE_TRIALS } else { 0 }) {
            if self.hand_over(&suspect.origin.handles, false)? {
                return Ok(Some(Proof { needed: vec![suspect.clone()], is_whole: true }));
            }
        }
        Ok(None)
    }

    /// The origins with a plain cause, if there are vague ones too and it does without them. A table
    /// that is hashed by address differs all the time to no effect, and breaks if it is handed values.
    fn hand_over_plain(&mut self, first: &[Suspect]) -> Step<Option<Vec<Suspect>>> {
        let plain = Vec::from_iter(first.iter().filter(|it| it.is_plain()).cloned());
        let is_worth_a_run =
            !plain.is_empty() && first.iter().filter(|it| it.is_vague()).count() > plain.len();
        Ok((is_worth_a_run && self.hand_over(&handles(&plain), false)?).then_some(plain))
    }

    /// Hands over the values of every origin, round by round, until the sides agree. Gives those
    /// that still differed when all before them had been undone: the others only passed one on.
    fn hand_over_all(&mut self, first: &[Suspect]) -> Step<Option<Vec<Suspect>>> {
        // What comes after a lasting difference is mostly of its making, and waits for a later round.
        let longest = first.iter().enumerate().rev().max_by_key(|(_, it)| it.origin.span);
        let is_usable = |(_, it): &(usize, &Suspect)| it.diagnosis.hand == Hand::Freely;
        let count = longest.filter(is_usable).map_or(first.len(), |(place, _)| place + 1);
        let (mut suspects, mut earlier, mut handed) =
            (first[..count].to_vec(), Vec::new(), BTreeSet::new());
        let mut rounds = 0..MOST_ROUNDS;
        loop {
            let new = |hand| {
                let spots = handles(suspects.iter().filter(|it| it.diagnosis.hand == hand));
                Some(&spots - &handed).filter(|new| !new.is_empty())
            };
            match new(Hand::Freely).or_else(|| new(Hand::IfNeeded)) {
                Some(new) if rounds.next().is_some() => handed.extend(new),
                None if self.recordings.iter().all(|it| it.trace.is_cut) => {
                    earlier.append(&mut suspects);
                    self.look_later(&handed)?;
                    suspects = self.suspects(&handed).0;
                    continue;
                }
                _ => return Ok(None),
            }
            let agrees = self.hand_over(&handed, true)?;
            let before = std::mem::replace(&mut suspects, self.suspects(&handed).0);
            if agrees {
                suspects = gathered(earlier.into_iter().chain(suspects));
                suspects.retain_mut(|it| {
                    let own = before.iter().filter(|own| own.is(it));
                    it.origin.handles = &(&it.origin.handles | &handles(own)) & &handed;
                    !it.origin.handles.is_empty()
                });
                let kept = handles(&suspects);
                let [leading, following] = self.recordings.each_ref().map(|it| &it.trace);
                let is_whole = self.skip == 0
                    && !leading.is_cut
                    && leading.events.len() == following.events.len();
                let is_enough = !kept.is_empty()
                    && (kept == handed || is_whole || self.hand_over(&kept, false)?);
                return Ok(is_enough.then_some(suspects));
            }
        }
    }

    /// Records the next stretch of a run that has too many events for one trace.
    fn look_later(&mut self, handed: &BTreeSet<SpotId>) -> Step<()> {
        self.skip = self.skip.checked_add(MOST_EVENTS).ok_or(Halt::OutOfTime)?;
        self.recordings.iter_mut().for_each(|it| it.trace.events = Vec::new());
        let values = handed.iter().map(|spot| (*spot, &*self.values[spot])).collect();
        let [leading, following] = [BTreeMap::new(), values].map(|values| Orders {
            skip: self.skip,
            values,
            ..Orders::default()
        });
        let mut benches = self.lab.benches();
        benches.swap(0, self.order[0]);
        let [leader, follower] = benches;
        self.recordings =
            both([(leader, leading), (follower, following)], |(mut bench, orders)| {
                bench.record(&orders, &[])
            })?;
        Ok(())
    }

    fn report(&mut self, diagnoses: impl IntoIterator<Item = Diagnosis>, is_undone: bool) {
        for diagnosis in diagnoses {
            let mut finding = Finding::new(
                diagnosis.kind,
                diagnosis.sites,
                is_undone.then_some(self.order[1]),
                diagnosis.seen,
            );
            if is_undone {
                finding.account +=
                    &format!("; handed the values of {} there", self.lab.sides[self.order[0]].name);
            }
            if let Some(callee) = diagnosis.dependency {
                super::dependency::look_inside(self.lab, &callee, &mut finding);
            }
            self.lab.findings.push(finding);
        }
    }
}
