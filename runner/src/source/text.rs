//! A file's text, with `\n` for every line end.

use super::Diagnostics;
use crate::model::{Error, Location, Result};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Many times the largest generated set, and still parsed in about a second.
pub const MAX_FILE_BYTES: usize = 32 << 20;

#[derive(Clone, Debug)]
pub struct Source {
    path: PathBuf,
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Reads UTF-8, or UTF-16 that starts with its byte-order mark.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| {
                bytes.reserve(MAX_FILE_BYTES.min(file.metadata()?.len() as usize) + 1);
                file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)
            })
            .map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))?;
        if bytes.len() > MAX_FILE_BYTES {
            let (path, limit) = (path.display(), MAX_FILE_BYTES >> 20);
            return Err(Error::new(format!("{path} is larger than the limit of {limit} MiB")));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self::new(path, text);
        let garbled = malformed.then(|| source.text.find(char::REPLACEMENT_CHARACTER)).flatten();
        match source.text.find('\0').into_iter().chain(garbled).min() {
            Some(at) => Err(source.error(at..at, "this is not UTF-8 text: save the file as UTF-8")),
            None => Ok(source),
        }
    }

    /// `path` is only shown in messages.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let later = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        let line_starts = std::iter::once(0).chain(later).collect();
        Self { path: path.into(), text, line_starts }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Counts the one after the last line end, even if it is empty.
    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// A line, counted from 1, without its end.
    pub fn line(&self, number: u32) -> &str {
        &self.text[self.line_span(number)]
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        (1..=self.line_count()).map(|number| self.line(number))
    }

    /// The line that holds a byte, counted from 1.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The bytes of a line, counted from 1, without its end. Past the last line there are none.
    pub fn line_span(&self, line: u32) -> Range<usize> {
        let (index, end) = (line.max(1) as usize - 1, self.text.len());
        let start = self.line_starts.get(index).copied().unwrap_or(end);
        start..self.line_starts.get(index + 1).map_or(end, |next| next - 1)
    }

    pub fn location(&self, offset: usize) -> Location {
        Location { path: self.path.clone(), line: self.line_of(offset) }
    }

    /// One mistake, as an error. [`Diagnostics`] collects several.
    pub fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        let mut diagnostics = Diagnostics::default();
        diagnostics.error(self, span, message);
        diagnostics.into_error()
    }
}
