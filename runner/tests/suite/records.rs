//! `--record`, `runner compare` and `--baseline`.

use crate::matrix::failures;
use crate::support::{Scratch, project};
use rand::{RngExt, SeedableRng};
use runner::lang::Program;
use serde_json::json;
use std::sync::Arc;

const NAN: &str = "tests:
  - {name: nan, inputs: {a: f64, b: f64}, expr: (a / b).to_bits(), cases: ['0.0, 0.0', '1.0, 2.0']}
";

const PROGRAM: &str = r#"programs:
  - name: greet
    run: 'printf "noise $$\na=1\nb=%s\n" "$(cat value)"'
    lines: '\w+=\d+'
    files: [value]
"#;

/// A directory with a set, and a record of it for each of `runs`, whose options they are.
fn recorded(set: &str, runs: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("set.yaml", set);
    for (name, options) in runs {
        let finished = scratch.run(&format!("matrix set.yaml --record {name} {options}"));
        assert!(matches!(finished.code, Some(0 | 1)), "{}", finished.stderr);
    }
    scratch
}

#[test]
fn four_shards_of_boundary_give_the_totals_of_one_run() {
    let scratch = Scratch::new();
    let options = "boundary --arms runtime,call --opt speed";
    scratch.run(&format!("matrix {options} --json whole.json")).exits(0);
    for shard in 1..=4 {
        scratch.run(&format!("matrix {options} --shard {shard}/4 --record {shard}.rec")).exits(0);
    }
    scratch
        .run("compare 3.rec 1.rec 4.rec 2.rec --json joined.json")
        .exits(0)
        .omits("outside shard");
    let (whole, joined) = (scratch.json("whole.json"), scratch.json("joined.json"));
    assert_eq!([&whole["totals"], &whole["arms"]], [&joined["totals"], &joined["arms"]]);
    assert_eq!(joined["targets"][1]["cases"], 5156);

    scratch.run("compare 1.rec 2.rec 4.rec").exits(2).says("missing shard 3/4");
    scratch.run("compare 1.rec 2.rec 3.rec 4.rec 2.rec").exits(2).says("shard 2/4 is repeated");
    scratch.run("matrix boundary --arms runtime --shard 3/4 --record other.rec").exits(0);
    scratch.run("compare 1.rec 2.rec other.rec 4.rec").exits(2).says("missing shard");
}

#[test]
fn records_of_two_machines_are_judged_as_one_run() {
    let scratch =
        recorded(NAN, &[("intel.rec", "--targets x86_64"), ("arm.rec", "--targets aarch64")]);
    scratch
        .run("compare intel.rec arm.rec --json out.json")
        .exits(1)
        .says("0xfff8000000000000")
        .says("0x7ff8000000000000");
    assert_eq!(failures(&scratch.json("out.json")), json!([["nan-bits", ["x86_64"], 1]]));
    scratch.write(
        "known.yaml",
        "set: {nan: [{targets: [x86_64], got: 0xfff8000000000000, why: the sign}]}",
    );
    scratch.run("compare intel.rec arm.rec --known known.yaml").exits(0).says("the sign");
}

#[test]
fn one_target_in_two_records_gets_two_names() {
    let scratch = recorded(
        NAN,
        &[("real.rec", "--targets x86_64"), ("qemu.rec", "--targets x86_64 --emulate")],
    );
    scratch.run("compare real.rec qemu.rec --json out.json").exits(1);
    assert_eq!(
        failures(&scratch.json("out.json")),
        json!([["nan-bits", ["x86_64@real", "x86_64@qemu"], 1]])
    );
    scratch.run("compare real.rec ./real.rec").exits(2).says("named twice");
}

#[test]
fn a_sweep_that_differs_in_one_record_is_laid_beside_one_that_agrees() {
    let expr =
        "if a % 20000 == 7 { (0.0 / (a ^ a) as f64).to_bits() } else { (100 / (a % 3)) as u64 }";
    let set = format!("tests: [{{name: t, inputs: {{a: u16}}, expr: '{expr}', over: all}}]");
    let arm = |shard| format!("--targets aarch64 --shard {shard}/2");
    let scratch = recorded(
        &set,
        &[("x.rec", "--targets x86_64 --json x.json"), ("1.rec", &arm(1)), ("2.rec", &arm(2))],
    );
    scratch.run("compare 1.rec x.rec 2.rec --json out.json").exits(1).omits("folders");
    let report = scratch.json("out.json");
    assert_eq!(failures(&report), json!([["nan-bits", ["x86_64"], 4]]));
    assert_eq!(report["totals"], scratch.json("x.json")["totals"]);
}

#[test]
fn tests_match_by_content_and_the_rest_are_listed() {
    let test = |name: &str, expr: &str| {
        format!("  - {{name: {name}, inputs: {{a: u8}}, expr: '{expr}'}}\n")
    };
    let scratch = recorded(
        &format!("tests:\n{}{}", test("old", "a ^ 1"), test("changed", "a ^ 2")),
        &[("old.rec", "--targets x86_64")],
    );
    scratch.write(
        "new.yaml",
        format!("tests:\n{}{}", test("changed", "a ^ 3"), test("renamed", "a  ^ 1")),
    );
    scratch.run("matrix new.yaml --targets aarch64 --record new.rec").exits(0);
    let finished = scratch.run("compare old.rec new.rec --json out.json");
    finished
        .exits(0)
        .says("set::changed is not compared with new.rec")
        .says("new::changed is not compared with old.rec");
    assert_eq!(scratch.json("out.json")["totals"]["tests"], 3);

    scratch.run("matrix nan --targets aarch64 --record nan.rec").exits(0);
    scratch.run("compare old.rec nan.rec new.rec").exits(2).says("nan.rec shares no test");
}

#[test]
fn a_record_that_is_cut_short_damaged_or_newer_is_refused_by_name() {
    let scratch = recorded(NAN, &[("good.rec", "--targets aarch64")]);
    let good = std::fs::read(scratch.path("good.rec")).unwrap();
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for length in [0, 7, 16, 20, good.len() / 2, good.len() - 32, good.len() - 1] {
        scratch
            .write("bad.rec", &good[..length])
            .run("compare good.rec bad.rec")
            .exits(2)
            .says(if length == 0 { "bad.rec is empty" } else { "bad.rec is cut short" });
    }
    for _ in 0..20 {
        let mut bad = good.clone();
        bad[random.random_range(16..good.len())] ^= 1 << random.random_range(0..8);
        scratch
            .write("bad.rec", bad)
            .run("compare bad.rec")
            .exits(2)
            .says("bad.rec is cut short or damaged");
    }
    scratch.write("bad.rec", [b"runner record 2\n", &good[16..]].concat());
    scratch.run("compare bad.rec").exits(2).says("bad.rec has format 2");
}

#[test]
fn a_damaged_record_with_a_right_check_never_panics() {
    let scratch = recorded(NAN, &[("good.rec", "")]);
    let good = std::fs::read(scratch.path("good.rec")).unwrap();
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
    let (settings, files) = (
        runner::matrix::Settings::new(Vec::new()),
        [scratch.path("bad.rec"), scratch.path("good.rec")],
    );
    let mut refused = 0;
    for _ in 0..1500 {
        let mut bad = good[..good.len() - 32].to_vec();
        let place = random.random_range(16..bad.len());
        bad[place] = if random.random() { random.random() } else { bad[place] ^ 1 };
        bad.extend(*blake3::hash(&bad).as_bytes());
        scratch.write("bad.rec", bad);
        match runner::compare::compare(&files, &settings, &[]) {
            Ok(verdict) => assert!(
                !runner::report::terminal::render(
                    &verdict,
                    runner::report::terminal::Verbosity::Verbose
                )
                .is_empty()
            ),
            Err(_) => refused += 1,
        }
    }
    assert!((300..1500).contains(&refused), "{refused}");
}

#[test]
fn a_record_does_not_depend_on_the_number_of_jobs() {
    let scratch = Scratch::new();
    for jobs in [1, 4] {
        scratch
            .run(&format!("matrix boundary nan --arms runtime --jobs {jobs} --record {jobs}.rec"))
            .exits(0);
    }
    assert!(
        std::fs::read(scratch.path("1.rec")).unwrap()
            == std::fs::read(scratch.path("4.rec")).unwrap()
    );
}

#[test]
fn a_run_that_ends_early_leaves_the_earlier_record_as_it_was() {
    let scratch = recorded(NAN, &[("old.rec", "")]);
    let before = std::fs::read(scratch.path("old.rec")).unwrap();
    scratch.run("matrix set.yaml --filter absent --record old.rec").exits(2);
    assert!(std::fs::read(scratch.path("old.rec")).unwrap() == before);
}

#[test]
fn a_program_is_compared_across_records_and_with_captured_text() {
    let scratch = Scratch::new();
    scratch.write("set.yaml", PROGRAM);
    for (name, value) in [("one", "2"), ("same", "2"), ("other", "3")] {
        scratch
            .write("value", value)
            .run(&format!("matrix set.yaml --targets x86_64 --record {name}.rec"))
            .exits(0);
    }
    scratch.run("compare one.rec").exits(2).says("not-compared");
    scratch.run("compare one.rec same.rec").exits(0).says("same output");
    scratch.run("compare one.rec other.rec --json out.json").exits(1).says("\"3\"");
    assert_eq!(
        failures(&scratch.json("out.json")),
        json!([["value", ["x86_64@one", "x86_64@other"], 1]])
    );

    let utf16 = "\u{feff}banner\r\na=1\r\nb=2\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    scratch
        .write("windows.txt", Vec::from_iter(utf16))
        .write("board.log", "a=1\nb=7\n")
        .write("short.log", "a=1\n");
    scratch.run("compare one.rec windows.txt").exits(0).says("windows");
    scratch.run("compare one.rec windows.txt board.log").exits(1).says("\"7\"");
    scratch.run("compare one.rec short.log").exits(1);
    scratch.run("compare board.log short.log").exits(1);
}

#[test]
fn a_file_that_is_given_twice_is_refused() {
    Scratch::new().write("a.txt", "x=1").run("compare a.txt ./a.txt").exits(2).says("given twice");
}

#[test]
fn a_baseline_excuses_what_was_wrong_and_nothing_new() {
    let scratch = recorded(NAN, &[("base.rec", "")]);
    scratch.run("matrix set.yaml --baseline base.rec --json out.json").exits(0).says("baseline");
    assert_eq!(scratch.json("out.json")["totals"]["known"], 1);
    scratch.run("compare base.rec --baseline base.rec").exits(0);
    scratch.run("matrix set.yaml --baseline base.rec --record base.rec").exits(2);

    scratch.write("set.yaml", NAN.replace("'1.0, 2.0'", "'-0.0, 0.0'"));
    scratch.run("matrix set.yaml --baseline base.rec --json out.json").exits(1).says("a = -0.0");
    assert_eq!(failures(&scratch.json("out.json")), json!([["nan-bits", ["x86_64"], 1]]));
}

#[test]
fn a_baseline_lists_what_was_fixed_and_fails_what_is_newly_skipped() {
    let set = |result| {
        format!("tests: [{{name: t, inputs: {{a: u8}}, expr: a, cases: ['1 => {result}']}}]")
    };
    let scratch = recorded(&set(2), &[("base.rec", "--targets all")]);
    scratch
        .write("set.yaml", set(1))
        .run("matrix set.yaml --baseline base.rec")
        .exits(0)
        .says("fixed since the baseline: set::t, 1 case");
    let mut without_qemu = scratch.command("matrix set.yaml --targets all --baseline base.rec");
    crate::support::Finished::of(without_qemu.env("PATH", "/nonexistent"))
        .exits(1)
        .says("newly skipped on s390x");
}

/// The file is never made again: it is what users of format 1 have stored.
#[test]
fn a_record_of_format_1_opens_whole() {
    let scratch = Scratch::new();
    let record = project("runner/tests/fixtures/format-1.rec");
    scratch
        .run(&format!("compare '{}' --json out.json", record.display()))
        .exits(1)
        .says("0xfff8000000000000")
        .says("\"x86_64\"");
    let totals = &scratch.json("out.json")["totals"];
    assert_eq!(
        [&totals["tests"], &totals["cases"], &totals["failed"], &totals["known"]],
        [5, 65545, 3, 1]
    );
    scratch.run(&format!("compare '{0}' --baseline '{0}'", record.display())).exits(0);
}

const CLIF: &str = "test run
target x86_64
function %one() -> i8 {
block0:
v0 = iconst.i8 1
return v0
}
; run: %one() == 1
";

#[test]
fn a_function_that_only_fails_to_compile_is_recorded() {
    let uncalled =
        "function %f(f32) -> i8 {\nblock0(v0: f32):\nv1 = fcvt_to_sint.i8 v0\nreturn v1\n}";
    let scratch = Scratch::new();
    scratch.write("a.clif", format!("{CLIF}{uncalled}"));
    scratch.run("matrix a.clif --targets x86_64 --record a.rec").exits(1);
    scratch.run("compare a.rec --json out.json").exits(1);
    assert_eq!(failures(&scratch.json("out.json")), json!([["compile", ["x86_64"], 1]]));
}

#[test]
fn a_named_target_on_which_nothing_ran_leaves_the_comparison_without_a_verdict() {
    let scratch = Scratch::new();
    scratch.write("a.clif", CLIF);
    scratch.run("matrix a.clif --targets x86_64 --record intel.rec").exits(0);
    scratch.run("matrix a.clif --targets aarch64 --record arm.rec").exits(2);
    scratch.run("compare intel.rec arm.rec").exits(2).says("no case ran on aarch64");
}

#[test]
fn a_later_records_folder_cannot_be_wrong_unnoticed() {
    struct OffByOne;
    impl runner::engine::cranelift::Tamper for OffByOne {
        fn folded(&self, _: &Arc<Program>) -> Arc<Program> {
            let test = runner::load::eval_test("2u8", &[]).unwrap();
            let runner::load::Body::Expr(body) = test.body else { unreachable!() };
            body.program.clone()
        }
    }
    let scratch = recorded("tests: [{name: t, expr: 1u8}]", &[("good.rec", "--targets x86_64")]);
    let mut settings =
        runner::matrix::Settings::new(runner::target::select(&["x86_64".to_owned()]).unwrap());
    (settings.tamper, settings.record) = (Arc::new(OffByOne), Some(scratch.path("bad.rec")));
    let sets = runner::load::sets(&[scratch.path("set.yaml")]).unwrap();
    let monitor = runner::process::Monitor::new(Default::default()).unwrap();
    runner::matrix::run(&sets, &settings, &monitor, runner::matrix::Feedback::Silent).unwrap();
    scratch.run("compare good.rec bad.rec").exits(1).says("runner matrix").says("--targets x86_64");
}

#[test]
fn tests_that_differ_only_in_a_type_of_their_for_do_not_match() {
    let set = "tests: [{name: t, for: {U: [i8, i16]}, inputs: {a: u8}, expr: a as U as i64}]";
    let one = |ty| format!("--targets x86_64 --arms runtime --filter {ty}");
    let scratch = recorded(set, &[("all.rec", &one("t")), ("one.rec", &one("i16"))]);
    scratch.run("compare all.rec one.rec").exits(0).says("t<i8> is not compared with one.rec");
}

#[test]
fn compare_neither_writes_over_a_record_nor_reads_half_a_pipe() {
    let scratch = recorded(NAN, &[("a.rec", "--targets aarch64"), ("b.rec", "--targets s390x")]);
    scratch.run("compare --html a.rec b.rec").exits(2).says("a.rec names a record");
    scratch.run("compare a.rec b.rec").exits(0);
    let mut piped = scratch.command("compare a.rec /dev/stdin");
    crate::support::Finished::of(piped.stdin(std::process::Stdio::piped()))
        .exits(2)
        .says("not a regular file");
}

#[test]
fn a_baseline_excuses_a_case_that_it_recorded_with_nothing_to_compare() {
    let scratch = Scratch::new();
    // The interpreter has no claim on the bits of this NaN.
    let body = "block0(v0: f32):\nv1 = fdiv v0, v0\nv2 = bitcast.i32 v1\nreturn v2";
    let lone = format!("function %f(f32) -> i32 {{\n{body}\n}}\n; print: %f(0.0)\n");
    scratch.write("sets/a.clif", lone).write("sets/b.clif", CLIF);
    scratch.run("matrix sets --targets x86_64 --opt none --record base.rec").exits(0);
    scratch
        .run("matrix sets --targets x86_64 --opt none --baseline base.rec")
        .exits(0)
        .says("not-compared");
}

#[test]
fn what_a_baseline_or_an_entry_excuses_reads_as_known_and_not_as_fixed() {
    let scratch = recorded(NAN, &[("base.rec", "")]);
    scratch.run("matrix set.yaml --baseline base.rec --json out.json").exits(0);
    assert_eq!(scratch.json("out.json")["known"][0]["example"]["outcomes"][0]["standing"], "known");
    scratch.write(
        "known.yaml",
        "set: {nan: [{targets: [x86_64], kind: nan-bits, count: 1, why: the sign}]}",
    );
    scratch.run("matrix set.yaml --baseline base.rec --known known.yaml").exits(0).omits("fixed");
}

#[test]
fn cases_that_a_budget_cut_from_one_record_did_not_run_there() {
    let scratch = recorded(NAN, &[("arm.rec", "--targets aarch64")]);
    scratch.run("matrix set.yaml --targets x86_64 --budget 1ns --record cut.rec").exits(2);
    scratch.run("compare arm.rec cut.rec --json out.json").exits(2);
    let report = scratch.json("out.json");
    assert_eq!([&report["targets"][0]["not_run"], &report["targets"][1]["not_run"]], [0, 2]);
    assert_eq!(report["tests"][0]["status"], "stopped");
}
