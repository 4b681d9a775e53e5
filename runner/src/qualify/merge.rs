//! Makes one verdict of all the steps', so that every report can render the gate.

use super::findings::Findings;
use crate::matrix::{Settings, own_tools};
use crate::model::{
    ArmResult, Counts, Failure, Format, Status, TargetResult, TestInfo, TestResult, Totals, Verdict,
};
use std::sync::Arc;

/// The set under which a step's own faults are shown.
const GATE: &str = "qualify";

/// A verdict in which nothing has run yet.
pub fn blank(settings: &Settings) -> Verdict {
    let target = |name: &String| TargetResult {
        name: name.clone(),
        hosts: Vec::new(),
        counts: Counts::default(),
        processes: 0,
    };
    Verdict {
        status: Status::Pass,
        totals: Totals::default(),
        targets: settings.targets.iter().map(|selected| target(&selected.target.name)).collect(),
        arms: Vec::new(),
        opts: settings.opts.clone(),
        tools: own_tools(),
        tests: Vec::new(),
        stops: Vec::new(),
        objections: Vec::new(),
        not_checked: Vec::new(),
        notes: Vec::new(),
        functions_checked: 0,
        elapsed: Default::default(),
    }
}

/// Adds a child's verdict. Its sets' names get `prefix`.
pub fn absorb(whole: &mut Verdict, part: Verdict, prefix: &str) {
    let places: Vec<_> = (whole.targets.iter())
        .map(|target| part.targets.iter().position(|own| own.name == target.name))
        .collect();
    for (target, place) in whole.targets.iter_mut().zip(&places) {
        let Some(own) = place.map(|place| &part.targets[place]) else { continue };
        target.counts = target.counts + own.counts;
        target.processes += own.processes;
        extend_distinct(&mut target.hosts, own.hosts.clone());
    }
    for mut test in part.tests {
        Arc::make_mut(&mut test.info).set.insert_str(0, prefix);
        let counts = |place: &Option<usize>| place.map_or(Counts::default(), |at| test.targets[at]);
        test.targets = places.iter().map(counts).collect();
        whole.tests.push(test);
    }
    whole.totals = whole.totals + part.totals;
    part.arms.into_iter().for_each(|arm| add_arm(&mut whole.arms, arm));
    whole.functions_checked += part.functions_checked;
    whole.stops.extend(part.stops);
    extend_distinct(&mut whole.tools, part.tools);
    extend_distinct(&mut whole.not_checked, part.not_checked);
    extend_distinct(&mut whole.notes, part.notes);
}

fn extend_distinct<T: PartialEq>(list: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

fn add_arm(arms: &mut Vec<ArmResult>, more: ArmResult) {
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
}

/// Shows a step's own faults as a failing test with one case. They blame no target.
pub fn add_faults(whole: &mut Verdict, findings: &Findings, rerun: String) {
    let last = findings.step.runs.last();
    let log = last.map_or(String::new(), |run| format!("its output is in {}\n", run.log));
    let failure = |(kind, message): &(_, String)| Failure {
        kind: *kind,
        targets: Vec::new(),
        folder: false,
        cases: 1,
        examples: Vec::new(),
        message: Some(format!("{log}{message}")),
        line: None,
    };
    let totals = Totals { tests: 1, cases: 1, failed: 1, ..Totals::default() };
    let info = TestInfo {
        set: GATE.to_owned(),
        name: findings.step.name.clone(),
        location: None,
        code: last.map_or(String::new(), |run| format!("runner {}", run.command.join(" "))),
        inputs: Vec::new(),
        format: Format::Text,
        cases: Some(1),
        known: Vec::new(),
    };
    let test = TestResult {
        info: Arc::new(info),
        totals,
        targets: vec![Counts::default(); whole.targets.len()],
        failures: findings.faults.iter().map(failure).collect(),
        known: Vec::new(),
        skips: Vec::new(),
        outcomes: Vec::new(),
        map: None,
        rerun,
    };
    whole.totals = whole.totals + totals;
    whole.tests.push(test);
}
