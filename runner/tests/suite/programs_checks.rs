//! A line's own check must be heard, and must be of this run's results.

use crate::programs::{matrix, program};
use crate::programs_evidence::{run_line, with};
use std::fs::File;
use std::time::{Duration, SystemTime};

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
fn an_object_that_is_older_than_its_source_is_not_linked_unasked() {
    let scratch = program("", &[]);
    scratch.write(
        "set/p.c",
        "int f(void), printf(const char *, ...);\nint main(void) { printf(\"a=%d\\n\", f()); }",
    );
    scratch.write("set/part.c", "int f(void) { return 1; }");
    let mut compile = crate::support::command("aarch64-linux-gnu-gcc");
    compile.args(["-c", "part.c"]).current_dir(scratch.path("set"));
    crate::support::Finished::of(&mut compile).exits(0);
    let run = |key| {
        let keys = ["build: $CC p.c part.o -o $OUT", "claim: echo a=1", key];
        with(&scratch, &keys, "--targets aarch64")
    };
    run("# none").exits(0);
    let object = File::open(scratch.path("set/part.o")).unwrap();
    object.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    run("# none").exits(2).says("`part.o`, which was there before the run");
    run("files: [part.o]").exits(0);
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
fn what_an_earlier_run_built_outside_a_copy_does_not_outlive_an_edit() {
    let lines = [
        ("test -x p-$ARCH || $CC p.c part.c -o p-$ARCH; cp p-$ARCH $OUT", "in_place: true"),
        ("test -e $KEPT$ARCH.o || $CC -c part.c -o $KEPT$ARCH.o; $CC p.c $KEPT$ARCH.o -o $OUT", ""),
        (
            "test -e $KEPT$ARCH.o || $CC -c part.c -o $KEPT$ARCH.o; $AR rc l.a $KEPT$ARCH.o; $CC p.c l.a -o $OUT",
            "",
        ),
    ];
    for (line, key) in lines {
        let (scratch, elsewhere) = (program("", &[]), program("", &[]));
        let main =
            "int f(void), printf(const char *, ...);\nint main(void) { printf(\"a=%d\\n\", f()); }";
        scratch.write("set/p.c", main).write("set/part.c", "int f(void) { return 1; }");
        let line = line.replace("$KEPT", &elsewhere.path("part-").to_string_lossy());
        let run = || with(&scratch, &[&format!("build: {line}"), key], "");
        run().exits(0);
        scratch.write("set/notes.txt", "no source");
        run().exits(0);
        scratch.write("set/part.c", "int f(void) { return (char)200; }");
        run().exits(2).says("was there before the run");
    }
}

#[test]
fn a_result_that_the_user_s_own_run_saved_does_not_stand_in() {
    let main = r#"volatile char c = 200; int v = c, n = 0; FILE *f = fopen("input.txt", "r");
        if (!f || fscanf(f, "%d", &n) != 1) return 1;
        if ((f = fopen("saved.txt", "r"))) fscanf(f, "%d", &v);
        else fprintf(fopen("saved.txt", "w"), "%d", v);
        printf("n=%d v=%d\n", n, v);"#;
    let scratch = program(main, &[]);
    scratch.write("set/saved.txt", "-56").write("set/input.txt", "3");
    run_line(&scratch, "$OUT", &[]).exits(2).says("reads saved.txt if that is there");
    run_line(&scratch, "$OUT", &["files: [saved.txt]"]).exits(0);
    run_line(&scratch, "rm saved.txt; $OUT", &[]).exits(1);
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
fn an_old_generated_header_does_not_stand_in() {
    let scratch = program("\n#include \"n.h\"\nprintf(\"v=%d\\n\", V);", &[]);
    let generator = "int printf(const char *, ...);\nint main(void) { printf(\"#define V %d\\n\", (char)200); }";
    scratch.write("set/gen.c", generator).write("set/n.h", "#define V -56\n");
    let build = |line: &str, key| with(&scratch, &[&format!("build: {line}"), key], "");
    let skips = "$CC gen.c -o gen; test -f n.h || ./gen >n.h; $CC p.c -o $OUT";
    build(skips, "").exits(2).says("have a way to write n.h");
    scratch.write("set/all.sh", skips);
    build("sh all.sh", "").exits(2).says("have a way to write n.h");
    build(skips, "files: [n.h]").exits(0);
    build("$CC gen.c -o gen; ./gen >n.h; $CC p.c -o $OUT", "").exits(1);
    let shadowed = "$CC gen.c -o gen; mkdir b; ./gen >b/n.h; $CC -Ib p.c -o $OUT";
    build(shadowed, "").exits(2).says("nothing read the n.h that its build wrote");

    let header = "${CMAKE_SOURCE_DIR}/n.h";
    let project = format!(
        "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nadd_executable(gen gen.c)\nadd_executable(p p.c n.h)\nadd_custom_command(OUTPUT {header} COMMAND gen > {header} DEPENDS gen.c)\n"
    );
    scratch.write("set/CMakeLists.txt", project);
    build("cmake -B b && cmake --build b && cp b/p $OUT", "").exits(1).says("200");
    assert_eq!(scratch.read("set/n.h"), "#define V -56\n");
}
