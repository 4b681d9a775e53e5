//! Users' own compiler files: Pebble with faults planted in it, and harnesses that misbehave.

use crate::support::{Finished, Scratch, project};
use std::env::consts::ARCH;

const EDGES: &str = "
tests:
  - {name: add, inputs: {a: i64, b: i64}, expr: a + b, cases: ['i64::MAX, 1 => trap', '1, 2 => 3']}
  - {name: shift, inputs: {a: i64, b: i64}, expr: a << b, cases: ['1, 65']}
  - {name: rem, inputs: {a: i64, b: i64}, expr: a % b, cases: ['i64::MIN, -1 => 0', '1, 0', '7, 2']}
";

/// A copy of the example language, in which each `(file, old, new)` is carried out.
fn pebble(edits: &[(&str, &str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for name in ["pebble.yaml", "pebble.py", "folder.py", "machine.c"] {
        let mut text = std::fs::read_to_string(project("examples/language").join(name)).unwrap();
        for (_, old, new) in edits.iter().filter(|(file, ..)| *file == name) {
            assert!(text.contains(old), "{old}");
            text = text.replace(old, new);
        }
        scratch.write(&format!("my language/{name}"), text);
    }
    scratch.write("set.yaml", EDGES);
    scratch
}

fn run(scratch: &Scratch, options: &str) -> Finished {
    scratch.run(&format!("matrix set.yaml --compiler 'my language/pebble.yaml' --targets {ARCH} --json out.json {options}"))
}

/// The test, kind and number of cases of each failure.
fn failures(scratch: &Scratch) -> Vec<String> {
    let report = scratch.json("out.json");
    let each = report["failures"].as_array().unwrap().iter();
    each.map(|it| {
        format!("{} {} {}", it["test"].as_str().unwrap(), it["kind"].as_str().unwrap(), it["cases"])
    })
    .collect()
}

#[test]
fn a_language_with_its_own_rules_passes_through_means_beside_cranelift() {
    let scratch = pebble(&[]);
    run(&scratch, "--deny-skips")
        .exits(0)
        .says("pebble 1.0")
        .says("4 cases folded")
        .says("4 calls inlined")
        .omits("reasons");
    assert_eq!(scratch.json("out.json")["totals"]["traps"], 2);
    run(&scratch, "--compiler cranelift").exits(0);
}

#[test]
fn a_language_may_part_its_lists_otherwise_than_with_commas() {
    let scratch = pebble(&[("pebble.yaml", "source:", "separator: ' ,  '\nsource:")]);
    run(&scratch, "--keep kept").exits(0);
    let files = walkdir::WalkDir::new(scratch.path("kept")).into_iter().flatten();
    let sources = files.filter(|it| it.file_name() == "main.pebble");
    let text = String::from_iter(sources.flat_map(|it| std::fs::read_to_string(it.path())));
    assert!(text.contains(": int ,  ") && !text.contains(": int, "), "{text}");
}

#[test]
fn a_tab_may_follow_the_number_of_a_case() {
    let run_line = r#"run: $RUN "$OUT" "$@" | tr ' ' '\t'; true"#;
    let scratch = pebble(&[("pebble.yaml", "source:", &format!("{run_line}\nsource:"))]);
    run(&scratch, "--filter shift").exits(0);
}

#[test]
fn a_program_that_is_too_large_to_start_is_split() {
    let limited = |most| {
        let line = format!(
            r#"run: sh -c 'test $(grep -c ^def main.pebble) -le {most} && $RUN "$OUT" $1' sh"#
        );
        run(&pebble(&[("pebble.yaml", "source:", &format!("{line}\nsource:"))]), "--arms runtime")
    };
    limited(1).exits(0);
    limited(0).exits(2).says("did not print `start`").says("main.pebble starts so:\ndef ");
}

#[test]
fn without_means_its_rules_are_failures() {
    let scratch = pebble(&[("pebble.yaml", ", means: a.wrapping_shl(b)", "")]);
    run(&scratch, "--arms runtime").exits(1).says("--compiler 'my language/pebble.yaml'");
    assert_eq!(failures(&scratch), ["shift trap 1"]);
}

#[test]
fn a_change_to_its_folder_alone_fails_even_where_nothing_is_claimed() {
    let fault = ("folder.py", "a << (b & 63)", "a << (b & 127)");
    for means in ["a.wrapping_shl(b)", "agree"] {
        let scratch = pebble(&[fault, ("pebble.yaml", "a.wrapping_shl(b)", means)]);
        run(&scratch, "--filter shift").exits(1);
        assert_eq!(failures(&scratch), ["shift value 1"]);
    }
    let scratch = pebble(&[("pebble.yaml", "a.wrapping_shl(b)", "agree")]);
    run(&scratch, "--filter shift").exits(0).says("`agree`");
}

#[test]
fn a_folder_that_refuses_what_its_backend_computes_is_caught_under_either_rule() {
    let backend = (
        "machine.c",
        "(check_division(a.i, b.i), a.i % b.i)",
        "b.i == -1 ? 0 : (check_division(a.i, b.i), a.i % b.i)",
    );
    for means in ["a - a / b * b", "a % b", "agree"] {
        let scratch = pebble(&[backend, ("pebble.yaml", "a - a / b * b", means)]);
        run(&scratch, "--filter rem --arms runtime,literal").exits(1);
        assert_eq!(failures(&scratch), ["rem trap 1"], "{means}");
    }
}

#[test]
fn the_refused_cases_must_be_exactly_those_that_trap() {
    let unfolded = ("pebble.yaml", "code: ($a % $b)", "code: ($a % opaque($b))");
    let other_reason = ("folder.py", "\"division by zero\"", "\"type mismatch\"");
    for (fault, failed, said) in [
        (unfolded, "rem compile 2", "not refused"),
        (other_reason, "rem compile 1", "type mismatch"),
    ] {
        let scratch = pebble(&[fault]);
        run(&scratch, "--filter rem --arms literal").exits(1).says(said);
        assert_eq!(failures(&scratch), [failed]);
    }
}

#[test]
fn refusals_that_name_no_line_are_found_by_halving() {
    let scratch = pebble(&[("pebble.yaml", "  error: '^main", "  # error: '^main")]);
    run(&scratch, "--filter rem --arms literal").exits(0);
    assert_eq!(scratch.json("out.json")["targets"][0]["traps"], 2);
}

#[test]
fn a_segmentation_fault_never_passes_as_a_predicted_trap() {
    let segfault = ("machine.c", "exit(70);", "*(volatile int *)0 = 0;");
    let any_end = ("pebble.yaml", "exit: 70, ", "");
    let through_a_shell =
        ("pebble.yaml", "source:", "run: sh -c '\"$OUT\" \"$@\"; exit $?' sh\nsource:");
    for edits in [&[segfault, any_end][..], &[segfault, any_end, through_a_shell]] {
        let scratch = pebble(edits);
        run(&scratch, "--filter rem --arms runtime").exits(1);
        assert_eq!(failures(&scratch), ["rem crash 2"]);
    }
    run(&pebble(&[("pebble.yaml", "exit: 70, ", "signal: SIGSEGV, ")]), "")
        .exits(2)
        .says("any other is a crash");
}

#[test]
fn predicted_traps_are_no_crashes_and_reasons_that_were_not_compared_are_said() {
    let scratch = pebble(&[(
        "pebble.yaml",
        "division by zero, reason: divide-by-zero}\n  - {exit",
        "division by zero}\n  - {exit",
    )]);
    scratch.write(
        "set.yaml",
        "tests: [{name: many, inputs: {a: i64}, expr: a / (a ^ a), random: 30}]",
    );
    run(&scratch, "--arms runtime").exits(0).says("the reasons of traps");
    assert_eq!(scratch.json("out.json")["targets"][0]["processes"], 30);
}

#[test]
fn what_a_file_does_not_spell_is_a_counted_skip() {
    let scratch = pebble(&[("pebble.yaml", "  shl:", "  # shl:")]);
    run(&scratch, "--arms runtime").exits(0).says("pebble does not spell `shl` on `i64`");
    assert_eq!(scratch.json("out.json")["totals"]["skipped"], 1);

    let trap = "{name: trap, inputs: {a: i64}, expr: a << 64, over: {a: [1]}}";
    let plain = "{name: plain, inputs: {a: i64}, expr: a, over: {a: [1]}}";
    scratch.write("set.yaml", format!("tests: [{trap}, {plain}]"));
    run(&scratch, "--arms runtime").exits(0);
    assert_eq!(scratch.json("out.json")["totals"]["traps"], 0);

    let scratch = pebble(&[("pebble.yaml", "literal, call, mixed", "literal, mixed")]);
    run(&scratch, "--arms runtime,call").exits(0).says("`arms.call`, which only one arm needs");
}

#[test]
fn a_mistake_in_a_file_is_shown_at_its_place() {
    for (old, new, said) in [
        ("($a / $b)", "($a / $rhs)", "unknown placeholder `rhs`"),
        ("  bit_or:", "  bitor:", "did you mean `bit_or`"),
        ("a.wrapping_add(b)", "a.wraping_add(b)", "wrapping_add"),
        ("{bool: (not", "{boll: (not", "did you mean `bool`"),
        ("    $versions\n", "", "needs `$versions`"),
        ("source:", "extends: pebble.yaml\nsource:", "extends itself"),
    ] {
        run(&pebble(&[("pebble.yaml", old, new)]), "").exits(2).says(said).says("pebble.yaml:");
    }
}

#[test]
fn a_missing_or_broken_compiler_gives_no_verdict() {
    run(&pebble(&[("pebble.yaml", "build: python3", "build: no-such-pebblec")]), "")
        .exits(2)
        .says("`no-such-pebblec` is not on PATH");
    run(&pebble(&[("machine.c", "int main", "int int main")]), "")
        .exits(2)
        .says("even with no case")
        .says("machine.c");
}

/// A compiler whose harness is `script`, for the two cases of `-a` on 1 and 2.
fn scripted(script: &str) -> (Scratch, Finished) {
    let scratch = Scratch::new();
    let file = "
source: unused
build: 'true'
run: sh \"$HERE/harness.sh\"
types: {i8: i8}
values: {load: x}
operators: {neg: -$a}
arms: {runtime: $value}
harness: {code: $versions}
traps: [{exit: 3}]
";
    scratch.write("scripted.yaml", file).write("harness.sh", script);
    scratch.write("set.yaml", "tests: [{name: neg, inputs: {a: i8}, expr: -a, cases: ['1', '2']}]");
    let finished = scratch.run(&format!(
        "matrix set.yaml --compiler scripted.yaml --targets {ARCH} --arms runtime --timeout 4s"
    ));
    (scratch, finished)
}

#[test]
fn output_that_is_absent_repeated_or_cut_short_never_passes() {
    scripted(r"printf 'start\n0 -1\n1 0xfe\nend\n'").1.exits(0);
    for (output, said) in [
        (r"start\n0 -1\n1 -2\n", "cut short"),
        (r"start\n0 -1\n1 -2", "cut short"),
        (r"start\n0 -1\nend\n", "is due"),
        (r"start\n0 -1\n0 -1\n1 -2\nend\n", "is due"),
        (r"start\n1 -2\n0 -1\nend\n", "is due"),
        (r"start\n0 -1\n1 -2\nend\nend\n", "is due"),
        (r"start\n0 -1\n1 0xfffe\nend\n", "no `i8`"),
        (r"start\n0 -1\n1 254\nend\n", "no `i8`"),
        (r"start\n0 -1\n1 trap out of memory\nend\n", "does not list"),
    ] {
        scripted(&format!("printf '{output}'")).1.exits(1).says(said);
    }
    scripted(r"printf 'start\n0 -1\n1 -2\nend\n'; exit 3").1.exits(1).says("exit 3");
    scripted("exit 0").1.exits(2).says("did not print `start`");
    scripted("exit 3").1.exits(2).says("did not print `start`");
    scripted("kill -FPE $$").1.exits(2).says("flush every line");
}

#[test]
fn a_trap_may_follow_a_cases_number_but_not_its_value() {
    let harness = |last: &str| format!(r"printf 'start\n0 -1\n{last}'; exit 3");
    // The case is claimed to give a value, so either fails: as a trap, or as a crash.
    scripted(&harness("1 ")).1.exits(1).says("(trap)");
    scripted(&harness("1 -2")).1.exits(1).says("(crash)");
}

#[test]
fn doctor_tries_a_compiler_file() {
    let doctor = format!("doctor --compiler 'my language/pebble.yaml' --targets {ARCH}");
    pebble(&[]).run(&doctor).exits(0);
    pebble(&[("machine.c", "a.i / b.i", "a.i * b.i")]).run(&doctor).exits(2).says("broken");
}

#[test]
fn a_case_that_hangs_times_out_and_the_next_still_runs() {
    let (_scratch, run) = scripted(r#"echo start; [ "$1" = 1 ] || sleep 20; printf '1 -2\nend\n'"#);
    run.exits(1).says("timeout").says("1 failed");
}

#[test]
fn a_harness_that_runs_on_the_host_never_passes_for_a_target() {
    let matrix = "matrix set.yaml --targets s390x --arms runtime --compiler";
    let (scratch, _) = scripted(r"printf 'start\n0 -1\n1 -2\nend\n'");
    scratch.run(&format!("{matrix} scripted.yaml")).exits(2).says("host's results for s390x");
    pebble(&[("pebble.yaml", "source:", "run: $RUN \"$OUT\"\nsource:")])
        .run(&format!("{matrix} 'my language/pebble.yaml'"))
        .exits(0)
        .omits("ran code of");

    // To name `$RUN` or the target is not to start anything there.
    let line = "extends: scripted.yaml\nrun: sh \"$HERE/harness.sh\" $ARCH $RUN";
    scratch.write("named.yaml", line).run(&format!("{matrix} named.yaml")).exits(2);
    scratch.write("trusted.yaml", format!("{line}\ntrust: It asks a board."));
    scratch.run(&format!("{matrix} trusted.yaml")).exits(0).says("of s390x: It asks a board.");
}

#[test]
fn a_harness_of_the_hosts_own_compiler_never_passes_for_a_target_that_runs_natively() {
    let scratch = pebble(&[("pebble.yaml", "$CC -static", "cc -static")]);
    for target in ["i686", "x86_64-musl", "aarch64-musl"] {
        let options = "--arms runtime --compiler 'my language/pebble.yaml'";
        scratch.run(&format!("matrix set.yaml --targets {target} {options}")).exits(2);
    }
}

#[test]
fn a_variable_is_read_as_its_template_says() {
    let mut file = include_str!("../../../targets/compilers/c.yaml").to_owned();
    for (plain, marked) in [
        ("values:\n", "values:\n  variable: x$name\n"),
        ("let: $shape $name", "let: $shape x$name"),
        ("assign: $name", "assign: x$name"),
        ("parameter: $shape $name", "parameter: $shape x$name"),
        ("$array", "x$array"),
        ("$slice", "x$slice"),
        ("\nopt:", "\nrun: LC_ALL=C $RUN \"$OUT\"\nopt:"),
    ] {
        assert!(file.contains(plain), "{plain}");
        file = file.replace(plain, marked);
    }
    let scratch = Scratch::new();
    let options = "--compiler marked.yaml --targets aarch64 --opt none --arms runtime,literal";
    scratch.write("marked.yaml", file).run(&format!("fuzz --count 60 {options}")).exits(0);
}
