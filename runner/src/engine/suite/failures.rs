//! Runs failed tests again, since a failure that does not come back says nothing about a target.

use super::again::{Again, Company, names, shares_processes, tests_of, tests_where};
use super::log::Seen;
use super::restart::PROCESS;
use super::session::{Piece, State, Tried};
use super::terms::PASSED;
use crate::model::{Cell, Outcome, Result};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A test that fails on some targets only has to fail so many more times. One that fails half of
/// the time then does so once in 32 times.
const ROUNDS: usize = 5;

/// After the rounds that always run, no other starts once this time is spent.
const TIME: Duration = Duration::from_secs(5);

/// The rounds that always run for a test that passes alone, which more often than not is flaky.
const ROUNDS_IN_COMPANY: usize = 3;

/// What a test is told whose port the same test has on another target.
const TAKEN_PORT: [&str; 3] = ["address already in use", "addrinuse", "eaddrinuse"];

pub(super) fn confirm(again: &Again) -> Result<()> {
    reach_subtests(again)?;
    repeat_alone(again)?;
    repeat_in_company(again)
}

/// Subtests that a sibling's crash kept from starting are known from the other targets.
fn reach_subtests(again: &Again) -> Result<()> {
    let unreached = |pieces: &[Arc<Piece>]| {
        let all = names(pieces);
        let of = |piece: &Arc<Piece>| {
            let tests = &piece.state().tests;
            let is_cut = |test| tests.get(piece.unit.root(test)).is_some_and(|it| it.first.is_cut);
            all.iter().filter(|it| !tests.contains_key(*it) && is_cut(it)).cloned().collect()
        };
        pieces.iter().map(of).collect()
    };
    let take = |state: &mut State, test: &str, seen: Option<Seen>| {
        seen.into_iter().for_each(|seen| state.add(test.to_owned(), seen));
    };
    again.round(Company::Any, unreached, take).map(drop)
}

fn has_failed(tried: &Tried) -> bool {
    matches!(tried.first.result, Cell::Ran(Outcome::Failed(_) | Outcome::Crash(_)))
}

/// A hang is not waited out again.
fn repeat_alone(again: &Again) -> Result<()> {
    let started = Instant::now();
    for round in 0..ROUNDS {
        let failing = |pieces: &[Arc<Piece>]| {
            let passing = tests_where(pieces, |_, tried| tried.first.result == PASSED);
            let passing = BTreeSet::from_iter(passing.into_iter().flatten());
            tests_where(pieces, |test, tried| {
                has_failed(tried)
                    && !tried.passes_alone
                    && test != PROCESS
                    && (round == 0 || passing.contains(test))
                    && pieces.iter().all(|piece| piece.unit.can_start(test))
            })
        };
        let take = |state: &mut State, test: &str, seen: Option<Seen>| {
            let passed = seen.filter(|seen| seen.result == PASSED);
            match state.tests.get_mut(test).zip(passed) {
                Some((tried, passed)) if has_lost_its_port(&tried.first) => tried.first = passed,
                Some((tried, _)) if round == 0 => tried.passes_alone = true,
                // It has failed alone too, so its company is no reason.
                Some((tried, _)) => make_flaky(&mut tried.first),
                None => {}
            }
        };
        let company = if round == 0 { Company::Alone } else { Company::Any };
        if !again.round(company, failing, take)? || started.elapsed() > TIME {
            break;
        }
    }
    Ok(())
}

/// A test that passes alone is not flaky if it fails each time among the rest of its unit.
fn repeat_in_company(again: &Again) -> Result<()> {
    let is_in_doubt = |tried: &Tried| tried.passes_alone && has_failed(tried);
    let started = Instant::now();
    for round in 1..=ROUNDS {
        let failing = |pieces: &[Arc<Piece>]| {
            let of = |it: &Arc<Piece>| tests_of(it, |_, tried| is_in_doubt(tried));
            let of = |it: &Arc<Piece>| if has_company(it) { of(it) } else { Vec::new() };
            pieces.iter().map(of).collect()
        };
        let take = |state: &mut State, test: &str, seen: Option<Seen>| {
            let has_passed = seen.is_some_and(|seen| seen.result == PASSED);
            if let Some(tried) = state.tests.get_mut(test).filter(|_| has_passed) {
                make_flaky(&mut tried.first);
            }
        };
        let is_late = || round >= ROUNDS_IN_COMPANY && started.elapsed() > TIME;
        if !again.round(Company::UnitAlone, failing, take)? || is_late() {
            break;
        }
    }
    for piece in again.units.values().flatten() {
        let has_company = has_company(piece);
        for tried in piece.state().tests.values_mut().filter(|tried| is_in_doubt(tried)) {
            if has_company {
                tried
                    .first
                    .notes
                    .push("it passes alone, and fails each time among the other tests".into());
            } else {
                make_flaky(&mut tried.first);
            }
        }
    }
    Ok(())
}

fn has_company(piece: &Piece) -> bool {
    shares_processes(piece) && piece.state().tests.len() > 1
}

fn has_lost_its_port(failure: &Seen) -> bool {
    let said = match &failure.result {
        Cell::Ran(Outcome::Failed(assertion)) => &*assertion.message,
        _ => "",
    };
    let all = format!("{said}{}", failure.notes.concat()).to_ascii_lowercase();
    TAKEN_PORT.iter().any(|words| all.contains(words))
}

fn make_flaky(first: &mut Seen) {
    let (how, said) = match &first.result {
        Cell::Ran(Outcome::Failed(assertion)) => {
            let at =
                assertion.place.as_ref().map(|at| format!(" at {}:{}", at.path.display(), at.line));
            (format!("failed{}", at.unwrap_or_default()), &*assertion.message)
        }
        Cell::Ran(Outcome::Crash(how)) => (format!("crashed with {how}"), ""),
        _ => return,
    };
    let text = format!("it {how}, and passed when it ran again\n{said}");
    first.result = Cell::Ran(Outcome::Nondeterministic(text.trim_end().into()));
    first
        .notes
        .push("targets run side by side; if they share a file or a port, give --jobs 1".to_owned());
}
