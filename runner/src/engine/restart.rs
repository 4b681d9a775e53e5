//! Runs a list of cases to its last, starting their process again after each hang or death.
//!
//! The first process may buffer its output, so its death says only that some case from the first
//! missing one on is at fault. Later processes send each outcome at once, so there the first
//! missing case is the one. Whatever goes wrong leaves a failure on some case, or an error.

use crate::model::{Outcome, Result};
use crate::process::{Finished, Monitor};

/// Cases, with the program that runs them and the reader of what it prints.
pub trait Protocol {
    /// Runs one process from the first case that has no outcome, and takes in those that it gives.
    fn resume(&mut self, is_first: bool) -> Result<(Ending, Finished)>;

    /// How many cases have an outcome, which is the number of the one that is due.
    fn answered(&self) -> u64;

    fn is_complete(&self) -> bool;

    fn outcome(&self, case: u64) -> Option<&Outcome>;

    /// Gives `case` this outcome in place of any other. It is a known case or the one that is due.
    fn blame(&mut self, case: u64, outcome: Outcome) -> Result<()>;

    /// Whether two processes may have ended for the same cause.
    fn are_alike(first: &Outcome, later: &Outcome) -> bool;
}

pub enum Ending {
    /// It gave every outcome, and its mark of the end.
    Clean,
    OutOfBudget,
    /// Earlier cases used up its stack, so the one that is due gets a new process.
    OutOfStack,
    /// A trap, a timeout or a crash, in the case that was due.
    AtDueCase(Outcome),
    /// One of those, with outcomes perhaps lost in a buffer.
    AtSomeCase(Outcome),
}

/// Cases are left without an outcome only if a bound stopped the run.
pub fn run<P: Protocol>(cases: &mut P, target: &str, monitor: &Monitor) -> Result<()> {
    // The first process's death, until a later one dies alike at a known case. The two count as one.
    let (mut unexplained, mut is_first) = (None, true);
    while !monitor.stopped(target) {
        let (ending, finished) = cases.resume(std::mem::take(&mut is_first))?;
        if !(matches!(ending, Ending::OutOfBudget) && finished.elapsed.is_zero()) {
            monitor.ran(target, &finished);
        }
        let outcome = match ending {
            Ending::Clean | Ending::OutOfBudget => break,
            Ending::OutOfStack => continue,
            Ending::AtSomeCase(outcome) if !cases.is_complete() => {
                unexplained = Some((cases.answered(), outcome, finished.elapsed));
                continue;
            }
            Ending::AtDueCase(outcome) | Ending::AtSomeCase(outcome) => outcome,
        };
        match outcome {
            Outcome::Trap(_) => {}
            Outcome::Timeout => monitor.timed_out(target),
            _ => monitor.crashed(target, Some(finished.elapsed)),
        }
        unexplained.take_if(|(_, first, _)| P::are_alike(first, &outcome));
        // With no case missing, the last one takes the blame for a bad ending.
        cases.blame(cases.answered().saturating_sub(cases.is_complete().into()), outcome)?;
        if cases.is_complete() {
            break;
        }
    }
    let Some((case, first, elapsed)) = unexplained else { return Ok(()) };
    let how = match (&first, cases.outcome(case)) {
        (Outcome::Crash(how), _) => how,
        // A bound kept it from being tried again, or the case gave this trap and lived.
        (_, later) if later.is_none_or(|later| *later == first) => return Ok(()),
        _ => "the process stopped",
    };
    monitor.crashed(target, Some(elapsed));
    cases.blame(case, Outcome::Crash(format!("{how}, at this case or a later one").into()))
}

/// How a process ended, and what it said about that. QEMU's line about a signal says nothing more.
pub fn last_words(finished: &Finished) -> String {
    /// So much of that a failure quotes.
    const QUOTED: usize = 160;
    let tells = |line: &&str| line.contains(char::is_alphabetic) && !line.starts_with("qemu: ");
    match finished.stderr.lines().find(tells) {
        Some(line) => format!("{}: {}", finished.end, &line[..line.floor_char_boundary(QUOTED)]),
        None => finished.end.to_string(),
    }
}
