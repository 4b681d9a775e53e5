//! The parser, the printer, the folder and the generator, through the library.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use runner::fold::{self, Folder, Lanes, Limit};
use runner::generate::expr::{self, Config, Construct, Generator, Unsatisfiable};
use runner::lang::{self, Node, Op, Program, Scope, Type, Value};
use runner::model::{Claim, Outcome, TrapReason};
use std::collections::{BTreeSet, HashSet};
use strum::VariantArray;

pub fn programs(config: Config, count: usize) -> Vec<Program> {
    let (generator, mut rng) = (Generator::new(config).unwrap(), ChaCha8Rng::seed_from_u64(1));
    (0..count).map(|_| generator.program(&mut rng)).collect()
}

fn claim(text: &str) -> Result<Claim, Limit> {
    let program = lang::parse(text, &Scope::default()).unwrap_or_else(|e| panic!("{text}: {e:?}"));
    Folder::new(&program).claim(&[])
}

fn outcome(text: &str) -> Outcome {
    claim(text).unwrap().computed.unwrap()
}

fn ops_of(program: &Program) -> BTreeSet<Op> {
    let mut ops = BTreeSet::new();
    for function in &program.functions {
        function.body.visit(&mut |expr| {
            if let Node::Op(op, _) | Node::Assign { op: Some(op), .. } = expr.node {
                ops.insert(op);
            }
        });
    }
    ops
}

#[test]
fn a_printed_program_parses_back_to_the_same_tree() {
    for program in programs(Config::default(), 1000) {
        let inputs: Vec<_> = program.inputs().map(|(name, ty)| (name.to_owned(), ty)).collect();
        let text = program.to_string();
        let parsed = lang::parse(&text, &Scope { inputs: &inputs, ..Scope::default() });
        let parsed = parsed.unwrap_or_else(|errors| panic!("{text}\n{errors:?}"));
        assert!(parsed == program, "{text}\nreads as\n{parsed}");
    }
}

#[test]
fn a_printed_value_reads_back_with_the_same_bits() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for &ty in Type::VARIANTS {
        let hard: Vec<_> = (0..200).map(|_| lang::operands::hard_value(ty, &mut rng)).collect();
        for &bits in lang::operands::edges(ty).iter().chain(&hard) {
            let value = Value::new(ty, bits);
            assert_eq!(fold::constant(&value.to_string(), ty, &[]), Ok(value));
            assert_eq!(fold::constant(&format!("({value})"), ty, &[]), Ok(value));
        }
    }
}

#[test]
fn a_block_gives_what_its_cases_give_one_by_one() {
    let straight = Config { size: 4, constructs: vec![Construct::Let], ..Config::default() };
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let (mut out, mut traps) = (Lanes::default(), Vec::new());
    for program in [programs(straight, 1500), programs(Config::default(), 50)].concat() {
        let mut folder = Folder::new(&program);
        for rows in [11, 5] {
            let cases: Vec<_> = (0..rows).map(|_| expr::operands(&program, &mut rng)).collect();
            let mut inputs = vec![Lanes::default(); program.inputs().len()];
            for (place, (_, ty)) in program.inputs().enumerate() {
                inputs[place].resize(ty, rows);
                (0..rows).for_each(|row| inputs[place].set(row, cases[row][place]));
            }
            folder.block(&inputs, rows, &mut out, &mut traps).unwrap();
            assert_eq!(out.high.is_empty(), program.result().bits() < 128);
            for (row, case) in cases.iter().enumerate() {
                let found = traps[row].map_or(Outcome::value(out.get(row)), Outcome::trap);
                assert_eq!(Some(found), folder.claim(case).unwrap().computed, "{program}");
                assert!(traps[row].is_none() || out.get(row) == 0);
            }
        }
    }
}

#[test]
fn generated_programs_cover_the_language_seldom_trap_and_hide_made_nans() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let (mut ops, mut nodes, mut traps) = (BTreeSet::new(), HashSet::new(), 0);
    for program in programs(Config::default(), 1000) {
        ops.extend(ops_of(&program));
        program.entry().body.visit(&mut |it| _ = nodes.insert(std::mem::discriminant(&it.node)));
        let claim = Folder::new(&program).claim(&expr::operands(&program, &mut rng)).unwrap();
        assert!(!claim.sees_made_nan, "{program}");
        traps += usize::from(matches!(claim.computed, Some(Outcome::Trap(_))));
    }
    assert_eq!(ops.len(), Op::VARIANTS.len());
    assert_eq!(nodes.len(), 19, "every kind of node");
    assert!((20..300).contains(&traps), "{traps} of 1000 trap");
}

#[test]
fn the_generator_keeps_to_what_it_is_allowed_and_includes_what_is_required() {
    let ops = vec![Op::Add, Op::Lt, Op::RotateLeft];
    let types = vec![Type::Bool, Type::I16];
    let config = Config { ops, types, required: vec![Op::RotateLeft], ..Config::default() };
    for program in programs(config.clone(), 200) {
        let used = ops_of(&program);
        assert!(used.contains(&Op::RotateLeft) && used.iter().all(|op| config.ops.contains(op)));
        let mut locals = program.functions.iter().flat_map(|function| &function.locals);
        assert!(locals.all(|local| config.types.contains(&local.shape.element())));
    }
    let impossible = Generator::new(Config { required: vec![Op::Sqrt], ..config });
    assert_eq!(impossible.err(), Some(Unsatisfiable::Op(Op::Sqrt)));
}

#[test]
fn the_departures_from_rust_hold() {
    for (text, bits) in [
        ("i64::MIN % -1", 0),
        ("-f32::NAN", 0x7fc0_0000),
        ("(0.0 / 0.0).to_bits()", 0x7ff8_0000_0000_0000),
        ("bits_of(f32::from_bits(0xffc00001))", 0x7fc0_0000),
        ("(-f32::from_bits(0x7f800001)).to_bits()", 0xff80_0001),
        ("convert::<u8>(-0.9)", 0),
        ("1u8.wrapping_shl(-1)", 0x80),
        ("1u128.rotate_right(257i64)", 1 << 127),
        ("0.0f32.minimum(-0.0)", 0x8000_0000),
        ("1.0.maximum(f64::NAN).is_nan()", 1),
        ("let i = 1i8; [4, 5][i]", 5),
    ] {
        assert_eq!(outcome(text), Outcome::value(bits), "{text}");
    }
    for (text, reason) in [
        ("convert::<i64>(9223372036854775808.0)", TrapReason::Conversion),
        ("convert::<u128>(-1i8)", TrapReason::Conversion),
        ("[4, 5][-1]", TrapReason::Bounds),
    ] {
        assert_eq!(outcome(text), Outcome::trap(reason), "{text}");
    }
}

#[test]
fn a_claim_says_when_it_shows_a_nan_that_arithmetic_made() {
    for (text, sees) in [
        ("(0.0 / 0.0).to_bits()", true),
        ("let a = [-(0.0f32 / 0.0); 2]; a[1].to_bits()", true),
        ("1.0.copysign(f64::NAN + 1.0)", true),
        ("(f64::NAN as f32).to_bits()", true),
        ("(0.0 / 0.0).copysign(1.0)", false),
        ("bits_of(0.0 / 0.0)", false),
        ("(-f64::NAN).to_bits()", false),
        ("(1.0 / 0.0).to_bits()", false),
    ] {
        assert_eq!(claim(text).unwrap().sees_made_nan, sees, "{text}");
    }
}

#[test]
fn a_case_without_end_meets_a_limit() {
    let down =
        |n| format!("fn f(n: u32) -> u32 {{ if n == 1 {{ 1 }} else {{ f(n - 1) }} }} f({n})");
    assert_eq!(outcome(&down(fold::MAX_CALL_DEPTH)), Outcome::value(1));
    assert_eq!(claim(&down(fold::MAX_CALL_DEPTH + 1)), Err(Limit::CallDepth));
    assert_eq!(claim("while true { let a = [0u8; 65536]; } 0"), Err(Limit::Steps));
    assert_eq!(claim("fn f() -> u8 { let a = [0u8; 65536]; f() } f()"), Err(Limit::Memory));
}

#[test]
fn a_mistake_is_named_and_placed() {
    let inputs = [("count".to_owned(), Type::U8), ("x".to_owned(), Type::F64)];
    for (text, place, message) in [
        ("cuont + 1", "cuont", "did you mean `count`?"),
        ("/* é */ x.sqr()", "sqr", "did you mean `sqrt`?"),
        ("x as i63", "i63", "did you mean `i64`?"),
        ("i8::MAXX", "MAXX", "did you mean `MAX`?"),
        ("x.min(x)", "min", "did you mean `minimum`?"),
        ("x + 1", "1", "expected `f64`, found `{integer}`"),
        ("count + 256", "256", "out of range for `u8`"),
        ("1e39f32", "1e39f32", "out of range for `f32`"),
        ("-count", "-", "does not apply to `u8`"),
        ("-1 as u8", "-", "no negative values"),
        ("count as bool", "bool", "nothing casts to `bool`"),
        ("count = 1; count", "count", "not mutable"),
        ("fn f(s: &[u8]) { s[0] = 1; } 0", "s", "make it `&mut`"),
        ("fn f() -> f64 { x } f()", "x", "only its own parameters"),
        ("if true { 1 }", "if", "needs an `else`"),
        ("break", "break", "`while`"),
        ("x.mul_add(x)", "mul_add", "takes 2 arguments, not 1"),
        ("[0; 9999999][0]", "9999999", "limit"),
        ("(count", "", "unmatched bracket"),
        ("count +", "", "unexpected end"),
    ] {
        let errors = lang::parse(text, &Scope { inputs: &inputs, ..Scope::default() }).unwrap_err();
        assert!(errors[0].message.contains(message), "{text}: {errors:?}");
        assert_eq!(&text[errors[0].span.clone()], place, "{text}");
    }
}

fn with_full_stack(work: fn()) {
    let thread = std::thread::Builder::new().stack_size(lang::STACK_BYTES);
    thread.spawn(work).unwrap().join().unwrap();
}

#[test]
fn every_kind_of_nesting_fits_the_stack_or_is_refused() {
    with_full_stack(|| {
        // What stands before and after a leaf at each level, and its share of the limit.
        for (before, after, weight) in [
            ("(", ")", 1),
            ("{", "}", 1),
            ("!", "", 1),
            ("", " ^ 1", 1),
            ("f(", ")", 1),
            ("return ", "", 1),
            ("", " as i32", 2),
            ("", ".abs()", 2),
            ("[", "][0]", 2),
            ("1.min(", ")", 2),
            ("{ let x = ", "; x }", 3),
            ("if false { 0 } else ", "", 4),
            ("if true { ", " } else { 0 }", 4),
        ] {
            let nest = |depth: usize| {
                let (before, after) = (before.repeat(depth), after.repeat(depth));
                format!("fn f(x: i32) -> i32 {{ x }} ({before}{{ 1 }}{after})")
            };
            let text = nest(lang::MAX_NESTING / weight - 8);
            let program = lang::parse(&text, &Scope::default()).expect(before);
            assert!(Folder::new(&program).claim(&[]).is_ok());
            assert!(program.clone() == program && !program.to_string().is_empty());
            assert!(lang::parse(&format!("{text} + true"), &Scope::default()).is_err());
            let errors = lang::parse(&nest(20_000), &Scope::default()).unwrap_err();
            assert!(errors[0].message.contains("nested more deeply"), "{before}{after}");
        }
        for opening in ["|a, b| ", "A<B, ", "&", "[", "fn f() {"] {
            for depth in [lang::MAX_NESTING - 8, lang::MAX_NESTING / 2 - 8, 20_000] {
                let closing = opening.replace('[', "]").replace('{', "}");
                let closing: String = closing.matches([']', '}']).collect();
                let deep = format!("{}u8{}", opening.repeat(depth), closing.repeat(depth));
                for text in [format!("1 as {deep}"), deep] {
                    assert!(lang::parse(&text, &Scope::default()).is_err());
                }
            }
        }
    });
}

#[test]
fn thousands_of_functions_and_long_arrays_are_within_the_limits() {
    let link = |n: usize| format!("fn f{n}(x: u32) -> u32 {{ f{}(x) + 1 }}\n", n - 1);
    let functions: String = (1..4000).map(link).collect();
    let text =
        format!("fn f0(x: u32) -> u32 {{ x }} {functions} f220([{}][65535])", "7, ".repeat(65536));
    assert_eq!(outcome(&text), Outcome::value(227));
}
