//! Runs flattened code on one case.

use super::code::{Instruction, Nan, Register, Routine, stride};
use super::{Limit, MAX_ARRAY_BYTES, MAX_CALL_DEPTH, MAX_STEPS};
use crate::lang::{Type, Value};
use crate::model::TrapReason;
use std::ops::Range;

/// Set, above the bits of a float, on a NaN that arithmetic made.
const MADE: u128 = 1 << 64;

/// Copying this many bytes takes about as long as one instruction, and counts as one step.
const BYTES_PER_STEP: usize = 64;

/// Why a case has no value.
pub enum Halt {
    Trap(TrapReason),
    Limit(Limit),
}

impl From<TrapReason> for Halt {
    fn from(reason: TrapReason) -> Self {
        Self::Trap(reason)
    }
}

/// Some elements in memory, as a register holds them.
#[derive(Clone, Copy)]
struct View {
    start: usize,
    length: usize,
}

impl View {
    fn of(bits: u128) -> Self {
        Self { start: (bits >> 64) as usize, length: bits as u64 as usize }
    }

    fn bits(self) -> u128 {
        (self.start as u128) << 64 | self.length as u128
    }

    fn narrow(self, from: u128, to: u128, ty: Type) -> Result<Self, TrapReason> {
        if from > to || to > self.length as u128 {
            return Err(TrapReason::Bounds);
        }
        Ok(Self { start: self.start + from as usize * stride(ty), length: (to - from) as usize })
    }

    fn bytes(self, ty: Type) -> Range<usize> {
        self.start..self.start + self.length * stride(ty)
    }

    fn element(self, index: u128, ty: Type) -> Result<Range<usize>, TrapReason> {
        Ok(self.narrow(index, index + 1, ty)?.bytes(ty))
    }
}

#[derive(Clone, Copy, Default)]
struct Frame {
    routine: usize,
    next: usize,
    /// Where its registers and its memory start.
    registers: usize,
    memory: usize,
    /// Those of all its callers.
    array_bytes: usize,
}

/// Keeps its buffers from case to case. No case reads what it has not written.
#[derive(Default)]
pub struct Machine {
    /// In place of [`MAX_STEPS`].
    pub most_steps: Option<usize>,
    registers: Vec<u128>,
    memory: Vec<u8>,
    /// Each with the register that awaits the result.
    callers: Vec<(Frame, Register)>,
    pub saw_made_nan: bool,
}

impl Machine {
    fn enter(&mut self, frame: Frame, routine: &Routine) -> Result<(), Halt> {
        let registers = frame.registers + routine.registers;
        if self.callers.len() > MAX_CALL_DEPTH {
            return Err(Halt::Limit(Limit::CallDepth));
        }
        if frame.array_bytes + routine.array_bytes > MAX_ARRAY_BYTES
            || registers > MAX_ARRAY_BYTES / 8
        {
            return Err(Halt::Limit(Limit::Memory));
        }
        self.registers.resize(self.registers.len().max(registers), 0);
        self.memory.resize(self.memory.len().max(frame.memory + routine.memory), 0);
        Ok(())
    }

    /// The exact bits of the result, with anything above those of its type left open.
    pub fn run(&mut self, routines: &[Routine], operands: &[u128]) -> Result<u128, Halt> {
        let (mut frame, mut steps) = (Frame::default(), 0);
        let mut routine = &routines[0];
        self.callers.clear();
        self.saw_made_nan = false;
        self.enter(frame, routine)?;
        self.registers[..operands.len()].copy_from_slice(operands);
        let most_steps = self.most_steps.unwrap_or(MAX_STEPS);
        while steps < most_steps {
            let instruction = &routine.code[frame.next];
            let registers = &mut self.registers[frame.registers..];
            frame.next += 1;
            steps += 1;
            match *instruction {
                Instruction::Const { to, bits, .. } => registers[to] = bits,
                Instruction::Move { to, from } => registers[to] = registers[from],
                Instruction::Apply { to, operands: [a, b, c], ref kernel, nan } => {
                    let (a, b) = (registers[a], registers[b]);
                    let bits = kernel.one([a, b, registers[c]])?;
                    let (mark, shown) = match nan {
                        Nan::Makes(ty) if Value::new(ty, bits).is_nan() => (MADE, 0),
                        Nan::Ignores | Nan::Makes(_) => (0, 0),
                        Nan::Keeps => (a, 0),
                        Nan::CopiesSign => (a, b),
                        Nan::Shows => (0, a),
                    };
                    registers[to] = bits | mark & MADE;
                    self.saw_made_nan |= shown & MADE != 0;
                }
                Instruction::Jump(target) => frame.next = target,
                Instruction::JumpIf { condition, is, target } => {
                    if (registers[condition] != 0) == is {
                        frame.next = target;
                    }
                }
                Instruction::Call { to, function, ref arguments } => {
                    let callee = Frame {
                        routine: function,
                        next: 0,
                        registers: frame.registers + routine.registers,
                        memory: frame.memory + routine.memory,
                        array_bytes: frame.array_bytes + routine.array_bytes,
                    };
                    self.callers.push((frame, to));
                    self.enter(callee, &routines[function])?;
                    for (param, argument) in (callee.registers..).zip(arguments) {
                        self.registers[param] = self.registers[frame.registers + argument];
                    }
                    steps += arguments.len();
                    (frame, routine) = (callee, &routines[function]);
                }
                Instruction::Return(from) => {
                    let bits = registers[from];
                    let Some((caller, to)) = self.callers.pop() else { return Ok(bits) };
                    self.registers[caller.registers + to] = bits;
                    (frame, routine) = (caller, &routines[caller.routine]);
                }
                Instruction::View { to, offset, length } => {
                    let view = View { start: frame.memory + offset, length: length as usize };
                    registers[to] = view.bits();
                }
                Instruction::Narrow { to, view, bounds: [start, end], ty } => {
                    let view = View::of(registers[view]);
                    let start = start.map_or(0, |start| registers[start]);
                    let end = end.map_or(view.length as u128, |end| registers[end]);
                    registers[to] = view.narrow(start, end, ty)?.bits();
                }
                Instruction::Length { to, view } => {
                    registers[to] = View::of(registers[view]).length as u128;
                }
                Instruction::Load { to, view, index, ty } => {
                    let element = View::of(registers[view]).element(registers[index], ty)?;
                    let mut bytes = [0; 16];
                    bytes[..element.len()].copy_from_slice(&self.memory[element]);
                    registers[to] = u128::from_le_bytes(bytes);
                }
                Instruction::Store { view, index, value, ty } => {
                    let element = View::of(registers[view]).element(registers[index], ty)?;
                    let bytes = registers[value].to_le_bytes();
                    self.memory[element].copy_from_slice(&bytes[..stride(ty)]);
                }
                Instruction::Fill { view, value, ty } => {
                    let view = View::of(registers[view]);
                    let filling = registers[value].to_le_bytes()[..stride(ty)].repeat(view.length);
                    self.memory[view.bytes(ty)].copy_from_slice(&filling);
                    steps += filling.len() / BYTES_PER_STEP;
                }
                Instruction::Copy { view, from, ty } => {
                    let source = View::of(registers[from]).bytes(ty);
                    steps += source.len() / BYTES_PER_STEP;
                    self.memory.copy_within(source, View::of(registers[view]).start);
                }
            }
        }
        Err(Halt::Limit(Limit::Steps))
    }
}
