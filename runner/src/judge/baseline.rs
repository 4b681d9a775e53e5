//! What was wrong or skipped in one run, so that a later run can excuse just that.
//!
//! An outcome is excused only if the same case of the same test gave that very outcome under the
//! same target, compiler, arm and level. Versions and machines are left out of it on purpose.

use crate::model::{Outcome, Rows, SkipReason, TestInfo, Variant};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The most failing outcomes of one test that are kept: some 70 MB. A sweep can have billions.
pub(super) const MOST_WRONG: usize = 1 << 20;

/// Counts of skipped cases, by reason and target.
type Skips = BTreeMap<(SkipReason, Option<String>), u64>;

/// The start of a BLAKE3 hash of a value's serialised form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint([u8; 12]);

impl Fingerprint {
    pub fn of(value: &impl Serialize) -> Self {
        let hasher = postcard::to_io(value, blake3::Hasher::new()).expect("hashing cannot fail");
        Self(*hasher.finalize().as_bytes().first_chunk().expect("a hash is 32 bytes"))
    }

    /// A test keeps this when cases are added to it, or its file is moved or laid out anew.
    pub fn of_test(info: &TestInfo) -> Self {
        Self::of(&(&info.name, Vec::from_iter(info.code.split_whitespace()), &info.inputs))
    }

    fn of_case(info: &TestInfo, rows: &Rows, row: usize) -> Self {
        match rows {
            Rows::Operands(all) => Self::of(&&all[row * info.inputs.len()..][..info.inputs.len()]),
            Rows::Labels(all) => Self::of(&all[row].text),
        }
    }

    /// `None` stands for the folder.
    fn of_variant(variant: Option<&Variant>) -> Self {
        Self::of(&variant.map(|it| (&it.site.level, &it.site.compiler, it.arm, it.opt, &it.detail)))
    }
}

/// One outcome that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Wrong {
    case: Fingerprint,
    variant: Fingerprint,
    outcome: Fingerprint,
}

impl Wrong {
    /// Without a variant, the outcome is the folder's.
    pub(super) fn new(
        info: &TestInfo,
        rows: &Rows,
        row: usize,
        variant: Option<&Variant>,
        outcome: &Outcome,
    ) -> Self {
        let case = Fingerprint::of_case(info, rows, row);
        // A test's message has line numbers and values, and it fails all the same when they change.
        let failed = Outcome::Failed(Arc::default());
        let outcome = if matches!(outcome, Outcome::Failed(_)) { &failed } else { outcome };
        // What a nondeterministic case gave is different every time.
        let outcome =
            Some(outcome).filter(|outcome| !matches!(outcome, Outcome::Nondeterministic(_)));
        Self { case, variant: Fingerprint::of_variant(variant), outcome: Fingerprint::of(&outcome) }
    }
}

/// All that kept one test from a clean pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blemishes {
    pub wrong: Vec<Wrong>,
    pub skips: Skips,
}

#[derive(Debug, Default)]
pub struct Baseline {
    tests: FxHashMap<Fingerprint, Arc<Excuses>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Excuses {
    pub wrong: FxHashSet<Wrong>,
    pub skips: Skips,
}

impl Baseline {
    pub fn add(&mut self, test: &TestInfo, blemishes: Blemishes) {
        let excuses = Arc::make_mut(self.tests.entry(Fingerprint::of_test(test)).or_default());
        excuses.wrong.extend(blemishes.wrong);
        blemishes
            .skips
            .into_iter()
            .for_each(|(skip, cases)| *excuses.skips.entry(skip).or_default() += cases);
    }
}

/// One test's failures in this run, beside those of the baseline.
pub(super) struct History {
    pub before: Arc<Excuses>,
    /// `None` once there are more than [`MOST_WRONG`], whichever of them came first.
    wrong: Option<BTreeSet<Wrong>>,
    /// The cases that were wrong before and are not known to be wrong now.
    mended: FxHashSet<Fingerprint>,
    /// Cases with one outcome and no claim, which only being recorded kept from being skips.
    lone: Skips,
    variants: FxHashSet<Fingerprint>,
}

impl History {
    pub fn new(test: &TestInfo, baseline: Option<&Baseline>) -> Self {
        let before = baseline.and_then(|baseline| baseline.tests.get(&Fingerprint::of_test(test)));
        let variants = [Fingerprint::of_variant(None)].into_iter().collect();
        let before = before.cloned().unwrap_or_default();
        let mended = before.wrong.iter().map(|wrong| wrong.case).collect();
        Self { before, wrong: Some(BTreeSet::new()), mended, lone: Skips::new(), variants }
    }

    pub fn took_part(&mut self, variant: &Variant) {
        if !self.before.wrong.is_empty() {
            self.variants.insert(Fingerprint::of_variant(Some(variant)));
        }
    }

    /// Notes an outcome that fails, and says whether the baseline has it too.
    pub fn excuses(&mut self, wrong: Wrong) -> bool {
        self.wrong.iter_mut().for_each(|all| _ = all.insert(wrong));
        self.wrong.take_if(|all| all.len() > MOST_WRONG);
        self.mended.remove(&wrong.case);
        self.had(&wrong)
    }

    pub fn had(&self, wrong: &Wrong) -> bool {
        self.before.wrong.contains(wrong)
    }

    /// Notes a case that is now a known difference, and so has not been fixed.
    pub fn is_known(&mut self, info: &TestInfo, rows: &Rows, row: usize) {
        if !self.mended.is_empty() {
            self.mended.remove(&Fingerprint::of_case(info, rows, row));
        }
    }

    pub fn is_lone(&mut self, target: &str, cases: u64) {
        *self.lone.entry((SkipReason::NotCompared, Some(target.to_owned()))).or_default() += cases;
    }

    pub fn has_too_many(&self) -> bool {
        self.wrong.is_none()
    }

    pub fn blemishes(&self, mut skips: Skips) -> Blemishes {
        skips.extend(self.lone.clone());
        Blemishes { wrong: self.wrong.iter().flatten().copied().collect(), skips }
    }

    /// How many cases were wrong before on a variant that ran again, and are wrong nowhere now.
    pub fn fixed(&self) -> usize {
        let retried =
            self.before.wrong.iter().filter(|wrong| self.variants.contains(&wrong.variant));
        retried
            .map(|wrong| wrong.case)
            .filter(|case| self.mended.contains(case))
            .collect::<FxHashSet<_>>()
            .len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failing_outcomes_past_the_limit_are_all_forgotten_and_still_fail() {
        let wrong = |number: usize| {
            let case = Fingerprint(*(number as u128).to_be_bytes().last_chunk().unwrap());
            Wrong { case, variant: case, outcome: case }
        };
        let mut history = History {
            before: Arc::default(),
            wrong: Some((1..MOST_WRONG).map(wrong).collect()),
            mended: FxHashSet::default(),
            lone: Skips::new(),
            variants: FxHashSet::default(),
        };
        assert!(!history.excuses(wrong(0)) && !history.has_too_many());
        assert!(!history.excuses(wrong(MOST_WRONG)) && history.has_too_many());
        assert_eq!(history.blemishes(Skips::new()), Blemishes::default());
    }
}
