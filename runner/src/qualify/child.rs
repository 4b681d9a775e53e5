//! Runs the runner itself as a child, within the profile's bounds.

use super::evidence::Run;
use super::findings::Findings;
use super::{Gate, directory};
use crate::model::{Error, Kind, Result, Status, Verdict};
use crate::process::{Command, End, Patience};
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

const ENVIRONMENT: [(&str, &str); 5] = [
    // A cached build would repeat whatever the compiler does.
    ("RUNNER_CACHE", "off"),
    // Both allocators reserve address space ahead: mimalloc 1 GiB, glibc 64 MiB for each thread.
    ("MIMALLOC_ARENA_RESERVE", "32MiB"),
    ("MALLOC_ARENA_MAX", "1"),
    // Logs are plain text, and the gate annotates failures itself.
    ("NO_COLOR", "1"),
    ("GITHUB_ACTIONS", "false"),
];

/// How much of a child's standard output goes into its log: far more than any report of a run.
const STDOUT_KEPT: usize = 8 << 20;

/// A command line for a child.
pub struct Call {
    /// Of its log, and in the report.
    pub name: String,
    pub words: Vec<OsString>,
    pub jobs: usize,
    /// Without one it works where the user does, so that their paths hold.
    pub dir: Option<PathBuf>,
}

/// Who wrote what a child runs.
#[derive(Clone, Copy)]
pub enum Input {
    /// It may be invalid, so a child that gives up on it leaves no verdict.
    Users,
    /// It is valid, so a child that gives up on it fails the gate, unless the machine was at fault.
    Generated,
}

/// A child that came to its own end.
pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// It says that the machine let it down.
    met_trouble: bool,
}

impl Call {
    pub fn new(name: impl Into<String>, command: &str, jobs: usize) -> Self {
        Self { name: name.into(), words: vec![command.into()], jobs, dir: None }
    }

    pub fn with(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn path(self, option: &str, path: &Path) -> Self {
        let mut word = OsString::from(format!("{option}="));
        word.push(path);
        self.with([word])
    }
}

impl Gate<'_> {
    /// `None` if the child crashed, hung or was not run, which `findings` then says.
    pub(super) fn start(&self, call: Call, findings: &mut Findings) -> Result<Option<Ended>> {
        let allowance = self.request.allowance;
        let jobs = format!("--jobs={}", call.jobs);
        let mut command = Command::new(&self.runner, Patience::Total(allowance.time))
            .args([jobs])
            .args(call.words);
        command.dir = Some(call.dir.unwrap_or_else(|| ".".into()));
        command.env = ENVIRONMENT.map(|(name, value)| (name.into(), value.into())).into();
        command.memory = allowance.memory;
        let mut stdout = Vec::new();
        let finished = self.monitor.run(&command, &mut |bytes| {
            stdout.extend(&bytes[..bytes.len().min(STDOUT_KEPT - stdout.len())]);
            ControlFlow::Continue(())
        })?;
        let met_trouble = finished.rule_out_trouble(&call.name).is_err();
        let (stdout, stderr) = (String::from_utf8_lossy(&stdout).into_owned(), finished.stderr);
        let log = self.directory.join(format!("logs/{}.txt", call.name));
        directory::write(&log, format!("{stdout}{stderr}"))?;
        findings.step.runs.push(Run {
            command: command.args.iter().map(|word| word.display().to_string()).collect(),
            jobs: call.jobs,
            end: finished.end.to_string(),
            seconds: finished.elapsed.as_secs_f64(),
            peak_memory_bytes: finished.peak_memory.or_else(own_peak_memory),
            peak_memory_is_upper_bound: finished.peak_memory.is_none(),
            digest: None,
            log: log.display().to_string(),
        });
        match finished.end {
            End::Exited(code @ 0..=2) if !stderr.contains("panicked at") => {
                return Ok(Some(Ended { code, stdout, stderr, met_trouble }));
            }
            End::Cancelled => findings.object("the budget ran out"),
            End::TimedOut => {
                self.timeouts.fetch_add(1, Ordering::Relaxed);
                let time = humantime::format_duration(allowance.time);
                let advice = "if it is only slow, give each process longer with --timeout";
                findings
                    .fail(Kind::Timeout, format!("its process was killed after {time}; {advice}"));
            }
            end => {
                let limit = allowance.memory.map_or(String::new(), |bytes| {
                    format!(", under a limit of {} MiB of address space", bytes >> 20)
                });
                findings
                    .fail(Kind::Crash, format!("its process ended with {end}{limit}\n{stderr}"));
            }
        }
        Ok(None)
    }

    /// For a command that writes reports. `None` if it came to no verdict, which `findings` says.
    pub(super) fn verdict(
        &self,
        call: Call,
        input: Input,
        findings: &mut Findings,
    ) -> Result<Option<Verdict>> {
        let handover = self.monitor.scratch().directory("verdict")?;
        let file = handover.path().join("verdict");
        let Some(ended) = self.start(call.path("--verdict", &file), findings)? else {
            return Ok(None);
        };
        let Ok(bytes) = std::fs::read(&file) else {
            match input {
                Input::Generated if !ended.met_trouble => {
                    findings.fail(Kind::Compile, ended.complaint());
                }
                _ => findings.object(ended.complaint()),
            }
            return Ok(None);
        };
        let verdict: Verdict = postcard::from_bytes(&bytes)
            .map_err(|cause| Error::new(format!("cannot read a child's verdict: {cause}")))?;
        if (ended.code == 0) != (verdict.status() == Status::Pass) {
            findings.object(ended.complaint());
        }
        Ok(Some(verdict))
    }
}

/// The child's side of [`Gate::verdict`].
pub fn hand_over(verdict: &Verdict, file: &Path) -> Result<()> {
    let bytes = postcard::to_stdvec(verdict)
        .map_err(|cause| Error::new(format!("cannot hand over the verdict: {cause}")))?;
    crate::report::write_whole(file, &bytes)
}

/// The most bytes that this process has had resident.
fn own_peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.trim_end_matches("kB").trim().parse::<u64>().ok().map(|size| size << 10)
}

impl Ended {
    pub fn complaint(&self) -> String {
        format!("its process ended with exit {}\n{}", self.code, self.stderr.trim_end())
    }
}
