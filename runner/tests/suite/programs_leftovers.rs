//! Nothing that an earlier build or run has left stands in for this run's work.

use crate::programs::program;
use crate::programs_evidence::{BUILD, run_line, with};
use crate::support::{Finished, Scratch, command};
use std::fs::File;
use std::time::{Duration, SystemTime};

#[test]
fn an_object_that_is_older_than_its_source_is_not_linked_unasked() {
    let scratch = program("", &[]);
    scratch.write(
        "set/p.c",
        "int f(void), printf(const char *, ...);\nint main(void) { printf(\"a=%d\\n\", f()); }",
    );
    scratch.write("set/part.c", "int f(void) { return 1; }");
    let mut compile = command("aarch64-linux-gnu-gcc");
    compile.args(["-c", "part.c"]).current_dir(scratch.path("set"));
    Finished::of(&mut compile).exits(0);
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
fn an_old_generated_header_does_not_stand_in() {
    let scratch = program("\n#include \"n.h\"\nprintf(\"v=%d\\n\", V);", &[]);
    let generator = "int printf(const char *, ...);\nint main(void) { printf(\"#define V %d\\n\", (char)200); }";
    scratch.write("set/gen.c", generator).write("set/n.h", "#define V -56\n");
    let build = |line: &str, key| with(&scratch, &[&format!("build: {line}"), key], "");
    let skips = "$CC gen.c -o gen; test -f n.h || ./gen >n.h; $CC p.c -o $OUT";
    build(skips, "").exits(2).says("n.h, which an earlier build left");
    scratch.write("set/all.sh", skips);
    build("sh all.sh", "").exits(2).says("n.h, which an earlier build left");
    scratch.write("set/one.h", "#define V 1");
    build("test -f n.h || cp one.h n.h; $CC p.c -o $OUT", "").exits(2).says("another result");
    let python = "import os\nif not os.path.exists('n.h'): open('n.h', 'w').write('#define V 1')";
    scratch.write("set/gen.py", python);
    build("python3 gen.py; $CC p.c -o $OUT", "").exits(2).says("another result");
    build("test -f n.h || echo '#define V -56' >n.h; $CC p.c -o $OUT", "").exits(0);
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

#[test]
fn a_source_that_git_ignores_must_not_decide_the_result_if_the_build_can_do_without() {
    let scratch = program("\n#include \"n.h\"\nprintf(\"v=%d\\n\", V);", &[]);
    scratch.write("set/.gitignore", "n.h\n").write("set/n.h", "#define V 200\n");
    Finished::of(command("git").args(["init", "-q"]).current_dir(scratch.path("set"))).exits(0);
    let run = |default: &str, key| {
        let line = "build: test -e n.h || cp default.h n.h; $CC p.c -o $OUT";
        with(scratch.write("set/default.h", format!("#define V {default}\n")), &[line, key], "")
    };
    run("200", "").exits(0);
    // The host's own result stays the same.
    run("(char)200 < 0 ? 200 : 1", "").exits(2).says("another result without n.h");
    run("1", "files: [n.h]").exits(0);
    with(&scratch, &[BUILD], "").exits(0);

    let optional = "\n#if __has_include(\"n.h\")\nputs(\"b=2\");\n#endif\nputs(\"a=1\");";
    scratch.write("set/p.c", program(optional, &[]).read("set/p.c"));
    with(&scratch, &[BUILD], "").exits(0);
    scratch.write("set/.gitignore", "in.txt\n").write("set/in.txt", "1").write("set/new.txt", "2");
    let line = "test -f in.txt || cp new.txt in.txt; $OUT; sort in.txt";
    run_line(&scratch, line, &[]).exits(2).says("another result without in.txt");
}

#[test]
fn a_directory_that_is_unpacked_only_when_it_is_missing_does_not_stand_in() {
    let scratch = program("\n#include \"dep/n.h\"\nprintf(\"v=%d\\n\", V);", &[]);
    scratch.write("set/.gitignore", "dep/\n").write("set/dep/stamp", "");
    scratch.write("set/dep/n.h", "#define V 1\n");
    Finished::of(command("git").args(["init", "-q"]).current_dir(scratch.path("set"))).exits(0);
    let run = |line: &str, value| {
        scratch.write("set/new/n.h", format!("#define V {value}\n"));
        with(&scratch, &[&format!("build: {line}; $CC p.c -o $OUT")], "")
    };
    for line in ["test -d dep || cp -r new dep", "test -e dep/stamp || cp -r new dep"] {
        run(line, "1").exits(0);
        run(line, "(char)200").exits(2).says("another result without dep/n.h");
    }
    run("mkdir -p dep", "(char)200").exits(0);
    assert_eq!(scratch.read("set/dep/n.h"), "#define V 1\n");
}

#[test]
fn no_target_shows_what_another_has_saved() {
    let main = r#"volatile char c = 200; int v = c; FILE *f = fopen(argv[1], "r");
        if (f) fscanf(f, "%d", &v); else fprintf(fopen(argv[1], "w"), "%d", v);
        printf("v=%d\n", v);"#;
    let (scratch, elsewhere) = (program(main, &[]), Scratch::new());
    let outside = elsewhere.path("saved").display().to_string();
    for (file, key) in [("saved", "in_place: true"), (&outside, "")] {
        for _ in 0..2 {
            run_line(&scratch, &format!("$OUT {file}"), &[key]).exits(2).says("has saved");
        }
        run_line(&scratch, &format!("rm -f {file}; $OUT {file}"), &[key]).exits(1);
    }
    let once = r#"volatile char c = 200; FILE *f = fopen("o", "wx"); if (f) fprintf(f, "%d", c);"#;
    run_line(&program(once, &[]), "$OUT; cat o", &["in_place: true"]).exits(2).says("has saved");
}

#[test]
fn a_kept_crate_does_not_outlive_a_variable_that_its_line_sets() {
    let scratch = program("", &[]);
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-env=N={}", std::env::var("GIVEN").unwrap());
    }"#;
    scratch.write("set/Cargo.toml", "[package]\nname = \"p\"\n[workspace]\n");
    scratch.write("set/src/main.rs", r#"fn main() { println!("{}", env!("N")) }"#);
    scratch.write("set/build.rs", script);
    for value in [1, 2] {
        let (run, claim) =
            (format!("run: GIVEN={value} cargo run -q"), format!("claim: echo {value}"));
        with(&scratch, &[&run, &claim, "project: ."], "--targets x86_64").exits(0);
    }
}
