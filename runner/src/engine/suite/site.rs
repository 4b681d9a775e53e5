//! Starts tools and tests in a [`Place`].

use super::place::Place;
use super::terms::{Start, Title};
use crate::build::toolchain::{Built, build_timeout};
use crate::model::{Error, Result};
use crate::process::{Command, End, Finished, Monitor, Patience, Stderr, find_program};
use crate::report::{Activity, Progress};
use crate::target::Target;
use crate::workplace::{Seen, Watch, is_program_for};
use std::fmt::Display;
use std::ops::{ControlFlow, Deref};
use std::path::Path;
use std::time::Duration;

/// A build is of a whole project, so a short `--timeout` for its tests does not shorten this.
const BUILD_TIME: Duration = Duration::from_secs(3600);

/// A longer line is handed on in pieces. libtest puts all of a test's output into one.
const LINE_BYTES: usize = 128 << 20;

/// How many lines of a build's messages are kept ahead of its first error.
const LEAD_IN_LINES: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub place: &'a Place,
    pub monitor: &'a Monitor,
    pub progress: Option<&'a Progress>,
    pub watch: Watch<'a>,
    /// The one unit that has to be built, if not all.
    pub only: Option<&'a Title>,
}

impl Deref for Site<'_> {
    type Target = Place;

    fn deref(&self) -> &Place {
        self.place
    }
}

impl<'a> Site<'a> {
    pub fn target(&self) -> &'a Target {
        self.place.workplace.toolchain.target()
    }

    pub fn doing(&self, what: impl Display) -> Option<Activity<'a>> {
        Some(self.progress?.begin(format!("{}: {what}", self.target().name)))
    }

    fn command(&self, program: &Path, dir: &Path, patience: Patience) -> Command {
        Command {
            env: self.variables(),
            stderr: Stderr::WithStdout,
            // The project's own tool sets no limit either, and sanitizers could not run under one.
            memory: None,
            patience,
            ..self.workplace.toolchain.command(program, dir, self.monitor)
        }
    }

    /// One of the host's tools, in the project's directory.
    pub fn tool(&self, name: &str) -> Result<Command> {
        let missing = || Error::new(format!("the project needs `{name}`, which is not on PATH"));
        let patience = Patience::Total(build_timeout(self.monitor).max(BUILD_TIME));
        Ok(self.command(&find_program(name).ok_or_else(missing)?, &self.directory, patience))
    }

    /// One of the target's programs, which is killed when no test has moved for `--timeout`.
    pub fn program(&self, start: &Start) -> Command {
        let (starter, limit) = (self.workplace.toolchain.starter(), self.monitor.timeout());
        let mut command = self.command(&starter, &start.dir, Patience::Silence(limit));
        command.env.extend(start.env.iter().cloned());
        command.args([&start.program]).args(&start.args)
    }

    /// Refuses a program that the project's own settings have built for another machine.
    pub fn check_code(&self, program: &Path) -> Result<()> {
        if is_program_for(self.target(), program) {
            return Ok(());
        }
        Err(Error::new(format!(
            "the test program `{}` was not built for {}: the project or an argument chooses another compiler or target",
            program.file_name().unwrap_or_default().display(),
            self.target().name
        )))
    }

    /// Runs a command, and hands over each line that it prints. Bytes that are no UTF-8 are escaped.
    pub fn lines(
        &self,
        command: &Command,
        on_line: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<(Finished, Seen)> {
        let mut hand_over = |line: &mut Vec<u8>| {
            let pieces = line.utf8_chunks();
            let text = pieces.map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()));
            let flow = on_line(&String::from_iter(text));
            line.clear();
            flow
        };
        let mut line = Vec::new();
        let ran = self.workplace.run(command, self.watch, self.monitor, &mut |bytes| {
            for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
                line.extend(piece);
                if piece.ends_with(b"\n") || line.len() > LINE_BYTES {
                    hand_over(&mut line)?;
                }
            }
            ControlFlow::Continue(())
        })?;
        if !line.is_empty() {
            let _ = hand_over(&mut line);
        }
        Ok(ran)
    }

    /// Runs a command to its end, and gives all that it printed.
    pub fn output(&self, command: &Command) -> Result<(String, Finished)> {
        self.watched_output(command).map(|(text, finished, _)| (text, finished))
    }

    pub fn watched_output(&self, command: &Command) -> Result<(String, Finished, Seen)> {
        let mut text = String::new();
        let (finished, seen) = self.lines(command, &mut |line| {
            text += line;
            if text.len() > LINE_BYTES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok((text, finished, seen))
    }

    /// What became of a build that ended so, and said `message`.
    pub fn built(&self, finished: Finished, message: &str) -> Result<Built> {
        let finished = Finished { stderr: message.to_owned(), ..finished };
        Ok(match finished.end {
            End::Exited(0) => Built::Done(finished.stderr),
            End::Cancelled => Built::Cancelled,
            end => {
                finished.rule_out_trouble(format_args!("the build for {}", self.target().name))?;
                let failed = || Built::Failed { end, message: self.steady(from_error(message)) };
                self.workplace.toolchain.missing_by(message).map_or_else(failed, Built::Missing)
            }
        })
    }
}

/// A report shows the start of a message, which progress and warnings could fill.
fn from_error(message: &str) -> &str {
    let lines = Vec::from_iter(message.split_inclusive('\n'));
    let is_error = |line: &&str| {
        line.starts_with("error") || line.contains(" error: ") || line.starts_with("CMake Error")
    };
    let skipped = lines.iter().position(is_error).unwrap_or(0).saturating_sub(LEAD_IN_LINES);
    &message[lines[..skipped].iter().map(|line| line.len()).sum()..]
}
