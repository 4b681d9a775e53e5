//! Targets: an ISA with a feature level, and a way to run its code.
//!
//! The levels are data under `targets/`, and what QEMU can emulate is data under `qemu/`. A CPU
//! model or a command that a user's file names is taken on trust to have that file's features.

mod catch;
mod cranelift;
mod file;
mod flags;
mod isa;
mod launcher;
mod qemu;
mod select;
mod trap;

pub use catch::catch;
pub use cranelift::CRANELIFT;
pub use file::TargetFile;
pub use flags::check_flag;
pub use isa::Isa;
pub use launcher::{Emulate, Launcher, Unavailable};
pub use qemu::Emulator;
pub use select::{DEFAULT_TARGETS, Need, Selected, built_in, built_in_named, select};
pub use trap::{trap_code, trap_reason};

use crate::model::{Flag, Host, Site};
use std::collections::BTreeMap;
use target_lexicon::Triple;

#[derive(Clone, Debug)]
pub struct Target {
    /// As it was written in `--targets`.
    pub name: String,
    /// The name of its file, without the extension.
    pub level: String,
    pub about: String,
    pub isa: Isa,
    /// As Rust spells it.
    pub triple: Triple,
    /// Cranelift's settings, in the order in which they apply.
    pub flags: Vec<Flag>,
    pub machine: Machine,
    pub toolchain: Toolchain,
    /// Other spellings of a built-in target's name.
    aliases: Vec<String>,
}

impl Target {
    /// This target in a report, with no compiler. Where its code cannot run, it has no host.
    pub fn site(&self, host: Option<&Host>) -> Site {
        Site {
            target: self.name.clone(),
            level: self.level.clone(),
            isa: self.isa.to_string(),
            host: host.cloned().unwrap_or(Host::Native),
            compiler: None,
            compiler_version: String::new(),
        }
    }
}

/// What runs a target's code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Machine {
    /// The host if it can, else QEMU with the least CPU that will do.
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
    pub cflags: String,
    pub rustflags: String,
    /// Variables for builds: `GOARCH`, and `GOAMD64` and its kin.
    pub env: BTreeMap<String, String>,
}
