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
    for (name, set, cases) in [
        ("MIN % -1 traps", "boundary", 1),
        // Each of the 14 integers, shifted by 64.
        ("a shift by 64 does not trap", "boundary", 14),
        // Six negative integers, shifted by 1, 2, 3 and 63.
        (">> is logical", "boundary", 6 * 4),
        // The ordered pairs that overflow with MAX, then MAX - 1, MIN and MIN + 1.
        ("+ wraps", "boundary", 13 + 9 + 11 + 7),
        // Only 0.0.
        ("float -x is 0.0 - x", "boundary", 1),
        // Three negative bytes, cast to eight wider types.
        ("sign extension fills with zeros", "conversions", 3 * 8),
        // Index 4, at five element types.
        ("an index may equal the length", "kernels", 5),
    ] {
        let fault = faults.iter().find(|fault| fault["name"] == name).unwrap();
        assert!(fault["caught_by"].as_str().unwrap().starts_with(set), "{name}");
        assert_eq!(fault["cases"], cases, "{name}");
    }
}

#[test]
fn faults_in_machine_code_are_planted_and_caught_on_the_other_isas_too() {
    for isa in ["x86_64", "riscv64", "s390x"] {
        Scratch::new().run(&format!("selftest --targets {isa}")).exits(0).says("machine-code");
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
