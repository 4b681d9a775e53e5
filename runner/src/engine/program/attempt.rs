//! One program for one target and environment: its first run, and a second where outputs differ.

use super::ending;
use super::evidence::Evidence;
use super::instance::{self, Halt, Instance, Ran, Step, Wanted};
use super::watch::Spooling;
use crate::build::toolchain::build_timeout;
use crate::engine::Run;
use crate::judge::lines::{Output, Side};
use crate::load::{ProgramTest, Where};
use crate::model::{Cell, Error, Outcome, Result};
use crate::process::{Command, End, Patience};
use crate::report::Activity;
use crate::target::Selected;
use crate::workplace::{Moment, SharedWrites, Watch};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What all attempts at one program share.
pub(super) struct Program<'a> {
    pub run: &'a Run<'a>,
    pub body: &'a ProgramTest,
    /// `set::test`
    pub name: String,
    pub scratch: &'a Path,
    /// Whether its variants use the same files, and so must run one at a time.
    pub takes_turns: AtomicBool,
}

/// The right to go ahead.
struct Turn(Option<File>);

impl Program<'_> {
    /// `None` if the budget runs out first.
    fn turn(&self) -> Result<Option<Turn>> {
        if !self.takes_turns.load(Relaxed) && self.body.runs == Where::InCopies {
            return Ok(Some(Turn(None)));
        }
        Ok(self.run.workplaces.turn(self.run.monitor)?.map(|lock| Turn(Some(lock))))
    }

    fn doing(&self, target: &str, phase: &str) -> Option<Activity<'_>> {
        self.run.progress.as_ref().map(|it| it.begin(format!("{target}: {phase} {}", self.name)))
    }

    /// Runs the `claim` line on the host and gives the file of its lines, unless the budget ends it.
    pub fn claim(&self, line: &str) -> Result<Option<PathBuf>> {
        let Self { run, body, .. } = self;
        let Some(_turn) = self.turn()? else { return Ok(None) };
        let _doing = self.doing("host", "running the claim of");
        let home =
            run.workplaces.plain(&instance::project(body), instance::placing(body), run.monitor)?;
        let patience = Patience::Total(build_timeout(run.monitor));
        let mut command =
            Command::new("/bin/sh", patience).args(["-ec", line, "sh"]).args(&body.args);
        command.dir = Some(home.place_of(&body.folder));
        command.env = body.env.iter().map(|(name, value)| (name.into(), value.into())).collect();
        command.stdin = body.stdin.clone();
        command.memory = body.memory;
        let lines = self.scratch.join("claim");
        let spooling = Spooling { body, home: &home, lines: &lines, earlier: None };
        let (watched, ()) = spooling.watch(command, run.monitor, |command, on_stdout| {
            Ok((run.monitor.run(command, on_stdout)?, ()))
        })?;
        match watched.finished.end {
            End::Exited(0) => Ok(Some(lines)),
            End::Cancelled if watched.excess.is_none() => Ok(None),
            end => Err(Error::new(format!(
                "{}: its `claim` line ended with {}, so there is nothing to check against\n{}",
                self.name,
                ending::name(end, &watched),
                watched.finished.stderr.trim_end()
            ))),
        }
    }
}

pub(super) struct Attempt<'a> {
    program: &'a Program<'a>,
    pub selected: &'a Selected,
    instance: Instance<'a>,
    /// Holds what each run left.
    results: PathBuf,
    first_started: Option<Moment>,
    pub evidence: Evidence,
    pub left_out: u64,
}

impl<'a> Attempt<'a> {
    /// `place` tells it from the program's other attempts.
    pub fn new(
        program: &'a Program<'a>,
        place: usize,
        selected: &'a Selected,
        wanted: Wanted<'a, '_>,
    ) -> Result<Self> {
        let Program { run, body, .. } = *program;
        let _doing = program.doing(&selected.target.name, "copying the project of");
        Ok(Self {
            program,
            selected,
            instance: Instance::open(
                wanted,
                instance::placing(body),
                &run.workplaces,
                run.monitor,
            )?,
            results: program.scratch.join(place.to_string()),
            first_started: None,
            evidence: Evidence::default(),
            left_out: 0,
        })
    }

    /// What `--keep` keeps, of those that exist.
    pub fn products(&self) -> Vec<PathBuf> {
        let outputs = fs::read_dir(self.results.join("first")).into_iter().flatten().flatten();
        outputs
            .map(|entry| entry.path())
            .chain([self.instance.workplace.toolchain.out().to_owned()])
            .filter(|path| path.is_file())
            .collect()
    }

    pub fn first(&mut self) -> Result<Side> {
        Ok(match self.once(None, Start::AtBuild)? {
            Ok(Ran { output, evidence, started, left_out, .. }) => {
                (self.evidence, self.first_started, self.left_out) =
                    (evidence, Some(started), left_out);
                Side::Ran { first: output, again: None }
            }
            Err(Halt::Unbuilt(message)) => {
                Side::Unbuilt(Outcome::Compile(ending::from_first_error(&message).into()))
            }
            Err(Halt::Missing(missing)) => {
                let skip = missing.into_skip(&self.selected.target, self.selected.need);
                let skip =
                    skip.map_err(|error| Error::new(format!("{}: {error}", self.program.name)))?;
                Side::Absent(Cell::Skipped(skip))
            }
            Err(Halt::Cancelled | Halt::SharedWrite) => Side::Absent(Cell::NotRun),
        })
    }

    /// Runs it again, and gives what it left if that is not what it left at `first`.
    pub fn again(&mut self, first: &Output) -> Result<Option<Output>> {
        let home = &self.instance.workplace.home;
        let is_as_built = !self.program.takes_turns.load(Relaxed)
            && self.first_started.is_some_and(|started| !home.has_changed_since(started));
        let start = if is_as_built { Start::AtRun } else { Start::Afresh };
        Ok(match self.once(Some(first), start)? {
            Ok(again) if !again.output.equals(first)? => Some(again.output),
            _ => None,
        })
    }

    fn once(&mut self, earlier: Option<&Output>, start: Start) -> Step<Ran> {
        let program = self.program;
        let (monitor, target) = (program.run.monitor, &self.selected.target.name);
        let Some(turn) = program.turn()? else { return Ok(Err(Halt::Cancelled)) };
        let shared_writes = if turn.0.is_some() { SharedWrites::Allow } else { SharedWrites::Stop };
        let watch = Watch { shared_writes, ..Watch::default() };
        let results = self.results.join(if earlier.is_none() { "first" } else { "again" });
        if start == Start::Afresh {
            self.instance.workplace.refresh()?;
        }
        let built = match start {
            Start::AtRun => Ok(()),
            Start::AtBuild | Start::Afresh => {
                let _doing = program.doing(target, "building");
                self.instance.build(watch)?
            }
        };
        let _doing = program.doing(target, "running");
        let ran = built
            .map_or_else(|halt| Ok(Err(halt)), |()| self.instance.run(watch, &results, earlier))?;
        match &ran {
            Err(Halt::SharedWrite) => {
                program.takes_turns.store(true, Relaxed);
                // It may be a link to the first run's.
                let _ = fs::remove_dir_all(results);
                return self.once(earlier, Start::Afresh);
            }
            Ok(Ran { finished, .. }) => {
                monitor.ran(target, finished);
                if finished.end == End::TimedOut && program.body.run.is_none() {
                    monitor.timed_out(target);
                }
            }
            Err(_) => {}
        }
        Ok(ran)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// The workplace holds what an earlier run left.
    Afresh,
    AtBuild,
    AtRun,
}
