//! Makes the job ten times as large along one axis at a time.

use crate::inputs::{self, Written, simple_tests};
use crate::stopwatch::{Bench, seconds};

pub fn run(bench: &Bench) {
    println!(
        "| axis | size | wall | at ten times | peak | at ten times |\n| --- | ---: | ---: | ---: | ---: | ---: |"
    );
    let axis = |name: &str, size: usize, prepare: &dyn Fn(usize) -> String| {
        let [small, large] = [size, 10 * size].map(|size| bench.runner(&prepare(size)));
        let (wall, peak) = (large.wall / small.wall, large.peak / small.peak);
        println!(
            "| {name} | {size} | {} | {wall:.1}× | {:.0} MiB | {peak:.1}× |",
            seconds(small.wall),
            small.peak
        );
    };
    let set = |text: String| {
        bench.write("set.yaml", text);
        "matrix set.yaml".to_owned()
    };
    axis("tests", 1000, &|tests| set(simple_tests(bench.seed, tests, 2, Written::Nothing)));
    axis("cases", 2000, &|cases| set(simple_tests(bench.seed, 1, cases, Written::Nothing)));
    axis("files", 1000, &|files| {
        for file in 0..files {
            bench.write(
                &format!("{files}/{file}.yaml"),
                simple_tests(bench.seed + file as u64, 1, 2, Written::Nothing),
            );
        }
        format!("matrix {files}")
    });
    axis("targets", 2, &|targets| {
        let names = Vec::from_iter((0..targets).map(|target| format!("target{target}.yaml")));
        names.iter().for_each(|name| bench.write(name, "extends: aarch64\n"));
        format!("matrix boundary --targets {}", names.join(","))
    });
    axis("failing tests, with every report", 1000, &|tests| {
        set(simple_tests(bench.seed, tests, 1, Written::Wrong))
            + " --junit j --json k --markdown m --html h"
    });
    axis("lines of output", 1_000_000, &|lines| inputs::long_outputs(bench, lines).to_owned());
}
