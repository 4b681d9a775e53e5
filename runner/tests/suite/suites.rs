//! `runner test` on the projects under `runner/tests/projects`, with their real tools.

use crate::support::{Finished, Scratch, project};
use serde_json::{Value, json};
use std::process::Command;

/// A copy of one project, in the directory `project`.
pub fn copy_of(name: &str) -> Scratch {
    let (scratch, root) = (Scratch::new(), project("runner/tests/projects").join(name));
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(&root).unwrap().display();
            scratch.write(&format!("project/{name}"), std::fs::read(entry.path()).unwrap());
        }
    }
    scratch
}

/// The runner, started in `project`, with a report beside that. Go keeps the user's own cache.
pub fn command(scratch: &Scratch, arguments: &str) -> Command {
    let (name, rest) = arguments.split_once(' ').unwrap_or((arguments, ""));
    let mut command = scratch.with_compilers(&format!("{name} --json ../report.json {rest}"));
    let go_cache = std::env::home_dir().unwrap().join(".cache/go-build");
    command
        .current_dir(scratch.path("project"))
        .env("GOCACHE", std::env::var_os("GOCACHE").unwrap_or(go_cache.into()))
        .env("XDG_CACHE_HOME", scratch.path("cache"))
        // A test that makes this directory finds it when it runs again.
        .env("OUTSIDE", scratch.path("outside"))
        .env_remove("RUSTFLAGS");
    command
}

pub fn run(scratch: &Scratch, arguments: &str) -> Finished {
    Finished::of(&mut command(scratch, arguments))
}

/// Each failure as `test: kind on targets at file:line`, in the order of the report.
pub fn failures(scratch: &Scratch) -> Vec<String> {
    let line = |it: &Value| {
        let text = |key: &str| it[key].as_str().unwrap_or("nowhere");
        let targets = it["targets"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let targets = Vec::from_iter(targets).join(",");
        format!(
            "{}: {} on {targets} at {}:{}",
            text("test"),
            text("kind"),
            text("file"),
            it["line"]
        )
    };
    scratch.json("report.json")["failures"].as_array().unwrap().iter().map(line).collect()
}

pub fn count(scratch: &Scratch) -> Value {
    scratch.json("report.json")["totals"]["tests"].clone()
}

#[test]
fn each_test_of_a_cargo_workspace_has_a_result_on_each_target() {
    let scratch = copy_of("cargo");
    let mut command = command(&scratch, "test --junit ../junit.xml -- --features extra");
    Finished::of(command.env("GITHUB_ACTIONS", "true").env("RUST_BACKTRACE", "1"))
        .exits(1)
        .says("FAIL on all calc::tests::fails_everywhere")
        .says("::error file=calc/src/lib.rs,line=34,title=calc%3A%3Atests%3A%3Achar_is_signed::")
        .says("tests::prints_noise is not compared where it changes between runs")
        .says("calc::tests::ignored on aarch64 and x86_64: it is slow (ignored)")
        .says("calc::tests::only_on_x86 and 2 more tests on aarch64: the project does not have it there (absent)")
        .says("runner test --filter '=calc::tests::a_crash' -- --features extra");
    assert_eq!(
        failures(&scratch),
        [
            "app/src/lib.rs - (line 1): failed on aarch64 at app/src/lib.rs:1",
            "app/src/lib.rs - (line 5): failed on x86_64 at app/src/lib.rs:5",
            "own_main: failed on aarch64 at app/tests/own_main.rs:1",
            "tests::a_crash: crash on aarch64 at calc/src/lib.rs:26",
            "tests::char_is_signed: failed on aarch64 at calc/src/lib.rs:34",
            "tests::fails_once: nondeterministic on aarch64 at calc/src/lib.rs:43",
            "tests::prints_a_sum: value on x86_64,aarch64 at calc/src/lib.rs:60",
            "tests::writes_past_the_capture: value on x86_64,aarch64 at calc/src/lib.rs:81",
            "calc/src/lib.rs - advance (line 3): value on x86_64,aarch64 at calc/src/lib.rs:3",
            "calc/src/lib.rs - advance (line 7): failed on aarch64 at calc/src/lib.rs:7",
            "tests::fails_everywhere: failed on x86_64,aarch64 at calc/src/lib.rs:39",
        ]
    );
    assert_eq!(count(&scratch), 23);
    assert!(
        !scratch.path("project/target").exists() && !scratch.path("project/Cargo.lock").exists()
    );

    let xml = scratch.read("junit.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let cases = Vec::from_iter(xml.descendants().filter(|it| it.has_tag_name("testcase")));
    assert_eq!(cases.len(), 2 * 23);
    let failure = |name: &str| {
        let case = cases.iter().find(|it| it.attribute("name") == Some(name)).unwrap();
        case.children().find(|it| it.has_tag_name("failure"))?.attribute("message")
    };
    assert_eq!(failure("tests::char_is_signed [x86_64]"), None);
    assert!(failure("tests::char_is_signed [aarch64]").unwrap().contains("a <char> & its sign"));

    run(&scratch, "test --timeout 3s -- --test command -- --ignored").exits(1);
    assert_eq!(failures(&scratch), ["hangs: timeout on aarch64 at app/tests/command.rs:10"]);
    assert_eq!(count(&scratch), 2);
}

#[test]
fn each_test_and_subtest_of_a_go_module_has_a_result_on_each_target() {
    let scratch = copy_of("go");
    run(&scratch, "test").exits(1).says("got 7").says("needs a printer (ignored)");
    assert_eq!(
        failures(&scratch),
        [
            "TestCharIsSigned: failed on aarch64 at native/native_test.go:7",
            "Example: failed on aarch64 at sums/sums_test.go:64",
            "TestExits: crash on aarch64 at sums/sums_test.go:18",
            "TestExits/culprit: crash on aarch64 at sums/sums_test.go:18",
            "TestPanics: failed on aarch64 at sums/sums_test.go:31",
            "TestPrintsASum: value on x86_64,aarch64 at sums/sums_test.go:48",
            "TestTable: failed on aarch64 at sums/sums_test.go:35",
            "TestTable/a_word: failed on aarch64 at sums/sums_test.go:42",
        ]
    );
    assert_eq!(count(&scratch), 13);
    assert_eq!(scratch.json("report.json")["skips"].as_array().unwrap().len(), 2);

    run(&scratch, "test sums --filter =TestTable/same").exits(0);
    assert_eq!(count(&scratch), 1);
    run(&scratch, "test -- -run Table/word ./sums").exits(1);
    assert_eq!(count(&scratch), 2);
}

const CMAKE_FAILURES: [&str; 3] = [
    "asserts: failed on aarch64 at tool.c:11",
    "crashes: crash on aarch64 at CMakeLists.txt:8",
    "prints a sum: value on x86_64,aarch64 at CMakeLists.txt:9",
];

const RELEASE: &str = "-- -DCMAKE_BUILD_TYPE=Release";

#[test]
fn ctests_have_records_shards_baselines_and_excuses() {
    let scratch = copy_of("cmake");
    let test = |options: &str| run(&scratch, &format!("test {options} {RELEASE}"));
    test("--record ../all.rec").exits(1).says("Assertion `byte < 0' failed");
    assert_eq!(failures(&scratch), CMAKE_FAILURES);
    assert_eq!(count(&scratch), 7);

    for shard in 1..=2 {
        test(&format!("--shard {shard}/2 --record ../{shard}.rec"));
        assert_eq!(count(&scratch), 5 - shard);
    }
    run(&scratch, "compare ../1.rec ../2.rec").exits(1);
    assert_eq!((failures(&scratch).len(), count(&scratch)), (3, json!(7)));

    // Each machine runs its own target.
    for target in ["x86_64", "aarch64"] {
        test(&format!("--targets {target} --record ../{target}.rec"));
    }
    run(&scratch, "compare ../x86_64.rec ../aarch64.rec").exits(1);
    assert_eq!(failures(&scratch), CMAKE_FAILURES);

    test("--filter sum --ignore-output '=prints a sum'").exits(0).says("it is excused");
    test("--filter sum --results-only").exits(0).says("only their results are compared");
    test("--filter summ").exits(2).says("no test matches --filter `summ`");
    run(&scratch, &format!("test {RELEASE} -R ^by_")).exits(0);
    assert_eq!(count(&scratch), 2);

    // The baseline outlasts a line that moves, and does not excuse the same test elsewhere.
    let source = scratch.read("project/tool.c");
    scratch.write("project/tool.c", format!("\n{source}"));
    test("--baseline ../all.rec").exits(0);
    scratch.write("project/tool.c", source.replace("byte < 0", "byte == 0"));
    test("--baseline ../all.rec").exits(1);
    assert_eq!(failures(&scratch), ["asserts: failed on x86_64 at tool.c:11"]);
}

#[test]
fn a_set_gives_a_suite_its_known_differences_and_environments() {
    let scratch = copy_of("cmake");
    let set = "suites:
  - name: own
    args: [-R, asserts|sum]
    for: {CFLAGS: [-O0, -O2]}
    known:
      asserts: [{targets: aarch64, kind: failed, count: 1, why: char is unsigned}]
";
    scratch.write("project/cases/tool.yaml", set);
    run(&scratch, "matrix")
        .exits(1)
        .says("char is unsigned")
        .says("CFLAGS=-O2")
        .says("runner matrix cases/tool.yaml --filter '=tool/own/project::prints a sum'");
    assert_eq!(failures(&scratch), [CMAKE_FAILURES[2]]);

    scratch.write("project/tool.c", scratch.read("project/tool.c").replace("byte < 0", "byte"));
    run(&scratch, "matrix --filter asserts").exits(1).says("it no longer occurs");
}
