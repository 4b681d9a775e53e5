//! Results that a program puts where nothing compares them, while it prints only a word such as "done".

use crate::workplace::{Seen, Workplace};
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Stderr,
    /// By its name.
    File(String),
    /// The name may be `mktemp`'s, so these are counted.
    Discarded(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stderr => write!(out, "standard error"),
            Self::File(name) => write!(out, "{name}"),
            Self::Discarded(_) => write!(out, "a file that is removed unread"),
        }
    }
}

/// A digest of what went to each place.
#[derive(Debug, Default)]
pub(super) struct Aside(BTreeMap<Place, blake3::Hash>);

impl Aside {
    /// `stderr` is what the line printed there, unless that is compared.
    pub fn of(workplace: &Workplace, seen: &Seen, stderr: &str, files: &[PathBuf]) -> Self {
        let digest = |file: &PathBuf| {
            Some((Place::File(file.file_name()?.display().to_string()), workplace.digest(file)?))
        };
        let mut places = BTreeMap::from_iter(files.iter().filter_map(digest));
        places.extend((0..).map(Place::Discarded).zip(seen.discarded_files()));
        let [_, ranges] = seen.reach().printed;
        let parts = ranges.into_iter().filter_map(|range| {
            stderr.get(range.start as usize..stderr.len().min(range.end as usize))
        });
        // Words may well name the target, as in "using NEON".
        let said = workplace.plain_text(&String::from_iter(parts));
        let words = said.split(|it: char| !it.is_alphanumeric() && !"._-".contains(it));
        let is_number =
            |word: &&str| word.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit());
        let numbers = Vec::from_iter(words.filter(is_number)).join(" ");
        if !numbers.is_empty() {
            places.insert(Place::Stderr, blake3::hash(numbers.as_bytes()));
        }
        Self(places)
    }

    /// Forgets each place to which another run on the same target wrote something else, such as the time.
    pub fn keep_steady(&mut self, again: &Self) {
        self.0.retain(|place, digest| again.0.get(place) == Some(digest));
    }
}

/// Why agreement shows nothing, if two variants have put different things aside.
pub(super) fn difference<'a>(
    variants: impl Iterator<Item = (&'a str, &'a Aside)>,
) -> Option<String> {
    let mut firsts = BTreeMap::new();
    for (target, aside) in variants {
        for (place, digest) in &aside.0 {
            let (first, known) = *firsts.entry(place).or_insert((target, digest));
            if known == digest {
                continue;
            }
            let who = match first == target {
                true => format!("the variants of {target}"),
                false => format!("{first} and {target}"),
            };
            let remedy = match place {
                Place::Stderr => "Write `stderr: true`",
                Place::File(_) => "List that file under `outputs`",
                Place::Discarded(_) => "Have the line print that file",
            };
            return Some(format!(
                "it prints no number, and what it writes to {place} differs between {who} but is not compared. {remedy}. If its ending is its whole result, write `silent: true`"
            ));
        }
    }
    None
}
