//! The examples, through real compilers: each shows its difference, and passes once it is repaired.

use crate::support::{Finished, Scratch, project};
use serde_json::{Value, json};

/// A copy of one example.
pub fn example(name: &str) -> Scratch {
    let (scratch, root) = (Scratch::new(), project("examples").join(name));
    let entries = walkdir::WalkDir::new(&root)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "target");
    for entry in entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        scratch.write(name, std::fs::read(entry.path()).unwrap());
    }
    scratch
}

fn matrix(scratch: &Scratch, arguments: &str) -> Finished {
    Finished::of(&mut scratch.with_compilers(&format!("matrix {arguments} --json report.json")))
}

fn repair(scratch: &Scratch, file: &str, old: &str, new: &str) {
    assert!(scratch.read(file).contains(old));
    scratch.write(file, scratch.read(file).replace(old, new));
}

/// The name of each failing case, with its notes as one text.
pub fn failing(scratch: &Scratch) -> Vec<(String, String)> {
    let report = scratch.json("report.json");
    let examples = report["failures"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|failure| failure["examples"].as_array().unwrap());
    examples
        .map(|example: &Value| {
            (example["label"].as_str().unwrap().to_owned(), example["notes"].to_string())
        })
        .collect()
}

#[test]
fn the_c_program_fails_on_just_its_four_lines() {
    let scratch = example("c");
    matrix(&scratch, "step.yaml").exits(1).says("explain: runner matrix --explain step.yaml");
    let names = Vec::from_iter(failing(&scratch).into_iter().map(|(name, _)| name));
    assert_eq!(names, ["direction", "cell", "position", "delta"]);
    let report = scratch.json("report.json");
    assert_eq!((&report["totals"]["cases"], &report["totals"]["failed"]), (&json!(6), &json!(4)));
    assert_eq!(report["failures"][0]["kind"], "nan-bits");
}

#[test]
fn the_repaired_c_program_passes_on_four_isas_static_and_dynamic() {
    matrix(&example("c"), "repaired.yaml --targets x86_64,aarch64,riscv64,s390x --deny-skips")
        .exits(0)
        .says("same output");
}

#[test]
fn the_rust_program_shows_its_nan_until_it_is_repaired() {
    let scratch = example("rust");
    matrix(&scratch, "normalize.yaml")
        .exits(1)
        .says("at_rest")
        .says("NaNs that differ in their sign")
        .omits("diagonal");
    repair(
        &scratch,
        "normalize.rs",
        "value.to_bits()",
        "if value.is_nan() { f32::NAN } else { value }.to_bits()",
    );
    matrix(&scratch, "normalize.yaml").exits(0);
}

#[test]
fn the_go_trace_leads_with_its_first_difference_until_it_is_repaired() {
    let scratch = example("go");
    matrix(&scratch, "interest.yaml").exits(1).says("is the first that differs");
    repair(&scratch, "interest.go", "return balance*rate", "return float64(balance*rate)");
    matrix(&scratch, "interest.yaml").exits(0);
}

#[test]
fn one_ulp_is_caught_inside_test_suites_that_pass_everywhere() {
    for name in ["cargo-test", "go-test"] {
        let scratch = example(name);
        matrix(&scratch, "motion.yaml").exits(1);
        let failing = failing(&scratch);
        assert!(
            matches!(&failing[..], [(name, notes)] if name == "moved" && notes.contains("1 ULP apart")),
            "{failing:?}"
        );
    }
}

#[test]
fn feature_levels_of_one_isa_each_get_their_own_cargo_build() {
    let scratch = example("cargo-test");
    // Cargo would split its runner at this space.
    scratch.write("a b/.keep", "");
    let mut command =
        scratch.with_compilers("matrix motion.yaml --targets x86_64,x86_64-v3 --emulate");
    Finished::of(command.env("TMPDIR", scratch.path("a b")))
        .exits(1)
        .says("1 ULP apart")
        .says("1 failed");
}

#[test]
fn a_cargo_suite_that_does_not_compile_shows_the_message() {
    let scratch = example("cargo-test");
    repair(&scratch, "src/lib.rs", "speed * time", "sped * time");
    matrix(&scratch, "motion.yaml").exits(1).says("(compile)").says("cannot find value `sped`");
}
