//! A set's Cranelift settings.
//!
//! A setting is accepted if it is shared or any ISA has it. Whether a target's CPU has a feature
//! that a setting turns on is not checked.

use super::reader::{Reader, combinations};
use crate::model::Flag;
use crate::source::yaml::{self, List, Map, Text};
use cranelift_codegen::isa::{self, ALL_ARCHITECTURES};
use cranelift_codegen::settings::{self, Configurable, SetError};

/// Each one runs the whole set again.
const MAX_COMBINATIONS: usize = 64;

/// Settings that the runner decides, with the reason to give.
const OURS: [(&str, &str); 3] = [
    ("opt_level", "`--opt` chooses the levels"),
    ("enable_verifier", "the verifier is always on"),
    ("regalloc_checker", "the checker is always on"),
];

/// One list for each combination of values; with no flags, one that is empty.
pub(super) fn read(reader: &mut Reader, flags: &Map<List>) -> Option<Vec<Vec<Flag>>> {
    let choices = reader.each(flags.iter(), |reader, (name, values)| {
        if let Some((_, why)) = OURS.iter().find(|(ours, _)| *ours == name.as_str()) {
            return reader.fail(name, format_args!("a set cannot change `{name}`: {why}"));
        }
        reader.require(!values.is_empty(), name, format_args!("`{name}` has no value"))?;
        reader.each(values.iter(), |reader, value| check(reader, name, value))
    })?;
    combinations(&choices, MAX_COMBINATIONS).or_else(|| {
        let why =
            format_args!("`flags` has more than the limit of {MAX_COMBINATIONS} combinations");
        reader.fail(&flags[0].0, why)
    })
}

fn check(reader: &mut Reader, name: &Text, value: &Text) -> Option<Flag> {
    let mut shared = settings::builder();
    let mut isas: Vec<_> =
        ALL_ARCHITECTURES.iter().filter_map(|name| isa::lookup_by_name(name).ok()).collect();
    let results = isas.iter_mut().map(|isa| isa.set(name, value)).chain([shared.set(name, value)]);
    match results.into_iter().find(|result| !matches!(result, Err(SetError::BadName(_)))) {
        Some(Ok(())) => Some(Flag { name: name.to_string(), value: value.to_string() }),
        Some(Err(SetError::BadValue(expected))) => {
            reader.fail(value, format_args!("`{name}` takes {expected}, not `{value}`"))
        }
        Some(Err(_)) => reader.fail(name, format_args!("`{name}` is a preset: set its flags")),
        None => {
            let names = shared.iter().chain(isas.iter().flat_map(|isa| isa.iter()));
            reader.fail(name, yaml::unknown("Cranelift setting", name, names.map(|s| s.name)))
        }
    }
}
