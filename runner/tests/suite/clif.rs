//! `.clif` files: their directives, their headers, and mistakes in them.

use crate::support::{Finished, Scratch};
use serde_json::{Value, json};

pub const BOTH: &str = "test run\ntarget x86_64\ntarget aarch64\n";

/// Five lines.
pub const DIVIDE: &str = "function %div(i32, i32) -> i32 {
block0(v0: i32, v1: i32):
    v2 = sdiv v0, v1
    return v2
}
";

/// Runs a file called `t.clif`, and gives the JSON report too.
pub fn matrix(text: &str, options: &str) -> (Finished, Value) {
    let scratch = Scratch::new();
    let finished =
        scratch.write("t.clif", text).run(&format!("matrix t.clif --json r.json {options}"));
    let report = std::fs::read(scratch.path("r.json"))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    (finished, report.unwrap_or_default())
}

fn divide(lines: &str) -> (Finished, Value) {
    matrix(&format!("{BOTH}{DIVIDE}{lines}\n"), "")
}

/// The test, kind and targets of each failure.
pub fn failures(report: &Value) -> Value {
    report["failures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|f| json!([f["test"], f["kind"], f["targets"]]))
        .collect()
}

pub fn cases_by_target(report: &Value) -> Value {
    report["targets"].as_array().unwrap().iter().map(|target| target["cases"].clone()).collect()
}

#[test]
fn every_directive_passes_when_it_holds() {
    let (finished, report) = divide(
        "; run: %div(7, 2) == 3 ; a remark\n;; run: %div(7, 2) != 4\n; print: %div(-7, 2)
         ; trap: %div(1, 0)\n; trap: %div(0x80000000, -1) == int_ovf\n; trap: none of this is a directive
         function %yes() -> i64 {\nblock0:\nv0 = iconst.i64 0x100\nreturn v0\n}\n; run",
    );
    finished.exits(0).says("t.clif:11: %div(-7, 2) -> -3");
    assert_eq!(cases_by_target(&report), json!([6, 6]));
    assert_eq!(report["totals"]["traps"], 2);
}

#[test]
fn every_directive_fails_when_it_does_not_hold() {
    let (finished, report) = divide(
        "; run: %div(7, 2) == 4\n; run: %div(7, 2) != 3\n; run: %div(7, 0) != 3\n; trap: %div(1, 1)
         ; trap: %div(1, 0) == int_ovf
         function %no() -> i64 {\nblock0:\nv0 = iconst.i64 0\nreturn v0\n}\n; run",
    );
    finished.exits(1).says("v2 = sdiv v0, v1").says("; run: %div(7, 2) == 4").says("t.clif:9");
    assert_eq!(report["totals"]["failed"], 6);
}

#[test]
fn a_vector_that_differs_is_shown_lane_by_lane() {
    let text = "function %id(i32x4) -> i32x4 {\nblock0(v0: i32x4):\nreturn v0\n}\n; run: %id([11 22 33 44]) == [11 22 34 44]";
    matrix(text, "").0.exits(1).says("33").says("34").says("lane");
}

const NAN: &str = "function %nan(f32) -> f32 {\nblock0(v0: f32):\nv1 = fdiv v0, v0\nreturn v1\n}\n";

#[test]
fn a_print_fails_where_targets_disagree_even_without_the_interpreter() {
    let beyond_it = NAN.replace("v1 = fdiv", "v9 = get_stack_pointer.i64\nv1 = fdiv");
    let (finished, report) = matrix(&format!("{BOTH}{beyond_it}; print: %nan(0.0)"), "");
    finished.exits(1);
    assert_eq!(failures(&report), json!([["nan", "nan-bits", ["x86_64", "aarch64"]]]));
}

#[test]
fn a_known_difference_passes_until_it_changes() {
    let known = |entry: &str, options| {
        matrix(
            &format!("{BOTH}{NAN}; run: %nan(0.0) == +NaN\n; known: {entry} because x86; it does"),
            options,
        )
    };
    for entry in ["x86_64 gives -NaN", "x86_64 version=0.135 gives nan-bits"] {
        let (finished, report) = known(entry, "");
        finished.exits(0).says("x86; it does");
        assert_eq!(report["totals"]["known"], 1);
    }
    known("x86_64 gives -NaN", "--no-known").0.exits(1);
    known("x86_64 gives 0.0", "").0.exits(1);
    known("x86_64 opt=speed gives -NaN", "").0.exits(1);
    assert_eq!(
        failures(&known("x86_64, aarch64 gives -NaN", "").1),
        json!([["nan", "stale-known", ["aarch64"]]])
    );
}

#[test]
fn run_lines_that_are_alike_may_each_list_the_same_difference() {
    let twin = "; run: %nan(0.0) == +NaN\n; known: x86_64 gives nan-bits because x86\n";
    let (finished, report) = matrix(&format!("{BOTH}{NAN}{twin}{twin}"), "");
    finished.exits(0);
    assert_eq!(report["totals"]["known"], 2);
}

#[test]
fn a_known_file_names_a_case_by_its_call() {
    let scratch = Scratch::new();
    scratch.write("t.clif", format!("{BOTH}{NAN}; run: %nan(0.0) == +NaN"));
    let entry = |call: &str| {
        format!("t:\n  nan:\n    - {{targets: [x86_64], cases: ['{call}'], got: -NaN, why: x86}}")
    };
    scratch.write("k.yaml", entry("%nan( 0.0 )")).run("matrix t.clif --known k.yaml").exits(0);
    scratch
        .write("k.yaml", entry("%nan(0x1.0)"))
        .run("matrix t.clif --known k.yaml")
        .exits(2)
        .says("no run line");
}

#[test]
fn the_interpreter_is_judged_where_the_file_asks_and_is_no_target() {
    let only = |line: &str| matrix(&format!("test interpret\n{DIVIDE}{line}"), "");
    let (finished, report) = only("; run: %div(7, 2) == 3\n; trap: %div(1, 0) == int_divz");
    finished.exits(0);
    assert_eq!(cases_by_target(&report), json!([0, 0]));
    let (finished, report) = only("; run: %div(7, 2) == 4");
    finished.exits(1).says("interpreter");
    assert_eq!(failures(&report), json!([["div", "value", []]]));
    let invalid = DIVIDE.replace("return v2", "return");
    matrix(&format!("test interpret\n{invalid}; run: %div(7, 2) == 3"), "")
        .0
        .exits(1)
        .says("t.clif:5: %div: the verifier");
    let uncalled = invalid.replace("%div", "%uncalled");
    only(&format!("; run: %div(7, 2) == 3\n{uncalled}")).0.exits(1).says("%uncalled: the verifier");
}

#[test]
fn what_the_interpreter_cannot_run_is_a_skip_with_its_cause() {
    let beyond_it = DIVIDE.replace("v2 =", "v9 = get_stack_pointer.i64\nv2 =");
    let (finished, report) =
        matrix(&format!("test interpret\n{BOTH}{beyond_it}; run: %div(7, 2) == 3"), "");
    finished.exits(0).says("GetStackPointer");
    assert_eq!(
        (cases_by_target(&report), &report["totals"]["partly_skipped"]),
        (json!([1, 1]), &json!(1))
    );
    let endless = "test interpret\nfunction %f() -> i8 {\nss0 = explicit_slot 65536\nfn0 = %f() -> i8\nblock0:\nv0 = call fn0()\nreturn v0\n}\n; run";
    matrix(endless, "").0.exits(2).says("frames take more than");
}

#[test]
fn a_file_with_nothing_to_run_is_a_counted_skip_beside_other_sets() {
    let scratch = Scratch::new();
    scratch
        .write("all/good.CLIF", format!("{BOTH}{DIVIDE}; run: %div(7, 2) == 3"))
        .write("all/compile.clif", format!("test compile\ntarget x86_64\n{DIVIDE}"))
        .write("all/silent.clif", format!("{BOTH}{DIVIDE}"))
        .write(
            "all/pulley.clif",
            format!("test run\ntarget pulley64\n{DIVIDE}; run: %div(7, 2) == 3"),
        )
        .write("all/set.yaml", "tests: [{name: sum, expr: 1i32 + 2}]");
    scratch.run("matrix all --json r.json").exits(0).says("no run line").says("neither `test run`");
    let report = scratch.json("r.json");
    assert_eq!(
        (cases_by_target(&report), &report["totals"]["skipped"]),
        (json!([2, 2]), &json!(3))
    );
    scratch.run("matrix all --deny-skips").exits(1);
    scratch.run("matrix all/compile.clif").exits(2);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = format!("\u{feff}{BOTH}{DIVIDE};\trun: %div(7, 2) == 4 \n").replace('\n', "\r\n");
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), wide] {
        Scratch::new()
            .write("t.clif", bytes)
            .run("matrix t.clif --targets x86_64")
            .exits(1)
            .says("t.clif:9");
    }
}

#[test]
fn a_mistyped_directive_is_an_error_at_its_line() {
    for line in [
        "; run %div(7, 2) == 4",
        "; Run: %div(7, 2) == 4",
        "; rnu: %div(7, 2) == 4",
        "; run; %div(7, 2) == 4",
        "; RUN",
        "; run it",
        "; run: %div(7, 2) == 3 ; run: %div(7, 2) == 4",
        "; run: %div(7, 2) = 3",
        "; run: %div(7) == 3",
        "; run: %div(7, 2) == 3, 4",
        "; run: %div(7, 2) == 3 + 1",
        "; print: %div(7, 2) == 4",
        "; traps: %div(7, 2)",
        "; trap: %div(7, 0) == oops",
        "; known: x86_64 gives 3",
        "; known: x86_64 gives 3 because no run line is above",
    ] {
        divide(line).0.exits(2).says("t.clif:9:").says(line);
    }
    matrix(&format!("; run: %div(7, 2) == 4\n{DIVIDE}"), "").0.exits(2).says("below its function");
}

#[test]
fn a_mistake_in_the_file_shows_its_line() {
    for (text, place, cause) in [
        (format!("{BOTH}{}", DIVIDE.replace("sdiv", "sdvi")), "t.clif:6:", "v2 = sdvi v0, v1"),
        (format!("test rnu\n{DIVIDE}"), "t.clif:1:", "`run`"),
        (format!("test run\ntarget aarch64 has_avx\n{DIVIDE}"), "t.clif:2:", "has_avx"),
        (format!("{BOTH}set opt_level=speed\n{DIVIDE}"), "t.clif:4:", "no effect"),
        (format!("{DIVIDE}{DIVIDE}"), "t.clif:6:", "a second function"),
        (DIVIDE.replace("v2", "v4000000000"), "t.clif:3:", "numbered too high"),
    ] {
        matrix(&text, "").0.exits(2).says(place).says(cause);
    }
}

#[test]
fn a_run_line_calls_the_function_above_it_and_a_wrong_name_is_noted() {
    let other = DIVIDE.replace("%div", "%rem").replace("sdiv", "srem");
    divide(&format!("{other}; run: %div(7, 2) == 1"))
        .0
        .exits(0)
        .says("t.clif:14: the run line names another function");
}

#[test]
fn a_line_for_a_triple_that_has_no_guest_is_left_out() {
    let text = format!("{BOTH}target aarch64_be\ntarget i686\n{DIVIDE}; run: %div(7, 2) == 3\n");
    matrix(&text, "--deny-skips").0.exits(0);
}

#[test]
fn a_pass_that_only_the_interpreter_earned_says_so() {
    let text = format!("test interpret\n{DIVIDE}; run: %div(7, 2) == 3\n");
    matrix(&text, "").0.exits(0).says("results agree in the interpreter alone");
}
