//! What of a shrunk program names the cause of its failure.

use super::measure::{CONSTANTS, Trait, kinds_of, traits, types};
use crate::generate::clif::Program;
use cranelift_codegen::ir::types::{F32, I128};
use cranelift_codegen::ir::{
    ArgumentExtension, Endianness, Function, Inst, InstructionData, Opcode, Signature,
};
use cranelift_codegen::isa::CallConv;
use std::collections::BTreeSet;

/// Of all conventions, `windows_fastcall` has the fewest.
const FEWEST_ARGUMENT_REGISTERS: usize = 4;

/// For floats, on x86_64 and riscv64.
const FEWEST_RESULT_REGISTERS: usize = 2;

/// A backend has code of its own for each operation, width and byte order of an atomic update. Any
/// of many instructions may leave the bits in a register that this code trips over.
fn atomic_update((function, instruction): (&Function, Inst)) -> Option<String> {
    let data = &function.dfg.insts[instruction];
    let stored = || function.dfg.value_type(function.dfg.inst_args(instruction)[0]);
    let result = || function.dfg.value_type(function.dfg.first_result(instruction));
    let (operation, ty) = match data {
        InstructionData::AtomicCas { .. } => ("atomic_cas".to_owned(), result()),
        // A minimum and a maximum differ in one condition.
        InstructionData::AtomicRmw { op, .. } => {
            (format!("atomic_rmw {}", op.to_string().replace("min", "max")), result())
        }
        // One so wide is an exchange in a loop.
        _ if data.opcode() == Opcode::AtomicStore && stored() == I128 => {
            ("atomic_rmw xchg".to_owned(), I128)
        }
        _ => return None,
    };
    let width = match ty.bits() {
        8 | 16 => "narrow".to_owned(),
        bits => format!("i{bits}"),
    };
    let order = data.memflags_data(&function.dfg).and_then(|flags| flags.explicit_endianness());
    let order = if order == Some(Endianness::Big) { " big-endian" } else { "" };
    Some(format!("{operation} [{width}{order}]"))
}

fn opcode(&(function, instruction): &(&Function, Inst)) -> Opcode {
    function.dfg.insts[instruction].opcode()
}

fn is_work(it: &(&Function, Inst)) -> bool {
    use Opcode::*;
    !matches!(opcode(it), Return | Jump | StackAddr | Load | Store)
        && !CONSTANTS.contains(&opcode(it))
}

/// What an instruction has that few front ends emit, and so many rules forget. Each comes with its
/// rank: the rules for offsets and counts serve every type, so those go first.
fn rarities(
    (function, instruction): (&Function, Inst),
) -> impl Iterator<Item = (usize, &'static str)> {
    use Opcode::*;
    let (data, types) = (&function.dfg.insts[instruction], || types(function, instruction));
    let has = |kind| types().flat_map(kinds_of).any(|it| it == kind);
    let shifts = matches!(data.opcode(), Ishl | Ushr | Sshr | Rotl | Rotr);
    let all = [
        ("a far offset", data.load_store_offset().is_some_and(|it| it.checked_add(16).is_none())),
        ("an i128 count", shifts && types().nth(1) == Some(I128)),
        ("a short vector", has(Trait::ShortVector)),
        ("f16 or f128", has(Trait::RareFloat)),
    ];
    all.into_iter().enumerate().filter_map(|(rank, (name, holds))| holds.then_some((rank, name)))
}

/// Its rarities, each of which leads to one panic by way of many rules. Else the instruction that
/// was being compiled, which in a shrunk program is the last.
pub(super) fn provocations(program: &Program) -> Vec<String> {
    let ranked = BTreeSet::from_iter(program.instructions().flat_map(rarities));
    if ranked.is_empty() {
        let last = program.instructions().filter(is_work).last();
        return Vec::from_iter(last.map(|it| opcode(&it).to_string()));
    }
    ranked.into_iter().map(|(_, name)| name.to_owned()).collect()
}

/// The instructions that do the work, and the traits that their opcodes do not tell. Widths up to
/// 64 bits, conditions and constants are left out, since one rule mostly serves them all.
pub(super) fn signature(program: &Program) -> String {
    let signatures = || program.functions.iter().map(|function| &function.signature);
    let unusual =
        || signatures().filter(|it| ![CallConv::SystemV, CallConv::Tail].contains(&it.call_conv));
    let convention = unusual().map(|it| it.call_conv.to_string()).min();
    // Where these have outlasted shrinking, the rest is only what shows their fault.
    let extends_on_stack = |signature: &Signature| {
        let mut late = signature.params.iter().skip(FEWEST_ARGUMENT_REGISTERS);
        late.any(|parameter| parameter.extension != ArgumentExtension::None)
    };
    if let Some(signature) = unusual().find(|it| extends_on_stack(it)) {
        return format!("call [{} extended-stack-argument]", signature.call_conv);
    }
    // An `f32` has half a register, and only an instruction on floats minds the other half.
    let returns_on_stack = |signature: &Signature| {
        let floats = signature.returns.iter().filter(|it| it.value_type.is_float());
        floats.skip(FEWEST_RESULT_REGISTERS).any(|it| it.value_type == F32)
    };
    let computes = |it @ &(function, instruction): &(&Function, Inst)| {
        is_work(it) && !opcode(it).is_call() && types(function, instruction).any(|ty| ty == F32)
    };
    if signatures().skip(1).any(returns_on_stack) && program.instructions().any(|it| computes(&it))
    {
        return "call [f32-stack-result]".to_owned();
    }
    let prefix = convention.map_or(String::new(), |convention| convention + ": ");
    if let Some(atomic) = program.instructions().filter_map(atomic_update).last() {
        return prefix + &atomic;
    }
    let mut work = Vec::from_iter(program.instructions().filter(is_work));
    let all = Vec::from_iter(traits(program));
    let typed = if work.is_empty() { Vec::from_iter(program.instructions()) } else { work.clone() };
    let kinds = typed.into_iter().flat_map(|(function, instruction)| types(function, instruction));
    let kinds = Vec::from_iter(kinds.flat_map(kinds_of));
    // Of the kinds of value, and of the sources of operands, the rarest stands for the rest.
    let first =
        |ranked: &[Trait], found: &[Trait]| ranked.iter().copied().find(|it| found.contains(it));
    let kind = first(
        &[Trait::ShortVector, Trait::RareFloat, Trait::Vector, Trait::I128, Trait::Float],
        &kinds,
    );
    let mut source = first(&[Trait::PageEdge, Trait::Memory, Trait::Constant], &all);
    // Almost any instruction can leave something in the half of a register that is not in use.
    if kind == Some(Trait::ShortVector) {
        (work, source) = (Vec::from_iter(work.pop()), None);
    }
    let mut words = Vec::from_iter(work.iter().map(|it| opcode(it).to_string()));
    words.sort();
    let notes =
        [first(&[Trait::BigEndian], &all).or(kind), source, first(&[Trait::SinglePass], &all)];
    let notes = Vec::from_iter(notes.into_iter().flatten().map(<&str>::from));
    format!("{prefix}{} [{}]", words.join(" "), notes.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signature_of(parameters: &str, work: &str) -> String {
        let values = parameters.split(',').enumerate().map(|(place, _)| format!("v{place}: i32"));
        let values = Vec::from_iter(values).join(", ");
        let text = format!(
            "function %f({parameters}) -> i32 apple_aarch64 {{\nblock0({values}):\nv20 = {work}\nreturn v20\n}}"
        );
        let functions = cranelift_reader::parse_functions(&text).unwrap().into();
        let mut program = Program { header: Default::default(), functions, cases: Vec::new() };
        program.cases.push(program.case(vec![0; parameters.split(',').count()]));
        signature(&program)
    }

    #[test]
    fn one_rarity_does_not_hide_another() {
        let text = "function %f(i32x2, i128) -> i32x2 {\nblock0(v0: i32x2, v1: i128):\nv2 = ushr v0, v1\nreturn v2\n}";
        let functions = cranelift_reader::parse_functions(text).unwrap().into();
        let program = Program { header: Default::default(), functions, cases: Vec::new() };
        assert_eq!(provocations(&program), ["an i128 count", "a short vector"]);
    }

    #[test]
    fn only_an_extended_argument_on_the_stack_stands_for_all_under_its_convention() {
        let many = format!("{}i32 uext", "i32, ".repeat(9));
        assert_eq!(signature_of(&many, "ineg v0"), signature_of(&many, "bnot v0"));
        let others = [signature_of("i32 uext", "ineg v0"), signature_of("i32", "bnot v0")];
        assert!(others[0] != others[1] && !others.contains(&signature_of(&many, "ineg v0")));
    }
}
