//! The instructions with which Cranelift traps.

use cranelift_codegen::isa::TargetIsa;
use target_lexicon::Architecture;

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
