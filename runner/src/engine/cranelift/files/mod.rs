//! A batch of `.clif` tests: run them on every target, ask the interpreter, and hand over the tables.

mod flags;
mod orders;
mod target;

use crate::engine::cranelift::clif::{Needs, Subject, interpret_among, verify};
use crate::engine::{Run, cranelift};
use crate::load::clif::{Case, Check, Clif, ClifTest, show_values};
use crate::load::{Body, Set, Test};
use crate::model::{
    Cell, Claim, Column, Expected, Label, Outcome, Panel, Result, Rows, Skip, SkipReason, Table,
};
use rayon::prelude::*;
use std::sync::Arc;

/// The fewest tests whose needs are worth reading on another core.
const TESTS_PER_TASK: usize = 64;

pub fn run<'a>(run: &Run, number: usize, tests: &'a [(usize, Clif)]) -> Result<()> {
    let subject = |(place, test): &'a (usize, Clif)| match test {
        Clif::Function(test) => Some((*place, Subject { test, needs: Needs::of(test) })),
        Clif::Idle(skip) => {
            idle(run, *place, skip);
            None
        }
    };
    let (places, subjects): (Vec<_>, Vec<_>) =
        tests.par_iter().with_min_len(TESTS_PER_TASK).filter_map(subject).unzip();
    let by_target = run.workers.jobs(&cranelift::targets(run.settings), |target| {
        target::run(run, number, target, &subjects)
    })?;
    let join = |mut all: Vec<Vec<Column>>, more: Vec<Vec<Column>>| {
        all.iter_mut().zip(more).for_each(|(all, more)| all.extend(more));
        all
    };
    let columns = by_target.into_iter().reduce(join).expect("a run has a target");
    (places, subjects, columns).into_par_iter().for_each(|(place, subject, columns)| {
        let judge = if subject.test.cases.is_empty() { judge_compilation } else { judge_cases };
        judge(run, place, subject.test, columns);
    });
    Ok(())
}

/// One note about all the run lines that name another function than the one they call.
pub fn misnamed_lines(tests: &[(&Set, &Test)]) -> Option<String> {
    let mut lines = tests.iter().flat_map(|(_, test)| {
        let cases =
            if let Body::Clif(Clif::Function(body)) = &test.body { &body.cases[..] } else { &[] };
        let misnamed = cases.iter().filter(|case| !case.label.notes.is_empty());
        misnamed.filter_map(|case| test.info.location.as_ref().zip(case.label.line))
    });
    let (at, line) = lines.next()?;
    let more = match lines.count() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    Some(format!(
        "{}:{line}{more}: the run line names another function, but calls the one above it, as under clif-util",
        at.path.display()
    ))
}

/// A table of one row that no run line stands for.
fn lone_row(run: &Run, place: usize, text: &str, claim: Claim, columns: Vec<Column>) {
    let line = run.infos[place].location.as_ref().map(|at| at.line);
    let rows = Rows::Labels(vec![Label { text: text.to_owned(), line, notes: Vec::new() }]);
    let panels = vec![Panel { claims: vec![claim], columns }];
    run.table(place, &Table { first: 0, rows, panels, proofs: Vec::new() });
}

fn idle(run: &Run, place: usize, skip: &Arc<Skip>) {
    let column = |target| Column {
        variant: flags::skipped(target, skip.clone()).variant,
        cells: vec![Cell::Skipped(skip.clone())],
    };
    lone_row(
        run,
        place,
        "the file",
        Claim::default(),
        cranelift::targets(run.settings).into_iter().map(|target| column(target)).collect(),
    );
}

/// A function without run lines has a case only where it fails to compile.
fn judge_compilation(run: &Run, place: usize, test: &ClifTest, mut columns: Vec<Column>) {
    columns.retain(|column| !column.cells.is_empty());
    let mut claim = Claim::default();
    if columns.is_empty() {
        // The interpreter takes only valid files, whatever the targets make of them.
        let Some(Err(failure)) = test.module.header.interpret.then(|| verify(test)) else { return };
        claim.computed = Some(failure);
        claim.written = Some(Expected::Is(Outcome::value(0)));
    }
    lone_row(run, place, &format!("compiling {}", test.function().name), claim, columns);
}

fn judge_cases(run: &Run, place: usize, test: &ClifTest, columns: Vec<Column>) {
    let claims = claims(run, place, test, &columns);
    for (row, case) in
        test.cases.iter().enumerate().filter(|(_, case)| case.check == Check::Interpreted)
    {
        if let Some((at, line)) = run.infos[place].location.as_ref().zip(case.label.line) {
            let call = case.label.text.split_once(':').map_or("", |(_, call)| call.trim());
            run.note(
                place,
                format!(
                    "{}:{line}: {call} -> {}",
                    at.path.display(),
                    printed(test, &claims[row], &columns, row)
                ),
            );
        }
    }
    // Where a file asks for the interpreter alone, its agreement with the run lines is the test.
    let interpreter_alone =
        (!test.module.header.run).then(|| Panel { claims: claims.clone(), columns: Vec::new() });
    let panels = [Panel { claims, columns }].into_iter().chain(interpreter_alone).collect();
    let rows = Rows::Labels(test.cases.iter().map(|case| case.label.clone()).collect());
    run.table(place, &Table { first: 0, rows, panels, proofs: Vec::new() });
}

fn claims(run: &Run, place: usize, test: &ClifTest, columns: &[Column]) -> Vec<Claim> {
    let asked = test.module.header.interpret;
    let first_outcomes = || columns.iter().filter_map(|column| outcome(column, 0));
    let valid = std::cell::LazyCell::new(|| {
        match first_outcomes().any(|outcome| !matches!(outcome, Outcome::Compile(_))) {
            true => Ok(()),
            false => verify(test),
        }
    });
    let claim = |(row, case): (usize, &Case)| {
        let (written, wanted) = match &case.check {
            Check::Written(expected) => (Some(expected.clone()), asked),
            Check::Computed(outcome) => {
                return Claim { computed: Some(outcome.clone()), ..Claim::default() };
            }
            Check::Interpreted => (None, true),
        };
        let computed = match wanted.then(|| &*valid) {
            None => None,
            // Where a target has failed on it, that says all there is to say.
            Some(Err(failure)) => {
                (written.is_some() && first_outcomes().next().is_none()).then(|| failure.clone())
            }
            Some(Ok(())) if run.monitor.over_budget() => None,
            Some(Ok(())) => (interpret_among(test.functions(), &case.arguments))
                .inspect_err(|why| {
                    if asked {
                        let skip = Skip::new(
                            SkipReason::Unsupported,
                            format!("the interpreter gives no result: {why}"),
                        );
                        let is_first = !columns
                            .iter()
                            .any(|column| matches!(column.cells[row], Cell::Skipped(_)));
                        run.skip_claim(place, skip, is_first);
                    }
                })
                .ok(),
        };
        Claim { computed, written, sees_made_nan: false }
    };
    test.cases.iter().enumerate().map(claim).collect()
}

fn outcome(column: &Column, row: usize) -> Option<&Outcome> {
    if let Cell::Ran(outcome) = &column.cells[row] { Some(outcome) } else { None }
}

/// What a `; print:` shows. Outcomes that differ are shown by their failure.
fn printed(test: &ClifTest, claim: &Claim, columns: &[Column], row: usize) -> String {
    let mut all =
        claim.computed.iter().chain(columns.iter().filter_map(|column| outcome(column, row)));
    match all.next() {
        None => "nothing ran it".to_owned(),
        Some(first) if all.any(|other| other != first) => "outcomes differ".to_owned(),
        Some(Outcome::Value(bits)) => show_values(bits, &test.function().signature),
        Some(Outcome::Trap(reason)) => {
            reason.map_or("trap".to_owned(), |reason| format!("trap({reason})"))
        }
        Some(_) => "no value".to_owned(),
    }
}
