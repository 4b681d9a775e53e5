//! Questions about a compiler that need a build and no cases.

use crate::build::foreign::{self, Attempt, Bench, Subject};
use crate::lang::Program;
use crate::load::compiler::Compiler;
use crate::model::{Arm, Error, Opt, Result, Skip, SkipReason};
use crate::process::Monitor;
use crate::run::Harness;
use crate::target::{Launcher, Target, Unavailable};
use std::sync::Arc;

/// Whether a compiler can be used for a target.
pub enum Probed {
    /// With its version.
    Works(String),
    Missing(Unavailable),
    /// With what went wrong.
    Broken(String),
}

/// Builds the harness with no case in it, and runs that.
pub fn probe(
    compiler: &Compiler,
    target: &Target,
    launcher: &Launcher,
    monitor: &Monitor,
) -> Result<Probed> {
    let bench = Bench::new(compiler, target, launcher, Some(Opt::None), monitor)?;
    let attempt = || {
        let version = match bench.version()? {
            Ok(version) => version,
            Err(why) => return Ok(Probed::Missing(why)),
        };
        if let Err(why) = built(&bench, bench.build(&[])?)? {
            return Ok(Probed::Missing(why));
        }
        Harness {
            compiler,
            target: &target.name,
            command: bench.harness(),
            input: &[],
            results: &[],
        }
        .run(monitor)?;
        Ok(Probed::Works(version))
    };
    attempt().or_else(|error| match error {
        Error::Message(why) => Ok(Probed::Broken(why)),
        other => Err(other),
    })
}

/// For a build that has to succeed, unless a tool is missing.
fn built(bench: &Bench, attempt: Attempt) -> Result<Result<(), Unavailable>> {
    match attempt {
        Attempt::Built => Ok(Ok(())),
        Attempt::Missing(why) => Ok(Err(why)),
        Attempt::Failed { end, log } => Err(Error::new(bench.excerpt(end, &log))),
        Attempt::Rejected(outcomes) => {
            Err(Error::new(format!("the compiler refused it: {outcomes:?}")))
        }
        Attempt::Cancelled => Err(Error::new("the budget ran out")),
    }
}

/// The checks that are left in a program's machine code.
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
    let skip = |what: String| {
        Ok(Err(Skip::new(SkipReason::Unsupported, format!("{} {what}", compiler.name))))
    };
    let Some(checks) = &compiler.checks else {
        return skip("has no way to count checks".to_owned());
    };
    let zeros = vec![0; program.inputs().len()];
    let subject = Subject::new(0, program, &zeros, 1);
    let lanes = foreign::lanes(
        compiler,
        &subject,
        &[if zeros.is_empty() { Arm::Call } else { Arm::Runtime }],
    );
    let version = &lanes[0].versions[0];
    if let Err(what) = version.check(compiler) {
        return skip(format!("does not spell {what}"));
    }
    let bench = Bench::new(compiler, target, launcher, Some(opt), monitor)?;
    if let Err(why) = built(&bench, bench.build(&[version])?)? {
        return Ok(Err(why.skip));
    }
    let count = |line| bench.count(line)?.ok_or_else(|| Error::new("the budget ran out"));
    Ok(Ok(CheckCounts { bounds: count(&checks.bounds)?, overflow: count(&checks.overflow)? }))
}
