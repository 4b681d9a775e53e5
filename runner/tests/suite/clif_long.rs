//! `.clif` files so long that they are parsed in pieces, and run in several objects and guests.

use crate::clif::{BOTH, cases_by_target, failures, matrix};
use crate::support::Scratch;
use serde_json::json;

/// More than one native guest holds, at two levels.
const FUNCTIONS: usize = 1100;

const TYPES: [&str; 3] = ["i16", "i32", "i64"];

fn function(number: usize) -> String {
    let (ty, sum) = (TYPES[number % TYPES.len()], number + 1);
    format!(
        "function %f{number}({ty}) -> {ty} {{
block0(v0: {ty}):
    ; the function's number
    v1 = iconst.{ty} {number}
    v2 = iadd v0, v1
    return v2
}}
; run: %f{number}(1) == {sum}
"
    )
}

fn long_file() -> String {
    BOTH.to_owned() + &(0..FUNCTIONS).map(function).collect::<String>()
}

/// How a message names the first line that holds `text`.
fn place(file: &str, text: &str) -> String {
    format!("t.clif:{}", file.lines().position(|line| line.contains(text)).unwrap() + 1)
}

#[test]
fn each_function_of_a_long_file_is_judged_by_its_own_line_and_each_caller_is_compiled_once() {
    let file = long_file()
        .replace("%f3(1) == 4", "%f3(1) == 5")
        .replace("%f1099(1) == 1100", "%f1099(1) == 0")
        .replace("v1 = iconst.i16 900\n", "v1 = iconst.i64 900\n");
    let (finished, report) = matrix(&file, "");
    let both = ["x86_64", "aarch64"];
    assert_eq!(
        failures(&report),
        json!([["f3", "value", both], ["f900", "compile", both], ["f1099", "value", both]])
    );
    assert_eq!(cases_by_target(&report), json!([FUNCTIONS, FUNCTIONS]));
    let processes = |target: usize| report["targets"][target]["processes"].as_u64().unwrap();
    let mut processes = [processes(0), processes(1)];
    processes.sort_unstable();
    assert_eq!(processes, [1, 2], "the native target has two guests, and the emulated has one");

    let checked = (FUNCTIONS - 1 + TYPES.len()) * 2 * both.len();
    finished.exits(1).says(&format!("{},{:03} functions seen", checked / 1000, checked % 1000));
    finished.says(&place(&file, "%f1099(1)"));
    let constant = file.lines().position(|line| line.ends_with("iconst.i64 900")).unwrap() + 1;
    finished.says(&format!("t.clif:{}: %f900: the verifier refuses it", constant + 1));
}

#[test]
fn a_mistake_reads_the_same_wherever_the_file_is_cut() {
    // Each of these functions is longer than a piece, so that a cut falls before every one.
    let long = |number| function(number).replace("    ; the", &("    nop\n".repeat(5000) + ";"));
    for (from, to, at) in [
        ("function %f2", "target riscv64\nfunction %f2", "target riscv64"),
        ("function %f2", "test interpret\nfunction %f2", "test interpret"),
        ("}\n; run: %f1", "; run: %f1", "function %f2"),
        ("v1 = iconst.i32 1", "v1 =\u{a0}iconst.i32 1", "\u{a0}"),
        ("v1 = iconst.i32 1", "v1 = iconst.i32 \"1", "\""),
        (
            "function %f2",
            "function %g() {\nregion0 = 0 \"h; é\"\nblock0:\nretrun\n}\nfunction %f2",
            "retrun",
        ),
        ("iconst.i64 2", "iconst.i64 two", "two"),
        ("%f2(1) == 3", "%f2(1) = 3", "= 3"),
        ("function %f2", "function %f0 ", "function %f0 "),
    ] {
        let messages = [function, long].map(|function: fn(usize) -> String| {
            let file =
                (BOTH.to_owned() + &(0..4).map(function).collect::<String>()).replace(from, to);
            let (finished, _) = matrix(&file, "");
            finished.exits(2).says(&format!("{}:", place(&file, at)));
            finished.stderr.lines().next().unwrap().to_owned()
        });
        assert_eq!(messages[0], messages[1], "{to}");
    }
}

#[test]
fn the_plain_report_is_the_same_with_or_without_a_file_beside_it() {
    let scratch = Scratch::new();
    scratch
        .write("t.clif", format!("{BOTH}{}{}", function(0), function(1).replace("== 2", "== 7")));
    let [alone, beside] = ["", "--html r.html"].map(|option| {
        let finished = scratch.run(&format!("matrix t.clif {option}"));
        finished.exits(1).says("rerun: runner matrix t.clif --filter '=f1'");
        Vec::from_iter(
            finished.stdout.lines().filter(|it| !it.contains("Summary")).map(str::to_owned),
        )
    });
    assert_eq!(alone, beside);
    assert!(scratch.read("r.html").contains("=f0"));
}

#[test]
fn the_bound_on_crashes_stops_at_the_same_case_for_any_number_of_jobs() {
    let hang = |number| {
        format!(
            "function %hang{number}() -> i8 {{\nblock0:\njump block1\nblock1:\njump block1\n}}\n; run\n"
        )
    };
    let wild =
        "function %wild(i64) {\nblock0(v0: i64):\nstore v0, v0\nreturn\n}\n; trap: %wild(0)\n";
    let file = (0..22).map(hang).collect::<String>() + wild;
    for jobs in [1, 4] {
        let options = format!("--targets x86_64 --opt none --timeout 100ms --jobs {jobs}");
        // On a busy machine, one of the guests may take longer than that to start.
        let mut tries = std::iter::repeat_with(|| matrix(&file, &options)).take(5);
        let (finished, report) = tries
            .find(|(finished, _)| !finished.stderr.contains("did not start: timeout"))
            .unwrap();
        finished.exits(1).says("2 of 23 cases did not run");
        assert_eq!(report["totals"]["failed"], 21);
    }
}
