//! A user's program, once its entry is read and checked.

use super::Tolerance;
use crate::process::{End, Stdin};
use regex::bytes::Regex;
use std::path::PathBuf;
use std::sync::LazyLock;

/// The name of the case that says how a run ended.
pub const ENDING: &str = "(ending)";

/// Names and values of environment variables.
pub type Environment = Vec<(String, String)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Where {
    InCopies,
    /// Among the user's own files, one variant at a time.
    InPlace,
}

#[derive(Clone, Debug)]
pub struct ProgramTest {
    /// The set's directory, as an absolute path without links.
    pub directory: PathBuf,
    /// Shell lines. There is at least one of the first two.
    pub build: Option<String>,
    pub run: Option<String>,
    pub claim: Option<String>,
    pub args: Vec<String>,
    pub env: Environment,
    /// Each is added to `env` for one variant. There is at least one, which may be empty.
    pub environments: Vec<Environment>,
    pub stdin: Stdin,
    /// Paths from the set's directory, with any `..` at their start.
    pub files: Vec<String>,
    pub outputs: Vec<String>,
    pub lines: Option<Regex>,
    /// An exit or a signal.
    pub end: End,
    /// Other endings that its lines are written to deal with.
    pub handled: Vec<End>,
    pub compares_stderr: bool,
    /// Whether its ending is its whole result.
    pub is_silent: bool,
    /// How it reaches the targets, where the runner is not to look for evidence of that.
    pub trust: Option<String>,
    /// The directory to copy, where the set names one. It holds `directory`.
    pub project: Option<PathBuf>,
    pub runs: Where,
    pub tolerance: Option<Tolerance>,
    /// Bytes of address space.
    pub memory: Option<u64>,
}

impl ProgramTest {
    /// Its `args`, where they follow a `run` line that does not place them itself.
    pub fn trailing_args(&self) -> &[String] {
        // The `$1` between single quotes is another program's, such as awk's.
        static PIECE: LazyLock<regex::Regex> = LazyLock::new(|| {
            regex::Regex::new(r#"(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^'"\\]+"#)
                .expect("the pattern is valid")
        });
        let places_them = |line: &String| {
            let mut pieces = PIECE.find_iter(line).map(|it| it.as_str());
            let marks = ["$@", "$*", "$1", "${1", "${@"];
            pieces.any(|it| !it.starts_with('\'') && marks.iter().any(|mark| it.contains(mark)))
        };
        if self.run.iter().all(places_them) { &[] } else { &self.args }
    }
}
