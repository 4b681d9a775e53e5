//! Runs a guest, and reads how each of its processes ended.

use super::stream::{Progress, Results, Stream};
use crate::engine::cranelift::guest::{Image, explain_exit};
use crate::engine::restart::{self, Ending, Protocol};
use crate::model::{Cell, Error, Outcome, Result};
use crate::process::{End, Finished, Monitor};
use crate::target::{Launcher, Target};
use std::ops::ControlFlow;

/// A cell for each case of each entry. Crashes that the guest survived are not counted here.
pub fn run(
    image: &Image,
    target: &Target,
    launcher: &Launcher,
    monitor: &Monitor,
) -> Result<Vec<Vec<Cell>>> {
    let mut guest =
        Guest { image, target, launcher, monitor, results: Results::new(image.outputs()) };
    if !guest.is_complete() {
        restart::run(&mut guest, &target.name, monitor)?;
    }
    Ok(guest.results.finish())
}

struct Guest<'a> {
    image: &'a Image,
    target: &'a Target,
    launcher: &'a Launcher,
    monitor: &'a Monitor,
    results: Results<'a>,
}

impl Protocol for Guest<'_> {
    fn resume(&mut self, is_first: bool) -> Result<(Ending, Finished)> {
        let Self { image, target, launcher, monitor, .. } = *self;
        let resumed = (!is_first).then(|| image.resuming_at(self.results.count()));
        let bytes = resumed.as_deref().unwrap_or(image.bytes());
        let binary = monitor.scratch().write_executable(&target.level, bytes)?;
        let mut stream = Stream::new(image, &mut self.results);
        let finished = monitor.run(&launcher.command(&binary), &mut |bytes| {
            if stream.feed(bytes) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;

        let how = || match finished.end {
            End::Exited(status) => {
                explain_exit(status).map_or(finished.end.to_string(), Into::into)
            }
            // A guest says nothing, so this is its emulator's failed assertion.
            End::Signalled { signal: libc::SIGABRT, .. } => restart::last_words(&finished),
            end => end.to_string(),
        };
        let rule_out_trouble =
            || finished.rule_out_trouble(format_args!("the guest for {}", target.name));
        let unstarted =
            |cause: String| rule_out_trouble().and(Err(never_started(target, &cause, &finished)));
        let died = |how: String| {
            let ending = if is_first { Ending::AtSomeCase } else { Ending::AtDueCase };
            rule_out_trouble().map(|()| ending(Outcome::Crash(how.into())))
        };
        let ending = match (stream.finish(), finished.end) {
            (Progress::Foreign(what), _) => unstarted(what),
            (Progress::Flawed(flaw), _) => died(format!("the guest's output {flaw}")),
            (_, End::Cancelled) => Ok(Ending::OutOfBudget),
            (Progress::NotStarted, End::TimedOut) => {
                let timeout = humantime::format_duration(monitor.timeout());
                unstarted(format!("timeout, with no output in {timeout}"))
            }
            (Progress::NotStarted, _) => unstarted(format!("{}, with no output", how())),
            // A timer empties the guest's buffer, so a hang loses no outcome.
            (_, End::TimedOut) => Ok(Ending::AtDueCase(Outcome::Timeout)),
            (Progress::Ended, End::Exited(0)) => Ok(Ending::Clean),
            (Progress::Running, End::Exited(0)) => {
                died("exit 0 with the guest's output cut short".into())
            }
            (Progress::Running | Progress::Ended, _) => died(how()),
        };
        Ok((ending?, finished))
    }

    fn answered(&self) -> u64 {
        self.results.count()
    }

    fn is_complete(&self) -> bool {
        self.results.is_complete()
    }

    fn outcome(&self, case: u64) -> Option<&Outcome> {
        self.results.get(case)
    }

    fn blame(&mut self, case: u64, outcome: Outcome) -> Result<()> {
        self.results.set(case, outcome);
        Ok(())
    }

    fn are_alike(first: &Outcome, later: &Outcome) -> bool {
        first == later
    }
}

fn never_started(target: &Target, cause: &str, finished: &Finished) -> Error {
    let message = format!("the guest for {} did not start: {cause}", target.name);
    Error::new(match finished.stderr.trim() {
        "" => message,
        stderr => format!("{message}\n{stderr}"),
    })
}
