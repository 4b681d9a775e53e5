//! Targets, as plain data: a triple, a feature level, a toolchain, and a way to run its code.
//!
//! The levels are data under `targets/`, and what QEMU can emulate is data under `qemu/`. A CPU
//! model or a command that a user's file names is taken on trust to have that file's features.

mod arch;
mod file;
mod launcher;
mod names;
mod probe;
mod qemu;
mod select;
mod triple;
mod unavailable;
mod wasi;

pub use arch::Arch;
pub use file::TargetFile;
pub use launcher::{Emulate, Launcher};
pub use qemu::{Emulator, listed_abort};
pub use select::{DEFAULT_TARGETS, Selected, built_in, built_in_named, level_of, select};
pub use triple::{HEADER_BYTES, Libc, System, Triple};
pub use unavailable::{Need, Unavailable};

use crate::model::{Features, Flag, Host, Site};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Target {
    /// As it was written in `--targets`.
    pub name: String,
    /// The name of its file, without the extension.
    pub level: String,
    pub about: String,
    /// As Rust spells it.
    pub triple: Triple,
    /// Cranelift's settings, in the order in which they apply.
    pub flags: Vec<Flag>,
    /// What its CPU has, by the names that the files under `qemu/` use.
    pub features: Features,
    pub runs_on: RunsOn,
    pub toolchain: Toolchain,
    /// Other spellings of a built-in target's name.
    aliases: Vec<String>,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    BuiltIn,
    File,
}

impl Target {
    pub fn arch(&self) -> Arch<'_> {
        self.triple.arch()
    }

    pub fn libc(&self) -> Libc {
        self.triple.libc()
    }

    pub fn is_built_in(&self) -> bool {
        self.origin == Origin::BuiltIn
    }

    /// Whether the host's own compilers and libraries are this target's, but for the level.
    pub fn is_hosts_platform(&self) -> bool {
        self.arch().is_host() && self.triple.system() == System::Linux && self.triple.abi() == "gnu"
    }

    /// Whether a file that starts with `header` holds code for this target's ISA. See
    /// [`HEADER_BYTES`].
    pub fn is_code(&self, header: &[u8]) -> bool {
        self.triple.is_code(header)
    }

    /// This target in a report, with no compiler. Where its code cannot run, it has no host.
    pub fn site(&self, host: Option<&Host>) -> Site {
        Site {
            target: self.name.clone(),
            level: self.level.clone(),
            isa: self.arch().to_string(),
            host: host.cloned().unwrap_or(Host::Native),
            compiler: None,
            compiler_version: String::new(),
        }
    }
}

/// What runs a target's code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunsOn {
    /// The host if it can, else QEMU with the least CPU that will do, or a runtime of WebAssembly.
    Automatic,
    /// QEMU, with this `-cpu`.
    Cpu(String),
    /// A command, which gets the binary as its last argument.
    Command(Vec<String>),
}

/// How compilers other than Cranelift are told of a target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Toolchain {
    /// Debian's name for the ISA in `PREFIX-gcc` and `/usr/PREFIX`.
    pub gcc_prefix: String,
    /// Commands in place of the usual ones for the triple.
    pub cc: Option<String>,
    pub cxx: Option<String>,
    pub ar: Option<String>,
    pub linker: Option<String>,
    pub cflags: String,
    pub rustflags: String,
    /// Variables for builds: `GOARCH`, and `GOAMD64` and its kin.
    pub env: BTreeMap<String, String>,
}
