//! A known difference or a baseline covers only what it names.

use crate::support::{Finished, Scratch};

/// A set of one program that prints its first word on x86_64 and its second elsewhere, with a
/// line for each comma. `keys` are more of its entry.
fn saying(scratch: &Scratch, words: &str, keys: &str) {
    let main = "#include <stdio.h>\nint main(int argc, char **argv) { volatile char sign = 200;
        for (char *p = argv[sign < 0 ? 1 : 2]; *p; p++) putchar(*p == ',' ? '\\n' : *p); }";
    let lines = r#"name: p, build: '$CC say.c -o "$OUT"', run: '$RUN "$OUT" $(cat words)'"#;
    scratch.write("set/say.c", main).write("set/words", words);
    scratch.write("set/s.yaml", format!("programs: [{{{lines}, {keys}}}]"));
}

fn matrix(scratch: &Scratch, words: &str, keys: &str, options: &str) -> Finished {
    saying(scratch, words, keys);
    scratch.run(&format!("matrix set/s.yaml {options}"))
}

/// Compares plain outputs, named `a`, `b` and so on, under an entry that by default is for `a`.
fn known(outputs: &str, entry: &str) -> Finished {
    let scratch = Scratch::new();
    let mut names = String::new();
    for (name, text) in ('a'..).zip(outputs.split(' ')) {
        scratch.write(&name.to_string(), text.replace(',', "\n"));
        names += &format!(" {name}");
    }
    let targets = if entry.contains("targets") { "" } else { "targets: a," };
    scratch.write("k.yaml", format!("captured: {{output: [{{{targets} why: w, {entry}}}]}}"));
    scratch.run(&format!("compare{names} --known k.yaml"))
}

/// The line that a message offers for an entry.
fn offered(finished: &Finished) -> String {
    let (_, rest) = finished.exits(2).stdout.split_once("add this line to the entry: ").unwrap();
    rest.lines().next().unwrap().to_owned()
}

#[test]
fn the_side_that_an_entry_does_not_excuse_is_still_checked() {
    for (outputs, changed, entry) in [
        ("x=1, x=2,", "x=1, x=3,", "cases: [x], got: 1"),
        ("x=1, x=it's,", "x=1, y=1,", "got: 1"),
        ("x=1,y=1, y=1,", "x=1,y=1, x=2,y=1,", "got: 1"),
        ("x=1, x=x=2,", "x=1, x=2,", "cases: [x], got: 1"),
        ("x=1,y=1, x=2,y=3,", "x=1,y=1, x=3,y=2,", "kind: value, count: 2"),
        ("x=1, x=2,", "x=1, x=3,", "targets: [a, b], kind: value, count: 1"),
    ] {
        let entry = format!("{entry}, {}", offered(&known(outputs, entry)));
        known(outputs, &entry).exits(0);
        known(changed, &entry).exits(1);
    }
    assert_eq!(offered(&known("x=1, x=2,", "got: 1")), "others: '2'");
    known("x=1, x=3,", "got: 1, others: 2").says("the other side now has `others: '3'`");
}

#[test]
fn a_third_target_or_a_claim_checks_the_other_side() {
    known("x=1, x=2, x=2,", "got: 1").exits(0);
    known("x=1, x=2, x=3,", "got: 1").exits(1);
    known("x=1, x=3, x=3,", "got: 1, others: 2").exits(1);
    let keys = "claim: echo x=2, known: [{targets: x86_64, got: 1, why: w}]";
    matrix(&Scratch::new(), "x=1, x=2,", keys, "").exits(0);
}

#[test]
fn an_entry_excuses_a_line_as_often_as_it_says() {
    let (once, twice) = ("x=0,x=1,y=1, x=1,x=1,y=1,", "x=0,x=0,y=1, x=1,x=1,y=1,");
    for cases in ["", "cases: [x],", "cases: [x, y],"] {
        let entry = format!("{cases} got: 0, others: 1");
        known(once, &entry).exits(0);
        known(twice, &entry).exits(1).says("add `count: 2`");
        known(twice, &format!("{entry}, count: 2")).exits(0);
        known(once, &format!("{entry}, count: 2")).exits(1);
    }
    known("x=0,y=0, x=1,y=1,", "cases: [x, y], got: 0, others: 1").exits(0);
}

#[test]
fn a_line_that_agrees_does_not_disturb_an_entry() {
    let entry = "cases: [line 1], got: bad, others: ok";
    known("bad,last, ok,last,", entry).exits(0);
    known("new,bad,last, new,ok,last,", entry).exits(0);
    known("new,bad,bad, new,ok,ok,", entry).exits(1);
    // With no text to know it by, a line is known by its number alone.
    known("new,bad, new,ok, new,ok,", "cases: [line 1], kind: value, count: 1").exits(1);
}

#[test]
fn a_baseline_excuses_each_line_as_often_as_it_differed_wherever_it_stands() {
    let scratch = Scratch::new();
    let run = |words, options| matrix(&scratch, words, "", options);
    run("ok=1,ok=1,ok=1,good, ok=0,ok=0,ok=1,bad,", "--record b.rec").exits(1);
    let again = |words| run(words, "--baseline b.rec");
    again("new,ok=1,ok=1,ok=1,good, new,ok=0,ok=0,ok=1,bad,").exits(0).says("3 known");
    again("ok=1,ok=1,ok=1,good, ok=0,ok=0,ok=0,bad,").exits(1).says("1 failed, 3 known");
    again("ok=1,ok=1,good,good, ok=0,ok=0,bad,bad,").exits(1);
    again("ok=2,ok=1,ok=1,good, ok=0,ok=0,ok=1,bad,").exits(1);
    again("ok=1,good, ok=1,bad,").exits(0).says("fixed since the baseline: s::p, 2 cases");
}

#[test]
fn a_pattern_cuts_no_value_and_the_report_counts_what_it_leaves_out() {
    let (scratch, keys) = (Scratch::new(), "lines: 'x=0x[0-9a-f]+'");
    matrix(&scratch, "x=0x3F0, x=0x3F1,", keys, "").exits(1);
    let run = matrix(&scratch, "a,b,x=0x1;y=1, c,d,x=0x1;y=2,", keys, "");
    run.exits(0).says("2 lines, and a part of 1 more, of s::p that `lines` left out");
}

#[test]
fn a_program_of_which_nothing_was_compared_has_no_verdict_beside_tests_that_pass() {
    let scratch = Scratch::new();
    scratch.write("e.yaml", "tests: [{name: e, expr: '1'}]");
    let alone = "one output and no claim, so nothing was compared";
    matrix(&scratch, "x=1, x=1,", "", "e.yaml --targets x86_64").exits(2).says(alone);
    matrix(&scratch, "x=1, x=1,", "claim: echo x=1", "e.yaml --targets x86_64").exits(0);
    let crash = "known: [{targets: aarch64, kind: crash, count: 1, why: w}]";
    matrix(&scratch, "x=1,", crash, "e.yaml").exits(2).says(alone);

    scratch.write("set/say.c", "not C");
    scratch.run("matrix set/s.yaml e.yaml --record b.rec").exits(1);
    scratch
        .run("matrix set/s.yaml e.yaml --baseline b.rec --no-known")
        .exits(2)
        .says("no result on any");
}

#[test]
fn compare_has_no_verdict_on_a_program_that_it_did_not_compare() {
    let scratch = Scratch::new();
    scratch.write("e.yaml", "tests: [{name: e, expr: '1'}]");
    let record = |keys: &str, target, file| {
        let options = format!("e.yaml --targets {target} --record {file}");
        let run = matrix(&scratch, "x=1.0, x=1.1,", keys, &options);
        assert_eq!(run.exits(0).stdout.contains("output recorded"), !keys.contains("claim"));
    };
    record("tolerance: {absolute: 1}", "x86_64", "loose.rec");
    record("", "aarch64", "strict.rec");
    record("env: {A: 1}", "aarch64", "other.rec");
    scratch.run("compare loose.rec").exits(2).says("one output and no claim");
    scratch.run("compare loose.rec other.rec").exits(2).says("other.rec has it with other");
    scratch.run("compare loose.rec strict.rec").exits(2).says("a tolerance that not every");
    scratch.run("compare strict.rec loose.rec").exits(1);
    record("", "aarch64", "again.rec");
    scratch.run("compare strict.rec again.rec").exits(0).says("any target but aarch64");

    record("claim: echo x=1.1", "aarch64", "right.rec");
    let options = "--targets aarch64 --record wrong.rec";
    matrix(&scratch, "x=1.0, x=1.1,", "claim: echo x=2", options).exits(1);
    scratch.run("compare right.rec wrong.rec").exits(2).says("its claim printed other lines");
}

#[test]
fn a_recorded_shard_may_be_empty_and_all_of_them_may_not() {
    let scratch = Scratch::new();
    scratch.write("e.yaml", "tests: [{name: e, expr: '1'}]");
    let shard =
        |k| scratch.run(&format!("matrix e.yaml --targets x86_64 --shard {k}/2 --record {k}.rec"));
    shard(1).exits(0);
    shard(2).exits(0).says("this shard is empty");
    scratch.run("compare 1.rec 2.rec").exits(0).says("1 case").omits("more shards");

    let function =
        "function %f() -> i8 {\nblock0:\nv0 = iconst.i8 1\nreturn v0\n}\n; run: %f() == 1";
    scratch.write("f.clif", format!("test run\ntarget aarch64\n{function}\n"));
    for k in [1, 2] {
        scratch
            .run(&format!("matrix f.clif --targets x86_64 --shard {k}/2 --record {k}.rec"))
            .exits(0);
    }
    scratch.run("compare 1.rec 2.rec").exits(2).says("no case ran on x86_64");
}
