//! Runs some tests of every unit once more, in as little company as they need.

use super::first::jobs;
use super::log::{Seen, Stray, is_launchers};
use super::queue::{Lane, Queue, Urgency};
use super::restart::{PROCESS, Results};
use super::session::{Piece, Session, State, Tried, Units};
use super::terms::{Manner, PASSED, Sharing};
use crate::judge::suite::Lexer;
use crate::model::{Cell, Outcome, Result};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

/// What runs beside the tests of a round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Company {
    Alone,
    Any,
    /// As `Any`, and the rest of their unit too if they do not pass without it.
    AsNeeded,
    /// As `AsNeeded`, and also if they print something else without it.
    AsFirst,
    /// As `Any`, and the rest of their unit.
    Unit,
    /// The rest of their unit, and nothing else.
    UnitAlone,
}

pub(super) struct Again<'a> {
    pub session: &'a Session<'a>,
    pub units: &'a Units,
    pub lexer: Lexer,
}

impl<'a> Again<'a> {
    pub fn new(session: &'a Session<'a>, units: &'a Units) -> Self {
        let names = session.sides.iter().flat_map(|side| side.selected.target.spellings());
        Self { session, units, lexer: Lexer::new(names) }
    }

    /// Runs the tests that `choose` names for each piece of each unit, and tells `take` of each
    /// result. Says whether there was any.
    pub fn round(
        &self,
        company: Company,
        choose: impl Fn(&[Arc<Piece>]) -> Vec<Vec<String>>,
        take: impl Fn(&mut State, &str, Option<Seen>) + Sync,
    ) -> Result<bool> {
        let (queue, take, mut has_work) = (Queue::default(), &take, false);
        let is_alone = matches!(company, Company::Alone | Company::UnitAlone);
        for pieces in self.units.values() {
            for (piece, tests) in pieces.iter().zip(choose(pieces)) {
                let urgency = Urgency::Test(piece.state().time);
                for (lane, tests) in jobs(piece, tests) {
                    has_work = true;
                    let lane = if is_alone { Some(Lane::Alone) } else { lane };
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
        let is_whole = matches!(company, Company::Unit | Company::UnitAlone)
            || tests.iter().any(|test| test == PROCESS);
        let mut results =
            if is_whole { self.run_all(piece)? } else { self.run_some(piece, tests, company)? };
        let mut state = piece.state();
        tests.iter().for_each(|test| take(&mut state, test, results.tests.remove(test)));
        Ok(())
    }

    /// Runs what first ran, but for the tests that hung.
    fn run_all(&self, piece: &Piece) -> Result<Results> {
        let all = BTreeSet::from_iter(tests_of(piece, |test, tried| {
            piece.unit.can_start(test)
                && matches!(&tried.first.result, Cell::Ran(it) if *it != Outcome::Timeout)
        }));
        let listed = piece.listed.iter().map(|test| &*test.name);
        let all = Vec::from_iter(listed.filter(|&test| all.contains(test)));
        let manner = piece.state().manner;
        let (mut results, time) = self.session.run(piece, &all, manner)?;
        let process = self.process(&results.stray, time);
        results.tests.entry(PROCESS.to_owned()).or_insert(process);
        Ok(results)
    }

    fn run_some(&self, piece: &Piece, tests: &[String], company: Company) -> Result<Results> {
        let state = piece.state();
        // A subtest runs with its siblings, unless one of those ends the process.
        let is_cut = |root: &&str| state.tests.get(*root).is_some_and(|it| it.first.is_cut);
        let started = tests
            .iter()
            .map(|test| Some(piece.unit.root(test)).filter(|it| !is_cut(it)).unwrap_or(test));
        let (started, manner) = (Vec::from_iter(BTreeSet::from_iter(started)), state.manner);
        drop(state);
        let (mut results, _) = self.session.run(piece, &started, manner)?;
        let may_need_others = company == Company::AsFirst && shares_processes(piece);
        let is_changed = |test: &str, results: &Results| {
            let first = piece.state().tests.get(test).and_then(|it| it.first.output.clone());
            self.gist(first.as_deref()) != self.gist(output_of(results, test))
        };
        let needs_others = |test: &String| {
            !has_passed(&results, test) || may_need_others && is_changed(test, &results)
        };
        if matches!(company, Company::AsNeeded | Company::AsFirst) && tests.iter().any(needs_others)
        {
            let passing =
                tests_of(piece, |test, tried| test != PROCESS && tried.first.result == PASSED);
            let is_as_first = |results: &Results| passing.iter().all(|it| has_passed(results, it));
            if !is_as_first(&results) {
                let alone = std::mem::replace(&mut results, self.run_all(piece)?);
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
        Ok(results)
    }

    fn gist(&self, output: Option<&str>) -> Option<String> {
        output.map(|output| self.lexer.without_own(output))
    }

    /// What a unit has printed outside its tests, as the run of a test.
    pub fn process(&self, stray: &Stray, lasted: Duration) -> Seen {
        // Go's coverage counts the files that each target has.
        let is_own = |line: &&str| !is_launchers(line) && !line.starts_with("coverage: ");
        let mut among = Vec::from_iter(stray.among.kept.lines());
        // Tests that run side by side print in any order.
        among.sort_by_cached_key(|line| {
            let gist = self.lexer.without_own(line);
            (String::from_iter(gist.matches(char::is_alphabetic)), gist)
        });
        let lines = stray.outside.kept.lines().chain(among).filter(is_own);
        let output = Some(String::from_iter(lines.flat_map(|line| [line, "\n"])));
        Seen { output, lasted, ..PASSED.into() }
    }
}

/// Whether one of a unit's tests may depend on another that has run before it.
pub(super) fn shares_processes(piece: &Piece) -> bool {
    piece.state().manner != Manner::ProcessEach && piece.unit.sharing() != Sharing::ProcessEach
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

pub(super) fn tests_where(
    pieces: &[Arc<Piece>],
    holds: impl Fn(&str, &Tried) -> bool,
) -> Vec<Vec<String>> {
    pieces.iter().map(|piece| tests_of(piece, &holds)).collect()
}

pub(super) fn tests_of(piece: &Piece, holds: impl Fn(&str, &Tried) -> bool) -> Vec<String> {
    let tests = &piece.state().tests;
    tests.iter().filter(|(test, tried)| holds(test, tried)).map(|it| it.0.clone()).collect()
}
