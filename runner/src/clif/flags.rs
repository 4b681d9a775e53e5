//! Cranelift's settings: reading them, applying them, and the CPU features that they need.

use super::Isa;
use crate::model::{Error, Features, Flag, Result};
use crate::source::yaml::{self, Form, Map, Text};
use crate::source::{Diagnostics, Source};
use cranelift_codegen::isa;
use cranelift_codegen::settings::{self, Configurable, SetError, Setting, SettingKind};
use std::sync::LazyLock;
use strum::VariantArray;

/// Builders for `triple` with `flags` applied in order. A flag of another ISA is ignored.
pub fn builders<'a>(
    triple: &str,
    flags: impl IntoIterator<Item = &'a Flag>,
) -> Result<(isa::Builder, settings::Builder)> {
    Isa::of(triple).ok_or_else(|| Error::new(format!("Cranelift has no backend for {triple}")))?;
    let mut own = isa::lookup_by_name(triple).map_err(|cause| Error::new(cause.to_string()))?;
    let mut shared = settings::builder();
    for flag in flags {
        let applied = apply(own.iter(), &mut own, flag)
            .or_else(|| apply(shared.iter(), &mut shared, flag))
            .unwrap_or_else(|| check_known(flag, Isa::VARIANTS));
        applied.map_err(Error::new)?;
    }
    Ok((own, shared))
}

/// What code that is built with `flags` may use.
pub fn features<'a>(triple: &str, flags: impl IntoIterator<Item = &'a Flag>) -> Result<Features> {
    enabled(&builders(triple, flags)?.0)
}

/// What the host's CPU has.
pub fn host_features() -> &'static Features {
    static HOST: LazyLock<Features> = LazyLock::new(|| {
        cranelift_native::builder().ok().and_then(|host| enabled(&host).ok()).unwrap_or_default()
    });
    &HOST
}

/// The flags that `first` and `others` all have, and then the features that they all have under
/// other names, as two presets do.
pub fn shared_flags(triple: &str, first: &[Flag], others: &[&[Flag]]) -> Vec<Flag> {
    let mut shared = first.to_vec();
    shared.retain(|flag| others.iter().all(|other| other.contains(flag)));
    if shared != first {
        let of = |flags: &[Flag]| features(triple, flags).unwrap_or_default();
        let all = others.iter().fold(of(first), |all, other| &all & &of(other));
        let flag = |name| Flag { name, value: "true".to_owned() };
        shared.extend((&all - &of(&shared)).into_iter().map(flag));
    }
    shared
}

fn enabled(builder: &isa::Builder) -> Result<Features> {
    let isa = builder.finish(settings::Flags::new(settings::builder()));
    Ok(features_of(&*isa.map_err(|cause| Error::new(cause.to_string()))?))
}

pub fn features_of(isa: &dyn isa::TargetIsa) -> Features {
    let on = isa.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true));
    on.map(|flag| flag.name).filter(|name| name.starts_with("has_")).map(str::to_owned).collect()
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
pub fn read_flags(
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

/// Whether some backend has a feature of this name, or else a message with a suggestion.
pub fn check_feature(name: &str) -> Result<(), String> {
    let settings = Isa::VARIANTS.iter().flat_map(|isa| isa.backend().iter());
    let all = Vec::from_iter(settings.map(|it| it.name).filter(|it| it.starts_with("has_")));
    if all.contains(&name) { Ok(()) } else { Err(yaml::unknown("feature", name, all)) }
}
