//! Finds what the user's own build or run has left in the project, and that stands in for this run's work.
//!
//! Such a file looks like any input. The lines run once more without it: an input is then missed,
//! and a product is made anew.

use super::compared::name_of;
use crate::load::ProgramTest;
use crate::report::text::capped;
use crate::workplace::{Committed, Moment, Seen, Workplace, is_code, without_dots};
use regex::Regex;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A command whose output is a source.
static WRITES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:>|\btee |\s-o |\b(?:cp|install|ln|mv) [^\n;&|]*\S )[ \t]*"?([\w./+-]+)"#)
        .expect("the pattern is valid")
});

/// What may be the name of a file in another language's script.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"["']([\w./+-]+\.\w+)["']"#).expect("the pattern is valid"));

/// A larger file is taken for an input, which a line may otherwise have to download.
const MOST_BYTES: u64 = 16 << 20;

/// A directory that a trial removes has to be copied again.
const MOST_IN_DIRECTORY: usize = 2_000;

/// How deep below the set's directory such a file is looked for, and among how many.
const DEPTH: usize = 2;
const MOST_FILES: usize = 500;

/// Each costs a run of the line. The newest go first.
const MOST_TRIED: usize = 3;

/// Any program's bytes may hold a shorter name by chance.
const SHORTEST_NAME: usize = 5;

/// The places of the user's uncommitted files that a program names, and that its line has left as they were.
pub(super) fn suspects(
    body: &ProgramTest,
    workplace: &Workplace,
    seen: &Seen,
    started: Moment,
) -> Vec<PathBuf> {
    // Cargo's build is kept, and must not see a file missing.
    if !seen.calls_of_cargo().is_empty() {
        return Vec::new();
    }
    let (home, committed) = (&workplace.home, Committed::under(workplace.root()));
    let is_unlisted =
        |file: &Path| !body.files.iter().any(|it| file.starts_with(body.directory.join(it)));
    let entries = walkdir::WalkDir::new(&body.directory).max_depth(DEPTH).into_iter();
    let entries = entries.filter_entry(|it| it.file_name() != ".git").flatten().take(MOST_FILES);
    let files = entries.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path);
    let files = files.filter(|it| !is_code(it) && is_unlisted(it) && !committed.has(it));
    let is_untouched = |place: &PathBuf| {
        place.canonicalize().is_ok_and(|it| it.starts_with(home.path()))
            && !started.precedes_change_of(place)
            && !seen.code().any(|it| it.file_name() == place.file_name())
    };
    let mut places = Vec::from_iter(files.map(|it| home.place_of(&it)).filter(is_untouched));
    let programs = BTreeSet::from_iter(seen.programs().filter(|_| !places.is_empty()));
    let commands = seen.starts().iter().map(|(command, _)| command.clone().into_bytes());
    let texts = Vec::from_iter(programs.into_iter().flat_map(fs::read).chain(commands));
    places.retain(|place| {
        let name = place.file_name().unwrap_or_default().as_encoded_bytes();
        name.len() >= SHORTEST_NAME
            && texts.iter().any(|it| memchr::memmem::find(it, name).is_some())
    });
    places.sort_by_key(|it| Reverse(it.metadata().and_then(|it| it.modified()).ok()));
    places.truncate(MOST_TRIED);
    places
}

/// The user's uncommitted sources that the lines or their scripts may have a way to write, and have not.
pub(super) fn unwritten_sources(
    body: &ProgramTest,
    workplace: &Workplace,
    lines: &[&Seen],
) -> BTreeSet<PathBuf> {
    let (home, directory) = (&workplace.home, workplace.home.place_of(&body.directory));
    let scripts =
        lines.iter().flat_map(|it| it.scripts()).filter(|it| it.0.starts_with(home.path()));
    let scripts = scripts.filter_map(|(file, is_shells)| {
        Some((fs::read_to_string(file).ok()?, if is_shells { &WRITES } else { &QUOTED }))
    });
    let own = [&body.build, &body.run].into_iter().flatten().map(|it| (it.clone(), &WRITES));
    let mut places = BTreeSet::new();
    for (text, name) in own.chain(scripts) {
        places.extend(name.captures_iter(&text).map(|it| without_dots(&directory.join(&it[1]))));
    }
    let places = places.iter().filter(|it| is_code(it) && workplace.is_leftover(it));
    places.filter_map(|it| home.original_of(it)).collect()
}

/// What one trial does without.
#[derive(PartialEq)]
pub(super) struct Group {
    pub files: Vec<PathBuf>,
    /// These go whole, since a line may ask only whether one is there, or a stamp in it.
    pub directories: Vec<PathBuf>,
}

/// One input among the files may end a trial, so sources also get their own.
pub(super) fn groups(mut files: BTreeSet<PathBuf>, mut directories: Vec<PathBuf>) -> Vec<Group> {
    files.retain(|it| it.metadata().is_ok_and(|it| it.len() <= MOST_BYTES) || is_precompiled(it));
    directories.retain(|it| files.iter().any(|file| file.starts_with(it)) && is_small(it));
    let some = |keep: &dyn Fn(&Path) -> bool| files.iter().filter(|it| keep(it)).cloned().collect();
    let mut groups = vec![
        Group { files: some(&|it| is_code(it) || is_precompiled(it)), directories: Vec::new() },
        Group { files: some(&|_| true), directories: Vec::new() },
        Group {
            files: some(&|file| directories.iter().any(|it| file.starts_with(it))),
            directories,
        },
    ];
    groups.dedup();
    groups.retain(|it| !it.files.is_empty());
    groups
}

fn is_small(directory: &Path) -> bool {
    let entries =
        walkdir::WalkDir::new(directory).into_iter().flatten().take(MOST_IN_DIRECTORY + 1);
    let sizes = Vec::from_iter(entries.flat_map(|it| it.metadata()).map(|it| it.len()));
    sizes.len() <= MOST_IN_DIRECTORY && sizes.iter().sum::<u64>() <= MOST_BYTES
}

/// A compiler takes such a header in place of its source, however old it is.
pub(super) fn is_precompiled(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "gch" || it == "pch")
}

/// What to change, if a generated source has lost to the user's old one.
pub(super) fn shadowed_source(workplace: &Workplace, lines: &[&Seen]) -> Option<String> {
    let mut unread = lines.iter().flat_map(|it| it.unread_files()).filter(|it| is_code(it));
    unread.find_map(|new| {
        let is_namesake = |old: &PathBuf| {
            old.file_name() == new.file_name()
                && workplace.is_leftover(&workplace.home.place_of(old))
                && fs::read(old).ok() != fs::read(&new).ok()
        };
        Some(format!(
            "nothing read the {} that its build wrote, and {} is another of that name. Remove that one",
            name_of(&new)?,
            workplace.project_files().find(is_namesake)?.display()
        ))
    })
}

pub(super) fn borrowed(file: &Path) -> String {
    format!(
        "it reads {}, which a program of another target or of an earlier run has saved. Have the line remove it first; if it is an input, list it under `files`",
        file.display()
    )
}

/// `files` are named from the project's root.
pub(super) fn outdated(files: &[PathBuf]) -> String {
    format!(
        "it gives another result without {}, which an earlier build left and its lines did not make anew. Remove that; if it is an input, commit it or list it under `files`",
        capped(files.iter().map(|it| it.display().to_string()), MOST_TRIED).join(", ")
    )
}

pub(super) fn saved(name: &str) -> String {
    format!(
        "its program reads {name} if that is there, and writes it if not, so every target may show what your own run saved. Have the line remove it first; if it is an input, commit it or list it under `files`"
    )
}
