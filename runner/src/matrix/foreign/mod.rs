//! A batch of expression cases, in a run that has compilers other than Cranelift.
//!
//! Compilers that share our rules are compared with the folder and with each other. One whose
//! `means` changes a test's claims is compared with those claims alone.

mod checks;
mod job;

pub use checks::{CheckCounts, count_checks};

use super::expr::{self, Claims, Harvest, Prepared};
use super::sweep::{self, Swept};
use super::{Run, Settings, Workers, cranelift};
use crate::build::foreign::{Bench, Subject};
use crate::load::Way;
use crate::load::compiler::{Compiler, Meaning};
use crate::model::{
    Agreed, Arm, Cell, Claim, Column, Error, Opt, Panel, Result, Rows, Site, Skip, SkipReason,
    Table, Variant,
};
use crate::plan::{Batch, Stretch};
use crate::process::Monitor;
use crate::target::{Launcher, Need, Selected, Unavailable};
use rayon::prelude::*;
use std::sync::Arc;

/// A harness takes a line of text for each case, at some microseconds a line under an emulator.
/// A sweep of more cases than this would take it minutes.
const LARGEST_SWEEP: u64 = 1 << 24;

/// How many cases of a sweep are listed at once: some tens of megabytes of outcomes.
const SWEPT_TOGETHER: u64 = 1 << 17;

/// A compiler on a target.
pub(super) struct Pairing {
    compiler: Arc<Compiler>,
    selected: Selected,
    site: Arc<Site>,
    launcher: Result<Arc<Launcher>, Arc<Skip>>,
}

/// Refuses a compiler that is missing for a target that has to run.
pub(super) fn pairings(
    settings: &Settings,
    monitor: &Monitor,
    workers: &Workers,
) -> Result<Vec<Pairing>> {
    let pairs = settings
        .compilers
        .files
        .iter()
        .flat_map(|compiler| settings.targets.iter().map(move |selected| (compiler, selected)));
    workers.each(&Vec::from_iter(pairs), |&(compiler, selected)| {
        let target = &selected.target;
        let (launcher, version) = match target.launcher(&[], settings.emulate, monitor) {
            Err(why) => (Err(why.into_skip(target, selected.need)?), String::new()),
            Ok(launcher) => {
                match Bench::new(compiler, target, &launcher, None, monitor)?.version()? {
                    Ok(version) => (Ok(launcher), version),
                    Err(why) => (Err(missing(compiler, selected, why)?), String::new()),
                }
            }
        };
        let site = Site {
            compiler: Some(compiler.name.clone()),
            compiler_version: version,
            ..target.site(launcher.as_ref().ok().map(|launcher| &launcher.host))
        };
        Ok(Pairing {
            compiler: compiler.clone(),
            selected: selected.clone(),
            site: Arc::new(site),
            launcher,
        })
    })
}

/// Says so if some tests take no compiler file.
pub(super) fn passed_over(settings: &Settings, batches: &[Batch]) -> Option<String> {
    let names =
        Vec::from_iter(settings.compilers.files.iter().map(|compiler| compiler.name.as_str()))
            .join(", ");
    let some = !names.is_empty() && batches.iter().any(|batch| !matches!(batch, Batch::Expr(_)));
    some.then(|| {
        format!("`.clif` files and program sets through {names}: --compiler is for expression sets")
    })
}

/// Notes something that holds of a compiler, and so of no one test.
fn left_unchecked(run: &Run, what: String) {
    run.left_unchecked(usize::MAX, what);
}

fn missing(compiler: &Compiler, selected: &Selected, why: Unavailable) -> Result<Arc<Skip>> {
    match selected.need {
        Need::Required => Err(Error::new(format!(
            "cannot use {} on {}: {why}",
            compiler.name, selected.target.name
        ))),
        Need::IfAvailable => Ok(why.skip),
    }
}

impl Pairing {
    /// The chosen levels that the compiler has. One that names none is built once.
    fn levels(&self, run: &Run) -> Vec<Option<Opt>> {
        match self.compiler.opts.is_empty() {
            true => vec![None],
            false => run.settings.opts.iter().copied().map(Some).collect(),
        }
    }
}

pub(super) fn run(run: &Run, number: usize, stretches: &[Stretch]) -> Result<()> {
    let (listed, swept): (Vec<_>, Vec<_>) =
        stretches.iter().partition(|stretch| stretch.part.way == Way::Listed);
    let (small, large): (Vec<_>, Vec<_>) = swept
        .into_iter()
        .partition(|stretch| stretch.part.range.end - stretch.part.range.start <= LARGEST_SWEEP);
    list(run, &number.to_string(), &listed, &run.settings.selection.arms)?;

    let (mut groups, mut rows) = (Vec::<Vec<Stretch>>::new(), SWEPT_TOGETHER);
    for stretch in small {
        for first in stretch.cases.clone().step_by(SWEPT_TOGETHER as usize) {
            let cases = first..stretch.cases.end.min(first + SWEPT_TOGETHER);
            let piece = Stretch {
                test: stretch.test,
                body: stretch.body.clone(),
                cases,
                part: stretch.part.clone(),
            };
            rows += piece.rows();
            match groups.last_mut().filter(|_| rows <= SWEPT_TOGETHER) {
                Some(group) => group.push(piece),
                None => {
                    rows = piece.rows();
                    groups.push(vec![piece]);
                }
            }
        }
    }
    for (place, group) in groups.iter().enumerate().take_while(|_| !run.monitor.over_budget()) {
        list(run, &format!("{number}-sweep{place}"), &Vec::from_iter(group), &[Arm::Runtime])?;
    }
    large.into_iter().try_for_each(|stretch| skip_sweep(run, number, stretch))
}

/// Leaves a sweep to Cranelift, if that was chosen.
fn skip_sweep(run: &Run, number: usize, stretch: &Stretch) -> Result<()> {
    let absent = run.pairings.iter().map(|pairing| {
        let detail =
            format!("{} takes no sweep of more than {LARGEST_SWEEP} cases", pairing.compiler.name);
        let variant = Variant {
            site: pairing.site.clone(),
            arm: Some(Arm::Runtime),
            opt: None,
            detail: None,
        };
        (variant, Cell::Skipped(Skip::new(SkipReason::Unsupported, detail)))
    });
    if !run.settings.compilers.cranelift {
        let (first, cases) = (stretch.cases.start, stretch.rows());
        run.agreed(
            stretch.test,
            &Agreed {
                first,
                cases,
                traps: 0,
                claimed: true,
                variants: Vec::new(),
                absent: absent.collect(),
            },
        );
        return Ok(());
    }
    let prepared = [expr::prepare(run, stretch)?];
    let harvests = run.workers.jobs(&run.targets(), |target| {
        cranelift::run(run, &number.to_string(), target, &prepared)
    })?;
    let swept = harvests.into_iter().flatten().flat_map(|harvest| harvest.sweeps);
    let swept: Vec<_> =
        swept.chain(absent.map(|(variant, cell)| Swept::absent(variant, cell))).collect();
    let Claims::Swept(folded) = &prepared[0].claims else {
        unreachable!("the stretch is a sweep's")
    };
    sweep::judge(run, &prepared[0], folded, &swept)
}

/// Runs cases one by one, whatever their way.
fn list(run: &Run, name: &str, stretches: &[&Stretch], arms: &[Arm]) -> Result<()> {
    if stretches.is_empty() {
        return Ok(());
    }
    let prepare = |&stretch: &_| {
        let (stretch, mut operands): (&Stretch, _) = (stretch, Vec::new());
        stretch.body.cases.fill(stretch.cases.clone(), &mut operands);
        let claims = Claims::Listed(expr::claims(run, stretch, stretch.cases.clone(), &operands)?);
        Ok(Prepared { stretch, operands, claims, arms })
    };
    let prepared = stretches
        .par_iter()
        .map(prepare)
        .collect::<Vec<_>>()
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    let subjects: Vec<_> = (prepared.iter())
        .map(|Prepared { stretch, operands, .. }| {
            Subject::new(stretch.test, &stretch.body.program, operands, stretch.rows() as usize)
        })
        .collect();

    // The slower level starts first, so that the cores finish together.
    let mut jobs: Vec<_> = (run.pairings.iter())
        .flat_map(|pairing| {
            pairing.levels(run).into_iter().map(move |opt| job::Job { run, pairing, opt })
        })
        .enumerate()
        .collect();
    jobs.sort_by_key(|(_, job)| std::cmp::Reverse(job.opt));
    let mut reaped = run.workers.jobs(&jobs, |(place, job)| {
        Ok((*place, job.pairing, job.run(name, &subjects, arms)?.into_iter()))
    })?;
    reaped.sort_by_key(|(place, ..)| *place);
    let targets = if run.settings.compilers.cranelift { run.targets() } else { Vec::new() };
    let mut own = run.workers.jobs(&targets, |target| {
        cranelift::run(run, name, target, &prepared).map(Vec::into_iter)
    })?;

    for Prepared { stretch, operands, claims, .. } in prepared {
        let Claims::Listed(claims) = claims else { unreachable!("they were listed above") };
        let (mut panels, mut proofs) = (vec![Panel { claims, columns: Vec::new() }], Vec::new());
        let mut add = |panel: &mut Vec<Column>, harvest: Option<Harvest>| {
            let harvest = harvest.expect("a job gives a harvest for each stretch");
            panel.extend(harvest.columns);
            proofs.extend(harvest.proofs);
        };
        own.iter_mut().for_each(|harvests| add(&mut panels[0].columns, harvests.next()));
        for compiler in &run.settings.compilers.files {
            let place = match own_claims(run, compiler, stretch, &operands, &panels[0].claims)? {
                Some(claims) => {
                    panels.push(Panel { claims, columns: Vec::new() });
                    panels.len() - 1
                }
                None => 0,
            };
            let its = reaped
                .iter_mut()
                .filter(|(_, pairing, _)| Arc::ptr_eq(&pairing.compiler, compiler));
            its.for_each(|(.., harvests)| add(&mut panels[place].columns, harvests.next()));
        }
        if panels.len() > 1 && panels[0].columns.is_empty() {
            panels.remove(0);
        }
        run.table(
            stretch.test,
            &Table { first: stretch.cases.start, rows: Rows::Operands(operands), panels, proofs },
        );
    }
    Ok(())
}

/// The claims of a compiler's own rules, unless those are ours here.
fn own_claims(
    run: &Run,
    compiler: &Compiler,
    stretch: &Stretch,
    operands: &[u128],
    ours: &[Claim],
) -> Result<Option<Vec<Claim>>> {
    match compiler.meaning(&stretch.body.program) {
        Meaning::Ours => Ok(None),
        Meaning::Unclaimed => {
            left_unchecked(
                run,
                format!(
                    "the values of operators that {} marks `agree`: they only had to match",
                    compiler.name
                ),
            );
            Ok(Some(vec![Claim::default(); ours.len()]))
        }
        Meaning::Own(program) => {
            let mut claims =
                expr::claims_of(run, stretch, &program, stretch.cases.clone(), operands)?;
            // A result was written under our rules, and does not bind where the language's differ.
            claims
                .iter_mut()
                .zip(ours)
                .filter(|(own, ours)| own.computed != ours.computed)
                .for_each(|(own, _)| own.written = None);
            Ok((claims != ours).then_some(claims))
        }
    }
}
