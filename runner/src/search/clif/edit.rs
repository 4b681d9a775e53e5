//! Takes one step on a copy of a program. The result need not be valid: the verifier decides.

use super::steps::Trace;
use super::sweep::{substitute, uses, ways};
use crate::engine::cranelift::guest::EDGE_PAGE;
use crate::generate::clif::evaluate::{Base, address_operand};
use crate::generate::clif::{constant, flags_of};
use crate::load::clif::{Header, TargetLine, instructions};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::instructions::InstructionFormat;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    AbiParam, ArgumentExtension, BlockArg, Endianness, Function, Inst, InstBuilder,
    InstructionData, Opcode, Signature, StackSlotData, StackSlotKind, TrapCode, Type, Value,
    ValueDef,
};
use cranelift_codegen::isa::CallConv;
use std::collections::BTreeSet;
use std::sync::Arc;

/// An instruction, and the place of its function.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub function: usize,
    pub instruction: Inst,
}

/// A number alone is the place of a function.
pub(super) enum Step {
    /// Only these instructions, in one block. The last gives the results.
    Slice(usize, Vec<Inst>),
    /// Cases call this function.
    Promote(usize),
    /// The first function returns this instruction's results.
    ReturnAt(Inst),
    /// It returns this value, widened by this opcode: upper bits show so, as they may in a branch.
    ReturnWide(Value, Opcode),
    /// Only the results at these places stay.
    Results(usize, Vec<usize>),
    Parameters(usize, Vec<usize>),
    /// A branch always goes this way.
    Jump(Place, usize),
    /// An access without its address arithmetic.
    Direct(Place),
    /// An atomic only loads, or only stores.
    Unatomic(Place),
    /// A `try_call` becomes a call and a jump.
    Untry(Place),
    /// What the instruction gave becomes an input.
    Remove(Place),
    Substitute(usize, Value, Value),
    Input(usize, Value),
    /// A narrow result in the first function is cut from a parameter that has these upper bits.
    Cut(Value, u64),
    /// The parameters at these places, addresses in the edge page, become those of a stack slot.
    OntoStack(Vec<usize>),
    EveryIsa,
    Unset(Vec<String>),
    PlainSignature(usize),
    /// No slot that is not used.
    PlainFrame(usize),
    Opcode(Place, Opcode),
    /// No flag but this byte order.
    Flags(Place, Option<Endianness>),
    Argument(usize, u128),
    Constant(usize, Value, u128),
}

pub(super) struct Edit<'a> {
    pub header: Arc<Header>,
    pub functions: Vec<Function>,
    pub arguments: Vec<u128>,
    pub trace: &'a Trace,
    /// A line for each ISA of the run, with no settings.
    pub every_isa: &'a [TargetLine],
}

impl Edit<'_> {
    /// The instructions that only compute and are within `depth` of `root`, each after its
    /// operands. Constants come along at any depth.
    pub fn slice_of(function: &Function, root: Inst, depth: u32) -> Option<Vec<Inst>> {
        let dfg = &function.dfg;
        let computes = |instruction: Inst| {
            let opcode = dfg.insts[instruction].opcode();
            let names = matches!(
                opcode.format(),
                InstructionFormat::StackAddr
                    | InstructionFormat::FuncAddr
                    | InstructionFormat::UnaryGlobalValue
            );
            !names
                && !opcode.is_call()
                && !opcode.is_terminator()
                && address_operand(opcode).is_none()
        };
        let is_leaf = |instruction: Inst| dfg.inst_args(instruction).is_empty();
        if !computes(root) || is_leaf(root) {
            return None;
        }
        let (mut taken, mut level) = (BTreeSet::from([root]), vec![root]);
        for distance in 1..=depth {
            let operands = level.iter().flat_map(|&instruction| dfg.inst_args(instruction));
            let makers = operands.filter_map(|&value| dfg.value_def(value).inst());
            level = makers
                .filter(|&maker| {
                    computes(maker) && (distance < depth || is_leaf(maker)) && taken.insert(maker)
                })
                .collect();
            if level.is_empty() {
                break;
            }
        }
        taken.remove(&root);
        Some(
            instructions(function)
                .filter(|instruction| taken.contains(instruction))
                .chain([root])
                .collect(),
        )
    }

    /// `None` where the step does not apply.
    pub fn take(&mut self, step: &Step) -> Option<()> {
        match *step {
            Step::Slice(function, ref slice) => self.slice(function, slice)?,
            Step::Promote(function) => {
                let body = &self.functions[function];
                let parameters = body.dfg.block_params(body.layout.entry_block()?);
                self.arguments = parameters
                    .iter()
                    .map(|&value| self.trace.bits(function, value))
                    .collect::<Option<_>>()?;
                self.functions.swap(0, function);
            }
            Step::ReturnAt(instruction) => self.return_at(instruction),
            Step::ReturnWide(narrow, opcode) => {
                let body = &mut self.functions[0];
                let maker = body.dfg.value_def(narrow).inst()?;
                let mut at = FuncCursor::new(body).after_inst(maker);
                let widening = at.ins().Unary(opcode, I64, narrow).0;
                self.return_at(widening)
            }
            Step::Results(function, ref kept) => self.results(function, kept)?,
            Step::Parameters(function, ref kept) => self.parameters(function, kept)?,
            Step::Jump(Place { function, instruction }, way) => {
                let body = &mut self.functions[function];
                let destination = ways(body, instruction)[way];
                body.dfg.insts[instruction] =
                    InstructionData::Jump { opcode: Opcode::Jump, destination };
            }
            Step::Unatomic(place) => self.unatomic(place)?,
            Step::Untry(place) => self.untry(place)?,
            Step::Direct(place) => self.direct(place)?,
            Step::Remove(Place { function, instruction }) => {
                for result in self.functions[function].dfg.inst_results(instruction).to_vec() {
                    self.input(function, result)?;
                }
                self.functions[function].layout.remove_inst(instruction);
            }
            Step::Substitute(function, old, new) => {
                substitute(&mut self.functions[function], old, new)
            }
            Step::Input(function, value) => self.input(function, value)?,
            Step::Cut(old, upper) => {
                let ty = self.functions[0].dfg.value_type(old);
                let bits = self.trace.bits(0, old)? | u128::from(upper << ty.bits());
                let (wide, body) = (self.parameter(I64, bits)?, &mut self.functions[0]);
                let maker = body.dfg.value_def(old).inst()?;
                let new = FuncCursor::new(body).at_inst(maker).ins().ireduce(ty, wide);
                substitute(body, old, new);
                if body.dfg.inst_results(maker) == [old] {
                    body.layout.remove_inst(maker);
                }
            }
            Step::OntoStack(ref places) => self.onto_stack(places)?,
            Step::EveryIsa => {
                let header = Arc::make_mut(&mut self.header);
                let lacking = self
                    .every_isa
                    .iter()
                    .filter(|line| header.targets.iter().all(|own| own.isa != line.isa));
                let settings = &header.targets.last()?.settings;
                let lacking = Vec::from_iter(
                    lacking.map(|line| TargetLine { settings: settings.clone(), ..line.clone() }),
                );
                header.targets.extend(lacking);
            }
            Step::Unset(ref names) => {
                let Header { settings, targets, .. } = Arc::make_mut(&mut self.header);
                for flags in targets.iter_mut().map(|line| &mut line.settings).chain([settings]) {
                    flags.retain(|flag| !names.contains(&flag.name));
                }
            }
            Step::PlainSignature(function) => {
                let old = self.functions[function].signature.clone();
                self.change_signatures(&|signature| *signature == old, |signature| {
                    signature.call_conv = CallConv::SystemV;
                    signature
                        .params
                        .iter_mut()
                        .chain(&mut signature.returns)
                        .for_each(|it| it.extension = ArgumentExtension::None);
                });
            }
            Step::PlainFrame(function) => plain_frame(&mut self.functions[function]),
            Step::Opcode(Place { function, instruction }, plain) => {
                use InstructionData::{Binary, CondTrap, Load, Store, Ternary, Unary};
                let (Unary { opcode, .. }
                | Binary { opcode, .. }
                | Ternary { opcode, .. }
                | CondTrap { opcode, .. }
                | Load { opcode, .. }
                | Store { opcode, .. }) = &mut self.functions[function].dfg.insts[instruction]
                else {
                    return None;
                };
                *opcode = plain;
            }
            Step::Flags(Place { function, instruction }, order) => {
                let dfg = &mut self.functions[function].dfg;
                let flags = flags_of(order);
                *dfg.insts[instruction].memflags_mut()? = dfg.mem_flags.insert(flags).ok()?;
            }
            Step::Argument(place, bits) => self.arguments[place] = bits,
            Step::Constant(function, value, bits) => self.constant(function, value, bits)?,
        }
        Some(())
    }

    fn onto_stack(&mut self, places: &[usize]) -> Option<()> {
        let start = places.iter().map(|&place| self.arguments[place] as u64).min()? & !15;
        let (body, size) = (&mut self.functions[0], (EDGE_PAGE.end - start) as u32);
        let slot =
            body.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4));
        for &place in places {
            let old = body.dfg.block_params(body.layout.entry_block()?)[place];
            let offset = self.arguments[place] as u64 - start;
            let new = start_of(body)?.ins().stack_addr(I64, slot, offset as i32);
            substitute(body, old, new);
        }
        Some(())
    }

    pub fn constant(&mut self, function: usize, old: Value, bits: u128) -> Option<()> {
        let body = &mut self.functions[function];
        let ty = Some(body.dfg.value_type(old)).filter(|ty| (8..=128).contains(&ty.bits()))?;
        let mut at = match body.dfg.value_def(old) {
            ValueDef::Result(instruction, _) => FuncCursor::new(body).at_inst(instruction),
            _ => start_of(body)?,
        };
        let new = constant(&mut at, ty, bits);
        substitute(body, old, new);
        Some(())
    }

    /// Replaces a value by what it held: a new parameter in the first function, else a constant.
    fn input(&mut self, function: usize, old: Value) -> Option<()> {
        let body = &mut self.functions[function];
        if uses(body)[old.as_u32() as usize] == 0 {
            return Some(());
        }
        let bits = self.trace.bits(function, old)?;
        if function > 0 {
            return self.constant(function, old, bits);
        }
        let new = self.parameter(self.functions[0].dfg.value_type(old), bits)?;
        substitute(&mut self.functions[0], old, new);
        Some(())
    }

    /// A new parameter of the first function.
    fn parameter(&mut self, ty: Type, bits: u128) -> Option<Value> {
        let body = &mut self.functions[0];
        let entry = body.layout.entry_block()?;
        (8..=128).contains(&ty.bits()).then_some(())?;
        body.signature.params.push(AbiParam::new(ty));
        self.arguments.push(bits);
        Some(body.dfg.append_block_param(entry, ty))
    }

    fn slice(&mut self, function: usize, slice: &[Inst]) -> Option<()> {
        let mut body = self.functions.swap_remove(function);
        let block = body.dfg.make_block();
        body.layout.clear();
        body.layout.append_block(block);
        slice.iter().for_each(|&instruction| body.layout.append_inst(instruction, block));
        let results = body.dfg.inst_results(*slice.last()?).to_vec();
        body.signature = Signature::new(CallConv::SystemV);
        body.signature.returns =
            results.iter().map(|&value| AbiParam::new(body.dfg.value_type(value))).collect();
        FuncCursor::new(&mut body).at_bottom(block).ins().return_(&results);
        plain_frame(&mut body);
        let operands =
            slice.iter().flat_map(|&instruction| body.dfg.inst_args(instruction)).copied();
        let outer = BTreeSet::from_iter(operands.filter(|&value| {
            body.dfg.value_def(value).inst().is_none_or(|maker| !slice.contains(&maker))
        }));
        (self.functions, self.arguments) = (vec![body], Vec::new());
        for old in outer {
            let new = self.parameter(
                self.functions[0].dfg.value_type(old),
                self.trace.bits(function, old)?,
            )?;
            substitute(&mut self.functions[0], old, new);
        }
        Some(())
    }

    /// Every other way out of the function becomes a trap.
    fn return_at(&mut self, last: Inst) {
        let body = &mut self.functions[0];
        let results = body.dfg.inst_results(last).to_vec();
        body.signature.returns =
            results.iter().map(|&value| AbiParam::new(body.dfg.value_type(value))).collect();
        for exit in Vec::from_iter(
            instructions(body)
                .filter(|&instruction| body.dfg.insts[instruction].opcode().is_return()),
        ) {
            body.dfg.insts[exit] =
                InstructionData::Trap { opcode: Opcode::Trap, code: TrapCode::unwrap_user(1) };
        }
        while let Some(next) = body.layout.next_inst(last) {
            body.layout.remove_inst(next);
        }
        FuncCursor::new(body).after_inst(last).ins().return_(&results);
    }

    fn unatomic(&mut self, Place { function, instruction }: Place) -> Option<()> {
        let body = &mut self.functions[function];
        let (data, operands) =
            (body.dfg.insts[instruction], body.dfg.inst_args(instruction).to_vec());
        let (flags, ty) = (data.memflags_data(&body.dfg)?, body.dfg.ctrl_typevar(instruction));
        let is_read = |result: &Value| uses(body)[result.as_u32() as usize] > 0;
        let (value, address) = match (data.opcode(), &operands[..]) {
            (Opcode::AtomicStore, &[value, address]) => (value, address),
            (Opcode::AtomicLoad | Opcode::AtomicRmw | Opcode::AtomicCas, &[address, ..])
                if body.dfg.inst_results(instruction).iter().any(is_read) =>
            {
                body.replace(instruction).load(ty, flags, address, 0);
                return Some(());
            }
            (Opcode::AtomicRmw | Opcode::AtomicCas, &[address, .., value]) => (value, address),
            _ => return None,
        };
        FuncCursor::new(body).at_inst(instruction).ins().store(flags, value, address, 0);
        body.layout.remove_inst(instruction);
        Some(())
    }

    fn untry(&mut self, Place { function, instruction }: Place) -> Option<()> {
        let body = &mut self.functions[function];
        let (data, operands) =
            (body.dfg.insts[instruction], body.dfg.inst_args(instruction).to_vec());
        let table = &body.dfg.exception_tables[data.exception_table()?];
        let (signature, way) = (table.signature(), *table.normal_return());
        let mut at = FuncCursor::new(body).at_inst(instruction);
        let call = match data {
            InstructionData::TryCall { func_ref, .. } => at.ins().call(func_ref, &operands),
            _ => at.ins().call_indirect(signature, operands[0], &operands[1..]),
        };
        let dfg = &at.func.dfg;
        let passed = Vec::from_iter(way.args(&dfg.value_lists).map(|argument| match argument {
            BlockArg::TryCallRet(place) => dfg.inst_results(call)[place as usize].into(),
            other => other,
        }));
        let block = way.block(&dfg.value_lists);
        at.ins().jump(block, &passed);
        body.layout.remove_inst(instruction);
        Some(())
    }

    fn direct(&mut self, Place { function, instruction }: Place) -> Option<()> {
        let body = &mut self.functions[function];
        let data = body.dfg.insts[instruction];
        let place = address_operand(data.opcode())?;
        let old = body.dfg.inst_args(instruction)[place];
        let held = self.trace.held(function, old)?;
        let target = (held.bits as i64).wrapping_add(data.load_store_offset().unwrap_or(0).into());
        let has_offset = data.load_store_offset().is_some();
        // With an offset, it can share the address of its neighbours.
        let base = if has_offset { target & !15 } else { target };
        let mut values = body.dfg.block_params(body.layout.entry_block()?).to_vec();
        values.extend(
            instructions(body)
                .take_while(|&earlier| earlier != instruction)
                .filter(|&earlier| body.dfg.insts[earlier].opcode() == Opcode::StackAddr)
                .flat_map(|earlier| body.dfg.inst_results(earlier)),
        );
        let is_base = |value: &Value| {
            self.trace
                .held(function, *value)
                .is_some_and(|it| (it.base, it.bits) == (held.base, base as u128))
        };
        let new = match (
            values.into_iter().filter(|&value| body.dfg.value_type(value) == I64).find(is_base),
            held.base,
        ) {
            (Some(value), _) => value,
            (None, Base::Slot(_, slot)) if body.sized_stack_slots.is_valid(slot) => {
                FuncCursor::new(body).at_inst(instruction).ins().stack_addr(I64, slot, base as i32)
            }
            (None, Base::Zero) if function == 0 => self.parameter(I64, base as u128)?,
            _ => return None,
        };
        let dfg = &mut self.functions[function].dfg;
        dfg.inst_args_mut(instruction)[place] = new;
        if let InstructionData::Load { offset, .. } | InstructionData::Store { offset, .. } =
            &mut dfg.insts[instruction]
        {
            *offset = ((target - base) as i32).into();
        }
        Some(())
    }
}

fn start_of(function: &mut Function) -> Option<FuncCursor<'_>> {
    let entry = function.layout.entry_block()?;
    Some(FuncCursor::new(function).at_first_insertion_point(entry))
}

fn plain_frame(function: &mut Function) {
    let used = Vec::from_iter(
        instructions(function)
            .filter_map(|instruction| function.dfg.insts[instruction].stack_slot()),
    );
    for (_, data) in function.sized_stack_slots.iter_mut().filter(|(slot, _)| !used.contains(slot))
    {
        *data = StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 0);
    }
}
