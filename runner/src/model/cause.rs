//! Why two variants of a program differ, as `--explain` found it by experiment.

use super::Variant;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use strum::{Display, EnumString, VariantArray};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Explanation {
    /// What the split follows, where that is not the ISA: a `for` variable or the C library.
    pub follows: Option<String>,
    /// Empty where nothing was found.
    pub causes: Vec<Cause>,
    /// What was tried and is not the cause.
    pub ruled_out: Vec<String>,
    /// What kept the search from going further, a sentence each.
    pub notes: Vec<String>,
    pub pictures: Vec<Pictures>,
}

/// An output file that is a PNG image, and differs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pictures {
    pub file: String,
    /// Two variants by name, each with its file's bytes.
    pub sides: [(String, Arc<[u8]>); 2],
}

/// What one variant of a test left, as far as explaining needs it.
#[derive(Clone, Debug)]
pub struct Printout {
    pub variant: Variant,
    /// Equal for variants that agree.
    pub digest: blake3::Hash,
    /// Its output files that are PNG images, by name.
    pub pictures: Vec<(String, Arc<[u8]>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cause {
    pub kind: CauseKind,
    pub evidence: Evidence,
    /// What was done and seen: `with this line unfused, aarch64 prints what x86_64 does`.
    pub experiment: String,
    /// How often the program ran for the whole explanation.
    pub runs: u32,
    /// The compared variants that ran under an emulator.
    pub emulated: Vec<String>,
    /// The first to matter comes first.
    pub places: Vec<Place>,
    pub fix: Fix,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CauseKind {
    Fma,
    Libm,
    Libc,
    NanBits,
    SignedZero,
    Conversion,
    CharSign,
    ByteOrder,
    Width,
    LongDouble,
    ExcessPrecision,
    Shift,
    Division,
    UndefinedBehaviour,
    EvaluationOrder,
    IsaSpecificCode,
    Other,
}

impl CauseKind {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Fma => "fused multiply-add",
            Self::Libm => "a math function that rounds otherwise",
            Self::Libc => "a function of the C library",
            Self::NanBits => "the sign or payload of a NaN",
            Self::SignedZero => "the sign of a zero",
            Self::Conversion => "a float converted to an integer that cannot hold it",
            Self::CharSign => "whether `char` is signed",
            Self::ByteOrder => "the order of bytes or of bit-fields",
            Self::Width => "the size of an integer type or a pointer",
            Self::LongDouble => "the format of `long double`",
            Self::ExcessPrecision => "the wider registers of x87",
            Self::Shift => "a shift count out of range",
            Self::Division => "an integer division by zero, or one that overflows",
            Self::UndefinedBehaviour => "undefined behaviour",
            Self::EvaluationOrder => "the order in which arguments are evaluated",
            Self::IsaSpecificCode => "code that is written for one ISA",
            Self::Other => "none of the usual ones",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Undoing the cause at its places makes the variants agree.
    Proved,
    /// A trace shows that equal inputs first gave unequal results there.
    Observed,
}

/// A line of source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// The line itself and a few around it, with their numbers. Empty if the file is not at hand.
    pub source: Vec<(u32, String)>,
    /// Where the line leads, in a dependency or the standard library.
    pub inside: Option<Box<Place>>,
}

impl Place {
    pub fn text(&self) -> &str {
        let own = self.source.iter().find(|(number, _)| *number == self.line);
        own.map_or("", |(_, text)| text.trim())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fix {
    pub advice: String,
    /// Only a flag or a feature can be tried.
    pub trial: Option<Trial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trial {
    Agree,
    StillDiffer,
}
