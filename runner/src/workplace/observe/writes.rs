//! Whose file it is that a line is about to write.

use super::seen::Node;
use crate::model::Error;
use crate::workplace::machine::is_in_tools_directory;
use crate::workplace::{Workplace, without_dots};
use std::path::{Path, PathBuf};

/// These keep caches of their own, which several may use at once.
const CACHING: [&str; 7] = ["cargo", "rustup", "go", "ccache", "sccache", "zig", "git"];

/// Caches that lie among what a copy links to.
const BESIDE_SOURCES: [&str; 3] = [".git", "__pycache__", ".cache"];

pub(super) enum Destination {
    Device,
    /// The variant's own, or a tool's cache.
    Private,
    /// One that other variants would write too, such as `/tmp/result`.
    Shared(PathBuf),
    /// One of the user's, which the copy has only a link to.
    Original(PathBuf),
}

pub(super) fn destination(workplace: &Workplace, file: &Path, writer: &Node) -> Destination {
    let home = &workplace.home;
    let in_parent = || Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
    let real = file.canonicalize().ok().or_else(in_parent);
    let is_kernels = ["/proc", "/sys"].iter().any(|it| file.starts_with(it))
        || file.starts_with("/dev") && !file.starts_with("/dev/shm");
    // A directory is opened to write a file that has no name.
    let Some(real) = real.filter(|it| !is_kernels && (it.is_file() || !it.exists())) else {
        return Destination::Device;
    };
    let root = workplace.project.root();
    let mut beyond_root = real.ancestors().take_while(|it| !root.starts_with(it));
    let is_cache = beyond_root.any(|it| BESIDE_SOURCES.iter().any(|name| it.ends_with(name)))
        || is_in_tools_directory(&real) && !real.starts_with(root);
    if real.starts_with(home.path()) || is_cache {
        Destination::Private
    } else if without_dots(file).starts_with(home.path()) {
        Destination::Original(real)
    } else if writer.is_called(&CACHING) {
        Destination::Private
    } else {
        Destination::Shared(real)
    }
}

pub(super) fn refusal(workplace: &Workplace, file: &Path) -> Error {
    Error::new(format!(
        "a line was stopped from writing {}, which is your own file: each target has a copy of {} alone. In the set, list the file's directory under `files`, or name a directory that holds both under `project`",
        file.display(),
        workplace.project.root().display()
    ))
}
