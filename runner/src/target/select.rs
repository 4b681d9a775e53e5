//! From the words of `--targets` to targets.

use super::file::TargetFile;
use super::names::find;
use super::{Need, Origin, Target};
use crate::model::{Error, Result};
use crate::source::{Source, yaml};
use include_dir::{Dir, include_dir};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

pub const DEFAULT_TARGETS: [&str; 2] = ["x86_64", "aarch64"];

const ALL: &str = "all";

#[derive(Clone, Debug)]
pub struct Selected {
    pub target: Arc<Target>,
    pub need: Need,
}

/// Every built-in target, by C library and ISA, each base level before those that extend it.
pub fn built_in() -> &'static [Target] {
    static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/targets");
    static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
        let mut files: Vec<_> = FILES.files().collect();
        files.retain(|file| file.path().extension().is_some_and(|extension| extension == "yaml"));
        files.sort_by_key(|file| file.path().file_stem());
        let mut targets = Vec::new();
        for file in files {
            let source = Source::new(file.path(), String::from_utf8_lossy(file.contents()));
            targets.push(
                read(&source, &targets, Origin::BuiltIn).unwrap_or_else(|error| panic!("{error}")),
            );
        }
        targets.sort_by(|a, b| (a.libc() as u8, a.arch()).cmp(&(b.libc() as u8, b.arch())));
        targets
    });
    &TARGETS
}

impl Target {
    /// Whether it asks no more of a CPU than the first built-in target of its architecture does. A
    /// target of an architecture that has none is its own base.
    pub fn is_base_level(&self) -> bool {
        let level = |it: &Self| {
            (it.flags.clone(), it.toolchain.cflags.clone(), it.toolchain.rustflags.clone())
        };
        let base = built_in().iter().find(|base| base.arch() == self.arch());
        base.is_none_or(|base| level(base) == level(self))
    }
}

fn read(source: &Source, bases: &[Target], origin: Origin) -> Result<Target> {
    yaml::parse::<TargetFile>(source)?.resolve(source, bases, origin)
}

/// The built-in target with this name in any of its spellings, or a message with a suggestion.
pub fn built_in_named(name: &str) -> Result<&'static Target, String> {
    find(built_in(), name)
}

/// The [`Target::level`] of a word of `--targets`, without reading any file.
pub fn level_of(name: &str) -> String {
    let stem = || Path::new(name).file_stem().unwrap_or_default().display().to_string();
    built_in_named(name).map_or_else(|_| stem(), |target| target.level.clone())
}

/// What makes two mentions the same target.
#[derive(PartialEq)]
enum Identity {
    BuiltIn(&'static str),
    File(PathBuf),
}

/// The targets that `names` ask for, in order. Each name may itself be a list. A target that is
/// mentioned twice runs once, since its agreement with itself would show nothing.
pub fn select(names: &[String]) -> Result<Vec<Selected>> {
    let mut chosen: Vec<(Identity, Selected)> = Vec::new();
    let mut add = |identity, target, need| {
        let selected = Selected { target: Arc::new(target), need };
        match chosen.iter_mut().find(|(own, _)| *own == identity) {
            Some((_, first)) if first.need == Need::IfAvailable => *first = selected,
            Some(_) => {}
            None => chosen.push((identity, selected)),
        }
    };
    for name in names.iter().flat_map(|list| list.split(',')).flat_map(words) {
        if name.eq_ignore_ascii_case(ALL) {
            for target in built_in() {
                add(Identity::BuiltIn(&target.level), target.clone(), Need::IfAvailable);
            }
            continue;
        }
        let path = Path::new(name);
        let (identity, target) = match built_in_named(name) {
            Ok(target) => (Identity::BuiltIn(&target.level), target.clone()),
            Err(_) if is_file_name(name) => {
                let target = read(&Source::read(path)?, built_in(), Origin::File)?;
                (Identity::File(path.canonicalize().unwrap_or_else(|_| path.into())), target)
            }
            Err(why) => return Err(Error::new(why)),
        };
        add(identity, Target { name: name.to_owned(), ..target }, Need::Required);
    }
    if chosen.is_empty() {
        return Err(Error::new("`--targets` names no target"));
    }
    Ok(chosen.into_iter().map(|(_, selected)| selected).collect())
}

/// Spaces part names, except in the name of a file.
fn words(item: &str) -> Vec<&str> {
    let item = item.trim();
    if Path::new(item).is_file() { vec![item] } else { item.split_whitespace().collect() }
}

fn is_file_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    Path::new(name).is_file()
        || lower.contains('/')
        || lower.ends_with(".yaml")
        || lower.ends_with(".yml")
}
