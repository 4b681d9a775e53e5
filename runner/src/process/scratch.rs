//! The run's temporary directory.
//!
//! A run holds a lock on its directory, which the kernel drops however the run ends. A directory that
//! nobody holds was left by a killed runner, and the next run removes it.

use super::End;
use super::live::{alone, live, uninterrupted};
use crate::model::{Error, Result};
use rustix::fs::StatVfsMountFlags;
use rustix::process::geteuid;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::{Builder, TempDir, TempPath};

/// A scratch directory is named by this and so many random characters, and no other is ever removed.
const PREFIX: &str = "runner-scratch.";
const RANDOM_CHARACTERS: usize = 12;

/// A compiler that fills the disk removes its output as it fails. This is some static binaries' worth.
const FREED_BY_FAILURE: u64 = 16 << 20;

fn private() -> Permissions {
    Permissions::from_mode(0o700)
}

#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Makes a directory under `TMPDIR`. Where that is there but cannot hold a program, as on
    /// hardened systems, the user's cache directory takes its place.
    pub fn new() -> Result<Self> {
        let parent = Some(std::env::temp_dir()).filter(|path| !path.as_os_str().is_empty());
        let parent = parent.unwrap_or_else(|| "/tmp".into());
        Self::under(&parent).or_else(|error| {
            let other = parent.is_dir().then(user_cache_directory).and_then(Result::ok);
            other.and_then(|other| Self::under(&other).ok()).ok_or(error)
        })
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
        // Until it is locked, another run may take the new directory for an abandoned one.
        loop {
            let directory = builder.tempdir_in(parent)?;
            let lock = match File::open(directory.path()) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.inspect_err(|_| remove_tree(directory.path()))?,
            };
            // Where the file system has no locks, no other run can get one and remove this.
            let _ = lock.lock();
            if directory.path().exists() {
                let path = directory.keep();
                live().directories.push(path.clone());
                return Ok(Self { path, _lock: lock });
            }
        }
    }

    /// Always absolute.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An error if its disk is so full that a child which ended so may have lost what it wrote.
    pub fn rule_out_full_disk(&self, end: End) -> Result<()> {
        let Ok(mount) = rustix::fs::statvfs(&self.path) else { return Ok(()) };
        let blocks = if geteuid().is_root() { mount.f_bfree } else { mount.f_bavail };
        let margin = if end.is_success() { 0 } else { FREED_BY_FAILURE };
        // A file system with no fixed size reports no blocks at all.
        if blocks.saturating_mul(mount.f_frsize) <= margin && mount.f_blocks > 0 {
            return Err(unusable(&self.path, "its disk is full, or nearly so"));
        }
        Ok(())
    }

    /// Writes a program to a new file whose name starts with `name`. Dropping the path removes it.
    pub fn write_executable(&self, name: &str, bytes: &[u8]) -> Result<TempPath> {
        let prefix = prefix(name);
        let written = alone(|| {
            let mut file =
                Builder::new().prefix(&prefix).permissions(private()).tempfile_in(&self.path)?;
            file.as_file_mut().write_all(bytes)?;
            io::Result::Ok(file.into_temp_path())
        });
        written.map_err(|cause| unusable(&self.path, cause))
    }

    /// Makes a new directory whose name starts with `name`. Dropping it removes it.
    pub fn directory(&self, name: &str) -> Result<TempDir> {
        uninterrupted(|| TempDir::with_prefix_in(prefix(name), &self.path))
            .map_err(|cause| unusable(&self.path, cause))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove_tree(&self.path);
        live().directories.retain(|directory| *directory != self.path);
    }
}

/// The runner's directory under `XDG_CACHE_HOME`, which is made if it is not there.
pub fn user_cache_directory() -> io::Result<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let parent = named.filter(|path| path.is_absolute());
    let parent = parent.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    own_directory(parent.ok_or(io::ErrorKind::NotFound)?.join("conformance-runner"))
}

/// As [`user_cache_directory`], unless `RUNNER_CACHE` is `off` or there is no safe place for one.
pub fn kept_cache_directory() -> Option<PathBuf> {
    let is_off = std::env::var_os("RUNNER_CACHE").is_some_and(|setting| setting == "off");
    (!is_off).then(user_cache_directory)?.ok()
}

/// What is in the directory gets executed, so nobody else may have put it there.
fn own_directory(directory: PathBuf) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(private().mode()).create(&directory)?;
    let about = directory.metadata()?;
    if about.uid() != geteuid().as_raw() || about.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(directory)
}

/// A short and harmless start for a file's name, since `name` may be the user's text.
fn prefix(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    name.chars().take(40).map(plain).chain(['.']).collect()
}

fn unusable(directory: &Path, cause: impl std::fmt::Display) -> Error {
    let directory = directory.display();
    Error::new(format!(
        "cannot use the temporary directory {directory}: {cause}; set TMPDIR to another"
    ))
}

/// Removes a directory of ours. What resists is left for a later run.
pub fn remove_tree(directory: &Path) {
    // A process that has just been killed may still finish creating a file, and a build may have
    // made directories read-only, as Go does with modules.
    if fs::remove_dir_all(directory).is_err() {
        let entries =
            walkdir::WalkDir::new(directory).follow_root_links(false).into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_dir()) {
            let _ = fs::set_permissions(entry.path(), private());
        }
        // An empty directory can go with no descriptor to spare.
        let _ = fs::remove_dir_all(directory).or_else(|_| fs::remove_dir(directory));
    }
}

fn remove_abandoned(parent: &Path) {
    let user = geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes());
        if random.is_some_and(|random| random.len() == RANDOM_CHARACTERS)
            && entry.metadata().is_ok_and(|directory| directory.is_dir() && directory.uid() == user)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            remove_tree(&entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_directory_that_others_can_write_is_not_used() {
        let directory = tempfile::tempdir().unwrap();
        for (mode, is_used) in [(0o755, true), (0o775, false), (0o757, false)] {
            fs::set_permissions(directory.path(), Permissions::from_mode(mode)).unwrap();
            assert_eq!(own_directory(directory.path().into()).is_ok(), is_used, "{mode:o}");
        }
    }
}
