//! The points at which `selftest` plants its faults, from outside the code that it spoils.

use super::codegen::Object;
use crate::clif::Isa;
use crate::lang::Program;
use cranelift_codegen::ir::Function;
use std::sync::Arc;

/// Every method leaves its subject alone unless it is overridden.
pub trait Tamper: Send + Sync {
    /// The program that the folder is given in place of the one that is compiled.
    fn folded(&self, program: &Arc<Program>) -> Arc<Program> {
        program.clone()
    }

    /// A function as it leaves the lowering.
    fn lowered(&self, _function: &mut Function) {}

    /// Machine code as it leaves Cranelift.
    fn emitted(&self, _isa: Isa, _object: &mut Object) {}
}

/// Plants nothing.
pub struct Honest;

impl Tamper for Honest {}
