//! The one place that adds verdicts up: the rounds of a search, and the steps of `qualify`.
//!
//! Nothing is judged again, and nothing that keeps a part from passing is lost.

use crate::model::{ArmResult, Counts, TargetResult, Verdict};

impl Verdict {
    /// Adds another run. Its tests follow these, and targets with the same name are one.
    pub fn absorb(&mut self, part: Self) {
        let Self {
            totals,
            targets,
            arms,
            opts,
            tools,
            tests,
            stops,
            objections,
            not_checked,
            notes,
            functions_checked,
            firings,
            elapsed,
        } = part;
        let places = Vec::from_iter(targets.into_iter().map(|target| self.add_target(target)));
        let width = self.targets.len();
        self.tests.iter_mut().for_each(|test| test.targets.resize(width, Counts::default()));
        self.tests.extend(tests.into_iter().map(|mut test| {
            let own = std::mem::replace(&mut test.targets, vec![Counts::default(); width]);
            places.iter().zip(own).for_each(|(&place, counts)| test.targets[place] = counts);
            test
        }));
        self.totals = self.totals + totals;
        arms.into_iter().for_each(|arm| add_arm(&mut self.arms, arm));
        extend_distinct(&mut self.opts, opts);
        self.opts.sort();
        extend_distinct(&mut self.tools, tools);
        self.stops.extend(stops);
        extend_distinct(&mut self.objections, objections);
        extend_distinct(&mut self.not_checked, not_checked);
        extend_distinct(&mut self.notes, notes);
        self.firings.add(&firings);
        self.functions_checked += functions_checked;
        self.elapsed += elapsed;
    }

    /// Returns its place.
    fn add_target(&mut self, more: TargetResult) -> usize {
        let Some(place) = self.targets.iter().position(|own| own.name == more.name) else {
            self.targets.push(more);
            return self.targets.len() - 1;
        };
        let own = &mut self.targets[place];
        own.counts = own.counts + more.counts;
        own.processes += more.processes;
        extend_distinct(&mut own.hosts, more.hosts);
        own.hosts.sort();
        place
    }
}

fn extend_distinct<T: PartialEq>(list: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

/// Keeps the arms in their order, and each arm's compilers in that of their names.
pub(super) fn add_arm(arms: &mut Vec<ArmResult>, more: ArmResult) {
    let Some(own) = arms.iter_mut().find(|own| own.arm == more.arm) else {
        arms.push(more);
        return arms.sort_by_key(|result| result.arm);
    };
    own.cases += more.cases;
    for (compiler, proof) in more.proofs {
        match own.proofs.iter_mut().find(|(name, _)| *name == compiler) {
            Some((_, sum)) => *sum = sum.iter().copied().chain(proof).reduce(|a, b| a + b),
            None => own.proofs.push((compiler, proof)),
        }
    }
    own.proofs.sort();
}
