//! Cuts an output into lines, each with what only its neighbours tell about it: that it is part of
//! a stack trace of Go, or a row of a table with a column of times.

use super::words::{Lexer, Word, is_clock_word, is_coarse_fraction};
use regex::Regex;
use std::sync::LazyLock;

/// The second line of a frame, and the offset in its function's code.
static FRAME_PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^( *\t\S+\.go:[0-9]+)(?: \+0x[0-9a-f]+)?$").expect("the pattern is valid")
});

static GOROUTINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.*goroutine) [0-9]+(?: \[.*\]:)?$").expect("it is valid"));

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Printed<'a> {
    /// Of a stack trace, without offsets, arguments and the numbers of goroutines.
    pub text: &'a str,
    pub is_cut: bool,
    /// Where the cells begin that stand under a heading such as `secs`.
    times: Vec<usize>,
}

impl<'a> Printed<'a> {
    pub fn lines(output: &'a str) -> Vec<Self> {
        let lines = Vec::from_iter(output.split_terminator('\n'));
        let place = |at: usize| Some(FRAME_PLACE.captures(lines.get(at)?)?.get(1)?.as_str());
        let mut columns = Vec::new();
        let printed = |(at, &line): (usize, &&'a str)| {
            let goroutine = || Some(GOROUTINE.captures(line)?.get(1)?.as_str());
            let call = || Some(line.strip_suffix(')')?.rsplit_once('(')?.0);
            let text = place(at)
                .or_else(|| place(at + 1).and_then(|_| call().or_else(goroutine)))
                .or_else(|| place(at + 2).and_then(|_| goroutine()))
                .unwrap_or(line);
            Self { text, is_cut: text != line, times: times(line, &mut columns) }
        };
        lines.iter().enumerate().map(printed).collect()
    }

    pub fn words(&self, lexer: &Lexer) -> Vec<Word<'a>> {
        let mut words = lexer.words(self.text);
        for word in words.iter_mut().filter(|it| self.times.contains(&offset(self.text, it.text))) {
            word.take_for_duration();
        }
        words
    }
}

fn offset(line: &str, part: &str) -> usize {
    part.as_ptr().addr() - line.as_ptr().addr()
}

/// `columns` says of each column of the table so far whether it holds times.
fn times(line: &str, columns: &mut Vec<bool>) -> Vec<usize> {
    let cells = || line.split([' ', '\t', '|']).filter(|cell| !cell.is_empty());
    if line.contains(|c: char| c.is_ascii_digit()) {
        if columns.is_empty() || cells().count() != columns.len() {
            columns.clear();
        }
        let timed = cells().zip(&*columns).filter(|it| *it.1 && is_coarse_fraction(it.0));
        return timed.map(|(cell, _)| offset(line, cell)).collect();
    } else if line.is_empty() || line.contains(char::is_alphabetic) {
        // A sentence has single spaces. A unit in brackets belongs to the heading before it.
        let is_heading = line.trim().contains("  ") || line.contains(['\t', '|']);
        let headings = cells().filter(|cell| is_heading && !cell.starts_with(['(', '[']));
        let is_timed = |cell: &str| cell.split(['(', '[']).next().is_some_and(is_clock_word);
        *columns = headings.map(is_timed).collect();
    }
    Vec::new()
}
