//! A program as YAML spells it. The comments on these types are what an editor shows.

use crate::load::known::KnownEntry;
use crate::source::yaml::{List, Map, Text};
use schemars::JsonSchema;
use serde::Deserialize;

/// A program of your own, which must print the same on every target.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::load) struct ProgramEntry {
    /// Unique in the set.
    pub name: Text,
    /// A shell line that writes the program to `"$OUT"`. It runs in the variant's copy of the set's directory.
    pub build: Option<Text>,
    /// A shell line to run in place of `"$OUT"`. It starts the target's binaries with `$RUN`.
    pub run: Option<Text>,
    /// The program's arguments.
    pub args: Option<Vec<Text>>,
    /// Environment variables for every line and for the program.
    pub env: Option<Map<Text>>,
    /// Environment variables with several values. Every combination runs, and all must agree.
    #[serde(rename = "for")]
    pub environments: Option<Map<Vec<Text>>>,
    /// A file to give as standard input.
    pub stdin: Option<Text>,
    /// Text to give as standard input.
    pub stdin_text: Option<Text>,
    /// Files and directories that each copy must have, even from a build tool's cache or from above the project.
    pub files: Option<List>,
    /// Files that the program writes, which must have the same bytes everywhere.
    pub outputs: Option<List>,
    /// A shell line that prints, on the host, the lines that every target must print.
    pub claim: Option<Text>,
    /// A regular expression. Only the text that matches it is compared.
    pub lines: Option<Text>,
    /// How the program must end: an exit code, or a signal such as `SIGABRT`. The default is 0.
    pub exit: Option<Text>,
    /// Other exit codes and signals that a command may end with, because the line deals with them.
    pub handled: Option<List>,
    /// `true` compares standard error too.
    pub stderr: Option<Text>,
    /// `true` says that the program's ending is its whole result, so it need print nothing.
    pub silent: Option<Text>,
    /// How the lines reach each target in a way of their own. The runner then looks for no evidence of it.
    pub trust: Option<Text>,
    /// The directory that each variant gets a copy of. The default is the enclosing repository.
    pub project: Option<Text>,
    /// `true` runs the lines among your own files, one variant at a time.
    pub in_place: Option<Text>,
    /// How far apart floats may be. Without it, lines must be equal.
    pub tolerance: Option<ToleranceEntry>,
    /// The limit on its address space, such as `512M`, or `none`. The default is `4G`.
    pub memory: Option<Text>,
    /// Differences that are expected. `cases` are the names of lines, and `got` is what follows `=`.
    pub known: Option<Vec<KnownEntry>>,
}

/// Two floats are close if any one of these bounds holds.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::load) struct ToleranceEntry {
    /// The most floats that they may be apart.
    pub ulps: Option<Text>,
    /// The largest difference.
    pub absolute: Option<Text>,
    /// The largest difference, as a part of the larger value.
    pub relative: Option<Text>,
    /// The floats' type: `f32` or `f64`. With it, `0x` and 8 or 16 digits are read as their bits.
    #[serde(rename = "type")]
    pub ty: Option<Text>,
}
