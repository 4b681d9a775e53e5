//! Cranelift's inliner, with a count of what it inlined.

use super::catch;
use super::clock::timed;
use cranelift_codegen::Context;
use cranelift_codegen::inline::{Inline, InlineCommand};
use cranelift_codegen::ir::{ExternalName, FuncRef, Function, Inst, Opcode, Value};
use cranelift_module::FuncId;
use std::borrow::Cow;
use std::sync::Arc;

/// Inlines each direct call whose body `callees` gives, and counts them. Calls inside those bodies
/// stay calls, so that recursion ends. After an `Err`, `function` is empty.
pub fn inline<'a>(
    function: &mut Function,
    callees: &dyn Fn(FuncId) -> Option<&'a Function>,
) -> Result<u64, Arc<str>> {
    let mut context = Context::for_function(std::mem::replace(function, Function::new()));
    let mut inliner = Inliner { callees, inlined: 0 };
    catch(|| timed(|| context.inline(&mut inliner)).map_err(|error| error.to_string()))?;
    *function = context.func;
    Ok(inliner.inlined)
}

struct Inliner<'a, 'b> {
    callees: &'b dyn Fn(FuncId) -> Option<&'a Function>,
    inlined: u64,
}

impl Inline for Inliner<'_, '_> {
    fn inline(
        &mut self,
        caller: &Function,
        _: Inst,
        _: Opcode,
        callee: FuncRef,
        _: &[Value],
    ) -> InlineCommand<'_> {
        let ExternalName::User(name) = caller.dfg.ext_funcs[callee].name else {
            return InlineCommand::KeepCall;
        };
        let id = FuncId::from_u32(caller.params.user_named_funcs()[name].index);
        let Some(body) = (self.callees)(id) else { return InlineCommand::KeepCall };
        self.inlined += 1;
        InlineCommand::Inline { callee: Cow::Borrowed(body), visit_callee: false }
    }
}
