//! A compiler file as it is written.

use crate::source::yaml::{Form, List, Map, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use std::num::NonZeroUsize;

/// How another language spells ours, and how to build and read its harness.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CompilerFile")]
pub struct File {
    pub(super) about: Option<Text>,
    /// A built-in compiler, or a file, to start from.
    pub(super) extends: Option<Text>,
    /// A shell line that prints the version.
    pub(super) version: Option<Text>,
    /// The name of the file that the harness is written to.
    pub(super) source: Option<Text>,
    /// A shell line that makes `"$OUT"` from `"$SOURCE"`.
    pub(super) build: Option<Text>,
    /// A shell line that starts the harness, where `$OUT` is no binary.
    pub(super) run: Option<Text>,
    /// How `run` reaches each target, where that is not through `$RUN`.
    pub(super) trust: Option<Text>,
    /// `$OPT` at the levels `none` and `speed`.
    #[serde(default)]
    pub(super) opt: Map<Text>,
    /// Variables for every line and for the harness.
    #[serde(default)]
    pub(super) env: Map<Text>,
    pub(super) order: Option<Order>,
    /// What stands between parameters, arguments and elements. The default is a comma.
    pub(super) separator: Option<Text>,
    /// How each type is spelt. What is absent is skipped.
    #[serde(default)]
    pub(super) types: Map<Text>,
    /// A shell line that prints those of `types` that the target's compiler does not have.
    pub(super) lacks: Option<Text>,
    #[serde(default)]
    pub(super) values: Map<Node>,
    /// How each operator is spelt, and what it `means` where that is not our rule.
    #[serde(default)]
    pub(super) operators: Map<Node>,
    #[serde(default)]
    pub(super) statements: Map<Node>,
    #[serde(default)]
    pub(super) arrays: Map<Node>,
    /// The source of one case in each arm.
    #[serde(default)]
    pub(super) arms: Map<Node>,
    /// What the language can evaluate while compiling.
    pub(super) constant: Option<Constant>,
    /// The program around the cases.
    pub(super) harness: Option<Harness>,
    /// The signals, exit codes and messages that mean a trap. Any other end is a crash.
    pub(super) traps: Option<Vec<Trap>>,
    /// How to read the compiler's errors, and which of them stand for traps.
    pub(super) refusals: Option<Refusals>,
    /// How to count what was folded or inlined.
    #[serde(default)]
    pub(super) proofs: Map<Text>,
    /// A shell line that prints how many checks of `$KIND` a build has left.
    pub(super) checks: Option<Text>,
}

/// The order in which a language evaluates operands and arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    #[default]
    LeftToRight,
    Unspecified,
}

/// A template, or a map of `code`, `define`, `means` and types.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(!transparent)]
pub(super) struct Node(pub Form<Map<Node>>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Constant {
    /// With it, the rest of the file's spelling holds too, but for these operators.
    pub except: Option<List>,
    #[serde(default)]
    pub values: Map<Node>,
    #[serde(default)]
    pub operators: Map<Node>,
    #[serde(default)]
    pub statements: Map<Node>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Harness {
    pub code: Text,
    pub group: Option<Group>,
    pub entry: Option<Text>,
    pub case: Option<Text>,
    #[serde(default)]
    pub buffered: bool,
    /// What it says as it dies when the traps that it survived have used up its stack.
    pub out_of_stack: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Group {
    pub size: NonZeroUsize,
    pub code: Text,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Trap {
    pub signal: Option<Text>,
    pub exit: Option<Text>,
    pub message: Option<Text>,
    pub reason: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Refusals {
    #[serde(default)]
    pub arms: List,
    pub error: Option<Text>,
    #[serde(default)]
    pub traps: Vec<RefusedTrap>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RefusedTrap {
    pub message: Text,
    pub reason: Option<Text>,
}
