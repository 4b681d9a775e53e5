//! What the rounds of a search add up to. Its memory does not grow with their number.

use super::symptom::wrong;
use super::{Coverage, Language, Lapse, Size};
use crate::model::{Example, Skip, TestInfo, TestResult, Verdict};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Census {
    pub programs: u64,
    /// Those with a case that did not trap.
    pub gave_a_value: u64,
    pub instructions: u64,
    pub coverage: Coverage,
    pub lapses: BTreeMap<Lapse, Lapses>,
    /// The sums of the rounds, without their tests. `failed` includes what turns out to be known.
    pub(super) ran: Verdict,
    /// The cases of passing programs and how many of them trap, by where they ran.
    pub(super) agreed: BTreeMap<Attendance, (u64, u64)>,
}

/// The cases that depart from their claims in one way, known faults included.
#[derive(Clone, Debug)]
pub struct Lapses {
    pub cases: u64,
    /// The first of the smallest programs with such a case, as it was generated.
    pub smallest: Arc<TestInfo>,
    pub example: Example,
    size: Size,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Attendance {
    /// For each target, whether it ran the program.
    pub ran: Vec<bool>,
    pub skips: Vec<(Option<String>, Arc<Skip>)>,
}

impl Census {
    pub(super) fn of<L: Language>(language: &L, subjects: &[L::Subject], round: &Verdict) -> Self {
        let ran = Verdict {
            totals: round.totals,
            targets: round.targets.clone(),
            arms: round.arms.clone(),
            opts: round.opts.clone(),
            tools: round.tools.clone(),
            not_checked: round.not_checked.clone(),
            functions_checked: round.functions_checked,
            firings: round.firings.clone(),
            ..Verdict::default()
        };
        let mut census = Self { programs: subjects.len() as u64, ran, ..Self::default() };
        for (subject, result) in subjects.iter().zip(&round.tests) {
            let size = language.size(subject);
            census.instructions += size.instructions;
            census.coverage.next_program();
            language.cover(subject, &mut census.coverage);
            census.gave_a_value +=
                u64::from(result.targets.iter().any(|it| it.cases > it.traps + it.failed));
            if !result.failures.is_empty() {
                census.count_lapses(result, size);
            } else if result.totals.not_run == 0 {
                let attendance = Attendance {
                    ran: result.targets.iter().map(|counts| counts.cases > 0).collect(),
                    skips: result
                        .skips
                        .iter()
                        .map(|it| (it.target.clone(), it.skip.clone()))
                        .collect(),
                };
                let (cases, traps) = census.agreed.entry(attendance).or_default();
                *cases += result.totals.cases;
                *traps += result.totals.traps;
            }
        }
        census
    }

    /// Exact for programs with few enough cases that a verdict lists them all.
    fn count_lapses(&mut self, result: &TestResult, size: Size) {
        for example in &result.outcomes {
            let lapses = wrong(example).filter_map(|observed| Lapse::of(example, observed));
            for lapse in BTreeSet::from_iter(lapses) {
                let smallest = result.info.clone();
                self.add_lapses(
                    lapse,
                    Lapses { cases: 1, smallest, example: example.clone(), size },
                );
            }
        }
    }

    fn add_lapses(&mut self, lapse: Lapse, later: Lapses) {
        let all = match self.lapses.remove(&lapse) {
            Some(first) => {
                let cases = first.cases + later.cases;
                let smaller = later.size.instructions < first.size.instructions;
                Lapses { cases, ..if smaller { later } else { first } }
            }
            None => later,
        };
        self.lapses.insert(lapse, all);
    }

    pub(super) fn add(&mut self, later: Self) {
        self.programs += later.programs;
        self.gave_a_value += later.gave_a_value;
        self.instructions += later.instructions;
        self.coverage.add(later.coverage);
        later.lapses.into_iter().for_each(|(lapse, cases)| self.add_lapses(lapse, cases));
        self.ran.absorb(later.ran);
        for (attendance, (cases, traps)) in later.agreed {
            let own = self.agreed.entry(attendance).or_default();
            *own = (own.0 + cases, own.1 + traps);
        }
    }
}
