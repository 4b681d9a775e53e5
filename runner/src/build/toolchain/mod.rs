//! Compilers other than Cranelift: the variables that aim them at a target, and the shell lines
//! that call them.
//!
//! A line is the user's own code, and runs with the user's rights. Nothing here checks that it
//! passes the target's feature level on to its compiler.

mod installed;
mod missing;
mod packages;
mod starter;
mod tools;
mod variables;

pub use installed::{Language, Support};
pub use packages::{Package, install_command, launcher_package};
pub use tools::{Launch, Tools, sysroot};

use crate::model::{Error, Host, Result};
use crate::process::{Command, End, Finished, Monitor, Patience, find_program};
use crate::target::{HEADER_BYTES, Launcher, Target, Unavailable};
use std::ffi::OsString;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::{TempDir, TempPath};

/// A build may take so many times `--timeout`, since a compiler is silent while it works: five
/// minutes by default.
const BUILD_TIMEOUTS: u32 = 10;

/// Address space for each process of a build. Compilers and linkers reserve far more than they use.
const BUILD_MEMORY: u64 = 32 << 30;

/// How much of a build's standard output is kept. Go lists one refusal in about 100 bytes.
const STDOUT_KEPT: usize = 4 << 20;

/// The name of `$RUN` in the toolchain's folder.
const STARTER: &str = "runner-start";

/// One target's way to build one binary, and to start it.
#[derive(Debug)]
pub struct Toolchain {
    target: Target,
    out: PathBuf,
    /// The launcher's words, with the sysroot.
    prefix: Vec<OsString>,
    address_space: Option<u64>,
    variables: Vec<(OsString, OsString)>,
    folder: TempDir,
    _starter: TempPath,
}

/// How a build ended.
#[derive(Clone, Debug)]
pub enum Built {
    /// With all that the compiler said.
    Done(String),
    /// `message` is all that the compiler said. `end` may be a timeout.
    Failed { end: End, message: String },
    /// A tool is not installed: see [`Unavailable::into_skip`].
    Missing(Unavailable),
    /// The run's budget is spent.
    Cancelled,
}

impl Toolchain {
    /// `out` is the absolute path that becomes `$OUT`. Each binary that is started may use `memory`.
    pub fn new(
        target: &Target,
        launcher: &Launcher,
        out: &Path,
        memory: Option<u64>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let Launch { words: prefix, address_space } = Launch::new(target, launcher, memory);
        let folder = monitor.scratch().folder("tools")?;
        let script = starter::script(&prefix, folder.path());
        let starter = monitor.scratch().write_executable(STARTER, &script)?;
        // Go looks on PATH for a program of the second name, to start a foreign test with.
        let env = &target.toolchain.env;
        let go = format!("go_{}_{}_exec", env["GOOS"], env["GOARCH"]);
        for name in [STARTER, &go] {
            std::os::unix::fs::symlink(&starter, folder.path().join(name))
                .map_err(|cause| Error::io("write to the temporary folder", cause))?;
        }
        let mut variables = variables::of(target, out, &folder.path().join(STARTER));
        variables.extend(
            address_space.map(|bytes| (starter::MEMORY.into(), (bytes >> 10).to_string().into())),
        );
        Ok(Self {
            target: target.clone(),
            out: out.into(),
            prefix,
            address_space,
            variables,
            folder,
            _starter: starter,
        })
    }

    pub fn out(&self) -> &Path {
        &self.out
    }

    /// The variables that lines get. Of two with one name, the later holds.
    pub fn variables(&self) -> &[(OsString, OsString)] {
        &self.variables
    }

    /// Gives lines one more variable, or another value for one.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// As [`Self::set`], but flags for Rust join those that carry the target's linker and level.
    pub fn add(&mut self, name: &str, value: &str) {
        let is_flags = matches!(name, "RUSTFLAGS" | "RUSTDOCFLAGS");
        match self.variables.iter_mut().rfind(|(own, _)| is_flags && own == name) {
            Some((_, flags)) => flags.push(format!(" {value}")),
            None => self.set(name, value),
        }
    }

    /// Runs `line` by `sh` in `dir`, with the target's variables and a build's bounds.
    pub fn shell(&self, line: &str, dir: &Path, monitor: &Monitor) -> Command {
        let patience = Patience::Total(build_timeout(monitor));
        let mut command = Command::new("/bin/sh", patience).args(["-c", line]);
        command.dir = Some(dir.into());
        command.env = self.variables.clone();
        command.memory = Some(BUILD_MEMORY);
        command
    }

    /// Runs `$OUT` on the target, however it is linked, until it is silent for the run's timeout.
    pub fn binary(&self, monitor: &Monitor) -> Command {
        let mut words = self.prefix.iter().cloned().chain([self.out.clone().into()]);
        let program = words.next().expect("the binary is a word");
        let command = Command::new(program, Patience::Silence(monitor.timeout())).args(words);
        Command { memory: self.address_space, ..command }
    }

    /// Runs a `build` line.
    pub fn build(&self, line: &str, dir: &Path, monitor: &Monitor) -> Result<Built> {
        self.build_with(&self.shell(line, dir, monitor), monitor)
    }

    /// Runs a command from [`Self::shell`] as a build.
    pub fn build_with(&self, command: &Command, monitor: &Monitor) -> Result<Built> {
        let mut stdout = Vec::new();
        let finished = monitor.run(command, &mut |bytes| {
            stdout.extend(&bytes[..bytes.len().min(STDOUT_KEPT - stdout.len())]);
            ControlFlow::Continue(())
        })?;
        self.take_starts();
        if !finished.end.is_success() {
            finished.rule_out_trouble(format_args!("a build for {}", self.target.name))?;
        }
        monitor.scratch().rule_out_full_disk(finished.end)?;
        if let Some(missing) = self.missing(&finished) {
            return Ok(Built::Missing(missing));
        }
        let message = String::from_utf8_lossy(&stdout).into_owned() + &finished.stderr;
        Ok(match finished.end {
            End::Exited(0) => Built::Done(message),
            End::Cancelled => Built::Cancelled,
            end => Built::Failed { end, message },
        })
    }

    /// Why `$OUT` cannot run on `host` as the target's code, if it cannot.
    pub fn unfit(&self, host: &Host) -> Option<String> {
        let Ok(file) = std::fs::File::open(&self.out) else {
            return Some("the build did not write a program to \"$OUT\"".to_owned());
        };
        let mut header = Vec::new();
        let is_read = file.take(HEADER_BYTES as u64).read_to_end(&mut header).is_ok();
        let is_script = header.starts_with(b"#!") && !matches!(host, Host::Emulated { .. });
        if !(is_script || is_read && self.target.is_code(&header)) {
            return Some(format!(
                "\"$OUT\" is no program for {}: compile with $CC or `--target $TRIPLE`, and reuse no file from another target's build",
                self.target.arch()
            ));
        }
        find_program(&self.out).is_none().then(|| "\"$OUT\" is not executable".to_owned())
    }

    /// The tool for want of which a line failed, if that is why.
    pub fn missing(&self, finished: &Finished) -> Option<Unavailable> {
        matches!(finished.end, End::Exited(1..))
            .then(|| missing::find(&self.target, &finished.stderr))?
    }

    /// Whether `$RUN` has started anything since the last call. Clears up after what it started.
    pub fn take_starts(&self) -> bool {
        starter::take_starts(self.folder.path())
    }

    /// Has `$RUN` note how each binary ends, where `command` starts it.
    pub fn noting_statuses(mut command: Command) -> Command {
        command.env.push((starter::WAITS.into(), "1".into()));
        command
    }

    /// What was noted since the last call, as a shell gives it: 139 is SIGSEGV.
    pub fn take_statuses(&self) -> Vec<i32> {
        starter::take_statuses(self.folder.path())
    }
}

/// How long a build may take.
pub fn build_timeout(monitor: &Monitor) -> Duration {
    monitor.timeout().saturating_mul(BUILD_TIMEOUTS)
}

/// Whether lines that started nothing through `$RUN` while they ran may have reached the target
/// all the same: `run` tells targets apart by name, or the build ran the target's code.
pub fn may_reach_target(build: &str, run: &str) -> bool {
    reads(run, "TARGET") || reads(run, "ARCH") || reads(build, "RUN")
}

/// Whether a shell line has `$variable` or `${variable}`.
pub fn reads(line: &str, variable: &str) -> bool {
    line.split('$').skip(1).any(|rest| {
        let after = rest.trim_start_matches('{').strip_prefix(variable);
        after.is_some_and(|after| !after.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
    })
}
