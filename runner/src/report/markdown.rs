//! The Markdown report, sized for a GitHub step summary.

use super::detail::{self, Depth};
use super::layout::plain;
use super::summary::{self, Mark};
use super::text::{capped, clean};
use crate::model::words::{count, number};
use crate::model::{Status, Verdict};

/// GitHub drops a step's summary past 1 MiB. Half is left for what else the step writes.
const LIMIT: usize = 512 << 10;
/// The room for each list and table. There are seven, and failures in full have the rest.
const SECTION: usize = LIMIT / 16;
/// How many failures are shown in full, and how many of those start unfolded.
const FAILURES: usize = 50;
const UNFOLDED: usize = 5;

pub fn render(verdict: &Verdict) -> Vec<u8> {
    let (word, phrase) = summary::conclusion(verdict);
    let sign = match verdict.status() {
        Status::Pass => "✅",
        Status::Fail => "❌",
        Status::NoVerdict => "⚠️",
    };
    let known = verdict.tests.iter().flat_map(|test| {
        test.known.iter().map(|it| format!("{}, {}", detail::name(&test.info), detail::known(it)))
    });
    let mut open = summary::not_checked(verdict);
    if open.is_empty() {
        open.push(summary::NOTHING_OPEN.to_owned());
    }
    let parts = [
        format!("## {sign} {word}: {}\n\n{}\n\n", text(&phrase), summary::totals(verdict)),
        targets(verdict),
        bullets("Errors", summary::errors(verdict)),
        failures(verdict),
        bullets("Known differences", known),
        bullets("Not checked", open),
        bullets("How it ran", summary::how_it_ran(verdict)),
        sets(verdict),
    ];
    parts.concat().into_bytes()
}

/// Keeps a line from being read as Markdown or HTML. Entities serve in both.
fn text(line: &str) -> String {
    let mut safe = String::new();
    let chars: Vec<_> = line.trim_start().chars().collect();
    for (at, &c) in chars.iter().enumerate() {
        let is_wordy = |at: usize| chars.get(at).is_some_and(|c| c.is_alphanumeric());
        let is_markup = match c {
            '_' => !(is_wordy(at.wrapping_sub(1)) && is_wordy(at + 1)),
            '-' | '+' => at == 0,
            '.' | ')' => chars[..at].iter().all(char::is_ascii_digit),
            _ => "\\`*[]<>&|~#$".contains(c),
        };
        if is_markup { safe += &format!("&#{};", u32::from(c)) } else { safe.push(c) }
    }
    safe
}

/// As many lines as fit a section, and how many do not.
fn fitted(lines: Vec<String>) -> String {
    let sizes = lines.iter().scan(0, |size, line| {
        *size += line.len() + 1;
        Some(*size)
    });
    let fit = sizes.take_while(|&size| size <= SECTION).count();
    capped(lines, fit).join("\n") + "\n\n"
}

fn bullets(title: &str, items: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = items.into_iter().map(|item| format!("- {}", text(&item))).collect();
    if lines.is_empty() { String::new() } else { format!("### {title}\n\n{}", fitted(lines)) }
}

fn row(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |", cells.into_iter().map(|cell| text(&cell)).collect::<Vec<_>>().join(" | "))
}

fn targets(verdict: &Verdict) -> String {
    let rows = verdict.targets.iter().map(|target| {
        let it = target.counts;
        let counts =
            [it.cases, it.traps, it.failed, it.known, it.skipped, it.partly_skipped].map(number);
        row([clean(&target.name)].into_iter().chain(counts).chain([summary::hosts(target)]))
    });
    let head = "| Target | Cases | Traps | Failed | Known | Skipped | Skipped in part | Ran |\n\
                | --- | ---: | ---: | ---: | ---: | ---: | ---: | --- |";
    format!("{head}\n{}", fitted(rows.collect()))
}

fn sets(verdict: &Verdict) -> String {
    let mut sets: Vec<_> =
        summary::sets(verdict).map(|set| (Mark::of(verdict, set), set)).collect();
    sets.sort_by_key(|&(mark, _)| std::cmp::Reverse(mark.max(Mark::Pass)));
    let rows = sets.iter().map(|&(mark, set)| {
        let (name, tests) = (summary::set_name(set), number(set.len() as u64));
        row([<&str>::from(mark).to_owned(), name, tests, summary::tally(verdict, set)])
    });
    let head = "| | Set | Tests | Cases |\n| --- | --- | ---: | --- |";
    let (title, rows) = (count(sets.len() as u64, "set"), fitted(rows.collect()));
    format!("<details><summary>{title}</summary>\n\n{head}\n{rows}</details>\n")
}

fn failures(verdict: &Verdict) -> String {
    let mut all = summary::failures(verdict).peekable();
    if all.peek().is_none() {
        return String::new();
    }
    let mut page = "### Failures\n\n".to_owned();
    for at in 0..FAILURES {
        let Some(&(test, failure)) = all.peek() else { break };
        let body = plain(&detail::failure(test, failure, Depth::BRIEF));
        // A fence ends only at a run of backticks as long as its own.
        let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let block = format!(
            "<details{}><summary><b>{}</b>: {}</summary>\n\n{fence}text\n{body}{fence}\n\n</details>\n\n",
            if at < UNFOLDED { " open" } else { "" },
            text(&detail::name(&test.info)),
            text(&detail::headline(&test.info, failure)),
        );
        if page.len() + block.len() > LIMIT / 2 {
            break;
        }
        page += &block;
        all.next();
    }
    let rest = all.map(|(test, failure)| {
        format!("{}: {}", detail::name(&test.info), detail::headline(&test.info, failure))
    });
    page + &bullets("More failures", rest)
}
