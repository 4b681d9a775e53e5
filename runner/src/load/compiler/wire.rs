//! A compiler file as it is written.

use super::Order;
use crate::source::yaml::{Form, List, Map, Text};
use serde::Deserialize;
use std::num::NonZeroUsize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub about: Option<Text>,
    pub extends: Option<Text>,
    pub version: Option<Text>,
    pub source: Option<Text>,
    pub build: Option<Text>,
    pub run: Option<Text>,
    #[serde(default)]
    pub opt: Map<Text>,
    #[serde(default)]
    pub env: Map<Text>,
    pub order: Option<Order>,
    #[serde(default)]
    pub types: Map<Text>,
    #[serde(default)]
    pub values: Map<Node>,
    #[serde(default)]
    pub operators: Map<Node>,
    #[serde(default)]
    pub statements: Map<Node>,
    #[serde(default)]
    pub arrays: Map<Node>,
    #[serde(default)]
    pub arms: Map<Node>,
    pub constant: Option<Constant>,
    pub harness: Option<Harness>,
    pub traps: Option<Vec<Trap>>,
    pub refusals: Option<Refusals>,
    #[serde(default)]
    pub proofs: Map<Text>,
    pub checks: Option<Text>,
}

/// A template, or a map of `code`, `define`, `means` and types.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Node(pub Form<Map<Node>>);

#[derive(Deserialize)]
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Harness {
    pub code: Text,
    pub group: Option<Group>,
    pub entry: Option<Text>,
    pub case: Option<Text>,
    #[serde(default)]
    pub buffered: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Group {
    pub size: NonZeroUsize,
    pub code: Text,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trap {
    pub signal: Option<Text>,
    pub exit: Option<Text>,
    pub message: Option<Text>,
    pub reason: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Refusals {
    #[serde(default)]
    pub arms: List,
    pub error: Option<Text>,
    #[serde(default)]
    pub traps: Vec<RefusedTrap>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RefusedTrap {
    pub message: Text,
    pub reason: Option<Text>,
}
