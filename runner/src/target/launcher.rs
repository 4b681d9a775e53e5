//! How a target's binaries are started on this machine.

use super::{Emulator, Machine, Need, Target};
use crate::clif::host_features;
use crate::model::{Error, Features, Host, Skip, SkipReason};
use crate::process::{Command, Monitor, Patience, find_program};
use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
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

impl Target {
    /// How to run code that was built for this target's level.
    pub fn launcher(
        &self,
        emulate: Emulate,
        monitor: &Monitor,
    ) -> Result<Arc<Launcher>, Unavailable> {
        self.launcher_for(&self.features, emulate, monitor)
    }

    fn runs_natively(&self, wanted: &Features) -> bool {
        self.arch().is_host() && (wanted.is_empty() || wanted.is_subset(host_features()))
    }

    /// How to run code that may use the features in `wanted`.
    pub fn launcher_for(
        &self,
        wanted: &Features,
        emulate: Emulate,
        monitor: &Monitor,
    ) -> Result<Arc<Launcher>, Unavailable> {
        if self.machine != Machine::Automatic {
            let beyond = Vec::from_iter(wanted.difference(&self.features).cloned()).join(", ");
            if !beyond.is_empty() {
                let advice = "If its CPU has that, add it to the file's `flags`.";
                return Err(Unavailable::lacking(
                    format!("{} does not list {beyond}", self.name),
                    advice,
                ));
            }
        }
        let emulated = |emulator: &Emulator, cpu: Option<String>| {
            let option = cpu.iter().flat_map(|cpu| ["-cpu".into(), cpu.into()]);
            let prefix = [emulator.path.clone().into()].into_iter().chain(option).collect();
            let cpu = cpu.unwrap_or_else(|| "default".to_owned());
            (Host::Emulated { version: emulator.version_line.clone(), cpu }, prefix)
        };
        let (host, prefix) = match &self.machine {
            Machine::Automatic if emulate == Emulate::WhenNeeded && self.runs_natively(wanted) => {
                (Host::Native, Vec::new())
            }
            Machine::Automatic => {
                let emulator = Emulator::of(self.arch(), monitor)?;
                let cpu = emulator.cpu(wanted).map_err(|missing| {
                    let detail = format!("{} lacks {}", emulator.name(), missing.join(", "));
                    Unavailable::lacking(detail, "It needs a newer QEMU or real hardware.")
                })?;
                emulated(emulator, cpu)
            }
            Machine::Cpu(cpu) => {
                let emulator = Emulator::of(self.arch(), monitor)?;
                emulator.check_cpu(cpu, monitor)?;
                emulated(emulator, Some(cpu.clone()))
            }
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
