//! Build tools are told the truth about the target, and nothing lifts it above its level.

use crate::programs::{entry, matrix, program};
use crate::support::{Finished, Scratch};

/// Prints what its build system has taken the processor for.
const SAYS_MACHINE: &str = r#"printf("told=%s\n", MACHINE);"#;

fn compiled(scratch: &Scratch, options: &str, variables: &[(&str, &str)]) -> Finished {
    let mut command = scratch.with_compilers(&format!("matrix set/s.yaml {options}"));
    Finished::of(command.envs(variables.iter().copied()))
}

fn is_told_of_aarch64(scratch: &Scratch, keys: &[&str]) {
    entry(scratch, &[keys, &["claim: echo told=aarch64", "lines: told=.*"]].concat());
    matrix(scratch, "--targets aarch64").exits(0);
}

#[test]
fn cmake_knows_the_processor_and_can_run_the_target_s_programs() {
    let scratch = program(SAYS_MACHINE, &[]);
    let lists = r#"cmake_minimum_required(VERSION 3.16)
        project(p C)
        include(CheckCSourceRuns)
        check_c_source_runs("int main(void) { return 1; }" RUNS)
        add_executable(p p.c)
        target_compile_definitions(p PRIVATE MACHINE="${CMAKE_SYSTEM_PROCESSOR}")
        enable_testing()
        add_test(NAME by_path COMMAND ./p)"#;
    scratch.write("set/CMakeLists.txt", lists).write("set/b/CMakeCache.txt", "the user's own");
    is_told_of_aarch64(&scratch, &["build: cmake -B b && cmake --build b", "run: cd b; ctest -V"]);
    entry(&scratch, &["build: cmake -B b && cmake --build b", "run: cd b; ctest", "lines: Passed"]);
    matrix(&scratch, "--targets x86_64,aarch64").exits(2);
}

#[test]
fn meson_gets_a_cross_file() {
    let scratch = program(SAYS_MACHINE, &[]);
    let machine = r#"'-DMACHINE="' + host_machine.cpu_family() + '"'"#;
    scratch.write(
        "set/meson.build",
        format!("project('p', 'c')\nexecutable('p', 'p.c', c_args: {machine})"),
    );
    is_told_of_aarch64(&scratch, &["build: meson setup b && ninja -C b && cp b/p $OUT"]);
}

#[test]
fn a_makefile_and_autoconf_learn_the_target_s_name() {
    let scratch = program(SAYS_MACHINE, &[]);
    scratch.write(
        "set/Makefile",
        "$(OUT): p.c\n\t$(CC) -DMACHINE=\\\"$(shell uname -m)\\\" p.c -o $@\n",
    );
    is_told_of_aarch64(&scratch, &["build: make"]);
    let check = "run: echo host=$CHOST $PKG_CONFIG_LIBDIR";
    entry(&scratch, &[check, "trust: It runs nothing.", "claim: echo"]);
    matrix(&scratch, "--targets riscv64").says("\"riscv64-linux-gnu ").omits("x86_64-linux-gnu");
}

#[test]
fn a_target_s_program_starts_another_and_the_host_s() {
    let main = r#"if (argc == 1) return system("./p again") || execl(argv[0], "name", "last", NULL);
        printf("%s=%s\n", argv[1], argv[0]);"#;
    let scratch = program(main, &[]);
    let claim = r"claim: printf 'again=./p\nlast=name\n'";
    entry(&scratch, &["build: $CC p.c -o p && cp p $OUT", claim]);
    matrix(&scratch, "--targets x86_64,aarch64,s390x,i686,armv7").exits(0);
}

#[test]
fn cgo_is_on_for_every_target() {
    let scratch = Scratch::new();
    let source = "package main\n// static int seven(void) { return 7; }\nimport \"C\"\nfunc main() { println(C.seven()) }\n";
    scratch.write("set/go.mod", "module m\ngo 1.19\n").write("set/m.go", source);
    entry(&scratch, &["build: go build -o $OUT .", "stderr: true"]);
    compiled(&scratch, "", &[]).exits(0);
}

#[test]
fn inherited_flags_do_not_lift_a_level() {
    let scratch = program("\n#ifdef __SSSE3__\nputs(\"lifted\");\n#endif\nputs(KEPT);", &[]);
    let source = r#"fn main() { if cfg!(target_feature = "ssse3") || !cfg!(kept) { println!("lifted") } println!("kept") }"#;
    scratch.write("set/p.rs", source);
    let rustc = "build: rustc --target $TRIPLE $RUSTFLAGS p.rs -o $OUT";
    for (build, name, flags) in [
        ("build: $CC $CFLAGS p.c -o $OUT", "CFLAGS", "-mssse3 -DKEPT=\"kept\""),
        (rustc, "RUSTFLAGS", "-C target-feature=+ssse3 --cfg kept"),
        (rustc, "CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+ssse3\x1f--cfg=kept"),
    ] {
        entry(&scratch, &[build, "claim: echo kept"]);
        compiled(&scratch, "--targets x86_64", &[(name, flags)]).exits(0);
    }
    entry(&scratch, &["build: rustc --target $TRIPLE p.rs -o $OUT"]);
    compiled(&scratch, "--targets x86_64,x86_64-v2", &[]).exits(2).says("did not reach");
}

#[test]
fn the_host_s_math_library_keeps_to_the_level() {
    let main = r#"double log(double); volatile double x = 2.0 * 1874222771 / 1437590544; printf("%a\n", log(x));"#;
    let scratch = program(main, &[]);
    entry(&scratch, &["build: $CC p.c -o $OUT -lm", "env: {GLIBC_TUNABLES: glibc.malloc.check=0}"]);
    let printed = |options| {
        matrix(&scratch, &format!("--targets x86_64,aarch64 --keep kept {options}")).exits(1);
        scratch.read("kept/x86_64/s.p/stdout")
    };
    assert_eq!(printed(""), printed("--emulate"));
}

#[test]
fn a_compiler_that_a_build_tool_misses_is_no_failure_of_the_code() {
    let scratch = program("", &[]);
    scratch.write("set/CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\n");
    scratch.write("odd.yaml", "extends: aarch64\ntoolchain: {cxx: no-such-c++}\n");
    entry(&scratch, &["build: cmake -B b"]);
    matrix(&scratch, "--targets odd.yaml").exits(2).says("`no-such-c++` is not on PATH");
}
