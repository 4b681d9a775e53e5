//! The files that a target's programs have written outside a copy, where another variant or a later run finds them.

use super::reads::Reads;
use crate::workplace::Workplace;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// So many are followed.
const MOST_SAVED: usize = 64;

#[derive(Clone, Default)]
pub(in crate::workplace) struct Saved(Arc<Mutex<BTreeSet<PathBuf>>>);

impl Saved {
    pub fn files(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Hears whether any of the files that others have saved is read.
pub struct SavedByOthers(Vec<PathBuf>, Reads);

impl Workplace {
    /// A program is about to write a file, which may lie outside the copy.
    pub(super) fn note_saved(&self, file: &Path) {
        if file.starts_with(self.home.path()) || self.is_listed(file) {
            return;
        }
        let mut saved = self.saved.files();
        if saved.len() < MOST_SAVED {
            saved.insert(file.into());
            self.ledger().save(file);
        }
    }

    pub fn watch_saved_files(&self) -> SavedByOthers {
        let files = Vec::from_iter(self.saved.files().iter().cloned());
        let mut reads = Reads::default();
        files.iter().for_each(|it| reads.watch(it));
        SavedByOthers(files, reads)
    }

    /// One that has been read since, and that this variant's lines have not written.
    pub fn borrowed_file<'a>(
        &self,
        SavedByOthers(files, reads): &'a SavedByOthers,
    ) -> Option<&'a Path> {
        let is_borrowed = |file: &&PathBuf| {
            reads.holds_output(file)
                && reads.was_used(file)
                && file.metadata().and_then(|it| it.modified()).is_ok_and(|it| it < self.began())
                && !self.is_listed(file)
        };
        files.iter().find(is_borrowed).map(|it| &**it)
    }
}
