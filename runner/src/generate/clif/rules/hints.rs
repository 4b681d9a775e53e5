//! What the small parts of a pattern seem to ask for: a type, a number or a condition.
//!
//! Most extractors are Rust, which cannot be read. Their names are taken as hints, and a wrong
//! guess costs only a draw: whether a rule fires is always seen by compiling.

use crate::generate::clif::forms::Mode;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{AtomicRmwOp, Type};
use cranelift_isle::ast::Pattern;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

pub enum Condition {
    Any,
    Is(Mode),
    Named(String),
}

#[derive(Default)]
pub struct Number {
    pub exact: Option<i128>,
    pub name: Option<String>,
    pub is_power_of_two: bool,
}

pub fn seems_to_admit(extractor: &str, ty: Type) -> bool {
    let width = |prefix| extractor.strip_prefix(prefix)?.parse::<u32>().ok();
    match extractor {
        _ if let Some(bits) = width("fits_in_") => ty.bits() <= bits,
        _ if let Some(bits) = width("ty_") => ty.bits() == bits,
        "ty_int" => ty.is_int(),
        "ty_8_or_16" => ty.bits() <= 16,
        "ty_32_or_64" => matches!(ty.bits(), 32 | 64),
        "ty_vec64" | "ty_vec64_int" => ty.is_vector() && ty.bits() == 64,
        "ty_vec128" | "ty_vec128_int" | "ty_supported_vec" => ty.is_vector(),
        "ty_scalar_float" => ty.is_float(),
        "vr128_ty" => ty.bits() == 128,
        _ => !extractor.contains("dyn"),
    }
}

pub fn takes_a_constant(extractor: &str) -> bool {
    let is_of_value = extractor.contains("_from_") && extractor.ends_with("value");
    extractor.contains("const") || is_of_value && !extractor.starts_with("extended")
}

pub fn number(pattern: &Pattern) -> Number {
    match pattern {
        Pattern::ConstInt { val, .. } => Number { exact: Some(*val), ..Number::default() },
        Pattern::Var { var, .. } => Number { name: Some(var.0.clone()), ..Number::default() },
        Pattern::BindPattern { var, subpat, .. } => {
            Number { name: Some(var.0.clone()), ..number(subpat) }
        }
        Pattern::Term { args, .. } if let Some(bytes) = args.as_array::<16>() => {
            let bytes = bytes.each_ref().map(|byte| number(byte).exact.unwrap_or(0) as u8);
            Number { exact: Some(i128::from_le_bytes(bytes)), ..Number::default() }
        }
        Pattern::Term { sym, args, .. } => {
            let inner = args.first().map(number).unwrap_or_default();
            Number {
                is_power_of_two: inner.is_power_of_two || sym.0.contains("power_of_two"),
                ..inner
            }
        }
        _ => Number::default(),
    }
}

pub fn condition(pattern: &Pattern) -> Condition {
    static MODES: LazyLock<FxHashMap<String, Mode>> = LazyLock::new(|| {
        let integers = IntCC::all().iter().map(|&it| (format!("IntCC.{it:?}"), Mode::Int(it)));
        let floats = FloatCC::all().iter().map(|&it| (format!("FloatCC.{it:?}"), Mode::Float(it)));
        let update = |&it: &AtomicRmwOp| (format!("AtomicRmwOp.{it:?}"), Mode::Atomic(it));
        integers.chain(floats).chain(AtomicRmwOp::all().iter().map(update)).collect()
    });
    match pattern {
        Pattern::Var { var, .. } => Condition::Named(var.0.clone()),
        Pattern::BindPattern { subpat, .. } => condition(subpat),
        Pattern::Term { sym, .. } => {
            MODES.get(&sym.0).copied().map_or(Condition::Any, Condition::Is)
        }
        _ => Condition::Any,
    }
}
