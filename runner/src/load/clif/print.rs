//! A function as text that reads back as the same function.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Value};
use cranelift_codegen::write::{FuncWriter, PlainWriter, decorate_function};
use std::fmt::{self, Write};

/// As Cranelift prints it, with the flags of `atomic_rmw` and `atomic_cas`, which it leaves out.
pub fn print(function: &Function) -> String {
    let mut text = String::new();
    decorate_function(&mut WithFlags, &mut text, function).expect("a string has room");
    text
}

struct WithFlags;

impl FuncWriter for WithFlags {
    fn write_block_header(
        &mut self,
        to: &mut dyn Write,
        function: &Function,
        block: Block,
        indent: usize,
    ) -> fmt::Result {
        PlainWriter.write_block_header(to, function, block, indent)
    }

    fn write_instruction(
        &mut self,
        to: &mut dyn Write,
        function: &Function,
        aliases: &SecondaryMap<Value, Vec<Value>>,
        instruction: Inst,
        indent: usize,
    ) -> fmt::Result {
        let plain = |to: &mut dyn Write| {
            PlainWriter.write_instruction(to, function, aliases, instruction, indent)
        };
        let (InstructionData::AtomicRmw { opcode, flags, .. }
        | InstructionData::AtomicCas { opcode, flags, .. }) = function.dfg.insts[instruction]
        else {
            return plain(to);
        };
        let (mut line, flags) = (String::new(), function.dfg.mem_flags[flags].to_string());
        plain(&mut line)?;
        let start = line.find(&opcode.to_string()).expect("an instruction shows its opcode");
        let end = start + line[start..].find(' ').expect("an atomic has operands");
        // A patched Cranelift may print them itself.
        if !line[end..].starts_with(&flags) {
            line.insert_str(end, &flags);
        }
        to.write_str(&line)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_atomic_keeps_its_flags() {
        let text = "function %f(i64, i32) system_v {
block0(v0: i64, v1: i32):
    v2 = atomic_rmw.i32 notrap little xchg v0, v1
    v3 = atomic_cas big v0, v1, v2
    v4 = atomic_cas v0, v1, v3
    return
}
";
        assert_eq!(super::print(&cranelift_reader::parse_functions(text).unwrap()[0]), text);
    }
}
