//! A known difference as YAML spells it. The comments on these types are what an editor shows.

use crate::source::yaml::{List, Map, Text};
use schemars::JsonSchema;
use serde::Deserialize;

/// A known difference. It is pinned by `got`, or by `kind` with `count`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::load) struct KnownEntry {
    /// The targets that differ. An ISA's name covers its feature levels.
    pub targets: List,
    /// Only these arms: `runtime`, `literal`, `call` or `mixed`.
    pub arms: Option<List>,
    /// Only these optimisation levels: `none` or `speed`.
    pub opt: Option<List>,
    /// Only these cases, each by its operands.
    pub cases: Option<Vec<Text>>,
    /// Only the tests that the test's own `for` makes with these types.
    #[serde(rename = "for")]
    pub parameters: Option<Map<List>>,
    /// The compiler whose code differs, if it is not cranelift.
    pub compiler: Option<Text>,
    /// Only this version of the compiler. `0.135` covers `0.135.12`.
    pub version: Option<Text>,
    /// Only under this version of QEMU, and so never on real hardware.
    pub emulator: Option<Text>,
    /// Only targets that have these features of Cranelift's, such as `has_lse`.
    pub features: Option<List>,
    /// Only where the runner itself runs on this architecture.
    pub host: Option<Text>,
    /// The wrong result: a value, `trap` or `trap(REASON)`.
    pub got: Option<Text>,
    /// How the cases fail: `value`, `nan-bits`, `trap`, `crash`, `timeout`, `compile`,
    /// `nondeterministic` or `state-dependent`.
    pub kind: Option<Text>,
    /// How many cases differ in that way, on each of the targets.
    pub count: Option<Text>,
    /// What the other targets give in these cases. It is needed where nothing else checks them.
    pub others: Option<Text>,
    /// In place of `others`, where their values are many or long. The report gives it.
    pub digest: Option<Text>,
    /// The cause, which reports show.
    pub why: Text,
}

/// Known differences apart from their sets: under a set's name, under a test's name, its entries.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct KnownFile(pub(in crate::load) Map<Map<Vec<KnownEntry>>>);
