//! The language against real rustc, with overflow checks on.
//!
//! `RUNNER_RUSTC_PROGRAMS` sets how many random programs there are.

use crate::language::programs;
use crate::support::{Finished, Scratch, command};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use runner::fold::Folder;
use runner::generate::expr::{self, Config};
use runner::lang::{self, Expr, Function, FunctionId, Local, Node, Op, Operand, Place, Program};
use runner::lang::{Scope, Shape, Syntax, Type, Value};
use runner::model::Outcome;

const CASES_EACH: usize = 4;

/// Compiles `items`, and gives the outcome of each of `calls`.
fn rustc(items: &str, calls: &[String]) -> Vec<Outcome> {
    let scratch = Scratch::new();
    let table: String = calls.iter().map(|call| format!("|| Bits::bits({call}),\n")).collect();
    let prelude = include_str!("rustc_prelude.txt");
    let main = "std::panic::set_hook(Box::new(|_| {})); for &case in CASES { show(case) }";
    let cases = format!("static CASES: &[fn() -> u128] = &[{table}];");
    scratch.write("cases.rs", format!("{prelude}\n{items}\n{cases}\nfn main() {{ {main} }}"));
    // With its fast selector, rustc 1.95 dies on some programs: "Unable to copy EFLAGS".
    let flags = ["--edition=2024", "-Coverflow-checks=on", "-Cllvm-args=-fast-isel=0", "cases.rs"];
    Finished::of(command("rustc").args(flags).current_dir(scratch.path(""))).exits(0);
    let run = Finished::of(&mut command(scratch.path("cases")));
    let read = |line: &str| {
        line.parse().map_or_else(|_| Outcome::trap(line.parse().unwrap()), Outcome::value)
    };
    let outcomes: Vec<_> = run.exits(0).stdout.lines().map(read).collect();
    assert_eq!(outcomes.len(), calls.len());
    outcomes
}

/// The program's own text, but for calls to the prelude where Rust has other rules.
fn as_rust(program: &Program) -> String {
    let mut program = program.clone();
    let (own, mut prelude) = (program.functions.len(), Vec::new());
    let mut wrap = |name: String, expr: &mut Expr| {
        expr.node = Node::Call(FunctionId(own + prelude.len()), vec![expr.clone()]);
        let locals = vec![Local { name: "x".into(), shape: expr.shape }];
        let body = Expr { shape: Shape::Unit, node: Node::Block(Vec::new(), None) };
        prelude.push(Function { name, params: 1, locals, result: Shape::Unit, body });
    };
    let mut rewrite = |expr: &mut Expr| {
        let divisor = match &mut expr.node {
            Node::Op(Op::Rem, operands) => &mut operands[1],
            Node::Assign { op: Some(Op::Rem), value, .. } => value,
            _ => &mut Expr::constant(Value::new(Type::Bool, 0)),
        };
        if divisor.ty().is_signed() {
            wrap(format!("__{}", divisor.ty()), divisor);
        }
        match &mut expr.node {
            Node::Op(op, operands)
                if op.signature().syntax == Syntax::Method
                    && op.signature().rest == [Operand::Count] =>
            {
                let node = Node::Op(Op::Cast, vec![operands[1].clone()]);
                operands[1] = Expr { shape: Shape::Scalar(Type::U32), node };
            }
            Node::Index { index, .. } | Node::Assign { place: Place::Element(_, index), .. } => {
                wrap("__index".into(), index);
            }
            Node::Slice { from, to, .. } => {
                from.iter_mut().chain(to).for_each(|bound| wrap("__index".into(), bound));
            }
            Node::Len(_) => wrap("__length".into(), expr),
            _ => {}
        }
    };
    program.functions.iter_mut().for_each(|function| function.body.visit_mut(&mut rewrite));
    program.functions.extend(prelude);
    let text = program.to_string();
    Vec::from_iter(text.lines().filter(|line| !line.starts_with("fn __"))).join("\n")
}

fn inputs(program: &Program) -> String {
    Vec::from_iter(program.inputs().map(|(name, ty)| format!("{name}: {ty}"))).join(", ")
}

fn arguments(program: &Program, operands: &[u128]) -> String {
    let values = program.inputs().zip(operands).map(|((_, ty), &bits)| Value::new(ty, bits));
    Vec::from_iter(values.map(|value| value.to_string())).join(", ")
}

/// A program, with the operands of some cases and what rustc made of each.
type Judged = (Program, Vec<(Vec<u128>, Outcome)>);

fn judged_by_rustc(programs: &[Program], rng: &mut ChaCha8Rng) -> Vec<Judged> {
    let (mut items, mut calls, mut operands) = (String::new(), Vec::new(), Vec::new());
    for (place, program) in programs.iter().enumerate() {
        let (inputs, result, body) = (inputs(program), program.result(), as_rust(program));
        items += &format!("fn p{place}({inputs}) -> {result} {{\n{body}\n}}\n");
        for _ in 0..CASES_EACH {
            let case = expr::operands(program, rng);
            calls.push(format!("p{place}({})", arguments(program, &case)));
            operands.push(case);
        }
    }
    let mut cases = operands.into_iter().zip(rustc(&items, &calls));
    programs.iter().map(|it| (it.clone(), cases.by_ref().take(CASES_EACH).collect())).collect()
}

/// A set whose written results are rustc's. JSON is YAML too.
fn as_set(judged: &[Judged]) -> String {
    let test = |(place, (program, cases)): (usize, &Judged)| {
        let case = |(operands, outcome): &(Vec<u128>, Outcome)| {
            let result = match outcome {
                Outcome::Value(bits) => {
                    Value::new(program.result(), bits.word().unwrap()).to_string()
                }
                Outcome::Trap(Some(reason)) => format!("trap({reason})"),
                other => panic!("rustc gave {other:?}"),
            };
            format!("{} => {result}", arguments(program, operands))
        };
        let (inputs, expr) = (inputs(program), serde_json::json!(program.to_string()));
        let cases = serde_json::json!(Vec::from_iter(cases.iter().map(case)));
        format!("- {{name: p{place}, inputs: {{{inputs}}}, expr: {expr}, cases: {cases}}}\n")
    };
    format!("tests:\n{}", String::from_iter(judged.iter().enumerate().map(test)))
}

#[test]
fn random_programs_give_rustcs_results_in_the_folder_and_on_four_isas() {
    let count = std::env::var("RUNNER_RUSTC_PROGRAMS").map_or(200, |count| count.parse().unwrap());
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    for batch in programs(Config::default(), count).chunks(1000) {
        let judged = judged_by_rustc(batch, &mut rng);
        for (program, cases) in &judged {
            let mut folder = Folder::new(program);
            for (operands, outcome) in cases {
                let claimed = folder.claim(operands).unwrap().computed.unwrap();
                assert_eq!(&claimed, outcome, "{program}\non {}", arguments(program, operands));
            }
        }
        let scratch = Scratch::new();
        scratch.write("set.yaml", as_set(&judged));
        scratch
            .run("matrix set.yaml --targets x86_64,aarch64,riscv64,s390x --json out.json")
            .exits(0);
        let report = scratch.json("out.json");
        for target in 0..4 {
            assert_eq!(report["targets"][target]["cases"], batch.len() * CASES_EACH);
        }
    }
}

#[test]
fn inference_precedence_and_order_are_rustcs() {
    let texts = [
        "!0 as u64",
        "(!0 + 0) as u64 >> 40",
        "({ !0 }) as u64 as f32",
        "(2147483647 + 1) as i64",
        "let x = 300; x as u8",
        "let x = 200; let y: u8 = x; x + x",
        "let x = !0; (x >> 1) as f64 + (x & 1u8) as f64",
        "(if true { !0 } else { 0 }) as u64 as f32",
        "16777217.0000001 as f32",
        "(16777217.0000001 + 0.0) as f32",
        "1 as f64 / 3 as f64",
        "-128i8",
        "-(128i8)",
        "let x = -128i8; -x",
        "-1i32.abs()",
        "1 << 31u64",
        "1u8 << 8",
        "1 + 2 * 3 << 1 & 14 ^ 1 | 32",
        "let mut i = 0; let a = [1, 2]; a[i]; i -= 1; 0",
        "let n = !0; 1u8.rotate_left(n); n >> 1",
        "let mut x = 1; x + { x = 5; x } * x",
        "let mut x = 1; x += { x = 5; 2 }; x",
        "let mut a = [1, 2]; let b = a; a[0] = 9; b[0] + a[0]",
        "let mut a = [1, 2]; a[2] = 1 / (a[0] - 1); 0",
        "let a = [1, 2, 3]; a[1..=2][1] + a[..0].len()",
        "let a = [1, 2, 3]; a[2..1].len()",
        "let a = [1, 2, 3]; a[..=usize::MAX].len()",
        "let x = 1; { let x = 2.5; } let x = x + 1; x",
        "fn f(x: i8) -> i8 { if x < 0 { return 1; } else { return 2; } } f(-1)",
        "fn f() -> u8 { fn f() -> u8 { 1 } f() + 1 } f()",
        "fn f(s: &mut [u8]) { s[0] += 1 } let mut a = [1; 3]; f(&mut a[1..]); a[1]",
        "fn f(mut a: [u8; 1]) -> [u8; 1] { a[0] += 1; a } let a = [1]; f(f(a))[0] + a[0]",
        "false && 1 / 0 == 0 || true",
    ];
    let calls = texts.map(|text| format!("{{ {text} }}"));
    for (text, outcome) in texts.iter().zip(rustc("", &calls)) {
        let program = lang::parse(text, &Scope::default()).expect(text);
        assert_eq!(Folder::new(&program).claim(&[]).unwrap().computed, Some(outcome), "{text}");
        assert_eq!(lang::parse(&program.to_string(), &Scope::default()), Ok(program), "{text}");
    }
}
