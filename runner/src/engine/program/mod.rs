//! A user's program: built and run for each target and environment, run again if the outputs
//! differ, and then compared.
//!
//! Its shell lines are trusted as a Makefile's are. What they write outside the set's folder is
//! not kept apart between targets.

mod attempt;
mod ending;
mod folder;
mod stamps;
mod watch;

use super::Run;
use super::keep::file_name;
use crate::build::toolchain::may_reach_target;
use crate::judge::TestId;
use crate::judge::lines::{self, Comparison, Side};
use crate::load::{Environment, ProgramTest};
use crate::model::{Cell, Error, Outcome, Result, Variant};
use crate::record::Printed;
use crate::target::Selected;
use attempt::{Attempt, Program};
use std::path::Path;
use std::sync::Arc;

pub fn run(run: &Run, test: usize, body: &ProgramTest) -> Result<()> {
    let info = &run.infos[test];
    let scratch = run.monitor.scratch().folder(&info.name)?;
    let program = Program {
        run,
        body,
        name: format!("{}::{}", info.set, info.name),
        scratch: scratch.path(),
    };
    let claim = match &body.claim {
        Some(line) => match run.workers.jobs(&[line], |line| program.claim(line))?.remove(0) {
            Some(lines) => Some(lines),
            // The budget is spent, which the monitor has noted.
            None => return Ok(()),
        },
        None => None,
    };

    let targets = run.settings.targets.iter();
    let wanted = targets
        .flat_map(|target| body.environments.iter().map(move |environment| (target, environment)));
    let firsts = run
        .workers
        .jobs(&Vec::from_iter(wanted.enumerate()), |&(place, (target, environment))| {
            first_run(&program, place, target, environment)
        })?;
    let (attempts, mut sides): (Vec<_>, Vec<_>) = firsts.into_iter().unzip();
    let agree = all_agree(&sides, claim.as_deref())?;
    if !agree {
        run_again(run, &attempts, &mut sides)?;
    }
    check_started(&program, test, &attempts, &sides, agree)?;
    for (attempt, (variant, _)) in attempts.iter().zip(&sides) {
        let Some(attempt) = attempt else { continue };
        let name =
            [Some(&*program.name), variant.detail.as_deref()].into_iter().flatten().map(file_name);
        run.settings.keep.program(
            &variant.site.target,
            &Vec::from_iter(name).join("."),
            &attempt.products(),
        )?;
    }
    judge(&program, test, &sides, claim.as_deref())
}

fn first_run<'a>(
    program: &'a Program<'a>,
    place: usize,
    selected: &'a Selected,
    environment: &Environment,
) -> Result<(Option<Attempt<'a>>, (Variant, Side))> {
    let (run, target) = (program.run, &selected.target);
    let launcher = run.launcher(target)?;
    let settings =
        Vec::from_iter(environment.iter().map(|(name, value)| format!("{name}={value}")));
    let variant = Variant {
        site: Arc::new(target.site(launcher.as_ref().ok().map(|launcher| &launcher.host))),
        arm: None,
        opt: None,
        detail: (!settings.is_empty()).then(|| settings.join(" ").into()),
    };
    let (attempt, side) = match launcher {
        Err(skip) => (None, Side::Absent(Cell::Skipped(skip))),
        Ok(_) if run.monitor.stopped(&target.name) => (None, Side::Absent(Cell::NotRun)),
        Ok(launcher) => {
            let mut attempt = Attempt::new(program, place, selected, &launcher, environment)?;
            let side = attempt.first()?;
            (Some(attempt), side)
        }
    };
    Ok((attempt, (variant, side)))
}

fn all_agree<'a>(
    sides: impl IntoIterator<Item = &'a (Variant, Side)>,
    claim: Option<&Path>,
) -> Result<bool> {
    let mut outputs = sides.into_iter().flat_map(|(_, side)| side.outputs());
    let Some(first) = outputs.next() else { return Ok(true) };
    let agrees = claim.map_or(Ok(true), |claim| first.prints(claim));
    outputs.try_fold(agrees?, |agree, output| Ok(agree && output.equals(first)?))
}

/// A target is blamed only for what it does twice. A hang is not waited out again.
fn run_again(run: &Run, attempts: &[Option<Attempt>], sides: &mut [(Variant, Side)]) -> Result<()> {
    let both = Vec::from_iter(attempts.iter().zip(sides.iter()));
    let seconds = run.workers.jobs(&both, |both| match both {
        (Some(attempt), (_, Side::Ran { first, .. })) if first.ending != Some(Outcome::Timeout) => {
            attempt.again(first)
        }
        _ => Ok(None),
    })?;
    for ((_, side), second) in sides.iter_mut().zip(seconds) {
        if let Side::Ran { again, .. } = side {
            *again = second.map(Box::new);
        }
    }
    Ok(())
}

/// Guards against a `run` line that runs the host's code for every target, and so agrees with itself.
fn check_started(
    program: &Program,
    test: usize,
    attempts: &[Option<Attempt>],
    sides: &[(Variant, Side)],
    agree: bool,
) -> Result<()> {
    let Program { body, name, .. } = program;
    let mut idle =
        Vec::from_iter(attempts.iter().flatten().filter_map(Attempt::target_if_never_started));
    idle.dedup();
    let (Some(line), false) = (&body.run, idle.is_empty()) else { return Ok(()) };
    let idle = idle.join(", ");
    // Under a tolerance, the host can differ from itself or from the claim and still pass.
    let mut could_pass = agree || body.tolerance.is_some();
    for environment in 0..body.environments.len() {
        let targets = sides.iter().skip(environment).step_by(body.environments.len());
        could_pass = could_pass && (agree || all_agree(targets, None)?);
    }
    if could_pass && !may_reach_target(body.build.as_deref().unwrap_or_default(), line) {
        return Err(Error::new(format!(
            "{name}: `run` started nothing on {idle}, so the host only agreed with itself. Start the program with `$RUN`, or give Cargo `--target $TRIPLE` and Go `-count=1`"
        )));
    }
    program.run.left_unchecked(
        test,
        format!("that {name} ran code of {idle}: its `run` line started nothing through $RUN"),
    );
    Ok(())
}

fn judge(
    program: &Program,
    test: usize,
    sides: &[(Variant, Side)],
    claim: Option<&Path>,
) -> Result<()> {
    let Program { run, body, name, .. } = program;
    let ending = ending::expected(body);
    let comparison = Comparison {
        sides,
        claim: claim.map(|lines| (lines, &ending)),
        files: &body.outputs,
        tolerance: body.tolerance,
    };
    if let Some(recorder) = &run.recorder {
        let printed = Printed {
            sides: sides.to_vec(),
            claim: claim.map(|lines| (lines.to_owned(), ending.clone())),
            files: body.outputs.clone(),
            tolerance: body.tolerance,
            pattern: body.lines.as_ref().map(ToString::to_string),
        };
        recorder.add_printed(test, printed)?;
    }
    let compared = lines::judge(&run.judge, TestId(test), &comparison, &mut |cases, crashed| {
        run.judged(cases, crashed)
    })?;
    let Some(compared) = compared else { return Ok(()) };

    let ended_well = |(_, side): &(_, Side)| match side {
        Side::Ran { .. } => side.outputs().all(|output| output.ending.as_ref() == Some(&ending)),
        Side::Absent(cell) => *cell != Cell::NotRun,
        Side::Unbuilt(_) => false,
    };
    if compared.lines == 0 && sides.iter().all(ended_well) {
        if let Some(pattern) = &body.lines {
            run.doubt(test, None, format!(
                "nothing on standard output matches `lines` (`{pattern}`). `cargo test` shows what tests print only with `-- --nocapture`, and `go test` with `-v`"
            ));
        } else if body.outputs.is_empty() {
            run.left_unchecked(
                test,
                format!(
                    "what {name} computes: it printed nothing, so only its ending was compared"
                ),
            );
        }
    }
    Ok(())
}
