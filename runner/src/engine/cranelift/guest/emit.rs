//! Shorthand over `cranelift-frontend` for the guest's own functions.

use crate::engine::cranelift::codegen::{Codegen, FuncId, ObjectWriter};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, InstBuilder, Signature, Value};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use std::sync::Arc;

/// Cranelift's complaint about one of these functions. They are valid, so it takes a faulty patch.
#[derive(Clone, Debug)]
pub struct Uncompiled(pub Arc<str>);

impl Uncompiled {
    pub const PREFIX: &str = "in the guest's own code, ";
}

pub struct Emit<'a> {
    pub builder: FunctionBuilder<'a>,
    writer: &'a mut ObjectWriter,
}

/// Defines a function that returns what `body` makes of its parameters.
pub fn define(
    codegen: &Codegen,
    writer: &mut ObjectWriter,
    id: FuncId,
    signature: &Signature,
    body: impl FnOnce(&mut Emit, &[Value]) -> Option<Value>,
) -> Result<(), Uncompiled> {
    let mut function = Function::with_name_signature(Default::default(), signature.clone());
    let mut context = FunctionBuilderContext::new();
    let mut emit = Emit { builder: FunctionBuilder::new(&mut function, &mut context), writer };
    let entry = emit.builder.create_block();
    emit.builder.append_block_params_for_function_params(entry);
    emit.builder.switch_to_block(entry);
    let params = emit.builder.block_params(entry).to_vec();
    let result = body(&mut emit, &params);
    emit.ins().return_(result.as_slice());
    emit.builder.seal_all_blocks();
    emit.builder.finalize(codegen.isa().frontend_config());
    let complaint = |why| Uncompiled(format!("{}{why}", Uncompiled::PREFIX).into());
    writer.define(id, function).map(drop).map_err(complaint)
}

impl<'a> Emit<'a> {
    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    pub fn word(&mut self, value: u64) -> Value {
        self.ins().iconst(I64, value as i64)
    }

    pub fn plus(&mut self, value: Value, amount: i64) -> Value {
        self.ins().iadd_imm_s(value, amount)
    }

    pub fn call(&mut self, callee: FuncId, arguments: &[Value]) -> Option<Value> {
        let callee = self.writer.func_ref(callee, self.builder.func);
        let call = self.ins().call(callee, arguments);
        self.builder.inst_results(call).first().copied()
    }

    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let [taken, after] = [(); 2].map(|()| self.builder.create_block());
        self.ins().brif(condition, taken, &[], after, &[]);
        self.builder.switch_to_block(taken);
        then(self);
        self.ins().jump(after, &[]);
        self.builder.switch_to_block(after);
    }

    pub fn return_if(&mut self, condition: Value, results: &[Value]) {
        let [taken, after] = [(); 2].map(|()| self.builder.create_block());
        self.ins().brif(condition, taken, &[], after, &[]);
        self.builder.switch_to_block(taken);
        self.ins().return_(results);
        self.builder.switch_to_block(after);
    }

    /// `while test(state) { state = step(state) }`, giving the last state.
    pub fn repeat<const N: usize>(
        &mut self,
        first: [Value; N],
        test: impl FnOnce(&mut Self, [Value; N]) -> Value,
        step: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let [head, body, after] = [(); 3].map(|()| self.builder.create_block());
        let state = first.map(|_| self.builder.append_block_param(head, I64));
        self.ins().jump(head, &first.map(Into::into));
        self.builder.switch_to_block(head);
        let more = test(self, state);
        self.ins().brif(more, body, &[], after, &[]);
        self.builder.switch_to_block(body);
        let next = step(self, state);
        self.ins().jump(head, &next.map(Into::into));
        self.builder.switch_to_block(after);
        state
    }

    /// Calls `body` for `start`, `start + step` and so on, below `end`.
    pub fn each(
        &mut self,
        (start, end): (Value, Value),
        step: usize,
        body: impl FnOnce(&mut Self, Value),
    ) {
        self.repeat(
            [start],
            |e, [at]| e.ins().icmp(IntCC::UnsignedLessThan, at, end),
            |e, [at]| {
                body(e, at);
                [e.plus(at, step as i64)]
            },
        );
    }
}
