//! Where one variant of a user's project is built and run: a copy of the project, the variables that
//! aim its tools at the target, and a witness of all that runs there.

mod copy;
mod machine;
mod observe;
mod paths;
mod project;
mod stamp;

pub use copy::{Home, Moment, Own, clear_copies};
pub use machine::real_entry;
pub use observe::{
    Allowed, Code, Invocation, Kind, Mishap, Part, Phase, Reach, Seen, SharedWrites, Sought,
    Transcribing, Transcript, Watch, is_code, is_program_for,
};
pub use paths::WithoutPath;
pub use project::{Committed, Project, without_dots};

use crate::build::toolchain::Toolchain;
use crate::model::Result;
use crate::process::{Command, Finished, Monitor};
use crate::target::{Launcher, Target};
use copy::{Lines, Listing, Store};
use observe::{Ledger, Remaking, Saved, Witness};
use rustc_hash::FxHashMap;
use stamp::Stamp;
use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

/// What a workplace is for. Equal orders get the same copy in each run.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub project: &'a Project,
    pub placing: Placing<'a>,
    pub target: &'a Target,
    pub launcher: &'a Launcher,
    /// The user's own variables.
    pub env: &'a [(String, String)],
    /// The limit on each program of the target, in bytes.
    pub memory: Option<u64>,
    /// What will run. A build that other lines made is trusted less.
    pub lines: &'a [&'a str],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placing<'a> {
    /// In a copy that is kept between runs.
    Kept,
    /// In a new copy under this empty directory, which the caller removes.
    Once(&'a Path),
    /// Among the user's own files. The caller holds the [turn](Workplaces::turn).
    InPlace,
}

/// The workplaces of one run. Each project is listed once, so all its variants get the same files.
#[derive(Default)]
pub struct Workplaces {
    store: OnceLock<Result<Store>>,
    began: OnceLock<SystemTime>,
    listings: Mutex<FxHashMap<Project, Arc<Listing>>>,
    saved: Saved,
}

impl Workplaces {
    fn store(&self, monitor: &Monitor) -> Result<&Store> {
        self.store.get_or_init(|| Store::open(monitor)).as_ref().map_err(Clone::clone)
    }

    fn listing(&self, project: &Project, monitor: &Monitor) -> Result<Arc<Listing>> {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(listing) = listings.get(project) {
            return Ok(listing.clone());
        }
        let listing = Arc::new(Listing::of(project, &self.store(monitor)?.ours(monitor))?);
        Ok(listings.entry(project.clone()).or_insert(listing).clone())
    }

    fn home(
        &self,
        project: &Project,
        placing: Placing,
        key: Stamp,
        monitor: &Monitor,
    ) -> Result<Home> {
        let key = Stamp::of(&(project.root(), placing == Placing::InPlace, key));
        match placing {
            Placing::Kept => self.store(monitor)?.take(key, Some(self.listing(project, monitor)?)),
            Placing::Once(directory) => Home::once(directory, self.listing(project, monitor)?),
            Placing::InPlace => self.store(monitor)?.take(key, None),
        }
    }

    pub fn open(&self, order: Order, monitor: &Monitor) -> Result<Workplace> {
        let Order { project, target, launcher, env, .. } = order;
        let run_began = *self.began.get_or_init(SystemTime::now);
        let settings = Toolchain::settings(target, &launcher.host);
        let key = Stamp::of(&(&target.name, &launcher.host, settings, env));
        let home = self.home(project, order.placing, key, monitor)?;
        let ledger = Ledger::open(&home.own(Own::Ledger), || home.drop_builds());
        let ledger = ledger.map_err(|cause| home.unusable(cause))?;
        self.saved.files().extend(ledger.saved.iter().cloned());
        let lines = Lines::of(order.lines);
        home.refresh(lines)?;
        let (tools, out) = (home.own(Own::Tools), home.own(Own::Out).join("program"));
        let mut toolchain = Toolchain::in_directory(&tools, target, launcher, &out, order.memory)?;
        toolchain.set("TMPDIR", home.own(Own::Tmp));
        env.iter().for_each(|(name, value)| toolchain.add(name, value));
        let (project, began) = (project.clone(), Mutex::new(home.time_before_writes()?));
        let ours = self.store(monitor)?.ours(monitor);
        Ok(Workplace {
            home,
            toolchain,
            project,
            ledger: Mutex::new(ledger),
            saved: self.saved.clone(),
            remaking: Remaking::default(),
            has_faulty_code: false.into(),
            has_run_build_tool: false.into(),
            lines,
            ours,
            run_began,
            began,
        })
    }

    /// Waits for the sole right, among threads and runners, to use files that variants share.
    /// `None` if the budget runs out first.
    pub fn turn(&self, monitor: &Monitor) -> Result<Option<File>> {
        self.store(monitor)?.turn(monitor)
    }
}

/// It is its holder's alone. Several commands may run in it at once.
pub struct Workplace {
    pub home: Home,
    pub toolchain: Toolchain,
    project: Project,
    ledger: Mutex<Ledger>,
    saved: Saved,
    remaking: Remaking,
    /// Whether the code under test has been seen to fail.
    has_faulty_code: AtomicBool,
    has_run_build_tool: AtomicBool,
    lines: Lines,
    /// The runner's own directories.
    ours: Vec<PathBuf>,
    /// When the run's first workplace was opened, and when this one was last made ready.
    run_began: SystemTime,
    began: Mutex<SystemTime>,
}

impl Workplace {
    /// Runs a command of the [`Toolchain`]. Any program of the target that it or its descendants
    /// start, with or without `$RUN`, runs under the target's launcher.
    pub fn run(
        &self,
        command: &Command,
        watch: Watch,
        monitor: &Monitor,
        on_stdout: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(Finished, Seen)> {
        let mut witness = Witness::new(self, &watch, monitor);
        let finished = monitor.trace(command, on_stdout, &mut witness)?;
        let seen = witness.finish()?;
        self.has_faulty_code.fetch_or(seen.shows_fault_of_code(), Relaxed);
        Ok((finished, seen))
    }

    /// After a line has failed: whether that may be because `make` was told to build everything,
    /// as where a rule needs a generator or the network. It is then no longer told so.
    pub fn stop_forcing_make(&self) -> bool {
        !self.has_faulty_code.load(Relaxed) && self.remaking.give_up()
    }

    /// The user's directory that is copied.
    pub fn root(&self) -> &Path {
        self.project.root()
    }

    /// The user's own files that a copy has.
    pub fn project_files(&self) -> impl Iterator<Item = PathBuf> {
        let is_copied = |it: &walkdir::DirEntry| {
            it.file_name() != ".git" && !self.home.left_out().iter().any(|out| out == it.path())
        };
        let entries = walkdir::WalkDir::new(self.root()).into_iter().filter_entry(is_copied);
        entries.flatten().map(walkdir::DirEntry::into_path).filter(|it| it.is_file())
    }

    /// Takes away what its commands have left, as the next run would.
    pub fn refresh(&self) -> Result<()> {
        self.remaking.forget_builds();
        self.home.refresh(self.lines)?;
        *self.began.lock().unwrap_or_else(PoisonError::into_inner) =
            self.home.time_before_writes()?;
        Ok(())
    }

    /// For a message: with the user's paths for the copy's, and names for our own.
    pub fn plain_text(&self, text: &str) -> String {
        let home = self.home.path().to_owned();
        let names = [
            (self.toolchain.out().into(), "$OUT"),
            (self.home.own(Own::Tmp), "$TMPDIR"),
            (home, ""),
        ];
        names.iter().fold(text.to_owned(), |text, (path, name)| {
            text.replace(&*path.to_string_lossy(), name)
        })
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a file is part of this machine's software, and none of the user's project.
    pub fn is_installed(&self, file: &Path) -> bool {
        let is_projects = self.home.is_in_place() && file.starts_with(self.project.root());
        !(file.starts_with(self.home.path()) || is_projects) && machine::is_installed(file)
    }

    fn is_ours(&self, file: &Path) -> bool {
        self.ours.iter().any(|ours| file.starts_with(ours))
    }

    fn began(&self) -> SystemTime {
        *self.began.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Home {
    /// The present. Files get their times from a clock that lags by up to a step, so this waits for that.
    fn time_before_writes(&self) -> Result<SystemTime> {
        let now = SystemTime::now();
        self.now().map(|_| now)
    }

    pub fn less_its_path(&self, text: &str) -> String {
        text.replace(&*self.path().to_string_lossy(), "")
    }

    /// A writer that passes bytes on to `to` without the path of this home.
    pub fn without_path<W: Write>(&self, to: W) -> WithoutPath<W> {
        WithoutPath::new(self.path(), to)
    }
}
