//! `runner test` where what a test shows depends on other tests, on its files or on its process.

use crate::suites::{command, count, failures, run};
use crate::support::{Finished, Scratch};

/// Each package is a directory's name and its tests. `letter` differs between targets.
fn go(packages: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    let head = r#"package p
import ("fmt"; "os"; "runtime"; "testing"; "time")
var letter, isArm, _, _, _ = runtime.GOARCH[1], runtime.GOARCH == "arm64", fmt.Sprint, os.Exit, time.Now
"#;
    scratch.write("project/go.mod", "module p\ngo 1.19\n");
    for (name, tests) in packages {
        scratch.write(&format!("project/{name}/p_test.go"), format!("{head}{tests}"));
    }
    scratch
}

fn cargo(manifest: &str) -> Scratch {
    let scratch = Scratch::new();
    let head = "[package]\nname = \"p\"\nedition = \"2024\"\n[workspace]\n";
    scratch.write("project/Cargo.toml", format!("{head}{manifest}"));
    scratch
}

#[test]
fn neither_a_tests_own_files_nor_the_look_of_a_number_hides_a_difference() {
    let tests = r#"func TestCaches(t *testing.T) {
    if os.Mkdir(os.TempDir()+"/cache", 0755) != nil { t.Log("cached") } else { t.Log("got", letter) }
}
func TestUpdates(t *testing.T) {
    old, _ := os.ReadFile("count"); os.WriteFile("count", append(old, 0), 0644)
    t.Log(len(old) * int(letter))
}
func TestFailsAtFirst(t *testing.T) { if os.Mkdir("made", 0755) == nil && isArm { t.Fail() } }
func TestComputes(t *testing.T) { t.Logf("lands after %.1fs", 440+float64(letter)) }
func TestMeasures(t *testing.T) {
    if isArm { time.Sleep(300 * time.Millisecond); t.Log("300ms") } else { t.Log("0ms") }
}
func TestPointers(t *testing.T) {
    fmt.Printf("%p\n", &letter); fmt.Println(fmt.Sprintf("code at %p, %d", TestPointers, 1))
}
func TestBesideAPointer(t *testing.T) { fmt.Printf("data at %p is %#x\n", &letter, letter) }
"#;
    let scratch = go(&[("a", tests)]);
    scratch.write("project/a/count", "1");
    run(&scratch, "test --keep ../kept").exits(1);
    assert_eq!(
        failures(&scratch),
        [
            "TestBesideAPointer: value on x86_64,aarch64 at a/p_test.go:19",
            "TestCaches: value on x86_64,aarch64 at a/p_test.go:4",
            "TestComputes: value on x86_64,aarch64 at a/p_test.go:12",
            "TestFailsAtFirst: failed on aarch64 at a/p_test.go:11",
            "TestUpdates: value on x86_64,aarch64 at a/p_test.go:7",
        ]
    );
    assert!(scratch.read("kept/aarch64/p.a/output.txt").contains("got 114"));
    assert!(scratch.path("kept/aarch64/p.a/a.test").is_file());
}

#[test]
fn what_a_program_prints_outside_its_tests_is_compared() {
    let main = |said: &str| {
        let main = format!("func TestMain(m *testing.M) {{ m.Run(); fmt.Println({said}) }}");
        main + "\nfunc TestA(t *testing.T) {}\n"
    };
    let scratch = go(&[("sum", &main("time.Now(), letter")), ("clock", &main("time.Now()"))]);
    run(&scratch, "test")
        .exits(1)
        .says("--filter '=p/sum::(process)'")
        .says("p/clock prints outside");
    assert_eq!(failures(&scratch), ["(process): value on x86_64,aarch64 at nowhere:null"]);
    assert_eq!(count(&scratch), 3);
    run(&scratch, "test --filter '=p/sum::(process)'").exits(1);
    run(&scratch, "test --filter '=p/clock::(process)'").exits(0);
}

#[test]
fn a_failure_that_needs_other_tests_is_not_flaky() {
    let late = r#"var begun = make(chan bool)
func TestStarts(t *testing.T) { go func() { <-begun; if isArm { panic("too late") } }() }
func TestWaits(t *testing.T) { close(begun); time.Sleep(300 * time.Millisecond) }
"#;
    let order = r#"var state bool
func TestSets(t *testing.T) { state = isArm }
func TestReads(t *testing.T) { if state { t.Error("set") } }
"#;
    let scratch = go(&[("late", late), ("order", order)]);
    run(&scratch, "test").exits(1).says("panic: too late").says("it passes alone");
    assert_eq!(
        failures(&scratch),
        [
            "TestStarts: failed on aarch64 at late/p_test.go:5",
            "TestReads: failed on aarch64 at order/p_test.go:6"
        ]
    );
}

#[test]
fn a_count_in_goflags_repeats_each_test() {
    let tests = r#"var runs int
func TestTwice(t *testing.T) { if runs++; runs > 1 && isArm { t.Error("again") } }
var shown bool
func TestFirst(t *testing.T) { if !shown { shown = true; t.Log(letter) } }
"#;
    let scratch = go(&[("a", tests)]);
    Finished::of(command(&scratch, "test").env("GOFLAGS", "-count=2")).exits(1);
    assert_eq!(
        failures(&scratch),
        [
            "TestFirst: value on x86_64,aarch64 at a/p_test.go:7",
            "TestTwice: failed on aarch64 at a/p_test.go:5"
        ]
    );
}

#[test]
fn finding_whose_output_it_is_loses_nothing_that_another_test_has_set() {
    let source = |shows: &str| {
        format!(
            r#"use std::sync::atomic::{{AtomicI32, Ordering::SeqCst}};
static STATE: AtomicI32 = AtomicI32::new(0);
unsafe extern "C" {{ fn printf(format: *const u8, ...) -> i32; }}
#[test] fn a_sets() {{ STATE.store(-1i8 as std::ffi::c_char as i32, SeqCst) }}
#[test] fn b_shows() {{ let state = STATE.load(SeqCst); {shows}; }}
#[test] fn c_names() {{ unsafe {{ printf(b"%s\n\0".as_ptr(), format!("{{}}\0", std::env::consts::ARCH).as_ptr()) }}; }}
"#
        )
    };
    let scratch = cargo("");
    scratch
        .write("project/tests/in_c.rs", source(r#"unsafe { printf(b"%d\n\0".as_ptr(), state) }"#))
        .write("project/tests/in_rust.rs", source(r#"println!("{state}")"#));
    run(&scratch, "test -- -- --test-threads=1").exits(1);
    assert_eq!(
        failures(&scratch),
        [
            "(process): value on x86_64,aarch64 at nowhere:null",
            "b_shows: value on x86_64,aarch64 at tests/in_rust.rs:5",
        ]
    );
}

#[test]
fn doctests_that_share_a_process_have_the_results_of_their_own() {
    let bodies = [
        "p::ONCE.set(1).unwrap();",
        "p::ONCE.set(2).unwrap();",
        "assert!(p::BYTE < 0);",
        "print!(\"{}\", p::BYTE);",
        "p::ONCE.get_or_init(|| { println!(\"first\"); 3 });",
    ];
    let docs = String::from_iter(bodies.map(|body| format!("//! ```\n//! {body}\n//! ```\n")));
    let items = "pub static ONCE: std::sync::OnceLock<u8> = std::sync::OnceLock::new();
pub const BYTE: i32 = -1i8 as std::ffi::c_char as i32;";
    let scratch = cargo("");
    scratch.write("project/src/lib.rs", docs + items);
    run(&scratch, "test -- --doc").exits(1).says("3 passed, 2 failed").omits("not compared");
    assert_eq!(
        failures(&scratch),
        [
            "src/lib.rs - (line 10): value on x86_64,aarch64 at src/lib.rs:10",
            "src/lib.rs - (line 7): failed on aarch64 at src/lib.rs:7",
        ]
    );
}

/// The harness is written here, with the options and the output of libtest-mimic.
#[test]
fn each_trial_of_a_harness_like_libtest_mimic_is_a_test() {
    let harness = r#"fn main() {
    let (byte, last) = (-1i8 as std::ffi::c_char as i32, std::env::args().last().unwrap());
    std::hint::black_box("libtest-mimic");
    if last == "--list" {
        return println!("[data] passes: test\nprints: test\nfails: test\nignored: test");
    }
    let (verdict, rest) = match &*last {
        "prints" => (format!("{byte}\nok"), ""),
        "fails" if byte > 0 => ("FAILED".into(), "failures:\n\n---- fails ----\nunsigned\n\n\nfailures:\n    fails\n\n"),
        "passes" | "fails" => ("ok".into(), ""),
        _ => ("ignored".into(), ""),
    };
    println!("\nrunning 1 test\ntest {last} ... {verdict}\n\n{rest}test result: {byte} filtered out\n");
    std::process::exit(if rest.is_empty() { 0 } else { 101 })
}"#;
    let scratch = cargo("[[test]]\nname = \"data\"\nharness = false\n");
    scratch.write("project/tests/data.rs", harness);
    run(&scratch, "test").exits(1).says("unsigned").says("1 passed, 2 failed, 1 ignored");
    assert_eq!(
        failures(&scratch),
        [
            "fails: failed on aarch64 at tests/data.rs:1",
            "prints: value on x86_64,aarch64 at tests/data.rs:1"
        ]
    );
}
