//! One test of a project's own suite on one variant, as a subject.

use super::Request;
use super::subject::{Copy, Halt, Hook, Printed, Step, Subject};
use crate::build::toolchain::Built;
use crate::engine::suite::{Observation, Specimen, Wanted};
use crate::load::{Body, Suite, Test, Tested};
use crate::model::{Cell, Error, Outcome, Printout, TestInfo, TestResult};
use crate::process::Monitor;
use crate::workplace::{Placing, Watch};
use std::sync::Arc;
use tempfile::TempDir;

struct SuiteTest<'a> {
    specimen: Specimen,
    copy: Copy,
    monitor: &'a Monitor,
    is_output_compared: bool,
    _home: TempDir,
}

/// What tests print is compared word by word, so only the judge's examples tell who agrees.
pub fn printouts(tested: &Tested, result: &TestResult) -> Vec<Printout> {
    let ran = tested.showings.iter().filter(|showing| matches!(showing.result, Cell::Ran(_)));
    let printout = |variant| {
        let examples = result.failures.iter().flat_map(|failure| &failure.examples);
        let own = examples.flat_map(|it| &it.outcomes).filter(|it| it.variants.contains(variant));
        let outcomes = Vec::from_iter(own.map(|observed| &observed.outcome));
        let digest = blake3::hash(format!("{outcomes:?}").as_bytes());
        Printout { variant: variant.clone(), digest, pictures: Vec::new() }
    };
    ran.map(|showing| printout(&showing.variant)).collect()
}

/// Whether one subject can run both tests.
pub fn share_a_program(one: &Test, other: &Test) -> bool {
    let (Body::Tested(left), Body::Tested(right)) = (&one.body, &other.body) else { return false };
    Arc::ptr_eq(&left.suite, &right.suite)
        && (&one.info.set, &one.info.code) == (&other.info.set, &other.info.code)
        && left.suite.outputs.compares(&one.info) == left.suite.outputs.compares(&other.info)
}

pub fn open<'a>(
    suite: &Arc<Suite>,
    test: &TestInfo,
    request: Request<'a, '_>,
) -> Step<Box<dyn Subject + 'a>> {
    let Request { reported, target, launcher, workplaces, monitor } = request;
    let wanted =
        Wanted { suite, target, launcher, environment: request.among(&suite.environments) };
    let home = monitor.scratch().directory("copy")?;
    let specimen = Specimen::open(wanted, test, Placing::Once(home.path()), workplaces, monitor)?;
    let copy = Copy::of(specimen.workplace(), reported.variant.clone(), None)?;
    let is_output_compared = suite.outputs.compares(test);
    Ok(Box::new(SuiteTest { specimen, copy, monitor, is_output_compared, _home: home }))
}

impl Subject for SuiteTest<'_> {
    fn copy(&self) -> &Copy {
        &self.copy
    }

    fn choose(&mut self, test: &str) {
        self.specimen.choose(test);
    }

    fn build(&mut self, hook: &dyn Hook) -> Step<()> {
        let change = self.copy.changing(hook);
        match self
            .specimen
            .build(Watch { change: Some(&change), ..Watch::default() }, self.monitor)?
        {
            Built::Done(_) => Ok(()),
            Built::Failed { message, .. } => Err(Halt::Unbuilt(message)),
            Built::Missing(missing) => Err(Error::new(missing.to_string()).into()),
            Built::Cancelled => Err(Halt::OutOfTime),
        }
    }

    fn run(&mut self, hook: &dyn Hook) -> Step<Printed> {
        let change = self.copy.changing(hook);
        let watch = Watch { change: Some(&change), ..Watch::default() };
        let Observation { result, output } = self.specimen.run(watch, self.monitor)?;
        let has_failed = !matches!(&result, Cell::Ran(outcome) if *outcome == Outcome::PASSED);
        let shown = match result {
            Cell::NotRun => return Err(Halt::OutOfTime),
            Cell::Ran(Outcome::Failed(assertion)) => format!("failed: {}", assertion.message),
            Cell::Ran(outcome) if outcome == Outcome::PASSED && self.is_output_compared => {
                format!("passed: {output}")
            }
            other => format!("{other:?}"),
        };
        Ok(Printed { digest: blake3::hash(shown.as_bytes()), has_failed })
    }
}
