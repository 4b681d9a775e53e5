//! The record of one command: every process that it started, and what each was and did.

use super::binary::Identity;
use super::inputs::Inputs;
use super::ledger::Origin;
use super::level::Level;
use super::reads::Reads;
use super::story::Story;
use super::tools::Purpose;
use super::transcript::Scribe;
use crate::process::End;
use crate::process::trace::Stream;
use crate::workplace::stamp::Stamp;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

/// So many of a program's files are followed.
pub(super) const MOST_FILES: usize = 1000;

const SKIPPED: End = End::Exited(77);

/// A process, by its place in the order of births.
pub(super) type Place = usize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// The shell of the line, or a subshell.
    Shell,
    /// Any program of this machine, or a process that has started none.
    Tool,
    Compiler,
    /// What a build tool compiles and runs to learn about the target.
    Probe,
    /// The target's code, started by none of the target's.
    Program(Program),
    /// What a program started, directly or not.
    Child,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Program {
    pub file: PathBuf,
    /// Why it does not count as the target's, if it does not.
    pub flaw: Option<Flaw>,
    pub origin: Option<Origin>,
    /// Whether it was started through `$RUN`, and so is meant to be the target's.
    pub is_declared: bool,
}

impl Program {
    /// One that is above the level, or stripped of it, is the target's too, and is told of apart.
    pub fn is_targets(&self) -> bool {
        matches!(self.flaw, None | Some(Flaw::Level(Level::Above | Level::Stripped)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    OtherIsa,
    OtherLibc,
    /// It is this machine's own, and has the name of one that was built.
    Namesake,
    Level(Level),
}

#[derive(Debug)]
pub(super) struct Node {
    pub parent: Option<Place>,
    pub role: Role,
    /// Whether it is one of the line's own commands.
    pub is_own: bool,
    pub purpose: Purpose,
    /// For a program or a comparison: its file and its arguments, as they are in each run.
    pub command: String,
    /// Whether it got the arguments of the line.
    pub has_arguments: bool,
    /// For a program: its arguments that are `$RUN` or another program of the target.
    pub commands: Vec<PathBuf>,
    /// Its input, output and error.
    pub streams: [Stream; 3],
    /// The parts of the command's standard output and error that were written while it lived.
    pub printed: [Range<u64>; 2],
    /// The bytes that it and its children wrote to anything, where the kernel counts.
    pub wrote: Option<u64>,
    /// The files that a filter, or a program and its children, wrote, with their sizes at its end.
    pub files: Vec<(PathBuf, u64)>,
    /// Whether a program opened a named pipe to write to it.
    pub has_named_pipe: bool,
    /// Whether a file with a program's output was read while it lived.
    pub has_read_results: bool,
    /// The bytes that it left in the pipe which is its input.
    pub unread: u64,
    /// For a compiler that was asked for a file, and not just whether it could make one: the task.
    pub task: Option<Stamp>,
    /// Whether it compiles a file of the project, and not one that was written to try it out.
    pub has_users_source: bool,
    pub threads: u32,
    /// The signals that it got from the command's other processes, or from itself.
    pub kin_signals: Vec<i32>,
    /// Whether it wrote to a pipe that nobody reads any more.
    pub lost_its_reader: bool,
    /// `None` for one that was still running when the command ended.
    pub end: Option<End>,
}

impl Node {
    pub fn program(&self) -> Option<&Program> {
        if let Role::Program(program) = &self.role { Some(program) } else { None }
    }

    pub fn is_targets(&self) -> bool {
        self.program().is_some_and(Program::is_targets)
    }

    /// Whether it is a tool that reads a pipe, which may carry a program's output.
    pub fn is_filter(&self) -> bool {
        self.role == Role::Tool && matches!(self.streams[0], Stream::Pipe(_))
    }

    pub fn compares_pair(&self) -> bool {
        self.purpose.operands.len() == 2 && self.is_called(&["diff", "cmp"])
    }

    pub fn has_failed(&self) -> bool {
        self.end.is_some_and(|end| !end.is_success())
    }

    pub fn wrote_to(&mut self, file: &std::path::Path) {
        if self.files.len() < MOST_FILES && self.files.iter().all(|(known, _)| known != file) {
            self.files.push((file.into(), 0));
        }
    }

    pub fn name(&self) -> &str {
        &self.purpose.names[0]
    }

    pub fn is_called(&self, names: &[&str]) -> bool {
        self.purpose.names.iter().any(|name| names.contains(&name.as_str()))
    }
}

#[derive(Debug, Default)]
pub struct Seen {
    pub(super) nodes: Vec<Node>,
    /// The command's standard output and error.
    pub(super) channels: [Stream; 2],
    pub(super) reads: Reads,
    /// The threads that the launcher has of its own, if that is an emulator.
    pub(super) emulator_threads: Option<u32>,
    pub(super) inputs: Inputs,
    pub(super) story: Story,
    /// The files that were started, and the libraries that programs had loaded.
    pub(super) code: FxHashSet<PathBuf>,
    /// The options of each compile that was asked for, but for those that name a file.
    pub(super) compiles: BTreeSet<Vec<String>>,
    /// The programs that a C compiler was asked for.
    pub(super) linked: BTreeSet<PathBuf>,
    /// Each that was written to `$OUT`, with its sources.
    pub(super) outs: Vec<(Identity, Vec<PathBuf>)>,
    /// The programs that were started, whatever has replaced them since.
    pub(super) started: FxHashSet<Identity>,
    pub(super) scribe: Scribe,
    /// The shared file that it was stopped from writing.
    pub shared_write: Option<PathBuf>,
}

impl Seen {
    pub(super) fn ancestors(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(self.nodes[place].parent, |&it| self.nodes[it].parent)
    }

    /// For each process, whether `holds` of it or of one of its descendants.
    pub(super) fn at_or_below(&self, holds: impl Fn(&Node) -> bool) -> Vec<bool> {
        let mut found = Vec::from_iter(self.nodes.iter().map(holds));
        for (place, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                found[parent] |= found[place];
            }
        }
        found
    }

    pub(super) fn places(&self) -> impl Iterator<Item = (Place, &Node)> {
        self.nodes.iter().enumerate()
    }

    /// The files of the target's programs that ran, but for those that they started themselves.
    pub fn programs(&self) -> impl Iterator<Item = &std::path::Path> {
        let programs = self.nodes.iter().filter(|node| node.is_targets());
        programs.filter_map(|node| Some(&*node.program()?.file))
    }

    pub fn compiles(&self) -> &BTreeSet<Vec<String>> {
        &self.compiles
    }

    pub fn code(&self) -> impl Iterator<Item = &PathBuf> {
        self.code.iter()
    }

    /// Whether any program ran that is compiled, and is none of this machine's tools.
    pub fn has_run_own_code(&self) -> bool {
        self.nodes.iter().any(|node| node.program().is_some())
    }

    /// Whether a compile, a program of the target or a check of its output has failed.
    pub(in crate::workplace) fn shows_fault_of_code(&self) -> bool {
        let is_codes = |it: &Node| {
            it.task.is_some() || it.is_targets() || it.purpose.is_comparing || it.has_read_results
        };
        self.nodes.iter().any(|it| it.has_failed() && is_codes(it))
    }

    /// Whether a shell ran under this name, other than for `configure` or for a program of the target.
    pub fn has_run_script(&self, name: &str) -> bool {
        let name = name.rsplit('/').next().unwrap_or(name);
        let is_it =
            |it: &Node| it.role == Role::Tool && it.purpose.is_shell && it.is_called(&[name]);
        name != "configure" && self.nodes.iter().any(is_it)
    }

    /// The scripts that ran, each with whether it is a shell's.
    pub fn scripts(&self) -> BTreeSet<(&std::path::Path, bool)> {
        let tools = self.nodes.iter().filter(|it| it.role == Role::Tool).map(|it| &it.purpose);
        tools.filter_map(|it| Some((it.script.as_deref()?, it.is_shell))).collect()
    }

    /// Whether programs ran, and each ended as Automake, Meson and others have a test say that it skips.
    pub fn has_only_skipped(&self) -> bool {
        let mut programs = self.nodes.iter().filter(|it| it.is_targets()).peekable();
        programs.peek().is_some() && programs.all(|it| it.end == Some(SKIPPED))
    }

    pub fn has_compiled(&self) -> bool {
        self.nodes.iter().any(|node| node.role == Role::Compiler)
    }

    /// Whether an emulator ran a program on several threads.
    pub fn emulated_threads(&self) -> bool {
        let has_more = |own| self.nodes.iter().any(|it| it.is_targets() && it.threads > own);
        self.emulator_threads.is_some_and(has_more)
    }
}
