//! A build tree that is kept, and that no run's tests may leave anything in for the next.

use crate::process::remove_tree;
use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::WalkDir;

/// Each entry, and for a file its length and time.
type Contents = BTreeMap<PathBuf, Option<(u64, SystemTime)>>;

fn contents(tree: &Path) -> Contents {
    // CTest keeps its logs and its tests' times there.
    let entries = WalkDir::new(tree).into_iter().filter_entry(|it| it.file_name() != "Testing");
    let describe = |entry: walkdir::DirEntry| {
        let about = entry.metadata().ok().filter(|about| about.is_file());
        (entry.into_path(), about.and_then(|it| Some((it.len(), it.modified().ok()?))))
    };
    entries.flatten().map(describe).collect()
}

fn list_of(tree: &Path) -> PathBuf {
    tree.with_extension("built")
}

/// Notes what the build has left, before any test runs.
pub(super) fn note_as_built(tree: &Path) -> io::Result<()> {
    // A list that cannot be written is one that the next run cannot read.
    fs::write(list_of(tree), postcard::to_stdvec(&contents(tree)).unwrap_or_default())
}

/// Removes what tests have added since. Where they have changed the build's own files, all goes.
pub(super) fn restore(tree: &Path) -> io::Result<()> {
    let Ok(list) = fs::read(list_of(tree)) else { return Ok(()) };
    let now = contents(tree);
    let is_intact = |built: &Contents| built.iter().all(|(path, it)| now.get(path) == Some(it));
    match postcard::from_bytes::<Contents>(&list).ok().filter(is_intact) {
        Some(built) => {
            for added in now.keys().filter(|path| !built.contains_key(*path)) {
                fs::remove_file(added).unwrap_or_else(|_| remove_tree(added));
            }
        }
        None => remove_tree(tree),
    }
    fs::remove_file(list_of(tree))
}

/// Where CTest finds tests: the top, or else each directory that calls `enable_testing()` itself.
pub(super) fn test_directories(tree: &Path) -> Vec<PathBuf> {
    let (mut entries, mut found) = (WalkDir::new(tree).sort_by_file_name().into_iter(), Vec::new());
    while let Some(Ok(entry)) = entries.next() {
        if !entry.file_type().is_dir() {
            continue;
        }
        // `FetchContent` puts other projects there.
        let is_others = entry.file_name() == "_deps";
        let has_tests = entry.path().join("CTestTestfile.cmake").exists();
        if has_tests && !is_others {
            found.push(entry.into_path());
        }
        if has_tests || is_others {
            entries.skip_current_dir();
        }
    }
    found
}
