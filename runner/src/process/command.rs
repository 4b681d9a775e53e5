//! What to start, and how it ended.

use rustix::fs::Access;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Command {
    /// A path, which is relative to the runner's working directory, or a name to find on `PATH`.
    pub program: OsString,
    pub args: Vec<OsString>,
    /// Without one, the child works in the run's scratch directory.
    pub dir: Option<PathBuf>,
    /// Added to the runner's own variables, of which every `QEMU_*` is left out. `TMPDIR` is the
    /// scratch directory, so that the temporary files of a killed compiler go with it.
    pub env: Vec<(OsString, OsString)>,
    /// Those of the runner's own variables that the child does not get.
    pub unset: Vec<OsString>,
    pub stdin: Stdin,
    pub stderr: Stderr,
    /// Bytes of address space for each process, an emulator's own included.
    pub memory: Option<u64>,
    pub patience: Patience,
}

#[derive(Clone, Debug)]
pub enum Stdin {
    Null,
    Bytes(Arc<[u8]>),
    Path(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stderr {
    /// In [`Finished::stderr`].
    Apart,
    /// That has only its ends, and this file gets all of it.
    Copied(PathBuf),
    /// Through the same pipe as standard output, and so in the order in which both were written.
    WithStdout,
}

/// When a child is killed for taking too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// After so long with nothing on standard output. Standard error is no sign of progress.
    Silence(Duration),
    Total(Duration),
}

impl Command {
    pub fn new(program: impl Into<OsString>, patience: Patience) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            dir: None,
            env: Vec::new(),
            unset: Vec::new(),
            stdin: Stdin::Null,
            stderr: Stderr::Apart,
            memory: None,
            patience,
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub end: End,
    /// All of standard error, or its start and its end where it was long.
    pub stderr: String,
    pub elapsed: Duration,
    /// The most bytes that the child, or a descendant that it waited for, had resident. Linux
    /// starts this count at the parent's own, so it is unknown for a child smaller than the runner.
    pub peak_memory: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Signalled {
        signal: i32,
        core_dumped: bool,
    },
    /// Killed when its [`Patience`] ran out.
    TimedOut,
    /// Killed, or never started, because its reader had enough or the budget was spent.
    Cancelled,
}

impl End {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "exit {code}"),
            Self::Signalled { signal, .. } => f.write_str(&signal_name(signal)),
            Self::TimedOut => f.write_str("timeout"),
            Self::Cancelled => f.write_str("cancelled"),
        }
    }
}

/// `SIGSEGV` for 11. Linux numbers signals alike on all four ISAs.
pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), str::to_owned)
}

/// The absolute path of an executable file: `name` itself if it has a slash, else from `PATH`.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let name = name.as_ref();
    let runs = |path: &Path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    let found = if name.as_encoded_bytes().contains(&b'/') {
        Some(PathBuf::from(name)).filter(|path| runs(path))
    } else {
        let directories = std::env::var_os("PATH")?;
        std::env::split_paths(&directories)
            .map(|directory| directory.join(name))
            .find(|path| runs(path))
    };
    std::path::absolute(found?).ok()
}
