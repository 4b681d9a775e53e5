//! A batch of expression cases: fold them, run them through every compiler on every target, and
//! hand over the tables.
//!
//! Compilers that share our rules are compared with the folder and with each other. One whose
//! `means` changes a test's claims is compared with those claims alone.

use crate::engine::cranelift::expressions;
use crate::engine::cranelift::sweep::{self, Folded, Swept};
use crate::engine::source::write::Subject;
use crate::engine::source::{Job, Pairing, own_claims};
use crate::engine::stretch::{self, Outcomes, Prepared};
use crate::engine::{Run, cranelift};
use crate::load::{Part, Way};
use crate::model::{Agreed, Arm, Cell, Claim, Panel, Result, Rows, Table, Variant};
use crate::model::{Skip, SkipReason};
use crate::plan::Stretch;
use rayon::prelude::*;

/// A harness takes a line of text for each case, at some microseconds a line under an emulator.
/// A sweep of more cases than this would take it minutes.
const LARGEST_SWEEP: u64 = 1 << 24;

/// How many cases of a sweep are listed at once: some tens of megabytes of outcomes.
const SWEPT_TOGETHER: u64 = 1 << 17;

/// What the folder makes of a stretch.
enum Claims {
    Listed(Vec<Claim>),
    Swept(Vec<Folded>),
}

pub(super) fn run(
    run: &Run,
    pairings: &[Pairing],
    number: usize,
    stretches: &[Stretch],
) -> Result<()> {
    // Only Cranelift's code can sweep. For other compilers, a small sweep becomes lists.
    let becomes_lists = |Stretch { part, .. }: &&Stretch| {
        let cases = part.range.end - part.range.start;
        !pairings.is_empty() && part.way != Way::Listed && cases <= LARGEST_SWEEP
    };
    let (small_sweeps, mut rest): (Vec<_>, Vec<_>) = stretches.iter().partition(becomes_lists);
    if !run.settings.compilers.cranelift {
        for sweep in rest.extract_if(.., |stretch| stretch.part.way != Way::Listed) {
            let (first, cases, absent) = (sweep.cases.start, sweep.rows(), unswept(pairings));
            let agreed =
                Agreed { first, cases, traps: 0, claimed: true, variants: Vec::new(), absent };
            run.agreed(sweep.test, &agreed);
        }
    }
    check(run, pairings, &number.to_string(), &rest, &run.settings.selection.arms)?;
    let groups = lists(&small_sweeps).into_iter().enumerate();
    groups.take_while(|_| !run.monitor.stop_if_over_budget()).try_for_each(|(place, group)| {
        let name = format!("{number}-sweep{place}");
        check(run, pairings, &name, &Vec::from_iter(&group), &[Arm::Runtime])
    })
}

/// Sweeps as listed stretches, in groups that run together.
fn lists(sweeps: &[&Stretch]) -> Vec<Vec<Stretch>> {
    let (mut groups, mut rows) = (Vec::<Vec<Stretch>>::new(), SWEPT_TOGETHER);
    for sweep in sweeps {
        for first in sweep.cases.clone().step_by(SWEPT_TOGETHER as usize) {
            let piece = Stretch {
                test: sweep.test,
                body: sweep.body.clone(),
                cases: first..sweep.cases.end.min(first + SWEPT_TOGETHER),
                part: Part { way: Way::Listed, ..sweep.part.clone() },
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
    groups
}

/// The skip of each compiler file, for a sweep that is too large to list.
fn unswept(pairings: &[Pairing]) -> Vec<(Variant, Cell)> {
    let skip = |Pairing { compiler, site, .. }: &Pairing| {
        let detail = format!("{} takes no sweep of more than {LARGEST_SWEEP} cases", compiler.name);
        let variant =
            Variant { site: site.clone(), arm: Some(Arm::Runtime), opt: None, detail: None };
        (variant, Cell::Skipped(Skip::new(SkipReason::Unsupported, detail)))
    };
    pairings.iter().map(skip).collect()
}

/// `name` is for `--keep`.
fn check(
    run: &Run,
    pairings: &[Pairing],
    name: &str,
    stretches: &[&Stretch],
    arms: &[Arm],
) -> Result<()> {
    let fold = |&stretch: &_| {
        let prepared = Prepared::new(stretch, arms);
        let claims = match prepared.is_listed() {
            true => Claims::Listed(stretch::claims_in_budget(run, &prepared)?),
            false => Claims::Swept(sweep::fold(run, stretch, &prepared.operands)?),
        };
        Ok((prepared, claims))
    };
    // Of several errors, the first stretch's is reported, whichever thread met its own first.
    let folded = Vec::from_par_iter(stretches.par_iter().map(fold));
    let (prepared, claims): (Vec<_>, Vec<_>) = folded.into_iter().collect::<Result<_>>()?;

    let mut of_files = through_files(run, pairings, name, &prepared)?;
    let targets = match run.settings.compilers.cranelift {
        true => cranelift::targets(run.settings),
        false => Vec::new(),
    };
    let mut of_cranelift = run.workers.jobs(&targets, |target| {
        expressions::run(run, name, target, &prepared).map(Vec::into_iter)
    })?;

    let mut tables = Vec::new();
    for (prepared, claims) in prepared.into_iter().zip(claims) {
        let (mut own, mut swept) = (Outcomes::default(), Vec::new());
        for results in of_cranelift.iter_mut().filter_map(Iterator::next) {
            own.append(results.listed);
            swept.extend(results.swept);
        }
        match claims {
            Claims::Swept(folded) => {
                let absent = unswept(pairings).into_iter();
                swept.extend(absent.map(|(variant, cell)| Swept::absent(variant, cell)));
                sweep::judge(run, &prepared, &folded, &swept)?;
            }
            Claims::Listed(claims) => {
                let others = of_files.iter_mut().filter_map(|(it, all)| Some((*it, all.next()?)));
                let test = prepared.stretch.test;
                tables.push((test, table(run, prepared, claims, own, others.collect())?));
            }
        }
    }
    tables.into_par_iter().for_each(|(test, table)| run.table(test, &table));
    Ok(())
}

/// For each compiler file, target and level: the outcomes of each listed stretch.
fn through_files<'a>(
    run: &'a Run,
    pairings: &'a [Pairing],
    name: &str,
    prepared: &[Prepared],
) -> Result<Vec<(&'a Pairing, std::vec::IntoIter<Outcomes>)>> {
    let listed = prepared.iter().filter(|it| it.is_listed() && !pairings.is_empty());
    let subjects = Vec::from_iter(listed.map(|Prepared { stretch, operands, .. }| {
        Subject::new(stretch.test, &stretch.body.program, operands, stretch.rows() as usize)
    }));
    let Some(Prepared { arms, .. }) = prepared.first() else { return Ok(Vec::new()) };
    let jobs = pairings.iter().flat_map(|pairing| {
        pairing.levels(run).into_iter().map(move |opt| Job { run, pairing, opt })
    });
    // The slower level starts first, so that the cores finish together.
    let mut jobs = Vec::from_iter(jobs.enumerate());
    jobs.sort_by_key(|(_, job)| std::cmp::Reverse(job.opt));
    let mut done = run.workers.jobs(&jobs, |(place, job)| {
        Ok((*place, (job.pairing, job.run(name, &subjects, arms)?.into_iter())))
    })?;
    done.sort_by_key(|(place, _)| *place);
    Ok(done.into_iter().map(|(_, outcomes)| outcomes).collect())
}

/// `own` is Cranelift's. The `others` of one compiler stand together.
fn table(
    run: &Run,
    Prepared { stretch, operands, .. }: Prepared,
    claims: Vec<Claim>,
    own: Outcomes,
    others: Vec<(&Pairing, Outcomes)>,
) -> Result<Table> {
    let (mut panels, mut proofs) = (vec![Panel { claims, columns: own.columns }], own.proofs);
    let mut others = others.into_iter().peekable();
    for compiler in &run.settings.compilers.files {
        let mut place = 0;
        if let Some(claims) = own_claims(run, compiler, stretch, &operands, &panels[0].claims)? {
            place = panels.len();
            panels.push(Panel { claims, columns: Vec::new() });
        }
        while let Some((_, its)) = others.next_if(|(it, _)| it.compiler.name == compiler.name) {
            panels[place].columns.extend(its.columns);
            proofs.extend(its.proofs);
        }
    }
    if panels.len() > 1 && panels[0].columns.is_empty() {
        panels.remove(0);
    }
    Ok(Table { first: stretch.cases.start, rows: Rows::Operands(operands), panels, proofs })
}
