//! Writes a file whole or not at all.
//!
//! A file is written beside its place and renamed into it. What cannot be replaced so, such as a
//! pipe, a device or a step summary that others add to, is appended to. Nothing is synced, so
//! this does not guard against a loss of power.

use crate::model::{Error, Result};
use crate::process::uninterrupted;
use rustix::fs::{Access, access, fstat, stat};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// As many links as Linux follows.
const LINKS: usize = 40;

/// What a path leads to.
#[derive(PartialEq, Eq)]
pub(super) enum Sink {
    Stdout,
    Stderr,
    Append(PathBuf),
    /// The path has no link in it.
    Replace(PathBuf),
}

/// Makes missing directories, and writes through a symbolic link. `-` is standard output.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole_from(path, &mut |out| out.write_all(bytes))
}

/// What writes a file's bytes.
type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

/// As [`write_whole`], for more than fits in memory.
pub fn write_whole_from(path: &Path, fill: Fill) -> Result<()> {
    Sink::of(path).and_then(|sink| sink.write(fill)).map_err(|cause| unwritable(path, cause))
}

pub(super) fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::io(format_args!("write {}", path.display()), cause)
}

fn is_open_as(path: &Path, stream: impl AsFd) -> bool {
    matches!((stat(path), fstat(stream)), (Ok(a), Ok(b)) if (a.st_dev, a.st_ino) == (b.st_dev, b.st_ino))
}

pub(super) fn is_stdout(path: &Path) -> bool {
    path == "-" || is_open_as(path, io::stdout())
}

fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// An empty file beside `path`, with the permissions that a new file normally gets.
fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".runner-").permissions(Permissions::from_mode(0o666));
    builder.tempfile_in(directory_of(path))
}

impl Sink {
    pub fn of(path: &Path) -> io::Result<Self> {
        if is_stdout(path) {
            return Ok(Self::Stdout);
        }
        if is_open_as(path, io::stderr()) {
            return Ok(Self::Stderr);
        }
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let is_summary = std::env::var_os("GITHUB_STEP_SUMMARY").is_some_and(|summary| {
            summary == path
                || Path::new(&summary)
                    .canonicalize()
                    .is_ok_and(|it| path.canonicalize().is_ok_and(|own| own == it))
        });
        // One look, since another run may remove or replace the file between two.
        let is_special = path.metadata().is_ok_and(|about| !about.is_file());
        if is_summary || path.starts_with("/dev/fd") || is_special {
            return Ok(Self::Append(path.to_owned()));
        }
        // `canonicalize` would refuse a link to a file that is not there yet.
        let mut path = std::path::absolute(path)?;
        for _ in 0..LINKS {
            let Ok(next) = path.read_link() else {
                fs::create_dir_all(directory_of(&path))?;
                let name = path.file_name().ok_or(io::ErrorKind::IsADirectory)?;
                return Ok(Self::Replace(directory_of(&path).canonicalize()?.join(name)));
            };
            path = directory_of(&path).join(next);
        }
        Err(rustix::io::Errno::LOOP.into())
    }

    /// Removes what an earlier run left.
    pub fn clear(&self) -> io::Result<()> {
        let Self::Replace(path) = self else { return Ok(()) };
        match fs::remove_file(path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                // In a directory that we may not change, the old report can still be emptied.
                File::create(path).and(Err(cause))
            }
            _ => Ok(()),
        }
    }

    /// Finds out whether a write would be allowed.
    pub fn check(&self) -> io::Result<()> {
        match self {
            Self::Stdout | Self::Stderr => Ok(()),
            // Opening a pipe and closing it again would end its reader's input.
            Self::Append(path) if path.exists() => Ok(access(path, Access::WRITE_OK)?),
            Self::Append(path) => File::create(path).map(drop),
            Self::Replace(path) => uninterrupted(|| draft(path).map(drop)),
        }
    }

    fn write(&self, fill: Fill) -> io::Result<()> {
        match self {
            Self::Stdout => fill(&mut io::stdout()).and_then(|()| io::stdout().flush()),
            Self::Stderr => fill(&mut io::stderr()),
            Self::Append(path) => fill(&mut File::options().append(true).create(true).open(path)?),
            Self::Replace(path) => uninterrupted(|| {
                let mut file = draft(path)?;
                fill(file.as_file_mut())?;
                if let Ok(old) = path.metadata() {
                    file.as_file().set_permissions(old.permissions())?;
                }
                file.persist(path).map(drop).map_err(|refusal| refusal.error)
            }),
        }
    }
}
