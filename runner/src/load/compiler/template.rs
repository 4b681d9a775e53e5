//! Text with `$name` placeholders, which are checked when a compiler file is read.

use crate::source::yaml::{self, Text};
use crate::source::{Diagnostics, Source};
use strum::{EnumString, IntoStaticStr};

/// What a placeholder stands for. `docs/compiler-files.md` says where each may appear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Slot {
    #[strum(serialize = "T")]
    Type,
    #[strum(serialize = "t")]
    TypeName,
    #[strum(serialize = "U")]
    Unsigned,
    #[strum(serialize = "u")]
    UnsignedName,
    #[strum(serialize = "R")]
    Result,
    #[strum(serialize = "r")]
    ResultName,
    #[strum(serialize = "N")]
    Count,
    #[strum(serialize = "n")]
    CountName,
    Width,
    Min,
    Max,
    ResultMin,
    ResultMax,
    Floor,
    Ceiling,
    A,
    B,
    C,
    Value,
    Bits,
    High,
    Low,
    Place,
    Name,
    Shape,
    Condition,
    Then,
    Else,
    Body,
    Parameters,
    MoreParameters,
    Arguments,
    MoreArguments,
    Length,
    Elements,
    Array,
    Slice,
    Index,
    From,
    To,
    Number,
    Case,
    Definitions,
    Versions,
    Entries,
    Cases,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Text(String),
    /// With the indentation of its line, which the further lines of its text get too.
    Slot(Slot, String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template(Vec<Part>);

impl Template {
    /// Reads `$name`, `${name}`, and `$$` for a dollar sign.
    pub(super) fn read(
        text: &Text,
        allowed: &[Slot],
        source: &Source,
        mistakes: &mut Diagnostics,
    ) -> Self {
        let whole = text.trim_end_matches('\n');
        let (mut parts, mut at) = (Vec::new(), 0);
        while let Some(start) = whole[at..].find('$').map(|found| at + found) {
            parts.push(Part::Text(whole[at..start].to_owned()));
            let rest = &whole[start + 1..];
            if rest.starts_with('$') {
                parts.push(Part::Text("$".to_owned()));
                at = start + 2;
                continue;
            }
            let (name, braces) = match rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
            {
                Some((name, _)) => (name, 2),
                None => (
                    rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                        .next()
                        .unwrap_or(rest),
                    0,
                ),
            };
            at = start + 1 + name.len() + braces;
            if let Some(slot) = name.parse().ok().filter(|slot| allowed.contains(slot)) {
                let line = whole[..start].rsplit('\n').next().unwrap_or_default();
                parts.push(Part::Slot(
                    slot,
                    line[..line.len() - line.trim_start().len()].to_owned(),
                ));
            } else {
                let names = allowed.iter().map(|&slot| slot.into());
                let why = yaml::unknown("placeholder", name, names);
                let advice = "(`${name}` ends a name, and `$$` is a dollar sign)";
                mistakes.error(source, text.span_of(source, start..at), format!("{why} {advice}"));
            }
        }
        parts.push(Part::Text(whole[at..].to_owned()));
        Self(parts)
    }

    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// Its placeholders, in order and with their repeats.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.0.iter().filter_map(|part| match part {
            Part::Slot(slot, _) => Some(*slot),
            Part::Text(_) => None,
        })
    }
}
