//! The run as a whole, in words: how each part stands, what ran it and what it left unchecked.

use super::text::{capped, clean, duration, escape, list};
use super::{detail, suite};
use crate::model::words::{count, number};
use crate::model::{
    Arm, ArmResult, Bound, Counts, Doubt, Failure, Format, Host, Skip, SkipReason, SkipResult,
    Status, Stop, TargetResult, TestInfo, TestResult, Totals, Verdict,
};
use serde::Serialize;
use std::collections::BTreeMap;

/// How a test or a set stands, from the least to the most telling.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Mark {
    Skip,
    Pass,
    Stopped,
    #[serde(rename = "no-verdict")]
    #[strum(serialize = "NO VERDICT")]
    NoVerdict,
    Fail,
}

impl Mark {
    /// A test on the target at `place`.
    pub fn on_target(verdict: &Verdict, test: &TestResult, place: usize) -> Self {
        let (name, counts) = (&verdict.targets[place].name, test.targets[place]);
        let alone = skips_on(test, name).filter(|it| it.skip.reason == SkipReason::NotCompared);
        if counts.failed > 0 || test.failures.iter().any(|it| it.targets.contains(name)) {
            Self::Fail
        } else if doubts_on(test, name).next().is_some() {
            Self::NoVerdict
        } else if counts.not_run > 0 {
            Self::Stopped
        } else if counts.cases <= alone.map(|skip| skip.cases).max().unwrap_or(0) {
            Self::Skip
        } else {
            Self::Pass
        }
    }

    pub fn of(verdict: &Verdict, tests: &[TestResult]) -> Self {
        let of_test = |test: &TestResult| {
            let each = (0..verdict.targets.len()).map(|at| Self::on_target(verdict, test, at));
            each.chain((!test.failures.is_empty()).then_some(Self::Fail)).max()
        };
        tests.iter().filter_map(of_test).max().unwrap_or(Self::Skip)
    }
}

pub fn skips_on<'a>(test: &'a TestResult, target: &'a str) -> impl Iterator<Item = &'a SkipResult> {
    test.skips.iter().filter(move |skip| skip.target.as_ref().is_none_or(|name| name == target))
}

pub fn doubts_on<'a>(test: &'a TestResult, target: &'a String) -> impl Iterator<Item = &'a Doubt> {
    test.doubts.iter().filter(move |it| it.targets.is_empty() || it.targets.contains(target))
}

/// The tests of each set. None is empty.
pub fn sets(verdict: &Verdict) -> impl Iterator<Item = &[TestResult]> {
    verdict.tests.chunk_by(|a, b| a.info.set == b.info.set)
}

/// A search may fail while its own set passes, so that one says which part it is.
pub fn set_name(set: &[TestResult]) -> String {
    let info = &set[0].info;
    match info.location.is_none() && info.name.starts_with(TestInfo::REST_OF_SEARCH) {
        true => format!("{} ({})", clean(&info.set), TestInfo::REST_OF_SEARCH),
        false => clean(&info.set),
    }
}

/// Those of tests that pass on no target come last.
pub fn failures(verdict: &Verdict) -> impl Iterator<Item = (&TestResult, &Failure)> {
    let all = verdict.tests.iter().flat_map(|test| test.failures.iter().map(move |it| (test, it)));
    let (everywhere, others): (Vec<_>, Vec<_>) =
        all.partition(|(test, failure)| suite::is_everywhere(test, failure));
    others.into_iter().chain(everywhere)
}

/// `5,156 cases, 436 traps, 2 failed`
pub fn counts(counts: Counts) -> String {
    counts_with(counts, "skipped")
}

/// The sum of some tests. Where only some targets skipped its cases, it names them.
fn counts_in(verdict: &Verdict, tests: &[TestResult], sum: Counts) -> String {
    let skipped_on =
        |place: usize| tests.iter().map(|test| test.targets[place].skipped).sum::<u64>();
    let targets = verdict.targets.iter().enumerate();
    let names: Vec<_> =
        targets.filter(|&(place, _)| skipped_on(place) > 0).map(|(_, it)| &it.name).collect();
    let everywhere = (0..verdict.targets.len()).all(|place| skipped_on(place) == sum.skipped);
    match names.len() {
        0 => counts(sum),
        _ if everywhere => counts(sum),
        1 => counts_with(sum, &format!("skipped{}", detail::on(&names))),
        _ => counts_with(sum, "skipped on one target or more"),
    }
}

fn counts_with(counts: Counts, skipped_words: &str) -> String {
    let Counts { cases, traps, failed, known, skipped, partly_skipped, not_run } = counts;
    let mut parts = vec![count(cases, "case")];
    parts.extend((traps > 0).then(|| count(traps, "trap")));
    let rest = [
        (failed, "failed"),
        (known, "known"),
        (skipped, skipped_words),
        (partly_skipped, "skipped in part"),
        (not_run, "not run"),
    ];
    parts.extend(rest.iter().filter(|it| it.0 > 0).map(|(n, it)| format!("{} {it}", number(*n))));
    parts.join(", ")
}

pub fn counts_of<'a>(parts: impl IntoIterator<Item = &'a Totals>) -> Counts {
    let sum = parts.into_iter().fold(Totals::default(), |sum, &part| sum + part);
    let Totals { cases, traps, failed, known, skipped, partly_skipped, not_run, .. } = sum;
    Counts { cases, traps, failed, known, skipped, partly_skipped, not_run }
}

/// Equal text is not equal bits, so a program's pass claims no more than this.
const SAME_OUTPUT: &str = "same output";

/// What programs that pass have shown.
pub fn agreement(programs: &[TestResult]) -> &'static str {
    if programs.iter().all(|test| test.is_only_recorded) { "output recorded" } else { SAME_OUTPUT }
}

fn are_programs(tests: &[TestResult]) -> bool {
    !tests.is_empty() && tests.iter().all(|test| test.info.format == Format::Text)
}

/// The cases of a test or of a set.
pub fn tally(verdict: &Verdict, tests: &[TestResult]) -> String {
    if suite::are_all(tests) {
        return suite::tally(verdict, tests, None);
    }
    let sum = counts_of(tests.iter().map(|test| &test.totals));
    let close = tests.iter().map(|test| test.totals.tolerated).sum();
    let same =
        are_programs(tests) && sum.known + close == 0 && Mark::of(verdict, tests) == Mark::Pass;
    let counts = counts_in(verdict, tests, sum);
    if same { format!("{counts}, {}", agreement(tests)) } else { counts + &tolerated(close) }
}

/// What the target at `place` did.
pub fn on_target(verdict: &Verdict, place: usize) -> String {
    if suite::are_all(&verdict.tests) {
        return suite::tally(verdict, &verdict.tests, Some(place));
    }
    counts(verdict.targets[place].counts)
}

/// `, 2 within tolerance`, or nothing.
fn tolerated(cases: u64) -> String {
    if cases == 0 { String::new() } else { format!(", {} within tolerance", number(cases)) }
}

/// `34 tests, 5,156 cases, 436 traps in 210 ms`
pub fn totals(verdict: &Verdict) -> String {
    let cases = if suite::are_all(&verdict.tests) {
        suite::tally(verdict, &verdict.tests, None)
    } else {
        counts_in(verdict, &verdict.tests, counts_of([&verdict.totals]))
            + &tolerated(verdict.totals.tolerated)
    };
    format!("{}, {cases} in {}", count(verdict.totals.tests, "test"), duration(verdict.elapsed))
}

/// The verdict in a word, and in a phrase.
pub fn conclusion(verdict: &Verdict) -> (&'static str, String) {
    let failing = verdict.tests.iter().filter(|test| !test.failures.is_empty()).count() as u64;
    let targets_with = |counted: fn(&Counts) -> u64| {
        list(verdict.targets.iter().filter(|it| counted(&it.counts) > 0).map(|it| &it.name))
    };
    match verdict.status() {
        Status::Pass if verdict.totals.cases == 0 => {
            ("PASS", "this shard is empty, and `runner compare` gives the verdict".to_owned())
        }
        Status::Pass => {
            let what = if are_programs(&verdict.tests) {
                agreement(&verdict.tests)
            } else {
                "results agree"
            };
            let but = match (verdict.totals.known, verdict.totals.tolerated) {
                (0, 0) => "",
                (_, 0) => ", apart from known differences",
                (0, _) => ", apart from differences within tolerance",
                _ => ", apart from known differences and those within tolerance",
            };
            // Only a `.clif` file can pass with no target, under `test interpret`.
            let place = match targets_with(|counts| counts.cases) {
                none if none.is_empty() => "in the interpreter alone".to_owned(),
                targets => format!("on {targets}"),
            };
            ("PASS", format!("{what} {place}{but}"))
        }
        Status::Fail if failing > 0 => (
            "FAIL",
            format!("{} of {} failed", number(failing), count(verdict.totals.tests, "test")),
        ),
        Status::Fail => ("FAIL", "the run failed, for the reasons given".to_owned()),
        Status::NoVerdict => {
            ("NO VERDICT", "this run shows neither a pass nor a failure".to_owned())
        }
    }
}

pub fn host(host: &Host) -> String {
    match host {
        Host::Native => "native".to_owned(),
        Host::Emulated { version, cpu } => format!("emulated by {version}, CPU {cpu}"),
        Host::Command(command) => format!("run by {command}"),
    }
}

/// What executed a target's code, in full.
pub fn hosts(target: &TargetResult) -> String {
    let each = target.hosts.iter().map(host);
    let each: Vec<_> = each.map(|host| clean(&host)).collect();
    if each.is_empty() { "did not run".to_owned() } else { capped(each, 3).join("; ") }
}

/// `runner 0.1.0, cranelift 0.135.12`
pub fn tools(verdict: &Verdict) -> Option<String> {
    let each = verdict.tools.iter().map(|tool| clean(&format!("{} {}", tool.name, tool.version)));
    each.reduce(|tools, tool| format!("{tools}, {tool}"))
}

/// What an arm's proof counts, what became of those, and what the proof is of.
fn proof_terms(arm: Arm) -> Option<(&'static str, &'static str, &'static str)> {
    match arm {
        Arm::Runtime => None,
        Arm::Literal => Some(("case", "folded", "constant folding")),
        Arm::Call => Some(("call", "inlined", "inlining")),
        Arm::Mixed => Some(("variant", "built", "code for one constant operand")),
    }
}

/// The evidence that an arm did its job.
pub fn proof(arm: &ArmResult) -> String {
    let Some((noun, verb, _)) = proof_terms(arm.arm) else {
        return "operands loaded from memory".to_owned();
    };
    let each = arm.proofs.iter().map(|(compiler, proof)| {
        let words = match proof {
            None => "not checked (no proof)".to_owned(),
            Some(0) => format!("not checked (no {noun} {verb})"),
            Some(n) => format!("{} {verb}", count(*n, noun)),
        };
        if arm.proofs.len() > 1 { format!("{}: {words}", clean(compiler)) } else { words }
    });
    each.collect::<Vec<_>>().join("; ")
}

/// The optimisation levels, and Cranelift's own checks.
pub fn builds(verdict: &Verdict) -> Option<String> {
    let levels = (!verdict.opts.is_empty()).then(|| format!("at {}", list(&verdict.opts)));
    let checked = (verdict.functions_checked > 0).then(|| {
        let functions = count(verdict.functions_checked, "function");
        format!("{functions} seen by the verifier and the register allocation checker")
    });
    levels.into_iter().chain(checked).reduce(|levels, checked| format!("{levels}; {checked}"))
}

/// `detail (reason)`
pub fn skip(skip: &Skip) -> String {
    format!("{} ({})", clean(&skip.detail), skip.reason).trim_start().to_owned()
}

/// One sentence for each cause, with the targets that it hit alike together.
pub fn skips(verdict: &Verdict) -> Vec<String> {
    let mut by_target: BTreeMap<_, (u64, Vec<usize>)> = BTreeMap::new();
    for (at, test) in verdict.tests.iter().enumerate() {
        for result in &test.skips {
            let (cases, tests) = by_target.entry((&result.skip, &result.target)).or_default();
            *cases += result.cases;
            tests.push(at);
        }
    }
    let mut alike: BTreeMap<_, Vec<&String>> = BTreeMap::new();
    for ((cause, target), (cases, tests)) in by_target {
        alike.entry((cause, tests, cases)).or_default().extend(target);
    }
    let sentences = alike.into_iter().map(|((cause, tests, cases), targets)| {
        let mut what = detail::name(&verdict.tests[tests[0]].info);
        if tests.len() > 1 {
            what += &format!(" and {}", count(tests.len() as u64 - 1, "more test"));
        }
        if cases > 0 && verdict.tests[tests[0]].info.format != Format::Suite {
            what = format!("{} of {what}", count(cases, "case"));
        }
        format!("skipped {what}{}: {}", detail::on(&targets), skip(cause))
    });
    sentences.collect()
}

/// All that the run leaves open, a sentence each.
pub fn not_checked(verdict: &Verdict) -> Vec<String> {
    let mut open = sentences(&verdict.not_checked);
    open.extend(verdict.tests.iter().filter(|test| test.is_only_recorded).map(|test| {
        format!("the output of {}, until `runner compare` has another", detail::name(&test.info))
    }));
    if verdict.totals.not_run > 0 {
        let why =
            if verdict.stops.is_empty() { "did not run everywhere" } else { "a stop cut off" };
        open.push(format!("{} that {why}", count(verdict.totals.not_run, "case")));
    }
    for ArmResult { arm, proofs, .. } in &verdict.arms {
        let Some((noun, verb, subject)) = proof_terms(*arm) else { continue };
        for (compiler, proof) in proofs {
            let why = match proof {
                None => {
                    format!("the runner cannot see whether any {noun} was {verb} in the {arm} arm")
                }
                Some(0) => format!("no {noun} was {verb} in the {arm} arm"),
                Some(_) => continue,
            };
            open.push(format!("{subject} by {}: {why}", clean(compiler)));
        }
    }
    open.extend(skips(verdict));
    open
}

/// Which bound was reached, and the figures that tell a slow machine from a broken one.
pub fn stop(stop: &Stop) -> (String, String) {
    let why = match stop.bound {
        Bound::Timeout(time) => {
            format!("a process made no progress for {} and was killed (--timeout)", duration(time))
        }
        Bound::Crashes(limit) => format!("more than {limit} crashes that nothing predicted"),
        Bound::Budget(time) => format!("the budget of {} ran out (--budget)", duration(time)),
    };
    let crashing = match stop.crashing_runs.as_slice() {
        [] => "no run crashed".to_owned(),
        times => {
            let each = capped(times.iter().map(|&time| duration(time)), 32);
            format!("crashing runs took {}", each.join(", "))
        }
    };
    let figures = format!(
        "{}, the slowest {}; {crashing}; core_pattern is \"{}\"",
        count(stop.runs, "run"),
        duration(stop.slowest),
        clean(stop.core_pattern.trim_end()),
    );
    (format!("{}: {why}", clean(stop.target.as_deref().unwrap_or("the whole run"))), figures)
}

/// Notes or objections, a line each and uncut, since they may end in a command to run.
pub fn sentences(texts: &[String]) -> Vec<String> {
    texts.iter().flat_map(|text| text.lines()).map(escape).collect()
}

/// The arms with their proofs, the builds, the tools and the notes, a sentence each.
pub fn how_it_ran(verdict: &Verdict) -> Vec<String> {
    let arms = verdict.arms.iter();
    let arms = arms.map(|it| format!("{} arm: {}, {}", it.arm, count(it.cases, "case"), proof(it)));
    let built = builds(verdict).map(|builds| format!("built {builds}"));
    arms.chain(built).chain(tools(verdict)).chain(sentences(&verdict.notes)).collect()
}

/// Each test's doubts, and then the objections to the whole run.
pub fn objections(verdict: &Verdict) -> Vec<String> {
    let doubts = verdict.tests.iter().flat_map(|test| {
        let name = || detail::name(&test.info);
        test.doubts
            .iter()
            .map(move |it| format!("{}{}: {}", name(), detail::on(&it.targets), it.why))
    });
    doubts.chain(verdict.objections.iter().map(|objection| objection.why.clone())).collect()
}

/// The stops and the objections, a sentence each.
pub fn errors(verdict: &Verdict) -> Vec<String> {
    let stops = verdict.stops.iter().map(stop);
    let stops = stops.map(|(why, figures)| format!("stopped {why}: {figures}"));
    stops.chain(sentences(&objections(verdict))).collect()
}

/// What a page says where [`not_checked`] has nothing.
pub const NOTHING_OPEN: &str = "nothing that was selected was left out";

/// `skipped 3 cases on s390x: detail (reason)`
pub fn skipped(result: &SkipResult) -> String {
    let on = detail::on(result.target.as_slice());
    format!("skipped {}{on}: {}", count(result.cases, "case"), skip(&result.skip))
}
