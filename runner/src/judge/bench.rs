//! Lays one row of a table out for judging, and writes it up as an example.

use super::known;
use super::row::{self, Finding, Given};
use crate::model::{Case, Cell, Example, Observed, Panel, Rows, Standing, Table, TestInfo};
use smallvec::SmallVec;

/// What is the same for every cell of a column.
pub(super) struct Heading {
    pub target: usize,
    /// The known differences that cover its variant.
    pub known: SmallVec<[usize; 2]>,
}

/// One case of one panel, and room for what is found about it.
#[derive(Default)]
pub(super) struct Bench<'a> {
    pub given: Vec<Given<'a>>,
    pub findings: Vec<Finding>,
}

impl<'a> Bench<'a> {
    pub fn judge(
        &mut self,
        info: &TestInfo,
        panel: &'a Panel,
        headings: &[Heading],
        rows: &Rows,
        row: usize,
    ) {
        self.given.clear();
        self.given.extend(panel.columns.iter().enumerate().filter_map(|(place, column)| {
            match &column.cells[row] {
                Cell::Ran(outcome) => Some((place, outcome)),
                _ => None,
            }
        }));
        let known = |(column, outcome): Given, kind| {
            headings[column].known.iter().copied().find(|&entry| {
                let entry = &info.known[entry];
                known::pins(entry, outcome, kind) && known::covers_case(entry, info, rows, row)
            })
        };
        row::judge(&panel.claims[row], &info.format, &self.given, known, &mut self.findings);
    }
}

pub(super) fn example(
    info: &TestInfo,
    table: &Table,
    panel: &Panel,
    headings: &[Heading],
    row: usize,
) -> Example {
    let mut bench = Bench::default();
    bench.judge(info, panel, headings, &table.rows, row);
    let mut outcomes: Vec<(usize, Observed)> = Vec::new();
    for (&(column, outcome), finding) in bench.given.iter().zip(&bench.findings) {
        let (target, variant) = (headings[column].target, panel.columns[column].variant.clone());
        let standing = match finding {
            Finding::Agrees => Standing::Agrees,
            Finding::Known(_) => Standing::Known,
            Finding::Differs(_) => Standing::Differs,
        };
        let alike = |(on, seen): &&mut (usize, Observed)| {
            *on == target && seen.outcome == *outcome && seen.standing == standing
        };
        match outcomes.iter_mut().find(alike) {
            Some((_, seen)) => seen.variants.push(variant),
            None => outcomes.push((
                target,
                Observed { variants: vec![variant], outcome: outcome.clone(), standing },
            )),
        }
    }
    outcomes.sort_by_key(|(target, _)| *target);
    let width = info.inputs.len();
    Example {
        index: table.first + row as u64,
        case: match &table.rows {
            Rows::Operands(all) => Case::Operands(all[row * width..][..width].to_vec()),
            Rows::Labels(all) => Case::Label(all[row].clone()),
        },
        claim: panel.claims[row].clone(),
        outcomes: outcomes.into_iter().map(|(_, observed)| observed).collect(),
    }
}
