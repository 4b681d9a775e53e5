//! One copy of a project, which is brought up to date and used by one variant at a time.

mod builds;
mod listing;
mod mirror;
mod store;

pub(super) use builds::{Lines, is_source};
pub use listing::Listing;
pub use store::{Store, clear_copies};

use super::stamp::changed;
use crate::model::{Error, Result};
use crate::process::remove_tree;
use mirror::{Manifest, Mirror, Times};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The directory of a home that is no part of the project.
const OURS: &str = ".runner";

/// Of the kernel's clock for files. A file system with longer steps is not waited for.
const LONGEST_STEP_MS: u32 = 10;

/// What lies in [`OURS`].
#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Own {
    /// Holds `$OUT`.
    Out,
    /// `$TMPDIR`
    Tmp,
    Tools,
    /// For a build tree that its user keeps right: it goes when a tool changes, and else stays.
    Kept,
    /// For one that also goes when anything changes but the text of a C source or header.
    #[strum(serialize = "kept/configured")]
    Configured,
    /// There while the builds are no longer to be trusted.
    Void,
    Ledger,
    State,
    Clock,
}

#[derive(Serialize, Deserialize)]
struct State {
    lines: Lines,
    manifest: Manifest,
}

pub struct Home {
    /// Without links.
    path: PathBuf,
    /// `None` where the lines run among the user's own files.
    listing: Option<Arc<Listing>>,
    has_users_build: AtomicBool,
    _lock: Option<File>,
}

/// A time by the clock of a home's file system.
#[derive(Clone, Copy)]
pub struct Moment((i64, i64));

impl Moment {
    /// Where the clock counts whole seconds, a file from just before counts too.
    pub fn precedes_change_of(self, file: &Path) -> bool {
        file.symlink_metadata().is_ok_and(|about| changed(&about) >= self.0)
    }
}

impl Home {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn own(&self, own: Own) -> PathBuf {
        self.path.join(OURS).join(<&str>::from(own))
    }

    pub fn is_in_place(&self) -> bool {
        self.listing.is_none()
    }

    /// Where lines find one of the user's files, which is named by its absolute path.
    pub fn place_of(&self, original: &Path) -> PathBuf {
        if self.is_in_place() {
            return original.into();
        }
        self.path.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// The user's file that has this place.
    pub fn original_of(&self, place: &Path) -> Option<PathBuf> {
        let rest = place.strip_prefix(&self.path).ok().filter(|rest| !rest.starts_with(OURS))?;
        Some(Path::new("/").join(rest))
    }

    /// The user's directories that are other tools' caches, and so are not in the copy.
    pub fn left_out(&self) -> &[PathBuf] {
        self.listing.as_ref().map_or(&[], |listing| &listing.left_out)
    }

    pub(super) fn is_left_out(&self, place: &Path) -> bool {
        let original = self.original_of(&super::without_dots(place));
        original.is_some_and(|original| self.left_out().iter().any(|it| original.starts_with(it)))
    }

    /// Whether the project has compiled files, as it does where the user has built it.
    pub(super) fn has_users_build(&self) -> bool {
        self.has_users_build.load(Relaxed)
    }

    /// Whether a file is the copy of one of those.
    pub(super) fn is_users_build(&self, file: &Path) -> bool {
        file.metadata().is_ok_and(|about| mirror::is_compiled(&about))
    }

    /// Whether a file has been read since it was copied, if the file system [tells](Self::notes_reads).
    pub(super) fn has_read(&self, place: &Path) -> bool {
        place.metadata().is_ok_and(|it| mirror::was_read(&it))
    }

    pub(super) fn notes_reads(&self) -> bool {
        let clock = self.own(Own::Clock);
        let unread = fs::FileTimes::new().set_accessed(mirror::NEVER);
        let read =
            File::open(&clock).and_then(|it| it.set_times(unread)).and_then(|()| fs::read(&clock));
        read.is_ok() && self.has_read(&clock)
    }

    /// Waits for the clock's next step, so that what the build has just written is earlier.
    pub fn now(&self) -> Result<Moment> {
        let clock = self.own(Own::Clock);
        let read = || {
            let about = fs::write(&clock, b"\n").and_then(|()| clock.metadata());
            about.map(|about| changed(&about)).map_err(|cause| self.unusable(cause))
        };
        let (first, mut now) = (read()?, read()?);
        for _ in 0..LONGEST_STEP_MS {
            if now == first {
                std::thread::sleep(Duration::from_millis(1));
                now = read()?;
            }
        }
        Ok(Moment(now))
    }

    pub fn has_changed_since(&self, moment: Moment) -> bool {
        let clock = self.own(Own::Clock);
        let ours = self.path.join(OURS);
        let mut entries = walkdir::WalkDir::new(&self.path).into_iter().flatten();
        self.is_in_place()
            || entries.any(|it| {
                ![&*clock, &ours].contains(&it.path()) && moment.precedes_change_of(it.path())
            })
    }

    /// Makes it what the project is now. `lines` stands for what is about to run in it.
    pub(super) fn refresh(&self, lines: Lines) -> Result<()> {
        self.mirror(lines).map_err(|cause| self.unusable(cause))
    }

    /// Has the next [`Self::refresh`] keep no build.
    pub(super) fn drop_builds(&self) -> io::Result<()> {
        fs::write(self.own(Own::Void), [])
    }

    fn mirror(&self, lines: Lines) -> io::Result<()> {
        let state = self.own(Own::State);
        let earlier = fs::read(&state).ok().and_then(|it| postcard::from_bytes::<State>(&it).ok());
        // A copy that is left half done has no state, and so keeps nothing.
        if earlier.is_some() {
            fs::remove_file(&state)?;
        }
        let keeps_builds = fs::remove_file(self.own(Own::Void)).is_err() && earlier.is_some();
        let earlier = earlier.unwrap_or(State { lines, manifest: Manifest::default() });
        let in_place = Listing { top: Vec::new(), left_out: Vec::new() };
        let listing = self.listing.as_deref().unwrap_or(&in_place);
        let mut mirror = Mirror::compare(listing, &self.path, &earlier.manifest)?;
        let in_project = mirror.changes.len();
        for own in [Own::Out, Own::Tmp] {
            fs::create_dir_all(self.own(own))?;
            mirror::present(&self.own(own))?.values().try_for_each(|it| mirror.clear(it))?;
        }
        mirror.changes.truncate(in_project);

        let kept = self.own(Own::Kept);
        if !keeps_builds || mirror.changes.iter().any(builds::is_new_library) {
            remove_tree(&kept);
            for build in mirror.builds.drain(..) {
                mirror::remove(&build, &build.symlink_metadata()?)?;
            }
        }
        if mirror
            .changes
            .iter()
            .any(|change| builds::may_change_configuration(change, mirror.notes_reads))
        {
            remove_tree(&self.own(Own::Configured));
        }
        if mirror.changes.iter().any(builds::may_end_a_unit) {
            mirror.builds.iter().try_for_each(|build| builds::remove_linked_units(build))?;
        }
        let known = builds::Earlier {
            were_the_same: earlier.lines == lines,
            reads_were_noted: mirror.notes_reads,
        };
        let times = if mirror.builds.is_empty() && !kept.exists() {
            Times::Originals
        } else if lines.sets_otherwise(earlier.lines)
            || mirror.changes.iter().any(|change| builds::escapes_cargo(change, &known))
        {
            Times::CratesAreNew
        } else {
            Times::ChangedAreNew
        };
        let (manifest, has_compiled) = mirror.finish(times)?;
        self.has_users_build.store(has_compiled, Relaxed);
        let bytes = postcard::to_stdvec(&State { lines, manifest }).map_err(io::Error::other)?;
        fs::write(state, bytes)
    }

    pub(super) fn unusable(&self, cause: io::Error) -> Error {
        Error::new(format!(
            "cannot make a copy of the project in {}: {cause}. Set XDG_CACHE_HOME to a directory with room, or run `runner clean`",
            self.path.display()
        ))
    }
}
