//! Faults in the folder: it is handed a program in which one operator means something else.

use super::{Fault, Plant, Stage};
use crate::engine::cranelift::Tamper;
use crate::lang::{Domain, Op, Program};
use std::sync::Arc;

struct Misreading {
    op: Op,
    types: Domain,
    means: &'static str,
}

impl Tamper for Misreading {
    fn folded(&self, program: &Arc<Program>) -> Arc<Program> {
        Arc::new(program.substitute(|used| {
            let misread = used.op == self.op && self.types.contains(used.operands[0]);
            misread.then(|| used.parse(self.means).expect("each fault suits all of its types"))
        }))
    }
}

pub(super) fn faults() -> Vec<Fault> {
    use Domain::{Float, Integer, Signed};
    let fault = |name, tests, op, types, means| Fault {
        name,
        stage: Stage::Folder,
        tests,
        plant: Plant::Inside(Arc::new(Misreading { op, types, means })),
    };
    vec![
        fault("MIN % -1 traps", "boundary::int_rem", Op::Rem, Signed, "a - a / b * b"),
        fault(
            "a shift by 64 does not trap",
            "boundary::int_shl",
            Op::Shl,
            Integer,
            "if b == 64 { 0 } else { a << b }",
        ),
        fault(">> is logical", "boundary::int_shr", Op::Shr, Signed, "(a as U >> b) as T"),
        fault("+ wraps", "boundary::int_add", Op::Add, Integer, "a.wrapping_add(b)"),
        fault("float -x is 0.0 - x", "boundary::float_neg", Op::Neg, Float, "0.0 - a"),
        fault(
            "/ rounds down",
            "boundary::int_div",
            Op::Div,
            Signed,
            "a / b - (a % b != 0 && (a ^ b) < 0) as T",
        ),
        fault(
            "dividing by zero is called an overflow",
            "boundary::int_div",
            Op::Div,
            Integer,
            "if b == 0 { T::MAX + 1 } else { a / b }",
        ),
        fault("NaN != NaN is false", "boundary::float_ne", Op::Ne, Float, "a < b || a > b"),
        fault(
            "subnormal products become zero",
            "boundary::float_mul",
            Op::Mul,
            Float,
            "if (a * b).abs() < T::MIN_POSITIVE { a * b * 0.0 } else { a * b }",
        ),
        fault(
            "mul_add rounds twice",
            "rounding::fused_rounds_once",
            Op::MulAdd,
            Float,
            "a * b + c",
        ),
        fault(
            "ties round away from zero",
            "rounding::ties_even",
            Op::RoundTiesEven,
            Float,
            "if (a - a.trunc()).abs() == 0.5 { a + 0.5.copysign(a) } else { a.round_ties_even() }",
        ),
    ]
}
