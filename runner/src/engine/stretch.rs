//! A stretch of expression cases, as the engines take it and as they give it back.

use super::Run;
use crate::fold::{Folder, Limit};
use crate::lang::{Program, Value};
use crate::load::Way;
use crate::model::{Arm, Claim, Column, Error, Proof, Result, TestInfo};
use crate::plan::Stretch;
use std::ops::Range;

/// A stretch, with its operands worked out.
pub struct Prepared<'a> {
    pub stretch: &'a Stretch,
    /// Row after row; empty for a counted sweep.
    pub operands: Vec<u128>,
    /// Those that listed cases run on.
    pub arms: &'a [Arm],
}

impl<'a> Prepared<'a> {
    pub fn new(stretch: &'a Stretch, arms: &'a [Arm]) -> Self {
        let mut operands = Vec::new();
        if stretch.part.way != Way::Counted {
            stretch.body.cases.fill(stretch.cases.clone(), &mut operands);
        }
        Self { stretch, operands, arms }
    }

    /// Whether its cases run one by one, and not as a sweep.
    pub fn is_listed(&self) -> bool {
        self.stretch.part.way == Way::Listed
    }
}

/// What one compiler on one target made of a listed stretch.
#[derive(Default)]
pub struct Outcomes {
    pub columns: Vec<Column>,
    pub proofs: Vec<Proof>,
}

impl Outcomes {
    pub fn append(&mut self, more: Self) {
        self.columns.extend(more.columns);
        self.proofs.extend(more.proofs);
    }
}

/// Folding can take seconds for one case. Those that the budget cuts off get no claim, and need
/// none, since nothing runs after that.
pub fn claims_in_budget(run: &Run, prepared: &Prepared) -> Result<Vec<Claim>> {
    let Prepared { stretch, operands, .. } = prepared;
    let program = run.settings.tamper.folded(&stretch.body.program);
    let in_budget = stretch.cases.clone().take_while(|_| !run.monitor.stop_if_over_budget());
    let mut claims = claims_of(run, stretch, &program, in_budget, operands)?;
    claims.resize(stretch.rows() as usize, Claim::default());
    Ok(claims)
}

/// The folder's claim and the written result for each of `cases`.
pub fn claims(
    run: &Run,
    stretch: &Stretch,
    cases: Range<u64>,
    operands: &[u128],
) -> Result<Vec<Claim>> {
    claims_of(run, stretch, &run.settings.tamper.folded(&stretch.body.program), cases, operands)
}

/// As [`claims`], with `program` in place of the stretch's own.
pub fn claims_of(
    run: &Run,
    stretch: &Stretch,
    program: &Program,
    cases: impl Iterator<Item = u64>,
    operands: &[u128],
) -> Result<Vec<Claim>> {
    let info = &run.infos[stretch.test];
    let mut folder = Folder::new(program);
    let width = info.inputs.len();
    let claim = |(row, index)| {
        let operands = &operands[row * width..][..width];
        let claim = folder.claim(operands).map_err(|limit| beyond_limit(info, operands, &limit))?;
        Ok(Claim { written: stretch.body.cases.written(index).cloned(), ..claim })
    };
    cases.enumerate().map(claim).collect()
}

/// A case that the folder cannot finish has no claim, and would hang or overflow a guest.
fn beyond_limit(info: &TestInfo, operands: &[u128], limit: &Limit) -> Error {
    let place = info
        .location
        .as_ref()
        .map_or_else(String::new, |at| format!("{}:{}: ", at.path.display(), at.line));
    let operand =
        |((name, ty), &bits): (&(String, _), &u128)| format!("{name} = {}", Value::new(*ty, bits));
    let operands: Vec<_> = info.inputs.iter().zip(operands).map(operand).collect();
    let with =
        if operands.is_empty() { String::new() } else { format!(" with {}", operands.join(", ")) };
    Error::new(format!("{place}test `{}`{with}: {limit}", info.name))
}
