//! Runs a command with its standard output going to a file, within bounds on time and size.

use crate::build::toolchain::build_timeout;
use crate::judge::lines::Spool;
use crate::model::{Error, Result};
use crate::process::{Command, Finished, Monitor};
use regex::bytes::Regex;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

/// The most that one run may print, so that a loop cannot fill the disk.
pub(super) const OUTPUT_GIB: u64 = 4;

/// How much of the end of standard output is kept to show: a few lines.
const TAIL_BYTES: usize = 1 << 10;

/// Why a program that was still printing was killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Excess {
    Time,
    Output,
}

pub(super) struct Watched {
    pub finished: Finished,
    pub excess: Option<Excess>,
    /// The end of standard output, whether or not it is compared.
    pub tail: String,
}

/// `earlier` is a file that `lines` will probably equal.
pub(super) fn watch(
    command: &Command,
    lines: &Path,
    pattern: Option<&Regex>,
    earlier: Option<&Path>,
    monitor: &Monitor,
) -> Result<Watched> {
    let unwritable = |cause| {
        Error::new(format!(
            "cannot keep a program's output: {cause}; set TMPDIR to a folder with room"
        ))
    };
    let mut spool = Spool::create(lines, pattern, earlier).map_err(unwritable)?;
    let (started, limit) = (Instant::now(), build_timeout(monitor));
    let (mut size, mut tail, mut excess, mut written) = (0, Vec::new(), None, Ok(()));
    let finished = monitor.run(command, &mut |bytes| {
        // The cut falls at the limit itself, wherever the pipe's pieces end.
        let room = (OUTPUT_GIB << 30).saturating_sub(size);
        size += bytes.len() as u64;
        let bytes = &bytes[..room.min(bytes.len() as u64) as usize];
        written = spool.push(bytes);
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
    written.and_then(|()| spool.finish()).map_err(unwritable)?;
    Ok(Watched { finished, excess, tail: String::from_utf8_lossy(&tail).into_owned() })
}
