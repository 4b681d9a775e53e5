//! Looks in a program for the instructions that the optimiser turns into invalid code.
//!
//! Any of many neighbours can merge with such code, so that it passes the verifier and computes
//! something else. Those programs have one cause, although none shrinks to another.

use super::edit::{Edit, Step};
use super::steps::{Trace, slices};
use crate::generate::clif::Program;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, Context, verify_function};

/// A larger program is still being shrunk, and has too many parts to try at each step.
const MOST_INSTRUCTIONS: usize = 16;

/// The first such part, as a program of its own. `isa` optimises and verifies.
pub(super) fn spoilt_part(program: &Program, isa: &dyn TargetIsa) -> Option<Program> {
    (program.instructions().count() <= MOST_INSTRUCTIONS).then_some(())?;
    let trace = &Trace::of(program);
    let spoilt = |step: Step| {
        let (header, arguments) = Default::default();
        let functions = program.functions.to_vec();
        let mut edit = Edit { header, functions, arguments, trace, every_isa: &[] };
        edit.take(&step)?;
        verify_function(&edit.functions[0], isa).ok()?;
        let mut context = Context::for_function(edit.functions[0].clone());
        let refusal = context.optimize(isa, &mut ControlPlane::default()).err()?;
        matches!(refusal, CodegenError::Verifier(_)).then_some(())?;
        let Edit { header, functions, arguments, .. } = edit;
        let mut part = Program { header, functions: functions.into(), cases: Vec::new() };
        part.cases.push(part.case(arguments));
        Some(part)
    };
    slices(program).into_iter().find_map(spoilt)
}
