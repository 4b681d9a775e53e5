//! Faults in the lowering: one kind of instruction is changed before Cranelift sees it.

use super::{Fault, Plant, Stage};
use crate::engine::cranelift::Tamper;
use crate::load::clif::instructions;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{Function, InstructionData, Opcode, TrapCode};
use std::sync::Arc;

#[derive(Clone, Copy)]
enum Slip {
    Opcode(Opcode, Opcode),
    IntCondition(IntCC, IntCC),
    FloatCondition(FloatCC, FloatCC),
    SwappedOperands(Opcode),
    SwappedBranches,
    /// One constant becomes another, which only the arms with constants can notice.
    Constant(i64, i64),
    DroppedChecks,
    EveryTrapIsBounds,
}

impl Tamper for Slip {
    fn lowered(&self, function: &mut Function) {
        let insts: Vec<_> = instructions(function).collect();
        for inst in insts {
            use InstructionData::{
                Binary, Brif, CondTrap, FloatCompare, IntCompare, Unary, UnaryImm,
            };
            match (*self, &mut function.dfg.insts[inst]) {
                (Self::Opcode(right, wrong), Binary { opcode, .. } | Unary { opcode, .. })
                    if *opcode == right =>
                {
                    *opcode = wrong
                }
                (Self::IntCondition(right, wrong), IntCompare { cond, .. }) if *cond == right => {
                    *cond = wrong
                }
                (Self::FloatCondition(right, wrong), FloatCompare { cond, .. })
                    if *cond == right =>
                {
                    *cond = wrong
                }
                (Self::SwappedOperands(of), Binary { opcode, args }) if *opcode == of => {
                    args.reverse()
                }
                (Self::SwappedBranches, Brif { blocks, .. }) => blocks.reverse(),
                (Self::Constant(right, wrong), UnaryImm { imm, .. }) if imm.bits() == right => {
                    *imm = wrong.into()
                }
                (Self::DroppedChecks, CondTrap { .. }) => function.layout.remove_inst(inst),
                (Self::EveryTrapIsBounds, CondTrap { code, .. }) => {
                    *code = TrapCode::HEAP_OUT_OF_BOUNDS
                }
                _ => {}
            }
        }
    }
}

pub(super) fn faults() -> Vec<Fault> {
    use IntCC::{
        SignedLessThan, SignedLessThanOrEqual, UnsignedGreaterThan, UnsignedGreaterThanOrEqual,
    };
    let fault = |name, tests, slip: Slip| Fault {
        name,
        stage: Stage::Lowering,
        tests,
        plant: Plant::Inside(Arc::new(slip)),
    };
    vec![
        fault(
            "signed division is unsigned",
            "boundary::int_div",
            Slip::Opcode(Opcode::Sdiv, Opcode::Udiv),
        ),
        fault(
            "< is <=",
            "boundary::int_lt",
            Slip::IntCondition(SignedLessThan, SignedLessThanOrEqual),
        ),
        fault(
            "NaN is less than anything",
            "boundary::float_lt",
            Slip::FloatCondition(FloatCC::LessThan, FloatCC::UnorderedOrLessThan),
        ),
        fault(
            "fsub's operands are swapped",
            "boundary::float_sub",
            Slip::SwappedOperands(Opcode::Fsub),
        ),
        fault("&& takes the wrong branch", "boundary::bool_and", Slip::SwappedBranches),
        fault(
            "the constant MAX is one too low",
            "boundary::int_xor",
            Slip::Constant(i64::MAX, i64::MAX - 1),
        ),
        fault("overflow checks are dropped", "boundary::int_mul", Slip::DroppedChecks),
        fault("a trap has the wrong reason", "boundary::int_shl", Slip::EveryTrapIsBounds),
        fault(
            "sign extension fills with zeros",
            "conversions::cast_integer<i8,",
            Slip::Opcode(Opcode::Sextend, Opcode::Uextend),
        ),
        fault(
            "an index may equal the length",
            "kernels::index_at_the_end",
            Slip::IntCondition(UnsignedGreaterThanOrEqual, UnsignedGreaterThan),
        ),
    ]
}
