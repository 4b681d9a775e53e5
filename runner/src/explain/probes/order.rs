//! Tells whether a value differs because of the order of its bytes. That two targets have opposite
//! orders proves nothing: the values must show it, or the source must lay one type over another.

use super::diagnosis::{Diagnosis, Scene};
use super::memory::words;
use crate::explain::source::{Line, Spot};
use crate::explain::trace::{Class, Event, Origin};
use crate::model::CauseKind;
use regex::Regex;
use std::sync::LazyLock;

/// How many events around a read are searched for the rest of its word.
const NEAR: usize = 256;

/// How many of the lines that ran last are searched for the one that took a word apart.
const LAST_LINES: usize = 4;

/// What copies the bytes of one type into another.
static COPIES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"mem(cpy|move)|fread|transmute|bit_cast|_ne_bytes|NativeEndian|\*\s*\([^()]*\*[^()]*\)\s*[(&]|ptr::|_unaligned";
    Regex::new(pattern).expect("valid")
});

/// What lets the bytes of a variable be read as another type.
static OVERLAYS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\bunion\b|\*\s*\)\s*&|Pointer\(&|reinterpret_cast<[^>]*>\(\s*&|transmute|bit_cast|mem(cpy|move)[^;]*,\s*&";
    Regex::new(pattern).expect("valid")
});

/// What may hand the bytes of a variable on.
static VIEWS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bunion\b|\bunsafe\b|reinterpret_cast|\*\s*\)\s*[(&\w]|[(,]\s*&|sizeof")
        .expect("valid")
});

/// The lowest first.
fn bytes(event: Event) -> Vec<u8> {
    let is_number = !matches!(event.class(), Class::Mark | Class::LongDouble);
    event.bits.to_le_bytes()[..if is_number { event.size().min(8) as usize } else { 0 }].into()
}

impl Scene<'_, '_> {
    /// The two traces from an origin on, the little-endian first, if their orders are opposite.
    fn by_order(&self, origin: &Origin) -> Option<[&[Event]; 2]> {
        let [little, big] = [false, true].map(|is_big| {
            let at = (0..2).find(|&at| self.target(at).arch().is_big_endian() == Some(is_big))?;
            Some(&self.traced[at].trace.events[origin.at[at]..])
        });
        Some([little?, big?])
    }

    /// Whether the two values have the same bytes, or the spot's next values are the same in reverse.
    pub fn is_reordered(&self, origin: &Origin) -> bool {
        let Some(onward) = self.by_order(origin) else { return false };
        let [mut little, mut big] = onward.map(|events| bytes(events[0]));
        little.sort_unstable();
        big.sort_unstable();
        let [forward, backward] = onward.map(|events| {
            let own = events.iter().take(NEAR).filter(|it| it.spot() == origin.spot);
            Vec::from_iter(own.take(8).map(|it| bytes(*it)))
        });
        let is_mirrored = |count| forward[..count].iter().eq(backward[..count].iter().rev());
        little.len() > 1 && little == big
            || (2..=forward.len().min(backward.len())).any(is_mirrored)
    }

    /// The two values, if they lie at one distance from the two ends of a word that was just seen.
    pub fn pieces(&self, origin: &Origin) -> Option<[Vec<u8>; 2]> {
        let [little, big] = self.by_order(origin)?.map(|events| bytes(events[0]));
        let has_them = |word: &Event| {
            let word = bytes(*word);
            let mut pairs = word.chunks(little.len()).zip(word.rchunks(little.len()));
            word.len() > little.len() && pairs.any(|pair| pair == (&little, &big))
        };
        let mut earlier = self.traced[0].trace.events[..origin.at[0]].iter().rev().take(NEAR);
        (!little.is_empty() && earlier.any(has_them)).then_some([little, big])
    }

    /// Names the byte order, if that is why a read differs.
    pub fn name_order(&self, origin: &Origin, spot: &Spot, diagnosis: &mut Diagnosis) {
        let Some([onward, _]) = self.by_order(origin) else { return };
        let set_up = self.set_up(spot, |text| COPIES.is_match(text) || VIEWS.is_match(text));
        let is_overlaid =
            onward[0].size() <= 2 && set_up.as_ref().is_some_and(|it| OVERLAYS.is_match(&it.1));
        let variable = words(&spot.text).next();
        let mut near = self.before(origin).take(NEAR).chain([spot]);
        let has_fields = near.any(|it| it.has_bit_field && words(&it.text).next() == variable);
        let (line, is_first) = match set_up {
            Some((line, text)) => (Some(line), COPIES.is_match(&text)),
            None => (self.handing_over(origin, spot), true),
        };
        // A small number beside a zero looks like the two ends of a word too often.
        let is_telling = |pieces: [Vec<u8>; 2]| {
            line.is_some() || pieces.iter().all(|piece| piece.iter().any(|&byte| byte != 0))
        };
        if is_overlaid
            || has_fields
            || self.is_reordered(origin)
            || self.pieces(origin).is_some_and(is_telling)
        {
            diagnosis.kind = CauseKind::ByteOrder;
            let at = if is_first { 0 } else { diagnosis.sites.len() };
            diagnosis.sites.splice(at..at, line.map(Into::into));
        }
    }

    /// The line that copied a word just before a read, or gave it to the function that reads it.
    fn handing_over(&self, origin: &Origin, spot: &Spot) -> Option<Line> {
        let text = |line: &Line| {
            let text =
                self.lab.source(&line.file).into_iter().take(line.number as usize).next_back();
            text.unwrap_or_default()
        };
        let mut lines = Vec::from_iter(self.before(origin).take(NEAR).map(|it| &it.line));
        lines.dedup();
        let is_own = |line: &&&Line| line.function == spot.line.function;
        let mut last = lines.iter().take_while(is_own).take(LAST_LINES);
        if let Some(line) = last.find(|line| COPIES.is_match(&text(line))) {
            return Some((*line).clone());
        }
        let outside = *lines.iter().find(|line| !is_own(line))?;
        // A call whose arguments are all addresses leaves no event on its own line.
        let calls = |line: &Line| words(&text(line)).any(|word| *word == *spot.line.function);
        let onward = (0..LAST_LINES as u32).map(|by| outside.number + by);
        let call = onward.map(|number| Line { number, ..outside.clone() }).find(calls);
        Some(call.unwrap_or_else(|| outside.clone())).filter(|line| VIEWS.is_match(&text(line)))
    }
}
