//! A batch of expression cases: fold them, run them through every compiler on every target, and
//! hand over the tables.
//!
//! Compilers that share our rules are compared with the folder and with each other. One whose
//! `means` changes a test's claims is compared with those claims alone.

use crate::engine::cranelift::expressions;
use crate::engine::cranelift::sweep::{self, Swept};
use crate::engine::source::write::Subject;
use crate::engine::source::{Job, Pairing, own_claims};
use crate::engine::stretch::{self, Claims, Harvest, Prepared};
use crate::engine::{Run, cranelift};
use crate::load::Way;
use crate::model::{
    Agreed, Arm, Cell, Column, Panel, Result, Rows, Skip, SkipReason, Table, Variant,
};
use crate::plan::Stretch;
use rayon::prelude::*;

/// A harness takes a line of text for each case, at some microseconds a line under an emulator.
/// A sweep of more cases than this would take it minutes.
const LARGEST_SWEEP: u64 = 1 << 24;

/// How many cases of a sweep are listed at once: some tens of megabytes of outcomes.
const SWEPT_TOGETHER: u64 = 1 << 17;

pub(super) fn run(
    run: &Run,
    pairings: &[Pairing],
    number: usize,
    stretches: &[Stretch],
) -> Result<()> {
    if !run.settings.compilers.files.is_empty() {
        return with_compilers(run, pairings, number, stretches);
    }
    let prepared: Vec<_> =
        stretches.par_iter().map(|stretch| stretch::prepare(run, stretch)).collect();
    let prepared = prepared.into_iter().collect::<Result<Vec<_>>>()?;
    let harvests = run.workers.jobs(&cranelift::targets(run.settings), |target| {
        expressions::run(run, &number.to_string(), target, &prepared)
    })?;

    let mut by_target: Vec<_> = harvests.into_iter().map(Vec::into_iter).collect();
    let mut tables = Vec::new();
    for prepared in prepared {
        let mut all = Harvest::default();
        for harvest in by_target.iter_mut().filter_map(Iterator::next) {
            all.columns.extend(harvest.columns);
            all.proofs.extend(harvest.proofs);
            all.sweeps.extend(harvest.sweeps);
        }
        match prepared.claims {
            Claims::Swept(ref folded) => sweep::judge(run, &prepared, folded, &all.sweeps)?,
            Claims::Listed(claims) => {
                let panels = vec![Panel { claims, columns: all.columns }];
                let Stretch { test, cases, .. } = prepared.stretch;
                tables.push((
                    *test,
                    Table {
                        first: cases.start,
                        rows: Rows::Operands(prepared.operands),
                        panels,
                        proofs: all.proofs,
                    },
                ));
            }
        }
    }
    tables.into_par_iter().for_each(|(test, table)| run.table(test, &table));
    Ok(())
}

fn with_compilers(
    run: &Run,
    pairings: &[Pairing],
    number: usize,
    stretches: &[Stretch],
) -> Result<()> {
    let (listed, swept): (Vec<_>, Vec<_>) =
        stretches.iter().partition(|stretch| stretch.part.way == Way::Listed);
    let (small, large): (Vec<_>, Vec<_>) = swept
        .into_iter()
        .partition(|stretch| stretch.part.range.end - stretch.part.range.start <= LARGEST_SWEEP);
    list(run, pairings, &number.to_string(), &listed, &run.settings.selection.arms)?;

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
        list(
            run,
            pairings,
            &format!("{number}-sweep{place}"),
            &Vec::from_iter(group),
            &[Arm::Runtime],
        )?;
    }
    large.into_iter().try_for_each(|stretch| skip_sweep(run, pairings, number, stretch))
}

/// Leaves a sweep to Cranelift, if that was chosen.
fn skip_sweep(run: &Run, pairings: &[Pairing], number: usize, stretch: &Stretch) -> Result<()> {
    let absent = pairings.iter().map(|pairing| {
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
    let prepared = [stretch::prepare(run, stretch)?];
    let harvests = run.workers.jobs(&cranelift::targets(run.settings), |target| {
        expressions::run(run, &number.to_string(), target, &prepared)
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
fn list(
    run: &Run,
    pairings: &[Pairing],
    name: &str,
    stretches: &[&Stretch],
    arms: &[Arm],
) -> Result<()> {
    if stretches.is_empty() {
        return Ok(());
    }
    let prepare = |&stretch: &_| {
        let (stretch, mut operands): (&Stretch, _) = (stretch, Vec::new());
        stretch.body.cases.fill(stretch.cases.clone(), &mut operands);
        let claims =
            Claims::Listed(stretch::claims(run, stretch, stretch.cases.clone(), &operands)?);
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
    let mut jobs: Vec<_> = (pairings.iter())
        .flat_map(|pairing| {
            pairing.levels(run).into_iter().map(move |opt| Job { run, pairing, opt })
        })
        .enumerate()
        .collect();
    jobs.sort_by_key(|(_, job)| std::cmp::Reverse(job.opt));
    let mut reaped = run.workers.jobs(&jobs, |(place, job)| {
        Ok((*place, job.pairing, job.run(name, &subjects, arms)?.into_iter()))
    })?;
    reaped.sort_by_key(|(place, ..)| *place);
    let targets = if run.settings.compilers.cranelift {
        cranelift::targets(run.settings)
    } else {
        Vec::new()
    };
    let mut own = run.workers.jobs(&targets, |target| {
        expressions::run(run, name, target, &prepared).map(Vec::into_iter)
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
            let its =
                reaped.iter_mut().filter(|(_, pairing, _)| pairing.compiler.name == compiler.name);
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
