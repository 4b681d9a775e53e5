//! Times every command and report through the binary, each beside a peer or a floor from the same
//! run, and prints the tables of `docs/performance.md`.
//!
//! Arguments choose sections by name. Generated inputs come from a fresh seed, or from `SEED`.

mod inputs;
mod peers;
mod projects;
mod scaling;
mod stopwatch;

use stopwatch::{Bench, Timing, seconds};

const FOUR: &str = "--targets x86_64,aarch64,riscv64,s390x";

type Section = fn(&Bench);

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let sections: [(&str, Section); 7] = [
        ("commands", commands),
        ("reports", reports),
        ("peers", peers::run),
        ("projects", projects::run),
        ("scaling", scaling::run),
        ("sweeps", peers::sweeps),
        ("long", long),
    ];
    let bench = Bench::new();
    println!("{}, seed {}", bench.about(), bench.seed);
    for (name, section) in sections
        .into_iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
    {
        println!("\n### {name}\n");
        section(&bench);
    }
}

fn heading(first: &str) {
    println!(
        "| {first} | wall | floor | own share | cores busy | peak |\n| --- | ---: | ---: | ---: | ---: | ---: |"
    );
}

fn row(bench: &Bench, what: &str, timing: Timing) {
    let (wall, floor, cpu) = (seconds(timing.wall), seconds(timing.floor(bench)), timing.cpu());
    println!(
        "| {what} | {wall} | {floor} | {:.0}% | {:.1} | {:.0} MiB |",
        100.0 * timing.own / cpu,
        cpu / timing.wall,
        timing.peak
    );
}

fn commands(bench: &Bench) {
    heading("command");
    let time = |what: &str, arguments: &str| row(bench, what, bench.runner(arguments));
    let plain = |arguments: &str| time(&format!("`{arguments}`"), arguments);
    bench.write("random.yaml", inputs::random_programs(bench.seed, 1000));
    bench.write("wrong.yaml", inputs::one_wrong_program());
    plain("eval '(a / b).to_bits()' a=1.0 b=3.0");
    plain("matrix nan");
    plain("matrix boundary");
    time("`matrix`, the whole library", "matrix");
    time("`matrix`, 1,000 random programs", "matrix random.yaml");
    bench.write("random.clif", inputs::clif_functions(bench.seed, 5000));
    time("`matrix`, 5,000 random `.clif` functions", "matrix random.clif");
    time("`list`, the whole library", "list");
    time("`list`, 1,000 random programs", "list random.yaml");
    plain("doctor");
    plain("selftest");
    plain("completions bash");
    row(bench, "`init`", bench.once("init fresh --from https://example.com/runner"));
    for (language, count) in [("expr", 2000), ("clif", 20000)] {
        time(
            &format!("`fuzz --lang {language} --opt speed --count {count}`"),
            &format!("fuzz --lang {language} --opt speed --count {count} --seed {}", bench.seed),
        );
    }
    plain("minimize wrong.yaml");
    plain("qualify --profile fast");
}

fn reports(bench: &Bench) {
    heading("with");
    bench
        .write("failing.yaml", inputs::simple_tests(bench.seed, 10_000, 1, inputs::Written::Wrong));
    for (what, set) in [("`boundary`", "boundary"), ("10,000 failing tests", "failing.yaml")] {
        row(bench, &format!("{what}, the terminal alone"), bench.runner(&format!("matrix {set}")));
        for report in ["junit", "json", "markdown", "html", "record"] {
            row(
                bench,
                &format!("{what}, `--{report}`"),
                bench.runner(&format!("matrix {set} --{report} out.{report}")),
            );
        }
        row(bench, "`compare` of that record", bench.runner("compare out.record"));
    }
}

fn long(bench: &Bench) {
    heading("command");
    for arguments in [
        "matrix --targets all",
        "enumerate --size 3 --arms runtime --opt speed",
        "qualify --profile campaign",
    ] {
        row(bench, &format!("`{arguments}`"), bench.once(arguments));
    }
}
