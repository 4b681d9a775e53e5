//! A user's program: built and run for each target and environment, run again if the outputs
//! differ, and then compared.
//!
//! Its shell lines are trusted as a Makefile's are. Variants that write the same file outside
//! the project take turns, and what one leaves there the next can see.

mod aside;
mod attempt;
mod compared;
mod ending;
mod evidence;
mod given;
mod instance;
mod leftovers;
mod printout;
mod readers;
mod symptoms;
mod trials;
mod variables;
mod watch;

pub use instance::{Halt, Instance, Ran, Step, Wanted};

use super::Run;
use super::keep::file_name;
use crate::judge::TestId;
use crate::judge::hidden::Asides;
use crate::judge::lines::{self, Comparison, Side};
use crate::load::{Environment, ProgramTest};
use crate::model::{Cell, Host, Outcome, Result, Variant};
use crate::record::{Entry, Printed};
use crate::report::text::capped;
use crate::target::Selected;
use attempt::{Attempt, Program};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use trials::Scope;

/// So many of the files that were not compared are named.
const FILES_NAMED: usize = 3;

pub fn run(run: &Run, test: usize, body: &ProgramTest) -> Result<()> {
    let info = &run.infos[test];
    let scratch = run.monitor.scratch().directory(&info.name)?;
    let program = Program {
        run,
        body,
        name: format!("{}::{}", info.set, info.name),
        scratch: scratch.path(),
        tells_symptoms: run.recorder.is_some()
            || run.settings.baseline.is_some()
            || info.known.iter().any(symptoms::are_named_by),
        takes_turns: Default::default(),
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
    let (mut attempts, mut sides): (Vec<_>, Vec<_>) = firsts.into_iter().unzip();
    let is_agreed = all_agree(&sides, claim.as_deref())?;
    // An excuse may yet make it pass.
    let may_pass = is_agreed || !info.known.is_empty() || run.settings.baseline.is_some();
    if may_pass {
        hold_trials(run, test, &mut attempts, &sides);
        let all = asides(&attempts);
        let is_open = all.lost_difference().is_some()
            || all.unheard_check().is_some()
            || run.recorder.is_some() && all.for_record().iter().any(|it| !it.written.is_empty());
        if is_open || !is_agreed {
            run_again(run, &mut attempts, &mut sides)?;
        }
        report_hidden(&program, test, &asides(&attempts), is_agreed);
    } else {
        run_again(run, &mut attempts, &mut sides)?;
    }
    if !is_agreed && run.settings.explain.is_some() {
        let printouts = printout::of_steady(&sides, &body.outputs)?;
        run.printouts.lock().unwrap_or_else(PoisonError::into_inner).insert(test, printouts);
    }
    let made = Vec::from_iter(attempts.iter().flatten());
    report_doubts(run, test, &made);
    if let Some(relative) = body.tolerance.and_then(|it| it.relative).filter(|&it| it >= 1.0) {
        run.doubt(test, None, format!("a `relative` tolerance of {relative:e} lets one result be any part of another, so it checks nothing. Is a minus missing?"));
    }
    report_unchecked(&program, test, &made);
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
    if may_pass {
        let why = find_leftover(&mut attempts, &sides);
        why.into_iter().for_each(|why| run.doubt(test, None, why));
    }
    drop(attempts);
    judge(&program, test, &sides, claim.as_deref())
}

fn first_run<'a>(
    program: &'a Program<'a>,
    place: usize,
    selected: &'a Selected,
    environment: &'a Environment,
) -> Result<(Option<Attempt<'a>>, (Variant, Side))> {
    let (run, target) = (program.run, &selected.target);
    let launcher = run.launcher(target)?;
    let variant = Variant {
        site: Arc::new(target.site(launcher.as_ref().ok().map(|launcher| &launcher.host))),
        arm: None,
        opt: None,
        detail: detail(environment),
    };
    let (attempt, side) = match launcher {
        Err(skip) => (None, Side::Absent(Cell::Skipped(skip))),
        Ok(_) if run.monitor.stopped(&target.name) => (None, Side::Absent(Cell::NotRun)),
        Ok(launcher) => {
            let Program { body, name, .. } = program;
            let wanted = Wanted { body, name, target, launcher: &launcher, environment };
            let mut attempt = Attempt::new(program, place, selected, wanted)?;
            let side = attempt.first()?;
            (Some(attempt), side)
        }
    };
    Ok((attempt, (variant, side)))
}

/// What sets a variant apart from the others of its target.
pub fn detail(environment: &Environment) -> Option<Arc<str>> {
    let settings =
        Vec::from_iter(environment.iter().map(|(name, value)| format!("{name}={value}")));
    (!settings.is_empty()).then(|| settings.join(" ").into())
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

fn asides<'a>(attempts: &'a [Option<Attempt>]) -> Asides<'a> {
    let evidence = attempts.iter().flatten().map(|it| &it.evidence);
    Asides::new(evidence.map(|it| &it.aside).filter(|it| it.lasted.is_some()).collect())
}

/// The place of the variant that holds the trials. There are none once any lacks evidence.
fn cheapest(attempts: &[Option<Attempt>]) -> Option<usize> {
    let all = || attempts.iter().enumerate().filter_map(|(place, it)| Some((place, it.as_ref()?)));
    let ended_well = all().filter(|(_, it)| it.evidence.aside.lasted.is_some());
    let (place, _) = ended_well.min_by_key(|(_, it)| *it.host() != Host::Native)?;
    all().all(|(_, it)| it.evidence.doubt.is_none()).then_some(place)
}

/// Finds out what counts.
fn hold_trials(
    run: &Run,
    test: usize,
    attempts: &mut [Option<Attempt>],
    sides: &[(Variant, Side)],
) {
    let Some(place) = cheapest(attempts) else { return };
    let Some(attempt) = &attempts[place] else { return };
    let scope = if run.recorder.is_some() { Scope::All } else { Scope::Differing };
    let suspects = trials::suspects(attempt, &asides(attempts), scope);
    let Some((attempt, first)) = attempts[place].as_mut().zip(sides[place].1.outputs().next())
    else {
        return;
    };
    attempt.hold_trials(&suspects, first);
    if let Some(why) =
        attempt.evidence.unproved.take().filter(|_| !attempt.has_any_effect(&suspects, first))
    {
        run.doubt(test, None, why);
        attempts.iter_mut().flatten().for_each(|it| it.evidence.aside.written.clear());
    }
}

/// What to change, if a result rests on what the user's own build or run has left. This spoils the copies.
fn find_leftover(attempts: &mut [Option<Attempt>], sides: &[(Variant, Side)]) -> Option<String> {
    let first = cheapest(attempts)?;
    let groups = attempts[first].as_ref()?.possible_products();
    if let Some(name) = attempts[first].as_mut()?.cached_result() {
        return Some(leftovers::saved(&name));
    }
    let others = (0..attempts.len()).filter(|&place| place != first);
    let order = Vec::from_iter([first].into_iter().chain(others));
    groups.iter().find_map(|group| {
        for &place in &order {
            // Output that changes by itself shows nothing.
            if let (Some(attempt), Side::Ran { first, again: None }) =
                (&mut attempts[place], &sides[place].1)
                && let stale @ [_, ..] = &attempt.stale_among(group, first)?[..]
            {
                return Some(leftovers::outdated(stale));
            }
        }
        None
    })
}

fn report_hidden(Program { run, name, .. }: &Program, test: usize, all: &Asides, is_agreed: bool) {
    all.lost_difference().into_iter().for_each(|why| run.doubt(test, None, why));
    if is_agreed {
        all.unlike_endings()
            .or_else(|| all.unheard_check())
            .into_iter()
            .for_each(|why| run.doubt(test, None, why));
        run.record(test, 0, || Entry::Asides(all.for_record()));
        for hidden in
            all.differing().iter().filter(|it| it.counts() && !it.is_cut()).take(FILES_NAMED)
        {
            let who = hidden.who();
            run.left_unchecked(
                test,
                format!("in {name}, part of {hidden}, which differed between {who}"),
            );
        }
    }
}

/// A target is blamed only for what it does twice. A hang is not waited out again.
fn run_again(
    run: &Run,
    attempts: &mut [Option<Attempt>],
    sides: &mut [(Variant, Side)],
) -> Result<()> {
    let both =
        Vec::from_iter(attempts.iter_mut().map(|it| it.as_mut().map(Mutex::new)).zip(sides.iter()));
    let seconds = run.workers.jobs(&both, |both| match both {
        (Some(attempt), (_, Side::Ran { first, .. })) if first.ending != Some(Outcome::Timeout) => {
            attempt.lock().unwrap_or_else(PoisonError::into_inner).again(first)
        }
        _ => Ok(None),
    })?;
    drop(both);
    for ((_, side), second) in sides.iter_mut().zip(seconds) {
        if let Side::Ran { again, .. } = side {
            *again = second.map(Box::new);
        }
    }
    Ok(())
}

/// Leaves the test with no verdict on each target that lacks evidence.
fn report_doubts(run: &Run, test: usize, attempts: &[&Attempt]) {
    let is_only_target = run.settings.targets.len() == 1;
    let by_target = || attempts.chunk_by(|one, other| std::ptr::eq(one.selected, other.selected));
    for variants in by_target() {
        let evidence = || variants.iter().map(|attempt| &attempt.evidence);
        let doubt = evidence().find_map(|it| {
            it.doubt.as_ref().or(it.only_tools.as_ref().filter(|_| !is_only_target))
        });
        let above =
            || evidence().map(|it| it.above_level.as_ref()).collect::<Option<Vec<_>>>()?.pop();
        if let Some(why) = doubt.or_else(above) {
            run.doubt(test, Some(&variants[0].selected.target.name), why.clone());
        }
    }
    if attempts.iter().all(|it| it.evidence.doubt.is_none()) {
        let effects = by_target().map(|all| all.iter().map(|it| &it.evidence.effects).collect());
        variables::doubts(&Vec::from_iter(effects))
            .into_iter()
            .for_each(|why| run.doubt(test, None, why));
    }
}

/// Tells what agreement does not show.
fn report_unchecked(program: &Program, test: usize, attempts: &[&Attempt]) {
    let Program { run, body, name, .. } = program;
    let left_out = attempts.iter().map(|attempt| attempt.left_out).max().unwrap_or_default();
    let files = BTreeSet::from_iter(attempts.iter().flat_map(|it| &it.evidence.unlisted_files));
    let old = BTreeSet::from_iter(attempts.iter().flat_map(|it| &it.evidence.old_files));
    let idle = BTreeSet::from_iter(attempts.iter().flat_map(|it| &it.evidence.never_run));
    let named = |files: &BTreeSet<&String>| {
        capped(files.iter().map(|&file| file.clone()), FILES_NAMED).join(", ")
    };
    let unchecked = [
        body.trust.as_ref().map(|why| format!("that {name} ran each target's code, which its set asks us to trust: {why}")),
        body.is_silent.then(|| format!("what {name} computes: its set calls it silent, so its ending is its result")),
        attempts.iter().any(|attempt| attempt.evidence.emulated_threads).then(|| {
            format!("{name} under a weaker memory order: it has threads, and emulation gives them this machine's order")
        }),
        attempts.iter().any(|attempt| attempt.evidence.has_stderr).then(|| {
            format!("what {name} printed to standard error; `stderr: true` compares it")
        }),
        attempts.iter().any(|attempt| attempt.evidence.has_build_output).then(|| {
            format!("what programs printed while {name} was built; only those of its `run` line are compared")
        }),
        attempts.iter().any(|attempt| attempt.has_unforced_make).then(|| {
            format!("that {name} used no generated file of your own build: `make -B` fails in this project, so clean it first")
        }),
        (!files.is_empty()).then(|| format!("what {name} wrote to {}; `outputs` compares files", named(&files))),
        (!old.is_empty()).then(|| format!("{}, which {name} prints: that was there before the run", named(&old))),
        (!idle.is_empty()).then(|| format!("{}, which {name} builds and never runs", named(&idle))),
        lines::left_out(name, left_out),
    ];
    unchecked.into_iter().flatten().for_each(|what| run.left_unchecked(test, what));
}

fn judge(
    program: &Program,
    test: usize,
    sides: &[(Variant, Side)],
    claim: Option<&Path>,
) -> Result<()> {
    let Program { run, body, .. } = program;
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
    let mut judged = |cases, crashed: Vec<&str>| run.judged(cases, crashed);
    lines::judge(&run.judge, TestId(test), &comparison, &mut judged).map(drop)
}
