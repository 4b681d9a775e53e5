//! Keeps compiled code between runs, so that editing one test does not recompile the others.
//!
//! Only code is kept. Every case is still folded, run and judged, every time. A key covers the
//! runner's own binary and all that the compiler was given; a file carries a hash of its key and
//! contents, and one that fails it is compiled again. Files appear by rename, so runs may share
//! the directory. No trouble with the cache is ever an error: the code is then simply compiled.

use crate::process::kept_cache_directory;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

/// Files are spread over this many directories, each bounded by itself, so that a run which adds a
/// few files need not look at all the others. It is the number of bits in [`Cache::grown`].
const SHELVES: u8 = 64;

/// All shelves together hold 512 MiB.
const SHELF_BYTES: u64 = 8 << 20;

/// A file that is used is marked as recent at most this often.
const TOUCH_AFTER: Duration = Duration::from_secs(3600);

pub struct Cache {
    directory: PathBuf,
    /// Has hashed the identity of this binary.
    seed: blake3::Hasher,
    /// A bit for each shelf that this run added to.
    grown: AtomicU64,
}

/// Gathers what `Hash` writes, which is the same from run to run of one binary.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

fn bytes_of(value: &impl Hash) -> Vec<u8> {
    let mut bytes = Bytes::default();
    value.hash(&mut bytes);
    bytes.0
}

impl Cache {
    /// The user's cache, unless `RUNNER_CACHE` is `off` or there is no safe place for one.
    pub fn of_user() -> Option<Self> {
        let directory = kept_cache_directory()?;
        // Any rebuild or reinstall changes these, also one against a patched Cranelift.
        let binary = fs::metadata("/proc/self/exe").ok()?;
        let mut seed = blake3::Hasher::new();
        seed.update(&bytes_of(&(
            binary.dev(),
            binary.ino(),
            binary.size(),
            binary.mtime(),
            binary.mtime_nsec(),
        )));
        Some(Self { directory, seed, grown: AtomicU64::new(0) })
    }

    /// What `make` gives, which must depend on `key` alone.
    pub fn get_or<T: Serialize + DeserializeOwned>(
        &self,
        key: &impl Hash,
        make: impl FnOnce() -> T,
    ) -> T {
        let key = self.seed.clone().update(&bytes_of(key)).finalize();
        let shelf = key.as_bytes()[0] % SHELVES;
        let path = self.shelf(shelf).join(&key.to_hex()[..32]);
        read(&path, key).unwrap_or_else(|| {
            let made = make();
            self.grown.fetch_or(1 << shelf, Ordering::Relaxed);
            let _ = write(&path, key, &made);
            made
        })
    }

    fn shelf(&self, shelf: u8) -> PathBuf {
        self.directory.join(format!("{shelf:02}"))
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        let grown = *self.grown.get_mut();
        for shelf in (0..SHELVES).filter(|shelf| grown >> shelf & 1 == 1) {
            let _ = trim(&self.shelf(shelf), SHELF_BYTES);
        }
    }
}

fn read<T: DeserializeOwned>(path: &Path, key: blake3::Hash) -> Option<T> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.read_to_end(&mut bytes).ok()?;
    let (check, body) = bytes.split_first_chunk()?;
    (blake3::keyed_hash(key.as_bytes(), body) == *check).then_some(())?;
    if file
        .metadata()
        .and_then(|it| it.modified())
        .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > TOUCH_AFTER))
    {
        let _ = file.set_modified(SystemTime::now());
    }
    postcard::from_bytes(&lz4_flex::block::decompress_size_prepended(body).ok()?).ok()
}

fn write(path: &Path, key: blake3::Hash, value: &impl Serialize) -> io::Result<()> {
    let body = lz4_flex::block::compress_prepend_size(
        &postcard::to_stdvec(value).map_err(io::Error::other)?,
    );
    let shelf = path.parent().expect("a file is on a shelf");
    let mut draft = tempfile::NamedTempFile::new_in(shelf).or_else(|_| {
        fs::create_dir_all(shelf)?;
        tempfile::NamedTempFile::new_in(shelf)
    })?;
    draft.write_all(&[blake3::keyed_hash(key.as_bytes(), &body).as_bytes(), &body[..]].concat())?;
    draft.persist(path).map(drop).map_err(|refusal| refusal.error)
}

/// Removes the files that were used longest ago, drafts of killed runs among them.
fn trim(shelf: &Path, most: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let about = entry.metadata().ok()?;
        Some((about.modified().ok()?, about.blocks() * 512, entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(shelf)?.filter_map(describe).collect();
    files.sort_unstable();
    let mut kept = 0;
    for (_, bytes, path) in files.into_iter().rev() {
        kept += bytes;
        if kept > most {
            // Another run may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_keeps_the_most_recent_files_that_fit() {
        let shelf = tempfile::tempdir().unwrap();
        for age in 0..5u64 {
            let path = shelf.path().join(age.to_string());
            fs::write(&path, vec![1; 64 << 10]).unwrap();
            File::open(path)
                .unwrap()
                .set_modified(SystemTime::now() - TOUCH_AFTER * age as u32)
                .unwrap();
        }
        trim(shelf.path(), 160 << 10).unwrap();
        let left: Vec<_> = (0..5).map(|age| shelf.path().join(age.to_string()).exists()).collect();
        assert_eq!(left, [true, true, false, false, false]);
    }
}
