//! The four arms, for cases that run one by one.
//!
//! An arm makes some operands constant, so it needs a version of the expression for each distinct
//! choice of them. Many versions share a function, behind a `br_table`, because Cranelift's cost
//! for a function outweighs that of a small expression. No version dominates another, so the
//! optimiser shares no value between them, and a trap in one leaves the others to run.

use super::layout::{Layout, Width, is_narrow, store_result};
use super::proofs;
use super::unit::{Recipe, Unit};
use crate::engine::cranelift::codegen::Object;
use crate::engine::cranelift::lower::{Lowering, Overflow};
use crate::lang::Type;
use crate::model::{Arm, Opt};
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};
use cranelift_module::FuncId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::ops::Range;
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
pub fn listed(recipe: &Recipe, opt: Opt, arms: &[Arm], operands: &[u128], rows: usize) -> Piece {
    let inputs: Vec<_> = recipe.program.inputs().collect();
    let types: Vec<_> = inputs.iter().map(|&(_, ty)| ty).collect();
    let order = recipe.codegen.isa().endianness();
    let layout = Layout::new(recipe.program, Some(Type::U32), order);
    let mut builder =
        Builder { unit: Unit::new(recipe), opt, layout, types: &types, operands, rows };

    let mut lanes = Vec::new();
    let mut add = |arm, constant, width, detail: Option<String>| {
        lanes.push(builder.lane(&Shape { arm, constant, width }, detail.map(Arc::from)));
    };
    for &arm in arms.iter().filter(|arm| arm.applies_to(inputs.len())) {
        match arm {
            Arm::Runtime => {
                add(arm, 0..0, Width::Exact, None);
                if types.iter().copied().any(is_narrow) {
                    add(arm, 0..0, Width::Cut, Some("dirty upper bits".to_owned()));
                }
            }
            Arm::Literal | Arm::Call => add(arm, 0..inputs.len(), Width::Exact, None),
            Arm::Mixed => {
                for (place, (name, _)) in inputs.iter().enumerate() {
                    add(arm, place..place + 1, Width::Cut, Some(format!("{name} constant")));
                }
            }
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
struct Shape {
    arm: Arm,
    /// The inputs that are constants. The rest are loaded.
    constant: Range<usize>,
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
    types: &'a [Type],
    operands: &'a [u128],
    rows: usize,
}

impl<'a> Builder<'a> {
    fn row(&self, row: u32) -> &'a [u128] {
        &self.operands[row as usize * self.types.len()..][..self.types.len()]
    }

    fn lane(&mut self, shape: &Shape, detail: Option<Arc<str>>) -> Lane {
        let (mut versions, mut places) = (Vec::new(), FxHashMap::default());
        for row in 0..self.rows as u32 {
            let constants = &self.row(row)[shape.constant.clone()];
            let place = *places.entry(constants).or_insert_with(|| {
                versions.push(Version { constants, rows: Vec::new() });
                versions.len() - 1
            });
            versions[place].rows.push(row);
        }
        let mut lane = Lane { arm: shape.arm, detail, parts: Vec::new(), proof: 0 };
        let together = (FUNCTION_WEIGHT / self.unit.recipe.program.weight()).max(1);
        for versions in versions.chunks(together as usize) {
            self.part(shape, versions, &mut lane);
        }
        lane
    }

    fn part(&mut self, shape: &Shape, versions: &[Version], lane: &mut Lane) {
        let name = format!(
            "{}.{}",
            shape.arm,
            lane.detail.as_deref().unwrap_or_default().replace(' ', "_")
        );
        let compiled = self.compile(&format!("{name}{}", lane.parts.len()), shape, versions);
        if compiled.is_err() && versions.len() > 1 {
            // Find out which cases are to blame.
            return versions.chunks(1).for_each(|version| self.part(shape, version, lane));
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
        shape: &Shape,
        versions: &[Version],
    ) -> Result<(FuncId, u64), Arc<str>> {
        let optimised = self.opt == Opt::Speed;
        let helper = (shape.arm == Arm::Call).then(|| self.unit.helper());
        let overflow = if shape.arm == Arm::Literal && optimised {
            Overflow::Arithmetic
        } else {
            Overflow::Flags
        };
        let (layout, types) = (&self.layout, self.types);
        let mut blocks = Vec::new();
        let mut function = self.unit.lower(overflow, |lowering, input, output| {
            blocks = switch(lowering, versions.len(), |lowering| {
                layout.load(lowering, input, types.len(), Width::Exact)
            });
            for (version, &block) in versions.iter().zip(&blocks) {
                lowering.enter(block);
                let operand = |(place, &ty): (usize, &Type)| match shape.constant.contains(&place) {
                    true => lowering.constant(ty, version.constants[place - shape.constant.start]),
                    false => layout.load(lowering, input, place, shape.width),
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
        let proof = match shape.arm {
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
