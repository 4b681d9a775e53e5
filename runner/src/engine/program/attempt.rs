//! One program for one target and environment: its first run, and a second where outputs differ.

use super::compared::name_of;
use super::ending;
use super::evidence::Evidence;
use super::instance::{self, Halt, Instance, Ran, Step, Wanted};
use super::leftovers::{self, Group, is_precompiled};
use crate::engine::Run;
use crate::judge::lines::{LeftOut, Output, Side};
use crate::load::{ProgramTest, Where};
use crate::model::{Cell, Error, Host, Outcome, Result};
use crate::process::End;
use crate::report::Activity;
use crate::target::{Emulate, Selected, built_in};
use crate::workplace::{Invocation, Moment, Own, SharedWrites, Transcribing, Watch};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// A trial may leave a line waiting. It gets so long, and so many times what it took before.
const TRIAL_PATIENCE: (Duration, u32) = (Duration::from_secs(5), 10);

/// What all attempts at one program share.
pub(super) struct Program<'a> {
    pub run: &'a Run<'a>,
    pub body: &'a ProgramTest,
    /// `set::test`
    pub name: String,
    pub scratch: &'a Path,
    /// Whether a wrong ending is given with its [symptoms](super::symptoms).
    pub tells_symptoms: bool,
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
        let Self { run, body, name, .. } = self;
        let Some(_turn) = self.turn()? else { return Ok(None) };
        let _doing = self.doing("host", "running the claim of");
        let host = built_in().iter().find(|target| target.is_hosts_platform());
        let target =
            host.ok_or_else(|| Error::new("a `claim` needs a host that is a built-in target"))?;
        let launcher = target.launcher(Emulate::WhenNeeded, run.monitor);
        let launcher =
            launcher.map_err(|why| Error::new(format!("cannot run a `claim`: {why}")))?;
        // It has the arguments only where it asks for them.
        let claim = ProgramTest {
            build: None,
            run: Some(format!("{line}\n# $@")),
            outputs: Vec::new(),
            files: body
                .files
                .iter()
                .filter(|it| body.directory.join(it).exists())
                .cloned()
                .collect(),
            end: End::Exited(0),
            ..ProgramTest::clone(body)
        };
        let wanted =
            Wanted { body: &claim, name, target, launcher: &launcher, environment: &Vec::new() };
        let instance =
            Instance::open(wanted, instance::placing(body), &run.workplaces, run.monitor)?;
        let why = match instance.run(Watch::default(), &self.scratch.join("claim"), None)? {
            Ok(Ran { output, .. }) => match output.ending {
                Some(Outcome::Crash(end)) => {
                    format!("ended with {end}\n{}", output.notes.join("\n"))
                }
                Some(Outcome::Timeout) => "took too long".to_owned(),
                _ => return Ok(Some(output.lines)),
            },
            Err(Halt::Unbuilt(message)) => format!("did not compile\n{message}"),
            Err(Halt::Missing(missing)) => format!("failed: {missing}"),
            Err(Halt::Cancelled | Halt::SharedWrite) => return Ok(None),
        };
        Err(Error::new(format!(
            "{name} has nothing to be checked against, since its `claim` line {}",
            why.trim_end()
        )))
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
    /// Whether its `make` could not build everything anew among the user's own products.
    pub has_unforced_make: bool,
    pub left_out: LeftOut,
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
        let mut instance =
            Instance::open(wanted, instance::placing(body), &run.workplaces, run.monitor)?;
        instance.tells_symptoms = program.tells_symptoms;
        Ok(Self {
            program,
            selected,
            instance,
            results: program.scratch.join(place.to_string()),
            first_started: None,
            has_unforced_make: false,
            evidence: Evidence::default(),
            left_out: LeftOut::default(),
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
        Ok(match self.once(Some(first), self.next_start())? {
            Ok(again) => {
                self.evidence.aside.add_run(again.evidence.aside);
                (!again.output.equals(first)?).then_some(again.output)
            }
            Err(_) => None,
        })
    }

    fn next_start(&self) -> Start {
        let home = &self.instance.workplace.home;
        let is_as_built = !self.program.takes_turns.load(Relaxed)
            && self.first_started.is_some_and(|started| !home.has_changed_since(started));
        if is_as_built { Start::AtRun } else { Start::Afresh }
    }

    pub fn host(&self) -> &Host {
        self.instance.workplace.toolchain.host()
    }

    /// Whether a trial may spoil files, since none of them can outlive the copy.
    fn is_apart(&self) -> bool {
        !self.program.takes_turns.load(Relaxed) && self.program.body.runs == Where::InCopies
    }

    /// Runs the line with all garbled that these programs write, and stops it from writing outside the copy.
    fn trial(&mut self, garbled: &[Invocation]) -> Step<Ran> {
        let _doing = self.program.doing(&self.selected.target.name, "checking what is compared of");
        let results = self.results.join("trial");
        let _ = fs::remove_dir_all(&results);
        let watch = Watch { transcribing: Transcribing::Garbling(garbled), ..kept_inside() };
        let lasted = self.evidence.aside.lasted.unwrap_or_default();
        self.instance.patience = Some(TRIAL_PATIENCE.0 + lasted * TRIAL_PATIENCE.1);
        let ran = self.instance.run(watch, &results, None);
        self.instance.patience = None;
        ran
    }

    /// Whether the line leaves something other than `first` once all that these programs write is
    /// garbled. `None` where that cannot be tried.
    pub fn garbled(&mut self, invocations: &[Invocation], first: &Output) -> Option<bool> {
        if !self.is_apart() {
            return None;
        }
        if self.next_start() == Start::Afresh {
            self.instance.workplace.refresh().ok()?;
            self.instance.build(kept_inside()).ok()?.ok()?;
        }
        match self.trial(invocations) {
            Ok(Ok(Ran { output, .. })) => Some(!output.equals(first).ok()?),
            Ok(Err(Halt::SharedWrite | Halt::Cancelled)) => None,
            Ok(Err(Halt::Unbuilt(_) | Halt::Missing(_))) | Err(_) => Some(true),
        }
    }

    /// The name of a file of the user's that the line writes if it is missing, and only then.
    pub fn cached_result(&mut self) -> Option<String> {
        let suspects = std::mem::take(&mut self.evidence.caches);
        let aside = self.instance.workplace.home.own(Own::Tmp).join("put-aside");
        // One at a time, since the line may stop at an input that is missing.
        let is_made = |place: &PathBuf| {
            if !self.is_apart() || fs::rename(place, &aside).is_err() {
                return false;
            }
            let ran = self.trial(&[]);
            let is_made = place.metadata().is_ok_and(|it| it.len() > 0);
            let _ = fs::rename(&aside, place);
            is_made && matches!(ran, Ok(Ok(ran)) if ran.evidence.aside.lasted.is_some())
        };
        name_of(&suspects.into_iter().find(is_made)?)
    }

    /// The user's files that its lines read, and may be able to make.
    pub fn possible_products(&self) -> Vec<Group> {
        let Some(unwritten) = self.evidence.unwritten.clone().filter(|_| self.is_apart()) else {
            return Vec::new();
        };
        let (workplace, monitor) = (&self.instance.workplace, self.program.run.monitor);
        let ignored = workplace.ignored_files(monitor);
        let directories =
            if ignored.is_empty() { Vec::new() } else { workplace.ignored_directories(monitor) };
        leftovers::groups(unwritten.into_iter().chain(ignored).collect(), directories)
    }

    /// Builds and runs it without these files of the user's. Gives those that it then made, if it
    /// left something other than `first`; and `None` if it made none, since they are inputs.
    pub fn stale_among(&mut self, group: &Group, first: &Output) -> Option<Vec<PathBuf>> {
        let (workplace, Group { files, directories }) = (&self.instance.workplace, group);
        workplace.refresh().ok()?;
        files.iter().try_for_each(|it| fs::remove_file(workplace.home.place_of(it))).ok()?;
        let mut places = directories.iter().map(|it| workplace.home.place_of(it));
        places.try_for_each(fs::remove_dir_all).ok()?;
        self.instance.build(kept_inside()).ok()?.ok()?;
        let Ran { output, evidence, .. } = self.trial(&[]).ok()?.ok()?;
        let workplace = &self.instance.workplace;
        let is_product = |it: &&PathBuf| is_precompiled(it) || workplace.home.place_of(it).exists();
        let made = Vec::from_iter(files.iter().filter(is_product));
        let lacks_input = made.len() < files.len() && evidence.aside.lasted.is_none();
        if made.is_empty() || lacks_input {
            return None;
        }
        let is_same = output.equals(first).ok()?;
        let names =
            made.iter().filter(|_| !is_same).flat_map(|it| it.strip_prefix(workplace.root()));
        Some(names.map(PathBuf::from).collect())
    }

    fn once(&mut self, earlier: Option<&Output>, start: Start) -> Step<Ran> {
        let program = self.program;
        let (monitor, target) = (program.run.monitor, &self.selected.target.name);
        let Some(turn) = program.turn()? else { return Ok(Err(Halt::Cancelled)) };
        let shared_writes = if turn.0.is_some() { SharedWrites::Allow } else { SharedWrites::Stop };
        let watch = Watch { shared_writes, ..Watch::default() };
        let results = self.results.join(if earlier.is_none() { "first" } else { "again" });
        // What others wrote while it waited is not its own.
        if start == Start::Afresh || turn.0.is_some() && start == Start::AtBuild {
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
        let transcribing =
            if program.body.is_silent { Transcribing::Nothing } else { Transcribing::All };
        let watch = Watch { transcribing, ..watch };
        let ran = built
            .map_or_else(|halt| Ok(Err(halt)), |()| self.instance.run(watch, &results, earlier))?;
        let has_failed = match &ran {
            Ok(ran) => matches!(ran.output.ending, Some(Outcome::Crash(_))),
            Err(halt) => matches!(halt, Halt::Unbuilt(_) | Halt::Missing(_)),
        };
        if has_failed && self.instance.workplace.stop_forcing_make() {
            self.has_unforced_make = true;
            drop(turn);
            let _ = fs::remove_dir_all(results);
            return self.once(earlier, Start::Afresh);
        }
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

fn kept_inside() -> Watch<'static> {
    Watch { shared_writes: SharedWrites::Stop, ..Watch::default() }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// The workplace holds what an earlier run left.
    Afresh,
    AtBuild,
    AtRun,
}
