//! A program's `tolerance`.

use super::wire::ToleranceEntry;
use crate::lang::Type;
use crate::load::reader::{Reader, optional};
use crate::source::yaml::Text;
use serde::{Deserialize, Serialize};

/// Two floats are close if any of the bounds holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub ulps: Option<u64>,
    pub absolute: Option<f64>,
    pub relative: Option<f64>,
    pub printed: FloatType,
}

/// The `type` of a tolerance. The numbers are those that records hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[serde(into = "u8", try_from = "u8")]
#[repr(u8)]
pub enum FloatType {
    F32 = 11,
    Unnamed = 12,
    F64 = 13,
}

impl FloatType {
    /// The type whose ULPs count for a float that is spelt as a number.
    pub fn of_text(self) -> Type {
        self.of_bits().unwrap_or(Type::F64)
    }

    /// The type whose bits a word in hexadecimal may be.
    pub fn of_bits(self) -> Option<Type> {
        match self {
            Self::F32 => Some(Type::F32),
            Self::F64 => Some(Type::F64),
            Self::Unnamed => None,
        }
    }
}

impl From<FloatType> for u8 {
    fn from(ty: FloatType) -> Self {
        ty as Self
    }
}

impl TryFrom<u8> for FloatType {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        Self::from_repr(number).ok_or("no type of float")
    }
}

pub(super) fn tolerance(
    reader: &mut Reader,
    name: &Text,
    written: &ToleranceEntry,
) -> Option<Tolerance> {
    let [absolute, relative] = [&written.absolute, &written.relative].map(|bound| {
        optional(bound, |at| {
            let bound = at.parse::<f64>().ok().filter(|bound| bound.is_finite() && *bound >= 0.0);
            bound.or_else(|| {
                reader.fail(at, "expected a number that is not negative, such as `1e-9`")
            })
        })
    });
    let ulps = optional(&written.ulps, |at| reader.count(at));
    let printed = optional(&written.ty, |at| reader.choice("type", at, &[Type::F32, Type::F64]));
    let is_bounded =
        written.ulps.is_some() || written.absolute.is_some() || written.relative.is_some();
    reader.require(is_bounded, name, "`tolerance` needs `ulps`, `absolute` or `relative`")?;
    Some(Tolerance {
        ulps: ulps?,
        absolute: absolute?,
        relative: relative?,
        printed: match printed? {
            None => FloatType::Unnamed,
            Some(Type::F32) => FloatType::F32,
            Some(_) => FloatType::F64,
        },
    })
}
