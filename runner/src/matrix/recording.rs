//! Ends a recorded run: says what ran where, and writes the record.

use super::own_tools;
use crate::engine::{Run, Settings};
use crate::judge::{Fingerprint, TestId};
use crate::load::{Body, Set, Sort, Test};
use crate::model::Result;
use crate::record::{Entry, Header, RecordedTest, content};
use crate::target::Emulate;
use rayon::prelude::*;
use serde::Serialize;
use std::sync::atomic::Ordering;

pub(super) fn finish(run: &Run, tests: &[(&Set, &Test)], not_checked: &[String]) -> Result<()> {
    let (Some(recorder), Some(path), settings) =
        (&run.recorder, &run.settings.record, run.settings)
    else {
        return Ok(());
    };
    let recorded = |(place, (_, test)): (usize, &(&Set, &Test))| {
        let failures_and_skips = run.judge.failures_and_skips(TestId(place));
        if failures_and_skips != Default::default() {
            recorder.add(place, u64::MAX, &Entry::FailuresAndSkips(failures_and_skips));
        }
        let sort = match &test.body {
            Body::Expr(body) => Sort::Expression(body.program.result()),
            Body::Clif(_) => Sort::Clif,
            Body::Program(_) => Sort::Program,
            Body::Suite(_) | Body::Tested(_) => Sort::Suite,
        };
        RecordedTest {
            info: (*run.infos[place]).clone(),
            sort,
            content: content(test),
            expected: run.judge.expected(TestId(place)),
        }
    };
    let recorded: Vec<_> = tests.par_iter().enumerate().map(recorded).collect();

    // Each shard of a suite knows only its own tests.
    let work = tests.iter().zip(&recorded).map(|((_, test), recorded)| match &test.body {
        Body::Tested(it) => {
            Fingerprint::of(&(&it.suite.args, &it.suite.env, &settings.selection.filters))
        }
        _ => recorded.content,
    });
    let mut contents = Vec::from_iter(work);
    contents.dedup();
    let header = Header {
        tests: recorded,
        stops: run.monitor.stops(),
        not_checked: not_checked.to_vec(),
        functions_checked: run.functions_checked.load(Ordering::Relaxed),
        ..record_header(settings, &contents, &|target| run.monitor.processes(target))
    };
    recorder.write(path, &header)
}

/// A header with no tests yet. `work` is equal for the shards of one run, and for no others.
pub fn record_header(
    settings: &Settings,
    work: &impl Serialize,
    processes: &dyn Fn(&str) -> u64,
) -> Header {
    let names =
        Vec::from_iter(settings.targets.iter().map(|selected| selected.target.name.clone()));
    let (arms, shard) = (settings.selection.arms.clone(), settings.selection.shard);
    let compilers = (
        settings.compilers.cranelift,
        Vec::from_iter(settings.compilers.files.iter().map(|file| &file.name)),
    );
    let ways = (
        &names,
        &arms,
        &settings.opts,
        compilers,
        settings.emulate == Emulate::Always,
        std::env::consts::ARCH,
    );
    Header {
        split: Fingerprint::of(&(work, ways, own_tools(), shard.map(|shard| shard.of))),
        tools: own_tools(),
        machine: machine(),
        targets: names.into_iter().map(|name| (name.clone(), processes(&name))).collect(),
        required: settings.demands.targets.clone(),
        arms,
        opts: settings.opts.clone(),
        shard,
        tests: Vec::new(),
        stops: Vec::new(),
        not_checked: Vec::new(),
        functions_checked: 0,
    }
}

/// Such as `x86_64, AMD EPYC, Linux 6.8.0`.
fn machine() -> String {
    // Each ISA's kernel has its own words for which processor this is.
    const KEYS: [&str; 5] = ["model name", "CPU implementer", "CPU part", "uarch", "machine"];
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let value = |key: &str| {
        cpus.lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(own, _)| own.trim() == key)
            .map(|(_, value)| value.trim())
    };
    let kernel = format!("Linux {}", rustix::system::uname().release().to_string_lossy());
    Vec::from_iter(
        [std::env::consts::ARCH]
            .into_iter()
            .chain(KEYS.into_iter().filter_map(value))
            .chain([&*kernel]),
    )
    .join(", ")
}
