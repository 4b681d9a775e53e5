//! Tells whether a file that a program has written is opened afterwards: see `inotify(7)`.

use rustc_hash::{FxHashMap, FxHashSet};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Enough to follow a result, and few beside the kernel's limit for a user.
const MOST_WATCHED: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Reads {
    queue: Option<OwnedFd>,
    watches: FxHashMap<PathBuf, i32>,
    /// Those that were written anew by something else, before anything read them.
    lost: FxHashSet<PathBuf>,
    /// How many events each watch has had.
    events: Mutex<FxHashMap<i32, u64>>,
}

impl Reads {
    pub fn watch(&mut self, file: &Path) {
        self.lost.remove(file);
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

    fn events(&self) -> MutexGuard<'_, FxHashMap<i32, u64>> {
        let mut counts = self.events.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(queue) = &self.queue else { return counts };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(queue, &mut buffer);
        while let Ok(event) = events.next() {
            if !event.events().contains(ReadFlags::IGNORED) {
                *counts.entry(event.wd()).or_default() += 1;
            }
        }
        counts
    }

    /// Does something to a file that is not to count as its use.
    pub fn unnoticed<T>(&self, file: &Path, act: impl FnOnce() -> T) -> T {
        let Some(watch) = self.watches.get(file) else { return act() };
        let before = self.events().get(watch).copied();
        let done = act();
        let mut events = self.events();
        events.remove(watch);
        events.extend(before.map(|count| (*watch, count)));
        done
    }

    pub fn note_replaced(&mut self, file: &Path) {
        if !self.was_used(file) {
            self.lost.insert(file.into());
        }
    }

    pub fn holds_output(&self, file: &Path) -> bool {
        self.watches.contains_key(file)
    }

    pub fn is_lost(&self, file: &Path) -> bool {
        self.lost.contains(file)
    }

    /// It grows whenever one of the files is used.
    pub fn count(&self) -> u64 {
        self.events().values().sum()
    }

    /// Whether it was read, or moved to where it may be. One that has no watch may have been.
    pub fn was_used(&self, file: &Path) -> bool {
        let events = self.events();
        // An overflow of the queue has no watch.
        self.watches
            .get(file)
            .is_none_or(|watch| events.contains_key(watch) || events.contains_key(&-1))
    }
}
