//! The release gate, a step or two at a time. Faults come from compiler and target files.

use crate::support::{Finished, Scratch};
use serde_json::Value;

/// One native target and one variant, which is enough for what most tests ask.
fn gate(scratch: &Scratch, arguments: &str) -> (Finished, Value) {
    let host = std::env::consts::ARCH;
    let finished =
        scratch.run(&format!("qualify --targets {host} --arms runtime --opt none {arguments}"));
    (finished, scratch.json("runner-out/qualify.json"))
}

/// Runs a small step through C, with a build that has `before` in front of it and `flags` in it.
fn planted(before: &str, flags: &str, arguments: &str) -> (Finished, Value) {
    let scratch = Scratch::new();
    let build = format!("{before}\n  $CC -w {flags} \"$SOURCE\" -o \"$OUT\" -lm");
    scratch.write("planted.yaml", format!("extends: c\nbuild: |\n  {build}\n"));
    gate(&scratch, &format!("--compiler planted.yaml --filter call-chain {arguments}"))
}

#[track_caller]
fn fails_as((finished, report): (Finished, Value), kind: &str) -> Finished {
    finished.exits(1);
    assert_eq!((&report["ok"], &report["failures"][0]["kind"]), (&false.into(), &kind.into()));
    finished
}

fn items(list: &Value) -> &Vec<Value> {
    list.as_array().unwrap()
}

#[test]
fn the_corpus_reaches_every_size_of_the_profile_and_repeats() {
    let scratch = Scratch::new();
    let (finished, report) = gate(&scratch, "--filter corpus/ --junit junit.xml");
    finished.exits(0).says("steps that --filter left out");
    let evidence = &report["qualify"];
    let reached = items(&evidence["sizes"]).iter().map(|size| size["reached"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(reached), [240, 4_096, 192, 80, 24, 12]);
    assert_eq!(evidence["complete"], false);
    for step in items(&evidence["steps"]) {
        let runs = &items(&step["runs"])[..3];
        assert!(
            runs.iter().all(|run| run["digest"].is_string() && run["digest"] == runs[0]["digest"])
        );
        assert!(runs.iter().all(|run| run["peak_memory_bytes"].as_u64() > Some(1 << 20)));
        assert_ne!(runs[0]["jobs"], runs[1]["jobs"]);
        for ending in [".clif", ".o", "/guest", "(verdict)"] {
            assert!(step["artifacts"].as_object().unwrap().keys().any(|it| it.ends_with(ending)));
        }
    }
    assert!(scratch.read("junit.xml").contains("corpus/nesting"));
    let left = |directory| std::fs::read_dir(scratch.path(directory)).unwrap().count();
    assert_eq!((left(""), left("tmp")), (3, 0), "only tmp, runner-out and junit.xml");
}

#[test]
fn invalid_input_is_refused_alike_each_time_and_a_flood_stops() {
    let arguments =
        "--filter /deep --filter too-deep --filter duplicate --filter cycle --filter 1200";
    let (finished, report) = gate(&Scratch::new(), arguments);
    finished.exits(0);
    let said = items(&report["qualify"]["steps"]).iter().map(|step| &step["diagnostics"]);
    assert_eq!(Vec::from_iter(said), [1, 1, 1, 1, 1, 1, 1, 1, 101]);
}

#[test]
fn a_constant_index_loses_its_check_and_a_variable_one_keeps_it() {
    let (finished, report) = gate(&Scratch::new(), "--filter checks");
    finished.exits(0).says("checks in loop_index");
    let bounds = |kernel: &str| {
        let count = items(&report["qualify"]["checks"]).iter().find(|it| it["kernel"] == kernel);
        ["before", "after"].map(|when| count.unwrap()["bounds"][when].as_u64().unwrap())
    };
    assert_eq!(bounds("constant_index"), [16, 0]);
    assert_eq!(bounds("variable_array_index"), [1, 1]);
    assert!(bounds("variable_slice_index")[1] >= 1);
}

#[test]
fn a_compiler_that_keeps_or_drops_the_wrong_checks_fails() {
    for (count, why) in [(1, "constant index is left"), (0, "variable index is gone")] {
        let scratch = Scratch::new();
        scratch.write("c2.yaml", format!("extends: c\nbuild: 'true'\nchecks: echo {count}\n"));
        gate(&scratch, "--compiler c2.yaml --filter checks").0.exits(1).says(why);
    }
}

#[test]
fn with_nothing_planted_the_compiler_file_passes() {
    planted("true", "", "").0.exits(0).says("call-chain 24");
}

#[test]
fn a_compiler_that_stamps_its_output_fails_as_nondeterministic() {
    let stamped = planted("true", "-Wl,--defsym,stamp=$(date +1%N)", "");
    fails_as(stamped, "nondeterministic").says("harness");
}

#[test]
fn a_compiler_that_crashes_fails_the_gate() {
    fails_as(planted("sh -c 'kill -SEGV $$' || exit", "", ""), "compile").says("139");
}

#[test]
fn a_compiler_that_hangs_fails_the_gate_and_does_not_stall_it() {
    fails_as(planted("sleep 1000", "", "--timeout 1s"), "timeout").says("killed after 1s");
}

#[test]
fn a_compiler_that_overruns_its_memory_fails_the_gate() {
    // The buffer is never filled, so without a limit it costs nothing.
    let greedy = "dd if=/dev/null of=/dev/null bs=1500M count=1 status=none || exit";
    fails_as(planted(greedy, "", ""), "compile").says("memory exhausted");
    planted(greedy, "", "--memory 2048").0.exits(0);
}

#[test]
fn trouble_with_the_machine_leaves_no_verdict_and_fails_no_step() {
    let (finished, report) = planted("echo 'cc1: No space left on device' >&2; exit 1", "", "");
    finished.exits(2).says("No space left");
    assert_eq!(items(&report["failures"]).len(), 0);
}

#[test]
fn a_child_that_dies_of_a_signal_is_a_crash() {
    fails_as(planted("kill -KILL $PPID", "", ""), "crash").says("SIGKILL");
}

#[test]
fn a_failing_set_fails_the_gate_with_its_cases() {
    let scratch = Scratch::new();
    let set = |case| format!("tests:\n- {{name: t, inputs: {{a: i8}}, expr: -a, cases: [{case}]}}");
    scratch.write("cases/a/neg.yaml", set("1 => -1")).write("cases/b/neg.yaml", set("1 => 1"));
    let run = gate(&scratch, "--filter sets/");
    assert_eq!(
        (&run.1["failures"][0]["set"], &run.1["totals"]["cases"]),
        (&"b/neg".into(), &2.into())
    );
    fails_as(run, "value").says("runner matrix cases/b/neg.yaml");
    scratch.write("cases/b/neg.yaml", "tests: [{name: t, expr: oops}]");
    gate(&scratch, "--filter sets/").0.exits(2).says("oops");
}

#[test]
fn sets_that_are_all_skipped_do_not_pass() {
    let scratch = Scratch::new();
    scratch.write("cases/idle.clif", "test compile\nfunction %f() {\nblock0:\n  return\n}\n");
    gate(&scratch, "--filter sets/").0.exits(2).says("no case of the sets was compared");
    scratch.write("cases/one.yaml", "tests: [{name: t, inputs: {a: bool}, expr: a}]");
    gate(&scratch, "--filter sets/").0.exits(0).says("nothing-to-run");
    gate(&scratch, "--filter sets/ --deny-skips").0.exits(1);
}

#[test]
fn a_target_that_cannot_run_keeps_the_gate_from_passing_even_under_all() {
    let scratch = Scratch::new();
    let mut command = scratch.command("qualify --targets all");
    Finished::of(command.env("PATH", scratch.path("bin"))).exits(2).says("cannot run s390x");
    assert_eq!(scratch.json("runner-out/qualify.json")["ok"], false);
}

#[test]
fn a_directory_with_the_users_own_files_is_not_emptied() {
    let scratch = Scratch::new();
    scratch
        .write("qualify/notes.txt", "mine")
        .write("qualify.json", r#"{"format": 1, "ok": true}"#);
    scratch.run("qualify --out .").exits(2).says("did not write");
    assert_eq!(scratch.read("qualify/notes.txt"), "mine");
    assert!(!scratch.path("qualify.json").exists(), "an old report would pass for this run's");
}

#[test]
fn the_report_has_the_search_and_the_faults_of_selftest() {
    let arguments = "--filter selftest --filter search/expr --timeout 5m";
    let (finished, report) = gate(&Scratch::new(), arguments);
    finished.exits(0);
    assert!(items(&report["faults"]).len() >= 25);
    assert_eq!(report["totals"]["tests"], 200);
}

#[test]
fn the_options_that_judge_reach_the_search() {
    let scratch = Scratch::new();
    let (_, report) = gate(&scratch, "--filter search/clif --deny-skips --no-known --timeout 4m");
    let words = items(&report["qualify"]["steps"][0]["runs"][0]["command"]);
    for word in ["--deny-skips", "--no-known", "--timeout=60"] {
        assert!(words.contains(&word.into()), "{words:?}");
    }
    assert!(report["totals"]["cases"].as_u64() > Some(200), "the search took them");
}

#[test]
fn the_corpus_runs_on_the_mixed_arm_alone() {
    let host = std::env::consts::ARCH;
    let steps = "--filter made-by-for --filter corpus/functions";
    Scratch::new()
        .run(&format!("qualify --targets {host} --arms mixed --opt none {steps}"))
        .exits(0);
}

#[test]
fn a_sanitizer_that_misses_its_planted_fault_is_not_counted() {
    let scratch = Scratch::new();
    let deaf = "toolchain: {cflags: '-Dmain=__attribute__((no_sanitize_address,no_sanitize_undefined))main'}";
    scratch.write("deaf.yaml", format!("extends: {}\n{deaf}\n", std::env::consts::ARCH));
    let finished =
        scratch.run("qualify --profile sanitizer --targets deaf.yaml --filter sanitized/");
    finished.exits(2).says("did not report a planted fault").says("no sanitizer works");
}
