//! How a target's binaries are started on this machine.

use super::flags::{Features, features};
use super::{Emulator, Isa, Machine, Need, Target};
use crate::model::{Error, Flag, Host, Skip, SkipReason};
use crate::process::{Command, Monitor, Patience, find_program};
use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emulate {
    WhenNeeded,
    /// The host's own ISA too.
    Always,
}

/// Two launchers are equal when they run a binary in the same way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launcher {
    pub host: Host,
    prefix: Vec<OsString>,
    timeout: Duration,
}

impl Launcher {
    /// Runs `binary` until it has been silent for the run's timeout.
    pub fn command(&self, binary: &Path) -> Command {
        let patience = Patience::Silence(self.timeout);
        match self.prefix.split_first() {
            Some((program, args)) => Command::new(program, patience).args(args).args([binary]),
            None => Command::new(binary, patience),
        }
    }

    /// The words that go before a binary's path: none where it runs natively.
    pub fn prefix(&self) -> Vec<OsString> {
        self.prefix.clone()
    }
}

/// Why some code cannot run here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub skip: Arc<Skip>,
    /// What the user can do about it.
    pub advice: String,
    /// Something is there and does not work, which is no excuse for a skip: see [`Self::into_skip`].
    pub broken: bool,
}

impl Unavailable {
    pub(super) fn absent(detail: String, advice: impl Into<String>) -> Self {
        Self {
            skip: Skip::new(SkipReason::TargetUnavailable, detail),
            advice: advice.into(),
            broken: false,
        }
    }

    pub fn broken(detail: String, advice: impl Into<String>) -> Self {
        Self { broken: true, ..Self::absent(detail, advice) }
    }

    fn lacking(detail: String, advice: &str) -> Self {
        Self {
            skip: Skip::new(SkipReason::MissingFeature, detail),
            advice: advice.into(),
            broken: false,
        }
    }

    /// The skip to count, or the error that leaves the run without a verdict.
    pub fn into_skip(self, target: &Target, need: Need) -> Result<Arc<Skip>, Error> {
        if self.broken || need == Need::Required {
            return Err(Error::new(format!("cannot run {}: {self}", target.name)));
        }
        Ok(self.skip)
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}. {}", self.skip.detail, self.advice)
    }
}

fn host_has(isa: Isa, wanted: &Features) -> bool {
    static HOST: LazyLock<Features> = LazyLock::new(|| {
        cranelift_native::builder().ok().and_then(|host| features(&host).ok()).unwrap_or_default()
    });
    Isa::host() == Some(isa) && wanted.is_subset(&HOST)
}

impl Target {
    /// How to run code that was built with the target's flags and then `extra`.
    pub fn launcher(
        &self,
        extra: &[Flag],
        emulate: Emulate,
        monitor: &Monitor,
    ) -> Result<Arc<Launcher>, Unavailable> {
        let features = |extra| {
            self.features(extra)
                .map_err(|error| Unavailable::broken(error.to_string(), "Correct the flags."))
        };
        let wanted = features(extra)?;
        if self.machine != Machine::Automatic {
            let beyond = Vec::from_iter(wanted.difference(&features(&[])?).copied()).join(", ");
            if !beyond.is_empty() {
                let advice = "If its CPU has that, add it to the file's `flags`.";
                return Err(Unavailable::lacking(
                    format!("{} does not list {beyond}", self.name),
                    advice,
                ));
            }
        }
        let emulated = |emulator: &Emulator, cpu: String| {
            let prefix = vec![emulator.path.clone().into(), "-cpu".into(), cpu.clone().into()];
            (Host::Emulated { version: emulator.version_line.clone(), cpu }, prefix)
        };
        let (host, prefix) = match &self.machine {
            Machine::Automatic if emulate == Emulate::WhenNeeded && host_has(self.isa, &wanted) => {
                (Host::Native, Vec::new())
            }
            Machine::Automatic => {
                let emulator = Emulator::of(self.isa, monitor)?;
                let cpu = emulator.cpu(&wanted).map_err(|missing| {
                    let detail = format!("{} lacks {}", emulator.name(), missing.join(", "));
                    Unavailable::lacking(detail, "It needs a newer QEMU or real hardware.")
                })?;
                emulated(emulator, cpu)
            }
            Machine::Cpu(cpu) => emulated(Emulator::of(self.isa, monitor)?, cpu.clone()),
            Machine::Command(words) => {
                find_program(&words[0]).ok_or_else(|| {
                    let detail =
                        format!("`{}` is not an executable file, here or on PATH", words[0]);
                    Unavailable::absent(detail, "Correct `run` in the target's file.")
                })?;
                (Host::Command(words.join(" ")), words.iter().map(OsString::from).collect())
            }
        };
        Ok(Arc::new(Launcher { host, prefix, timeout: monitor.timeout() }))
    }
}
