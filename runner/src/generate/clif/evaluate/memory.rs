//! Loads, stores and atomics, on stack slots and on the guest's page that ends at unmapped memory.

use super::integer::{modified, signed};
use super::lanes::gather;
use super::{Base, Doubt, Held, Results, Stop};
use crate::clif::trap_reason;
use crate::engine::cranelift::guest::EDGE_PAGE;
use cranelift_codegen::ir::types::{I8, I8X8, I16, I16X4, I32, I32X2};
use cranelift_codegen::ir::{
    DataFlowGraph, Endianness, Function, Inst, MemFlagsData, Opcode, Type,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// Which operand is the address, for an instruction that reads or writes memory.
pub fn address_operand(opcode: Opcode) -> Option<usize> {
    use Opcode::*;
    match opcode {
        Store | Istore8 | Istore16 | Istore32 | AtomicStore => Some(1),
        Load | Uload8 | Sload8 | Uload16 | Sload16 | Uload32 | Sload32 | AtomicLoad | AtomicRmw
        | AtomicCas => Some(0),
        Uload8x8 | Sload8x8 | Uload16x4 | Sload16x4 | Uload32x2 | Sload32x2 => Some(0),
        _ => None,
    }
}

/// What such an instruction finds or leaves in memory, given its controlling type.
pub fn access_type(opcode: Opcode, control: Type) -> Type {
    use Opcode::*;
    match opcode {
        Uload8 | Sload8 | Istore8 => I8,
        Uload16 | Sload16 | Istore16 => I16,
        Uload32 | Sload32 | Istore32 => I32,
        Uload8x8 | Sload8x8 => I8X8,
        Uload16x4 | Sload16x4 => I16X4,
        Uload32x2 | Sload32x2 => I32X2,
        _ => control,
    }
}

pub(super) struct Memory {
    native: Endianness,
    pub used_native_order: bool,
    /// For each call so far, the size and alignment of its slots. One that has returned has none.
    frames: Vec<SmallVec<[(u32, u32); 2]>>,
    /// The bits and the unknown bits of each byte that was written, by an address of our own.
    bytes: FxHashMap<u128, (u8, u8)>,
}

impl Memory {
    pub fn new(native: Endianness) -> Self {
        Self { native, used_native_order: false, frames: Vec::new(), bytes: FxHashMap::default() }
    }

    /// Gives the number of a new call.
    pub fn enter(&mut self, function: &Function) -> u32 {
        let slots = function.sized_stack_slots.values();
        self.frames.push(slots.map(|slot| (slot.size, 1 << slot.align_shift.min(31))).collect());
        self.frames.len() as u32 - 1
    }

    pub fn leave(&mut self, call: u32) {
        self.frames[call as usize].clear();
    }

    pub fn access(
        &mut self,
        dfg: &DataFlowGraph,
        instruction: Inst,
        operands: &[Held],
    ) -> Result<Results, Stop> {
        use Opcode::*;
        let data = &dfg.insts[instruction];
        let opcode = data.opcode();
        let ty = access_type(opcode, dfg.ctrl_typevar(instruction));
        let mut flags = data.memflags_data(dfg).ok_or(Doubt::Foreign)?;
        if ty.bits() > 128 || ty.is_dynamic_vector() {
            return Err(Doubt::Foreign.into());
        }
        if matches!(opcode, AtomicLoad | AtomicStore | AtomicRmw | AtomicCas) {
            flags.set_aligned();
        }
        self.used_native_order |= flags.explicit_endianness().is_none();
        let pointer = operands[address_operand(opcode).ok_or(Doubt::Foreign)?];
        let at =
            self.locate(pointer, data.load_store_offset().unwrap_or(0), ty.bytes().into(), flags)?;
        let order = flags.endianness(self.native);
        let Some(&result) = dfg.inst_results(instruction).first() else {
            self.write(at, ty, order, operands[0]);
            return Ok(Results::new());
        };
        let old = self.read(at, ty, order)?;
        if let Some(operation) = data.atomic_rmw_op() {
            let new = modified(operation, old.decided()?, operands[1].decided()?, ty.bits())?;
            self.write(at, ty, order, Held::known(new));
        } else if opcode == AtomicCas && old.decided()? == operands[1].decided()? {
            self.write(at, ty, order, operands[2]);
        }
        let extends_sign =
            matches!(opcode, Sload8 | Sload16 | Sload32 | Sload8x8 | Sload16x4 | Sload32x2);
        let extend = |bits| if extends_sign { signed(bits, ty.lane_bits()) as u128 } else { bits };
        Ok(smallvec![gather(dfg.value_type(result), |place| Ok(old
            .lane(ty, place)
            .moved(ty, extend)))?])
    }

    fn locate(
        &self,
        pointer: Held,
        offset: i32,
        bytes: u64,
        flags: MemFlagsData,
    ) -> Result<u128, Stop> {
        let start = (pointer.bits as u64).wrapping_add_signed(offset.into());
        let (region, room, alignment) = match pointer.base {
            _ if pointer.unknown != 0 => return Err(Doubt::Unspecified.into()),
            Base::Function(_) | Base::Pointer(..) => return Err(Doubt::Unspecified.into()),
            Base::Zero => (0, EDGE_PAGE, u32::MAX),
            Base::Slot(call, slot) => {
                let live = self.frames[call as usize].get(slot.as_u32() as usize);
                let &(size, alignment) = live.ok_or(Doubt::Stray(start))?;
                (u64::from(call + 1) << 32 | u64::from(slot.as_u32()), 0..size.into(), alignment)
            }
        };
        let is_inside = start >= room.start && start.saturating_add(bytes) <= room.end;
        let meets_guard = region == 0 && (room.start..room.end + bytes).contains(&start);
        let trap = flags.trap_code().filter(|_| meets_guard);
        if !is_inside && trap.is_none() {
            return Err(Doubt::Stray(start).into());
        }
        if flags.aligned() && (!start.is_multiple_of(bytes) || u64::from(alignment) < bytes) {
            return Err(Doubt::Misaligned.into());
        }
        match trap.filter(|_| !is_inside) {
            Some(code) => Err(Stop::Trap(trap_reason(code))),
            None => Ok(u128::from(region) << 64 | u128::from(start)),
        }
    }

    fn read(&self, at: u128, ty: Type, order: Endianness) -> Result<Held, Doubt> {
        let mut held = Held::default();
        for place in 0..ty.bytes() {
            let &(bits, unknown) =
                self.bytes.get(&(at + u128::from(place))).ok_or(Doubt::Unwritten)?;
            held.bits |= u128::from(bits) << (8 * place);
            held.unknown |= u128::from(unknown) << (8 * place);
        }
        Ok(if order == Endianness::Big { held.swapped(ty) } else { held })
    }

    fn write(&mut self, at: u128, ty: Type, order: Endianness, held: Held) {
        let held =
            if order == Endianness::Big { held.swapped(ty) } else { held.moved(ty, |bits| bits) };
        for place in 0..ty.bytes() {
            let byte = |bits: u128| (bits >> (8 * place)) as u8;
            self.bytes.insert(at + u128::from(place), (byte(held.bits), byte(held.unknown)));
        }
    }
}
