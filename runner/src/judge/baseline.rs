//! What was wrong or skipped in one run, so that a later run can excuse just that.
//!
//! An outcome is excused only if the same case of the same test gave that very outcome under the
//! same target, compiler, arm and level. Versions and machines are left out of it on purpose.
//! A program may print a line any number of times, so its outcomes are excused only as often as
//! they occurred. Those of one program are judged in order, which settles which are the new ones.

use crate::model::{Claim, Label, Outcome, Rows, SkipReason, TestInfo, Variant, doctest_line};
use crate::target;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;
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
        let doctest = doctest_line(&info.name)
            .filter(|_| info.format == crate::model::Format::Suite && info.code.contains(" --doc"));
        let name = doctest.map_or(&*info.name, |(item, _)| item);
        Self::of(&(name, Vec::from_iter(info.code.split_whitespace()), &info.inputs))
    }

    pub(super) fn word(self) -> u64 {
        u64::from_le_bytes(*self.0.first_chunk().expect("a fingerprint is 12 bytes"))
    }

    /// `None` stands for the folder.
    fn of_variant(variant: Option<&Variant>) -> Self {
        Self::of(&variant.map(|it| (&it.site.level, &it.site.compiler, it.arm, it.opt, &it.detail)))
    }
}

/// One case of a table, with its claim.
#[derive(Clone, Copy)]
pub(super) struct ClaimedRow<'a> {
    pub rows: &'a Rows,
    pub row: usize,
    pub claim: &'a Claim,
}

impl ClaimedRow<'_> {
    /// By its operands or its label, which for a line with no name holds the line's number.
    fn label(self, info: &TestInfo) -> Fingerprint {
        let width = info.inputs.len();
        match self.rows {
            Rows::Operands(all) => Fingerprint::of(&&all[self.row * width..][..width]),
            Rows::Labels(all) => Fingerprint::of(&all[self.row].text),
        }
    }

    /// What it is known by, wherever it stands.
    pub fn name(self, info: &TestInfo) -> Fingerprint {
        match self.rows {
            Rows::Labels(all) if info.format.is_text() => {
                let name = Some(&all[self.row].text).filter(|text| !Label::is_unnamed(text));
                Fingerprint::of(&(name, &self.claim.computed))
            }
            _ => self.label(info),
        }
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
    fn new(case: Fingerprint, variant: Option<&Variant>, outcome: &Outcome) -> Self {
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
pub struct FailuresAndSkips {
    /// A program's stand here as often as they occurred.
    pub wrong: Vec<Wrong>,
    pub skips: Skips,
}

#[derive(Debug, Default)]
pub struct Baseline {
    tests: FxHashMap<Fingerprint, Arc<Excuses>>,
    /// The levels of the targets that its runs had.
    levels: BTreeSet<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Excuses {
    /// Each with how often it occurred.
    pub wrong: FxHashMap<Wrong, usize>,
    pub skips: Skips,
}

impl Baseline {
    /// Notes a target of its run, by the name that it had in `--targets`.
    pub fn add_target(&mut self, name: &str) {
        self.levels.insert(target::level_of(name));
    }

    pub(super) fn had_target(&self, name: &str) -> bool {
        self.levels.contains(&target::level_of(name))
    }

    pub fn add(&mut self, test: &TestInfo, failures_and_skips: FailuresAndSkips) {
        let excuses = Arc::make_mut(self.tests.entry(Fingerprint::of_test(test)).or_default());
        // Two records of one test do not excuse twice as much.
        for same in failures_and_skips.wrong.chunk_by(Wrong::eq) {
            let times = excuses.wrong.entry(same[0]).or_default();
            *times = same.len().max(*times);
        }
        failures_and_skips
            .skips
            .into_iter()
            .for_each(|(skip, cases)| *excuses.skips.entry(skip).or_default() += cases);
    }
}

/// One test's failures in this run, beside those of the baseline.
pub(super) struct History {
    pub before: Arc<Excuses>,
    /// Whether it counts how often an outcome occurs.
    counts_repeats: bool,
    /// Empty once there are more than [`MOST_WRONG`], whichever of them came first.
    wrong: BTreeMap<Wrong, usize>,
    occurrences: usize,
    /// How often each of the baseline's outcomes has occurred again, where that counts.
    repeated: FxHashMap<Wrong, usize>,
    /// The cases that were wrong before and are not known to be wrong now.
    mended: FxHashSet<Fingerprint>,
    /// Cases with one outcome and no claim, which only being recorded kept from being skips.
    lone: Skips,
    variants: FxHashSet<Fingerprint>,
}

impl History {
    pub fn new(test: &TestInfo, baseline: Option<&Baseline>) -> Self {
        let before = baseline.and_then(|baseline| baseline.tests.get(&Fingerprint::of_test(test)));
        let before = before.cloned().unwrap_or_default();
        Self {
            counts_repeats: test.format.is_text(),
            wrong: BTreeMap::new(),
            occurrences: 0,
            repeated: FxHashMap::default(),
            mended: before.wrong.keys().map(|wrong| wrong.case).collect(),
            lone: Skips::new(),
            variants: [Fingerprint::of_variant(None)].into_iter().collect(),
            before,
        }
    }

    pub fn took_part(&mut self, variant: &Variant) {
        if !self.before.wrong.is_empty() {
            self.variants.insert(Fingerprint::of_variant(Some(variant)));
        }
    }

    /// Notes an outcome that fails, and says whether the baseline excuses it.
    pub fn excuses(
        &mut self,
        info: &TestInfo,
        case: ClaimedRow,
        variant: Option<&Variant>,
        outcome: &Outcome,
    ) -> bool {
        let wrong = Wrong::new(case.name(info), variant, outcome);
        self.keep(wrong);
        self.is_known(info, case);
        let Some(old) = self.as_before(info, case, wrong) else { return false };
        if self.counts_repeats {
            *self.repeated.entry(old).or_default() += 1;
        }
        self.has_room_for(&old)
    }

    /// What [`Self::excuses`] has just said of an outcome.
    pub fn has_excused(
        &self,
        info: &TestInfo,
        case: ClaimedRow,
        by: &Variant,
        outcome: &Outcome,
    ) -> bool {
        let wrong = Wrong::new(case.name(info), Some(by), outcome);
        self.as_before(info, case, wrong).is_some_and(|old| self.has_room_for(&old))
    }

    fn keep(&mut self, wrong: Wrong) {
        let times = self.wrong.entry(wrong).or_default();
        if *times == 0 || self.counts_repeats {
            *times += 1;
            self.occurrences += 1;
        }
        if self.has_too_many() {
            self.wrong.clear();
        }
    }

    /// How the baseline has an outcome. A record of release 0.1 knows a line by its label.
    fn as_before(&self, info: &TestInfo, case: ClaimedRow, wrong: Wrong) -> Option<Wrong> {
        let was_wrong = |wrong: &Wrong| self.before.wrong.contains_key(wrong);
        Some(wrong).filter(was_wrong).or_else(|| {
            self.counts_repeats.then(|| Wrong { case: case.label(info), ..wrong }).filter(was_wrong)
        })
    }

    fn has_room_for(&self, old: &Wrong) -> bool {
        self.repeated.get(old) <= self.before.wrong.get(old)
    }

    /// Notes a case that still differs, and so has not been fixed.
    pub fn is_known(&mut self, info: &TestInfo, case: ClaimedRow) {
        if !self.mended.is_empty() {
            self.mended.remove(&case.name(info));
            self.mended.remove(&case.label(info));
        }
    }

    pub fn is_lone(&mut self, target: &str, cases: u64) {
        *self.lone.entry((SkipReason::NotCompared, Some(target.to_owned()))).or_default() += cases;
    }

    pub fn has_too_many(&self) -> bool {
        self.occurrences > MOST_WRONG
    }

    pub fn failures_and_skips(&self, mut skips: Skips) -> FailuresAndSkips {
        skips.extend(self.lone.clone());
        let wrong = self.wrong.iter().flat_map(|(&wrong, &times)| repeat_n(wrong, times));
        FailuresAndSkips { wrong: wrong.collect(), skips }
    }

    /// How many cases were wrong before on a variant that ran again, and are wrong nowhere now. A
    /// program's line may have no claim, and then agrees as soon as the other side is left out.
    pub fn fixed(&self) -> usize {
        let has_run = |wrong: &Wrong| self.variants.contains(&wrong.variant);
        let untried = self.before.wrong.keys().filter(|it| self.counts_repeats && !has_run(it));
        let untried = FxHashSet::from_iter(untried.map(|it| it.case));
        let mut lines: FxHashMap<_, FxHashMap<_, usize>> = FxHashMap::default();
        for (wrong, times) in &self.before.wrong {
            let is_mended = self.mended.contains(&wrong.case) && !untried.contains(&wrong.case);
            if has_run(wrong) && is_mended {
                *lines.entry(wrong.case).or_default().entry(wrong.variant).or_default() += times;
            }
        }
        lines.values().filter_map(|by_variant| by_variant.values().max()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failing_outcomes_past_the_limit_are_all_forgotten() {
        let wrong = |number: usize| {
            let case = Fingerprint(*(number as u128).to_be_bytes().last_chunk().unwrap());
            Wrong { case, variant: case, outcome: case }
        };
        let mut history = History {
            before: Arc::default(),
            counts_repeats: true,
            wrong: [(wrong(0), MOST_WRONG - 1)].into(),
            occurrences: MOST_WRONG - 1,
            repeated: FxHashMap::default(),
            mended: FxHashSet::default(),
            lone: Skips::new(),
            variants: FxHashSet::default(),
        };
        history.keep(wrong(1));
        assert_eq!(history.failures_and_skips(Skips::new()).wrong.len(), MOST_WRONG);
        history.keep(wrong(1));
        assert!(history.has_too_many());
        assert_eq!(history.failures_and_skips(Skips::new()), FailuresAndSkips::default());
    }
}
