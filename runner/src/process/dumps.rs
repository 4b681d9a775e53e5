//! Keeps crashes cheap: no core file, and no dump helper.
//!
//! A core limit of 1 is too small for a file, and is the one value at which Linux starts no piped
//! helper. It does nothing about a socket handler: only a process that clears its own dumpable flag
//! avoids that, as our guests do and users' programs do not.

use super::sys;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::fs;
use std::path::Path;

const LIMIT: Option<u64> = Some(1);

/// Puts the limit on the runner itself, which aborts when it is refused memory.
pub(super) fn limit() {
    // Only root can raise a hard limit of 0, which is no reason not to run.
    let _ = setrlimit(Resource::Core, Rlimit { current: LIMIT, maximum: LIMIT });
}

/// Puts the limit on the calling thread, for its children to inherit, and says whether they are
/// also kept from changing it, as QEMU 10 does just before it dies.
///
/// Doing this in each child would need `fork`, which copies the runner's page tables and then
/// faults on all its heap. Inheritance lets `posix_spawn` do the work.
pub(super) fn forbid() -> bool {
    thread_local! {
        static FROZEN: bool = {
            limit();
            sys::freeze_core_limit().is_ok()
        };
    }
    FROZEN.with(|frozen| *frozen)
}

/// What this machine does when a child crashes.
#[derive(Clone, Debug)]
pub struct CoreDumps {
    /// The kernel's `core_pattern`.
    pub pattern: String,
    pub handler: Handler,
    /// Whether children start with a core limit of 1.
    pub limited: bool,
    /// Whether they are kept from changing it.
    pub frozen: bool,
}

/// Where `core_pattern` sends a dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handler {
    File,
    Pipe,
    Socket,
}

impl CoreDumps {
    pub fn here() -> Self {
        let pattern = fs::read_to_string("/proc/sys/kernel/core_pattern")
            .map_or_else(|_| "unknown".to_owned(), |text| text.trim_end().to_owned());
        let handler = match pattern.chars().next() {
            Some('|') => Handler::Pipe,
            Some('@') => Handler::Socket,
            _ => Handler::File,
        };
        let frozen = forbid();
        Self { pattern, handler, limited: getrlimit(Resource::Core).current == LIMIT, frozen }
    }
}

/// Removes from `directory` the `qemu_*.core` files that QEMU begins for a crashed program and the
/// limit cuts to one byte. A real core is longer, and stays.
///
/// [`Monitor::run`](super::Monitor::run) does this for the directory that a child starts in.
pub fn remove_emulator_cores(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.as_encoded_bytes();
        if name.starts_with(b"qemu_")
            && name.ends_with(b".core")
            && entry.metadata().is_ok_and(|file| Some(file.len()) <= LIMIT)
        {
            // Another run in the same directory may have been first.
            let _ = fs::remove_file(entry.path());
        }
    }
}
