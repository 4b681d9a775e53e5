//! Which versions of an expression each arm takes.

use super::{Spelled, Subject, Version, Writer};
use crate::lang::Program;
use crate::load::compiler::{Compiler, Construct};
use crate::model::Arm;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// Runs every case of a subject once, in one way.
pub struct Lane<'a> {
    pub arm: Arm,
    pub detail: Option<Arc<str>>,
    pub versions: Vec<Version<'a>>,
}

pub fn lanes<'a>(compiler: &Compiler, subject: &'a Subject<'a>, arms: &[Arm]) -> Vec<Lane<'a>> {
    let inputs = subject.program().inputs().len();
    let (mut lanes, mut writer) = (Vec::new(), Writer::new(compiler));
    for &arm in arms.iter().filter(|arm| arm.applies_to(inputs)) {
        let lane = |template, constant, detail| Lane {
            arm,
            detail,
            versions: versions(subject, template, constant),
        };
        match arm {
            Arm::Runtime => lanes.push(lane(Construct::Runtime, 0..0, None)),
            Arm::Call => lanes.push(lane(Construct::Call, 0..inputs, None)),
            Arm::Literal => {
                let mut lane = lane(Construct::Constant, 0..inputs, None);
                let unspelled = |version: &&mut Version| {
                    compiler.constant.is_none() || writer.check(version).is_err()
                };
                lane.versions
                    .iter_mut()
                    .filter(unspelled)
                    .for_each(|version| version.arm = Construct::Literal);
                lanes.push(lane);
            }
            Arm::Mixed => {
                let each = subject.program().inputs().enumerate();
                lanes.extend(each.map(|(place, (name, _))| {
                    lane(
                        Construct::Mixed,
                        place..place + 1,
                        Some(format!("{name} constant").into()),
                    )
                }));
            }
        }
    }
    lanes
}

fn versions<'a>(
    subject: &'a Subject<'a>,
    arm: Construct,
    constant: Range<usize>,
) -> Vec<Version<'a>> {
    let (mut versions, mut places) = (Vec::new(), FxHashMap::default());
    for row in 0..subject.rows as u32 {
        let place = *places.entry(&subject.row(row)[constant.clone()]).or_insert_with(|| {
            versions.push(Version { subject, arm, constant: constant.clone(), rows: Vec::new() });
            versions.len() - 1
        });
        versions[place].rows.push(row);
    }
    versions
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
