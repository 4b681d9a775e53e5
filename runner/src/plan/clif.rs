//! Cuts `.clif` tests into batches. A function is never split, since compiling it is its cost.

use super::{BATCH_COST, Batch};
use crate::load::clif::Clif;

/// So many cases take about as long to run and judge as an instruction takes to compile.
const CASES_PER_UNIT: u64 = 8;

pub(super) fn batches(tests: Vec<(usize, Clif)>) -> Vec<Batch> {
    let (mut batches, mut open, mut cost) = (Vec::new(), Vec::new(), 0);
    for (place, test) in tests {
        if let Clif::Function(body) = &test {
            cost += body.functions().map(|function| function.dfg.num_insts() as u64).sum::<u64>();
        }
        cost += test.cases().div_ceil(CASES_PER_UNIT);
        open.push((place, test));
        if cost >= BATCH_COST {
            batches.push(Batch::Clif(std::mem::take(&mut open)));
            cost = 0;
        }
    }
    batches.extend((!open.is_empty()).then_some(Batch::Clif(open)));
    batches
}
