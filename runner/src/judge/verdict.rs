//! Adds up the tests, and says what keeps the run from passing.

use super::baseline::{History, MOST_WRONG};
use super::known::Reach;
use super::merge::add_arm;
use super::tally::Tally;
use super::{Detail, Judge, KnownPolicy, LoneOutcomes, Scope, Targets};
use crate::model::words::{count, number};
use crate::model::{
    Arm, ArmResult, Bound, Case, Counts, Doubt, FEW_CASES, Failure, Ground, Kind, Known,
    KnownResult, Objection, Pin, SkipReason, SkipResult, Status, Stop, TargetResult, TestInfo,
    TestResult, Tool, Totals, Verdict,
};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;
use std::sync::PoisonError;
use std::time::Duration;
use strum::VariantArray;

/// The fewest tests whose results are worth handing to another core.
const TESTS_PER_TASK: usize = 256;

/// What the user asks of a run, beyond that its cases agree.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    /// Targets on which some case must run.
    pub targets: Vec<String>,
    pub denied_skips: Vec<SkipReason>,
    /// Those that do not fail a run even when they are new since the baseline.
    pub allowed_skips: Vec<SkipReason>,
    /// It may have nothing to run: `compare` makes these demands of all the shards together.
    pub is_recorded_shard: bool,
}

/// What a verdict says about the run itself.
pub struct Context<'a> {
    pub demands: &'a Demands,
    /// The runner and its Cranelift; the other compilers are found among the outcomes.
    pub tools: Vec<Tool>,
    pub processes: &'a dyn Fn(&str) -> u64,
    pub stops: Vec<Stop>,
    pub rerun: &'a (dyn Fn(&TestInfo) -> String + Sync),
    pub not_checked: Vec<String>,
    pub notes: Vec<String>,
    pub functions_checked: u64,
    pub elapsed: Duration,
}

impl Judge {
    pub fn verdict(self, context: Context) -> Verdict {
        let scope = &self.scope;
        let tallies = self
            .tests
            .into_iter()
            .map(|tally| tally.into_inner().unwrap_or_else(PoisonError::into_inner));
        let mut tallies: Vec<Tally> = tallies.collect();
        tallies.iter_mut().for_each(Tally::close);
        let sites: BTreeSet<_> = tallies.iter().flat_map(|tally| &tally.sites).collect();
        let targets = scope.targets.iter().enumerate().map(|(place, name)| {
            let hosts: BTreeSet<_> =
                sites.iter().filter(|site| site.target == *name).map(|site| &site.host).collect();
            TargetResult {
                name: name.clone(),
                hosts: hosts.into_iter().cloned().collect(),
                counts: tallies
                    .iter()
                    .map(|tally| tally.targets[place])
                    .fold(Counts::default(), Add::add),
                processes: (context.processes)(name),
            }
        });
        let mut tools = context.tools;
        for site in &sites {
            let tool = site
                .compiler
                .clone()
                .map(|name| Tool { name, version: site.compiler_version.clone() });
            let listed = |tool: &Tool| {
                tools.iter().any(|other| {
                    other.name == tool.name && other.version.starts_with(&tool.version)
                })
            };
            tools.extend(tool.filter(|tool| !listed(tool)));
        }
        let compared = tallies.iter().any(|tally| tally.compared > 0);
        let (mut notes, mut refused_skips) = (context.notes, Vec::new());
        review(&tallies, scope, context.demands, &mut notes, &mut refused_skips);
        let mut verdict = Verdict {
            totals: tallies.iter().map(|tally| tally.totals).fold(Totals::default(), Add::add),
            targets: targets.collect(),
            arms: arms(&tallies),
            opts: Vec::from_iter(
                tallies
                    .iter()
                    .flat_map(|tally| tally.opts.iter().copied())
                    .collect::<BTreeSet<_>>(),
            ),
            tools,
            tests: tallies
                .into_par_iter()
                .with_min_len(TESTS_PER_TASK)
                .map(|tally| test_result(tally, scope, context.rerun))
                .collect(),
            stops: context.stops,
            objections: refused_skips.into_iter().map(Objection::failed).collect(),
            not_checked: context.not_checked,
            notes,
            functions_checked: context.functions_checked,
            firings: Default::default(),
            elapsed: context.elapsed,
        };
        settle(&mut verdict, context.demands, compared);
        if context.demands.is_recorded_shard {
            verdict.objections.retain(|objection| objection.ground != Ground::Idle);
        }
        verdict
    }
}

/// Finds the skips that fail the run, and what has changed since the baseline.
fn review(
    tallies: &[Tally],
    scope: &Scope,
    demands: &Demands,
    notes: &mut Vec<String>,
    refused: &mut Vec<String>,
) {
    let name = |tally: &Tally| format!("{}::{}", tally.info.set, tally.info.name);
    let crowded =
        tallies.iter().filter(|tally| tally.history.as_ref().is_some_and(History::has_too_many));
    notes.extend(crowded.map(|tally| {
        format!("{} has more than {MOST_WRONG} failing outcomes, too many for a baseline; pin them with `known`, by `kind` and `count`", name(tally))
    }));
    if scope.baseline.is_none() {
        let reasons: BTreeSet<_> = tallies
            .iter()
            .flat_map(|tally| tally.skips.keys())
            .map(|(skip, _)| skip.reason)
            .collect();
        let denied = reasons.into_iter().filter(|reason| demands.denied_skips.contains(reason));
        return refused.extend(
            denied.map(|reason| {
                format!("--deny-skips is set, and something was skipped as {reason}")
            }),
        );
    }
    for (tally, history) in
        tallies.iter().filter_map(|tally| Some((tally, tally.history.as_ref()?)))
    {
        let name = name(tally);
        for (skip, cases) in tally.skips_by_reason(scope) {
            // On a target that the baseline never had, a skip is as it would be with no baseline.
            let is_new = |name| scope.baseline.iter().all(|baseline| !baseline.had_target(name));
            if skip.1.as_deref().is_some_and(is_new) && !demands.denied_skips.contains(&skip.0) {
                continue;
            }
            if history.before.skips.get(&skip).is_none_or(|&before| cases > before)
                && !demands.allowed_skips.contains(&skip.0)
            {
                let on = skip.1.map_or_else(String::new, |target| format!(" on {target}"));
                refused.push(format!("{name} is newly skipped{on} as {}", skip.0));
            }
        }
        if let fixed @ 1.. = history.fixed()
            && tally.is_whole()
        {
            notes
                .push(format!("fixed since the baseline: {name}, {}", count(fixed as u64, "case")));
        }
    }
}

/// Says in words what the run as a whole has left open.
fn settle(verdict: &mut Verdict, demands: &Demands, compared: bool) {
    let is_explained = verdict.status() == Status::Fail
        || verdict.tests.iter().any(|test| !test.doubts.is_empty());
    let objections = &mut verdict.objections;
    let idle = verdict
        .targets
        .iter()
        .filter(|target| target.counts.cases == 0 && demands.targets.contains(&target.name));
    objections
        .extend(idle.map(|target| Objection::idle(format!("no case ran on {}", target.name))));
    // A doubt says why its own test's cases did not run.
    let trusted = verdict.tests.iter().filter(|test| test.doubts.is_empty());
    if let not_run @ 1.. = trusted.map(|test| test.totals.not_run).sum() {
        objections.push(Objection::unproven(format!(
            "{} of {} cases did not run everywhere",
            number(not_run),
            number(verdict.totals.cases)
        )));
    } else if verdict.stops.iter().any(|stop| matches!(stop.bound, Bound::Budget(_))) {
        objections.push(Objection::unproven("the budget ran out"));
    } else if !compared && !is_explained {
        objections.push(Objection::idle("no case was compared with anything"));
    }
    // A hang that is a known difference cut nothing short, and must not turn a report red.
    if verdict.status() == Status::Pass {
        let has_known = |name: &String| {
            verdict.targets.iter().any(|target| target.name == *name && target.counts.known > 0)
        };
        verdict.stops.retain(|stop| !stop.target.as_ref().is_some_and(has_known));
    }
}

fn arms(tallies: &[Tally]) -> Vec<ArmResult> {
    let mut arms = Vec::new();
    for tally in tallies {
        for &arm in Arm::VARIANTS.iter().filter(|&&arm| tally.arms[arm as usize] > 0) {
            let own = tally.proofs.iter().filter(|((of, _), _)| *of == arm);
            let proofs = own.map(|((_, compiler), proof)| (compiler.clone(), *proof)).collect();
            add_arm(&mut arms, ArmResult { arm, cases: tally.arms[arm as usize], proofs });
        }
    }
    arms
}

/// How the cases that a baseline excuses are shown. It covers no variant, so it is never stale.
fn as_in_baseline(scope: &Scope) -> Known {
    Known {
        conditions: Default::default(),
        targets: scope.targets.clone(),
        arms: Vec::new(),
        opts: Vec::new(),
        cases: Vec::new(),
        compiler: None,
        version: None,
        emulator: None,
        pin: Pin::Baseline,
        why: "wrong in the same way in the baseline".to_owned(),
        location: None,
    }
}

fn test_result(tally: Tally, scope: &Scope, rerun: &dyn Fn(&TestInfo) -> String) -> TestResult {
    // A sweep has no arm but `runtime`, so leaving out the others hides nothing of it.
    let arms = if tally.unlisted == tally.totals.cases { Arm::VARIANTS } else { &scope.arms };
    let reach = Reach { whole: tally.is_whole(), arms, opts: &scope.opts };
    let Tally { info, totals, .. } = tally;
    let mut failures: Vec<_> = (tally.groups.into_iter())
        .map(|(likeness, group)| Failure {
            kind: likeness.kind,
            targets: scope.names(likeness.targets),
            groups: group.split.groups().into_iter().map(|group| scope.names(group)).collect(),
            folder: likeness.folder,
            cases: group.cases,
            message: None,
            line: match &group.examples[0].case {
                Case::Label(label) => label.line,
                Case::Operands(_) => None,
            },
            examples: group.examples,
            explanation: None,
        })
        .collect();
    failures.sort_by_key(|failure| failure.examples[0].index);

    let (mut known, mut doubts) = (Vec::new(), tally.doubts);
    let listed = info.known.iter().filter(|_| scope.known == KnownPolicy::Apply);
    let excused = scope.baseline.as_ref().map(|_| as_in_baseline(scope));
    for (watch, entry) in tally.known.into_iter().zip(listed.chain(&excused)) {
        let mut changes: BTreeMap<String, Targets> = BTreeMap::new();
        for (target, change) in watch.changes(entry, &info, reach) {
            changes.entry(change).or_default().insert(target);
        }
        failures.extend(changes.into_iter().map(|(change, targets)| {
            Failure {
                kind: Kind::StaleKnown,
                targets: scope.names(targets),
                groups: Vec::new(),
                explanation: None,
                folder: false,
                cases: targets.iter().map(|target| watch.targets[target].hits).max().unwrap_or(0),
                examples: Vec::new(),
                message: Some(format!(
                    "A known difference has changed: {change}. Update or remove its entry ({})",
                    entry.why.trim()
                )),
                // An entry from `--known` has its line in another file.
                line: (entry.location.as_ref())
                    .filter(|at| info.location.as_ref().is_some_and(|test| test.path == at.path))
                    .map(|at| at.line),
            }
        }));
        doubts.extend(watch.other_side.doubt(entry, &info).zip(Some(watch.other_side.unchecked)));
        let targets = scope.names(watch.targets_hit());
        known.extend(watch.example.map(|example| KnownResult {
            entry: entry.clone(),
            targets,
            cases: watch.cases,
            example,
        }));
    }

    let skip = |((skip, target), cases): ((_, Option<usize>), _)| SkipResult {
        skip,
        target: target.map(|target| scope.targets[target].clone()),
        cases,
    };
    if failures.is_empty() && doubts.is_empty() && totals.not_run == 0 {
        let why =
            tally.substance.as_ref().and_then(|substance| substance.doubt(scope.lone_outcomes));
        doubts.extend(why.map(|why| (why.to_owned(), Targets::default())));
    }
    let doubts = doubts.into_iter();
    let doubts = Vec::from_iter(doubts.map(|(why, on)| Doubt { targets: scope.names(on), why }));
    let is_shown = scope.detail == Detail::EveryTest || !failures.is_empty() || !doubts.is_empty();
    TestResult {
        rerun: if is_shown { rerun(&info) } else { String::new() },
        totals,
        targets: tally.targets,
        map: tally.map.filter(|_| totals.failed > 0),
        failures,
        doubts,
        is_only_recorded: scope.lone_outcomes == LoneOutcomes::Record
            && tally.substance.is_some_and(|substance| substance.is_alone()),
        known,
        skips: tally.skips.into_iter().map(skip).collect(),
        outcomes: if totals.cases <= FEW_CASES { tally.outcomes } else { Vec::new() },
        info,
    }
}
