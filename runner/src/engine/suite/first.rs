//! Builds a suite and runs each chosen test once. A unit starts as soon as it is built, while
//! other units and variants are still building.

use super::cargo::{self, HostBuilds};
use super::log::{Seen, excerpt};
use super::place::Place;
use super::queue::{Lane, Queue, Urgency};
use super::restart::PROCESS;
use super::session::{Piece, Session, Units};
use super::site::Site;
use super::terms::{Manner, Sharing, Title, cut_short};
use super::unit::{Found, Unit};
use super::{ctest, go};
use crate::build::toolchain::Built;
use crate::load::BuildTool;
use crate::model::{Cell, Error, Outcome, Result};
use crate::plan::Shard;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Each build uses every core for some of its time. More at once would only take more memory.
const BUILDS: usize = 3;

/// Tests that take less than this share of their build's time would not fill the cores that the last
/// build leaves idle. Builds then run all at once, and otherwise the slowest variant's goes ahead.
const SHORT: f64 = 1.0 / 3.0;

/// The file in a variant's kept directory with the times of the last run.
const TIMES: &str = "times.json";

#[derive(Default, Serialize, Deserialize)]
struct Times {
    build: Duration,
    units: BTreeMap<String, Duration>,
}

struct First<'a> {
    session: &'a Session<'a>,
    times: Vec<Times>,
    pieces: Mutex<Vec<Arc<Piece>>>,
}

pub(super) fn run<'a>(session: &'a Session<'a>) -> Result<Units> {
    let read =
        |place: &Place| serde_json::from_slice(&std::fs::read(place.kept.join(TIMES)).ok()?).ok();
    let times =
        session.sides.iter().map(|side| side.place.as_ref().and_then(read).unwrap_or_default());
    let first = &First { session, times: times.collect(), pieces: Mutex::default() };
    let are_short =
        first.times.iter().all(|it| it.units.values().sum::<Duration>() <= it.build.mul_f64(SHORT));
    let queue = Queue::with_room_for(if are_short { BUILDS } else { 0 });
    let mut sites =
        Vec::from_iter((0..session.sides.len()).filter_map(|at| Some((at, session.site(at)?))));
    // The last to build has the least left to do.
    sites.sort_by_key(|&(at, _)| Reverse(first.expected(at)));
    let (mut new, others): (Vec<_>, Vec<_>) =
        sites.into_iter().partition(|(at, _)| first.times[*at].units.is_empty());
    if let [(at, leader), _, ..] = new[..]
        && session.suite.project.tool == BuildTool::Cargo
        && let Some(host_builds) = HostBuilds::of(&leader)?
    {
        let followers = std::mem::take(&mut new).split_off(1);
        first.add_build(&queue, at, leader, move |queue| {
            for (at, site) in followers {
                host_builds.hand_over(&leader, &site);
                first.add_build(queue, at, site, |_| ());
            }
        });
    }
    new.into_iter().chain(others).for_each(|(at, site)| first.add_build(&queue, at, site, |_| ()));
    queue.finish()?;

    let mut units = Units::new();
    let mut pieces = first.pieces.lock().unwrap_or_else(PoisonError::into_inner).clone();
    pieces.sort_by_key(|piece| piece.side);
    for piece in pieces {
        units.entry(piece.unit.title().clone()).or_default().push(piece);
    }
    if let Some(shard) = session.settings.selection.shard {
        first.run_shard(&units, shard)?;
    }
    first.keep_times(&units);
    Ok(units)
}

pub(super) fn build(site: &Site, found: Found) -> Result<Built> {
    let _activity = site.doing("building");
    match site.suite.project.tool {
        BuildTool::Cargo => cargo::build(site, found),
        BuildTool::Go => go::build(site, found),
        BuildTool::CMake => ctest::build(site, found),
    }
}

impl<'a> First<'a> {
    /// With no earlier run to go by, an emulated target is the slower.
    fn guess(&self, side: usize) -> Duration {
        Duration::from_millis(u64::from(!self.session.sides[side].is_native()))
    }

    fn urgency(&self, side: usize, title: &Title) -> Urgency {
        let known = self.times[side].units.get(&title.command).copied();
        Urgency::Test(known.unwrap_or(Duration::MAX / 2) + self.guess(side))
    }

    fn expected(&self, side: usize) -> Duration {
        self.times[side].units.values().sum::<Duration>() + self.guess(side)
    }

    /// `then` is called once there is a first unit, or the build has ended with none.
    fn add_build(
        &'a self,
        queue: &Queue<'a>,
        at: usize,
        site: Site<'a>,
        then: impl FnOnce(&Queue<'a>) + Send + 'a,
    ) {
        queue.add(
            Urgency::Build(self.expected(at)),
            Some(Lane::Build(at % BUILDS)),
            move |queue| {
                let (mut then, started) = (Some(then), Instant::now());
                let built = build(&site, &mut |unit| {
                    then.take().into_iter().for_each(|then| then(queue));
                    let urgency = self.urgency(at, unit.title());
                    queue.add(urgency, None, move |queue| self.list(queue, at, &site, unit));
                })?;
                then.into_iter().for_each(|then| then(queue));
                self.session.sides[at].build_time.get_or_init(|| started.elapsed());
                self.note_build(at, built)
            },
        );
    }

    fn note_build(&self, at: usize, built: Built) -> Result<()> {
        let side = &self.session.sides[at];
        let unbuilt = match built {
            Built::Done(_) => return Ok(()),
            Built::Cancelled => Cell::NotRun,
            Built::Missing(missing) => {
                Cell::Skipped(missing.into_skip(&side.selected.target, side.selected.need)?)
            }
            Built::Failed { end, message } if message.trim().is_empty() => {
                Cell::Ran(Outcome::Compile(format!("the build ended with {end}").into()))
            }
            Built::Failed { message, .. } => Cell::Ran(Outcome::Compile(message.into())),
        };
        side.unbuilt.get_or_init(|| unbuilt);
        Ok(())
    }

    fn list(
        &'a self,
        queue: &Queue<'a>,
        side: usize,
        site: &Site,
        unit: Box<dyn Unit>,
    ) -> Result<()> {
        let listing = unit.list(site)?;
        if let Some(option) = listing.as_ref().err().and_then(|(_, said)| refused_option(said)) {
            return Err(Error::new(format!(
                "the tests of {} do not take the option {option}. The runner's own options go before `--`",
                unit.title().set
            )));
        }
        let piece = Arc::new(Piece::new(side, unit, listing.clone().unwrap_or_default()));
        if let Err((end, said)) = listing {
            let notes =
                Vec::from_iter(excerpt("asked for its tests, it printed", &site.steady(&said)));
            piece.state().add(PROCESS.to_owned(), Seen { notes, ..cut_short(end).into() });
        }
        self.pieces.lock().unwrap_or_else(PoisonError::into_inner).push(piece.clone());
        if self.session.settings.selection.shard.is_none() {
            self.start(queue, &piece, |test| self.is_chosen(&piece, test));
        }
        Ok(())
    }

    /// Whether a filter takes the test or may take one of its subtests.
    fn is_chosen(&self, piece: &Piece, test: &str) -> bool {
        let (selection, title) = (&self.session.settings.selection, piece.unit.title());
        let info = self.session.info(title, test);
        let has_subtests = piece.unit.root(&format!("{test}/")) == test;
        let names_parent = |filter: &String| {
            let parents = filter.match_indices('/').map(|(at, _)| &filter[..at]);
            let full = format!("{}::{test}", info.set);
            parents.into_iter().any(|parent| match parent.strip_prefix('=') {
                Some(exact) => exact == test || exact == full,
                None => full.ends_with(parent),
            })
        };
        selection.takes(&info)
            || self.session.asks_for_process(title)
            || has_subtests && selection.filters.iter().any(names_parent)
    }

    /// Tests are dealt out in turn, from all that any side has.
    fn run_shard(&'a self, units: &Units, shard: Shard) -> Result<()> {
        let (queue, mut dealt) = (Queue::default(), 0..);
        for pieces in units.values() {
            let all = pieces.iter().flat_map(|piece| &piece.listed).map(|test| &*test.name);
            let mut own = BTreeSet::from_iter(all.filter(|test| self.is_chosen(&pieces[0], test)));
            own.retain(|_| dealt.next().is_some_and(|at| shard.takes(at)));
            pieces.iter().for_each(|piece| self.start(&queue, piece, |test| own.contains(test)));
        }
        queue.finish()
    }

    fn start(&'a self, queue: &Queue<'a>, piece: &Arc<Piece>, is_wanted: impl Fn(&str) -> bool) {
        let mut tests = Vec::new();
        for test in piece.listed.iter().filter(|test| is_wanted(&test.name)) {
            match &test.settled {
                Some(result) => piece.state().add(test.name.clone(), result.clone().into()),
                None => tests.push(test.name.clone()),
            }
        }
        let runnable = piece.listed.iter().filter(|test| test.settled.is_none());
        let is_whole = tests.len() == runnable.count() && self.session.settings.record.is_none();
        if !(is_whole && piece.unit.has_trial_run()) {
            return self.add_tests(queue, piece, tests);
        }
        let piece = piece.clone();
        queue.add(self.urgency(piece.side, piece.unit.title()), None, move |queue| {
            let rest = self.session.trial_run(&piece, tests)?;
            self.add_tests(queue, &piece, rest);
            Ok(())
        });
    }

    fn add_tests(&'a self, queue: &Queue<'a>, piece: &Arc<Piece>, tests: Vec<String>) {
        let urgency = self.urgency(piece.side, piece.unit.title());
        for (lane, tests) in jobs(piece, tests) {
            let piece = piece.clone();
            queue.add(urgency, lane, move |_| {
                let tests = Vec::from_iter(tests.iter().map(String::as_str));
                let (results, time) = self.session.run(&piece, &tests, Manner::Together)?;
                let mut state = piece.state();
                results.tests.into_iter().for_each(|(test, seen)| state.add(test, seen));
                state.stray = results.stray;
                state.time += time;
                Ok(())
            });
        }
    }

    /// They only order the next run, so it does not matter if they cannot be written.
    fn keep_times(&self, units: &Units) {
        for (at, side) in self.session.sides.iter().enumerate() {
            let own = units.values().flatten().filter(|piece| piece.side == at);
            let units = own.map(|it| (it.unit.title().command.clone(), it.state().time)).collect();
            let times = Times { build: side.build_time.get().copied().unwrap_or_default(), units };
            if let Some((place, json)) = side.place.as_ref().zip(serde_json::to_vec(&times).ok()) {
                let _ = std::fs::write(place.kept.join(TIMES), json);
            }
        }
    }
}

/// Divides some of a piece's tests into jobs.
pub(super) fn jobs(piece: &Piece, tests: Vec<String>) -> Vec<(Option<Lane>, Vec<String>)> {
    match piece.unit.sharing() {
        _ if tests.is_empty() => Vec::new(),
        Sharing::InTurn => vec![(Some(Lane::Variant(piece.side)), tests)],
        Sharing::Beside => vec![(None, tests)],
        Sharing::ProcessEach => tests.into_iter().map(|test| (None, vec![test])).collect(),
    }
}

/// In the words of Go's `flag` and of libtest.
fn refused_option(said: &str) -> Option<&str> {
    let starts = ["flag provided but not defined: ", "error: Unrecognized option: "];
    said.lines().find_map(|line| starts.iter().find_map(|start| line.strip_prefix(start)))
}
