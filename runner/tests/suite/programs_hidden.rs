//! Agreement counts for nothing where a program's output differs and the line loses it.

use crate::programs::program;
use crate::programs_evidence::{BUILD, PRINTS, run_line, with};
use crate::support::Scratch;

/// It differs when it has an argument, and writes to the file that a second one names.
const DIFFERS: &str =
    r#"fprintf(argc > 2 ? fopen(argv[2], "w") : stdout, "n=7\nr=%d\n", argc > 1 && ARM);"#;
const IN_VAIN: &str =
    "differs between x86_64 and aarch64, and nothing that is compared depends on it";

#[test]
fn a_result_that_the_line_loses_leaves_no_verdict() {
    let scratch = program(DIFFERS, &[]);
    scratch.write("set/old", "n=7\nr=0\n");
    for script in [
        "[ \"$($OUT x)\" = 42 ]; $OUT",
        "$OUT x | grep -c absent; $OUT",
        "$OUT x | wc -l",
        "$OUT x >new; $OUT; cat old",
        "$OUT x new; $OUT; cat old",
        "$OUT x >r; $OUT >r; cat r",
        "$OUT x >>r; $OUT >>r; tail -n 2 r",
        "$OUT x >got; cp got want; diff got want; echo 1 passed",
        "t=$(mktemp); $OUT x $t; cat $t >/dev/null; rm $t; $OUT",
        "$OUT x | python3 -c 'import sys; print(dict(it.split(\"=\") for it in sys.stdin).get(\"R\", 0))'",
        "$OUT y | grep n=; $OUT x | cat >/dev/null",
    ] {
        run_line(scratch.write("set/all.sh", script), "sh all.sh", &[]).exits(2).says(IN_VAIN);
    }
    run_line(&scratch, "$OUT x >new; $OUT; cat old", &["lines: r=."]).exits(2).says(IN_VAIN);
    run_line(&scratch, "$OUT x >r; $OUT >r", &["outputs: [r]"])
        .exits(2)
        .says("`$OUT x` writes to r");
    run_line(&scratch, "$OUT x >new; cat old", &["silent: true"]).exits(0);
}

#[test]
fn a_file_that_is_overwritten_is_missed_beside_what_is_printed() {
    let main = r#"puts("step=1"); fprintf(fopen("r", "w"), "%d", argc > 1 && ARM);"#;
    let scratch = program(main, &[]);
    run_line(&scratch, "$OUT x; $OUT", &["outputs: [r]"]).exits(2).says(IN_VAIN);
    run_line(&scratch, "$OUT x; $OUT", &[]).exits(0).says("wrote to r;");
}

#[test]
fn a_filter_may_choose_what_counts() {
    let scratch = program(DIFFERS, &[]);
    for (line, more) in [
        ("$OUT x | grep n=", "# none"),
        ("$OUT x r; head -1 r", "# none"),
        (
            "$OUT x | awk -F= '{ sum += $2 } END { print (sum < 9 ? \"1 passed\" : \"1 failed\") }'",
            "# none",
        ),
        ("$OUT x >/dev/null; $OUT", "# none"),
        ("$OUT x y | cat; $OUT", "silent: true"),
        ("$OUT x | sed s/^/1:/; $OUT | sed s/n/m/", "lines: m=."),
        ("$OUT x | grep n=", "in_place: true"),
    ] {
        run_line(&scratch, line, &[more]).exits(0);
    }
}

#[test]
fn a_log_may_hold_the_target_s_name_a_time_or_chance() {
    let main = r#"if (argc > 1) printf("%s, %s: took %d ms, pid %d\n", ARM ? "arm64" : "amd64", ARM ? "NEON" : "AVX2", ARM, getpid()); else puts("a=1");"#;
    run_line(&program(main, &[]), "$OUT x >log; $OUT", &[]).exits(0);
}

#[test]
fn nothing_garbled_is_left_outside_the_copy() {
    let scratch = program(DIFFERS, &[]);
    let history = scratch.path("history").display().to_string();
    run_line(&scratch, &format!("$OUT x | tee -a {history} | grep n="), &[]).exits(0);
    assert_eq!(
        scratch.read("history").matches("n=7").count(),
        scratch.read("history").lines().count() / 2
    );
    run_line(&scratch, "$OUT x >new; echo 1", &["in_place: true"]).exits(2);
    run_line(&scratch, "$OUT x | tee new | wc -c", &["in_place: true"]).exits(2).says(IN_VAIN);
    assert!(scratch.read("set/new").starts_with("n=7"));
}

#[test]
fn a_result_may_go_through_a_named_pipe() {
    let scratch = program(DIFFERS, &[]);
    // The reader prints only once the program has ended.
    let line = "mkfifo f; $OUT x f & r=$(cat f); wait $!; echo \"$r\"";
    run_line(&scratch, line, &[]).exits(1).says("output line 2");
    run_line(&scratch, line, &["lines: n=7"]).exits(0);
}

#[test]
fn records_of_one_target_each_show_what_one_run_would() {
    let scratch = program(DIFFERS, &[]);
    let compare = |scratch: &Scratch, keys: &[&str]| {
        for target in ["x86_64", "aarch64"] {
            with(
                scratch,
                &[&[BUILD], keys].concat(),
                &format!("--targets {target} --record {target}.rec"),
            );
        }
        scratch.run("compare x86_64.rec aarch64.rec")
    };
    compare(&scratch, &["run: $OUT x | wc -l"]).exits(2).says(IN_VAIN);
    compare(&scratch, &["run: $OUT | wc -l"]).exits(0);
    compare(&scratch, &["run: $OUT x | grep n="]).exits(0);
    let scratch = program(r#"puts("a=1"); return ARM;"#, &[]);
    compare(&scratch, &["run: $OUT || true", "handled: [1]"]).exits(2).says("exit 1 on aarch64");
}

#[test]
fn a_known_difference_does_not_excuse_a_hidden_one() {
    let known = "known: [{targets: aarch64, cases: [r], got: '1', others: '0', why: so}]";
    let scratch = program(DIFFERS, &[]);
    run_line(&scratch, "$OUT x | sort", &[known]).exits(0);
    run_line(&scratch, "$OUT x; $OUT y | wc -l", &[known]).exits(2).says(IN_VAIN);
}

#[test]
fn the_report_names_what_a_line_leaves_out_or_finds_there() {
    let scratch = program(DIFFERS, &[]);
    run_line(&scratch, "$OUT x | grep n=", &[]).exits(0).says("part of what `$OUT x` prints");
    run_line(scratch.write("set/old", "1"), "$OUT; cat old", &[])
        .exits(0)
        .says("old, which s::p prints");
}

#[test]
fn a_word_a_label_or_an_empty_file_stands_for_no_result() {
    let scratch = program(r#"puts("done"); fprintf(fopen("r", "w"), "%d\n", ARM);"#, &[]);
    run_line(&scratch, "$OUT; wc -l r", &[]).exits(2).says(IN_VAIN);
    let scratch = program(r#"printf("checksum is %d\n", ARM);"#, &[]);
    run_line(&scratch, "$OUT", &["lines: checksum"]).exits(2).says("match the value too");
    run_line(
        &scratch,
        "$OUT",
        &["tolerance: {relative: 1e9}", "lines: '[a-z]+ is'", "silent: true"],
    )
    .says("Is a minus missing?");
    run_line(&scratch, "$OUT >log; grep -q checksum log && echo ok", &[]).exits(0);
    run_line(&program(PRINTS, &[]), "$OUT; touch r", &["outputs: [r]"])
        .exits(2)
        .says("but it is empty");
}

#[test]
fn a_file_that_a_filter_overwrites_is_lost() {
    let scratch = program(DIFFERS, &[]);
    run_line(&scratch, "$OUT x r; $OUT | tee r", &["outputs: [r]"]).exits(2).says(IN_VAIN);
    run_line(&scratch, "$OUT >r; sort -o r r", &["outputs: [r]"]).exits(0);
}

#[test]
fn a_difference_is_found_however_much_comes_before_it() {
    let main = r#"for (int n = atoi(argv[1]); n--;) puts("n=1234567"); printf("r=%d\n", argc > 2 && ARM);"#;
    let scratch = program(main, &[]);
    run_line(&scratch, "$OUT 20000 x | wc -l", &[]).exits(2).says(IN_VAIN);
    run_line(&scratch, "$OUT 500000 x | wc -l", &[]).exits(2).says("so long that it may differ");
    run_line(&scratch, "$OUT 500000 | cksum", &[]).exits(0);
}

#[test]
fn a_comparison_that_goes_by_size_alone_has_failed() {
    let scratch = program(PRINTS, &[]);
    scratch.write("set/want", "other and longer text\n");
    scratch.write("set/Makefile", "check:\n\t$(OUT) | tee got\n\t-diff -q got want\n");
    run_line(&scratch, "make -s", &[]).exits(1).says("`diff`");
}
