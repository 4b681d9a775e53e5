//! Rewrites the project's source, in a variant's own copy, so that its expressions can be traced
//! or changed. Every line keeps its number.
//!
//! Dependencies, the bodies of Rust macros and whatever the compiler works out are left alone.

mod c;
mod go;
mod rust;
mod spot;

pub use go::Lister;
pub use spot::{Callee, Kind, Line, Mode, Numbers, Operand, Spot, SpotId, Spots};

use super::side::{Recipe, Side};
use super::subject::{Halt, Step};
use regex::Regex;
use spot::{Barred, Marker};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

/// How often a rewritten build may fail, and be tried again without the lines at fault.
const MOST_REPAIRS: usize = 8;

/// The sources of one variant, read once.
pub struct Sources {
    c: Vec<c::Preprocessed>,
    go: Vec<go::File>,
    barred: Barred,
    pub spots: Spots,
}

impl Sources {
    pub fn read(side: &Side, lister: &Lister) -> Step<Self> {
        let c = side.seen.units.iter().map(|unit| c::Preprocessed::of(unit, side));
        let (c, go) = (c.collect::<Step<_>>()?, lister.files(side)?);
        Ok(Self { c, go, barred: Barred::default(), spots: Spots::default() })
    }

    /// Does `work` with the recipe for `mode`. Lines that the compiler refuses are left as they were.
    pub fn with<T>(
        &mut self,
        side: &mut Side,
        (mode, numbers): (Mode, &Numbers),
        mut work: impl FnMut(&mut Side, Recipe) -> Step<T>,
    ) -> Step<T> {
        let mut repairs = 0..MOST_REPAIRS;
        loop {
            let recipe = self.recipe(side, mode, numbers)?;
            match work(side, recipe) {
                Err(Halt::Unbuilt(said)) if repairs.next().is_some() && self.bar(&said) => {}
                result => return result,
            }
        }
    }

    fn recipe(&mut self, side: &Side, mode: Mode, numbers: &Numbers) -> Step<Recipe> {
        let mut recipe = Recipe::default();
        let new_marker = || Marker::new(mode, &self.barred, numbers);
        for file in &self.c {
            let mut marker = new_marker();
            recipe.units.insert(file.unit.clone(), file.rewrite(&side.root, &mut marker).into());
            self.spots.extend(marker.spots);
        }
        for (number, file) in self.go.iter().enumerate() {
            let mut marker = new_marker();
            let text = file.rewrite(number, side, &mut marker)?;
            recipe.files.insert(file.path.clone(), text.into());
            self.spots.extend(marker.spots);
        }
        if let Mode::Trace(trace) = mode {
            let mut marker = new_marker();
            recipe.files.extend(rust::rewrite(side, trace, &mut marker)?);
            self.spots.extend(marker.spots);
            // The least that inlines what headers expect to be inlined. More only takes longer.
            recipe.c_flags.push("-Og");
        }
        Ok(recipe)
    }

    pub fn barred_lines(&self) -> usize {
        let lines = self.spots.iter().map(|(_, spot)| &spot.line);
        BTreeSet::from_iter(lines.filter(|line| self.barred.has(line))).len()
    }

    /// Bars the lines that a compiler's message names, and tells whether it named any.
    fn bar(&mut self, message: &str) -> bool {
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^(?:\s*--> )?([^:\n]+\.\w+):(\d+)").expect("valid"));
        let files = BTreeSet::from_iter(self.spots.iter().map(|(_, spot)| &*spot.line.file));
        let mut lines = BTreeSet::new();
        for found in PLACE.captures_iter(message) {
            let parts = Path::new(found[1].trim()).components();
            let named = PathBuf::from_iter(parts.filter(|it| matches!(it, Component::Normal(_))));
            let meant = files.iter().filter(|file| named.ends_with(file) || file.ends_with(&named));
            lines.extend(meant.map(|file| (*file, found[2].parse().unwrap_or(0))));
        }
        lines.iter().for_each(|(file, line)| self.barred.add(file, *line));
        !lines.is_empty()
    }
}

/// Replacements in a text. Those at one position apply in the order in which they were made.
#[derive(Default)]
struct Edits(Vec<(Range<usize>, Vec<u8>)>);

impl Edits {
    fn insert(&mut self, at: usize, text: impl Into<Vec<u8>>) {
        self.replace(at..at, text);
    }

    fn replace(&mut self, range: Range<usize>, text: impl Into<Vec<u8>>) {
        self.0.push((range, text.into()));
    }

    /// Takes a turn now for text that is known only later, and gives the key for [`Self::fill`].
    fn reserve(&mut self, at: usize) -> usize {
        self.insert(at, "");
        self.0.len() - 1
    }

    fn fill(&mut self, reserved: usize, text: String) {
        self.0[reserved].1 = text.into();
    }

    fn apply(mut self, text: &[u8]) -> Vec<u8> {
        self.0.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut copied) = (Vec::new(), 0);
        for (range, new) in self.0 {
            edited.extend_from_slice(&text[copied.min(range.start)..range.start]);
            edited.extend(new);
            copied = copied.max(range.end);
        }
        edited.extend_from_slice(&text[copied..]);
        edited
    }
}

/// A recorder's source, with the trace file's name and size filled in. The name is given as
/// numbers, which all three languages read alike whatever its bytes are.
fn recorder(template: &str, trace: &Path) -> String {
    let bytes = trace.as_os_str().as_encoded_bytes().iter().map(u8::to_string);
    template
        .replace("TRACE_PATH", &Vec::from_iter(bytes).join(", "))
        .replace("TRACE_BYTES", &super::trace::FILE_BYTES.to_string())
}
