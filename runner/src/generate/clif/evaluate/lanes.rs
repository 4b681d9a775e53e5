//! Instructions that only compute: which lanes of the operands make each lane of the result.

use super::integer::{self, clamp_signed, signed};
use super::{Base, Doubt, Held, Results, Stop, float, ones};
use crate::clif::trap_reason;
use cranelift_codegen::ir::{
    DataFlowGraph, Endianness, Inst, InstructionData, Opcode, Type, types,
};
use smallvec::smallvec;

impl Held {
    /// Moves or clears bits, known or not. An address comes out as unknown.
    pub(super) fn moved(self, ty: Type, by: impl Fn(u128) -> u128) -> Self {
        let Self { bits, unknown, .. } =
            if self.base == Base::Zero { self } else { Self::anything(ty) };
        Self { bits: by(bits), unknown: by(unknown), base: Base::Zero }
    }

    pub(super) fn lane(self, ty: Type, place: u32) -> Self {
        let bits = ty.lane_bits();
        self.moved(ty, |whole| whole >> (place * bits) & ones(bits))
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self {
            bits: self.bits | other.bits,
            unknown: self.unknown | other.unknown,
            base: Base::Zero,
        }
    }

    /// With the bytes of each lane in the opposite order.
    pub(super) fn swapped(self, ty: Type) -> Self {
        let bits = ty.lane_bits();
        let swap = |whole: u128, place: u32| {
            (whole >> (place * bits)).swap_bytes() >> (128 - bits) << (place * bits)
        };
        self.moved(ty, |whole| (0..ty.lane_count()).map(|place| swap(whole, place)).sum())
    }
}

/// A value of type `ty` from its lanes, each of which is cut to its width.
pub(super) fn gather(
    ty: Type,
    mut lane: impl FnMut(u32) -> Result<Held, Stop>,
) -> Result<Held, Stop> {
    let bits = ty.lane_bits();
    (0..ty.lane_count()).try_fold(Held::default(), |whole, place| {
        Ok(whole.with(lane(place)?.moved(ty, |own| (own & ones(bits)) << (place * bits))))
    })
}

fn little_endian(bytes: &[u8]) -> Held {
    Held::known(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
}

pub(super) fn compute(
    dfg: &DataFlowGraph,
    instruction: Inst,
    operands: &[Held],
) -> Result<Results, Stop> {
    let data = &dfg.insts[instruction];
    let to = dfg.value_type(*dfg.inst_results(instruction).first().ok_or(Doubt::Foreign)?);
    let from = dfg.inst_args(instruction).first().map_or(to, |&value| dfg.value_type(value));
    if ![from, to].iter().all(|ty| (1..=128).contains(&ty.bits()) && !ty.is_dynamic_vector()) {
        return Err(Doubt::Foreign.into());
    }
    let [x, y, z] = [0, 1, 2].map(|place| operands.get(place).copied().unwrap_or_default());
    let work = Work { data, from, to, x, y, z };
    if data.opcode() == Opcode::Isplit {
        let half = |place| {
            gather(to, |lane| {
                Ok(x.lane(from, lane).moved(from, |bits| bits >> (place * to.lane_bits())))
            })
        };
        return Ok(smallvec![half(0)?, half(1)?]);
    }
    if dfg.inst_results(instruction).len() == 2 || data.opcode() == Opcode::UaddOverflowTrap {
        return work.flagged();
    }
    Ok(smallvec![match work.moving(dfg)? {
        Some(held) => held,
        None => gather(to, |place| work.lane(place))?,
    }])
}

/// An instruction and its operands. `from` is the type of the first, and `to` that of the result.
struct Work<'a> {
    data: &'a InstructionData,
    from: Type,
    to: Type,
    x: Held,
    y: Held,
    z: Held,
}

impl Work<'_> {
    fn flagged(&self) -> Result<Results, Stop> {
        let (x, y, carry) = (self.x.decided()?, self.y.decided()?, self.z.decided()? != 0);
        let (result, flag) = integer::flagged(self.data.opcode(), x, y, carry, self.to.bits())
            .ok_or(Doubt::Foreign)?;
        match self.data.trap_code() {
            Some(code) if flag => Err(Stop::Trap(trap_reason(code))),
            Some(_) => Ok(smallvec![Held::known(result)]),
            None => Ok(smallvec![Held::known(result), Held::known(flag.into())]),
        }
    }

    /// Constants, and the instructions that pass addresses or unknown bits on as they are.
    fn moving(&self, dfg: &DataFlowGraph) -> Result<Option<Held>, Stop> {
        use InstructionData as Data;
        use Opcode::*;
        let Self { from, to, x, y, z, .. } = *self;
        let signs = || {
            (0..to.lane_count()).map(|place| 1 << ((place + 1) * to.lane_bits() - 1)).sum::<u128>()
        };
        let blend = |mask: u128, set: Held, clear: Held| {
            set.moved(to, |bits| bits & mask).with(clear.moved(to, |bits| bits & !mask))
        };
        let displaced =
            |base: Held, by: u128| Held { bits: base.bits.wrapping_add(by) & ones(64), ..base };
        Ok(Some(match (*self.data, self.data.opcode()) {
            (Data::UnaryImm { imm, .. }, _) => Held::known(imm.bits() as u128 & ones(to.bits())),
            (Data::UnaryIeee16 { imm, .. }, _) => Held::known(imm.bits().into()),
            (Data::UnaryIeee32 { imm, .. }, _) => Held::known(imm.bits().into()),
            (Data::UnaryIeee64 { imm, .. }, _) => Held::known(imm.bits().into()),
            (Data::UnaryConst { constant_handle, .. }, _) => {
                little_endian(dfg.constants.get(constant_handle).as_slice())
            }
            (Data::BinaryImm8 { imm, .. }, Extractlane) => x.lane(from, imm.into()),
            (Data::TernaryImm8 { imm, .. }, Insertlane) => {
                gather(to, |place| Ok(if place == u32::from(imm) { y } else { x.lane(to, place) }))?
            }
            (Data::Shuffle { imm, .. }, _) => gather(to, |place| {
                let index = u32::from(dfg.immediates[imm].as_slice()[place as usize]);
                Ok(if index < 16 { x } else { y }.lane(to, index % 16))
            })?,
            (Data::LoadNoOffset { flags, .. }, Bitcast) => {
                match dfg.mem_flags[flags].explicit_endianness() {
                    Some(Endianness::Big) => x.swapped(from).swapped(to),
                    _ => x.moved(from, |bits| bits),
                }
            }
            (_, Iadd) if x.base != Base::Zero => displaced(x, y.decided()?),
            (_, Iadd) if y.base != Base::Zero => displaced(y, x.decided()?),
            (_, Isub) if matches!(x.base, Base::Pointer(..)) && x.base == y.base => {
                Held::known(x.bits.wrapping_sub(y.bits) & ones(64))
            }
            (_, Isub) if x.base != Base::Zero => displaced(x, y.decided()?.wrapping_neg()),
            (_, Select | SelectSpectreGuard) => {
                x.number().map_or(Held::anything(to), |chosen| if chosen != 0 { y } else { z })
            }
            (_, Bitselect) => x.number().map_or(Held::anything(to), |mask| blend(mask, y, z)),
            (_, Blendv) => gather(to, |place| {
                let is_set = x.lane(to, place).decided()? >> (to.lane_bits() - 1) == 1;
                Ok(if is_set { y } else { z }.lane(to, place))
            })?,
            (_, Splat) => gather(to, |_| Ok(x))?,
            (_, ScalarToVector) => x.moved(from, |bits| bits),
            (_, Fneg) => Held { bits: x.bits ^ signs(), ..x },
            (_, Fabs) => x.moved(to, |bits| bits & !signs()),
            (_, Fcopysign) => blend(signs(), y, x),
            _ => return Ok(None),
        }))
    }

    fn lane(&self, place: u32) -> Result<Held, Stop> {
        use Opcode::*;
        let Self { data, from, to, x, y, z } = *self;
        let (opcode, bits, count) = (data.opcode(), from.lane_bits(), from.lane_count());
        let truth = |holds: bool| {
            if to.is_vector() { u128::from(holds).wrapping_neg() } else { holds.into() }
        };
        let unknown = || {
            if opcode.can_trap() { Err(Doubt::Unspecified.into()) } else { Ok(Held::anything(to)) }
        };
        let is_bitwise =
            matches!(opcode, Band | Bor | Bxor | Bnot | VanyTrue | VallTrue | VhighBits);
        if from.lane_type().is_float() && !is_bitwise {
            if place >= count {
                return Ok(Held::default());
            }
            let [x, y, z] =
                [x, y, z].map(|operand| float::read(operand.lane(from, place), from.lane_type()));
            let (Some(x), Some(y), Some(z)) = (x?, y?, z?) else { return unknown() };
            return match data.fp_cond_code() {
                Some(condition) => Ok(Held::known(truth(float::compare(condition, x, y)))),
                None => float::lane(opcode, [x, y, z], to.lane_type()),
            };
        }
        let (Some(x), Some(y)) = (x.number(), y.number()) else { return unknown() };
        let of = |whole: u128, place: u32| whole >> (place * bits) & ones(bits);
        // A lane of the two operands laid end to end.
        let joined = |place: u32| of(if place < count { x } else { y }, place % count);
        let mut all = (0..count).map(|place| of(x, place));
        Ok(Held::known(match opcode {
            VanyTrue => (x != 0).into(),
            VallTrue => all.all(|lane| lane != 0).into(),
            VhighBits => all.enumerate().map(|(place, lane)| lane >> (bits - 1) << place).sum(),
            Swizzle if of(y, place) < count.into() => of(x, of(y, place) as u32),
            X86Pshufb if of(y, place) < 128 => of(x, of(y, place) as u32 % count),
            Swizzle | X86Pshufb => 0,
            X86Pmaddubsw => {
                let product = |place| signed(of(x, place), bits) * of(y, place) as i128;
                clamp_signed(product(2 * place) + product(2 * place + 1), 2 * bits)
            }
            Snarrow => clamp_signed(signed(joined(place), bits), bits / 2),
            Unarrow => signed(joined(place), bits).clamp(0, ones(bits / 2) as i128) as u128,
            Uunarrow => joined(place).min(ones(bits / 2)),
            UwidenLow => of(x, place),
            UwidenHigh => of(x, place + count / 2),
            SwidenLow => signed(of(x, place), bits) as u128,
            SwidenHigh => signed(of(x, place + count / 2), bits) as u128,
            IaddPairwise => joined(2 * place) + joined(2 * place + 1),
            _ if place >= count => return Err(Doubt::Foreign.into()),
            Iconcat => of(x, place) | of(y, place) << bits,
            FcvtFromSint | FcvtFromUint => {
                return Ok(float::from_integer(opcode, of(x, place), bits, to.lane_type())?);
            }
            Ishl | Ushr | Sshr | Rotl | Rotr => {
                integer::lane(opcode, of(x, place), y & ones(types::I8.bits()), bits)?
            }
            _ => match data.cond_code() {
                Some(condition) => {
                    truth(integer::compare(condition, of(x, place), of(y, place), bits))
                }
                None => integer::lane(opcode, of(x, place), of(y, place), bits)?,
            },
        }))
    }
}
