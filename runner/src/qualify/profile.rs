//! How hard the gate pushes. `docs/qualify.md` has the same table.

use serde::Serialize;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    /// For every change
    Fast,
    /// Also builds C with AddressSanitizer and UBSan, and sets no limit on memory
    Sanitizer,
    /// The largest corpus and search
    Campaign,
}

/// A way in which the corpus is large.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Axis {
    Functions,
    ArrayElements,
    Nesting,
    TestsMadeByFor,
    CallChain,
    ObjectsLinked,
}

/// The bounds of each child process.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub time: Duration,
    /// Bytes of address space. What the child starts inherits the same limit, each for itself.
    pub memory: Option<u64>,
}

impl Profile {
    fn choose<T>(self, fast: T, sanitizer: T, campaign: T) -> T {
        match self {
            Self::Fast => fast,
            Self::Sanitizer => sanitizer,
            Self::Campaign => campaign,
        }
    }

    pub fn size(self, axis: Axis) -> u64 {
        match axis {
            Axis::Functions => self.choose(240, 320, 4_000),
            Axis::TestsMadeByFor => self.choose(80, 100, 800),
            Axis::Nesting => self.choose(192, 192, 1_024),
            Axis::CallChain => self.choose(24, 32, 220),
            Axis::ObjectsLinked => self.choose(12, 16, 128),
            Axis::ArrayElements => self.choose(4_096, 8_192, 65_536),
        }
    }

    pub fn repeats(self) -> usize {
        self.choose(3, 2, 5)
    }

    /// How many programs each search runs through Cranelift: a small part of a process's time.
    pub fn programs(self) -> u64 {
        self.choose(200, 200, 4_000)
    }

    pub fn allowance(self) -> Allowance {
        Allowance {
            time: Duration::from_secs(self.choose(20, 60, 120)),
            memory: self.choose(Some(1_024 << 20), None, Some(4_096 << 20)),
        }
    }
}

impl Allowance {
    /// The largest `--jobs` for a child, however many cores there are.
    ///
    /// N jobs can have N * N + N + 1 threads, and the stack of each reserves 64 MiB. With these
    /// numbers that leaves the heap half of the address space.
    pub fn most_jobs(self) -> usize {
        let stacks = |jobs: usize| ((jobs * jobs + jobs + 1) * crate::lang::STACK_BYTES) as u64;
        let fits = |jobs: &usize| self.memory.is_none_or(|bytes| 2 * stacks(*jobs) <= bytes);
        (2..=4).rfind(fits).unwrap_or(1)
    }
}
