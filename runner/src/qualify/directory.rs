//! The directory that holds all that the gate generates.

use crate::model::{Error, Result};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// A directory is emptied only if this file in it has this text, so nobody's own files are lost.
const MARK: (&str, &str) =
    (".gitignore", "# `runner qualify` empties this folder on each run.\n*\n");

pub struct Directory {
    path: PathBuf,
    _lock: File,
}

impl Directory {
    /// Makes the directory, or empties one that an earlier run made.
    pub fn claim(path: PathBuf) -> Result<Self> {
        let claim = || {
            fs::create_dir_all(&path)?;
            let lock = File::open(&path)?;
            if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
                return Err(io::Error::other("another run is using it"));
            }
            let mark = path.join(MARK.0);
            let entries = fs::read_dir(&path)?.collect::<io::Result<Vec<_>>>()?;
            if !entries.is_empty() && !fs::read(&mark).is_ok_and(|text| text == MARK.1.as_bytes()) {
                return Err(io::Error::other("it holds files that the gate did not write"));
            }
            for entry in entries.iter().filter(|entry| entry.file_name() != MARK.0) {
                match entry.file_type()?.is_dir() {
                    true => fs::remove_dir_all(entry.path())?,
                    false => fs::remove_file(entry.path())?,
                }
            }
            fs::write(mark, MARK.1).map(|()| lock)
        };
        match claim() {
            Ok(lock) => Ok(Self { path, _lock: lock }),
            Err(cause) => Err(Error::new(format!(
                "cannot use {}: {cause}; choose another directory with --out",
                path.display()
            ))),
        }
    }

    pub fn join(&self, inner: impl AsRef<Path>) -> PathBuf {
        self.path.join(inner)
    }
}

/// Writes a file, and the directories on the way to it.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, bytes))
        .map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))
}
