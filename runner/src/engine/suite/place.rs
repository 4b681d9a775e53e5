//! One variant's copy of a project, with the directories that its tests need beside it.

use crate::load::{Environment, Suite};
use crate::model::{Error, Location, Result};
use crate::process::Monitor;
use crate::target::{Launcher, Target};
use crate::workplace::{Order, Own, Placing, Project, Workplace, Workplaces, without_dots};
use regex::Regex;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};
use tempfile::TempDir;

/// What a tool makes up for each build or run: Cargo's hashes, the numbers of Rust's threads, the
/// advice that only the first panic of a process gets, and the names of temporary directories.
static MADE_UP: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(/(?:deps|build)/[\w-]+)-[0-9a-f]{16}",
        r"(?m)^(thread '.*') \([0-9]+\)",
        r"(?m)^note: run with `RUST_BACKTRACE=1`.*\n",
        r"(\$TMPDIR/(?:start-|rustdoctest))\w{6}",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// These are for the lines of a program set, and mean something else to many a Makefile.
const FOR_LINES: [&str; 4] = ["TARGET", "ARCH", "TRIPLE", "OUT"];

pub(super) struct Place {
    pub suite: Arc<Suite>,
    pub workplace: Workplace,
    /// Where the tool is started.
    pub directory: PathBuf,
    /// Lasts from one run to the next.
    pub kept: PathBuf,
    /// Goes with the run.
    pub notes: TempDir,
    /// The tests' `TMPDIR`. Its path is short, since that of a socket in it has a limit.
    temporary: TempDir,
    /// That without links.
    real_temporary: PathBuf,
    /// The user's own variables.
    pub env: Environment,
    /// Whether a test has run or compiled any of the target's code.
    pub is_reached: AtomicBool,
}

/// What a place is for.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub suite: &'a Arc<Suite>,
    pub target: &'a Target,
    pub launcher: &'a Launcher,
    /// One of [`Suite::environments`].
    pub environment: &'a Environment,
}

impl Place {
    pub fn open(
        Wanted { suite, target, launcher, environment }: Wanted,
        placing: Placing,
        workplaces: &Workplaces,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut project = Project::around(&suite.project.directory);
        if !suite.project.root.starts_with(project.root()) {
            project.need(&suite.project.root);
        }
        let env = [&suite.env[..], environment].concat();
        let order = Order {
            project: &project,
            placing,
            target,
            launcher,
            env: &env,
            memory: None,
            lines: &[],
        };
        let workplace = workplaces.open(order, monitor)?;
        let kept = workplace.home.own(Own::Kept);
        std::fs::create_dir_all(&kept)
            .map_err(|cause| Error::io(format_args!("make {}", kept.display()), cause))?;
        let temporary = monitor.scratch().directory("t")?;
        Ok(Self {
            suite: suite.clone(),
            directory: workplace.home.place_of(&suite.project.directory),
            workplace,
            kept,
            notes: monitor.scratch().directory("n")?,
            real_temporary: temporary.path().canonicalize().unwrap_or(temporary.path().into()),
            temporary,
            env,
            is_reached: AtomicBool::new(false),
        })
    }

    /// Of two with one name, the later holds.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let mut variables = self.workplace.toolchain.variables().to_vec();
        variables.retain(|(name, _)| !FOR_LINES.iter().any(|own| name == own));
        variables.push(("TMPDIR".into(), self.temporary.path().into()));
        // A backtrace is the target's own, and would differ in every test that is meant to panic.
        variables.push(("RUST_BACKTRACE".into(), "0".into()));
        variables
    }

    /// Whether no other variant, and not the user, has a file whose path has no links.
    pub fn is_own(&self, file: &Path) -> bool {
        file.starts_with(self.workplace.home.path()) || file.starts_with(&self.real_temporary)
    }

    /// The value that a tool gets for a variable.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.variables().into_iter().rfind(|(own, _)| own == name);
        own.map(|(_, value)| value).or_else(|| std::env::var_os(name))
    }

    /// Takes what we chose, or a tool made up, out of what was printed.
    pub fn steady(&self, text: &str) -> String {
        if !text.contains('/') && !text.contains("thread '") && !text.contains("note: ") {
            return text.to_owned();
        }
        let paths = [
            (self.notes.path(), "$TMPDIR"),
            (self.temporary.path(), "$TMPDIR"),
            (&self.kept, "$BUILD"),
        ];
        let text = paths.iter().fold(text.to_owned(), |text, (path, name)| {
            text.replace(&*path.to_string_lossy(), name)
        });
        MADE_UP.replace_all(&self.workplace.plain_text(&text), "$1$2$3").into_owned()
    }

    /// The user's own file that a tool calls `path`, from `base` or a directory above it.
    pub fn locate(&self, base: &Path, path: &str, line: u32) -> Option<Location> {
        let original = |it: PathBuf| self.workplace.home.original_of(&it).unwrap_or(it);
        let mut files = base.ancestors().map(|it| original(without_dots(&it.join(path))));
        let file = files.find(|it| it.starts_with(&self.suite.project.root) && it.is_file())?;
        Some(Location { path: from_here(&file), line })
    }
}

/// An absolute path, as a relative one from the runner's working directory.
fn from_here(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let mut ways = here.ancestors().enumerate().filter(|(_, above)| above.parent().is_some());
    let way = ways.find_map(|(ups, above)| Some((ups, path.strip_prefix(above).ok()?)));
    way.map_or_else(|| path.into(), |(ups, rest)| PathBuf::from("../".repeat(ups)).join(rest))
}
