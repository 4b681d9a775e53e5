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
            peak_memory: peak_kibibytes().unwrap_or(own.ru_maxrss as u64) * 1024,
        }
    }
}

/// `getrusage` would count the peak of whatever started us, if that was higher.
fn peak_kibibytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
