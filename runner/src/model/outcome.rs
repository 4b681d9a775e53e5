//! What became of a case, and what was claimed about it.

use serde::{Deserialize, Serialize};
use std::sync::Arc;
use strum::{Display, EnumString, VariantArray};

/// The bits of a result, least significant byte first. A [`Format`](super::Format) reads them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Bits {
    /// Fields of 16 bytes or less in all, as a low and a high half.
    Word([u64; 2]),
    /// Longer fields, and text of any length.
    Bytes(Arc<[u8]>),
}

impl Bits {
    /// The bits of fields laid out in `bytes`. Equal bytes give equal values.
    pub fn of_fields(bytes: &[u8]) -> Self {
        let mut word = [0; 16];
        match word.get_mut(..bytes.len()) {
            Some(low) => {
                low.copy_from_slice(bytes);
                u128::from_le_bytes(word).into()
            }
            None => Self::Bytes(bytes.into()),
        }
    }

    pub fn word(&self) -> Option<u128> {
        match *self {
            Self::Word([low, high]) => Some(u128::from(high) << 64 | u128::from(low)),
            Self::Bytes(_) => None,
        }
    }

    /// The bytes; for a word, all 16.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Word(halves) => halves.iter().flat_map(|half| half.to_le_bytes()).collect(),
            Self::Bytes(bytes) => bytes.to_vec(),
        }
    }
}

impl From<u128> for Bits {
    fn from(bits: u128) -> Self {
        Self::Word([bits as u64, (bits >> 64) as u64])
    }
}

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
)]
#[strum(serialize_all = "kebab-case")]
pub enum TrapReason {
    Overflow,
    DivideByZero,
    ShiftRange,
    Conversion,
    Bounds,
    /// A `.clif` function passed its stack limit.
    StackOverflow,
    /// A `.clif` function raised `userN`.
    #[strum(to_string = "user{0}")]
    User(u8),
}

impl TrapReason {
    /// The reasons that an expression can trap for.
    pub const OF_EXPRESSIONS: [Self; 5] =
        [Self::Overflow, Self::DivideByZero, Self::ShiftRange, Self::Conversion, Self::Bounds];
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Outcome {
    Value(Bits),
    /// Without a reason where the writer or the compiler gave none; that matches any reason.
    Trap(Option<TrapReason>),
    /// How it ended, such as `SIGSEGV`. Never an address, so that equal crashes read alike.
    Crash(Arc<str>),
    Timeout,
    /// The compiler's message.
    Compile(Arc<str>),
    /// The case gave another outcome when it ran again. The text shows both.
    Nondeterministic(Arc<str>),
    /// The case fails only among the others of its batch. The text says what it gave there.
    StateDependent(Arc<str>),
    /// One of a project's own tests said that it failed.
    Failed(Arc<super::Assertion>),
}

impl Outcome {
    /// What a program gave for a line that it did not print. No text is a word.
    pub const NO_LINE: Self = Self::Value(Bits::Word([0; 2]));

    /// In a program's crash, this comes before the digest by which a baseline knows it.
    pub const BEFORE_SYMPTOMS: &str = ", with symptoms ";

    pub fn text(text: &[u8]) -> Self {
        Self::Value(Bits::Bytes(text.into()))
    }

    pub fn value(bits: u128) -> Self {
        Self::Value(bits.into())
    }

    pub fn trap(reason: TrapReason) -> Self {
        Self::Trap(Some(reason))
    }

    /// Equality, except that a trap without a reason matches every trap.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Trap(None), Self::Trap(_)) | (Self::Trap(_), Self::Trap(None)) => true,
            _ => self == other,
        }
    }
}

/// What one variant has to say about one case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cell {
    Ran(Outcome),
    Skipped(Arc<Skip>),
    /// A bound stopped the run before this case, so the run cannot pass.
    NotRun,
}

/// Why something that was asked for did not run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Skip {
    pub reason: SkipReason,
    /// The particulars, such as the feature that is missing.
    pub detail: String,
}

impl Skip {
    pub fn new(reason: SkipReason, detail: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { reason, detail: detail.into() })
    }
}

/// The fixed reasons that `--allow-skip` takes.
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
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    /// The target cannot run on this machine
    TargetUnavailable,
    /// No CPU here, real or emulated, has a feature that the code needs
    MissingFeature,
    /// The compiler's file does not spell an operator, a type or a statement
    Unsupported,
    /// A `.clif` file has nothing to run on the chosen targets
    NothingToRun,
    /// The code needs something that only clif-util's own process supplies
    HostOnly,
    /// The case had one outcome and no claim
    NotCompared,
    /// The project has marked the test as one not to run, or the test skipped itself
    Ignored,
    /// The project has the test for other targets only
    Absent,
}

/// A result that the author of a set wrote down.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expected {
    Is(Outcome),
    /// Any value but this one.
    Not(Bits),
}

impl Expected {
    pub fn admits(&self, outcome: &Outcome) -> bool {
        match self {
            Self::Is(expected) => expected.matches(outcome),
            Self::Not(excluded) => matches!(outcome, Outcome::Value(bits) if bits != excluded),
        }
    }
}

/// What a case should give. With neither part, its outcomes need only agree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// From the folder, the interpreter or a program's `claim` command.
    pub computed: Option<Outcome>,
    pub written: Option<Expected>,
    /// The value depends on the bits of a NaN that arithmetic made, so a target that gives
    /// another value fails as [`Kind::NanBits`].
    pub sees_made_nan: bool,
}

/// The way in which a case fails.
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
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Value,
    NanBits,
    Trap,
    Crash,
    Timeout,
    Compile,
    Nondeterministic,
    StateDependent,
    StaleKnown,
    Failed,
}
