//! Which versions of an expression each arm takes.

use super::{Spelled, Subject, Version, Writer};
use crate::engine::arms::{self, Expansion};
use crate::lang::Program;
use crate::load::compiler::{Compiler, Construct};
use crate::model::Arm;
use std::sync::Arc;

/// Runs every case of a subject once, in one way.
pub struct Lane<'a> {
    pub arm: Arm,
    pub detail: Option<Arc<str>>,
    pub versions: Vec<Version<'a>>,
}

pub fn lanes<'a>(compiler: &Compiler, subject: &'a Subject<'a>, arms: &[Arm]) -> Vec<Lane<'a>> {
    let mut writer = Writer::new(compiler);
    let lane = |expansion: Expansion| {
        let version = |rows| {
            let arm = match expansion.arm {
                Arm::Runtime => Construct::Runtime,
                Arm::Literal => Construct::Constant,
                Arm::Call => Construct::Call,
                Arm::Mixed => Construct::Mixed,
            };
            let mut version = Version { subject, arm, constant: expansion.constant.clone(), rows };
            if arm == Construct::Constant
                && (compiler.constant.is_none() || writer.check(&version).is_err())
            {
                version.arm = Construct::Literal;
            }
            version
        };
        let versions = expansion.versions(subject.rows, |row| subject.row(row));
        let versions = versions.into_iter().map(version).collect();
        Lane { arm: expansion.arm, detail: expansion.detail, versions }
    };
    arms::expand(subject.program(), arms).into_iter().map(lane).collect()
}

/// Whether a compiler's file spells a program, on the first arm that it has. A generator can ask
/// [`Compiler::spelling`] about each type, operator and construct beforehand.
pub fn spells(compiler: &Compiler, program: &Program) -> Spelled<()> {
    let zeros = vec![0; program.inputs().len()];
    let subject = Subject::new(0, program, &zeros, 1);
    let check = |arm, constant| {
        Writer::new(compiler).check(&Version { subject: &subject, arm, constant, rows: vec![0] })
    };
    check(Construct::Runtime, 0..0)
        .or_else(|why| check(Construct::Literal, 0..zeros.len()).map_err(|_| why))
}
