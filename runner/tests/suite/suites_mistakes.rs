//! `runner test` where nothing, or not the target's code, would run.

use crate::suites::{failures, run};
use crate::support::{Finished, Scratch, project};

fn cmake(lines: &str, source: &str) -> Scratch {
    let scratch = Scratch::new();
    let head = "cmake_minimum_required(VERSION 3.16)\nproject(small C)\n";
    scratch.write("project/CMakeLists.txt", format!("{head}{lines}\n"));
    scratch.write("project/main.c", source);
    scratch
}

const ONE_TEST: &str = "add_executable(one main.c)\nenable_testing()\nadd_test(one one)";
const PASSES: &str = "int main(void) { return 0; }\n";

#[test]
fn another_kind_of_project_is_told_of_program_sets() {
    let scratch = Scratch::new();
    scratch.write("project/.git/HEAD", "").write("project/Makefile", "");
    run(&scratch, "test").exits(2).says("there is no Cargo.toml").says("programs:");
}

#[test]
fn the_built_in_library_is_not_taken_for_the_projects_code() {
    run(&cmake("", ""), "matrix --targets x86_64 --filter =no_such_test")
        .says("none of the code of project")
        .says("`runner test`");
}

#[test]
fn a_run_in_which_no_test_runs_has_no_verdict() {
    let on_host = "test --targets x86_64";
    run(&cmake("add_executable(tool main.c)", PASSES), on_host).exits(2).says("cmake finds none");
    run(&cmake(ONE_TEST, "int main("), on_host).exits(2).says("does not build").says("main.c:1:");
    let disabled = format!("{ONE_TEST}\nset_tests_properties(one PROPERTIES DISABLED TRUE)");
    run(&cmake(&disabled, PASSES), on_host).exits(2);
}

#[test]
fn a_build_that_fails_on_one_target_fails_whatever_the_filter() {
    let scratch = cmake(ONE_TEST, &format!("#include <immintrin.h>\n{PASSES}"));
    run(&scratch, "test --filter =one").exits(1).says("immintrin.h");
    assert_eq!(failures(&scratch), ["(build): compile on aarch64 at nowhere:null"]);
}

#[test]
fn the_hosts_code_does_not_pass_for_a_targets() {
    let own_compiler = format!(
        "set(CMAKE_C_COMPILE_OBJECT \"cc -c <SOURCE> -o <OBJECT>\")\nset(CMAKE_C_LINK_EXECUTABLE \"cc <OBJECTS> -o <TARGET>\")\n{ONE_TEST}"
    );
    run(&cmake(&own_compiler, PASSES), "test --targets aarch64")
        .exits(2)
        .says("aarch64")
        .says("`one`");
    let script = cmake("enable_testing()\nadd_test(one true)", PASSES);
    run(&script, "test --targets aarch64").exits(2).says("no test started or compiled a program");
}

#[test]
fn a_new_test_that_cmake_finds_by_a_pattern_runs() {
    let lines = "enable_testing()
file(GLOB sources *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  add_test(${name} ${name})
endforeach()";
    let scratch = cmake(lines, PASSES);
    run(&scratch, "test --targets x86_64").exits(0);
    scratch.write("project/added.c", "int main(void) { return 1; }");
    run(&scratch, "test --targets x86_64").exits(1).says("project::added");
}

#[test]
fn a_test_program_that_ctest_is_not_told_of_is_one_test() {
    let scratch = cmake("add_executable(unit_tests main.c)", "int main(void) { return 4; }");
    run(&scratch, "test --targets aarch64").exits(1).says("exit 4");
    assert_eq!(failures(&scratch), ["unit_tests: failed on aarch64 at nowhere:null"]);
}

#[test]
fn a_go_program_that_fails_outside_its_tests_does_not_pass() {
    let scratch = Scratch::new();
    scratch.write("project/go.mod", "module small\n").write(
        "project/small_test.go",
        r#"package small
import ("os"; "testing")
func TestMain(m *testing.M) { m.Run(); println("a goroutine leaked"); os.Exit(1) }
func TestOne(t *testing.T) {}
"#,
    );
    run(&scratch, "test --targets x86_64").exits(1).says("a goroutine leaked");
    assert_eq!(failures(&scratch), ["(process): crash on x86_64 at nowhere:null"]);
    run(&scratch, "test -- -c").exits(2).says("cannot be given `-c`");
}

#[test]
fn an_option_that_the_tests_do_not_take_is_no_failure_of_theirs() {
    for (example, option) in [("go-test", "--baseline old.rec"), ("cargo-test", "-- --baseline")] {
        let example = project(&format!("examples/{example}"));
        let command = format!("test {} --targets x86_64 -- {option}", example.display());
        Finished::of(&mut Scratch::new().with_compilers(&command))
            .exits(2)
            .says("do not take the option")
            .says("baseline");
    }
}

#[test]
fn neither_running_again_nor_an_early_exit_hides_a_difference() {
    let scratch = Scratch::new();
    let head = "package p\nimport (\"os\"; \"runtime\"; \"testing\")\n";
    let tests = r#"var state byte
func TestSets(t *testing.T) { state = runtime.GOARCH[1] }
func TestShows(t *testing.T) { t.Log(state) }
func TestOnce(t *testing.T) { if os.Mkdir("out", 0755) != nil { t.Fail() }; t.Log(runtime.GOARCH[1]) }
func TestPointer(t *testing.T) { t.Logf("%p", TestSets) }
"#;
    let exits = |condition: &str| {
        let main =
            format!("func TestMain(m *testing.M) {{ if {condition} {{ os.Exit(0) }}; m.Run() }}");
        format!("{head}{main}\nfunc TestA(t *testing.T) {{}}\n")
    };
    scratch
        .write("project/go.mod", "module p\ngo 1.19\n")
        .write("project/p_test.go", format!("{head}{tests}"))
        .write("project/arm/p_test.go", exits("runtime.GOARCH == \"arm64\""))
        .write("project/all/p_test.go", exits("runtime.GOOS == \"linux\""));
    run(&scratch, "test").exits(1).says("p/all: its program exits before they run");
    assert_eq!(
        failures(&scratch),
        [
            "TestOnce: value on x86_64,aarch64 at p_test.go:6",
            "TestShows: value on x86_64,aarch64 at p_test.go:5",
            "(process): crash on aarch64 at nowhere:null",
        ]
    );
}

#[test]
fn a_test_s_script_hides_neither_an_ending_nor_the_host_s_code() {
    let script = |line: &str| format!("{ONE_TEST}\nadd_test(NAME two COMMAND sh -c \"{line}\")");
    let source = "int main(int argc, char **argv) { __builtin_puts(\"ran\"); return argc > 1 && (char)200 > 0; }";
    run(&cmake(&script("./one x | cat"), source), "test")
        .exits(1)
        .says("::two")
        .says("`one` ended with exit 1");
    let own_compiler = script("cc ${CMAKE_SOURCE_DIR}/main.c -o host && ./host && ./one");
    run(&cmake(&own_compiler, source), "test").exits(2).says("`host` is no program for aarch64");
}
