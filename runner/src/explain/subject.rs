//! What is explained: one variant of a program, which can be built and run again with changes.

use crate::model::{Error, Variant};
use crate::process::trace::Exec;
use crate::target::{HEADER_BYTES, Target};
use crate::workplace::Workplace;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub trait Subject: Send {
    fn copy(&self) -> &Copy;

    /// Turns to another of its tests, if it has several.
    fn choose(&mut self, _test: &str) {}

    fn build(&mut self, hook: &dyn Hook) -> Step<()>;

    /// Runs what was built last. Where one command builds and runs, it does both.
    fn run(&mut self, hook: &dyn Hook) -> Step<Printed>;
}

/// A copy of the project that is one subject's alone. Experiments edit its files.
pub struct Copy {
    pub variant: Variant,
    pub target: Target,
    pub root: PathBuf,
    /// The user's directory of which it is a copy.
    pub origin: PathBuf,
    /// What the variant printed in the run that is being explained, if that can be compared.
    pub reported: Option<Printed>,
    /// Holds the root, and whatever builds write beside it.
    home: PathBuf,
}

impl Copy {
    pub fn of(workplace: &Workplace, variant: Variant, reported: Option<Printed>) -> Step<Self> {
        let (origin, target) = (workplace.root().to_owned(), workplace.toolchain.target().clone());
        let root = workplace.home.place_of(&origin).canonicalize()?;
        Ok(Self {
            variant,
            target,
            root,
            origin,
            reported,
            home: workplace.home.path().canonicalize()?,
        })
    }

    /// What a workplace calls at each `exec`, for a hook to have its say.
    pub fn changing<'a>(&'a self, hook: &'a dyn Hook) -> impl Fn(&mut Exec) + Sync + 'a {
        move |exec| {
            if self.is_program(&exec.file) {
                exec.file = hook.program(&exec.file).unwrap_or_else(|| exec.file.clone());
            } else if let Some(args) = hook.tool(&Invocation::of(exec)) {
                exec.arguments.truncate(1);
                exec.arguments.extend(args);
            }
        }
    }

    fn is_program(&self, file: &Path) -> bool {
        let mut header = Vec::new();
        let read = |file: std::fs::File| file.take(HEADER_BYTES as u64).read_to_end(&mut header);
        file.canonicalize().is_ok_and(|file| file.starts_with(&self.home))
            && std::fs::File::open(file).and_then(read).is_ok()
            && self.target.is_code(&header)
    }
}

/// Sees, and may change, what a build or a run starts.
pub trait Hook: Sync {
    /// The arguments that a tool gets in place of its own, if they are to change.
    fn tool(&self, tool: &Invocation) -> Option<Vec<OsString>>;

    /// The file that runs in place of one of the target's programs, if another is to.
    fn program(&self, path: &Path) -> Option<PathBuf>;
}

/// A program of the host, about to start.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub program: PathBuf,
    /// Without the program's own name.
    pub args: Vec<OsString>,
    pub dir: PathBuf,
    pub env: Vec<(OsString, OsString)>,
}

impl Invocation {
    fn of(exec: &Exec) -> Self {
        let pair = |entry: &OsString| {
            let mut parts = entry.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            Some((parts.next()?.into(), parts.next()?.into()))
        };
        Self {
            program: exec.file.clone(),
            args: exec.arguments.iter().skip(1).cloned().collect(),
            dir: exec.directory.clone(),
            env: exec.variables.iter().filter_map(pair).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Printed {
    /// Of all that is compared of a run: its lines, its files and its ending.
    pub digest: blake3::Hash,
    /// A test did not pass. Runs that went wrong in different ways may then look the same.
    pub has_failed: bool,
}

impl From<blake3::Hash> for Printed {
    fn from(digest: blake3::Hash) -> Self {
        Self { digest, has_failed: false }
    }
}

/// Why an experiment has no result.
#[derive(Clone, Debug)]
pub enum Halt {
    OutOfTime,
    /// With all that the compiler said.
    Unbuilt(String),
    Trouble(Error),
}

pub type Step<T> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Trouble(error)
    }
}

impl From<std::io::Error> for Halt {
    fn from(cause: std::io::Error) -> Self {
        Self::Trouble(Error::io("use the temporary directory", cause))
    }
}
