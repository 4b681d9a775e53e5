//! Program sets: their keys, their bounds, and what keeps targets apart.

use crate::programs_examples::failing;
use crate::support::{Finished, Scratch};
use serde_json::json;

/// A set of one C program. `ARM` is 1 on aarch64 alone, and `keys` are more lines of its entry.
pub fn program(main: &str, keys: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let head = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
        #ifdef __aarch64__\n#define ARM 1\n#else\n#define ARM 0\n#endif\n";
    scratch.write("set/p.c", format!("{head}int main(int argc, char **argv) {{ {main} }}\n"));
    entry(&scratch, &[&["build: $CC p.c -o \"$OUT\""], keys].concat());
    scratch
}

pub fn entry(scratch: &Scratch, keys: &[&str]) {
    scratch.write("set/s.yaml", format!("programs:\n  - name: p\n    {}\n", keys.join("\n    ")));
}

/// A set whose lines are all that runs.
fn shell(keys: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    entry(&scratch, &[keys, &["trust: The shell stands for a program."]].concat());
    scratch
}

pub fn matrix(scratch: &Scratch, options: &str) -> Finished {
    scratch.run(&format!("matrix set/s.yaml --json report.json {options}"))
}

/// The kind, the targets and the number of cases of each failure.
pub fn failures(scratch: &Scratch) -> serde_json::Value {
    let report = scratch.json("report.json");
    report["failures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["kind"], it["targets"], it["cases"]]))
        .collect()
}

fn files(scratch: &Scratch, directory: &str) -> Vec<String> {
    let entries = std::fs::read_dir(scratch.path(directory)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn a_program_gets_its_arguments_variables_input_and_files() {
    let main = r#"char a[9], b[9]; scanf("%8s", a); fscanf(fopen(argv[2], "r"), "%8s", b);
        printf("got=%s|%s|%s|%s\n", argv[1], getenv("SEED"), a, b);"#;
    let keys = [
        "args: ['a b;$HOME', ../data/in.txt]",
        "env: {SEED: 007}",
        "stdin_text: hello",
        "claim: cat want.txt",
    ];
    let scratch = program(main, &keys);
    scratch
        .write("data/in.txt", "file")
        .write("set/want.txt", "\u{feff}got=a b;$HOME|007|hello|file\r\n");
    matrix(&scratch, "--keep kept").exits(0).says("same output");
    assert_eq!(files(&scratch, "kept/aarch64/s.p"), ["program", "stdout"]);
    assert_eq!(files(&scratch, "tmp"), [""; 0]);
}

#[test]
fn a_claim_blames_only_the_targets_that_differ_from_it() {
    let scratch = program(r#"printf("a=1\nb=%d\n", ARM);"#, &[r"claim: printf 'a=1\nb=0\n'"]);
    matrix(&scratch, "").exits(1);
    assert_eq!(failures(&scratch), json!([["value", ["aarch64"], 1]]));
    matrix(&scratch, "--targets x86_64 --deny-skips").exits(0);
    matrix(&shell(&["run: echo $ARCH", "claim: echo oops >&2; exit 4"]), "")
        .exits(2)
        .says("exit 4")
        .says("oops");
}

#[test]
fn one_target_is_compared_only_across_environments() {
    let host = format!("--targets {}", std::env::consts::ARCH);
    matrix(&shell(&["run: echo a=1"]), &host).exits(2).says("nothing was compared");
    matrix(&shell(&["run: echo a=1", "for: {N: [1, 2]}"]), &format!("{host} --deny-skips"))
        .exits(0);
    matrix(&shell(&["run: echo a=$N", "for: {N: [1, 2]}"]), &host).exits(1).says("N=2");
}

#[test]
fn an_extra_line_is_one_difference() {
    let scratch = program(
        r#"for (int i = 0; i < 500; i++) { if (ARM && i == 99) puts("extra"); printf("x=%d\xff\n", i); }"#,
        &[],
    );
    matrix(&scratch, "").exits(1).says("no line");
    assert_eq!(failures(&scratch), json!([["value", ["x86_64", "aarch64"], 1]]));
    assert_eq!(scratch.json("report.json")["totals"]["cases"], 502);
}

#[test]
fn a_crash_is_one_failure_keeps_earlier_lines_and_leaves_no_core() {
    let main = r#"printf("a=%d\n", ARM); fflush(stdout); if (ARM) abort(); for (int i = 0; i < 99; i++) puts("more");"#;
    let scratch = program(main, &[]);
    matrix(&scratch, "").exits(1).says("SIGABRT");
    assert_eq!(
        failures(&scratch),
        json!([["value", ["x86_64", "aarch64"], 1], ["crash", ["aarch64"], 1]])
    );
    entry(&scratch, &["build: $CC p.c -o \"$OUT\"", "run: mkdir -p sub; cd sub; $RUN \"$OUT\""]);
    matrix(&scratch, "").exits(1);
    let mut kept = walkdir::WalkDir::new(scratch.path("cache")).into_iter().flatten();
    assert!(kept.all(|entry| entry.path().extension().is_none_or(|it| it != "core")));
}

#[test]
fn failing_everywhere_fails_unless_the_set_expects_it() {
    let main = r#"puts("a=1"); fputs("gave up\n", stderr); return 3;"#;
    let scratch = program(main, &[]);
    matrix(&scratch, "").exits(1).says("exit 3").says("gave up");
    assert_eq!(failures(&scratch), json!([["crash", ["x86_64", "aarch64"], 1]]));
    matrix(&program(main, &["exit: 3"]), "").exits(0);
    matrix(&program("abort();", &["exit: SIGABRT", "silent: true"]), "").exits(0);
    matrix(&program("return 0;", &["exit: 3"]), "").exits(1).says("the set expects exit 3");
}

#[test]
fn output_that_changes_between_runs_blames_no_other_target() {
    let scratch = program(r#"printf("pid=%d\narm=%d\n", ARM ? getpid() : 0, ARM);"#, &[]);
    matrix(&scratch, "").exits(1);
    assert_eq!(
        failures(&scratch),
        json!([["nondeterministic", ["aarch64"], 1], ["value", ["x86_64", "aarch64"], 1]])
    );
}

#[test]
fn differences_within_a_tolerance_are_counted_apart() {
    let main = r#"printf("a=%.17g\nb=2\n", ARM ? 0.1 + 0.2 : 0.3);"#;
    matrix(&program(main, &[]), "").exits(1);
    let scratch = program(main, &["tolerance: {ulps: 1}"]);
    matrix(&scratch, "").exits(0).says("1 within tolerance");
    assert_eq!(scratch.json("report.json")["totals"]["tolerated"], 1);
}

#[test]
fn a_known_line_must_stay_as_it_is_listed() {
    let run = |line: &str| {
        let known = "known: [{targets: aarch64, cases: [a], got: aarch64, others: x86_64, why: It names itself.}]";
        matrix(&shell(&[line, known]), "")
    };
    run("run: echo a=$ARCH").exits(0).says("It names itself.");
    run("run: echo a=$ARCH!").exits(1);
    run("run: echo a=${ARCH:+same}").exits(1).says("stale-known");
    let known = "known: [{targets: aarch64, got: exit 1, why: Not ported yet.}]";
    matrix(&shell(&["run: echo a=1; test $ARCH = x86_64", known]), "").exits(0);
}

#[test]
fn output_files_are_compared_and_an_old_one_never_stands_in() {
    let main = r#"int n = 1; fwrite(&n, sizeof n, 1, fopen("out/n.bin", "w")); if (!ARM) fputs("new", fopen("old.txt", "w"));"#;
    for more in ["# in a copy", "run: $RUN \"$OUT\""] {
        let scratch = program(main, &["outputs: [out/n.bin, old.txt]", more]);
        scratch.write("set/old.txt", "mine").write("set/out/.keep", "");
        matrix(&scratch, "--targets x86_64,aarch64,s390x").exits(1).says("wrote no such file");
        assert_eq!(
            failures(&scratch),
            json!([["value", ["x86_64", "aarch64", "s390x"], 1], ["crash", ["aarch64"], 1]])
        );
        assert_eq!(scratch.read("set/old.txt"), "mine");
        assert_eq!(files(&scratch, "set"), ["old.txt", "out", "p.c", "s.yaml"]);
        assert_eq!(files(&scratch, "set/out"), [".keep"]);
    }
}

#[test]
fn targets_share_neither_working_files_nor_a_build_s() {
    let main =
        r#"FILE *f = fopen("data/log", "a"); fputc('x', f); printf("size=%ld\n", ftell(f));"#;
    let scratch = program(main, &[]);
    let build = "build: mkdir $TMPDIR/own && $CC -c p.c -o p.o && sleep 0.1 && $CC p.o -o \"$OUT\"";
    entry(&scratch, &[build, "claim: echo size=4"]);
    scratch.write("set/data/log", "abc");
    matrix(&scratch, "--jobs 4").exits(0);
    assert_eq!(scratch.read("set/data/log"), "abc");
}

#[test]
fn a_hang_is_killed_with_its_children_and_a_build_is_bounded_too() {
    let scratch =
        program(r#"printf("child=%d\n", fork()); fflush(stdout); for (;;) pause();"#, &[]);
    matrix(&scratch, "--targets x86_64 --timeout 3s --keep kept").exits(1).says("(timeout)");
    let lines = scratch.read("kept/x86_64/s.p/stdout");
    let child = lines
        .lines()
        .filter_map(|line| line.strip_prefix("child="))
        .find(|&pid| pid != "0")
        .unwrap();
    crate::process::assert_dies(child);
    matrix(&shell(&["build: sleep 600"]), "--targets x86_64 --timeout 20ms")
        .exits(2)
        .says("was killed after 200ms");
    matrix(
        &shell(&["run: while sleep 0.01; do echo a=1; done"]),
        &format!("--targets {} --timeout 20ms", std::env::consts::ARCH),
    )
    .exits(1)
    .says("(timeout)");
}

#[test]
fn memory_is_limited_however_the_program_is_started() {
    let main = r#"printf("got=%d\n", malloc(1u << 30) != 0);"#;
    matrix(&program(main, &["claim: echo got=1"]), "").exits(0);
    matrix(&program(main, &["memory: 600M", "claim: echo got=0"]), "").exits(0);
    matrix(&program(main, &["memory: 600M", "claim: echo got=0", "run: $RUN \"$OUT\""]), "")
        .exits(0);
}

#[test]
fn a_failed_build_shows_the_compiler_s_message() {
    let scratch = program("\n#if ARM\n#error not ported\n#endif\n", &[]);
    matrix(&scratch, "").exits(1).says("#error not ported");
    assert_eq!(failures(&scratch), json!([["compile", ["aarch64"], 1]]));
    assert_eq!(failing(&scratch)[0].0, "(ending)");
    matrix(&shell(&["build: 'true'"]), "").exits(1).says("did not write");
}

#[test]
fn a_missing_compiler_is_no_verdict_for_a_named_target_and_a_skip_under_all() {
    let scratch =
        shell(&["run: if [ $ARCH = s390x ]; then s390x-linux-gnu-gfortran; fi; echo a=1"]);
    matrix(&scratch, "--targets x86_64,s390x").exits(2).says("apt-get install gfortran-s390x");
    matrix(&scratch, "--targets all").exits(0).says("skipped 2 cases");
    matrix(&scratch, "--targets all --deny-skips").exits(1);
    matrix(&shell(&["run: if [ $ARCH = s390x ]; then gccc; fi; echo a=1"]), "--targets all")
        .exits(2)
        .says("`gccc` is not on PATH");

    scratch
        .write("set/m.rs", "fn main() {}")
        .write("odd.yaml", "triple: s390x-unknown-linux-musl\n");
    entry(&scratch, &["build: rustc --target $TRIPLE m.rs -o \"$OUT\""]);
    matrix(&scratch, "--targets odd.yaml")
        .exits(2)
        .says("rustup target add s390x-unknown-linux-musl");
}

#[test]
fn doctor_and_a_build_name_the_command_that_installs_a_cross_compiler() {
    let scratch = program("", &[]);
    std::fs::create_dir(scratch.path("bin")).unwrap();
    let qemu = runner::target::Emulator::of(
        runner::target::built_in_named("s390x").unwrap().arch(),
        &runner::process::Monitor::new(Default::default()).unwrap(),
    );
    std::os::unix::fs::symlink(&qemu.unwrap().path, scratch.path("bin/qemu-s390x")).unwrap();
    let bare =
        |arguments| Finished::of(scratch.command(arguments).env("PATH", scratch.path("bin")));
    let install = "apt-get install gcc-s390x-linux-gnu libc6-dev-s390x-cross";
    bare("doctor --targets s390x").exits(0).says("gcc-s390x-linux-gnu").says("golang-go");
    bare("matrix set/s.yaml --targets s390x").exits(2).says(install);
    scratch.run("doctor --targets s390x").exits(0).omits("gcc-s390x-linux-gnu");
}

#[test]
fn a_pattern_that_matches_nothing_is_no_verdict() {
    matrix(&shell(&["run: echo $ARCH", r"lines: '\w+=\d+'"]), "").exits(2).says("matches `lines`");
}

#[test]
fn list_runs_no_line() {
    let scratch = shell(&["build: touch built", "run: touch ran", "claim: touch claimed"]);
    scratch.run("list set/s.yaml").exits(0).says("program");
    assert_eq!(files(&scratch, "set"), ["s.yaml"]);
}

#[test]
fn mistakes_in_an_entry_are_all_reported_with_their_places() {
    let keys = [
        "run: x",
        "stdin: 1 2 3",
        "outputs: /etc/x",
        "lines: '('",
        "exit: 300",
        "memory: lots",
        "env: {OUT: x}",
        "tolerance: {absolute: -1}",
    ];
    let run = matrix(&shell(&keys), "");
    run.exits(2).says("write `stdin_text`").says("unclosed group");
    for line in 4..=10 {
        run.says(&format!("s.yaml:{line}:"));
    }
    matrix(&shell(&["args: [a]"]), "").exits(2).says("needs `build`, `run` or both");
}
