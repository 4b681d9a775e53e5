//! The plain data that the engine and the build tools exchange.

use crate::model::{Assertion, Cell, Location, Outcome, Result, Skip, SkipReason};
use crate::process::End;
use std::ffi::OsString;
use std::path::PathBuf;

/// The same for a unit on every target, and for no two units of a project.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Title {
    /// The name of its set in reports.
    pub set: String,
    /// How the project's own tool runs it.
    pub command: String,
}

/// Follows a title's command in a doctest's code, with the doctest's place among those of its item.
/// A baseline knows it by that, since its line moves.
pub(super) const EXAMPLE: &str = "  # example ";

/// What may run at the same time on one target: no more than the project's own tool would start,
/// since tests that share a file rely on that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    /// One unit after another.
    InTurn,
    /// Units side by side.
    Beside,
    /// Tests side by side, each in a process of its own.
    ProcessEach,
}

/// The tests, or how the program that should have listed them ended and what it said.
pub(super) type Listing = Result<Vec<Listed>, (End, String)>;

#[derive(Clone, Debug)]
pub(super) struct Listed {
    pub name: String,
    /// Where it is defined.
    pub place: Option<Location>,
    /// Its result, if that is known without running it.
    pub settled: Option<Cell>,
}

/// Tests for one process. A subtest is always alone.
pub(super) struct Batch<'a> {
    pub tests: &'a [&'a str],
    /// They are all that the unit listed, so they need not be named.
    pub is_whole: bool,
    pub manner: Manner,
}

/// How far apart tests have to run for each line of output to be known as one test's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Manner {
    /// As their tool runs them.
    #[default]
    Together,
    OneByOne,
    ProcessEach,
}

/// One of the target's programs, as its build tool would have started it.
#[derive(Clone, Debug)]
pub(super) struct Start {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub dir: PathBuf,
    pub env: Vec<(OsString, OsString)>,
}

pub(super) const PASSED: Cell = Cell::Ran(Outcome::PASSED);

pub(super) fn failed(message: &str, place: Option<Location>) -> Cell {
    let message = message.trim_matches('\n').trim_end().to_owned();
    Cell::Ran(Outcome::Failed(Assertion { message, place }.into()))
}

pub(super) fn ignored(why: &str) -> Cell {
    Cell::Skipped(Skip::new(SkipReason::Ignored, why.trim()))
}

pub(super) fn absent(why: &str) -> Cell {
    Cell::Skipped(Skip::new(SkipReason::Absent, why))
}

/// The result of a test whose process ended before it did.
pub(super) fn cut_short(end: End) -> Cell {
    match end {
        End::TimedOut => Cell::Ran(Outcome::Timeout),
        End::Cancelled => Cell::NotRun,
        _ => Cell::Ran(Outcome::Crash(end.to_string().into())),
    }
}

pub(super) fn is_bad(result: &Cell) -> bool {
    matches!(result, Cell::Ran(outcome) if *outcome != Outcome::PASSED)
}
