//! What an engine is given, and where it hands in its outcomes.

use super::settings::Settings;
use super::workers::Workers;
use crate::judge::{Judge, TestId};
use crate::model::{Agreed, Features, Firings, Result, Skip, Table, TestInfo};
use crate::process::Monitor;
use crate::record::{Entry, Packed, Recorder};
use crate::report::Progress;
use crate::target::{Launcher, Need, Selected, Target};
use crate::workplace::Workplaces;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// What the batches of one run share.
pub struct Run<'a> {
    pub settings: &'a Settings,
    pub monitor: &'a Monitor,
    pub workers: Workers,
    pub workplaces: Workplaces,
    pub infos: Vec<Arc<TestInfo>>,
    pub judge: Judge,
    pub recorder: Option<Recorder>,
    pub progress: Option<Progress>,
    pub functions_checked: AtomicU64,
    pub firings: Mutex<Firings>,
    /// For the verdict, each with the place of its test.
    pub notes: Mutex<Vec<(usize, String)>>,
    /// What running showed to be unchecked, by the place of its test.
    pub unchecked: Mutex<BTreeSet<(usize, String)>>,
    /// For `--explain`: what each steady variant of a program printed, by the place of its test.
    pub printouts: Mutex<BTreeMap<usize, Vec<crate::model::Printout>>>,
}

impl Run<'_> {
    /// Refuses a target that has to run and cannot, before anything is built.
    pub fn check_targets(&self, only_guests: bool) -> Result<()> {
        let launcher = if only_guests { Target::launcher } else { Target::tried_launcher };
        let check = |Selected { target, need }: &Selected| match launcher(
            target,
            self.settings.emulate,
            self.monitor,
        ) {
            Ok(_) => Ok(()),
            Err(unavailable) => unavailable.into_skip(target, *need).map(drop),
        };
        self.workers.each(&self.settings.targets, check).map(drop)
    }

    /// How to run a target's code, or why that is a skip.
    pub fn launcher(&self, target: &Target) -> Result<Result<Arc<Launcher>, Arc<Skip>>> {
        self.launcher_for(target, &target.features)
    }

    /// As [`Self::launcher`], for code that may use `features`.
    pub fn launcher_for(
        &self,
        target: &Target,
        features: &Features,
    ) -> Result<Result<Arc<Launcher>, Arc<Skip>>> {
        match target.launcher_for(features, self.settings.emulate, self.monitor) {
            Ok(launcher) => Ok(Ok(launcher)),
            Err(unavailable) => unavailable.into_skip(target, Need::IfAvailable).map(Err),
        }
    }

    pub fn table(&self, test: usize, table: &Table) {
        self.record(test, table.first, || Entry::Listed(Packed::new(table)));
        self.judged(table.cases(), self.judge.table(TestId(test), table));
    }

    pub fn agreed(&self, test: usize, agreed: &Agreed) {
        self.record(test, agreed.first, || Entry::Agreed(agreed.clone()));
        self.judge.agreed(TestId(test), agreed);
        self.judged(agreed.cases, Vec::new());
    }

    pub fn skip_claim(&self, test: usize, skip: Arc<Skip>, is_first: bool) {
        self.record(test, 0, || Entry::SkippedClaim { skip: skip.clone(), is_first });
        self.judge.skip_claim(TestId(test), skip, is_first);
    }

    /// Leaves a test without a verdict, on one target or altogether. `why` says what to change.
    pub fn doubt(&self, test: usize, target: Option<&str>, why: String) {
        self.record(test, 0, || Entry::Doubt { target: target.map(Into::into), why: why.clone() });
        self.judge.doubt(TestId(test), target, why);
    }

    pub fn record(&self, test: usize, first: u64, entry: impl FnOnce() -> Entry) {
        if let Some(recorder) = &self.recorder {
            recorder.add(test, first, &entry());
        }
    }

    pub fn judged(&self, cases: u64, crashed: Vec<&str>) {
        crashed.into_iter().for_each(|target| self.monitor.case_crashed(target));
        self.progress.iter().for_each(|progress| progress.advance(cases));
    }

    pub fn left_unchecked(&self, test: usize, what: String) {
        self.unchecked.lock().unwrap_or_else(PoisonError::into_inner).insert((test, what));
    }

    pub fn note(&self, test: usize, note: String) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push((test, note));
    }

    /// Counts the rules that made a function which has run.
    pub fn fired(&self, rules: &[usize]) {
        let mut firings = self.firings.lock().unwrap_or_else(PoisonError::into_inner);
        rules.iter().for_each(|&rule| firings.count(rule, 1));
    }

    pub fn checked(&self, functions: u64) {
        self.functions_checked.fetch_add(functions, Ordering::Relaxed);
    }
}
