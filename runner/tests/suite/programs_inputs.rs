//! What a set gives its lines has to reach something: options, variables, arguments and input.

use crate::programs::program;
use crate::programs_evidence::{BUILD, PRINTS, run_line, with};

#[test]
fn an_option_under_for_must_reach_some_process() {
    let scratch = program(PRINTS, &[]);
    let run = |build| with(&scratch, &[build, "for: {OPT: [-O0, -O2]}"], "--targets aarch64");
    run("build: $CC $OPTS p.c -o $OUT").exits(2).says("gives to `OPT`");
    run("build: $CC $OPT -O1 p.c -o $OUT").exits(2).says("gives to `OPT`");
    run("build: $CC $OPT p.c -o $OUT").exits(0);
}

#[test]
fn something_must_read_each_variable_under_for() {
    let scratch = program(r#"printf("a=%d\n", !getenv("STYLE"));"#, &[]);
    scratch.write("set/Makefile", "p:\n\t$(CC) -DKIND=$(KIND) p.c -o $(OUT)\n");
    let run = |build, values| with(&scratch, &[build, values], "--targets aarch64");
    run(BUILD, "for: {PROFILE: [dev, release]}").exits(2).says("reads `PROFILE`");
    run("build: $CC -DSEED=$SEDE+0 p.c -o $OUT", "for: {SEED: [1, 2]}").exits(2).says("`$SEDE`");
    run("build: make KINDS=$STYLE KIND=int", "for: {STYLE: [old, new]}")
        .exits(2)
        .says("same programs");
    run("build: make", "for: {KIND: [int, long]}").exits(0);
    for values in ["STYLE: [old, new]", "LC_ALL: [C, POSIX]", "ROUND: [1, 2]"] {
        with(&scratch, &[BUILD, &format!("for: {{{values}}}")], "--targets aarch64").exits(0);
    }
}

#[test]
fn an_option_that_only_cmake_s_own_trials_get_had_no_effect() {
    let scratch = program(PRINTS, &[]);
    let keys = [
        "build: cmake -B b && cmake --build b && cp b/p $OUT",
        "for: {CFLAGS: [-ffast-math, -fno-fast-math]}",
    ];
    for (flags, code) in [("-O2", 2), ("${CMAKE_C_FLAGS} -O2", 0)] {
        let lists = format!(
            "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nset(CMAKE_C_FLAGS \"{flags}\")\nadd_executable(p p.c)"
        );
        with(scratch.write("set/CMakeLists.txt", lists), &keys, "--targets x86_64").exits(code);
    }
}

#[test]
fn a_variable_that_is_misspelt_or_set_again_had_no_effect() {
    let scratch = program(r#"printf("a=%d\n", !getenv("SEED") > 9);"#, &[]);
    let run =
        |script, values| run_line(scratch.write("set/all.sh", script), "sh all.sh", &[values]);
    run("SEED=1; $OUT", "for: {SEED: [1, 2]}").exits(2).says("sets or clears `SEED` itself");
    run("SEED=${SEED:-1}0; $OUT", "for: {SEED: [1, 2]}").exits(0);
    run("$OUT", "for: {SEDE: [1, 2]}").exits(2).says("A program has `SEED`");
    run("$OUT", "for: {LEVEL: [0, 3]}").exits(2).says("reads `LEVEL`");
}

#[test]
fn a_variable_of_one_cargo_profile_has_no_effect_on_another() {
    let scratch = program(PRINTS, &[]);
    scratch.write("set/Cargo.toml", "[package]\nname = 'p'\nedition = '2021'");
    scratch.write("set/src/main.rs", r#"fn main() { println!("a=1") }"#);
    for (option, code) in [("", 2), ("--release", 0)] {
        let run = format!("run: cargo run -q --target $TRIPLE {option}");
        let keys = [&*run, "for: {CARGO_PROFILE_RELEASE_OPT_LEVEL: [0, 1]}"];
        with(&scratch, &keys, "--targets x86_64").exits(code);
    }
}

#[test]
fn arguments_must_reach_a_program() {
    let scratch = program(PRINTS, &[]);
    scratch.write("set/deaf.sh", "$OUT").write("set/all.sh", "[ \"$1\" = full ] && $OUT");
    scratch.write("set/Makefile", "full:\n\t@$(OUT)\n");
    for line in ["$OUT; echo", "$OUT # all of it", "$OUT | tee log", "$OUT && rm -f", "sh deaf.sh"]
    {
        run_line(&scratch, line, &["args: [full]"]).exits(2).says("its `args` follow");
    }
    for line in
        ["$OUT", "$OUT\n", "timeout 60 $RUN $OUT", "sh all.sh", "make", "$OUT \"$@\" | sort"]
    {
        run_line(&scratch, line, &["args: [full]"]).exits(0);
    }
}

#[test]
fn standard_input_must_reach_a_program() {
    let scratch = program(PRINTS, &[]);
    for line in ["$OUT & wait", "echo x | xargs $OUT"] {
        run_line(&scratch, line, &["stdin_text: '7'"]).exits(2).says("standard input reached no");
    }
    for line in ["$OUT", "sort | $OUT", "xargs $OUT", "cat >in; $OUT <in"] {
        run_line(&scratch, line, &["stdin_text: '7'"]).exits(0);
    }
}

#[test]
fn a_script_must_take_every_argument() {
    let scratch = program(PRINTS, &[]);
    scratch.write("set/first.sh", "$OUT $1").write("set/both.sh", "$OUT $1 ${2:-}");
    let run = |line| run_line(&scratch, line, &["args: [quiet, full]"]);
    for line in ["sh first.sh", "sh -o errexit first.sh", r#"sh -c '$OUT "$@"'"#] {
        run(line).exits(2).says("not all of them");
    }
    run("$OUT $1").exits(2).says("only some of its `args`");
    run("$OUT | awk '{ print $1 }' /dev/stdin; true").exits(2).says("its `args` follow");
    for line in [
        "$OUT $2 $1",
        "echo \"it's\"; $OUT \"$@\"; echo \"it's\"",
        "sh -e both.sh",
        r#"sh -c '$OUT "$@"' sh"#,
        "sh -ec '$OUT $0 $1'",
    ] {
        run(line).exits(0);
    }
}

#[test]
fn a_variable_under_env_must_arrive_where_a_program_reads_it() {
    let scratch = program(r#"printf("a=%d\n", !getenv("LEVEL") > 9);"#, &[]);
    let run = |script, env| run_line(scratch.write("set/all.sh", script), "sh all.sh", &[env]);
    for script in ["LEVEL=1; $OUT", "env -u LEVEL $OUT"] {
        run(script, "env: {LEVEL: 5}").exits(2).says("no program gets that value");
    }
    run("$OUT", "env: {LEVELS: 5}").exits(2).says("A program has `LEVEL`");
    run("$OUT '$LEVEL'", "env: {LEVEL: 5}").exits(2).says("`$LEVEL` as it stands");
    for script in ["$OUT", "LEVEL=$((LEVEL * 2)); $OUT", "LEVEL=1 $OUT; $OUT"] {
        run(script, "env: {LEVEL: 5, TZ: UTC, UNUSED: 1}").exits(0);
    }
}

#[test]
fn flags_under_env_must_reach_a_compiler() {
    let scratch = program(PRINTS, &[]);
    let run = |assignment, env| {
        let makefile = format!("CFLAGS {assignment} -O2\np:\n\t$(CC) $(CFLAGS) p.c -o $(OUT)\n");
        with(scratch.write("set/Makefile", makefile), &["build: make", env], "")
    };
    run("=", "env: {CFLAGS: -O2 -ffast-math}").exits(2).says("`-ffast-math`, which its `env`");
    run("+=", "env: {CXXFLAGS: -ffast-math}").exits(2).says("reached no compiler");
    run("+=", "env: {CFLAGS: -O1}").exits(2).says("a later option overrode it");
    run("+=", "env: {CFLAGS: -O2 -ffast-math, CXXFLAGS: -fno-rtti}").exits(0);
}

#[test]
fn a_macro_that_no_source_tests_makes_no_variant() {
    let scratch = program(&format!("\n#ifdef USE_FAST\n#endif\n{PRINTS}"), &[]);
    let run = |values| with(&scratch, &["build: $CC -D$MODE p.c -o $OUT", values], "");
    run("for: {MODE: [USE_SLOW, USEFAST]}").exits(2).says("the spelling of any macro");
    run("for: {MODE: [USE_SLOW, USE_FAST]}").exits(0);
}

#[test]
fn a_command_that_yaml_joins_to_the_one_before_never_ran() {
    let scratch = program(PRINTS, &[]);
    let run = |key| with(&scratch, &[BUILD, key, "  $RUN $OUT", "  $RUN $OUT second"], "");
    run("run: >").exits(2).says("write `run: |`");
    run("run: |").exits(0);

    let run = |line| run_line(&scratch, &format!("cp $OUT a; $CC -O1 p.c -o b; {line}"), &[]);
    run("./a ./b").exits(2).says("`a` got `b` as an argument");
    run("./a || ./b").exits(0).says("b, which s::p builds and never runs");
    run("./b; ./a ./b").exits(0).omits("never runs");
}

#[test]
fn a_script_that_its_shell_gives_up_on_has_failed() {
    let scratch = program(PRINTS, &[]);
    for (line, script) in [
        ("sh all.sh", "set -u; trap 'exit 0' EXIT; $OUT; $OUT $SIZE"),
        ("bash all.sh", "$OUT\nfor n in 08; do $OUT $((n + 1)); done\necho end"),
    ] {
        run_line(scratch.write("set/all.sh", script), line, &[]).exits(1).says("all.sh: ");
    }
    let script = "$OUT; echo 'input.txt: 3: syntax error' >&2";
    run_line(scratch.write("set/all.sh", script), "sh all.sh", &[]).exits(0);
}

#[test]
fn a_function_or_a_message_does_not_take_a_scripts_arguments() {
    let scratch = program(PRINTS, &[]);
    let run = |rest| {
        let script =
            format!("go() {{\n  ${{OUT}} \"$@\"\n}}\n# takes $1\necho \"with $*\"\n{rest}\n");
        run_line(scratch.write("set/all.sh", script), "sh all.sh", &["args: [full]"])
    };
    run("go").exits(2).says("not all of them");
    for rest in ["go \"$@\"", "echo $1 | xargs $OUT"] {
        run(rest).exits(0);
    }
}

#[test]
fn a_variable_that_a_makefile_or_a_script_fixes_had_no_effect_however_short_its_name() {
    let scratch = program(r#"printf("a=%d\n", N > 999);"#, &[]);
    let run = |assignment, key| {
        let makefile = format!("N {assignment} 1\np:\n\t$(CC) -DN=$(N) p.c -o $(OUT)\n");
        with(
            scratch.write("set/Makefile", makefile),
            &["build: make", key],
            "--targets x86_64,aarch64",
        )
    };
    for key in ["env: {N: 200}", "for: {N: [7, 200]}"] {
        run("=", key).exits(2);
        run("?=", key).exits(0);
    }

    let scratch = program(r#"printf("a=%d\n", !getenv("N") > 9);"#, &[]);
    let run = |script| run_line(scratch.write("set/all.sh", script), "sh all.sh", &["env: {N: 5}"]);
    for script in ["env -u N $OUT", "N=1\n$OUT $N"] {
        run(script).exits(2).says("no program gets that value");
    }
    run("$OUT $N\nN=1\n$OUT $N").exits(0);
}

#[test]
fn a_level_of_optimisation_under_env_must_hold_where_a_source_is_compiled() {
    let scratch = program(PRINTS, &[]);
    let run = |build| with(&scratch, &[build, "env: {CFLAGS: -O2}"], "");
    run("build: $CC -c p.c && $CC $CFLAGS p.o -o $OUT").exits(2).says("`-O2`, which its `env`");
    run("build: $CC $CFLAGS -c p.c && $CC p.o -o $OUT").exits(0);
}

#[test]
fn a_command_must_read_what_a_program_pipes_into_it() {
    let body = r#"if (argc > 1) while (getchar() >= 0); puts("a=1");"#;
    let scratch = program(body, &[]);
    for line in [
        "$OUT | $OUT",
        "(sleep 1; $OUT) | $OUT",
        "$OUT; $OUT | sha256sum p.c",
        "$OUT | (sleep 0.2; exec cksum p.c)",
    ] {
        run_line(&scratch, line, &[]).exits(2).says("read none of it");
    }
    run_line(&scratch, "$OUT | $OUT -", &[]).exits(0);
}

#[test]
fn output_that_is_sent_elsewhere_is_refused_or_named() {
    let scratch = program(r#"puts("a=1"); fputs("b=2\n", stderr);"#, &[]);
    run_line(&scratch, "$OUT 2>/dev/null", &["stderr: true"]).exits(2).says("to /dev/null");
    run_line(&scratch, "$OUT 2>1", &[]).exits(0).says("wrote to 1;");
    let build = |rest| with(&scratch, &[&format!("{BUILD} && $OUT {rest}")], "");
    build("").exits(0).says("while s::p was built");
    build(">built.log").exits(0).says("wrote to built.log").omits("was built");
}

#[test]
fn a_variable_must_have_its_effect_on_the_program_that_runs() {
    let scratch = program(PRINTS, &[]);
    let run = |line: &str, values| with(&scratch, &[&format!("build: {line}"), values], "");
    let levels = "for: {OPT: [-O0, -O2, -O3]}";
    for line in ["$CC p.c -o $OUT; $CC $OPT p.c -o p", "$CC $OPT p.c -o $OUT; $CC p.c -o $OUT"] {
        run(line, levels).exits(2).says("gives `OPT` ran the same program");
    }
    let digits = "for: {N: [0, 1]}";
    run("$CC -O$N p.c -o p; $CC p.c -o $OUT", digits).exits(2).says("ran the same program");
    run("echo round $N; $CC p.c -o $OUT", digits).exits(0);
    run("$CC -O$N -O2 p.c -o $OUT", digits).exits(2).says("gives `N` gave the same");
    let fusing = "for: {FP: [-ffp-contract=fast, -ffp-contract=off]}";
    run("$CC $FP -ffp-contract=off p.c -o $OUT", fusing).exits(2).says("overrode it");
    run("$CC -ffp-contract=off $FP p.c -o $OUT", fusing).exits(0);
    let named = |line| {
        with(&scratch, &["build: $CC p.c -o p-$KIND", line, "for: {KIND: [debug, release]}"], "")
    };
    named("run: ./p-$KIND").exits(2).says("gives `KIND` gave the same");
    named("run: ./p-$KIND $KIND").exits(0);
    // These two give the same bytes.
    run("$CC $OPT -c p.c; $CC p.o -o $OUT", "for: {OPT: [-O2, -O3]}").exits(0);
    let both = "for: {OPT: [-O0, -O2], FAST: [ON, OFF]}";
    run("FASTER=$FAST $CC $OPT p.c -o $OUT", both).exits(2).says("gives `FAST` gave the same");
}

#[test]
fn a_kept_build_of_the_wrong_profile_has_no_verdict_in_any_run() {
    let scratch = program("", &[]);
    scratch.write("set/Cargo.toml", "[package]\nname = \"p\"\n[workspace]\n");
    scratch.write("set/src/main.rs", r#"fn main() { println!("a=1") }"#);
    for (option, code) in [("", 2), ("", 2), ("--profile $P", 0)] {
        let run = format!("run: cargo run -q --target $TRIPLE {option}");
        let build = "build: cargo build --target $TRIPLE --profile $P";
        let keys = [build, &run, "for: {P: [dev, release]}", "project: ."];
        with(&scratch, &keys, "--targets x86_64").exits(code);
    }
    let rounds = ["build: echo round $N; cargo build", "run: cargo run -q", "for: {N: [1, 2]}"];
    for _ in 0..2 {
        with(&scratch, &[&rounds[..], &["project: ."]].concat(), "--targets x86_64").exits(0);
    }
}

#[test]
fn a_part_of_a_longer_name_is_not_read() {
    let scratch =
        program(r#"char *getenv(const char *); printf("%d\n", !getenv("RNG_SEED"));"#, &[]);
    with(&scratch, &[BUILD, "for: {SEED: [42, 1337]}"], "").exits(2).says("reads `SEED`");
    with(&scratch, &[BUILD, "for: {RNG_SEED: [42, 1337]}"], "").exits(0);
}

#[test]
fn a_variable_under_for_that_is_cleared_on_the_way_had_no_effect() {
    let scratch = program(r#"printf("a=%d\n", !getenv("SEED"));"#, &[]);
    let run = |line, values| run_line(&scratch, line, &[values]);
    run("env -i $RUN $OUT", "for: {SEED: [17, 42]}").exits(2).says("sets or clears `SEED`");
    run("env -i SEED=$SEED $RUN $OUT", "for: {SEED: [17, 42]}").exits(0);
    run("env -i $RUN $OUT", "for: {ROUND: [1, 2]}").exits(0);
}

#[test]
fn a_macro_that_a_source_defines_anew_had_no_effect() {
    let source = |definition: &str| program(&format!("\n{definition}\nputs(\"a=1\");"), &[]);
    let (fixed, guarded) =
        (source("#define BLOCK 64"), source("#ifndef BLOCK\n#define BLOCK 64\n#endif"));
    for keys in [
        ["build: $CC -DBLOCK=$SIZE p.c -o $OUT", "for: {SIZE: [64, 4096]}"],
        ["run: $CLANG $CFLAGS p.c -o $OUT; $OUT", "env: {CFLAGS: -DBLOCK=8}"],
    ] {
        with(&fixed, &keys, "").exits(2).says("defines `BLOCK` anew");
        with(&guarded, &keys, "").exits(0);
    }
    with(&fixed, &["build: $CC -DBLOCK=8 p.c -o $OUT", "env: {TZ: UTC}"], "").exits(0);
}

#[test]
fn an_option_that_misses_a_source_must_change_another() {
    let scratch = program(PRINTS, &[]);
    let run = |part: &str, main_options: &str| {
        let build = format!("build: $CC $OPT -c u.c; $CC {main_options} p.c u.o -o $OUT");
        with(scratch.write("set/u.c", part), &[&build, "for: {OPT: [-O0, -O2]}"], "")
    };
    run("int u;", "").exits(2).says("p.c was compiled without");
    run("int u;", "$OPT").exits(0);
    run("int u(int n) { return n * 3; }", "-O1").exits(0);
}

#[test]
fn a_variable_that_a_line_takes_must_be_handed_on() {
    let scratch = program(PRINTS, &[]);
    scratch.write("set/Makefile", "slip:\n\t$(OUT) $(SEEED)\nright:\n\t$(OUT) $(SEED)\n");
    scratch.write("set/t.sh", "seed=$1; $OUT $sede").write("set/7/in", "").write("set/42/in", "");
    let run = |line| run_line(&scratch, line, &["for: {SEED: [7, 42]}"]);
    for line in ["make slip SEED=$SEED", "sh t.sh $SEED", "$OUT >log$SEED; cat log$SEED"] {
        run(line).exits(2).says("started the same commands");
    }
    for line in [
        "make right SEED=$SEED",
        "echo $SEED | $OUT",
        "echo $SEED >config; $OUT",
        "cd $SEED; $OUT",
        "START=$SEED $OUT",
        "$OUT <$SEED/in",
        "timeout $SEED $OUT",
        "ulimit -t $SEED; $OUT",
    ] {
        run(line).exits(0);
    }
    run_line(&scratch, "START=$SEED $OUT", &["for: {SEED: [7, 42]}", "env: {START: 7}"]).exits(0);
    let keys = ["build: $CC -DNO_SUCH=$V p.c -o $OUT", "for: {V: [0, 1]}"];
    with(&scratch, &keys, "").exits(2).says("the spelling of any macro");
}
