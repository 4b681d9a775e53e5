//! Turns what one of a project's tests showed into cases: its result, and each line of its output
//! that differs between the targets on which it passed.

mod output;
mod printed;
mod unordered;
mod words;

pub use output::{Comparison, Runs};
pub use words::Lexer;

use super::{Judge, TestId};
use crate::model::{
    Cell, Claim, Column, Expected, Label, Outcome, Panel, RESULT, Rows, Showing, Table, TestInfo,
};
use output::{Difference, Omission};
use std::time::Duration;

/// So many differing lines of one test are cases of their own. One more case holds all the rest.
const LINES: usize = 100;

/// Where outputs differ, a test that can be repeated runs at least so often on each target.
pub const CONFIRMING_RUNS: usize = 3;

const UNCONFIRMED: &str =
    "the test could not be repeated as it first ran, so this may also change between runs";

/// Has a test's cases judged. Returns a sentence if some of its output was not compared.
pub fn judge(
    judge: &Judge,
    test: TestId,
    info: &TestInfo,
    showings: &[Showing],
    lexer: &Lexer,
) -> Option<String> {
    let printing = Vec::from_iter(showings.iter().filter(|it| !it.outputs.is_empty()));
    let sides = printing.iter().map(|it| Runs { outputs: &it.outputs, lasted: it.lasted });
    let mut sides = Vec::from_iter(sides);
    let mut comparison = Comparison::of(&sides, lexer);
    if comparison.differs() && is_unconfirmed(&printing) {
        sides.iter_mut().for_each(|runs| runs.lasted = Duration::MAX);
        comparison = Comparison::of(&sides, lexer.dated());
    }
    let Comparison { mut differences, omission, .. } = comparison;
    if differences.len() > LINES {
        let rest = Difference::summary(&differences.split_off(LINES));
        differences.push(rest);
    }
    for Showing { variant, doubt, .. } in showings {
        doubt.iter().for_each(|why| judge.doubt(test, Some(&variant.site.target), why.clone()));
    }
    judge.table(test, &result(showings));
    if !differences.is_empty() {
        judge.table(test, &lines(&printing, &differences));
    }
    let name = format!("{}::{}", info.set, info.name);
    omission.map(|omission| match omission {
        Omission::Measured => format!("the times or addresses in the output of {name}"),
        Omission::Unsteady => {
            format!("the output of {name} is not compared where it changes between runs")
        }
    })
}

/// Whether a test could not be repeated often enough to show a clock for what it is.
fn is_unconfirmed(showings: &[&Showing]) -> bool {
    showings
        .iter()
        .any(|it| it.outputs.len() < CONFIRMING_RUNS && !Comparison::are_enough(&it.outputs))
}

fn result(showings: &[Showing]) -> Table {
    // Variants that have the same to say say it once.
    let mut notes: Vec<(&String, Vec<&str>)> = Vec::new();
    for showing in showings {
        for note in &showing.notes {
            let target = &*showing.variant.site.target;
            match notes.iter_mut().find(|(known, _)| *known == note) {
                Some((_, targets)) if targets.contains(&target) => {}
                Some((_, targets)) => targets.push(target),
                None => notes.push((note, vec![target])),
            }
        }
    }
    let notes = notes.iter().map(|(note, targets)| format!("{}: {note}", targets.join(", ")));
    let label = Label { text: RESULT.to_owned(), line: None, notes: notes.collect() };
    let claim = Claim { written: Some(Expected::Is(Outcome::PASSED)), ..Claim::default() };
    let column =
        |it: &Showing| Column { variant: it.variant.clone(), cells: vec![it.result.clone()] };
    Table {
        first: 0,
        rows: Rows::Labels(vec![label]),
        panels: vec![Panel { claims: vec![claim], columns: showings.iter().map(column).collect() }],
        proofs: Vec::new(),
    }
}

fn lines(showings: &[&Showing], differences: &[Difference]) -> Table {
    let column = |(side, showing): (usize, &&Showing)| {
        let line = |difference: &Difference| match &difference.lines[side] {
            Some(line) => Cell::Ran(Outcome::text(line.as_bytes())),
            None => Cell::Ran(Outcome::NO_LINE),
        };
        Column { variant: showing.variant.clone(), cells: differences.iter().map(line).collect() }
    };
    let label = |it: &Difference| {
        let mut notes = it.notes();
        notes.extend(is_unconfirmed(showings).then(|| UNCONFIRMED.to_owned()));
        Label { text: it.name.clone(), line: None, notes }
    };
    Table {
        first: 1,
        rows: Rows::Labels(differences.iter().map(label).collect()),
        panels: vec![Panel {
            claims: vec![Claim::default(); differences.len()],
            columns: showings.iter().enumerate().map(column).collect(),
        }],
        proofs: Vec::new(),
    }
}
