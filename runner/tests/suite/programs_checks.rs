//! A line's own check must be heard, and must be of this run's results.

use crate::programs::{matrix, program};
use crate::programs_evidence::{run_line, with};

/// Only its second line differs between x86_64 and aarch64.
const SPLITS: &str = r#"volatile char c = 200; printf("n=3\nv=%d\n", c);"#;

#[test]
fn a_check_that_finds_the_difference_is_heard_although_its_script_goes_on() {
    let scratch = program(SPLITS, &[]);
    let run = |check| {
        let script = format!("$OUT >got; head -n 1 got\n{check}\necho end");
        run_line(scratch.write("set/all.sh", script), "sh all.sh", &[])
    };
    for check in ["grep -q v=-56 got", "! grep -q v=200 got", "awk '/200/ { exit 3 }' <got | cat"] {
        run(check).exits(2).says("which its line goes on from");
    }
    for check in [r#"[ "$(grep v= got)" = v=-56 ]"#, "all=$(cat got); v=$(echo $all | cut -c 5-)"] {
        run(check).exits(2).says("the shell that takes it");
    }
    for check in [
        "grep -q absent got",
        "n=$(grep n= got); echo $n",
        "v=$(tail -n 1 got); case $v in v=-56 | v=200) echo either ;; esac",
    ] {
        run(check).exits(0);
    }
}

#[test]
fn a_question_about_the_machine_is_no_check_of_a_result() {
    let scratch = program(r#"puts("n=3");"#, &[]);
    run_line(
        &scratch,
        "$OUT | cat; if uname -m | grep -q x86; then m=$(uname -m | tr a b); fi",
        &[],
    )
    .exits(0);
}

#[test]
fn an_old_file_is_no_result() {
    let scratch = program(r#"puts("n=3");"#, &[]);
    scratch.write("set/old", "n=3\n").write("set/expected", "n=3\n");
    for line in [
        "$OUT; [ -f old ] || $OUT >old; cat old",
        "$OUT; [ -f old ] || $OUT >old; diff old expected",
        "$OUT | tee new; diff old expected",
    ] {
        run_line(&scratch, line, &[]).exits(2).says("takes old for a result");
        run_line(&scratch, line, &["files: [old]"]).exits(0);
    }
    for line in ["$OUT >old; cat old; diff old expected", "cmp old expected; $OUT", "cat old; $OUT"]
    {
        run_line(&scratch, line, &[]).exits(0);
    }
}

#[test]
fn standard_error_that_a_driver_keeps_back_is_not_compared() {
    let scratch = program(r#"puts("a=1"); fputs("b=2\n", stderr);"#, &[]);
    let run = |more| {
        let driver = format!(
            "import os, subprocess, sys\nran = subprocess.run(os.environ['OUT'], capture_output=True, text=True)\nprint(ran.stdout)\n{more}"
        );
        run_line(scratch.write("set/all.py", driver), "python3 all.py", &["stderr: true"])
    };
    run("").exits(2).says("a driver that does not pass it on");
    run("sys.stderr.write(ran.stderr)").exits(0);
}

#[test]
fn a_message_is_no_use_of_a_variable() {
    let scratch = program(r#"puts("a=1");"#, &[]);
    let seeds = ["for: {SEED: [100, 200]}"];
    run_line(&scratch, r#"echo "with $SEED" >&2; $OUT"#, &seeds).exits(2).says("reads `SEED`");
    run_line(&scratch, r#"echo "with $SEED" >&2; $OUT $SEED"#, &seeds).exits(0);
}

#[test]
fn a_difference_is_not_fixed_by_leaving_out_its_target() {
    let scratch = program(SPLITS, &[]);
    matrix(&scratch, "--targets x86_64,aarch64 --record base.rec").exits(1);
    let fewer = matrix(&scratch, "--targets x86_64,x86_64-v2 --baseline base.rec");
    assert!(!fewer.exits(0).stdout.contains("fixed since"));
}

#[test]
fn tests_that_all_skip_are_no_pass() {
    let scratch = program(r#"puts("no data in 1 place"); return 77;"#, &[]);
    let project = "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nenable_testing()\nadd_executable(p p.c)\nadd_test(NAME p COMMAND p)\nset_tests_properties(p PROPERTIES SKIP_RETURN_CODE 77)\n";
    let keys =
        ["build: cmake -B b && cmake --build b", "run: ctest --test-dir b -V", "lines: no data.*"];
    with(scratch.write("set/CMakeLists.txt", project), &keys, "").exits(2).says("ran no test");
    run_line(&scratch, "$OUT", &["exit: 77"]).exits(0);
}

#[test]
fn a_baseline_does_not_excuse_another_failure_with_the_same_ending() {
    let source = |text: &str| {
        let main = format!(
            r#"volatile char c = 200; puts("n=1"); if (c > 0) return 0; fprintf(argc > 1 ? stdout : stderr, "{text}\n"); return argc < 2;"#
        );
        program(&main, &[]).read("set/p.c")
    };
    for line in ["$OUT", "echo n=1; $OUT out >got; cmp -s got wanted"] {
        let scratch = program("", &[]);
        let run = |text, option: &str| {
            scratch.write("set/p.c", source(text)).write("set/wanted", "n=1\n");
            with(&scratch, &["build: $CC p.c -o $OUT", &format!("run: {line}")], option)
        };
        run("FAIL one", "--record base.rec").exits(1).says("1 case ends wrongly on x86_64");
        run("FAIL one", "--baseline base.rec").exits(0);
        run("FAIL two", "--baseline base.rec").exits(1);
    }
}

#[test]
fn a_known_ending_needs_no_symptoms_in_a_recorded_run() {
    let main =
        r#"volatile char c = 200; puts("n=1"); if (c > 0) fputs("FAIL\n", stderr); return c > 0;"#;
    let known = "known: [{targets: [aarch64], cases: ['(ending)'], got: exit 1, why: char}]";
    let keys = ["build: $CC p.c -o $OUT", "claim: echo n=1", known];
    with(&program(main, &[]), &keys, "--record run.rec").exits(0);
}

#[test]
fn the_commands_that_make_would_echo_are_no_difference() {
    let keys = [r#"run: make check CC="$CC" CFLAGS=$OPT"#, "for: {OPT: [-O0, -O2]}"];
    for (main, status) in [(r#"puts("n=3");"#, 0), (SPLITS, 1)] {
        let scratch = program(main, &[]);
        scratch.write("set/Makefile", "check: p\n\t./p\np: p.c\n\t$(CC) $(CFLAGS) p.c -o p\n");
        with(&scratch, &keys, "").exits(status).omits("p.c -o p");
    }
}

#[test]
fn a_known_ending_with_its_symptoms_excuses_no_other_failure() {
    let failing = |what: &str| {
        let check = format!(r#"if (c > 0) fputs("FAIL {what}\n", stderr); return c > 0;"#);
        program(&format!(r#"volatile char c = 200; puts("n=1"); {check}"#), &[])
    };
    let run = |what, known: &str, option| {
        with(&failing(what), &["build: $CC p.c -o $OUT", "claim: echo n=1", known], option)
    };
    let report = run("one", "", "--record run.rec").exits(1).text();
    let digest = &report.split_once("exit 1, with symptoms ").unwrap().1[..8];
    let known = format!(
        "known: [{{targets: [aarch64], cases: ['(ending)'], got: 'exit 1, with symptoms {digest}', why: char}}]"
    );
    run("one", &known, "").exits(0);
    run("two", &known, "").exits(1);
}

#[test]
fn a_program_that_another_replaces_before_it_runs_is_no_pass() {
    let scratch = program(r#"puts("n=3");"#, &[]);
    scratch.write("set/a.c", program(r#"puts("a=1");"#, &[]).read("set/p.c"));
    let each = |then: &str| format!("for f in a.c p.c; do $CC $f -o $OUT; {then} done");
    with(&scratch, &[&format!("build: {}", each(""))], "").exits(2).says("of a.c never ran");
    with(&scratch, &[&format!("run: {}", each("$OUT;"))], "").exits(0);
    with(&scratch, &["build: $CC -O2 p.c -o $OUT; $CC p.c -o $OUT"], "").exits(0);
}
