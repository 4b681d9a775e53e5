//! A program with its cases, each of which has been evaluated for just this program.

use super::evaluate::{Doubt, evaluate};
use crate::clif::Isa;
use crate::load::clif::{Header, instructions};
use crate::model::Outcome;
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::immediates::{Ieee16, Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F16, F32, F64, F128, I64, I128};
use cranelift_codegen::ir::{Endianness, Function, Inst, InstBuilder, MemFlagsData, Type, Value};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Program {
    pub header: Arc<Header>,
    /// Cases call the first.
    pub functions: Arc<[Function]>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug)]
pub struct Case {
    /// The bits of each, with the first lane lowest.
    pub arguments: Vec<u128>,
    pub meaning: Result<Outcome, Doubt>,
}

impl Program {
    /// The byte orders of the targets that it is for, of which there is at least one.
    pub fn orders(&self) -> &'static [Endianness] {
        let has = |order| {
            self.header.targets.iter().any(|line| line.isa.map(Isa::endianness) == Some(order))
        };
        match (has(Endianness::Little), has(Endianness::Big)) {
            (true, false) => &[Endianness::Little],
            (false, true) => &[Endianness::Big],
            _ => &[Endianness::Little, Endianness::Big],
        }
    }

    pub fn case(&self, arguments: Vec<u128>) -> Case {
        Case { meaning: evaluate(&self.functions, &arguments, self.orders()), arguments }
    }

    pub fn parameters(&self) -> impl Iterator<Item = Type> {
        self.functions[0].signature.params.iter().map(|parameter| parameter.value_type)
    }

    pub fn instructions(&self) -> impl Iterator<Item = (&Function, Inst)> {
        self.functions.iter().flat_map(|function| {
            instructions(function).map(move |instruction| (function, instruction))
        })
    }
}

/// No flag but a byte order.
pub fn flags_of(order: Option<Endianness>) -> MemFlagsData {
    order.map_or(MemFlagsData::new(), |order| MemFlagsData::new().with_endianness(order))
}

/// Inserts what makes a constant of any type of up to 128 bits.
pub fn constant(at: &mut FuncCursor, ty: Type, bits: u128) -> Value {
    let mut pooled =
        || at.func.dfg.constants.insert(bits.to_le_bytes()[..ty.bytes() as usize].into());
    match ty {
        F16 => at.ins().f16const(Ieee16::with_bits(bits as u16)),
        F32 => at.ins().f32const(Ieee32::with_bits(bits as u32)),
        F64 => at.ins().f64const(Ieee64::with_bits(bits as u64)),
        F128 => {
            let handle = pooled();
            at.ins().f128const(handle)
        }
        _ if ty.is_vector() => {
            let handle = pooled();
            at.ins().vconst(ty, handle)
        }
        I128 => {
            let low = at.ins().iconst(I64, bits as i64);
            if bits >> 64 == 0 {
                return at.ins().uextend(I128, low);
            }
            if bits as i64 as u128 == bits {
                return at.ins().sextend(I128, low);
            }
            let high = at.ins().iconst(I64, (bits >> 64) as i64);
            at.ins().iconcat(low, high)
        }
        _ => at.ins().iconst(ty, (bits & super::evaluate::ones(ty.bits())) as i64),
    }
}
