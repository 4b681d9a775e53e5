//! The functions that a program's code calls, each lowered once for an object, when first needed.

use super::control::{registers, scatter};
use super::routines::Routine;
use super::{Checks, Lowered, Lowering, Overflow};
use crate::engine::cranelift::codegen::{Codegen, ObjectWriter};
use crate::lang::{Expr, Function, FunctionId, Program, Shape, Type};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, Signature, Value, types};
use cranelift_module::FuncId;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    /// Under [`Checks::Report`] it also returns a status.
    Own(FunctionId, Checks),
    Routine(Routine),
}

pub struct Functions {
    codegen: Codegen,
    program: Arc<Program>,
    declared: FxHashMap<Callee, FuncId>,
    pending: Vec<(Callee, FuncId)>,
}

impl Functions {
    pub fn new(codegen: &Codegen, program: Arc<Program>) -> Self {
        Self {
            codegen: codegen.clone(),
            program,
            declared: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    pub fn codegen(&self) -> &Codegen {
        &self.codegen
    }

    pub fn program(&self) -> Arc<Program> {
        self.program.clone()
    }

    /// The expression itself, as a function of its inputs.
    pub fn helper(&mut self, writer: &mut ObjectWriter) -> FuncId {
        self.declare(writer, Callee::Own(FunctionId(0), Checks::Trap))
    }

    /// Lowers a function that has been called and not yet lowered, if there is one.
    pub fn lower_next(&mut self, writer: &mut ObjectWriter) -> Option<(FuncId, ir::Function)> {
        let (callee, id) = self.pending.pop()?;
        let program = self.program();
        let (function, checks) = resolve(&program, callee);
        let signature = self.signature(function, checks);
        // The helper is there to be inlined among constants, and then folded.
        let is_helper = matches!(callee, Callee::Own(FunctionId(0), _));
        let overflow = if is_helper { Overflow::Arithmetic } else { Overflow::Flags };
        let lowered = super::function(writer, self, signature, overflow, |lowering, parameters| {
            lowering.definition(function, checks, parameters);
        });
        Some((id, lowered))
    }

    fn declare(&mut self, writer: &mut ObjectWriter, callee: Callee) -> FuncId {
        if let Some(&id) = self.declared.get(&callee) {
            return id;
        }
        let (function, checks) = resolve(&self.program, callee);
        let name = match callee {
            Callee::Own(FunctionId(0), _) => "helper".to_owned(),
            Callee::Own(_, _) => format!("{}.{}", function.name, self.declared.len()),
            Callee::Routine(routine) => routine.to_string(),
        };
        let id = writer.declare(&name, &self.signature(function, checks));
        self.declared.insert(callee, id);
        self.pending.push((callee, id));
        id
    }

    /// An array is returned through an address that comes first among the parameters.
    fn signature(&self, function: &Function, checks: Checks) -> Signature {
        let mut signature = Signature::new(self.codegen.isa().default_call_conv());
        let abi = |shape| registers(shape).into_iter().map(AbiParam::new);
        match function.result {
            Shape::Array(..) => signature.params.extend(abi(function.result)),
            _ => signature.returns.extend(abi(function.result)),
        }
        signature
            .params
            .extend(function.locals[..function.params].iter().flat_map(|local| abi(local.shape)));
        if checks == Checks::Report {
            signature.returns.push(AbiParam::new(types::I8));
        }
        signature
    }
}

fn resolve(program: &Program, callee: Callee) -> (&Function, Checks) {
    match callee {
        Callee::Own(id, checks) => (&program.functions[id.0], checks),
        Callee::Routine(routine) => (routine.function(), Checks::Trap),
    }
}

impl Lowering<'_> {
    fn definition(&mut self, function: &Function, checks: Checks, parameters: &[Value]) {
        let mut parameters = parameters.iter().copied();
        let destination =
            matches!(function.result, Shape::Array(..)).then(|| parameters.next()).flatten();
        let locals = &function.locals[..function.params];
        let arguments: Vec<_> =
            locals.iter().map(|local| self.gather(local.shape, &mut parameters)).collect();
        let failed = (checks == Checks::Report).then(|| self.report_checks());
        let result = self.body(function, &arguments);
        let returned = if destination.is_some() { Shape::Unit } else { function.result };
        if let Some(destination) = destination {
            self.copy(destination, function.result, result);
        }
        let mut values = scatter(returned, result);
        values.extend(failed.map(|_| self.constant(Type::U8, 0)));
        self.builder.ins().return_(&values);
        if let Some(failed) = failed {
            self.enter(failed);
            let mut values = scatter(returned, self.placeholder(returned));
            values.push(self.builder.block_params(failed)[0]);
            self.builder.ins().return_(&values);
        }
    }

    /// Calls a function of this object, and returns its results.
    pub fn call_id(&mut self, id: FuncId, arguments: &[Value]) -> Vec<Value> {
        let callee =
            *self.imported.entry(id).or_insert_with(|| self.writer.func_ref(id, self.builder.func));
        let call = self.builder.ins().call(callee, arguments);
        self.builder.inst_results(call).to_vec()
    }

    pub(super) fn call(&mut self, function: FunctionId, arguments: &[Expr]) -> Lowered {
        let shape = self.functions.program.functions[function.0].result;
        let destination = matches!(shape, Shape::Array(..)).then(|| {
            let slot = self.slot(shape);
            self.array_in(slot, shape)
        });
        let mut values = destination.map_or_else(Vec::new, |array| scatter(shape, array));
        for argument in arguments {
            values.extend(scatter(argument.shape, self.expr(argument)));
        }
        let checks = self.checks();
        let id = self.functions.declare(self.writer, Callee::Own(function, checks));
        let results = self.call_id(id, &values);
        if let (Checks::Report, Some(&status)) = (checks, results.last()) {
            self.report_if(status, status);
        }
        destination.unwrap_or_else(|| self.gather(shape, &mut results.into_iter()))
    }

    pub(super) fn routine(&mut self, routine: Routine, arguments: &[Value]) -> Value {
        let id = self.functions.declare(self.writer, Callee::Routine(routine));
        self.call_id(id, arguments)[0]
    }
}
