//! The JUnit report: a suite for each set, and a testcase for each test and target.
//!
//! Consumers know nothing but testcases, so whatever keeps a run from passing becomes one.
//! Tests share processes and have no time of their own: every `time` is zero.

use super::detail::{self, Depth};
use super::layout::{indent, plain};
use super::summary::{self, Mark};
use super::text::clean;
use super::{comparison, terminal, value};
use crate::model::words::count;
use crate::model::{Failure, Format, Objection, Status, TestResult, Verdict};
use junit_report::{Duration, OffsetDateTime, Report, TestCase, TestResult as End, TestSuite};
use rustc_hash::FxHashMap;

/// The room for the bodies of failures, and again for the outcomes of tests that pass. GitLab
/// refuses a file over 30 MB.
const ROOM: usize = 8 << 20;
/// The suite that speaks of the run as a whole.
const RUN: &str = "(run)";

struct Writer<'a> {
    verdict: &'a Verdict,
    failure_room: usize,
    output_room: usize,
    /// How often each pair of class and name has been given out.
    names: FxHashMap<(String, String), u32>,
}

pub fn render(verdict: &Verdict) -> Vec<u8> {
    let mut writer =
        Writer { verdict, failure_room: ROOM, output_room: ROOM, names: FxHashMap::default() };
    let mut suites: Vec<_> = summary::sets(verdict).map(|set| writer.suite(set)).collect();
    let is_red = suites.iter().any(|suite| suite.failures() + suite.errors() > 0);
    suites.push(writer.run_suite(is_red));

    let now = OffsetDateTime::now_utc();
    let second = now - Duration::nanoseconds(now.nanosecond().into());
    suites.iter_mut().for_each(|suite| suite.set_timestamp(second));
    let mut report = Report::new();
    report.add_testsuites(suites);
    let mut bytes = Vec::new();
    report.write_xml(&mut bytes).expect("memory takes any write");
    bytes.push(b'\n');
    bytes
}

/// The library puts a body in a CDATA section as it is, so `]]>` has to straddle two.
fn body(text: &str) -> String {
    plain(text).replace("]]>", "]]]]><![CDATA[>")
}

/// Some consumers show only the message and others only the body, so both have the reason.
fn error(kind: &str, message: String, more: &str) -> End {
    let cause = Some(body(&format!("{message}\n{more}")));
    End::Error { type_: kind.to_owned(), message, cause }
}

/// Its message is the first line of `reasons`.
fn objection(kind: &str, reasons: &[String], after: &str) -> End {
    let mut lines = summary::sentences(reasons).into_iter();
    error(kind, lines.next().unwrap_or_default(), &(indent("", lines) + after))
}

impl Writer<'_> {
    fn case(&mut self, set: &str, name: &str, result: End) -> TestCase {
        // Jenkins would take all before a dot for a package, and GitLab drops a repeated name.
        let class = clean(set).replace('.', "_");
        let uses = self.names.entry((class.clone(), name.to_owned())).or_default();
        *uses += 1;
        let name = if *uses == 1 { name.to_owned() } else { format!("{name} #{uses}") };
        TestCase { result, classname: Some(class), ..TestCase::success(&name, Duration::ZERO) }
    }

    fn suite(&mut self, tests: &[TestResult]) -> TestSuite {
        let verdict = self.verdict;
        let set = &tests[0].info.set;
        let mut suite = TestSuite::new(&clean(set));
        for test in tests {
            let name = |target: &str| format!("{} [{}]", clean(&test.info.name), clean(target));
            for (place, target) in verdict.targets.iter().enumerate() {
                let end = self.end(test, place);
                let system_out = Some(body(&self.output(test, place)));
                suite.add_testcase(TestCase {
                    system_out,
                    ..self.case(set, &name(&target.name), end)
                });
            }
            let unblamed = test.failures.iter().filter(|failure| {
                !verdict.targets.iter().any(|target| failure.targets.contains(&target.name))
            });
            if let Some(end) = self.failure(test, unblamed.collect()) {
                suite.add_testcase(self.case(set, &name("claim"), end));
            }
        }
        suite
    }

    fn end(&mut self, test: &TestResult, place: usize) -> End {
        let (target, counts) = (&self.verdict.targets[place].name, test.targets[place]);
        match Mark::on_target(self.verdict, test, place) {
            Mark::Pass => End::Success,
            Mark::Fail => {
                let own = test.failures.iter().filter(|failure| failure.targets.contains(target));
                self.failure(test, own.collect())
                    .unwrap_or_else(|| error("failed", summary::counts(counts), ""))
            }
            Mark::NoVerdict => {
                let doubts = summary::doubts_on(test, target).map(|doubt| doubt.why.clone());
                objection("no-verdict", &Vec::from_iter(doubts), &detail::rerun(test))
            }
            Mark::Stopped => {
                let message = format!("a stop cut off {}", count(counts.not_run, "case"));
                error("stopped", message, &detail::rerun(test))
            }
            Mark::Skip => {
                let (kind, message) = match summary::skips_on(test, target).next() {
                    Some(first) => (first.skip.reason.to_string(), summary::skip(&first.skip)),
                    None => ("no-cases".to_owned(), "no case is for this target".to_owned()),
                };
                End::SkippedWithCause { type_: kind, cause: Some(body(&message)), message }
            }
        }
    }

    fn failure(&mut self, test: &TestResult, failures: Vec<&Failure>) -> Option<End> {
        let kind = failures.first()?.kind;
        let mut text = String::new();
        let mut headlines = Vec::new();
        for failure in failures {
            let headline = detail::headline(&test.info, failure);
            let shown = match self.failure_room {
                0 => detail::rerun(test),
                _ => plain(&detail::failure(test, failure, Depth::FULL)),
            };
            self.failure_room = self.failure_room.saturating_sub(shown.len());
            text += &format!("{headline}\n{shown}\n");
            let said = super::suite::assertion(failure).map(|it| it.message.split_whitespace());
            headlines.push(match said {
                Some(words) => format!("{headline}: {}", Vec::from_iter(words).join(" ")),
                None => headline,
            });
        }
        let (message, cause) = (clean(&headlines.join("; ")), Some(body(text.trim_end())));
        Some(End::Failure { type_: kind.to_string(), message, cause })
    }

    /// What one target did with a test: counts, known differences, skips, and few cases' bits.
    fn output(&mut self, test: &TestResult, place: usize) -> String {
        let (target, counts) = (&self.verdict.targets[place].name, test.targets[place]);
        let format = &test.info.format;
        let mut lines = vec![summary::counts(counts)];
        let passes = Mark::on_target(self.verdict, test, place) == Mark::Pass;
        if passes && *format == Format::Text && counts.known + test.totals.tolerated == 0 {
            lines[0] += &format!(", {}", summary::agreement(std::slice::from_ref(test)));
        }
        let known = test.known.iter().filter(|known| known.targets.contains(target));
        lines.extend(known.map(|known| format!("known: {}", detail::known(known))));
        lines.extend(summary::skips_on(test, target).map(summary::skipped));
        for example in &test.outcomes {
            if self.output_room == 0 {
                lines.push("outcomes are left out to keep this file small; --json has them".into());
                break;
            }
            let case = comparison::case(&test.info, &example.case);
            for observed in example.outcomes.iter().filter(|it| comparison::target(it) == target) {
                let mut line = format!("{case} => {}", value::outcome(format, &observed.outcome));
                line.extend(value::bits(format, &observed.outcome).map(|it| format!(" ({it})")));
                line += &format!("  {}", comparison::variants_of(example, observed));
                self.output_room = self.output_room.saturating_sub(line.len());
                lines.push(line);
            }
        }
        indent("", lines)
    }

    /// `is_red` says whether some other testcase already fails.
    fn run_suite(&mut self, is_red: bool) -> TestSuite {
        let verdict = self.verdict;
        let mut suite = TestSuite::new(RUN);
        for stop in &verdict.stops {
            let name = format!("stop [{}]", clean(stop.target.as_deref().unwrap_or("all")));
            let (why, figures) = summary::stop(stop);
            suite.add_testcase(self.case(RUN, &name, error("stopped", why, &figures)));
        }
        for Objection { why, .. } in &verdict.objections {
            let end = objection("objection", std::slice::from_ref(why), "");
            suite.add_testcase(self.case(RUN, "objection", end));
        }
        let (word, phrase) = summary::conclusion(verdict);
        let conclusion = format!("{word}: {phrase}");
        if verdict.status() != Status::Pass && !is_red && suite.errors() == 0 {
            suite.add_testcase(self.case(RUN, "verdict", error("verdict", conclusion.clone(), "")));
        }
        let circumstances = terminal::circumstances(verdict, usize::MAX);
        let totals = summary::totals(verdict);
        suite.set_system_out(&body(&format!("{conclusion}\n{totals}\n{circumstances}")));
        suite
    }
}
