//! Writes a program's output to a file as it comes, keeping only the text that is compared.

use super::matches::whole_matches;
use super::reader::{BUFFER_BYTES, LINE_BYTES, shared_length};
use regex::bytes::Regex;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

pub struct Spool {
    file: Sink,
    pattern: Option<Regex>,
    /// The start of a line that has not ended yet.
    open: Vec<u8>,
    left_out: LeftOut,
}

/// How many lines a pattern did not keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LeftOut {
    pub whole: u64,
    /// Those that have more than spaces beside their matches.
    pub in_part: u64,
}

impl Spool {
    /// With a `pattern`, each match within a line becomes a line of the file.
    /// For as long as the text is that of the file `like`, nothing is written.
    pub fn create(path: &Path, pattern: Option<&Regex>, like: Option<&Path>) -> io::Result<Self> {
        let file = match like {
            Some(like) => Sink::Repeating {
                path: path.into(),
                like: like.into(),
                rest: BufReader::with_capacity(BUFFER_BYTES, File::open(like)?),
                same: 0,
            },
            None => Sink::Writing(BufWriter::new(File::create(path)?)),
        };
        Ok(Self { file, pattern: pattern.cloned(), open: Vec::new(), left_out: LeftOut::default() })
    }

    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(pattern) = &self.pattern else { return self.file.write_all(bytes) };
        self.open.extend(bytes);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes).map(|at| at + self.open.len() - bytes.len()) {
            let line = &self.open[start..end];
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            keep(pattern, line, usize::MAX, &mut self.file)?.count(line, &mut self.left_out);
            start = end + 1;
        }
        // Of a very long line the first half goes now, so only a match as long as that is ever cut.
        if self.open.len() - start > 2 * LINE_BYTES {
            start +=
                keep(pattern, &self.open[start..], LINE_BYTES, &mut self.file)?.end.max(LINE_BYTES);
        }
        self.open.drain(..start);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<LeftOut> {
        if let Some(pattern) = self.pattern.as_ref().filter(|_| !self.open.is_empty()) {
            keep(pattern, &self.open, usize::MAX, &mut self.file)?
                .count(&self.open, &mut self.left_out);
        }
        if let Sink::Repeating { path, like, rest, .. } = &mut self.file
            && rest.fill_buf()?.is_empty()
            && fs::hard_link(like, path).is_ok()
        {
            return Ok(self.left_out);
        }
        self.file.flush().map(|()| self.left_out)
    }
}

enum Sink {
    /// The `same` bytes so far are the start of `like`.
    Repeating {
        path: PathBuf,
        like: PathBuf,
        rest: BufReader<File>,
        same: u64,
    },
    Writing(BufWriter<File>),
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Writing(file) => file.write(bytes),
            Self::Repeating { rest, same, .. } => match shared_length(rest.fill_buf()?, bytes) {
                0 => self.flush().and_then(|()| self.write(bytes)),
                shared => {
                    rest.consume(shared);
                    *same += shared as u64;
                    Ok(shared)
                }
            },
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Writing(file) => file.flush(),
            Self::Repeating { path, like, same, .. } => {
                let mut file = File::create(path)?;
                io::copy(&mut File::open(like)?.take(*same), &mut file)?;
                *self = Self::Writing(BufWriter::new(file));
                Ok(())
            }
        }
    }
}

/// What was kept of a line.
struct Kept {
    /// The end of the last match.
    end: usize,
    has_gaps: bool,
}

impl Kept {
    fn count(self, line: &[u8], left_out: &mut LeftOut) {
        if self.end == 0 {
            left_out.whole += 1;
        } else if self.has_gaps || !line[self.end..].trim_ascii().is_empty() {
            left_out.in_part += 1;
        }
    }
}

/// Writes the matches that start before `limit`.
fn keep(pattern: &Regex, line: &[u8], limit: usize, file: &mut impl Write) -> io::Result<Kept> {
    let mut kept = Kept { end: 0, has_gaps: false };
    for found in whole_matches(pattern, line).take_while(|found| found.start < limit) {
        kept.has_gaps |= !line[kept.end..found.start].trim_ascii().is_empty();
        kept.end = found.end;
        file.write_all(&line[found])?;
        file.write_all(b"\n")?;
    }
    Ok(kept)
}
