//! Lays one row of a table out for judging, and writes it up as an example.

use super::baseline::{ClaimedRow, History};
use super::known;
use super::row::{self, Finding, Given};
use crate::model::{
    Case, Cell, Example, Kind, Observed, Outcome, Panel, Rows, Standing, Table, TestInfo,
};
use smallvec::SmallVec;

/// What is the same for every cell of a column.
pub(super) struct Heading {
    pub target: usize,
    /// The known differences that cover its variant.
    pub known: SmallVec<[usize; 2]>,
}

impl Heading {
    /// The known differences that cover an outcome of this column, which differs as `kind`.
    pub fn entries_for(
        &self,
        info: &TestInfo,
        rows: &Rows,
        row: usize,
        outcome: &Outcome,
        kind: Kind,
    ) -> impl Iterator<Item = usize> {
        self.known.iter().copied().filter(move |&entry| {
            let entry = &info.known[entry];
            known::pins(entry, outcome, kind) && known::covers_case(entry, info, rows, row)
        })
    }
}

/// One case of one panel, and room for what is found about it.
#[derive(Default)]
pub(super) struct JudgedRow<'a> {
    pub given: Vec<Given<'a>>,
    pub findings: Vec<Finding>,
}

impl<'a> JudgedRow<'a> {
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
            headings[column].entries_for(info, rows, row, outcome, kind).next()
        };
        row::judge(&panel.claims[row], &info.format, &self.given, known, &mut self.findings);
    }
}

pub(super) fn example(
    info: &TestInfo,
    history: Option<&History>,
    table: &Table,
    panel: &Panel,
    headings: &[Heading],
    row: usize,
) -> Example {
    let mut judged = JudgedRow::default();
    judged.judge(info, panel, headings, &table.rows, row);
    let case = ClaimedRow { rows: &table.rows, row, claim: &panel.claims[row] };
    let mut outcomes: Vec<(usize, Observed)> = Vec::new();
    for (&(column, outcome), finding) in judged.given.iter().zip(&judged.findings) {
        let (target, variant) = (headings[column].target, panel.columns[column].variant.clone());
        let standing = match finding {
            Finding::Agrees => Standing::Agrees,
            Finding::Known(..) => Standing::Known,
            Finding::Differs(_)
                if history
                    .is_some_and(|history| history.has_excused(info, case, &variant, outcome)) =>
            {
                Standing::Known
            }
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
