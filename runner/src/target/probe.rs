//! Questions to the programs that run targets' code, each asked once.

use super::Unavailable;
use crate::process::{Command, End, Monitor, Patience};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

/// Answers that are each worked out once, by the first thread that asks.
#[derive(Debug)]
pub(super) struct Answers<T: 'static>(Mutex<BTreeMap<String, &'static OnceLock<T>>>);

impl<T> Answers<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, question: &str, answer: impl FnOnce() -> T) -> &'static T {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = *all.entry(question.to_owned()).or_insert_with(|| Box::leak(Box::default()));
        drop(all);
        cell.get_or_init(answer)
    }
}

/// The numbers that a version starts with, which compare as versions do.
pub(super) fn numbers(version: &str) -> Vec<u32> {
    let end = version.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(version.len());
    version[..end].split('.').map_while(|number| number.parse().ok()).collect()
}

pub(super) fn version_in(line: &str) -> Option<Vec<u32>> {
    line.split(' ').map(|word| numbers(word.trim_start_matches('v'))).find(|it| !it.is_empty())
}

/// The first line of a program's `--version`, and the version in it. One that gives none is broken.
pub(super) fn version(
    path: &Path,
    install: &str,
    monitor: &Monitor,
) -> Result<(String, Vec<u32>), Unavailable> {
    let broken = |what: String| {
        let advice = format!("Repair it or take it off PATH. {install}");
        Unavailable::broken(format!("`{} --version` {what}", path.display()), advice)
    };
    let command = Command::new(path, Patience::Total(monitor.timeout())).args(["--version"]);
    let (stdout, finished) =
        monitor.output(&command).map_err(|error| broken(format!("failed: {error}")))?;
    let line = stdout.lines().next().unwrap_or_default().trim();
    match (finished.end, version_in(line)) {
        (End::Exited(0), Some(version)) => Ok((line.to_owned(), version)),
        (End::Exited(0), None) => Err(broken("printed no version".to_owned())),
        (End::TimedOut, _) => {
            let timeout = humantime::format_duration(monitor.timeout());
            Err(broken(format!("made no progress and was killed at the timeout of {timeout}")))
        }
        (End::Cancelled, _) if monitor.stop_if_over_budget() => {
            Err(broken("did not end within the budget".into()))
        }
        (end, _) => {
            let said = finished.stderr.lines().next().map(|line| format!(": {line}"));
            Err(broken(format!("ended with {end}{}", said.unwrap_or_default())))
        }
    }
}

/// Whether this x86_64 host runs 32-bit programs, in C, C++ and Rust. Its 32-bit loader has to start,
/// which takes the kernel's help, and to find the library that needs all the others.
pub(super) fn host_runs_i686(monitor: &Monitor) -> bool {
    static RUNS: OnceLock<bool> = OnceLock::new();
    *RUNS.get_or_init(|| {
        let loader = Command::new("/lib/ld-linux.so.2", Patience::Total(monitor.timeout()));
        let listed = || monitor.output(&loader.args(["--list", "libstdc++.so.6"]));
        cfg!(target_arch = "x86_64") && listed().is_ok_and(|(_, ran)| ran.end.is_success())
    })
}
