//! The lines of a `.clif` file.

use crate::source::Source;

/// A line without its comment.
pub(super) fn code_of(line: &str) -> &str {
    line[..memchr::memchr(b';', line.as_bytes()).unwrap_or(line.len())].trim()
}

pub(super) fn line(source: &Source, number: u32) -> &str {
    source.line(number).trim()
}
