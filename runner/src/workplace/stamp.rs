//! Tells that a file has changed without reading it.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;

/// It includes the time of the inode's last change, which no program can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub fn of_file(about: &Metadata) -> Self {
        let written = (about.mtime(), about.mtime_nsec());
        Self::of(&(about.dev(), about.ino(), about.size(), written, changed(about)))
    }

    pub fn of(value: &impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }

    pub fn name(self) -> String {
        format!("{:016x}", self.0)
    }
}

/// A time by the file system's own clock, in seconds and nanoseconds.
pub(super) fn changed(about: &Metadata) -> (i64, i64) {
    (about.ctime(), about.ctime_nsec())
}
