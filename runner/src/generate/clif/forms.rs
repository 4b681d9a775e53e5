//! Every instruction that programs are made of, at every type that Cranelift's constraints admit.

use super::evaluate::address_operand;
use super::flags_of;
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::instructions::{InstructionFormat, ResolvedConstraint};
use cranelift_codegen::ir::types::*;
use cranelift_codegen::ir::{
    AtomicRmwOp, Endianness, Inst, InstInserterBase, InstructionData, Opcode, TrapCode, Type, Value,
};
use smallvec::{SmallVec, smallvec};
use std::sync::LazyLock;

pub const TYPES: [Type; 19] = [
    I8, I16, I32, I64, I128, F32, F64, I8X16, I16X8, I32X4, I64X2, F32X4, F64X2, I8X8, I16X4,
    I32X2, F32X2, F16, F128,
];

/// What the most rules of the optimiser and the backends are about.
pub const COMMON: &[Opcode] = {
    use Opcode::*;
    &[
        Iadd, Isub, Imul, Ineg, Band, Bor, Bxor, Bnot, Ishl, Ushr, Sshr, Icmp, Select, Uextend,
        Sextend, Ireduce,
    ]
};

const OTHERS: &[Opcode] = {
    use Opcode::*;
    &[
        Fneg,
        Fabs,
        Fcopysign,
        Bitcast,
        SelectSpectreGuard,
        Bitselect,
        Load,
        Store,
        Iabs,
        Umulhi,
        Smulhi,
        Udiv,
        Sdiv,
        Urem,
        Srem,
        Smin,
        Umin,
        Smax,
        Umax,
        Rotl,
        Rotr,
        Bitrev,
        Bswap,
        Clz,
        Cls,
        Ctz,
        Popcnt,
        Bmask,
        Isplit,
        Iconcat,
        UaddOverflow,
        SaddOverflow,
        UsubOverflow,
        SsubOverflow,
        UmulOverflow,
        SmulOverflow,
        UaddOverflowTrap,
        Trapz,
        Trapnz,
        Fcmp,
        Fadd,
        Fsub,
        Fmul,
        Fdiv,
        Sqrt,
        Fma,
        Fmin,
        Fmax,
        Ceil,
        Floor,
        Trunc,
        Nearest,
        Fpromote,
        Fdemote,
        Fvdemote,
        FvpromoteLow,
        FcvtToUint,
        FcvtToSint,
        FcvtToUintSat,
        FcvtToSintSat,
        FcvtFromUint,
        FcvtFromSint,
        Splat,
        ScalarToVector,
        Insertlane,
        Extractlane,
        Shuffle,
        Swizzle,
        VanyTrue,
        VallTrue,
        VhighBits,
        AvgRound,
        UaddSat,
        SaddSat,
        UsubSat,
        SsubSat,
        SqmulRoundSat,
        Snarrow,
        Unarrow,
        Uunarrow,
        SwidenLow,
        SwidenHigh,
        UwidenLow,
        UwidenHigh,
        IaddPairwise,
        Blendv,
        X86Pshufb,
        X86Pmulhrsw,
        X86Pmaddubsw,
        X86Cvtt2dq,
        Uload8,
        Sload8,
        Uload16,
        Sload16,
        Uload32,
        Sload32,
        Uload8x8,
        Sload8x8,
        Uload16x4,
        Sload16x4,
        Uload32x2,
        Sload32x2,
        Istore8,
        Istore16,
        Istore32,
        AtomicLoad,
        AtomicStore,
        AtomicRmw,
        AtomicCas,
        Fence,
        SequencePoint,
    ]
};

/// An instruction with its types, and with what else decides whether a backend can lower it.
#[derive(Clone, Debug)]
pub struct Form {
    /// Its place in [`FORMS`].
    pub place: usize,
    pub opcode: Opcode,
    pub control: Type,
    pub operands: SmallVec<[Type; 3]>,
    pub results: SmallVec<[Type; 2]>,
    pub mode: Mode,
    pub order: Option<Endianness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Plain,
    Int(IntCC),
    Float(FloatCC),
    Atomic(AtomicRmwOp),
}

/// What an instruction holds besides its form and its operands. Each reads only its own part.
#[derive(Clone, Copy, Default)]
pub struct Immediates {
    pub lane: u8,
    pub shuffle: [u8; 16],
    pub offset: i32,
    pub notrap: bool,
    pub aligned: bool,
}

/// Those of one opcode stand together.
pub static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let mut opcodes = [COMMON, OTHERS].concat();
    opcodes.sort_by_key(|&opcode| opcode as u32);
    opcodes.dedup();
    let forms =
        opcodes.into_iter().flat_map(typed).filter(Form::is_meaningful).flat_map(Form::variants);
    forms.enumerate().map(|(place, form)| Form { place, ..form }).collect()
});

pub fn forms_of(opcode: Opcode) -> &'static [Form] {
    let before = |bound: u32| FORMS.partition_point(|form| (form.opcode as u32) < bound);
    &FORMS[before(opcode as u32)..before(opcode as u32 + 1)]
}

fn typed(opcode: Opcode) -> Vec<Form> {
    let rules = opcode.constraints();
    let controls = rules
        .ctrl_typeset()
        .map_or(vec![INVALID], |set| TYPES.into_iter().filter(|&ty| set.contains(ty)).collect());
    let mut forms = Vec::new();
    for control in controls {
        let results: SmallVec<_> =
            (0..rules.num_fixed_results()).map(|place| rules.result_type(place, control)).collect();
        let mut lists: Vec<SmallVec<[Type; 3]>> = vec![SmallVec::new()];
        for place in 0..rules.num_fixed_value_arguments() {
            let choices: SmallVec<[Type; 8]> = match rules.value_argument_constraint(place, control)
            {
                _ if address_operand(opcode) == Some(place) => smallvec![I64],
                ResolvedConstraint::Bound(ty) => smallvec![ty],
                ResolvedConstraint::Free(set) => {
                    TYPES.into_iter().filter(|&ty| set.contains(ty)).collect()
                }
            };
            lists = lists
                .iter()
                .flat_map(|list| {
                    choices.iter().map(|&ty| list.iter().copied().chain([ty]).collect())
                })
                .collect();
        }
        let form = |operands| Form {
            place: 0,
            opcode,
            control,
            operands,
            results: results.clone(),
            mode: Mode::Plain,
            order: None,
        };
        forms.extend(lists.into_iter().map(form));
    }
    forms
}

impl Form {
    /// The types of its results and operands, an address aside.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        let operands = self
            .operands
            .iter()
            .enumerate()
            .filter(|&(place, _)| address_operand(self.opcode) != Some(place));
        self.results.iter().chain(operands.map(|(_, ty)| ty)).copied()
    }

    pub fn touches_memory(&self) -> bool {
        address_operand(self.opcode).is_some()
    }

    /// The rules that the documentation states and the constraints do not.
    fn is_meaningful(&self) -> bool {
        use Opcode::*;
        let fits = match (self.opcode, self.operands.first(), self.results.first()) {
            (Bitcast, Some(from), Some(to)) => from.bits() == to.bits(),
            (
                FcvtToUintSat | FcvtToSintSat | FcvtFromUint | FcvtFromSint | X86Cvtt2dq | Bmask,
                Some(from),
                Some(to),
            ) => from.lane_count() == to.lane_count(),
            (Fpromote, Some(from), Some(to)) => from.bits() < to.bits(),
            (Fdemote, Some(from), Some(to)) => from.bits() > to.bits(),
            (Blendv | X86Pmulhrsw, Some(from), _) if !from.is_vector() => false,
            (VhighBits, Some(from), Some(to)) => from.lane_count() <= to.bits(),
            _ => true,
        };
        fits && self.types().all(|ty| TYPES.contains(&ty))
    }

    fn variants(self) -> Vec<Self> {
        let modes: Vec<Mode> = match self.opcode {
            Opcode::Icmp => IntCC::all().iter().copied().map(Mode::Int).collect(),
            Opcode::Fcmp => FloatCC::all().iter().copied().map(Mode::Float).collect(),
            Opcode::AtomicRmw => AtomicRmwOp::all().iter().copied().map(Mode::Atomic).collect(),
            _ => vec![Mode::Plain],
        };
        let all = [None, Some(Endianness::Little), Some(Endianness::Big)];
        let orders = match self.opcode {
            Opcode::Bitcast if self.operands[0].lane_count() != self.control.lane_count() => {
                &all[1..]
            }
            _ if self.touches_memory() => &all[..],
            _ => &all[..1],
        };
        let form = &self;
        modes
            .iter()
            .flat_map(|&mode| orders.iter().map(move |&order| Self { mode, order, ..form.clone() }))
            .collect()
    }

    /// Inserts the instruction.
    pub fn emit(&self, at: &mut FuncCursor, operands: &[Value], immediates: Immediates) -> Inst {
        use InstructionData as Data;
        use InstructionFormat as Format;
        let (opcode, dfg) = (self.opcode, &mut at.func.dfg);
        let (arg, two, three) = (
            || operands[0],
            || [operands[0], operands[1]],
            || [operands[0], operands[1], operands[2]],
        );
        let (code, offset) = (TrapCode::unwrap_user(1), immediates.offset.into());
        let mut flags = || {
            let flags = flags_of(self.order);
            let flags = if immediates.notrap { flags.with_notrap() } else { flags };
            dfg.mem_flags.insert_unchecked(if immediates.aligned {
                flags.with_aligned()
            } else {
                flags
            })
        };
        let data = match (opcode.format(), self.mode) {
            (_, Mode::Int(cond)) => Data::IntCompare { opcode, args: two(), cond },
            (_, Mode::Float(cond)) => Data::FloatCompare { opcode, args: two(), cond },
            (_, Mode::Atomic(op)) => Data::AtomicRmw { opcode, args: two(), flags: flags(), op },
            (Format::NullAry, _) => Data::NullAry { opcode },
            (Format::Unary, _) => Data::Unary { opcode, arg: arg() },
            (Format::Binary, _) => Data::Binary { opcode, args: two() },
            (Format::Ternary, _) => Data::Ternary { opcode, args: three() },
            (Format::BinaryImm8, _) => {
                Data::BinaryImm8 { opcode, arg: arg(), imm: immediates.lane }
            }
            (Format::TernaryImm8, _) => {
                Data::TernaryImm8 { opcode, args: two(), imm: immediates.lane }
            }
            (Format::CondTrap, _) => Data::CondTrap { opcode, arg: arg(), code },
            (Format::IntAddTrap, _) => Data::IntAddTrap { opcode, args: two(), code },
            (Format::Load, _) => Data::Load { opcode, arg: arg(), flags: flags(), offset },
            (Format::LoadNoOffset, _) => Data::LoadNoOffset { opcode, arg: arg(), flags: flags() },
            (Format::Store, _) => Data::Store { opcode, args: two(), flags: flags(), offset },
            (Format::StoreNoOffset, _) => {
                Data::StoreNoOffset { opcode, args: two(), flags: flags() }
            }
            (Format::AtomicCas, _) => Data::AtomicCas { opcode, args: three(), flags: flags() },
            (Format::Shuffle, _) => Data::Shuffle {
                opcode,
                args: two(),
                imm: dfg.immediates.push(immediates.shuffle[..].into()),
            },
            (format, _) => unreachable!("no listed opcode has the format {format:?}"),
        };
        let instruction = dfg.make_inst(data);
        dfg.make_inst_results(instruction, self.control);
        at.insert_built_inst(instruction);
        instruction
    }
}
