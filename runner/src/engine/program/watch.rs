//! Runs a command with its standard output going to a file, within bounds on time and size.

use crate::build::toolchain::build_timeout;
use crate::judge::lines::{LeftOut, Spool};
use crate::load::ProgramTest;
use crate::model::{Error, Result};
use crate::process::{Command, Finished, Monitor, Stderr};
use crate::workplace::Home;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

/// The most that one run may print, so that a loop cannot fill the disk.
pub(super) const OUTPUT_GIB: u64 = 4;

/// How much of the end of standard output is kept to show: a few lines.
const TAIL_BYTES: usize = 1 << 10;

/// How much of its start is kept, in which to look for what the target printed.
const HEAD_BYTES: usize = 1 << 20;

/// What stands before each line of standard error, where that is compared.
const STDERR_MARK: &[u8] = b"stderr: ";

/// QEMU adds a line of its own about a signal.
pub(super) const EMULATORS_LINE: &str = "qemu: uncaught target signal";

/// Why a program that was still printing was killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Excess {
    Time,
    Output,
}

pub(super) struct Watched {
    pub finished: Finished,
    pub excess: Option<Excess>,
    /// The start and the end of standard output as it was printed, and its length.
    pub head: Vec<u8>,
    pub tail: String,
    pub bytes: u64,
    pub left_out: LeftOut,
}

/// Where the text to compare goes.
pub(super) struct Spooling<'a> {
    pub body: &'a ProgramTest,
    pub home: &'a Home,
    pub lines: &'a Path,
    /// A file that `lines` will probably equal.
    pub earlier: Option<&'a Path>,
}

struct Sink {
    spool: Spool,
    is_within_line: bool,
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_within_line = bytes.last().map_or(self.is_within_line, |&last| last != b'\n');
        self.spool.push(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

type Reader<'a> = &'a mut dyn FnMut(&[u8]) -> ControlFlow<()>;

impl Spooling<'_> {
    /// `run` runs the command, and may have more to tell than how it finished.
    pub fn watch<T>(
        &self,
        mut command: Command,
        monitor: &Monitor,
        run: impl FnOnce(&Command, Reader) -> Result<(Finished, T)>,
    ) -> Result<(Watched, T)> {
        let unwritable = |cause| {
            Error::new(format!(
                "cannot keep a program's output: {cause}; set TMPDIR to a directory with room"
            ))
        };
        let errors = self.lines.with_extension("stderr");
        if self.body.compares_stderr {
            command.stderr = Stderr::Copied(errors.clone());
        }
        let spool = Spool::create(self.lines, self.body.lines.as_ref(), self.earlier);
        let mut sink = Sink { spool: spool.map_err(unwritable)?, is_within_line: false };
        let mut text = self.home.without_path(&mut sink);
        let (started, limit) = (Instant::now(), build_timeout(monitor));
        let (mut head, mut tail) = (Vec::new(), Vec::new());
        let (mut size, mut excess, mut written) = (0, None, Ok(()));
        let (finished, more) = run(&command, &mut |bytes| {
            // The cut falls at the limit itself, wherever the pipe's pieces end.
            let room = (OUTPUT_GIB << 30).saturating_sub(size);
            size += bytes.len() as u64;
            let bytes = &bytes[..room.min(bytes.len() as u64) as usize];
            written = text.write_all(bytes);
            head.extend(&bytes[..bytes.len().min(HEAD_BYTES - head.len())]);
            tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            excess = (size > OUTPUT_GIB << 30)
                .then_some(Excess::Output)
                .or((started.elapsed() > limit).then_some(Excess::Time));
            if written.is_ok() && excess.is_none() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        written.and_then(|()| text.finish()).map_err(unwritable)?;
        if errors.exists() {
            self.append(&errors, &mut sink).map_err(unwritable)?;
        }
        let left_out = sink.spool.finish().map_err(unwritable)?;
        let tail = String::from_utf8_lossy(&tail).into_owned();
        Ok((Watched { finished, excess, head, tail, bytes: size, left_out }, more))
    }

    fn append(&self, errors: &Path, sink: &mut Sink) -> io::Result<()> {
        if sink.is_within_line {
            sink.write_all(b"\n")?;
        }
        // A pattern picks its text from both streams alike.
        let mark = if self.body.lines.is_some() { b"" } else { STDERR_MARK };
        let mut text = self.home.without_path(sink);
        for line in BufReader::new(File::open(errors)?).split(b'\n') {
            let line = line?;
            if !line.starts_with(EMULATORS_LINE.as_bytes()) {
                text.write_all(&[mark, &line, b"\n"].concat())?;
            }
        }
        text.finish().map(drop)
    }
}
