//! Programs and expressions on every platform: 32-bit, big-endian, musl and WebAssembly.

use crate::support::{Finished, Scratch};
use serde_json::{Value, json};

/// Each with its word size, byte order and C library.
const PLATFORMS: [(&str, &str); 10] = [
    ("x86_64", "64 little glibc"),
    ("aarch64", "64 little glibc"),
    ("riscv64", "64 little glibc"),
    ("s390x", "64 big glibc"),
    ("i686", "32 little glibc"),
    ("armv7", "32 little glibc"),
    ("ppc64le", "64 little glibc"),
    ("x86_64-musl", "64 little musl"),
    ("aarch64-musl", "64 little musl"),
    ("wasm32-wasip1", "32 little wasi-libc"),
];

const NEW: &str = "i686,armv7,ppc64le,x86_64-musl,aarch64-musl,wasm32-wasip1";

const DESCRIBE_C: &str = r#"
#include <stdio.h>
int main(void) {
  int one = 1;
#if defined __GLIBC__
  const char *libc = "glibc";
#elif defined __wasi__
  const char *libc = "wasi-libc";
#else
  const char *libc = "musl";
#endif
  printf("%d %s %s\n", (int)(8 * sizeof(void *)), *(char *)&one ? "little" : "big", libc);
}"#;

const DESCRIBE_RUST: &str = r#"
fn main() {
    let order = if 1u16.to_ne_bytes()[0] == 1 { "little" } else { "big" };
    let libc = if cfg!(target_env = "gnu") { "glibc" } else if cfg!(target_env = "musl") { "musl" } else { "wasi-libc" };
    println!("{} {order} {libc}", usize::BITS);
}"#;

const CC: &str = r#"build: $CC -O2 p.c -o "$OUT""#;
const RUSTC: &str = r#"build: rustc --target $TRIPLE $RUSTFLAGS p.rs -o "$OUT""#;

fn program(file: &str, source: &str, keys: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let set = format!("programs:\n  - name: p\n    {}\n", keys.join("\n    "));
    scratch.write(&format!("set/{file}"), source).write("set/s.yaml", set);
    scratch
}

fn matrix(scratch: &Scratch, options: &str) -> Finished {
    Finished::of(
        &mut scratch.with_compilers(&format!("matrix set/s.yaml --json out.json {options}")),
    )
}

fn assert_describes(scratch: &Scratch, platforms: &[(&str, &str)]) {
    let names = Vec::from_iter(platforms.iter().map(|(name, _)| *name));
    let finished = matrix(scratch, &format!("--targets {}", names.join(",")));
    finished.exits(1).omits("skipped");
    for (name, description) in platforms {
        let is_its = |line: &str| {
            line.split(' ').any(|word| word == *name)
                && line.contains(&format!("\"{description}\""))
        };
        assert!(finished.stdout.lines().any(is_its), "{name} in {}", finished.stdout);
    }
}

fn kinds(scratch: &Scratch) -> Vec<Value> {
    let failures = scratch.json("out.json")["failures"].clone();
    failures.as_array().unwrap().iter().map(|failure| failure["kind"].clone()).collect()
}

#[test]
fn one_set_with_cc_describes_each_platform() {
    assert_describes(&program("p.c", DESCRIBE_C, &[CC]), &PLATFORMS);
}

#[test]
fn one_set_with_clang_describes_each_platform() {
    assert_describes(&program("p.c", DESCRIBE_C, &[&CC.replace("$CC", "$CLANG")]), &PLATFORMS);
}

#[test]
fn one_set_with_a_triple_describes_each_platform() {
    assert_describes(&program("p.rs", DESCRIBE_RUST, &[RUSTC]), &PLATFORMS);
}

#[test]
fn cxx_and_its_library_run_on_each_platform_that_debian_has_them_for() {
    let source = format!("#include <new>\nint *held = new int;{DESCRIBE_C}");
    let scratch = program("p.cc", &source, &[r#"build: $CXX p.cc -o "$OUT""#]);
    let platforms = Vec::from_iter(PLATFORMS.into_iter().filter(|it| !it.0.ends_with("musl")));
    assert_describes(&scratch, &platforms);
}

#[test]
fn the_x87_keeps_more_digits_natively_and_under_qemu() {
    let source = r#"#include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        __attribute__((noinline)) double third(int n) { return 1.0 / n; }
        int main(int count, char **arguments) {
          if (!fork()) _exit(0);
          wait(NULL);
          volatile double stored = 1.0 / 3;
          printf("equal=%d\n", third(count + 2) == stored);
        }"#;
    let scratch = program("p.c", source, &[CC]);
    for emulate in ["", "--emulate"] {
        matrix(&scratch, &format!("--targets x86_64,i686 {emulate}")).exits(1);
        assert_eq!(kinds(&scratch), ["value"]);
        let is_native = scratch.read("out.json").contains("\"native\"");
        assert!(is_native == emulate.is_empty() || cfg!(not(target_arch = "x86_64")));
    }
}

#[test]
fn musl_sorts_ties_otherwise() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int by_parity(const void *a, const void *b) { return *(int *)a % 2 - *(int *)b % 2; }
        int main(void) {
          int all[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
          qsort(all, 12, sizeof(int), by_parity);
          for (int i = 0; i < 12; i++) printf("%d ", all[i]);
          puts("");
        }"#;
    let scratch = program("p.c", source, &[CC]);
    matrix(&scratch, "--targets x86_64,x86_64-unknown-linux-musl").exits(1);
    assert_eq!(kinds(&scratch), ["value"]);
}

#[test]
fn a_usize_is_narrower_in_webassembly() {
    let source =
        r#"fn main() { println!("{}", std::hint::black_box(u64::MAX - 1) as usize % 13); }"#;
    let scratch = program("p.rs", source, &[RUSTC]);
    matrix(&scratch, "--targets x86_64,wasm32-wasip1").exits(1).says("\"1\"").says("\"7\"");
}

#[test]
fn webassembly_gets_arguments_input_variables_and_files_and_gives_its_exit_code() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int main(int count, char **arguments) {
          volatile char deep[1 << 20] = {1};
          fprintf(fopen("made.txt", "w"), "%d %s %s %c %d\n", count, arguments[1], getenv("SAID"), getchar(), deep[0]);
          puts("done");
          return 3;
        }"#;
    let keys = [
        CC,
        "args: [--help, b]",
        "env: {SAID: so}",
        "stdin: p.c",
        "outputs: [made.txt]",
        "exit: 3",
    ];
    matrix(&program("p.c", source, &keys), "--targets x86_64,wasm32-wasip1").exits(0);
}

#[test]
fn a_crash_is_a_crash_and_leaves_no_core_on_each_new_target() {
    let scratch = program("p.c", "#include <stdlib.h>\nint main(void) { abort(); }", &[CC]);
    matrix(&scratch, &format!("--targets {NEW} --keep kept")).exits(1).says("SIGABRT");
    let failure = &scratch.json("out.json")["failures"][0];
    assert_eq!(
        (&failure["kind"], &failure["targets"]),
        (&json!("crash"), &json!(Vec::from_iter(NEW.split(','))))
    );
    let files = walkdir::WalkDir::new(scratch.path("")).into_iter().flatten();
    assert_eq!(files.filter(|file| file.file_name().to_string_lossy().contains("core")).count(), 0);
}

#[test]
fn the_bounds_on_memory_and_time_hold_on_each_new_target() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int main(int count, char **arguments) {
          void *volatile block;
          int blocks = 0;
          while (count > 1) block = 0;
          while (blocks < 64 && (block = malloc(32 << 20))) blocks++;
          printf("bounded=%d\n", 0 < blocks && blocks <= 32);
        }"#;
    let scratch = program("p.c", source, &[CC, "memory: 1GiB", "claim: echo bounded=1"]);
    matrix(&scratch, &format!("--targets {}", NEW.replace("armv7,", ""))).exits(0);
    // The limit may strike QEMU itself, which then hangs.
    matrix(&scratch, "--targets armv7 --timeout 3s").says("1 test").omits("bounded=0");
    let scratch = program("p.c", source, &[CC, "args: [spin]"]);
    matrix(&scratch, "--targets armv7,wasm32-wasip1 --timeout 1s").exits(1);
    assert_eq!(kinds(&scratch), ["timeout"]);
}

/// The first traps so often, with so large a frame, that a harness for WebAssembly runs out of stack.
const EXPRESSIONS: &str = r#"
tests:
  - {name: many_traps, inputs: {a: u16}, expr: "let big = [a; 200000]; big[7] - 300", over: ["0..310"]}
  - {name: far_index, inputs: {i: u64}, expr: "[7u8, 8][i]", cases: ["1 => 8", "0x100000001 => trap(bounds)"]}
  - {name: wide_product, inputs: {a: i64}, expr: a * a, cases: ["0x7fffffff => 0x3fffffff00000001", "0x100000000 => trap(overflow)"]}
  - {name: widest, inputs: {a: u128}, expr: a >> 64, cases: ["u128::MAX => 0xffffffffffffffff"]}
"#;

#[test]
fn expressions_run_through_c_and_rust_and_a_type_that_c_lacks_is_a_skip() {
    let scratch = Scratch::new();
    scratch.write("set/s.yaml", EXPRESSIONS);
    for (compiler, targets, skipped) in
        [("c", NEW, json!([1, 1, 0, 0, 0, 0])), ("rust", "armv7,wasm32-wasip1", json!([0, 0]))]
    {
        let options =
            format!("--compiler {compiler} --targets {targets} --arms runtime --opt none");
        matrix(&scratch, &options).exits(0);
        let report = scratch.json("out.json");
        let each = report["targets"].as_array().unwrap().iter().map(|it| &it["skipped"]);
        assert_eq!(json!(Vec::from_iter(each)), skipped);
        assert_eq!(report["totals"]["traps"], 302);
    }
}

#[test]
fn cranelift_keeps_its_own_targets_under_all_and_refuses_another() {
    let scratch = Scratch::new();
    scratch.write("set/s.yaml", "tests: [{name: t, expr: 1u8 + 1}]");
    matrix(&scratch, "--targets all").exits(0).omits("skipped").omits("i686");
    for target in NEW.split(',') {
        matrix(&scratch, &format!("--targets x86_64,{target}")).exits(2).says("--compiler c");
    }
}

#[test]
fn a_skip_on_a_target_that_a_baseline_never_had_does_not_fail_it() {
    let scratch = Scratch::new();
    scratch.write(
        "set/s.yaml",
        "tests: [{name: t, for: {T: [u8, u128]}, inputs: {a: T}, expr: a, cases: ['1']}]",
    );
    let c =
        |options| matrix(&scratch, &format!("--compiler c --arms runtime --opt none {options}"));
    c("--targets x86_64 --record old.rec").exits(0);
    c("--targets x86_64,i686 --baseline old.rec").exits(0).says("skipped 1 case");
    c("--targets x86_64,i686 --baseline old.rec --deny-skips").exits(1);
    let go = "--compiler go --targets amd64 --compiler cranelift --baseline old.rec";
    matrix(&scratch, go).exits(1).says("newly skipped on amd64");
}

#[test]
fn a_target_file_names_any_triple_with_its_own_compiler_and_command() {
    let scratch = program("p.c", DESCRIBE_C, &[CC]);
    scratch.write("plain.yaml", "triple: powerpc64le-linux-gnu\n").write(
        "own.yaml",
        "triple: thumbv7neon-unknown-linux-gnueabihf\nrun: qemu-arm\ntoolchain: {cc: ./tools/cc -static}\n",
    );
    scratch.script("tools/cc", "exec arm-linux-gnueabihf-gcc \"$@\"");
    assert_describes(
        &scratch,
        &[("plain.yaml", "64 little glibc"), ("own.yaml", "32 little glibc")],
    );
}

#[test]
fn a_cpu_that_qemu_refuses_and_a_prefix_of_no_compiler_are_no_verdict() {
    let scratch = program("p.c", "int main(void) { return 1; }", &[CC, "exit: 1"]);
    scratch.write("cpu.yaml", "extends: aarch64\ncpu: cortex-a999");
    matrix(&scratch, "--targets x86_64,cpu.yaml").exits(2).says("refuses the CPU `cortex-a999`");
    scratch.write("prefix.yaml", "extends: x86_64\ntoolchain: {gcc_prefix: nothing-linux-gnu-}");
    matrix(&scratch, "--targets x86_64,prefix.yaml").exits(2).says("nothing-linux-gnu-gcc");

    // A QEMU that was built without the level's model.
    let real = crate::support::emulator("arm");
    let script =
        format!("[ $1 != -cpu ] || set -- -cpu gone \"$3\"; exec {} \"$@\"", real.display());
    scratch.script("bin/qemu-arm", &script);
    scratch.run("matrix set/s.yaml --targets x86_64,armv7").exits(2).says("refuses the CPU");
}

#[test]
fn a_known_difference_holds_only_on_the_host_that_it_names() {
    let scratch = Scratch::new();
    let here = std::env::consts::ARCH;
    for (host, code) in [(here, 1), ("ppc64le", 0)] {
        let pin = format!("{{targets: [{here}], host: {host}, got: 2, why: once}}");
        let test =
            format!("{{name: t, inputs: {{a: u8}}, expr: a, cases: ['1 => 1'], known: [{pin}]}}");
        scratch.write("set/s.yaml", format!("tests: [{test}]"));
        // Where the entry holds, it is stale.
        matrix(&scratch, &format!("--targets {here}")).exits(code);
    }
}
