//! Ends the runner on a signal, with no process and no temporary file left.
//!
//! The handler takes the locks of [`super::live`] and never gives them back. So no other thread starts a
//! process, or reports a child that the handler killed as a crash, before the runner dies.

use super::live::{alone, live};
use super::{dumps, scratch, sys};
use crate::model::{Error, Result};
use rustix::process::{Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};
use std::sync::atomic::AtomicBool;

/// From now on Ctrl-C, SIGTERM, SIGHUP, SIGQUIT and SIGXCPU clean up, and then kill the runner
/// as usual, but with no core file.
pub fn install_interrupt_handler() -> Result<()> {
    let failed = |cause| Error::io("watch for signals", cause);
    dumps::limit();
    // With a handler, a write past `ulimit -f` is an error and not the runner's death, and the
    // kernel keeps children's statuses, which it discards if SIGCHLD came to us ignored.
    static UNREAD: AtomicBool = AtomicBool::new(false);
    let child = Some(SIGCHLD).filter(|&signal| sys::is_ignored(signal));
    for signal in [SIGXFSZ].into_iter().chain(child) {
        signal_hook::flag::register(signal, &UNREAD).map_err(failed)?;
    }
    let hangup = Some(SIGHUP).filter(|&signal| !sys::is_ignored(signal));
    let watched = [SIGINT, SIGTERM, SIGQUIT, SIGXCPU].into_iter().chain(hangup);
    let mut signals = signal_hook::iterator::Signals::new(watched).map_err(failed)?;
    let watch = move || {
        if let Some(signal) = signals.forever().next() {
            alone(|| die(signal));
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop).map_err(failed)
}

fn die(signal: i32) {
    let live = live();
    for &group in &live.groups {
        let _ = kill_process_group(group, Signal::KILL);
        let _ = waitid(WaitId::Pid(group), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
    }
    live.directories.iter().for_each(|directory| scratch::remove_tree(directory));
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}
