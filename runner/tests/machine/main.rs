//! A machine that lets the runner down. That may cost the verdict, but never gives a wrong one, and
//! leaves nothing behind. What needs a mount of its own is in `ci/faults`.
//!
//! These tests have a process of their own. In the suite's, the first `Monitor` lowers the hard
//! limit on core files for good, and then no runner could leave one.

#[expect(dead_code, reason = "the suite uses the rest")]
#[path = "../suite/support.rs"]
mod support;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use support::{Finished, Scratch, closed_pipe, command, emulator, eventually, start};

const SET: &str =
    "tests: [{name: t, inputs: {a: i8, b: i8}, expr: a / b, cases: ['6, 3', '1, 0']}]";
const WRONG: &str = "tests: [{name: t, inputs: {a: i8}, expr: a, cases: ['1 => 2']}]";
const C_PROGRAM: &str = r#"programs: [{name: p, build: '$CC -static p.c -o "$OUT"'}]"#;

const REPORTS: [&str; 3] = ["r.json", "r.xml", "r.rec"];
const MATRIX: &str = "matrix set.yaml --json r.json --junit r.xml --record r.rec";
const STALE: [(&str, &str); 2] =
    [("r.json", r#"{"format": 1, "ok": true}"#), ("r.xml", "<testsuites/>")];

/// The user and the group `nobody`.
const NOBODY: u32 = 65534;

/// A directory with a set, and the reports of an earlier run.
fn directory(set: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("set.yaml", set)
        .write("p.c", "#include <stdio.h>\nint main(void) { puts(\"a=1\"); }");
    for (report, text) in STALE {
        scratch.write(report, text);
    }
    scratch
}

/// The runner's command line as `"$@"` of a script.
fn within(scratch: &Scratch, script: &str, arguments: &str) -> Command {
    let runner = scratch.command(arguments);
    let mut shell = command("bash");
    shell.args(["-c", script, "bash"]).arg(runner.get_program()).args(runner.get_args());
    for (name, value) in runner.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.current_dir(scratch.path(""));
    shell
}

/// Runs [`MATRIX`] after some shell commands, with core files allowed.
fn after(scratch: &Scratch, setup: &str, options: &str) -> Finished {
    let script = format!("ulimit -c hard; {setup}; exec \"$@\"");
    let finished = Finished::of(&mut within(scratch, &script, &format!("{MATRIX} {options}")));
    assert_tidy(scratch);
    finished
}

#[track_caller]
fn assert_tidy(scratch: &Scratch) {
    // A kept copy of the project has links to whatever else is in `/tmp`.
    let all = walkdir::WalkDir::new(scratch.path("")).min_depth(1).into_iter();
    for entry in all.filter_entry(|entry| !entry.path_is_symlink()) {
        let entry = entry.unwrap();
        let name = entry.file_name().to_string_lossy();
        let is_litter = name.starts_with(".runner-") || name.starts_with("runner-scratch.");
        assert!(!is_litter && !name.contains("core"), "{name} was left");
    }
    for (report, text) in STALE {
        assert!(fs::read(scratch.path(report)).ok() != Some(text.into()), "{report} is stale");
    }
    let own = scratch.path("").canonicalize().unwrap();
    eventually("every process in the directory ends", || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let mut directories =
            processes.filter_map(|process| process.path().join("cwd").read_link().ok());
        !directories.any(|directory| directory.starts_with(&own))
    });
}

#[test]
fn a_limit_on_the_size_of_files_is_no_verdict() {
    after(&directory(SET), "ulimit -f 8", "").exits(2).says("File too large");
    // In KiB: room for the runner's own files, and not for a static C program.
    after(&directory(C_PROGRAM), "ulimit -f 200", "").exits(2).says("File size limit exceeded");
}

#[test]
fn a_build_or_a_program_that_finds_the_disk_full_is_no_verdict() {
    for key in ["build", "run"] {
        let set = format!("programs: [{{name: p, {key}: 'LC_ALL=C cat p.c >/dev/full'}}]");
        after(&directory(&set), ":", "").exits(2).says("No space left on device");
    }
}

#[test]
fn output_that_cannot_be_written_is_no_verdict_and_the_reports_still_are() {
    for set in [SET, WRONG] {
        let scratch = directory(set);
        after(&scratch, "exec >/dev/full", "").exits(2).says("No space left on device");
        assert_eq!(scratch.json("r.json")["ok"], set == SET);
    }
}

#[test]
fn a_closed_pipe_is_no_verdict_and_no_panic() {
    let matrix = [MATRIX, "matrix set.yaml --json -", "matrix set.yaml --record -"];
    for arguments in matrix.into_iter().chain(["list set.yaml", "eval 1", "completions bash"]) {
        let scratch = directory(SET);
        Finished::of(scratch.command(arguments).stdout(closed_pipe())).exits(2).says("Broken pipe");
        Finished::of(scratch.command(arguments).stdout(closed_pipe()).stderr(closed_pipe()))
            .exits(2);
    }
}

#[test]
fn too_few_descriptors_are_no_verdict() {
    for set in [SET, "programs: [{name: p, run: $RUN --version >/dev/null; echo a=1}]"] {
        for most in 5..=24 {
            let finished = after(&directory(set), &format!("ulimit -n {most}"), "--emulate");
            if finished.code != Some(0) {
                finished.exits(2).says("Too many open files");
            }
        }
    }
}

/// As many tests as `--jobs`, each of which is a batch of its own and takes a while.
fn many_programs() -> String {
    let program =
        |number| format!("- {{name: p{number}, claim: echo a=1, build: cp slow \"$OUT\"}}\n");
    format!("programs:\n{}", String::from_iter((0..64).map(program)))
}

#[test]
fn many_jobs_fit_few_descriptors_and_a_small_address_space() {
    let host = format!("--jobs 64 --targets {}", std::env::consts::ARCH);
    let scratch = directory(&many_programs());
    scratch.script("slow", "sleep 0.05; echo a=1");
    after(&scratch, "ulimit -n 128", &host).exits(0);
    after(&scratch, "ulimit -v 4194304", &host).exits(0);
    after(&directory(SET), "ulimit -v 4194304", "--jobs 64 --targets all").exits(0);
}

#[test]
fn a_runner_with_no_room_for_its_threads_leaves_no_earlier_report() {
    after(&directory(SET), "ulimit -v 131072", "").exits(2).says("cannot start");
}

#[test]
fn signals_that_the_caller_ignores_change_nothing() {
    after(&directory(SET), "trap '' CHLD ALRM PIPE ILL FPE HUP", "").exits(0);
}

#[test]
fn an_emulator_that_is_killed_is_no_verdict() {
    let real = emulator("riscv64").display().to_string();
    let c = "--compiler c --arms runtime --opt none";
    for (set, options, signal) in [(SET, "", "KILL"), (SET, c, "TERM"), (C_PROGRAM, "", "KILL")] {
        let scratch = directory(set);
        // Only once, so that a second try would go well.
        let script = format!(
            "case \"$*\" in --version | */dev/null) exec '{real}' \"$@\" ;; esac\n\
             ! mkdir '{}' 2>/dev/null && exec '{real}' \"$@\"\n\
             '{real}' \"$@\" | head -c 30; kill -{signal} $$",
            scratch.path("killed").display()
        );
        scratch.script("bin/qemu-riscv64", &script);
        after(&scratch, ":", &format!("--targets riscv64 {options}"))
            .exits(2)
            .says(&format!("riscv64 was killed from outside by SIG{signal}"));
    }
}

#[test]
fn a_compiler_that_is_killed_is_no_verdict() {
    after(&directory("programs: [{name: p, build: sh -c 'kill -KILL $$'; exit}]"), ":", "")
        .exits(2)
        .says("killed from outside by SIGKILL");
}

#[test]
fn a_runner_that_is_killed_leaves_no_report_no_process_and_no_core() {
    for signal in ["KILL", "QUIT", "XCPU", "ABRT"] {
        // More than a pipe holds, so the runner has begun to watch the program.
        let scratch = directory(&format!(
            "programs: [{{name: p, run: 'head -c 200000 /dev/zero; kill -{signal} $PPID; sleep 600'}}]"
        ));
        let script = "ulimit -c hard; exec \"$@\"";
        assert_eq!(Finished::of(&mut within(&scratch, script, MATRIX)).code, None, "{signal}");
        assert!(REPORTS.iter().all(|report| !scratch.path(report).exists()));
        // After a signal that it cannot handle, its temporary directory waits for the next run.
        scratch.run("eval 1").exits(0);
        assert_tidy(&scratch);
    }
}

/// As [`after`], for a user whom permissions bind.
fn unprivileged(scratch: &Scratch, setup: &str) -> Finished {
    // The checkout may be in a directory that only root can enter.
    let script = format!("shift; {setup}; exec ./runner \"$@\"");
    Finished::of(command("cp").arg(env!("CARGO_BIN_EXE_runner")).arg(scratch.path(""))).exits(0);
    let mut command = within(scratch, &script, MATRIX);
    if rustix::process::geteuid().is_root() {
        for entry in walkdir::WalkDir::new(scratch.path("")) {
            std::os::unix::fs::chown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        command.uid(NOBODY).gid(NOBODY);
    }
    let finished = Finished::of(&mut command);
    fs::set_permissions(scratch.path(""), Permissions::from_mode(0o700)).unwrap();
    assert_tidy(scratch);
    finished
}

#[test]
fn a_user_who_is_not_root_gets_the_same_verdicts() {
    unprivileged(&directory(SET), "ulimit -c 0").exits(0);
    let crash = "int main(void) { __builtin_trap(); }";
    unprivileged(directory(C_PROGRAM).write("p.c", crash), "ulimit -c hard").exits(1);
}

#[test]
fn a_read_only_directory_that_a_build_makes_is_removed() {
    let line = r#"mkdir -p "$TMPDIR/a/b" && chmod 500 "$TMPDIR/a" && $CC -static p.c -o "$OUT""#;
    unprivileged(&directory(&format!("programs: [{{name: p, build: '{line}'}}]")), ":").exits(0);
}

#[test]
fn the_cache_directory_stands_in_for_a_read_only_temporary_one() {
    unprivileged(&directory(SET), "chmod 500 tmp").exits(0);
    unprivileged(&directory(C_PROGRAM), "chmod 500 tmp").exits(0);
    unprivileged(&directory(SET), "mkdir cache; chmod 500 tmp cache").exits(2).says("set TMPDIR");
}

#[test]
fn reports_in_a_read_only_directory_are_emptied_and_there_is_no_verdict() {
    unprivileged(&directory(SET), "chmod 500 .").exits(2).says("Permission denied");
}

#[test]
fn twenty_runs_share_a_directory_a_cache_and_their_reports() {
    let scratch = directory(SET);
    for run in Vec::from_iter((0..20).map(|_| start(&mut scratch.command(MATRIX)))) {
        let output = run.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert_tidy(&scratch);
    assert_eq!(scratch.json("r.json")["totals"]["cases"], 2);
    roxmltree::Document::parse(&scratch.read("r.xml")).unwrap();
    scratch.run("compare r.rec").exits(0);
}
