//! Which ends of a process, and which errors of a compiler, stand for traps.

use super::spelling::Reader;
use super::{Construct, wire};
use crate::model::{Outcome, TrapReason};
use crate::process::{End, SHELL_OFFSET, signal_name};
use crate::source::yaml::{self, Text};
use regex::{Regex, RegexBuilder};

/// The signals by which a program may stop itself. A memory fault or a kill is never a trap.
const DELIBERATE: [i32; 6] =
    [libc::SIGILL, libc::SIGTRAP, libc::SIGABRT, libc::SIGFPE, libc::SIGUSR1, libc::SIGUSR2];

/// Every condition that is given has to hold.
#[derive(Clone, Debug)]
struct Trap {
    signal: Option<i32>,
    exit: Option<i32>,
    message: Option<Regex>,
    reason: Option<TrapReason>,
}

#[derive(Clone, Debug, Default)]
pub struct Traps(Vec<Trap>);

impl Traps {
    /// The trap that a process ended with, if the file lists that end.
    pub fn of_end(&self, end: End, stderr: &str) -> Option<Outcome> {
        let (signal, exit) = match end {
            End::Signalled { signal, .. } if DELIBERATE.contains(&signal) => (Some(signal), None),
            End::Exited(code) if is_deliberate(code) => (None, Some(code)),
            _ => return None,
        };
        let ends = |trap: &&Trap| {
            (trap.signal.is_none() || trap.signal == signal)
                && (trap.exit.is_none() || trap.exit == exit)
        };
        let says =
            |trap: &&Trap| trap.message.as_ref().is_none_or(|message| message.is_match(stderr));
        self.0.iter().filter(ends).find(says).map(|trap| Outcome::Trap(trap.reason))
    }

    /// The trap that a message stands for, if the file lists that message.
    pub fn of_message(&self, text: &str) -> Option<Outcome> {
        let says =
            |trap: &&Trap| trap.message.as_ref().is_some_and(|message| message.is_match(text));
        self.0.iter().find(says).map(|trap| Outcome::Trap(trap.reason))
    }
}

fn is_deliberate(exit: i32) -> bool {
    exit != 0 && ![libc::SIGSEGV, libc::SIGBUS, libc::SIGKILL].contains(&(exit - SHELL_OFFSET))
}

#[derive(Clone, Debug, Default)]
pub struct Refusals {
    /// The arms in which a case that traps has to be refused.
    pub arms: Vec<Construct>,
    /// Finds each error. Its group `line` is a line of the source.
    pub error: Option<Regex>,
    pub traps: Traps,
}

impl Reader<'_> {
    fn checked<T>(
        &mut self,
        text: &Text,
        read: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        read(text).map_err(|why| self.wrong(text, why)).ok()
    }

    pub(super) fn pattern(&mut self, text: &Text) -> Option<Regex> {
        self.checked(text, |text| {
            RegexBuilder::new(text.trim_end_matches('\n'))
                .multi_line(true)
                .build()
                .map_err(|why| why.to_string())
        })
    }

    fn reason(&mut self, text: Option<&Text>) -> Option<TrapReason> {
        self.checked(text?, |text| {
            let names = TrapReason::OF_EXPRESSIONS.map(|reason| reason.to_string());
            let reason =
                text.parse().ok().filter(|reason| TrapReason::OF_EXPRESSIONS.contains(reason));
            reason.ok_or_else(|| yaml::unknown("reason", text, names.iter().map(String::as_str)))
        })
    }

    pub(super) fn traps(&mut self, written: &[wire::Trap]) -> Traps {
        let signal = |text: &str| {
            let name = format!("SIG{}", text.to_uppercase().trim_start_matches("SIG"));
            let listed = || {
                format!(
                    "a trap's signal is one of {}; any other is a crash",
                    DELIBERATE.map(signal_name).join(", ")
                )
            };
            DELIBERATE.into_iter().find(|&signal| signal_name(signal) == name).ok_or_else(listed)
        };
        let exit = |text: &str| {
            let code = text.parse::<u8>().ok().map(i32::from).filter(|&code| is_deliberate(code));
            code.ok_or("a trap's exit code is from 1 to 255, and not a shell's 135, 137 or 139, which are crashes".to_owned())
        };
        let read = |trap: &wire::Trap| {
            match (&trap.signal, &trap.exit, &trap.message) {
                (Some(_), Some(exit), _) => {
                    self.wrong(exit, "a process has a `signal` or an `exit`, never both")
                }
                (None, None, None) => self.wrong(
                    &trap.reason.clone().unwrap_or_default(),
                    "a trap needs `signal`, `exit` or `message`",
                ),
                _ => {}
            }
            Trap {
                signal: trap.signal.as_ref().and_then(|text| self.checked(text, signal)),
                exit: trap.exit.as_ref().and_then(|text| self.checked(text, exit)),
                message: trap.message.as_ref().and_then(|text| self.pattern(text)),
                reason: self.reason(trap.reason.as_ref()),
            }
        };
        Traps(written.iter().map(read).collect())
    }

    pub(super) fn refusals(&mut self, written: &wire::Refusals) -> Refusals {
        let arm = |text: &str| {
            let arms = [Construct::Literal, Construct::Constant, Construct::Call, Construct::Mixed];
            arms.into_iter()
                .find(|&arm| <&str>::from(arm) == text)
                .ok_or_else(|| yaml::unknown("arm", text, arms.map(Into::into)))
        };
        let arms = written.arms.iter().filter_map(|text| self.checked(text, arm)).collect();
        let error = written.error.as_ref().and_then(|text| {
            let pattern = self.pattern(text)?;
            if !pattern.capture_names().any(|name| name == Some("line")) {
                self.wrong(text, r"this needs a group for the line's number: `(?<line>\d+)`");
            }
            Some(pattern)
        });
        let read = |trap: &wire::RefusedTrap| Trap {
            signal: None,
            exit: None,
            message: self.pattern(&trap.message),
            reason: self.reason(trap.reason.as_ref()),
        };
        Refusals { arms, error, traps: Traps(written.traps.iter().map(read).collect()) }
    }
}
