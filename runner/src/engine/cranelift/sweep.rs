//! Judges a sweep by its digests, and lists only the blocks in which some digest differs.

use super::execute::execute;
use crate::engine::Run;
use crate::engine::cranelift::codegen::Object;
use crate::engine::cranelift::expr::sweep::{self as code, Answer, BLOCK, Operands, Sweep};
use crate::engine::stretch::{self, Prepared};
use crate::fold::digest::{Digest, count_traps};
use crate::fold::{Folder, Lanes};
use crate::load::Way;
use crate::model::{
    Agreed, Cell, Claim, Column, Error, Outcome, Panel, Result, Rows, Table, Variant,
};
use crate::plan::Stretch;
use crate::record::Entry;
use crate::target::{Launcher, Target};
use rayon::prelude::*;
use std::mem::discriminant;
use std::ops::Range;
use std::sync::Arc;

/// How many differing blocks are listed by one process: some 250,000 outcomes.
const LISTED_TOGETHER: usize = 128;

/// What the folder makes of a block.
pub struct Folded {
    digest: Digest,
    traps: u64,
}

/// All that it takes to run blocks again.
pub struct Code {
    pub sweep: Sweep,
    pub object: Object,
    pub target: Arc<Target>,
    pub launcher: Arc<Launcher>,
}

/// One variant's run of a stretch.
pub struct Swept {
    variant: Variant,
    answers: Answers,
}

enum Answers {
    /// A cell for each block: its digest, or how the call failed.
    Blocks(Vec<Cell>, Box<Code>),
    /// No block ran, for this reason.
    None(Cell),
}

impl Swept {
    /// Takes its entry's results, if it had an entry.
    pub fn ran(
        variant: Variant,
        code: Code,
        results: &mut impl Iterator<Item = Vec<Cell>>,
    ) -> Self {
        match &code.sweep.function {
            Ok(_) => Self {
                variant,
                answers: Answers::Blocks(results.next().unwrap_or_default(), Box::new(code)),
            },
            Err(message) => Self::absent(variant, Cell::Ran(Outcome::Compile(message.clone()))),
        }
    }

    pub fn absent(variant: Variant, cell: Cell) -> Self {
        Self { variant, answers: Answers::None(cell) }
    }

    fn answer(&self, block: usize) -> &Cell {
        match &self.answers {
            Answers::Blocks(cells, _) => cells.get(block).unwrap_or(&Cell::NotRun),
            Answers::None(cell) => cell,
        }
    }

    fn agrees(&self, block: usize, folded: &[Folded]) -> bool {
        matches!(self.answer(block), Cell::Ran(Outcome::Value(output)) if code::digest(output) == folded[block].digest)
    }

    fn differs(&self, block: usize, folded: &[Folded]) -> bool {
        matches!(self.answer(block), Cell::Ran(_)) && !self.agrees(block, folded)
    }
}

pub fn operands<'a>(stretch: &Stretch, table: &'a [u128]) -> Operands<'a> {
    match stretch.part.way {
        Way::Counted => Operands::Counted(stretch.cases.start - stretch.part.range.start),
        _ => Operands::Drawn(table),
    }
}

/// The rows of a stretch that one of its blocks covers.
fn rows(stretch: &Stretch, block: usize) -> Range<u64> {
    let first = block as u64 * BLOCK;
    first..stretch.rows().min(first + BLOCK)
}

pub fn blocks(stretch: &Stretch) -> impl ExactSizeIterator<Item = Range<u64>> {
    (0..stretch.rows().div_ceil(BLOCK) as usize).map(|block| rows(stretch, block))
}

/// The operands and the claims of a block's cases, one by one.
fn listed_claims(
    run: &Run,
    stretch: &Stretch,
    block: usize,
) -> Result<(u64, Vec<u128>, Vec<Claim>)> {
    let rows = rows(stretch, block);
    let cases = stretch.cases.start + rows.start..stretch.cases.start + rows.end;
    let mut operands = Vec::new();
    stretch.body.cases.fill(cases.clone(), &mut operands);
    let claims = stretch::claims(run, stretch, cases.clone(), &operands)?;
    Ok((cases.start, operands, claims))
}

/// Folds every block, or the first few if the budget runs out.
pub fn fold(run: &Run, stretch: &Stretch, table: &[u128]) -> Result<Vec<Folded>> {
    let program = run.settings.tamper.folded(&stretch.body.program);
    let types: Vec<_> = program.inputs().map(|(_, ty)| ty).collect();
    let fields = code::counter_fields(&program);
    let room = || {
        (Folder::new(&program), vec![Lanes::default(); types.len()], Lanes::default(), Vec::new())
    };
    let folded = (0..blocks(stretch).len()).into_par_iter().map_init(
        room,
        |(folder, inputs, values, traps), block| {
            if run.monitor.stop_if_over_budget() {
                return Ok(None);
            }
            let rows = rows(stretch, block);
            for (place, lanes) in inputs.iter_mut().enumerate() {
                if let Operands::Counted(first) = operands(stretch, table) {
                    lanes.count(
                        first + rows.start..first + rows.end,
                        types[place],
                        fields[place].1,
                    );
                    continue;
                }
                lanes.low.clear();
                lanes.high.clear();
                let column = rows.clone().map(|row| table[row as usize * types.len() + place]);
                lanes.low.extend(column.clone().map(|bits| bits as u64));
                if types[place].bits() == 128 {
                    lanes.high.extend(column.map(|bits| (bits >> 64) as u64));
                }
            }
            if let Err(limit) =
                folder.block(inputs, (rows.end - rows.start) as usize, values, traps)
            {
                // Folding them one by one names the case.
                return Err(listed_claims(run, stretch, block)
                    .err()
                    .unwrap_or_else(|| Error::new(limit.to_string())));
            }
            Ok(Some(Folded {
                digest: Digest::of(stretch.cases.start + rows.start, values, traps),
                traps: count_traps(traps),
            }))
        },
    );
    folded.collect::<Vec<_>>().into_iter().map_while(Result::transpose).collect()
}

pub fn judge(run: &Run, prepared: &Prepared, folded: &[Folded], swept: &[Swept]) -> Result<()> {
    let stretch = prepared.stretch;
    run.record(stretch.test, stretch.cases.start, || {
        Entry::Folded(folded.iter().fold(Digest::default(), |sum, block| sum + block.digest))
    });
    let differs = |&block: &usize| swept.iter().any(|swept| swept.differs(block, folded));
    let (differing, agreeing): (Vec<_>, Vec<_>) = (0..folded.len()).partition(differs);

    let ran = |block| swept.iter().map(move |swept| matches!(swept.answer(block), Cell::Ran(_)));
    for blocks in
        agreeing.chunk_by(|&before, &block| before + 1 == block && ran(before).eq(ran(block)))
    {
        let (first, end) =
            (rows(stretch, blocks[0]).start, rows(stretch, blocks[blocks.len() - 1]).end);
        let traps = blocks.iter().map(|&block| folded[block].traps).sum();
        let first_case = stretch.cases.start + first;
        let mut agreed = Agreed {
            first: first_case,
            cases: end - first,
            traps,
            claimed: true,
            variants: Vec::new(),
            absent: Vec::new(),
        };
        for swept in swept {
            match swept.answer(blocks[0]) {
                Cell::Ran(_) => agreed.variants.push(swept.variant.clone()),
                absent => agreed.absent.push((swept.variant.clone(), absent.clone())),
            }
        }
        run.agreed(stretch.test, &agreed);
    }

    for blocks in differing.chunks(LISTED_TOGETHER) {
        if run.monitor.stop_if_over_budget() {
            let info = &run.infos[stretch.test];
            run.left_unchecked(stretch.test, format!(
                "blocks of {}::{} that differ from the folder's: the budget ran out before they were listed",
                info.set, info.name));
            break;
        }
        let listings =
            run.workers.jobs(swept, |swept| list(run, prepared, folded, swept, blocks))?;
        let mut listings: Vec<_> = listings.into_iter().map(Vec::into_iter).collect();
        let by_block: Vec<Vec<_>> = blocks
            .iter()
            .map(|_| listings.iter_mut().filter_map(Iterator::next).collect())
            .collect();
        by_block.into_par_iter().zip(blocks).try_for_each(|(listed, &block)| {
            let (first, operands, claims) = listed_claims(run, stretch, block)?;
            let column = |(swept, listed): (&Swept, _)| Column {
                variant: swept.variant.clone(),
                cells: cells(swept, block, folded, listed, &claims),
            };
            let columns = swept.iter().zip(listed).map(column).collect();
            let panels = vec![Panel { claims, columns }];
            run.table(
                stretch.test,
                &Table { first, rows: Rows::Operands(operands), panels, proofs: Vec::new() },
            );
            Ok(())
        })?;
    }
    Ok(())
}

/// For each of `blocks`, a cell for each case if this variant differs there and has code to run.
fn list(
    run: &Run,
    prepared: &Prepared,
    folded: &[Folded],
    swept: &Swept,
    blocks: &[usize],
) -> Result<Vec<Option<Vec<Cell>>>> {
    let stretch = prepared.stretch;
    let Answers::Blocks(_, code) = &swept.answers else { return Ok(vec![None; blocks.len()]) };
    // A call that crashed or hung is repeated case by case, to find the ones that do.
    let calls = |&block: &usize| match swept.answer(block) {
        _ if !swept.differs(block, folded) => None,
        Cell::Ran(Outcome::Value(_)) => Some(vec![rows(stretch, block)]),
        _ => Some(rows(stretch, block).map(|row| row..row + 1).collect()),
    };
    let calls: Vec<Option<Vec<_>>> = blocks.iter().map(calls).collect();
    let entry = |calls: &Vec<_>| {
        code.sweep.entry(
            0,
            stretch.cases.start,
            operands(stretch, &prepared.operands),
            calls,
            Answer::Listing,
        )
    };
    let entries: Vec<_> = calls.iter().flatten().filter_map(entry).collect();
    if entries.is_empty() {
        return Ok(vec![None; blocks.len()]);
    }
    let objects = std::slice::from_ref(&code.object);
    let mut results =
        execute(run, &code.target, &code.launcher, None, objects, &entries)?.into_iter();
    let spread = |(rows, cell): (Range<u64>, Cell)| {
        let count = (rows.end - rows.start) as usize;
        let first_run = swept.answer((rows.start / BLOCK) as usize);
        match (cell, first_run) {
            (Cell::Ran(Outcome::Value(again)), Cell::Ran(Outcome::Value(first)))
                if code::digest(&again) != code::digest(first) =>
            {
                vec![
                    Cell::Ran(Outcome::Nondeterministic(
                        "its block gave two digests in two runs".into()
                    ));
                    count
                ]
            }
            (Cell::Ran(Outcome::Value(output)), _) => {
                code::listing(&output, count).into_iter().map(Cell::Ran).collect()
            }
            (other, _) => vec![other; count],
        }
    };
    Ok(calls
        .into_iter()
        .map(|calls| Some(calls?.into_iter().zip(results.next()?).flat_map(spread).collect()))
        .collect())
}

fn cells(
    swept: &Swept,
    block: usize,
    folded: &[Folded],
    listed: Option<Vec<Cell>>,
    claims: &[Claim],
) -> Vec<Cell> {
    let claimed =
        || claims.iter().map(|claim| claim.computed.clone().map_or(Cell::NotRun, Cell::Ran));
    match (listed, swept.answer(block)) {
        (None, _) if swept.agrees(block, folded) => claimed().collect(),
        (None, cell) => vec![cell.clone(); claims.len()],
        (Some(mut cells), first_run) => {
            if let Cell::Ran(first_run) = first_run {
                let all_right = cells.iter().cloned().eq(claimed());
                keep_first_run(&mut cells, first_run, all_right);
            }
            cells
        }
    }
}

/// A block's listing must not erase what went wrong in its first run and did not happen again.
fn keep_first_run(cells: &mut [Cell], first_run: &Outcome, all_right: bool) {
    let block = format!("the block of {} cases from this one on", cells.len());
    let alike = |cell: &Cell| matches!(cell, Cell::Ran(again) if discriminant(again) == discriminant(first_run));
    let unreached = cells.iter().position(|cell| *cell == Cell::NotRun);
    let (place, outcome) = match (first_run, unreached) {
        (Outcome::Value(_), _) if all_right => {
            let why = format!("{block} has a wrong digest, and each case is right");
            (0, Outcome::StateDependent(why.into()))
        }
        (Outcome::Value(_), _) => return,
        _ if !all_right && cells.iter().any(alike) => return,
        // A bound kept the second run from finding the case.
        (fault, Some(place)) => (place, fault.clone()),
        (_, None) => {
            let why = format!("{block} did not finish, and each case does alone");
            (0, Outcome::StateDependent(why.into()))
        }
    };
    cells[place] = Cell::Ran(outcome);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_of_a_block_survives_a_listing_that_has_only_other_differences() {
        let (value, crash) = (Cell::Ran(Outcome::value(1)), Outcome::Crash("SIGSEGV".into()));
        let crashed = Cell::Ran(crash.clone());
        let kept = |last: &Cell| {
            let mut cells = [value.clone(), last.clone()];
            keep_first_run(&mut cells, &crash, false);
            cells
        };
        assert!(matches!(kept(&value)[0], Cell::Ran(Outcome::StateDependent(_))));
        assert_eq!(kept(&Cell::NotRun), [value.clone(), crashed.clone()]);
        assert_eq!(kept(&crashed), [value.clone(), crashed.clone()]);
    }
}
