//! A user's program, once its entry is read and checked.

use crate::lang::Type;
use crate::process::{End, Stdin};
use regex::bytes::Regex;
use std::path::PathBuf;

/// The name of the case that says how a run ended.
pub const ENDING: &str = "(ending)";

/// Names and values of environment variables.
pub type Environment = Vec<(String, String)>;

#[derive(Clone, Debug)]
pub struct ProgramTest {
    /// The set's folder, as an absolute path without links.
    pub folder: PathBuf,
    /// Shell lines. There is at least one of the first two.
    pub build: Option<String>,
    pub run: Option<String>,
    pub claim: Option<String>,
    pub args: Vec<String>,
    pub env: Environment,
    /// Each is added to `env` for one variant. There is at least one, which may be empty.
    pub environments: Vec<Environment>,
    pub stdin: Stdin,
    /// Paths from the set's folder, with any `..` at their start.
    pub files: Vec<String>,
    pub outputs: Vec<String>,
    pub lines: Option<Regex>,
    /// An exit or a signal.
    pub end: End,
    pub tolerance: Option<Tolerance>,
    /// Bytes of address space.
    pub memory: Option<u64>,
}

/// Two floats are close if any of the bounds holds.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Tolerance {
    pub ulps: Option<u64>,
    pub absolute: Option<f64>,
    pub relative: Option<f64>,
    /// The type of floats that are not printed as bits.
    pub printed: Type,
}
