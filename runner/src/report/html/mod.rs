//! The HTML report: one page that needs no other file.
//!
//! The page carries its words as JSON, and its script lays out only those that are asked for, so
//! it opens as quickly with many failures as with few. Where scripts are off, as under Jenkins's
//! default policy, it shows the terminal's report.

mod causes;

use super::comparison::Comparison;
use super::detail::{self, Depth};
use super::layout::plain;
use super::summary::{self, Mark};
use super::terminal::{self, Verbosity};
use super::text::{clean, clean_lines, escape};
use super::{value, variants};
use crate::lang::Value;
use crate::model::{self, Example, FailureMap, TestInfo, TestResult, Verdict};
use minijinja::{Environment, context};
use serde::Serialize;

/// Once tests have taken this many bytes, the rest keep one case of each failure and nothing
/// else. Chromium reads some tens of megabytes of page in a second.
const ROOM: usize = 3 << 20;

#[derive(Serialize)]
struct Test {
    name: String,
    mark: Mark,
    tally: String,
    /// For each target: its mark, and the cases that ran, failed, are known and were skipped.
    cells: Vec<(Mark, u64, u64, u64, u64, u64)>,
    code: String,
    rerun: String,
    failures: Vec<Failure>,
    known: Vec<(String, Option<Comparison>)>,
    skips: Vec<String>,
    outcomes: Vec<Comparison>,
    map: Option<Map>,
    /// Whether [`ROOM`] had run out.
    brief: bool,
}

#[derive(Serialize)]
struct Failure {
    headline: String,
    place: Option<String>,
    message: Option<String>,
    examples: Vec<Comparison>,
    rest: Option<String>,
    explanation: Option<serde_json::Value>,
}

#[derive(Serialize)]
struct Map {
    /// For each operand: its name, and the values of each bucket.
    axes: [(String, Vec<String>); 2],
    /// The cases that ran and that failed, in a row for each bucket of the first operand.
    cells: Vec<Vec<(u64, u64)>>,
}

pub fn render(verdict: &Verdict) -> Vec<u8> {
    let targets = verdict.targets.iter().enumerate().map(|(place, target)| {
        context! {
            name => clean(&target.name),
            tally => summary::on_target(verdict, place),
            host => variants::hosts(&target.hosts),
            hosts => summary::hosts(target),
        }
    });
    let (word, phrase) = summary::conclusion(verdict);
    let page = context! {
        word,
        phrase,
        totals => summary::totals(verdict),
        targets => targets.collect::<Vec<_>>(),
        errors => summary::errors(verdict),
        not_checked => summary::not_checked(verdict),
        nothing_open => summary::NOTHING_OPEN,
        how_it_ran => summary::how_it_ran(verdict),
        text => plain(&terminal::render(verdict, Verbosity::Normal)),
        tests => tests(verdict),
        style => include_str!("page.css"),
        script => concat!(include_str!("page.js"), include_str!("causes.js")),
    };
    let page = Environment::new().render_named_str("page.html", include_str!("page.html"), page);
    page.expect("the template is well formed").into_bytes()
}

/// A JSON array that can stand inside a `script` element. What needs a look comes first.
fn tests(verdict: &Verdict) -> String {
    let marked = verdict.tests.iter().map(|it| (Mark::of(verdict, std::slice::from_ref(it)), it));
    let mut marked: Vec<_> = marked.collect();
    marked
        .sort_by_key(|&(mark, it)| std::cmp::Reverse((mark.max(Mark::Pass), !it.known.is_empty())));
    let mut size = 0;
    let each = marked.into_iter().map(|(mark, result)| {
        let json = serde_json::to_string(&test(verdict, result, mark, size > ROOM));
        json.inspect(|json| size += json.len()).expect("there is no map to have a bad key")
    });
    format!("[{}]", each.collect::<Vec<_>>().join(",\n")).replace('<', "\\u003c")
}

fn test(verdict: &Verdict, test: &TestResult, mark: Mark, brief: bool) -> Test {
    let info = &test.info;
    let compare = |example: &Example| Comparison::new(info, example);
    let depth = if brief { Depth { examples: 1, ..Depth::BRIEF } } else { Depth::FULL };
    let failure = |failure: &model::Failure| {
        let examples: Vec<_> = failure.examples.iter().take(depth.examples).map(compare).collect();
        Failure {
            headline: detail::headline(info, failure),
            place: detail::location(info, failure).as_ref().map(detail::place),
            message: failure.message.as_ref().map(|it| clean_lines(it, depth.lines).join("\n")),
            rest: detail::rest(failure, examples.len()),
            examples,
            explanation: failure.explanation.as_ref().map(|it| causes::of(it, brief)),
        }
    };
    let cells = test.targets.iter().enumerate().map(|(place, counts)| {
        (
            Mark::on_target(verdict, test, place),
            counts.cases,
            counts.failed,
            counts.known,
            counts.skipped,
            counts.partly_skipped,
        )
    });
    let known = test.known.iter();
    let known = known.map(|it| (detail::known(it), (!brief).then(|| compare(&it.example))));
    let outcomes = test.outcomes.iter().filter(|_| !brief && test.failures.is_empty());
    Test {
        name: detail::name(info),
        mark,
        tally: summary::tally(verdict, std::slice::from_ref(test)),
        cells: cells.collect(),
        code: clean_lines(&info.code, depth.lines).join("\n"),
        rerun: escape(&test.rerun),
        failures: test.failures.iter().map(failure).collect(),
        known: known.collect(),
        skips: test.skips.iter().map(summary::skipped).collect(),
        outcomes: outcomes.map(compare).collect(),
        map: test
            .map
            .as_ref()
            .filter(|_| !brief && mark == Mark::Fail)
            .and_then(|it| map(info, it)),
        brief,
    }
}

fn map(info: &TestInfo, map: &FailureMap) -> Option<Map> {
    let [(first, _), (second, _)] = info.inputs.as_slice() else { return None };
    let (rows, columns) = (map.axis(0), map.axis(1));
    let show = |value: Value| value::number(value.ty.into(), value.bits);
    let span = |&(least, greatest): &(Value, Value)| match (show(least), show(greatest)) {
        (least, greatest) if least == greatest => least,
        (least, greatest) => format!("{least} … {greatest}"),
    };
    let axis = |name: &str, spans: &[_]| (clean(name), spans.iter().map(span).collect());
    let row = |&(a, _): &(Value, Value)| {
        columns.iter().map(|&(b, _)| map.tally(a, b)).map(|it| (it.ran, it.failed)).collect()
    };
    // One cell would only repeat the headline.
    (rows.len() * columns.len() > 1).then(|| Map {
        axes: [axis(first, &rows), axis(second, &columns)],
        cells: rows.iter().map(row).collect(),
    })
}
