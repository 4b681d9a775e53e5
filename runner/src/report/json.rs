//! The JSON report. Its types are its own, so that a change inside the runner does not change it.
//!
//! Operands and results are strings, since most readers round a number past 2^53.

use super::summary::{self, Mark};
use super::{comparison, detail, value};
use crate::model::{self, Arm, Bound, Case, Expected, Format, Kind, Opt, Standing, Status};
use crate::model::{SkipReason, TestInfo, TestResult, Verdict};
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::time::Duration;

/// Rises when a field goes or changes its meaning, not when one is added.
const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    ok: bool,
    status: &'static str,
    totals: Totals,
    targets: Vec<Target<'a>>,
    arms: BTreeMap<Arm, ArmResult<'a>>,
    opts: &'a [Opt],
    tools: Vec<Value>,
    functions_checked: u64,
    seconds: f64,
    failures: Vec<Failure<'a>>,
    known: Vec<Known<'a>>,
    skips: Vec<Skip<'a>>,
    stops: Vec<Value>,
    objections: Vec<String>,
    not_checked: Vec<String>,
    notes: &'a [String],
    #[serde(flatten)]
    extra: &'a Map<String, Value>,
    tests: Vec<Test<'a>>,
}

#[derive(Serialize)]
struct Totals {
    tests: u64,
    #[serde(flatten)]
    counts: Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerated: Option<NonZeroU64>,
}

#[derive(Serialize)]
struct Counts {
    cases: u64,
    traps: u64,
    failed: u64,
    known: u64,
    skipped: u64,
    partly_skipped: u64,
    not_run: u64,
}

#[derive(Serialize)]
struct Target<'a> {
    name: &'a str,
    #[serde(flatten)]
    counts: Counts,
    processes: u64,
    emulated: bool,
    hosts: Vec<Value>,
}

#[derive(Serialize)]
struct ArmResult<'a> {
    cases: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<u64>,
    proofs: BTreeMap<&'a str, Option<u64>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    set: &'a str,
    test: &'a str,
    kind: Kind,
    targets: &'a [String],
    groups: &'a [Vec<String>],
    cases: u64,
    folder: bool,
    message: Option<&'a str>,
    file: Option<String>,
    line: Option<u32>,
    code: &'a str,
    rerun: &'a str,
    examples: Vec<Example<'a>>,
    #[serde(flatten)]
    explanation: Option<super::causes::Json<'a>>,
}

#[derive(Serialize)]
struct Known<'a> {
    set: &'a str,
    test: &'a str,
    targets: &'a [String],
    cases: u64,
    why: &'a str,
    example: Example<'a>,
}

#[derive(Serialize)]
struct Skip<'a> {
    set: &'a str,
    test: &'a str,
    target: Option<&'a str>,
    reason: SkipReason,
    detail: &'a str,
    cases: u64,
}

#[derive(Serialize)]
struct Test<'a> {
    set: &'a str,
    test: &'a str,
    status: Mark,
    #[serde(flatten)]
    counts: Counts,
    targets: BTreeMap<&'a str, Counts>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    examples: Vec<Example<'a>>,
}

#[derive(Serialize)]
struct Example<'a> {
    index: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    operands: Option<Vec<Operand<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    claim: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    written: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    written_not: Option<Outcome>,
    outcomes: Vec<Observed<'a>>,
}

#[derive(Serialize)]
struct Operand<'a> {
    name: &'a str,
    r#type: &'static str,
    value: String,
    bits: String,
}

#[derive(Serialize)]
struct Observed<'a> {
    target: &'a str,
    emulated: bool,
    standing: Standing,
    #[serde(flatten)]
    outcome: Outcome,
    variants: String,
    arms: BTreeSet<Arm>,
    opts: BTreeSet<Opt>,
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
enum Outcome {
    Value {
        value: String,
        bits: String,
    },
    /// `bytes` are given where they are not UTF-8, so that `text` has lost some.
    Text {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        bytes: Option<String>,
    },
    /// A program did not print the line.
    NoLine,
    Passed,
    Failed {
        message: String,
        file: Option<String>,
        line: Option<u32>,
    },
    Trap {
        reason: Option<String>,
    },
    Crash {
        message: String,
    },
    Timeout,
    Compile {
        message: String,
    },
    Nondeterministic {
        message: String,
    },
    StateDependent {
        message: String,
    },
}

pub fn render(verdict: &Verdict, extra: &Map<String, Value>) -> Vec<u8> {
    let tests = &verdict.tests;
    let tool = |tool: &model::Tool| json!({"name": tool.name, "version": tool.version});
    let report = Report {
        format: FORMAT,
        ok: verdict.status() == Status::Pass,
        status: match verdict.status() {
            Status::Pass => "pass",
            Status::Fail => "fail",
            Status::NoVerdict => "no-verdict",
        },
        totals: Totals {
            tests: verdict.totals.tests,
            tolerated: NonZeroU64::new(verdict.totals.tolerated),
            counts: summary::counts_of([&verdict.totals]).into(),
        },
        targets: verdict.targets.iter().map(target).collect(),
        arms: verdict.arms.iter().map(|result| (result.arm, arm(result))).collect(),
        opts: &verdict.opts,
        tools: verdict.tools.iter().map(tool).collect(),
        functions_checked: verdict.functions_checked,
        seconds: verdict.elapsed.as_secs_f64(),
        failures: summary::failures(verdict).map(|(test, it)| failure(test, it)).collect(),
        known: tests.iter().flat_map(known).collect(),
        skips: tests.iter().flat_map(skips).collect(),
        stops: verdict.stops.iter().map(stop).collect(),
        objections: summary::objections(verdict),
        not_checked: summary::not_checked(verdict),
        notes: &verdict.notes,
        extra,
        tests: tests.iter().map(|result| test(verdict, result)).collect(),
    };
    let mut bytes = serde_json::to_vec_pretty(&report).expect("every key is a string");
    bytes.push(b'\n');
    bytes
}

impl From<model::Counts> for Counts {
    fn from(counts: model::Counts) -> Self {
        let model::Counts { cases, traps, failed, known, skipped, partly_skipped, not_run } =
            counts;
        Self { cases, traps, failed, known, skipped, partly_skipped, not_run }
    }
}

fn is_emulated(host: &model::Host) -> bool {
    matches!(host, model::Host::Emulated { .. })
}

fn target(target: &model::TargetResult) -> Target<'_> {
    let hosts = target.hosts.iter().map(|host| match host {
        model::Host::Native => json!({"kind": "native"}),
        model::Host::Emulated { version, cpu } => {
            json!({"kind": "emulated", "version": version, "cpu": cpu})
        }
        model::Host::Command(command) => json!({"kind": "command", "command": command}),
    });
    Target {
        name: &target.name,
        counts: target.counts.into(),
        processes: target.processes,
        emulated: target.hosts.iter().any(is_emulated),
        hosts: hosts.collect(),
    }
}

fn arm(arm: &model::ArmResult) -> ArmResult<'_> {
    ArmResult {
        cases: arm.cases,
        proof: arm.proofs.first().and_then(|(_, proof)| *proof),
        proofs: arm.proofs.iter().map(|(compiler, proof)| (compiler.as_str(), *proof)).collect(),
    }
}

fn failure<'a>(test: &'a TestResult, failure: &'a model::Failure) -> Failure<'a> {
    let location = detail::location(&test.info, failure);
    Failure {
        set: &test.info.set,
        test: &test.info.name,
        kind: failure.kind,
        targets: &failure.targets,
        groups: &failure.groups,
        cases: failure.cases,
        folder: failure.folder,
        message: failure
            .message
            .as_deref()
            .or(super::suite::assertion(failure).map(|it| &*it.message)),
        file: location.as_ref().map(|location| location.path.display().to_string()),
        line: location.map(|location| location.line),
        code: &test.info.code,
        rerun: &test.rerun,
        examples: failure.examples.iter().map(|it| example(&test.info, it)).collect(),
        explanation: failure.explanation.as_ref().map(super::causes::json),
    }
}

fn known(test: &TestResult) -> impl Iterator<Item = Known<'_>> {
    test.known.iter().map(|known| Known {
        set: &test.info.set,
        test: &test.info.name,
        targets: &known.targets,
        cases: known.cases,
        why: &known.entry.why,
        example: example(&test.info, &known.example),
    })
}

fn skips(test: &TestResult) -> impl Iterator<Item = Skip<'_>> {
    test.skips.iter().map(|result| Skip {
        set: &test.info.set,
        test: &test.info.name,
        target: result.target.as_deref(),
        reason: result.skip.reason,
        detail: &result.skip.detail,
        cases: result.cases,
    })
}

fn stop(stop: &model::Stop) -> Value {
    let (bound, limit) = match stop.bound {
        Bound::Timeout(time) => ("timeout", json!(time.as_secs_f64())),
        Bound::Crashes(crashes) => ("crashes", json!(crashes)),
        Bound::Budget(time) => ("budget", json!(time.as_secs_f64())),
    };
    json!({
        "bound": bound,
        "limit": limit,
        "target": stop.target,
        "runs": stop.runs,
        "slowest_seconds": stop.slowest.as_secs_f64(),
        "crashing_seconds": stop.crashing_runs.iter().map(Duration::as_secs_f64).collect::<Vec<_>>(),
        "core_pattern": stop.core_pattern,
    })
}

fn test<'a>(verdict: &'a Verdict, test: &'a TestResult) -> Test<'a> {
    let targets = verdict.targets.iter().zip(&test.targets);
    Test {
        set: &test.info.set,
        test: &test.info.name,
        status: Mark::of(verdict, std::slice::from_ref(test)),
        counts: summary::counts_of([&test.totals]).into(),
        targets: targets.map(|(target, &counts)| (target.name.as_str(), counts.into())).collect(),
        examples: test.outcomes.iter().map(|it| example(&test.info, it)).collect(),
    }
}

fn example<'a>(info: &'a TestInfo, example: &'a model::Example) -> Example<'a> {
    let operand = |((name, ty), &bits): (&'a (String, crate::lang::Type), &u128)| Operand {
        name,
        r#type: ty.into(),
        value: value::number((*ty).into(), bits),
        bits: value::hex((*ty).into(), bits),
    };
    let (operands, label) = match &example.case {
        Case::Operands(bits) => (Some(info.inputs.iter().zip(bits).map(operand).collect()), None),
        Case::Label(label) => (None, Some(label)),
    };
    let wire = |it: &model::Outcome| outcome(&info.format, it);
    let (written, written_not) = match &example.claim.written {
        Some(Expected::Is(it)) => (Some(wire(it)), None),
        Some(Expected::Not(bits)) => (None, Some(wire(&model::Outcome::Value(bits.clone())))),
        None => (None, None),
    };
    let outcomes = example.outcomes.iter().map(|observed| Observed {
        target: comparison::target(observed),
        emulated: observed.variants.iter().any(|variant| is_emulated(&variant.site.host)),
        standing: observed.standing,
        outcome: wire(&observed.outcome),
        variants: comparison::variants_of(example, observed),
        arms: observed.variants.iter().filter_map(|variant| variant.arm).collect(),
        opts: observed.variants.iter().filter_map(|variant| variant.opt).collect(),
    });
    Example {
        index: example.index,
        operands,
        label: label.map(|label| label.text.as_str()),
        notes: label.map_or(&[], |label| &label.notes),
        claim: example.claim.computed.as_ref().map(wire),
        written,
        written_not,
        outcomes: outcomes.collect(),
    }
}

fn outcome(format: &Format, outcome: &model::Outcome) -> Outcome {
    use model::Outcome as Inner;
    match outcome {
        _ if format.is_text() && *outcome == Inner::NO_LINE => Outcome::NoLine,
        _ if format.is_text() && *outcome == Inner::PASSED => Outcome::Passed,
        Inner::Failed(assertion) => Outcome::Failed {
            message: assertion.message.clone(),
            file: assertion.place.as_ref().map(|place| place.path.display().to_string()),
            line: assertion.place.as_ref().map(|place| place.line),
        },
        Inner::Value(bits) if format.is_text() => {
            let line = bits.to_bytes();
            let hex = || line.iter().map(|byte| format!("{byte:02x}")).collect();
            let bytes = str::from_utf8(&line).is_err().then(hex);
            Outcome::Text { text: String::from_utf8_lossy(&line).into_owned(), bytes }
        }
        Inner::Value(bits) => Outcome::Value {
            value: value::fields(format, bits, value::number),
            bits: value::fields(format, bits, value::hex),
        },
        Inner::Trap(reason) => Outcome::Trap { reason: reason.map(|reason| reason.to_string()) },
        Inner::Crash(text) => Outcome::Crash { message: text.to_string() },
        Inner::Timeout => Outcome::Timeout,
        Inner::Compile(text) => Outcome::Compile { message: text.to_string() },
        Inner::Nondeterministic(text) => Outcome::Nondeterministic { message: text.to_string() },
        Inner::StateDependent(text) => Outcome::StateDependent { message: text.to_string() },
    }
}
