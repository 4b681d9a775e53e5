//! Trap reasons as Cranelift's trap codes, and back.

use crate::model::TrapReason;
use cranelift_codegen::ir::TrapCode;
use cranelift_codegen::isa::TargetIsa;
use target_lexicon::Architecture;

/// Cranelift has no code for `shift-range`, which takes the highest user code.
const CODES: [(TrapReason, TrapCode); 6] = [
    (TrapReason::Overflow, TrapCode::INTEGER_OVERFLOW),
    (TrapReason::DivideByZero, TrapCode::INTEGER_DIVISION_BY_ZERO),
    (TrapReason::ShiftRange, TrapCode::unwrap_user(250)),
    (TrapReason::Conversion, TrapCode::BAD_CONVERSION_TO_INTEGER),
    (TrapReason::Bounds, TrapCode::HEAP_OUT_OF_BOUNDS),
    (TrapReason::StackOverflow, TrapCode::STACK_OVERFLOW),
];

/// Panics on a `User` number that Cranelift does not have: 0, or above 250.
pub fn trap_code(reason: TrapReason) -> TrapCode {
    match reason {
        TrapReason::User(number) => TrapCode::unwrap_user(number),
        _ => CODES.iter().find(|pair| pair.0 == reason).expect("every reason has a code").1,
    }
}

pub fn trap_reason(code: TrapCode) -> TrapReason {
    let named = CODES.iter().find(|pair| pair.1 == code);
    named.map_or(TrapReason::User(code.as_raw().get()), |pair| pair.0)
}

/// The illegal instruction that Cranelift traps with: `TRAP_OPCODE` in each of its backends.
/// On riscv64 this is the compressed form, with which the long one starts.
pub(super) fn trap_instruction(isa: &dyn TargetIsa) -> &'static [u8] {
    match isa.triple().architecture {
        Architecture::X86_64 => &[0x0f, 0x0b],
        Architecture::Aarch64(_) => &[0x1f, 0xc1, 0, 0],
        _ => &[0, 0],
    }
}

/// Whether the entry at `offset` of a trap table marks the trap instruction, as opposed to a load,
/// a store or a division. On s390x it marks the last byte of that instruction.
pub(super) fn is_explicit(isa: &dyn TargetIsa, code: &[u8], offset: usize) -> bool {
    match isa.triple().architecture {
        Architecture::S390x => offset % 2 == 1 && code[..=offset].ends_with(trap_instruction(isa)),
        _ => code[offset..].starts_with(trap_instruction(isa)),
    }
}
