//! One suite on all its variants, and what has been seen of each test so far.

use super::leftovers::Leftovers;
use super::log::{Seen, Stray};
use super::place::{Place, Wanted};
use super::restart::{PROCESS, Restarts, Results};
use super::site::Site;
use super::terms::{Listed, Manner, PASSED, Title};
use super::unit::Unit;
use crate::engine::{Settings, Workers};
use crate::load::{Environment, Suite};
use crate::model::{Cell, Format, Host, Result, TestInfo, Variant};
use crate::process::Monitor;
use crate::report::Progress;
use crate::target::Selected;
use crate::workplace::{Placing, Watch, Workplaces};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

pub(super) struct Session<'a> {
    pub suite: &'a Arc<Suite>,
    pub settings: &'a Settings,
    pub sides: Vec<Side<'a>>,
    monitor: &'a Monitor,
    progress: Option<&'a Progress>,
}

/// A target with one of the suite's environments.
pub(super) struct Side<'a> {
    pub selected: &'a Selected,
    pub variant: Variant,
    /// `None` where the target cannot run here.
    pub place: Option<Place>,
    /// Why some or all of its tests were not built.
    pub unbuilt: OnceLock<Cell>,
    pub build_time: OnceLock<Duration>,
}

/// One unit of one side.
pub(super) struct Piece {
    pub side: usize,
    pub unit: Box<dyn Unit>,
    pub listed: Vec<Listed>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub tests: BTreeMap<String, Tried>,
    pub stray: Stray,
    /// How long its tests took when they first ran.
    pub time: Duration,
    /// How it has to run again, for its output to be that of the run that is compared.
    pub manner: Manner,
    /// What each run so far has left, with its tests.
    left: Vec<(BTreeSet<String>, Leftovers)>,
}

/// The first run of a test, and what it printed in later ones.
pub(super) struct Tried {
    pub first: Seen,
    pub later: Vec<String>,
    /// Why its output cannot be compared.
    pub lost: Option<String>,
    /// It cannot run again as it first did, so what it has printed so far has to do.
    pub is_spent: bool,
    /// It has failed, and then passed without the rest of its unit.
    pub passes_alone: bool,
    /// Its first run was a trial run, whose output a run of its own replaces.
    pub is_from_trial: bool,
}

/// The pieces of each unit, in the order of their sides.
pub(super) type Units = BTreeMap<Title, Vec<Arc<Piece>>>;

impl<'a> Session<'a> {
    pub fn open(
        suite: &'a Arc<Suite>,
        settings: &'a Settings,
        workplaces: &Workplaces,
        monitor: &'a Monitor,
        progress: Option<&'a Progress>,
    ) -> Result<Self> {
        let open = |&(selected, environment): &(&'a Selected, &Environment)| {
            let (target, unbuilt) = (&selected.target, OnceLock::new());
            let launcher = match target.tried_launcher(settings.emulate, monitor) {
                Ok(launcher) => Some(launcher),
                Err(unavailable) => {
                    let skip = unavailable.into_skip(target, selected.need)?;
                    unbuilt.get_or_init(|| Cell::Skipped(skip));
                    None
                }
            };
            let values = environment.iter().map(|(name, value)| format!("{name}={value}"));
            let variant = Variant {
                site: Arc::new(target.site(launcher.as_ref().map(|launcher| &launcher.host))),
                arm: None,
                opt: None,
                detail: (!environment.is_empty()).then(|| Vec::from_iter(values).join(" ").into()),
            };
            let place = launcher.map(|launcher| {
                let wanted = Wanted { suite, target, launcher: &launcher, environment };
                Place::open(wanted, Placing::Kept, workplaces, monitor)
            });
            Ok(Side {
                selected,
                variant,
                place: place.transpose()?,
                unbuilt,
                build_time: OnceLock::new(),
            })
        };
        let wanted = settings
            .targets
            .iter()
            .flat_map(|it| suite.environments.iter().map(move |env| (it, env)));
        let sides = Workers::new().each(&Vec::from_iter(wanted), open)?;
        Ok(Self { suite, settings, sides, monitor, progress })
    }

    /// `None` where the target cannot run here.
    pub fn site(&self, side: usize) -> Option<Site<'_>> {
        let Self { monitor, progress, .. } = *self;
        let place = self.sides[side].place.as_ref()?;
        Some(Site { place, monitor, progress, watch: Watch::default(), only: None })
    }

    pub fn info(&self, title: &Title, test: &str) -> TestInfo {
        TestInfo {
            set: self.suite.set_name(&title.set),
            name: test.to_owned(),
            location: None,
            code: title.command.clone(),
            inputs: Vec::new(),
            format: Format::Suite,
            cases: None,
            known: Vec::new(),
        }
    }

    /// Whether a filter names a unit's [`PROCESS`], for which all its tests have to run.
    pub fn asks_for_process(&self, title: &Title) -> bool {
        let process = self.info(title, PROCESS);
        self.settings
            .selection
            .filters
            .iter()
            .any(|it| it.ends_with(PROCESS) && process.matches(it))
    }

    /// What earlier runs of these tests have left is taken away first.
    pub fn run(
        &self,
        piece: &Piece,
        tests: &[&str],
        manner: Manner,
    ) -> Result<(Results, Duration)> {
        let listed = piece.listed.iter().filter(|test| test.settled.is_none()).count();
        let roots = BTreeSet::from_iter(tests.iter().map(|it| piece.unit.root(it).to_owned()));
        let earlier =
            Vec::from_iter(piece.state().left.extract_if(.., |it| !it.0.is_disjoint(&roots)));
        earlier.into_iter().rev().for_each(|(_, leftovers)| leftovers.undo());

        let run = |site: &Site| Restarts { site, unit: &*piece.unit, listed, manner }.run(tests);
        let (results, leftovers, time) = self.watched(piece, run)?;
        piece.state().left.push((roots, leftovers));
        Ok((results, time))
    }

    /// Gives back those of `tests` that [`Unit::trial_run`] has not settled.
    pub fn trial_run(&self, piece: &Piece, mut tests: Vec<String>) -> Result<Vec<String>> {
        let (passed, leftovers, time) = self.watched(piece, |site| piece.unit.trial_run(site))?;
        leftovers.undo();
        let mut state = piece.state();
        state.time += time;
        for test in tests.extract_if(.., |test| passed.contains_key(test)) {
            let seen = Seen { output: passed.get(&test).cloned(), ..PASSED.into() };
            state.tests.insert(test, Tried { is_from_trial: true, ..seen.into() });
            self.progress.iter().for_each(|progress| progress.advance(1));
        }
        Ok(tests)
    }

    fn watched<T>(
        &self,
        piece: &Piece,
        run: impl FnOnce(&Site) -> Result<T>,
    ) -> Result<(T, Leftovers, Duration)> {
        let site = self.site(piece.side).expect("a side without a place builds nothing");
        let (leftovers, started) = (Leftovers::default(), Instant::now());
        let note = |file: &Path| leftovers.note(site.place, file);
        let done = run(&Site { watch: Watch { will_write: Some(&note), ..site.watch }, ..site })?;
        Ok((done, leftovers, started.elapsed()))
    }
}

impl Side<'_> {
    pub fn is_native(&self) -> bool {
        self.variant.site.host == Host::Native
    }
}

impl Piece {
    pub fn new(side: usize, unit: Box<dyn Unit>, listed: Vec<Listed>) -> Self {
        Self { side, unit, listed, state: Mutex::default() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    pub fn add(&mut self, test: String, first: Seen) {
        self.tests.insert(test, first.into());
    }
}

impl From<Seen> for Tried {
    fn from(first: Seen) -> Self {
        Self {
            first,
            later: Vec::new(),
            lost: None,
            is_spent: false,
            passes_alone: false,
            is_from_trial: false,
        }
    }
}

impl Tried {
    /// What it printed each time, if it passed and that can be compared.
    pub fn outputs(&self) -> Option<Vec<String>> {
        let is_compared = self.first.result == PASSED && self.lost.is_none();
        let first = self.first.output.as_ref().filter(|_| is_compared)?;
        Some([first].into_iter().chain(&self.later).cloned().collect())
    }
}
