//! The format of expression sets: what each spelling means, and how mistakes are shown.

use crate::support::Scratch;
use rand::{Rng, SeedableRng};
use runner::lang::Type::{self, Bool, F32, F64, I8, I64, U8, U64};
use runner::load::{self, Body, Test};

/// A set with one test, whose keys start on line 3.
pub fn set_with(keys: &str) -> String {
    let keys: String = keys.lines().map(|line| format!("    {line}\n")).collect();
    format!("tests:\n  - name: t\n{keys}")
}

fn operands(test: &Test) -> Vec<u128> {
    let Body::Expr(test) = &test.body else { panic!("not an expression") };
    let mut operands = Vec::new();
    test.cases.fill(0..test.cases.len(), &mut operands);
    operands
}

fn tests(text: &str) -> Vec<Test> {
    load::set_from_text("set", text).unwrap_or_else(|error| panic!("{error}")).tests
}

#[test]
fn an_operand_is_read_at_its_inputs_type_with_exact_bits() {
    for (ty, text, bits) in [
        ("i8", "-128", 0x80),
        ("i8", "0xff", 0xff),
        ("u8", "010", 10),
        ("u16", "1_000", 1000),
        ("i64", "i64::MIN + 1", 0x8000_0000_0000_0001),
        ("u128", "340282366920938463463374607431768211455", u128::MAX),
        ("bool", "true", 1),
        ("f32", "-0.0", 0x8000_0000),
        ("f32", "3", 0x4040_0000),
        ("f32", "0x7f800001", 0x7f80_0001),
        ("f32", "-.inf", 0xff80_0000),
        // Just above a tie: by way of f64 it would round down.
        ("f32", "1.00000005960464477539062500001", 0x3f80_0001),
        ("f64", "-f64::NAN", 0xfff8_0000_0000_0000),
        ("f64", "f64::from_bits(1)", 1),
    ] {
        for key in ["cases", "over"] {
            let set = set_with(&format!("inputs: {{a: {ty}}}\nexpr: a\n{key}: [{text}]"));
            assert_eq!(operands(&tests(&set)[0]), [bits], "{text} as {ty} in {key}");
        }
    }
}

#[test]
fn for_makes_a_test_of_each_combination_and_lists_are_read_at_each_type() {
    let keys = "for: {T: [u8, u16], U: [i8, u8]}\ninputs: {a: T, b: U}\nexpr: a as U ^ b\n\
                over: {a: top, b: [-1i8 as U, 1..=2]}";
    let tests = tests(&format!("operands: {{top: [T::MAX]}}\n{}", set_with(keys)));
    let names: Vec<_> = tests.iter().map(|test| &*test.info.name).collect();
    assert_eq!(names, ["t<u8,i8>", "t<u8,u8>", "t<u16,i8>", "t<u16,u8>"]);
    assert_eq!(operands(&tests[0]), [255, 255, 255, 1, 255, 2]);
    assert_eq!(operands(&tests[3]), [65535, 255, 65535, 1, 65535, 2]);
}

#[test]
fn edges_are_the_default_and_other_sources_add_up() {
    let count = |keys: &str| {
        tests(&set_with(&format!("inputs: {{a: u8, b: bool}}\nexpr: a\n{keys}")))[0].info.cases
    };
    assert_eq!(count(""), Some(2 * runner::lang::operands::edges(U8).len() as u64));
    assert_eq!(count("over: edges"), count(""));
    assert_eq!(count("random: 7"), Some(7));
    assert_eq!(count("over: all\nrandom: 7\ncases: ['1, true', '1, true']"), Some(512 + 7 + 2));
    assert_eq!(tests(&set_with("expr: 1 + 1"))[0].info.cases, Some(1));
}

#[test]
fn a_mistake_is_shown_with_its_file_line_column_and_text() {
    let known = |entry| format!("expr: a\nknown: [{{{entry}, why: y}}]");
    // Each comes after `inputs` on line 3, and is blamed on the last `culprit` in the file.
    for (keys, culprit, message) in [
        ("exp: a", "exp", "did you mean `expr`"),
        ("expr: a\nexpr: a", "expr", "duplicate key `expr`"),
        ("expr: !a", "!a", "put the text in quotes"),
        ("expr: a\nover: [!0, 1]", "!0", "put the text in quotes"),
        ("expr: |\n  !a ^\n  !wrong", "wrong", "unknown name `wrong`"),
        ("expr: a.count_one()", "count_one", "did you mean `count_ones`"),
        ("expr: |\n  let b = 1u8;\n  a + b", "b", "expected `i64`, found `u8`"),
        ("expr: \"a +\\t(a +\n  wrong)\"", "wrong", "unknown name `wrong`"),
        ("expr: a\nfor: {T: [u46]}", "u46", "did you mean `u"),
        ("expr: a\nover: edge", "edge", "did you mean `edges`"),
        ("expr: a\nover: {a: edges, y: edges}", "y", "unknown input `y`"),
        ("expr: a\nover: {a: [3..3], x: edges}", "3..3", "range is empty"),
        ("expr: a\nover: {a: 1, x: 0x7ff0000000000001}", "x: 0x", "put a lone float in `[`"),
        ("expr: a\nrandom: lots", "lots", "not a count"),
        ("expr: a\ncases: ['1']", "1'", "one operand for each input"),
        ("expr: a\ncases: ['1, 0x7ff000000000001']", "0x7", "are 16 hexadecimal digits"),
        ("expr: a\ncases: ['1, 1.0 => 0.5']", "0.5", "i64"),
        ("expr: a\ncases: ['1, 1.0 => trap(overflo)']", "trap", "did you mean `overflow`"),
        (&known("targets: [aarch46], got: 1"), "aarch46", "did you mean `aarch64`"),
        (&known("targets: [s390x], arms: [literl], got: 1"), "literl", "did you mean `literal`"),
        (&known("targets: [s390x], kind: value"), "value", "`kind` with `count`"),
        (&known("targets: [s390x], got: 1, cases: ['9, 9']"), "9, 9", "no such case"),
        ("expr: a\nrandom:\u{a0}5", "\u{a0}", "no-break space"),
    ] {
        let text = set_with(&format!("inputs: {{a: i64, x: f64}}\n{keys}"));
        let before = &text[..text.rfind(culprit).unwrap()];
        let (line, column) = (before.lines().count(), before.lines().last().unwrap().len() + 1);
        let scratch = Scratch::new();
        (scratch.write("set.yaml", &text).run("list set.yaml").exits(2))
            .says(message)
            .says(&format!("set.yaml:{line}:{column}\n"))
            .says(&format!("{line} | {}", text.lines().nth(line - 1).unwrap()))
            .omits(":::");
    }
}

#[test]
fn mistakes_in_several_tests_and_files_are_shown_together_and_nothing_runs() {
    let scratch = Scratch::new();
    scratch.write("sets/a.yaml", "tests: [{name: t, expr: one}, {name: u, expr: two}]");
    scratch.write("sets/b.yaml", "tests: [{name: t, expr: 1}, {name: t, expr: 2}]");
    scratch.write("sets/c.yaml", "flags: {regalloc_algoritm: x}\ntests: [{name: t, expr: 1}]");
    scratch.write("sets/d.yaml", "flags: {enable_verifier: false}\ntests: [{name: t, expr: 1}]");
    scratch.write("sets/e.yaml", "operands: {a: [b], b: [a]}\ntests: [{name: t, expr: 1}]");
    scratch.write("sets/f.yaml", "");
    let finished = scratch.run("matrix sets");
    finished.exits(2).says("`one`").says("`two`").says("duplicate test name").omits("PASS");
    finished.says("did you mean `regalloc_algorithm`").says("the verifier is always on");
    finished.says("a -> b -> a").says("has no tests");
}

#[test]
fn eval_gives_each_operand_the_likeliest_type_that_the_expression_accepts() {
    let typed = |expr, given: &[&str]| -> Vec<(Type, u128)> {
        let given: Vec<_> = given.iter().map(|&operand| operand.to_owned()).collect();
        let test = load::eval_test(expr, &given).unwrap();
        test.info.inputs.iter().map(|&(_, ty)| ty).zip(operands(&test)).collect()
    };
    assert_eq!(typed("a + b", &["a=1", "b=2"]), [(I64, 1), (I64, 2)]);
    assert_eq!(typed("a + b", &["a=1", "b=2u8"]), [(U8, 1), (U8, 2)]);
    assert_eq!(typed("a << n", &["a:i8=-1", "n=3"]), [(I8, 0xff), (I64, 3)]);
    assert_eq!(typed("a", &["a=0xffffffffffffffff"]), [(U64, u64::MAX.into())]);
    assert_eq!(typed("a.sqrt()", &["a=2"]), [(F64, 2f64.to_bits().into())]);
    assert_eq!(typed("a.sqrt()", &["a=0x3f800000"]), [(F32, 0x3f80_0000)]);
    assert_eq!(typed("!a", &["a=true"]), [(Bool, 1)]);

    let scratch = Scratch::new();
    scratch.run("eval a a:u8=256").exits(2).says("out of range for `u8`");
    scratch.run("eval a a=1 a=2").exits(2).says("given twice");
    scratch.run("eval a 1").exits(2).says("such as `a=1`");
}

#[test]
fn a_mutated_set_loads_or_is_refused_with_a_place() {
    const SET: &str = "operands: {few: [-1, 0..3, T::MAX], more: [few, edges]}
flags: {regalloc_algorithm: [backtracking]}
tests:
  - name: t
    for: {T: &types [i8]}
    inputs: {a: T, b: f32}
    expr: |
      let c = [a; 2]; c[1] << b as u8
    over: {a: more, b: [0.5, 0x7fc00000]}
    random: 3
    cases: ['1, -inf => trap(shift-range)', \"(2), 1.0 => 4\"]
    known: [{targets: s390x, for: {T: *types}, cases: ['1, 0.5'], got: 0x80, why: é}]
";
    let pieces: Vec<_> =
        ", => .. ..= ( ) [ ] { } : - ! & * # ' \" | > \\ é \u{a0} \u{2028} \u{feff} \n \t 0x 9999 trap all \
         T u128::MAX ? % --- ``` ~"
            .split(' ')
            .collect();
    assert_eq!(tests(SET).len(), 1);
    let case_lines = SET.find("'1, -inf").unwrap()..SET.find("    known").unwrap();
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(8);
    let mut below = |limit: usize| rng.next_u32() as usize % limit;
    let (mut loaded, mut refused) = (0, 0);
    for round in 0..2_000 {
        let mut text = SET.to_owned();
        let region = if round % 3 == 0 { case_lines.clone() } else { 0..SET.len() };
        for _ in 0..=below(2) {
            let start = text.floor_char_boundary(region.start + below(region.len()));
            let end = text.floor_char_boundary(start + below(4));
            text.replace_range(
                start..end,
                if below(4) == 0 { "" } else { pieces[below(pieces.len())] },
            );
        }
        match std::panic::catch_unwind(|| load::set_from_text("set", &text).map(drop)) {
            Ok(Ok(())) => loaded += 1,
            Ok(Err(error)) if error.to_string().contains("set.yaml:") => refused += 1,
            other => panic!("{other:?} from:\n{text}"),
        }
    }
    assert!(loaded > 40 && refused > 1_000, "{loaded} loaded, {refused} refused");
}
