//! A set's Cranelift settings.
//!
//! A setting is accepted if it is shared or any ISA has it. Whether a target's CPU has a feature
//! that a setting turns on is not checked.

use super::reader::{Reader, combinations};
use crate::clif::{Isa, check_flag};
use crate::model::Flag;
use crate::source::yaml::{List, Map};
use strum::VariantArray;

/// Each one runs the whole set again.
const MAX_COMBINATIONS: usize = 64;

/// One list for each combination of values; with no flags, one that is empty.
pub(super) fn read(reader: &mut Reader, flags: &Map<List>) -> Option<Vec<Vec<Flag>>> {
    let choices = reader.each(flags.iter(), |reader, (name, values)| {
        reader.require(!values.is_empty(), name, format_args!("`{name}` has no value"))?;
        reader.each(values.iter(), |reader, value| {
            let flag = Flag { name: name.to_string(), value: value.to_string() };
            check_flag(&flag, Isa::VARIANTS)
                .map_or_else(|why| reader.fail(name, why), |()| Some(flag))
        })
    })?;
    combinations(&choices, MAX_COMBINATIONS).or_else(|| {
        let why =
            format_args!("`flags` has more than the limit of {MAX_COMBINATIONS} combinations");
        reader.fail(&flags[0].0, why)
    })
}
