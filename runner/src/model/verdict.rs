//! The result of a run: all that any report may say.

use super::{
    Arm, Claim, FailureMap, Firings, Host, Kind, Known, Label, Opt, Outcome, Skip, TestInfo,
    Variant,
};
use serde::{Deserialize, Serialize};
use std::ops::Add;
use std::sync::Arc;
use std::time::Duration;

/// The judge derives its [`status`](Self::status).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verdict {
    pub totals: Totals,
    /// In the order of `--targets`.
    pub targets: Vec<TargetResult>,
    /// Those that ran a case.
    pub arms: Vec<ArmResult>,
    pub opts: Vec<Opt>,
    pub tools: Vec<Tool>,
    /// In the order of their sets and files.
    pub tests: Vec<TestResult>,
    pub stops: Vec<Stop>,
    /// Why the run cannot pass, where no test says so: `no case ran on s390x`.
    pub objections: Vec<Objection>,
    /// What this run did not check, skips aside: `sweeps ran on the runtime arm only`.
    pub not_checked: Vec<String>,
    /// Anything else that a reader should know, a sentence each.
    pub notes: Vec<String>,
    /// The functions that Cranelift's verifier and register allocation checker saw.
    pub functions_checked: u64,
    pub firings: Firings,
    pub elapsed: Duration,
}

/// From the best to the worst: a failure stands, whatever else is left open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Pass,
    NoVerdict,
    Fail,
}

/// A reason why a whole run cannot pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    pub ground: Ground,
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ground {
    /// There was nothing to run or to compare, which other sets could make up for.
    Idle,
    /// Something that had to be shown was not.
    Unproven,
    Failed,
}

impl Objection {
    pub fn idle(why: impl Into<String>) -> Self {
        Self { ground: Ground::Idle, why: why.into() }
    }

    pub fn unproven(why: impl Into<String>) -> Self {
        Self { ground: Ground::Unproven, why: why.into() }
    }

    pub fn failed(why: impl Into<String>) -> Self {
        Self { ground: Ground::Failed, why: why.into() }
    }
}

/// Evidence that one test lacks, and without which it cannot pass. Nothing excuses it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    /// Empty where it is about the whole test.
    pub targets: Vec<String>,
    /// What is missing, and what to change.
    pub why: String,
}

/// Each case counts once, however many variants ran it. All but `tests` count cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub tests: u64,
    pub cases: u64,
    /// Those that are claimed to trap.
    pub traps: u64,
    pub failed: u64,
    pub known: u64,
    /// Lines that differ by no more than their test allows.
    pub tolerated: u64,
    /// Those that some target skipped outright.
    pub skipped: u64,
    /// Those that no target skipped outright, but some variant or the interpreter did.
    pub partly_skipped: u64,
    /// Those that some variant did not reach before a bound stopped it.
    pub not_run: u64,
}

/// What one target did with some cases. Each case counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Those that gave an outcome.
    pub cases: u64,
    /// Those that trapped.
    pub traps: u64,
    pub failed: u64,
    pub known: u64,
    /// Those that gave no outcome, or one that was compared with nothing.
    pub skipped: u64,
    /// Those that gave an outcome under some variants, and were skipped under others.
    pub partly_skipped: u64,
    pub not_run: u64,
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cases: self.cases + other.cases,
            traps: self.traps + other.traps,
            failed: self.failed + other.failed,
            known: self.known + other.known,
            skipped: self.skipped + other.skipped,
            partly_skipped: self.partly_skipped + other.partly_skipped,
            not_run: self.not_run + other.not_run,
        }
    }
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tests: self.tests + other.tests,
            tolerated: self.tolerated + other.tolerated,
            cases: self.cases + other.cases,
            traps: self.traps + other.traps,
            failed: self.failed + other.failed,
            known: self.known + other.known,
            skipped: self.skipped + other.skipped,
            partly_skipped: self.partly_skipped + other.partly_skipped,
            not_run: self.not_run + other.not_run,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetResult {
    pub name: String,
    /// Everything that executed its code; empty if nothing did.
    pub hosts: Vec<Host>,
    pub counts: Counts,
    pub processes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArmResult {
    pub arm: Arm,
    pub cases: u64,
    /// For each compiler that ran the arm, its count; `None` where it offers no proof.
    /// `runtime` has nothing to count.
    pub proofs: Vec<(String, Option<u64>)>,
}

/// The runner, Cranelift or another compiler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub version: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestResult {
    pub info: Arc<TestInfo>,
    pub totals: Totals,
    /// One for each of [`Verdict::targets`].
    pub targets: Vec<Counts>,
    /// Cases that fail alike, in the order of their first cases.
    pub failures: Vec<Failure>,
    pub doubts: Vec<Doubt>,
    /// A program's only output, which was recorded to be compared later.
    pub is_only_recorded: bool,
    pub known: Vec<KnownResult>,
    pub skips: Vec<SkipResult>,
    /// Every case, for a test with at most [`FEW_CASES`].
    pub outcomes: Vec<Example>,
    /// Where the cases fail, for a test with two inputs. Only a failing test needs to keep it.
    pub map: Option<FailureMap>,
    /// The command that runs this test alone.
    pub rerun: String,
}

/// Up to this many cases, a test's outcomes are reported even when it passes.
pub const FEW_CASES: u64 = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    /// Those that differ from the claim; with no claim, all that took part.
    pub targets: Vec<String>,
    /// The targets that agree with each other on all of its cases, the largest group first.
    pub groups: Vec<Vec<String>>,
    /// The computed claim itself differs from the written result.
    pub folder: bool,
    pub cases: u64,
    /// The first few cases. A stale known difference has none.
    pub examples: Vec<Example>,
    /// What the examples do not show, such as how a known difference has changed.
    pub message: Option<String>,
    /// The line of the test's file to look at, where it is not the test's first.
    pub line: Option<u32>,
    /// Only under `--explain`.
    pub explanation: Option<super::Explanation>,
}

/// One case, with what everything made of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Example {
    /// Its place among the test's cases.
    pub index: u64,
    pub case: Case,
    pub claim: Claim,
    /// For each target in order, each distinct outcome that it gave.
    pub outcomes: Vec<Observed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Case {
    /// The bits of an operand for each of [`TestInfo::inputs`].
    Operands(Vec<u128>),
    Label(Label),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observed {
    /// The variants that gave this outcome: never none, and all of one target.
    pub variants: Vec<Variant>,
    pub outcome: Outcome,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Agrees,
    Known,
    Differs,
}

/// A known difference that occurred.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownResult {
    pub entry: Known,
    pub targets: Vec<String>,
    pub cases: u64,
    pub example: Example,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkipResult {
    pub skip: Arc<Skip>,
    /// `None` where it is no one target's.
    pub target: Option<String>,
    /// Zero for a file that has no cases.
    pub cases: u64,
}

/// A bound that was reached, with what helps to tell a slow machine from a broken one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub bound: Bound,
    /// `None` for the whole run.
    pub target: Option<String>,
    /// How many processes had run.
    pub runs: u64,
    pub slowest: Duration,
    /// The time of each run that crashed.
    pub crashing_runs: Vec<Duration>,
    /// The kernel's `core_pattern`, since a dump helper makes every crash slow.
    pub core_pattern: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bound {
    /// A process made no progress for this long, and was killed.
    Timeout(Duration),
    /// More than this many crashes that nothing predicted.
    Crashes(u64),
    Budget(Duration),
}
