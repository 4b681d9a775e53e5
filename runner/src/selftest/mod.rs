//! Shows that the runner can fail: plants faults one at a time, and runs built-in sets on each.
//!
//! No stage has a switch for a fault. They are planted from outside: in the program that the folder
//! is given, in the CLIF that Cranelift is given, in its machine code, and in the guest's output.
//! The same tests must first pass with nothing planted, or catching a fault would prove nothing.

mod folder;
mod lowering;
mod machine;
mod output;

use crate::engine::cranelift::Tamper;
use crate::load;
use crate::matrix::{self, Feedback, Settings};
use crate::model::{Bound, Error, Objection, Planted, Result, Stage, Status, Verdict};
use crate::process::{Bounds, Monitor};
use crate::target::{self, Selected};
use std::collections::BTreeSet;
use std::sync::Arc;

struct Fault {
    name: &'static str,
    stage: Stage,
    /// A filter for the built-in tests that should catch it: a set's name, `::` and part of a test's.
    tests: &'static str,
    plant: Plant,
}

enum Plant {
    Inside(Arc<dyn Tamper>),
    /// A script that stands between the guest and the runner.
    Around(&'static str),
}

pub struct Selftest {
    /// The run with nothing planted. It does not pass if a fault survived.
    pub verdict: Verdict,
    /// Empty if that run itself went wrong.
    pub findings: Vec<Planted>,
}

/// Faults are planted on the base level of the last of the targets. `bounds` hold for each run.
pub fn run(settings: &Settings, bounds: Bounds) -> Result<Selftest> {
    let faults: Vec<_> =
        [folder::faults(), lowering::faults(), machine::faults(), output::faults()]
            .into_iter()
            .flatten()
            .collect();
    let names: BTreeSet<_> =
        faults.iter().filter_map(|fault| fault.tests.split("::").next()).collect();
    let sets = load::library(&Vec::from_iter(names))?;

    let last = settings.targets.last().expect("a selection is never empty");
    let victim = target::select(&[last.target.arch().to_string()])?.remove(0);
    let on = |targets: Vec<Selected>, filters: Vec<String>| {
        let mut settings = Settings { emulate: settings.emulate, ..Settings::new(targets) };
        settings.selection.filters = filters;
        settings
    };
    let run = |settings: &Settings, bounds| {
        matrix::run(&sets, settings, &Monitor::new(bounds)?, Feedback::Silent)
    };

    let mut targets = settings.targets.clone();
    targets.retain(|other| other.target.name != victim.target.name);
    targets.push(output::wrap(&victim, output::HARMLESS, settings.emulate, bounds)?);
    let mut verdict =
        run(&on(targets, faults.iter().map(|fault| fault.tests.to_owned()).collect()), bounds)?;
    if verdict.status() != Status::Pass {
        verdict.objections.push(Objection::unproven(
            "no fault was planted, because the tests do not pass without one",
        ));
        return Ok(Selftest { verdict, findings: Vec::new() });
    }

    let findings = matrix::Workers::new().each(&faults, |fault| {
        let planted = match &fault.plant {
            Plant::Inside(tamper) => Settings {
                tamper: tamper.clone(),
                ..on(vec![victim.clone()], vec![fault.tests.to_owned()])
            },
            Plant::Around(script) => on(
                vec![output::wrap(&victim, script, settings.emulate, bounds)?],
                vec![fault.tests.to_owned()],
            ),
        };
        // One crash has made the point, and each costs a process.
        let verdict = run(&planted, Bounds { crashes: Some(0), ..bounds })?;
        let finding = finding(fault, &verdict);
        let is_over_budget = verdict.stops.iter().any(|it| matches!(it.bound, Bound::Budget(_)));
        match finding.caught_by.is_none() && is_over_budget {
            true => Err(Error::new(format!("the budget ran out on the fault `{}`", fault.name))),
            false => Ok(finding),
        }
    })?;
    for survivor in findings.iter().filter(|finding| finding.caught_by.is_none()) {
        verdict
            .objections
            .push(Objection::failed(format!("the fault `{}` survived", survivor.name)));
    }
    Ok(Selftest { verdict, findings })
}

fn finding(fault: &Fault, verdict: &Verdict) -> Planted {
    let failing = verdict.tests.iter().rev().filter(|test| test.totals.failed > 0);
    let best =
        failing.max_by_key(|test| test.totals.failed).filter(|_| verdict.status() == Status::Fail);
    Planted {
        name: fault.name,
        stage: fault.stage,
        caught_by: best.map(|test| format!("{}::{}", test.info.set, test.info.name)),
        cases: verdict.totals.failed,
    }
}
