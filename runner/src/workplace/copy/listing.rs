//! What a copy of a project has to hold.
//!
//! A copy repeats the project's whole path below its home. Whatever lies beside that path is a link
//! to the original, so `../` leads to what it leads to for the user.

use crate::model::{Error, Result};
use crate::workplace::machine::named_directories;
use crate::workplace::project::{Project, git_directory, is_crowded};
use crate::workplace::stamp::Stamp;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, Metadata};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The most that a project may hold. Past it, a copy for each variant takes minutes.
const MOST_FILES: u64 = 1_000_000;
const MOST_GIB: u64 = 4;

/// Larger files that lie loose in a directory such as `/tmp` are linked to.
const LOOSE_FILE_BYTES: u64 = 1 << 20;

pub(super) type Entries = Vec<(OsString, Entry)>;

#[derive(Debug)]
pub(super) enum Entry {
    Directory(Entries),
    File(Original),
    Link(PathBuf),
    /// A file of our own making.
    Text(Vec<u8>),
}

#[derive(Debug)]
pub(super) struct Original {
    /// `None` where the file system counts whole seconds, and the file has only just changed.
    pub stamp: Option<Stamp>,
    pub bytes: u64,
    pub mode: u32,
    pub modified: SystemTime,
}

#[derive(Debug)]
pub struct Listing {
    /// Those of `/`.
    pub(super) top: Entries,
    /// Other tools' caches and settings, which no copy has.
    pub left_out: Vec<PathBuf>,
}

/// What becomes of the entries of a directory, where nothing below them is needed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Take {
    All,
    Links,
    LooseFiles,
    Nothing,
}

struct Lister<'a> {
    project: &'a Project,
    ours: &'a [PathBuf],
    /// The files that the runner's own output goes to, by device and inode.
    logs: Vec<(u64, u64)>,
    now: i64,
    files: u64,
    bytes: u64,
    left_out: Vec<PathBuf>,
}

impl Listing {
    /// `ours` are the runner's own directories.
    pub fn of(project: &Project, ours: &[PathBuf]) -> Result<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64;
        let logs = ["/dev/stdout", "/dev/stderr"].into_iter().flat_map(fs::metadata);
        let logs = logs.map(|about| (about.dev(), about.ino())).collect();
        let mut lister =
            Lister { project, ours, logs, now, files: 0, bytes: 0, left_out: Vec::new() };
        let top = lister.entries(Path::new("/"), Take::Links)?;
        Ok(Self { top, left_out: lister.left_out })
    }
}

impl Lister<'_> {
    fn entries(&mut self, directory: &Path, mut take: Take) -> Result<Entries> {
        let root = &self.project.root;
        if directory == root {
            take = if is_crowded(root) { Take::LooseFiles } else { Take::All };
        }
        // The way to the project may lead through a directory that cannot be listed.
        let next = root.strip_prefix(directory).ok().and_then(|rest| rest.iter().next());
        let mut entries = Entries::new();
        if let Some(name) = next {
            entries
                .push((name.into(), Entry::Directory(self.entries(&directory.join(name), take)?)));
        }
        let found = Vec::from_iter(fs::read_dir(directory).into_iter().flatten().flatten());
        if take == Take::All && found.iter().any(|it| it.file_name() == "config.status") {
            self.left_out.extend(configured_files(directory));
        }
        // What CMake left among the sources names the user's compiler and paths.
        let is_cmakes = |name: &OsStr| name == "CMakeCache.txt" || name == "CMakeFiles";
        for found in found {
            let name = found.file_name();
            if Some(&*name) != next && !(take == Take::All && is_cmakes(&name)) {
                entries.extend(self.entry(&found, take)?.map(|entry| (name, entry)));
            }
        }
        Ok(entries)
    }

    fn entry(&mut self, found: &DirEntry, take: Take) -> Result<Option<Entry>> {
        let path = found.path();
        let is_needed = self.project.needed.contains(&path);
        let leads_to_needed = self.project.needed.iter().any(|needed| needed.starts_with(&path));
        match take {
            _ if leads_to_needed => {}
            Take::Links => return Ok(Some(Entry::Link(path))),
            Take::Nothing => return Ok(None),
            Take::All | Take::LooseFiles => {}
        }
        // Files come and go.
        let about = if leads_to_needed { path.metadata() } else { found.metadata() };
        let Ok(about) = about else { return Ok(None) };
        if self.logs.contains(&(about.dev(), about.ino())) {
            return Ok(None);
        }
        let is_loose = take == Take::LooseFiles && !leads_to_needed;
        Ok(if about.is_dir() && !is_loose {
            self.directory(path, if is_needed { None } else { Some(take) })?
        } else if about.is_file() && !leads_to_needed && self.left_out.contains(&path) {
            None
        } else if let Some(target) = path.ends_with(".git").then(|| git_directory(&path)).flatten()
        {
            let target = self.within_copy(&path, target).into_os_string().into_vec();
            Some(Entry::Text([&b"gitdir: "[..], &target, b"\n"].concat()))
        } else if about.is_file() && !(is_loose && about.len() > LOOSE_FILE_BYTES) {
            Some(Entry::File(self.original(&about)?))
        } else if about.is_symlink() {
            path.read_link().ok().map(|target| Entry::Link(self.within_copy(&path, target)))
        } else {
            Some(Entry::Link(path))
        })
    }

    /// `above` is what is taken of its parent, unless it is needed whole.
    fn directory(&mut self, path: PathBuf, above: Option<Take>) -> Result<Option<Entry>> {
        if self.ours.contains(&path) {
            return Ok(None);
        }
        let leads_to_needed = self.project.needed.iter().any(|needed| needed.starts_with(&path));
        let take = match (above, Kind::of(&path)) {
            (None, _) => Take::All,
            (Some(Take::All), Kind::GitObjects) => return Ok(Some(borrowed_objects(path))),
            (Some(Take::All), Kind::Installed) if leads_to_needed => Take::Links,
            (Some(Take::All), Kind::Installed) => return Ok(Some(Entry::Link(path))),
            (Some(Take::All), Kind::Cache) => {
                self.left_out.push(path.clone());
                if !leads_to_needed {
                    return Ok(None);
                }
                Take::Nothing
            }
            (Some(take), _) => take,
        };
        self.entries(&path, take).map(|entries| Some(Entry::Directory(entries)))
    }

    fn original(&mut self, about: &Metadata) -> Result<Original> {
        self.files += 1;
        self.bytes += about.len();
        if self.files > MOST_FILES || self.bytes > MOST_GIB << 30 {
            return Err(Error::new(format!(
                "{} holds over {MOST_GIB} GiB or {MOST_FILES} files, which is too much to copy for each target. In a set, name a smaller directory under `project`, or write `in_place: true`",
                self.project.root.display()
            )));
        }
        // FAT counts in steps of two seconds.
        let may_change_unseen = about.ctime_nsec() == 0 && about.ctime() + 2 >= self.now;
        Ok(Original {
            stamp: (!may_change_unseen).then(|| Stamp::of_file(about)),
            bytes: about.len(),
            mode: about.mode() & 0o777,
            modified: about.modified().unwrap_or(SystemTime::UNIX_EPOCH),
        })
    }

    /// A link that names a file of the project by its absolute path must lead to that file's copy.
    fn within_copy(&self, link: &Path, target: PathBuf) -> PathBuf {
        let Project { root, needed, .. } = self.project;
        if !needed.iter().chain([root]).any(|copied| target.starts_with(copied)) {
            return target;
        }
        let up = PathBuf::from_iter(link.ancestors().skip(2).map(|_| ".."));
        up.join(PathBuf::from_iter(target.components().skip(1)))
    }
}

enum Kind {
    Ordinary,
    /// A build tree, or what says of itself that it is a cache.
    Cache,
    /// What a package manager put there, which a build needs and does not change.
    Installed,
    GitObjects,
}

impl Kind {
    fn of(directory: &Path) -> Self {
        let has = |name| directory.join(name).exists();
        let is_gits = directory.iter().any(|part| part.as_encoded_bytes().ends_with(b".git"));
        if is_gits && directory.ends_with("objects") && has("../HEAD") {
            Self::GitObjects
        } else if named_directories().iter().any(|it| it == directory)
            || directory.ends_with(".git/lfs")
            || directory.ends_with("node_modules")
            || has("pyvenv.cfg")
            || has("conda-meta")
        {
            Self::Installed
        } else if has("CACHEDIR.TAG")
            || has(".rustc_info.json")
            || has("meson-private")
            || has("CMakeCache.txt") && !has("CMakeLists.txt")
        {
            Self::Cache
        } else {
            Self::Ordinary
        }
    }
}

/// What Autoconf's `configure` wrote for the user's own machine. Its `config.status` lists that.
fn configured_files(directory: &Path) -> Vec<PathBuf> {
    let status = fs::read(directory.join("config.status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let list = |line| {
        ["config_files=", "config_headers="].iter().find_map(|it| str::strip_prefix(line, it))
    };
    let pairs = status.lines().filter_map(list).flat_map(|list| list.split(['"', ' ']));
    let names = pairs.filter_map(|pair| pair.split(':').next()).filter(|name| !name.is_empty());
    names.chain(["config.status", "config.cache"]).map(|name| directory.join(name)).collect()
}

/// An empty store that reads the original's objects: see `gitrepository-layout(5)`.
fn borrowed_objects(original: PathBuf) -> Entry {
    let line = [original.into_os_string().into_vec(), b"\n".into()].concat();
    let info = Entry::Directory(vec![("alternates".into(), Entry::Text(line))]);
    Entry::Directory(vec![("info".into(), info)])
}
