//! The runner beside other ways of doing the same job.

use crate::inputs::{self, Written};
use crate::stopwatch::{Bench, median, seconds};

/// The processes that `boundary` needs where a trap ends one: 436 traps, and one more.
const BOUNDARY_RUNS: usize = 437;

/// Hashes the same results with the same digest, on as many cores as it is given.
const SQRT_LOOP: &str = r#"
#include <stdint.h>
#include <stdio.h>
#include <string.h>
int main(void) {
    uint64_t sum = 0;
    #pragma omp parallel for reduction(+ : sum) schedule(dynamic, 1 << 24)
    for (uint64_t i = 0; i < 1ull << 32; i++) {
        uint32_t bits = i;
        float x;
        memcpy(&x, &bits, 4);
        x = __builtin_sqrtf(x);
        memcpy(&bits, &x, 4);
        uint64_t h = ((bits & 0x7fffffff) > 0x7f800000 ? 0x7fc00000 : bits) + i * 0x9e3779b97f4a7c00;
        h = (h ^ h >> 30) * 0xbf58476d1ce4e5b9;
        h = (h ^ h >> 27) * 0x94d049bb133111eb;
        sum += h ^ h >> 31;
    }
    return printf("%lu", sum) < 0;
}
"#;

pub fn heading() {
    println!(
        "| job | runner | beside | its time | runner / it |\n| --- | ---: | --- | ---: | ---: |"
    );
}

pub fn row(job: &str, ours: f64, peer: &str, theirs: f64) {
    println!("| {job} | {} | {peer} | {} | {:.2} |", seconds(ours), seconds(theirs), ours / theirs);
}

pub fn run(bench: &Bench) {
    heading();
    bench.once("eval 1 --targets aarch64 --keep kept");
    let starts = format!(
        "sh -c 'for run in $(seq {BOUNDARY_RUNS}); do qemu-aarch64 -cpu cortex-a53 kept/aarch64/*/guest; done'"
    );
    row(
        "`boundary`, two targets",
        bench.runner("matrix boundary").wall,
        "starting QEMU 437 times",
        bench.peer(&starts),
    );

    let gcc = bench.runner("matrix boundary --compiler c");
    row(
        "`boundary` through gcc",
        gcc.wall,
        "the child processes' own time",
        gcc.children / bench.cores,
    );

    let lines = inputs::long_outputs(bench, 10_000_000);
    let diff = bench.peer("diff x86_64.txt aarch64.txt");
    row(
        "running and comparing two outputs of 10,000,000 lines",
        bench.runner(lines).wall,
        "each program into a file, and `diff`",
        bench.peer("sh -c 'cat x86_64.txt >a.txt; cat aarch64.txt >b.txt; diff a.txt b.txt'"),
    );
    row(
        "`compare` of the same two files",
        bench.runner("compare x86_64.txt aarch64.txt").wall,
        "`diff`",
        diff,
    );

    reruns(bench, "1,000 random programs", &inputs::random_programs(bench.seed, 1000));
    reruns(
        bench,
        "1,000 tests of three operators",
        &inputs::simple_tests(bench.seed, 1000, 16, Written::Nothing),
    );
    match std::env::var("CLIF_UTIL") {
        Ok(clif_util) => clif(bench, &clif_util),
        Err(_) => println!(
            "\nSet CLIF_UTIL to a release build of clif-util to time it too, and CLIF_TESTS to Cranelift's run tests."
        ),
    }
}

fn reruns(bench: &Bench, what: &str, set: &str) {
    let mut edits = 0..;
    let mut run = || {
        bench.write(
            "edited.yaml",
            format!(
                "{set}- {{name: edited, inputs: {{a: i64}}, expr: a + {}}}\n",
                edits.next().unwrap()
            ),
        );
        bench.cached("matrix edited.yaml").wall
    };
    let first = run();
    row(
        &format!("a rerun after one edit among {what}"),
        median(run, |&wall| wall),
        "the first run",
        first,
    );
}

fn clif(bench: &Bench, clif_util: &str) {
    let on_x86_64 = |what: &str, path: &str, peer: &str| {
        let (theirs, [ours]) = bench.race(
            &format!("'{clif_util}' test {path}"),
            [&format!("matrix {path} --targets x86_64")],
        );
        row(&format!("{what}, x86_64"), ours, peer, theirs);
    };
    for (count, what) in [(5, "5"), (5000, "5,000")] {
        bench.write("random.clif", inputs::clif_functions(bench.seed, count));
        on_x86_64(
            &format!("{what} random `.clif` functions in one file"),
            "random.clif",
            "`clif-util test`",
        );
    }

    let Ok(tests) = std::env::var("CLIF_TESTS") else { return };
    for entry in std::fs::read_dir(tests).unwrap().map(Result::unwrap) {
        let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
        for (directory, isas, settings) in [
            ("host", &["x86_64"][..], "opt_level=none"),
            ("checked", &["x86_64"], "opt_level=none regalloc_checker=true"),
            ("suite", &["x86_64", "aarch64", "riscv64", "s390x"], "opt_level=none"),
        ] {
            if let Some(text) = trimmed(&text, isas, settings) {
                bench.write(&format!("{directory}/{}", entry.file_name().display()), text);
            }
        }
    }
    let four = format!("matrix suite {}", crate::FOUR);
    let (theirs, [host, all]) =
        bench.race(&format!("'{clif_util}' test host"), ["matrix host --targets x86_64", &four]);
    row("Cranelift's run tests, x86_64", host, "`clif-util test`", theirs);
    let clocked = bench.runner("matrix host --targets x86_64");
    row("the same", host, "its floor", clocked.floor(bench));
    on_x86_64(
        "Cranelift's run tests",
        "checked",
        "`clif-util test` with the register allocation checker",
    );
    row("Cranelift's run tests, four ISAs", all, "`clif-util test`, x86_64 alone", theirs);
    let clocked = bench.runner(&four);
    row("the same", all, "its floor", clocked.floor(bench));
}

/// A run test from which both tools make the same compilations: it names only `isas`, has no
/// interpreter, and starts from these settings.
fn trimmed(text: &str, isas: &[&str], settings: &str) -> Option<String> {
    let (mut kept, mut settings) = (String::new(), format!("set {settings}\n"));
    for line in text.split_inclusive('\n') {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["test", "interpret", ..] => {}
            ["set", ..] => settings += line,
            ["target", isa, ..] if isas.contains(&isa) => {
                kept += &(std::mem::take(&mut settings) + line)
            }
            ["target", ..] => {}
            _ => kept += line,
        }
    }
    ["test run", "target "]
        .iter()
        .all(|start| kept.lines().any(|line| line.starts_with(start)))
        .then_some(kept)
}

pub fn sweeps(bench: &Bench) {
    heading();
    bench.write("sqrt.c", SQRT_LOOP);
    let mut both = 0.0;
    for (target, launcher) in [("x86_64", ""), ("aarch64", "qemu-aarch64 -cpu cortex-a53")] {
        bench.prepare(&format!(
            "{target}-linux-gnu-gcc -O2 -fno-math-errno -fopenmp -static sqrt.c -o sqrt 2>/dev/null"
        ));
        let theirs = bench.peer(&format!("{launcher} ./sqrt"));
        let ours = bench.once(&format!("matrix all_f32_sqrt --opt speed --targets {target}")).wall;
        row(
            &format!("all 2^32 `sqrt` on {target}, with the folder"),
            ours,
            "a `gcc -O2` loop on all cores, with no folder",
            theirs,
        );
        both += theirs;
    }
    row(
        "the same on both targets",
        bench.once("matrix all_f32_sqrt --opt speed").wall,
        "both loops",
        both,
    );
}
