//! Which of the user's directories is the project.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// What stands at the top of a repository.
const REPOSITORY_MARKS: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// Files that a build tool looks for in the directories above its own.
const WORKSPACE_MARKS: [&str; 3] = ["Cargo.toml", "go.work", "go.mod"];

/// The files that a build may need. All paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Project {
    pub(super) root: PathBuf,
    /// Copied whole, even from a directory that is otherwise left out.
    pub(super) needed: Vec<PathBuf>,
    listed: Vec<PathBuf>,
}

impl Project {
    /// The repository that holds `directory`. Outside of one it is the workspace of Cargo or Go, or
    /// the directory that the runner was started in, whichever reaches higher.
    pub fn around(directory: &Path) -> Self {
        let above = || directory.ancestors().take_while(|it| !is_crowded(it));
        let has = |it: &Path, marks: &[&str]| marks.iter().any(|mark| it.join(mark).exists());
        let current = std::env::current_dir().ok();
        let is_top = |it: &&Path| has(it, &WORKSPACE_MARKS) || current.as_deref() == Some(it);
        let repository = above().find(|it| has(it, &REPOSITORY_MARKS));
        let root = repository.or_else(|| above().filter(is_top).last());
        Self::at(root.unwrap_or(directory), directory)
    }

    /// `directory` is where its lines run, at or below `root`.
    pub fn at(root: &Path, directory: &Path) -> Self {
        let mut project =
            Self { root: root.into(), needed: git_directories(root), listed: Vec::new() };
        if is_crowded(root) {
            project.need(directory);
        }
        project
    }

    /// Makes sure that the copy has more of `path` than a link.
    pub fn need(&mut self, path: &Path) {
        if !is_crowded(path) {
            self.needed.push(without_dots(path));
        }
    }

    /// As [`Self::need`], for what the user names as an input.
    pub fn list(&mut self, path: &Path) {
        self.listed.push(without_dots(path));
        self.need(path);
    }

    pub(super) fn lists(&self, file: &Path) -> bool {
        self.listed.iter().any(|listed| without_dots(file).starts_with(listed))
    }

    /// Makes sure that a file which is written at `path` stays in the copy.
    pub fn need_place_for(&mut self, path: &Path) {
        let path = without_dots(path);
        if !path.starts_with(&self.root) || !self.is_alone_in_root() {
            self.need(&path);
        }
    }

    pub(super) fn is_alone_in_root(&self) -> bool {
        !is_crowded(&self.root)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }
}

/// Where the `.git` of a worktree or a submodule leads, if `file` is one.
pub(super) fn git_directory(file: &Path) -> Option<PathBuf> {
    let text = std::fs::read_to_string(file).ok()?;
    file.with_file_name(text.strip_prefix("gitdir:")?.trim()).canonicalize().ok()
}

/// What Git would change elsewhere for a repository at `root`: see `gitrepository-layout(5)`.
fn git_directories(root: &Path) -> Vec<PathBuf> {
    let Some(own) = git_directory(&root.join(".git")) else { return Vec::new() };
    let common = std::fs::read_to_string(own.join("commondir")).ok();
    let common = common.and_then(|name| own.join(name.trim()).canonicalize().ok());
    common.into_iter().chain([own]).collect()
}

/// Whether much else lives in a directory, as in the user's home, above it, or in `/tmp`.
pub(super) fn is_crowded(directory: &Path) -> bool {
    directory.parent().is_none()
        || std::env::home_dir().is_some_and(|home| home.starts_with(directory))
        || directory.metadata().is_ok_and(|about| about.mode() & libc::S_ISVTX != 0)
}

/// An absolute path with each `..` resolved by its spelling alone.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// The files that Git tracks in a project.
pub struct Committed<'a> {
    root: &'a Path,
    /// It has each path whole: see `gitformat-index(5)`.
    index: Vec<u8>,
}

impl<'a> Committed<'a> {
    pub fn under(root: &'a Path) -> Self {
        Self { root, index: std::fs::read(root.join(".git/index")).unwrap_or_default() }
    }

    pub fn has(&self, file: &Path) -> bool {
        let name = file.strip_prefix(self.root).unwrap_or(file).as_os_str().as_encoded_bytes();
        memchr::memmem::find(&self.index, &[name, &[0]].concat()).is_some()
    }
}
