//! Each variant has its own copy of the project. The user's files are safe, and no build is stale.

use crate::programs::{entry, failures, matrix, program};
use crate::support::{Finished, Scratch, command};
use serde_json::json;
use std::env::consts::ARCH;
use std::fs;
use std::time::SystemTime;

const PRINTS_N: &str = r#"printf("n=%d\n", N);"#;
const MAKEFILE: &str = "p: p.o\n\t$(CC) p.o -o p\np.o: p.c\n\t$(CC) -DN=$(N) -c p.c\n";

fn in_set(scratch: &Scratch, line: &str) {
    Finished::of(command("sh").args(["-ec", line]).current_dir(scratch.path("set"))).exits(0);
}

fn on_host(scratch: &Scratch) -> Finished {
    matrix(scratch, &format!("--targets {ARCH}"))
}

fn copies(scratch: &Scratch) -> usize {
    let entries = fs::read_dir(scratch.path("cache/conformance-runner/copies"));
    entries.into_iter().flatten().filter(|it| it.as_ref().unwrap().path().is_dir()).count()
}

#[test]
fn what_a_line_does_to_its_files_reaches_neither_the_user_nor_another_run() {
    let main =
        r#"FILE *f = fopen(".data/big", "a"); fputc('x', f); printf("size=%ld\n", ftell(f));"#;
    let run =
        "run: test ! -e made; $RUN $OUT; rm -r p.c s.yaml; mkdir made; chmod 0 made; echo 1 >link";
    let scratch = program(main, &[run, "claim: echo size=2000001"]);
    scratch.write("set/.data/big", vec![0; 2_000_000]).write("set/target", "mine");
    std::os::unix::fs::symlink(scratch.path("set/target"), scratch.path("set/link")).unwrap();
    for _ in 0..2 {
        matrix(&scratch, "").exits(0);
    }
    assert_eq!(scratch.read("set/target"), "mine");
    assert_eq!(fs::read_dir(scratch.path("set")).unwrap().count(), 5);
}

#[test]
fn make_takes_neither_the_user_s_objects_nor_another_variant_s() {
    let scratch = program(PRINTS_N, &[]);
    in_set(scratch.write("set/Makefile", MAKEFILE), "make N=0");
    entry(&scratch, &["build: make && cp p $OUT", "for: {N: [1, 2]}"]);
    matrix(&scratch, "").exits(1);
    assert_eq!(failures(&scratch), json!([["value", ["x86_64", "aarch64"], 1]]));
    scratch.write("set/check.mk", format!("check: p\n\t@./p\n{MAKEFILE}"));
    entry(&scratch, &["build: make N=2", "run: make -sf check.mk N=1", "claim: echo n=2"]);
    on_host(&scratch).exits(0);
    for n in [3, 4] {
        entry(
            &scratch,
            &[&format!("build: make N={n} && cp p $OUT"), &format!("claim: echo n={n}")],
        );
        on_host(&scratch).exits(0);
    }
}

#[test]
fn nothing_that_the_user_s_own_build_generated_stands_in() {
    let scratch = program("\n#include \"n.h\"\nprintf(\"n=%d\\n\", SIZE);", &[]);
    let rules = "p: p.c n.h\n\t$(CC) p.c -o p\nn.h:\n\techo \"#define SIZE $$(echo __SIZEOF_LONG__ | $(CC) -E -P -)\" >$@\n";
    in_set(scratch.write("set/Makefile", rules), "make; cc -c p.c; ar rc libp.a p.o; cp p old");
    let run = |keys: &[&str], targets| {
        entry(&scratch, keys);
        matrix(&scratch, &format!("--targets {targets}"))
    };
    run(&["build: make && cp p $OUT"], "x86_64,i686").exits(1).says("(value)");
    run(&["build: $CC libp.a -o $OUT"], "x86_64,x86_64-v2")
        .exits(2)
        .says("`libp.a`, which was there before");
    run(&["build: cp old $OUT", "claim: echo n=8"], "x86_64").exits(2).says("there before the run");
    run(&["run: $RUN ./old", "claim: echo n=8", "files: [old]"], "x86_64").exits(0);
}

#[test]
fn a_generated_file_is_made_anew_with_no_object_beside_it() {
    let scratch = program("\n#include \"n.h\"\nprintf(\"n=%d\\n\", N);", &[]);
    let rules = "p: p.c n.h\n\t$(CC) p.c -o p\nn.h:\n\techo '#define N 2' >$@\n";
    scratch.write("set/Makefile", rules).write("set/n.h", "#define N 1");
    entry(&scratch, &["build: make && cp p $OUT", "claim: echo n=2"]);
    on_host(&scratch).exits(0);
    in_set(&scratch, "git init -q; git add n.h");
    on_host(&scratch).exits(1);
}

#[test]
fn a_project_that_its_user_has_built_still_builds() {
    let scratch = program(r#"puts("a=1");"#, &[]);
    let rules = "p: obj/libp.a\n\t$(CC) $< -o p\nobj/libp.a: p.c | obj\n\t$(CC) -c p.c && ar rc $@ p.o\nobj:\n\tmkdir obj\n";
    in_set(scratch.write("set/Makefile", rules), "make");
    entry(&scratch, &["build: make && cp p $OUT"]);
    matrix(&scratch, "--targets x86_64,x86_64-v2").exits(0).omits("make -B");
    scratch.write("set/Makefile", format!("{rules}p.c:\n\tno-generator-here\n"));
    matrix(&scratch, "--targets x86_64,x86_64-v2").exits(0).says("`make -B` fails");
}

#[test]
fn no_removal_or_move_reaches_the_user_s_files() {
    let scratch = program(r#"puts("a=1");"#, &[]);
    scratch.write("data/sub/in", "mine").write("set/node_modules/m/index.js", "mine");
    let absolute = format!("rm {}", scratch.path("set/p.c").display());
    for step in [
        "rm -r ../data/sub",
        "cd ../data; mv sub/in moved",
        "rm -r node_modules/*",
        "chmod 0 ../data/sub/in",
        &absolute,
    ] {
        entry(&scratch, &[&format!("build: {step}"), "project: ."]);
        matrix(&scratch, "").exits(2).says("your own file");
    }
    assert_eq!(
        [scratch.read("data/sub/in"), scratch.read("set/node_modules/m/index.js")],
        ["mine"; 2]
    );
    assert!(scratch.path("set/p.c").exists());
}

#[test]
fn git_in_the_copy_of_a_worktree_leaves_the_user_s_index_alone() {
    let scratch = program(r#"puts("a=1");"#, &["run: git add -A; $RUN $OUT"]);
    let git = "git -c user.name=t -c user.email=t@example.invalid";
    in_set(
        &scratch,
        &format!(
            "git init -q; git add .; {git} commit -qm first; git worktree add -q ../tree; touch ../tree/new"
        ),
    );
    scratch.run("matrix tree/s.yaml").exits(0);
    in_set(&scratch, "cd ../tree; git diff --cached --quiet");
}

#[test]
fn files_keep_the_order_of_their_times() {
    let scratch = program(r#"puts("a=1");"#, &[]);
    let rules =
        "$(OUT): configure\n\t$(CC) p.c -o $@\nconfigure: configure.ac\n\tno-autoconf-here\n";
    scratch.write("set/Makefile", rules);
    in_set(&scratch, "touch -d 2020-01-01 configure.ac; touch -d 2020-01-02 configure");
    entry(&scratch, &["build: make"]);
    matrix(&scratch, "").exits(0);
}

#[test]
fn the_repository_comes_along_and_its_copy_s_path_is_no_difference() {
    let main = r#"puts(__FILE__); fputs(getcwd(0, 0), fopen("../where", "w")); puts(VERSION);"#;
    let scratch = program(main, &[]);
    let git = "git -c user.name=t -c user.email=t@example.invalid";
    in_set(
        &scratch,
        &format!("git init -q; git add p.c; {git} commit -qm first; git tag v1; mkdir cases"),
    );
    let build = r#"$CC -DVERSION=\"$(git describe --tags --dirty)\" $PWD/../p.c -o $OUT"#;
    let claim = format!(
        "printf '{}/../p.c\\nv1\\n'",
        scratch.path("set/cases").canonicalize().unwrap().display()
    );
    let set = json!({"programs": [{"name": "p", "build": build, "claim": claim, "outputs": ["../where"]}]});
    scratch.write("set/cases/s.yaml", set.to_string());
    scratch.run("matrix set/cases/s.yaml").exits(0);
}

#[test]
fn a_line_can_read_beside_the_project_and_cannot_write_there() {
    let scratch = program(r#"puts("a=1");"#, &["run: cat ../data/in >&2; $RUN $OUT", "project: ."]);
    scratch.write("data/in", "mine");
    matrix(&scratch, "").exits(0);
    let writes = ["build: $CC p.c -o $OUT", "run: $RUN $OUT | tee ../data/in"];
    entry(&scratch, &[&writes[..], &["project: ."]].concat());
    matrix(&scratch, "").exits(2).says("data/in").says("`project`");
    entry(&scratch, &[&writes[..], &["project: .", "files: [../data]"]].concat());
    matrix(&scratch, "").exits(0);
    assert_eq!(scratch.read("data/in"), "mine");
}

#[test]
fn another_tool_s_cache_is_left_out_until_it_is_listed() {
    let scratch = program(r#"puts("a=1");"#, &[]);
    scratch.write("set/target/CACHEDIR.TAG", "").write("set/target/n.h", "");
    scratch.script("set/target/compile", "exec $CC \"$@\"");
    entry(&scratch, &["build: target/compile p.c -o $OUT"]);
    matrix(&scratch, "").exits(0);
    let build = "build: $CC -include target/n.h p.c -o $OUT";
    entry(&scratch, &[build]);
    matrix(&scratch, "").exits(2).says("`files`");
    entry(&scratch, &[build, "files: [target/n.h]"]);
    matrix(&scratch, "").exits(0);
}

#[test]
fn a_tool_s_own_directory_inside_the_project_stays_that_tool_s() {
    let scratch = program(r#"puts("a=1");"#, &["run: echo new >$GOCACHE/entry; $RUN $OUT"]);
    scratch.write("set/.go/entry", "old");
    Finished::of(scratch.command("matrix set").env("GOCACHE", scratch.path("set/.go"))).exits(0);
    assert_eq!(scratch.read("set/.go/entry"), "new\n");
}

#[test]
fn variants_that_write_one_file_outside_take_turns() {
    let scratch = program(PRINTS_N, &[]);
    let shared = scratch.path("shared").display().to_string();
    let run = format!("run: $CC -DN=$N p.c -o {shared}; sleep 0.2; $RUN {shared}");
    entry(&scratch, &[&run, "for: {N: [1, 2]}"]);
    matrix(&scratch, &format!("--targets {ARCH} --jobs 2")).exits(1);
    assert_eq!(failures(&scratch), json!([["value", [ARCH], 1]]));
}

#[test]
fn in_place_a_line_works_among_the_user_s_files_and_may_borrow_no_build() {
    let scratch = program(PRINTS_N, &[]);
    scratch.write("set/Makefile", MAKEFILE);
    let keys = ["for: {N: [1, 2]}", "in_place: true"];
    entry(&scratch, &[&keys[..], &["build: test -e p || make; cp p $OUT"]].concat());
    on_host(&scratch).exits(2).says("all targets share");
    assert!(scratch.path("set/p.o").exists());
    entry(&scratch, &[&keys[..], &["build: make && cp p $OUT"]].concat());
    on_host(&scratch).exits(1).says("(value)");
}

/// The set passes while `file` has the first text, and fails once it has the second.
fn sees_the_edit(scratch: &Scratch, file: &str, [before, after]: [&str; 2], keys: &[&str]) {
    entry(scratch.write(file, before), keys);
    on_host(scratch).exits(0);
    on_host(scratch.write(file, after)).exits(1).says("native  \"2\"");
}

#[test]
fn no_build_outlives_an_edit_that_its_tool_does_not_watch() {
    let (header, claim) = (["#define N 1", "#define N 2"], "claim: echo n=1");
    let scratch = program(&format!("\n#include \"n.h\"\n{PRINTS_N}"), &[]);
    scratch.write("set/Makefile", "$(O): p.c\n\t$(CC) -c p.c -o $@\n");
    let build = |object: &str| format!("build: make O={object} && $CC {object} -o $OUT");
    sees_the_edit(&scratch, "set/n.h", header, &[&build("p.o"), claim, "in_place: true"]);
    fs::remove_file(scratch.path("set/p.o")).unwrap();
    let outside = scratch.path("p.o").display().to_string();
    sees_the_edit(&scratch, "set/n.h", header, &[&build(&outside), claim, "project: ."]);

    let scratch = Scratch::new();
    let main = "package main\n// #include \"inc/n.h\"\n// static int n(void) { return N; }\nimport \"C\"\nfunc main() { print(\"n=\", C.n(), \"\\n\") }";
    scratch.write("set/go.mod", "module m\n").write("set/main.go", main);
    let keys = ["build: go build -o $OUT .", "run: $RUN $OUT 2>&1", claim];
    sees_the_edit(&scratch, "set/inc/n.h", header, &keys);

    let script = r#"fn main() { println!("cargo:rustc-env=N={}", std::fs::read_to_string("../n.rs").unwrap()) }"#;
    scratch
        .write("set/Cargo.toml", "[package]\nname = \"p\"\n[workspace]\n")
        .write("set/build.rs", script);
    scratch.write("set/src/main.rs", r#"fn main() { println!("n={}", env!("N")) }"#);
    sees_the_edit(
        &scratch,
        "n.rs",
        ["1", "2"],
        &["run: cargo run --target $TRIPLE", claim, "project: ."],
    );
}

#[test]
fn a_second_run_does_not_see_the_first_one_s_files() {
    let main = r#"printf("new=%d\narm=%d\n", rmdir("made") == 0, ARM);"#;
    let scratch = program(main, &[]);
    entry(&scratch, &["build: $CC p.c -o $OUT && mkdir made"]);
    matrix(&scratch, "").exits(1);
    assert_eq!(failures(&scratch), json!([["value", ["x86_64", "aarch64"], 1]]));
}

#[test]
fn cargo_stays_fresh_until_a_source_a_file_that_it_does_not_watch_or_a_tool_changes() {
    let scratch = Scratch::new();
    let script = r#"fn main() {
        println!("cargo:rerun-if-env-changed=NOTHING");
        println!("cargo:rustc-env=TABLE={}", std::fs::read_to_string("table").unwrap());
    }"#;
    let main = |n| format!(r#"fn main() {{ println!("{n}{{}}", env!("TABLE")) }}"#);
    scratch.write("set/Cargo.toml", "[package]\nname = \"p\"\nedition = \"2021\"\n[workspace]\n");
    scratch.write("set/build.rs", script).write("set/table", "a").write("set/src/main.rs", main(1));
    scratch.script("bin/tool", "");
    let (log, tool) = (scratch.path("log"), scratch.path("bin/tool"));
    let line = format!("run: tool; cargo run --target $TRIPLE 2>>{}", log.display());
    let compiles = |prints: &str| {
        scratch.write("log", "");
        entry(&scratch, &[&line, &format!("claim: echo {prints}"), "project: ."]);
        // A higher level needs to know how the kept program was built.
        let mut runner = scratch.command("matrix set --targets x86_64-v2 --junit set/report.xml");
        Finished::of(runner.stdout(fs::File::create(scratch.path("set/printed")).unwrap()))
            .exits(0);
        scratch.read("log").contains("Compiling")
    };
    assert!(compiles("1a"));
    assert!(!compiles("1a"));
    in_set(scratch.write("set/src/main.rs", main(2)), "touch -d 2001-01-01 src/main.rs");
    assert!(compiles("2a"));
    scratch.write("set/table", "b");
    assert!(compiles("2b"));
    // As a fresh checkout does.
    in_set(&scratch, "touch table src/main.rs build.rs");
    assert!(!compiles("2b"));
    fs::File::open(tool).unwrap().set_modified(SystemTime::now()).unwrap();
    assert!(compiles("2b"));
}

#[test]
fn an_edit_is_built_although_the_line_changes_that_file_in_its_copy() {
    for change in ["chmod +x table", "rm table"] {
        let scratch = Scratch::new();
        let script = r#"fn main() {
            println!("cargo:rerun-if-env-changed=NOTHING");
            println!("cargo:rustc-env=TABLE={}", std::fs::read_to_string("table").unwrap());
        }"#;
        scratch.write("set/Cargo.toml", "[package]\nname = \"p\"\n[workspace]\n");
        scratch.write("set/src/main.rs", r#"fn main() { println!("1{}", env!("TABLE")) }"#);
        scratch.write("set/build.rs", script).write("set/table", "a");
        let line = format!("run: cargo run -q --target $TRIPLE; {change}");
        entry(&scratch, &[&line, "claim: echo 1a", "project: ."]);
        let run = || matrix(&scratch, "--targets x86_64");
        run().exits(0);
        run().exits(0);
        scratch.write("set/table", "b");
        run().exits(1).says("1b");
    }
}

#[test]
fn copies_are_kept_within_a_limit_until_they_are_cleared() {
    let scratch = program(r#"puts("a=1");"#, &["project: ."]);
    scratch.write("set/data", vec![1; 700_000]);
    let run = |name, value| Finished::of(scratch.command("matrix set").env(name, value));
    run("RUNNER_CACHE", "off").exits(0);
    assert_eq!(copies(&scratch), 0);
    run("RUNNER_COPIES_LIMIT", "lots").exits(2).says("RUNNER_COPIES_LIMIT");
    run("RUNNER_COPIES_LIMIT", "1G").exits(0);
    assert_eq!(copies(&scratch), 2);
    run("RUNNER_COPIES_LIMIT", "1M").exits(0);
    assert_eq!(copies(&scratch), 1);
    scratch.run("clean").exits(0).says("1 kept build");
    assert_eq!(copies(&scratch), 0);
}

#[test]
fn a_project_that_is_too_large_is_refused_before_it_is_copied() {
    let scratch = program(r#"puts("a=1");"#, &[]);
    fs::File::create(scratch.path("set/huge")).unwrap().set_len(5 << 30).unwrap();
    matrix(&scratch, "").exits(2).says("over 4 GiB").says("in_place");
}

#[test]
fn a_helper_starts_while_other_variants_get_their_copies() {
    let scratch = Scratch::new();
    // So long that a copy is under way at most times.
    scratch.write("set/tool", format!("#!/bin/sh\necho a=1; exit\n{}", "#".repeat(1 << 20)));
    scratch.script("set/p", "chmod +x tool; exec ./tool");
    let entry = |n| format!("  - {{name: p{n}, build: cp p $OUT, for: {{N: [1, 2, 3, 4]}}}}\n");
    scratch.write("set/s.yaml", format!("programs:\n{}", String::from_iter((0..30).map(entry))));
    matrix(&scratch, &format!("--targets {ARCH} --jobs 16")).exits(0);
}
