//! Makes Go's cache see an edit of C that lies outside a package's own directory.
//!
//! Go hashes only the files in that directory, and the flags: see `go help cache`. So a digest of
//! the others goes among the flags.

use crate::process::trace::Exec;
use crate::workplace::copy::is_source;
use crate::workplace::stamp::Stamp;
use std::fs;
use std::path::Path;

const FLAGS: &str = "CGO_CPPFLAGS";
const MARK: &str = "-DRUNNER_C_SOURCES=";

/// The commands of `go` that build the project's packages.
const COMPILING: [&str; 5] = ["build", "install", "run", "test", "tool"];

/// `exec` starts `go`, among the files of the project at `root`.
pub(super) fn tell_of_sources(exec: &mut Exec, root: &Path) {
    let flags = exec.variable(FLAGS).unwrap_or_default().to_string_lossy().into_owned();
    let compiles = exec.arguments.iter().any(|it| COMPILING.iter().any(|command| it == command));
    if !compiles || flags.contains(MARK) || exec.variable("CGO_ENABLED").is_some_and(|it| it == "0")
    {
        return;
    }
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|it| it.file_name() != ".git").flatten();
    let sources = entries.filter(|it| is_source(it.path()));
    let texts =
        Vec::from_iter(sources.filter_map(|it| Some(Stamp::of(&fs::read(it.path()).ok()?))));
    if !texts.is_empty() {
        exec.set(FLAGS, format!("{flags} {MARK}{}", Stamp::of(&texts).name()).trim_start());
    }
}
