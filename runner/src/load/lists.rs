//! The sources of `over`, and the named lists that they draw on.
//!
//! A list has no type of its own: its entries are read again for each type that uses it. So the
//! constants of a list that no test uses go unchecked.

use super::cases::Axis;
use super::constant::{self, split, trim};
use super::reader::{Aliases, Reader, is_identifier};
use crate::lang::{Type, Value, operands};
use crate::source::yaml::{self, Map, Text};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// How deep lists may name other lists. Reading them recurses.
const MAX_NESTING: usize = 64;

/// Operands in all the lists of a file, with names and ranges written out: 64 MiB of them.
const MAX_OPERANDS: usize = 1 << 22;

/// Words that already mean something as an entry.
const RESERVED: [&str; 7] = ["edges", "all", "true", "false", "inf", "nan", "NaN"];

/// A list's name, and the types with which it was read.
type Reading<'a> = (&'a str, Type, Vec<(String, Type)>);

pub(super) struct Lists<'a> {
    declared: &'a Map<Vec<Text>>,
    by_name: FxHashMap<&'a str, &'a [Text]>,
    /// `None` for a reading whose mistakes have been reported.
    read: FxHashMap<Reading<'a>, Option<Arc<[u128]>>>,
    operands: usize,
}

/// How far the check of one list has come.
#[derive(Clone, Copy)]
enum Visit {
    Open,
    /// With the length of the longest chain of names below it.
    Sound(usize),
    Broken,
}

impl<'a> Lists<'a> {
    /// Checks the lists' names, and that none holds itself.
    pub fn new(reader: &mut Reader, declared: &'a Map<Vec<Text>>) -> Option<Self> {
        let by_name = declared.iter().map(|(name, list)| (name.as_str(), &list[..])).collect();
        let lists = Self { declared, by_name, read: FxHashMap::default(), operands: 0 };
        let mut visits = FxHashMap::default();
        reader.each(declared.iter(), |reader, (name, _)| {
            let taken = format_args!("`{name}` has a meaning already: give the list another name");
            reader.require(!RESERVED.contains(&name.as_str()), name, taken)?;
            let worded = is_identifier(&name.replace('-', "_")) && !name.starts_with('-');
            reader.require(worded, name, "a list's name is letters, digits, `_` and `-`")?;
            lists.visit(reader, name, &mut Vec::new(), &mut visits)
        })?;
        Some(lists)
    }

    fn visit(
        &self,
        reader: &mut Reader,
        name: &'a Text,
        path: &mut Vec<&'a str>,
        visits: &mut FxHashMap<&'a str, Visit>,
    ) -> Option<usize> {
        let Some(entries) = self.by_name.get(name.as_str()) else { return Some(0) };
        let too_deep = format_args!("lists name each other deeper than the limit of {MAX_NESTING}");
        match visits.get(name.as_str()) {
            Some(Visit::Broken) => return None,
            Some(&Visit::Sound(height)) => {
                return reader
                    .require(path.len() + height <= MAX_NESTING, name, too_deep)
                    .and(Some(height));
            }
            Some(Visit::Open) => {
                let cycle = path.iter().skip_while(|&&step| step != name.as_str());
                let cycle = cycle.copied().collect::<Vec<_>>().join(" -> ");
                return reader.fail(name, format_args!("a cycle among lists: {cycle} -> {name}"));
            }
            None => reader.require(path.len() < MAX_NESTING, name, too_deep)?,
        }
        visits.insert(name, Visit::Open);
        path.push(name);
        let below = reader.each(*entries, |reader, entry| self.visit(reader, entry, path, visits));
        path.pop();
        let height = below.map(|below| 1 + below.into_iter().max().unwrap_or(0));
        visits.insert(name, height.map_or(Visit::Broken, Visit::Sound));
        height
    }

    /// Refuses sources that would pass the limit when read `times` over, before any is read.
    pub fn foresee<'t>(
        &self,
        reader: &mut Reader,
        test: &Text,
        entries: impl Iterator<Item = &'t Text>,
        times: usize,
    ) -> Option<()> {
        let distinct: FxHashSet<&str> = entries.map(Text::as_str).collect();
        let len = |entry| self.by_name.get(entry).map_or(1, |list| list.len());
        let least = distinct.into_iter().map(len).sum::<usize>().saturating_mul(times);
        reader.require(least <= MAX_OPERANDS, test, too_many())
    }

    /// What one input runs over. `owner` is blamed for a source with nothing in it.
    pub fn axis(
        &mut self,
        reader: &mut Reader,
        (owner, source): (&Text, &[Text]),
        ty: Type,
        aliases: &Aliases,
    ) -> Option<Axis> {
        let values = match source {
            [only] if only.as_str() == "all" => return Some(Axis::All(ty)),
            [only] if ty.is_float() && only.is_respelt(reader.source) => {
                return reader
                    .fail(only, "put a lone float in `[` and `]`, which keep its spelling");
            }
            [only] => self.entry(reader, only, ty, aliases)?,
            entries => self.join(reader, entries, ty, aliases)?,
        };
        reader.require(
            !values.is_empty(),
            owner,
            "`over` has an empty list, so no case would run",
        )?;
        Some(Axis::Values(values))
    }

    fn join(
        &mut self,
        reader: &mut Reader,
        entries: &[Text],
        ty: Type,
        aliases: &Aliases,
    ) -> Option<Arc<[u128]>> {
        let parts = reader.each(entries, |reader, entry| {
            let values = self.entry(reader, entry, ty, aliases)?;
            self.hold(reader, entry, values.len() as u128).and(Some(values))
        })?;
        Some(parts.concat().into())
    }

    fn entry(
        &mut self,
        reader: &mut Reader,
        at: &Text,
        ty: Type,
        aliases: &Aliases,
    ) -> Option<Arc<[u128]>> {
        if let Some((&name, &entries)) = self.by_name.get_key_value(at.as_str()) {
            let reading = (name, ty, aliases.to_vec());
            if !self.read.contains_key(&reading) {
                let values = self.join(reader, entries, ty, aliases);
                self.read.insert(reading.clone(), values);
            }
            return self.read[&reading].clone();
        }
        match at.as_str() {
            "edges" => return Some(operands::edges(ty).into()),
            "all" => return reader.fail(at, "`all` stands alone, and cannot be part of a list"),
            word if is_identifier(word)
                && !RESERVED.contains(&word)
                && constant::value(word, ty, aliases).is_err() =>
            {
                let names = self.declared.iter().map(|(name, _)| name.as_str());
                return reader.fail(at, yaml::unknown("list", at, names.chain(["edges", "all"])));
            }
            _ => {}
        }
        match &split(at, 0..at.len(), "..")[..] {
            [first, last] => {
                reader.require(ty.is_integer(), at, format_args!("`{ty}` has no ranges"))?;
                let inclusive = usize::from(at[last.clone()].starts_with('='));
                let last = trim(at, last.start + inclusive..last.end);
                let first = reader.constant(at, first.clone(), ty, aliases)?;
                let last = reader.constant(at, last, ty, aliases)?;
                // With the sign bit flipped, signed numbers are in the order of their bits.
                let flip = u128::from(ty.is_signed()) << (ty.bits() - 1);
                let len = (last ^ flip).checked_sub(first ^ flip);
                let len = len.map_or(0, |len| len.saturating_add(inclusive as u128));
                reader.require(len > 0, at, "this range is empty")?;
                self.hold(reader, at, len)?;
                Some((0..len).map(|step| Value::new(ty, first.wrapping_add(step)).bits).collect())
            }
            _ => Some([reader.constant(at, trim(at, 0..at.len()), ty, aliases)?].into()),
        }
    }

    /// Counts operands that are about to take memory. The limit is reported once.
    fn hold(&mut self, reader: &mut Reader, at: &Text, count: u128) -> Option<()> {
        if self.operands > MAX_OPERANDS {
            return None;
        }
        self.operands += count.min(MAX_OPERANDS as u128 + 1) as usize;
        if self.operands <= MAX_OPERANDS { Some(()) } else { reader.fail(at, too_many()) }
    }
}

fn too_many() -> String {
    format!("the file's lists pass the limit of {MAX_OPERANDS} operands")
}
