//! Program sets whose shell lines would hide a failure, or hand one run the files of another.

use crate::programs::{entry, failures, matrix, program};
use crate::support::{Scratch, command, start};
use serde_json::json;
use std::env::consts::ARCH;

#[test]
fn neither_a_pipe_nor_a_later_line_hides_how_the_program_ended() {
    let main = r#"puts("a=1"); fflush(stdout); if (ARM) abort();"#;
    for run in ["run: $RUN $OUT | sort", r#"run: "$RUN $OUT\necho b=1""#] {
        let scratch = program(main, &[run]);
        matrix(&scratch, "").exits(1).says("SIGABRT");
        assert_eq!(failures(&scratch), json!([["crash", ["aarch64"], 1]]));
    }
    let main = r#"puts("a=1"); return 3;"#;
    matrix(&program(main, &["run: $RUN $OUT | sort"]), "").exits(1).says("exit 3");
    matrix(&program(main, &["run: $RUN $OUT | sort", "exit: 3"]), "").exits(0);
}

#[test]
fn a_line_may_handle_a_status_itself_or_stop_reading() {
    matrix(&program("return 3;", &["run: $RUN $OUT; echo status=$?"]), "").exits(0);
    matrix(&program(r#"for (;;) puts("a=1");"#, &["run: $RUN $OUT | head -2"]), "").exits(0);
}

#[test]
fn a_build_of_several_lines_stops_before_it_reuses_another_s_binary() {
    let scratch = program("\n#if N == 2\n#error not ported\n#endif\nputs(\"a=1\");", &[]);
    entry(&scratch, &[r#"build: "$CC -DN=$N p.c -o p\ncp p $OUT""#, "for: {N: [1, 2]}"]);
    matrix(&scratch, &format!("--targets {ARCH} --jobs 1")).exits(1).says("#error not ported");
}

#[test]
fn make_builds_afresh_when_a_script_calls_it() {
    let scratch = program(r#"printf("n=%d\n", N);"#, &[]);
    scratch.write("set/Makefile", "p: p.c\n\t$(CC) -DN=$(N) p.c -o p\n");
    scratch.script("set/build.sh", "make && cp p \"$OUT\"");
    entry(&scratch, &["build: ./build.sh", "for: {N: [1, 2]}"]);
    matrix(&scratch, &format!("--targets {ARCH}")).exits(1).says("(value)");
}

#[test]
fn a_program_finds_what_its_own_build_left_in_the_set_s_folder() {
    let main = r#"usleep(300000); printf("n=%c\n", fgetc(fopen(LEFT, "r")));"#;
    let scratch = program(main, &[]);
    let build = r#"build: echo $N >left && $CC -DLEFT=\"$PWD/left\" p.c -o "$OUT""#;
    entry(&scratch, &[build, "for: {N: [1, 2]}"]);
    matrix(&scratch, &format!("--targets {ARCH} --jobs 2")).exits(1);
    assert_eq!(failures(&scratch), json!([["value", [ARCH], 1]]));
}

#[test]
fn a_helper_in_the_set_s_folder_starts_while_other_runs_get_their_copies() {
    let scratch = Scratch::new();
    // So long that a copy is under way at most times.
    scratch.write("set/tool", format!("#!/bin/sh\necho a=1; exit\n{}", "#".repeat(7 << 20)));
    scratch.script("set/p", "chmod +x tool; exec ./tool");
    let entry = |n| format!("  - {{name: p{n}, build: cp p $OUT, for: {{N: [1, 2, 3, 4]}}}}\n");
    scratch.write("set/s.yaml", format!("programs:\n{}", String::from_iter((0..60).map(entry))));
    matrix(&scratch, &format!("--targets {ARCH} --jobs 16")).exits(0);
}

#[test]
fn writing_to_what_all_copies_share_is_no_verdict_until_it_is_listed() {
    let main = r#"FILE *f = fopen(NAME, argc > 1 ? "r" : "a+"); if (argc == 1) fputc('x', f); puts("a=1");"#;
    for (name, listed, size) in [("big.bin", "big.bin", 9 << 20), (".cache/table", ".cache", 1)] {
        let main = main.replace("NAME", &format!("{name:?}"));
        let run = |keys: &[&str]| {
            let scratch = program(&main, keys);
            scratch.write(&format!("set/{name}"), vec![0; size]);
            matrix(&scratch, "")
        };
        run(&[]).exits(2).says(&format!("{name} changed while")).says("`files`");
        run(&[&format!("files: [{listed}]")]).exits(0);
        run(&["args: [only-reads]"]).exits(0);
    }
}

#[test]
fn an_interrupt_puts_back_the_file_that_had_an_output_s_name() {
    let scratch = Scratch::new();
    let run = "echo theirs > result; kill -INT $(cat pid); sleep 100";
    scratch
        .write("set/result", "mine")
        .write("set/set.yaml", format!("programs: [{{name: p, run: '{run}', outputs: [result]}}]"));
    scratch.script(
        "start",
        &format!(
            "echo $$ > set/pid; exec '{}' matrix set --targets x86_64",
            env!("CARGO_BIN_EXE_runner")
        ),
    );
    let status = start(command("sh").arg("start").current_dir(scratch.path("."))).wait().unwrap();
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&status), Some(libc::SIGINT));
    assert_eq!(scratch.read("set/result"), "mine");
}
