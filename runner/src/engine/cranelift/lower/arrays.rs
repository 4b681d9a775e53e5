//! Arrays in stack slots, slices of them, and bounds checks.
//!
//! Every copy takes a slot of its own. The language's limit on memory counts only the copies that
//! its rules need, so a needless one could overflow the guest's stack in a valid test.

use super::{Lowered, Lowering, clif_type};
use crate::lang::{Expr, Node, Shape, Type};
use crate::model::TrapReason;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{
    InstBuilder, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, Value, types,
};

/// Arrays up to this long are copied and filled without a loop, so that Cranelift's alias
/// analysis can see each element.
const UNROLLED: u32 = 8;

fn dimensions(shape: Shape) -> (Type, u32) {
    match shape {
        Shape::Array(ty, len) => (ty, len),
        _ => unreachable!("the tree is well typed"),
    }
}

impl Lowering<'_> {
    pub(super) fn slot(&mut self, shape: Shape) -> StackSlot {
        let (ty, len) = dimensions(shape);
        let size = ty.bytes() as u32;
        self.builder.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            size * len,
            size.ilog2() as u8,
        ))
    }

    pub(super) fn array_in(&mut self, slot: StackSlot, shape: Shape) -> Lowered {
        let address = self.builder.ins().stack_addr(types::I64, slot, 0);
        self.gather(shape, &mut std::iter::once(address))
    }

    /// A value that later writes to its source do not change.
    pub(super) fn own(&mut self, shape: Shape, value: Lowered) -> Lowered {
        let Shape::Array(..) = shape else { return value };
        let slot = self.slot(shape);
        self.copy_into(slot, shape, value);
        self.array_in(slot, shape)
    }

    /// The value of `base`. An array in a local is that array itself, not a copy of it.
    pub(super) fn borrow(&mut self, base: &Expr) -> Lowered {
        match base.node {
            Node::Local(local) => self.local(local),
            _ => self.expr(base),
        }
    }

    pub(super) fn copy_into(&mut self, slot: StackSlot, shape: Shape, from: Lowered) {
        let to = self.builder.ins().stack_addr(types::I64, slot, 0);
        self.copy(to, shape, from);
    }

    pub(super) fn copy(&mut self, to: Value, shape: Shape, from: Lowered) {
        let ty = clif_type(shape.element());
        self.write_each(to, shape, |this, offset| {
            let address = this.builder.ins().iadd(from.elements().0, offset);
            this.builder.ins().load(ty, MemFlagsData::trusted(), address, 0)
        });
    }

    /// Writes every element of the array at `to`. `element` is given its offset in bytes.
    fn write_each(&mut self, to: Value, shape: Shape, element: impl Fn(&mut Self, Value) -> Value) {
        let (ty, len) = dimensions(shape);
        let size = ty.bytes() as u128;
        let write = |this: &mut Self, offset| {
            let value = element(this, offset);
            let address = this.builder.ins().iadd(to, offset);
            this.builder.ins().store(MemFlagsData::trusted(), value, address, 0);
        };
        if len <= UNROLLED {
            for place in 0..u128::from(len) {
                let offset = self.constant(Type::U64, place * size);
                write(self, offset);
            }
            return;
        }
        let (round, end) = (self.builder.create_block(), self.builder.create_block());
        let offset = self.builder.append_block_param(round, types::I64);
        let zero = self.constant(Type::U64, 0);
        self.builder.ins().jump(round, &[zero.into()]);
        self.builder.switch_to_block(round);
        write(self, offset);
        let next = self.builder.ins().iadd_imm_u(offset, size as i64);
        let more = self.compare(IntCC::UnsignedLessThan, next, Type::U64, u128::from(len) * size);
        self.builder.ins().brif(more, round, &[next.into()], end, &[]);
        self.builder.seal_block(round);
        self.enter(end);
    }

    pub(super) fn array(&mut self, shape: Shape, elements: &[Expr]) -> Lowered {
        let slot = self.slot(shape);
        let array = self.array_in(slot, shape);
        for (place, element) in elements.iter().enumerate() {
            let value = self.scalar(element);
            let offset = (place * shape.element().bytes()) as i32;
            self.builder.ins().store(MemFlagsData::trusted(), value, array.elements().0, offset);
        }
        array
    }

    pub(super) fn filled_array(&mut self, shape: Shape, element: &Expr) -> Lowered {
        let value = self.scalar(element);
        let slot = self.slot(shape);
        let array = self.array_in(slot, shape);
        self.write_each(array.elements().0, shape, |_, _| value);
        array
    }

    fn advance(&mut self, address: Value, elements: Value, ty: Type) -> Value {
        let offset = self.builder.ins().ishl_imm_u(elements, i64::from(ty.bytes().ilog2()));
        self.builder.ins().iadd(address, offset)
    }

    fn require(&mut self, left: Value, relation: IntCC, right: Value) {
        let outside = self.builder.ins().icmp(relation.complement(), left, right);
        self.fail_if(outside, TrapReason::Bounds);
    }

    pub(super) fn element_address(&mut self, base: Lowered, index: Value, ty: Type) -> Value {
        let (address, len) = base.elements();
        self.require(index, IntCC::UnsignedLessThan, len);
        self.advance(address, index, ty)
    }

    pub(super) fn index(&mut self, base: &Expr, index: &Expr) -> Lowered {
        let elements = self.borrow(base);
        let index = self.scalar(index);
        let address = self.element_address(elements, index, base.ty());
        Lowered::Scalar(self.builder.ins().load(
            clif_type(base.ty()),
            MemFlagsData::trusted(),
            address,
            0,
        ))
    }

    pub(super) fn slice(&mut self, base: &Expr, from: Option<&Expr>, to: Option<&Expr>) -> Lowered {
        let (mut address, mut len) = self.borrow(base).elements();
        let (from, to) = (from.map(|from| self.scalar(from)), to.map(|to| self.scalar(to)));
        if let Some(to) = to {
            self.require(to, IntCC::UnsignedLessThanOrEqual, len);
            len = to;
        }
        if let Some(from) = from {
            self.require(from, IntCC::UnsignedLessThanOrEqual, len);
            address = self.advance(address, from, base.ty());
            len = self.builder.ins().isub(len, from);
        }
        Lowered::Elements { address, len }
    }
}
