//! The functions that Cranelift calls where a CPU has no instruction, in CLIF that needs none.
//!
//! Each is compiled when a guest first needs it. Their floating-point exception flags may differ
//! from an instruction's: no case can read those.

use super::emit::{Emit, Uncompiled, define};
use super::fma::fma;
use crate::clif::Isa;
use crate::engine::cranelift::codegen::{Codegen, Listings, Object, ObjectWriter, libcall_symbol};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I8, I8X16, I32, I64};
use cranelift_codegen::ir::{
    InstBuilder, LibCall, MemFlagsData, StackSlotData, StackSlotKind, Value,
};
use std::sync::OnceLock;

/// A bad pointer is the caller's crash, and no trap.
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

type Body = fn(&mut Emit, &[Value]) -> Value;

const CALLS: [(LibCall, Body); 15] = [
    (LibCall::CeilF32, |e, x| round(e, x[0], Rounding::Up)),
    (LibCall::CeilF64, |e, x| round(e, x[0], Rounding::Up)),
    (LibCall::FloorF32, |e, x| round(e, x[0], Rounding::Down)),
    (LibCall::FloorF64, |e, x| round(e, x[0], Rounding::Down)),
    (LibCall::TruncF32, |e, x| round(e, x[0], Rounding::TowardZero)),
    (LibCall::TruncF64, |e, x| round(e, x[0], Rounding::TowardZero)),
    (LibCall::NearestF32, |e, x| round(e, x[0], Rounding::TiesToEven)),
    (LibCall::NearestF64, |e, x| round(e, x[0], Rounding::TiesToEven)),
    (LibCall::FmaF32, fma),
    (LibCall::FmaF64, fma),
    (LibCall::Memcpy, memmove),
    (LibCall::Memmove, memmove),
    (LibCall::Memset, memset),
    (LibCall::Memcmp, memcmp),
    (LibCall::X86Pshufb, pshufb),
];

/// The object whose only function is `symbol`.
pub fn object(isa: Isa, symbol: &str) -> Option<Result<&'static Object, Uncompiled>> {
    static OBJECTS: [[OnceLock<Result<Object, Uncompiled>>; CALLS.len()]; 4] =
        [const { [const { OnceLock::new() }; CALLS.len()] }; 4];
    let place = CALLS.iter().position(|&(call, _)| libcall_symbol(call) == symbol)?;
    let (call, body) = CALLS[place];
    if call == LibCall::X86Pshufb && isa != Isa::X86_64 {
        return None;
    }
    let object = OBJECTS[isa as usize][place].get_or_init(|| {
        let codegen = Codegen::base(isa);
        let signature = call.signature(codegen.isa().default_call_conv(), I64);
        let mut writer = ObjectWriter::new(&codegen, symbol, Listings::Omit);
        let id = writer.declare(symbol, &signature);
        define(&codegen, &mut writer, id, &signature, |e, params| Some(body(e, params)))?;
        Ok(writer.finish())
    });
    Some(object.as_ref().map_err(Clone::clone))
}

enum Rounding {
    Up,
    Down,
    TowardZero,
    TiesToEven,
}

fn round(e: &mut Emit, x: Value, rounding: Rounding) -> Value {
    // From this size on a float has no fraction, so adding it rounds one away.
    let (whole, one) = match e.builder.func.dfg.value_type(x) {
        F32 => (e.ins().f32const(1.0 / f32::EPSILON), e.ins().f32const(1.0)),
        _ => (e.ins().f64const(1.0 / f64::EPSILON), e.ins().f64const(1.0)),
    };
    let size = e.ins().fabs(x);
    let has_no_fraction = e.ins().fcmp(FloatCC::UnorderedOrGreaterThanOrEqual, size, whole);
    // The product makes a NaN quiet, as a rounding instruction does.
    let same = e.ins().fmul(x, one);
    e.return_if(has_no_fraction, &[same]);

    let raised = e.ins().fadd(size, whole);
    let nearest_size = e.ins().fsub(raised, whole);
    let nearest = e.ins().fcopysign(nearest_size, x);
    let mut at_most = |rounded, limit| {
        let over = e.ins().fcmp(FloatCC::GreaterThan, rounded, limit);
        let lower = e.ins().fsub(rounded, one);
        e.ins().select(over, lower, rounded)
    };
    let result = match rounding {
        Rounding::TiesToEven => nearest,
        Rounding::TowardZero => at_most(nearest_size, size),
        Rounding::Down => at_most(nearest, x),
        Rounding::Up => {
            let under = e.ins().fcmp(FloatCC::LessThan, nearest, x);
            let higher = e.ins().fadd(nearest, one);
            e.ins().select(under, higher, nearest)
        }
    };
    e.ins().fcopysign(result, x)
}

fn byte_at(e: &mut Emit, start: Value, index: Value) -> Value {
    let address = e.ins().iadd(start, index);
    e.ins().load(I8, MEMORY, address, 0)
}

fn set_byte_at(e: &mut Emit, start: Value, index: Value, byte: Value) {
    let address = e.ins().iadd(start, index);
    e.ins().store(MEMORY, byte, address, 0);
}

fn memmove(e: &mut Emit, params: &[Value]) -> Value {
    let (to, from, length) = (params[0], params[1], params[2]);
    let backwards = e.ins().icmp(IntCC::UnsignedGreaterThan, to, from);
    let (zero, last) = (e.word(0), e.plus(length, -1));
    e.each((zero, length), 1, |e, count| {
        let from_end = e.ins().isub(last, count);
        let index = e.ins().select(backwards, from_end, count);
        let byte = byte_at(e, from, index);
        set_byte_at(e, to, index, byte);
    });
    to
}

fn memset(e: &mut Emit, params: &[Value]) -> Value {
    let (zero, byte) = (e.word(0), e.ins().ireduce(I8, params[1]));
    e.each((zero, params[2]), 1, |e, index| set_byte_at(e, params[0], index, byte));
    params[0]
}

fn memcmp(e: &mut Emit, params: &[Value]) -> Value {
    let zero = e.word(0);
    e.each((zero, params[2]), 1, |e, index| {
        let [left, right] = [params[0], params[1]].map(|start| {
            let byte = byte_at(e, start, index);
            e.ins().uextend(I32, byte)
        });
        let difference = e.ins().isub(left, right);
        e.return_if(difference, &[difference]);
    });
    e.ins().iconst(I32, 0)
}

/// Each byte of the second vector picks one of the first by its low four bits, or 0 by its sign.
fn pshufb(e: &mut Emit, params: &[Value]) -> Value {
    let [table, picks] = [params[0], params[1]].map(|vector| {
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, I8X16.bytes(), 4);
        let slot = e.builder.create_sized_stack_slot(slot);
        let address = e.ins().stack_addr(I64, slot, 0);
        e.ins().store(MEMORY, vector, address, 0);
        address
    });
    let lanes = (e.word(0), e.word(I8X16.lane_count().into()));
    e.each(lanes, 1, |e, lane| {
        let pick = byte_at(e, picks, lane);
        let index = e.ins().uextend(I64, pick);
        let index = e.ins().band_imm_u(index, 15);
        let picked = byte_at(e, table, index);
        let cleared = e.ins().sshr_imm_u(pick, 7);
        let byte = e.ins().band_not(picked, cleared);
        set_byte_at(e, picks, lane, byte);
    });
    e.ins().load(I8X16, MEMORY, picks, 0)
}
