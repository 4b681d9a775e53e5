//! Tells a child that the machine let down from one that failed by itself.
//!
//! Such an end says nothing about a compiler or a target, so it leaves the run without a verdict.
//! What is not recognised here, such as a complaint in another language, stays a failure. Neither
//! is ever a pass.

use super::{End, Finished, signal_name};
use crate::model::{Error, Result};
use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGXCPU, SIGXFSZ};
use rustix::process::{Resource, getrlimit};
use std::fmt::Display;

/// Signals that no instruction raises: they come from a person, a supervisor or a limit.
const OUTSIDE: [i32; 6] = [SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGXCPU, SIGXFSZ];

/// A shell exits with this plus the signal that ended its command.
pub const SHELL_OFFSET: i32 = 128;

/// In lower case, the C library's words for a spent resource, which Go shares; then how gcc, its
/// linker driver, clang, Cargo and Go report a child of theirs that was killed.
const COMPLAINTS: [&str; 12] = [
    "no space left on device",
    "disk quota exceeded",
    "file size limit exceeded",
    "file too large",
    "too many open files",
    "cannot fork",
    "killed signal terminated program",
    "terminated with signal 9 ",
    "unable to execute command: killed",
    "(signal: 9, sigkill",
    "signal: killed",
    // A runner that `qualify` started.
    "the machine is too busy",
];

/// These count only under the user's own `ulimit -v`. Otherwise a child that is refused memory has
/// passed the generous limit that we gave it.
const MEMORY_COMPLAINTS: [&str; 5] = [
    "cannot allocate memory",
    "out of memory",
    "memory exhausted",
    "failed to allocate",
    "memory allocation of",
];

impl Finished {
    /// For a child that did not end as it should: an error if it was not at fault. `who` names it.
    /// The child may be a shell, which exits with a code for its command's signal.
    pub fn rule_out_trouble(&self, who: impl Display) -> Result<()> {
        let signal = match self.end {
            End::Signalled { signal, .. } => Some(signal),
            End::Exited(code) => Some(code - SHELL_OFFSET),
            End::TimedOut | End::Cancelled => None,
        };
        self.rule_out_trouble_with(signal, who)
    }

    /// As [`Self::rule_out_trouble`], where tracing has shown which `signal` it got from a stranger.
    pub fn rule_out_trouble_with(&self, signal: Option<i32>, who: impl Display) -> Result<()> {
        match signal.and_then(outside_signal).or_else(|| complaint(self)) {
            Some(what) => Err(Error::new(format!("{who} {what}"))),
            None => Ok(()),
        }
    }
}

fn outside_signal(signal: i32) -> Option<String> {
    let cause = match signal {
        SIGKILL => "; the machine may be short of memory, for which a lower --jobs helps",
        SIGXCPU => ", at the limit of `ulimit -t`",
        SIGXFSZ => ", at the limit of `ulimit -f`",
        _ => "",
    };
    OUTSIDE
        .contains(&signal)
        .then(|| format!("was killed from outside by {}{cause}", signal_name(signal)))
}

fn complaint(finished: &Finished) -> Option<String> {
    let is_capped = getrlimit(Resource::As).current.is_some();
    let known = || COMPLAINTS.iter().chain(MEMORY_COMPLAINTS.iter().filter(|_| is_capped));
    let line = finished.stderr.lines().find(|line| {
        let line = line.to_ascii_lowercase();
        known().any(|words| line.contains(words))
    })?;
    Some(format!("ran out of something on this machine: {}", line.trim()))
}
