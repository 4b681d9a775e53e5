//! Users' text made harmless, and times and lists put into words.

use crate::model::words::number;
use std::time::Duration;

/// The most characters shown of one line: a few rows of a terminal.
pub const LINE_LIMIT: usize = 400;

/// Controls, the characters that reorder or break a line, and the two that XML forbids.
fn is_unruly(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One line that a terminal or an XML parser takes for text, however long.
pub fn escape(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unruly(c) { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

/// Like [`escape`], and cut at [`LINE_LIMIT`].
pub fn clean(text: &str) -> String {
    match text.char_indices().nth(LINE_LIMIT) {
        Some((end, _)) => escape(&text[..end]) + "…",
        None => escape(text),
    }
}

/// The first `limit` lines, each cleaned, and then how many are left out.
pub fn clean_lines(text: &str, limit: usize) -> Vec<String> {
    capped(text.trim_end().lines().map(|line| clean(&line.replace('\t', "    "))), limit)
}

/// The first `limit` items, and then how many are left out.
pub fn capped(items: impl IntoIterator<Item = String>, limit: usize) -> Vec<String> {
    let mut items = items.into_iter();
    let mut kept: Vec<_> = items.by_ref().take(limit).collect();
    match items.count() {
        0 => {}
        more => kept.push(format!("… and {} more", number(more as u64))),
    }
    kept
}

/// `a, b and c`
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| clean(&item.to_string())).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Each item once, in the order of first appearance. For short lists.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

/// `7 ms`, `1.25 s`, `2m 5s`
pub fn duration(time: Duration) -> String {
    match time.as_millis() {
        millis @ ..1_000 => format!("{millis} ms"),
        millis @ ..120_000 => format!("{} s", (millis / 10) as f64 / 100.0),
        _ => humantime::format_duration(Duration::from_secs(time.as_secs())).to_string(),
    }
}
