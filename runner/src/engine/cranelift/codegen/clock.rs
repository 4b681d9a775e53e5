//! Adds up the processor time that Cranelift's compiler and inliner take, for `--timings`.

use crate::process::thread_time;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

static NANOSECONDS: AtomicU64 = AtomicU64::new(0);

static RUNNING: AtomicBool = AtomicBool::new(false);

/// The clock costs two system calls for each function, so it runs only when asked to.
pub fn start_clock() {
    RUNNING.store(true, Ordering::Relaxed);
}

pub(super) fn timed<T>(work: impl FnOnce() -> T) -> T {
    if !RUNNING.load(Ordering::Relaxed) {
        return work();
    }
    let before = thread_time();
    let result = work();
    NANOSECONDS.fetch_add((thread_time() - before).as_nanos() as u64, Ordering::Relaxed);
    result
}

pub fn time_spent() -> Duration {
    Duration::from_nanos(NANOSECONDS.load(Ordering::Relaxed))
}
