//! How a line ended, from how each of its processes did.
//!
//! A line runs under `sh -e`, so a command that fails and does not end it stands in a pipe, in the
//! background or in a test. Only the last is in order, and only if it is a question, as `grep -q` is.

use super::level::Level;
use super::seen::{Flaw, Node, Place, Role, Seen};
use crate::process::trace::Stream;
use crate::process::{End, SHELL_OFFSET};

/// These run programs that are meant to fail, and succeed only if each ended as it was meant to.
const HARNESSES: [&str; 5] = ["rustdoc", "ctest", "meson", "cargo-nextest", "test-driver"];

/// These fail only where a step of theirs has.
const BUILD_TOOLS: [&str; 5] = ["make", "gmake", "ninja", "cargo", "go"];

/// These try compilers out, by whatever tool.
const CONFIGURERS: [&str; 4] = ["configure", "cmake", "meson", "build-script-build"];

/// Where one of these is given a program's output and fails, the output is wrong.
const COMPARERS: [&str; 6] = ["cmp", "diff", "md5sum", "sha1sum", "sha256sum", "b3sum"];

/// With `|| true`, these complain of what is as it should be already.
const TIDIERS: [&str; 5] = ["mkdir", "rm", "rmdir", "ln", "kill"];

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
}

impl Mishap {
    pub fn of_line(end: End) -> Self {
        Self { end, who: None, is_from_outside: false, is_compilers: false, is_programs: false }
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

impl Seen {
    /// `own` is the end of the line itself.
    pub fn mishap(&self, own: End, allowed: Allowed) -> Option<Mishap> {
        let failed_compiler = self.at_or_below(|it| it.role == Role::Compiler && it.has_failed());
        let failed_program = self.at_or_below(|it| it.program().is_some() && it.has_failed());
        let has_run = self.nodes.iter().any(Node::is_targets);
        let mishap = |place: Place, end| {
            let node = &self.nodes[place];
            Mishap {
                end,
                who: Some(node.names[0].clone()).filter(|name| place > 0 && !name.is_empty()),
                is_from_outside: matches!(end, End::Signalled { signal, .. } if !node.kin_signals.contains(&signal)),
                is_compilers: failed_compiler[place] && !(has_run && place == 0),
                is_programs: node.is_targets(),
            }
        };
        if self.nodes.is_empty() || matches!(own, End::TimedOut | End::Cancelled) {
            return Some(Mishap::of_line(own));
        }
        let expected = allowed.expected;
        let failures = self.places().filter_map(|(place, node)| {
            let end = node.end.filter(|&end| !end.is_success() && !allowed.handles(end))?;
            (!self.has_lost_its_reader(place, end)).then_some((place, node, end))
        });
        let failures = Vec::from_iter(failures);

        let is_stale =
            |it: &Node| it.program().is_some_and(|it| it.flaw == Some(Flaw::Level(Level::Stale)));
        let compiler = failures.iter().find(|(_, node, _)| node.role == Role::Compiler);
        if let Some(&(place, _, end)) = compiler.filter(|_| self.nodes.iter().any(is_stale)) {
            return Some(Mishap { is_compilers: true, ..mishap(place, end) });
        }
        let is_build = allowed.phase == Phase::Build;
        let program = failures.iter().find(|&&(place, node, end)| {
            let counts = node.program().is_some_and(|it| it.is_declared) || node.is_targets();
            let is_tried_out = is_build
                && (!node.is_own || self.is_question(place, node, &failed_compiler, allowed));
            counts && !is_same(expected, end) && !self.is_in_harness(place) && !is_tried_out
        });
        let command = || {
            failures.iter().find(|&&(place, node, _)| {
                let tells_of_program =
                    failed_program[place] && !is_build && (has_run || node.program().is_none());
                place > 0
                    && node.is_own
                    && !tells_of_program
                    && !self.is_question(place, node, &failed_compiler, allowed)
                    && !(own == expected
                        && !has_run
                        && !failed_compiler[place]
                        && node.end == Some(own))
            })
        };
        let ran_program = self.at_or_below(Node::is_targets);
        // A script with no `set -e`, or a loop in a recipe, goes on after these.
        let step = || {
            failures.iter().find(|&&(place, node, end)| {
                let is_tool = node.is_called(&BUILD_TOOLS)
                    && (failed_compiler[place] || ran_program[place] && !failed_program[place]);
                let is_comparison = node.is_called(&COMPARERS) && self.is_fed_by_target(place);
                (is_tool || is_comparison && !self.is_in_harness(place))
                    && !self.is_trial(place)
                    && !(place == 0 && tells(expected, end))
            })
        };
        let compiler = self.places().find(|&(place, node)| {
            let is_read = !self.channels.contains(&node.streams[2]);
            node.is_building
                && node
                    .end
                    .is_some_and(|end| !end.is_success() && !(is_read && allowed.handles(end)))
                && self.is_shown(&node.streams[2])
                && !self.is_trial(place)
                && !self.is_in_harness(place)
        });
        if let Some((place, node)) = compiler {
            return node.end.map(|end| Mishap { is_compilers: true, ..mishap(place, end) });
        }
        if let Some(&(place, _, end)) = program.or_else(command).or_else(step) {
            return Some(mishap(place, end));
        }

        let ends_so = |node: &Node| node.end.is_some_and(|end| is_same(expected, end));
        let program_ended_so = self.nodes.iter().any(|node| node.is_targets() && ends_so(node));
        let is_handled = allowed.handles(own) || self.has_lost_its_reader(0, own);
        let is_right = if expected.is_success() || program_ended_so {
            own.is_success() || tells(expected, own) || is_handled
        } else {
            // A wrapper such as `make` has a status of its own for a program that failed.
            tells(expected, own) && (failed_program[0] || !has_run && !failed_compiler[0])
        };
        let killed = || {
            failures.iter().rfind(|&&(_, node, end)| {
                node.is_own && !matches!(end, End::Exited(_)) && tells(end, own)
            })
        };
        (!is_right).then(|| match killed() {
            Some(&(place, _, end)) => mishap(place, end),
            None if tells(expected, own) && has_run => mishap(0, End::Exited(0)),
            None => mishap(0, own),
        })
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
    fn is_trial(&self, place: Place) -> bool {
        let mut ancestors = self.ancestors(place).map(|it| &self.nodes[it]);
        ancestors.any(|it| it.is_targets() || it.is_called(&CONFIGURERS) && !it.has_failed())
    }

    /// How the target's programs ended, of those that failed with a reader still there.
    pub fn failed_endings(&self) -> Vec<String> {
        let failed = self
            .nodes
            .iter()
            .filter(|it| it.is_targets() && it.has_failed() && !it.lost_its_reader);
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

    /// Whether a command that failed was only asked something: it fed no pipe, no signal ended it
    /// but the line's own, and it made no complaint. A build may shrug at any but a compiler's.
    fn is_question(
        &self,
        place: Place,
        node: &Node,
        failed_compiler: &[bool],
        allowed: Allowed,
    ) -> bool {
        let output = &node.streams[1];
        let is_piped = matches!(output, Stream::Pipe(_))
            && !self.channels.contains(output)
            && self.nodes.iter().any(|it| it.streams[0] == *output);
        // What goes to standard output with `2>&1` is a complaint too.
        let channel = self.channels.iter().position(|it| *it == node.streams[2]);
        let is_quiet = channel.is_none_or(|channel| node.printed[channel].is_empty());
        match node.end {
            Some(End::Signalled { signal, .. }) => {
                node.program().is_none()
                    && node.kin_signals.contains(&signal)
                    && [libc::SIGTERM, libc::SIGINT, libc::SIGHUP].contains(&signal)
            }
            // A subshell has the status of its last command, which speaks for itself.
            Some(End::Exited(code)) if node.role == Role::Shell => {
                !(is_piped && CANNOT_START.contains(&code))
            }
            _ if is_piped || !allowed.stops_at_failure() => false,
            _ => {
                is_quiet
                    || node.is_called(&TIDIERS)
                    || allowed.phase == Phase::Build && !failed_compiler[place]
            }
        }
    }

    /// A program of the target that had not ended when its line did.
    pub fn left_running(&self) -> Option<&str> {
        let mut running = self.nodes.iter().filter(|it| it.is_targets() && it.end.is_none());
        running.next().map(|node| node.names[0].as_str())
    }
}
