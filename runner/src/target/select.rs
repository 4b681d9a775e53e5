//! From the words of `--targets` to targets.

use super::file::TargetFile;
use super::{Origin, Target, Triple};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It was named, so a run without it has no verdict.
    Required,
    /// It came with `all`, and is a skip where it cannot run.
    IfAvailable,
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

fn read(source: &Source, bases: &[Target], origin: Origin) -> Result<Target> {
    yaml::parse::<TargetFile>(source)?.resolve(source, bases, origin)
}

/// The built-in target with this name in any of its spellings, or a message with a suggestion.
pub fn built_in_named(name: &str) -> Result<&'static Target, String> {
    find(built_in(), name)
}

pub(super) fn find<'a>(targets: &'a [Target], name: &str) -> Result<&'a Target, String> {
    let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-");
    let spellings = |target: &'a Target| std::iter::once(&target.level).chain(&target.aliases);
    let spelt = |name: &str| {
        targets.iter().find(|target| spellings(target).any(|own| plain(own) == plain(name)))
    };
    // A triple stands for the target of its first word that has its C library and its ABI.
    let triple = name.parse::<Triple>().ok().filter(|triple| triple.contains("-linux-"));
    let by_triple = || {
        let triple = triple.as_ref()?;
        let (start, _) = triple.split_once("-linux-")?;
        let first = spelt(start.rsplit_once('-')?.0)?;
        let has_abi = |target: &&Target| target.triple.abi() == triple.abi();
        let sibling = |target: &&Target| {
            target.arch() == first.arch() && target.toolchain.cflags == first.toolchain.cflags
        };
        Some(first).filter(has_abi).or_else(|| targets.iter().filter(sibling).find(has_abi))
    };
    spelt(name).or_else(by_triple).ok_or_else(|| {
        if let Some(triple) = &triple {
            return format!(
                "unknown target `{name}`: no built-in target has its ISA, C library and ABI. Name a file that holds `triple: {triple}`"
            );
        }
        let wanted = plain(name);
        let distance = |own: &&String| strsim::damerau_levenshtein(&wanted, &plain(own));
        let nearest = targets.iter().flat_map(spellings).min_by_key(distance);
        match nearest.filter(|near| distance(near) <= 2) {
            Some(near) => format!("unknown target `{name}`: did you mean `{near}`?"),
            None => {
                yaml::unknown("target", name, targets.iter().map(|target| target.level.as_str()))
            }
        }
    })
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
