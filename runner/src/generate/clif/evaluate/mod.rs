//! What a CLIF function has to give, by the documentation of its instructions.
//!
//! Cranelift's interpreter always has an answer. This one also knows when there is none: it follows
//! the bits of a NaN that arithmetic made, addresses, unwritten memory and the target's byte order.
//! It shares no arithmetic with Cranelift. It does not check `readonly`, `can_move` or alias regions.

mod float;
mod integer;
mod lanes;
mod memory;
mod widths;

pub use memory::{access_type, address_operand};
pub(super) use widths::from_f64;

use crate::clif::trap_reason;
use crate::model::{Bits, Outcome, TrapReason};
use cranelift_codegen::ir::{
    BlockArg, BlockCall, Endianness, ExternalName, FuncRef, Function, GlobalValueData, Inst,
    InstructionData, Opcode, StackSlot, Type, UserFuncName, Value, types,
};
use memory::Memory;
use smallvec::{SmallVec, smallvec};

/// Far more than a generated program takes, and a few milliseconds.
const MAX_STEPS: u32 = 200_000;

/// Calls are followed by recursion, on a worker's stack.
const MAX_DEPTH: u32 = 64;

/// Why a case has no one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It depends on an address, or on the bits of a NaN that arithmetic made.
    Unspecified,
    /// An access misses its memory. Holds its offset in the slot, or its address.
    Stray(u64),
    Misaligned,
    Unwritten,
    ByteOrder,
    Endless,
    /// An instruction, a type or a callee that has no meaning here.
    Foreign,
}

/// What ends a call early.
enum Stop {
    Trap(TrapReason),
    Doubt(Doubt),
}

impl From<Doubt> for Stop {
    fn from(doubt: Doubt) -> Self {
        Self::Doubt(doubt)
    }
}

/// The contents of a value, with the first lane lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Held {
    pub bits: u128,
    /// The bits that may be anything.
    pub unknown: u128,
    pub base: Base,
}

/// What the bits of a value count from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Base {
    #[default]
    Zero,
    /// A slot of the call with this number. The outermost is 0.
    Slot(u32, StackSlot),
    Function(u32),
    /// The stack pointer or the frame pointer, by its instruction, of the call with this number.
    Pointer(u32, Opcode),
}

impl Held {
    fn known(bits: u128) -> Self {
        Self { bits, ..Self::default() }
    }

    fn anything(ty: Type) -> Self {
        Self { unknown: ones(ty.bits()), ..Self::default() }
    }

    /// The bits, if they are the same on every target.
    pub fn number(self) -> Option<u128> {
        (self.unknown == 0 && self.base == Base::Zero).then_some(self.bits)
    }

    fn decided(self) -> Result<u128, Doubt> {
        self.number().ok_or(Doubt::Unspecified)
    }
}

/// A mask of the lowest `bits` bits, of which there are 1 to 128.
pub fn ones(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

type Results = SmallVec<[Held; 4]>;

/// The outcome of calling the first of `functions`, which are valid, on targets of these orders.
pub fn evaluate(
    functions: &[Function],
    arguments: &[u128],
    orders: &[Endianness],
) -> Result<Outcome, Doubt> {
    let mut agreed = None;
    for &order in orders {
        let mut machine = Evaluator::new(functions, order);
        let outcome = machine.outcome(arguments)?;
        if agreed.as_ref().is_some_and(|agreed| *agreed != outcome) {
            return Err(Doubt::ByteOrder);
        }
        agreed = Some(outcome);
        if !machine.memory.used_native_order {
            break;
        }
    }
    agreed.ok_or(Doubt::ByteOrder)
}

/// For each function, what each of its values last held, by the value's number.
pub fn trace(
    functions: &[Function],
    arguments: &[u128],
    order: Endianness,
) -> Vec<Vec<Option<Held>>> {
    let mut machine = Evaluator::new(functions, order);
    machine.trace =
        functions.iter().map(|function| vec![None; function.dfg.num_values()]).collect();
    // What was computed before a doubt arose is still of use.
    let _ = machine.outcome(arguments);
    machine.trace
}

/// The place among `functions` of the one that `caller` knows as `reference`.
pub fn callee(functions: &[Function], caller: &Function, reference: FuncRef) -> Option<usize> {
    place_of(functions, caller, &caller.dfg.ext_funcs[reference].name)
}

fn place_of(functions: &[Function], caller: &Function, name: &ExternalName) -> Option<usize> {
    functions.iter().position(|function| match (name, &function.name) {
        (ExternalName::TestCase(used), UserFuncName::Testcase(name)) => used == name,
        (ExternalName::User(used), UserFuncName::User(name)) => {
            caller.params.user_named_funcs().get(*used) == Some(name)
        }
        _ => false,
    })
}

struct Evaluator<'a> {
    functions: &'a [Function],
    memory: Memory,
    steps: u32,
    depth: u32,
    pinned_register: Held,
    /// Empty unless it was asked for.
    trace: Vec<Vec<Option<Held>>>,
}

/// One call.
struct Frame<'a> {
    place: usize,
    function: &'a Function,
    number: u32,
    values: Vec<Held>,
}

impl Frame<'_> {
    fn get(&self, value: Value) -> Held {
        self.values[self.function.dfg.resolve_aliases(value).as_u32() as usize]
    }
}

/// Where an instruction leads.
enum Flow {
    Next(Results),
    /// With the results of the call that it follows, if it does.
    Branch(BlockCall, Results),
    Return(Results),
}

impl<'a> Evaluator<'a> {
    fn new(functions: &'a [Function], order: Endianness) -> Self {
        let (memory, pinned_register) = (Memory::new(order), Held::anything(types::I64));
        Self { functions, memory, steps: 0, depth: 0, pinned_register, trace: Vec::new() }
    }

    fn outcome(&mut self, arguments: &[u128]) -> Result<Outcome, Doubt> {
        let arguments: SmallVec<[Held; 8]> =
            arguments.iter().map(|&bits| Held::known(bits)).collect();
        let results = match self.call(0, &arguments) {
            Ok(results) => results,
            Err(Stop::Trap(reason)) => return Ok(Outcome::trap(reason)),
            Err(Stop::Doubt(doubt)) => return Err(doubt),
        };
        let mut bytes = SmallVec::<[u8; 96]>::new();
        for (held, result) in results.iter().zip(&self.functions[0].signature.returns) {
            bytes.extend_from_slice(
                &held.decided()?.to_le_bytes()[..result.value_type.bytes() as usize],
            );
        }
        Ok(Outcome::Value(Bits::of_fields(&bytes)))
    }

    fn call(&mut self, place: usize, arguments: &[Held]) -> Result<Results, Stop> {
        if self.depth == MAX_DEPTH {
            return Err(Doubt::Endless.into());
        }
        self.depth += 1;
        let function = &self.functions[place];
        let (dfg, layout) = (&function.dfg, &function.layout);
        let number = self.memory.enter(function);
        let mut frame =
            Frame { place, function, number, values: vec![Held::default(); dfg.num_values()] };
        let entry = layout.entry_block().ok_or(Doubt::Foreign)?;
        self.assign(&mut frame, dfg.block_params(entry), arguments)?;
        let mut next = layout.first_inst(entry);
        while self.steps < MAX_STEPS {
            self.steps += 1;
            let instruction = next.ok_or(Doubt::Foreign)?;
            next = match self.step(&frame, instruction)? {
                Flow::Next(results) => {
                    self.assign(&mut frame, dfg.inst_results(instruction), &results)?;
                    layout.next_inst(instruction)
                }
                Flow::Branch(call, results) => {
                    let passed =
                        call.args(&dfg.value_lists).filter_map(|argument| match argument {
                            BlockArg::Value(value) => Some(frame.get(value)),
                            BlockArg::TryCallRet(place) => results.get(place as usize).copied(),
                            BlockArg::TryCallExn(_) => None,
                        });
                    let passed: Results = passed.collect();
                    let block = call.block(&dfg.value_lists);
                    self.assign(&mut frame, dfg.block_params(block), &passed)?;
                    layout.first_inst(block)
                }
                Flow::Return(results) => {
                    self.depth -= 1;
                    self.memory.leave(number);
                    return Ok(results);
                }
            };
        }
        Err(Doubt::Endless.into())
    }

    fn assign(
        &mut self,
        frame: &mut Frame,
        values: &[Value],
        contents: &[Held],
    ) -> Result<(), Doubt> {
        if values.len() != contents.len() {
            return Err(Doubt::Foreign);
        }
        for (value, &held) in values.iter().zip(contents) {
            frame.values[value.as_u32() as usize] = held;
            if let Some(trace) = self.trace.get_mut(frame.place) {
                trace[value.as_u32() as usize] = Some(held);
            }
        }
        Ok(())
    }

    fn step(&mut self, frame: &Frame, instruction: Inst) -> Result<Flow, Stop> {
        use InstructionData as Data;
        let (dfg, data) = (&frame.function.dfg, frame.function.dfg.insts[instruction]);
        let operands: Results =
            dfg.inst_args(instruction).iter().map(|&value| frame.get(value)).collect();
        let named =
            |reference| callee(self.functions, frame.function, reference).ok_or(Doubt::Foreign);
        let one = |held| Flow::Next(smallvec![held]);
        let branch = |way| Flow::Branch(way, Results::new());
        let called = |results| match data.exception_table() {
            Some(table) => Flow::Branch(*dfg.exception_tables[table].normal_return(), results),
            None if data.opcode().is_return() => Flow::Return(results),
            None => Flow::Next(results),
        };
        let address = |place| one(Held { base: Base::Function(place as u32), ..Held::default() });
        Ok(match data {
            Data::Jump { destination, .. } => branch(destination),
            Data::Brif { blocks, .. } => branch(blocks[usize::from(operands[0].decided()? == 0)]),
            Data::BranchTable { table, .. } => {
                let table = &dfg.jump_tables[table];
                let entry = table.as_slice().get(operands[0].decided()? as usize);
                branch(entry.copied().unwrap_or(table.default_block()))
            }
            Data::Trap { code, .. } => return Err(Stop::Trap(trap_reason(code))),
            Data::CondTrap { opcode, code, .. } => {
                match (operands[0].decided()? == 0) == (opcode == Opcode::Trapz) {
                    true => return Err(Stop::Trap(trap_reason(code))),
                    false => Flow::Next(Results::new()),
                }
            }
            Data::MultiAry { opcode: Opcode::Return, .. } => Flow::Return(operands),
            Data::NullAry {
                opcode: Opcode::Nop | Opcode::Fence | Opcode::SequencePoint, ..
            } => Flow::Next(Results::new()),
            Data::NullAry {
                opcode: opcode @ (Opcode::GetStackPointer | Opcode::GetFramePointer),
            } => one(Held { base: Base::Pointer(frame.number, opcode), ..Held::default() }),
            Data::NullAry { opcode: Opcode::GetPinnedReg } => one(self.pinned_register),
            Data::Unary { opcode: Opcode::SetPinnedReg, .. } => {
                self.pinned_register = operands[0];
                Flow::Next(Results::new())
            }
            Data::Call { func_ref, .. } | Data::TryCall { func_ref, .. } => {
                called(self.call(named(func_ref)?, &operands)?)
            }
            Data::CallIndirect { .. } | Data::TryCallIndirect { .. } => match operands[0] {
                Held { bits: 0, unknown: 0, base: Base::Function(place) } => {
                    called(self.call(place as usize, &operands[1..])?)
                }
                _ => return Err(Doubt::Unspecified.into()),
            },
            Data::FuncAddr { func_ref, .. } => address(named(func_ref)?),
            Data::UnaryGlobalValue { opcode: Opcode::SymbolValue, global_value } => {
                match &frame.function.global_values[global_value] {
                    GlobalValueData::Symbol { name, offset, tls: false, .. }
                        if offset.bits() == 0 =>
                    {
                        address(
                            place_of(self.functions, frame.function, name).ok_or(Doubt::Foreign)?,
                        )
                    }
                    _ => return Err(Doubt::Foreign.into()),
                }
            }
            Data::StackAddr { stack_slot, offset, .. } => {
                let bits = u128::from(i64::from(offset) as u64);
                one(Held { bits, unknown: 0, base: Base::Slot(frame.number, stack_slot) })
            }
            _ if address_operand(data.opcode()).is_some() => {
                Flow::Next(self.memory.access(dfg, instruction, &operands)?)
            }
            _ => Flow::Next(lanes::compute(dfg, instruction, &operands)?),
        })
    }
}
