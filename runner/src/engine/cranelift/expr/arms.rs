//! The four arms, for cases that run one by one.
//!
//! An arm makes some operands constant, so it needs a version of the expression for each distinct
//! choice of them. Many versions share a function, behind a `br_table`, because Cranelift's cost
//! for a function outweighs that of a small expression. No version dominates another, so the
//! optimiser shares no value between them, and a trap in one leaves the others to run.

use super::layout::{Layout, Width, is_narrow, store_result};
use super::proofs;
use super::unit::Unit;
use crate::engine::arms::{self, Expansion};
use crate::engine::cranelift::Recipe;
use crate::engine::cranelift::codegen::Object;
use crate::engine::cranelift::lower::{Lowering, Overflow};
use crate::lang::{Program, Type};
use crate::model::{Arm, Opt};
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};
use cranelift_module::FuncId;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The size, in nodes of the tree, of all the versions in one function. Beyond this the register
/// allocator's checker costs more than sharing saves.
const FUNCTION_WEIGHT: u64 = 192;

/// The code for a stretch of one test's cases, on every arm.
#[derive(Serialize, Deserialize)]
pub struct Piece {
    pub object: Object,
    pub lanes: Vec<Lane>,
}

/// Runs every case once, in one way.
#[derive(Serialize, Deserialize)]
pub struct Lane {
    pub arm: Arm,
    pub detail: Option<Arc<str>>,
    pub parts: Vec<Part>,
    pub proof: u64,
}

/// The cases of a lane that one function runs.
#[derive(Serialize, Deserialize)]
pub struct Part {
    /// Their places in the stretch.
    pub rows: Vec<u32>,
    /// The number of its `FuncId`, or the reason why it did not compile.
    pub function: Result<u32, Arc<str>>,
    pub input: Arc<[u8]>,
    pub stride: u32,
}

/// Compiles `rows` cases, whose operands lie row after row.
pub fn listed(
    recipe: &Recipe,
    program: &Arc<Program>,
    opt: Opt,
    arms: &[Arm],
    operands: &[u128],
    rows: usize,
) -> Piece {
    let types = Vec::from_iter(program.inputs().map(|(_, ty)| ty));
    let mut builder = Builder {
        unit: Unit::new(recipe, program),
        opt,
        layout: Layout::new(program, Some(Type::U32), recipe.isa.endianness()),
        together: (FUNCTION_WEIGHT / program.weight()).max(1) as usize,
        types: &types,
        operands,
        rows,
    };

    let mut lanes = Vec::new();
    for expansion in arms::expand(program, arms) {
        let width = if expansion.arm == Arm::Mixed { Width::Cut } else { Width::Exact };
        lanes.push(builder.lane(&Passing { expansion: &expansion, width }));
        if expansion.arm == Arm::Runtime && types.iter().copied().any(is_narrow) {
            let dirty = Expansion { detail: Some("dirty upper bits".into()), ..expansion };
            lanes.push(builder.lane(&Passing { expansion: &dirty, width: Width::Cut }));
        }
    }

    let (object, failure) = builder.unit.finish();
    if let Some(message) = failure {
        lanes
            .iter_mut()
            .flat_map(|lane| &mut lane.parts)
            .for_each(|part| part.function = Err(message.clone()));
    }
    Piece { object, lanes }
}

/// How a lane's operands reach the expression.
struct Passing<'a> {
    expansion: &'a Expansion,
    width: Width,
}

/// One choice of the constants, and the cases that make it.
struct Version<'a> {
    constants: &'a [u128],
    rows: Vec<u32>,
}

struct Builder<'a> {
    unit: Unit<'a>,
    opt: Opt,
    /// Each row ends with the place of its version in its function.
    layout: Layout,
    /// How many versions share a function.
    together: usize,
    types: &'a [Type],
    operands: &'a [u128],
    rows: usize,
}

impl<'a> Builder<'a> {
    fn row(&self, row: u32) -> &'a [u128] {
        &self.operands[row as usize * self.types.len()..][..self.types.len()]
    }

    fn lane(&mut self, passing: &Passing) -> Lane {
        let Expansion { arm, constant, detail } = passing.expansion;
        let version =
            |rows: Vec<u32>| Version { constants: &self.row(rows[0])[constant.clone()], rows };
        let versions = passing.expansion.versions(self.rows, |row| self.row(row));
        let versions = Vec::from_iter(versions.into_iter().map(version));
        let mut lane = Lane { arm: *arm, detail: detail.clone(), parts: Vec::new(), proof: 0 };
        for versions in versions.chunks(self.together) {
            self.part(passing, versions, &mut lane);
        }
        lane
    }

    fn part(&mut self, passing: &Passing, versions: &[Version], lane: &mut Lane) {
        let name = format!(
            "{}.{}",
            lane.arm,
            lane.detail.as_deref().unwrap_or_default().replace(' ', "_")
        );
        let compiled = self.compile(&format!("{name}{}", lane.parts.len()), passing, versions);
        if compiled.is_err() && versions.len() > 1 {
            // Find out which cases are to blame.
            return versions.chunks(1).for_each(|version| self.part(passing, version, lane));
        }
        let mut input = Vec::new();
        for (place, version) in versions.iter().enumerate() {
            for &row in &version.rows {
                self.layout
                    .push_row(self.row(row).iter().copied().chain([place as u128]), &mut input);
            }
        }
        lane.proof += compiled.as_ref().map_or(0, |&(_, proof)| proof);
        lane.parts.push(Part {
            rows: versions.iter().flat_map(|version| &version.rows).copied().collect(),
            function: compiled.map(|(id, _)| id.as_u32()),
            input: input.into(),
            stride: self.layout.stride as u32,
        });
    }

    /// Returns the function and what it adds to its arm's proof.
    fn compile(
        &mut self,
        name: &str,
        passing: &Passing,
        versions: &[Version],
    ) -> Result<(FuncId, u64), Arc<str>> {
        let Expansion { arm, constant, .. } = passing.expansion;
        let optimised = self.opt == Opt::Speed;
        let helper = (*arm == Arm::Call).then(|| self.unit.helper());
        let overflow =
            if *arm == Arm::Literal && optimised { Overflow::Arithmetic } else { Overflow::Flags };
        let (layout, types) = (&self.layout, self.types);
        let mut blocks = Vec::new();
        let mut function = self.unit.lower(overflow, |lowering, input, output| {
            blocks = switch(lowering, versions.len(), |lowering| {
                layout.load(lowering, input, types.len(), Width::Exact)
            });
            for (version, &block) in versions.iter().zip(&blocks) {
                lowering.enter(block);
                let operand = |(place, &ty): (usize, &Type)| match constant.contains(&place) {
                    true => lowering.constant(ty, version.constants[place - constant.start]),
                    false => layout.load(lowering, input, place, passing.width),
                };
                let operands: Vec<_> = types.iter().enumerate().map(operand).collect();
                let result = match helper {
                    Some(helper) => lowering.call_id(helper, &operands)[0],
                    None => lowering.expression(&operands),
                };
                store_result(lowering, result, output, 0);
                lowering.builder.ins().return_(&[]);
            }
        });

        let cases = |version: &Version| version.rows.len() as u64;
        let inlined =
            if helper.is_some() && optimised { self.unit.inline(&mut function)? } else { 0 };
        let (id, function) = self.unit.define(name, function)?;
        let proof = match *arm {
            Arm::Literal if optimised => {
                let folded = versions
                    .iter()
                    .zip(blocks)
                    .filter(|&(_, block)| proofs::is_folded(function, block));
                folded.map(|(version, _)| cases(version)).sum()
            }
            Arm::Call if inlined == versions.len() as u64 => versions.iter().map(cases).sum(),
            Arm::Mixed => versions.len() as u64,
            _ => inlined,
        };
        Ok((id, proof))
    }
}

/// Ends the current block with a jump to one of `ways` new ones.
fn switch(
    lowering: &mut Lowering,
    ways: usize,
    selector: impl FnOnce(&mut Lowering) -> Value,
) -> Vec<Block> {
    let blocks: Vec<_> = (0..ways).map(|_| lowering.builder.create_block()).collect();
    if let [only] = blocks[..] {
        lowering.builder.ins().jump(only, &[]);
        return blocks;
    }
    let selector = selector(lowering);
    let calls: Vec<_> =
        blocks.iter().map(|&block| lowering.builder.func.dfg.block_call(block, &[])).collect();
    let table =
        lowering.builder.create_jump_table(JumpTableData::new(calls[ways - 1], &calls[..ways - 1]));
    lowering.builder.ins().br_table(selector, table);
    blocks
}
