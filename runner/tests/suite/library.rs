//! The built-in sets. Running all of them on every target is the release gate's job.

use crate::support::{Scratch, project};
use runner::lang::{Node, Op, Type};
use runner::load::{self, Body, ExprTest, Set, Way};
use runner::model::Arm;
use std::collections::HashSet;
use std::sync::LazyLock;
use strum::VariantArray;

fn tests() -> impl Iterator<Item = &'static ExprTest> {
    static SETS: LazyLock<Vec<Set>> = LazyLock::new(|| load::sets(&[project("cases")]).unwrap());
    SETS.iter().flat_map(|set| &set.tests).filter_map(|test| match &test.body {
        Body::Expr(test) => Some(&**test),
        _ => None,
    })
}

/// The cases that are compiled one by one, and so run on every arm that applies.
fn listed(test: &ExprTest) -> u64 {
    let parts = test.cases.parts().into_iter().filter(|part| part.way == Way::Listed);
    parts.map(|part| part.range.end - part.range.start).sum()
}

#[test]
fn every_operator_has_cases_of_its_own_at_every_type_it_takes_and_gives() {
    let mut covered = HashSet::new();
    for test in tests().filter(|test| listed(test) > 0) {
        // Only an operator that stands alone on the inputs counts.
        let mut body = &test.program.entry().body;
        while let Node::Block(statements, Some(tail)) = &body.node
            && statements.is_empty()
        {
            body = tail;
        }
        if let Node::Op(op, operands) = &body.node
            && operands.iter().all(|operand| matches!(operand.node, Node::Local(_)))
        {
            covered.insert((*op, operands[0].ty(), body.ty()));
        }
    }
    let pairs = || Type::VARIANTS.iter().flat_map(|&a| Type::VARIANTS.iter().map(move |&b| (a, b)));
    let uses = Op::VARIANTS.iter().flat_map(|&op| pairs().map(move |(from, to)| (op, from, to)));
    let possible: Vec<_> = uses.filter(|&(op, from, to)| op.gives(from, to)).collect();
    let missing: Vec<_> = possible.iter().filter(|used| !covered.contains(used)).collect();
    assert!(possible.len() > 10 * Op::VARIANTS.len());
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn there_are_a_million_cases_and_fifty_thousand_on_every_arm() {
    assert!(tests().map(|test| test.cases.len()).sum::<u64>() >= 1_000_000);
    for arm in Arm::VARIANTS {
        let reached = tests().filter(|test| arm.applies_to(test.program.inputs().len()));
        let cases: u64 = reached.map(listed).sum();
        assert!(cases >= 50_000, "{arm} has {cases}");
    }
}

#[test]
fn long_sweeps_are_built_in_but_stay_out_of_the_default_run() {
    assert!(tests().all(|test| test.cases.len() < 1 << 20));
    let scratch = Scratch::new();
    scratch.run("list all_f32_sqrt").exits(0).says("4,294,967,296 cases");
    for set in load::sets(&[project("sweeps")]).unwrap() {
        assert!(set.tests.iter().all(|test| test.info.cases == Some(1 << 32)), "{}", set.name);
    }
}

#[test]
fn register_pressure_spills_and_agrees_under_both_allocators() {
    let scratch = Scratch::new();
    let filter = "--filter 'integers_across_a_call<u64>' --arms runtime --opt speed";
    scratch.run(&format!("matrix pressure {filter} --verbose")).exits(0).says("checker");
    let sets = load::library(&["pressure"]).unwrap();
    for test in &sets[0].tests {
        let Body::Expr(test) = &test.body else { panic!("not an expression") };
        let values: Vec<_> = test.flags.iter().flatten().map(|flag| &*flag.value).collect();
        assert_eq!(values, ["backtracking", "single_pass"]);
    }

    // aarch64 has as many registers as any, and addresses its spill slots from `sp`.
    let code =
        &sets[0].tests.iter().find(|test| test.info.name == "round_a_loop").unwrap().info.code;
    let mut eval = scratch.command("eval --asm --targets aarch64 --arms runtime --opt speed");
    let asm = crate::support::Finished::of(eval.args([code, "a=1u64", "n=3u32"]));
    let spills = asm.exits(0).stdout.lines().filter(|l| l.contains("str x") && l.contains("[sp"));
    assert!(spills.count() >= 4, "{}", asm.stdout);
}

#[test]
fn a_wide_select_is_never_optimised_into_an_instruction_that_is_missing() {
    let filters = "--filter 'saturating_add<u128>' --filter 'min<i128>' --filter 'max<u128>'";
    Scratch::new()
        .run(&format!("matrix i128 {filters} --opt speed --arms runtime,literal"))
        .exits(0);
}

#[test]
fn every_nan_reads_alike_and_only_x86_64_makes_another() {
    let scratch = Scratch::new();
    let run = "matrix nan --targets x86_64,aarch64,riscv64,s390x --opt speed --json out.json";
    scratch.run(&format!("{run} --no-known")).exits(1);
    let report = scratch.json("out.json");
    assert_eq!(crate::matrix::failures(&report), serde_json::json!([["nan-bits", ["x86_64"], 2]]));
    assert_eq!(report["failures"][0]["test"], "hardware_nan");
}
