//! Decides what failed. Every kind of set is judged here, and nowhere else.
//!
//! A case passes only if every outcome that it gave matches every claim made about it and every
//! other outcome; there is no majority vote. Cases are counted against the plan, so one that was
//! lost on the way is an objection, not a pass. The judge does not ask whether a claim is right,
//! beyond comparing a computed claim with a written one.
//!
//! Tables may arrive in any order, from any thread, and the verdict is the same.

mod baseline;
pub mod hidden;
mod judged_row;
mod kind;
mod known;
pub mod lines;
mod marks;
mod merge;
mod other_side;
mod row;
mod split;
mod status;
mod substance;
pub mod suite;
mod tally;
mod verdict;

pub use baseline::{Baseline, FailuresAndSkips, Fingerprint};
pub use verdict::{Context, Demands};

use crate::model::{Agreed, Arm, Error, Opt, Result, Site, Skip, Table, TestInfo};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tally::Tally;

/// A test's place among those of a [`Judge`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId(pub usize);

/// What was asked to run, which settles whether a known difference had its chance to occur.
#[derive(Clone, Debug)]
pub struct Scope {
    /// Their names in `--targets`.
    pub targets: Vec<String>,
    pub arms: Vec<Arm>,
    pub opts: Vec<Opt>,
    pub known: KnownPolicy,
    pub lone_outcomes: LoneOutcomes,
    pub detail: Detail,
    /// What was wrong or skipped before, and so does not fail this run.
    pub baseline: Option<Arc<Baseline>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownPolicy {
    Apply,
    Ignore,
}

/// What to make of a case with one outcome and no claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoneOutcomes {
    Skip,
    /// It is being recorded, to be compared later.
    Record,
}

/// Which tests a verdict has to be able to show in full: the outcomes of a small one, and the
/// command that runs it again. What is judged and counted is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    EveryTest,
    Failures,
}

/// Some of [`Scope::targets`], a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Targets(u128);

impl Targets {
    fn insert(&mut self, target: usize) {
        self.0 |= 1 << target;
    }

    fn contains(self, target: usize) -> bool {
        self.0 >> target & 1 == 1
    }

    fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let first = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
            self.0 &= self.0.wrapping_sub(1);
            first
        })
    }
}

/// Their union.
impl FromIterator<Self> for Targets {
    fn from_iter<I: IntoIterator<Item = Self>>(each: I) -> Self {
        Self(each.into_iter().fold(0, |all, targets| all | targets.0))
    }
}

impl Scope {
    fn place(&self, target: &str) -> usize {
        self.targets.iter().position(|name| name == target).expect("only chosen targets run")
    }

    fn place_of(&self, site: &Site) -> usize {
        self.place(&site.target)
    }

    fn names(&self, targets: Targets) -> Vec<String> {
        targets.iter().map(|target| self.targets[target].clone()).collect()
    }
}

pub struct Judge {
    scope: Scope,
    tests: Vec<Mutex<Tally>>,
}

impl Judge {
    pub fn new(scope: Scope, tests: impl IntoIterator<Item = Arc<TestInfo>>) -> Result<Self> {
        if scope.targets.len() > u128::BITS as usize {
            return Err(Error::new(format!("one run takes at most {} targets", u128::BITS)));
        }
        let tests = tests.into_iter().map(|info| Mutex::new(Tally::new(info, &scope))).collect();
        Ok(Self { scope, tests })
    }

    fn tally(&self, test: TestId) -> MutexGuard<'_, Tally> {
        self.tests[test.0].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that this run means to judge `cases` more cases of a test.
    pub fn expect(&self, test: TestId, cases: u64) {
        self.tally(test).expected += cases;
    }

    /// Notes that a bound kept `cases` cases, which other targets ran, from running on these.
    pub fn cut_off<'a>(&self, test: TestId, targets: impl Iterator<Item = &'a String>, cases: u64) {
        let mut tally = self.tally(test);
        targets.for_each(|name| tally.targets[self.scope.place(name)].not_run += cases);
        tally.totals.not_run = tally.totals.not_run.max(cases);
    }

    pub fn expected(&self, test: TestId) -> u64 {
        self.tally(test).expected
    }

    /// What a baseline needs to know of a test, once all of it has been judged for a record.
    pub fn failures_and_skips(&self, test: TestId) -> FailuresAndSkips {
        let tally = self.tally(test);
        let skips = tally.skips_by_reason(&self.scope);
        tally.history.as_ref().map(|history| history.failures_and_skips(skips)).unwrap_or_default()
    }

    /// Judges some cases. Returns the name of a target for each case that crashed there, unless
    /// that was expected or known.
    pub fn table(&self, test: TestId, table: &Table) -> Vec<&str> {
        let crashes = self.tally(test).table(&self.scope, table);
        crashes.into_iter().map(|target| self.scope.targets[target].as_str()).collect()
    }

    pub fn agreed(&self, test: TestId, agreed: &Agreed) {
        self.tally(test).agreed(&self.scope, agreed);
    }

    /// Counts cases that were handed in as equal because their test's tolerance admits them.
    pub fn tolerated(&self, test: TestId, cases: u64) {
        self.tally(test).totals.tolerated += cases;
    }

    /// Notes that a test lacks evidence, on one target or altogether, and so cannot pass.
    pub fn doubt(&self, test: TestId, target: Option<&str>, why: String) {
        let mut tally = self.tally(test);
        let targets = tally.doubts.entry(why).or_default();
        target.into_iter().for_each(|name| targets.insert(self.scope.place(name)));
    }

    /// Counts a case whose computed claim was asked for and could not be had. `is_first` says that
    /// no target skips the case as well.
    pub fn skip_claim(&self, test: TestId, skip: Arc<Skip>, is_first: bool) {
        let mut tally = self.tally(test);
        *tally.skips.entry((skip, None)).or_default() += 1;
        tally.totals.partly_skipped += u64::from(is_first);
    }

    /// Counts a skip that no table shows, because what was skipped has no cases or never tells
    /// how many it has.
    pub fn skip(&self, test: TestId, target: Option<&str>, skip: Arc<Skip>) {
        self.tally(test)
            .skips
            .entry((skip, target.map(|name| self.scope.place(name))))
            .or_default();
    }
}
