//! The one way in which tests start the binary and other programs.

use runner::process::{alone, find_program, uninterrupted};
use std::ffi::OsStr;
use std::io::PipeWriter;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Longer than any child here needs, however busy the machine.
pub const AMPLE: Duration = Duration::from_secs(60);

/// A directory of its own for one test, which is also the runner's working, cache and temporary directory.
pub struct Scratch(tempfile::TempDir);

/// How a command ended.
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A path in the checkout.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A program that has no input and whose output is kept.
#[expect(clippy::disallowed_methods, reason = "the place that the lint points to")]
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Tests share a process, so this one's child must not inherit a program that another is writing.
#[expect(clippy::disallowed_methods, reason = "the place that the lint points to")]
pub fn start(command: &mut Command) -> Child {
    uninterrupted(|| command.spawn()).unwrap()
}

/// The installed QEMU of an ISA, for a script that stands in for it.
pub fn emulator(isa: &str) -> PathBuf {
    find_program(format!("qemu-{isa}"))
        .or_else(|| find_program(format!("qemu-{isa}-static")))
        .unwrap()
}

/// A pipe that nobody reads, not even a child that another test starts at this moment.
pub fn closed_pipe() -> PipeWriter {
    alone(|| std::io::pipe().unwrap().1)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < AMPLE, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(scratch.path("tmp")).unwrap();
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    /// Writes a shell script. One under `bin/` comes first on the runner's `PATH`.
    pub fn script(&self, name: &str, body: &str) -> &Self {
        alone(|| self.write(name, format!("#!/bin/sh\n{body}\n")));
        std::fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The runner, ready to start. `arguments` are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        let mut command = command(env!("CARGO_BIN_EXE_runner"));
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.0.path())
            .env("PATH", path)
            .env("TMPDIR", self.path("tmp"))
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GITHUB_ACTIONS");
        command
    }

    /// As [`Self::command`], with Go's own cache and with the Rust that `ci/toolchains` installs
    /// where rustup cannot add a target.
    pub fn with_compilers(&self, arguments: &str) -> Command {
        let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from);
        let data = data.unwrap_or_else(|| std::env::home_dir().unwrap().join(".local/share"));
        let spare = data.join("conformance-runner/rust/bin");
        let path = format!("{}:{}", spare.display(), std::env::var("PATH").unwrap());
        let mut command = self.command(arguments);
        command.env("PATH", path).env_remove("XDG_CACHE_HOME");
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        Finished::of(&mut self.command(arguments))
    }
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let output = start(command).wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.text().contains(text), "`{text}` is not in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn omits(&self, text: &str) -> &Self {
        assert!(!self.text().contains(text), "`{text}` is in:\n{}", self.text());
        self
    }
}
