//! Reads from optimised CLIF what the optimiser did.

use cranelift_codegen::ir::{Block, Function, InstructionData, Opcode, types};

/// Whether the code from `block` on does nothing but store a constant and return.
pub(super) fn is_folded(function: &Function, mut block: Block) -> bool {
    // A straight path meets no block twice.
    for _ in 0..function.dfg.num_blocks() {
        if !function.layout.is_block_inserted(block) {
            return false;
        }
        for inst in function.layout.block_insts(block) {
            match (function.dfg.insts[inst].opcode(), function.dfg.insts[inst]) {
                (Opcode::Iconst | Opcode::F32const | Opcode::F64const | Opcode::Store, _) => {}
                // CLIF has no 128-bit integer constant, so these are how one is written.
                (Opcode::Iconcat | Opcode::Uextend | Opcode::Sextend, _)
                    if function.dfg.value_type(function.dfg.first_result(inst)) == types::I128 => {}
                (_, InstructionData::Jump { destination, .. }) => {
                    block = destination.block(&function.dfg.value_lists)
                }
                (opcode, _) => return opcode == Opcode::Return,
            }
        }
    }
    false
}
