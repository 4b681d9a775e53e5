//! Runs some of a unit's tests to the last, however often their process dies.

use super::log::{Log, Seen, Stray};
use super::site::Site;
use super::terms::{Batch, Manner, PASSED, Sharing, absent, cut_short, ignored, is_bad};
use super::unit::Unit;
use crate::model::{Cell, Outcome, Result};
use crate::process::{End, Patience};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

/// The name of the test that stands for what a process does outside of all its tests.
pub(super) const PROCESS: &str = "(process)";

/// The names of one batch may be joined into one argument, of which Linux takes 128 KiB.
const NAME_BYTES: usize = 48 << 10;

/// Every test that was asked for, and their subtests.
#[derive(Default)]
pub(super) struct Results {
    pub tests: BTreeMap<String, Seen>,
    pub stray: Stray,
}

pub(super) struct Restarts<'a> {
    pub site: &'a Site<'a>,
    pub unit: &'a dyn Unit,
    /// How many tests the unit has to run in all.
    pub listed: usize,
    pub manner: Manner,
}

impl Restarts<'_> {
    pub fn run(&self, tests: &[&str]) -> Result<Results> {
        let mut results = Results::default();
        let (roots, subtests): (Vec<_>, Vec<_>) =
            tests.iter().partition(|test| self.unit.root(test) == **test);
        self.finish(roots, &mut results)?;
        subtests.into_iter().try_for_each(|test| self.finish(vec![test], &mut results))?;
        Ok(results)
    }

    /// Every round ends at least one test, or all of its batch.
    fn finish(&self, mut left: Vec<&str>, results: &mut Results) -> Result<()> {
        let is_apart =
            self.manner == Manner::ProcessEach || self.unit.sharing() == Sharing::ProcessEach;
        while !left.is_empty() {
            let mut bytes = 0;
            let fitting = left.iter().take_while(|test| {
                bytes += test.len() + 1;
                bytes < NAME_BYTES || left.len() == self.listed
            });
            let size = if is_apart { 1 } else { fitting.count().max(1) };
            self.round(&left[..size], results)?;
            left.retain(|test| !results.tests.contains_key(*test));
        }
        Ok(())
    }

    fn round(&self, tests: &[&str], results: &mut Results) -> Result<()> {
        let (mut log, end) = self.process(tests)?;
        let (mut running, mut last_result) = (log.running(), cut_short(end));
        if let Some((culprit, result)) = log.culprit.take() {
            // The others have no result yet, and so run again.
            running.retain(|test| self.unit.root(test) == culprit);
            if running.is_empty() {
                log.begin(&culprit);
                running.push(culprit);
            }
            last_result = result;
        }
        let suspects = BTreeSet::from_iter(running.iter().map(|test| self.unit.root(test)));
        let mut unfinished = Vec::new();
        if suspects.len() == 1 {
            // Go tells of a subtest's end only with its parent's, so the others have to run again.
            for test in &running {
                if self.includes(test, &running[0]) {
                    log.end_with_process(test, |_| last_result.clone());
                } else if tests.iter().any(|asked| self.includes(asked, test)) {
                    unfinished.push(&**test);
                }
            }
        }
        let is_accounted_for = match end {
            End::Cancelled => true,
            End::Exited(0) => log.is_complete || !running.is_empty(),
            _ if log.finished.iter().any(|(_, seen)| seen.is_cut) => true,
            End::Exited(_) if log.is_complete => log.finished.iter().any(|it| is_bad(&it.1.result)),
            _ => !running.is_empty(),
        };
        if !is_accounted_for {
            let notes = Vec::from_iter(log.last_words(""));
            results.tests.insert(PROCESS.to_owned(), Seen { notes, ..cut_short(end).into() });
        }
        let asked = BTreeSet::from_iter(tests.iter().copied());
        let is_asked =
            |test: &str| asked.contains(self.unit.root(test)) || self.includes(tests[0], test);
        let mut finished = BTreeMap::<String, Seen>::new();
        for (test, mut seen) in log.finished.drain(..).filter(|(test, _)| is_asked(test)) {
            // The user may have asked the tool to repeat each test, and no pass undoes a failure.
            match finished.remove(&test) {
                Some(earlier) if is_bad(&earlier.result) => seen = earlier,
                Some(earlier) => {
                    seen.output = earlier.output.zip(seen.output).map(|(a, b)| a + &b);
                    seen.doubt = seen.doubt.or(earlier.doubt);
                }
                None => {}
            }
            finished.insert(test, seen);
        }
        finished.retain(|test, _| !results.tests.get(test).is_some_and(|it| is_bad(&it.result)));
        results.tests.extend(finished);
        if running.is_empty() {
            results.stray.outside.push(&self.site.steady(&log.stray.outside.kept));
            results.stray.among.push(&self.site.steady(&log.stray.among.kept));
            results.stray.needs = results.stray.needs.max(log.stray.needs);
        }
        drop(log);
        if suspects.len() > 1 && tests.len() > 1 && end != End::Cancelled {
            self.tell_apart(&suspects, end, results)?;
        }
        for test in unfinished {
            if !results.tests.contains_key(test) {
                self.finish(vec![test], results)?;
            }
        }
        if !tests.iter().any(|test| results.tests.contains_key(*test)) {
            let result = match end {
                End::Cancelled => Cell::NotRun,
                _ if !running.is_empty() => cut_short(end),
                _ if is_accounted_for => ignored("its program did not run it"),
                _ => absent("its program ended before it began"),
            };
            results.tests.extend(tests.iter().map(|&test| (test.into(), result.clone().into())));
        }
        Ok(())
    }

    /// Whether `test` is `outer` or one of its subtests.
    fn includes(&self, outer: &str, test: &str) -> bool {
        let has_parent = self.unit.root(test) != test;
        test.strip_prefix(outer)
            .is_some_and(|it| it.is_empty() || has_parent && it.starts_with('/'))
    }

    /// Finds which of the tests that were under way ended their process.
    fn tell_apart(&self, suspects: &BTreeSet<&str>, end: End, results: &mut Results) -> Result<()> {
        suspects.iter().try_for_each(|&test| self.finish(vec![test], results))?;
        let is_guilty = |test: &&str| results.tests[*test].is_cut;
        if !suspects.iter().any(is_guilty) {
            let names = Vec::from_iter(suspects.iter().copied()).join(", ");
            let text = format!("{end} while {names} ran side by side, and not when each ran alone");
            let passed = results
                .tests
                .iter_mut()
                .filter(|(test, seen)| suspects.contains(test.as_str()) && seen.result == PASSED);
            for (_, seen) in passed {
                seen.result = Cell::Ran(Outcome::Nondeterministic(text.as_str().into()));
            }
        }
        Ok(())
    }

    fn process(&self, tests: &[&str]) -> Result<(Log<'_>, End)> {
        let is_whole = tests.len() == self.listed && self.unit.root(tests[0]) == tests[0];
        let batch = Batch { tests, is_whole, manner: self.manner };
        let (command, mut decoder) = self.unit.start(self.site, &batch);
        let (Patience::Silence(limit) | Patience::Total(limit)) = command.patience;
        let (mut log, mut is_late) = (Log::new(self.site), false);
        decoder.begin(&mut log);
        let (finished, seen) = self.site.lines(&command, &mut |line| {
            decoder.line(line, &mut log);
            // A test that hangs may go on printing.
            is_late = log.moved.elapsed() > limit;
            if is_late { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        self.site.monitor.ran(&self.site.target().name, &finished);
        let end = if is_late { End::TimedOut } else { finished.end };
        decoder.end(end, &mut log);
        decoder.observed(&seen, &mut log);
        let target = self.site.target();
        if let Some((_, first)) = log.finished.iter_mut().min_by(|a, b| a.0.cmp(&b.0)) {
            first.doubt = seen.impostor(target, None, &[]).or_else(|| seen.above_level(target));
        }
        let is_reached = seen.has_run_own_code() || seen.has_compiled();
        self.site.is_reached.fetch_or(is_reached, Ordering::Relaxed);
        Ok((log, end))
    }
}
