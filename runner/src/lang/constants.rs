//! The named constants, such as `i64::MIN`, and values as text that parses back to the same bits.

use super::{Type, Value};
use std::fmt;

impl Type {
    /// Every `T::NAME` of this type.
    pub fn constants(self) -> Vec<(&'static str, Value)> {
        macro_rules! of_float {
            ($float:ident) => {
                [
                    ("MIN", $float::MIN.to_bits().into()),
                    ("MAX", $float::MAX.to_bits().into()),
                    ("MIN_POSITIVE", $float::MIN_POSITIVE.to_bits().into()),
                    ("EPSILON", $float::EPSILON.to_bits().into()),
                    ("INFINITY", $float::INFINITY.to_bits().into()),
                    ("NEG_INFINITY", $float::NEG_INFINITY.to_bits().into()),
                ]
            };
        }
        let numbers: [(&str, u128); 6] = match self {
            Self::Bool => return Vec::new(),
            Self::F32 => of_float!(f32),
            Self::F64 => of_float!(f64),
            _ => {
                let max = self.mask() >> u32::from(self.is_signed());
                return vec![
                    ("MIN", Value::new(self, !max)),
                    ("MAX", Value::new(self, max)),
                    ("BITS", Value::new(Self::U32, self.bits().into())),
                ];
            }
        };
        let all = numbers.into_iter().chain(self.canonical_nan().map(|nan| ("NAN", nan)));
        all.map(|(name, bits)| (name, Value::new(self, bits))).collect()
    }

    /// The highest significant bit: the sign of a float or of a signed integer.
    pub const fn sign_bit(self) -> u128 {
        1 << (self.bits() - 1)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { ty, bits } = *self;
        // `u8::MIN` and `f64::EPSILON` say less than their digits do.
        let telling = |name| bits != 0 && !matches!(name, "BITS" | "EPSILON");
        let named = ty.constants().into_iter().find(|&(name, it)| it == *self && telling(name));
        f.pad(&match (ty, named) {
            (_, Some((name, _))) => format!("{ty}::{name}"),
            _ if ty.canonical_nan() == Some(bits ^ ty.sign_bit()) => format!("-{ty}::NAN"),
            _ if self.is_nan() => format!("{ty}::from_bits({bits:#x})"),
            (Type::Bool, _) => (bits != 0).to_string(),
            (Type::F32, _) => format!("{:?}", f32::from_bits(bits as u32)),
            (Type::F64, _) => format!("{:?}", f64::from_bits(bits as u64)),
            _ if ty.is_signed() => self.signed().to_string(),
            _ => bits.to_string(),
        })
    }
}
