//! Cranelift's values as the bits that the judge compares, and back.

use crate::model::{Bits, Field, Format, Reading};
use cranelift_codegen::data_value::{DataValue, DisplayDataValues};
use cranelift_codegen::ir::{Signature, Type};
use smallvec::SmallVec;

/// How to read a function's results.
pub fn format_of(signature: &Signature) -> Format {
    Format::Fields(signature.returns.iter().map(|result| field_of(result.value_type)).collect())
}

pub fn field_of(ty: Type) -> Field {
    let lane = ty.lane_type();
    Field {
        reading: if lane.is_float() { Reading::Float } else { Reading::Signed },
        lane_bytes: lane.bytes() as u8,
        lanes: ty.lane_count() as u16,
    }
}

pub fn bits_of(values: &[DataValue]) -> Bits {
    let mut bytes = SmallVec::<[u8; 32]>::new();
    for value in values {
        let start = bytes.len();
        bytes.resize(start + value.ty().bytes() as usize, 0);
        match value.is_vector() {
            true => value.write_to_slice_ne(&mut bytes[start..]),
            false => value.write_to_slice_le(&mut bytes[start..]),
        }
    }
    Bits::of_fields(&bytes)
}

/// A function's results as a run line spells them. Its vectors have at most 16 bytes.
pub fn show_values(bits: &Bits, signature: &Signature) -> String {
    let bytes = bits.to_bytes();
    let mut rest = &bytes[..];
    let values = signature.returns.iter().map(|result| {
        let ty = result.value_type;
        let own = rest.split_off(..ty.bytes() as usize).expect("the bits are this function's");
        match ty.is_vector() {
            true => DataValue::read_from_slice_ne(own, ty),
            false => DataValue::read_from_slice_le(own, ty),
        }
    });
    match &values.collect::<Vec<_>>()[..] {
        [] => "[]".to_owned(),
        values => DisplayDataValues(values).to_string(),
    }
}
