//! Clears away what a step has left without a use, and numbers the rest afresh.

use super::edit::Step;
use crate::generate::clif::evaluate::callee;
use crate::load::clif::{instructions, print};
use cranelift_codegen::ir::{Block, BlockCall, Function, Inst, InstructionData, Value};
use regex::{Captures, Regex};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The number of uses of each value, by its number.
pub(super) fn uses(function: &Function) -> Vec<u32> {
    let mut uses = vec![0; function.dfg.num_values()];
    for value in
        instructions(function).flat_map(|instruction| function.dfg.inst_values(instruction))
    {
        uses[value.as_u32() as usize] += 1;
    }
    uses
}

pub(super) fn substitute(function: &mut Function, old: Value, new: Value) {
    for instruction in Vec::from_iter(instructions(function)) {
        function.dfg.map_inst_values(instruction, |value| if value == old { new } else { value });
    }
}

pub(super) fn ways(function: &Function, instruction: Inst) -> &[BlockCall] {
    function.dfg.insts[instruction]
        .branch_destination(&function.dfg.jump_tables, &function.dfg.exception_tables)
}

/// The branches to a block, one for each way.
fn entrances(function: &Function, block: Block) -> Vec<Inst> {
    let ends = function.layout.blocks().filter_map(|from| function.layout.last_inst(from));
    let leads_here = |way: &&BlockCall| way.block(&function.dfg.value_lists) == block;
    ends.flat_map(|end| ways(function, end).iter().filter(leads_here).map(move |_| end)).collect()
}

/// Keeps the first function and those that it still reaches, and sweeps each.
pub(super) fn sweep(functions: &mut Vec<Function>, arguments: &mut Vec<u128>, step: &Step) {
    functions.iter_mut().for_each(sweep_function);
    let (mut reached, mut next) = (vec![0], 0);
    while let Some(caller) = reached.get(next).map(|&place| &functions[place]) {
        for instruction in instructions(caller) {
            use InstructionData::{Call, FuncAddr, TryCall};
            if let Call { func_ref, .. } | FuncAddr { func_ref, .. } | TryCall { func_ref, .. } =
                caller.dfg.insts[instruction]
            {
                reached.extend(
                    callee(functions, caller, func_ref).filter(|place| !reached.contains(place)),
                );
            }
        }
        next += 1;
    }
    // A symbol may name a function too.
    if functions.iter().all(|function| function.global_values.is_empty()) {
        let mut places = 0..;
        functions.retain(|_| places.next().is_some_and(|place| reached.contains(&place)));
    }
    // A fault in passing arguments needs those that are not used, so only a bold step drops them.
    if matches!(
        step,
        Step::ReturnAt(_)
            | Step::ReturnWide(..)
            | Step::Cut(..)
            | Step::Remove(_)
            | Step::Direct(_)
            | Step::OntoStack(_)
    ) {
        drop_unused_parameters(&mut functions[0], arguments);
    }
}

fn drop_unused_parameters(function: &mut Function, arguments: &mut Vec<u128>) {
    let (uses, Some(entry)) = (uses(function), function.layout.entry_block()) else { return };
    let values = function.dfg.block_params(entry).to_vec();
    let is_unused = |value: &Value| uses[value.as_u32() as usize] == 0;
    for (place, &value) in values.iter().enumerate().rev().filter(|(_, value)| is_unused(value)) {
        function.dfg.remove_block_param(value);
        function.signature.params.remove(place);
        arguments.remove(place);
    }
}

fn sweep_function(function: &mut Function) {
    let mut reached = Vec::from_iter(function.layout.entry_block());
    let mut next = 0;
    while let Some(&block) = reached.get(next) {
        for successor in function.block_successors(block) {
            reached.extend((!reached.contains(&successor)).then_some(successor));
        }
        next += 1;
    }
    for block in Vec::from_iter(function.layout.blocks().filter(|block| !reached.contains(block))) {
        function.layout.remove_block_and_insts(block);
    }
    reached.iter().skip(1).for_each(|&block| merge(function, block));
    while drop_unused(function) {}
}

/// Joins a block to the one that alone jumps to it.
fn merge(function: &mut Function, block: Block) {
    let [jump] = entrances(function, block)[..] else { return };
    let (InstructionData::Jump { .. }, Some(from)) =
        (function.dfg.insts[jump], function.layout.inst_block(jump))
    else {
        return;
    };
    let passed = Vec::from_iter(function.dfg.inst_values(jump));
    for (old, new) in function.dfg.block_params(block).to_vec().into_iter().zip(passed) {
        substitute(function, old, new);
    }
    function.layout.remove_inst(jump);
    while let Some(instruction) = function.layout.first_inst(block) {
        function.layout.remove_inst(instruction);
        function.layout.append_inst(instruction, from);
    }
    function.layout.remove_block(block);
}

/// Says whether anything went. What can trap or has an effect stays, for a step of its own.
fn drop_unused(function: &mut Function) -> bool {
    let uses = uses(function);
    let is_unused = |value: &Value| uses[value.as_u32() as usize] == 0;
    let dead = Vec::from_iter(instructions(function).filter(|&instruction| {
        let (opcode, results) =
            (function.dfg.insts[instruction].opcode(), function.dfg.inst_results(instruction));
        let acts = opcode.can_trap() || opcode.can_store() || opcode.is_call();
        !acts && !results.is_empty() && results.iter().all(is_unused)
    }));
    dead.iter().for_each(|&instruction| function.layout.remove_inst(instruction));
    let mut changed = !dead.is_empty();
    for block in Vec::from_iter(function.layout.blocks().skip(1)) {
        let Some(place) = function.dfg.block_params(block).iter().position(is_unused) else {
            continue;
        };
        let mut branches = entrances(function, block);
        branches.dedup();
        let dfg = &mut function.stencil.dfg;
        dfg.remove_block_param(dfg.block_params(block)[place]);
        for branch in branches {
            for way in dfg.insts[branch]
                .branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables)
            {
                if way.block(&dfg.value_lists) == block {
                    way.remove(place, &mut dfg.value_lists);
                }
            }
        }
        changed = true;
    }
    changed
}

/// A numbered entity, or the name of a function that looks like one.
static ENTITY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)%?\b(v|block|ss|sig|fn|gv|const)\d+\b").expect("the pattern is well formed")
});

/// The function without the declarations that it does not use, numbered in the order of its text.
/// Cranelift has no way to remove an entity, so this prints it and reads it back.
pub(super) fn renumbered(function: &Function) -> Option<Function> {
    let text = print(function);
    let mut lines = Vec::from_iter(text.lines());
    // Uses follow declarations, so one pass from the end finds those that only unused ones use.
    for place in (0..lines.len()).rev() {
        let Some((name, what)) = lines[place].trim_start().split_once(" = ") else { continue };
        let is_optional = ["sig", "fn", "gv", "const"].iter().any(|kind| name.starts_with(kind))
            || what == "explicit_slot 0";
        let is_used = || {
            lines[place + 1..]
                .iter()
                .flat_map(|line| ENTITY.find_iter(line))
                .any(|found| found.as_str() == name)
        };
        if is_optional && !is_used() {
            lines.remove(place);
        }
    }
    let mut numbers: FxHashMap<String, FxHashMap<String, usize>> = FxHashMap::default();
    let text = lines.join("\n");
    let text = ENTITY.replace_all(&text, |found: &Captures| {
        if found[0].starts_with('%') {
            return found[0].to_owned();
        }
        let own = numbers.entry(found[1].to_owned()).or_default();
        let next = own.len();
        format!("{}{}", &found[1], own.entry(found[0].to_owned()).or_insert(next))
    });
    cranelift_reader::parse_functions(&text).ok()?.pop()
}
