//! Tells whether a file that a program has written is opened afterwards: see `inotify(7)`.

use rustc_hash::{FxHashMap, FxHashSet};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Enough to follow a result, and few beside the kernel's limit for a user.
const MOST_WATCHED: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Reads {
    queue: Option<OwnedFd>,
    watches: FxHashMap<PathBuf, i32>,
    read: Mutex<FxHashSet<i32>>,
}

impl Reads {
    pub fn watch(&mut self, file: &Path) {
        if self.queue.is_none() {
            self.queue = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok();
        }
        let Some(queue) = self.queue.as_ref().filter(|_| self.watches.len() < MOST_WATCHED) else {
            return;
        };
        // A file that is mapped gives no event for its reads.
        let events = WatchFlags::ACCESS | WatchFlags::CLOSE_NOWRITE | WatchFlags::MOVE_SELF;
        if let Ok(watch) = inotify::add_watch(queue, file, events) {
            self.watches.insert(file.into(), watch);
        }
    }

    /// Whether it was read, or moved to where it may be. One that has no watch may have been.
    pub fn was_used(&self, file: &Path) -> bool {
        let (Some(queue), Some(watch)) = (&self.queue, self.watches.get(file)) else { return true };
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(queue, &mut buffer);
        while let Ok(event) = events.next() {
            if !event.events().contains(ReadFlags::IGNORED) {
                read.insert(event.wd());
            }
        }
        // An overflow of the queue has no watch.
        read.contains(watch) || read.contains(&-1)
    }
}
