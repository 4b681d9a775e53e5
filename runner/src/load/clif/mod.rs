//! Cranelift's `.clif` tests, read from a file or made in memory.
//!
//! A function is a test and each of its run lines a case. Whether a function is valid is not
//! checked here: the verifier's complaint is an outcome.

mod comments;
mod directive;
mod file;
mod generated;
mod header;
mod known;
mod limits;
mod lines;
mod module;
mod parse;
mod print;
mod removed;
mod value;

pub(super) use file::read;
pub use generated::{Generated, generated_set};
pub use header::{Header, TargetLine};
pub(super) use known::from_file as known_from_file;
pub use module::{Module, Place, instructions};
pub use print::print;
pub use value::{bits_of, field_of, format_of, show_values};

use crate::model::{Expected, Label, Outcome, Skip};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::Function;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Clif {
    Function(Arc<ClifTest>),
    /// Stands for a file with nothing to run, as one case that is skipped everywhere.
    Idle(Arc<Skip>),
}

/// One function. With no cases, it only has to compile.
#[derive(Debug)]
pub struct ClifTest {
    pub module: Arc<Module>,
    /// Places in the module: the function itself, then all that it can reach.
    pub reach: Vec<usize>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub label: Label,
    /// One for each parameter.
    pub arguments: Vec<DataValue>,
    pub check: Check,
}

/// Where a case's claim comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    Written(Expected),
    /// A search worked it out, and found that the case keeps to memory of its own.
    Computed(Outcome),
    /// From the interpreter where it can, as for `; print:`.
    Interpreted,
}

impl Clif {
    pub fn cases(&self) -> u64 {
        match self {
            Self::Function(test) => test.cases.len() as u64,
            Self::Idle(_) => 1,
        }
    }
}

impl ClifTest {
    pub fn function(&self) -> &Function {
        &self.module.functions[self.reach[0]]
    }

    /// The function itself, then all that it can reach.
    pub fn functions(&self) -> impl Iterator<Item = &Function> + Clone {
        self.reach.iter().map(|&place| &self.module.functions[place])
    }
}
