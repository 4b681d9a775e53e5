//! A kept CMake tree gives the verdict that a new one would.

use crate::support::Scratch;

fn project(lists: &str, main: &str) -> Scratch {
    let scratch = Scratch::new();
    let head = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\n";
    scratch.write("p/CMakeLists.txt", format!("{head}{lists}")).write("p/t.c", main);
    scratch
}

#[test]
fn neither_a_cached_option_nor_a_test_s_leftover_outlives_its_run() {
    let lists = "set(N 0 CACHE STRING n)\nenable_testing()\nadd_executable(t t.c)\n\
        target_compile_definitions(t PRIVATE N=${N})\nadd_test(NAME t COMMAND t)\n";
    let main = "#include <sys/stat.h>\nint main(void) { __builtin_puts(__TIME__); return mkdir(\"out\", 0755) + N; }";
    let scratch = project(lists, main);
    for _ in 0..2 {
        scratch.run("test p").exits(0).omits("not compared");
    }
    scratch.write("p/CMakeLists.txt", scratch.read("p/CMakeLists.txt").replace("N 0", "N 3"));
    scratch.run("test p").exits(1);
}

#[test]
fn tests_that_only_a_subdirectory_enables_are_run() {
    let scratch = project("add_subdirectory(tests)\n", "int main(void) { return (char)200 > 0; }");
    let tests =
        "enable_testing()\nadd_executable(check ../t.c)\nadd_test(NAME codec COMMAND check)\n";
    scratch.write("p/tests/CMakeLists.txt", tests);
    scratch.run("test p").exits(1).says("codec").says("fails on aarch64");
}
