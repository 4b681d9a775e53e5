//! What a test's code may do to, or learn from, the cases that share its process.
//!
//! This reads the instructions and proves nothing: an offset of many megabytes from a stack slot
//! still counts as the stack.

use crate::load::clif::{Check, ClifTest, instructions};
use cranelift_codegen::ir::{
    ExternalName, Function, Inst, InstructionData, LibCall, Opcode, Value, ValueDef,
};
use rustc_hash::FxHashSet;

/// Without probes, a frame larger than this may step over the guard below the guest's stack.
const LARGE_FRAME_BYTES: u64 = 4 << 20;

/// Room for what a frame holds besides its slots: spills, saved registers and arguments.
const FRAME_EXTRA_BYTES: u64 = 1 << 10;

/// How many times over the frames are cleared for a test that calls, and so may recurse.
const CALL_DEPTH: u64 = 16;

/// Half of the guest's stack.
const MAX_CLEARED_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// So much stack is zeroed before each case, so that a slot that is read before it is written
    /// holds nothing of an earlier case. The interpreter's slots start as zero too.
    pub cleared_bytes: u64,
    pub uses_pinned_register: bool,
    /// It may write outside its stack, so each of its cases gets a process of its own.
    pub own_process: bool,
}

impl Needs {
    pub fn of(test: &ClifTest) -> Self {
        let slots = |function: &Function| {
            let sized = function.sized_stack_slots.values().map(|slot| u64::from(slot.size));
            sized.sum::<u64>() + 16 * function.dynamic_stack_slots.len() as u64
        };
        let slot_bytes: u64 = test.functions().map(slots).sum();
        let mut needs = Self {
            own_process: test.functions().any(|f| slots(f) > LARGE_FRAME_BYTES),
            ..Self::default()
        };
        let mut calls = false;
        for (place, function) in test.functions().enumerate() {
            let mut origins = Origins {
                function,
                on_stack: FxHashSet::default(),
                is_entry: place == 0,
                has_slots: slot_bytes > 0,
            };
            for instruction in instructions(function) {
                let opcode = function.dfg.insts[instruction].opcode();
                calls |= opcode.is_call();
                needs.uses_pinned_register |=
                    matches!(opcode, Opcode::GetPinnedReg | Opcode::SetPinnedReg);
                needs.own_process = needs.own_process
                    || written_address(function, instruction)
                        .is_some_and(|at| !origins.is_stack(at));
            }
        }
        needs.own_process &=
            test.cases.iter().any(|case| !matches!(case.check, Check::Computed(_)));
        if slot_bytes > 0 {
            let frames = slot_bytes + FRAME_EXTRA_BYTES * test.reach.len() as u64;
            let depth = if calls { CALL_DEPTH } else { 1 };
            needs.cleared_bytes = (frames * depth).min(MAX_CLEARED_BYTES).next_multiple_of(8);
        }
        needs
    }
}

fn written_address(function: &Function, instruction: Inst) -> Option<Value> {
    let data = &function.dfg.insts[instruction];
    let place = match (data.opcode(), data) {
        (Opcode::AtomicRmw | Opcode::AtomicCas, _) => 0,
        (opcode, _) if opcode.can_store() => 1,
        (_, InstructionData::Call { func_ref, .. }) => {
            match function.dfg.ext_funcs.get(*func_ref)?.name {
                ExternalName::LibCall(LibCall::Memcpy | LibCall::Memmove | LibCall::Memset) => 0,
                _ => return None,
            }
        }
        _ => return None,
    };
    function.dfg.inst_args(instruction).get(place).copied()
}

struct Origins<'a> {
    function: &'a Function,
    /// Its arguments are numbers from a run line.
    is_entry: bool,
    has_slots: bool,
    /// Addresses that are settled, so that a chain of them is followed once.
    on_stack: FxHashSet<Value>,
}

impl Origins<'_> {
    fn is_stack(&mut self, address: Value) -> bool {
        let found = self.search(address);
        self.on_stack.extend(found.then_some(address));
        found
    }

    /// Whether an address is worked out from one on the stack. What arrives through memory, a call
    /// or a branch is taken to be, if the test has stack slots at all.
    fn search(&self, address: Value) -> bool {
        let dfg = &self.function.dfg;
        let (mut open, mut seen) = (vec![address], FxHashSet::default());
        while let Some(value) = open.pop() {
            if self.on_stack.contains(&value) {
                return true;
            }
            if !dfg.value_is_valid(value)
                || dfg.value_type(value).is_invalid()
                || !seen.insert(value)
            {
                continue;
            }
            match dfg.value_def(value) {
                ValueDef::Result(instruction, _) => match dfg.insts[instruction].opcode() {
                    Opcode::StackAddr | Opcode::DynamicStackAddr => return true,
                    opcode if opcode.can_load() || opcode.is_call() => return self.has_slots,
                    _ => open.extend(dfg.inst_args(instruction).iter().rev()),
                },
                ValueDef::Param(block, _)
                    if self.is_entry && Some(block) == self.function.layout.entry_block() => {}
                ValueDef::Param(..) | ValueDef::Union(..) => return self.has_slots,
            }
        }
        false
    }
}
