//! Reads one guest's output as it arrives, in pieces of any size.
//!
//! An outcome is accepted only from a whole frame, with the right check, that starts at the case
//! that is due. After the first flaw nothing is accepted. A flaw is not blamed on a case here.

use crate::build::guest::wire::{self, HEADER_BYTES, START_BYTES, WORD};
use crate::build::guest::{Image, Shape};
use crate::model::{Bits, Cell, Outcome};

/// Enough of a stranger's output to recognise it by.
const QUOTED_BYTES: usize = 200;

/// The cells that are known, by entry. They are added in order.
pub struct Results<'a> {
    shapes: &'a [Shape],
    cells: Vec<Vec<Cell>>,
    /// The first entry that lacks a cell.
    entry: usize,
    count: u64,
}

impl<'a> Results<'a> {
    pub fn new(shapes: &'a [Shape]) -> Self {
        let cells = shapes.iter().map(|shape| Vec::with_capacity(shape.cases as usize)).collect();
        let mut results = Self { shapes, cells, entry: 0, count: 0 };
        results.skip_full_entries();
        results
    }

    /// How many cells there are, which is the number of the case that is due.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn is_complete(&self) -> bool {
        self.entry == self.shapes.len()
    }

    pub fn push(&mut self, outcome: Outcome) {
        self.cells[self.entry].push(Cell::Ran(outcome));
        self.count += 1;
        self.skip_full_entries();
    }

    /// Gives `case` this outcome in place of any other. It is a known case or the one that is due.
    pub fn set(&mut self, case: u64, outcome: Outcome) {
        match self.cells.iter_mut().flatten().nth(case as usize) {
            Some(cell) => *cell = Cell::Ran(outcome),
            None => self.push(outcome),
        }
    }

    pub fn finish(mut self) -> Vec<Vec<Cell>> {
        for (cells, shape) in self.cells.iter_mut().zip(self.shapes) {
            cells.resize(shape.cases as usize, Cell::NotRun);
        }
        self.cells
    }

    fn skip_full_entries(&mut self) {
        while !self.is_complete()
            && self.cells[self.entry].len() == self.shapes[self.entry].cases as usize
        {
            self.entry += 1;
        }
    }
}

/// How far a stream has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    NotStarted,
    /// It starts with something other than the marker that was due. The text says with what.
    Foreign(String),
    Running,
    Ended,
    /// The text completes "the output ...".
    Flawed(&'static str),
}

pub struct Stream<'a, 'b> {
    image: &'a Image,
    results: &'b mut Results<'a>,
    /// The start of a marker or frame whose end has not arrived.
    pending: Vec<u8>,
    progress: Progress,
}

impl<'a, 'b> Stream<'a, 'b> {
    /// For a guest that was told to start at the first case that `results` lacks.
    pub fn new(image: &'a Image, results: &'b mut Results<'a>) -> Self {
        Self { image, results, pending: Vec::new(), progress: Progress::NotStarted }
    }

    /// Returns whether more is worth reading.
    pub fn feed(&mut self, bytes: &[u8]) -> bool {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        let mut used = 0;
        while used < pending.len() {
            let step = match self.progress {
                Progress::NotStarted => self.start(&pending),
                Progress::Running => self.frame(&pending[used..]).map_err(Progress::Flawed),
                Progress::Ended => Err(Progress::Flawed("went on after its end")),
                Progress::Foreign(_) | Progress::Flawed(_) => return false,
            };
            match step {
                Ok(0) => break,
                Ok(length) => used += length,
                Err(progress) => self.progress = progress,
            }
        }
        pending.drain(..used);
        self.pending = pending;
        true
    }

    pub fn finish(self) -> Progress {
        self.progress
    }

    /// This and `frame` give the number of bytes that they took, or 0 to wait for more.
    fn start(&mut self, bytes: &[u8]) -> Result<usize, Progress> {
        let foreign = |what: &str| Err(Progress::Foreign(what.into()));
        if !wire::MAGIC.to_le_bytes().starts_with(&bytes[..bytes.len().min(WORD)]) {
            let text = String::from_utf8_lossy(&bytes[..bytes.len().min(QUOTED_BYTES)]);
            let line = text.lines().next().unwrap_or_default();
            return foreign(&format!("something else printed {line:?}"));
        }
        let Some([_, digest, first]) = words(bytes) else { return Ok(0) };
        if digest != self.image.digest() {
            return foreign("the output is that of another guest");
        }
        if first != self.results.count {
            return foreign("the guest's argument did not reach it");
        }
        self.progress = Progress::Running;
        Ok(START_BYTES)
    }

    fn frame(&mut self, bytes: &[u8]) -> Result<usize, &'static str> {
        const CORRUPT: &str = "was corrupt";
        let Some([first, length]) = words(bytes) else { return Ok(0) };
        if length > wire::MAX_PAYLOAD_BYTES as u64 || length % WORD as u64 != 0 {
            return Err(CORRUPT);
        }
        let end = HEADER_BYTES + length as usize;
        let Some([check]) = bytes.get(end..).and_then(words) else { return Ok(0) };
        if check != wire::check(self.image.digest(), &bytes[..end]) {
            return Err(CORRUPT);
        }
        if first != self.results.count {
            return Err("was repeated or out of order");
        }
        if length == 0 {
            if !self.results.is_complete() {
                return Err("ended early");
            }
            self.progress = Progress::Ended;
        }
        let mut records = &bytes[HEADER_BYTES..end];
        while !records.is_empty() {
            let (outcome, length) = self.record(records).ok_or(CORRUPT)?;
            self.results.push(outcome);
            records = &records[length..];
        }
        Ok(end + WORD)
    }

    fn record(&self, bytes: &[u8]) -> Option<(Outcome, usize)> {
        let length = self.results.shapes.get(self.results.entry)?.output_bytes as usize;
        if words(bytes)? == [0] {
            let value = Bits::of_fields(bytes.get(WORD..WORD + length)?);
            return Some((Outcome::Value(value), WORD + length.next_multiple_of(WORD)));
        }
        let [signal, pc, address] = words(bytes)?;
        Some((self.image.outcome_of_signal(signal, pc, address)?, wire::SIGNAL_RECORD_BYTES))
    }
}

fn words<const N: usize>(bytes: &[u8]) -> Option<[u64; N]> {
    bytes.as_chunks().0.first_chunk().map(|words| words.map(u64::from_le_bytes))
}
