//! How operands lie in a guest's memory, and the code that loads them.
//!
//! Each has a slot of 8 bytes, or 16, in the target's byte order. The bits of a slot above a
//! narrow operand are noise, so the operand can be loaded alone or cut from the whole slot.

use crate::engine::cranelift::lower::{Lowering, clif_type};
use crate::fold::digest::mix;
use crate::lang::{Program, Type};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Value, types};

/// How a narrow integer arrives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Width {
    /// By a load of its own size.
    Exact,
    /// By `ireduce` of a 64-bit load, which leaves the upper bits of its register dirty.
    Cut,
}

pub(super) struct Layout {
    /// The type and the offset of each slot.
    slots: Vec<(Type, usize)>,
    pub stride: usize,
    order: Endianness,
}

pub(super) fn is_narrow(ty: Type) -> bool {
    !ty.is_float() && ty.bytes() < 8
}

impl Layout {
    /// A row of the program's inputs, and then of `extra`.
    pub fn new(program: &Program, extra: Option<Type>, order: Endianness) -> Self {
        let (mut end, mut alignment) = (0usize, 8);
        let slots = program.inputs().map(|(_, ty)| ty).chain(extra).map(|ty| {
            let size = ty.bytes().max(8);
            let offset = end.next_multiple_of(size);
            (end, alignment) = (offset + size, alignment.max(size));
            (ty, offset)
        });
        Self { slots: slots.collect(), stride: end.next_multiple_of(alignment), order }
    }

    pub fn word(&self, word: u64) -> [u8; 8] {
        if self.order == Endianness::Little { word.to_le_bytes() } else { word.to_be_bytes() }
    }

    /// Appends a row. The noise depends on the operands alone, so a case is the same in any batch.
    pub fn push_row(&self, operands: impl Iterator<Item = u128>, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        bytes.resize(start + self.stride, 0);
        for (&(ty, offset), bits) in self.slots.iter().zip(operands) {
            let slot = &mut bytes[start + offset..];
            match (ty.bytes(), self.order) {
                (16, Endianness::Little) => slot[..16].copy_from_slice(&bits.to_le_bytes()),
                (16, Endianness::Big) => slot[..16].copy_from_slice(&bits.to_be_bytes()),
                (size, _) => {
                    // Its lowest bits, 01, are neither a zero nor a sign extension.
                    let noise = mix(!(bits as u64) ^ (offset as u64) << 32) << 2 | 1;
                    slot[..8].copy_from_slice(
                        &self.word(bits as u64 | noise.unbounded_shl(8 * size as u32)),
                    );
                }
            }
        }
    }

    pub fn load(&self, lowering: &mut Lowering, row: Value, slot: usize, width: Width) -> Value {
        let (ty, offset) = self.slots[slot];
        let flags = MemFlagsData::trusted();
        if width == Width::Cut && is_narrow(ty) {
            let whole = lowering.builder.ins().load(types::I64, flags, row, offset as i32);
            return lowering.builder.ins().ireduce(clif_type(ty), whole);
        }
        let noise_first =
            if self.order == Endianness::Big { 8usize.saturating_sub(ty.bytes()) } else { 0 };
        lowering.builder.ins().load(clif_type(ty), flags, row, (offset + noise_first) as i32)
    }
}

/// Results leave a guest little-endian, whatever its ISA.
pub(super) fn store_result(lowering: &mut Lowering, value: Value, address: Value, offset: i32) {
    let flags = MemFlagsData::trusted().with_endianness(Endianness::Little);
    lowering.builder.ins().store(flags, value, address, offset);
}
