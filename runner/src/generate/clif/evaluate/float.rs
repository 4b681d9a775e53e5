//! Arithmetic on one `f32` or `f64` lane, done by the host.

use super::integer::{clamp_signed, signed};
use super::{Doubt, Held, Stop, ones};
use crate::model::TrapReason;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64};
use cranelift_codegen::ir::{Opcode, Type};

/// The exponent and the quiet bit: all that is certain of a NaN that arithmetic made.
fn quiet_nan(ty: Type) -> u128 {
    if ty == F32 { 0x7fc0_0000 } else { 0x7ff8 << 48 }
}

/// The number in a lane, exactly. `None` where that depends on unknown bits.
pub(super) fn read(lane: Held, ty: Type) -> Result<Option<f64>, Doubt> {
    Ok(match (ty, lane.number()) {
        (F32, Some(bits)) => Some(f32::from_bits(bits as u32).into()),
        (F64, Some(bits)) => Some(f64::from_bits(bits as u64)),
        (F32 | F64, None) => {
            (lane.bits & !lane.unknown & quiet_nan(ty) == quiet_nan(ty)).then_some(f64::NAN)
        }
        _ => return Err(Doubt::Foreign),
    })
}

/// Rounds to a lane. An `f64` has over twice the digits of an `f32`, so for the basic operations
/// rounding twice gives what rounding once does.
pub(super) fn write(x: f64, ty: Type) -> Result<Held, Doubt> {
    Ok(match ty {
        F32 | F64 if x.is_nan() => {
            Held { unknown: ones(ty.bits()) & !quiet_nan(ty), ..Held::known(quiet_nan(ty)) }
        }
        F32 => Held::known((x as f32).to_bits().into()),
        F64 => Held::known(x.to_bits().into()),
        _ => return Err(Doubt::Foreign),
    })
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
        X86Cvtt2dq => {
            let least = Held::known(1 << (to.bits() - 1));
            return Ok(lane(FcvtToSint, [x, y, z], to).unwrap_or(least));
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
    Ok(write(result, to)?)
}

pub(super) fn from_integer(opcode: Opcode, x: u128, bits: u32, to: Type) -> Result<Held, Doubt> {
    let rounded = match (opcode == Opcode::FcvtFromSint, to == F32) {
        (true, true) => (signed(x, bits) as f32).into(),
        (true, false) => signed(x, bits) as f64,
        (false, true) => (x as f32).into(),
        (false, false) => x as f64,
    };
    write(rounded, to)
}
