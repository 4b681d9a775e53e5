//! Whether what a set gives its line has reached anything: options, arguments, variables and input.

use super::binary::header;
use super::call::{Call, file_name};
use super::seen::{Node, Role, Seen};
use super::tools::{Purpose, is_probe};
use crate::process::trace::{Exec, Process, Stream};
use crate::workplace::{Workplace, without_dots};
use regex::bytes::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The ways in which a shell script takes all its arguments, or leaves that to another.
static TAKES_ALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)\$\{?[@*!]|\b(?:shift|getopts|source|eval)\b|^\s*\. |\bfor \w+\s*;?\s*do\b")
        .expect("the pattern is valid")
});

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^[ \t]*(?:function \w+(?: *\(\))?|\w+ *\(\))\s*\{")
        .expect("the pattern is valid")
});

/// A comment, or an `echo` that is a line's only command and prints where the line does.
static IDLE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^(?:[ \t]*#.*|echo [^\n;&|>`(\\]*)$").expect("the pattern is valid")
});

/// What to look for in every process.
#[derive(Clone, Copy, Default)]
pub struct Sought<'a> {
    /// A compiler's options: see [`Seen::has_passed`].
    pub options: &'a [&'a str],
    /// Those of the line.
    pub arguments: &'a [String],
    /// The names of variables.
    pub variables: &'a [&'a str],
}

impl Sought<'_> {
    fn values_in(&self, exec: &Exec) -> BTreeMap<String, OsString> {
        let value = |&name: &&str| Some((name.to_owned(), exec.variable(name)?.into()));
        self.variables.iter().filter_map(value).collect()
    }
}

#[derive(Debug, Default)]
pub(super) struct Inputs {
    passed: Vec<String>,
    pub has_placed: bool,
    /// Each command of the target's, with its values of the sought variables.
    starts: Vec<(String, BTreeMap<String, OsString>)>,
    /// Their values for each call of a compiler on a source.
    compiles: Vec<BTreeMap<String, OsString>>,
    /// The options of all those calls.
    source_options: BTreeSet<String>,
    /// Those on C or C++, while options are sought.
    c_compiles: Vec<Call>,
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
        if let Some(call) = call.filter(|it| it.has_source && !is_trial) {
            self.source_options.extend(call.in_force().cloned());
            self.compiles.push(sought.values_in(exec));
            if !sought.options.is_empty() && !call.sources.is_empty() && !call.outputs.is_empty() {
                self.c_compiles.push(call.clone());
            }
        }
        if purpose.names[0] == "cargo" {
            self.cargo.push(exec.arguments.clone());
        }
    }

    pub fn note_program(&mut self, sought: Sought, command: &str, exec: &Exec) {
        self.starts.push((command.to_owned(), sought.values_in(exec)));
    }

    /// The first process has started, or is about to end.
    pub fn note_stdin(&mut self, line: Process) {
        let [stdin, ..] = line.streams();
        let is_same = *self.stdin.get_or_insert(stdin.clone()) == stdin;
        self.read = line.place_in_input().filter(|_| is_same);
    }
}

/// Whether `exec` gets the sought arguments, and is no script that ignores one of them.
pub(super) fn takes_arguments(sought: Sought, exec: &Exec, purpose: &Purpose) -> bool {
    let Some(first) = exec.arguments.len().checked_sub(sought.arguments.len()) else {
        return false;
    };
    let last = exec.arguments[first..].iter().map(|it| it.to_string_lossy());
    let misses_one = |(text, zero): (Vec<u8>, usize)| {
        let text = where_arguments_count(&text);
        let is_named = |number: usize| {
            let forms = [format!("${number}"), format!("${{{number}")];
            forms.iter().any(|it| memchr::memmem::find(&text, it.as_bytes()).is_some())
        };
        let mut numbers = (first.max(zero)..exec.arguments.len()).map(|place| place - zero);
        numbers.any(|it| !is_named(it) && (it == 0 || !TAKES_ALL.is_match(&text)))
    };
    !sought.arguments.is_empty()
        && last.eq(sought.arguments.iter().map(|it| &**it))
        && !(purpose.is_shell && script_of(exec, purpose).is_some_and(misses_one))
}

pub(super) fn commands_among_arguments(workplace: &Workplace, exec: &Exec) -> Vec<PathBuf> {
    let is_command = |file: &PathBuf| {
        let is_program = || {
            file.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o100 != 0)
                && !file_name(file).contains(".so")
                && workplace.program(file, &header(file), false).is_some_and(|it| it.is_targets())
        };
        workplace.toolchain.is_starter(file) || is_program()
    };
    let files = exec.arguments.iter().skip(1).map(|it| without_dots(&exec.directory.join(it)));
    files.filter(is_command).collect()
}

/// A script less its comments, its messages and its functions, which have arguments of their own.
fn where_arguments_count(script: &[u8]) -> Vec<u8> {
    let (mut kept, mut rest) = (Vec::new(), script);
    while let Some(head) = FUNCTION.find(rest) {
        let mut depth = 1;
        let closes = |byte: &u8| {
            depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
            depth == 0
        };
        let Some(length) = rest[head.end()..].iter().position(closes) else { break };
        kept.extend(&rest[..head.start()]);
        rest = &rest[head.end() + length..];
    }
    kept.extend(rest);
    IDLE_LINE.replace_all(&kept, b"").into_owned()
}

/// The text that a shell runs, and the place of its `$0` among the arguments.
pub(super) fn script_of(exec: &Exec, purpose: &Purpose) -> Option<(Vec<u8>, usize)> {
    if purpose.names[1].is_empty() {
        return Some((std::fs::read(&exec.file).ok()?, 0));
    }
    let words = Vec::from_iter(exec.arguments.iter().map(|it| it.as_encoded_bytes()));
    let is_option = |place: usize| {
        words[place].starts_with(b"-") || place > 1 && words[place - 1].ends_with(b"o")
    };
    let place = (1..words.len()).find(|&place| !is_option(place))?;
    let is_inline =
        |word: &&[u8]| word.len() > 1 && word[0] == b'-' && word[1] != b'-' && word.contains(&b'c');
    match words[1..place].iter().any(is_inline) {
        true => Some((words[place].to_vec(), place + 1)),
        false => Some((std::fs::read(exec.directory.join(&exec.arguments[place])).ok()?, place)),
    }
}

impl Seen {
    /// Whether a sought option was an argument of some process. Cargo and Go may have used it for
    /// what they have in their caches.
    pub fn has_passed(&self, word: &str) -> bool {
        self.inputs.passed.iter().any(|it| it == word) || self.has_cached_builds()
    }

    /// The same for any option, and the calls of a compiler on a source.
    pub fn has_compiled_with(&self, option: &str) -> bool {
        self.inputs.source_options.contains(option) || self.has_cached_builds()
    }

    /// A source that was compiled without a sought option, by a compiler that got it for another.
    pub fn compiled_without(&self, option: &str) -> Option<String> {
        let (with, without): (Vec<_>, Vec<_>) =
            self.inputs.c_compiles.iter().partition(|it| it.in_force().any(|it| it == option));
        let is_passed_over = |call: &&&Call| with.iter().any(|it| it.compiler == call.compiler);
        without.iter().find(is_passed_over).map(|it| file_name(&it.sources[0]))
    }

    fn has_cached_builds(&self) -> bool {
        // `cargo run` becomes the program, and so leaves no process of its name.
        !self.inputs.cargo.is_empty() || self.nodes.iter().any(|it| it.is_called(&["go"]))
    }

    /// Whether the sought arguments went to one of the target's programs, or to what builds or starts one.
    pub fn has_used_arguments(&self) -> bool {
        let acts = self.at_or_below(|it| it.is_targets() || it.role == Role::Compiler);
        self.places().any(|(place, it)| it.has_arguments && it.role != Role::Shell && acts[place])
    }

    /// Whether the line itself takes each of the sought arguments.
    pub fn has_placed_arguments(&self) -> bool {
        self.inputs.has_placed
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
    pub fn starts(&self) -> &[(String, BTreeMap<String, OsString>)] {
        &self.inputs.starts
    }

    /// What each of those had as the value of one sought variable.
    pub fn values_given(&self, name: &str) -> Vec<Option<&OsString>> {
        self.starts().iter().map(|(_, values)| values.get(name)).collect()
    }

    /// The same, for each call of a compiler on a source.
    pub fn values_compiled_with(&self, name: &str) -> Vec<Option<&OsString>> {
        self.inputs.compiles.iter().map(|values| values.get(name)).collect()
    }

    /// A program of the target that started nothing, with an argument that was meant as a command:
    /// `$RUN`, or a program that never ran.
    pub fn given_a_command(&self) -> Option<(&str, &Path)> {
        let is_childless = |place| self.nodes.iter().all(|it| it.parent != Some(place));
        let has_run = |file: &Path| self.programs().any(|it| without_dots(it) == file);
        self.places().find_map(|(place, it)| {
            let command = it.commands.iter().find(|it| !has_run(it))?;
            (it.is_targets() && is_childless(place)).then_some((it.name(), &**command))
        })
    }

    /// The arguments of each call of Cargo.
    pub fn calls_of_cargo(&self) -> &[Vec<OsString>] {
        &self.inputs.cargo
    }
}
