//! Verdicts built by hand, for what no real run gives at will.

use runner::lang::{Type, Value};
use runner::model::*;
use runner::report::Destinations;
use std::sync::Arc;
use std::time::Duration;

use crate::support::Scratch;

pub const TARGETS: [&str; 2] = ["x86_64", "aarch64"];
pub const NAN: u128 = 0x7ff8_0000_0000_0000;
pub const NEGATIVE_NAN: u128 = 0xfff8_0000_0000_0000;

fn host(target: &str) -> Host {
    match target {
        "x86_64" => Host::Native,
        _ => Host::Emulated { version: "qemu-aarch64 version 7.2.22".into(), cpu: "max".into() },
    }
}

/// Three arms at two levels.
pub fn variants(target: &str) -> Vec<Variant> {
    let site = Arc::new(Site {
        target: target.into(),
        level: target.into(),
        isa: target.into(),
        host: host(target),
        compiler: Some("cranelift".into()),
        compiler_version: "0.135.12".into(),
    });
    let variant =
        |arm, opt| Variant { site: site.clone(), arm: Some(arm), opt: Some(opt), detail: None };
    let arms = [Arm::Runtime, Arm::Literal, Arm::Call];
    arms.into_iter().flat_map(|arm| [Opt::None, Opt::Speed].map(|opt| variant(arm, opt))).collect()
}

/// A case on which aarch64 gives the claim, and x86_64 gives `got`.
pub fn example(claim: Outcome, got: Outcome) -> Example {
    let observed = |target, outcome: Outcome| Observed {
        variants: variants(target),
        standing: if outcome == claim { Standing::Agrees } else { Standing::Differs },
        outcome,
    };
    Example {
        index: 0,
        case: Case::Operands(vec![0, 0]),
        outcomes: vec![observed("x86_64", got), observed("aarch64", claim.clone())],
        claim: Claim { computed: Some(claim), written: None, sees_made_nan: true },
    }
}

pub fn passing(name: &str) -> TestResult {
    TestResult {
        info: Arc::new(TestInfo {
            set: "nan".into(),
            name: name.into(),
            location: Some(Location { path: "cases/nan.yaml".into(), line: 12 }),
            code: "(a / b).to_bits()".into(),
            inputs: vec![("a".into(), Type::F64), ("b".into(), Type::F64)],
            format: Type::U64.into(),
            cases: Some(1),
            known: Vec::new(),
        }),
        totals: Totals { tests: 1, cases: 1, ..Totals::default() },
        targets: vec![Counts { cases: 1, ..Counts::default() }; 2],
        failures: Vec::new(),
        doubts: Vec::new(),
        is_only_recorded: false,
        known: Vec::new(),
        skips: Vec::new(),
        outcomes: vec![example(Outcome::value(NAN), Outcome::value(NAN))],
        map: None,
        rerun: format!("runner matrix cases/nan.yaml --filter {name}"),
    }
}

/// Fails on x86_64 alone.
pub fn failing_with(name: &str, kind: Kind, example: Example) -> TestResult {
    let mut test = passing(name);
    test.totals.failed = 1;
    test.targets[0].failed = 1;
    test.outcomes = vec![example.clone()];
    test.failures = vec![Failure {
        kind,
        targets: vec!["x86_64".into()],
        groups: TARGETS.map(|name| vec![name.into()]).into(),
        folder: false,
        cases: 1,
        examples: vec![example],
        message: None,
        line: None,
        explanation: None,
    }];
    test
}

pub fn failing(name: &str) -> TestResult {
    let example = example(Outcome::value(NAN), Outcome::value(NEGATIVE_NAN));
    let mut map = FailureMap::default();
    let operands = [-1.0, 0.0, 1.0].map(|x: f64| Value::new(Type::F64, x.to_bits().into()));
    for a in operands {
        operands.iter().for_each(|&b| map.add(a, b, a.bits == 0 && b.bits == 0));
    }
    TestResult { map: Some(map), ..failing_with(name, Kind::NanBits, example) }
}

/// A `.clif` function with two results, of which x86_64 gets one lane wrong.
pub fn failing_vector() -> TestResult {
    let results = |third: u32| {
        let lanes = [1, 2, third, u32::MAX].map(u32::to_le_bytes).concat();
        Outcome::Value(Bits::of_fields(&[lanes, 0x3e00_u16.to_le_bytes().into()].concat()))
    };
    let label = Label { text: "%f() == [1 2 3 -1]".into(), line: Some(40), notes: Vec::new() };
    let example = Example { case: Case::Label(label), ..example(results(3), results(7)) };
    let mut test = failing_with("%f", Kind::Value, example);
    info(&mut test).format = Format::Fields(vec![
        Field { reading: Reading::Signed, lane_bytes: 4, lanes: 4 },
        Field { reading: Reading::Float, lane_bytes: 2, lanes: 1 },
    ]);
    test
}

pub fn info(test: &mut TestResult) -> &mut TestInfo {
    Arc::make_mut(&mut test.info)
}

pub fn verdict(tests: Vec<TestResult>) -> Verdict {
    let cases = tests.len() as u64;
    let failed = tests.iter().filter(|test| !test.failures.is_empty()).count() as u64;
    let target = |(place, name): (usize, &str)| TargetResult {
        name: name.into(),
        hosts: vec![host(name)],
        counts: Counts { cases, failed: if place == 0 { failed } else { 0 }, ..Counts::default() },
        processes: 1,
    };
    let arm = |arm, proof| ArmResult { arm, cases, proofs: vec![("cranelift".into(), proof)] };
    Verdict {
        totals: Totals { tests: cases, cases, failed, ..Totals::default() },
        targets: TARGETS.into_iter().enumerate().map(target).collect(),
        arms: vec![
            arm(Arm::Runtime, None),
            arm(Arm::Literal, Some(0)),
            arm(Arm::Call, Some(cases)),
        ],
        opts: vec![Opt::None, Opt::Speed],
        tools: vec![Tool { name: "cranelift".into(), version: "0.135.12".into() }],
        tests,
        stops: Vec::new(),
        objections: Vec::new(),
        not_checked: Vec::new(),
        notes: Vec::new(),
        functions_checked: 12,
        firings: Default::default(),
        elapsed: Duration::from_millis(210),
    }
}

/// A directory with `r.xml`, `r.json`, `r.md`, `r.html`, and the terminal's report as `r.txt`.
pub fn reports(verdict: &Verdict) -> Scratch {
    let scratch = Scratch::new();
    let path = |name| Some(scratch.path(name));
    let (junit, json, markdown, html) =
        (path("r.xml"), path("r.json"), path("r.md"), path("r.html"));
    Destinations { junit, json, markdown, html }.write(verdict, Default::default()).unwrap();
    scratch.write("r.txt", terminal(verdict));
    scratch
}

pub fn terminal(verdict: &Verdict) -> String {
    use runner::report::terminal::{Verbosity, render};
    anstream::adapter::strip_str(&render(verdict, Verbosity::Normal)).to_string()
}
