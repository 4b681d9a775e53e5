//! Columns and colour for text. It is always built with its colours, which [`plain`] takes out.

use anstyle::{AnsiColor, Style};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARY: Style = AnsiColor::Yellow.on_default().bold();
pub const LABEL: Style = AnsiColor::Cyan.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// A cell wider than this does not widen its column, so one long value leaves other rows alone.
const WIDEST_COLUMN: usize = 72;

pub fn paint(style: Style, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") }
}

pub fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

fn width(cell: &str) -> usize {
    anstream::adapter::strip_str(cell).map(|piece| piece.chars().count()).sum()
}

/// Lines up the cells of each column, and drops the columns that are empty throughout.
pub fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |at| {
        let cells = rows.iter().filter_map(|row| row.get(at)).map(|cell: &String| width(cell));
        cells.map(|width| if width > WIDEST_COLUMN { 1 } else { width }).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..count).map(widest).collect();
    let line = |row: &Vec<String>| {
        let mut line = String::new();
        for (cell, &room) in row.iter().zip(&widths).filter(|&(_, &room)| room > 0) {
            line += cell;
            line += &" ".repeat(room.saturating_sub(width(cell)) + 2);
        }
        line.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Each line behind `margin`, with its newline.
pub fn indent(margin: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let line = |line: &str| format!("{margin}{line}").trim_end().to_owned() + "\n";
    lines.into_iter().map(|each| line(each.as_ref())).collect()
}

/// A line with its status in a right-aligned column, as wide as Cargo's.
pub fn status(style: Style, word: &str, text: &str) -> String {
    format!("{style}{word:>12}{style:#} {text}\n")
}
