//! Cranelift's settings: reading them, applying them, and the CPU features that they need.

use super::{Isa, Target};
use crate::model::{Error, Flag, Result};
use crate::source::yaml::{self, Form, Map, Text};
use crate::source::{Diagnostics, Source};
use cranelift_codegen::isa;
use cranelift_codegen::settings::{self, Configurable, SetError, Setting, SettingKind};
use std::collections::BTreeSet;
use strum::VariantArray;

/// The names of Cranelift's `has_*` settings that are on.
pub(super) type Features = BTreeSet<&'static str>;

impl Target {
    /// Builders with the target's flags and then `extra`. A flag of another ISA is ignored.
    pub fn isa_builder(&self, extra: &[Flag]) -> Result<(isa::Builder, settings::Builder)> {
        let mut own =
            isa::lookup(self.triple.clone()).map_err(|cause| Error::new(cause.to_string()))?;
        let mut shared = settings::builder();
        for flag in self.flags.iter().chain(extra) {
            let applied = apply(own.iter(), &mut own, flag)
                .or_else(|| apply(shared.iter(), &mut shared, flag))
                .unwrap_or_else(|| check_known(flag, Isa::VARIANTS));
            applied.map_err(Error::new)?;
        }
        Ok((own, shared))
    }

    /// What code that is built with `extra` may use.
    pub(super) fn features(&self, extra: &[Flag]) -> Result<Features> {
        features(&self.isa_builder(extra)?.0)
    }

    /// The flags that this and `others` all have, and then the features that they all have under
    /// other names, as two presets do.
    pub fn shared_flags(&self, others: &[&Self]) -> Vec<Flag> {
        let mut shared = self.clone();
        shared.flags.retain(|flag| others.iter().all(|other| other.flags.contains(flag)));
        if shared.flags != self.flags {
            let of = |target: &Self| target.features(&[]).unwrap_or_default();
            let all = others.iter().fold(of(self), |all, other| &all & &of(other));
            let flag = |name: &str| Flag { name: name.to_owned(), value: "true".to_owned() };
            shared.flags.extend((&all - &of(&shared)).into_iter().map(flag));
        }
        shared.flags
    }
}

pub(super) fn features(builder: &isa::Builder) -> Result<Features> {
    let isa = builder.finish(settings::Flags::new(settings::builder()));
    let flags = isa.map_err(|cause| Error::new(cause.to_string()))?.isa_flags();
    let on = flags.iter().filter(|flag| flag.as_bool() == Some(true));
    Ok(on.map(|flag| flag.name).filter(|name| name.starts_with("has_")).collect())
}

/// `None` if the flag is not among `known`.
fn apply(
    mut known: impl Iterator<Item = Setting>,
    builder: &mut dyn Configurable,
    Flag { name, value }: &Flag,
) -> Option<Result<(), String>> {
    let set = match known.find(|setting| setting.name == name)?.kind {
        SettingKind::Preset if value == "true" => builder.enable(name),
        SettingKind::Preset => {
            return Some(Err(format!("`{name}` is a preset, which can only be turned on")));
        }
        _ => builder.set(name, value),
    };
    Some(set.map_err(|cause| match cause {
        SetError::BadValue(wanted) => format!("`{name}` cannot be `{value}`: expected {wanted}"),
        other => other.to_string(),
    }))
}

/// Says what is wrong with a flag that a set or a target file gives for one of `isas`.
pub fn check_flag(flag: &Flag, isas: &[Isa]) -> Result<(), String> {
    let why = match flag.name.as_str() {
        "opt_level" => "`--opt` chooses the levels",
        "enable_verifier" => "the verifier is always on",
        "regalloc_checker" => "the checker is always on",
        _ => return check_known(flag, isas),
    };
    Err(format!("a file cannot change `{}`: {why}", flag.name))
}

/// Accepts a valid setting that is shared, or that one of `isas` has.
fn check_known(flag: &Flag, isas: &[Isa]) -> Result<(), String> {
    let mut shared = settings::builder();
    let mut backends: Vec<_> = isas.iter().map(|isa| isa.backend()).collect();
    apply(shared.iter(), &mut shared, flag)
        .or_else(|| backends.iter_mut().find_map(|backend| apply(backend.iter(), backend, flag)))
        .unwrap_or_else(|| {
            let settings = backends.iter().flat_map(isa::Builder::iter).chain(shared.iter());
            let mut names: Vec<_> = settings.map(|setting| setting.name).collect();
            names.sort_by_key(|name| strsim::damerau_levenshtein(&flag.name, name));
            // All of them would fill a screen.
            names.truncate(5);
            Err(yaml::unknown("Cranelift flag", &flag.name, names))
        })
}

/// Reads a `flags:` key: `{name: value}`, or `name` and `name=value` in a list or between spaces.
pub(super) fn read_flags(
    written: &Form<Map<Text>>,
    isas: &[Isa],
    source: &Source,
    diagnostics: &mut Diagnostics,
) -> Vec<Flag> {
    let flag = |name: &str, value: &str| Flag { name: name.to_owned(), value: value.to_owned() };
    let words = |text: &Text| -> Vec<_> {
        let read = |word: &str| {
            word.split_once('=').map_or_else(|| flag(word, "true"), |(n, v)| flag(n, v))
        };
        let words = text.split([' ', ',']).filter(|word| !word.is_empty());
        words.map(|word| (read(word), text.span(source))).collect()
    };
    let placed = match written {
        Form::Scalar(text) => words(text),
        Form::List(texts) => texts.iter().flat_map(words).collect(),
        Form::Map(map) => {
            map.iter().map(|(name, value)| (flag(name, value), name.span(source))).collect()
        }
    };
    let valid = placed.into_iter().filter_map(|(flag, span)| {
        check_flag(&flag, isas).map_err(|why| diagnostics.error(source, span, why)).ok()?;
        Some(flag)
    });
    valid.collect()
}
