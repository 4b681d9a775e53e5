//! Copies what a process writes into one pipe, by stopping it at each system call.

use super::{Process, Stream};
use crate::process::sys::ptrace::{Bytes, Write};
use std::fs::File;
use std::os::unix::fs::FileExt;

/// A process that writes so much is let go.
const COPIED_BYTES: usize = 4 << 20;

/// `IOV_MAX`, and the most that Linux writes in one call.
const MOST_PIECES: u64 = 1024;
const LONGEST_WRITE: u64 = 0x7fff_f000;

/// A process that makes so many calls has been slowed by about a tenth of a second, and is let go.
const MOST_CALLS: u32 = 8192;

#[derive(Debug)]
pub struct Tap {
    pipe: Stream,
    /// Changes all that goes into the pipe, however much that is. The process does not see it.
    alter: Option<fn(&mut [u8])>,
    bytes: Vec<u8>,
    calls: u32,
}

/// A write that has begun: where its bytes lie, and what they are.
pub(super) struct Begun(Vec<(u64, Vec<u8>)>);

impl Tap {
    pub fn new(pipe: Stream, alter: Option<fn(&mut [u8])>) -> Self {
        Self { pipe, alter, bytes: Vec::new(), calls: 0 }
    }

    /// All that was written, unless the process was let go first.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.is_copying().then_some(&self.bytes)
    }

    fn is_copying(&self) -> bool {
        self.bytes.len() < COPIED_BYTES && self.calls < MOST_CALLS
    }

    pub(super) fn is_open(&self) -> bool {
        self.alter.is_some() || self.is_copying()
    }

    /// A thread is about to make a system call, which may be a write.
    pub(super) fn begin(&mut self, task: Process, write: Option<Write>) -> Option<Begun> {
        self.calls += u32::from(self.is_copying());
        let write = write.filter(|it| task.stream(it.descriptor) == self.pipe)?;
        let memory = task.memory()?;
        let most = if self.alter.is_some() { LONGEST_WRITE } else { COPIED_BYTES as u64 };
        let piece = |(address, length): (u64, u64)| {
            Some((address, read(&memory, address, length.min(most))?))
        };
        let pieces = spans(&memory, &write)?.into_iter().map(piece).collect::<Option<Vec<_>>>()?;
        for (alter, (address, bytes)) in self.alter.iter().cycle().zip(&pieces) {
            let mut altered = bytes.clone();
            alter(&mut altered);
            let _ = memory.write_all_at(&altered, *address);
        }
        Some(Begun(pieces))
    }

    /// The kernel has taken so many of its bytes.
    pub(super) fn finish(&mut self, task: Process, Begun(pieces): Begun, taken: usize) {
        let room = COPIED_BYTES - self.bytes.len();
        self.bytes.extend(pieces.iter().flat_map(|(_, bytes)| bytes).take(taken.min(room)));
        if let Some(memory) = self.alter.and_then(|_| task.memory()) {
            pieces.iter().for_each(|(address, bytes)| _ = memory.write_all_at(bytes, *address));
        }
    }
}

fn read(memory: &File, address: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    memory.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
}

/// The address and the length of each piece of a write.
fn spans(memory: &File, write: &Write) -> Option<Vec<(u64, u64)>> {
    let Write { abi, address, count, .. } = *write;
    if write.bytes == Bytes::InOnePiece {
        return Some(vec![(address, count)]);
    }
    let width = abi.word_bytes;
    let table = read(memory, address, count.min(MOST_PIECES) * 2 * width as u64)?;
    let span = |pair: &[u8]| (abi.word(&pair[..width]), abi.word(&pair[width..]));
    Some(table.chunks(2 * width).map(span).collect())
}
