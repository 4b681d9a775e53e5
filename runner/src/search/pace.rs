//! Keeps a search to its `--time`.
//!
//! A round through Cranelift takes a second or so, and runs whole if the one before it would have
//! ended in the time that is left. Any other round runs in slices, each of which should end in time.

use crate::matrix::Settings;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A slice has at most so many times the programs of the last, whose pace may have been luck.
const GROWTH: usize = 4;

/// In less time, even the first round through Cranelift may not end, if it has many targets.
const SHORT: Duration = Duration::from_secs(5);

/// A search may take longer than it was asked to by a tenth, or by this.
const LEAST_GRACE: Duration = Duration::from_secs(2);

/// The end of that is kept for confirming a finding and writing it.
const WRITING: Duration = Duration::from_millis(1500);

pub(super) struct Pace {
    deadline: Option<Instant>,
    /// How many builds a slice takes, if every round is sliced.
    builds: Option<usize>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The programs of the slice that ended last, and how long they took.
    last: Option<(usize, Duration)>,
    /// The turn that started without the time for a whole round. None follows it.
    closing: Option<u64>,
}

/// How long after its start a search of this `time` stops shrinking.
pub(super) fn shrinking_time(time: Duration) -> Duration {
    time.saturating_add(LEAST_GRACE.max(time / 10) - WRITING)
}

impl Pace {
    pub fn new(time: Option<Duration>, settings: &Settings) -> Self {
        let foreign = settings.compilers.files.len();
        let builds = match foreign {
            0 => rayon::current_num_threads(),
            _ => foreign * settings.targets.len() * settings.opts.len(),
        };
        Self {
            deadline: time.and_then(|time| Instant::now().checked_add(time)),
            builds: time.filter(|&time| foreign > 0 || time < SHORT).map(|_| builds),
            state: Mutex::default(),
        }
    }

    /// Of sliced rounds, no more than keep the cores busy: those after one that is cut short are lost.
    pub fn rounds_at_once(&self) -> usize {
        rayon::current_num_threads().div_ceil(self.builds.unwrap_or(1))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether to start a turn. They are asked about in order. However short the time, some program runs.
    pub fn admits(&self, turn: u64) -> bool {
        let mut state = self.state();
        let (Some(deadline), Some((_, took))) = (self.deadline, state.last) else { return true };
        let left = deadline.saturating_duration_since(Instant::now());
        let is_open = state.closing.is_none() && !left.is_zero();
        if is_open && self.builds.is_none() && left < took {
            state.closing = Some(turn);
        }
        is_open
    }

    /// Those of a turn's remaining programs to run next, unless the time is up.
    pub fn slice<'a, T>(&self, turn: u64, programs: &'a [T]) -> Option<&'a [T]> {
        let state = self.state();
        let is_sliced = self.builds.is_some() || state.closing == Some(turn);
        let Some(deadline) = self.deadline.filter(|_| is_sliced) else { return Some(programs) };
        let Some((before, took)) = state.last else { return programs.get(..1) };
        let left = deadline.saturating_duration_since(Instant::now());
        let fitting = (before as f64 * left.div_duration_f64(took)) as usize;
        (!left.is_zero())
            .then(|| &programs[..fitting.clamp(1, before * GROWTH).min(programs.len())])
    }

    /// Notes the pace of so many programs, with the shrinking that they led to.
    pub fn ran(&self, programs: usize, since: Instant) {
        self.state().last = Some((programs, since.elapsed()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_round_is_sliced_and_none_follows_it() {
        let hour = Duration::from_secs(3600);
        let (pace, round) = (Pace::new(Some(hour), &Settings::new(Vec::new())), [(); 1000]);
        let size = |turn| pace.admits(turn).then(|| pace.slice(turn, &round).unwrap().len());
        assert_eq!(size(0), Some(1000));
        pace.state().last = Some((1000, hour / 2));
        assert_eq!(size(1), Some(1000));
        pace.state().last = Some((1000, hour * 2));
        assert!(size(2).is_some_and(|size| size <= 500));
        assert_eq!(pace.slice(1, &round).unwrap().len(), 1000);
        assert_eq!(size(3), None);
    }
}
