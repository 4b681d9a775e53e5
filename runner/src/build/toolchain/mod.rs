//! Compilers other than Cranelift: the variables that aim them at a target, and the shell lines
//! that call them.
//!
//! A line is the user's own code, and runs with the user's rights. Nothing here checks that it
//! passes the target's feature level on to its compiler.

mod installed;
mod missing;
mod variables;

pub use installed::{Tool, tools};

use crate::model::{Error, Host, Result};
use crate::process::{Command, End, Finished, Monitor, Patience, remove_emulator_cores};
use crate::target::{Isa, Launcher, Target, Unavailable};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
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

/// The file in which `$RUN` notes the working folder of each binary that it starts.
const STARTS: &str = "starts";

/// The variable from which `$RUN` takes a limit on address space, in KiB.
const MEMORY_VARIABLE: &str = "RUNNER_MEMORY_KIB";

/// One target's way to build one binary, and to start it.
#[derive(Debug)]
pub struct Toolchain {
    target: Target,
    out: PathBuf,
    /// The launcher's words, with the sysroot.
    prefix: Vec<OsString>,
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
    /// `out` is the absolute path that becomes `$OUT`.
    pub fn new(
        target: &Target,
        launcher: &Launcher,
        out: &Path,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut prefix = launcher.prefix();
        if matches!(launcher.host, Host::Emulated { .. }) && Isa::host() != Some(target.isa) {
            prefix.extend(
                installed::sysroot(target).into_iter().flat_map(|root| ["-L".into(), root.into()]),
            );
        }
        let folder = monitor.scratch().folder("tools")?;
        let script = starter(&prefix, &folder.path().join(STARTS));
        let starter = monitor.scratch().write_executable(STARTER, &script)?;
        // Go looks on PATH for a program of the second name, to start a foreign test with.
        let go = target.toolchain.env.get("GOARCH").map(|arch| format!("go_linux_{arch}_exec"));
        for name in std::iter::once(STARTER).chain(go.as_deref()) {
            std::os::unix::fs::symlink(&starter, folder.path().join(name))
                .map_err(|cause| Error::io("write to the temporary folder", cause))?;
        }
        let variables = variables::of(target, out, &folder.path().join(STARTER));
        Ok(Self {
            target: target.clone(),
            out: out.into(),
            prefix,
            variables,
            folder,
            _starter: starter,
        })
    }

    pub fn out(&self) -> &Path {
        &self.out
    }

    /// The value of one of the variables that lines get.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_os_str())
    }

    /// Gives lines one more variable, or another value for one.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// Limits the address space of each binary that a line starts through `$RUN`.
    pub fn limit_started(&mut self, bytes: u64) {
        self.set(MEMORY_VARIABLE, (bytes >> 10).to_string());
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
        Command::new(program, Patience::Silence(monitor.timeout())).args(words)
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

    /// The tool for want of which a line failed, if that is why.
    pub fn missing(&self, finished: &Finished) -> Option<Unavailable> {
        matches!(finished.end, End::Exited(1..))
            .then(|| missing::find(&self.target, &finished.stderr))?
    }

    /// Whether `$RUN` has started anything since the last call. Clears up after what it started.
    pub fn take_starts(&self) -> bool {
        let path = self.folder.path().join(STARTS);
        let Ok(starts) = std::fs::read(&path) else { return false };
        for folder in BTreeSet::from_iter(starts.split(|&byte| byte == b'\n')) {
            remove_emulator_cores(Path::new(OsStr::from_bytes(folder)));
        }
        let _ = std::fs::remove_file(path);
        true
    }
}

/// How long a build may take.
pub fn build_timeout(monitor: &Monitor) -> Duration {
    monitor.timeout().saturating_mul(BUILD_TIMEOUTS)
}

/// The script behind `$RUN`. Cargo and Go split their runner at spaces, so it has to be one word.
fn starter(prefix: &[OsString], starts: &Path) -> Vec<u8> {
    let quote = |word: &OsStr| {
        let pieces = Vec::from_iter(word.as_bytes().split(|&byte| byte == b'\''));
        [&b" '"[..], &pieces.join(&br"'\''"[..]), b"'"].concat()
    };
    let limit = format!(
        "\n[ -z \"${MEMORY_VARIABLE}\" ] || ulimit -v \"${MEMORY_VARIABLE}\" 2>/dev/null\nexec"
    );
    let mut script =
        [&b"#!/bin/sh\npwd >>"[..], &quote(starts.as_os_str()), limit.as_bytes()].concat();
    script.extend(prefix.iter().flat_map(|word| quote(word)));
    script.extend(b" \"$@\"\n");
    script
}
