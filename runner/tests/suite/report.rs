//! What each report says about a verdict.

mod command;

use crate::report_fixture::*;
use crate::support::{Finished, Scratch, command, project};
use runner::model::*;
use serde_json::json;
use std::time::Duration;

pub const HOSTILE: &str = "</script><b>]]>\u{1b}[2J\u{0}\u{9b}\u{ffff}\u{202e}\n::error::```|";

/// Checks a JUnit report against the schema, and gives each testcase's name, end and text.
pub fn testcases(scratch: &Scratch, file: &str) -> Vec<(String, String, String)> {
    let mut xmllint = command("xmllint");
    xmllint.args(["--noout", "--schema"]).arg(project("runner/tests/suite/junit.xsd"));
    Finished::of(xmllint.arg(scratch.path(file))).exits(0);
    let xml = scratch.read(file);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|case| {
        let mut tags = case.children().map(|child| child.tag_name().name());
        let end = tags.find(|&tag| tag != "system-out").unwrap_or("pass");
        let text = case.children().filter_map(|child| child.text()).collect();
        (case.attribute("name").unwrap().to_owned(), end.to_owned(), text)
    });
    cases.collect()
}

fn ends(verdict: &Verdict) -> Vec<String> {
    let cases = testcases(&reports(verdict), "r.xml");
    cases.into_iter().map(|(name, end, _)| format!("{name} {end}")).collect()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    let squeezed = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(squeezed.contains(phrase), "`{phrase}` is not in:\n{text}");
    }
}

#[test]
fn a_failure_shows_the_code_the_operands_and_every_outcome_and_ends_with_its_rerun() {
    let scratch = reports(&verdict(vec![passing("fine"), failing("hardware_nan")]));
    let junit = testcases(&scratch, "r.xml").remove(2);
    assert_eq!((junit.0.as_str(), junit.1.as_str()), ("hardware_nan [x86_64]", "failure"));
    let whole = "cases/nan.yaml:12 │ (a / b).to_bits() \
        a = 0.0 (0x0000000000000000), b = 0.0 (0x0000000000000000) \
        folder 9221120237041090560 0x7ff8000000000000 \
        ✗ x86_64 native 18444492273895866368 0xfff8000000000000 all arms \
        aarch64 emulated 9221120237041090560 0x7ff8000000000000 all arms \
        rerun: runner matrix cases/nan.yaml --filter hardware_nan";
    for text in [scratch.read("r.txt"), scratch.read("r.md"), junit.2] {
        assert_says(&text, &["1 case differs on x86_64 (nan-bits)", whole]);
    }
}

#[test]
fn json_has_the_fixed_fields_and_bits_as_strings() {
    let report = reports(&verdict(vec![passing("fine"), failing("hardware_nan")])).json("r.json");
    for (pointer, expected) in [
        ("/format", json!(1)),
        ("/ok", json!(false)),
        ("/totals/tests", json!(2)),
        ("/totals/failed", json!(1)),
        ("/targets/1/name", json!("aarch64")),
        ("/targets/1/processes", json!(1)),
        ("/arms/literal/proof", json!(0)),
        ("/arms/call/proofs/cranelift", json!(2)),
        ("/failures/0/test", json!("hardware_nan")),
        ("/failures/0/kind", json!("nan-bits")),
        ("/failures/0/targets", json!(["x86_64"])),
        ("/failures/0/examples/0/outcomes/0/bits", json!("0xfff8000000000000")),
        ("/tests/0/examples/0/outcomes/1/bits", json!("0x7ff8000000000000")),
        ("/tests/0/examples/0/outcomes/1/emulated", json!(true)),
    ] {
        assert_eq!(report.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn variants_are_named_in_few_words() {
    let words = |is_wrong: fn(Arm, Opt) -> bool| {
        let mut test = failing("t");
        let outcomes = &mut test.failures[0].examples[0].outcomes;
        let each = variants("x86_64").into_iter();
        let (wrong, right) = each.partition(|it| is_wrong(it.arm.unwrap(), it.opt.unwrap()));
        outcomes[0].variants = wrong;
        outcomes[1].variants = right;
        let report = reports(&verdict(vec![test])).json("r.json");
        [0, 1].map(|at| report["failures"][0]["examples"][0]["outcomes"][at]["variants"].clone())
    };
    assert_eq!(words(|_, opt| opt == Opt::Speed), ["all arms at speed", "all arms at none"]);
    assert_eq!(words(|arm, _| arm == Arm::Runtime), ["runtime", "literal, call"]);
    assert_eq!(
        words(|arm, opt| arm != Arm::Runtime && opt == Opt::Speed),
        ["literal, call at speed", "runtime; literal, call at none"]
    );
}

#[test]
fn vectors_and_several_results_are_shown_lane_by_lane() {
    let lanes = "result 0, lane 1 0x00000002 2 0x00000002 2 \
        ✗ result 0, lane 2 0x00000003 3 0x00000007 7 \
        result 0, lane 3 0xffffffff -1 0xffffffff -1 \
        result 1 0x3e00 1.5 0x3e00 1.5";
    let text = terminal(&verdict(vec![failing_vector()]));
    assert_says(&text, &["nan.yaml:40", "%f() == [1 2 3 -1]", "([1, 2, 7, -1], 1.5)", lanes]);
}

#[test]
fn a_difference_far_into_a_long_line_is_in_view() {
    let line = |end: &str| Outcome::Value(Bits::Bytes(("x".repeat(9000) + end).as_bytes().into()));
    let mut test = failing_with("trace", Kind::Value, example(line("good"), line("evil")));
    info(&mut test).format = Format::Text;
    let text = terminal(&verdict(vec![test]));
    assert_says(&text, &["xgood\"", "xevil\""]);
    assert!(text.len() < 3000);
}

#[test]
fn a_passing_program_claims_only_the_same_output() {
    let mut test = passing("step");
    info(&mut test).format = Format::Text;
    assert_says(&terminal(&verdict(vec![test])), &["PASS same output on x86_64 and aarch64"]);
}

#[test]
fn every_report_says_what_was_not_checked() {
    let mut test = passing("wide");
    let skip = Skip::new(SkipReason::MissingFeature, "no SVE here");
    test.skips = vec![SkipResult { skip, target: Some("aarch64".into()), cases: 1 }];
    test.targets[1] = Counts { skipped: 1, ..Counts::default() };
    let verdict =
        Verdict { not_checked: vec!["sweeps ran on one arm".into()], ..verdict(vec![test]) };
    let scratch = reports(&verdict);
    for file in ["r.txt", "r.json", "r.xml", "r.md", "r.html"] {
        let skip = "on aarch64: no SVE here (missing-feature)";
        assert_says(&scratch.read(file), &["sweeps ran on one arm", "no case was folded", skip]);
    }
    assert_eq!(ends(&verdict), ["wide [x86_64] pass", "wide [aarch64] skipped"]);
}

#[test]
fn a_stop_gives_its_figures_in_every_report_and_is_an_error_in_junit() {
    let mut verdict = verdict(vec![passing("t")]);
    verdict.tests[0].targets[1].not_run = 5;
    verdict.stops = vec![Stop {
        bound: Bound::Crashes(20),
        target: Some("aarch64".into()),
        runs: 21,
        slowest: Duration::from_millis(1500),
        crashing_runs: vec![Duration::from_millis(544), Duration::from_millis(7)],
        core_pattern: "helper".into(),
    }];
    let scratch = reports(&verdict);
    for file in ["r.txt", "r.xml", "r.md", "r.html"] {
        let figures = "21 runs, the slowest 1.5 s; crashing runs took 544 ms, 7 ms; core_pattern";
        assert_says(&scratch.read(file), &["FAIL", "more than 20 crashes", figures, "helper"]);
    }
    assert_eq!(scratch.json("r.json")["stops"][0]["crashing_seconds"], json!([0.544, 0.007]));
    assert_eq!(ends(&verdict), ["t [x86_64] pass", "t [aarch64] error", "stop [aarch64] error"]);
}

#[test]
fn junit_is_red_whenever_the_run_does_not_pass() {
    let green = verdict(vec![passing("t")]);
    let lost = Verdict { totals: Totals { not_run: 1, ..green.totals }, ..green.clone() };
    assert_eq!(ends(&lost)[2], "verdict error");
    let objections = vec![Objection::idle("no case ran on s390x")];
    assert_eq!(ends(&Verdict { objections, ..green })[2], "objection error");

    let mut test = failing("t");
    test.targets[0].failed = 0;
    test.failures[0].targets.clear();
    test.failures[0].folder = true;
    assert_eq!(
        ends(&verdict(vec![test])),
        ["t [x86_64] pass", "t [aarch64] pass", "t [claim] failure"]
    );
}

#[test]
fn junit_carries_the_bits_of_a_small_test_that_passes() {
    for (_, _, text) in testcases(&reports(&verdict(vec![passing("t")])), "r.xml") {
        assert_says(&text, &["=> 9221120237041090560 (0x7ff8000000000000)"]);
    }
}

#[test]
fn names_that_read_alike_stay_apart_in_junit() {
    let cases = ends(&verdict(vec![passing("a\tb"), passing(r"a\tb")]));
    assert_eq!([&cases[0], &cases[2]], [r"a\tb [x86_64] pass", r"a\tb [x86_64] #2 pass"]);
}

/// A verdict with [`HOSTILE`] wherever a user's text can be.
pub fn hostile() -> Verdict {
    let text = || HOSTILE.to_owned();
    let label = Label { text: text(), line: None, notes: vec![text()] };
    let example = example(Outcome::Crash(HOSTILE.into()), Outcome::Compile(HOSTILE.into()));
    let example = Example { case: Case::Label(label), ..example };
    let mut test = failing_with(HOSTILE, Kind::Compile, example);
    test.failures[0].message = Some(text());
    let skip = Skip::new(SkipReason::Unsupported, HOSTILE);
    test.skips = vec![SkipResult { skip, target: None, cases: 1 }];
    let info = info(&mut test);
    (info.set, info.code) = (text(), text());
    info.location = Some(Location { path: text().into(), line: 1 });
    let mut verdict = verdict(vec![test]);
    verdict.targets[1].name = text();
    verdict.targets[1].hosts = vec![Host::Command(text())];
    verdict.tools[0].version = text();
    Verdict {
        objections: vec![Objection::failed(text())],
        notes: vec![text()],
        not_checked: vec![text()],
        ..verdict
    }
}

#[test]
fn users_text_stays_text_in_every_report() {
    let scratch = reports(&hostile());
    for file in ["r.txt", "r.xml", "r.md", "r.html"] {
        let text = scratch.read(file);
        assert!(!text.contains(['\u{1b}', '\0', '\u{9b}', '\u{ffff}', '\u{202e}']), "{file}");
    }
    let shown = r"</script><b>]]>\u{1b}[2J\u{0}\u{9b}\u{ffff}\u{202e}";
    let (name, _, body) = testcases(&scratch, "r.xml").remove(0);
    assert!(name.starts_with(shown) && body.contains(shown), "{name}\n{body}");
    assert_says(&scratch.read("r.txt"), &[shown]);
    assert_eq!(scratch.json("r.json")["failures"][0]["test"], HOSTILE);
    assert!(!scratch.read("r.html").contains("<b>"));
    let markdown = scratch.read("r.md");
    let [before, _fenced, after] = markdown.split("\n````").collect::<Vec<_>>()[..] else {
        panic!("the failure is not in one fence that is longer than its backticks:\n{markdown}")
    };
    assert!(![before, after].concat().contains("</script>"));
}

#[test]
fn many_failures_leave_the_terminal_and_markdown_bounded() {
    let mut tests: Vec<_> = (0..10_000).map(|n| failing(&format!("t{n}"))).collect();
    tests.iter_mut().for_each(|test| info(test).set = test.rerun.clone());
    info(&mut tests[0]).code = format!("{}\n", "é".repeat(5000)).repeat(500);
    let verdict = verdict(tests);
    let text = terminal(&verdict);
    assert!(text.lines().count() < 300, "{text}");
    assert_says(&text, &["9,960 more failures", "10,000 of 10,000 tests failed"]);

    let scratch = Scratch::new();
    let markdown = Some(scratch.path("r.md"));
    let destinations = runner::report::Destinations { markdown, ..Default::default() };
    destinations.write(&verdict, Default::default()).unwrap();
    assert!(scratch.read("r.md").len() < 1 << 20);
    assert_says(&scratch.read("r.md"), &["… and 9,", "### Not checked"]);
}
