//! `runner matrix` on expression sets: what passes, and above all what must not.

use crate::support::{Finished, Scratch};
use serde_json::{Value, json};

const FOUR: &str = "--targets x86_64,aarch64,riscv64,s390x";

/// Runs a set with one test, named `t`, that has these keys.
pub fn one_test(keys: &str, options: &str) -> (Finished, Value) {
    let scratch = Scratch::new();
    let keys: String = keys.trim().lines().map(|line| format!("    {line}\n")).collect();
    scratch.write("set.yaml", format!("tests:\n  - name: t\n{keys}"));
    let finished = scratch.run(&format!("matrix set.yaml --json out.json {options}"));
    let report =
        if scratch.path("out.json").exists() { scratch.json("out.json") } else { Value::Null };
    (finished, report)
}

/// The kind, the targets and the number of cases of each failure.
pub fn failures(report: &Value) -> Value {
    let each = report["failures"].as_array().unwrap().iter();
    each.map(|failure| json!([failure["kind"], failure["targets"], failure["cases"]])).collect()
}

#[test]
fn boundary_agrees_on_four_isas_and_every_arm_proves_itself() {
    let scratch = Scratch::new();
    scratch.run(&format!("matrix boundary {FOUR} --json out.json")).exits(0);
    let report = scratch.json("out.json");
    for (total, expected) in
        [("tests", 34), ("cases", 5156), ("traps", 436), ("failed", 0), ("skipped", 0)]
    {
        assert_eq!(report["totals"][total], expected, "{total}");
    }
    for target in report["targets"].as_array().unwrap() {
        assert_eq!([&target["cases"], &target["traps"], &target["processes"]], [5156, 436, 1]);
    }
    let proof = |arm: &str| report["arms"][arm]["proof"].as_u64().unwrap();
    assert!((3000..=4720).contains(&proof("literal")), "{}", proof("literal"));
    assert_eq!(proof("call"), 5156);
    // 26 binary operators have 14 values on each side, and the four on booleans have 2.
    assert_eq!(proof("mixed"), 26 * 28 + 4 * 4);
}

#[test]
fn nothing_folds_or_inlines_without_optimisation() {
    let (finished, report) = one_test("inputs: {a: i64, b: i64}\nexpr: a ^ b", "--opt none");
    finished.exits(0).says("not checked");
    assert_eq!([&report["arms"]["literal"]["proof"], &report["arms"]["call"]["proof"]], [0, 0]);
}

#[test]
fn each_arm_compiles_to_its_own_kind_of_code() {
    let ir = |arm: &str| {
        let finished = Scratch::new().run(&format!(
            "eval 'a ^ b' a=4369 b=8738 --clif --opt none --arms {arm} --targets x86_64"
        ));
        finished.exits(0);
        let has = |text| finished.stdout.contains(text);
        (has("4369"), has("load.i64"), has("call fn"))
    };
    assert_eq!(ir("runtime"), (false, true, false));
    assert_eq!(ir("literal"), (true, false, false));
    assert_eq!(ir("call"), (true, false, true));
    assert_eq!(ir("mixed"), (true, true, false));
}

#[test]
fn a_narrow_operand_also_arrives_cut_from_a_wide_one() {
    Scratch::new()
        .run("eval 'a >> 1' a=200u8 --clif --arms runtime")
        .exits(0)
        .says("ireduce.i8")
        .says("load.i8");
}

const HARDWARE_NAN: &str = "inputs: {a: f64, b: f64}\nexpr: (a / b).to_bits()\ncases: ['0.0, 0.0']";

#[test]
fn the_sign_of_a_generated_nan_blames_x86_64_alone() {
    let (finished, report) = one_test(HARDWARE_NAN, FOUR);
    finished
        .exits(1)
        .says("0xfff8000000000000")
        .says("0x7ff8000000000000")
        .says("runner matrix set.yaml --filter");
    assert_eq!(failures(&report), json!([["nan-bits", ["x86_64"], 1]]));
}

#[test]
fn the_rerun_command_runs_just_the_failing_test() {
    let scratch = Scratch::new();
    let test = |name| format!("  - {{name: \"{name}\", expr: '1', cases: ['=> 2']}}\n");
    scratch.write("my sets/a.yaml", format!("tests:\n{}{}", test("it's"), test("it's longer")));
    let first = scratch.run("matrix 'my sets' --targets x86_64");
    let command =
        first.exits(1).stdout.lines().find_map(|line| line.split_once("runner matrix ")).unwrap().1;
    scratch.run(&format!("matrix {command} --json out.json")).exits(1);
    assert_eq!(scratch.json("out.json")["totals"]["tests"], 1);
}

#[test]
fn a_wrong_written_result_fails_every_target_and_the_folder() {
    for (case, kind) in [
        ("1, 1 => 2", "value"),
        ("1, 1 => trap", "trap"),
        ("1, 0 => 0", "trap"),
        ("1, 0 => trap(overflow)", "trap"),
    ] {
        let (finished, report) =
            one_test(&format!("inputs: {{a: i64, b: i64}}\nexpr: a / b\ncases: ['{case}']"), "");
        finished.exits(1);
        assert_eq!(failures(&report), json!([[kind, ["x86_64", "aarch64"], 1]]), "{case}");
    }
}

#[test]
fn zero_does_not_pass_for_negative_zero() {
    one_test("inputs: {a: f64}\nexpr: -a\ncases: ['0.0 => 0.0']", "")
        .0
        .exits(1)
        .says("0x8000000000000000");
    one_test("inputs: {a: f64}\nexpr: -a\ncases: ['0.0 => -0.0']", "").0.exits(0);
}

#[test]
fn written_cases_are_never_merged() {
    let (finished, report) = one_test(
        "inputs: {a: i64, unused: u8}\nexpr: a\ncases: ['1, 0 => 1', '1, 0 => 2', '1, 0']",
        "",
    );
    finished.exits(1);
    assert_eq!([&report["totals"]["cases"], &report["totals"]["failed"]], [3, 1]);
}

fn with_known(entry: &str, options: &str) -> (Finished, Value) {
    one_test(&format!("{HARDWARE_NAN}\nknown: [{{{entry}, why: because}}]"), options)
}

#[test]
fn a_known_difference_is_counted_and_covers_the_levels_of_its_isa() {
    for pin in ["got: 0xfff8000000000000", "kind: nan-bits, count: 1"] {
        let (finished, report) =
            with_known(&format!("targets: [x86_64], {pin}"), "--targets amd64,x86_64-v3,aarch64");
        finished.exits(0).says("because");
        assert_eq!([&report["totals"]["known"], &report["totals"]["failed"]], [1, 0]);
    }
}

#[test]
fn a_known_difference_excuses_nothing_outside_its_terms() {
    let right = "targets: [x86_64], got: 0xfff8000000000000";
    for extra in
        ["arms: [runtime]", "opt: [none]", "version: '0.1'", "emulator: '7'", "compiler: c"]
    {
        let (finished, report) = with_known(&format!("{right}, {extra}"), "");
        finished.exits(1);
        assert_eq!(failures(&report), json!([["nan-bits", ["x86_64"], 1]]), "{extra}");
    }
    with_known("targets: [x86_64], got: 0xfff8000000000001", "").0.exits(1);
    with_known("targets: [x86_64], kind: value, count: 1", "").0.exits(1);
    with_known("targets: [x86_64], kind: nan-bits, count: 2", "").0.exits(1).says("listed with 2");
    with_known(right, "--no-known").0.exits(1);
}

#[test]
fn a_stale_known_difference_fails_unless_some_of_it_did_not_run() {
    let stale = "targets: [x86_64, aarch64], got: 0xfff8000000000000";
    let (finished, report) = with_known(stale, "");
    finished.exits(1);
    assert_eq!(failures(&report), json!([["stale-known", ["aarch64"], 0]]));
    for narrower in ["--targets x86_64", "--arms literal", "--opt none"] {
        with_known(stale, narrower).0.exits(0);
    }
    let sharded = "inputs: {a: u8}\nexpr: a\nknown: [{targets: [x86_64], got: 1, why: because}]";
    one_test(sharded, "--shard 1/2").0.exits(0);
    one_test(sharded, "").0.exits(1).says("no longer occurs");
}

#[test]
fn selecting_nothing_is_no_verdict() {
    one_test("expr: '1'", "--filter absent").0.exits(2).says("nothing selected");
    one_test("expr: '1'", "--arms runtime,mixed").0.exits(2).says("nothing selected");
    one_test("expr: '1'", "--shard 2/2").0.exits(2).says("more shards than cases");
}

#[test]
fn shards_add_up_to_the_whole() {
    let scratch = Scratch::new();
    let shard = |number| {
        scratch
            .run(&format!(
                "matrix boundary --arms runtime --targets x86_64 --shard {number}/3 --json out.json"
            ))
            .exits(0);
        ["cases", "traps"].map(|total| scratch.json("out.json")["totals"][total].as_u64().unwrap())
    };
    let shards = [1, 2, 3].map(shard);
    assert_eq!(
        [0, 1].map(|total| shards.iter().map(|shard| shard[total]).sum::<u64>()),
        [5156, 436]
    );
    assert!(shards.iter().all(|[cases, _]| cases.abs_diff(5156 / 3) <= 1), "{shards:?}");
}

#[test]
fn a_loop_that_never_ends_is_an_error_that_names_the_case() {
    let keys = "inputs: {n: u8}\nexpr: 'while n == 7 {} n'\ncases: ['1', '7']";
    one_test(keys, "").0.exits(2).says("set.yaml:2").says("n = 7").says("steps");
}

#[test]
fn kept_files_are_the_same_for_any_number_of_jobs() {
    let scratch = Scratch::new();
    for jobs in [1, 4] {
        scratch
            .run(&format!("matrix boundary --filter rem --jobs {jobs} --keep kept{jobs}"))
            .exits(0);
    }
    let files = |directory: &str| {
        let entries = walkdir::WalkDir::new(scratch.path(directory))
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap);
        let files = entries.filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| (entry.file_name().to_owned(), std::fs::read(entry.path()).unwrap()))
            .collect::<Vec<_>>()
    };
    let kept = files("kept1");
    for ending in [".o", ".clif", ".s", "guest"] {
        assert!(kept.iter().any(|(name, _)| name.to_str().unwrap().ends_with(ending)), "{ending}");
    }
    assert!(kept == files("kept4"));
}

#[test]
fn eval_shows_the_claim_and_every_target() {
    let scratch = Scratch::new();
    let nan = scratch.run("eval '(a / b).to_bits()' a=0.0 b=0.0");
    nan.exits(1)
        .says("x86_64")
        .says("aarch64")
        .says("0xfff8000000000000")
        .says("0x7ff8000000000000");
    scratch.run("eval -a a=i64::MIN").exits(0).says("overflow");
    scratch.run("eval 'a / b' a=7 b=2 --asm").exits(0).says("idiv").says("sdiv");
}

#[test]
fn a_filter_that_takes_nothing_is_refused_beside_one_that_does() {
    one_test("expr: '1'", "--filter =t --filter absent").0.exits(2).says("--filter `absent`");
}

#[test]
fn an_entry_is_not_stale_because_an_earlier_one_covers_its_cases() {
    let twice = |second: &str| {
        let first = "targets: [x86_64], got: 0xfff8000000000000, why: first";
        with_known(&format!("{first}}}, {{targets: [x86_64], {second}"), "--targets x86_64").0
    };
    twice("got: 0xfff8000000000000").exits(0);
    twice("kind: nan-bits, count: 1").exits(0);
    twice("kind: nan-bits, count: 2").exits(1).says("listed with 2 cases, and now has 1");
    twice("got: 1").exits(1).says("no longer occurs");
}

#[test]
fn assigning_a_large_array_many_times_does_not_overflow_the_stack() {
    let steps = "y = x; x; if a == 0 { x = y; } ".repeat(25);
    let expr = format!("let mut x = [a; 200000]; let mut y = [0; 200000]; {steps} y[7]");
    let keys = format!("inputs: {{a: u64}}\nexpr: '{expr}'\ncases: ['1 => 1']");
    one_test(&keys, "--targets x86_64 --arms runtime --opt none").0.exits(0);
}

#[test]
fn timings_count_cranelift_the_children_and_the_runner() {
    let finished = Scratch::new().run("matrix nan --timings");
    let line = finished.exits(0).stderr.lines().last().unwrap();
    let numbers: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(numbers.len() == 5 && numbers.iter().all(|&number| number > 0.0), "{line}");
}
