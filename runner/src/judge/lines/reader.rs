//! Reads an output line by line, with a bounded view of what lies ahead.

use std::collections::VecDeque;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// A longer line is held as its start and a digest of the whole.
pub(super) const LINE_BYTES: usize = 1 << 20;

/// Two buffers of this size stay in a core's second-level cache while they are compared.
pub(super) const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone, Debug)]
pub(super) struct Line {
    text: Vec<u8>,
    /// The length of the text without its line ending.
    body: usize,
    /// The place of the first `=`.
    equals: Option<usize>,
    pub hash: u64,
    /// Counted from 1.
    pub number: u64,
    /// Where in the file it starts.
    pub offset: u64,
}

pub(super) fn hash(value: impl std::hash::Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

impl Line {
    pub fn body(&self) -> &[u8] {
        &self.text[..self.body]
    }

    pub fn ending(&self) -> &[u8] {
        &self.text[self.body..]
    }

    pub fn name(&self) -> Option<&[u8]> {
        self.equals.map(|at| &self.text[..at])
    }

    /// All that follows the name.
    pub fn value(&self) -> &[u8] {
        &self.text[self.equals.map_or(0, |at| at + 1)..self.body]
    }

    pub fn is_abridged(&self) -> bool {
        self.body > LINE_BYTES
    }

    fn size(&self) -> usize {
        self.text.len() + size_of::<Self>()
    }
}

/// What stands at some distance ahead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ahead {
    Line,
    End,
    /// More than the reader may hold.
    Unseen,
}

/// After an error it reads as ended, and [`Self::finish`] gives the error.
pub(super) struct Reader {
    file: BufReader<File>,
    size: u64,
    offset: u64,
    lines: u64,
    ahead: VecDeque<Line>,
    held: usize,
    most_held: usize,
    error: Option<io::Error>,
}

impl Reader {
    /// It looks no further ahead than `most_held` bytes and one line.
    pub fn open(path: &Path, most_held: usize) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let file = BufReader::with_capacity(BUFFER_BYTES, file);
        Ok(Self {
            file,
            size,
            offset: 0,
            lines: 0,
            ahead: VecDeque::new(),
            held: 0,
            most_held,
            error: None,
        })
    }

    /// Passes over the mark that some editors put first in a UTF-8 file.
    pub fn skip_byte_order_mark(&mut self) {
        let mark = "\u{feff}".as_bytes();
        if self.buffer().starts_with(mark) {
            self.consume(mark.len(), 0);
        }
    }

    pub fn finish(self) -> io::Result<()> {
        self.error.map_or(Ok(()), Err)
    }

    /// Reads as far as the line `distance` ahead.
    pub fn reach(&mut self, distance: usize) -> Ahead {
        while self.ahead.len() <= distance {
            if self.held > self.most_held {
                return Ahead::Unseen;
            }
            let line = self.read().unwrap_or_else(|error| {
                self.error = Some(error);
                None
            });
            let Some(line) = line else { return Ahead::End };
            self.held += line.size();
            self.ahead.push_back(line);
        }
        Ahead::Line
    }

    pub fn has(&mut self, distance: usize) -> bool {
        self.reach(distance) == Ahead::Line
    }

    /// A line that has been reached.
    pub fn line(&self, distance: usize) -> &Line {
        &self.ahead[distance]
    }

    /// How many lines have been reached and not taken.
    pub fn reached(&self) -> usize {
        self.ahead.len()
    }

    /// The bytes from a line that has been reached, or from the end of those, to the file's end.
    pub fn bytes_from(&self, distance: usize) -> u64 {
        self.size.saturating_sub(self.ahead.get(distance).map_or(self.offset, |line| line.offset))
    }

    /// Takes the next line, which has been reached.
    pub fn take(&mut self) -> Line {
        let line = self.ahead.pop_front().expect("the line has been reached");
        self.held -= line.size();
        line
    }

    /// Passes over whole lines that both buffers start with, and counts them.
    pub fn skip_shared(&mut self, other: &mut Self) -> u64 {
        if self.reached() > 0 || other.reached() > 0 {
            return 0;
        }
        let (own, theirs) = (self.buffer(), other.buffer());
        let shared = &own[..shared_length(own, theirs)];
        let bytes = memchr::memrchr(b'\n', shared).map_or(0, |at| at + 1);
        let lines = newlines(shared);
        self.consume(bytes, lines);
        other.consume(bytes, lines);
        lines
    }

    /// Passes over all that is left, and counts its lines.
    pub fn skip_rest(&mut self) -> u64 {
        let (mut lines, mut open) = (self.ahead.drain(..).count() as u64, false);
        self.held = 0;
        while let buffer @ [.., last] = self.buffer() {
            let bytes = buffer.len();
            (lines, open) = (lines + newlines(buffer), *last != b'\n');
            self.consume(bytes, 0);
        }
        lines + u64::from(open)
    }

    fn buffer(&mut self) -> &[u8] {
        match self.error {
            Some(_) => &[],
            None => self.file.fill_buf().unwrap_or_else(|error| {
                self.error = Some(error);
                &[]
            }),
        }
    }

    fn consume(&mut self, bytes: usize, lines: u64) {
        self.file.consume(bytes);
        self.offset += bytes as u64;
        self.lines += lines;
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        let buffer = self.buffer();
        if buffer.is_empty() {
            return Ok(None);
        }
        let (text, bytes) = match memchr::memchr(b'\n', buffer) {
            Some(end) => {
                let text = buffer[..=end].to_vec();
                self.file.consume(end + 1);
                (text, end as u64 + 1)
            }
            None => self.read_across_buffers()?,
        };
        let body = text
            .strip_suffix(b"\n")
            .map_or(&text[..], |body| body.strip_suffix(b"\r").unwrap_or(body));
        let equals = memchr::memchr(b'=', body).filter(|&at| at > 0);
        let (hash, body, offset) = (hash(body), body.len(), self.offset);
        self.offset += bytes;
        self.lines += 1;
        Ok(Some(Line { text, body, equals, hash, number: self.lines, offset }))
    }

    /// The text to hold, and the length of the line.
    fn read_across_buffers(&mut self) -> io::Result<(Vec<u8>, u64)> {
        let mut piece = |text: &mut Vec<u8>| {
            text.clear();
            self.file.by_ref().take(LINE_BYTES as u64).read_until(b'\n', text)
        };
        let (mut text, mut rest) = (Vec::new(), Vec::new());
        let mut bytes = piece(&mut text)? as u64;
        if text.len() < LINE_BYTES || text.ends_with(b"\n") {
            return Ok((text, bytes));
        }
        let mut digest = blake3::Hasher::new();
        while !rest.ends_with(b"\n") && piece(&mut rest)? > 0 {
            digest.update(&rest);
            bytes += rest.len() as u64;
        }
        text.extend(format!(" ({bytes} bytes, ending in {})\n", digest.finalize()).bytes());
        Ok((text, bytes))
    }
}

pub(super) fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// The length of the start that two slices share.
pub(super) fn shared_length(a: &[u8], b: &[u8]) -> usize {
    // Whole blocks go to `memcmp`, and only the last is searched byte by byte.
    const BLOCK: usize = 512;
    let blocks = a.chunks_exact(BLOCK).zip(b.chunks_exact(BLOCK)).take_while(|(a, b)| a == b);
    let start = blocks.count() * BLOCK;
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}
