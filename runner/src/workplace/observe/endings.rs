//! How a line ended, from how each of its processes did.
//!
//! A line runs under `sh -e`, so a command that fails and does not end it stands in a pipe, in the
//! background or in a test. Only the last is in order, and only if it is a question, as `grep -q` is.

use super::level::Level;
use super::seen::{Flaw, Node, Place, Role, Seen};
use super::transcript::in_short;
use crate::process::trace::Stream;
use crate::process::{End, SHELL_OFFSET};
use std::collections::BTreeMap;

/// These run programs that are meant to fail, and succeed only if each ended as it was meant to.
const HARNESSES: [&str; 5] = ["rustdoc", "ctest", "meson", "cargo-nextest", "test-driver"];

/// These fail only where a step of theirs has.
const BUILD_TOOLS: [&str; 5] = ["make", "gmake", "ninja", "cargo", "go"];

/// These try compilers out, by whatever tool.
const CONFIGURERS: [&str; 4] = ["configure", "cmake", "meson", "build-script-build"];

/// The statuses with which a shell's child tells that it could not start its command.
const CANNOT_START: [i32; 2] = [126, 127];

/// The endings that a set allows.
#[derive(Clone, Copy)]
pub struct Allowed<'a> {
    pub phase: Phase,
    pub expected: End,
    /// Any command may end so.
    pub handled: &'a [End],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Its tools may try programs out.
    Build,
    Run,
}

/// The first thing that went otherwise than it was allowed to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mishap {
    pub end: End,
    /// The command, where it is not the line itself.
    pub who: Option<String>,
    /// Whether the signal that ended it came from none of the line's processes.
    pub is_from_outside: bool,
    /// Whether a compiler's failure is behind it.
    pub is_compilers: bool,
    /// Whether it is the ending of one of the target's programs.
    pub is_programs: bool,
    /// Where the line has several programs or comparisons: each that failed, from this one on.
    pub culprits: Vec<(End, String)>,
}

impl Mishap {
    pub fn of_line(end: End) -> Self {
        Self {
            end,
            who: None,
            is_from_outside: false,
            is_compilers: false,
            is_programs: false,
            culprits: Vec::new(),
        }
    }
}

impl Allowed<'_> {
    /// Whether the line is to run under `sh -e`. Otherwise none of its commands counts as a question.
    pub fn stops_at_failure(self) -> bool {
        self.expected.is_success() && self.handled.is_empty()
    }

    fn handles(self, end: End) -> bool {
        self.handled.iter().any(|&it| tells(it, end))
    }
}

fn is_same(one: End, other: End) -> bool {
    match (one, other) {
        (End::Signalled { signal, .. }, End::Signalled { signal: other, .. }) => signal == other,
        _ => one == other,
    }
}

/// Whether `end` is `wanted`, or the status by which a shell tells of it.
fn tells(wanted: End, end: End) -> bool {
    is_same(wanted, end)
        || matches!(wanted, End::Signalled { signal, .. } if end == End::Exited(SHELL_OFFSET + signal))
}

/// A process that ended otherwise than well, and that the set does not say may.
#[derive(Clone, Copy)]
struct Failed<'a> {
    place: Place,
    node: &'a Node,
    end: End,
}

/// The search for one line's mishap.
struct Inquiry<'a> {
    seen: &'a Seen,
    allowed: Allowed<'a>,
    /// The end of the line itself.
    own: End,
    failures: Vec<Failed<'a>>,
    /// For each process, whether this happened to it or below it.
    failed_compiler: Vec<bool>,
    failed_program: Vec<bool>,
    ran_program: Vec<bool>,
}

impl Inquiry<'_> {
    fn first(&self, holds: impl Fn(&Self, Failed) -> bool) -> Option<Mishap> {
        let failed = self.failures.iter().find(|&&it| holds(self, it))?;
        Some(self.mishap(failed.place, failed.end))
    }

    fn mishap(&self, place: Place, end: End) -> Mishap {
        let node = &self.seen.nodes[place];
        Mishap {
            end,
            who: Some(node.name().to_owned()).filter(|name| place > 0 && !name.is_empty()),
            is_from_outside: matches!(end, End::Signalled { signal, .. } if !node.kin_signals.contains(&signal)),
            is_compilers: self.failed_compiler[place] && (place > 0 || !self.ran_program[0]),
            is_programs: node.is_targets(),
            culprits: self.culprits(place, end),
        }
    }

    fn culprits(&self, place: Place, end: End) -> Vec<(End, String)> {
        let nodes = &self.seen.nodes;
        let is_check =
            |it: &&Node| it.is_targets() || it.purpose.is_comparing && !it.command.is_empty();
        let mut checks = nodes.iter().filter(is_check).map(|it| &it.command);
        let first = checks.next();
        if !is_check(&&nodes[place]) || checks.all(|it| Some(it) == first) {
            return Vec::new();
        }
        let is_culprit = |it: &&Failed| {
            is_check(&it.node)
                && self.has_gone_on(place, it.place)
                && (self.is_programs(**it) || self.is_steps(**it))
        };
        let later = self.failures.iter().filter(is_culprit).map(|it| (it.place, it.end));
        let all = [(place, end)].into_iter().chain(later);
        all.map(|(place, end)| (end, in_short(&nodes[place].command).to_owned())).collect()
    }

    /// Whether a shell started the one process after the other had failed.
    fn has_gone_on(&self, failed: Place, later: Place) -> bool {
        let is_in_parallel =
            self.seen.ancestors(later).any(|it| self.seen.nodes[it].is_called(&BUILD_TOOLS))
                && !self.own.is_success();
        later > failed && !is_in_parallel
    }

    /// A compile whose error is shown, or logged where its source is the user's.
    /// `handled` covers it only where a filter reads the message.
    fn shown_compile(&self) -> Option<Mishap> {
        self.seen.places().find_map(|(place, node)| {
            let end = node.end.filter(|end| {
                node.task.is_some() && !end.is_success() && !self.seen.is_redone(place)
            })?;
            let is_read = !self.seen.channels.contains(&node.streams[2]);
            let is_logged = node.has_users_source && node.streams[2].file().is_some();
            let is_meant = is_read && self.allowed.handles(end)
                || self.seen.is_trial(place)
                || self.seen.is_in_harness(place);
            (!is_meant && (is_logged || self.seen.is_shown(&node.streams[2])))
                .then(|| self.mishap(place, end))
        })
    }

    /// A compile, however quiet, in whose place an older program ran.
    fn is_masked_compile(&self, Failed { node, .. }: Failed) -> bool {
        let is_stale =
            |it: &Node| it.program().is_some_and(|it| it.flaw == Some(Flaw::Level(Level::Stale)));
        node.role == Role::Compiler && self.seen.nodes.iter().any(is_stale)
    }

    fn is_programs(&self, failed @ Failed { place, node, end }: Failed) -> bool {
        let is_tried_out = self.allowed.phase == Phase::Build
            && match end {
                End::Signalled { .. } => self.seen.is_trial(place),
                _ => !node.is_own || self.is_question(failed),
            };
        (node.is_targets() || node.program().is_some_and(|it| it.is_declared))
            && !is_same(self.allowed.expected, end)
            && !self.seen.is_in_harness(place)
            && !is_tried_out
    }

    fn is_own_commands(&self, failed @ Failed { place, node, end }: Failed) -> bool {
        let has_run = self.ran_program[0];
        // As `timeout` does. The program's own ending has been judged.
        let tells_of_program = self.failed_program[place]
            && self.allowed.phase == Phase::Run
            && (has_run || node.program().is_none());
        // Where the set is trusted, a command stands for the program.
        let is_expected = !has_run
            && !self.failed_compiler[place]
            && [end, self.own] == [self.allowed.expected; 2];
        place > 0 && node.is_own && !(tells_of_program || is_expected || self.is_question(failed))
    }

    /// A script with no `set -e`, or a loop in a recipe, goes on after these.
    fn is_steps(&self, Failed { place, node, end }: Failed) -> bool {
        let (seen, purpose) = (self.seen, &node.purpose);
        if node.role != Role::Tool
            || node.name().is_empty()
            || purpose.is_tidying
            || self.failed_program[place]
        {
            return false;
        }
        let has_built_badly = node.is_called(&BUILD_TOOLS) && self.failed_compiler[place];
        let has_judged = self.ran_program[place] && self.allowed.phase == Phase::Run;
        let has_compared = || {
            // As in `if cmp -s one other`, where two seeds must give two results.
            let is_asked = node.is_own
                && node.wrote == Some(0)
                && purpose.operands.len() == 2
                && purpose.operands.iter().all(|it| seen.reads.holds_output(it));
            // `diff -q` opens neither file if their sizes differ.
            let names_output = purpose.operands.iter().any(|it| seen.reads.holds_output(it));
            purpose.is_comparing
                && (names_output || seen.is_fed_by_target(place))
                && !seen.replaces_if_changed(place)
                && !is_asked
        };
        // What a Makefile asks with `$(shell ...)` may go unanswered, and `grep -c` says 0.
        let has_complained = || {
            !purpose.is_shell
                && !purpose.is_comparing
                && !node.is_called(&["grep", "expr"])
                && seen.has_complained(node)
                && !seen.is_captured(&node.streams[1])
        };
        let has_starved = || {
            let mut readers = seen.readers(&node.streams[1]);
            matches!(node.streams[1], Stream::Pipe(_))
                && !seen.channels.contains(&node.streams[1])
                && readers.any(|it| self.ran_program[it])
        };
        let is_below_compiler =
            seen.ancestors(place).any(|it| seen.nodes[it].role == Role::Compiler);
        (has_built_badly || has_judged || has_compared() || has_complained() || has_starved())
            && !(seen.is_trial(place)
                || seen.is_in_harness(place)
                || seen.is_in_tidying(place)
                || is_below_compiler)
            && !node.kin_signals.contains(&libc::SIGTERM)
            && (place > 0 || !tells(self.allowed.expected, end))
    }

    /// What is wrong with the line's own status, where no process is to blame.
    fn of_status(&self) -> Option<Mishap> {
        let (own, expected, has_run) = (self.own, self.allowed.expected, self.ran_program[0]);
        let ended_so =
            |node: &Node| node.is_targets() && node.end.is_some_and(|end| is_same(expected, end));
        let is_right = if expected.is_success() || self.seen.nodes.iter().any(ended_so) {
            let is_handled = self.allowed.handles(own) || self.seen.has_lost_its_reader(0, own);
            own.is_success() || tells(expected, own) || is_handled
        } else {
            // A wrapper such as `make` has a status of its own for a program that failed.
            tells(expected, own) && (self.failed_program[0] || !has_run && !self.failed_compiler[0])
        };
        let is_told_of = |_: &Self, it: Failed| {
            it.node.is_own && !matches!(it.end, End::Exited(_)) && tells(it.end, own)
        };
        // The line has the expected status, and its programs have not.
        let end = if tells(expected, own) && has_run { End::Exited(0) } else { own };
        (!is_right).then(|| self.first(is_told_of).unwrap_or_else(|| self.mishap(0, end)))
    }

    /// Whether a command that failed was only asked something: it fed no pipe, no signal ended it
    /// but the line's own, and it made no complaint. A build may shrug at any but a compiler's.
    fn is_question(&self, Failed { place, node, end }: Failed) -> bool {
        let (seen, output) = (self.seen, &node.streams[1]);
        let is_piped = matches!(output, Stream::Pipe(_))
            && !seen.channels.contains(output)
            && seen.readers(output).next().is_some();
        // What goes to standard output with `2>&1` is a complaint too.
        let channel = seen.channels.iter().position(|it| *it == node.streams[2]);
        let is_quiet = channel.is_none_or(|channel| node.printed[channel].is_empty());
        match end {
            End::Signalled { signal, .. } => {
                node.program().is_none()
                    && node.kin_signals.contains(&signal)
                    && [libc::SIGTERM, libc::SIGINT, libc::SIGHUP].contains(&signal)
            }
            // A subshell has the status of its last command, which speaks for itself.
            End::Exited(code) if node.role == Role::Shell => {
                !(is_piped && CANNOT_START.contains(&code))
            }
            _ if is_piped || !self.allowed.stops_at_failure() => false,
            _ => {
                let may_shrug = self.allowed.phase == Phase::Build && !self.failed_compiler[place];
                // As in `for f in $(ls tests/*.in)`.
                let is_needed = node.is_called(&["ls"]) && seen.is_captured(output);
                is_quiet || node.purpose.is_tidying && !is_needed || may_shrug
            }
        }
    }
}

impl Seen {
    /// `own` is the end of the line itself.
    pub fn mishap(&self, own: End, allowed: Allowed) -> Option<Mishap> {
        if self.nodes.is_empty() || matches!(own, End::TimedOut | End::Cancelled) {
            return Some(Mishap::of_line(own));
        }
        // An ending that is listed for a program does not excuse a wrong result or a missing file.
        let of_programs =
            Vec::from_iter(self.nodes.iter().filter(|it| it.is_targets()).filter_map(|it| it.end));
        let ran_program = self.at_or_below(Node::is_targets);
        let is_handled = |place: Place, node: &Node, end| {
            let has_complained = node.role == Role::Tool
                && !ran_program[place]
                && !node.purpose.is_tidying
                && self.has_complained(node);
            allowed.handles(end)
                && !(of_programs.contains(&end) && (node.purpose.is_comparing || has_complained))
        };
        let failures =
            self.places().filter_map(|(place, node)| {
                let end =
                    node.end.filter(|&end| !end.is_success() && !is_handled(place, node, end))?;
                (!self.has_lost_its_reader(place, end) && !self.is_redone(place))
                    .then_some(Failed { place, node, end })
            });
        let inquiry = Inquiry {
            seen: self,
            allowed,
            own,
            failures: failures.collect(),
            failed_compiler: self.at_or_below(|it| it.role == Role::Compiler && it.has_failed()),
            failed_program: self.at_or_below(|it| it.program().is_some() && it.has_failed()),
            ran_program,
        };
        let rules = [
            Inquiry::is_masked_compile,
            Inquiry::is_programs,
            Inquiry::is_own_commands,
            Inquiry::is_steps,
        ];
        let by_rule = || rules.into_iter().find_map(|rule| inquiry.first(rule));
        inquiry.shown_compile().or_else(by_rule).or_else(|| inquiry.of_status())
    }

    /// Whether it ended only because the reader of its output had enough, as `head` soon has.
    fn has_lost_its_reader(&self, place: Place, end: End) -> bool {
        let node = &self.nodes[place];
        let is_for_child = || {
            let mut writers = self.places().filter(|(_, it)| it.lost_its_reader);
            writers.any(|(writer, it)| {
                it.streams[1] == node.streams[1] && self.ancestors(writer).any(|it| it == place)
            })
        };
        match end {
            // Rust takes the error for a reason to panic, which may abort.
            End::Signalled { signal, .. } if ![libc::SIGPIPE, libc::SIGABRT].contains(&signal) => {
                false
            }
            _ => node.lost_its_reader || is_for_child(),
        }
    }

    /// Whether it is part of a question about the compiler, or of what a program of the target does.
    pub(super) fn is_trial(&self, place: Place) -> bool {
        let mut ancestors = self.ancestors(place).map(|it| &self.nodes[it]);
        ancestors.any(|it| it.is_targets() || it.is_called(&CONFIGURERS) && !it.has_failed())
    }

    /// Whether it wrote, and something went to its standard error where the user sees that.
    fn has_complained(&self, node: &Node) -> bool {
        node.wrote.is_some_and(|bytes| bytes > 0)
            && match self.channels.iter().position(|it| *it == node.streams[2]) {
                Some(channel) => !node.printed[channel].is_empty(),
                None => self.is_shown(&node.streams[2]),
            }
    }

    /// Whether a compile was tried again with other options, and then succeeded.
    fn is_redone(&self, place: Place) -> bool {
        let task = self.nodes[place].task;
        task.is_some()
            && self.nodes[place + 1..]
                .iter()
                .any(|it| it.task == task && it.end.is_some_and(End::is_success))
    }

    /// Whether a comparison is that of `cmp new old || mv new old`.
    pub(super) fn replaces_if_changed(&self, place: Place) -> bool {
        let next = self.nodes[place + 1..].iter().find(|it| it.parent == self.nodes[place].parent);
        next.is_some_and(|it| it.is_called(&["mv", "cp", "install"]))
    }

    fn is_in_tidying(&self, place: Place) -> bool {
        self.ancestors(place).any(|it| self.nodes[it].purpose.is_tidying)
    }

    /// How the target's programs ended, of those that failed with a reader still there.
    pub fn failed_endings(&self) -> Vec<String> {
        let failed = self
            .nodes
            .iter()
            .filter(|it| it.has_failed() && !it.lost_its_reader && it.is_targets());
        let mut endings = Vec::from_iter(failed.filter_map(|it| Some(it.end?.to_string())));
        endings.sort();
        endings
    }

    /// Whether a child of one of the target's programs could not start a command.
    pub fn has_child_that_missed(&self) -> bool {
        let missed = |end| matches!(end, End::Exited(code) if CANNOT_START.contains(&code));
        self.nodes.iter().any(|it| it.role == Role::Child && it.end.is_some_and(missed))
    }

    fn is_in_harness(&self, place: Place) -> bool {
        let mut ancestors = self.ancestors(place).map(|it| &self.nodes[it]);
        ancestors.any(|it| it.is_called(&HARNESSES) && it.end.is_some_and(End::is_success))
    }

    /// Whether what it prints is a test's output to a test driver.
    pub(super) fn prints_to_harness(&self, place: Place) -> bool {
        let is_test = |&it: &Place| {
            self.nodes[it].parent.is_some_and(|it| self.nodes[it].is_called(&["ctest"]))
        };
        let mut tests = [place].into_iter().chain(self.ancestors(place)).filter(is_test);
        tests.any(|test| self.nodes[test].streams[1] == self.nodes[place].streams[1])
    }

    /// For each child of the command, in order: a sentence on each program below it that failed.
    pub fn failures_within_children(&self) -> Vec<Vec<String>> {
        let mut children = BTreeMap::from_iter(
            self.places()
                .filter(|(_, it)| it.parent == Some(0))
                .map(|(place, _)| (place, Vec::new())),
        );
        for (place, node) in self.places().filter(|(_, it)| it.is_targets() && !it.lost_its_reader)
        {
            let child = self.ancestors(place).find(|it| children.contains_key(it));
            if let Some((child, end)) = child.zip(
                node.end
                    .filter(|it| !it.is_success() && !node.kin_signals.contains(&libc::SIGTERM)),
            ) {
                children
                    .entry(child)
                    .or_default()
                    .push(format!("`{}` ended with {end}", node.name()));
            }
        }
        children.into_values().collect()
    }

    /// A program of the target that had not ended when its line did.
    pub fn left_running(&self) -> Option<&str> {
        let mut running = self.nodes.iter().filter(|it| it.is_targets() && it.end.is_none());
        running.next().map(Node::name)
    }
}
