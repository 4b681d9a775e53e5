//! Integer arithmetic that can overflow or divide by zero.

use super::routines::Routine;
use super::{Checks, Lowering, Overflow};
use crate::lang::{Op, Type};
use crate::model::TrapReason;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use target_lexicon::Architecture;

pub(super) fn minimum(ty: Type) -> u128 {
    if ty.is_signed() { 1 << (ty.bits() - 1) } else { 0 }
}

pub(super) fn maximum(ty: Type) -> u128 {
    ty.mask() ^ minimum(ty)
}

impl Lowering<'_> {
    pub(super) fn checked(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        let (value, overflowed) = self.overflowing(op, ty, a, b);
        self.fail_if(overflowed, TrapReason::Overflow);
        value
    }

    pub(super) fn saturating(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        let (value, overflowed) = self.overflowing(op, ty, a, b);
        let limit = if ty.is_signed() {
            // The true result has the sign of `a`, or for a product that of `a ^ b`.
            let sign = if op == Op::Mul { self.builder.ins().bxor(a, b) } else { a };
            let negative = self.is_negative(ty, sign);
            let (low, high) = (self.constant(ty, minimum(ty)), self.constant(ty, maximum(ty)));
            self.choose(negative, low, high)
        } else {
            self.constant(ty, if op == Op::Sub { 0 } else { maximum(ty) })
        };
        self.choose(overflowed, limit, value)
    }

    /// A select that the optimiser cannot turn into a 128-bit min or max, which some backends lack.
    pub(super) fn choose(&mut self, condition: Value, a: Value, b: Value) -> Value {
        if self.builder.func.dfg.value_type(a).bits() < 128 {
            return self.builder.ins().select(condition, a, b);
        }
        let ((a_low, a_high), (b_low, b_high)) =
            (self.builder.ins().isplit(a), self.builder.ins().isplit(b));
        let low = self.builder.ins().select(condition, a_low, b_low);
        let high = self.builder.ins().select(condition, a_high, b_high);
        self.builder.ins().iconcat(low, high)
    }

    pub(super) fn is_negative(&mut self, ty: Type, value: Value) -> Value {
        self.compare(IntCC::SignedLessThan, value, ty, 0)
    }

    pub(super) fn negate_if(&mut self, condition: Value, value: Value) -> Value {
        let negated = self.builder.ins().ineg(value);
        self.choose(condition, negated, value)
    }

    /// The absolute value, to be read as unsigned.
    pub(super) fn magnitude(&mut self, ty: Type, value: Value) -> Value {
        if ty != Type::I128 {
            return self.builder.ins().iabs(value);
        }
        let negative = self.is_negative(ty, value);
        self.negate_if(negative, value)
    }

    /// `min` or `max`. Only two of the backends have them for 128 bits.
    pub(super) fn extreme(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        if ty.bits() == 128 {
            let keeps_a = self.apply(
                if op == Op::Min { Op::Lt } else { Op::Gt },
                &[(a, ty), (b, ty)],
                Type::Bool,
            );
            return self.choose(keeps_a, a, b);
        }
        match (op, ty.is_signed()) {
            (Op::Min, true) => self.builder.ins().smin(a, b),
            (Op::Min, false) => self.builder.ins().umin(a, b),
            (_, true) => self.builder.ins().smax(a, b),
            (_, false) => self.builder.ins().umax(a, b),
        }
    }

    pub(super) fn refuse_minimum(&mut self, ty: Type, value: Value) {
        let is_minimum = self.compare(IntCC::Equal, value, ty, minimum(ty));
        self.fail_if(is_minimum, TrapReason::Overflow);
    }

    /// Read as unsigned, a negative count is at least 128 and so out of range too.
    pub(super) fn check_count(&mut self, ty: Type, count: Value, count_ty: Type) {
        let outside =
            self.compare(IntCC::UnsignedGreaterThanOrEqual, count, count_ty, ty.bits().into());
        self.fail_if(outside, TrapReason::ShiftRange);
    }

    /// Whether this ISA's backend lowers the instruction that gives an overflow flag.
    fn has_flag(&self, op: Op, ty: Type) -> bool {
        match self.functions.codegen().isa().triple().architecture {
            Architecture::Riscv64(_) => op == Op::Add && !ty.is_signed() && ty.bits() >= 32,
            Architecture::S390x => ty.bits() <= 64,
            _ => op != Op::Mul || ty.bits() <= 64,
        }
    }

    /// The wrapped result of `+`, `-` or `*`, and whether it overflowed.
    fn overflowing(&mut self, op: Op, ty: Type, a: Value, b: Value) -> (Value, Value) {
        if self.overflow == Overflow::Flags && self.has_flag(op, ty) {
            let instruction = self.builder.ins();
            return match (op, ty.is_signed()) {
                (Op::Add, true) => instruction.sadd_overflow(a, b),
                (Op::Add, false) => instruction.uadd_overflow(a, b),
                (Op::Sub, true) => instruction.ssub_overflow(a, b),
                (Op::Sub, false) => instruction.usub_overflow(a, b),
                (_, true) => instruction.smul_overflow(a, b),
                (_, false) => instruction.umul_overflow(a, b),
            };
        }
        let value = match op {
            Op::Add => self.builder.ins().iadd(a, b),
            Op::Sub => self.builder.ins().isub(a, b),
            _ => self.builder.ins().imul(a, b),
        };
        let overflowed = match (op, ty.is_signed()) {
            (Op::Add, false) => self.builder.ins().icmp(IntCC::UnsignedLessThan, value, a),
            (Op::Sub, false) => self.builder.ins().icmp(IntCC::UnsignedLessThan, a, b),
            (Op::Add | Op::Sub, true) => {
                // The result lies below `a` just when a negative was added, or a positive taken away.
                let fell = self.builder.ins().icmp(IntCC::SignedLessThan, value, a);
                let lowers =
                    if op == Op::Add { IntCC::SignedLessThan } else { IntCC::SignedGreaterThan };
                let should_fall = self.compare(lowers, b, ty, 0);
                self.builder.ins().bxor(fell, should_fall)
            }
            _ => self.product_overflows(ty, a, b, value),
        };
        (value, overflowed)
    }

    fn product_overflows(&mut self, ty: Type, a: Value, b: Value, product: Value) -> Value {
        match ty {
            Type::U64 => {
                let high = self.builder.ins().umulhi(a, b);
                self.compare(IntCC::NotEqual, high, ty, 0)
            }
            Type::I64 => {
                let high = self.builder.ins().smulhi(a, b);
                let sign = self.builder.ins().sshr_imm_u(product, 63);
                self.builder.ins().icmp(IntCC::NotEqual, high, sign)
            }
            Type::U128 => self.wide_product_overflows(a, b),
            Type::I128 => {
                let (x, y) = (self.magnitude(ty, a), self.magnitude(ty, b));
                let unsigned_overflow = self.wide_product_overflows(x, y);
                let signs = self.builder.ins().bxor(a, b);
                let limit = self.signed_limit(signs);
                let magnitude = self.builder.ins().imul(x, y);
                let too_large =
                    self.builder.ins().icmp(IntCC::UnsignedGreaterThan, magnitude, limit);
                self.builder.ins().bor(unsigned_overflow, too_large)
            }
            _ => {
                let [a, b, product] = [a, b, product].map(|value| self.cast(value, ty, Type::I64));
                let exact = self.builder.ins().imul(a, b);
                self.builder.ins().icmp(IntCC::NotEqual, exact, product)
            }
        }
    }

    /// The largest magnitude that an `i128` with the sign of `sign` can have.
    fn signed_limit(&mut self, sign: Value) -> Value {
        let negative = self.builder.ins().ushr_imm_u(sign, 127);
        let positive_limit = self.constant(Type::I128, maximum(Type::I128));
        self.builder.ins().iadd(positive_limit, negative)
    }

    fn wide_product_overflows(&mut self, a: Value, b: Value) -> Value {
        let (a_low, a_high) = self.builder.ins().isplit(a);
        let (b_low, b_high) = self.builder.ins().isplit(b);
        let smaller_high = self.builder.ins().umin(a_high, b_high);
        let both_wide = self.compare(IntCC::NotEqual, smaller_high, Type::U64, 0);
        // Otherwise there is one cross product: the only high half times the other's low half.
        let high = self.builder.ins().bor(a_high, b_high);
        let other_low = self.builder.ins().select(a_high, b_low, a_low);
        let (cross, cross_overflows) = self.overflowing(Op::Mul, Type::U64, high, other_low);
        let carried = self.builder.ins().umulhi(a_low, b_low);
        let (_, sum_overflows) = self.overflowing(Op::Add, Type::U64, cross, carried);
        let either = self.builder.ins().bor(cross_overflows, sum_overflows);
        self.builder.ins().bor(both_wide, either)
    }

    /// `/` or `%`. Where CLIF has the instruction, its own traps are the ones under test.
    pub(super) fn divide(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        let wide = ty.bits() == 128;
        if wide || self.checks() == Checks::Report {
            let by_zero = self.compare(IntCC::Equal, b, ty, 0);
            self.fail_if(by_zero, TrapReason::DivideByZero);
            if op == Op::Div && ty.is_signed() {
                let lowest = self.compare(IntCC::Equal, a, ty, minimum(ty));
                let by_minus_one = self.compare(IntCC::Equal, b, ty, ty.mask());
                let overflows = self.builder.ins().band(lowest, by_minus_one);
                self.fail_if(overflows, TrapReason::Overflow);
            }
        }
        match (op, ty.is_signed()) {
            (Op::Div, _) if wide => self.wide_quotient(ty, a, b),
            _ if wide => {
                let quotient = self.wide_quotient(ty, a, b);
                let whole = self.builder.ins().imul(quotient, b);
                self.builder.ins().isub(a, whole)
            }
            (Op::Div, true) => self.builder.ins().sdiv(a, b),
            (Op::Div, false) => self.builder.ins().udiv(a, b),
            (_, true) => self.builder.ins().srem(a, b),
            (_, false) => self.builder.ins().urem(a, b),
        }
    }

    fn wide_quotient(&mut self, ty: Type, a: Value, b: Value) -> Value {
        if !ty.is_signed() {
            return self.routine(Routine::DivideU128, &[a, b]);
        }
        let magnitudes = [a, b].map(|value| self.magnitude(ty, value));
        let quotient = self.routine(Routine::DivideU128, &magnitudes);
        let signs = self.builder.ins().bxor(a, b);
        let negative = self.is_negative(ty, signs);
        self.negate_if(negative, quotient)
    }
}
