//! The terminal's report of `selftest`.

use super::layout::{BAD, GOOD, columns, status};
use super::terminal::{self, Verbosity};
use crate::model::words::count;
use crate::model::{Planted, Result, Verdict};

/// `control` is the run with nothing planted, which is shown if it was the last.
pub fn print(control: &Verdict, faults: &[Planted]) -> Result<()> {
    if faults.is_empty() {
        return terminal::print(control, Verbosity::Normal);
    }
    let row = |fault: &Planted| {
        let caught =
            fault.caught_by.iter().flat_map(|test| [test.clone(), count(fault.cases, "case")]);
        [fault.stage.to_string(), fault.name.to_owned()].into_iter().chain(caught).collect()
    };
    let lines = columns(&faults.iter().map(row).collect::<Vec<_>>());
    let line = |(fault, line): (&Planted, String)| match fault.caught_by {
        Some(_) => status(GOOD, "CAUGHT", &line),
        None => status(BAD, "SURVIVED", &line),
    };
    let table: String = faults.iter().zip(lines).map(line).collect();
    let caught = faults.iter().filter(|fault| fault.caught_by.is_some()).count();
    let (style, word) = if caught == faults.len() { (GOOD, "PASS") } else { (BAD, "FAIL") };
    let summary =
        status(style, word, &format!("{caught} of {} planted faults were caught", faults.len()));
    terminal::emit(&format!("{table}\n{summary}"))
}
