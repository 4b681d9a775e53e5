//! How each compiled file of a home was made, and by which tools.
//!
//! A kept build starts no compiler, so this is kept with it. Each record is written before the
//! compiler's caller hears that it has ended, and so a run that is killed loses none.

use super::binary::{Binary, Identity};
use super::level::Level;
use crate::workplace::stamp::Stamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// At this size, which some hundred thousand objects reach, it starts anew with the builds.
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Origin {
    pub level: Level,
    /// The call that decided it, in short.
    pub call: String,
}

impl Origin {
    /// Whether it is the name of a file that this variant did not build, and no call.
    pub fn is_elsewhere(&self) -> bool {
        matches!(self.level, Level::Prebuilt | Level::Borrowed)
    }
}

#[derive(Serialize, Deserialize)]
enum Record {
    Built(Identity, Origin),
    Used(PathBuf, Stamp),
    /// As `Used`, where not even a Rust file is watched by Cargo.
    Named(PathBuf, Stamp),
    BuiltOutside,
    Recipe(Identity, Stamp),
    Saved(PathBuf),
}

pub(in crate::workplace) struct Ledger {
    file: File,
    origins: FxHashMap<Identity, Origin>,
    /// What this run has built at the level.
    confirmed: FxHashSet<Identity>,
    /// Each way in which this run has made a file, the latest last.
    recipes: FxHashMap<Identity, Vec<Stamp>>,
    earlier_recipes: FxHashMap<Identity, Stamp>,
    used: FxHashMap<PathBuf, Stamp>,
    /// A suite starts one program many times.
    binaries: FxHashMap<Stamp, Binary>,
    has_built_outside: bool,
    /// What this variant's programs have ever [saved](super::saved).
    pub saved: FxHashSet<PathBuf>,
}

fn stamp(file: &Path) -> Option<Stamp> {
    file.metadata().ok().map(|about| Stamp::of_file(&about))
}

/// The records of a ledger that is whole, and whose tools are all as they were.
fn records(path: &Path) -> Option<Vec<Record>> {
    let bytes = fs::read(path).ok().filter(|bytes| bytes.len() < MOST_BYTES)?;
    let (mut rest, mut records) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        let record;
        (record, rest) = postcard::take_from_bytes(rest).ok()?;
        records.push(record);
    }
    let used = FxHashMap::from_iter(records.iter().filter_map(|record| match record {
        Record::Used(file, stamp) => Some((file, *stamp)),
        _ => None,
    }));
    let has_changed =
        |it: &Record| matches!(it, Record::Named(file, earlier) if stamp(file) != Some(*earlier));
    let modified = |file: &Path| file.metadata().and_then(|about| about.modified()).ok();
    let cargo_sees = |file: &Path| {
        file.extension().is_some_and(|it| it == "rs") && modified(file) > modified(path)
    };
    let holds =
        used.into_iter().all(|(file, earlier)| stamp(file) == Some(earlier) || cargo_sees(file));
    (holds && !records.iter().any(has_changed)).then_some(records)
}

impl Ledger {
    /// Where the one at `path` no longer holds, `drop_builds` is called before a new one is begun.
    pub fn open(path: &Path, drop_builds: impl FnOnce() -> io::Result<()>) -> io::Result<Self> {
        let records = records(path);
        if records.is_none() {
            drop_builds()?;
            File::create(path)?;
        }
        let (mut origins, mut used) = (FxHashMap::default(), FxHashMap::default());
        let (mut has_built_outside, mut earlier_recipes) = (false, FxHashMap::default());
        let mut saved = FxHashSet::default();
        for record in records.into_iter().flatten() {
            match record {
                Record::Built(identity, origin) => _ = origins.insert(identity, origin),
                Record::Used(file, stamp) => _ = used.insert(file, stamp),
                Record::Recipe(identity, recipe) => _ = earlier_recipes.insert(identity, recipe),
                Record::Saved(file) => _ = saved.insert(file),
                Record::Named(..) => {}
                Record::BuiltOutside => has_built_outside = true,
            }
        }
        let file = File::options().append(true).open(path)?;
        Ok(Self {
            file,
            origins,
            used,
            confirmed: Default::default(),
            recipes: Default::default(),
            earlier_recipes,
            saved,
            binaries: Default::default(),
            has_built_outside,
        })
    }

    /// A record that is cut short voids the ledger, and one that is missing leaves a file unknown.
    fn write(&mut self, record: &Record) {
        let _ = postcard::to_stdvec(record).map(|bytes| self.file.write_all(&bytes));
    }

    pub(super) fn origin(&self, identity: Identity) -> Option<&Origin> {
        self.origins.get(&identity)
    }

    pub(super) fn binary(&mut self, file: &Path) -> Option<Binary> {
        let stamp = stamp(file)?;
        let binary = self.binaries.get(&stamp).copied().or_else(|| Binary::read(file))?;
        self.binaries.insert(stamp, binary);
        Some(binary)
    }

    pub(super) fn built(&mut self, identity: Identity, origin: Origin) {
        // What the level gives is at the level, whatever else gives the same bytes.
        if self.confirmed.contains(&identity) && origin.level != Level::Stale {
            return;
        }
        if origin.level == Level::At {
            self.confirmed.insert(identity);
        } else {
            self.confirmed.remove(&identity);
        }
        if origin.level != Level::Stale && self.origin(identity) != Some(&origin) {
            self.write(&Record::Built(identity, origin.clone()));
        }
        self.origins.insert(identity, origin);
    }

    /// A recipe stands for the options of all the calls that led to a file.
    pub(super) fn recipes(&self, identity: Identity) -> &[Stamp] {
        let earlier = || self.earlier_recipes.get(&identity).map(std::slice::from_ref);
        self.recipes.get(&identity).map(|it| &**it).or_else(earlier).unwrap_or_default()
    }

    pub(super) fn made_by(&mut self, identity: Identity, recipe: Stamp) {
        if self.recipes(identity).last() != Some(&recipe) {
            self.write(&Record::Recipe(identity, recipe));
        }
        self.recipes.entry(identity).or_default().push(recipe);
    }

    /// Whether a compiler has ever left a file outside the home, where the next run finds it.
    pub fn has_built_outside(&self) -> bool {
        self.has_built_outside
    }

    pub(super) fn built_outside(&mut self) {
        if !std::mem::replace(&mut self.has_built_outside, true) {
            self.write(&Record::BuiltOutside);
        }
    }

    pub(super) fn save(&mut self, file: &Path) {
        if self.saved.insert(file.into()) {
            self.write(&Record::Saved(file.into()));
        }
    }

    /// Notes a file outside the copy that a build script names.
    pub(super) fn named(&mut self, file: &Path) {
        stamp(file).into_iter().for_each(|stamp| self.write(&Record::Named(file.into(), stamp)));
    }

    /// Notes a file outside the copy that took part in a build: a tool, or a crate's source.
    pub(super) fn used(&mut self, file: &Path) {
        if let Some(stamp) =
            stamp(file).filter(|&now| self.used.insert(file.into(), now) != Some(now))
        {
            self.write(&Record::Used(file.into(), stamp));
        }
    }
}
