//! Lays what each side saw of a test side by side, as a test of a set.

use super::Expanded;
use super::again::names;
use super::log::OUTPUT_MIB;
use super::restart::PROCESS;
use super::session::{Piece, Session, Side, Units};
use super::terms::{EXAMPLE, PASSED, Title, absent, cut_short};
use crate::load::{Body, Outputs, Set, Test, Tested};
use crate::model::{Cell, Error, Outcome, Result, Showing, TestInfo, doctest_line};
use crate::process::End;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// The name of the test that stands for a build which fails.
const BUILD: &str = "(build)";

pub(super) fn sets(session: &Session, units: &Units, into: &mut Expanded) -> Result<()> {
    let suite = session.suite;
    for (title, pieces) in units {
        if excuse_if_declined(pieces) {
            let set = suite.set_name(&title.set);
            into.not_checked.push(format!("the tests of {set}: its program exits before they run"));
        }
    }
    refuse_if_idle(session, units)?;
    let mut tests = Vec::from_iter(failed_build(session));
    for (title, pieces) in units {
        let listed = pieces.iter().flat_map(|piece| &piece.listed);
        let places = BTreeMap::from_iter(listed.rev().map(|test| (&*test.name, &test.place)));
        let ran = names(pieces);
        // Those that did not run are there for the check that every filter names a test.
        for name in BTreeSet::from_iter(places.keys().copied().chain(ran.iter().map(|it| &**it))) {
            let root = pieces[0].unit.root(name);
            let location = places.get(root).and_then(|&place| place.clone());
            let mut info = TestInfo { location, ..session.info(title, name) };
            if let Some((item, line)) = doctest_line(name) {
                let siblings = places
                    .range(item..)
                    .map_while(|(other, _)| other.starts_with(item).then(|| doctest_line(other)));
                let earlier =
                    siblings.flatten().filter(|other| other.0 == item && other.1 < line).count();
                info.code.extend((earlier > 0).then(|| format!("{EXAMPLE}{}", earlier + 1)));
            }
            let is_taken = |name| session.settings.selection.takes(&session.info(title, name));
            let is_shown =
                ran.contains(name) && (name == PROCESS || is_taken(name) || is_taken(root));
            let showings = if is_shown {
                showings(session, pieces, &info, &mut into.not_checked)
            } else {
                Vec::new()
            };
            tests.push((info, showings));
        }
    }
    doubt_unreached(session, &mut tests);
    let others = suite.project.others.iter();
    into.not_checked.extend(
        others.map(|tool| {
            format!("the {tool} project in the same directory: `--tool {tool}` runs it")
        }),
    );
    if suite.outputs == Outputs::Ignored {
        into.not_checked.push("what tests print: only their results are compared".to_owned());
    }
    let selection = &session.settings.selection;
    let is_whole = selection.filters.is_empty() && selection.shard.is_none();
    let mut infos = Vec::from_iter(tests.iter_mut().map(|(info, _)| info));
    into.not_checked.extend(suite.add_known(&mut infos).into_iter().filter(|_| is_whole));

    let mut sets: BTreeMap<String, Vec<Test>> = BTreeMap::new();
    for (info, showings) in tests {
        let body = Body::Tested(Arc::new(Tested { suite: suite.clone(), showings }));
        sets.entry(info.set.clone()).or_default().push(Test { info: Arc::new(info), body });
    }
    let set = |(name, tests)| Set { name, path: None, about: String::new(), tests };
    into.sets.extend(sets.into_iter().map(set));
    Ok(())
}

/// A program that exits with 0 before its tests has not failed if it has tests on no target, as
/// where they need a database.
fn excuse_if_declined(pieces: &[Arc<Piece>]) -> bool {
    let declined = cut_short(End::Exited(0));
    let mut is_declined = false;
    if pieces.iter().all(|piece| piece.listed.is_empty()) {
        for piece in pieces {
            let tests = &mut piece.state().tests;
            if tests.get(PROCESS).is_some_and(|it| it.first.result == declined) {
                tests.remove(PROCESS);
                is_declined = true;
            }
        }
    }
    is_declined
}

/// A project of which no test could even be listed gives no verdict.
fn refuse_if_idle(session: &Session, units: &Units) -> Result<()> {
    let has_tests =
        |piece: &Arc<Piece>| !piece.listed.is_empty() || !piece.state().tests.is_empty();
    if units.values().flatten().any(has_tests) {
        return Ok(());
    }
    let name = session.suite.project.name();
    let unbuilt = session.sides.iter().find_map(|side| Some((side, side.unbuilt.get()?)));
    Err(Error::new(match unbuilt {
        Some((side, Cell::Ran(Outcome::Compile(message)))) => {
            let target = &side.selected.target.name;
            format!(
                "no test ran, since {name} does not build. For {target}:\n{}",
                message.trim_end()
            )
        }
        Some((_, Cell::Skipped(skip))) => format!("no test ran: {}", skip.detail),
        Some(_) => "no test ran before the budget ran out".to_owned(),
        None if session.suite.args.is_empty() => {
            format!("no test ran: {} finds none in {name}", session.suite.project.tool)
        }
        None => format!(
            "no test ran: with these arguments, {} finds none in {name}",
            session.suite.project.tool
        ),
    }))
}

/// Tests that are all scripts of the host would have it agree with itself.
fn doubt_unreached(session: &Session, tests: &mut [(TestInfo, Vec<Showing>)]) {
    let is_whole =
        session.settings.selection.filters.is_empty() && session.settings.selection.shard.is_none();
    for (at, side) in
        session.sides.iter().enumerate().filter(|(_, side)| is_whole && !side.is_native())
    {
        let is_reached = side.place.as_ref().is_none_or(|it| it.is_reached.load(Ordering::Relaxed));
        let mut own = tests.iter_mut().filter_map(|(_, showings)| showings.get_mut(at));
        if let Some(first) = own.find(|it| !is_reached && it.result == PASSED) {
            let target = &side.selected.target.name;
            first.doubt = Some(format!("no test started or compiled a program for {target}"));
        }
    }
}

fn showing(side: &Side, result: Cell) -> Showing {
    let (variant, names) = (side.variant.clone(), side.selected.target.spellings());
    Showing {
        variant,
        result,
        notes: Vec::new(),
        outputs: Vec::new(),
        lasted: Duration::ZERO,
        names,
        doubt: None,
    }
}

/// It is a test too where the budget stopped a build, whose other tests nobody knows.
fn failed_build(session: &Session) -> Option<(TestInfo, Vec<Showing>)> {
    let results = session.sides.iter().map(|side| side.unbuilt.get().cloned().unwrap_or(PASSED));
    let showings =
        Vec::from_iter(session.sides.iter().zip(results).map(|(side, it)| showing(side, it)));
    let project = &session.suite.project;
    let title = Title { set: project.name(), command: project.tool.to_string() };
    let is_bad = |it: &Showing| it.result != PASSED && !matches!(it.result, Cell::Skipped(_));
    showings.iter().any(is_bad).then(|| (session.info(&title, BUILD), showings))
}

fn showings(
    session: &Session,
    pieces: &[Arc<Piece>],
    info: &TestInfo,
    not_checked: &mut Vec<String>,
) -> Vec<Showing> {
    let mut lost = None;
    let mut of = |(place, side): (usize, &Side)| {
        let Some(piece) = pieces.iter().find(|piece| piece.side == place) else {
            return showing(side, missing(side));
        };
        let state = piece.state();
        let Some(tried) = state.tests.get(&info.name) else {
            let result = match state.tests.get(PROCESS).map(|it| &it.first.result) {
                None if info.name == PROCESS => PASSED,
                Some(Cell::NotRun) => Cell::NotRun,
                Some(_) if piece.listed.is_empty() => absent("its program ended before its tests"),
                _ => missing(side),
            };
            return showing(side, result);
        };
        let too_long = tried.first.output.is_none().then(|| format!("it is over {OUTPUT_MIB} MiB"));
        lost = lost.take().or(tried.lost.clone()).or(too_long);
        Showing {
            notes: tried.first.notes.clone(),
            doubt: tried.first.doubt.clone(),
            outputs: tried.outputs().unwrap_or_default(),
            lasted: tried.first.lasted,
            ..showing(side, tried.first.result.clone())
        }
    };
    let mut showings = Vec::from_iter(session.sides.iter().enumerate().map(&mut of));
    let outputs = &session.suite.outputs;
    let prints = showings.iter().flat_map(|it| &it.outputs).any(|output| !output.is_empty());
    let why = match outputs.compares(info) {
        true => lost,
        false => Some("it is excused".to_owned()),
    };
    if let Some(why) = why {
        showings.iter_mut().for_each(|showing| showing.outputs.clear());
        if outputs.compares(info) || prints && *outputs != Outputs::Ignored {
            not_checked.push(format!("the output of {}::{}: {why}", info.set, info.name));
        }
    }
    blame_no_target_for_chance(&mut showings);
    showings
}

/// Why a side has no result for a test that another has.
fn missing(side: &Side) -> Cell {
    match side.unbuilt.get() {
        Some(Cell::Ran(_)) => absent("the build failed"),
        Some(other) => other.clone(),
        None => absent("the project does not have it there"),
    }
}

/// A test that is flaky on one target may have failed by chance on another.
fn blame_no_target_for_chance(showings: &mut [Showing]) {
    if !showings.iter().any(|it| matches!(it.result, Cell::Ran(Outcome::Nondeterministic(_)))) {
        return;
    }
    for showing in showings {
        let said = match &showing.result {
            Cell::Ran(Outcome::Failed(assertion)) => assertion.message.clone(),
            Cell::Ran(Outcome::Crash(how)) => how.to_string(),
            _ => continue,
        };
        let text = format!("it failed each time here, and is flaky elsewhere\n{said}");
        showing.result = Cell::Ran(Outcome::Nondeterministic(text.into()));
    }
}
