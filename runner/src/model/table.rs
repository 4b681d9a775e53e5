//! What running hands to the judge: outcomes by case and by variant, beside the claims.

use super::{Arm, Cell, Claim, Format, Known, Variant};
use crate::lang::Type;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A line of one of the user's files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub path: PathBuf,
    /// Counted from 1.
    pub line: u32,
}

/// What the judge and the reports know of a test, whatever its kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestInfo {
    /// Unique among the sets of a run.
    pub set: String,
    /// Unique in its set. A test made by `for` is named like `shift_left<i32>`.
    pub name: String,
    /// Where the test starts. Built-in and generated tests have no file.
    pub location: Option<Location>,
    /// The expression, the function or the command, as written.
    pub code: String,
    /// The inputs of an expression.
    pub inputs: Vec<(String, Type)>,
    pub format: Format,
    /// How many cases the whole test has. A program's are not known before it has run.
    pub cases: Option<u64>,
    pub known: Vec<Known>,
}

impl TestInfo {
    /// How the name begins of the one test that stands for all that a search found no fault in.
    pub const REST_OF_SEARCH: &str = "programs that passed";

    /// Whether `set::name` contains `filter`. One that starts with `=` is a whole name.
    pub fn matches(&self, filter: &str) -> bool {
        let full = || format!("{}::{}", self.set, self.name);
        match filter.strip_prefix('=') {
            Some(exact) => exact == self.name || exact == full(),
            None => full().contains(filter),
        }
    }
}

/// Some cases of one test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// The place of the first row among the test's cases. The others follow it in order.
    pub first: u64,
    pub rows: Rows,
    /// One, unless a compiler's rules give it claims of its own.
    pub panels: Vec<Panel>,
    pub proofs: Vec<Proof>,
}

impl Table {
    /// How many cases it has.
    pub fn cases(&self) -> u64 {
        self.panels.first().map_or(0, |panel| panel.claims.len() as u64)
    }
}

/// Says which case each row is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rows {
    /// The bits of one operand for each of the test's inputs, row after row.
    Operands(Vec<u128>),
    Labels(Vec<Label>),
}

/// A `; run:` line, or the name of a line of output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub text: String,
    /// Its line in the set's file, where it has one of its own.
    pub line: Option<u32>,
    /// What the evidence suggests about a difference, and how to repair it.
    pub notes: Vec<String>,
}

impl Label {
    /// What a line of output with no name of its own is called.
    pub fn of_unnamed_line(number: u64) -> String {
        format!("line {number}")
    }

    /// Whether `text` is such a label, which changes when a line is added above.
    pub fn is_unnamed(text: &str) -> bool {
        text.strip_prefix("line ").is_some_and(|number| number.parse::<u64>().is_ok())
    }
}

/// Variants that must agree with each other and with the same claims.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Panel {
    /// One for each row.
    pub claims: Vec<Claim>,
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub variant: Variant,
    /// One for each row.
    pub cells: Vec<Cell>,
}

/// Evidence that an arm did its job on a table's cases, for one target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    pub compiler: String,
    pub arm: Arm,
    /// Cases folded, calls inlined or variants built.
    pub count: u64,
}

/// Cases that were found to agree without being listed: a block of a sweep whose digests match
/// the folder's, or the lines that all outputs of a program share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agreed {
    /// The place of the first of them among the test's cases.
    pub first: u64,
    pub cases: u64,
    pub traps: u64,
    /// Whether they agree with a claim too, and not just with each other.
    pub claimed: bool,
    pub variants: Vec<Variant>,
    /// The variants that gave no outcome, each with the cell that says why.
    pub absent: Vec<(Variant, Cell)>,
}
