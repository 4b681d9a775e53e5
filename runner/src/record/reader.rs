//! Opens a record: checks all of it at once, and then reads its entries one at a time.

use super::{CHUNK_BYTES, Entry, FORMAT, HEADER, Header, LABEL_BYTES, MAGIC};
use crate::judge::Baseline;
use crate::model::{Error, Result};
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub struct Record {
    pub path: PathBuf,
    pub header: Header,
    /// For each of the header's tests, its chunks in order.
    pub chunks: Vec<Vec<Chunk>>,
}

/// Where an entry lies in its record.
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub first: u64,
    offset: u64,
    length: usize,
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    Error::io(format_args!("read {}", path.display()), cause)
}

fn damaged(path: &Path) -> Error {
    Error::new(format!("the record {} is cut short or damaged; record it again", path.display()))
}

/// The file is opened anew each time, since there may be more shards than descriptors.
fn decode<T: DeserializeOwned>(path: &Path, chunk: Chunk) -> Result<T> {
    let mut body = vec![0; chunk.length];
    File::open(path)
        .and_then(|file| file.read_exact_at(&mut body, chunk.offset))
        .map_err(|cause| unreadable(path, cause))?;
    let sized =
        lz4_flex::block::uncompressed_size(&body).ok().filter(|&(size, _)| size <= CHUNK_BYTES);
    let bytes = sized.and_then(|(size, block)| lz4_flex::block::decompress(block, size).ok());
    bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()).ok_or_else(|| damaged(path))
}

/// Each chunk with its test, if the check holds. `reader` is past the first line.
fn index(reader: &mut impl Read, line: &[u8], size: u64) -> io::Result<Option<Vec<(u32, Chunk)>>> {
    let (mut check, mut chunks) = (blake3::Hasher::new(), Vec::new());
    check.update(line);
    while check.count() + (blake3::OUT_LEN as u64) < size {
        let mut label = [0; LABEL_BYTES];
        reader.read_exact(&mut label)?;
        let number = |bytes: &[u8]| {
            bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
        };
        let (test, first, length) =
            (number(&label[..4]), number(&label[4..12]), number(&label[12..]));
        chunks.push((
            test as u32,
            Chunk { first, offset: check.update(&label).count(), length: length as usize },
        ));
        io::copy(&mut reader.by_ref().take(length), &mut check)?;
    }
    let mut written = [0; blake3::OUT_LEN];
    reader.read_exact(&mut written)?;
    Ok((check.finalize() == written).then_some(chunks))
}

impl Record {
    /// `None` if the file is something else, such as a program's output.
    pub fn open_if_record(path: &Path) -> Result<Option<Self>> {
        let about = path.metadata().map_err(|cause| unreadable(path, cause))?;
        // A pipe would lose its start here, and the rest would pass for all of it.
        if !about.is_file() {
            return Err(Error::new(format!(
                "{} is not a regular file; name each record, and save piped output first",
                path.display()
            )));
        }
        let (file, size) =
            (File::open(path).map_err(|cause| unreadable(path, cause))?, about.len());
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        reader
            .by_ref()
            .take(64)
            .read_until(b'\n', &mut line)
            .map_err(|cause| unreadable(path, cause))?;
        let Some(format) = line.strip_prefix(MAGIC.as_bytes()) else {
            if line.is_empty() {
                let why = "is empty, so the run that wrote it has failed or printed nothing";
                return Err(Error::new(format!("{} {why}", path.display())));
            }
            return if MAGIC.as_bytes().starts_with(&line) { Err(damaged(path)) } else { Ok(None) };
        };
        if let Some(newer) = String::from_utf8_lossy(format)
            .trim()
            .parse()
            .ok()
            .filter(|&format: &u64| format > FORMAT.into())
        {
            let path = path.display();
            return Err(Error::new(format!(
                "the record {path} has format {newer}, and this runner reads up to {FORMAT}; use a newer runner"
            )));
        }
        let all = match index(&mut reader, &line, size) {
            Err(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => {
                return Err(unreadable(path, cause));
            }
            indexed => indexed.ok().flatten().unwrap_or_default(),
        };
        let Some((&(HEADER, first), rest)) = all.split_first() else { return Err(damaged(path)) };
        let header: Header = decode(path, first)?;
        let mut chunks = vec![Vec::new(); header.tests.len()];
        for &(test, chunk) in rest {
            chunks.get_mut(test as usize).ok_or_else(|| damaged(path))?.push(chunk);
        }
        Ok(Some(Self { path: path.to_owned(), header, chunks }))
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::open_if_record(path)?.ok_or_else(|| {
            Error::new(format!("{} is not a record; `--record` writes one", path.display()))
        })
    }

    pub fn entry(&self, chunk: Chunk) -> Result<Entry> {
        decode(&self.path, chunk)
    }

    /// The error for entries that do not fit together.
    pub fn damaged(&self) -> Error {
        damaged(&self.path)
    }

    /// Adds all that was wrong or skipped in this run to `baseline`.
    pub fn excuse(&self, baseline: &mut Baseline) -> Result<()> {
        self.header.targets.iter().for_each(|(name, _)| baseline.add_target(name));
        for (test, chunks) in self.header.tests.iter().zip(&self.chunks) {
            // They are known last, and so stand last.
            if let Some(Entry::FailuresAndSkips(failures_and_skips)) =
                chunks.last().map(|&chunk| self.entry(chunk)).transpose()?
            {
                baseline.add(&test.info, failures_and_skips);
            }
        }
        Ok(())
    }
}
