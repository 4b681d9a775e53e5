//! One program in one workplace: its build, and each of its runs.

use super::compared::Compared;
use super::ending::{self, SHELL_NAME};
use super::evidence::{Evidence, Facts};
use super::watch::{Spooling, Watched};
use super::{given, symptoms};
use crate::build::toolchain::build_timeout;
use crate::engine::file_name;
use crate::judge::lines::{LeftOut, Origin, Output};
use crate::load::{Environment, ProgramTest, Where};
use crate::model::{Error, Outcome, Result};
use crate::process::{Command, End, Finished, Monitor, Patience, find_program};
use crate::target::{Launcher, System, Target, Unavailable};
use crate::workplace::{
    Allowed, Kind, Mishap, Moment, Order, Phase, Placing, Project, Seen, Sought, Watch, Workplace,
    Workplaces,
};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How much of a build's standard output is kept to show.
const BUILD_OUTPUT_KEPT: usize = 4 << 20;

/// Why a variant got no further.
pub enum Halt {
    /// With all that the compiler said.
    Unbuilt(String),
    Missing(Unavailable),
    /// The run's budget is spent.
    Cancelled,
    /// It was stopped from writing a file that all variants would share.
    SharedWrite,
}

pub type Step<T> = Result<Result<T, Halt>>;

pub struct Ran {
    pub output: Output,
    pub finished: Finished,
    pub(super) evidence: Evidence,
    pub(super) started: Moment,
    pub(super) left_out: LeftOut,
}

pub struct Instance<'a> {
    pub workplace: Workplace,
    /// How long its `run` line may take, if that is less than usual.
    pub patience: Option<Duration>,
    /// Whether a wrong ending is given with its [`symptoms`].
    pub(super) tells_symptoms: bool,
    body: &'a ProgramTest,
    /// `set::test on target`
    name: String,
    monitor: &'a Monitor,
    built: Option<Seen>,
    /// What its `build` line printed, to either stream.
    build_log: String,
    /// The variables of `for` whose values are a compiler's options, each with the first of those.
    options: Vec<(String, String)>,
    environment: Environment,
}

/// The files that a program's lines work among.
fn project(body: &ProgramTest) -> Project {
    let mut project = match &body.project {
        Some(root) => Project::at(root, &body.directory),
        None => Project::around(&body.directory),
    };
    body.files.iter().for_each(|file| project.list(&body.directory.join(file)));
    body.outputs.iter().for_each(|file| project.need_place_for(&body.directory.join(file)));
    project
}

pub(super) fn placing(body: &ProgramTest) -> Placing<'static> {
    match body.runs {
        Where::InCopies => Placing::Kept,
        Where::InPlace => Placing::InPlace,
    }
}

/// One target and environment of a program.
#[derive(Clone, Copy)]
pub struct Wanted<'a, 'b> {
    pub body: &'a ProgramTest,
    /// `set::test`
    pub name: &'b str,
    pub target: &'b Target,
    pub launcher: &'b Launcher,
    pub environment: &'b Environment,
}

impl<'a> Instance<'a> {
    pub fn open(
        Wanted { body, name, target, launcher, environment }: Wanted<'a, '_>,
        placing: Placing,
        workplaces: &Workplaces,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let order = Order {
            project: &project(body),
            placing,
            target,
            launcher,
            env: &[&body.env[..], environment].concat(),
            memory: body.memory,
            lines: &[&body.build, &body.run].map(|line| line.as_deref().unwrap_or_default()),
        };
        let workplace = workplaces.open(order, monitor)?;
        let option = |(name, value): &(String, String)| {
            let word =
                given::options_in(value).next().filter(|it| value.trim_start().starts_with(it));
            Some((name.clone(), word?.to_owned()))
        };
        let options = environment.iter().filter_map(option).collect();
        Ok(Self {
            workplace,
            patience: None,
            tells_symptoms: false,
            body,
            name: format!("{name} on {}", target.name),
            monitor,
            built: None,
            build_log: String::new(),
            options,
            environment: environment.clone(),
        })
    }

    /// The place of the set's directory.
    pub fn directory(&self) -> PathBuf {
        self.workplace.home.place_of(&self.body.directory)
    }

    fn allowed(&self, phase: Phase) -> Allowed<'a> {
        let expected = if phase == Phase::Run { self.body.end } else { End::Exited(0) };
        Allowed { phase, expected, handled: &self.body.handled }
    }

    fn shell(&self, line: &str, phase: Phase) -> Command {
        let options = if self.allowed(phase).stops_at_failure() { "-ec" } else { "-c" };
        let shell = self.workplace.toolchain.command("/bin/sh", &self.directory(), self.monitor);
        shell.args([options, line, SHELL_NAME])
    }

    fn sought_options(&self) -> Vec<&str> {
        self.options.iter().map(|(_, word)| word.as_str()).collect()
    }

    fn sought_variables(&self) -> Vec<&str> {
        self.body.env.iter().chain(&self.environment).map(|(name, _)| name.as_str()).collect()
    }

    pub fn build(&mut self, watch: Watch) -> Step<()> {
        let Some(line) = &self.body.build else { return Ok(Ok(())) };
        let (command, mut stdout) = (self.shell(line, Phase::Build), Vec::new());
        let (options, variables) = (self.sought_options(), self.sought_variables());
        let sought = Sought { options: &options, variables: &variables, arguments: &[] };
        let watch = Watch { kind: Kind::Line(Phase::Build), sought, ..watch };
        let (finished, seen) = self.workplace.run(&command, watch, self.monitor, &mut |bytes| {
            stdout.extend(&bytes[..bytes.len().min(BUILD_OUTPUT_KEPT - stdout.len())]);
            ControlFlow::Continue(())
        })?;
        if seen.shared_write.is_some() {
            return Ok(Err(Halt::SharedWrite));
        }
        let mishap = ending::mishap(&seen, &finished, self.allowed(Phase::Build));
        self.built = Some(seen);
        self.build_log = String::from_utf8_lossy(&stdout).into_owned() + &finished.stderr;
        let message = &self.build_log;
        let out = self.workplace.toolchain.out();
        Ok(Err(match mishap {
            Some(Mishap { end: End::Cancelled, .. }) => Halt::Cancelled,
            Some(Mishap { end: End::TimedOut, .. }) => return Err(self.build_stopped()),
            Some(mishap) => match self.rule_out_trouble(&mishap, &finished, message)? {
                Some(missing) => Halt::Missing(missing),
                None => self.unbuilt(&mishap, message),
            },
            None if self.body.run.is_some() || find_program(out).is_some() => return Ok(Ok(())),
            None if out.is_file() => Halt::Unbuilt("\"$OUT\" is not executable".into()),
            None => Halt::Unbuilt("the build did not write a program to \"$OUT\"".into()),
        }))
    }

    fn build_stopped(&self) -> Error {
        let limit = humantime::format_duration(build_timeout(self.monitor));
        Error::new(format!(
            "the build of {} was killed after {limit}, which is ten times --timeout. Raise --timeout",
            self.name
        ))
    }

    fn unbuilt(&self, mishap: &Mishap, message: &str) -> Halt {
        let message = self.workplace.plain_text(message);
        let who = mishap.who.as_ref().map_or("the build".to_owned(), |who| format!("`{who}`"));
        let advice = match mishap.is_compilers {
            true => ". If the line expects that, list the status under `handled`",
            false => "",
        };
        Halt::Unbuilt(match message.trim_end() {
            "" => format!("{who} ended with {}, and gave no message{advice}", mishap.end),
            _ if mishap.is_compilers && message.contains("error") => message,
            said => format!("{said}\n{who} ended with {}{advice}", mishap.end),
        })
    }

    /// An error where the code under test is not at fault, or else the tool that is missing, if any.
    fn rule_out_trouble(
        &self,
        mishap: &Mishap,
        finished: &Finished,
        said: &str,
    ) -> Result<Option<Unavailable>> {
        let signal = match mishap.end {
            End::Signalled { signal, .. } if mishap.is_from_outside => Some(signal),
            _ => None,
        };
        finished.rule_out_trouble_with(signal, &self.name)?;
        self.monitor.scratch().rule_out_full_disk(mishap.end)?;
        let home = &self.workplace.home;
        let is_missed = |cache: &&PathBuf| {
            let name = cache.file_name().unwrap_or_default().to_string_lossy();
            !home.place_of(cache).exists() && ending::misses(said, &name)
        };
        if let Some(cache) = home.left_out().iter().find(is_missed) {
            return Err(Error::new(format!(
                "{} needs {}, which a build tool made for this machine and so is not in its copy of the project. Build that in the set's `build` line, or list what is needed under `files`",
                self.name,
                cache.display()
            )));
        }
        Ok(self.workplace.toolchain.missing_by(said))
    }

    fn command(&self) -> Command {
        let (body, toolchain) = (self.body, &self.workplace.toolchain);
        let mut command = match &body.run {
            Some(line) => {
                let line = if body.trailing_args().is_empty() {
                    line.clone()
                } else {
                    format!("{} \"$@\"", line.trim_end())
                };
                let shell = self.shell(&line, Phase::Run);
                Command { patience: self.patience.map_or(shell.patience, Patience::Total), ..shell }
            }
            None => {
                let start = toolchain.command(toolchain.starter(), &self.directory(), self.monitor);
                let patience = Patience::Silence(self.monitor.timeout());
                Command { patience, ..start }.args([toolchain.out()])
            }
        };
        command.memory = command.memory.zip(body.memory).map(|(tools, own)| tools.max(own));
        command.stdin = body.stdin.clone();
        command.args(&body.args)
    }

    /// What it leaves goes into `results`, which is made. It will probably be that of `earlier`.
    pub fn run(&self, watch: Watch, results: &Path, earlier: Option<&Output>) -> Step<Ran> {
        let (body, workplace, monitor) = (self.body, &self.workplace, self.monitor);
        let places = self.clear_outputs(results)?;
        let started = workplace.home.now()?;
        let lines = results.join("stdout");
        let earlier = earlier.map(|it| &*it.lines);
        let spooling = Spooling { body, home: &workplace.home, lines: &lines, earlier };
        let kind = if body.run.is_some() { Kind::Line(Phase::Run) } else { Kind::Command };
        let (options, variables) = (self.sought_options(), self.sought_variables());
        let sought = Sought { options: &options, variables: &variables, arguments: &body.args };
        let watch = Watch { kind, sought, ..watch };
        let saved = workplace.watch_saved_files();
        let (watched, seen) = spooling.watch(self.command(), monitor, |command, on_stdout| {
            workplace.run(command, watch, monitor, on_stdout)
        })?;
        let borrowed = workplace.borrowed_file(&saved);
        let Watched { finished, .. } = &watched;
        if seen.shared_write.is_some() {
            return Ok(Err(Halt::SharedWrite));
        } else if finished.end == End::Cancelled && watched.excess.is_none() {
            return Ok(Err(Halt::Cancelled));
        }
        monitor.scratch().rule_out_full_disk(finished.end)?;

        let allowed = self.allowed(Phase::Run);
        // Where the build has run the target's programs, the line may only show their results.
        let in_build = || {
            let built = self.built.as_ref().filter(|_| !seen.has_run_own_code())?;
            built
                .mishap(End::Exited(0), Allowed { phase: Phase::Run, ..self.allowed(Phase::Build) })
                .filter(|mishap| mishap.is_programs)
        };
        let mishap = ending::mishap(&seen, finished, allowed).or_else(in_build);
        if let Some(mishap) = &mishap {
            let said = format!("{}{}", watched.tail, finished.stderr);
            let has_run = seen.programs().next().is_some();
            if mishap.end == End::TimedOut && seen.has_compiled() && !has_run {
                return Err(self.build_stopped());
            }
            match self.rule_out_trouble(mishap, finished, &said)? {
                Some(missing) if !mishap.is_programs => return Ok(Err(Halt::Missing(missing))),
                _ if mishap.is_compilers => return Ok(Err(self.unbuilt(mishap, &said))),
                _ => {}
            }
        }

        if let Some((name, _)) = body.outputs.iter().zip(&places).find(|(_, it)| it.is_dir()) {
            let why = "which is a directory: name each file";
            return Err(Error::new(format!("the `outputs` of {} list {name}, {why}", self.name)));
        }
        let written = |place: &&PathBuf| place.is_file() && started.precedes_change_of(place);
        let written = Vec::from_iter(places.iter().map(|place| Some(place).filter(written)));
        let (mut ending, notes) = ending::judge(body, mishap.as_ref(), &watched, monitor);
        let files = Vec::from_iter(written.iter().flatten().map(|it| it.as_path()));
        let facts = Facts {
            run: Compared { body, workplace, seen: &seen, watched: &watched, files },
            options: &self.options,
            environment: &self.environment,
            built: self.built.as_ref(),
            logs: [&self.build_log, &finished.stderr],
            started,
            borrowed,
            has_ended_well: matches!(ending, Outcome::Value(_)),
        };
        let evidence = facts.weigh();
        if self.tells_symptoms
            && let Outcome::Crash(how) = &mut ending
            && let Some(digest) = symptoms::of(&seen, &workplace.plain_text(&finished.stderr))
        {
            *how = format!("{how}{}{digest}", Outcome::BEFORE_SYMPTOMS).into();
        }
        let files = self.take_outputs(&written, results)?;
        let notes = notes.iter().map(|note| workplace.plain_text(note)).collect();
        // The C library of Windows ends each line with a carriage return.
        let is_windows = workplace.toolchain.target().triple.system() == System::Windows;
        let origin = if is_windows { Origin::Captured } else { Origin::Spooled };
        let output = Output { lines, origin, files, ending: Some(ending), notes };
        Ok(Ok(Ran {
            output,
            evidence,
            started,
            left_out: watched.left_out,
            finished: watched.finished,
        }))
    }

    /// The places of the output files. In a copy, none is there unless it is an input too.
    fn clear_outputs(&self, results: &Path) -> Result<Vec<PathBuf>> {
        let (body, directory) = (self.body, self.directory());
        if let Some(name) = body.files.iter().find(|name| !directory.join(name).exists()) {
            let directory = body.directory.display();
            return Err(Error::new(format!("`files` lists {name}, which is not in {directory}")));
        }
        let clear = |name: &String| {
            let place = directory.join(name);
            if !self.workplace.home.is_in_place() {
                let parent = place.parent().expect("a file is in a directory");
                fs::create_dir_all(parent)?;
                if !parent.canonicalize()?.starts_with(self.workplace.home.path()) {
                    return Err(io::Error::other(format!(
                        "a link leads {name} out of the project"
                    )));
                }
                if !body.files.contains(name) && place.symlink_metadata().is_ok() {
                    fs::remove_file(&place)?;
                }
            }
            Ok(place)
        };
        let places =
            fs::create_dir_all(results).and_then(|()| body.outputs.iter().map(clear).collect());
        places
            .map_err(|cause| Error::io(format_args!("prepare the outputs of {}", self.name), cause))
    }

    fn take_outputs(
        &self,
        written: &[Option<&PathBuf>],
        results: &Path,
    ) -> Result<Vec<Option<PathBuf>>> {
        let take = |number, name: &str, place: &PathBuf| {
            let kept = results.join(format!("{number}-{}", file_name(name)));
            let copy = || {
                let mut copy =
                    self.workplace.home.without_path(BufWriter::new(File::create(&kept)?));
                io::copy(&mut File::open(place)?, &mut copy)?;
                copy.finish()?.flush()
            };
            copy()
                .map_err(|cause| Error::io(format_args!("take {name} of {}", self.name), cause))?;
            Ok(kept)
        };
        let both = self.body.outputs.iter().zip(written).enumerate();
        both.map(|(number, (name, place))| place.map(|it| take(number, name, it)).transpose())
            .collect()
    }
}
