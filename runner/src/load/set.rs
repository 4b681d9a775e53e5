//! A set, once it is read and checked.

use super::Cases;
use super::ProgramTest;
use super::Way;
use super::clif::Clif;
use crate::lang::Program;
use crate::model::{Flag, TestInfo};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Set {
    /// Unique in a run: the file's stem, with as much of its directory as that takes.
    pub name: String,
    /// As the user gave it. A built-in set has none.
    pub path: Option<PathBuf>,
    pub about: String,
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub info: Arc<TestInfo>,
    pub body: Body,
}

impl Test {
    pub fn has_sweep(&self) -> bool {
        matches!(&self.body, Body::Expr(test) if test.cases.parts().iter().any(|part| part.way != Way::Listed))
    }
}

#[derive(Clone, Debug)]
pub enum Body {
    Expr(Arc<ExprTest>),
    Clif(Clif),
    Program(Arc<ProgramTest>),
    /// All of a project's own tests, until they have run.
    Suite(Arc<super::Suite>),
    /// One of those, once they have.
    Tested(Arc<super::Tested>),
}

#[derive(Clone, Debug)]
pub struct ExprTest {
    pub program: Arc<Program>,
    pub cases: Cases,
    /// The Cranelift settings to run with: every case runs once under each list. There is at
    /// least one list, which may be empty.
    pub flags: Vec<Vec<Flag>>,
}
