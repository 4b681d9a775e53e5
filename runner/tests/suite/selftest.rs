//! `runner selftest`

use crate::support::Scratch;

#[test]
fn every_planted_fault_is_caught_and_boundary_catches_the_folders() {
    let scratch = Scratch::new();
    scratch.run("selftest --json out.json").exits(0).omits("SURVIVED");
    let report = scratch.json("out.json");
    let faults = report["faults"].as_array().unwrap();
    assert!(faults.len() >= 25);
    assert!(
        faults
            .iter()
            .all(|fault| fault["caught_by"].is_string() && fault["cases"].as_u64() > Some(0))
    );
    // Worked out from the operands of `boundary`.
    for (name, cases) in [
        ("MIN % -1 traps", 1),
        ("a shift by 64 does not trap", 14),
        (">> is logical", 24),
        ("float -x is 0.0 - x", 1),
    ] {
        let fault = faults.iter().find(|fault| fault["name"] == name).unwrap();
        assert!(fault["caught_by"].as_str().unwrap().starts_with("boundary::"));
        assert_eq!(fault["cases"], cases, "{name}");
    }
}

#[test]
fn nothing_counts_as_caught_where_the_tests_fail_anyway() {
    let scratch = Scratch::new();
    scratch.write("broken.yaml", "extends: x86_64\nrun: [sh, -c, '\"$@\" | head -c 999', sh]\n");
    scratch
        .run("selftest --targets broken.yaml,aarch64")
        .exits(1)
        .says("no fault was planted")
        .omits("CAUGHT");
}
