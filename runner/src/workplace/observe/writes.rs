//! Whose file it is that a line is about to change.

use super::seen::Node;
use crate::model::Error;
use crate::process::trace::Writing;
use crate::workplace::machine::{is_in_tools_directory, named_directories, real_entry, real_path};
use crate::workplace::{Workplace, without_dots};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

/// These keep caches of their own, which several may use at once.
const CACHING: [&str; 5] = ["rustup", "go", "ccache", "sccache", "zig"];

/// Caches that lie among what a copy links to.
const BESIDE_SOURCES: [&str; 2] = ["__pycache__", ".cache"];

pub(super) enum Destination {
    /// A device, or a change that will fail or do nothing.
    Nowhere,
    /// The variant's own, or a tool's cache.
    Private,
    /// One outside the copy that is only added to, as a log is.
    Log(PathBuf),
    /// A pipe that has a name.
    Pipe,
    /// One that other variants would write too, such as `/tmp/result`.
    Shared(PathBuf),
    /// One of the user's.
    Original(PathBuf),
}

pub(super) struct Guard<'a> {
    workplace: &'a Workplace,
    /// The directories outside the copy that processes have entered or opened through its links.
    /// The kernel knows those by their own paths from then on.
    linked: Vec<PathBuf>,
}

impl<'a> Guard<'a> {
    pub fn new(workplace: &'a Workplace) -> Self {
        Self { workplace, linked: Vec::new() }
    }

    fn is_behind_link(&self, named: &Path) -> bool {
        let named = without_dots(named);
        named.starts_with(self.workplace.home.path())
            || self.linked.iter().any(|it| named.starts_with(it))
    }

    pub fn enter(&mut self, directory: &Path) {
        let home = self.workplace.home.path();
        let real = directory.starts_with(home).then(|| real_path(directory)).flatten();
        let real = real
            .filter(|real| !real.starts_with(home) && without_dots(directory).starts_with(home));
        self.linked.extend(real.filter(|real| !self.linked.contains(real)));
    }

    pub fn destination(&self, file: &Path, how: Writing, writer: &Node) -> Destination {
        let Workplace { home, project, .. } = self.workplace;
        let is_kernels = ["/proc", "/sys"].iter().any(|it| file.starts_with(it))
            || file.starts_with("/dev") && !file.starts_with("/dev/shm");
        let follows_link = matches!(how, Writing::Append | Writing::Anew | Writing::Contents);
        let real = follows_link.then(|| real_path(file)).flatten().or_else(|| real_entry(file));
        let Some(real) = real.filter(|_| !is_kernels) else { return Destination::Nowhere };
        let about = real.symlink_metadata().ok();
        let does_nothing = match how {
            // A directory is opened to write a file that has no name.
            Writing::Append | Writing::Anew | Writing::Contents => {
                about.as_ref().is_some_and(|it| !it.is_file())
            }
            Writing::Create => about.is_some(),
            Writing::Remove => about.is_none(),
            Writing::MoveHere => false,
        };
        let root = project.root();
        let mut beyond_root = real.ancestors().take_while(|it| !root.starts_with(it));
        let is_in_project = real.starts_with(root) && project.is_alone_in_root();
        let is_cache = beyond_root.any(|it| BESIDE_SOURCES.iter().any(|name| it.ends_with(name)))
            || self.workplace.is_ours(&real)
            || named_directories().iter().any(|it| real.starts_with(it) && !root.starts_with(it))
            || is_in_tools_directory(&real) && !is_in_project;
        // By its absolute path a line may add to the project, and lose nothing of the user's.
        let is_older = |about: &std::fs::Metadata| {
            about.created().or(about.modified()).is_ok_and(|it| it < self.workplace.run_began)
        };
        let destroys =
            is_in_project && how != Writing::Append && about.as_ref().is_some_and(is_older);
        // Git gives a new time to an object that it would otherwise write again.
        let is_freshened = how == Writing::Contents
            && writer.is_called(&["git"])
            && real.iter().any(|it| it == "objects");
        if follows_link && about.is_some_and(|it| it.file_type().is_fifo()) {
            Destination::Pipe
        } else if does_nothing || is_freshened {
            Destination::Nowhere
        } else if real.starts_with(home.path()) || is_cache {
            Destination::Private
        } else if !home.is_in_place() && (destroys || self.is_behind_link(file)) {
            Destination::Original(real)
        } else if writer.is_called(&CACHING) {
            Destination::Private
        } else if how == Writing::Append {
            Destination::Log(real)
        } else {
            Destination::Shared(real)
        }
    }

    pub fn refusal(&self, file: &Path) -> Error {
        let root = self.workplace.project.root();
        let remedy = if file.starts_with(root) {
            "Name it by a relative path, and if a link leads to it, list its directory under `files`"
        } else {
            "In the set, list its directory under `files`, or name a directory that holds both under `project`"
        };
        Error::new(format!(
            "a line was stopped from changing {}, which is your own file: each target works in a copy of {}. {remedy}",
            file.display(),
            root.display()
        ))
    }
}
