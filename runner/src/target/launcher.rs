//! How a target's binaries are started on this machine.

use super::wasi::Runtime;
use super::{Emulator, RunsOn, System, Target, Unavailable, probe};
use crate::clif::host_features;
use crate::model::{Features, Host};
use crate::process::{Command, Monitor, Patience, find_program};
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// What reports call the CPU that QEMU chooses.
const DEFAULT_CPU: &str = "default";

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
    /// Whether it sets aside 4 GiB or more for a program's addresses, however few that uses.
    pub reserves_address_space: bool,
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

impl Target {
    /// How to run code that was built for this target's level.
    pub fn launcher(
        &self,
        emulate: Emulate,
        monitor: &Monitor,
    ) -> Result<Arc<Launcher>, Unavailable> {
        self.launcher_for(&self.features, emulate, monitor)
    }

    /// As [`Self::launcher`], for programs that may end as QEMU does when it refuses its CPU. A guest
    /// cannot be mistaken so, and is spared the time that it takes to ask.
    pub fn tried_launcher(
        &self,
        emulate: Emulate,
        monitor: &Monitor,
    ) -> Result<Arc<Launcher>, Unavailable> {
        let launcher = self.launcher(emulate, monitor)?;
        if let Host::Emulated { cpu, .. } = &launcher.host
            && cpu != DEFAULT_CPU
        {
            Emulator::of(self.arch(), monitor)?.check_cpu(cpu, monitor)?;
        }
        Ok(launcher)
    }

    fn runs_natively(&self, wanted: &Features, monitor: &Monitor) -> bool {
        match self.arch().name() {
            "i686" => self.triple.abi() == "gnu" && probe::host_runs_i686(monitor),
            _ => self.arch().is_host() && (wanted.is_empty() || wanted.is_subset(host_features())),
        }
    }

    /// How to run code that may use the features in `wanted`.
    pub fn launcher_for(
        &self,
        wanted: &Features,
        emulate: Emulate,
        monitor: &Monitor,
    ) -> Result<Arc<Launcher>, Unavailable> {
        if self.runs_on != RunsOn::Automatic {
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
            let cpu = cpu.unwrap_or_else(|| DEFAULT_CPU.to_owned());
            (Host::Emulated { version: emulator.version_line.clone(), cpu }, prefix)
        };
        let is_wasi = self.triple.system() == System::Wasi;
        let (host, prefix) = match &self.runs_on {
            RunsOn::Automatic if is_wasi => {
                let runtime = Runtime::installed(monitor)?;
                (Host::Command(runtime.name.clone()), runtime.prefix.clone())
            }
            RunsOn::Automatic
                if emulate == Emulate::WhenNeeded && self.runs_natively(wanted, monitor) =>
            {
                (Host::Native, Vec::new())
            }
            RunsOn::Automatic => {
                let emulator = Emulator::of(self.arch(), monitor)?;
                let cpu = emulator.cpu(wanted).map_err(|missing| {
                    let detail = format!("{} lacks {}", emulator.name(), missing.join(", "));
                    Unavailable::lacking(detail, "It needs a newer QEMU or real hardware.")
                })?;
                emulated(emulator, cpu)
            }
            RunsOn::Cpu(cpu) => {
                let emulator = Emulator::of(self.arch(), monitor)?;
                emulator.check_cpu(cpu, monitor)?;
                emulated(emulator, Some(cpu.clone()))
            }
            RunsOn::Command(words) => {
                find_program(&words[0]).ok_or_else(|| {
                    let detail =
                        format!("`{}` is not an executable file, here or on PATH", words[0]);
                    Unavailable::absent(detail, "Correct `run` in the target's file.")
                })?;
                (Host::Command(words.join(" ")), words.iter().map(OsString::from).collect())
            }
        };
        let reserves_address_space = match host {
            Host::Native => false,
            // A user's command is likely to be an emulator or a runtime too.
            Host::Emulated { .. } | Host::Command(_) => {
                self.arch().bits() != Some(64) || self.triple.system() != System::Linux
            }
        };
        Ok(Arc::new(Launcher { host, reserves_address_space, prefix, timeout: monitor.timeout() }))
    }
}
