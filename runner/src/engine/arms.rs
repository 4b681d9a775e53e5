//! Which operands each arm makes constant, and so which versions of an expression it needs.

use crate::lang::Program;
use crate::model::Arm;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// One way to run every case. The mixed arm has one for each input, and the others have one.
pub struct Expansion {
    pub arm: Arm,
    /// The inputs that are constants. The rest are loaded.
    pub constant: Range<usize>,
    /// What tells it from the others of its arm.
    pub detail: Option<Arc<str>>,
}

/// Those of `arms` that apply to a program, in order.
pub fn expand(program: &Program, arms: &[Arm]) -> Vec<Expansion> {
    let inputs = program.inputs().len();
    let mut all = Vec::new();
    for &arm in arms.iter().filter(|arm| arm.applies_to(inputs)) {
        match arm {
            Arm::Runtime => all.push(Expansion { arm, constant: 0..0, detail: None }),
            Arm::Literal | Arm::Call => {
                all.push(Expansion { arm, constant: 0..inputs, detail: None })
            }
            Arm::Mixed => all.extend(program.inputs().enumerate().map(|(place, (name, _))| {
                let detail = Some(format!("{name} constant").into());
                Expansion { arm, constant: place..place + 1, detail }
            })),
        }
    }
    all
}

impl Expansion {
    /// The rows of each version: those that have the same constants, in the order of their first.
    pub fn versions<'a>(&self, rows: usize, row: impl Fn(u32) -> &'a [u128]) -> Vec<Vec<u32>> {
        let (mut versions, mut places) = (Vec::new(), FxHashMap::default());
        for number in 0..rows as u32 {
            let place = *places.entry(&row(number)[self.constant.clone()]).or_insert_with(|| {
                versions.push(Vec::new());
                versions.len() - 1
            });
            versions[place].push(number);
        }
        versions
    }
}
