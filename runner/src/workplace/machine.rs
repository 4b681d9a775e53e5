//! Tells this machine's own software from what a user's lines have made outside their project.

use super::project::is_crowded;
use rustix::fs::{Mode, OFlags};
use std::env;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const SYSTEM: [&str; 8] = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/opt", "/nix", "/snap"];

/// The variables that move a tool's own directory out of the user's home.
const TOOLS_VARIABLES: [&str; 7] =
    ["XDG_CACHE_HOME", "CARGO_HOME", "RUSTUP_HOME", "GOCACHE", "GOPATH", "GOROOT", "CCACHE_DIR"];

/// The directories that those name. CI services that cache only a checkout have them inside it.
pub(super) fn named_directories() -> &'static [PathBuf] {
    static NAMED: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let named = TOOLS_VARIABLES.iter().filter_map(env::var_os).map(PathBuf::from);
        named.filter(|it| it.is_absolute()).map(|it| it.canonicalize().unwrap_or(it)).collect()
    });
    &NAMED
}

/// As [`Path::canonicalize`], which asks about each part of the path. A traced process waits for this
/// at every file that it writes.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let real = Path::new(&format!("/proc/self/fd/{}", file.as_raw_fd())).read_link().ok()?;
    // A descriptor under `/proc` may lead to a pipe, or to a file that has no name.
    let has_name =
        real.is_absolute() && !real.as_os_str().as_encoded_bytes().ends_with(b" (deleted)");
    if has_name { Some(real) } else { path.canonicalize().ok() }
}

/// The same, for a file that may be a link or not be there.
pub fn real_entry(file: &Path) -> Option<PathBuf> {
    Some(real_path(file.parent()?)?.join(file.file_name()?))
}

/// Whether a tool keeps a file for itself, as in `~/.cargo`.
pub(super) fn is_in_tools_directory(file: &Path) -> bool {
    let home = env::home_dir().unwrap_or_default();
    let in_home = file.strip_prefix(home).ok().and_then(Path::parent);
    in_home.is_some_and(|rest| rest.as_os_str().as_encoded_bytes().starts_with(b"."))
        || named_directories().iter().any(|directory| file.starts_with(directory))
}

pub(super) fn is_installed(file: &Path) -> bool {
    // A toolchain keeps its other programs and its libraries beside its `bin`.
    static PREFIXES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let prefix = |bin: PathBuf| {
            let top = bin.parent().filter(|top| bin.ends_with("bin") && !is_crowded(top));
            top.map(Path::to_owned).unwrap_or(bin)
        };
        let path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&path).filter(|it| it.is_absolute()).map(prefix);
        on_path.chain(SYSTEM.map(PathBuf::from)).collect()
    });
    PREFIXES.iter().any(|prefix| file.starts_with(prefix)) || is_in_tools_directory(file)
}
