//! What one of a project's own tests showed on each target.

use super::{Bits, Cell, Location, Outcome, Variant};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// The name of the case that says how a test ended.
pub const RESULT: &str = "(result)";

/// Why a test said that it failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Assertion {
    pub message: String,
    pub place: Option<Location>,
}

impl Outcome {
    /// What a project's test gave if it passed. Like [`Self::NO_LINE`], it is no text.
    pub const PASSED: Self = Self::Value(Bits::Word([1, 0]));
}

/// The item and the line in the name of a doctest, such as `src/lib.rs - parse (line 12)`.
pub fn doctest_line(name: &str) -> Option<(&str, u32)> {
    let (item, line) = name.strip_suffix(')')?.rsplit_once("(line ")?;
    Some((item, line.parse().ok()?))
}

/// One test on one variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Showing {
    pub variant: Variant,
    pub result: Cell,
    /// What helps to understand a bad result.
    pub notes: Vec<String>,
    /// What it printed each time that it ran, if that is to be compared.
    pub outputs: Vec<String>,
    /// How long the longest of those runs took.
    pub lasted: Duration,
    /// What a test may call this target, such as `aarch64` and `arm64`.
    pub names: Vec<String>,
    /// Why it proves nothing about this target.
    pub doubt: Option<String>,
}
