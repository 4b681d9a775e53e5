//! How to read the bits of a result.

use crate::lang::Type;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Format {
    /// Results one after another without padding, each lane little-endian.
    Fields(Vec<Field>),
    /// A line of a program's output, which need not be UTF-8.
    Text,
    /// The result of one of a project's own tests, or a line that it printed.
    Suite,
}

/// One result: a scalar, or a vector with its first lane lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub reading: Reading,
    /// The size of one lane: 1, 2, 4, 8 or 16.
    pub lane_bytes: u8,
    pub lanes: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reading {
    Bool,
    Signed,
    Unsigned,
    /// IEEE 754 binary16, 32, 64 or 128.
    Float,
}

impl Field {
    pub fn bytes(self) -> usize {
        usize::from(self.lane_bytes) * usize::from(self.lanes)
    }

    /// For a float, the number of bits below its exponent.
    pub fn fraction_bits(self) -> Option<u32> {
        (self.reading == Reading::Float).then_some(match self.lane_bytes {
            2 => 10,
            4 => 23,
            8 => 52,
            _ => 112,
        })
    }

    /// Whether a lane with these bits is a NaN.
    pub fn is_nan(self, lane: u128) -> bool {
        let magnitude = u128::MAX >> (129 - 8 * u32::from(self.lane_bytes));
        self.fraction_bits()
            .is_some_and(|fraction| lane & magnitude > magnitude >> fraction << fraction)
    }
}

impl Format {
    pub fn is_text(&self) -> bool {
        !matches!(self, Self::Fields(_))
    }

    /// Every lane of a result, in order, with its field. Text has none.
    pub fn lanes(&self, bits: &super::Bits) -> Vec<(Field, u128)> {
        let Self::Fields(fields) = self else { return Vec::new() };
        let mut bytes = bits.to_bytes().into_iter();
        let mut lane = |field: Field| {
            let own = bytes.by_ref().take(field.lane_bytes.into());
            (field, own.enumerate().map(|(place, byte)| u128::from(byte) << (8 * place)).sum())
        };
        let each = fields.iter().flat_map(|&field| std::iter::repeat_n(field, field.lanes.into()));
        each.map(&mut lane).collect()
    }
}

impl From<Type> for Field {
    fn from(ty: Type) -> Self {
        let reading = match ty {
            Type::Bool => Reading::Bool,
            _ if ty.is_float() => Reading::Float,
            _ if ty.is_signed() => Reading::Signed,
            _ => Reading::Unsigned,
        };
        Self { reading, lane_bytes: ty.bytes() as u8, lanes: 1 }
    }
}

impl From<Type> for Format {
    fn from(ty: Type) -> Self {
        Self::Fields(vec![ty.into()])
    }
}
