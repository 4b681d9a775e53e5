//! Runs a guest to its last case, starting it again after each hang or death.
//!
//! The first process buffers its output, so its death says only that some case from the first
//! missing one on is at fault. Later processes send each outcome at once, so there the first
//! missing case is the one. Whatever goes wrong leaves a failure on some case, or an error.

use super::stream::{Progress, Results, Stream};
use crate::engine::cranelift::guest::{Image, explain_exit};
use crate::model::{Cell, Error, Outcome, Result};
use crate::process::{End, Finished, Monitor};
use crate::target::{Launcher, Target};
use std::ops::ControlFlow;
use std::time::Duration;

/// A cell for each case of each entry. Crashes that the guest survived are not counted here.
pub fn run(
    image: &Image,
    target: &Target,
    launcher: &Launcher,
    monitor: &Monitor,
) -> Result<Vec<Vec<Cell>>> {
    let mut results = Results::new(image.shapes());
    if results.is_complete() {
        return Ok(results.finish());
    }
    // The first process's death, until a later one dies alike at a known case. The two count as one.
    let mut unexplained: Option<(u64, String, Duration)> = None;
    let mut restarted = false;
    while !results.is_complete() && !monitor.stopped(&target.name) {
        let resumed = restarted.then(|| image.resuming_at(results.count()));
        let bytes = resumed.as_deref().unwrap_or(image.bytes());
        let binary = monitor.scratch().write_executable(&target.level, bytes)?;
        let mut stream = Stream::new(image, &mut results);
        let finished = monitor.run(&launcher.command(&binary), &mut |bytes| {
            if stream.feed(bytes) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let ending = Ending::of(stream.finish(), &finished, monitor);
        if ending != Ending::OverBudget || !finished.elapsed.is_zero() {
            monitor.ran(&target.name, &finished);
        }
        if matches!(ending, Ending::NeverStarted(_) | Ending::Died(_)) {
            finished.rule_out_trouble(format_args!("the guest for {}", target.name))?;
        }
        // With no case missing, the last one takes the blame for a bad ending.
        let case = results.count() - u64::from(results.is_complete());
        match ending {
            Ending::Clean | Ending::OverBudget => break,
            Ending::NeverStarted(cause) => return Err(never_started(target, &cause, &finished)),
            Ending::Hung => {
                monitor.timed_out(&target.name);
                results.set(case, Outcome::Timeout);
            }
            Ending::Died(how) => {
                if restarted || results.is_complete() {
                    monitor.crashed(&target.name, Some(finished.elapsed));
                    unexplained.take_if(|(_, first, _)| *first == how);
                    results.set(case, Outcome::Crash(how.into()));
                } else {
                    unexplained = Some((case, how, finished.elapsed));
                }
            }
        }
        restarted = true;
    }
    if let Some((case, how, elapsed)) = unexplained {
        monitor.crashed(&target.name, Some(elapsed));
        results.set(case, Outcome::Crash(format!("{how}, at this case or a later one").into()));
    }
    Ok(results.finish())
}

#[derive(PartialEq, Eq)]
enum Ending {
    Clean,
    OverBudget,
    NeverStarted(String),
    Hung,
    Died(String),
}

impl Ending {
    fn of(progress: Progress, finished: &Finished, monitor: &Monitor) -> Self {
        let how = || match finished.end {
            End::Exited(status) => {
                explain_exit(status).map_or(finished.end.to_string(), Into::into)
            }
            end => end.to_string(),
        };
        match (progress, finished.end) {
            (Progress::Foreign(what), _) => Self::NeverStarted(what),
            (Progress::Flawed(flaw), _) => Self::Died(format!("the guest's output {flaw}")),
            (_, End::Cancelled) => Self::OverBudget,
            (Progress::NotStarted, End::TimedOut) => {
                let timeout = humantime::format_duration(monitor.timeout());
                Self::NeverStarted(format!("timeout, with no output in {timeout}"))
            }
            (Progress::NotStarted, _) => Self::NeverStarted(format!("{}, with no output", how())),
            (_, End::TimedOut) => Self::Hung,
            (Progress::Ended, End::Exited(0)) => Self::Clean,
            (Progress::Running, End::Exited(0)) => {
                Self::Died("exit 0 with the guest's output cut short".into())
            }
            (Progress::Running | Progress::Ended, _) => Self::Died(how()),
        }
    }
}

fn never_started(target: &Target, cause: &str, finished: &Finished) -> Error {
    let message = format!("the guest for {} did not start: {cause}", target.name);
    Error::new(match finished.stderr.trim() {
        "" => message,
        stderr => format!("{message}\n{stderr}"),
    })
}
