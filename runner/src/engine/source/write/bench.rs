//! Builds a harness with a compiler's own tools, and finds out which versions it will not take.

use super::{Source, Version};
use crate::build::toolchain::{Built, Toolchain};
use crate::lang::Type;
use crate::load::compiler::{Compiler, Construct};
use crate::model::{Error, Opt, Outcome, Result};
use crate::process::{Command, End, Monitor, Patience};
use crate::target::{Launcher, RunsOn, Target, Unavailable};
use crate::workplace::is_program_for;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use tempfile::TempDir;

/// The file in which the lines of `proofs` and `checks` find all that the build said.
const LOG: &str = "build.log";

/// More of the log than this is not read. A batch's refusals take a few megabytes.
const LOG_READ: u64 = 64 << 20;

/// The lines of a compiler's message that a failure shows.
const MESSAGE_LINES: usize = 12;

/// A directory in which one compiler builds for one target at one level.
pub struct Bench<'a> {
    compiler: &'a Compiler,
    toolchain: Toolchain,
    directory: TempDir,
    monitor: &'a Monitor,
}

pub enum Attempt {
    Built,
    /// What became of the versions at these places. The others may yet build.
    Rejected(BTreeMap<usize, Outcome>),
    /// It failed, and did not say at which version.
    Failed {
        end: End,
        log: String,
    },
    Missing(Unavailable),
    Cancelled,
}

impl<'a> Bench<'a> {
    pub fn new(
        compiler: &'a Compiler,
        target: &Target,
        launcher: &Launcher,
        opt: Option<Opt>,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let directory = monitor.scratch().directory("build")?;
        let mut toolchain =
            Toolchain::new(target, launcher, &directory.path().join("harness"), None, monitor)?;
        compiler.env.iter().for_each(|(name, value)| toolchain.set(name, value));
        toolchain.set("SOURCE", &compiler.source);
        toolchain
            .set("OPT", opt.and_then(|opt| compiler.opts.get(&opt)).map_or("", String::as_str));
        toolchain.set("HERE", compiler.directory.as_deref().unwrap_or(directory.path()));
        Ok(Self { compiler, toolchain, directory, monitor })
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// The first line that the file's `version` prints, or why the compiler cannot be used.
    pub fn version(&self) -> Result<Result<String, Unavailable>> {
        let Some(line) = &self.compiler.version else { return Ok(Ok(String::new())) };
        match self.toolchain.build(line, self.directory(), self.monitor)? {
            Built::Done(said) => {
                // Reports put the compiler's name before its version.
                let line = said.lines().next().unwrap_or_default().trim();
                Ok(Ok(line
                    .strip_prefix(&format!("{} ", self.compiler.name))
                    .unwrap_or(line)
                    .to_owned()))
            }
            Built::Missing(missing) => Ok(Err(missing)),
            Built::Cancelled => Ok(Ok(String::new())),
            Built::Failed { end, message } => Err(Error::new(format!(
                "the `version` line of {} failed: {}",
                self.compiler.name,
                self.excerpt(end, &message)
            ))),
        }
    }

    /// The types that the file's `lacks` prints.
    pub fn lacking(&self) -> Result<Vec<Type>> {
        let Some(line) = &self.compiler.lacks else { return Ok(Vec::new()) };
        let (printed, finished) =
            self.monitor.output(&self.toolchain.shell(line, self.directory(), self.monitor))?;
        let types = printed.split_whitespace().map(str::parse).collect::<Result<_, _>>();
        match (finished.end, types) {
            (End::Exited(0), Ok(types)) => Ok(types),
            (End::Cancelled, _) => Ok(Vec::new()),
            // The build will say so, if it needs that tool too.
            _ if self.toolchain.missing(&finished).is_some() => Ok(Vec::new()),
            (end, _) => Err(Error::new(format!(
                "the `lacks` line of {} has to print types, such as `i128 u128`, and exit 0: {}",
                self.compiler.name,
                self.excerpt(end, &(printed + &finished.stderr))
            ))),
        }
    }

    pub fn build(&self, versions: &[&Version]) -> Result<Attempt> {
        let source = Source::new(self.compiler, versions)
            .expect("versions are checked before they are built");
        // A build that writes nothing must not leave an earlier binary to be run.
        let _ = std::fs::remove_file(self.toolchain.out());
        std::fs::write(self.directory().join(&self.compiler.source), &source.text)
            .map_err(|cause| Error::io("write to the temporary directory", cause))?;
        let line = format!(
            "(\n{}\n) >{LOG} 2>&1 || {{ status=$?; head -c 30000 {LOG} >&2; exit $status; }}",
            self.compiler.build
        );
        let end = match self.toolchain.build(&line, self.directory(), self.monitor)? {
            Built::Done(_) => return Ok(Attempt::Built),
            Built::Missing(missing) => return Ok(Attempt::Missing(missing)),
            Built::Cancelled => return Ok(Attempt::Cancelled),
            Built::Failed { end, .. } => end,
        };
        let mut log = Vec::new();
        std::fs::File::open(self.directory().join(LOG))
            .and_then(|file| file.take(LOG_READ).read_to_end(&mut log))
            .map_err(|cause| Error::io("read what the compiler said", cause))?;
        let log = String::from_utf8_lossy(&log).into_owned();

        let mut rejected = BTreeMap::new();
        for error in self.compiler.refusals.error.iter().flat_map(|error| error.captures_iter(&log))
        {
            let line = error.name("line").and_then(|line| line.as_str().parse().ok());
            let Some(place) = line.and_then(|line| source.version_at(line)) else { continue };
            let outcome = self.rejection(versions[place].arm, end, &error[0]);
            // An error that is no trap fails the version, whatever else was said of it.
            if !matches!(
                (rejected.get(&place), &outcome),
                (Some(Outcome::Compile(_)), _) | (Some(_), Outcome::Trap(_))
            ) {
                rejected.insert(place, outcome);
            }
        }
        if let ([only], true) = (versions, rejected.is_empty()) {
            rejected.insert(0, self.rejection(only.arm, end, &log));
        }
        Ok(if rejected.is_empty() {
            Attempt::Failed { end, log }
        } else {
            Attempt::Rejected(rejected)
        })
    }

    /// A compiler that was killed, or died of a signal, has refused nothing.
    fn rejection(&self, arm: Construct, end: End, message: &str) -> Outcome {
        let refusals = &self.compiler.refusals;
        let refused = refusals.arms.contains(&arm) && matches!(end, End::Exited(1..=128));
        let trap = refused.then(|| refusals.traps.of_message(message)).flatten();
        trap.unwrap_or_else(|| Outcome::Compile(self.excerpt(end, message).into()))
    }

    /// The start of a message, without the names of temporary files, which change from run to run.
    pub fn excerpt(&self, end: End, message: &str) -> String {
        let lines: Vec<_> = message.trim().lines().take(MESSAGE_LINES).collect();
        let text = lines.join("\n").replace(&format!("{}/", self.directory().display()), "");
        let scratch = regex::escape(&self.monitor.scratch().path().to_string_lossy());
        let temporary = regex::Regex::new(&format!(r"{scratch}/[^\s:]*")).expect("it is escaped");
        let text = temporary.replace_all(&text, "(a temporary file)").into_owned();
        match end {
            End::Exited(1..=128) if !text.is_empty() => text,
            _ => format!("the build ended with {end}\n{text}").trim_end().to_owned(),
        }
    }

    /// Runs a line that prints a count. `None` once the budget is spent.
    pub fn count(&self, line: &str) -> Result<Option<u64>> {
        let (printed, finished) =
            self.monitor.output(&self.toolchain.shell(line, self.directory(), self.monitor))?;
        match printed.trim().parse() {
            // `grep -c` fails when it counts nothing, so the exit code is not read.
            Ok(count) => Ok(Some(count)),
            Err(_) if finished.end == End::Cancelled => Ok(None),
            Err(_) => Err(Error::new(format!(
                "a line of {} printed no count: {line}\n{}",
                self.compiler.name, finished.stderr
            ))),
        }
    }

    /// Whether `$RUN` has started anything since the last call.
    pub fn take_starts(&self) -> bool {
        self.toolchain.take_starts()
    }

    /// Whether [`Self::harness`] is the target's own code under the target's launcher. What a
    /// user's command makes of its file, we cannot tell.
    pub fn starts_targets_code(&self) -> bool {
        let Self { compiler, toolchain, .. } = self;
        let is_users = matches!(toolchain.target().runs_on, RunsOn::Command(_));
        compiler.run.is_none() && (is_users || is_program_for(toolchain.target(), toolchain.out()))
    }

    /// Starts the harness. Arguments may be added.
    pub fn harness(&self) -> Command {
        let Some(line) = &self.compiler.run else {
            let mut command = self.toolchain.binary(self.monitor);
            command
                .env
                .extend(self.compiler.env.iter().map(|(name, value)| (name.into(), value.into())));
            return command;
        };
        // `exec` would take `NAME=value` for the program.
        let line = line.trim();
        let setter =
            if line.split(' ').next().is_some_and(|it| it.contains('=')) { "env " } else { "" };
        let shell = self.toolchain.shell(
            &format!("exec {setter}{line} \"$@\""),
            self.directory(),
            self.monitor,
        );
        Command { patience: Patience::Silence(self.monitor.timeout()), ..shell.args(["harness"]) }
    }
}
