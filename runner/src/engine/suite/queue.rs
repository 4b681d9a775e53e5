//! Runs jobs on `--jobs` threads, the most urgent first. A job may add others.

use crate::lang::STACK_BYTES;
use crate::model::{Error, Result};
use crate::process::spare_thread;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// No two jobs of one lane run at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    Build(usize),
    Variant(usize),
    Alone,
}

/// From the least urgent to the most. Each has the time that such a job is expected to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    Test(Duration),
    Build(Duration),
}

type Work<'a> = Box<dyn FnOnce(&Queue<'a>) -> Result<()> + Send + 'a>;

struct Job<'a> {
    urgency: Urgency,
    lane: Option<Lane>,
    work: Work<'a>,
}

#[derive(Default)]
struct State<'a> {
    /// The most urgent last.
    waiting: Vec<Job<'a>>,
    running: Vec<Option<Lane>>,
    error: Option<Error>,
}

#[derive(Default)]
pub(super) struct Queue<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
    /// So many builds may run at once, even where there are fewer threads for other jobs.
    builds: usize,
}

/// Frees a job's lane even if it panics, so that no thread waits for ever.
struct Running<'a, 'b>(&'b Queue<'a>, Option<Lane>);

impl<'a> Queue<'a> {
    /// `--jobs 1` still runs one job at a time.
    pub fn with_room_for(builds: usize) -> Self {
        Self {
            builds: if rayon::current_num_threads() > 1 { builds } else { 0 },
            ..Self::default()
        }
    }

    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(
        &self,
        urgency: Urgency,
        lane: Option<Lane>,
        work: impl FnOnce(&Self) -> Result<()> + Send + 'a,
    ) {
        let waiting = &mut self.state().waiting;
        let place = waiting.partition_point(|job| job.urgency < urgency);
        waiting.insert(place, Job { urgency, lane, work: Box::new(work) });
        self.changed.notify_all();
    }

    /// Works until no job is left. After an error none starts.
    pub fn finish(self) -> Result<()> {
        if self.state().waiting.is_empty() {
            return Ok(());
        }
        let jobs = rayon::current_num_threads();
        std::thread::scope(|scope| {
            for room in (1..jobs.max(self.builds)).map_while(|_| spare_thread()) {
                let work = || (self.work(jobs), room).0;
                // Where there is no room for another thread, those that there are do its share.
                drop(std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work));
            }
            self.work(jobs);
        });
        self.state().error.take().map_or(Ok(()), Err)
    }

    fn work(&self, jobs: usize) {
        while let Some(job) = self.next(jobs) {
            let _running = Running(self, job.lane);
            if let Err(error) = (job.work)(self) {
                self.state().error.get_or_insert(error);
            }
        }
    }

    fn next(&self, jobs: usize) -> Option<Job<'a>> {
        let mut state = self.state();
        while state.error.is_none() && !(state.waiting.is_empty() && state.running.is_empty()) {
            let is_free = |job: &Job| {
                (state.running.len() < jobs || matches!(job.urgency, Urgency::Build(_)))
                    && (job.lane.is_none() || !state.running.contains(&job.lane))
            };
            if let Some(place) = state.waiting.iter().rposition(is_free) {
                let job = state.waiting.remove(place);
                state.running.push(job.lane);
                return Some(job);
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }
}

impl Drop for Running<'_, '_> {
    fn drop(&mut self) {
        let running = &mut self.0.state().running;
        let place = running.iter().position(|lane| *lane == self.1);
        running.swap_remove(place.expect("the job is running"));
        self.0.changed.notify_all();
    }
}
