//! The report on standard output: in colour on a terminal, plain anywhere else.
//!
//! What matters most comes last, where the prompt is: sets, the circumstances, failures, verdict.

use super::comparison::Comparison;
use super::detail::{self, Depth};
use super::github;
use super::layout::{BAD, FAINT, GOOD, LABEL, STRONG, WARY, columns, indent, paint, status};
use super::summary::{self, Mark};
use super::text::{capped, clean, clean_lines};
use crate::model::words::{count, number};
use crate::model::{Error, Result, Status, TestInfo, TestResult, Verdict};
use anstyle::Style;
use std::io::Write;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    Normal,
    /// Adds every test, the outcomes of small ones, and what the limits would leave out.
    Verbose,
}

/// Past this many sets, those that pass get no line. Cranelift's run tests stay below it.
const SETS: usize = 600;
/// How many failures are shown in full: more would scroll the first out of a terminal.
const FAILURES: usize = 10;
/// The longest list of one-line items.
const ITEMS: usize = 30;

impl Verbosity {
    fn limit(self, normal: usize) -> usize {
        if self == Self::Verbose { usize::MAX } else { normal }
    }
}

/// Under GitHub Actions, failures also annotate their lines.
pub fn print(verdict: &Verdict, verbosity: Verbosity) -> Result<()> {
    emit(&render(verdict, verbosity))?;
    write_out(&github::annotations(verdict))
}

/// The table of a run's only case, and whatever went wrong around it.
pub fn print_case(verdict: &Verdict) -> Result<()> {
    let mut text = String::new();
    for test in &verdict.tests {
        let failing = test.failures.iter().flat_map(|failure| &failure.examples);
        if let Some(example) = test.outcomes.iter().chain(failing).next() {
            text += &detail::table(&Comparison::new(&test.info, example));
        }
    }
    let mut after = items(WARY, "Not checked", summary::skips(verdict), ITEMS);
    for (test, failure) in summary::failures(verdict) {
        after += &status(BAD, "FAIL", &detail::headline(&test.info, failure));
    }
    after += &obstacles(verdict, ITEMS);
    let gap = if text.is_empty() || after.is_empty() { "" } else { "\n" };
    emit(&(text + gap + &after))?;
    write_out(&github::annotations(verdict))
}

/// A set's name, what it is about and its tests.
pub type Listed<'a> = (&'a str, Option<&'a str>, &'a [Arc<TestInfo>]);

pub fn print_list(sets: &[Listed]) -> Result<()> {
    let size = |tests: &[&Arc<TestInfo>]| {
        let cases = tests.iter().filter_map(|test| test.cases).fold(0, u64::saturating_add);
        let open = tests.iter().any(|test| test.cases.is_none());
        let more = if open { " and the lines that programs print" } else { "" };
        format!("{}, {}{more}", count(tests.len() as u64, "test"), count(cases, "case"))
    };
    let mut text = String::new();
    for (name, about, tests) in sets {
        let own = size(&tests.iter().collect::<Vec<_>>());
        text += &format!("{}: {own}\n", paint(LABEL, &clean(name)));
        let about = clean_lines(about.unwrap_or_default(), Depth::BRIEF.lines);
        text += &indent("  ", about.iter().map(|line| paint(FAINT, line)));
        for test in *tests {
            let cases = test.cases.map_or_else(|| "program".to_owned(), number);
            text += &format!("{cases:>13}  {}\n", clean(&test.name));
        }
        text += "\n";
    }
    let all: Vec<_> = sets.iter().flat_map(|(_, _, tests)| *tests).collect();
    emit(&format!("{text}{}, {}\n", count(sets.len() as u64, "set"), size(&all)))
}

/// Writes whole lines to standard output, with or without the colours in `text`.
pub fn emit(text: &str) -> Result<()> {
    write_out(&github::guard(text))
}

/// As [`emit`], to standard error. If even that is gone, there is nobody left to tell.
pub fn emit_aside(text: &str) {
    let _ = anstream::stderr().write_all(github::guard(text).as_bytes());
}

fn write_out(text: &str) -> Result<()> {
    // Adapting the text first makes one write of it, where a stream would make one for each line.
    let mut adapted = anstream::AutoStream::new(Vec::new(), anstream::stdout().current_choice());
    let mut stdout = std::io::stdout().lock();
    adapted
        .write_all(text.as_bytes())
        .and_then(|()| stdout.write_all(&adapted.into_inner()))
        .and_then(|()| stdout.flush())
        .map_err(|cause| Error::io("write to standard output", cause))
}

/// The whole report, with its colours.
pub fn render(verdict: &Verdict, verbosity: Verbosity) -> String {
    let limit = verbosity.limit(ITEMS);
    let (word, phrase) = summary::conclusion(verdict);
    let style = if verdict.status() == Status::Pass { GOOD } else { BAD };
    let end = status(LABEL, "Summary", &summary::totals(verdict)) + &status(style, word, &phrase);
    let mut parts = vec![
        sets(verdict, verbosity) + &known(verdict, verbosity),
        circumstances(verdict, limit),
        failures(verdict, verbosity),
        obstacles(verdict, limit) + &end,
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// Lines under one status word.
fn items(
    style: Style,
    word: &str,
    lines: impl IntoIterator<Item = String>,
    limit: usize,
) -> String {
    let words = std::iter::once(word).chain(std::iter::repeat(""));
    capped(lines, limit).iter().zip(words).map(|(line, word)| status(style, word, line)).collect()
}

fn marked(mark: Mark, text: &str) -> String {
    let style = match mark {
        Mark::Pass => GOOD,
        Mark::Skip => WARY,
        Mark::Stopped | Mark::NoVerdict | Mark::Fail => BAD,
    };
    status(style, mark.into(), text)
}

fn sets(verdict: &Verdict, verbosity: Verbosity) -> String {
    let mut sets: Vec<_> =
        summary::sets(verdict).map(|set| (Mark::of(verdict, set), set)).collect();
    let all = sets.len();
    if all > verbosity.limit(SETS) {
        sets.retain(|(mark, _)| *mark > Mark::Pass);
        sets.truncate(ITEMS);
    }
    let cells = |&(_, set): &(Mark, &[TestResult])| {
        let tally =
            format!("{}, {}", count(set.len() as u64, "test"), summary::tally(verdict, set));
        vec![paint(STRONG, &summary::set_name(set)), tally]
    };
    let mut text = String::new();
    for ((mark, set), line) in sets.iter().zip(columns(&sets.iter().map(cells).collect::<Vec<_>>()))
    {
        text += &marked(*mark, &line);
        if verbosity == Verbosity::Verbose {
            text.extend(set.iter().map(|test| outcomes(verdict, test)));
        }
    }
    if sets.len() < all {
        text += &status(FAINT, "", &format!("… {}", count((all - sets.len()) as u64, "more set")));
    }
    text
}

/// A test's own line, and its cases if it has few and no failure will show them.
fn outcomes(verdict: &Verdict, test: &TestResult) -> String {
    let alone = std::slice::from_ref(test);
    let line = format!("{}  {}", detail::name(&test.info), summary::tally(verdict, alone));
    let shown = test.outcomes.iter().filter(|_| test.failures.is_empty());
    let cases: String = shown.map(|example| detail::case(&test.info, example)).collect();
    marked(Mark::of(verdict, alone), &line) + &indent(&" ".repeat(15), cases.lines())
}

fn known(verdict: &Verdict, verbosity: Verbosity) -> String {
    let each = verdict.tests.iter().flat_map(|test| test.known.iter().map(move |it| (test, it)));
    let lines = each.map(|(test, known)| {
        let line =
            format!("{}  {}", paint(STRONG, &detail::name(&test.info)), detail::known(known));
        if verbosity == Verbosity::Normal || !test.outcomes.is_empty() {
            return line;
        }
        let case = indent(&" ".repeat(15), detail::case(&test.info, &known.example).lines());
        format!("{line}\n{}", case.trim_end())
    });
    items(WARY, "KNOWN", lines, verbosity.limit(ITEMS))
}

/// What ran the cases, and what they leave unchecked.
pub(super) fn circumstances(verdict: &Verdict, limit: usize) -> String {
    let targets = verdict.targets.iter().enumerate().map(|(place, target)| {
        let hosts = paint(FAINT, &summary::hosts(target));
        vec![clean(&target.name), summary::on_target(verdict, place), hosts]
    });
    let arms = verdict
        .arms
        .iter()
        .map(|arm| vec![arm.arm.to_string(), count(arm.cases, "case"), summary::proof(arm)]);
    [
        items(LABEL, "Targets", columns(&targets.collect::<Vec<_>>()), usize::MAX),
        items(LABEL, "Arms", columns(&arms.collect::<Vec<_>>()), usize::MAX),
        items(LABEL, "Built", summary::builds(verdict), 1),
        items(LABEL, "Tools", summary::tools(verdict), 1),
        items(WARY, "Not checked", summary::not_checked(verdict), limit),
        items(LABEL, "Note", summary::sentences(&verdict.notes), limit),
    ]
    .concat()
}

fn failures(verdict: &Verdict, verbosity: Verbosity) -> String {
    let depth = if verbosity == Verbosity::Verbose { Depth::FULL } else { Depth::BRIEF };
    let headline = |test: &TestResult, failure| {
        let name = paint(STRONG, &detail::name(&test.info));
        let word = if super::suite::is_everywhere(test, failure) { "FAIL on all" } else { "FAIL" };
        status(BAD, word, &format!("{name}  {}", detail::headline(&test.info, failure)))
    };
    let mut all = summary::failures(verdict);
    let in_full = all.by_ref().take(verbosity.limit(FAILURES)).map(|(test, failure)| {
        headline(test, failure) + &indent("    ", detail::failure(test, failure, depth).lines())
    });
    let mut parts: Vec<_> = in_full.collect();
    let mut rest: String = all.by_ref().take(ITEMS).map(|(test, it)| headline(test, it)).collect();
    if !rest.is_empty() {
        let more = match all.count() {
            0 => String::new(),
            more => format!("… and {}; ", count(more as u64, "more failure")),
        };
        rest +=
            &status(FAINT, "", &format!("{more}--verbose, --html and --json show each in full"));
        parts.push(rest);
    }
    parts.join("\n")
}

/// What keeps a run from passing, failing cases aside.
fn obstacles(verdict: &Verdict, limit: usize) -> String {
    let stops = verdict.stops.iter().map(summary::stop);
    let stops = stops.map(|(why, figures)| format!("{why}\n{:13}{}", "", paint(FAINT, &figures)));
    items(BAD, "STOPPED", stops, limit)
        + &items(BAD, "ERROR", summary::sentences(&summary::objections(verdict)), limit)
}
