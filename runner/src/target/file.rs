//! Target files, built in or a user's.

use super::flags::read_flags;
use super::{Isa, Machine, Target};
use crate::model::Result;
use crate::process::find_program;
use crate::source::yaml::{self, Form, Map, Text};
use crate::source::{Diagnostics, Source};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;
use target_lexicon::{OperatingSystem, Triple};

/// An ISA with a feature level, and a way to run its code.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TargetFile {
    about: Option<Text>,
    /// The built-in target to start from.
    extends: Option<Text>,
    /// A Linux triple, as Rust spells it.
    triple: Option<Text>,
    /// Other spellings of a built-in target's name.
    #[serde(default)]
    aliases: yaml::List,
    /// Cranelift settings and presets.
    flags: Option<Form<Map<Text>>>,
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
    gcc_prefix: Option<Text>,
    cflags: Option<Text>,
    rustflags: Option<Text>,
    #[serde(default)]
    env: Map<Text>,
}

impl TargetFile {
    /// Makes a target, which may build on one of `bases`.
    pub(super) fn resolve(&self, source: &Source, bases: &[Target]) -> Result<Target> {
        let mut target = self.base(source, bases)?;
        target.level = source.path().file_stem().unwrap_or_default().display().to_string();
        target.name = target.level.clone();
        target.aliases = self.aliases.iter().map(Text::to_string).collect();
        target.machine = self.machine(source)?;
        if let Some(flags) = &self.flags {
            let mut diagnostics = Diagnostics::default();
            target.flags.extend(read_flags(flags, &[target.isa], source, &mut diagnostics));
            diagnostics.finish()?;
        }
        let (written, toolchain) = (&self.toolchain, &mut target.toolchain);
        for (own, text) in [
            (&mut target.about, &self.about),
            (&mut toolchain.gcc_prefix, &written.gcc_prefix),
            (&mut toolchain.cflags, &written.cflags),
            (&mut toolchain.rustflags, &written.rustflags),
        ] {
            if let Some(text) = text {
                *own = text.to_string();
            }
        }
        toolchain
            .env
            .extend(written.env.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        Ok(target)
    }

    /// The target that the file starts from. With a triple alone, that is its ISA's base level.
    fn base(&self, source: &Source, bases: &[Target]) -> Result<Target> {
        let extended = self.extends.as_ref().map(|name| {
            super::select::find(bases, name).map_err(|why| source.error(name.span(source), why))
        });
        let extended = extended.transpose()?;
        let Some(text) = &self.triple else {
            let why = "a target file needs `extends`, with a built-in target such as `aarch64`";
            return extended.cloned().ok_or_else(|| source.error(0..0, why));
        };
        let wrong = |why: String| source.error(text.span(source), why);
        let triple = text.parse::<Triple>().ok();
        let triple = triple.filter(|triple| triple.operating_system == OperatingSystem::Linux);
        let Some((isa, triple)) = triple.and_then(|triple| Some((Isa::of(&triple)?, triple)))
        else {
            return Err(wrong(
                "expected a Linux triple of x86_64, aarch64, riscv64 or s390x".into(),
            ));
        };
        match extended.or_else(|| bases.iter().find(|base| base.isa == isa)) {
            Some(base) if base.isa != isa => {
                Err(wrong(format!("`{}` is not of this ISA", base.level)))
            }
            Some(base) => Ok(Target { triple, ..base.clone() }),
            None => Ok(Target {
                name: String::new(),
                level: String::new(),
                about: String::new(),
                isa,
                triple,
                flags: Vec::new(),
                machine: Machine::Automatic,
                toolchain: Default::default(),
                aliases: Vec::new(),
            }),
        }
    }

    fn machine(&self, source: &Source) -> Result<Machine> {
        let run = match (&self.cpu, &self.run) {
            (None, None) => return Ok(Machine::Automatic),
            (Some(cpu), None) => return Ok(Machine::Cpu(cpu.to_string())),
            (None, Some(run)) => run,
            (Some(cpu), Some(_)) => {
                return Err(
                    source.error(cpu.span(source), "`cpu` has no effect beside `run`: keep one")
                );
            }
        };
        let folder = source.path().parent().unwrap_or(Path::new(""));
        let beside = |word: &str| std::path::absolute(Path::new(".").join(folder).join(word)).ok();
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
        Ok(Machine::Command(words.into_iter().enumerate().map(place).collect()))
    }
}
