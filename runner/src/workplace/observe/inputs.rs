//! Whether what a set gives its line has reached anything: options, arguments, variables and input.

use super::call::Call;
use super::seen::{Node, Role, Seen};
use super::tools::{Purpose, is_probe};
use crate::process::trace::{Exec, Process, Stream};
use regex::bytes::Regex;
use std::ffi::OsString;
use std::sync::LazyLock;

/// The ways in which a shell script takes its arguments, or leaves that to another.
static TAKES_ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)\$\{?[1-9@*#]|\b(?:shift|getopts|source)\b|^\s*\. |\bfor \w+\s*;?\s*do\b")
        .expect("the pattern is valid")
});

/// What to look for in every process.
#[derive(Clone, Copy, Default)]
pub struct Sought<'a> {
    /// A compiler's options: see [`Seen::has_passed`].
    pub options: &'a [&'a str],
    /// Those that follow the line.
    pub arguments: &'a [String],
    /// The names of variables.
    pub variables: &'a [&'a str],
}

#[derive(Debug, Default)]
pub(super) struct Inputs {
    passed: Vec<String>,
    /// Each command of the target's, with its values of the sought variables.
    starts: Vec<(String, Vec<Option<OsString>>)>,
    /// The arguments of each call of Cargo.
    cargo: Vec<Vec<OsString>>,
    stdin: Option<Stream>,
    /// How far that had been read when the line ended.
    read: Option<u64>,
}

impl Inputs {
    /// `exec` is no part of a compiler.
    pub fn note_options(
        &mut self,
        sought: Sought,
        exec: &Exec,
        purpose: &Purpose,
        call: Option<&Call>,
    ) {
        // CMake tries the compiler out with the user's flags, whatever the project then makes of them.
        let is_trial = call.is_some_and(|call| {
            exec.directory.iter().any(|it| it == "CMakeFiles")
                || call.sources.iter().chain(&call.outputs).any(|it| is_probe(it))
        });
        let passed =
            sought.options.iter().filter(|word| !is_trial && purpose.takes(word, exec, call));
        self.passed.extend(passed.map(|&word| word.to_owned()));
        if purpose.names[0] == "cargo" {
            self.cargo.push(exec.arguments.clone());
        }
    }

    pub fn note_program(&mut self, sought: Sought, command: &str, exec: &Exec) {
        let values = sought.variables.iter().map(|name| exec.variable(name).map(OsString::from));
        self.starts.push((command.to_owned(), values.collect()));
    }

    /// The first process has started, or is about to end.
    pub fn note_stdin(&mut self, line: Process) {
        let [stdin, ..] = line.streams();
        let is_same = *self.stdin.get_or_insert(stdin.clone()) == stdin;
        self.read = line.place_in_input().filter(|_| is_same);
    }
}

/// Whether `exec` gets the sought arguments, and is no script that ignores all it gets.
pub(super) fn takes_arguments(sought: Sought, exec: &Exec, purpose: &Purpose) -> bool {
    let last = &exec.arguments[exec.arguments.len().saturating_sub(sought.arguments.len())..];
    let is_deaf = || {
        let script = exec.arguments.get(1).filter(|_| !purpose.names[1].is_empty());
        let script = script.map_or(exec.file.clone(), |it| exec.directory.join(it));
        std::fs::read(script).is_ok_and(|text| !TAKES_ARGUMENTS.is_match(&text))
    };
    !sought.arguments.is_empty()
        && last.iter().map(|it| it.to_string_lossy()).eq(sought.arguments.iter().map(|it| &**it))
        && !(purpose.is_shell && is_deaf())
}

impl Seen {
    /// Whether a sought option was an argument of some process. Cargo and Go may have used it for
    /// what they have in their caches.
    pub fn has_passed(&self, word: &str) -> bool {
        self.inputs.passed.iter().any(|it| it == word)
            || self.nodes.iter().any(|it| it.is_called(&["cargo", "go"]))
    }

    /// Whether the sought arguments went to one of the target's programs, or to what builds or starts one.
    pub fn has_used_arguments(&self) -> bool {
        let acts = self.at_or_below(|it| it.is_targets() || it.role == Role::Compiler);
        self.places().any(|(place, it)| it.has_arguments && it.role != Role::Shell && acts[place])
    }

    /// Whether nothing read the line's standard input, and no program of the target could have.
    pub fn has_ignored_stdin(&self) -> bool {
        let may_have = |it: &Node| {
            matches!(it.streams[0], Stream::Pipe(_))
                || Some(&it.streams[0]) == self.inputs.stdin.as_ref()
        };
        self.inputs.read == Some(0) && !self.nodes.iter().any(|it| it.is_targets() && may_have(it))
    }

    /// Each start of one of the target's programs: its command, and its values of the sought variables.
    pub fn starts(&self) -> &[(String, Vec<Option<OsString>>)] {
        &self.inputs.starts
    }

    /// The arguments of each call of Cargo.
    pub fn calls_of_cargo(&self) -> &[Vec<OsString>] {
        &self.inputs.cargo
    }
}
