//! Where one variant of a project is built and run.

use super::unit::Start;
use crate::build::toolchain::{Built, Toolchain, build_timeout};
use crate::load::{Environment, Suite};
use crate::model::{Error, Location, Result};
use crate::process::{Command, End, Finished, Monitor, Patience, Stderr, find_program};
use crate::report::{Activity, Progress};
use crate::target::{HEADER_BYTES, Launcher, Target};
use regex::Regex;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use tempfile::TempDir;

/// A build is of a whole project, so a short `--timeout` for its tests does not shorten this.
const BUILD_TIME: Duration = Duration::from_secs(3600);

/// A longer line is handed on in pieces. libtest puts all of a test's output into one.
const LINE_BYTES: usize = 128 << 20;

/// How many lines of a build's messages are kept ahead of its first error.
const LEAD_IN_LINES: usize = 3;

/// What a tool makes up for each build or run: Cargo's hashes, and the numbers of Rust's threads.
static MADE_UP: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"(/(?:deps|build)/[\w-]+)-[0-9a-f]{16}|(?m)^(thread '.*') \([0-9]+\)";
    Regex::new(forms).expect("the pattern is valid")
});

pub(super) struct Site<'a> {
    pub suite: &'a Suite,
    pub target: &'a Target,
    pub monitor: &'a Monitor,
    pub progress: Option<&'a Progress>,
    /// Where the tool is started.
    pub directory: PathBuf,
    /// A folder that lasts from one run to the next.
    pub kept: PathBuf,
    /// A folder that goes with the run.
    pub notes: TempDir,
    toolchain: Toolchain,
    activities: Progress,
}

impl<'a> Site<'a> {
    pub fn open(
        suite: &'a Suite,
        target: &'a Target,
        launcher: &Launcher,
        environment: &Environment,
        monitor: &'a Monitor,
        progress: Option<&'a Progress>,
    ) -> Result<Self> {
        let notes = monitor.scratch().folder("suite")?;
        let out = notes.path().join("out");
        let mut toolchain = Toolchain::new(target, launcher, &out, None, monitor)?;
        let key = format!("{:?}", (&suite.project.directory, &target.level, environment));
        let kept = crate::process::user_cache_folder()
            .map_err(|cause| Error::io("use the cache folder", cause))?
            .join("suites")
            .join(&blake3::hash(key.as_bytes()).to_hex()[..16]);
        std::fs::create_dir_all(&kept).map_err(|cause| Error::io("use the cache folder", cause))?;
        toolchain.set("CARGO_TARGET_DIR", kept.join("target"));
        toolchain.set("CARGO_BUILD_TARGET", target.triple.to_string());
        // A backtrace is the target's own, and would differ in every test that is meant to panic.
        toolchain.set("RUST_BACKTRACE", "0");
        suite.env.iter().chain(environment).for_each(|(name, value)| toolchain.add(name, value));
        let directory = suite.project.directory.clone();
        let activities = Progress::new(None, "");
        activities.finish();
        Ok(Self { suite, target, monitor, progress, directory, kept, notes, toolchain, activities })
    }

    pub fn doing(&self, what: impl Display) -> Activity<'_> {
        self.progress.unwrap_or(&self.activities).begin(format!("{}: {what}", self.target.name))
    }

    /// The value that a tool gets for a variable.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.toolchain.variables().iter().rfind(|(own, _)| own == name);
        own.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name))
    }

    /// One of the host's tools, in the project's directory.
    pub fn tool(&self, name: &str) -> Result<Command> {
        let missing = || Error::new(format!("the project needs `{name}`, which is not on PATH"));
        let patience = Patience::Total(build_timeout(self.monitor).max(BUILD_TIME));
        Ok(Command {
            dir: Some(self.directory.clone()),
            env: self.toolchain.variables().to_vec(),
            stderr: Stderr::WithStdout,
            ..Command::new(find_program(name).ok_or_else(missing)?, patience)
        })
    }

    /// One of the target's programs, which is killed when no test has moved for `--timeout`.
    pub fn program(&self, start: &Start) -> Command {
        let run = self.variable("RUN").expect("every toolchain has it");
        let command = Command::new(run, Patience::Silence(self.monitor.timeout()));
        Command {
            dir: Some(start.dir.clone()),
            env: [self.toolchain.variables(), &start.env].concat(),
            stderr: Stderr::WithStdout,
            ..command.args([&start.program]).args(&start.args)
        }
    }

    /// Refuses a program that the project's own settings have built for another machine.
    pub fn check_code(&self, program: &Path) -> Result<()> {
        let mut header = Vec::new();
        std::fs::File::open(program)
            .and_then(|file| file.take(HEADER_BYTES as u64).read_to_end(&mut header))
            .map_err(|cause| Error::io(format_args!("read {}", program.display()), cause))?;
        if header.starts_with(b"#!") || self.target.is_code(&header) {
            return Ok(());
        }
        Err(Error::new(format!(
            "the test program `{}` was not built for {}: the project or an argument chooses another compiler or target",
            program.file_name().unwrap_or_default().display(),
            self.target.name
        )))
    }

    /// Runs a command, and hands over each line that it prints. Bytes that are no UTF-8 are escaped.
    pub fn lines(
        &self,
        command: &Command,
        on_line: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Finished> {
        let mut hand_over = |line: &mut Vec<u8>| {
            let pieces = line.utf8_chunks();
            let text = pieces.map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()));
            let flow = on_line(&String::from_iter(text));
            line.clear();
            flow
        };
        let mut line = Vec::new();
        let finished = self.monitor.run(command, &mut |bytes| {
            for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
                line.extend(piece);
                if piece.ends_with(b"\n") || line.len() > LINE_BYTES {
                    hand_over(&mut line)?;
                }
            }
            ControlFlow::Continue(())
        })?;
        if !line.is_empty() {
            let _ = hand_over(&mut line);
        }
        Ok(finished)
    }

    /// Runs a command to its end, and gives all that it printed.
    pub fn output(&self, command: &Command) -> Result<(String, Finished)> {
        let mut text = String::new();
        let finished = self.lines(command, &mut |line| {
            text += line;
            if text.len() > LINE_BYTES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok((text, finished))
    }

    /// What became of a build that ended so, and said `message`.
    pub fn built(&self, finished: Finished, message: &str) -> Result<Built> {
        let finished = Finished { stderr: message.to_owned(), ..finished };
        Ok(match finished.end {
            End::Exited(0) => Built::Done(finished.stderr),
            End::Cancelled => Built::Cancelled,
            end => {
                finished.rule_out_trouble(format_args!("the build for {}", self.target.name))?;
                let failed = || Built::Failed { end, message: self.steady(from_error(message)) };
                self.toolchain.missing(&finished).map_or_else(failed, Built::Missing)
            }
        })
    }

    /// Takes what we chose, or a tool made up, out of what was printed.
    pub fn steady(&self, text: &str) -> String {
        if text.is_empty() {
            return String::new();
        }
        let mut text = MADE_UP.replace_all(text, "$1$2").into_owned();
        let paths = [
            (self.notes.path(), "$TMPDIR"),
            (self.monitor.scratch().path(), "$TMPDIR"),
            (&self.kept, "$BUILD"),
        ];
        for (path, name) in paths {
            text = text.replace(&*path.to_string_lossy(), name);
        }
        text
    }

    /// The user's own file that a tool calls `path`, from `base` or a directory above it.
    pub fn locate(&self, base: &Path, path: &str, line: u32) -> Option<Location> {
        let root = &self.suite.project.root;
        let mut candidates = base.ancestors().filter_map(|it| it.join(path).canonicalize().ok());
        let file = candidates.find(|file| file.is_file() && file.starts_with(root))?;
        Some(Location { path: from_here(&file), line })
    }

    /// `PATH` with a folder before the others.
    pub fn path_with(&self, folder: &Path) -> (OsString, OsString) {
        let others = self.variable("PATH").unwrap_or_default();
        ("PATH".into(), [folder.as_os_str(), &others].join(OsStr::new(":")))
    }
}

/// An absolute path, as a relative one from the runner's working directory.
fn from_here(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let mut ways = here.ancestors().enumerate().filter(|(_, above)| above.parent().is_some());
    let way = ways.find_map(|(ups, above)| Some((ups, path.strip_prefix(above).ok()?)));
    way.map_or_else(|| path.into(), |(ups, rest)| PathBuf::from("../".repeat(ups)).join(rest))
}

/// A report shows the start of a message, which progress and warnings could fill.
fn from_error(message: &str) -> &str {
    let lines = Vec::from_iter(message.split_inclusive('\n'));
    let is_error = |line: &&str| {
        line.starts_with("error") || line.contains(" error: ") || line.starts_with("CMake Error")
    };
    let skipped = lines.iter().position(is_error).unwrap_or(0).saturating_sub(LEAD_IN_LINES);
    &message[lines[..skipped].iter().map(|line| line.len()).sum()..]
}
