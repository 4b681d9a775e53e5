//! The file being read, and the mistakes found in it so far.

use crate::lang::Type;
use crate::source::yaml::{self, Text};
use crate::source::{Diagnostics, Source};
use std::fmt::Display;
use std::ops::Range;
use strum::VariantArray;

/// A name is repeated in every report, and in the command that reruns its test.
pub(super) const MAX_NAME_BYTES: usize = 256;

/// The type that each parameter of `for` stands for.
pub(super) type Aliases = [(String, Type)];

/// A function that takes a reader and returns `None` has told it why.
pub(super) struct Reader<'a> {
    pub source: &'a Source,
    pub diagnostics: Diagnostics,
    /// A constant has run into the folder's limit on steps. That is slow, so no other is folded.
    pub has_endless_constant: bool,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, diagnostics: Diagnostics::default(), has_endless_constant: false }
    }

    pub fn fail<T>(&mut self, at: &Text, message: impl Display) -> Option<T> {
        self.fail_in(at, 0..at.len(), message)
    }

    /// `part` counts bytes of the scalar's text.
    pub fn fail_in<T>(&mut self, at: &Text, part: Range<usize>, why: impl Display) -> Option<T> {
        if !self.diagnostics.is_full() {
            self.diagnostics.error(self.source, at.span_of(self.source, part), why);
        }
        None
    }

    /// `part` is a slice of the source's own text.
    pub fn fail_at<T>(&mut self, part: &str, message: impl Display) -> Option<T> {
        let start = part.as_ptr().addr() - self.source.text().as_ptr().addr();
        self.diagnostics.error(self.source, start..start + part.len(), message);
        None
    }

    pub fn require(&mut self, holds: bool, at: &Text, message: impl Display) -> Option<()> {
        if holds { Some(()) } else { self.fail(at, message) }
    }

    /// Reads every item, even after a mistake in one, so that all are reported together.
    pub fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut read: impl FnMut(&mut Self, I) -> Option<T>,
    ) -> Option<Vec<T>> {
        let (mut all, mut whole) = (Vec::new(), true);
        for item in items {
            match read(self, item) {
                Some(one) => all.push(one),
                None if self.diagnostics.is_full() => return None,
                None => whole = false,
            }
        }
        whole.then_some(all)
    }

    /// The one of `choices` that the text spells.
    pub fn choice<T: Copy + Display>(&mut self, what: &str, at: &Text, choices: &[T]) -> Option<T> {
        choose(what, at, choices).map_or_else(|message| self.fail(at, message), Some)
    }

    pub fn ty(&mut self, at: &Text, aliases: &Aliases) -> Option<Type> {
        let alias = aliases.iter().find(|(name, _)| name == at.as_str()).map(|&(_, ty)| ty);
        alias.or_else(|| at.parse().ok()).or_else(|| {
            let names = aliases.iter().map(|(name, _)| name.as_str());
            let types = Type::VARIANTS.iter().map(|&ty| <&str>::from(ty));
            self.fail(at, yaml::unknown("type", at, types.chain(names)))
        })
    }

    pub fn count(&mut self, at: &Text) -> Option<u64> {
        let count = at.replace('_', "").parse().ok();
        count.or_else(|| self.fail(at, format_args!("`{at}` is not a count, such as `1000`")))
    }

    pub fn test_name(&mut self, name: &Text) -> Option<()> {
        let one_line =
            !name.trim().is_empty() && !name.contains('\n') && name.len() <= MAX_NAME_BYTES;
        let why = format_args!("a test's name is one line of 1 to {MAX_NAME_BYTES} bytes");
        self.require(one_line, name, why)
    }

    /// Checks a name that an expression is to use.
    pub fn identifier(&mut self, at: &Text) -> Option<()> {
        let message = format_args!("`{at}` is no name: use letters, digits and `_`");
        self.require(is_identifier(at), at, message)
    }
}

pub(super) fn choose<T: Copy + Display>(what: &str, word: &str, all: &[T]) -> Result<T, String> {
    let names: Vec<String> = all.iter().map(T::to_string).collect();
    let place = names.iter().position(|name| name == word);
    place.map(|at| all[at]).ok_or_else(|| yaml::unknown(what, word, names.iter().map(|n| &**n)))
}

pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Every way to take one choice for each name, the last varying fastest; `None` past `limit`.
pub(super) fn combinations<T: Clone>(choices: &[Vec<T>], limit: usize) -> Option<Vec<Vec<T>>> {
    let count = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let nth = |index: usize| {
        let mut period = count;
        let pick = |own: &Vec<T>| {
            period /= own.len();
            own[index / period % own.len()].clone()
        };
        choices.iter().map(pick).collect()
    };
    (count <= limit && choices.len() <= limit).then(|| (0..count).map(nth).collect())
}

/// Reads a key that may be absent. The outer `None` is a mistake.
pub(super) fn optional<W, T>(
    written: &Option<W>,
    read: impl FnOnce(&W) -> Option<T>,
) -> Option<Option<T>> {
    written.as_ref().map_or(Some(None), |written| read(written).map(Some))
}
