//! Which builds are kept from one run to the next, and when they must be made again.
//!
//! Only Cargo's are, since it notices changed flags by itself. `make` does not, and does not know
//! all of a rule's sources either. Go keeps its own cache by content, outside the project.

use super::mirror::{Cause, Change, present, remove};
use crate::workplace::stamp::Stamp;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::Path;
use std::sync::LazyLock;

/// Where Cargo keeps what it compiled, below a directory for each triple and profile.
const UNITS: [&str; 4] = ["deps", "build", ".fingerprint", "incremental"];

/// A new file can change a build that never read it, by matching a pattern or hiding a header.
const SOURCE_EXTENSIONS: [&str; 11] =
    ["c", "h", "cc", "cpp", "cxx", "hpp", "inc", "s", "S", "asm", "proto"];

pub(super) fn is_cargos(directory: &Path) -> bool {
    let tag = std::fs::read_to_string(directory.join("CACHEDIR.TAG"));
    tag.is_ok_and(|text| text.contains("created by cargo"))
}

/// Without the one that Cargo made, it would choose every version again.
pub(super) fn is_cargos_lock(file: &Path) -> bool {
    file.ends_with("Cargo.lock")
}

pub(super) fn is_rust_source(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "rs")
}

/// Leaves only what Cargo needs to stay fresh. It puts its programs back in place by itself, so one
/// that it no longer builds cannot be run by mistake.
pub(super) fn remove_products(directory: &Path) -> io::Result<()> {
    for (name, entry) in present(directory)? {
        let (name, about) = (name.to_string_lossy(), entry.metadata()?);
        let is_hash = |end: &str| end.len() == 16 && end.bytes().all(|it| it.is_ascii_hexdigit());
        // Examples lie beside the units that they are links to.
        let is_unit = name.split(['-', '.']).any(is_hash);
        if UNITS.contains(&&*name) || is_unit || name.starts_with('.') || name == "CACHEDIR.TAG" {
            continue;
        }
        if about.is_dir() && name != "tmp" {
            remove_products(&entry.path())?;
        } else {
            remove(&entry.path(), &about)?;
        }
    }
    Ok(())
}

/// Whether Cargo may no longer build a test or a program that it has left among its units.
pub(super) fn may_end_a_unit(change: &Change) -> bool {
    let is_gone = is_rust_source(&change.path) && change.cause == Cause::Removed;
    is_gone || change.path.ends_with("Cargo.toml") && change.cause == Cause::Edited
}

/// Cargo links these again where it still has them.
pub(super) fn remove_linked_units(directory: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(directory).max_depth(4) {
        let path = entry?.into_path();
        let is_unit =
            path.parent().is_some_and(|it| it.ends_with("deps") || it.ends_with("examples"));
        if is_unit && path.is_file() && path.extension().is_none_or(|it| it == "wasm") {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// A compiled file gets an old time in a copy, so no build would notice that it has changed.
pub(super) fn is_new_library(change: &Change) -> bool {
    let is_library = change.path.extension().is_some_and(|it| it == "a" || it == "so" || it == "o");
    is_library && matches!(change.cause, Cause::Edited | Cause::Removed) && change.was_read
}

pub(in crate::workplace) fn is_source(file: &Path) -> bool {
    file.extension().is_some_and(|it| SOURCE_EXTENSIONS.contains(&&*it.to_string_lossy()))
}

/// CMake keeps the first value of a cached variable, and the copies of files that are gone.
pub(super) fn may_change_configuration(change: &Change, reads_were_noted: bool) -> bool {
    let is_gits = change.path.iter().any(|part| part == ".git");
    let was_read = change.was_read || !reads_were_noted;
    !is_gits
        && match change.cause {
            // The build follows those, and `file(GLOB)` finds a new file at the next configuring.
            Cause::Edited => was_read && !is_source(&change.path),
            Cause::Removed => was_read,
            Cause::Added | Cause::Line => false,
        }
}

/// Stands for the lines that use a copy.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::workplace) struct Lines {
    text: Stamp,
    variables: Stamp,
}

impl Lines {
    pub fn of(lines: &[&str]) -> Self {
        static SETTING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:^|[\s;(])(\w+=(?:"[^"]*"|'[^']*'|\S)*)"#)
                .expect("the pattern is valid")
        });
        let settings = lines.iter().flat_map(|it| SETTING.captures_iter(it));
        let settings = Vec::from_iter(settings.map(|it| it[1].to_owned()));
        Self { text: Stamp::of(&lines), variables: Stamp::of(&settings) }
    }

    /// A build script may read a variable without telling Cargo.
    pub fn sets_otherwise(self, other: Self) -> bool {
        self.variables != other.variables
    }
}

/// What is known of the lines that last used a copy.
pub(super) struct Earlier {
    pub were_the_same: bool,
    pub reads_were_noted: bool,
}

/// Whether a change may alter the project's crates without Cargo's knowing. It does not watch what
/// a macro reads, nor the C files of a build script that names anything else to watch.
pub(super) fn escapes_cargo(change: &Change, earlier: &Earlier) -> bool {
    let path = &change.path;
    let was_read = change.was_read || !earlier.reads_were_noted;
    // Git writes its index again whenever it looks at a file.
    let is_watched = is_rust_source(path) || is_cargos_lock(path) || path.ends_with(".git/index");
    !is_watched
        && match change.cause {
            Cause::Added => is_source(path),
            Cause::Edited | Cause::Removed => was_read,
            Cause::Line => was_read && !earlier.were_the_same,
        }
}
