//! A table with only the cells that differ from their neighbours, which is few of them.

use crate::model::{Cell, Claim, Column, Expected, Panel, Proof, Rows, Table, TestInfo, Variant};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packed {
    first: u64,
    rows: Rows,
    panels: Vec<PackedPanel>,
    proofs: Vec<Proof>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct PackedPanel {
    claims: Vec<Claim>,
    /// The rows where each column departs from the one before it, or the first from the claims.
    columns: Vec<(Variant, Vec<(usize, Cell)>)>,
}

impl Packed {
    pub fn new(table: &Table) -> Self {
        let pack = |panel: &Panel| {
            let claimed: Vec<_> = panel.claims.iter().map(claimed).collect();
            let before =
                [&claimed].into_iter().chain(panel.columns.iter().map(|column| &column.cells));
            let columns = panel.columns.iter().zip(before).map(|(column, before)| {
                let changes =
                    column.cells.iter().enumerate().filter(|&(row, cell)| *cell != before[row]);
                (column.variant.clone(), changes.map(|(row, cell)| (row, cell.clone())).collect())
            });
            PackedPanel { claims: panel.claims.clone(), columns: columns.collect() }
        };
        Self {
            first: table.first,
            rows: table.rows.clone(),
            panels: table.panels.iter().map(pack).collect(),
            proofs: table.proofs.clone(),
        }
    }

    /// `None` if its parts do not fit each other or the test.
    pub fn unpack(self, info: &TestInfo) -> Option<Table> {
        let rows = self.panels.first()?.claims.len();
        let fits = match &self.rows {
            Rows::Operands(all) => all.len() == rows * info.inputs.len(),
            Rows::Labels(all) => all.len() == rows,
        };
        let unpack = |PackedPanel { claims, columns }| {
            let mut cells: Vec<_> = claims.iter().map(claimed).collect();
            let columns = columns.into_iter().map(|(variant, changes)| {
                for (row, cell) in changes {
                    *cells.get_mut(row)? = cell;
                }
                Some(Column { variant, cells: cells.clone() })
            });
            let columns = columns.collect::<Option<_>>()?;
            (fits && claims.len() == rows).then_some(Panel { claims, columns })
        };
        let panels = self.panels.into_iter().map(unpack).collect::<Option<_>>()?;
        Some(Table { first: self.first, rows: self.rows, panels, proofs: self.proofs })
    }
}

fn claimed(claim: &Claim) -> Cell {
    match (&claim.computed, &claim.written) {
        (Some(outcome), _) | (None, Some(Expected::Is(outcome))) => Cell::Ran(outcome.clone()),
        _ => Cell::NotRun,
    }
}
