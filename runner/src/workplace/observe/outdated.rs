//! Whether a compiled file that no line of this run has built is older than its sources.

use super::binary;
use super::call::file_name;
use super::ledger::Origin;
use super::level::Level;
use crate::process::trace::Exec;
use crate::process::{Command, Monitor, Patience};
use crate::workplace::Workplace;
use crate::workplace::copy::is_source;
use crate::workplace::project::Committed;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

/// These decide for themselves what is up to date.
const BUILD_TOOLS: [&str; 9] =
    ["cargo", "go", "make", "gmake", "ninja", "cmake", "scons", "bazel", "zig"];

/// What comes out of these is as old as what went in.
const PACKERS: [&str; 3] = ["cp", "install", "ar"];

/// How an object's table of strings has the file that it was compiled from.
static SOURCE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)[\x00/]([\w.+-]+\.(?:c|cc|cpp|cxx))\x00").expect("the pattern is valid")
});

fn has_extension(file: &Path, kinds: [&str; 2]) -> bool {
    file.extension().is_some_and(|it| kinds.iter().any(|kind| it == *kind))
}

/// Whether it is a source in any of the languages.
pub fn is_code(file: &Path) -> bool {
    is_source(file) || has_extension(file, ["rs", "go"])
}

fn is_newer(file: &Path, than: &Path) -> bool {
    let [file, than] = [file, than].map(|it| it.metadata().and_then(|it| it.modified()).ok());
    than.is_some() && file > than
}

impl Workplace {
    /// Whether the user's object or library is outdated. A checkout gives what is committed its times in no order.
    pub(super) fn is_outdated(&self, input: &Path) -> bool {
        let original = self.home.original_of(input).unwrap_or_else(|| input.into());
        !Committed::under(self.root()).has(&original) && self.has_newer_named_source(&original)
    }

    /// Whether it is the copy of a file that the user has neither committed nor listed, and no line has written it.
    pub fn is_leftover(&self, place: &Path) -> bool {
        let is_users = |it: PathBuf| it.is_file() && !Committed::under(self.root()).has(&it);
        self.is_untouched(place) && self.home.original_of(place).is_some_and(is_users)
    }

    fn is_untouched(&self, place: &Path) -> bool {
        let modified = place.metadata().and_then(|it| it.modified());
        place.canonicalize().is_ok_and(|it| it.starts_with(self.home.path()))
            && modified.is_ok_and(|it| it < self.began())
            && !self.is_listed(place)
    }

    /// What Git ignores, as `git ls-files` lists it with these options.
    fn ignored(&self, options: &[&str], monitor: &Monitor) -> Vec<PathBuf> {
        if !self.root().join(".git").exists() {
            return Vec::new();
        }
        let words = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];
        let git = Command::new("git", Patience::Total(monitor.timeout()));
        let mut git = git.args(words).args(options);
        git.dir = Some(self.root().into());
        let mut names = Vec::new();
        // Without Git there has been no work in this checkout, and so nothing is left of it.
        let _ = monitor.run(&git, &mut |bytes| {
            names.extend(bytes);
            ControlFlow::Continue(())
        });
        let names = names.split(|&byte| byte == 0).filter(|it| !it.is_empty());
        names.map(|it| self.root().join(OsStr::from_bytes(it))).collect()
    }

    /// The outermost directories of which Git ignores everything.
    pub fn ignored_directories(&self, monitor: &Monitor) -> Vec<PathBuf> {
        let all = self.ignored(&["--directory"], monitor).into_iter();
        all.filter(|it| it.is_dir()).collect()
    }

    /// The files that Git ignores, and that the lines have read and not written.
    pub fn ignored_files(&self, monitor: &Monitor) -> Vec<PathBuf> {
        let notes_reads = LazyCell::new(|| self.home.notes_reads());
        let is_left = |it: &PathBuf| {
            let place = self.home.place_of(it);
            place.is_file()
                && (self.home.has_read(&place) || !*notes_reads)
                && self.is_untouched(&place)
        };
        self.ignored(&[], monitor).into_iter().filter(is_left).collect()
    }

    /// A header counts if it lies beside such a source.
    fn has_newer_named_source(&self, object: &Path) -> bool {
        let bytes = std::fs::read(object).unwrap_or_default();
        let names =
            FxHashSet::from_iter(SOURCE_NAME.captures_iter(&bytes).map(|it| it[1].to_vec()));
        let has_newer_header = |source: &Path| {
            let beside = source.parent().and_then(|it| it.read_dir().ok()).into_iter().flatten();
            let mut beside = beside.flatten().map(|it| it.path());
            beside.any(|it| has_extension(&it, ["h", "hpp"]) && is_newer(&it, object))
        };
        let mut sources =
            self.project_files().filter(|it| names.contains(file_name(it).as_bytes()));
        !names.is_empty() && sources.any(|it| is_newer(&it, object) || has_newer_header(&it))
    }

    /// Looks at the files that `exec` starts, links or packs.
    pub(super) fn note_uses(&self, exec: &Exec, inputs: &[PathBuf]) {
        let name = file_name(&exec.file);
        self.has_run_build_tool.fetch_or(BUILD_TOOLS.contains(&&*name), Relaxed);
        let is_packer = PACKERS.contains(&name.rsplit('-').next().unwrap_or_default());
        let packed = exec.arguments.iter().skip(1).filter(|_| is_packer);
        let files = packed.map(|it| exec.directory.join(it)).chain(inputs.iter().cloned());
        files.chain([exec.file.clone()]).for_each(|it| self.note_use(&it));
    }

    /// What an earlier run has built outside a copy is no longer known once its sources change,
    /// unless a build tool has had its say. A program may be stripped, so any source counts for it.
    pub(super) fn note_use(&self, file: &Path) {
        if self.has_run_build_tool.load(Relaxed)
            || file.starts_with(self.home.path()) && !self.ledger().has_built_outside()
            || self.made_elsewhere(file) != Some(Level::Prebuilt)
            || self.is_listed(file)
            || !file.is_file()
            || is_code(file)
        {
            return;
        }
        let mut parts = binary::parts(file);
        parts.retain(|&it| self.ledger().origin(it).is_some_and(|it| !it.is_elsewhere()));
        let is_program = file.metadata().is_ok_and(|it| it.mode() & 0o100 != 0)
            && !file_name(file).contains(".so");
        let is_outdated = || match is_program {
            true => self.project_files().any(|it| is_code(&it) && is_newer(&it, file)),
            false => self.has_newer_named_source(file),
        };
        if !parts.is_empty() && is_outdated() {
            let origin = Origin { level: Level::Prebuilt, call: file_name(file) };
            parts.into_iter().for_each(|it| self.ledger().built(it, origin.clone()));
        }
    }
}
