//! One program for one target and environment: its build, and each of its runs.

use super::ending;
use super::folder::{self, Shared, Turn};
use super::watch::{Watched, watch};
use crate::build::toolchain::{Built, Toolchain, build_timeout};
use crate::engine::Run;
use crate::judge::lines::{Origin, Output, Side};
use crate::load::{Environment, ProgramTest};
use crate::model::{Cell, Error, Host, Outcome, Result};
use crate::process::{Command, End, Patience};
use crate::target::{Launcher, Selected, Unavailable};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What all attempts at one program share.
pub(super) struct Program<'a> {
    pub run: &'a Run<'a>,
    pub body: &'a ProgramTest,
    /// `set::test`
    pub name: String,
    pub scratch: &'a Path,
}

impl Program<'_> {
    /// Runs the `claim` line on the host and gives the file of its lines, unless the budget ends it.
    pub fn claim(&self, line: &str) -> Result<Option<PathBuf>> {
        let Self { run, body, .. } = self;
        let Some(_turn) = Turn::take(&body.folder, run.monitor) else { return Ok(None) };
        let patience = Patience::Total(build_timeout(run.monitor));
        let mut command =
            Command::new("/bin/sh", patience).args(["-c", line, "sh"]).args(&body.args);
        command.dir = Some(body.folder.clone());
        command.env = body.env.iter().map(|(name, value)| (name.into(), value.into())).collect();
        command.stdin = body.stdin.clone();
        command.memory = body.memory;
        let lines = self.scratch.join("claim");
        let watched = watch(&command, &lines, body.lines.as_ref(), None, run.monitor)?;
        match watched.finished.end {
            End::Exited(0) => Ok(Some(lines)),
            End::Cancelled if watched.excess.is_none() => Ok(None),
            _ => Err(Error::new(format!(
                "{}: its `claim` line ended with {}, so there is nothing to check against\n{}",
                self.name,
                ending::name(&watched),
                watched.finished.stderr.trim_end()
            ))),
        }
    }
}

pub(super) struct Attempt<'a> {
    program: &'a Program<'a>,
    selected: &'a Selected,
    host: Host,
    toolchain: Toolchain,
    /// Holds `$OUT`, the working folder and what each run left.
    home: PathBuf,
    /// A `run` line ended well without starting anything through `$RUN`.
    never_started: bool,
    /// A run may reach into the set's own folder, as for a library that its build left there. It
    /// then follows its build within one turn.
    needs_folder: AtomicBool,
}

/// The value of a step that went well, or else what the variant has to show instead.
type Step<T> = Result<Result<T, Side>>;

impl<'a> Attempt<'a> {
    pub fn new(
        program: &'a Program<'a>,
        place: usize,
        selected: &'a Selected,
        launcher: &Launcher,
        environment: &Environment,
    ) -> Result<Self> {
        let home = program.scratch.join(place.to_string());
        for own in ["out", "tmp"] {
            fs::create_dir_all(home.join(own)).map_err(folder::unwritable)?;
        }
        let mut toolchain = Toolchain::new(
            &selected.target,
            launcher,
            &home.join("out/program"),
            program.body.memory,
            program.run.monitor,
        )?;
        toolchain.set("TMPDIR", home.join("tmp"));
        // `make`, which a script may call, would take the last variant's files for this one's.
        // Under Cargo it has a folder for each variant, and vendored code may not bear remaking.
        let lines = [&program.body.build, &program.body.run].into_iter().flatten();
        let words =
            Vec::from_iter(lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())));
        if !words.contains(&"cargo") || words.contains(&"make") || words.contains(&"gmake") {
            toolchain.set("MAKEFLAGS", "B");
        }
        for (name, value) in program.body.env.iter().chain(environment) {
            toolchain.add(name, value);
        }
        Ok(Self {
            program,
            selected,
            host: launcher.host.clone(),
            toolchain,
            home,
            never_started: false,
            needs_folder: AtomicBool::new(false),
        })
    }

    /// Its target's name, if that is not the host and the `run` line never went there.
    pub fn target_if_never_started(&self) -> Option<&str> {
        (self.never_started && self.host != Host::Native).then_some(&self.selected.target.name)
    }

    /// What `--keep` keeps, of those that exist.
    pub fn products(&self) -> Vec<PathBuf> {
        let outputs = fs::read_dir(self.home.join("first")).into_iter().flatten().flatten();
        outputs
            .map(|entry| entry.path())
            .chain([self.toolchain.out().to_owned()])
            .filter(|path| path.is_file())
            .collect()
    }

    pub fn first(&mut self) -> Result<Side> {
        Ok(match self.once(None)? {
            Ok((first, started)) => {
                self.never_started = !started && matches!(first.ending, Some(Outcome::Value(_)));
                Side::Ran { first, again: None }
            }
            Err(side) => side,
        })
    }

    /// Runs it again, and gives what it left if that is not what it left at `first`.
    pub fn again(&self, first: &Output) -> Result<Option<Output>> {
        Ok(match self.once(Some(first))? {
            Ok((again, _)) if !again.equals(first)? => Some(again),
            _ => None,
        })
    }

    /// Gives what a run left, and whether it is known to have run on the target.
    fn once(&self, earlier: Option<&Output>) -> Step<(Output, bool)> {
        let Program { run, body, .. } = *self.program;
        let is_private = body.run.is_none() || !body.files.is_empty();
        let snapshot = self.home.join("snapshot");
        let (mut turn, mut shared) = (None, None);
        // Others have used the set's folder since the first run.
        if earlier.is_none() || self.needs_folder.load(Relaxed) {
            turn = Turn::take(&body.folder, run.monitor);
            if turn.is_none() {
                return Ok(Err(Side::Absent(Cell::NotRun)));
            }
            let before = body.run.is_none().then(|| folder::stamps(body, run.monitor)).flatten();
            if let Err(side) = self.build()? {
                return Ok(Err(side));
            }
            let is_untouched = before.is_some() && before == folder::stamps(body, run.monitor);
            if is_private {
                let copied = folder::copy(body, &folder::root(body), &snapshot)?;
                shared = Shared::watch(run, body, copied.linked);
            }
            self.needs_folder.store(!is_untouched || shared.is_some(), Relaxed);
        }
        let _turn = turn.filter(|_| self.needs_folder.load(Relaxed));

        let results = self.home.join(if earlier.is_none() { "first" } else { "again" });
        fs::create_dir(&results).map_err(folder::unwritable)?;
        let dir = if is_private {
            folder::copy(body, &snapshot, &self.home.join("work"))?.dir
        } else {
            body.folder.clone()
        };
        let outputs = folder::Outputs::clear(body, &dir, is_private)?;
        let lines = results.join("stdout");
        let mut watched = watch(
            &self.command(&dir),
            &lines,
            body.lines.as_ref(),
            earlier.map(|first| &*first.lines),
            run.monitor,
        )?;
        run.monitor.scratch().rule_out_full_disk(watched.finished.end)?;
        let files = outputs.take(&results)?;
        if let Some(shared) = shared {
            shared.check(format_args!("{} on {}", self.program.name, self.selected.target.name))?;
        }
        watched.finished.end =
            ending::of_line(body, watched.finished.end, &self.toolchain.take_statuses());
        let started = self.toolchain.take_starts() || body.run.is_none();
        let target = &self.selected.target.name;
        let (ending, notes) = ending::judge(body, &watched, run.monitor);
        if ending != ending::expected(body) {
            watched.finished.rule_out_trouble(format_args!("{} on {target}", self.program.name))?;
        }
        if let Some(side) = self.instead_of_running(&watched, started)? {
            return Ok(Err(side));
        }

        run.monitor.ran(target, &watched.finished);
        if watched.finished.end == End::TimedOut && body.run.is_none() {
            run.monitor.timed_out(target);
        }
        let notes = notes.iter().map(|note| self.steady(note)).collect();
        Ok(Ok((
            Output { lines, origin: Origin::Spooled, files, ending: Some(ending), notes },
            started,
        )))
    }

    fn build(&self) -> Step<()> {
        let Program { run, body, .. } = *self.program;
        let Some(line) = &body.build else { return Ok(Ok(())) };
        // As in a Makefile, the first of several lines to fail ends the build.
        let line = if line.contains('\n') { format!("set -e; {line}") } else { line.clone() };
        Ok(Err(match self.toolchain.build(&line, &body.folder, run.monitor)? {
            Built::Done(_) => match self.toolchain.unfit(&self.host) {
                Some(why) if body.run.is_none() => self.unbuilt(&why),
                _ => return Ok(Ok(())),
            },
            Built::Failed { end: End::TimedOut, .. } => {
                let limit = humantime::format_duration(build_timeout(run.monitor));
                self.unbuilt(&format!(
                    "the build was killed after {limit}, which is ten times --timeout"
                ))
            }
            Built::Failed { end, message } if message.trim().is_empty() => {
                self.unbuilt(&format!("the build ended with {end}, and gave no message"))
            }
            Built::Failed { message, .. } => self.unbuilt(&message),
            Built::Missing(missing) => self.skipped(missing)?,
            Built::Cancelled => Side::Absent(Cell::NotRun),
        }))
    }

    fn command(&self, dir: &Path) -> Command {
        let Program { run, body, .. } = *self.program;
        let mut command = match &body.run {
            Some(line) => {
                let places_them = body.args.is_empty()
                    || ["$@", "$*", "$1", "${1"].iter().any(|mark| line.contains(mark));
                let line = if places_them { line.clone() } else { format!("{line} \"$@\"") };
                let mut shell = self.toolchain.shell(&line, dir, run.monitor).args(["sh"]);
                if ending::hides_failures(&line) {
                    shell = Toolchain::noting_statuses(shell);
                }
                Command {
                    memory: shell.memory.zip(body.memory).map(|(tools, own)| tools.max(own)),
                    ..shell
                }
            }
            None => {
                let env = self.toolchain.variables().to_vec();
                Command { dir: Some(dir.into()), env, ..self.toolchain.binary(run.monitor) }
            }
        };
        command.stdin = body.stdin.clone();
        command.args(&body.args)
    }

    /// What there is to show where a run was stopped, or its line never got as far as the program.
    fn instead_of_running(&self, watched: &Watched, started: bool) -> Result<Option<Side>> {
        let finished = &watched.finished;
        if finished.end == End::Cancelled && watched.excess.is_none() {
            return Ok(Some(Side::Absent(Cell::NotRun)));
        }
        if started || finished.end.is_success() {
            return Ok(None);
        }
        if let Some(missing) = self.toolchain.missing(finished) {
            return self.skipped(missing).map(Some);
        }
        // The words of Cargo and of Go.
        let did_not_compile = finished.stderr.contains("error: could not compile")
            || watched.tail.contains("[build failed]");
        Ok(did_not_compile.then(|| self.unbuilt(&finished.stderr)))
    }

    fn skipped(&self, missing: Unavailable) -> Result<Side> {
        let skip = missing.into_skip(&self.selected.target, self.selected.need);
        let skip = skip.map_err(|error| Error::new(format!("{}: {error}", self.program.name)))?;
        Ok(Side::Absent(Cell::Skipped(skip)))
    }

    fn unbuilt(&self, message: &str) -> Side {
        Side::Unbuilt(Outcome::Compile(self.steady(ending::from_first_error(message)).into()))
    }

    /// Takes this run's temporary paths out of a message, so that equal failures read alike.
    fn steady(&self, message: &str) -> String {
        let paths = [
            (self.toolchain.out(), "$OUT"),
            (&self.home.join("tmp"), "$TMPDIR"),
            (&self.home, "$TMPDIR"),
            (self.program.run.monitor.scratch().path(), "$TMPDIR"),
        ];
        paths.iter().fold(message.to_owned(), |message, (path, name)| {
            message.replace(&*path.to_string_lossy(), name)
        })
    }
}
