//! How large a program is, and what it is made of.

use super::sweep::ways;
use crate::engine::cranelift::guest::EDGE_PAGE;
use crate::generate::clif::evaluate::address_operand;
use crate::generate::clif::{Program, flags_of};
use crate::load::clif::instructions;
use crate::search::{Coverage, Size};
use cranelift_codegen::ir::types::{F16, F128, I64, I128};
use cranelift_codegen::ir::{
    ArgumentExtension, Endianness, Function, Inst, InstructionData, Opcode, Type,
};
use cranelift_codegen::isa::CallConv;
use std::collections::BTreeSet;
use std::sync::LazyLock;
use strum::{IntoStaticStr, VariantArray};

/// Where any instruction will do, shrinking ends at the first of these that does.
pub(super) const PLAIN_OPCODES: [Opcode; 20] = {
    use Opcode::*;
    [
        Ireduce,
        Iadd,
        Fadd,
        Isub,
        Band,
        Bor,
        Bxor,
        Ishl,
        Ushr,
        Umin,
        Udiv,
        Bnot,
        Fneg,
        Uextend,
        Ceil,
        Select,
        Load,
        Store,
        Trapnz,
        UaddOverflow,
    ]
};

pub(super) const CONSTANTS: [Opcode; 6] = {
    use Opcode::*;
    [Iconst, F16const, F32const, F64const, F128const, Vconst]
};

/// The places of the parameters that hold an address in the guest's edge page.
pub(super) fn edge_parameters(program: &Program) -> impl Iterator<Item = usize> {
    let touches_memory = program.instructions().any(|(function, instruction)| {
        address_operand(function.dfg.insts[instruction].opcode()).is_some()
    });
    let is_address = move |(ty, bits): &(Type, &u128)| {
        touches_memory && *ty == I64 && EDGE_PAGE.contains(&(**bits as u64))
    };
    program
        .parameters()
        .zip(&program.cases[0].arguments)
        .enumerate()
        .filter(move |(_, it)| is_address(it))
        .map(|(place, _)| place)
}

/// Zero is the plainest, then one, then few runs of ones.
fn roughness(bits: u128) -> u64 {
    (4 * (bits ^ bits << 1).count_ones() + bits.min(3) as u32).into()
}

/// An address in the edge page counts as the `stack_addr` that could stand for it.
pub(super) fn size(program: &Program, isas: usize) -> Size {
    let edges = edge_parameters(program).count() as u64;
    let (mut instructions, mut parts, mut oddities, mut numbers) = (edges, edges, 0, 0);
    for function in program.functions.iter() {
        let signature = &function.signature;
        parts += (signature.returns.len()
            + function
                .layout
                .blocks()
                .map(|block| function.dfg.num_block_params(block))
                .sum::<usize>()) as u64;
        let extended = signature
            .params
            .iter()
            .chain(&signature.returns)
            .filter(|it| it.extension != ArgumentExtension::None);
        let wide = signature.params.iter().filter(|it| it.value_type == I128);
        oddities += (extended.count() + wide.count() + function.sized_stack_slots.len()) as u64
            + u64::from(signature.call_conv != CallConv::SystemV);
    }
    for (function, instruction) in program.instructions() {
        let data = &function.dfg.insts[instruction];
        instructions += 1;
        parts += ways(function, instruction).len() as u64;
        oddities +=
            PLAIN_OPCODES.iter().take_while(|&&plain| plain != data.opcode()).count() as u64;
        if let Some(flags) = data.memflags_data(&function.dfg) {
            let order = flags.explicit_endianness();
            oddities += u64::from(order.is_some()) + u64::from(flags != flags_of(order));
        }
        numbers += match *data {
            InstructionData::UnaryImm { imm, .. } => roughness(imm.bits() as u64 as u128),
            InstructionData::UnaryIeee32 { imm, .. } => roughness(imm.bits().into()),
            InstructionData::UnaryIeee64 { imm, .. } => roughness(imm.bits().into()),
            InstructionData::UnaryConst { constant_handle, .. } => function
                .dfg
                .constants
                .get(constant_handle)
                .iter()
                .map(|&byte| roughness(byte.into()))
                .sum(),
            _ => roughness(data.load_store_offset().unwrap_or(0) as u32 as u128),
        };
    }
    let header = &program.header;
    let lacking =
        isas.saturating_sub(BTreeSet::from_iter(header.targets.iter().map(|line| line.isa)).len());
    let settings = header.settings.len()
        + header.targets.iter().map(|line| line.settings.len()).max().unwrap_or(0);
    numbers += program.cases[0].arguments.iter().copied().map(roughness).sum::<u64>();
    Size { instructions, detail: [parts, lacking as u64, oddities + settings as u64, numbers] }
}

/// A thing that programs have besides their opcodes.
#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Trait {
    Constant,
    /// A narrow value that is cut from a wide one.
    DirtyBits,
    I128,
    Float,
    /// `f16` or `f128`.
    RareFloat,
    Vector,
    /// A vector of fewer than 128 bits.
    ShortVector,
    Memory,
    AddressArithmetic,
    PageEdge,
    BigEndian,
    Atomic,
    Branch,
    BlockParameter,
    Table,
    Loop,
    Call,
    /// More than any convention has registers for.
    ManyArguments,
    TailCall,
    /// A chain that is longer than a machine has registers.
    Pressure,
    SinglePass,
}

pub(super) fn types(function: &Function, instruction: Inst) -> impl Iterator<Item = Type> {
    let dfg = &function.dfg;
    dfg.inst_args(instruction)
        .iter()
        .chain(dfg.inst_results(instruction))
        .map(|&value| dfg.value_type(value))
}

pub(super) fn kinds_of(ty: Type) -> impl Iterator<Item = Trait> {
    let vector = if ty.bits() < 128 { Trait::ShortVector } else { Trait::Vector };
    let all = [
        (Trait::I128, ty == I128),
        (Trait::Float, ty.lane_type().is_float()),
        (Trait::RareFloat, matches!(ty, F16 | F128)),
        (vector, ty.is_vector()),
    ];
    all.into_iter().filter_map(|(kind, holds)| holds.then_some(kind))
}

pub(super) fn traits(program: &Program) -> impl Iterator<Item = Trait> {
    let mut found = 0u32;
    let mut note = |it: Trait, holds: bool| found |= u32::from(holds) << it as u32;
    note(Trait::PageEdge, edge_parameters(program).next().is_some());
    note(
        Trait::SinglePass,
        program
            .header
            .targets
            .iter()
            .flat_map(|line| &line.settings)
            .any(|flag| flag.value == "single_pass"),
    );
    note(Trait::Pressure, program.functions.iter().any(|function| most_live(function) > 14));
    for (function, instruction) in program.instructions() {
        let (dfg, data) = (&function.dfg, &function.dfg.insts[instruction]);
        let opcode = data.opcode();
        note(Trait::Constant, CONSTANTS.contains(&opcode));
        note(Trait::DirtyBits, opcode == Opcode::Ireduce);
        types(function, instruction).flat_map(kinds_of).for_each(|kind| note(kind, true));
        if let Some(place) = address_operand(opcode) {
            let maker = dfg.value_def(dfg.inst_args(instruction)[place]).inst();
            note(Trait::Memory, true);
            note(
                Trait::AddressArithmetic,
                maker.is_some_and(|maker| !dfg.inst_args(maker).is_empty()),
            );
            note(Trait::Atomic, data.load_store_offset().is_none());
        }
        note(
            Trait::BigEndian,
            data.memflags_data(dfg).and_then(|flags| flags.explicit_endianness())
                == Some(Endianness::Big),
        );
        note(Trait::Branch, opcode == Opcode::Brif);
        note(Trait::Table, opcode == Opcode::BrTable);
        for way in ways(function, instruction) {
            note(Trait::BlockParameter, way.len(&dfg.value_lists) > 0);
            note(
                Trait::Loop,
                function.layout.pp_cmp(way.block(&dfg.value_lists), instruction).is_lt(),
            );
        }
        note(if opcode.is_return() { Trait::TailCall } else { Trait::Call }, opcode.is_call());
        note(Trait::ManyArguments, opcode.is_call() && dfg.inst_args(instruction).len() > 16);
    }
    Trait::VARIANTS.iter().copied().filter(move |&it| found >> it as u32 & 1 == 1)
}

/// The most results that wait for a later use at once, reading the function from top to bottom.
fn most_live(function: &Function) -> usize {
    let (mut live, mut most) = (vec![false; function.dfg.num_values()], 0);
    let mut count = 0;
    for instruction in Vec::from_iter(instructions(function)).into_iter().rev() {
        for result in function.dfg.inst_results(instruction) {
            count -= usize::from(std::mem::take(&mut live[result.as_u32() as usize]));
        }
        for operand in function.dfg.inst_args(instruction) {
            count += usize::from(!std::mem::replace(&mut live[operand.as_u32() as usize], true));
        }
        most = most.max(count);
    }
    most
}

/// The opcodes that a search can reach, by name.
static OPCODES: LazyLock<Vec<(Opcode, String)>> = LazyLock::new(|| {
    crate::generate::clif::opcodes()
        .into_iter()
        .map(|opcode| (opcode, opcode.to_string()))
        .collect()
});

pub(super) fn expect(coverage: &mut Coverage) {
    OPCODES.iter().for_each(|(_, name)| coverage.expect("opcodes", name.as_str()));
    Trait::VARIANTS.iter().for_each(|it| coverage.expect("shapes", <&str>::from(it)));
}

pub(super) fn cover(program: &Program, coverage: &mut Coverage) {
    for (function, instruction) in program.instructions() {
        let opcode = function.dfg.insts[instruction].opcode();
        if let Some((_, name)) = OPCODES.iter().find(|(listed, _)| *listed == opcode) {
            coverage.reach("opcodes", name.as_str());
        }
    }
    traits(program).for_each(|it| coverage.reach("shapes", <&str>::from(it)));
}
