//! Tells a child that hangs from one that a busy machine keeps waiting for a core.
//!
//! The kernel counts for each thread how long it has run and how long it has stood in the queue.
//! Where it keeps no such counts, a timeout stands. Waiting for a slow disk is not seen.

use rustix::process::Pid;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

/// A child that waits gets up to so many times its limit in all.
const MOST_PATIENCE: f64 = 10.0;

/// How long a child is watched: many time slices, but little beside its limit.
const SAMPLE: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_millis(500);

/// The directory in `/proc` of each thread of a process and of its descendants.
fn threads(process: Pid) -> Vec<PathBuf> {
    let (mut open, mut found) = (vec![process.as_raw_nonzero().to_string()], Vec::new());
    while let Some(process) = open.pop() {
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten()
        {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            open.extend(children.split_whitespace().map(str::to_owned));
            found.push(thread.path());
        }
    }
    found
}

fn wants_a_core(thread: &Path) -> bool {
    let stat = fs::read_to_string(thread.join("stat")).unwrap_or_default();
    // A traced thread that has stopped is waiting for its tracer to get one.
    stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with(['R', 't']))
}

/// The nanoseconds for which each thread has run.
fn times(process: Pid) -> BTreeMap<PathBuf, u64> {
    let time = |thread: PathBuf| {
        let counts = fs::read_to_string(thread.join("schedstat")).ok()?;
        Some((thread, counts.split(' ').next()?.parse().ok()?))
    };
    threads(process).into_iter().filter_map(time).collect()
}

/// How much of a core a child gets, if it keeps asking for one and gets under half.
pub(super) fn share_of_a_core(child: Pid, limit: Duration) -> Option<f64> {
    let is_asking = || threads(child).iter().any(|thread| wants_a_core(thread));
    is_asking().then_some(())?;
    let (before, started) = (times(child), Instant::now());
    std::thread::sleep((limit / 10).clamp(*SAMPLE.start(), *SAMPLE.end()));
    let after = times(child);
    // One that has ended meanwhile, or has nothing more to ask for, must have its output read.
    if after.is_empty() || !is_asking() {
        return Some(1.0);
    }
    let ran =
        after.iter().map(|(thread, now)| now.saturating_sub(*before.get(thread).unwrap_or(&0)));
    let share = Duration::from_nanos(ran.sum()).div_duration_f64(started.elapsed());
    Some(share).filter(|&share| share < 0.5)
}

/// How much longer a child with that share needs, to have had a core for its whole limit.
pub(super) fn lost_time(share: f64, limit: Duration) -> Duration {
    let times = share.recip().min(MOST_PATIENCE) - 1.0;
    Duration::try_from_secs_f64(limit.as_secs_f64() * times).unwrap_or(Duration::MAX)
}

/// An error if even the most time that a child is given came to less than its limit.
pub(super) fn rule_out(share: f64) -> io::Result<()> {
    if share * MOST_PATIENCE >= 1.0 {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "the machine is too busy: it got {:.0}% of a core, so its timeout shows nothing. Run it when the load is lower, or raise --timeout",
        share * 100.0
    )))
}
