//! Keeps a search to its `--time`.
//!
//! A round through Cranelift takes a fraction of a second, and runs whole. One through another
//! compiler can take a minute, so it runs in slices, each of which should end within the time.

use crate::matrix::Settings;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A slice has at most so many times the programs of the last, whose pace may have been luck.
const GROWTH: usize = 4;

pub(super) struct Pace {
    deadline: Option<Instant>,
    /// How many builds a slice takes, if rounds are sliced.
    builds: Option<usize>,
    /// The programs of the slice that ended last, and how long they took.
    last: Mutex<Option<(usize, Duration)>>,
}

impl Pace {
    pub fn new(time: Option<Duration>, settings: &Settings) -> Self {
        let builds = settings.compilers.files.len() * settings.targets.len() * settings.opts.len();
        Self {
            deadline: time.and_then(|time| Instant::now().checked_add(time)),
            builds: time.and(Some(builds)).filter(|&builds| builds > 0),
            last: Mutex::default(),
        }
    }

    /// Of sliced rounds, no more than keep the cores busy: those after one that is cut short are lost.
    pub fn rounds_at_once(&self) -> usize {
        rayon::current_num_threads().div_ceil(self.builds.unwrap_or(1))
    }

    fn last(&self) -> Option<(usize, Duration)> {
        *self.last.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// However short the time, some program runs.
    pub fn has_time(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() < deadline) || self.last().is_none()
    }

    /// Those of a round's remaining programs to run next, unless the time is up.
    pub fn slice<'a, T>(&self, programs: &'a [T]) -> Option<&'a [T]> {
        let (Some(deadline), Some(_)) = (self.deadline, self.builds) else { return Some(programs) };
        let fitting = self.last().map_or(1, |(before, took)| {
            let left = deadline.saturating_duration_since(Instant::now());
            ((before as f64 * left.div_duration_f64(took)) as usize).clamp(1, before * GROWTH)
        });
        self.has_time().then(|| &programs[..fitting.min(programs.len())])
    }

    /// Runs so many programs, and notes their pace.
    pub fn timed<R>(&self, programs: usize, run: impl FnOnce() -> R) -> R {
        let started = Instant::now();
        let result = run();
        *self.last.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((programs, started.elapsed()));
        result
    }
}
