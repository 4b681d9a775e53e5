//! One object in the making: a program's case functions, and all that they call.

use crate::engine::cranelift::Recipe;
use crate::engine::cranelift::codegen::{self, Object, ObjectWriter};
use crate::engine::cranelift::lower::{self, Functions, Lowering, Overflow};
use crate::lang::Program;
use cranelift_codegen::ir::{Function, Value};
use cranelift_module::FuncId;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) struct Unit<'a> {
    recipe: &'a Recipe<'a>,
    writer: ObjectWriter,
    functions: Functions,
    /// Lowered, and compiled last, so that they can be inlined until then.
    callees: BTreeMap<FuncId, Function>,
}

impl<'a> Unit<'a> {
    pub fn new(recipe: &'a Recipe<'a>, program: &Arc<Program>) -> Self {
        Self {
            recipe,
            writer: ObjectWriter::new(recipe.codegen, recipe.name, recipe.listings),
            functions: Functions::new(recipe.codegen, program.clone()),
            callees: BTreeMap::new(),
        }
    }

    pub fn helper(&mut self) -> FuncId {
        self.functions.helper(&mut self.writer)
    }

    /// Lowers a function that the guest can call. `fill` is given its input and output addresses.
    pub fn lower(
        &mut self,
        overflow: Overflow,
        fill: impl FnOnce(&mut Lowering, Value, Value),
    ) -> Function {
        let signature = self.recipe.codegen.case_signature();
        let mut function = lower::function(
            &mut self.writer,
            &mut self.functions,
            signature,
            overflow,
            |lowering, parameters| {
                fill(lowering, parameters[0], parameters[1]);
            },
        );
        self.recipe.tamper.lowered(&mut function);
        while let Some((id, mut callee)) = self.functions.lower_next(&mut self.writer) {
            self.recipe.tamper.lowered(&mut callee);
            self.callees.insert(id, callee);
        }
        function
    }

    /// Inlines every call that `function` makes itself, and returns how many that was.
    pub fn inline(&self, function: &mut Function) -> Result<u64, Arc<str>> {
        codegen::inline(function, &|id| self.callees.get(&id))
    }

    /// Compiles a function, and returns it as the optimiser left it.
    pub fn define(
        &mut self,
        name: &str,
        function: Function,
    ) -> Result<(FuncId, &Function), Arc<str>> {
        let id = self.writer.declare(name, &function.signature);
        Ok((id, self.writer.define(id, function)?))
    }

    /// Also returns the message for the first callee that did not compile, if one did not.
    pub fn finish(mut self) -> (Object, Option<Arc<str>>) {
        let failures = self
            .callees
            .into_iter()
            .filter_map(|(id, callee)| self.writer.define(id, callee).err());
        let failure = failures.reduce(|first, _| first);
        let mut object = self.writer.finish();
        self.recipe.tamper.emitted(self.recipe.isa, &mut object);
        (object, failure)
    }
}
