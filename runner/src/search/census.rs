//! What the rounds of a search add up to. Its memory does not grow with their number.

use super::symptom::wrong;
use super::{Coverage, Language, Lapse, Size};
use crate::model::{
    Arm, ArmResult, Counts, Example, Host, Opt, Skip, TargetResult, TestInfo, TestResult, Tool,
    Totals, Verdict,
};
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
    /// Until the summary, `failed` includes what turns out to be known.
    pub(super) totals: Totals,
    pub(super) targets: Vec<(Counts, BTreeSet<Host>)>,
    pub(super) arms: BTreeMap<Arm, (u64, BTreeMap<String, Option<u64>>)>,
    pub(super) opts: BTreeSet<Opt>,
    pub(super) tools: Vec<Tool>,
    /// The cases of passing programs and how many of them trap, by where they ran.
    pub(super) agreed: BTreeMap<Attendance, (u64, u64)>,
    pub(super) not_checked: BTreeSet<String>,
    pub(super) functions_checked: u64,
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
        let target = |it: &TargetResult| (it.counts, it.hosts.iter().cloned().collect());
        let arm = |it: &ArmResult| (it.arm, (it.cases, it.proofs.iter().cloned().collect()));
        let mut census = Self {
            programs: subjects.len() as u64,
            totals: round.totals,
            targets: round.targets.iter().map(target).collect(),
            arms: round.arms.iter().map(arm).collect(),
            opts: round.opts.iter().copied().collect(),
            tools: round.tools.clone(),
            not_checked: round.not_checked.iter().cloned().collect(),
            functions_checked: round.functions_checked,
            ..Self::default()
        };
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
        self.totals = self.totals + later.totals;
        self.targets.resize(later.targets.len(), Default::default());
        for ((counts, hosts), (more, others)) in self.targets.iter_mut().zip(later.targets) {
            *counts = *counts + more;
            hosts.extend(others);
        }
        for (arm, (cases, proofs)) in later.arms {
            let own = self.arms.entry(arm).or_default();
            own.0 += cases;
            for (compiler, proof) in proofs {
                let total = own.1.entry(compiler).or_default();
                *total = proof.map(|count| count + total.unwrap_or(0)).or(*total);
            }
        }
        self.opts.extend(later.opts);
        for tool in later.tools {
            if !self.tools.contains(&tool) {
                self.tools.push(tool);
            }
        }
        for (attendance, (cases, traps)) in later.agreed {
            let own = self.agreed.entry(attendance).or_default();
            *own = (own.0 + cases, own.1 + traps);
        }
        self.not_checked.extend(later.not_checked);
        self.functions_checked += later.functions_checked;
    }
}
