//! Operations that Cranelift has no instruction for, written in the expression language itself.
//!
//! Each uses only operators that lower directly, and none can trap.

use crate::lang::{self, Function, Program, Scope, Type};
use std::sync::OnceLock;
use strum::{Display, EnumCount};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumCount)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Routine {
    /// `a / b` on `u128`, for a `b` that is not zero.
    DivideU128,
    /// `a % b` on `f64`.
    RemainderF64,
    U128ToF32,
    U128ToF64,
    /// `a as u128`
    F64ToU128,
}

/// Long division, one bit of the quotient in each round.
const DIVIDE: &str = "
    let mut quotient = 0u128;
    let mut rest = a;
    let mut shift = if a < b { 0 } else { b.leading_zeros().wrapping_sub(a.leading_zeros()).wrapping_add(1) };
    while shift != 0 {
        shift = shift.wrapping_sub(1);
        let part = b.wrapping_shl(shift);
        quotient = quotient.wrapping_shl(1);
        if rest >= part {
            rest = rest.wrapping_sub(part);
            quotient |= 1;
        }
    }
    quotient";

/// Takes away `b` times each power of two. `rest` stays below twice `part`, so each step is exact.
const REMAINDER: &str = "
    let divisor = b.abs();
    let mut rest = a.abs();
    if !(rest <= f64::MAX && divisor > 0.0) {
        return (a * b) / (a * b);
    }
    if rest >= divisor {
        let mut part = divisor;
        while part * 2.0 <= rest {
            part *= 2.0;
        }
        while part >= divisor {
            if rest >= part {
                rest -= part;
            }
            part *= 0.5;
        }
    }
    rest.copysign(a)";

/// Converts the top 64 bits, with the lowest set if any below them was, so it rounds only once.
const TO_FLOAT: &str = "
    let dropped = 64u32.wrapping_sub((a.wrapping_shr(64) as u64).leading_zeros());
    let top = a.wrapping_shr(dropped);
    let sticky = top.wrapping_shl(dropped) != a;
    let scale = f64::from_bits((dropped.wrapping_add(1023) as u64).wrapping_shl(52));
    (top as u64 | sticky as u64) as F * scale as F";

const FROM_FLOAT: &str = "
    let word = 18446744073709551616.0f64;
    if a >= word * word {
        return u128::MAX;
    }
    let high = (a / word) as u64;
    let low = (a - high as f64 * word) as u64;
    (high as u128).wrapping_shl(64) | low as u128";

impl Routine {
    pub(super) fn function(self) -> &'static Function {
        static PARSED: [OnceLock<Program>; Routine::COUNT] =
            [const { OnceLock::new() }; Routine::COUNT];
        PARSED[self as usize].get_or_init(|| self.parse()).entry()
    }

    fn parse(self) -> Program {
        let (text, inputs, result): (_, &[Type], _) = match self {
            Self::DivideU128 => (DIVIDE, &[Type::U128; 2], Type::U128),
            Self::RemainderF64 => (REMAINDER, &[Type::F64; 2], Type::F64),
            Self::U128ToF32 => (TO_FLOAT, &[Type::U128], Type::F32),
            Self::U128ToF64 => (TO_FLOAT, &[Type::U128], Type::F64),
            Self::F64ToU128 => (FROM_FLOAT, &[Type::F64], Type::U128),
        };
        let inputs: Vec<_> =
            ["a", "b"].map(String::from).into_iter().zip(inputs.iter().copied()).collect();
        let scope =
            Scope { inputs: &inputs, aliases: &[("F".to_owned(), result)], expected: Some(result) };
        lang::parse(text, &scope).expect("the routines are well formed")
    }
}
