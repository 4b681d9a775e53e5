//! A program passes only where its target's code was seen to run, end well and be compared.

use crate::programs::{entry, failures, matrix, program};
use crate::support::{Finished, Scratch};
use serde_json::json;

pub const PRINTS: &str = r#"puts("a=1");"#;
pub const BUILD: &str = r#"build: $CC p.c -o "$OUT""#;
const LEVELS: &str = "--targets x86_64,x86_64-v3";

/// Runs the set with `keys` in place of its own.
pub fn with(scratch: &Scratch, keys: &[&str], options: &str) -> Finished {
    entry(scratch, keys);
    matrix(scratch, options)
}

pub fn run_line(scratch: &Scratch, line: &str, more: &[&str]) -> Finished {
    with(scratch, &[&[BUILD, &format!("run: {line:?}")], more].concat(), "")
}

#[test]
fn the_host_s_code_never_passes_for_a_target_s() {
    let scratch = program(PRINTS, &[]);
    scratch.write("set/Makefile", "CC = cc\ncheck:\n\t@$(CC) p.c -o p-$(ARCH) && ./p-$(ARCH)\n");
    for (keys, why) in [
        (&[r#"build: cc p.c -o "$OUT""#][..], "no program for s390x"),
        (&["run: make check"], "no program for s390x"),
        (&["build: $CC p.c -o p && cp p whoami", "run: ./p; whoami"], "Write `./whoami`"),
        (&["run: echo a=1 # $RUN $ARCH"], "started no program of s390x"),
        (&[BUILD, "run: cc p.c -o q && $RUN $OUT && ./q"], "`q` is no program for s390x"),
    ] {
        with(&scratch, keys, "--targets x86_64,s390x").exits(2).says(why);
    }
    with(&scratch, &[r#"run: make check CC="$CC""#], "--targets x86_64,s390x").exits(0);
    with(&scratch, &["run: make check", "trust: It is all one."], "--targets x86_64,s390x")
        .exits(0)
        .says("It is all one.");
}

#[test]
fn a_tool_of_the_host_may_generate_or_filter() {
    let scratch = program(&format!("while (getchar() >= 0); {PRINTS}"), &[]);
    scratch.write(
        "set/copy.c",
        "#include <stdio.h>\nint main(void) { for (int c; (c = getchar()) >= 0;) putchar(c); }",
    );
    let build = "build: cc copy.c -o copy && ./copy <p.c >q.c && $CC q.c -o $OUT";
    for run in [
        "run: $RUN $OUT | ./copy",
        "run: $RUN $OUT >r && ./copy <r",
        "run: ./copy <p.c | timeout 60 $RUN $OUT | sort",
    ] {
        with(&scratch, &[build, run], "--targets x86_64,x86_64-v2,aarch64").exits(0);
    }
}

#[test]
fn one_test_that_is_built_for_the_host_does_not_pass_among_others() {
    let scratch = program(
        r#"if (argc < 2) puts("a=1"); else if (*argv[1] == 'r') fputs("a=1", fopen("r", "w"));"#,
        &[],
    );
    scratch.write("set/want", "a=1\n");
    let run = |line: &str, more| {
        with(
            &scratch,
            &["build: $CC p.c -o $OUT && cc p.c -o host", &format!("run: {line}"), more],
            "",
        )
    };
    for (line, more) in [
        ("./host silent; $OUT", "# none"),
        ("./host | diff - want; $OUT", "# none"),
        ("./host >got; cmp got want; $OUT", "# none"),
        ("./host >got; cat got; $OUT", "# none"),
        ("./host r; $OUT", "outputs: [r]"),
        ("$OUT; ./host >log", "# none"),
    ] {
        run(line, more).exits(2).says("`host` is no program for aarch64");
    }
    for line in ["./host >wanted; $OUT | diff - wanted; $OUT", "./host >in; cksum in; $OUT <in"] {
        run(line, "# none").exits(0);
    }
}

#[test]
fn the_level_must_reach_every_part_of_a_program() {
    let scratch = program(r#"int f(void); printf("a=%d\n", f());"#, &[]);
    // The two levels compile this to different bytes.
    scratch.write("set/f.c", "volatile double x = 2; int f(void) { return x * x; }");
    let build = |line: &str| with(&scratch, &[&format!("build: {line} -o $OUT")], LEVELS);
    for line in [
        "gcc p.c f.c",
        "$CC -march=x86-64 p.c f.c",
        "gcc -c f.c && $CC p.c f.o",
        "gcc -c f.c && ar rc libf.a f.o && $CC p.c -L. -lf",
    ] {
        build(line).exits(2).says("x86_64-v3 did not reach the compiler");
    }
    let keys = [
        "build: $CC -shared -fPIC f.c -o libf.so && $CC p.c -L. -lf -o $OUT && gcc -shared -fPIC f.c -o libf.so",
        "env: {LD_LIBRARY_PATH: .}",
    ];
    with(&scratch, &keys, LEVELS).exits(2).says("did not reach the compiler");
    build("$CC -march=native p.c f.c").exits(2).says("this machine's processor");
    build("$CC -mssse3 p.c f.c").exits(2).says("above the level x86_64");
    build("$CC -mssse3 -c f.c && $CC -mtune=generic -c p.c && gcc p.o f.o").exits(0);
    build("$CC -mno-avx p.c f.c").exits(2).says("turns off the vectors");
    build("$CC -mno-avx -c f.c && $CC p.c f.o").exits(0);
    build("$CC -mno-fma p.c f.c -o p && strip p").exits(0);
    with(&scratch, &["build: $CC -march=haswell p.c f.c -o $OUT"], "--targets x86_64-v3,i686")
        .exits(2)
        .says("above the level i686");
    let keys = ["build: $CC $MORE p.c f.c -o $OUT", "for: {MORE: ['', -mssse3]}"];
    with(&scratch, &keys, "--targets x86_64").exits(0);
}

#[test]
fn a_program_with_another_c_library_does_not_count() {
    let scratch = program(PRINTS, &[]);
    let run = |line, targets| with(&scratch, &[line], &format!("--targets {targets}"));
    run("build: gcc p.c -o $OUT", "x86_64,x86_64-musl").exits(2).says("not linked with musl");
    run("build: gcc -static p.c -o $OUT", "x86_64,x86_64-musl").exits(2).says("with musl");
    run("build: gcc -c p.c && $CC p.o -o $OUT", "x86_64,x86_64-musl")
        .exits(2)
        .says("does not build for");
    run("build: musl-gcc -static p.c -o $OUT", "x86_64,x86_64-musl")
        .exits(2)
        .says("does not build for");
}

#[test]
fn no_spelling_of_a_line_hides_how_its_program_ended() {
    let scratch = program(r#"puts("a=1"); fflush(stdout); if (ARM) abort();"#, &[]);
    scratch.script("set/all.sh", "$OUT\necho b=1");
    scratch.write("set/Makefile", "all:\n\t-@$(RUN) $(OUT)\n");
    for line in [
        "$RUN $OUT | sort",
        "$RUN $OUT\necho b=1",
        "$RUN $OUT || true",
        "if $RUN $OUT; then :; fi",
        "echo \"$($RUN $OUT)\"",
        "$RUN $OUT & wait",
        "./all.sh",
        "make",
    ] {
        run_line(&scratch, line, &[]).exits(1).says("SIGABRT");
        assert_eq!(failures(&scratch), json!([["crash", ["aarch64"], 1]]), "{line}");
    }
    with(&scratch, &["build: $CC p.c -o $OUT && sh all.sh"], "")
        .exits(1)
        .says("`program` ended with SIGABRT");
    run_line(
        &program("abort();", &[]),
        "$RUN $OUT || true",
        &["handled: [SIGABRT]", "silent: true"],
    )
    .exits(0);
}

#[test]
fn a_failed_command_of_the_line_s_own_is_a_failure_unless_it_is_a_question() {
    let scratch = program(PRINTS, &[]);
    for line in [
        "cat missing 2>/dev/null | $RUN $OUT",
        "false; $RUN $OUT",
        "cd nowhere || :; $RUN $OUT",
        "for f in $(ls no/*); do :; done; $RUN $OUT",
    ] {
        run_line(&scratch, line, &[]).exits(1);
    }
    for line in
        ["grep -q nothing p.c || $RUN $OUT", "v=$(cat missing 2>/dev/null || echo 1); $RUN $OUT"]
    {
        run_line(&scratch, line, &[]).exits(0);
    }
    run_line(&scratch, "$RUN $OUT | srot || :", &[]).exits(2).says("`srot` is not on PATH");
}

#[test]
fn an_expected_or_handled_ending_is_the_program_s_own() {
    let scratch = program(r#"puts("a=1"); return 3;"#, &[]);
    run_line(&scratch, "$RUN $OUT | sort", &["exit: 3"]).exits(0);
    run_line(&scratch, "$RUN $OUT; echo status=$?", &[]).exits(1).says("`handled`");
    run_line(&scratch, "$RUN $OUT; echo status=$?", &["handled: [3]"]).exits(0);
    run_line(&program(PRINTS, &[]), "$RUN $OUT; exit 3", &["exit: 3"]).exits(1);
    // A shell gives this status for SIGINT too.
    matrix(&program(r#"puts("a=1"); return ARM ? 130 : 0;"#, &[]), "").exits(1).says("exit 130");
}

#[test]
fn a_reader_may_have_enough_and_a_child_may_die() {
    let scratch = program(r#"for (;;) puts("a=1");"#, &[]);
    for line in ["$RUN $OUT | head -2", "yes | timeout 60 $RUN $OUT | head -2"] {
        run_line(&scratch, line, &[]).exits(0);
    }
    let main = r#"int wait(int *), status; if (!fork()) abort(); wait(&status); printf("s=%d\n", status & 127);"#;
    matrix(&program(main, &[]), "").exits(0);
}

#[test]
fn a_program_that_is_left_running_has_no_verdict_and_is_killed() {
    let scratch = program(r#"printf("%d\n", getpid()); fflush(stdout); pause();"#, &[]);
    let pid = scratch.path("pid").display().to_string();
    let line = format!("mkfifo f; timeout 600 $RUN $OUT >f & head -1 f >>{pid}; echo a=1");
    run_line(&scratch, &line, &[]).exits(2).says("still running");
    scratch.read("pid").lines().for_each(crate::process::assert_dies);
}

#[test]
fn an_old_binary_never_stands_in_for_one_that_did_not_compile() {
    let scratch = program(PRINTS, &[]);
    scratch.script("set/build.sh", "$CC -DN=$N p.c -o p\ncp p $OUT");
    let keys = ["build: $CC p.c -o p && echo '#error new' >>p.c && ./build.sh"];
    with(&scratch, &keys, "").exits(1).says("#error new");
    let keys = ["build: $CC p.c -o p && echo '#error new' >>p.c && ./build.sh 2>/dev/null"];
    with(&scratch, &keys, "").exits(2).says("an earlier build left");
    let keys = ["run: $CC p.c -o p && echo '#error new' >>p.c && sh build.sh && $RUN ./p"];
    with(&scratch, &keys, "").exits(1).says("#error new");
}

#[test]
fn a_step_that_fails_inside_a_script_or_a_recipe_is_a_failure() {
    let scratch = program(PRINTS, &[]);
    scratch.write("set/bad.c", "#error not ported").write("set/want", "a=2\n");
    scratch.write("set/sub/Makefile", "all:\n\t$(CC) -c ../bad.c\n");
    for (step, says) in [
        ("$CC -c bad.c", "not ported"),
        ("$CC -c bad.c 2>&1 | tee log", "not ported"),
        ("make -C sub >/dev/null 2>&1", "`make`"),
        ("$CC -c bad.c 2>log", "ended with exit 1"),
        ("./tset", "exit 127"),
        ("[ a -eq 1 ] && $OUT", "exit 127"),
        ("cat missing | $OUT", "`cat`"),
        ("make -C sub nothing", "`make`"),
        ("$OUT | python3 -c 'assert input() == 2'", "AssertionError"),
        ("$OUT <missing", "exit 127"),
        ("zcat missing 2>/dev/null | $OUT", "`gzip`"),
        ("$OUT >got; cmp -s got want", "`cmp`"),
        ("$OUT | diff - want >/dev/null", "`diff`"),
    ] {
        scratch.write("set/all.sh", format!("{step}\n$OUT"));
        run_line(&scratch, "sh all.sh", &[]).exits(1).says(says);
    }
    scratch.write(
        "set/all.sh",
        "$CC -c bad.c 2>/dev/null; $OUT >new; cmp -s new want || mv new want; mkdir sub; $OUT",
    );
    run_line(&scratch, "sh all.sh", &[]).exits(0);
    scratch.write("set/all.sh", "v=$(cat missing); make clean; $CC p.c -lnone || $CC p.c; ./a.out");
    run_line(&scratch, "sh all.sh", &[]).exits(0);
    matrix(&program(PRINTS, &["claim: cat missing | sort; echo a=1"]), "").exits(2).says("`claim`");
}

#[test]
fn an_ending_that_is_handled_for_a_program_excuses_no_wrong_result() {
    let scratch = program(r#"printf("a=%d\n", argc); return 1;"#, &[]);
    scratch.write("set/want", "a=2\n");
    for (step, code) in [("cmp -s got want", 1), ("cat missing", 1), ("grep -c b got", 0)] {
        let line = format!("$RUN $OUT >got; {step}; cat got");
        run_line(&scratch, &line, &["handled: [1]"]).exits(code);
    }
}

#[test]
fn an_excuse_for_one_program_s_ending_does_not_cover_another_s() {
    let scratch = program(r#"puts("a=1"); return ARM && argc > 1;"#, &[]);
    let run = |script, got| {
        let known =
            format!("known: [{{targets: aarch64, cases: [(ending)], got: {got}, why: so}}]");
        run_line(scratch.write("set/all.sh", script), "sh all.sh", &[&known])
    };
    run("$OUT x; $OUT", "exit 1").exits(0);
    run("$OUT x; $OUT y", "exit 1").exits(1);
    run("$OUT x; $OUT", "exit 1 of $OUT x").exits(0);
    run("$OUT y; $OUT", "exit 1 of $OUT x").exits(1).says("exit 1 of $OUT y");
    run("$OUT x; $OUT y", "exit 1 of $OUT x").exits(1).says("exit 1 of $OUT x; exit 1 of $OUT y");
    run("$OUT x; $OUT y", "exit 1 of $OUT x; exit 1 of $OUT y").exits(0);
}

#[test]
fn a_line_may_ask_whether_two_results_differ() {
    let line = "$RUN $OUT >a; $RUN $OUT 2 >b; if cmp -s a b; then exit 1; fi; cat a b";
    run_line(&program(r#"printf("a=%d\n", argc);"#, &[]), line, &[]).exits(0);
}

#[test]
fn endings_that_are_allowed_must_not_differ_unseen() {
    let scratch = program(r#"puts("a=1"); return 3 * ARM;"#, &[]);
    run_line(&scratch, "$RUN $OUT", &["handled: [3]"]).exits(2).says("exit 3 on aarch64");
    let scratch = program(r#"printf("a=%d\n", argc > 1 && ARM);"#, &[]);
    for check in ["$OUT x | grep -q a=0", "[ $($OUT x) = a=0 ] || echo FAIL >&2"] {
        scratch.write("set/all.sh", format!("{check}\n$OUT"));
        run_line(&scratch, "sh all.sh", &[]).exits(2).says("`$OUT x` prints differs");
    }
}

#[test]
fn a_banner_does_not_stand_for_results_that_differ_elsewhere() {
    let run = |to: &str, value: &str, keys: &[&str]| {
        matrix(&program(&format!(r#"puts("done"); fprintf({to}, "x=%d", {value});"#), keys), "")
    };
    for (to, remedy) in [("stderr", "`stderr: true`"), (r#"fopen("r", "w")"#, "under `outputs`")] {
        run(to, "ARM", &[]).exits(2).says("differs between x86_64 and aarch64").says(remedy);
        run(to, "ARM", &["silent: true"]).exits(0);
        run(to, "getpid()", &[]).exits(0);
    }
    let main = r#"puts("done"); fprintf(fopen(argv[1], "w"), "x=%d", ARM);"#;
    run_line(&program(main, &[]), "t=$(mktemp); $RUN $OUT $t; rm $t", &[])
        .exits(2)
        .says("have the line print it");
    let main = r#"puts("ok"); fputs(ARM ? "NEON" : "SSE2", stderr);"#;
    matrix(&program(main, &[]), "").exits(0);
}

#[test]
fn a_harness_whose_tests_are_all_ignored_has_compared_nothing() {
    let scratch = Scratch::new();
    scratch.write("set/t.rs", "#[test]\n#[ignore]\nfn slow() {}");
    let build = "build: rustc --test --target $TRIPLE $RUSTFLAGS t.rs -o $OUT";
    let keys = [build, "lines: test slow.*", "args: [--test-threads=1]"];
    with(&scratch, &keys, "").exits(2).says("ran no test");
    with(&scratch, &[build, keys[1], "args: [--ignored]"], "").exits(0);
}

#[test]
fn what_a_program_writes_beside_its_compared_output_is_named() {
    let main = r#"puts("done"); fputs("x", stderr); fputs("y", fopen("t", "w")); fflush(0); rename("t", "r");"#;
    matrix(&program(main, &[]), "").exits(0).says("to standard error").says("wrote to r;");
    let silent = main.replace(r#"puts("done");"#, "");
    matrix(&program(&silent, &["outputs: [r]"]), "").exits(0).omits("wrote to");
}

#[test]
fn something_that_the_program_computed_must_be_compared() {
    let scratch = program(r#"fprintf(argc > 1 ? stderr : stdout, "arm=%d\n", ARM);"#, &[]);
    for (line, more) in [
        ("$RUN $OUT e", "# none"),
        ("$RUN $OUT e | cksum", "# none"),
        ("$RUN $OUT >r; echo done", "# none"),
        ("$RUN $OUT | sort >r; echo done", "# none"),
        ("$RUN $OUT >/dev/null && echo ok", "# none"),
        ("$RUN $OUT | sed -n /^hash/p | cksum", "# none"),
        ("r=$($RUN $OUT); echo result=$reslt", "# none"),
        ("$RUN $OUT >want; $RUN $OUT | diff - want && echo alike", "# none"),
        ("x=$($RUN $OUT); echo 100% tests passed, 0 tests failed", "lines: '.*passed'"),
        ("($RUN $OUT; echo finished) | tail -1", "# none"),
        ("$RUN $OUT >r; echo done >r", "outputs: [r]"),
        ("$RUN $OUT e >r", "outputs: [r]"),
        ("echo seed=1; $RUN $OUT", "lines: seed=1"),
    ] {
        run_line(&scratch, line, &[more]).exits(2).says("nothing that its program");
    }
    run_line(&scratch, "$RUN $OUT e 2>log", &["stderr: true"]).exits(2).says("to log");
    let driver = "import os, subprocess\nsubprocess.run(os.environ['OUT'], capture_output=True)\nprint('finished')";
    run_line(scratch.write("set/t.py", driver), "python3 t.py", &[])
        .exits(2)
        .says("nothing that its program");
    run_line(&scratch, "$RUN $OUT e", &["stderr: true"]).exits(1).says("stderr: arm");
    run_line(&scratch, "$RUN $OUT e", &["silent: true"]).exits(0).says("calls it silent");
}

#[test]
fn a_result_may_reach_the_comparison_by_any_way() {
    let scratch = program(PRINTS, &[]);
    scratch.write("set/want", "a=1\n");
    for (line, more) in [
        ("$RUN $OUT | diff - want && echo PASS", "# none"),
        ("bash -c 'paste <($OUT) <($OUT)'", "# none"),
        ("$RUN $OUT >r; cksum r; rm r", "# none"),
        ("x=$($RUN $OUT); echo $x", "# none"),
        ("$RUN $OUT | while read x; do echo $x; done", "# none"),
        ("$RUN $OUT | tee r >/dev/null", "outputs: [r]"),
        ("$RUN $OUT >t && mv t r", "outputs: [r]"),
    ] {
        run_line(&scratch, line, &[more]).exits(0);
    }
    with(&scratch, &["build: $CC p.c -o p && $RUN ./p >r", "run: cat r"], "").exits(0);
}

#[test]
fn a_sanitizer_can_look_for_leaks() {
    let keys = ["build: $CC -fsanitize=address p.c -o $OUT", "memory: none", "claim: echo a=1"];
    let host = format!("--targets {}", std::env::consts::ARCH);
    with(&program(PRINTS, &[]), &keys, "").exits(0);
    let leaks = r#"void *volatile p; for (int i = 0; i < 9; i++) p = malloc(9); puts("a=1");"#;
    with(&program(leaks, &[]), &keys, &host).exits(1).says("leaked");
}

#[test]
fn threads_under_emulation_are_noted_and_fit_in_the_memory_limit() {
    let scratch = Scratch::new();
    let source = r#"#include <pthread.h>
        #include <stdlib.h>
        static pthread_barrier_t all;
        static void *work(void *it) { void *volatile p = malloc(99); pthread_barrier_wait(&all); return p; }
        int main(void) {
          pthread_t thread;
          pthread_barrier_init(&all, 0, 49);
          for (int i = 0; i < 48; i++) if (pthread_create(&thread, 0, work, 0)) return 1;
          pthread_barrier_wait(&all);
          __builtin_puts("a=1");
        }"#;
    entry(scratch.write("set/p.c", source), &["build: $CC -pthread p.c -o $OUT"]);
    Finished::of(scratch.command("matrix set").env("MALLOC_ARENA_MAX", "64"))
        .exits(0)
        .says("weaker memory order");
    matrix(&program(PRINTS, &[]), "").exits(0).omits("memory order");
}

#[test]
fn an_object_that_an_option_hands_to_the_linker_needs_the_level_too() {
    let scratch = program(PRINTS, &[]);
    scratch
        .write("set/part.c", "int f(void) { return 1; }")
        .write("set/p.rs", "fn main() { println!(\"a=1\") }");
    for link in ["$CC p.c -Wl,part.o -o $OUT", "rustc $RUSTFLAGS -Clink-arg=part.o p.rs -o $OUT"] {
        let build =
            |compiler| with(&scratch, &[&format!("build: {compiler} -c part.c; {link}")], LEVELS);
        build("gcc").exits(2).says("called as `gcc part.c`");
        build("$CC").exits(0);
    }
}
