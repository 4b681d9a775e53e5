//! The installed QEMU, and the least CPU that it can offer for some features.
//!
//! `docs/targets.md` describes the files under `qemu/`. We trust a version number to tell what a
//! build of QEMU has: one that lacks it refuses the CPU and runs nothing, which is never a pass.

use super::probe::{self, Answers, numbers};
use super::{Arch, Unavailable};
use crate::model::Features;
use crate::process::{Command, Monitor, Patience, find_program};
use crate::source::{Source, yaml};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/qemu");

/// How much of QEMU's complaint a message quotes. For s390x it can list hundreds of features.
const QUOTED: usize = 200;

const INSTALL: &str = include_str!("../../../qemu/install.txt");

/// A `qemu-user` program that has told us its version.
#[derive(Debug)]
pub struct Emulator {
    pub path: PathBuf,
    /// The first line of its `--version`.
    pub version_line: String,
    /// The part of its ISA's file that holds for its version.
    abilities: Abilities,
    /// What it said to each `-cpu` that it was asked about.
    tried: Answers<Result<(), Unavailable>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Abilities {
    /// From the least to the most capable.
    models: Vec<Model>,
    #[serde(default)]
    options: Vec<CpuOption>,
    /// What a CPU gets besides, when it has all the features that a key lists between spaces.
    #[serde(default)]
    implies: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    faults: Vec<Fault>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Model {
    cpu: String,
    #[serde(default)]
    has: Vec<String>,
    since: Option<String>,
}

/// A feature that any model can have, and what to append to `-cpu` to have it or to lack it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct CpuOption {
    feature: String,
    with: Option<String>,
    without: Option<String>,
    since: Option<String>,
    before: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    what: String,
    /// For one that makes QEMU abort, words of its last message.
    says: Option<String>,
    since: Option<String>,
    before: Option<String>,
}

impl Abilities {
    fn of(arch: Arch, version: &[u32]) -> Self {
        let Some(file) = FILES.get_file(format!("{arch}.yaml")) else { return Self::default() };
        let source = Source::new(file.path(), String::from_utf8_lossy(file.contents()));
        let mut all: Self = yaml::parse(&source).unwrap_or_else(|error| panic!("{error}"));
        let holds = |since: &Option<String>, before: &Option<String>| {
            since.as_ref().is_none_or(|since| version >= &numbers(since)[..])
                && before.as_ref().is_none_or(|before| version < &numbers(before)[..])
        };
        all.models.retain(|model| holds(&model.since, &None));
        all.options.retain(|option| holds(&option.since, &option.before));
        all.faults.retain(|fault| holds(&fault.since, &fault.before));
        all
    }

    /// The argument of `-cpu`, or the features that the best model lacks. An architecture without
    /// a file gets QEMU's default.
    fn cpu(&self, features: &Features) -> Result<Option<String>, Vec<String>> {
        if self.models.is_empty() {
            return Ok(None);
        }
        let lacking = |model: &Model| -> Vec<_> {
            let offered =
                || model.has.iter().chain(self.options.iter().map(|option| &option.feature));
            features
                .iter()
                .filter(|&feature| offered().all(|own| own != feature))
                .cloned()
                .collect()
        };
        let Some(model) = self.models.iter().find(|model| lacking(model).is_empty()) else {
            return Err(self.models.iter().map(lacking).min_by_key(Vec::len).unwrap_or_default());
        };
        let mut wanted: BTreeSet<&str> = features.iter().map(String::as_str).collect();
        while let Some(implied) = (self.implies.iter())
            .filter(|(given, _)| given.split(' ').all(|feature| wanted.contains(feature)))
            .flat_map(|(_, implied)| implied)
            .find(|implied| !wanted.contains(implied.as_str()))
        {
            wanted.insert(implied);
        }
        let options = self.options.iter().filter_map(|option| {
            if wanted.contains(option.feature.as_str()) { &option.with } else { &option.without }
                .as_deref()
        });
        Ok(Some(Vec::from_iter(std::iter::once(model.cpu.as_str()).chain(options)).join(",")))
    }
}

/// The listed fault, if any, of the QEMU with this first line of `--version` that aborted so.
pub fn listed_abort(arch: Arch, version_line: &str, message: &str) -> Option<String> {
    let faults = Abilities::of(arch, &probe::version_in(version_line)?).faults;
    let is_it = |fault: &Fault| fault.says.as_ref().is_some_and(|words| message.contains(words));
    faults.into_iter().find(is_it).map(|fault| fault.what)
}

impl Emulator {
    /// Finds an ISA's emulator on `PATH` and asks for its version, once however often it is called.
    pub fn of(arch: Arch, monitor: &Monitor) -> Result<&'static Self, Unavailable> {
        static FOUND: Answers<Result<Emulator, Unavailable>> = Answers::new();
        FOUND.get(arch.name(), || Self::find(arch, monitor)).as_ref().map_err(Clone::clone)
    }

    fn find(arch: Arch, monitor: &Monitor) -> Result<Self, Unavailable> {
        let name = format!("qemu-{}", arch.qemu());
        let path = find_program(&name).or_else(|| find_program(format!("{name}-static")));
        let path = path.ok_or_else(|| {
            Unavailable::absent(
                format!("neither {name} nor {name}-static is on PATH"),
                INSTALL.trim(),
            )
        })?;
        let (version_line, version) = probe::version(&path, INSTALL.trim(), monitor)?;
        let abilities = Abilities::of(arch, &version);
        Ok(Self { path, version_line, abilities, tried: Answers::new() })
    }

    /// Such as `qemu-aarch64 version 7.2.22`: the version line without the packager's part.
    pub fn name(&self) -> &str {
        self.version_line.split(" (").next().unwrap_or_default()
    }

    /// What this version is known to get wrong, a sentence each.
    pub fn faults(&self) -> impl Iterator<Item = &str> {
        self.abilities.faults.iter().map(|fault| fault.what.as_str())
    }

    pub(super) fn cpu(&self, features: &Features) -> Result<Option<String>, Vec<String>> {
        self.abilities.cpu(features)
    }

    /// QEMU refuses a CPU with exit 1, which a program may end with too. So we ask beforehand: it
    /// makes its CPU before it reads the program, and must say no more than it does with its own.
    pub(super) fn check_cpu(&self, cpu: &str, monitor: &Monitor) -> Result<(), Unavailable> {
        let refused = |why: &str| {
            let why = &why[..why.floor_char_boundary(QUOTED)];
            let advice = format!(
                "Name another as `cpu` in a target file: `{} -cpu help` lists the models.",
                self.path.display()
            );
            Unavailable::broken(format!("{} refuses the CPU `{cpu}`: {why}", self.name()), advice)
        };
        let complaints = |option: &[&str]| {
            let command = Command::new(&self.path, Patience::Total(monitor.timeout()));
            let output = monitor.output(&command.args(option).args(["/dev/null"]));
            let (stdout, finished) = output.map_err(|error| refused(&error.to_string()))?;
            Ok(finished.stderr + &stdout)
        };
        let ask = || {
            let (usual, said) = (complaints(&[])?, complaints(&["-cpu", cpu])?);
            let is_new = |line: &&str| !line.contains("warning: ") && !usual.contains(line);
            said.lines().find(is_new).map_or(Ok(()), |line| Err(refused(line)))
        };
        self.tried.get(cpu, ask).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abort_is_listed_only_with_its_words_its_isa_and_its_version() {
        let is_listed = |arch, version, message| {
            listed_abort(Arch::spelt(arch), &format!("qemu version {version}"), message).is_some()
        };
        let fatal = "SIGABRT: ../../tcg/tcg.c:3317: tcg fatal error";
        assert!(is_listed("s390x", "7.2.22", fatal));
        assert!(!is_listed("s390x", "10.0.2", fatal) && !is_listed("aarch64", "7.2.22", fatal));
        assert!(!is_listed("s390x", "7.2.22", "SIGABRT: another assertion"));
    }

    #[test]
    fn a_cpu_gets_what_two_features_imply_only_when_it_has_both() {
        let has_zfh = |features: &[&'static str]| {
            let cpu = Abilities::of(Arch::spelt("riscv64"), &[10, 0])
                .cpu(&features.iter().map(ToString::to_string).collect());
            cpu.unwrap().unwrap().split(',').any(|option| option == "zfh=true")
        };
        assert!(has_zfh(&["has_zfa", "has_zvfh"]));
        assert!(!has_zfh(&["has_zfa"]) && !has_zfh(&["has_zvfh"]));
    }
}
