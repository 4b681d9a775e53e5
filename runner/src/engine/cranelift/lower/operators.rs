//! Chooses the instructions for each operator.

use super::routines::Routine;
use super::{Lowering, clif_type};
use crate::lang::{Op, Type};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};

impl Lowering<'_> {
    pub(super) fn apply(&mut self, op: Op, operands: &[(Value, Type)], result: Type) -> Value {
        let (a, ty) = operands[0];
        // Operators of one operand never look at `b`.
        let (b, count_ty) = operands.get(1).copied().unwrap_or((a, ty));
        let float = ty.is_float();
        match op {
            Op::Add if float => self.builder.ins().fadd(a, b),
            Op::Sub if float => self.builder.ins().fsub(a, b),
            Op::Mul if float => self.builder.ins().fmul(a, b),
            Op::Div if float => self.builder.ins().fdiv(a, b),
            Op::Rem if float => self.float_remainder(ty, a, b),
            Op::Neg if float => self.builder.ins().fneg(a),
            Op::Abs if float => self.builder.ins().fabs(a),
            Op::Add | Op::Sub | Op::Mul => self.checked(op, ty, a, b),
            Op::Div | Op::Rem => self.divide(op, ty, a, b),
            Op::Neg => {
                self.refuse_minimum(ty, a);
                self.builder.ins().ineg(a)
            }
            Op::Abs => {
                self.refuse_minimum(ty, a);
                self.magnitude(ty, a)
            }
            Op::Shl | Op::Shr => {
                self.check_count(ty, b, count_ty);
                self.apply(
                    if op == Op::Shl { Op::WrappingShl } else { Op::WrappingShr },
                    operands,
                    result,
                )
            }
            Op::BitAnd => self.builder.ins().band(a, b),
            Op::BitOr => self.builder.ins().bor(a, b),
            Op::BitXor => self.builder.ins().bxor(a, b),
            Op::Not if ty == Type::Bool => self.builder.ins().bxor_imm_u(a, 1),
            Op::Not => self.builder.ins().bnot(a),
            Op::Eq => self.relation(IntCC::Equal, FloatCC::Equal, ty, a, b),
            Op::Ne => self.relation(IntCC::NotEqual, FloatCC::NotEqual, ty, a, b),
            Op::Lt => self.relation(IntCC::SignedLessThan, FloatCC::LessThan, ty, a, b),
            Op::Le => {
                self.relation(IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual, ty, a, b)
            }
            Op::Gt => self.relation(IntCC::SignedGreaterThan, FloatCC::GreaterThan, ty, a, b),
            Op::Ge => self.relation(
                IntCC::SignedGreaterThanOrEqual,
                FloatCC::GreaterThanOrEqual,
                ty,
                a,
                b,
            ),
            Op::Cast => self.cast(a, ty, result),
            Op::Convert => self.convert(a, ty, result),
            Op::WrappingAdd => self.builder.ins().iadd(a, b),
            Op::WrappingSub => self.builder.ins().isub(a, b),
            Op::WrappingMul => self.builder.ins().imul(a, b),
            Op::WrappingNeg => self.builder.ins().ineg(a),
            Op::WrappingAbs => self.magnitude(ty, a),
            Op::WrappingShl => self.builder.ins().ishl(a, b),
            Op::WrappingShr if ty.is_signed() => self.builder.ins().sshr(a, b),
            Op::WrappingShr => self.builder.ins().ushr(a, b),
            Op::SaturatingAdd => self.saturating(Op::Add, ty, a, b),
            Op::SaturatingSub => self.saturating(Op::Sub, ty, a, b),
            Op::SaturatingMul => self.saturating(Op::Mul, ty, a, b),
            Op::Min | Op::Max => self.extreme(op, ty, a, b),
            Op::RotateLeft => self.builder.ins().rotl(a, b),
            Op::RotateRight => self.builder.ins().rotr(a, b),
            Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros => {
                let count = match op {
                    Op::CountOnes => self.builder.ins().popcnt(a),
                    Op::LeadingZeros => self.builder.ins().clz(a),
                    _ => self.builder.ins().ctz(a),
                };
                self.cast(count, ty.unsigned(), result)
            }
            Op::SwapBytes if ty.bytes() == 1 => a,
            Op::SwapBytes => self.builder.ins().bswap(a),
            Op::ReverseBits => self.builder.ins().bitrev(a),
            Op::Sqrt => self.builder.ins().sqrt(a),
            Op::Copysign => self.builder.ins().fcopysign(a, b),
            Op::Floor => self.builder.ins().floor(a),
            Op::Ceil => self.builder.ins().ceil(a),
            Op::Trunc => self.builder.ins().trunc(a),
            Op::RoundTiesEven => self.builder.ins().nearest(a),
            Op::MulAdd => self.builder.ins().fma(a, b, operands[2].0),
            Op::Minimum => self.builder.ins().fmin(a, b),
            Op::Maximum => self.builder.ins().fmax(a, b),
            Op::IsNan => self.builder.ins().fcmp(FloatCC::Unordered, a, a),
            Op::ToBits | Op::FromBits => self.reinterpret(a, result),
            Op::BitsOf => self.result_bits(a, ty),
        }
    }

    fn relation(&mut self, signed: IntCC, float: FloatCC, ty: Type, a: Value, b: Value) -> Value {
        if ty.is_float() {
            self.builder.ins().fcmp(float, a, b)
        } else {
            self.builder.ins().icmp(if ty.is_signed() { signed } else { signed.unsigned() }, a, b)
        }
    }

    pub fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        self.builder.ins().bitcast(clif_type(ty), MemFlagsData::new(), value)
    }

    /// A value as an integer, with the canonical pattern in place of any NaN.
    pub fn result_bits(&mut self, value: Value, ty: Type) -> Value {
        let Some(canonical) = ty.canonical_nan() else { return value };
        let bits = self.reinterpret(value, ty.unsigned());
        // Comparing the bits, not the float, spares QEMU a call into its software floats.
        let infinity = canonical & (canonical - 1);
        let magnitude = self.builder.ins().band_imm_u(bits, (ty.mask() >> 1) as i64);
        let is_nan = self.compare(IntCC::UnsignedGreaterThan, magnitude, ty.unsigned(), infinity);
        let canonical = self.constant(ty.unsigned(), canonical);
        self.builder.ins().select(is_nan, canonical, bits)
    }

    /// A remainder is exact, so that of two `f32` is the same when taken as `f64`.
    fn float_remainder(&mut self, ty: Type, a: Value, b: Value) -> Value {
        let operands = [a, b].map(|operand| self.cast(operand, ty, Type::F64));
        let remainder = self.routine(Routine::RemainderF64, &operands);
        self.cast(remainder, Type::F64, ty)
    }
}
