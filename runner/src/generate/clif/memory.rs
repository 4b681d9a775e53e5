//! A program's buffer: filled from its parameters, reached by address arithmetic, and returned.

use super::draft::Draft;
use super::evaluate::{access_type, address_operand};
use super::flags_of;
use super::forms::{Form, Immediates};
use super::mix::Room;
use super::numbers::{self, pick};
use crate::engine::cranelift::guest::EDGE_PAGE;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{
    InstBuilder, MemFlagsData, Opcode, StackSlotData, StackSlotKind, Value,
};
use rand::RngExt;
use rand::seq::IndexedRandom;
use smallvec::SmallVec;

/// The widest access, which is also its alignment. So few bytes make accesses overlap.
pub const BUFFER_BYTES: u32 = 16;

/// The address of the buffer in [`Room::Edge`].
pub const EDGE_BUFFER: u64 = EDGE_PAGE.end - BUFFER_BYTES as u64;

/// Frames that outgrow the short offsets of one ISA after another.
const PADDINGS: [u32; 5] = [112, 496, 2032, 4096, 33_000];

#[derive(Clone, Copy)]
pub struct Buffer {
    start: Value,
    /// A parameter that no address has used yet. One address adds it to terms of any value, and
    /// each case then gets the balance that brings their sum to the buffer.
    balance: Option<Value>,
}

impl Draft<'_> {
    fn flags(&self) -> MemFlagsData {
        flags_of(self.mix.order)
    }

    pub fn open_buffer(&mut self, room: Room) {
        let &[.., balance, address] = self.function.dfg.block_params(self.block) else { return };
        let start = match room {
            Room::Edge => address,
            Room::Stack => {
                let slot = |size| {
                    StackSlotData::new(
                        StackSlotKind::ExplicitSlot,
                        size,
                        BUFFER_BYTES.ilog2() as u8,
                    )
                };
                if self.percent(6) {
                    self.function.create_sized_stack_slot(slot(pick(self.random, &PADDINGS)));
                }
                let slot = self.function.create_sized_stack_slot(slot(BUFFER_BYTES));
                self.at().ins().stack_addr(I64, slot, 0)
            }
        };
        for offset in (0..BUFFER_BYTES as i32).step_by(8) {
            let (flags, word) = (self.flags(), self.leaf(I64));
            self.at().ins().store(flags, word, start, offset);
        }
        self.buffer = Some(Buffer { start, balance: Some(balance) });
    }

    /// The words of the buffer, if there is one.
    pub fn close_buffer(&mut self) -> Vec<Value> {
        let (flags, Some(Buffer { start, .. })) = (self.flags(), self.buffer) else {
            return Vec::new();
        };
        (0..BUFFER_BYTES as i32)
            .step_by(8)
            .map(|offset| self.at().ins().load(I64, flags, start, offset))
            .collect()
    }

    /// A load, a store or an atomic.
    pub fn access(&mut self, form: &Form, depth: u32) -> SmallVec<[Value; 2]> {
        let address_place = address_operand(form.opcode).expect("it touches memory");
        let (address, immediates) = self.place(form);
        let mut operands = SmallVec::<[Value; 3]>::new();
        for (place, &ty) in form.operands.iter().enumerate() {
            // What is there now, so that a swap succeeds and a store completes an update in place.
            let loads =
                self.mix.forms(Opcode::Load, ty).iter().find(|load| load.order == form.order);
            let old = loads.filter(|_| {
                place == 1 - address_place && access_type(form.opcode, form.control) == ty
            });
            operands.push(match (old, form.opcode) {
                _ if place == address_place => address,
                (Some(load), Opcode::AtomicCas) if self.percent(50) => {
                    self.emit(load, &[address], immediates)[0]
                }
                (Some(load), Opcode::Store) if self.percent(40) => {
                    self.update(load, address, immediates)
                }
                _ => self.operand(ty, depth),
            });
        }
        self.emit(form, &operands, immediates)
    }

    fn update(&mut self, load: &Form, address: Value, immediates: Immediates) -> Value {
        use Opcode::*;
        let (ty, opcode) =
            (load.control, pick(self.random, &[Iadd, Isub, Band, Bor, Bxor, Imul, Fadd]));
        let other = self.leaf(ty);
        let old = self.emit(load, &[address], immediates)[0];
        let operands = if self.percent(70) { [old, other] } else { [other, old] };
        self.mix
            .forms(opcode, ty)
            .first()
            .map_or(old, |form| self.emit(form, &operands, immediates)[0])
    }

    /// An address, and the offset and flags that go with it.
    fn place(&mut self, form: &Form) -> (Value, Immediates) {
        use Opcode::*;
        let Buffer { start, balance } = self.buffer.expect("a mix with accesses has a buffer");
        let bytes = access_type(form.opcode, form.control).bytes();
        let is_atomic = matches!(form.opcode, AtomicLoad | AtomicStore | AtomicRmw | AtomicCas);
        let last = BUFFER_BYTES - bytes;
        let mut wanted = match self.random.random_range(0..10) {
            0..4 => last,
            4 | 5 if !is_atomic => self.random.random_range(0..=last),
            _ => self.random.random_range(0..=last / bytes) * bytes,
        };
        // Over the edge, where it has to trap.
        let traps =
            self.mix.room == Some(Room::Edge) && !is_atomic && self.random.random_ratio(1, 150);
        if traps {
            wanted = last + self.random.random_range(1..=bytes);
        }
        let mut immediates = Immediates {
            notrap: !traps && self.percent(50),
            aligned: wanted.is_multiple_of(bytes) && self.percent(40),
            ..Immediates::default()
        };
        let wanted = i64::from(wanted);
        let far = if is_atomic { 0 } else { numbers::lane(self.random, I32, &[]) as i32 };
        let address = match (self.random.random_range(0..10), balance) {
            (0..3, Some(balance)) => {
                self.buffer = Some(Buffer { start, balance: None });
                immediates.offset = if self.percent(50) { far } else { 0 };
                // The balance aims at the start, where any access is aligned.
                let base = self.at().ins().iadd(start, balance);
                (0..self.random.random_range(1..=2)).fold(base, |sum, _| self.add_term(sum))
            }
            (3, _) => {
                immediates.offset = far;
                self.displaced(start, wanted - i64::from(far))
            }
            _ if is_atomic && wanted != 0 => self.displaced(start, wanted),
            _ => {
                immediates.offset = wanted as i32;
                start
            }
        };
        (address, immediates)
    }

    fn displaced(&mut self, address: Value, by: i64) -> Value {
        let by = self.at().ins().iconst(I64, by);
        self.at().ins().iadd(address, by)
    }

    /// Adds what addressing modes hold: an index of any width, extended and scaled in either order.
    fn add_term(&mut self, address: Value) -> Value {
        let buffer = self.buffer.take();
        let ty = pick(self.random, &[I32, I32, I32, I64, I64, I16, I8]);
        let mut term = self.leaf(ty);
        for widens in [false, true, false] {
            let (ty, step) = (self.type_of(term), self.random.random_range(0..10));
            let number = match step {
                0..3 => self.random.random_range(0..5),
                3 => numbers::count(self.random, ty.bits(), &[]) as u8 as i64,
                _ => numbers::lane(self.random, ty, &[]) as i64,
            };
            let mut at = self.at();
            term = match step {
                _ if widens && ty == I64 => term,
                0..5 if widens => at.ins().uextend(I64, term),
                _ if widens => at.ins().sextend(I64, term),
                0..4 => at.ins().ishl_imm_u(term, number),
                4 => at.ins().iadd_imm_u(term, number),
                _ => term,
            };
        }
        self.buffer = buffer;
        match self.random.random_range(0..10) {
            0 => self.at().ins().isub(address, term),
            1..4 => self.at().ins().iadd(term, address),
            _ => self.at().ins().iadd(address, term),
        }
    }

    /// Perhaps an instruction that has no result: a store, a fence or a conditional trap.
    pub fn statement(&mut self) {
        let is_wanted = |form: &Form| {
            form.results.is_empty() && (form.touches_memory() || self.buffer.is_none())
        };
        let groups: SmallVec<[_; 8]> =
            self.mix.groups.iter().filter(|group| is_wanted(group[0])).collect();
        if self.percent(if self.buffer.is_some() { 40 } else { 2 })
            && let Some(group) = groups.choose(self.random)
        {
            self.start_chain();
            let (form, depth) = (self.form_of(group), self.random.random_range(1..=2));
            self.apply(form, depth);
        }
    }
}
