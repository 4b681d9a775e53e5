//! Lays the cases that several runs recorded for one test side by side.
//!
//! Runs cut a test into stretches in their own ways, so this walks them all in step, and judges
//! the longest stretch that lies within one of each.

use super::runs::Run;
use crate::fold::digest::Digest;
use crate::judge::{Judge, TestId};
use crate::model::{Agreed, Cell, Claim, Column, Outcome, Panel, Result, Rows, Table, TestInfo};
use crate::record::{Chunk, Entry, Record};
use std::ops::Range;

enum Stretch {
    Listed(Table),
    Agreed(Agreed),
}

impl Stretch {
    fn cases(&self) -> Range<u64> {
        match self {
            Self::Listed(table) => table.first..table.first.saturating_add(table.cases()),
            Self::Agreed(agreed) => agreed.first..agreed.first.saturating_add(agreed.cases),
        }
    }
}

/// One run's way through the test.
struct Cursor<'a> {
    run: &'a Run,
    chunks: std::vec::IntoIter<(&'a Record, Chunk)>,
    stretch: Option<Stretch>,
    folded: Option<Digest>,
    cases: u64,
    /// It is the first run, whose claims are the ones that hold.
    leads: bool,
}

impl Cursor<'_> {
    /// Moves on to the next stretch, and passes on what lies before it.
    fn advance(&mut self, judge: &Judge, test: TestId, info: &TestInfo) -> Result<()> {
        let end = self.stretch.take().map_or(0, |stretch| stretch.cases().end);
        for (record, chunk) in self.chunks.by_ref() {
            let stretch = match record.entry(chunk)? {
                Entry::Listed(packed) => {
                    let mut table = packed.unpack(info).ok_or_else(|| record.damaged())?;
                    let mut columns = table.panels.iter_mut().flat_map(|panel| &mut panel.columns);
                    columns.try_for_each(|column| self.run.rename(&mut column.variant))?;
                    Stretch::Listed(table)
                }
                Entry::Agreed(mut agreed) => {
                    let absent = agreed.absent.iter_mut().map(|(variant, _)| variant);
                    agreed
                        .variants
                        .iter_mut()
                        .chain(absent)
                        .try_for_each(|variant| self.run.rename(variant))?;
                    Stretch::Agreed(agreed)
                }
                Entry::SkippedClaim { skip, is_first } if self.leads => {
                    judge.skip_claim(test, skip, is_first);
                    continue;
                }
                Entry::Folded(digest) => {
                    self.folded = Some(self.folded.unwrap_or_default() + digest);
                    continue;
                }
                Entry::Doubt { target, why } => {
                    self.run.doubt(judge, test, target, why)?;
                    continue;
                }
                _ => continue,
            };
            let cases = stretch.cases();
            // A function without run lines gains a case where it fails to compile.
            if cases.start < end || Some(cases.end) > info.cases.map(|cases| cases.max(1)) {
                return Err(record.damaged());
            }
            self.cases += cases.end - cases.start;
            self.stretch = Some(stretch);
            break;
        }
        Ok(())
    }
}

/// Returns the folder's digest of the test's sweeps from each run that reached all of them.
pub(super) fn judge(
    judge: &Judge,
    test: TestId,
    info: &TestInfo,
    sources: &[(&Run, usize)],
) -> Result<Vec<Digest>> {
    let expected = |&(run, place): &(&Run, usize)| {
        run.records.iter().map(|record| record.header.tests[place].expected).sum::<u64>()
    };
    judge.expect(test, sources.iter().map(expected).max().unwrap_or(0));
    let cursor = |&(run, place): &(_, usize)| Cursor {
        run,
        chunks: Run::chunks(run, place).into_iter(),
        stretch: None,
        folded: None,
        cases: 0,
        leads: std::ptr::eq(run, sources[0].0),
    };
    let mut cursors: Vec<_> = sources.iter().map(cursor).collect();
    cursors.iter_mut().try_for_each(|cursor| cursor.advance(judge, test, info))?;

    let (mut done, mut judged) = (0, 0);
    loop {
        let ranges = cursors.iter().filter_map(|cursor| Some(cursor.stretch.as_ref()?.cases()));
        let Some(start) = ranges.clone().map(|cases| cases.start.max(done)).min() else { break };
        done = ranges
            .map(|cases| if cases.start > start { cases.start } else { cases.end })
            .min()
            .unwrap_or(start);
        judged += done - start;
        let stretches = cursors.iter_mut().filter_map(|cursor| cursor.stretch.as_mut());
        judge_together(
            judge,
            test,
            info,
            start..done,
            stretches.filter(|stretch| stretch.cases().start <= start).collect(),
        );
        for cursor in cursors.iter_mut().filter(|cursor| {
            cursor.stretch.as_ref().is_some_and(|stretch| stretch.cases().end == done)
        }) {
            cursor.advance(judge, test, info)?;
        }
    }
    for (cursor, source) in cursors.iter().zip(sources) {
        let missing = expected(source).min(judged).saturating_sub(cursor.cases);
        judge.cut_off(test, cursor.run.targets(), missing);
    }
    Ok(cursors
        .iter()
        .filter(|cursor| Some(cursor.cases) == info.cases)
        .filter_map(|cursor| cursor.folded)
        .collect())
}

/// `cases` lies within each of `stretches`.
fn judge_together(
    judge: &Judge,
    test: TestId,
    info: &TestInfo,
    cases: Range<u64>,
    stretches: Vec<&mut Stretch>,
) {
    let (mut joined, mut agreeing): (Option<Table>, Vec<&mut Agreed>) = (None, Vec::new());
    for stretch in stretches {
        match (stretch, &mut joined) {
            (Stretch::Agreed(agreed), _) => agreeing.push(agreed),
            (Stretch::Listed(table), None) => joined = Some(cut(table, info, &cases)),
            (Stretch::Listed(table), Some(joined)) => join(joined, cut(table, info, &cases)),
        }
    }
    let count = cases.end - cases.start;
    let traps = match &mut joined {
        Some(table) => {
            let Panel { claims, columns } = &mut table.panels[0];
            let claimed = |claim: &Claim| claim.computed.clone().map_or(Cell::NotRun, Cell::Ran);
            for agreed in &agreeing {
                let ran = agreed
                    .variants
                    .iter()
                    .map(|variant| (variant, claims.iter().map(claimed).collect()));
                let absent = agreed
                    .absent
                    .iter()
                    .map(|(variant, cell)| (variant, vec![cell.clone(); count as usize]));
                columns.extend(
                    ran.chain(absent)
                        .map(|(variant, cells)| Column { variant: variant.clone(), cells }),
                );
            }
            let traps = claims
                .iter()
                .filter(|claim| matches!(claim.computed, Some(Outcome::Trap(_))))
                .count();
            judge.table(test, table);
            traps as u64
        }
        None => {
            // An agreed stretch does not say where its traps are, so they count where it ends.
            let ending = agreeing.iter().filter(|agreed| agreed.first + agreed.cases == cases.end);
            let traps = ending.map(|agreed| agreed.traps).min().unwrap_or(0);
            let variants = agreeing.iter().flat_map(|agreed| &agreed.variants).cloned().collect();
            let absent = agreeing.iter().flat_map(|agreed| &agreed.absent).cloned().collect();
            judge.agreed(
                test,
                &Agreed {
                    first: cases.start,
                    cases: count,
                    traps,
                    claimed: true,
                    variants,
                    absent,
                },
            );
            traps
        }
    };
    agreeing.into_iter().for_each(|agreed| agreed.traps = agreed.traps.saturating_sub(traps));
}

/// Some of a table's rows. Its proofs go with its first.
fn cut(table: &mut Table, info: &TestInfo, cases: &Range<u64>) -> Table {
    let rows = (cases.start - table.first) as usize..(cases.end - table.first) as usize;
    let width = info.inputs.len();
    let panel = |panel: &Panel| Panel {
        claims: panel.claims[rows.clone()].to_vec(),
        columns: (panel.columns.iter())
            .map(|column| Column {
                variant: column.variant.clone(),
                cells: column.cells[rows.clone()].to_vec(),
            })
            .collect(),
    };
    Table {
        first: cases.start,
        rows: match &table.rows {
            Rows::Operands(all) => {
                Rows::Operands(all[rows.start * width..rows.end * width].to_vec())
            }
            Rows::Labels(all) => Rows::Labels(all[rows.clone()].to_vec()),
        },
        panels: table.panels.iter().map(panel).collect(),
        proofs: std::mem::take(&mut table.proofs),
    }
}

/// Outcomes of one compiler meet in one panel, under the earlier record's claims, so that two
/// releases that each agree with a folder of their own still have to agree with each other. A later
/// record's claim that says something else is kept too, or its folder's faults would vanish.
fn join(table: &mut Table, other: Table) {
    table.proofs.extend(other.proofs);
    for panel in other.panels {
        let compiled_alike = |ours: &Panel| {
            ours.columns.iter().any(|one| {
                panel
                    .columns
                    .iter()
                    .any(|other| one.variant.site.compiler == other.variant.site.compiler)
            })
        };
        match table
            .panels
            .iter_mut()
            .find(|ours| ours.claims == panel.claims || compiled_alike(ours))
        {
            Some(ours)
                if std::iter::zip(&ours.claims, &panel.claims).any(|(ours, theirs)| {
                    theirs.computed.is_some() && theirs.computed != ours.computed
                }) =>
            {
                ours.columns.extend(panel.columns.iter().cloned());
                table.panels.push(panel);
            }
            Some(ours) => ours.columns.extend(panel.columns),
            None => table.panels.push(panel),
        }
    }
}
