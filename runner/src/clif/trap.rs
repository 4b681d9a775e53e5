//! Trap reasons as Cranelift's trap codes, and back.

use crate::model::TrapReason;
use cranelift_codegen::ir::TrapCode;

/// Cranelift has no code for `shift-range`, which takes the highest user code.
const CODES: [(TrapReason, TrapCode); 6] = [
    (TrapReason::Overflow, TrapCode::INTEGER_OVERFLOW),
    (TrapReason::DivideByZero, TrapCode::INTEGER_DIVISION_BY_ZERO),
    (TrapReason::ShiftRange, TrapCode::unwrap_user(250)),
    (TrapReason::Conversion, TrapCode::BAD_CONVERSION_TO_INTEGER),
    (TrapReason::Bounds, TrapCode::HEAP_OUT_OF_BOUNDS),
    (TrapReason::StackOverflow, TrapCode::STACK_OVERFLOW),
];

/// Panics on a `User` number that Cranelift does not have: 0, or above 250.
pub fn trap_code(reason: TrapReason) -> TrapCode {
    match reason {
        TrapReason::User(number) => TrapCode::unwrap_user(number),
        _ => CODES.iter().find(|pair| pair.0 == reason).expect("every reason has a code").1,
    }
}

pub fn trap_reason(code: TrapCode) -> TrapReason {
    let named = CODES.iter().find(|pair| pair.1 == code);
    named.map_or(TrapReason::User(code.as_raw().get()), |pair| pair.0)
}
