//! The steps that change a signature, and with it every function and call that has it.

use super::edit::{Edit, Place};
use crate::load::clif::instructions;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Signature, ValueList};
use cranelift_codegen::isa::CallConv;

fn only<T: Clone>(all: &[T], kept: &[usize]) -> Vec<T> {
    kept.iter().map(|&place| all[place].clone()).collect()
}

impl Edit<'_> {
    pub fn change_signatures(
        &mut self,
        applies: &dyn Fn(&Signature) -> bool,
        change: impl Fn(&mut Signature),
    ) {
        for body in &mut self.functions {
            let stencil = &mut body.stencil;
            let all = stencil.dfg.signatures.values_mut().chain([&mut stencil.signature]);
            all.filter(|signature| applies(signature)).for_each(&change);
        }
    }

    /// The calls through signatures for which `applies` holds.
    fn calls(&self, applies: &dyn Fn(&Signature) -> bool) -> Vec<Place> {
        let all = self.functions.iter().enumerate().flat_map(|(function, body)| {
            instructions(body).map(move |instruction| Place { function, instruction })
        });
        all.filter(|place| {
            let dfg = &self.functions[place.function].dfg;
            dfg.call_signature(place.instruction)
                .is_some_and(|signature| applies(&dfg.signatures[signature]))
        })
        .collect()
    }

    /// Changes all functions of one signature, since an indirect call could reach any of them.
    pub fn parameters(&mut self, function: usize, kept: &[usize]) -> Option<()> {
        let old = self.functions[function].signature.clone();
        for Place { function, instruction } in self.calls(&|signature| *signature == old) {
            keep_operands(&mut self.functions[function], instruction, kept)?;
        }
        for function in Vec::from_iter(
            (0..self.functions.len()).filter(|&function| self.functions[function].signature == old),
        ) {
            let body = &self.functions[function];
            let values = body.dfg.block_params(body.layout.entry_block()?).to_vec();
            for (_, &value) in values.iter().enumerate().filter(|(place, _)| !kept.contains(place))
            {
                self.constant(function, value, self.trace.bits(function, value)?)?;
                self.functions[function].dfg.remove_block_param(value);
            }
            if function == 0 {
                self.arguments = only(&self.arguments, kept);
            }
        }
        self.change_signatures(&|signature| *signature == old, |signature| {
            signature.params = only(&signature.params, kept)
        });
        Some(())
    }

    /// Changes all functions that tail calls could chain to this one.
    pub fn results(&mut self, function: usize, kept: &[usize]) -> Option<()> {
        let old = self.functions[function].signature.clone();
        let applies = |it: &Signature| {
            *it == old
                || (it.call_conv, old.call_conv, &it.returns)
                    == (CallConv::Tail, CallConv::Tail, &old.returns)
        };
        for Place { function, instruction } in self.calls(&applies) {
            let results = self.functions[function].dfg.inst_results(instruction).to_vec();
            for (_, &value) in results.iter().enumerate().filter(|(place, _)| !kept.contains(place))
            {
                self.constant(function, value, self.trace.bits(function, value)?)?;
            }
        }
        let calls = self.calls(&applies);
        for body in self.functions.iter_mut().filter(|body| applies(&body.signature)) {
            for exit in Vec::from_iter(
                instructions(body)
                    .filter(|&instruction| body.dfg.insts[instruction].opcode() == Opcode::Return),
            ) {
                keep_operands(body, exit, kept)?;
            }
        }
        self.change_signatures(&applies, |signature| {
            signature.returns = only(&signature.returns, kept)
        });
        for Place { function, instruction } in calls {
            let dfg = &mut self.functions[function].dfg;
            if dfg.has_results(instruction) {
                let results = only(dfg.inst_results(instruction), kept);
                dfg.clear_results(instruction);
                dfg.make_inst_results_reusing(instruction, I64, results.into_iter().map(Some));
            }
        }
        Some(())
    }
}

/// Keeps some of what a call or a return passes on.
fn keep_operands(function: &mut Function, instruction: Inst, kept: &[usize]) -> Option<()> {
    use InstructionData::{Call, CallIndirect, MultiAry};
    let dfg = &mut function.dfg;
    let values =
        [dfg.inst_fixed_args(instruction), &only(dfg.inst_variable_args(instruction), kept)]
            .concat();
    let list = ValueList::from_slice(&values, &mut dfg.value_lists);
    let (Call { args, .. } | CallIndirect { args, .. } | MultiAry { args, .. }) =
        &mut dfg.insts[instruction]
    else {
        return None;
    };
    *args = list;
    Some(())
}
