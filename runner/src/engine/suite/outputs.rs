//! Runs passed tests again until it is known whose each line of output is, and whether it changes
//! by itself.

use super::again::{Again, Company, names, tests_of};
use super::log::{OUTPUT_MIB, Seen};
use super::restart::PROCESS;
use super::session::{Piece, State, Tried};
use super::terms::{Manner, PASSED, is_bad};
use crate::judge::suite::{CONFIRMING_RUNS, Comparison, Runs};
use crate::model::Result;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// After the rounds that always run, no other starts once this time is spent.
const TIME: Duration = Duration::from_secs(30);
const ROUNDS: std::ops::Range<usize> = CONFIRMING_RUNS..8;

/// Tests that each have a process lose what the others have set. So all output is first compared as
/// they print it in one, and what is no known test's is that of [`PROCESS`].
pub(super) fn confirm(again: &Again, not_checked: &mut Vec<String>) -> Result<()> {
    again.units.values().for_each(|pieces| again.add_process(pieces));
    again.place_stray_output(Manner::OneByOne)?;
    again.steady_outputs()?;
    if again.place_stray_output(Manner::ProcessEach)? {
        again.steady_outputs()?;
    }
    again.units.values().for_each(|pieces| drop_idle_process(again, pieces, not_checked));
    Ok(())
}

/// Takes [`PROCESS`] away again where it has nothing to add to what the tests show.
fn drop_idle_process(again: &Again, pieces: &[Arc<Piece>], notes: &mut Vec<String>) {
    let is_failing =
        |it: &Arc<Piece>| it.state().tests.get(PROCESS).is_some_and(|it| is_bad(&it.first.result));
    if pieces.iter().any(is_failing) || again.session.asks_for_process(pieces[0].unit.title()) {
        return;
    }
    let is_placed = |test: &String| {
        let is_apart = |it: &Arc<Piece>| {
            let state = it.state();
            state.manner == Manner::ProcessEach
                && state.tests.get(test).is_some_and(|it| !it.is_spent)
        };
        pieces.iter().any(is_apart) && again.differs(pieces, test)
    };
    let outside = |it: &Arc<Piece>| it.state().stray.outside.kept.clone();
    let is_told = !differ(pieces.iter().map(outside)) && names(pieces).iter().any(is_placed);
    let outputs = outputs_of(pieces, PROCESS);
    let settings = again.session.settings;
    let is_for_record = settings.record.is_some()
        && settings.selection.shard.is_none()
        && outputs.iter().any(|it| !it.outputs[0].is_empty());
    if !is_told && (is_for_record || again.differs(pieces, PROCESS)) {
        return;
    }
    let printed = |it: &Arc<Piece>| again.process(&it.state().stray, Duration::ZERO).output;
    if !is_told && again.is_compared(pieces, PROCESS) && differ(pieces.iter().map(printed)) {
        let set = again.session.suite.set_name(&pieces[0].unit.title().set);
        notes.push(format!("some of what {set} prints outside its tests"));
    }
    pieces.iter().for_each(|piece| drop(piece.state().tests.remove(PROCESS)));
}

/// What a test has printed on one of its unit's pieces.
struct Printed {
    piece: usize,
    outputs: Vec<String>,
    lasted: Duration,
}

fn outputs_of(pieces: &[Arc<Piece>], test: &str) -> Vec<Printed> {
    let of = |(at, piece): (usize, &Arc<Piece>)| {
        let state = piece.state();
        let tried = state.tests.get(test)?;
        Some(Printed { piece: at, outputs: tried.outputs()?, lasted: tried.first.lasted })
    };
    pieces.iter().enumerate().filter_map(of).collect()
}

fn runs(printed: &[Printed]) -> Vec<Runs<'_>> {
    printed.iter().map(|it| Runs { outputs: &it.outputs, lasted: it.lasted }).collect()
}

fn differ<T: PartialEq>(mut all: impl Iterator<Item = T>) -> bool {
    all.next().is_some_and(|first| all.any(|other| other != first))
}

impl Again<'_> {
    /// Where a test has failed, what is printed around it differs for that reason.
    fn add_process(&self, pieces: &[Arc<Piece>]) {
        for piece in pieces.iter().filter(|_| self.is_compared(pieces, PROCESS)) {
            let mut state = piece.state();
            let results = || state.tests.values().map(|tried| &tried.first.result);
            if results().any(|result| *result == PASSED) && !results().any(is_bad) {
                let process = self.process(&state.stray, state.time);
                state.add(PROCESS.to_owned(), process);
            }
        }
    }

    /// Where output that belongs to no known test differs, tests run so far apart that it is theirs.
    fn place_stray_output(&self, manner: Manner) -> Result<bool> {
        let is_recorded = self.session.settings.record.is_some();
        let blurred = |pieces: &[Arc<Piece>]| {
            let among = |piece: &Arc<Piece>| {
                let mut lines =
                    Vec::from_iter(piece.state().stray.among.kept.lines().map(String::from));
                lines.sort_unstable();
                lines
            };
            let needs = pieces.iter().map(|piece| piece.state().stray.needs).max();
            if needs != Some(manner) || !(is_recorded || differ(pieces.iter().map(among))) {
                return Vec::new();
            }
            // Another machine may print something else where this one's targets agree.
            let prints =
                |test: &str| outputs_of(pieces, test).iter().any(|it| !it.outputs[0].is_empty());
            let is_settled = |test: &String| {
                test == PROCESS || self.differs(pieces, test) || is_recorded && prints(test)
            };
            let all = names(pieces);
            let settled =
                all.iter().filter(|test| manner == Manner::ProcessEach && is_settled(test));
            let settled = BTreeSet::from_iter(settled);
            let of = |piece: &Arc<Piece>| {
                let mut state = piece.state();
                state.manner = manner;
                state.tests.iter_mut().for_each(|(test, it)| it.is_spent = settled.contains(test));
                drop(state);
                tests_of(piece, |test, tried| {
                    self.is_compared(pieces, test)
                        && tried.first.result == PASSED
                        && !tried.is_spent
                })
            };
            pieces.iter().map(of).collect()
        };
        let take = |state: &mut State, test: &str, seen| {
            if let Some(tried) = state.tests.get_mut(test) {
                tried.first.output = output_again(tried, seen).or(Some(String::new()));
                tried.later.clear();
            }
        };
        let company = if manner == Manner::OneByOne { Company::Unit } else { Company::AsNeeded };
        self.round(company, blurred, take)
    }

    /// Every target's later run follows every target's earlier one. So a clock that ticked between
    /// two targets' runs has also ticked between two runs of one.
    fn steady_outputs(&self) -> Result<()> {
        let (started, is_recorded) = (Instant::now(), self.session.settings.record.is_some());
        for round in 0..ROUNDS.end {
            let unsettled = |pieces: &[Arc<Piece>]| {
                let mut chosen = vec![Vec::new(); pieces.len()];
                for test in names(pieces).into_iter().filter(|test| self.is_compared(pieces, test))
                {
                    let outputs = outputs_of(pieces, &test);
                    let sides = runs(&outputs);
                    if Comparison::wants_another_run(&sides, &self.lexer)
                        || is_recorded
                            && !sides.iter().all(|runs| Comparison::are_enough(runs.outputs))
                    {
                        // Most output that differs changes by itself, which the quickest side shows.
                        let able = outputs.iter().map(|it| it.piece);
                        let able = Vec::from_iter(
                            able.filter(|&at| !pieces[at].state().tests[&test].is_spent),
                        );
                        let quickest = able.iter().copied().min_by_key(|&at| {
                            let state = pieces[at].state();
                            (state.tests[&test].is_from_trial, state.time)
                        });
                        let sides =
                            able.into_iter().filter(|&at| round > 0 || Some(at) == quickest);
                        sides.for_each(|at| chosen[at].push(test.clone()));
                    }
                }
                chosen
            };
            let take = |state: &mut State, test: &str, seen: Option<Seen>| {
                let Some(tried) = state.tests.get_mut(test) else { return };
                if seen.as_ref().is_some_and(|seen| seen.result == PASSED) {
                    let output = output_again(tried, seen);
                    match std::mem::take(&mut tried.is_from_trial) {
                        true => tried.first.output = output,
                        false => tried.later.extend(output),
                    }
                } else {
                    tried.is_spent = true;
                }
            };
            let is_late = || round + 1 >= ROUNDS.start && started.elapsed() > TIME;
            if !self.round(Company::AsFirst, unsettled, take)? || is_late() {
                break;
            }
        }
        Ok(())
    }

    fn differs(&self, pieces: &[Arc<Piece>], test: &str) -> bool {
        Comparison::of(&runs(&outputs_of(pieces, test)), &self.lexer).differs()
    }

    fn is_compared(&self, pieces: &[Arc<Piece>], test: &str) -> bool {
        self.session.suite.outputs.compares(&self.session.info(pieces[0].unit.title(), test))
    }
}

/// What a test that had passed printed when it ran again. Without that, it is not compared.
fn output_again(tried: &mut Tried, seen: Option<Seen>) -> Option<String> {
    let why = match seen {
        Some(Seen { result, output: Some(output), lasted, .. }) if result == PASSED => {
            tried.first.lasted = tried.first.lasted.max(lasted);
            return Some(output);
        }
        Some(Seen { output: None, .. }) => format!("it is over {OUTPUT_MIB} MiB"),
        _ => "the test did not pass when it ran again".to_owned(),
    };
    tried.lost = Some(why);
    None
}
