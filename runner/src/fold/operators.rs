//! What each operator means.
//!
//! Floats use the host's IEEE 754 arithmetic, which fixes every result but the bits of a NaN.
//! Those never get through: whatever can make a NaN gives the canonical one.

use super::kernel::{Kernel, ternary};
use super::scalar::{Scalar, canonical};
use crate::lang::{Op, Type};
use crate::model::TrapReason::{Conversion, DivideByZero, Overflow, ShiftRange};

/// A kernel from an expression that may trap with `?` or `return`.
macro_rules! code {
    (|$a:ident: $first:ty| $body:expr) => {
        ternary(|$a: $first, _: $first, _| Ok($body))
    };
    (|$a:ident: $first:ty, $b:ident| $body:expr) => {
        ternary(|$a: $first, $b: $first, _| Ok($body))
    };
    (|$a:ident: $first:ty, $b:ident: $second:ty| $body:expr) => {
        ternary(|$a: $first, $b: $second, _| Ok($body))
    };
}

/// A count is read as unsigned. A negative one is then 128 or more, which no type can shift by.
macro_rules! checked_shift {
    ($t:ty, $count:expr, $shift:tt) => {
        if $count.bits() > 64 {
            code!(|a: $t, n: u128| if n < <$t>::BITS.into() { a $shift n } else { Err(ShiftRange)? })
        } else {
            code!(|a: $t, n: u64| if n < <$t>::BITS.into() { a $shift n } else { Err(ShiftRange)? })
        }
    };
}

macro_rules! integer {
    ($t:ty, $op:expr, $second:expr, $result:expr $(, $more:pat => $kernel:expr)*) => {
        match $op {
            Op::Add => code!(|a: $t, b| a.checked_add(b).ok_or(Overflow)?),
            Op::Sub => code!(|a: $t, b| a.checked_sub(b).ok_or(Overflow)?),
            Op::Mul => code!(|a: $t, b| a.checked_mul(b).ok_or(Overflow)?),
            Op::Div => code!(|a: $t, b| {
                a.checked_div(b).ok_or(if b == 0 { DivideByZero } else { Overflow })?
            }),
            Op::Rem => code!(|a: $t, b| if b == 0 { Err(DivideByZero)? } else { a.wrapping_rem(b) }),
            Op::Shl => checked_shift!($t, $second, <<),
            Op::Shr => checked_shift!($t, $second, >>),
            Op::BitAnd => code!(|a: $t, b| a & b),
            Op::BitOr => code!(|a: $t, b| a | b),
            Op::BitXor => code!(|a: $t, b| a ^ b),
            Op::Not => code!(|a: $t| !a),
            Op::WrappingAdd => code!(|a: $t, b| a.wrapping_add(b)),
            Op::WrappingSub => code!(|a: $t, b| a.wrapping_sub(b)),
            Op::WrappingMul => code!(|a: $t, b| a.wrapping_mul(b)),
            Op::WrappingNeg => code!(|a: $t| a.wrapping_neg()),
            // Every count has a low byte, and every width divides 256.
            Op::WrappingShl => code!(|a: $t, n: u8| a.wrapping_shl(n.into())),
            Op::WrappingShr => code!(|a: $t, n: u8| a.wrapping_shr(n.into())),
            Op::RotateLeft => code!(|a: $t, n: u8| a.rotate_left(n.into())),
            Op::RotateRight => code!(|a: $t, n: u8| a.rotate_right(n.into())),
            Op::SaturatingAdd => code!(|a: $t, b| a.saturating_add(b)),
            Op::SaturatingSub => code!(|a: $t, b| a.saturating_sub(b)),
            Op::SaturatingMul => code!(|a: $t, b| a.saturating_mul(b)),
            Op::Min => code!(|a: $t, b| a.min(b)),
            Op::Max => code!(|a: $t, b| a.max(b)),
            Op::CountOnes => code!(|a: $t| a.count_ones()),
            Op::LeadingZeros => code!(|a: $t| a.leading_zeros()),
            Op::TrailingZeros => code!(|a: $t| a.trailing_zeros()),
            Op::SwapBytes => code!(|a: $t| a.swap_bytes()),
            Op::ReverseBits => code!(|a: $t| a.reverse_bits()),
            $($more => $kernel,)*
            other => of_any_type::<$t>(other, $result),
        }
    };
}

macro_rules! signed {
    ($t:ty, $op:expr, $second:expr, $result:expr) => {
        integer!($t, $op, $second, $result,
            Op::Neg => code!(|a: $t| a.checked_neg().ok_or(Overflow)?),
            Op::Abs => code!(|a: $t| a.checked_abs().ok_or(Overflow)?),
            Op::WrappingAbs => code!(|a: $t| a.wrapping_abs())
        )
    };
}

macro_rules! float {
    ($t:ty, $op:expr, $result:expr) => {
        match $op {
            Op::Add => code!(|a: $t, b| canonical(a + b)),
            Op::Sub => code!(|a: $t, b| canonical(a - b)),
            Op::Mul => code!(|a: $t, b| canonical(a * b)),
            Op::Div => code!(|a: $t, b| canonical(a / b)),
            Op::Rem => code!(|a: $t, b| canonical(a % b)),
            Op::Sqrt => code!(|a: $t| canonical(a.sqrt())),
            Op::Floor => code!(|a: $t| canonical(a.floor())),
            Op::Ceil => code!(|a: $t| canonical(a.ceil())),
            Op::Trunc => code!(|a: $t| canonical(a.trunc())),
            Op::RoundTiesEven => code!(|a: $t| canonical(a.round_ties_even())),
            Op::MulAdd => ternary(|a: $t, b: $t, c| Ok(canonical(a.mul_add(b, c)))),
            // Apart from NaNs, the total order is the usual one with `-0.0` below `0.0`.
            Op::Minimum => code!(|a: $t, b| {
                canonical(if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_le()) {
                    a
                } else {
                    b
                })
            }),
            Op::Maximum => code!(|a: $t, b| {
                canonical(if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_ge()) {
                    a
                } else {
                    b
                })
            }),
            // Rust promises that these three touch the sign bit alone.
            Op::Neg => code!(|a: $t| -a),
            Op::Abs => code!(|a: $t| a.abs()),
            Op::Copysign => code!(|a: $t, b| a.copysign(b)),
            Op::IsNan => code!(|a: $t| a.is_nan()),
            Op::ToBits => code!(|a: $t| a.to_bits()),
            Op::BitsOf => code!(|a: $t| canonical(a).to_bits()),
            other => of_any_type::<$t>(other, $result),
        }
    };
}

/// The code of `op`. `second` is the type of its second operand, and matters for a count only.
///
/// # Panics
/// If the operator table has no such operation.
pub fn kernel(op: Op, first: Type, second: Type, result: Type) -> Box<dyn Kernel> {
    assert!(op.gives(first, result), "`{op}` does not take `{first}` to `{result}`");
    match (first, op) {
        (Type::U32, Op::FromBits) => code!(|a: u32| f32::from_bits(a)),
        (Type::U64, Op::FromBits) => code!(|a: u64| f64::from_bits(a)),
        (Type::Bool, Op::BitAnd) => code!(|a: bool, b| a & b),
        (Type::Bool, Op::BitOr) => code!(|a: bool, b| a | b),
        (Type::Bool, Op::BitXor) => code!(|a: bool, b| a ^ b),
        (Type::Bool, Op::Not) => code!(|a: bool| !a),
        (Type::Bool, _) => of_any_type::<bool>(op, result),
        (Type::I8, _) => signed!(i8, op, second, result),
        (Type::I16, _) => signed!(i16, op, second, result),
        (Type::I32, _) => signed!(i32, op, second, result),
        (Type::I64, _) => signed!(i64, op, second, result),
        (Type::I128, _) => signed!(i128, op, second, result),
        (Type::U8, _) => integer!(u8, op, second, result),
        (Type::U16, _) => integer!(u16, op, second, result),
        (Type::U32, _) => integer!(u32, op, second, result),
        (Type::U64, _) => integer!(u64, op, second, result),
        (Type::U128, _) => integer!(u128, op, second, result),
        (Type::F32, _) => float!(f32, op, result),
        (Type::F64, _) => float!(f64, op, result),
    }
}

fn of_any_type<S: Scalar>(op: Op, result: Type) -> Box<dyn Kernel> {
    macro_rules! to_integers {
        ($($ty:ident = $rust:ty),*) => {
            match (op, result) {
                $((Op::Cast, Type::$ty) => code!(|a: S| a.cast::<$rust>()),
                (Op::Convert, Type::$ty) => code!(|a: S| a.convert::<$rust>().ok_or(Conversion)?),)*
                _ => unreachable!("the folder has no `{op}` for `{}`", S::TYPE),
            }
        };
    }
    match (op, result) {
        (Op::Eq, _) => code!(|a: S, b| a == b),
        (Op::Ne, _) => code!(|a: S, b| a != b),
        (Op::Lt, _) => code!(|a: S, b| a < b),
        (Op::Le, _) => code!(|a: S, b| a <= b),
        (Op::Gt, _) => code!(|a: S, b| a > b),
        (Op::Ge, _) => code!(|a: S, b| a >= b),
        (Op::Cast, Type::F32) => code!(|a: S| canonical(a.cast::<f32>())),
        (Op::Cast, Type::F64) => code!(|a: S| canonical(a.cast::<f64>())),
        _ => to_integers!(
            I8 = i8,
            I16 = i16,
            I32 = i32,
            I64 = i64,
            I128 = i128,
            U8 = u8,
            U16 = u16,
            U32 = u32,
            U64 = u64,
            U128 = u128
        ),
    }
}
