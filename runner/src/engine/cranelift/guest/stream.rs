//! Reads one guest's output as it arrives, in pieces of any size.
//!
//! An outcome is accepted only from a whole frame, with the right check, that starts at the case
//! that is due. After the first flaw nothing is accepted. A flaw is not blamed on a case here.

use crate::engine::cranelift::guest::wire::{self, HEADER_BYTES, START_BYTES, WORD};
use crate::engine::cranelift::guest::{Image, Output};
use crate::model::{Bits, Cell, Outcome};

/// Enough of a stranger's output to recognise it by.
const QUOTED_BYTES: usize = 200;

/// The cells that are known, by entry. They are added in order.
pub struct Results<'a> {
    outputs: &'a [Output],
    cells: Vec<Vec<Cell>>,
    /// The first entry that lacks a cell.
    entry: usize,
    count: u64,
}

impl<'a> Results<'a> {
    pub fn new(outputs: &'a [Output]) -> Self {
        let cells =
            outputs.iter().map(|output| Vec::with_capacity(output.cases as usize)).collect();
        let mut results = Self { outputs, cells, entry: 0, count: 0 };
        results.skip_full_entries();
        results
    }

    /// How many cells there are, which is the number of the case that is due.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn is_complete(&self) -> bool {
        self.entry == self.outputs.len()
    }

    pub fn push(&mut self, outcome: Outcome) {
        self.cells[self.entry].push(Cell::Ran(outcome));
        self.count += 1;
        self.skip_full_entries();
    }

    pub fn get(&self, case: u64) -> Option<&Outcome> {
        match self.cells.iter().flatten().nth(case as usize)? {
            Cell::Ran(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// Gives `case` this outcome in place of any other. It is a known case or the one that is due.
    pub fn set(&mut self, case: u64, outcome: Outcome) {
        match self.cells.iter_mut().flatten().nth(case as usize) {
            Some(cell) => *cell = Cell::Ran(outcome),
            None => self.push(outcome),
        }
    }

    pub fn finish(mut self) -> Vec<Vec<Cell>> {
        for (cells, output) in self.cells.iter_mut().zip(self.outputs) {
            cells.resize(output.cases as usize, Cell::NotRun);
        }
        self.cells
    }

    fn skip_full_entries(&mut self) {
        while !self.is_complete()
            && self.cells[self.entry].len() == self.outputs[self.entry].cases as usize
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
            return foreign("an earlier copy of the guest ran in its place");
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
        let length = self.results.outputs.get(self.results.entry)?.output_bytes as usize;
        if words(bytes)? == [0] {
            let value = Bits::of_fields(bytes.get(WORD..WORD + length)?);
            return Some((Outcome::Value(value), WORD + length.next_multiple_of(WORD)));
        }
        let outcome = match words(bytes)? {
            [wire::SPOILT, registers, _] => self.image.outcome_of_spoiling(registers),
            [signal, pc, address] => self.image.outcome_of_signal(signal, pc, address)?,
        };
        Some((outcome, wire::SIGNAL_RECORD_BYTES))
    }
}

fn words<const N: usize>(bytes: &[u8]) -> Option<[u64; N]> {
    bytes.as_chunks().0.first_chunk().map(|words| words.map(u64::from_le_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::cranelift::codegen::{Codegen, Listings, ObjectWriter};
    use crate::engine::cranelift::guest::{Entry, link};
    use crate::model::Opt;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    const SIGSEGV: u64 = 11;

    /// Twelve cases with a word of output each. Its code never runs.
    fn image() -> Image {
        let target = crate::target::built_in_named("aarch64").unwrap();
        let codegen = Codegen::new(target, Opt::None, &[]).unwrap();
        let mut writer = ObjectWriter::new(&codegen, "test", Listings::Omit);
        let function = writer.declare("case", &codegen.case_signature());
        let entry = |cases| Entry {
            object: 0,
            function,
            callee: None,
            cases,
            input: [].into(),
            stride: 0,
            output_bytes: 8,
        };
        link(crate::engine::cranelift::isa(target), &[writer.finish()], &[5, 0, 7].map(entry))
            .unwrap()
    }

    fn bytes(words: &[u64]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn frame(image: &Image, first: u64, records: &[u64]) -> Vec<u8> {
        let frame = bytes(&[&[first, (records.len() * WORD) as u64], records].concat());
        [&frame[..], &wire::check(image.digest(), &frame).to_le_bytes()].concat()
    }

    /// The start marker, four frames and the end marker, and the outcomes that they tell of.
    fn honest(image: &Image) -> (Vec<Vec<u8>>, Vec<Cell>) {
        let mut parts = vec![bytes(&[wire::MAGIC, image.digest(), 0])];
        let mut outcomes = Vec::new();
        for first in [0, 3, 6, 9] {
            parts.push(frame(image, first, &[0, first, SIGSEGV, 1, 2, 0, 7]));
            let crash = Outcome::Crash("SIGSEGV".into());
            outcomes.extend([Outcome::value(first.into()), crash, Outcome::value(7)]);
        }
        parts.push(frame(image, 12, &[]));
        (parts, outcomes.into_iter().map(Cell::Ran).collect())
    }

    fn read(image: &Image, output: &[u8], piece: usize) -> (Progress, Vec<Cell>) {
        let mut results = Results::new(image.outputs());
        let mut stream = Stream::new(image, &mut results);
        output.chunks(piece).all(|piece| stream.feed(piece));
        let progress = stream.finish();
        let cells = results.finish().into_iter().flatten();
        (progress, cells.filter(|cell| *cell != Cell::NotRun).collect())
    }

    #[test]
    fn a_stream_reads_alike_in_pieces_of_any_size() {
        let image = image();
        let (parts, cells) = honest(&image);
        for piece in 1..100 {
            assert_eq!(read(&image, &parts.concat(), piece), (Progress::Ended, cells.clone()));
        }
    }

    #[test]
    fn a_damaged_stream_never_ends_well_and_gives_no_wrong_outcome() {
        let image = image();
        let (parts, cells) = honest(&image);
        let whole = parts.concat();
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..5000 {
            let (mut parts, mut output) = (parts.clone(), whole.clone());
            let [part, other] = [(); 2].map(|()| random.random_range(0..parts.len()));
            let at = random.random_range(0..output.len());
            let end = random.random_range(at..=output.len());
            match random.random_range(0..3) {
                0 => parts.swap(part, other),
                1 => parts.insert(part, parts[other].clone()),
                _ => drop(parts.remove(part)),
            }
            match random.random_range(0..7) {
                0 => output[at] ^= 1 << random.random_range(0..8),
                1 => output.truncate(at),
                2 => drop(output.drain(at..end)),
                3 => drop(output.splice(at..at, whole[at..end].iter().copied())),
                4 => output[at..end].fill_with(|| random.random()),
                5 => output.insert(end, random.random()),
                _ => output = parts.concat(),
            }
            let (progress, accepted) = read(&image, &output, random.random_range(1..200));
            assert_eq!(progress == Progress::Ended, output == whole, "{output:?}");
            assert!(cells.starts_with(&accepted), "{output:?}");
        }
    }

    #[test]
    fn a_right_check_does_not_excuse_wrong_records() {
        let image = image();
        let start = &honest(&image).0[0];
        for records in [&[][..], &[0], &[SIGSEGV, 0], &[9, 0, 0], &[0; 26]] {
            let output = [&start[..], &frame(&image, 0, records)].concat();
            assert!(matches!(read(&image, &output, 64).0, Progress::Flawed(_)), "{records:?}");
        }
    }
}
