//! A child's standard output and error, and how much has gone into each so far.

use super::Stream;
use std::io::{self, PipeReader, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Stdout,
    Stderr,
}

pub struct Printed {
    pipes: [PipeReader; 2],
    /// The bytes that have been taken out of each. It is held during a read.
    taken: Mutex<[u64; 2]>,
}

impl Printed {
    pub(in crate::process) fn new(pipes: [PipeReader; 2]) -> Self {
        Self { pipes, taken: Mutex::default() }
    }

    pub(in crate::process) fn pipe(&self, channel: Channel) -> &PipeReader {
        &self.pipes[channel as usize]
    }

    pub(in crate::process) fn read(&self, channel: Channel, into: &mut [u8]) -> io::Result<usize> {
        let mut taken = self.taken();
        let count = self.pipe(channel).read(into)?;
        taken[channel as usize] += count as u64;
        Ok(count)
    }

    /// The bytes that have been written to it, whether or not they have been read.
    pub fn bytes(&self, channel: Channel) -> u64 {
        let taken = self.taken();
        taken[channel as usize] + rustix::io::ioctl_fionread(self.pipe(channel)).unwrap_or(0)
    }

    /// What a process that writes to it has as its stream.
    pub fn stream(&self, channel: Channel) -> Stream {
        rustix::fs::fstat(self.pipe(channel)).map_or(Stream::Other, |it| Stream::Pipe(it.st_ino))
    }

    fn taken(&self) -> MutexGuard<'_, [u64; 2]> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
