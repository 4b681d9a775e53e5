//! The built-in compiler files, with the real compilers.
//!
//! `RUNNER_COMPILER_PROGRAMS` sets how many random programs each gets.

use crate::language::programs;
use crate::support::{Scratch, project};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use runner::engine::source::write::{Unspelled, spells};
use runner::generate::expr::{self, Config};
use runner::lang::{self, Op, Program, Scope, Type, Value};
use runner::load::compiler::{self, Compiler, Compilers};
use runner::matrix::count_checks;
use runner::model::Opt;
use runner::process::{Bounds, Monitor};
use runner::target::{self, Emulate};
use serde_json::json;
use std::env::consts::ARCH;
use std::sync::Arc;
use strum::VariantArray;

/// Each takes another path through the writer than left-to-right nesting would.
const ORDERED: &str = r#"
tests:
  - {name: first_trap_wins, inputs: {a: i32, b: i32}, expr: (a + 1) * (1 / b), cases: ["i32::MAX, 0 => trap(overflow)", "1, 1 => 2"]}
  - {name: read_before_write, inputs: {a: i32}, expr: "let mut x = a; x + { x = 5; x } * x", cases: ["1 => 26"]}
  - {name: value_before_index, inputs: {i: u64}, expr: "let mut a = [1u64, 2]; a[i] = 1 / (i - 2); a[0]", cases: ["2 => trap(divide-by-zero)", "3 => trap(bounds)"]}
  - name: call_writes_between_reads
    inputs: {n: u8}
    expr: "fn bump(s: &mut [u8]) -> u8 { s[0] += 1; s[0] } let mut a = [n; 2]; a[0] + bump(&mut a) + a[0]"
    cases: ["1 => 5"]
  - {name: slice_outlives_its_block, inputs: {n: u64}, expr: "let s = if n > 0 { &[1u8, 2][..n] } else { &[3u8][..] }; s[s.len() - 1]", cases: ["0 => 3", "2 => 2", "3 => trap(bounds)"]}
  - {name: lazy_statements, inputs: {a: i8}, expr: "let mut n = 0; while a != 0 && { n += 1; n < 9 } { if n == a { return -n; } } n", cases: ["0 => 0", "3 => -3", "-1 => 9"]}
"#;

fn built_in(name: &str) -> Arc<Compiler> {
    Compilers::select(&[name.to_owned()]).unwrap().files.remove(0)
}

fn parse(text: &str) -> Program {
    lang::parse(text, &Scope { inputs: &[("i".to_owned(), Type::U64)], ..Scope::default() })
        .unwrap()
}

/// Runs the ordering tests and some random programs on the host, and gives the JSON report.
fn runs_the_language(name: &str) -> serde_json::Value {
    let count =
        std::env::var("RUNNER_COMPILER_PROGRAMS").map_or(12, |count| count.parse().unwrap());
    let (compiler, mut config, mut rng) =
        (built_in(name), Config::default(), ChaCha8Rng::seed_from_u64(5));
    config.types.retain(|&ty| compiler.spelling.type_name(ty).is_some());
    let test = |(place, program): (usize, &Program)| {
        let inputs =
            Vec::from_iter(program.inputs().map(|(name, ty)| format!("{name}: {ty}"))).join(", ");
        let case = |_| {
            let operands = program.inputs().zip(expr::operands(program, &mut rng));
            Vec::from_iter(operands.map(|((_, ty), bits)| Value::new(ty, bits).to_string()))
                .join(", ")
        };
        let (expr, cases) = (json!(program.to_string()), json!([(); 2].map(case)));
        format!("  - {{name: p{place}, inputs: {{{inputs}}}, expr: {expr}, cases: {cases}}}\n")
    };
    let scratch = Scratch::new();
    scratch.write(
        "set.yaml",
        ORDERED.to_owned()
            + &String::from_iter(programs(config, count).iter().enumerate().map(test)),
    );
    let mut command = scratch.command(&format!("matrix set.yaml --compiler {name} --targets {ARCH} --deny-skips --budget 1h --json out.json"));
    // Go would build its standard library again in a cache of the test's own.
    crate::support::Finished::of(command.env_remove("XDG_CACHE_HOME")).exits(0);
    let report = scratch.json("out.json");
    assert_eq!(report["targets"][0]["cases"], 12 + 2 * count);
    for arm in ["literal", "mixed"] {
        assert!(report["arms"][arm]["cases"].as_u64() > Some(0));
    }
    report
}

#[test]
fn gcc_runs_the_language_in_rusts_order_with_no_undefined_behaviour() {
    runs_the_language("c-sanitized");
}

#[test]
fn clang_runs_the_language_in_rusts_order() {
    assert!(runs_the_language("clang")["arms"]["literal"]["proof"].as_u64() >= Some(6));
}

#[test]
fn rustc_runs_the_language_and_folds_it_in_const_items() {
    assert!(runs_the_language("rust")["arms"]["literal"]["proof"].as_u64() >= Some(12));
}

#[test]
fn go_runs_the_language_in_rusts_order() {
    // Only `first_trap_wins` is sure to be a constant expression in Go.
    assert!(runs_the_language("go")["arms"]["literal"]["proof"].as_u64() >= Some(2));
}

#[test]
fn every_built_in_file_spells_every_operator_on_the_types_that_it_has() {
    for name in compiler::built_in() {
        let spelling = &built_in(name).spelling;
        for used in Op::VARIANTS.iter().flat_map(|&op| compiler::uses(op)) {
            let wide = used.operands.iter().chain([&used.result]).any(|ty| ty.bits() == 128);
            assert_eq!(
                spelling.operator(&used).is_some(),
                !(wide && name == "go"),
                "{name}: {used:?}"
            );
        }
    }
    assert_eq!(spells(&built_in("go"), &parse("i as u128 > 1")), Err(Unspelled::Type(Type::U128)));
    assert_eq!(spells(&built_in("c"), &parse("i as u128 > 1")), Ok(()));
}

#[test]
fn gcc_is_compared_with_cranelift_on_four_isas_and_each_arm_has_its_proof() {
    let (scratch, set) = (Scratch::new(), project("cases/boundary.yaml"));
    let options = "--filter =int_neg --compiler cranelift --compiler c --targets x86_64,aarch64,riscv64,s390x --opt speed";
    let run =
        scratch.run(&format!("matrix '{}' {options} --json out.json --keep kept", set.display()));
    run.exits(0).says("c: 13 cases folded").says("c: 14 calls inlined").says("s390x-linux-gnu-gcc");
    assert!((0..4).all(|target| scratch.json("out.json")["targets"][target]["cases"] == 14));
    assert!(scratch.read("kept/s390x/0-c-speed-0/main.c").contains("TRAP(overflow)"));
}

#[test]
fn a_small_sweep_runs_and_a_large_one_is_a_counted_skip() {
    let scratch = Scratch::new();
    scratch.write("set.yaml", "tests:\n- {name: small, inputs: {a: i16}, expr: a + 1, over: all}\n- {name: large, inputs: {a: u32}, expr: a / 3, over: all}");
    scratch
        .run(&format!("matrix set.yaml --compiler c --targets {ARCH} --opt none --json out.json"))
        .exits(0);
    let totals = &scratch.json("out.json")["totals"];
    assert_eq!((&totals["skipped"], &totals["traps"]), (&json!(1u64 << 32), &json!(1)));
    assert_eq!(scratch.json("out.json")["targets"][0]["cases"], 1 << 16);
}

#[test]
fn a_check_on_a_variable_index_is_counted_and_one_that_cannot_fail_goes() {
    let (target, monitor) =
        (target::built_in_named(ARCH).unwrap(), Monitor::new(Bounds::default()).unwrap());
    let launcher = target.launcher(Emulate::WhenNeeded, &monitor).unwrap();
    let program = parse("let a = [i, 2, 3, 4]; let low = i & 1; (a[i] ^ a[1]) + a[low]");
    for name in ["c", "clang", "rust", "go"] {
        let count = |opt| {
            count_checks(&built_in(name), target, &launcher, &program, opt, &monitor)
                .unwrap()
                .unwrap()
        };
        let (before, after) = (count(Opt::None), count(Opt::Speed));
        assert!(before.bounds >= 2 && after.bounds == 1, "{name}: {before:?}, then {after:?}");
        assert_eq!(before.overflow, 1, "{name}");
    }
}

#[test]
fn eval_takes_a_compiler_and_a_misspelt_one_gets_a_suggestion() {
    let scratch = Scratch::new();
    scratch
        .run(&format!("eval 'a / b' a=7 b=0 --compiler c --targets {ARCH} --opt none"))
        .exits(0)
        .says("divide-by-zero");
    scratch.run("eval 1 --compiler clnag").exits(2).says("did you mean `clang`");
}

#[test]
fn the_library_leaves_out_its_clif_sets_for_another_compiler() {
    let scratch = Scratch::new();
    let command = "matrix --filter faults_clif::compare_and_swap --compiler c";
    scratch.run(command).exits(2).says("no test matches");
    scratch.run(&format!("{command} --compiler cranelift")).exits(0);
}
