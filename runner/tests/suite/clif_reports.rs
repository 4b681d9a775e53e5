//! `.clif` files as bug reports have them.

use crate::clif::{BOTH, DIVIDE, failures, matrix};
use serde_json::json;

/// A function of one argument, whose `body` ends with `v9`.
fn function(types: [&str; 2], body: &str, lines: &str) -> String {
    let [from, to] = types;
    format!("function %f({from}) -> {to} {{\nblock0(v0: {from}):\n{body}\nreturn v9\n}}\n{lines}\n")
}

#[test]
fn the_interpreter_makes_no_claim_on_the_bits_of_a_nan_that_arithmetic_made() {
    let header = "test interpret\ntest run\nset enable_nan_canonicalization=true\ntarget x86_64\ntarget aarch64\n";
    for (types, body, lines) in [
        (["f32", "f32"], "v9 = floor v0", "; print: %f(-sNaN:0x1234)"),
        (["f64", "f64"], "v9 = fadd v0, v0", "; run: %f(-NaN:0x12) == +NaN"),
        (["f64", "i64"], "v1 = fmul v0, v0\nv9 = bitcast.i64 v1", "; print: %f(-NaN:0x12)"),
        (["f32x4", "f32x4"], "v9 = sqrt v0", "; print: %f([-NaN:0x1 0x1.0p2 -0x1.0p0 0.0])"),
    ] {
        matrix(&format!("{header}{}", function(types, body, lines)), "--deny-skips").0.exits(0);
    }
}

#[test]
fn targets_still_have_to_agree_on_such_a_nan_and_the_interpreter_on_all_else() {
    let made = |header: &str, lines| {
        format!("{header}{}", function(["f32", "f32"], "v9 = fdiv v0, v0", lines))
    };
    let text = made(BOTH, "; print: %f(0.0)");
    assert_eq!(failures(&matrix(&text, "").1), json!([["f", "nan-bits", ["x86_64", "aarch64"]]]));
    matrix(&text, "--targets aarch64 --opt none").0.exits(0);
    let known = "; print: %f(0.0)\n; known: x86_64 gives -NaN because it does";
    matrix(&made(BOTH, known), "--opt none").0.exits(2).says("write it on the case's line");

    matrix(&made("test interpret\n", "; run: %f(0.0) == -NaN:0x5"), "").0.exits(0);
    matrix(&made("test interpret\n", "; run: %f(0.0) == 0x1.0p0"), "").0.exits(1);
    let kept = function(["f32", "f32"], "v9 = fneg v0", "; run: %f(+NaN:0x5) == +NaN:0x5");
    matrix(&format!("test interpret\n{kept}"), "").0.exits(1);
}

#[test]
fn try_unnamed_runs_the_lines_under_any_header() {
    let text = |line| format!("test optimize\ntarget x86_64\n{DIVIDE}{line}\n");
    matrix(&text("; print: %div(7, 2)"), "").0.exits(2).says("--try-unnamed").omits("-> 3");
    matrix(&text("; print: %div(7, 2)"), "--try-unnamed").0.exits(0).says("%div(7, 2) -> 3");
    matrix(&text("; run: %div(7, 2) == 4"), "--try-unnamed").0.exits(1);
}

#[test]
fn a_removed_instruction_or_type_gets_a_hint() {
    for (to, body, hint) in [
        ("i32", "v9 = iadd_imm v0, 1", "`iconst`, and use `iadd`"),
        ("i32", "v9 = stack_load.i32 ss0", "`stack_addr.i64`, and use `load`"),
        ("b1", "v9 = icmp eq v0, v0", "no longer has `b1`"),
    ] {
        matrix(&function(["i32", to], body, "; print: %f(1)"), "").0.exits(2).says(hint);
    }
}

#[test]
fn a_vector_on_plain_riscv64_gets_a_hint_that_works() {
    let body = function(["i64x2", "i64x2"], "v9 = iadd v0, v0", "; run: %f([1 2]) == [2 4]");
    let text = |flags| {
        format!("test run\nset enable_multi_ret_implicit_sret\ntarget riscv64{flags}\n{body}")
    };
    matrix(&text(""), "--targets riscv64").0.exits(1).says("write `target riscv64 has_v`");
    matrix(&text(" has_v"), "--targets riscv64").0.exits(0);
    matrix(&text(""), "--targets riscv64-v").0.exits(0);
}

#[test]
fn results_that_no_register_holds_get_a_hint_that_works() {
    let body = function(["i64x2", "i64x2"], "v9 = iadd v0, v0", "; run: %f([1 2]) == [2 4]");
    let text = |setting| format!("test run\n{setting}\ntarget riscv64 has_v\n{body}");
    let setting = "set enable_multi_ret_implicit_sret";
    matrix(&text(""), "--targets riscv64").0.exits(1).says(&format!("write `{setting}`"));
    matrix(&text(setting), "--targets riscv64").0.exits(0);
}
