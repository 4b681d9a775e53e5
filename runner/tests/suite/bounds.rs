//! Emulators that misbehave, and the bounds on a run. None of it may end in a pass.

use crate::support::{Finished, Scratch, emulator, start};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

const SET: &str = "tests: [{name: t, inputs: {a: i64, b: i64}, expr: a / b}]";

/// A directory whose `qemu-riscv64` tells its true version, and otherwise runs `script`, in which
/// `real` is the true emulator.
fn with_emulator(script: &str) -> Scratch {
    let real = emulator("riscv64");
    let preamble = format!(
        "real() {{ '{}' \"$@\"; }}\n[ \"$1\" = --version ] && {{ real --version; exit; }}",
        real.display()
    );
    let scratch = Scratch::new();
    scratch.write("set.yaml", SET).script("bin/qemu-riscv64", &format!("{preamble}\n{script}"));
    scratch
}

fn run(scratch: &Scratch, options: &str) -> Finished {
    scratch.run(&format!("matrix set.yaml --targets x86_64,riscv64 {options}"))
}

#[test]
fn a_wrapped_emulator_that_behaves_passes() {
    run(&with_emulator("real \"$@\""), "").exits(0);
}

#[test]
fn a_missing_emulator_is_no_verdict_when_named_and_a_skip_under_all() {
    let scratch = Scratch::new();
    scratch.write("set.yaml", SET);
    let without = |options: &str| {
        Finished::of(
            scratch.command(&format!("matrix set.yaml {options}")).env("PATH", "/nonexistent"),
        )
    };
    without("").exits(2).says("qemu-user");
    without("--targets all --json out.json")
        .exits(0)
        .says("target-unavailable")
        .says("skipped on one target or more");
    let totals = &scratch.json("out.json")["totals"];
    assert_eq!(
        (&totals["skipped"], totals["partly_skipped"].as_u64()),
        (&totals["cases"], Some(0))
    );
    without("--targets all --deny-skips").exits(1);
    without("--targets all --deny-skips --allow-skip target-unavailable").exits(0);
}

#[test]
fn an_emulator_that_exits_at_once_is_no_verdict() {
    run(&with_emulator("exit 0"), "").exits(2).says("riscv64");
}

#[test]
fn an_emulator_that_stops_halfway_fails() {
    let finished = run(&with_emulator("real \"$@\" | head -c 3000"), "");
    assert!(matches!(finished.code, Some(1 | 2)), "{}", finished.stdout);
    finished.says("riscv64");
}

#[test]
fn an_emulator_that_hangs_is_killed() {
    let finished = run(&with_emulator("sleep 1000"), "--timeout 300ms");
    assert!(matches!(finished.code, Some(1 | 2)), "{}", finished.stdout);
    finished.says("riscv64");
}

#[test]
fn a_spent_budget_keeps_earlier_results_and_is_no_verdict() {
    let scratch = with_emulator("sleep 1000");
    run(&scratch, "--budget 3s --jobs 2 --json out.json")
        .exits(2)
        .says("budget")
        .says("core_pattern");
    let report = scratch.json("out.json");
    assert_eq!(report["ok"], false);
    assert_eq!(report["targets"][0]["cases"], report["totals"]["cases"]);
    assert_eq!(report["targets"][1]["cases"], 0);
}

#[test]
fn too_many_crashes_end_a_target() {
    let scratch = Scratch::new();
    let tests = "tests: [{name: t, inputs: {a: u64}, expr: a.count_ones(), random: 30}]";
    scratch
        .write("set.yaml", tests)
        .write("lying.yaml", "extends: riscv64\nflags: {has_zbb: true}\ncpu: rv64,zbb=false\n");
    scratch
        .run("matrix set.yaml --targets lying.yaml")
        .exits(1)
        .says("SIGILL")
        .says("20 crashes")
        .says("core_pattern");
}

#[test]
fn an_interrupt_leaves_no_process_and_no_file() {
    let scratch =
        with_emulator("cd \"${0%/*}/..\"; echo $$ > pid.new; mv pid.new pid; exec sleep 1000");
    let mut runner = start(&mut scratch.command("matrix set.yaml --targets riscv64"));
    while !scratch.path("pid").exists() {
        assert!(runner.try_wait().unwrap().is_none(), "the runner ended early");
        std::thread::sleep(Duration::from_millis(10));
    }
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&runner),
        rustix::process::Signal::INT,
    )
    .unwrap();
    assert_eq!(runner.wait().unwrap().signal(), Some(libc::SIGINT));
    let status = std::fs::read_to_string(format!("/proc/{}/status", scratch.read("pid").trim()));
    assert!(status.is_err() || status.unwrap().contains("zombie"));
    assert_eq!(std::fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn the_budget_ends_folding_and_no_test_that_it_cut_off_passes() {
    let scratch = Scratch::new();
    // Many batches, which would take hours to fold.
    let slow = "'let mut i = 0u64; while i < 1000000 { i += 1; } a'";
    let test = |name| format!("{{name: {name}, inputs: {{a: u64}}, expr: {slow}, random: 60000}}");
    scratch.write("set.yaml", format!("tests: [{}, {}]", test("first"), test("second")));
    scratch.run("matrix set.yaml --targets x86_64 --budget 300ms --json out.json").exits(2);
    let report = scratch.json("out.json");
    assert_eq!([&report["tests"][0]["status"], &report["tests"][1]["status"]], ["stopped"; 2]);
    assert_eq!(report["targets"][0]["not_run"], 120000);
}

#[test]
fn a_hang_that_is_known_leaves_every_report_green() {
    let scratch = Scratch::new();
    scratch.write(
        "set.yaml",
        "programs:
  - name: hangs
    run: 'echo a=1; [ $ARCH = x86_64 ] || sleep 1000'
    trust: The shell stands for a program.
    known: [{targets: [aarch64], kind: timeout, count: 1, why: it waits}]",
    );
    scratch.run("matrix set.yaml --timeout 3s --junit out.xml").exits(0).says("it waits");
    assert!(!scratch.read("out.xml").contains("<error"));
}

#[test]
fn a_program_that_the_budget_never_reached_is_stopped_and_not_skipped() {
    let scratch = Scratch::new();
    scratch.write("set.yaml", "programs: [{name: p, run: echo a=1}]");
    scratch.run("matrix set.yaml --targets x86_64 --budget 1ns --json out.json").exits(2);
    assert_eq!(scratch.json("out.json")["tests"][0]["status"], "stopped");
}
