//! Mistakes in files, each shown with its file, line, column and the line's text.

use super::Source;
use crate::model::{Error, Result};
use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use std::fmt::Display;
use std::ops::Range;

/// More than anyone mends at one go. One further message says that the list stops.
pub const MAX_DIAGNOSTICS: usize = 100;

/// Bytes of a line shown before and after the start of a mistake: a terminal's width in all.
const CONTEXT: (usize, usize) = (60, 70);

/// Messages quote the user's text, which may be of any length. Ours are shorter than this.
const MAX_MESSAGE_BYTES: usize = 500;

/// Mistakes in the order in which they were found. One found twice is kept once.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    rendered: Vec<String>,
}

impl Diagnostics {
    /// `span` counts bytes of the source's text.
    pub fn error(&mut self, source: &Source, span: Range<usize>, message: impl Display) {
        if !self.is_full() {
            self.push(render(source, span, message.to_string()));
        }
    }

    /// Adds an error that came from elsewhere, such as a file that cannot be read.
    pub fn add(&mut self, error: Error) {
        self.push(match error {
            Error::Diagnostics(rendered) => rendered,
            other => format!("error: {other}"),
        });
    }

    pub fn append(&mut self, other: Self) {
        other.rendered.into_iter().for_each(|rendered| self.push(rendered));
    }

    fn push(&mut self, rendered: String) {
        if !self.is_full() && !self.rendered.contains(&rendered) {
            self.rendered.push(rendered);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rendered.is_empty()
    }

    /// Whether further mistakes would go unseen, so that there is no use in looking for them.
    pub fn is_full(&self) -> bool {
        self.rendered.len() > MAX_DIAGNOSTICS
    }

    /// An error, unless there was no mistake.
    pub fn finish(self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(self.into_error()) }
    }

    /// For callers that know of a mistake.
    pub fn into_error(mut self) -> Error {
        if let Some(last) = self.rendered.get_mut(MAX_DIAGNOSTICS) {
            *last = format!("error: too many errors: only the first {MAX_DIAGNOSTICS} are shown");
        }
        Error::Diagnostics(self.rendered.join("\n\n"))
    }
}

fn render(source: &Source, span: Range<usize>, mut message: String) -> String {
    if message.len() > MAX_MESSAGE_BYTES {
        let head = message.floor_char_boundary(MAX_MESSAGE_BYTES / 2);
        let tail = message.ceil_char_boundary(message.len() - MAX_MESSAGE_BYTES / 2);
        message.replace_range(head..tail.max(head), "...");
    }
    let text = source.text();
    // A mistake at the end of the file is shown on the last line that has text.
    let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
    let number = source.line_of(start);
    let line = source.line_span(number);
    let from = text.ceil_char_boundary(start.saturating_sub(CONTEXT.0)).max(line.start);
    let to = text.floor_char_boundary(start + CONTEXT.1).min(line.end);
    let dots = |clipped| if clipped { "..." } else { "" };
    let (before, after) = (dots(from > line.start), dots(to < line.end));
    let shown = |offset| offset - from + before.len();
    let end = text.ceil_char_boundary(span.end.clamp(start, to));

    let origin = Origin::path(source.path().to_string_lossy())
        .line(number as usize)
        .char_column(text[line.start..start].chars().count() + 1);
    let snippet = Snippet::source(format!("{before}{}{after}", &text[from..to]))
        .line_start(number as usize)
        .annotation(AnnotationKind::Primary.span(shown(start)..shown(end)));
    let report = [Level::ERROR.primary_title(message).element(origin).element(snippet)];
    let rendered = Renderer::plain().term_width(2 * (CONTEXT.0 + CONTEXT.1)).render(&report);
    // A snippet with a path would count its column in the clipped line, and one without gets this.
    rendered.lines().filter(|line| line.trim() != ":::").collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flood(count: u32) -> String {
        let source = Source::new("flood.yaml", "bad\n".repeat(count as usize));
        let mut diagnostics = Diagnostics::default();
        (1..=count).for_each(|line| diagnostics.error(&source, source.line_span(line), "wrong"));
        diagnostics.into_error().to_string()
    }

    #[test]
    fn a_flood_stops_at_one_hundred_with_one_more_that_says_so() {
        assert_eq!(flood(1_200), flood(20_000));
        assert_eq!(flood(1_200).matches("error: ").count(), 101);
        assert!(flood(101).contains("too many errors"));
        assert!(!flood(100).contains("too many errors"));
    }

    #[test]
    fn a_long_line_is_clipped_and_keeps_its_column() {
        let text = format!("first\r\n{}HERE{}", "é".repeat(5_000), "x".repeat(5_000));
        let source = Source::new("long.yaml", text);
        let at = source.text().find("HERE").unwrap();
        let shown = source.error(at..at + 4, "y".repeat(10_000)).to_string();
        assert!(shown.contains("long.yaml:2:5001") && shown.contains("éHEREx"), "{shown}");
        assert!(shown.contains(" ^^^^") && shown.len() < 1_000, "{shown}");
    }
}
