//! What was wrong or skipped in one run, so that a later run can excuse just that.
//!
//! An outcome is excused only if the same case of the same test gave that very outcome under the
//! same target, compiler, arm and level. Versions and machines are left out of it on purpose.

use crate::model::{Outcome, Rows, SkipReason, TestInfo, Variant};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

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

    pub(super) fn of_case(info: &TestInfo, rows: &Rows, row: usize) -> Self {
        match rows {
            Rows::Operands(all) => Self::of(&&all[row * info.inputs.len()..][..info.inputs.len()]),
            Rows::Labels(all) => Self::of(&all[row].text),
        }
    }

    /// `None` stands for the folder.
    pub(super) fn of_variant(variant: Option<&Variant>) -> Self {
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
    pub(super) fn new(case: Fingerprint, variant: Option<&Variant>, outcome: &Outcome) -> Self {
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
    /// How many cases were skipped, by reason and target.
    pub skips: BTreeMap<(SkipReason, Option<String>), u64>,
}

#[derive(Debug, Default)]
pub struct Baseline {
    tests: FxHashMap<Fingerprint, Arc<Excuses>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Excuses {
    pub wrong: FxHashSet<Wrong>,
    pub skips: BTreeMap<(SkipReason, Option<String>), u64>,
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
#[derive(Default)]
pub(super) struct History {
    pub before: Arc<Excuses>,
    pub wrong: BTreeSet<Wrong>,
    variants: FxHashSet<Fingerprint>,
}

impl History {
    pub fn new(test: &TestInfo, baseline: Option<&Baseline>) -> Self {
        let before = baseline.and_then(|baseline| baseline.tests.get(&Fingerprint::of_test(test)));
        let variants = [Fingerprint::of_variant(None)].into_iter().collect();
        Self { before: before.cloned().unwrap_or_default(), wrong: BTreeSet::new(), variants }
    }

    pub fn took_part(&mut self, variant: &Variant) {
        if !self.before.wrong.is_empty() {
            self.variants.insert(Fingerprint::of_variant(Some(variant)));
        }
    }

    /// Notes an outcome that fails, and says whether the baseline has it too.
    pub fn excuses(&mut self, wrong: Wrong) -> bool {
        self.wrong.insert(wrong);
        self.before.wrong.contains(&wrong)
    }

    /// How many cases were wrong before on a variant that ran again, and are wrong nowhere now.
    pub fn fixed(&self) -> usize {
        let still: FxHashSet<_> = self.wrong.iter().map(|wrong| wrong.case).collect();
        let retried =
            self.before.wrong.iter().filter(|wrong| self.variants.contains(&wrong.variant));
        retried
            .map(|wrong| wrong.case)
            .filter(|case| !still.contains(case))
            .collect::<FxHashSet<_>>()
            .len()
    }
}
