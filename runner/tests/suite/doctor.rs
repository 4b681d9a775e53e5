//! `runner doctor`, emulators that do not work, and a runner that is itself killed.

use crate::process::assert_dies;
use crate::support::{Finished, Scratch, emulator, eventually, project, start};
use runner::target::built_in;
use rustix::process::{Pid, Signal, kill_process};
use std::os::unix::process::ExitStatusExt;

const EMULATED: &str = "doctor --emulate --targets aarch64";

fn temporary_files(scratch: &Scratch) -> usize {
    std::fs::read_dir(scratch.path("tmp")).unwrap().count()
}

#[test]
fn doctor_runs_a_guest_on_every_level_whatever_qemu_variables_are_set() {
    let scratch = Scratch::new();
    let finished = Finished::of(scratch.command("doctor --emulate").env("QEMU_VERSION", ""));
    finished.exits(0).says("core_pattern is").says("two NaN operands").says("cranelift 0.");
    for target in built_in() {
        finished.says(&format!("ok {} ", target.name));
    }
    assert_eq!(temporary_files(&scratch), 0);
}

#[test]
fn doctor_names_the_compiler_that_it_tried() {
    let file = project("examples/language/pebble.yaml");
    Scratch::new()
        .run(&format!("doctor --compiler {}", file.display()))
        .exits(0)
        .says("pebble 1.0");
}

#[test]
fn a_missing_emulator_is_named_with_its_package_and_the_static_one_will_do() {
    let scratch = Scratch::new();
    let run = |arguments| Finished::of(scratch.command(arguments).env("PATH", scratch.path("bin")));
    run(EMULATED).exits(2).says("qemu-aarch64").says("apt-get install qemu-user");
    run("doctor --emulate --targets all").exits(0).says("missing");
    let real = emulator("aarch64");
    scratch.script("bin/qemu-aarch64-static", &format!("exec '{}' \"$@\"", real.display()));
    run(EMULATED).exits(0).says("ok aarch64");
}

#[test]
fn an_emulator_that_does_not_work_is_never_a_skip() {
    for (script, timeout, message) in [
        ("exit 0", "30s", "printed no version"),
        ("echo no libglib >&2; exit 127", "30s", "exit 127: no libglib"),
        ("sleep 600", "200ms", "timeout of 200ms"),
        ("[ $1 != --version ] || echo qemu-s390x version 7.2.0", "30s", "broken s390x"),
    ] {
        let scratch = Scratch::new();
        scratch.script("bin/qemu-s390x", script);
        let finished = scratch.run(&format!("doctor --emulate --targets all --timeout {timeout}"));
        finished.exits(2).says(message).omits("ok s390x");
    }
}

/// Signals the runner while an emulator and its child hang, and sees both die.
fn signal_a_waiting_runner(signal: Signal) -> Scratch {
    let scratch = Scratch::new();
    // More than a pipe holds, so that the runner is known to be watching before the ids appear.
    let script = "head -c 200000 /dev/zero; mktemp; sleep 600 & echo $$ $! >\"$IDS.new\"; mv \"$IDS.new\" \"$IDS\"; wait";
    scratch.script("bin/qemu-aarch64", script);
    let mut command = scratch.command(EMULATED);
    let mut runner = start(command.env("IDS", scratch.path("ids")));
    eventually("the emulator starts", || scratch.path("ids").exists());
    kill_process(Pid::from_child(&runner), signal).unwrap();
    assert_eq!(runner.wait().unwrap().signal(), Some(signal.as_raw()));
    scratch.read("ids").split(' ').for_each(assert_dies);
    scratch
}

#[test]
fn an_interrupted_runner_leaves_no_process_and_no_file() {
    for signal in [Signal::INT, Signal::TERM] {
        assert_eq!(temporary_files(&signal_a_waiting_runner(signal)), 0);
    }
}

#[test]
fn a_killed_runner_leaves_no_process_and_the_next_run_removes_its_files() {
    let scratch = signal_a_waiting_runner(Signal::KILL);
    assert_eq!(temporary_files(&scratch), 1);
    scratch.run("doctor --targets x86_64").exits(0);
    assert_eq!(temporary_files(&scratch), 0);
}

#[test]
fn doctor_shows_a_grid_and_ends_with_one_command_for_what_the_chosen_targets_lack() {
    let scratch = Scratch::new();
    let row = |finished: &Finished, start: &str| {
        let mut rows = finished.stdout.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        rows.find(|row| row.first() == Some(&start)).unwrap().join(" ")
    };
    let full = Finished::of(&mut scratch.with_compilers("doctor --targets s390x,armv7"));
    full.exits(0).omits("Install");
    assert_eq!(row(&full, "Compilers"), "Compilers Cranelift C C++ clang Rust Go");
    assert_eq!(row(&full, "armv7"), "armv7 - yes yes yes yes yes");

    let mut bare = scratch.command("doctor --targets ppc64le,wasm32-wasip1");
    let bare = Finished::of(bare.env("PATH", scratch.path("bin")));
    assert_eq!(row(bare.exits(2), "ppc64le"), "ppc64le - missing missing missing missing missing");
    let last = bare.stdout.lines().last().unwrap();
    for part in ["qemu-user", "nodejs", "g++-powerpc64le-linux-gnu", "wasi-libc", "golang-go"] {
        assert!(last.contains(part), "{last}");
    }
    assert!(last.contains("rustup target add powerpc64le-unknown-linux-gnu wasm32-wasip1  # "));
}
