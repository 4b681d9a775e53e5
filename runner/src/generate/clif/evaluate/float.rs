//! Arithmetic on one float lane, done by the host in `f64`. So an `f128` has a claim only where the
//! operands and the result are numbers that an `f64` holds exactly.

use super::integer::{clamp_signed, signed};
use super::widths::{from_f64, to_f64};
use super::{Doubt, Held, Stop, ones};
use crate::model::TrapReason;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F16, F32, F64, F128, I32};
use cranelift_codegen::ir::{Opcode, Type};

/// The exponent and the quiet bit: all that is certain of a NaN that arithmetic made.
fn quiet_nan(ty: Type) -> u128 {
    match ty {
        F16 => 0x7e00,
        F32 => 0x7fc0_0000,
        F64 => 0x7ff8 << 48,
        _ => 0x7fff8 << 108,
    }
}

/// The number in a lane, exactly. `None` where that depends on unknown bits.
pub(super) fn read(lane: Held, ty: Type) -> Result<Option<f64>, Doubt> {
    Ok(match (ty, lane.number()) {
        (F32, Some(bits)) => Some(f32::from_bits(bits as u32).into()),
        (F64, Some(bits)) => Some(f64::from_bits(bits as u64)),
        (_, Some(bits)) => Some(to_f64(bits, ty).ok_or(Doubt::Foreign)?),
        (_, None) => {
            (lane.bits & !lane.unknown & quiet_nan(ty) == quiet_nan(ty)).then_some(f64::NAN)
        }
    })
}

/// Rounds to a lane. An `f64` has over twice the digits of an `f32`, so for the basic operations
/// rounding twice gives what rounding once does.
fn write(x: f64, ty: Type) -> Held {
    match x.is_nan() {
        true => Held { unknown: ones(ty.bits()) & !quiet_nan(ty), ..Held::known(quiet_nan(ty)) },
        false => Held::known(from_f64(x, ty)),
    }
}

/// Whether an operation gave `result` without rounding. Among numbers of a middling size, the
/// error of each operation is itself an `f64`, and can be worked out.
fn is_exact(opcode: Opcode, [x, y, z]: [f64; 3], result: f64) -> bool {
    use Opcode::*;
    let is_middling = |it: &f64| *it == 0.0 || !it.is_finite() || (1e-90..1e90).contains(&it.abs());
    let adds = |a: f64, b: f64| (a + b) - a == b && (a + b) - b == a;
    match opcode {
        Fadd | Fsub | Fmul | Fdiv | Sqrt | Fma if ![x, y, z].iter().all(is_middling) => false,
        _ if !result.is_finite() || y.is_infinite() => true,
        Fadd => adds(x, y),
        Fsub => adds(x, -y),
        Fmul => x.mul_add(y, -result) == 0.0,
        Fdiv => result.mul_add(y, -x) == 0.0,
        Sqrt => result.mul_add(result, -x) == 0.0,
        Fma => x.mul_add(y, -(x * y)) == 0.0 && adds(x * y, z),
        _ => true,
    }
}

pub(super) fn compare(condition: FloatCC, x: f64, y: f64) -> bool {
    use FloatCC::*;
    use std::cmp::Ordering;
    let holds: &[FloatCC] = match x.partial_cmp(&y) {
        None => &[
            Unordered,
            NotEqual,
            UnorderedOrEqual,
            UnorderedOrLessThan,
            UnorderedOrLessThanOrEqual,
            UnorderedOrGreaterThan,
            UnorderedOrGreaterThanOrEqual,
        ],
        Some(Ordering::Less) => &[
            Ordered,
            NotEqual,
            OrderedNotEqual,
            LessThan,
            LessThanOrEqual,
            UnorderedOrLessThan,
            UnorderedOrLessThanOrEqual,
        ],
        Some(Ordering::Equal) => &[
            Ordered,
            Equal,
            UnorderedOrEqual,
            LessThanOrEqual,
            GreaterThanOrEqual,
            UnorderedOrLessThanOrEqual,
            UnorderedOrGreaterThanOrEqual,
        ],
        Some(Ordering::Greater) => &[
            Ordered,
            NotEqual,
            OrderedNotEqual,
            GreaterThan,
            GreaterThanOrEqual,
            UnorderedOrGreaterThan,
            UnorderedOrGreaterThanOrEqual,
        ],
    };
    holds.contains(&condition)
}

/// An instruction whose operands are floats. `to` is the type of its result's lane.
pub(super) fn lane(opcode: Opcode, [x, y, z]: [f64; 3], to: Type) -> Result<Held, Stop> {
    use Opcode::*;
    let result = match opcode {
        Fadd => x + y,
        Fsub => x - y,
        Fmul => x * y,
        Fdiv => x / y,
        Sqrt => x.sqrt(),
        Fma if to == F32 => (x as f32).mul_add(y as f32, z as f32).into(),
        Fma => x.mul_add(y, z),
        Fmin | Fmax if x.is_nan() || y.is_nan() => f64::NAN,
        Fmin => std::cmp::min_by(x, y, f64::total_cmp),
        Fmax => std::cmp::max_by(x, y, f64::total_cmp),
        Ceil => x.ceil(),
        Floor => x.floor(),
        Trunc => x.trunc(),
        Nearest => x.round_ties_even(),
        Fpromote | Fdemote | Fvdemote | FvpromoteLow => x,
        FcvtToSintSat => return Ok(Held::known(clamp_signed(x as i128, to.bits()))),
        FcvtToUintSat => return Ok(Held::known((x as u128).min(ones(to.bits())))),
        // The machine's instruction makes 32 bits, so the bounds of a wider lane are left open.
        X86Cvtt2dq => {
            let beyond = if to == I32 { Held::known(1 << 31) } else { Held::anything(to) };
            return Ok(lane(FcvtToSint, [x, y, z], I32)
                .and(lane(FcvtToSint, [x, y, z], to))
                .unwrap_or(beyond));
        }
        FcvtToSint | FcvtToUint if x.is_nan() => return Err(Stop::Trap(TrapReason::Conversion)),
        FcvtToSint | FcvtToUint => {
            let half = (1u128 << (to.bits() - 1)) as f64;
            let (range, bits) = match opcode {
                FcvtToSint => (-half..half, x as i128 as u128),
                _ => (0.0..2.0 * half, x as u128),
            };
            let fits = range.contains(&x.trunc());
            return fits
                .then_some(Held::known(bits & ones(to.bits())))
                .ok_or(Stop::Trap(TrapReason::Overflow));
        }
        _ => return Err(Doubt::Foreign.into()),
    };
    // A fused sum that is rounded to an `f64` first may be rounded the wrong way after that.
    if (to == F128 || (to, opcode) == (F16, Fma)) && !is_exact(opcode, [x, y, z], result) {
        return Err(Doubt::Foreign.into());
    }
    Ok(write(result, to))
}

pub(super) fn from_integer(opcode: Opcode, x: u128, bits: u32, to: Type) -> Result<Held, Doubt> {
    let rounded = match (opcode == Opcode::FcvtFromSint, to == F32) {
        (true, true) => (signed(x, bits) as f32).into(),
        (true, false) => signed(x, bits) as f64,
        (false, true) => (x as f32).into(),
        (false, false) => x as f64,
    };
    let magnitude = if opcode == Opcode::FcvtFromSint { signed(x, bits).unsigned_abs() } else { x };
    let digits = u128::BITS.saturating_sub(magnitude.leading_zeros() + magnitude.trailing_zeros());
    if to == F128 && digits > f64::MANTISSA_DIGITS {
        return Err(Doubt::Foreign);
    }
    Ok(write(rounded, to))
}
