//! The parts of the gate's verdict that no child gives.

use super::findings::Findings;
use crate::matrix::{Settings, own_tools};
use crate::model::{Counts, Failure, Format, TargetResult, TestInfo, TestResult, Totals, Verdict};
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
        targets: settings.targets.iter().map(|selected| target(&selected.target.name)).collect(),
        opts: settings.opts.clone(),
        tools: own_tools(),
        ..Verdict::default()
    }
}

/// Shows a step's own faults as a failing test with one case. They blame no target.
pub fn of_faults(findings: &Findings, rerun: String) -> Verdict {
    let last = findings.step.runs.last();
    let log = last.map_or(String::new(), |run| format!("its output is in {}\n", run.log));
    let failure = |(kind, message): &(_, String)| Failure {
        kind: *kind,
        targets: Vec::new(),
        groups: Vec::new(),
        folder: false,
        cases: 1,
        examples: Vec::new(),
        message: Some(format!("{log}{message}")),
        line: None,
        explanation: None,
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
        targets: Vec::new(),
        failures: findings.faults.iter().map(failure).collect(),
        doubts: Vec::new(),
        is_only_recorded: false,
        known: Vec::new(),
        skips: Vec::new(),
        outcomes: Vec::new(),
        map: None,
        rerun,
    };
    Verdict { totals, tests: vec![test], ..Verdict::default() }
}
