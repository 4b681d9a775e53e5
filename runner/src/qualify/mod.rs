//! The release gate: the user's sets, `selftest`, seeded searches and a generated stress corpus.
//!
//! This process runs no test. Each step runs the runner again as a child, bounded in time and
//! memory, so whatever a compiler does ends as a finding about one step.
//!
//! Only the corpus is repeated. The user's sets run once, and their artifacts are not compared.

mod artifacts;
pub mod checks;
mod child;
mod corpus;
mod directory;
mod evidence;
mod findings;
mod invalid;
mod parts;
mod profile;
mod repeats;
mod sanitizers;
mod steps;

pub use child::hand_over;
pub use profile::{Allowance, Profile};

use crate::engine::source::write::Bench;
use crate::matrix::{Settings, Workers};
use crate::model::{Error, Objection, Result, TestResult, Verdict};
use crate::process::{Bounds, Monitor};
use crate::report::Progress;
use crate::target::Selected;
use directory::Directory;
use evidence::Evidence;
use findings::Findings;
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use steps::Task;

/// A compiler that hangs does so in most steps. After this many, no further step starts.
const TIMEOUTS: usize = 3;

pub struct Request {
    pub profile: Profile,
    pub allowance: Allowance,
    /// For the whole gate.
    pub budget: Option<Duration>,
    /// The user's sets, as `matrix` takes them.
    pub paths: Vec<PathBuf>,
    /// A step is taken if its name contains one of these, or if there are none.
    pub filters: Vec<String>,
    /// Where generated files go.
    pub directory: PathBuf,
    /// Its rerun options are those of the gate itself.
    pub settings: Settings,
    /// The options that tell a child of the targets, compilers, arms and levels.
    pub variants: Vec<String>,
    /// Those that tell a `matrix` of known differences and baselines.
    pub excuses: Vec<String>,
    /// Those that tell a child which skips fail it.
    pub skips: Vec<String>,
}

/// What the steps of one run share.
struct Gate<'a> {
    request: &'a Request,
    runner: PathBuf,
    directory: Directory,
    monitor: Monitor,
    timeouts: AtomicUsize,
}

/// The verdict, and more fields for its JSON report.
pub fn run(request: &Request) -> Result<(Verdict, Map<String, Value>)> {
    let started = Instant::now();
    let bounds = Bounds { timeout: request.allowance.time, budget: request.budget, crashes: None };
    let gate = Gate {
        request,
        runner: std::env::current_exe().map_err(|cause| Error::io("find the runner", cause))?,
        directory: Directory::claim(request.directory.clone())?,
        monitor: Monitor::new(bounds)?,
        timeouts: AtomicUsize::new(0),
    };
    let mut verdict = parts::blank(&request.settings);
    let mut steps = gate.steps()?;
    let all = steps.len();
    steps.retain(|(name, _)| request.takes(name));
    if steps.is_empty() {
        return Err(Error::new(
            "nothing selected: --filter takes part of a step's name, which starts with sets/, \
             selftest, search/, corpus/, checks, invalid/ or sanitized/",
        ));
    }
    if steps.len() < all {
        verdict.not_checked.push(format!("{} steps that --filter left out", all - steps.len()));
    }
    let complete = steps.len() == all;
    verdict.objections.extend(gate.unavailable()?.into_iter().map(Objection::unproven));
    if !verdict.objections.is_empty() {
        steps.clear();
    }
    let found = gate.take_all(&steps)?;
    verdict
        .objections
        .extend(idle_parts(&steps, &found, &verdict).into_iter().map(Objection::idle));
    let extra = conclude(request, complete, &steps, found, &mut verdict);
    verdict.elapsed = started.elapsed();
    Ok((verdict, extra))
}

impl Request {
    fn takes(&self, step: &str) -> bool {
        let matches = |filter: &String| {
            filter.strip_prefix('=').map_or_else(|| step.contains(filter), |exact| exact == step)
        };
        self.filters.is_empty() || self.filters.iter().any(matches)
    }
}

impl Gate<'_> {
    /// What is missing here. Every target has to run, even one that came with `all`.
    fn unavailable(&self) -> Result<Vec<String>> {
        let (settings, time) = (&self.request.settings, self.request.allowance.time);
        // A compiler that hangs even here is left for the steps to report.
        let brief = Monitor::new(Bounds { budget: Some(time), ..Bounds::default() })?;
        let mut missing = Vec::new();
        for Selected { target, .. } in &settings.targets {
            let name = &target.name;
            match target.launcher(settings.emulate, &self.monitor) {
                Err(why) => missing.push(format!("cannot run {name}: {why}")),
                Ok(launcher) => {
                    for compiler in &settings.compilers.files {
                        let bench = Bench::new(compiler, target, &launcher, None, &brief)?;
                        if let Ok(Err(why)) = bench.version() {
                            missing.push(format!("cannot use {} on {name}: {why}", compiler.name));
                        }
                    }
                }
            }
        }
        Ok(missing)
    }

    fn take_all(&self, steps: &[(String, Task)]) -> Result<Vec<Findings>> {
        let progress = Progress::new(Some(steps.len() as u64), "steps");
        let found = Workers::new().each(steps, |(name, task)| {
            let mut findings = Findings::new(name);
            if self.timeouts.load(Ordering::Relaxed) >= TIMEOUTS {
                findings.object(format_args!("not run, after {TIMEOUTS} processes had timed out"));
            } else {
                self.take(task, &mut findings)?;
            }
            progress.advance(1);
            Ok(findings)
        });
        progress.finish();
        found
    }
}

/// One set may be skipped on a target, but the user's sets may not all be, nor the whole corpus;
/// and sanitizers have to work somewhere.
fn idle_parts(steps: &[(String, Task)], found: &[Findings], whole: &Verdict) -> Vec<String> {
    let part = |belongs: fn(&Task) -> bool| {
        let own = steps.iter().zip(found).filter(|((_, task), _)| belongs(task));
        let own: Vec<_> = own.map(|(_, findings)| findings).collect();
        let passes = !own.is_empty() && own.iter().all(|it| it.passes());
        passes.then(|| Vec::from_iter(own.into_iter().flat_map(|findings| &findings.verdicts)))
    };
    let mut objections = Vec::new();
    for (name, verdicts) in [
        ("the sets", part(|task| matches!(task, Task::Sets(_)))),
        ("the corpus", part(|task| matches!(task, Task::Large(_) | Task::Kernels))),
    ] {
        let Some(verdicts) = verdicts else { continue };
        for (place, target) in whole.targets.iter().enumerate() {
            let compared = |test: &TestResult| {
                let counts = test.targets[place];
                counts.cases > 0 && counts.skipped < test.totals.cases
            };
            if !verdicts.iter().flat_map(|verdict| &verdict.tests).any(compared) {
                objections.push(format!("no case of {name} was compared on {}", target.name));
            }
        }
    }
    if part(|task| matches!(task, Task::Sanitized(_))).is_some_and(|ran| ran.is_empty()) {
        objections.push("no sanitizer works on any of the targets".to_owned());
    }
    objections
}

/// Completes the verdict from what the steps found, and gives the evidence.
fn conclude(
    request: &Request,
    complete: bool,
    steps: &[(String, Task)],
    mut found: Vec<Findings>,
    verdict: &mut Verdict,
) -> Map<String, Value> {
    let mut parts = Vec::new();
    for ((name, task), findings) in steps.iter().zip(&mut found) {
        findings.step.ok = findings.passes();
        let prefix = match task {
            Task::Sets(_) => String::new(),
            Task::Large(_) | Task::Kernels => "corpus/".to_owned(),
            _ => format!("{name}/"),
        };
        parts.extend(findings.verdicts.drain(..).map(|part| (prefix.clone(), part)));
    }
    parts.sort_by(|a, b| a.0.cmp(&b.0));
    for (prefix, mut part) in parts {
        part.tests
            .iter_mut()
            .for_each(|test| Arc::make_mut(&mut test.info).set.insert_str(0, &prefix));
        verdict.absorb(part);
    }

    let mut extra = Map::new();
    let mut evidence = Evidence {
        format: evidence::FORMAT,
        profile: request.profile,
        seed: corpus::SEED,
        complete,
        repeats: request.profile.repeats(),
        process_seconds: request.allowance.time.as_secs_f64(),
        process_memory_bytes: request.allowance.memory,
        sizes: Vec::new(),
        checks: Vec::new(),
        steps: Vec::new(),
    };
    for findings in found {
        let filter = format!("={}", findings.step.name);
        verdict.absorb(
            findings.own_verdict(request.settings.command(["qualify", "--filter", &filter])),
        );
        verdict.not_checked.extend(findings.not_checked);
        verdict.notes.extend(findings.notes);
        extra.extend(findings.planted.map(|planted| ("faults".to_owned(), planted)));
        evidence.sizes.extend(findings.size);
        evidence.checks.extend(findings.checks);
        evidence.steps.push(findings.step);
    }
    verdict.notes.splice(0..0, evidence.sentences());
    extra.insert("qualify".to_owned(), json!(evidence));
    extra
}
