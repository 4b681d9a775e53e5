//! Keeps targets from each other's files.
//!
//! Shell lines take turns in the set's folder. A built program works in a copy of that folder, in
//! which whatever is large and was not listed is only a link. A run that writes through one of
//! those is found out afterwards, unless the file is a tool's own and the set never names it.

use super::stamps::Stamps;
use crate::engine::keep::file_name;
use crate::engine::{Keep, Run};
use crate::load::ProgramTest;
use crate::model::{Error, Result};
use crate::process::{Monitor, SetAside, alone};
use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How much is copied without being listed: some milliseconds' worth.
const COPIED_ENTRIES: usize = 256;
const COPIED_BYTES: u64 = 8 << 20;

/// How often to ask for a folder that is in use: a small part of any build.
const RETRY: Duration = Duration::from_millis(2);

pub(super) fn unwritable(cause: io::Error) -> Error {
    Error::io("prepare a program's folder", cause)
}

/// The sole use of a set's folder, among threads and among runners.
pub(super) struct Turn {
    _lock: Option<File>,
    _fallback: Option<MutexGuard<'static, ()>>,
}

impl Turn {
    /// Waits for the folder, unless the budget runs out first.
    pub fn take(folder: &Path, monitor: &Monitor) -> Option<Self> {
        // The members of a Cargo workspace build in one place.
        let workspace =
            folder.ancestors().filter(|folder| folder.join("Cargo.toml").is_file()).last();
        let lock = File::open(workspace.unwrap_or(folder)).ok();
        while !monitor.over_budget() {
            match lock.as_ref().map(File::try_lock) {
                Some(Ok(())) => return Some(Self { _lock: lock, _fallback: None }),
                Some(Err(TryLockError::WouldBlock)) => std::thread::sleep(RETRY),
                // NFS locks no folders.
                _ => {
                    static ANY_FOLDER: Mutex<()> = Mutex::new(());
                    return Some(Self {
                        _lock: None,
                        _fallback: Some(ANY_FOLDER.lock().unwrap_or_else(PoisonError::into_inner)),
                    });
                }
            }
        }
        None
    }
}

/// Wherever a set may name a file for its program.
fn texts(body: &ProgramTest) -> impl Iterator<Item = &String> {
    let values = body.env.iter().chain(body.environments.iter().flatten()).map(|(_, value)| value);
    body.args.iter().chain(&body.files).chain(&body.outputs).chain(&body.run).chain(values)
}

/// The folder to copy: the set's, or as far above it as the program's paths lead.
pub(super) fn root(body: &ProgramTest) -> PathBuf {
    let levels = texts(body).map(|text| text.matches("../").count()).max().unwrap_or(0);
    body.folder.ancestors().take(levels + 1).last().expect("a path is its own ancestor").to_owned()
}

pub(super) struct Copied {
    /// The place of the set's folder in the copy.
    pub dir: PathBuf,
    /// The originals to which it only links.
    pub linked: Vec<PathBuf>,
}

/// Makes `to` afresh from `from`, which is [`root`] or a copy of it, without the output files.
pub(super) fn copy(body: &ProgramTest, from: &Path, to: &Path) -> Result<Copied> {
    let home = body.folder.strip_prefix(root(body)).expect("the root is above the folder");
    let from_root = |path: &String| {
        let mut whole = home.to_owned();
        for part in Path::new(path).components() {
            if part == Component::ParentDir {
                whole.pop();
            } else {
                whole.push(part);
            }
        }
        whole
    };
    let (files, outputs) = (
        Vec::from_iter(body.files.iter().map(from_root)),
        Vec::from_iter(body.outputs.iter().map(from_root)),
    );
    if let Some((name, _)) =
        body.files.iter().zip(&files).find(|(_, file)| !from.join(file).exists())
    {
        return Err(Error::new(format!(
            "`files` lists {name}, which is not in {}",
            body.folder.display()
        )));
    }
    let _ = fs::remove_dir_all(to);
    let plan = Plan { home, files, outputs };
    let linked = plan.copy(from, to).map_err(|cause| {
        Error::io(format_args!("copy {} for a program to work in", body.folder.display()), cause)
    })?;
    Ok(Copied { dir: to.join(home), linked })
}

/// Paths from the root.
struct Plan<'a> {
    home: &'a Path,
    files: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

impl Plan<'_> {
    fn copy(&self, from: &Path, to: &Path) -> io::Result<Vec<PathBuf>> {
        let mut linked = Vec::new();
        let (mut entries_left, mut bytes_left) = (COPIED_ENTRIES, COPIED_BYTES);
        let mut folders = VecDeque::from([PathBuf::new()]);
        while let Some(folder) = folders.pop_front() {
            fs::create_dir(to.join(&folder))?;
            let mut names = fs::read_dir(from.join(&folder))?
                .map(|entry| Ok(entry?.file_name()))
                .collect::<io::Result<Vec<_>>>()?;
            names.sort();
            for name in names {
                let path = folder.join(&name);
                let (source, copy) = (from.join(&path), to.join(&path));
                if self.outputs.contains(&path) && !self.files.contains(&path) {
                    continue;
                }
                let leads_to_one = self.home.starts_with(&path)
                    || self
                        .files
                        .iter()
                        .chain(&self.outputs)
                        .any(|listed| listed.starts_with(&path));
                let is_needed =
                    leads_to_one || self.files.iter().any(|listed| path.starts_with(listed));
                // Other programs' files come and go in a temporary folder.
                let Ok(kind) =
                    (if leads_to_one { source.metadata() } else { source.symlink_metadata() })
                else {
                    continue;
                };
                let is_cheap = || {
                    path.starts_with(self.home)
                        && entries_left > 0
                        && kind.len() <= bytes_left
                        && !(kind.is_dir() && is_foreign(&source, to))
                };
                if !(kind.is_dir() || kind.is_file()) || !(is_needed || is_cheap()) {
                    symlink(&source, copy)?;
                    linked.push(source);
                    continue;
                }
                if !is_needed {
                    (entries_left, bytes_left) = (entries_left - 1, bytes_left - kind.len());
                }
                if kind.is_dir() {
                    folders.push_back(path);
                    continue;
                }
                // Any file may be a program, since a run can change its mode.
                if let Err(cause) = alone(|| fs::copy(&source, &copy)) {
                    // If the copy was begun, the trouble is with our disk and not with their file.
                    if is_needed || copy.exists() {
                        return Err(cause);
                    }
                    symlink(&source, copy)?;
                    linked.push(source);
                }
            }
        }
        self.outputs
            .iter()
            .filter_map(|output| output.parent())
            .try_for_each(|folder| fs::create_dir_all(to.join(folder)))?;
        Ok(linked)
    }
}

/// Whether a folder is a tool's own, cannot be listed, or holds the copy itself.
fn is_foreign(folder: &Path, copy: &Path) -> bool {
    let is_hidden =
        folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    is_hidden
        || belongs_to_tool(folder)
        || copy.starts_with(folder)
        || fs::read_dir(folder).is_err()
}

/// What the set's folder holds, if it is small enough to look through around each build.
pub(super) fn stamps(body: &ProgramTest, monitor: &Monitor) -> Option<Stamps> {
    let ignores =
        |folder: &Path| folder.ends_with(".git") || monitor.scratch().path().starts_with(folder);
    Stamps::of(std::slice::from_ref(&body.folder), COPIED_ENTRIES, ignores)
}

/// The originals that every target's copy links to, and that no run may change.
pub(super) struct Shared {
    roots: Vec<PathBuf>,
    /// The runner's own folders.
    ours: Vec<PathBuf>,
    before: Stamps,
}

impl Shared {
    /// `None` where there is nothing to watch. What others write to at any time is left out,
    /// unless the set names it: tools' folders, and all of a home folder or of one like `/tmp`.
    pub fn watch(run: &Run, body: &ProgramTest, mut linked: Vec<PathBuf>) -> Option<Self> {
        let mut ours = vec![run.monitor.scratch().path().to_owned()];
        if let Keep::Files(kept) = &run.settings.keep {
            ours.extend(kept.canonicalize().or_else(|_| std::path::absolute(kept)));
        }
        let is_sticky = body.folder.metadata().is_ok_and(|kind| kind.mode() & libc::S_ISVTX != 0);
        let is_crowded = is_sticky || std::env::home_dir().is_some_and(|home| home == body.folder);
        let is_named = |path: &Path| {
            let mut words =
                texts(body).flat_map(|text| text.split(['/', ' ', '=', ':', '"', '\'']));
            words.any(|word| path.file_name().is_some_and(|name| name == word))
        };
        linked.retain(|path| {
            let is_in_set = path.starts_with(&body.folder) && !is_crowded && !belongs_to_tool(path);
            (is_in_set || is_named(path)) && !ours.iter().any(|own| own.starts_with(path))
        });
        let before = Self::stamps(&linked, &ours);
        (!linked.is_empty()).then_some(Self { roots: linked, ours, before })
    }

    fn stamps(roots: &[PathBuf], ours: &[PathBuf]) -> Stamps {
        let ignores =
            |folder: &Path| belongs_to_tool(folder) || ours.iter().any(|own| own == folder);
        Stamps::of(roots, usize::MAX, ignores).expect("there is no limit")
    }

    /// `who` has just run.
    pub fn check(&self, who: impl Display) -> Result<()> {
        let after = Self::stamps(&self.roots, &self.ours);
        self.before.changed(&after).map_or(Ok(()), |path| {
            Err(Error::new(format!(
                "{} changed while {who} ran, and the next run would see that. List it, or its folder, under `files`, so that each run has a copy",
                path.display()
            )))
        })
    }
}

fn belongs_to_tool(folder: &Path) -> bool {
    folder.ends_with(".git") || folder.join("CACHEDIR.TAG").exists()
}

/// The places where one run writes its output files.
pub(super) struct Outputs<'a> {
    names: &'a [String],
    dir: &'a Path,
    /// The user's files that stood there.
    set_aside: Vec<SetAside>,
}

impl<'a> Outputs<'a> {
    /// In the set's own folder, what already has an output's name is moved away until this is dropped.
    pub fn clear(body: &'a ProgramTest, dir: &'a Path, is_private: bool) -> Result<Self> {
        let mut outputs = Self { names: &body.outputs, dir, set_aside: Vec::new() };
        for path in body
            .outputs
            .iter()
            .map(|name| dir.join(name))
            .filter(|path| !is_private && path.symlink_metadata().is_ok())
        {
            let failed = |cause| Error::io(format_args!("move {} aside", path.display()), cause);
            outputs.set_aside.push(SetAside::new(&path).map_err(failed)?);
        }
        Ok(outputs)
    }

    /// Moves those that were written into `results`.
    pub fn take(self, results: &Path) -> Result<Vec<Option<PathBuf>>> {
        let take = |(place, name): (usize, &String)| {
            let (path, kept) =
                (self.dir.join(name), results.join(format!("{place}-{}", file_name(name))));
            if !path.is_file() {
                return Ok(None);
            }
            // A link's target may be written again by the next run.
            if path.is_symlink() || fs::rename(&path, &kept).is_err() {
                let moved = fs::copy(&path, &kept).and_then(|_| fs::remove_file(&path));
                moved.map_err(|cause| Error::io(format_args!("take {}", path.display()), cause))?;
            }
            Ok(Some(kept))
        };
        self.names.iter().enumerate().map(take).collect()
    }
}
