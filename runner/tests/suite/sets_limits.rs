//! A set past a limit is refused with a short message, in bounded memory.

use crate::sets::set_with;
use crate::support::{Finished, Scratch, command};

fn list_within_4_gib(text: &str) -> Finished {
    let scratch = Scratch::new();
    scratch.write("set.yaml", text);
    let mut shell = command("sh");
    shell.args(["-c", "ulimit -v 4194304 && exec \"$0\" list set.yaml"]);
    Finished::of(shell.arg(env!("CARGO_BIN_EXE_runner")).current_dir(scratch.path("")))
}

#[test]
fn each_limit_is_named_when_it_is_passed() {
    let test = |keys: &str| set_with(&format!("inputs: {{a: i64}}\n{keys}"));
    let ninefold = |line: fn(usize, String) -> String, mark: &str| -> String {
        let later = (1..20).map(|n| line(n, format!("{mark}l{},", n - 1).repeat(9)));
        format!("operands:\n  l0: &l0 [1]\n{}", later.collect::<String>())
    };
    let eight = "[i8, i16, i32, i64, u8, u16, u32, u64]";
    let for_4096 = format!("A: {eight}, B: {eight}, C: {eight}, D: {eight}");
    let long_list = format!("operands: {{long: [{}]}}\n", "1 + 1,".repeat(2_000));
    for (text, limit) in [
        ("#".repeat((32 << 20) + 1), "32 MiB"),
        (format!("tests: {}", "[".repeat(100_000)), "limit of 32"),
        (ninefold(|n, items| format!("  l{n}: &l{n} [{items}]\n"), "*"), "1048576 values"),
        (
            ninefold(|n, items| format!("  l{n}: [{items}]\n"), "") + &test("expr: a\nover: l19"),
            "4194304 operands",
        ),
        (
            long_list + &test(&format!("for: {{{for_4096}}}\nexpr: a\nover: long")),
            "4194304 operands",
        ),
        (test("expr: a\nover: [0..i64::MAX]"), "4194304 operands"),
        (test(&format!("for: {{{for_4096}, E: [i8, u8]}}\nexpr: a")), "4096 combinations"),
        (test(&format!("expr: {}a{}", "(".repeat(50_000), ")".repeat(50_000))), "limit of 6144"),
        (test(&format!("expr: a{}", " + a".repeat(20_000))), "limit of 6144"),
        (test(&format!("expr: a\ncases: ['{}1']", "-".repeat(50_000))), "limit of 6144"),
        (test("expr: '[a; 4000000000][0]'"), "limit of 1048576"),
        (test("expr: a\nover: all"), "2^32"),
        (test("expr: a\nrandom: 4294967297"), "2^32"),
        (set_with("inputs: {a: u32, b: u32}\nexpr: a\nover: [0..1025]"), "1048576 cases"),
    ] {
        let finished = list_within_4_gib(&text);
        finished.exits(2).says(limit);
        assert!(finished.stderr.len() < 1_000, "{}", finished.stderr);
    }
}

#[test]
fn a_flood_of_mistakes_stops_at_one_hundred() {
    let cases = "  - wrong\n".repeat(5_000);
    let finished =
        list_within_4_gib(&set_with(&format!("inputs: {{a: u8}}\nexpr: a\ncases:\n{cases}")));
    finished.exits(2).says("only the first 100");
    assert_eq!(finished.stderr.matches("set.yaml:").count(), 100);
}

#[test]
fn the_first_operand_that_never_ends_is_the_last_to_be_folded() {
    let cases = "  - '{ while true {} 1 }'\n".repeat(200);
    let finished =
        list_within_4_gib(&set_with(&format!("inputs: {{a: u8}}\nexpr: a\ncases:\n{cases}")));
    finished.exits(2).says("does a loop never end?");
    assert_eq!(finished.stderr.matches("set.yaml:").count(), 1);
}
