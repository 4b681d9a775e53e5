//! The pipeline from loaded sets to a verdict: plan, build, run, judge.
//!
//! Batches are independent. Each is judged as soon as all its targets have run it, and then
//! dropped, so memory depends on `--jobs` and not on the size of the run.

mod clif;
mod cranelift;
mod expr;
mod foreign;
mod keep;
mod program;
mod recording;
mod settings;
mod sweep;
mod workers;

pub use clif::UnnamedTargets;
pub use foreign::{CheckCounts, count_checks};
pub use keep::Keep;
pub use recording::record_header;
pub use settings::Settings;
pub use workers::Workers;

use crate::judge::{self, Judge, LoneOutcomes, Scope, TestId};
use crate::load::Set;
use crate::model::{Agreed, Flag, Result, Site, Skip, Table, TestInfo, Tool, Verdict};
use crate::plan::{self, Batch};
use crate::process::Monitor;
use crate::record::{Entry, Packed, Recorder};
use crate::report::Progress;
use crate::target::{CRANELIFT, Launcher, Need, Selected, Target};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

/// Whether a run shows how far it has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feedback {
    Progress,
    Silent,
}

/// What the batches of one run share.
struct Run<'a> {
    settings: &'a Settings,
    monitor: &'a Monitor,
    workers: Workers,
    pairings: Vec<foreign::Pairing>,
    infos: Vec<Arc<TestInfo>>,
    judge: Judge,
    recorder: Option<Recorder>,
    progress: Option<Progress>,
    functions_checked: AtomicU64,
    /// For the verdict, each with the place of its test.
    notes: Mutex<Vec<(usize, String)>>,
    /// What running showed to be unchecked, by the place of its test.
    unchecked: Mutex<BTreeSet<(usize, String)>>,
}

/// The runner and its Cranelift, which every report names.
pub fn own_tools() -> Vec<Tool> {
    let tool = |name: &str, version: String| Tool { name: name.to_owned(), version };
    vec![
        tool("runner", env!("CARGO_PKG_VERSION").to_owned()),
        tool("cranelift", CRANELIFT.to_string()),
    ]
}

pub fn run(
    sets: &[Set],
    settings: &Settings,
    monitor: &Monitor,
    feedback: Feedback,
) -> Result<Verdict> {
    let started = Instant::now();
    let plan = plan::plan(sets, &settings.selection)?;
    let infos: Vec<_> = plan.tests.iter().map(|(_, test)| test.info.clone()).collect();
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
    let run = Run {
        settings,
        monitor,
        pairings: foreign::pairings(settings, monitor, &workers)?,
        workers,
        infos,
        judge,
        recorder: settings.record.as_ref().map(|_| Recorder::new()).transpose()?,
        progress: (feedback == Feedback::Progress).then(|| Progress::new(total, "cases")),
        functions_checked: AtomicU64::new(0),
        notes: Mutex::default(),
        unchecked: Mutex::default(),
    };

    run.check_targets()?;
    let batches: Vec<_> = plan.batches.iter().enumerate().collect();
    let ran = run.workers.each(&batches, |&(number, batch)| match batch {
        // However many lines it would have printed, the way it ends is one case.
        Batch::Program(test, _) if monitor.over_budget() => {
            run.judge.expect(TestId(*test), 1);
            Ok(())
        }
        _ if monitor.over_budget() => Ok(()),
        Batch::Program(test, body) => program::run(&run, *test, body),
        Batch::Clif(tests) => clif::run(&run, number, tests),
        Batch::Expr(stretches) => expr::run(&run, number, stretches),
    });
    run.progress.iter().for_each(Progress::finish);
    ran?;
    let unchecked =
        std::mem::take(&mut *run.unchecked.lock().unwrap_or_else(PoisonError::into_inner));
    let mut not_checked = plan.not_checked;
    not_checked.extend(foreign::passed_over(settings, &plan.batches));
    not_checked.extend(unchecked.into_iter().map(|(_, what)| what));
    recording::finish(&run, &plan.tests, &not_checked)?;
    not_checked
        .extend(settings.selection.shard.map(|shard| format!("the cases outside shard {shard}")));
    let mut notes = run.notes.into_inner().unwrap_or_else(PoisonError::into_inner);
    notes.sort_by_key(|&(test, _)| test);
    let notes = notes.into_iter().map(|(_, note)| note).chain(clif::misnamed_lines(&plan.tests));

    Ok(run.judge.verdict(judge::Context {
        demands: &settings.demands,
        tools: own_tools(),
        processes: &|target| monitor.processes(target),
        stops: monitor.stops(),
        rerun: &|info| settings.rerun(info),
        not_checked,
        notes: notes.collect(),
        functions_checked: run.functions_checked.into_inner(),
        elapsed: started.elapsed(),
    }))
}

impl Run<'_> {
    fn targets(&self) -> Vec<&Arc<Target>> {
        self.settings.targets.iter().map(|selected| &selected.target).collect()
    }

    /// Refuses a target that has to run and cannot, before anything is built.
    fn check_targets(&self) -> Result<()> {
        let check = |Selected { target, need }: &Selected| match target.launcher(
            &[],
            self.settings.emulate,
            self.monitor,
        ) {
            Ok(_) => Ok(()),
            Err(unavailable) => unavailable.into_skip(target, *need).map(drop),
        };
        self.workers.each(&self.settings.targets, check).map(drop)
    }

    /// How to run a target's code when it is built with `flags`, or why that is a skip.
    fn launcher(
        &self,
        target: &Target,
        flags: &[Flag],
    ) -> Result<Result<Arc<Launcher>, Arc<Skip>>> {
        match target.launcher(flags, self.settings.emulate, self.monitor) {
            Ok(launcher) => Ok(Ok(launcher)),
            Err(unavailable) => unavailable.into_skip(target, Need::IfAvailable).map(Err),
        }
    }

    fn table(&self, test: usize, table: &Table) {
        self.record(test, table.first, || Entry::Listed(Packed::new(table)));
        self.judged(table.cases(), self.judge.table(TestId(test), table));
    }

    fn agreed(&self, test: usize, agreed: &Agreed) {
        self.record(test, agreed.first, || Entry::Agreed(agreed.clone()));
        self.judge.agreed(TestId(test), agreed);
        self.judged(agreed.cases, Vec::new());
    }

    fn skip_claim(&self, test: usize, skip: Arc<Skip>, is_first: bool) {
        self.record(test, 0, || Entry::SkippedClaim { skip: skip.clone(), is_first });
        self.judge.skip_claim(TestId(test), skip, is_first);
    }

    fn record(&self, test: usize, first: u64, entry: impl FnOnce() -> Entry) {
        if let Some(recorder) = &self.recorder {
            recorder.add(test, first, &entry());
        }
    }

    fn judged(&self, cases: u64, crashed: Vec<&str>) {
        crashed.into_iter().for_each(|target| self.monitor.case_crashed(target));
        self.progress.iter().for_each(|progress| progress.advance(cases));
    }

    fn left_unchecked(&self, test: usize, what: String) {
        self.unchecked.lock().unwrap_or_else(PoisonError::into_inner).insert((test, what));
    }

    fn note(&self, test: usize, note: String) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push((test, note));
    }

    fn checked(&self, functions: u64) {
        self.functions_checked.fetch_add(functions, Ordering::Relaxed);
    }
}

/// A target as Cranelift's code runs on it.
fn cranelift_site(target: &Target, launcher: Option<&Launcher>) -> Arc<Site> {
    Arc::new(Site {
        compiler: Some("cranelift".to_owned()),
        compiler_version: CRANELIFT.version.to_owned(),
        ..target.site(launcher.map(|launcher| &launcher.host))
    })
}
