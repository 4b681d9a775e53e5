//! Compilers other than Cranelift: the variables that aim them at a target, and the shell lines
//! that call them.
//!
//! A line is the user's own code, and runs with the user's rights. What it makes of the
//! variables is for a workplace to observe.

mod descriptions;
mod installed;
mod masks;
mod missing;
mod packages;
mod starter;
mod tools;
mod variables;

pub use installed::{Language, Support, install_script};
pub use masks::{Mask, run_time_masks};
pub use packages::{Package, install_command, launcher_package};
pub use tools::{Launch, Tools, sysroot};

use crate::model::{Error, Host, Result};
use crate::process::{Command, End, Finished, Monitor, Patience, alone};
use crate::target::{Launcher, System, Target, Unavailable};
use std::ffi::OsString;
use std::fs;
use std::hash::Hash;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::TempDir;

/// A build may take so many times `--timeout`, since a compiler is silent while it works: five
/// minutes by default.
const BUILD_TIMEOUTS: u32 = 10;

/// Address space for each process of a build. Compilers and linkers reserve far more than they use.
const BUILD_MEMORY: u64 = 32 << 30;

/// How much of a build's standard output is kept. Go lists one refusal in about 100 bytes.
const STDOUT_KEPT: usize = 4 << 20;

/// The name of `$RUN` in the toolchain's directory.
const STARTER: &str = "runner-start";

/// One target's way to build one binary, and to start it.
#[derive(Debug)]
pub struct Toolchain {
    target: Target,
    out: PathBuf,
    host: Host,
    launch: Launch,
    variables: Vec<(OsString, OsString)>,
    /// Holds the starter and the descriptions of the target.
    directory: PathBuf,
    _temporary: Option<TempDir>,
}

/// How a build ended.
#[derive(Clone, Debug)]
pub enum Built {
    /// With all that the compiler said.
    Done(String),
    /// `message` is all that the compiler said. `end` may be a timeout.
    Failed { end: End, message: String },
    /// A tool is not installed: see [`Unavailable::into_skip`].
    Missing(Unavailable),
    /// The run's budget is spent.
    Cancelled,
}

impl Toolchain {
    /// `out` is the absolute path that becomes `$OUT`. Each binary that is started may use `memory`.
    pub fn new(
        target: &Target,
        launcher: &Launcher,
        out: &Path,
        memory: Option<u64>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let temporary = monitor.scratch().directory("tools")?;
        let toolchain = Self::in_directory(temporary.path(), target, launcher, out, memory)?;
        Ok(Self { _temporary: Some(temporary), ..toolchain })
    }

    /// As [`Self::new`], with its own files in `directory`, so that its variables are the same in
    /// each run and builds stay fresh.
    pub fn in_directory(
        directory: &Path,
        target: &Target,
        launcher: &Launcher,
        out: &Path,
        memory: Option<u64>,
    ) -> Result<Self> {
        // MinGW adds this to a name that lacks it.
        let is_windows = target.triple.system() == System::Windows;
        let out = &if is_windows { out.with_extension("exe") } else { out.to_owned() };
        let launch = Launch::new(target, launcher, memory);
        let (script, go) = (starter::script(&launch, directory), go_starter(target));
        let mut files = descriptions::files(target, directory);
        files.extend([(STARTER, script.clone()), (&*go, script)]);
        write_scripts(directory, &files)
            .map_err(|cause| Error::io(format_args!("write to {}", directory.display()), cause))?;
        Ok(Self {
            target: target.clone(),
            out: out.into(),
            host: launcher.host.clone(),
            launch,
            variables: variables::of(target, &launcher.host, out, directory),
            directory: directory.into(),
            _temporary: None,
        })
    }

    /// All that a build is told of a target, but for the paths that are ours to choose.
    pub fn settings(target: &Target, host: &Host) -> impl Hash + use<> {
        variables::of(target, host, Path::new(""), Path::new(""))
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// `$RUN`
    pub fn starter(&self) -> PathBuf {
        self.directory.join(STARTER)
    }

    pub fn is_starter(&self, file: &Path) -> bool {
        file.parent() == Some(&self.directory)
            && (file.ends_with(STARTER) || file.ends_with(go_starter(&self.target)))
    }

    pub fn out(&self) -> &Path {
        &self.out
    }

    /// The variables that lines get. Of two with one name, the later holds.
    pub fn variables(&self) -> &[(OsString, OsString)] {
        &self.variables
    }

    /// Gives lines one more variable, or another value for one.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// As [`Self::set`], but flags join those that carry the target's linker and level.
    pub fn add(&mut self, name: &str, value: &str) {
        let is_joined = matches!(name, "RUSTFLAGS" | "RUSTDOCFLAGS" | "GOFLAGS");
        // The `cc` crate may read these in place of `CFLAGS`, and prefers these to `CC`.
        let for_crates = variables::for_triple(&self.target, name);
        for (own, text) in &mut self.variables {
            if is_joined && own == name || name.ends_with("FLAGS") && *own == *for_crates {
                text.push(format!(" {value}"));
            } else if *own == *for_crates {
                *text = value.into();
            }
        }
        if !is_joined {
            self.set(name, value);
        }
    }

    /// Runs `program` in `dir`, with the target's variables and a build's bounds.
    pub fn command(&self, program: impl Into<OsString>, dir: &Path, monitor: &Monitor) -> Command {
        let mut command = Command::new(program, Patience::Total(build_timeout(monitor)));
        command.dir = Some(dir.into());
        command.env = self.variables.clone();
        command.unset = variables::UNSET.map(OsString::from).into();
        command.memory = Some(BUILD_MEMORY);
        command
    }

    /// As [`Self::command`], for a line of `sh`.
    pub fn shell(&self, line: &str, dir: &Path, monitor: &Monitor) -> Command {
        self.command("/bin/sh", dir, monitor).args(["-c", line])
    }

    /// Runs `$OUT` on the target, however it is linked, until it is silent for the run's timeout.
    pub fn binary(&self, monitor: &Monitor) -> Command {
        let mut words = self.launch.words.iter().cloned().chain([self.out.clone().into()]);
        let program = words.next().expect("the binary is a word");
        let command = Command::new(program, Patience::Silence(monitor.timeout())).args(words);
        let masks = run_time_masks(&self.target, &self.host).into_iter();
        let env = masks.map(|mask| (mask.variable.into(), mask.added_to(None))).collect();
        Command { memory: self.launch.address_space, env, ..command }
    }

    /// Runs a `build` line.
    pub fn build(&self, line: &str, dir: &Path, monitor: &Monitor) -> Result<Built> {
        self.build_with(&self.shell(line, dir, monitor), monitor)
    }

    /// Runs a command from [`Self::shell`] as a build.
    pub fn build_with(&self, command: &Command, monitor: &Monitor) -> Result<Built> {
        let mut stdout = Vec::new();
        let finished = monitor.run(command, &mut |bytes| {
            stdout.extend(&bytes[..bytes.len().min(STDOUT_KEPT - stdout.len())]);
            ControlFlow::Continue(())
        })?;
        if !finished.end.is_success() {
            finished.rule_out_trouble(format_args!("a build for {}", self.target.name))?;
        }
        monitor.scratch().rule_out_full_disk(finished.end)?;
        if let Some(missing) = self.missing(&finished) {
            return Ok(Built::Missing(missing));
        }
        let message = String::from_utf8_lossy(&stdout).into_owned() + &finished.stderr;
        Ok(match finished.end {
            End::Exited(0) => Built::Done(message),
            End::Cancelled => Built::Cancelled,
            end => Built::Failed { end, message },
        })
    }

    /// The tool for want of which a line failed, if that is why.
    pub fn missing(&self, finished: &Finished) -> Option<Unavailable> {
        matches!(finished.end, End::Exited(1..))
            .then(|| missing::find(&self.target, &finished.stderr))?
    }

    /// As [`Self::missing`], by all that a failed line `said`. Only a tool of this target's own can
    /// be a reason to skip it: any other is missing everywhere, or is misspelt.
    pub fn missing_by(&self, said: &str) -> Option<Unavailable> {
        missing::find_in_project(&self.target, said)
    }

    /// Whether `$RUN` has started anything since the last call. Clears up after what it started.
    pub fn take_starts(&self) -> bool {
        starter::take_starts(&self.directory)
    }
}

/// Go looks on `PATH` for a program of this name, to start a foreign test with.
fn go_starter(target: &Target) -> String {
    let env = &target.toolchain.env;
    format!("go_{}_{}_exec", env["GOOS"], env["GOARCH"])
}

/// Leaves in `directory` just these files, and does not touch one that is right already.
fn write_scripts(directory: &Path, files: &[(&str, Vec<u8>)]) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if !files
            .iter()
            .any(|(name, text)| path.ends_with(name) && fs::read(&path).is_ok_and(|it| it == *text))
        {
            fs::remove_file(path)?;
        }
    }
    for (name, text) in files.iter().filter(|(name, _)| !directory.join(name).exists()) {
        let draft = directory.join("draft");
        alone(|| fs::write(&draft, text))?;
        fs::set_permissions(&draft, PermissionsExt::from_mode(0o700))?;
        fs::rename(draft, directory.join(name))?;
    }
    Ok(())
}

/// How long a build may take.
pub fn build_timeout(monitor: &Monitor) -> Duration {
    monitor.timeout().saturating_mul(BUILD_TIMEOUTS)
}
