//! A batch of `.clif` tests: run them on every target, ask the interpreter, and hand over the tables.

mod flags;
mod orders;
mod target;

use crate::engine::cranelift::clif::{Needs, Subject, opinion, verify};
use crate::engine::{Run, UnnamedTargets, cranelift};
use crate::load::clif::{Case, Check, Clif, ClifTest, show_values};
use crate::load::{Body, Set, Test};
use crate::model::{
    Cell, Claim, Column, Expected, Label, Outcome, Panel, Result, Rows, Skip, SkipReason, Table,
    Variant,
};
use crate::target::Selected;
use cranelift_codegen::ir::Function;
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
fn lone_row(
    run: &Run,
    place: usize,
    (text, hint): (&str, Option<String>),
    claim: Claim,
    columns: Vec<Column>,
) {
    let line = run.infos[place].location.as_ref().map(|at| at.line);
    let rows =
        Rows::Labels(vec![Label { text: text.to_owned(), line, notes: Vec::from_iter(hint) }]);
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
        ("the file", None),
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
    let (text, hint) =
        (format!("compiling {}", test.function().name), header_hint(run, test, &columns));
    lone_row(run, place, (&text, hint), claim, columns);
}

fn judge_cases(run: &Run, place: usize, test: &ClifTest, columns: Vec<Column>) {
    let claims = claims(run, place, test, &columns);
    for (row, case) in test
        .cases
        .iter()
        .enumerate()
        .filter(|(_, case)| case.check == Check::Interpreted && is_wanted(run, test))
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
    let interpreter_alone = (test.module.header.interpret && !test.module.header.run)
        .then(|| Panel { claims: claims.clone(), columns: Vec::new() });
    let mut labels = Vec::from_iter(test.cases.iter().map(|case| case.label.clone()));
    labels[0].notes.extend(header_hint(run, test, &columns));
    let panels = [Panel { claims, columns }].into_iter().chain(interpreter_alone).collect();
    let rows = Rows::Labels(labels);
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
            Check::Interpreted => (None, is_wanted(run, test)),
        };
        let opinion = match wanted.then(|| &*valid) {
            None => None,
            // Where a target has failed on it, that says all there is to say.
            Some(Err(failure)) => {
                let is_alone = written.is_some() && first_outcomes().next().is_none();
                return Claim {
                    computed: is_alone.then(|| failure.clone()),
                    written,
                    sees_made_nan: false,
                };
            }
            Some(Ok(())) if run.monitor.stop_if_over_budget() => None,
            Some(Ok(())) => (opinion(test, &case.arguments))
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
        let outcomes = columns.iter().filter_map(|column| outcome(column, row));
        match opinion {
            Some(opinion) => opinion.claim(&run.infos[place].format, written, outcomes),
            None => Claim { written, ..Claim::default() },
        }
    };
    test.cases.iter().enumerate().map(claim).collect()
}

/// Whether the file's header, or the user, asks for its run lines at all.
fn is_wanted(run: &Run, test: &ClifTest) -> bool {
    let header = &test.module.header;
    header.run || header.interpret || run.settings.unnamed_targets == UnnamedTargets::Try
}

/// What to add to a file that does not compile, where its header is the likely cause.
fn header_hint(run: &Run, test: &ClifTest, columns: &[Column]) -> Option<String> {
    vector_hint(run, test, columns).or_else(|| results_hint(columns))
}

fn results_hint(columns: &[Column]) -> Option<String> {
    let lacks_registers = |column: &Column| matches!(outcome(column, 0), Some(Outcome::Compile(text)) if text.contains("Too many return values"));
    let hint = "to return them on the stack, write `set enable_multi_ret_implicit_sret` above the `target` lines";
    columns
        .iter()
        .filter(|column| !column.cells.is_empty())
        .any(lacks_registers)
        .then(|| hint.to_owned())
}

/// What to say where a function with vectors does not compile for a RISC-V that has none.
fn vector_hint(run: &Run, test: &ClifTest, columns: &[Column]) -> Option<String> {
    let lacks_vectors = |variant: &Variant| {
        let is_own = |target: &&Selected| target.target.name == variant.site.target;
        let target = run.settings.targets.iter().find(is_own);
        variant.site.isa == "riscv64"
            && !variant.detail.as_ref().is_some_and(|flags| flags.contains("has_v"))
            && !target.is_some_and(|selected| selected.target.features.contains("has_v"))
    };
    let fails =
        |column: &&Column| matches!(column.cells.first(), Some(Cell::Ran(Outcome::Compile(_))));
    let has_vectors = |function: &Function| {
        function.dfg.values().any(|value| function.dfg.value_type(value).is_vector())
    };
    let hint = "plain riscv64 has no vectors: write `target riscv64 has_v`, or choose `--targets riscv64-v`. To return a vector, it also needs `set enable_multi_ret_implicit_sret`";
    (columns.iter().filter(fails).any(|column| lacks_vectors(&column.variant))
        && test.functions().any(has_vectors))
    .then(|| hint.to_owned())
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
