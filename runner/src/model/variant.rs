//! The ways of running a case, whose outcomes are compared.

use serde::{Deserialize, Serialize};
use std::sync::Arc;
use strum::{Display, EnumString, VariantArray};

/// The way operands reach the operator.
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
    VariantArray,
    clap::ValueEnum,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Arm {
    /// Operands are loaded from memory
    Runtime,
    /// Operands are constants
    Literal,
    /// Constants are passed to a helper, which the compiler may inline
    Call,
    /// One operand is a constant and the rest are loaded
    Mixed,
}

impl Arm {
    /// Whether a test with this many inputs has the arm. One that has not is no skip.
    pub fn applies_to(self, inputs: usize) -> bool {
        match self {
            Self::Runtime => inputs >= 1,
            Self::Mixed => inputs >= 2,
            Self::Literal | Self::Call => true,
        }
    }
}

/// An optimisation level.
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
    VariantArray,
    clap::ValueEnum,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Opt {
    None,
    Speed,
}

/// What executed a target's code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Host {
    Native,
    /// `version` is the whole first line of the emulator's `--version`.
    Emulated {
        version: String,
        cpu: String,
    },
    /// A command from the user's target file.
    Command(String),
}

/// A target and a compiler, as they were when the cases ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The target's name in `--targets`.
    pub target: String,
    /// The name of the target's file, such as `x86_64` for `amd64`.
    pub level: String,
    /// The name of its ISA, which a known difference may use for all its feature levels.
    pub isa: String,
    pub host: Host,
    /// `cranelift`, or the name of a compiler file. A program set builds itself and has none.
    pub compiler: Option<String>,
    pub compiler_version: String,
}

/// One way of running a case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub site: Arc<Site>,
    pub arm: Option<Arm>,
    pub opt: Option<Opt>,
    /// What else sets it apart: `b constant`, the flags of a `target` line, an environment.
    pub detail: Option<Arc<str>>,
}

impl Variant {
    /// `aarch64`, or `aarch64 with OPT=-O2`
    pub fn name(&self) -> String {
        let detail = self.detail.as_ref().map(|detail| format!(" with {detail}"));
        self.site.target.clone() + &detail.unwrap_or_default()
    }
}

/// A Cranelift setting, shared or of an ISA.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Flag {
    pub name: String,
    pub value: String,
}

/// What a CPU has, or what some code needs of one, by names such as `has_avx`.
pub type Features = std::collections::BTreeSet<String>;
