//! Adds up the processor time that Cranelift's compiler and inliner take, for `--timings`.

use crate::process::thread_time;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

static NANOSECONDS: AtomicU64 = AtomicU64::new(0);

pub(super) fn timed<T>(work: impl FnOnce() -> T) -> T {
    let before = thread_time();
    let result = work();
    NANOSECONDS.fetch_add((thread_time() - before).as_nanos() as u64, Ordering::Relaxed);
    result
}

pub fn time_spent() -> Duration {
    Duration::from_nanos(NANOSECONDS.load(Ordering::Relaxed))
}
