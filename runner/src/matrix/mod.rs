//! The pipeline from loaded sets to a verdict: plan, build, run, judge.
//!
//! Batches are independent. Each is judged as soon as all its targets have run it, and then
//! dropped, so memory depends on `--jobs` and not on the size of the run.

mod conditions;
mod expr;
mod recording;
mod suites;

pub use crate::engine::source::{CheckCounts, count_checks};
pub use crate::engine::{Keep, Settings, UnnamedTargets, Workers};
pub use recording::record_header;
pub use suites::has_suites;

use crate::clif::CRANELIFT;
use crate::engine::cranelift::{self, files};
use crate::engine::{Run, program, source, suite};
use crate::explain;
use crate::judge::{self, Judge, LoneOutcomes, Scope, TestId};
use crate::load::{Body, Set};
use crate::model::{Result, Tool, Verdict};
use crate::plan::{self, Batch};
use crate::process::Monitor;
use crate::record::Recorder;
use crate::report::Progress;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

/// Whether a run shows how far it has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feedback {
    Progress,
    Silent,
}

/// The runner and its Cranelift, which every report names.
pub fn own_tools() -> Vec<Tool> {
    let tool = |name: &str, version: String| Tool { name: name.to_owned(), version };
    vec![
        tool("runner", env!("CARGO_PKG_VERSION").to_owned()),
        tool("cranelift", CRANELIFT.to_string()),
    ]
}

/// `settings` without the targets that no engine of these tests supports.
fn narrowed<'a>(settings: &Settings, bodies: impl Iterator<Item = &'a Body>) -> Result<Settings> {
    let (mut has_cranelift, mut has_other) = (false, false);
    for body in bodies {
        let (cranelift, other) = match body {
            Body::Expr(_) => (settings.compilers.cranelift, !settings.compilers.files.is_empty()),
            Body::Clif(_) => (true, false),
            Body::Program(_) | Body::Suite(_) | Body::Tested(_) => (false, true),
        };
        has_cranelift |= cranelift;
        has_other |= other;
    }
    narrow(settings.clone(), has_cranelift, has_other)
}

/// `settings` without the targets that none of its compilers supports, for a command that runs
/// no program sets.
pub fn for_compilers(settings: Settings) -> Result<Settings> {
    let (cranelift, other) = (settings.compilers.cranelift, !settings.compilers.files.is_empty());
    narrow(settings, cranelift, other)
}

fn narrow(mut settings: Settings, has_cranelift: bool, has_other: bool) -> Result<Settings> {
    if has_cranelift {
        cranelift::check_named(&settings.targets)?;
        settings.targets.retain(|selected| has_other || cranelift::supports(&selected.target));
    }
    Ok(settings)
}

pub fn run(
    sets: &[Set],
    settings: &Settings,
    monitor: &Monitor,
    feedback: Feedback,
) -> Result<Verdict> {
    let started = Instant::now();
    let expanded = suites::expand(sets, settings, monitor, feedback)?;
    let sets = expanded.as_ref().map_or(sets, |expanded| &expanded.sets);
    let plan = plan::plan(sets, &settings.selection)?;
    let settings = &narrowed(settings, plan.tests.iter().map(|(_, test)| &test.body))?;
    let infos: Vec<_> = plan
        .tests
        .iter()
        .map(|(_, test)| conditions::resolved(&test.info, &settings.targets))
        .collect();
    let scope = Scope {
        targets: settings.targets.iter().map(|selected| selected.target.name.clone()).collect(),
        arms: settings.selection.arms.clone(),
        opts: settings.opts.clone(),
        known: settings.known,
        lone_outcomes: if settings.record.is_some() {
            LoneOutcomes::Record
        } else {
            LoneOutcomes::Skip
        },
        detail: settings.detail,
        baseline: settings.baseline.clone(),
    };
    let judge = Judge::new(scope, infos.iter().cloned())?;
    let mut total = 0;
    for (test, cases) in plan.batches.iter().flat_map(Batch::cases) {
        judge.expect(TestId(test), cases);
        total += cases;
    }
    let total =
        (!plan.batches.iter().any(|batch| matches!(batch, Batch::Program(..)))).then_some(total);
    let workers = Workers::new();
    let pairings = source::pairings(settings, monitor, &workers)?;
    let run = Run {
        settings,
        monitor,
        workers,
        workplaces: Default::default(),
        infos,
        judge,
        recorder: settings.record.as_ref().map(|_| Recorder::new()).transpose()?,
        progress: (feedback == Feedback::Progress).then(|| Progress::new(total, "cases")),
        functions_checked: AtomicU64::new(0),
        firings: Mutex::default(),
        notes: Mutex::default(),
        unchecked: Mutex::default(),
        printouts: Mutex::default(),
    };

    let has_programs =
        plan.batches.iter().any(|batch| matches!(batch, Batch::Program(..) | Batch::Tested(_)));
    run.check_targets(pairings.is_empty() && !has_programs)?;
    let batches: Vec<_> = plan.batches.iter().enumerate().collect();
    let ran = run.workers.each(&batches, |&(number, batch)| match batch {
        Batch::Tested(tests) => {
            suite::judge(&run, tests);
            Ok(())
        }
        // However many lines it would have printed, the way it ends is one case.
        Batch::Program(test, _) if monitor.stop_if_over_budget() => {
            run.judge.expect(TestId(*test), 1);
            Ok(())
        }
        _ if monitor.stop_if_over_budget() => Ok(()),
        Batch::Program(test, body) => program::run(&run, *test, body),
        Batch::Clif(tests) => files::run(&run, number, tests),
        Batch::Expr(stretches) => expr::run(&run, &pairings, number, stretches),
    });
    run.progress.iter().for_each(Progress::finish);
    ran?;
    let unchecked =
        std::mem::take(&mut *run.unchecked.lock().unwrap_or_else(PoisonError::into_inner));
    let mut not_checked = plan.not_checked;
    not_checked.extend(expanded.iter().flat_map(|expanded| expanded.not_checked.clone()));
    not_checked.extend(source::passed_over(settings, &plan.batches));
    not_checked.extend(unchecked.into_iter().map(|(_, what)| what));
    recording::finish(&run, &plan.tests, &not_checked)?;
    let empty = if batches.is_empty() { ": there are more shards than cases" } else { "" };
    let outside = |shard| format!("the cases outside shard {shard}{empty}");
    not_checked.extend(settings.selection.shard.map(outside));
    let mut notes = run.notes.into_inner().unwrap_or_else(PoisonError::into_inner);
    notes.sort_by_key(|&(test, _)| test);
    let notes = notes.into_iter().map(|(_, note)| note).chain(files::misnamed_lines(&plan.tests));

    let mut verdict = run.judge.verdict(judge::Context {
        demands: &settings.demands,
        tools: own_tools(),
        processes: &|target| monitor.processes(target),
        stops: monitor.stops(),
        rerun: &|info| {
            let of_suite = expanded.as_ref().and_then(|it| suites::rerun(it, settings, info));
            of_suite.unwrap_or_else(|| settings.rerun(info))
        },
        not_checked,
        notes: notes.collect(),
        functions_checked: run.functions_checked.into_inner(),
        elapsed: started.elapsed(),
    });
    verdict.firings = run.firings.into_inner().unwrap_or_else(PoisonError::into_inner);
    if let Some(limit) = settings.explain {
        let progress =
            (feedback == Feedback::Progress).then(|| Progress::new(None, "explanations"));
        let (workplaces, progress) = (&run.workplaces, progress.as_ref());
        let mut printouts = run.printouts.into_inner().unwrap_or_else(PoisonError::into_inner);
        let tests = plan.tests.iter().zip(&mut verdict.tests).enumerate();
        let tests = tests.map(|(place, ((_, test), result))| {
            (*test, result, printouts.remove(&place).unwrap_or_default())
        });
        explain::failures(
            tests,
            &explain::Context { settings, monitor, workplaces, limit, progress },
        )?;
        verdict.elapsed = started.elapsed();
    }
    Ok(verdict)
}
