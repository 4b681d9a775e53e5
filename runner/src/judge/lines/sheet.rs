//! Gathers cases, one after another, into the tables and counts that the judge takes.

use super::{Cases, Side};
use crate::model::{Agreed, Cell, Claim, Column, Label, Outcome, Panel, Rows, Table, Variant};

/// A table is handed over when it has so many rows, or so many bytes of values.
const TABLE_ROWS: usize = 1 << 10;
const TABLE_BYTES: usize = 4 << 20;

/// For so many tables every case keeps its exact place. In later ones, which no report shows the
/// start of, shared lines are counted after the table that they interrupt instead of ending it.
const EXACT_TABLES: u64 = 1 << 10;

pub(super) struct Sheet<'a> {
    sides: &'a [(Variant, Side)],
    sink: &'a mut dyn FnMut(Cases),
    /// Which sides have outcomes in the cases that are held.
    present: Vec<bool>,
    is_claimed: bool,
    labels: Vec<Label>,
    claims: Vec<Claim>,
    cells: Vec<Vec<Cell>>,
    bytes: usize,
    /// Shared lines that follow the rows.
    shared: u64,
    /// Cases and tables handed over.
    cases: u64,
    tables: u64,
}

impl<'a> Sheet<'a> {
    pub fn new(
        sides: &'a [(Variant, Side)],
        is_claimed: bool,
        sink: &'a mut dyn FnMut(Cases),
    ) -> Self {
        Self {
            sides,
            sink,
            present: vec![false; sides.len()],
            is_claimed,
            labels: Vec::new(),
            claims: Vec::new(),
            cells: vec![Vec::new(); sides.len()],
            bytes: 0,
            shared: 0,
            cases: 0,
            tables: 0,
        }
    }

    /// How many cases it has been given.
    pub fn cases(&self) -> u64 {
        self.cases + self.labels.len() as u64 + self.shared
    }

    pub fn shared(&mut self, lines: u64, present: impl Iterator<Item = bool> + Clone) {
        self.seat(present);
        self.shared += lines;
    }

    /// A side without an outcome takes no part in the case. `bytes` is the size of the values.
    pub fn row(
        &mut self,
        label: Label,
        claim: Claim,
        outcomes: &mut [Option<Outcome>],
        bytes: usize,
    ) {
        self.seat(outcomes.iter().map(Option::is_some));
        if self.shared > 0 && self.tables < EXACT_TABLES {
            self.flush();
        }
        self.bytes += bytes + label.text.len();
        self.labels.push(label);
        self.claims.push(claim);
        for (cells, outcome) in self.cells.iter_mut().zip(outcomes) {
            cells.extend(outcome.take().map(Cell::Ran));
        }
        if self.labels.len() >= TABLE_ROWS || self.bytes >= TABLE_BYTES {
            self.flush();
        }
    }

    fn seat(&mut self, present: impl Iterator<Item = bool> + Clone) {
        if !present.clone().eq(self.present.iter().copied()) {
            self.flush();
            self.present = present.collect();
        }
    }

    pub fn flush(&mut self) {
        let absent = self.sides.iter().filter_map(|(variant, side)| match side {
            Side::Absent(cell) => Some((variant.clone(), cell.clone())),
            _ => None,
        });
        let rows = self.labels.len();
        if rows > 0 {
            let ran = self.sides.iter().zip(&mut self.cells).filter(|(_, cells)| !cells.is_empty());
            let ran = ran.map(|((variant, _), cells)| Column {
                variant: variant.clone(),
                cells: std::mem::take(cells),
            });
            let absent =
                absent.clone().map(|(variant, cell)| Column { variant, cells: vec![cell; rows] });
            let panel = Panel {
                claims: std::mem::take(&mut self.claims),
                columns: ran.chain(absent).collect(),
            };
            let labels = Rows::Labels(std::mem::take(&mut self.labels));
            (self.sink)(Cases::Listed(&Table {
                first: self.cases,
                rows: labels,
                panels: vec![panel],
                proofs: Vec::new(),
            }));
            (self.cases, self.tables, self.bytes) = (self.cases + rows as u64, self.tables + 1, 0);
        }
        if self.shared > 0 {
            let ran = self.sides.iter().zip(&self.present).filter(|(_, present)| **present);
            (self.sink)(Cases::Agreed(&Agreed {
                first: self.cases,
                cases: self.shared,
                traps: 0,
                claimed: self.is_claimed,
                variants: ran.map(|((variant, _), _)| variant.clone()).collect(),
                absent: absent.collect(),
            }));
            self.cases += std::mem::take(&mut self.shared);
        }
    }
}
