//! What a process of tests has changed in its variant's files, so that its tests can run again as
//! they first did. One that finds its own files may print something else, or pass where it failed.

use super::place::Place;
use crate::process::{alone, remove_tree};
use crate::workplace::real_entry;
use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use tempfile::{NamedTempFile, TempPath};

/// A larger file stays as a test leaves it.
const SAVED_BYTES: u64 = 64 << 20;

enum Before {
    Nothing,
    Directory,
    File(TempPath, fs::Permissions),
}

#[derive(Default)]
struct Changes {
    known: BTreeSet<PathBuf>,
    in_order: Vec<(PathBuf, Before)>,
}

#[derive(Default)]
pub(super) struct Leftovers(Mutex<Changes>);

impl Leftovers {
    /// `file` is about to change.
    pub fn note(&self, place: &Place, file: &Path) {
        let Some(file) = real_entry(file).filter(|it| place.is_own(it)) else { return };
        let mut changes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !changes.known.insert(file.clone()) {
            return;
        }
        let before = match file.symlink_metadata() {
            Err(_) => Some(Before::Nothing),
            Ok(about) if about.is_dir() => Some(Before::Directory),
            Ok(about) if about.is_file() && about.len() <= SAVED_BYTES => {
                save(place, &file).ok().map(|saved| Before::File(saved, about.permissions()))
            }
            Ok(_) => None,
        };
        changes.in_order.extend(before.map(|before| (file, before)));
    }

    /// What cannot be undone stays, and at worst makes some output unsteady.
    pub fn undo(self) {
        let changes = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        // A test may call Cargo, whose builds are as good as new.
        let is_cargos = |file: &Path| file.ancestors().any(|it| it.join(".fingerprint").is_dir());
        for (file, before) in changes.in_order.into_iter().rev().filter(|it| !is_cargos(&it.0)) {
            match before {
                Before::Nothing => fs::remove_file(&file).unwrap_or_else(|_| remove_tree(&file)),
                Before::Directory => drop(fs::create_dir(file)),
                Before::File(saved, permissions) => {
                    let _ = fs::remove_file(&file);
                    let copy = alone(|| fs::copy(saved, &file));
                    drop(copy.and_then(|_| fs::set_permissions(file, permissions)));
                }
            }
        }
    }
}

fn save(place: &Place, file: &Path) -> io::Result<TempPath> {
    let mut saved = NamedTempFile::new_in(&place.notes)?;
    io::copy(&mut fs::File::open(file)?, saved.as_file_mut()).map(|_| saved.into_temp_path())
}
