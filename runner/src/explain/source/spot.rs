//! A spot is an expression of the user's source whose value can be traced.

use super::super::tools::Language;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// One expression has the same number in the builds of both variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpotId(pub u32);

impl SpotId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::fmt::Display for SpotId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// A line of source. A file of the project is named from its root, and any other in full.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    pub file: Arc<Path>,
    pub number: u32,
    pub function: Arc<str>,
}

#[derive(Clone, Debug)]
pub struct Spot {
    pub line: Line,
    pub language: Language,
    pub kind: Kind,
    pub operands: Vec<Operand>,
    pub text: String,
    /// Its value is read where it lies, so it cannot be replaced.
    pub is_read_only: bool,
    /// It is under a Rust `cfg`. In other languages, the other variant's build lacks such a spot.
    pub is_conditional: bool,
    pub has_bit_field: bool,
}

impl Spot {
    pub fn new(line: Line, language: Language, kind: Kind, text: String) -> Self {
        let operands = Vec::new();
        Self {
            line,
            language,
            kind,
            operands,
            text,
            is_read_only: false,
            is_conditional: false,
            has_bit_field: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Variable,
    /// An element, a field, or what a pointer points to.
    Memory,
    /// One that the compiler works out, such as `sizeof(long)`.
    Constant,
    /// A cast, or the conversion in an assignment or a return.
    Convert,
    /// By its sign, which for `a += b` is `+`.
    Operator(String),
    /// By the last part of the function's name.
    Call(String, Callee),
    /// A statement with no value, which calls the C library or is assembly. It has the name.
    Effect(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// The C library, or Go's `math`.
    System,
    /// The project's own function if it has one of that name, and else a dependency's.
    ByName,
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Spot(SpotId),
    Literal(f64),
    /// A constant that is more than a number.
    Fixed,
    Untraced,
}

impl Operand {
    /// A constant, from its text in any of the languages.
    pub fn constant(text: &str) -> Self {
        let text = text.replace([' ', '_', '\'', '(', ')'], "").to_ascii_lowercase();
        let number = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits.trim_end_matches(['u', 'l']), 16)
                .ok()
                .map(|number| number as f64),
            None if text.ends_with('f') => {
                text.trim_end_matches('f').parse::<f32>().ok().map(f64::from)
            }
            None => text.trim_end_matches(['u', 'l']).parse().ok(),
        };
        number.map_or(Self::Fixed, Self::Literal)
    }
}

/// What is done to the source.
#[derive(Clone, Copy, Debug)]
pub enum Mode<'a> {
    /// Every spot reports its value to this file, and may be handed another.
    Trace(&'a Path),
    /// These results are rounded to their types, and hidden from the optimiser.
    Settle(&'a BTreeSet<SpotId>),
    /// These calls evaluate their arguments from left to right.
    Order(&'a BTreeSet<SpotId>),
}

type Key = (Arc<Path>, u32, Discriminant<Kind>);

/// Numbers spots by their line, their kind, and how many of that kind the line has before them.
#[derive(Default)]
pub struct Numbers(Mutex<FxHashMap<(Key, u32), SpotId>>);

impl Numbers {
    pub fn count(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).len()
    }
}

/// Lines that did not compile once they were rewritten, and are now left alone.
#[derive(Clone, Debug, Default)]
pub struct Barred(Vec<(PathBuf, std::ops::RangeInclusive<u32>)>);

impl Barred {
    /// An error may stand some lines from its reason, so one that stays bars more and more.
    pub fn add(&mut self, file: &Path, line: u32) {
        let times = self.0.iter().filter(|(own, lines)| own == file && lines.contains(&line));
        let reach = [0, 8, 60].get(times.count()).copied().unwrap_or(u32::MAX);
        self.0.push((file.to_owned(), line.saturating_sub(reach)..=line.saturating_add(reach)));
    }

    pub fn has(&self, line: &Line) -> bool {
        self.0.iter().any(|(file, lines)| **file == *line.file && lines.contains(&line.number))
    }
}

/// Collects the spots of one file while it is rewritten.
pub struct Marker<'a> {
    pub mode: Mode<'a>,
    pub barred: &'a Barred,
    pub spots: Vec<(SpotId, Spot)>,
    numbers: &'a Numbers,
    earlier: FxHashMap<Key, u32>,
}

impl<'a> Marker<'a> {
    pub fn new(mode: Mode<'a>, barred: &'a Barred, numbers: &'a Numbers) -> Self {
        Self { mode, barred, spots: Vec::new(), numbers, earlier: FxHashMap::default() }
    }

    pub fn add(&mut self, spot: Spot) -> SpotId {
        let key = (spot.line.file.clone(), spot.line.number, discriminant(&spot.kind));
        let ordinal = *self.earlier.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        let mut numbers = self.numbers.0.lock().unwrap_or_else(PoisonError::into_inner);
        let next = SpotId(numbers.len() as u32);
        let id = *numbers.entry((key, ordinal)).or_insert(next);
        self.spots.push((id, spot));
        id
    }
}

/// The spots of one variant's build.
#[derive(Default)]
pub struct Spots {
    by_id: Vec<Option<Spot>>,
    functions: BTreeSet<Arc<str>>,
}

impl Spots {
    pub fn get(&self, id: SpotId) -> Option<&Spot> {
        self.by_id.get(id.index())?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (SpotId, &Spot)> {
        (0..).map(SpotId).zip(&self.by_id).filter_map(|(id, spot)| Some((id, spot.as_ref()?)))
    }

    /// Whether a spot calls a function whose own spots are traced.
    pub fn calls_own(&self, spot: &Spot) -> bool {
        matches!(&spot.kind, Kind::Call(name, Callee::ByName) if self.functions.contains(&**name))
    }
}

impl Extend<(SpotId, Spot)> for Spots {
    fn extend<I: IntoIterator<Item = (SpotId, Spot)>>(&mut self, spots: I) {
        for (id, spot) in spots {
            self.by_id.resize(self.by_id.len().max(id.index() + 1), None);
            self.functions.insert(spot.line.function.clone());
            self.by_id[id.index()] = Some(spot);
        }
    }
}
