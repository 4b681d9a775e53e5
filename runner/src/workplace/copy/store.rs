//! Where the copies are kept, who may use which, and which go when they are too many.
//!
//! A home is `copies/KEY-N`. Its user holds a lock on `KEY-N.lock`, which also says how large the
//! home is, and whose time says when it was last used.

use super::{Home, Listing, OURS};
use crate::load::parse_size;
use crate::model::{Error, Result};
use crate::process::{Monitor, kept_cache_directory, remove_tree, user_cache_directory};
use crate::workplace::stamp::Stamp;
use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

const COPIES: &str = "copies";

/// The variable with the most that all kept copies may take, and its default.
const LIMIT: &str = "RUNNER_COPIES_LIMIT";
const DEFAULT_LIMIT: u64 = 10 << 30;

/// A copy that has not been used for so long goes, whatever room there is.
const LONGEST_IDLE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// How often to ask for the turn: a small part of any build.
const RETRY: Duration = Duration::from_millis(5);

pub struct Store {
    /// Without links.
    directory: PathBuf,
    /// `None` where it lies in the scratch directory, and goes with that.
    limit: Option<u64>,
    used: Mutex<BTreeSet<PathBuf>>,
}

impl Store {
    pub fn open(monitor: &Monitor) -> Result<Self> {
        let limit = match std::env::var(LIMIT) {
            Ok(text) => parse_size(&text).ok_or_else(|| {
                Error::new(format!("{LIMIT} is `{text}`; expected a size such as `512M` or `20G`"))
            })?,
            Err(_) => DEFAULT_LIMIT,
        };
        let kept = kept_cache_directory().and_then(|cache| made(&cache.join(COPIES)).ok());
        let (directory, limit) = match kept.filter(|directory| suits_builds(directory)) {
            Some(directory) => (directory, Some(limit)),
            None => (made(&monitor.scratch().path().join(COPIES)).map_err(unusable)?, None),
        };
        Ok(Self { directory, limit, used: Mutex::default() })
    }

    /// The runner's own directories, which a project may happen to hold.
    pub fn ours(&self, monitor: &Monitor) -> Vec<PathBuf> {
        let cache = self.directory.parent().map(Path::to_owned);
        cache.into_iter().chain(monitor.scratch().path().canonicalize()).collect()
    }

    /// The first home for `key` that nobody is using. All have names of one length.
    pub(in crate::workplace) fn take(
        &self,
        key: Stamp,
        listing: Option<Arc<Listing>>,
    ) -> Result<Home> {
        for number in 0.. {
            let path = self.directory.join(format!("{}-{number:02x}", &key.name()[..12]));
            if let Some(lock) = lock(&path).map_err(unusable)? {
                fs::create_dir_all(path.join(OURS)).map_err(unusable)?;
                self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone());
                return Ok(Home {
                    path,
                    listing,
                    has_users_build: false.into(),
                    _lock: Some(lock),
                });
            }
        }
        unreachable!("the numbers do not end")
    }

    /// Waits for the sole right to use files that are shared, unless the budget runs out first.
    pub fn turn(&self, monitor: &Monitor) -> Result<Option<File>> {
        while !monitor.stop_if_over_budget() {
            match lock(&self.directory.join("turn")).map_err(unusable)? {
                Some(lock) => return Ok(Some(lock)),
                None => std::thread::sleep(RETRY),
            }
        }
        Ok(None)
    }
}

impl Home {
    /// One in `directory`, which is new and is its caller's to remove.
    pub(in crate::workplace) fn once(directory: &Path, listing: Arc<Listing>) -> Result<Self> {
        let path = directory.canonicalize().map_err(unusable)?;
        fs::create_dir(path.join(OURS)).map_err(unusable)?;
        Ok(Self { path, listing: Some(listing), has_users_build: false.into(), _lock: None })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let Some(limit) = self.limit else { return };
        for home in self.used.get_mut().unwrap_or_else(PoisonError::into_inner).iter() {
            let _ = fs::write(lock_path(home), size(home).to_string());
        }
        let mut room = limit;
        for (used, home, bytes) in homes(&self.directory).into_iter().rev() {
            let is_idle = used.elapsed().is_ok_and(|idle| idle > LONGEST_IDLE);
            match room.checked_sub(bytes).filter(|_| !is_idle) {
                Some(left) => room = left,
                None => _ = remove(&home),
            }
        }
    }
}

/// Removes every copy that is not in use, and gives their number and their bytes.
pub fn clear_copies() -> Result<(usize, u64)> {
    let directory = user_cache_directory().map_err(unusable)?.join(COPIES);
    let removed = homes(&directory).into_iter().filter(|(_, home, _)| remove(home));
    Ok(removed.fold((0, 0), |(count, sum), (_, _, bytes)| (count + 1, sum + bytes)))
}

/// Each home with the time of its last use and its bytes, the oldest first.
fn homes(directory: &Path) -> Vec<(SystemTime, PathBuf, u64)> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let describe = |home: PathBuf| {
        let lock = lock_path(&home);
        let used = lock.metadata().and_then(|it| it.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
        let bytes = fs::read_to_string(lock).ok().and_then(|text| text.parse().ok());
        let bytes = bytes.unwrap_or_else(|| size(&home));
        (used, home, bytes)
    };
    let mut homes =
        Vec::from_iter(entries.map(|it| it.path()).filter(|it| it.is_dir()).map(describe));
    homes.sort();
    homes
}

fn size(home: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(home).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|about| about.blocks() * 512).sum()
}

/// Whether it was free to be removed.
fn remove(home: &Path) -> bool {
    let Ok(Some(_lock)) = lock(home) else { return false };
    // If this is cut short, what is left must not pass for a copy that is whole.
    remove_tree(&home.join(OURS));
    remove_tree(home);
    let _ = fs::remove_file(lock_path(home));
    true
}

fn lock_path(home: &Path) -> PathBuf {
    home.with_extension("lock")
}

/// `None` if another has it.
fn lock(home: &Path) -> io::Result<Option<File>> {
    let path = lock_path(home);
    loop {
        let file = File::options().append(true).create(true).open(&path)?;
        match file.try_lock() {
            Ok(()) if file.metadata()?.nlink() > 0 => return Ok(Some(file)),
            // Its last holder has removed it.
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(cause)) => return Err(cause),
        }
    }
}

fn made(directory: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(directory)?;
    directory.canonicalize()
}

/// Makefiles and unquoted variables do not bear a space or a mark in a path.
fn suits_builds(directory: &Path) -> bool {
    let is_plain =
        |&byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+".contains(&byte) || byte > 127;
    let mount = rustix::fs::statvfs(directory);
    directory.as_os_str().as_encoded_bytes().iter().all(is_plain)
        && mount.is_ok_and(|it| !it.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC))
}

fn unusable(cause: io::Error) -> Error {
    Error::io("use the directory for copies of the project", cause)
}
