//! Users' own projects: program sets, `runner test` and `--explain`, each beside a peer or a floor.

use crate::peers::{heading, row};
use crate::stopwatch::{Bench, median};

const SET: &str = "programs: [{name: p, build: $CC -O2 p.c -o $OUT -lm, project: .}]";
const PROGRAM: &str = "int main(void) { __builtin_puts(\"a=1\"); }";

/// The ten platforms' first levels.
const PLATFORMS: &str =
    "x86_64,aarch64,riscv64,s390x,i686,armv7,ppc64le,x86_64-musl,aarch64-musl,wasm32-wasip1";

/// What `cross test` does, with the same compilers.
const CARGO_LOOP: &str = "cd looped; cargo test -q --target x86_64-unknown-linux-gnu; \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=\"qemu-aarch64 -L /usr/aarch64-linux-gnu\" \
    cargo test -q --target aarch64-unknown-linux-gnu";

pub fn run(bench: &Bench) {
    heading();
    copies(bench);
    let all = bench.runner(&format!("matrix small/s.yaml --targets {PLATFORMS}"));
    let children = "the child processes' own time";
    row("one C program on ten platforms", all.wall, children, all.children / bench.cores);
    // Each is a repository, so that the files above are no part of it.
    bench.prepare("for project in tested c go; do git init -q $project; done");
    for tests in [10, 1000] {
        suite(bench, tests);
    }
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    bench.prepare(&format!("cp -r '{example}/c' '{example}/go' ."));
    for (what, set) in
        [("four causes in C", "c/step.yaml"), ("one cause in Go", "go/interest.yaml")]
    {
        let kept =
            |more| median(|| bench.cached(&format!("matrix {set} {more}")).wall, |&wall| wall);
        row(&format!("`--explain`, {what}"), kept("--explain"), "the run without it", kept(""));
    }
}

/// What copying adds to a program set that has many files beside it.
fn copies(bench: &Bench) {
    for directory in ["small", "large"] {
        bench.write(&format!("{directory}/s.yaml"), SET);
        bench.write(&format!("{directory}/p.c"), PROGRAM);
    }
    for file in 0..50_000 {
        bench
            .write(&format!("large/data/{}/{file}.txt", file / 100), "x".repeat(200 + file % 2000));
    }
    let wall = |directory| bench.cached(&format!("matrix {directory}/s.yaml")).wall;
    let alone = median(|| wall("small"), |&wall| wall);
    let first = wall("large") - alone;
    let copying = bench.peer_once("sh -c 'cp -a large one; cp -a large other'");
    row(
        "what 50,000 files add to a program's first run",
        first,
        "`cp -a` for each target",
        copying,
    );
    let again = median(|| wall("large"), |&wall| wall) - alone;
    row("what they add to a rerun", again, "the same", copying);
}

/// A crate with so many tests, of which each takes about a millisecond natively.
fn suite(bench: &Bench, tests: usize) {
    let test = |n| format!("#[test]\nfn t{n}() {{ assert!(sum({n}) > 0.0); }}\n");
    let sum = "pub fn sum(n: u32) -> f64 { (1..50_000).map(|i| f64::from(i + n).sqrt()).sum() }\n";
    let source = String::from_iter((0..tests).map(test)) + sum;
    let mut edits = 0..;
    let mut edit = |directory: &str| {
        let edit = format!("pub const EDIT: u32 = {};\n", edits.next().unwrap());
        bench.write(&format!("{directory}/src/lib.rs"), source.clone() + &edit);
    };
    for directory in ["tested", "looped"] {
        bench.write(
            &format!("{directory}/Cargo.toml"),
            "[package]\nname = \"p\"\nedition = \"2021\"\n",
        );
    }
    let mut round = || {
        edit("tested");
        edit("looped");
        (bench.cached("test tested").wall, bench.peer_once(&format!("sh -ec '{CARGO_LOOP}'")))
    };
    round();
    let (ours, theirs) = median(round, |&(ours, _)| ours);
    let job = format!("`runner test` after an edit, {tests} tests");
    row(&job, ours, "`cargo test` for each target", theirs);
}
