//! Counts the bounds and overflow checks that another compiler leaves in a program.
//!
//! The count is the compiler file's own, and says nothing of whether a check still traps.

use crate::engine::source::write::{self, Attempt, Bench, Subject, Writer};
use crate::lang::Program;
use crate::load::compiler::Compiler;
use crate::model::{Arm, Error, Opt, Outcome, Result, Skip, SkipReason};
use crate::process::Monitor;
use crate::target::{Launcher, Target};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckCounts {
    pub bounds: u64,
    pub overflow: u64,
}

/// Builds the runtime arm of `program` alone, and counts by the file's `checks`. The counts at
/// [`Opt::None`] and at [`Opt::Speed`] are those before and after optimisation.
pub fn count_checks(
    compiler: &Compiler,
    target: &Target,
    launcher: &Launcher,
    program: &Program,
    opt: Opt,
    monitor: &Monitor,
) -> Result<Result<CheckCounts, Arc<Skip>>> {
    let name = &compiler.name;
    let skip = |what: &str| Ok(Err(Skip::new(SkipReason::Unsupported, format!("{name} {what}"))));
    let Some(checks) = &compiler.checks else { return skip("has no way to count checks") };
    let zeros = vec![0; program.inputs().len()];
    let subject = Subject::new(0, program, &zeros, 1);
    let lanes = write::lanes(
        compiler,
        &subject,
        &[if zeros.is_empty() { Arm::Call } else { Arm::Runtime }],
    );
    let version = &lanes[0].versions[0];
    if let Err(what) = Writer::new(compiler).check(version) {
        return skip(&format!("does not spell {what}"));
    }
    let bench = Bench::new(compiler, target, launcher, Some(opt), monitor)?;
    let spent = || Error::new("the budget ran out");
    let said = match bench.build(&[version])? {
        Attempt::Built => {
            let count =
                |kind| bench.count(&format!("export KIND={kind}\n{checks}"))?.ok_or_else(spent);
            return Ok(Ok(CheckCounts { bounds: count("bounds")?, overflow: count("overflow")? }));
        }
        Attempt::Missing(why) => return Ok(Err(why.skip)),
        Attempt::Cancelled => return Err(spent()),
        Attempt::Failed { end, log } => bench.excerpt(end, &log),
        Attempt::Rejected(outcomes) => match &outcomes[&0] {
            Outcome::Compile(message) => message.to_string(),
            _ => "it is certain to trap".to_owned(),
        },
    };
    Err(Error::new(format!(
        "{name} did not build the program whose checks were to be counted: {said}"
    )))
}
