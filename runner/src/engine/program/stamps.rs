//! Notices that files have changed, by their sizes and change times.
//!
//! It cannot tell who changed them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The files at and below some paths. No link is followed but those paths themselves.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stamps(BTreeMap<PathBuf, (u64, i64, i64)>);

impl Stamps {
    /// Leaves out the folders below `roots` that `ignores` holds for. `None` past `most` entries.
    pub fn of(roots: &[PathBuf], most: usize, ignores: impl Fn(&Path) -> bool) -> Option<Self> {
        let mut open = Vec::from_iter(roots.iter().map(|root| (root.clone(), root.metadata())));
        let (mut stamps, mut room) = (BTreeMap::new(), most);
        while let Some((path, kind)) = open.pop() {
            let Ok(kind) = kind else { continue };
            if !kind.is_dir() {
                stamps.insert(path, (kind.len(), kind.ctime(), kind.ctime_nsec()));
            } else if roots.contains(&path) || !ignores(&path) {
                for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
                    room = room.checked_sub(1)?;
                    open.push((entry.path(), entry.metadata()));
                }
            }
        }
        Some(Self(stamps))
    }

    /// A file that was written, made or removed between these stamps and `later` ones.
    pub fn changed<'a>(&'a self, later: &'a Self) -> Option<&'a Path> {
        let mut paths = later.0.keys().chain(self.0.keys());
        paths.find(|&path| self.0.get(path) != later.0.get(path)).map(PathBuf::as_path)
    }
}
