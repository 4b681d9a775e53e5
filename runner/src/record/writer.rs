//! Collects a run's entries in a temporary file as they come, and writes the record at the end.

use super::{Entry, FORMAT, HEADER, Header, MAGIC, Printed};
use crate::model::{Error, Result};
use crate::process::Scratch;
use crate::report::write_whole_from;
use serde::Serialize;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// How much of a program's output goes into one chunk.
const PART_BYTES: u64 = 4 << 20;

pub struct Recorder {
    spool: Mutex<Spool>,
}

struct Spool {
    file: File,
    /// Reported at the end, so that a full disk costs the record and not the run.
    failure: Option<io::Error>,
    /// For each chunk its test, its first case, its body's hash and its place in the file.
    chunks: Vec<(u32, u64, [u8; 32], Range<u64>)>,
}

fn failed(cause: io::Error) -> Error {
    Error::io("keep the record in the temporary directory", cause)
}

fn chunk(test: u32, first: u64, value: &impl Serialize) -> Vec<u8> {
    let body = lz4_flex::block::compress_prepend_size(
        &postcard::to_stdvec(value).expect("entries are plain data"),
    );
    [&test.to_le_bytes()[..], &first.to_le_bytes(), &(body.len() as u32).to_le_bytes(), &body]
        .concat()
}

impl Recorder {
    pub fn new() -> Result<Self> {
        Ok(Self {
            spool: Mutex::new(Spool {
                file: tempfile::tempfile_in(Scratch::new()?.path()).map_err(failed)?,
                failure: None,
                chunks: Vec::new(),
            }),
        })
    }

    /// `first` orders the entries of one test: for some of its cases, it is the first of them.
    pub fn add(&self, test: usize, first: u64, entry: &Entry) {
        let bytes = chunk(test as u32, first, entry);
        let hash = blake3::hash(&bytes).into();
        let mut spool = self.spool.lock().unwrap_or_else(PoisonError::into_inner);
        if let Err(cause) = spool.file.write_all(&bytes) {
            spool.failure = Some(cause);
        }
        let start = spool.chunks.last().map_or(0, |(.., place)| place.end);
        spool.chunks.push((test as u32, first, hash, start..start + bytes.len() as u64));
    }

    /// Adds a program's outputs, with the files that they are in.
    pub fn add_printed(&self, test: usize, mut printed: Printed) -> Result<()> {
        let mut order = 0..;
        for (number, path) in printed.paths_mut().into_iter().enumerate() {
            let name = PathBuf::from(number.to_string());
            let file = File::open(std::mem::replace(path, name.clone())).map_err(failed)?;
            for place in order.by_ref() {
                let mut part = Vec::new();
                let length = (&file).take(PART_BYTES).read_to_end(&mut part).map_err(failed)?;
                self.add(test, place, &Entry::Bytes(name.clone(), part));
                if (length as u64) < PART_BYTES {
                    break;
                }
            }
        }
        self.add(test, order.start, &Entry::Printed(printed));
        Ok(())
    }

    pub fn write(&self, path: &Path, header: &Header) -> Result<()> {
        let mut spool = self.spool.lock().unwrap_or_else(PoisonError::into_inner);
        spool.failure.take().map_or(Ok(()), |cause| Err(failed(cause)))?;
        spool.chunks.sort_by_key(|&(test, first, hash, _)| (test, first, hash));
        write_whole_from(path, &mut |out| {
            let mut check = blake3::Hasher::new();
            let mut put = |bytes: &[u8]| {
                check.update(bytes);
                out.write_all(bytes)
            };
            put(format!("{MAGIC}{FORMAT}\n").as_bytes())?;
            put(&chunk(HEADER, 0, header))?;
            for (.., place) in &spool.chunks {
                let mut bytes = vec![0; (place.end - place.start) as usize];
                spool.file.read_exact_at(&mut bytes, place.start)?;
                put(&bytes)?;
            }
            out.write_all(check.finalize().as_bytes())
        })
    }
}
