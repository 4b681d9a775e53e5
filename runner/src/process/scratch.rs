//! The run's temporary folder.
//!
//! A run holds a lock on its folder, which the kernel drops however the run ends. A folder that
//! nobody holds was left by a killed runner, and the next run removes it.

use super::interrupt::{alone, live, uninterrupted};
use crate::model::{Error, Result};
use rustix::fs::StatVfsMountFlags;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::{Builder, TempDir, TempPath};

/// A scratch folder is named by this and so many random characters, and no other is ever removed.
const PREFIX: &str = "runner-scratch.";
const RANDOM_CHARACTERS: usize = 12;

fn private() -> Permissions {
    Permissions::from_mode(0o700)
}

#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Makes a folder under `TMPDIR`.
    pub fn new() -> Result<Self> {
        let parent = Some(std::env::temp_dir()).filter(|path| !path.as_os_str().is_empty());
        Self::under(&parent.unwrap_or_else(|| "/tmp".into()))
    }

    pub fn under(parent: &Path) -> Result<Self> {
        remove_abandoned(parent);
        let scratch =
            uninterrupted(|| Self::create(parent)).map_err(|cause| unusable(parent, cause))?;
        let mount = rustix::fs::statvfs(&scratch.path);
        if mount.is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC)) {
            return Err(unusable(parent, "it is mounted noexec, so no program in it can run"));
        }
        Ok(scratch)
    }

    fn create(parent: &Path) -> io::Result<Self> {
        let mut builder = Builder::new();
        builder.prefix(PREFIX).rand_bytes(RANDOM_CHARACTERS).permissions(private());
        // Until it is locked, another run may take the new folder for an abandoned one.
        loop {
            let folder = builder.tempdir_in(parent)?;
            let lock = match File::open(folder.path()) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            // Where the file system has no locks, no other run can get one and remove this.
            let _ = lock.lock();
            if folder.path().exists() {
                let path = folder.keep();
                live().folders.push(path.clone());
                return Ok(Self { path, _lock: lock });
            }
        }
    }

    /// Always absolute.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a program to a new file whose name starts with `name`. Dropping the path removes it.
    pub fn write_executable(&self, name: &str, bytes: &[u8]) -> Result<TempPath> {
        let prefix = prefix(name);
        // A child that started now would hold the file open until its own `exec`, and for that
        // long running the file would fail with ETXTBSY.
        let written = alone(|| {
            let mut file =
                Builder::new().prefix(&prefix).permissions(private()).tempfile_in(&self.path)?;
            file.as_file_mut().write_all(bytes)?;
            io::Result::Ok(file.into_temp_path())
        });
        written.map_err(|cause| unusable(&self.path, cause))
    }

    /// Makes a new folder whose name starts with `name`. Dropping it removes it.
    pub fn folder(&self, name: &str) -> Result<TempDir> {
        uninterrupted(|| TempDir::with_prefix_in(prefix(name), &self.path))
            .map_err(|cause| unusable(&self.path, cause))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
        live().folders.retain(|folder| *folder != self.path);
    }
}

/// A short and harmless start for a file's name, since `name` may be the user's text.
fn prefix(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    name.chars().take(40).map(plain).chain(['.']).collect()
}

fn unusable(folder: &Path, cause: impl std::fmt::Display) -> Error {
    let folder = folder.display();
    Error::new(format!("cannot use the temporary folder {folder}: {cause}; set TMPDIR to another"))
}

/// Removes a scratch folder. What resists is left for a later run.
pub(super) fn remove(folder: &Path) {
    // A process that has just been killed may still finish creating a file.
    let _ = fs::remove_dir_all(folder).or_else(|_| fs::remove_dir_all(folder));
}

fn remove_abandoned(parent: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes());
        if random.is_some_and(|random| random.len() == RANDOM_CHARACTERS)
            && entry.metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == user)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}
