//! From paths to sets: which files they mean, and what each set is called.

use super::reader::Reader;
use super::wire::SetFile;
use super::{Set, clif, expressions, programs};
use crate::model::{Error, Result};
use crate::source::{Diagnostics, Source, yaml};
use include_dir::{Dir, include_dir};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The sets of a run that names none.
static LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/cases");

/// Built-in sets that take minutes, and so run only when they are named.
static SWEEPS: Dir = include_dir!("$CARGO_MANIFEST_DIR/sweeps");

/// Where a project keeps its own sets.
const DEFAULT_DIRECTORY: &str = "cases";

/// The extensions, in any case, of the files in a directory that are sets.
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "clif"];

struct Found {
    path: PathBuf,
    /// The text of a built-in set.
    built_in: Option<&'static str>,
}

/// Loads files, directories and built-in sets, in the order given. With no path, that is `./cases`
/// if it exists, or else the built-in library.
pub fn sets(paths: &[PathBuf]) -> Result<Vec<Set>> {
    let found = find_all(paths)?;
    let loaded: Vec<_> =
        found.par_iter().zip(names(&found)).map(|(f, name)| f.load(name)).collect();
    let mut diagnostics = Diagnostics::default();
    let sets = loaded.into_iter().filter_map(|set| set.map_err(|own| diagnostics.append(own)).ok());
    let sets = sets.collect();
    diagnostics.finish().map(|()| sets)
}

/// A path for each set that [`sets`] would load, by which it loads that one alone.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(find_all(paths)?.into_iter().map(|found| found.path).collect())
}

fn find_all(paths: &[PathBuf]) -> Result<Vec<Found>> {
    let found = match paths {
        [] if Path::new(DEFAULT_DIRECTORY).is_dir() => walk(Path::new(DEFAULT_DIRECTORY))?,
        [] => built_in(&LIBRARY),
        _ => {
            let each = paths.iter().map(|path| find(path)).collect::<Result<Vec<_>>>()?;
            each.into_iter().flatten().collect()
        }
    };
    let real = |file: &Found| {
        let real = file.built_in.is_none().then(|| file.path.canonicalize().ok()).flatten();
        real.unwrap_or_else(|| file.path.clone()).into_os_string()
    };
    let (reals, mut seen): (Vec<_>, _) =
        (found.par_iter().map(real).collect(), FxHashSet::default());
    Ok(found
        .into_iter()
        .zip(reals)
        .filter_map(|(file, real)| seen.insert(real).then_some(file))
        .collect())
}

/// Sets of the library by name, whatever files the working directory has.
pub fn library(names: &[&str]) -> Result<Vec<Set>> {
    let named = built_in(&LIBRARY).into_iter().filter(|set| names.contains(&&*stem(&set.path)));
    named.map(|set| set.load(stem(&set.path)).map_err(Diagnostics::into_error)).collect()
}

/// The sets of the library that pin faults, which a search then counts and does not report.
pub fn pinned_faults() -> Result<Vec<Set>> {
    let pins = built_in(&LIBRARY).into_iter().filter(|set| stem(&set.path).starts_with("faults"));
    pins.map(|set| set.load(stem(&set.path)).map_err(Diagnostics::into_error)).collect()
}

/// Loads a set that is in no file. Its tests have no location.
pub fn set_from_text(name: &str, text: &str) -> Result<Set> {
    let source = Source::new(format!("{name}.yaml"), text);
    read(name.to_owned(), &source).map(unplaced).map_err(Diagnostics::into_error)
}

impl Found {
    fn load(&self, name: String) -> Result<Set, Diagnostics> {
        if let Some(text) = self.built_in {
            return read(name, &Source::new(&self.path, text)).map(unplaced);
        }
        let source = Source::read(&self.path).map_err(|error| {
            let mut diagnostics = Diagnostics::default();
            diagnostics.add(error);
            diagnostics
        })?;
        read(name, &source)
    }
}

fn read(name: String, source: &Source) -> Result<Set, Diagnostics> {
    if source.path().extension().is_some_and(|own| own.eq_ignore_ascii_case("clif")) {
        let mut reader = Reader::new(source);
        let tests = clif::read(&mut reader, &name).ok_or(reader.diagnostics)?;
        return Ok(Set { name, path: Some(source.path().to_owned()), about: String::new(), tests });
    }
    let file: SetFile = yaml::try_parse(source)?;
    let mut reader = Reader::new(source);
    let tests = expressions::read(&mut reader, &name, &file);
    let entries = file.programs.as_deref().unwrap_or_default();
    let programs =
        programs::read(&mut reader, &name, entries, tests.as_deref().unwrap_or_default());
    let suites =
        super::suites::read(&mut reader, &name, file.suites.as_deref().unwrap_or_default());
    let Some(((mut tests, programs), suites)) = tests.zip(programs).zip(suites) else {
        return Err(reader.diagnostics);
    };
    tests.extend(programs.into_iter().chain(suites));
    if tests.is_empty() {
        reader.diagnostics.error(
            source,
            0..0,
            "this set has no tests: list them under `tests:`, `programs:` or `suites:`",
        );
        return Err(reader.diagnostics);
    }
    let about = file.about.as_deref().unwrap_or_default().trim().to_owned();
    Ok(Set { name, path: Some(source.path().to_owned()), about, tests })
}

/// Takes away the places of a set that has no file for a report to point at.
fn unplaced(mut set: Set) -> Set {
    for test in &mut set.tests {
        let info = Arc::make_mut(&mut test.info);
        info.location = None;
        info.known.iter_mut().for_each(|known| known.location = None);
    }
    Set { path: None, ..set }
}

fn find(path: &Path) -> Result<Vec<Found>> {
    let cause = match path.metadata() {
        Ok(metadata) if metadata.is_dir() => return walk(path),
        Ok(_) => return Ok(vec![Found { path: path.to_owned(), built_in: None }]),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => cause,
        Err(cause) => return Err(Error::io(format_args!("read {}", path.display()), cause)),
    };
    let word = path.to_string_lossy();
    let all = || built_in(&LIBRARY).into_iter().chain(built_in(&SWEEPS));
    if let Some(set) = all().find(|set| stem(&set.path) == word || set.path == path) {
        return Ok(vec![set]);
    }
    let names: Vec<String> = all().map(|set| stem(&set.path)).collect();
    let hint = crate::lang::suggest(&word, names.iter().map(String::as_str))
        .map_or(String::new(), |near| format!("; did you mean the built-in set `{near}`?"));
    Err(Error::new(format!("cannot read {word}: {cause}{hint}")))
}

fn built_in(directory: &'static Dir) -> Vec<Found> {
    let mut sets: Vec<Found> = (directory.files().filter(|file| is_set(file.path())))
        .map(|file| Found {
            path: Path::new("built-in").join(file.path()),
            built_in: Some(file.contents_utf8().expect("a built-in set is UTF-8")),
        })
        .collect();
    sets.sort_by(|a, b| a.path.cmp(&b.path));
    sets
}

/// Hidden entries hold other tools' YAML and editors' copies, and are left out.
fn walk(directory: &Path) -> Result<Vec<Found>> {
    let hidden = |path: &Path| path.file_name().is_some_and(|n| n.as_encoded_bytes()[0] == b'.');
    let walk = walkdir::WalkDir::new(directory).follow_links(true).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_set(entry.path()) => {
                found.push(Found { path: entry.into_path(), built_in: None });
            }
            // A link back up the tree leads only to files that the walk finds anyway.
            Err(error) if error.loop_ancestor().is_none() && !error.path().is_some_and(hidden) => {
                return Err(Error::new(format!("cannot read {}: {error}", directory.display())));
            }
            _ => {}
        }
    }
    if found.is_empty() {
        let (directory, extensions) = (directory.display(), EXTENSIONS.join(", ."));
        return Err(Error::new(format!("{directory} holds no sets (.{extensions})")));
    }
    Ok(found)
}

fn is_set(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|ours| own.eq_ignore_ascii_case(ours)))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Each file's stem; where two would be alike, with as many directories as set them apart.
fn names(found: &[Found]) -> Vec<String> {
    let name = |place: usize, directories: usize| {
        let path = &found[place].path;
        let bare = path.with_extension("");
        let parts: Vec<_> = bare.components().collect();
        match parts.len().checked_sub(directories + 1) {
            Some(first) => parts[first..].iter().collect::<PathBuf>().display().to_string(),
            None if directories == parts.len() => path.display().to_string(),
            // Two paths that are not UTF-8 can be shown alike.
            None => format!("{}#{place}", path.display()),
        }
    };
    let mut directories = vec![0; found.len()];
    loop {
        let names: Vec<String> =
            directories.iter().enumerate().map(|(at, &n)| name(at, n)).collect();
        let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
        names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
        if uses.len() == names.len() {
            return names;
        }
        for (directories, name) in directories.iter_mut().zip(&names) {
            *directories += usize::from(uses[name.as_str()] > 1);
        }
    }
}
