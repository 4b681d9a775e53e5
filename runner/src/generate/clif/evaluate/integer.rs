//! Integer instructions, on one lane. Operands and results have no bit above their width.

use super::{Doubt, Stop, ones};
use crate::model::TrapReason;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AtomicRmwOp, Opcode};

pub(super) fn signed(x: u128, bits: u32) -> i128 {
    ((x << (128 - bits)) as i128) >> (128 - bits)
}

/// The nearest number that a signed lane holds.
pub(super) fn clamp_signed(x: i128, bits: u32) -> u128 {
    let most = (ones(bits) >> 1) as i128;
    x.clamp(!most, most) as u128 & ones(bits)
}

pub(super) fn compare(condition: IntCC, x: u128, y: u128, bits: u32) -> bool {
    let (a, b) = (signed(x, bits), signed(y, bits));
    match condition {
        IntCC::Equal => x == y,
        IntCC::NotEqual => x != y,
        IntCC::SignedLessThan => a < b,
        IntCC::SignedLessThanOrEqual => a <= b,
        IntCC::SignedGreaterThan => a > b,
        IntCC::SignedGreaterThanOrEqual => a >= b,
        IntCC::UnsignedLessThan => x < y,
        IntCC::UnsignedLessThanOrEqual => x <= y,
        IntCC::UnsignedGreaterThan => x > y,
        IntCC::UnsignedGreaterThanOrEqual => x >= y,
    }
}

/// `bits` is the width of `x`. The caller cuts the result to its own width.
pub(super) fn lane(opcode: Opcode, x: u128, y: u128, bits: u32) -> Result<u128, Stop> {
    use Opcode::*;
    let (a, b) = (signed(x, bits), signed(y, bits));
    let (count, spare) = (y as u32 % bits, 128 - bits);
    Ok(match opcode {
        Iadd => x.wrapping_add(y),
        Isub => x.wrapping_sub(y),
        Imul => x.wrapping_mul(y),
        Ineg => x.wrapping_neg(),
        Iabs => a.unsigned_abs(),
        Umulhi if bits == 128 => high_product(x, y),
        Smulhi if bits == 128 => {
            let excess = |sign: i128, other| if sign < 0 { other } else { 0 };
            high_product(x, y).wrapping_sub(excess(a, y)).wrapping_sub(excess(b, x))
        }
        Umulhi => (x * y) >> bits,
        Smulhi => ((a * b) >> bits) as u128,
        Udiv | Urem | Sdiv | Srem if y == 0 => return Err(Stop::Trap(TrapReason::DivideByZero)),
        Sdiv if b == -1 && x == 1 << (bits - 1) => return Err(Stop::Trap(TrapReason::Overflow)),
        Udiv => x / y,
        Urem => x % y,
        Sdiv => (a / b) as u128,
        Srem => a.wrapping_rem(b) as u128,
        Umin => x.min(y),
        Umax => x.max(y),
        Smin => a.min(b) as u128,
        Smax => a.max(b) as u128,
        AvgRound => (x >> 1) + (y >> 1) + ((x | y) & 1),
        UaddSat => x.saturating_add(y).min(ones(bits)),
        UsubSat => x.saturating_sub(y),
        SaddSat => clamp_signed(a.saturating_add(b), bits),
        SsubSat => clamp_signed(a.saturating_sub(b), bits),
        SqmulRoundSat => clamp_signed((a * b + (1 << (bits - 2))) >> (bits - 1), bits),
        X86Pmulhrsw => ((a * b + (1 << (bits - 2))) >> (bits - 1)) as u128,
        Band => x & y,
        Bor => x | y,
        Bxor => x ^ y,
        Bnot => !x,
        Ishl => x << count,
        Ushr => x >> count,
        Sshr => (a >> count) as u128,
        Rotl => x << count | x >> ((bits - count) % bits),
        Rotr => x >> count | x << ((bits - count) % bits),
        Bitrev => x.reverse_bits() >> spare,
        Bswap => x.swap_bytes() >> spare,
        Clz => (x.leading_zeros() - spare).into(),
        Cls => ((a ^ (a >> 127)).leading_zeros() - spare - 1).into(),
        Ctz => x.trailing_zeros().min(bits).into(),
        Popcnt => x.count_ones().into(),
        Bmask => u128::from(x != 0).wrapping_neg(),
        Ireduce | Uextend => x,
        Sextend => a as u128,
        _ => return Err(Doubt::Foreign.into()),
    })
}

fn high_product(x: u128, y: u128) -> u128 {
    let halves = |whole: u128| (whole & ones(64), whole >> 64);
    let ((x0, x1), (y0, y1)) = (halves(x), halves(y));
    let first = x1 * y0 + ((x0 * y0) >> 64);
    let second = x0 * y1 + (first & ones(64));
    x1 * y1 + (first >> 64) + (second >> 64)
}

/// The wrapped result of an instruction that has a flag, and whether it differs from the exact one.
pub(super) fn flagged(
    opcode: Opcode,
    x: u128,
    y: u128,
    carry: bool,
    bits: u32,
) -> Option<(u128, bool)> {
    use Opcode::*;
    let (a, b) = (signed(x, bits), signed(y, bits));
    let unsigned = |(first, over): (u128, bool), then: fn(u128, u128) -> (u128, bool)| {
        let (result, again) = then(first, carry.into());
        (result & ones(bits), over || again || result > ones(bits))
    };
    // A carry can bring a sum that has left the range back into it.
    let signed = |(first, over): (i128, bool), then: fn(i128, i128) -> (i128, bool)| {
        let (result, again) = then(first, carry.into());
        let wrapped = result as u128 & ones(bits);
        (wrapped, over != again || signed(wrapped, bits) != result)
    };
    Some(match opcode {
        UaddOverflow | UaddOverflowCin | UaddOverflowTrap => {
            unsigned(x.overflowing_add(y), u128::overflowing_add)
        }
        UsubOverflow | UsubOverflowBin => unsigned(x.overflowing_sub(y), u128::overflowing_sub),
        UmulOverflow => unsigned(x.overflowing_mul(y), u128::overflowing_add),
        SaddOverflow | SaddOverflowCin => signed(a.overflowing_add(b), i128::overflowing_add),
        SsubOverflow | SsubOverflowBin => signed(a.overflowing_sub(b), i128::overflowing_sub),
        SmulOverflow => signed(a.overflowing_mul(b), i128::overflowing_add),
        _ => return None,
    })
}

/// What an atomic operation leaves in memory.
pub(super) fn modified(
    operation: AtomicRmwOp,
    old: u128,
    x: u128,
    bits: u32,
) -> Result<u128, Stop> {
    let opcode = match operation {
        AtomicRmwOp::Xchg => return Ok(x),
        AtomicRmwOp::Nand => return Ok(!(old & x)),
        AtomicRmwOp::Add => Opcode::Iadd,
        AtomicRmwOp::Sub => Opcode::Isub,
        AtomicRmwOp::And => Opcode::Band,
        AtomicRmwOp::Or => Opcode::Bor,
        AtomicRmwOp::Xor => Opcode::Bxor,
        AtomicRmwOp::Umin => Opcode::Umin,
        AtomicRmwOp::Umax => Opcode::Umax,
        AtomicRmwOp::Smin => Opcode::Smin,
        AtomicRmwOp::Smax => Opcode::Smax,
    };
    lane(opcode, old, x, bits)
}
