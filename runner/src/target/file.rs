//! Target files, built in or a user's.

use super::{Origin, RunsOn, System, Target, Toolchain, Triple};
use crate::clif::{self, Isa};
use crate::model::Result;
use crate::process::find_program;
use crate::source::yaml::{self, Form, Map, Text};
use crate::source::{Diagnostics, Source};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// A triple with a feature level, its compilers, and a way to run its code.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TargetFile {
    about: Option<Text>,
    /// The built-in target to start from.
    extends: Option<Text>,
    /// Any triple, as Rust spells it.
    triple: Option<Text>,
    /// Other spellings of a built-in target's name.
    #[serde(default)]
    aliases: yaml::List,
    /// Cranelift settings and presets.
    flags: Option<Form<Map<Text>>>,
    /// What a built-in target's `flags` ask of a CPU.
    features: Option<yaml::List>,
    /// Always run under QEMU, with this `-cpu`.
    cpu: Option<Text>,
    /// Run with this command, which gets the binary as its last argument.
    run: Option<yaml::List>,
    /// How other compilers are told of the target.
    #[serde(default)]
    toolchain: ToolchainFile,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ToolchainFile {
    /// What stands before `-gcc`, `-g++` and `-ar`.
    gcc_prefix: Option<Text>,
    /// The C compiler, with any options.
    cc: Option<Text>,
    /// The C++ compiler, with any options.
    cxx: Option<Text>,
    /// The archiver.
    ar: Option<Text>,
    /// The program that Rust links with.
    linker: Option<Text>,
    /// The level, for C and C++.
    cflags: Option<Text>,
    /// The level, for Rust.
    rustflags: Option<Text>,
    /// Variables for builds, such as `GOARCH`.
    #[serde(default)]
    env: Map<Text>,
}

impl TargetFile {
    /// Makes a target, which may build on one of `bases`.
    pub(super) fn resolve(
        &self,
        source: &Source,
        bases: &[Target],
        origin: Origin,
    ) -> Result<Target> {
        let mut target = Target { origin, ..self.base(source, bases)? };
        target.level = source.path().file_stem().unwrap_or_default().display().to_string();
        target.name = target.level.clone();
        target.aliases = self.aliases.iter().map(Text::to_string).collect();
        target.runs_on = self.runs_on(source)?;
        let has_launcher = match target.runs_on {
            RunsOn::Command(_) => true,
            RunsOn::Automatic if target.triple.is_wasi_preview_1() => true,
            RunsOn::Automatic | RunsOn::Cpu(_) => target.triple.system() == System::Linux,
        };
        if !has_launcher {
            let why = format!(
                "QEMU runs only code for Linux, so {} needs `run`, with a command that starts its binaries",
                target.triple
            );
            return Err(source.error(self.triple.as_ref().map_or(0..0, |at| at.span(source)), why));
        }
        if let Some(flags) = &self.flags {
            let isa = Isa::of(&target.triple).ok_or_else(|| {
                let why = format!("`flags` are Cranelift's, which has no backend for {}: give other compilers theirs under `toolchain`", target.triple);
                source.error(0..0, why)
            })?;
            let mut diagnostics = Diagnostics::default();
            target.flags.extend(clif::read_flags(flags, &[isa], source, &mut diagnostics));
            diagnostics.finish()?;
        }
        match (&self.features, origin) {
            (Some(features), Origin::BuiltIn) => {
                target.features.extend(features.iter().map(Text::to_string))
            }
            (Some(_), Origin::File) => {
                return Err(source.error(0..0, "`features` is for built-in targets: use `flags`"));
            }
            (None, Origin::File) if self.flags.is_some() => {
                target.features = clif::features(&target.triple, &target.flags)?;
            }
            (None, _) => {}
        }
        let (written, toolchain) = (&self.toolchain, &mut target.toolchain);
        for (own, text) in [
            (&mut target.about, &self.about),
            (&mut toolchain.cflags, &written.cflags),
            (&mut toolchain.rustflags, &written.rustflags),
        ] {
            if let Some(text) = text {
                *own = text.to_string();
            }
        }
        let command = |text: &Text| match text.starts_with("./") || text.starts_with("../") {
            true => beside(source, text).map_or(text.to_string(), |at| at.display().to_string()),
            false => text.trim().to_owned(),
        };
        // Kernels and Makefiles spell a prefix with its hyphen.
        if let Some(prefix) = &written.gcc_prefix {
            toolchain.gcc_prefix = command(prefix).trim_end_matches('-').to_owned();
        }
        for (own, text) in [
            (&mut toolchain.cc, &written.cc),
            (&mut toolchain.cxx, &written.cxx),
            (&mut toolchain.ar, &written.ar),
            (&mut toolchain.linker, &written.linker),
        ] {
            *own = text.as_ref().map(command);
        }
        toolchain
            .env
            .extend(written.env.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        Ok(target)
    }

    /// The target that the file starts from. With a triple alone, that is its ISA's base level.
    fn base(&self, source: &Source, bases: &[Target]) -> Result<Target> {
        let extended = self.extends.as_ref().map(|name| {
            super::names::find(bases, name).map_err(|why| source.error(name.span(source), why))
        });
        let extended = extended.transpose()?;
        let Some(text) = &self.triple else {
            let why = "a target file needs `extends`, with a built-in target such as `aarch64`";
            return extended.cloned().ok_or_else(|| source.error(0..0, why));
        };
        let wrong = |why: String| source.error(text.span(source), why);
        let triple = text.parse::<Triple>().map_err(|why| wrong(why.to_owned()))?;
        let alike = bases.iter().find(|base| base.triple.is_same_platform(&triple));
        let kin = || bases.iter().find(|base| base.arch() == triple.arch());
        let fresh = Toolchain::of(&triple);
        Ok(match extended.or(alike).or_else(kin) {
            Some(base) if base.arch() != triple.arch() => {
                return Err(wrong(format!("`{}` is not of this ISA", base.level)));
            }
            Some(base) if base.triple.is_same_platform(&triple) => {
                Target { triple, ..base.clone() }
            }
            // The level carries over to another C library or ABI, and the compilers do not.
            Some(base) => {
                let mut toolchain = alike.map_or(fresh, |alike| alike.toolchain.clone());
                if extended.is_some() {
                    toolchain.cflags = base.toolchain.cflags.clone();
                    toolchain.rustflags = base.toolchain.rustflags.clone();
                    let level = base.toolchain.env.iter().filter(|(name, _)| *name != "GOOS");
                    toolchain.env.extend(level.map(|(name, value)| (name.clone(), value.clone())));
                }
                Target { triple, toolchain, ..base.clone() }
            }
            None => Target {
                name: String::new(),
                level: String::new(),
                about: String::new(),
                triple,
                flags: Vec::new(),
                features: Default::default(),
                runs_on: RunsOn::Automatic,
                toolchain: fresh,
                aliases: Vec::new(),
                origin: Origin::File,
            },
        })
    }

    fn runs_on(&self, source: &Source) -> Result<RunsOn> {
        let run = match (&self.cpu, &self.run) {
            (None, None) => return Ok(RunsOn::Automatic),
            (Some(cpu), None) => return Ok(RunsOn::Cpu(cpu.to_string())),
            (None, Some(run)) => run,
            (Some(cpu), Some(_)) => {
                return Err(
                    source.error(cpu.span(source), "`cpu` has no effect beside `run`: keep one")
                );
            }
        };
        let beside = |word: &str| beside(source, word);
        let words = match &run[..] {
            [line] if beside(line).is_none_or(|path| !path.is_file()) => shlex::split(line)
                .ok_or_else(|| source.error(line.span(source), "a quote is not closed"))?,
            words => words.iter().map(Text::to_string).collect(),
        };
        if words.is_empty() {
            return Err(source.error(0..0, "`run` needs a command"));
        }
        let place = |(index, word): (usize, String)| {
            let is_path = word.starts_with("./")
                || word.starts_with("../")
                || index == 0 && (word.contains('/') || find_program(&word).is_none());
            let path = is_path.then(|| beside(&word)).flatten();
            path.filter(|path| word.contains('/') || path.exists())
                .map_or(word, |path| path.display().to_string())
        };
        Ok(RunsOn::Command(words.into_iter().enumerate().map(place).collect()))
    }
}

/// The absolute path of one that is relative to the file.
fn beside(source: &Source, path: &str) -> Option<PathBuf> {
    let directory = source.path().parent().unwrap_or(Path::new(""));
    std::path::absolute(Path::new(".").join(directory).join(path)).ok()
}

impl Toolchain {
    /// What a triple alone says: Debian's cross compiler, and Go's names.
    fn of(triple: &Triple) -> Self {
        let system = match triple.system() {
            System::Linux => Some("linux"),
            System::Wasi => Some("wasip1"),
            System::Windows => Some("windows"),
            System::Other => None,
        };
        // Where Go has no name, it must refuse the target and not build for the host.
        let env = [
            ("GOOS", system.unwrap_or(triple.abi())),
            ("GOARCH", triple.arch().go().unwrap_or(triple.arch().name())),
        ];
        Self {
            gcc_prefix: triple.gcc_prefix(),
            env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            ..Self::default()
        }
    }
}
