//! Known differences: failures that are listed, with a reason, and must stay as listed.

use super::{Arm, Kind, Location, Opt, Outcome};
use serde::{Deserialize, Serialize};

/// An empty list puts no limit on its axis, but `targets` is never empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Known {
    /// Names of targets, or of ISAs.
    pub targets: Vec<String>,
    pub arms: Vec<Arm>,
    pub opts: Vec<Opt>,
    pub cases: Vec<CaseKey>,
    /// Without one, the entry is for Cranelift or for a program's own build.
    pub compiler: Option<String>,
    /// A version of the compiler. `0.135` covers `0.135.12`.
    pub version: Option<String>,
    /// A version of QEMU, read in the same way. Such an entry never covers real hardware.
    pub emulator: Option<String>,
    pub pin: Pin,
    pub why: String,
    pub location: Option<Location>,
    /// A run turns these into names of targets before it judges or records anything.
    #[serde(skip)]
    pub conditions: Conditions,
}

/// What an entry asks of a target, besides its name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conditions {
    /// Its level has all of these, such as `has_lse`.
    pub features: Vec<String>,
    /// The architecture of the machine that the runner is on.
    pub host: Option<String>,
}

/// What a known difference looks like, so that a change in it is seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pin {
    Got(Outcome),
    /// So many cases fail in this way, on each target that differs.
    Count {
        kind: Kind,
        count: u64,
    },
    /// Each outcome is pinned by a record of an earlier run.
    Baseline,
    /// One of the first two, with more said about it.
    Full {
        excused: Excused,
        count: Option<u64>,
        others: Option<Others>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Excused {
    Got(Outcome),
    Kind(Kind),
}

/// What the variants that an entry does not excuse give in its cases.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Others {
    Give(Outcome),
    /// Of each case's name and outcome, in any order.
    Digest(u64),
}

impl Pin {
    /// The one outcome that it excuses, if it names one.
    pub fn got(&self) -> Option<&Outcome> {
        match self {
            Self::Got(got) | Self::Full { excused: Excused::Got(got), .. } => Some(got),
            _ => None,
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Count { kind, .. } | Self::Full { excused: Excused::Kind(kind), .. } => {
                Some(*kind)
            }
            _ => None,
        }
    }

    pub fn count(&self) -> Option<u64> {
        match self {
            Self::Count { count, .. } => Some(*count),
            Self::Full { count, .. } => *count,
            _ => None,
        }
    }

    pub fn others(&self) -> Option<&Others> {
        match self {
            Self::Full { others, .. } => others.as_ref(),
            _ => None,
        }
    }
}

/// Names a case of a test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaseKey {
    /// The bits of each operand.
    Operands(Vec<u128>),
    /// The text of a [`Label`](super::Label).
    Label(String),
}
