//! Runs tests again until it is known what their first run says about a target: nothing, if a
//! failure does not come back, or if an output changes by itself.

use super::first::jobs;
use super::log::{OUTPUT_MIB, Seen};
use super::queue::{Lane, Queue, Urgency};
use super::restart::{PROCESS, Results};
use super::session::{Piece, Session, State, Tried, Units, names_of};
use super::terms::{Manner, PASSED, Sharing};
use crate::judge::suite::{CONFIRMING_RUNS, Comparison, Lexer};
use crate::model::{Cell, Outcome, Result};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A test that fails on some targets only has to fail so many more times. One that fails half of
/// the time is then blamed on a target once in 32 times.
const FAILURE_ROUNDS: usize = 5;

/// After the rounds that always run, no other starts once these times are spent.
const FAILURE_TIME: Duration = Duration::from_secs(5);
const OUTPUT_TIME: Duration = Duration::from_secs(30);
const OUTPUT_ROUNDS: std::ops::Range<usize> = CONFIRMING_RUNS..8;

/// What a test is told whose port the same test has on another target.
const TAKEN_PORT: [&str; 3] = ["address already in use", "addrinuse", "eaddrinuse"];

/// What runs beside the tests of a round.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Company {
    Alone,
    Any,
    /// As `Any`, and the rest of their unit too if they do not pass without it.
    AsNeeded,
    /// As `AsNeeded`, and also if they print something else without it.
    AsFirst,
}

struct Again<'a> {
    session: &'a Session<'a>,
    units: &'a Units,
    lexer: Lexer,
}

pub(super) fn run<'a>(session: &'a Session<'a>, units: &'a Units) -> Result<()> {
    let lexer = Lexer::new(session.sides.iter().flat_map(|side| names_of(&side.selected.target)));
    let again = Again { session, units, lexer };
    again.reach_subtests()?;
    again.confirm_failures()?;
    again.place_stray_output()?;
    again.steady_outputs()
}

impl Again<'_> {
    /// Runs the tests that `choose` names for each piece of each unit, and tells `take` of each
    /// result. Says whether there was any.
    fn round(
        &self,
        company: Company,
        choose: impl Fn(&[Arc<Piece>]) -> Vec<Vec<String>>,
        take: impl Fn(&mut State, &str, Option<Seen>) + Sync,
    ) -> Result<bool> {
        let (queue, take, mut has_work) = (Queue::default(), &take, false);
        for pieces in self.units.values() {
            for (piece, tests) in pieces.iter().zip(choose(pieces)) {
                let urgency = Urgency::Test(piece.state().time);
                for (lane, tests) in jobs(piece, tests) {
                    has_work = true;
                    let lane = if company == Company::Alone { Some(Lane::Alone) } else { lane };
                    queue.add(urgency, lane, move |_| self.rerun(piece, &tests, company, take));
                }
            }
        }
        queue.finish().map(|()| has_work)
    }

    fn rerun(
        &self,
        piece: &Piece,
        tests: &[String],
        company: Company,
        take: impl Fn(&mut State, &str, Option<Seen>),
    ) -> Result<()> {
        let state = piece.state();
        // A subtest runs with its siblings, unless one of those ends the process.
        let is_cut = |root: &&str| state.tests.get(*root).is_some_and(|it| it.first.is_cut);
        let started = tests
            .iter()
            .map(|test| Some(piece.unit.root(test)).filter(|it| !is_cut(it)).unwrap_or(test));
        let (started, manner) = (Vec::from_iter(BTreeSet::from_iter(started)), state.manner);
        drop(state);
        let (mut results, _) = self.session.run(piece, &started, manner)?;
        let is_apart =
            manner == Manner::ProcessEach || piece.unit.sharing() == Sharing::ProcessEach;
        let may_need_others = company == Company::AsFirst && !is_apart;
        let is_changed = |test: &str, results: &Results| {
            let first = piece.state().tests.get(test).and_then(|it| it.first.output.clone());
            self.gist(first.as_deref()) != self.gist(output_of(results, test))
        };
        let needs_others = |test: &String| {
            !has_passed(&results, test) || may_need_others && is_changed(test, &results)
        };
        if matches!(company, Company::AsNeeded | Company::AsFirst) && tests.iter().any(needs_others)
        {
            let is_worth_it = |test: &str, tried: &Tried| {
                piece.unit.root(test) == test
                    && piece.unit.can_start(test)
                    && test != PROCESS
                    && matches!(&tried.first.result, Cell::Ran(it) if *it != Outcome::Timeout)
            };
            let all = BTreeSet::from_iter(tests_of(piece, is_worth_it));
            let listed = piece.listed.iter().map(|test| &*test.name);
            let all = Vec::from_iter(listed.filter(|&test| all.contains(test)));
            let passing = tests_of(piece, |_, tried| tried.first.result == PASSED);
            let is_as_first = |results: &Results| passing.iter().all(|it| has_passed(results, it));
            if !is_as_first(&results) {
                let alone =
                    std::mem::replace(&mut results, self.session.run(piece, &all, manner)?.0);
                // A test that no longer passes may not have set what another prints. That output
                // is then known to change by itself only if it has changed once more.
                if may_need_others && !is_as_first(&results) {
                    for test in tests {
                        if is_changed(test, &results)
                            && output_of(&alone, test) == output_of(&results, test)
                        {
                            results.tests.remove(test);
                        }
                    }
                }
            }
        }
        let mut state = piece.state();
        tests.iter().for_each(|test| take(&mut state, test, results.tests.remove(test)));
        Ok(())
    }

    fn gist(&self, output: Option<&str>) -> Option<String> {
        output.map(|output| self.lexer.without_own(output))
    }

    /// Subtests that a sibling's crash kept from starting are known from the other targets.
    fn reach_subtests(&self) -> Result<()> {
        let unreached = |pieces: &[Arc<Piece>]| {
            let all = names(pieces);
            let of = |piece: &Arc<Piece>| {
                let tests = &piece.state().tests;
                let is_cut =
                    |test| tests.get(piece.unit.root(test)).is_some_and(|it| it.first.is_cut);
                all.iter().filter(|it| !tests.contains_key(*it) && is_cut(it)).cloned().collect()
            };
            pieces.iter().map(of).collect()
        };
        let take = |state: &mut State, test: &str, seen: Option<Seen>| {
            seen.into_iter().for_each(|seen| state.add(test.to_owned(), seen));
        };
        self.round(Company::Any, unreached, take).map(drop)
    }

    /// A hang is not waited out again.
    fn confirm_failures(&self) -> Result<()> {
        let started = Instant::now();
        for round in 0..FAILURE_ROUNDS {
            let failing = |pieces: &[Arc<Piece>]| {
                let passing = tests_where(pieces, |_, tried| tried.first.result == PASSED);
                let passing = BTreeSet::from_iter(passing.into_iter().flatten());
                tests_where(pieces, |test, tried| {
                    matches!(tried.first.result, Cell::Ran(Outcome::Failed(_) | Outcome::Crash(_)))
                        && test != PROCESS
                        && (round == 0 || passing.contains(test))
                        && pieces.iter().all(|piece| piece.unit.can_start(test))
                })
            };
            let take = |state: &mut State, test: &str, seen: Option<Seen>| {
                let passed = seen.filter(|seen| seen.result == PASSED);
                if let Some((tried, passed)) = state.tests.get_mut(test).zip(passed) {
                    tried.first = after_passing(&tried.first, passed);
                }
            };
            let company = if round == 0 { Company::Alone } else { Company::Any };
            if !self.round(company, failing, take)? || started.elapsed() > FAILURE_TIME {
                break;
            }
        }
        Ok(())
    }

    /// Where output that belongs to no test differs, tests run so far apart that it is theirs.
    fn place_stray_output(&self) -> Result<()> {
        let blurred = |pieces: &[Arc<Piece>]| {
            let manner =
                pieces.iter().map(|piece| piece.state().stray.needs).max().unwrap_or_default();
            let is_wanted = self.session.settings.record.is_some() || strays_differ(pieces);
            if manner == Manner::Together || !is_wanted {
                return Vec::new();
            }
            pieces.iter().for_each(|piece| piece.state().manner = manner);
            tests_where(pieces, |test, tried| {
                self.is_compared(pieces, test) && tried.first.result == PASSED
            })
        };
        let take = |state: &mut State, test: &str, seen| {
            if let Some(tried) = state.tests.get_mut(test) {
                tried.first.output = output_again(tried, seen).or(Some(String::new()));
            }
        };
        self.round(Company::AsNeeded, blurred, take).map(drop)
    }

    /// Every target's later run follows every target's earlier one. So a clock that ticked between
    /// two targets' runs has also ticked between two runs of one.
    fn steady_outputs(&self) -> Result<()> {
        let (started, is_recorded) = (Instant::now(), self.session.settings.record.is_some());
        for round in 0..OUTPUT_ROUNDS.end {
            let unsettled = |pieces: &[Arc<Piece>]| {
                let mut chosen = vec![Vec::new(); pieces.len()];
                for test in names(pieces).into_iter().filter(|test| self.is_compared(pieces, test))
                {
                    let outputs = pieces.iter().map(|it| it.state().tests.get(&test)?.outputs());
                    let outputs =
                        Vec::from_iter(outputs.enumerate().filter_map(|(at, it)| Some((at, it?))));
                    let sides = Vec::from_iter(outputs.iter().map(|(_, runs)| &runs[..]));
                    if Comparison::wants_another_run(&sides, &self.lexer)
                        || is_recorded && !sides.iter().all(|runs| Comparison::are_enough(runs))
                    {
                        // Most output that differs changes by itself, which the quickest side shows.
                        let able = outputs.iter().map(|it| it.0);
                        let able = Vec::from_iter(
                            able.filter(|&at| !pieces[at].state().tests[&test].is_spent),
                        );
                        let quickest =
                            able.iter().copied().min_by_key(|&at| pieces[at].state().time);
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
                    tried.later.extend(output);
                } else {
                    tried.is_spent = true;
                }
            };
            let is_late = || round + 1 >= OUTPUT_ROUNDS.start && started.elapsed() > OUTPUT_TIME;
            if !self.round(Company::AsFirst, unsettled, take)? || is_late() {
                break;
            }
        }
        Ok(())
    }

    fn is_compared(&self, pieces: &[Arc<Piece>], test: &str) -> bool {
        self.session.suite.outputs.compares(&self.session.info(pieces[0].unit.title(), test))
    }
}

fn has_passed(results: &Results, test: &str) -> bool {
    results.tests.get(test).is_some_and(|seen| seen.result == PASSED)
}

fn output_of<'a>(results: &'a Results, test: &str) -> Option<&'a str> {
    results.tests.get(test)?.output.as_deref()
}

pub(super) fn names(pieces: &[Arc<Piece>]) -> BTreeSet<String> {
    tests_where(pieces, |_, _| true).into_iter().flatten().collect()
}

fn tests_where(pieces: &[Arc<Piece>], holds: impl Fn(&str, &Tried) -> bool) -> Vec<Vec<String>> {
    pieces.iter().map(|piece| tests_of(piece, &holds)).collect()
}

fn tests_of(piece: &Piece, holds: impl Fn(&str, &Tried) -> bool) -> Vec<String> {
    let tests = &piece.state().tests;
    tests.iter().filter(|(test, tried)| holds(test, tried)).map(|it| it.0.clone()).collect()
}

/// Tests that run side by side print in any order.
pub(super) fn strays_differ(pieces: &[Arc<Piece>]) -> bool {
    let lines = |piece: &Arc<Piece>| {
        let mut lines = Vec::from_iter(piece.state().stray.text.kept.lines().map(String::from));
        lines.sort_unstable();
        lines
    };
    pieces.windows(2).any(|pair| lines(&pair[0]) != lines(&pair[1]))
}

/// What a test that had passed printed when it ran again. Without that, it is not compared.
fn output_again(tried: &mut Tried, seen: Option<Seen>) -> Option<String> {
    let why = match seen {
        Some(Seen { result, output: Some(output), .. }) if result == PASSED => return Some(output),
        Some(Seen { output: None, .. }) => format!("it is over {OUTPUT_MIB} MiB"),
        _ => "the test did not pass when it ran again".to_owned(),
    };
    tried.lost = Some(why);
    None
}

/// What is left of a failure once the test has passed.
fn after_passing(first: &Seen, passed: Seen) -> Seen {
    let (how, said) = match &first.result {
        Cell::Ran(Outcome::Failed(assertion)) => {
            let at =
                assertion.place.as_ref().map(|at| format!(" at {}:{}", at.path.display(), at.line));
            (format!("failed{}", at.unwrap_or_default()), &*assertion.message)
        }
        Cell::Ran(Outcome::Crash(how)) => (format!("crashed with {how}"), ""),
        _ => return passed,
    };
    let all = format!("{said}{}", first.notes.concat()).to_ascii_lowercase();
    if TAKEN_PORT.iter().any(|words| all.contains(words)) {
        return passed;
    }
    let text = format!("it {how}, and passed when it ran again\n{said}");
    let mut notes = first.notes.clone();
    notes
        .push("targets run side by side; if they share a file or a port, give --jobs 1".to_owned());
    Seen {
        result: Cell::Ran(Outcome::Nondeterministic(text.trim_end().into())),
        notes,
        ..first.clone()
    }
}
