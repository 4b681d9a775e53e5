//! Sweeps, whose cases are compared by digest and listed only where that differs.

use crate::matrix::{failures, one_test};
use serde_json::json;

#[test]
fn every_case_of_a_failing_sweep_is_counted() {
    let (finished, report) =
        one_test("inputs: {a: u16}\nexpr: ((a as f64) * 0.0 / 0.0).to_bits()\nover: all", "");
    finished.exits(1).says("sweeps");
    assert_eq!(failures(&report), json!([["nan-bits", ["x86_64"], 65536]]));
}

#[test]
fn the_one_case_that_differs_is_found() {
    let expr =
        "expr: 'if a == 201 && b == -7 { (0.0 / (b + 7) as f64).to_bits() } else { a as u64 }'";
    let (finished, report) = one_test(&format!("inputs: {{a: u8, b: i8}}\n{expr}\nover: all"), "");
    finished.exits(1).says("a = 201").says("b = -7");
    assert_eq!(failures(&report), json!([["nan-bits", ["x86_64"], 1]]));
    assert_eq!(report["totals"]["cases"], 65536);
}

#[test]
fn a_sweep_counts_its_traps_through_calls_and_on_every_isa() {
    let expr = "expr: 'fn part(a: i8, b: i8) -> i8 { a / b } (part(a, b) as i128) << 100'";
    let (finished, report) = one_test(
        &format!("inputs: {{a: i8, b: i8}}\n{expr}\nover: all"),
        "--targets x86_64,aarch64,riscv64,s390x",
    );
    finished.exits(0);
    assert_eq!(report["totals"]["traps"], 256 + 1);
    assert_eq!(report["arms"].as_object().unwrap().len(), 1);
}

#[test]
fn a_large_random_count_is_swept_and_a_known_difference_in_it_is_pinned() {
    let test = "inputs: {a: u128, b: f32}\nexpr: '(0.0 / ((a ^ a) as f32)).to_bits() as u128 + b.is_nan() as u128'\nrandom: 70000";
    let (finished, report) = one_test(test, "--targets x86_64,s390x --opt speed");
    finished.exits(1);
    assert_eq!(failures(&report), json!([["nan-bits", ["x86_64"], 70000]]));
    let known = "known: [{targets: [x86_64], kind: nan-bits, count: 70000, why: the sign}]";
    one_test(&format!("{test}\n{known}"), "--opt speed").0.exits(0);
}

#[test]
fn a_known_difference_of_a_sweep_is_stale_on_the_one_arm_that_it_has() {
    let test =
        "inputs: {a: u16}\nexpr: a\nover: all\nknown: [{targets: [x86_64], got: 1, why: once}]";
    one_test(test, "--targets x86_64 --arms runtime").0.exits(1).says("no longer occurs");
    one_test(test, "--targets x86_64 --opt speed").0.exits(0);
}
