//! The bounds of a run, and the count of what ran within them.

use super::child::{self, Reader};
use super::trace::Observer;
use super::{Command, CoreDumps, End, Finished, Scratch, limits, remove_emulator_cores};
use crate::model::{Bound, Error, Result, Stop};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// How long a process may go without progress.
    pub timeout: Duration,
    /// How long the whole run may take.
    pub budget: Option<Duration>,
    /// How many crashes that nothing predicted a target may have and go on.
    pub crashes: Option<u64>,
}

impl Default for Bounds {
    /// The defaults that the manual states.
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), budget: None, crashes: Some(20) }
    }
}

/// Starts the processes of one run, from any thread, and keeps its bounds.
#[derive(Debug)]
pub struct Monitor {
    bounds: Bounds,
    cutoff: Option<Instant>,
    /// Whether the budget has kept anything from running.
    cut_short: AtomicBool,
    targets: Mutex<BTreeMap<String, Tally>>,
    scratch: Scratch,
}

#[derive(Debug, Default)]
struct Tally {
    runs: u64,
    slowest: Duration,
    crashes: u64,
    /// Cases that were judged to have crashed, whether or not their process died.
    crashed_cases: u64,
    crashing_runs: Vec<Duration>,
    timed_out: bool,
}

/// The most crash times that a target keeps, so that a search with no crash limit stays small.
const CRASH_TIMES_KEPT: usize = 100;

/// The most that [`Monitor::output`] keeps: far more than any tool says about itself.
const OUTPUT_KEPT: usize = 1 << 20;

impl Monitor {
    /// Starts the budget's clock.
    pub fn new(bounds: Bounds) -> Result<Self> {
        Ok(Self {
            bounds,
            cutoff: bounds.budget.and_then(|budget| Instant::now().checked_add(budget)),
            cut_short: AtomicBool::new(false),
            targets: Mutex::default(),
            scratch: Scratch::new()?,
        })
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    pub fn timeout(&self) -> Duration {
        self.bounds.timeout
    }

    /// Runs a command to its end, and hands over its standard output as it comes, in pieces of any
    /// size. `Break` cancels it. However it ends, what it wrote until then has been handed over.
    ///
    /// An error means that it could not be started or watched.
    pub fn run(&self, command: &Command, on_stdout: Reader) -> Result<Finished> {
        let _room = limits::room_for_child();
        self.run_in_room(command, on_stdout, None)
    }

    /// As [`Self::run`], while `observer` is told of every process that the command starts.
    pub fn trace(
        &self,
        command: &Command,
        on_stdout: Reader,
        observer: &mut dyn Observer,
    ) -> Result<Finished> {
        let _room = limits::room_for_traced_child();
        self.run_in_room(command, on_stdout, Some(observer))
    }

    fn run_in_room(
        &self,
        command: &Command,
        on_stdout: Reader,
        observer: Option<&mut dyn Observer>,
    ) -> Result<Finished> {
        if self.stop_if_over_budget() {
            let (stderr, elapsed) = Default::default();
            return Ok(Finished { end: End::Cancelled, stderr, elapsed, peak_memory: None });
        }
        let finished = child::run(command, self.scratch.path(), self.cutoff, on_stdout, observer)
            .map_err(|cause| {
            Error::io(format_args!("run {}", command.program.display()), cause)
        })?;
        if finished.end == End::Cancelled {
            self.stop_if_over_budget();
        }
        if let Some(directory) = &command.dir {
            remove_emulator_cores(directory);
        }
        Ok(finished)
    }

    /// Runs a command that says little, such as `--version`, and gives its standard output.
    /// One that goes on for more than a mebibyte is cancelled.
    pub fn output(&self, command: &Command) -> Result<(String, Finished)> {
        let mut stdout = Vec::new();
        let finished = self.run(command, &mut |bytes| {
            stdout.extend_from_slice(bytes);
            if stdout.len() > OUTPUT_KEPT {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        Ok((String::from_utf8_lossy(&stdout).into_owned(), finished))
    }

    /// Counts a process that ran a target's code.
    pub fn ran(&self, target: &str, finished: &Finished) {
        self.tally(target, |tally| {
            tally.runs += 1;
            tally.slowest = tally.slowest.max(finished.elapsed);
        });
    }

    /// Counts a crash that nothing predicted, with the time of its process if that died of it.
    pub fn crashed(&self, target: &str, elapsed: Option<Duration>) {
        self.tally(target, |tally| {
            tally.crashes += 1;
            if tally.crashing_runs.len() < CRASH_TIMES_KEPT {
                tally.crashing_runs.extend(elapsed);
            }
        });
    }

    /// Counts a case that was judged to have crashed. A guest survives most crashes, and a death
    /// ends as such a case too, so the two counts are each held to the limit and never added.
    pub fn case_crashed(&self, target: &str) {
        self.tally(target, |tally| tally.crashed_cases += 1);
    }

    /// Records that one of a target's processes made no progress, which also counts as a crash.
    pub fn timed_out(&self, target: &str) {
        self.tally(target, |tally| tally.timed_out = true);
        self.crashed(target, None);
    }

    /// Whether to start nothing more for this target. Ask only with work in hand, as for
    /// [`Self::stop_if_over_budget`].
    pub fn stopped(&self, target: &str) -> bool {
        self.targets().get(target).is_some_and(|tally| self.crash_bound(tally).is_some())
            || self.stop_if_over_budget()
    }

    /// Records a [`Stop`] if the budget is spent, and tells whether it is. Call it only with work in hand.
    pub fn stop_if_over_budget(&self) -> bool {
        let over = self.cutoff.is_some_and(|cutoff| Instant::now() >= cutoff);
        if over {
            self.cut_short.store(true, Ordering::Relaxed);
        }
        over
    }

    pub fn processes(&self, target: &str) -> u64 {
        self.targets().get(target).map_or(0, |tally| tally.runs)
    }

    /// The bounds that were reached: each target's in the order of their names, then the budget.
    pub fn stops(&self) -> Vec<Stop> {
        let stop = |bound, target: Option<&String>, tallies: &[&Tally]| Stop {
            bound,
            target: target.cloned(),
            runs: tallies.iter().map(|tally| tally.runs).sum(),
            slowest: tallies.iter().map(|tally| tally.slowest).max().unwrap_or_default(),
            crashing_runs: tallies.iter().flat_map(|tally| &tally.crashing_runs).copied().collect(),
            core_pattern: CoreDumps::here().pattern,
        };
        let targets = self.targets();
        let mut stops = Vec::new();
        for (target, tally) in targets.iter() {
            let timeout = tally.timed_out.then_some(Bound::Timeout(self.bounds.timeout));
            let bounds = timeout.into_iter().chain(self.crash_bound(tally));
            stops.extend(bounds.map(|bound| stop(bound, Some(target), &[tally])));
        }
        if let Some(budget) = self.bounds.budget.filter(|_| self.cut_short.load(Ordering::Relaxed))
        {
            stops.push(stop(Bound::Budget(budget), None, &Vec::from_iter(targets.values())));
        }
        stops
    }

    fn crash_bound(&self, tally: &Tally) -> Option<Bound> {
        self.bounds
            .crashes
            .filter(|&limit| tally.crashes.max(tally.crashed_cases) > limit)
            .map(Bound::Crashes)
    }

    fn targets(&self) -> MutexGuard<'_, BTreeMap<String, Tally>> {
        self.targets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tally(&self, target: &str, change: impl FnOnce(&mut Tally)) {
        change(self.targets().entry(target.to_owned()).or_default());
    }
}
