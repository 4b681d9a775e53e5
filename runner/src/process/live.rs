//! What a signal must not leave behind, and the steps that it must not cut in two.

use rustix::process::Pid;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

/// What the handler of signals has to clean up.
pub(super) struct Live {
    pub groups: Vec<Pid>,
    pub directories: Vec<PathBuf>,
}

static LIVE: Mutex<Live> = Mutex::new(Live { groups: Vec::new(), directories: Vec::new() });

/// Shared by those who make something that must not be left half made, such as a process.
static GATE: RwLock<()> = RwLock::new(());

pub(super) fn live() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a short `step`, such as writing a file and renaming it, either whole or not at all.
/// The step must not itself start a process or use a [`Scratch`](super::Scratch).
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _gate = GATE.read().unwrap_or_else(PoisonError::into_inner);
    step()
}

/// As [`uninterrupted`], and no process starts meanwhile. Every program is written so: a child
/// that started then would hold the file open until its own `exec`, and for that long running the
/// file would fail with ETXTBSY.
pub fn alone<T>(step: impl FnOnce() -> T) -> T {
    let _gate = GATE.write().unwrap_or_else(PoisonError::into_inner);
    step()
}
