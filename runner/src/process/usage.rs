//! How much processor time and memory have been used, for `--timings`.

use super::sys;
use std::time::Duration;

pub struct Usage {
    pub own: Duration,
    /// Of the child processes that have ended, and of theirs.
    pub children: Duration,
    /// The runner's own, in bytes.
    pub peak_memory: u64,
}

impl Usage {
    pub fn so_far() -> Self {
        let time =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let [own, children] = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(sys::usage);
        Self {
            own: time(own.ru_utime) + time(own.ru_stime),
            children: time(children.ru_utime) + time(children.ru_stime),
            peak_memory: own.ru_maxrss as u64 * 1024,
        }
    }
}
