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

fn heading() {
    println!(
        "| job | runner | beside | its time | runner / it |\n| --- | ---: | --- | ---: | ---: |"
    );
}

fn row(job: &str, ours: f64, peer: &str, theirs: f64) {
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
        "`diff` alone",
        diff,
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
    bench.write("generated/random.clif", inputs::clif_functions(bench.seed, 5000));
    let theirs = bench.peer(&format!("'{clif_util}' test generated"));
    row(
        "5,000 random `.clif` functions, x86_64",
        bench.runner("matrix generated --targets x86_64").wall,
        "`clif-util test`",
        theirs,
    );

    let Ok(tests) = std::env::var("CLIF_TESTS") else { return };
    for entry in std::fs::read_dir(tests).unwrap().map(Result::unwrap) {
        let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
        for (folder, isas) in
            [("host", &["x86_64"][..]), ("suite", &["x86_64", "aarch64", "riscv64", "s390x"])]
        {
            if let Some(text) = trimmed(&text, isas) {
                bench.write(&format!("{folder}/{}", entry.file_name().display()), text);
            }
        }
    }
    let theirs = bench.peer(&format!("'{clif_util}' test host"));
    row(
        "Cranelift's run tests, x86_64",
        bench.runner("matrix host --targets x86_64").wall,
        "`clif-util test`",
        theirs,
    );
    let four = bench.runner(&format!("matrix suite {}", crate::FOUR));
    row("Cranelift's run tests, four ISAs", four.wall, "`clif-util test`, x86_64 alone", theirs);
    row("the same", four.wall, "its floor", (four.cranelift + four.children) / bench.cores);
}

/// A run test from which both tools make the same compilations: it names only `isas`, has no
/// interpreter, and sets the one level that clif-util takes by default.
fn trimmed(text: &str, isas: &[&str]) -> Option<String> {
    let (mut kept, mut settings) = (String::new(), "set opt_level=none\n".to_owned());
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
