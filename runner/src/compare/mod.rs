//! Judges records as if they were one run: several machines, shards or releases.
//!
//! Nothing is built or run, and no verdict is carried over: the judge sees the outcomes afresh.

mod cases;
mod printed;
mod runs;
mod tested;

use crate::fold::digest::Digest;
use crate::judge::{self, Detail, Fingerprint, Judge, LoneOutcomes, Scope, TestId};
use crate::load::{self, Sort};
use crate::matrix::{Settings, own_tools};
use crate::model::{Error, Known, Objection, Result, TestInfo, Tool, Verdict};

use crate::record::Record;
use crate::target::built_in_named;
use printed::Captured;
use runs::Run;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

/// One test, and where each run has it.
struct Matched {
    info: TestInfo,
    sort: Sort,
    /// A run's place, and the test's place in that run.
    places: Vec<(usize, usize)>,
}

/// Tests are the same if their content is. Where one run has it twice, they pair up in order.
fn match_tests(runs: &[Run]) -> Vec<Matched> {
    let mut matched: Vec<Matched> = Vec::new();
    let mut known: FxHashMap<(Fingerprint, usize), usize> = FxHashMap::default();
    for (run, tests) in runs.iter().map(|run| &run.header().tests).enumerate() {
        let mut seen: FxHashMap<Fingerprint, usize> = FxHashMap::default();
        for (place, test) in tests.iter().enumerate() {
            let repeat = seen.entry(test.content).and_modify(|count| *count += 1).or_default();
            let at = *known.entry((test.content, *repeat)).or_insert_with(|| {
                matched.push(Matched {
                    info: test.info.clone(),
                    sort: test.sort,
                    places: Vec::new(),
                });
                matched.len() - 1
            });
            let Matched { info, places, .. } = &mut matched[at];
            places.push((run, place));
            let new: Vec<_> = test
                .info
                .known
                .iter()
                .filter(|entry| {
                    !info.known.iter().any(|old| {
                        Known { location: None, ..Known::clone(old) }
                            == Known { location: None, ..Known::clone(entry) }
                    })
                })
                .cloned()
                .collect();
            info.known.extend(new);
        }
    }

    matched
}

/// A run that lacks a test, and has another by its name.
fn namesake(test: &Matched, all: &[Matched]) -> Option<usize> {
    let alike =
        all.iter().filter(|it| (&it.info.set, &it.info.name) == (&test.info.set, &test.info.name));
    let mut runs = alike.flat_map(|other| &other.places).map(|&(run, _)| run);
    runs.find(|&run| test.places.iter().all(|&(own, _)| own != run))
}

/// `files` are records and plain outputs of a program; `known` are files of known differences.
pub fn compare(files: &[PathBuf], settings: &Settings, known: &[PathBuf]) -> Result<Verdict> {
    let started = Instant::now();
    let (mut records, mut plain) = (Vec::new(), Vec::new());
    let mut named = BTreeSet::new();
    for path in files {
        match Record::open_if_record(path)? {
            Some(record) => records.push(record),
            None if path.is_file() && !named.insert(path.canonicalize().ok()) => {
                let path = path.display();
                return Err(Error::new(format!(
                    "{path} is given twice, and would only agree with itself"
                )));
            }
            None => plain.push(path.clone()),
        }
    }
    let mut runs = runs::group(records)?;
    let mut targets = runs::name_targets(&mut runs);
    let captured = Captured::name(plain, &mut targets);
    let mut matched = match_tests(&runs);
    settings.selection.refuse_idle_filters(matched.iter().map(|test| &test.info))?;
    matched.retain(|test| settings.selection.takes(&test.info));
    refuse_strangers(&runs, &matched)?;
    let host = captured.host(&mut matched, runs.is_empty())?;

    for file in known {
        load::add_known_to_recorded(
            matched.iter_mut().map(|test| (&mut test.info, test.sort)).collect(),
            file,
        )?;
    }
    let infos: Vec<_> = matched.iter().map(|test| Arc::new(test.info.clone())).collect();
    // A known difference has had its chance only on the arms and levels that every run took.
    let mut scope = Scope {
        targets,
        arms: settings.selection.arms.clone(),
        opts: settings.opts.clone(),
        known: settings.known,
        lone_outcomes: LoneOutcomes::Skip,
        detail: Detail::EveryTest,
        baseline: settings.baseline.clone(),
    };
    scope.arms.retain(|arm| runs.iter().all(|run| run.header().arms.contains(arm)));
    scope.opts.retain(|opt| runs.iter().all(|run| run.header().opts.contains(opt)));
    let judge = Judge::new(scope, infos.iter().cloned())?;

    let (mut disputes, mut omitted) = (Vec::new(), Vec::new());
    for (place, (test, info)) in matched.iter().zip(&infos).enumerate() {
        let sources: Vec<_> = test.places.iter().map(|&(run, place)| (&runs[run], place)).collect();
        if test.sort == Sort::Program {
            let captured = (host == Some(place)).then_some(&captured);
            printed::judge(&judge, TestId(place), &sources, captured)?;
            if let Some(other) = namesake(test, &matched) {
                judge.doubt(TestId(place), None, format!(
                    "{} has it with other commands, arguments, variables, outputs or `lines`, so the two were not compared. Record both with the same set, or leave it out with --filter",
                    runs[other].name()
                ));
            }
        } else if test.sort == Sort::Suite {
            omitted.extend(tested::judge(&judge, TestId(place), info, &sources)?);
        } else if let [first, rest @ ..] = &cases::judge(&judge, TestId(place), info, &sources)?[..]
            && rest.iter().any(|other: &Digest| other != first)
        {
            disputes.push(format!(
                "the records' folders give different results in the sweep {}::{}",
                info.set, info.name
            ));
        }
    }

    let mut settings = as_recorded(settings, &runs);
    settings.demands.targets.extend(captured.targets());
    let mut verdict = judge.verdict(judge::Context {
        demands: &settings.demands,
        tools: tools(&runs),
        processes: &|target| runs.iter().map(|run| run.processes(target)).sum(),
        stops: runs.iter().flat_map(Run::stops).collect(),
        rerun: &|info| settings.rerun(info),
        not_checked: not_checked(&runs, &matched, host, omitted),
        notes: runs.iter().map(Run::describe).collect(),
        functions_checked: runs
            .iter()
            .flat_map(|run| &run.records)
            .map(|record| record.header.functions_checked)
            .sum(),
        elapsed: started.elapsed(),
    });
    verdict.objections.extend(disputes.into_iter().map(Objection::failed));
    Ok(verdict)
}

/// Adds what the recorded runs asked of their targets, and names them in rerun commands.
fn as_recorded(settings: &Settings, runs: &[Run]) -> Settings {
    let mut settings = settings.clone();
    settings.demands.targets.extend(runs.iter().flat_map(Run::required));
    let all = runs.iter().flat_map(|run| &run.header().targets).map(|(name, _)| name);
    // A record does not say where a user's own target file is.
    let built_in = all.filter_map(|name| Some(built_in_named(name).ok()?.level.clone()));
    let levels = Vec::from_iter(BTreeSet::from_iter(built_in));
    if !levels.is_empty() {
        settings.rerun_options.extend(["--targets".to_owned(), levels.join(",")]);
    }
    settings
}

fn refuse_strangers(runs: &[Run], matched: &[Matched]) -> Result<()> {
    let shares = |run| {
        matched
            .iter()
            .any(|test| test.places.len() > 1 && test.places.iter().any(|&(with, _)| with == run))
    };
    // Of two that share nothing, the later one is the stranger.
    match (0..runs.len()).rev().find(|&run| runs.len() > 1 && !shares(run)) {
        Some(run) => Err(Error::new(format!(
            "the record {} shares no test with the others",
            runs[run].name()
        ))),
        None => Ok(()),
    }
}

fn tools(runs: &[Run]) -> Vec<Tool> {
    let mut tools = Vec::new();
    for tool in own_tools().iter().take(1).chain(runs.iter().flat_map(|run| &run.header().tools)) {
        if !tools.contains(tool) {
            tools.push(tool.clone());
        }
    }
    tools
}

fn not_checked(
    runs: &[Run],
    matched: &[Matched],
    host: Option<usize>,
    mut lines: Vec<String>,
) -> Vec<String> {
    lines.extend(runs.iter().flat_map(|run| run.header().not_checked.iter().cloned()));
    lines.sort();
    lines.dedup();
    let targets = runs.iter().flat_map(|run| &run.header().targets).map(|(name, _)| name);
    if let ([only], 2.., None) =
        (&Vec::from_iter(BTreeSet::from_iter(targets))[..], runs.len(), host)
    {
        lines.push(format!("any target but {only}, which is the only one in these records"));
    }
    for (_, test) in matched
        .iter()
        .enumerate()
        .filter(|&(place, test)| test.places.len() < runs.len() && host != Some(place))
    {
        let missing =
            (0..runs.len()).filter(|&run| test.places.iter().all(|&(with, _)| with != run));
        let missing: Vec<_> = missing.map(|run| runs[run].name()).collect();
        lines.push(format!(
            "{}::{} is not compared with {}, where it is absent or has other content",
            test.info.set,
            test.info.name,
            missing.join(", ")
        ));
    }
    lines
}
