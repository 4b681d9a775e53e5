//! Scalar types, and values as their bits.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// A scalar type. `usize` and `isize` are read as `u64` and `i64`, their width on every target.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    #[strum(to_string = "i64", serialize = "isize")]
    I64,
    I128,
    U8,
    U16,
    U32,
    #[strum(to_string = "u64", serialize = "usize")]
    U64,
    U128,
    F32,
    F64,
}

impl Type {
    /// How many bits of a value are significant: 1 for `bool`.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
            Self::I128 | Self::U128 => 128,
        }
    }

    /// The size of a value in memory.
    pub const fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// All significant bits set.
    pub const fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Self {
        match self.bytes() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            8 => Self::U64,
            _ => Self::U128,
        }
    }

    /// For a float type, the pattern that every NaN result reads as.
    pub const fn canonical_nan(self) -> Option<u128> {
        match self {
            Self::F32 => Some(0x7fc0_0000),
            Self::F64 => Some(0x7ff8_0000_0000_0000),
            _ => None,
        }
    }
}

/// A scalar: its type, and its bits with zeros above them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Value {
    pub ty: Type,
    pub bits: u128,
}

impl Value {
    /// Keeps as many low bits of `bits` as the type has.
    pub const fn new(ty: Type, bits: u128) -> Self {
        Self { ty, bits: bits & ty.mask() }
    }

    /// The bits read as a two's complement number.
    pub const fn signed(self) -> i128 {
        let spare = 128 - self.ty.bits();
        (self.bits << spare) as i128 >> spare
    }

    pub const fn is_nan(self) -> bool {
        match self.ty {
            Type::F32 => f32::from_bits(self.bits as u32).is_nan(),
            Type::F64 => f64::from_bits(self.bits as u64).is_nan(),
            _ => false,
        }
    }

    /// The bits as a result is compared: every NaN reads as the canonical one.
    pub const fn as_result(self) -> u128 {
        match self.ty.canonical_nan() {
            Some(nan) if self.is_nan() => nan,
            _ => self.bits,
        }
    }
}
