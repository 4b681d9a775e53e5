//! A set as YAML spells it. The comments on these types are what an editor shows.

use super::known::KnownEntry;
use super::programs::ProgramEntry;
use crate::source::yaml::{Form, List, Map, Text};
use schemars::JsonSchema;
use serde::Deserialize;

/// One file of tests.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetFile {
    /// What the set claims, in a sentence.
    pub(super) about: Option<Text>,
    /// Lists of operands for `over` to name. An entry is a constant expression, a range such as
    /// `0..64`, `edges`, or the name of another list.
    pub(super) operands: Option<Map<Vec<Text>>>,
    /// Cranelift settings for every test. With a list of values, the tests run under each.
    pub(super) flags: Option<Map<List>>,
    /// Expressions, each with its cases.
    pub(super) tests: Option<Vec<TestEntry>>,
    /// Programs of your own, whose outputs are compared.
    pub(super) programs: Option<Vec<ProgramEntry>>,
    /// Cargo, Go or CMake projects, whose own tests are run and compared.
    pub(super) suites: Option<Vec<super::suites::SuiteEntry>>,
}

/// An expression and its cases. With none of `over`, `random` and `cases`, it runs over `edges`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TestEntry {
    /// Unique in the set. It seeds the random cases.
    pub name: Text,
    /// Type parameters, such as `{T: [i32, i64]}`: one test is made for each combination.
    #[serde(rename = "for")]
    pub parameters: Option<Map<List>>,
    /// The name and type of each input, in the order in which cases give them.
    pub inputs: Option<Map<Text>>,
    /// An expression in a subset of Rust, with overflow checks on.
    pub expr: Text,
    /// The cross product of a source for each input, or of one source for all. A source is
    /// `edges`, `all`, a name from `operands`, or a list.
    pub over: Option<Form<Map<List>>>,
    /// So many seeded cases more, which favour hard operands.
    pub random: Option<Text>,
    /// Cases written out: `1, 2`, `1, 2 => 3`, `1, 0 => trap` or `1, 0 => trap(divide-by-zero)`.
    pub cases: Option<Vec<Text>>,
    /// Differences that are expected, and must stay as they are listed.
    pub known: Option<Vec<KnownEntry>>,
}
