//! `as`, which never fails, and `convert`, which traps where the value does not fit.

use super::integer::{maximum, minimum};
use super::routines::Routine;
use super::{Lowering, clif_type};
use crate::lang::{Op, Type};
use crate::model::TrapReason;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Value, types};
use std::cmp::Ordering;

impl Lowering<'_> {
    pub fn cast(&mut self, value: Value, from: Type, to: Type) -> Value {
        let ty = clif_type(to);
        match (from.is_float(), to.is_float(), from.bytes().cmp(&to.bytes())) {
            (false, true, _) => self.integer_to_float(value, from, to),
            (true, false, _) => self.float_to_integer(value, from, to),
            (_, _, Ordering::Equal) => value,
            (true, _, Ordering::Less) => self.builder.ins().fpromote(ty, value),
            (true, _, Ordering::Greater) => self.builder.ins().fdemote(ty, value),
            (false, _, Ordering::Greater) => self.builder.ins().ireduce(ty, value),
            _ if from.is_signed() => self.builder.ins().sextend(ty, value),
            _ => self.builder.ins().uextend(ty, value),
        }
    }

    fn integer_to_float(&mut self, value: Value, from: Type, to: Type) -> Value {
        let routine = if to == Type::F32 { Routine::U128ToF32 } else { Routine::U128ToF64 };
        match from {
            Type::U128 => self.routine(routine, &[value]),
            Type::I128 => {
                let magnitude = self.magnitude(from, value);
                let positive = self.routine(routine, &[magnitude]);
                let negated = self.builder.ins().fneg(positive);
                let negative = self.is_negative(from, value);
                self.builder.ins().select(negative, negated, positive)
            }
            _ if from.is_signed() => self.builder.ins().fcvt_from_sint(clif_type(to), value),
            _ => self.builder.ins().fcvt_from_uint(clif_type(to), value),
        }
    }

    /// Saturates, and gives 0 for a NaN.
    fn float_to_integer(&mut self, value: Value, from: Type, to: Type) -> Value {
        match to {
            Type::U128 => {
                let value = self.cast(value, from, Type::F64);
                self.routine(Routine::F64ToU128, &[value])
            }
            Type::I128 => {
                let positive = self.builder.ins().fabs(value);
                let magnitude = self.float_to_integer(positive, from, Type::U128);
                let zero = self.constant(from, 0);
                let negative = self.builder.ins().fcmp(FloatCC::LessThan, value, zero);
                let limits = [minimum(to), maximum(to)].map(|limit| self.constant(to, limit));
                let limit = self.choose(negative, limits[0], limits[1]);
                let magnitude = self.extreme(Op::Min, Type::U128, magnitude, limit);
                self.negate_if(negative, magnitude)
            }
            // The x86_64 backend converts to 32 and 64 bits only.
            _ if to.bits() < 32 => {
                let wide = self.builder.ins().fcvt_to_sint_sat(types::I32, value);
                let low = self.constant(Type::I32, minimum(to).wrapping_neg());
                let high = self.constant(Type::I32, maximum(to));
                let wide = self.builder.ins().smax(wide, low);
                let wide = self.builder.ins().smin(wide, high);
                self.cast(wide, Type::I32, to)
            }
            _ if to.is_signed() => self.builder.ins().fcvt_to_sint_sat(clif_type(to), value),
            _ => self.builder.ins().fcvt_to_uint_sat(clif_type(to), value),
        }
    }

    pub(super) fn convert(&mut self, value: Value, from: Type, to: Type) -> Value {
        if !from.is_float() {
            self.check_integer_fits(value, from, to);
            return self.cast(value, from, to);
        }
        self.check_float_fits(value, from, to);
        // These instructions have traps of their own, which the check above leaves nothing to do.
        match to {
            Type::I32 | Type::I64 => self.builder.ins().fcvt_to_sint(clif_type(to), value),
            Type::U32 | Type::U64 => self.builder.ins().fcvt_to_uint(clif_type(to), value),
            _ => self.cast(value, from, to),
        }
    }

    fn check_integer_fits(&mut self, value: Value, from: Type, to: Type) {
        if minimum(from) > minimum(to) {
            let below =
                self.compare(IntCC::SignedLessThan, value, from, minimum(to).wrapping_neg());
            self.fail_if(below, TrapReason::Conversion);
        }
        if maximum(from) > maximum(to) {
            let greater = if from.is_signed() {
                IntCC::SignedGreaterThan
            } else {
                IntCC::UnsignedGreaterThan
            };
            let above = self.compare(greater, value, from, maximum(to));
            self.fail_if(above, TrapReason::Conversion);
        }
    }

    /// A float fits if it lies strictly between the integers next to the type's range.
    fn check_float_fits(&mut self, value: Value, from: Type, to: Type) {
        let precision = if from == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let lowest = -(minimum(to) as f64);
        // Where floats are further apart than 1, none lies between `lowest - 1` and `lowest`.
        let (inside, lower) = if to.is_signed() && to.bits() > precision {
            (FloatCC::GreaterThanOrEqual, lowest)
        } else {
            (FloatCC::GreaterThan, lowest - 1.0)
        };
        let upper = (maximum(to) / 2 + 1) as f64 * 2.0;
        let [lower, upper] = [lower, upper].map(|bound| match from {
            Type::F32 => self.builder.ins().f32const(bound as f32),
            _ => self.builder.ins().f64const(bound),
        });
        let above_lower = self.builder.ins().fcmp(inside, value, lower);
        let below_upper = self.builder.ins().fcmp(FloatCC::LessThan, value, upper);
        let fits = self.builder.ins().band(above_lower, below_upper);
        let outside = self.builder.ins().bxor_imm_u(fits, 1);
        self.fail_if(outside, TrapReason::Conversion);
    }
}
