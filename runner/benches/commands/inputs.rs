//! Generated inputs, which nothing has been tuned to.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use runner::generate::expr::{Config, Generator};
use std::fmt::Write;

/// Programs of the whole language, with eight random cases each.
pub fn random_programs(seed: u64, count: usize) -> String {
    let (generator, mut random) =
        (Generator::new(Config::default()).unwrap(), ChaCha8Rng::seed_from_u64(seed));
    let test = |number| {
        let program = generator.program(&mut random);
        let inputs = Vec::from_iter(program.inputs().map(|(name, ty)| format!("{name}: {ty}")));
        let cases = if inputs.is_empty() { "" } else { ", random: 8" };
        format!(
            "- {{name: p{number}, inputs: {{{}}}, expr: {}{cases}}}\n",
            inputs.join(", "),
            serde_json::json!(program.to_string())
        )
    };
    format!("tests:\n{}", String::from_iter((0..count).map(test)))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    Nothing,
    /// A result that no case gives, so that each test fails.
    Wrong,
}

/// Tests of three integer operators each.
pub fn simple_tests(seed: u64, tests: usize, cases: usize, written: Written) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let test = |number| {
        let ty = ["i16", "u32", "i64", "u64"].choose(&mut random).unwrap();
        let [first, second] =
            [(); 2].map(|()| ["+", "-", "*", "/", "%", "^", "&"].choose(&mut random).unwrap());
        let cases = if written == Written::Wrong {
            "cases: ['3, 5 => 0']".to_owned()
        } else {
            format!("random: {cases}")
        };
        let constant = random.random_range(1..1000);
        format!(
            "- {{name: t{number}, inputs: {{a: {ty}, b: {ty}}}, expr: '((a {first} b) {second} a) | {constant}', {cases}}}\n"
        )
    };
    format!("tests:\n{}", String::from_iter((0..tests).map(test)))
}

/// Fails on x86_64 for one small reason, among much that is beside the point.
pub fn one_wrong_program() -> String {
    let noise = String::from_iter(
        (1..30).map(|step| format!("x = x.rotate_left({step}) ^ n.wrapping_mul({step}); ")),
    );
    format!(
        "tests:\n- {{name: t, inputs: {{a: f64, n: u64}}, expr: 'let mut x = n; {noise} x ^ (a / a).to_bits()', cases: ['0.0, 77']}}\n"
    )
}

/// Chains of integer instructions, with their results written out.
pub fn clif_functions(seed: u64, count: usize) -> String {
    type Meaning = fn(u64, u64) -> u64;
    let opcodes: [(&str, Meaning); 6] = [
        ("iadd", u64::wrapping_add),
        ("isub", u64::wrapping_sub),
        ("imul", u64::wrapping_mul),
        ("bxor", |a, b| a ^ b),
        ("umin", u64::min),
        ("rotl", |a, b| a.rotate_left(b as u32)),
    ];
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut text = "test run\nset opt_level=none\ntarget x86_64\ntarget aarch64\n".to_owned();
    for number in 0..count {
        let steps =
            Vec::from_iter((2..random.random_range(3..14)).map(|value| {
                (opcodes.choose(&mut random).unwrap(), random.random_range(0..value))
            }));
        writeln!(text, "\nfunction %f{number}(i64, i64) -> i64 {{\nblock0(v0: i64, v1: i64):")
            .unwrap();
        for (place, ((opcode, _), other)) in steps.iter().enumerate() {
            writeln!(text, "    v{} = {opcode} v{}, v{other}", place + 2, place + 1).unwrap();
        }
        writeln!(text, "    return v{}\n}}", steps.len() + 1).unwrap();
        for _ in 0..8 {
            let mut values: Vec<u64> = vec![random.random(), random.random()];
            steps.iter().for_each(|&((_, meaning), other)| {
                values.push(meaning(values[values.len() - 1], values[other]))
            });
            writeln!(
                text,
                "; run: %f{number}({:#x}, {:#x}) == {:#x}",
                values[0],
                values[1],
                values[values.len() - 1]
            )
            .unwrap();
        }
    }
    text
}

/// A program set that prints a prepared file on each target. The two differ in their last line.
pub fn long_outputs(bench: &crate::Bench, lines: usize) -> &'static str {
    let common = String::from_iter(
        (0..lines as u64)
            .map(|line| format!("step{line}={:#018x}\n", line.wrapping_mul(bench.seed | 1 << 62))),
    );
    for arch in ["x86_64", "aarch64"] {
        bench.write(&format!("{arch}.txt"), format!("{common}end={arch}\n"));
    }
    bench.write(
        // Its project is this directory alone, so the prepared files are not copied.
        "lines/lines.yaml",
        format!(
            "programs:\n- {{name: lines, run: 'cat \"{}/$ARCH.txt\"', project: ., trust: a benchmark}}\n",
            bench.path(".").display()
        ),
    );
    "matrix lines/lines.yaml"
}
