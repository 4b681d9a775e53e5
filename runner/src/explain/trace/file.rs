//! The file that a traced program maps into its memory, so that even a crash loses nothing.
//!
//! It is an array of slots of 16 bytes, in the target's byte order:
//!
//! 1. A header of 32-bit words: the slot for the next event, the slot at which events must stop,
//!    how many events are still to be passed over, and how many more end the program, unless that is 0.
//! 2. Two words for each spot: the slot of the next value that it is handed, and the end of its
//!    values. A spot whose first word is the greater is not recorded.
//! 3. The values that spots are handed, each in the form of an event.
//! 4. The events: a word with the spot and the type, a word of extra precision, and 64 bits.
//! 5. A last slot for the recorder's own use.

use crate::explain::source::{Kind, SpotId, Spots};
use object::{Endian, Endianness};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// It takes only as much disk as is written, and fits the address space of a 32-bit program.
pub const FILE_BYTES: u32 = 512 << 20;

/// How many events one run records. Two such traces take 512 MiB of the runner's memory.
pub const MOST_EVENTS: u32 = 16 << 20;

const SLOT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    head: u32,
    /// For a `long double`, the top half of the double that is left when `bits` is taken away.
    extra: u32,
    /// An integer is extended to 64 bits by its sign.
    pub bits: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// No value: the program only passed here.
    Mark,
    Signed,
    Unsigned,
    Float,
    /// C's plain `char`.
    Char,
    /// A short array, whose first byte is the lowest.
    Bytes,
    LongDouble,
}

impl Event {
    #[inline(always)]
    pub fn spot(self) -> SpotId {
        SpotId(self.head >> 8)
    }

    pub fn class(self) -> Class {
        use Class::*;
        [Mark, Signed, Unsigned, Float, Char, Bytes, LongDouble, Mark]
            [(self.head as usize >> 5) & 7]
    }

    /// In bytes, or for a `long double` in hexadecimal digits of precision.
    pub fn size(self) -> u32 {
        self.head & 31
    }

    pub fn has_type_of(self, other: Self) -> bool {
        self.head as u8 == other.head as u8
    }

    /// A byte that is signed on one target alone is the same until something widens it.
    #[inline(always)]
    pub fn has_value_of(self, other: Self) -> bool {
        self.bits == other.bits && self.extra == other.extra
            || self.bits as u8 == other.bits as u8 && self.size() == 1 && !self.has_type_of(other)
    }

    pub fn float(self) -> Option<f64> {
        match (self.class(), self.size()) {
            (Class::Float, 4) => Some(f32::from_bits(self.bits as u32).into()),
            (Class::Float | Class::LongDouble, _) => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }

    /// Whether it is an integer of a type whose range a float lies outside.
    pub fn cannot_hold(self, float: f64) -> bool {
        let half = 2f64.powi(8 * self.size() as i32 - 1);
        let range = if self.class() == Class::Unsigned { 0.0..2.0 * half } else { -half..half };
        self.integer().is_some() && !range.contains(&float.trunc())
    }

    pub fn integer(self) -> Option<i128> {
        match self.class() {
            Class::Signed | Class::Char => Some((self.bits as i64).into()),
            Class::Unsigned => Some(self.bits.into()),
            _ => None,
        }
    }
}

impl std::fmt::Display for Event {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.float(), self.integer()) {
            (Some(float), _) if float.is_nan() => write!(f, "the NaN {:#x}", self.bits),
            (Some(float), _) if self.size() == 4 => write!(f, "{:?}", float as f32),
            (Some(float), _) if self.extra << 1 != 0 => {
                write!(f, "{float:?}{:+.3e}", f64::from_bits(u64::from(self.extra) << 32))
            }
            (Some(float), _) => write!(f, "{float:?}"),
            (_, Some(integer)) => write!(f, "{integer}"),
            _ => write!(f, "{:?}", &self.bits.to_le_bytes()[..self.size().min(8) as usize]),
        }
    }
}

/// What a run is to record, and to be handed.
#[derive(Default)]
pub struct Orders<'a> {
    /// How many events to pass over first.
    pub skip: u32,
    /// If given, the program is ended at this many events, recorded or not.
    pub fuel: Option<u32>,
    /// If given, no other spot is recorded.
    pub only: Option<&'a BTreeSet<SpotId>>,
    /// The values of each spot, in the order in which it is reached.
    pub values: BTreeMap<SpotId, &'a [Event]>,
}

pub struct TraceFile {
    pub path: PathBuf,
    pub order: Endianness,
}

impl TraceFile {
    /// Gives the slot of the first event.
    pub fn prepare(&self, spots: usize, orders: &Orders) -> io::Result<u32> {
        let table = 1 + spots.div_ceil(2);
        let (mut words, mut values) = (vec![0; table * SLOT / 4], Vec::new());
        let mut next = table as u32;
        let most = FILE_BYTES / SLOT as u32 - MOST_EVENTS - 1;
        for id in (0..spots as u32).map(SpotId) {
            let handed = orders.values.get(&id).copied().unwrap_or_default();
            let handed = &handed[..handed.len().min((most - next) as usize)];
            let is_muted = orders.only.is_some_and(|only| !only.contains(&id));
            words[4 + 2 * id.index()] = next + u32::from(is_muted);
            next += handed.len() as u32;
            words[5 + 2 * id.index()] = next;
            for event in handed {
                values.extend(
                    [event.head, event.extra].map(|it| self.order.write_u32(it)).as_flattened(),
                );
                values.extend(self.order.write_u64(event.bits));
            }
        }
        words[..4].copy_from_slice(&[
            next,
            next + MOST_EVENTS,
            orders.skip,
            orders.fuel.unwrap_or(0),
        ]);
        let words = words.into_iter().flat_map(|word| self.order.write_u32(word));
        fs::write(&self.path, Vec::from_iter(words.chain(values)))?;
        File::options().write(true).open(&self.path)?.set_len(FILE_BYTES.into())?;
        Ok(next)
    }

    /// Reads the events from slot `first` on, and removes the file.
    pub fn take(&self, first: u32, spots: &Spots) -> io::Result<Trace> {
        let file = File::open(&self.path)?;
        fs::remove_file(&self.path)?;
        let mut end = [0; 4];
        file.read_exact_at(&mut end, 0)?;
        let count = self.order.read_u32(end).saturating_sub(first).min(MOST_EVENTS) as usize;
        let mut trace = Trace {
            events: Vec::with_capacity(count),
            recorded: count as u32,
            is_cut: count == MOST_EVENTS as usize,
        };
        let (mut bytes, is_big) = (vec![0; SLOT << 12], self.order.is_big_endian());
        for start in (0..count).step_by(1 << 12) {
            let bytes = &mut bytes[..SLOT * (count - start).min(1 << 12)];
            file.read_exact_at(bytes, ((first as usize + start) * SLOT) as u64)?;
            for slot in bytes.as_chunks::<SLOT>().0 {
                let event = if is_big {
                    let all = u128::from_be_bytes(*slot);
                    Event { head: (all >> 96) as u32, extra: (all >> 64) as u32, bits: all as u64 }
                } else {
                    let all = u128::from_le_bytes(*slot);
                    Event { head: all as u32, extra: (all >> 32) as u32, bits: (all >> 64) as u64 }
                };
                trace.events.push(event);
            }
        }
        trace.tidy(spots);
        Ok(trace)
    }
}

pub struct Trace {
    pub events: Vec<Event>,
    /// The program went on after the last event that there was room for.
    pub is_cut: bool,
    /// With those that are no longer among `events`.
    pub recorded: u32,
}

impl Trace {
    /// Leaves one mark of the two around a library call, and nothing that the library called back:
    /// no two libraries sort by the same steps. Drops what a wild write may have left, too.
    fn tidy(&mut self, spots: &Spots) {
        let mut open = None;
        self.events.retain(|event| {
            let Some(spot) = spots.get(event.spot()) else { return false };
            match (&spot.kind, open) {
                (Kind::Effect(name), None) if name.starts_with("qsort") => {
                    open = Some(event.spot());
                    false
                }
                (_, Some(call)) if call == event.spot() => open.take().is_some(),
                _ => open.is_none(),
            }
        });
    }

    /// The values that each of `spots` had.
    pub fn values_of(&self, spots: &BTreeSet<SpotId>) -> BTreeMap<SpotId, Vec<Event>> {
        let mut values = vec![None; spots.last().map_or(0, |last| last.index() + 1)];
        spots.iter().for_each(|spot| values[spot.index()] = Some(Vec::new()));
        for event in &self.events {
            if let Some(Some(own)) = values.get_mut(event.spot().index()) {
                own.push(*event);
            }
        }
        (0..).map(SpotId).zip(values).filter_map(|(spot, own)| Some((spot, own?))).collect()
    }

    /// The last event of `spot` before the one at `place`.
    pub fn latest(&self, spot: SpotId, place: usize) -> Option<Event> {
        /// An operand is seldom further from its operator, and one that is skipped is never found.
        const REACH: usize = 1 << 16;
        let earlier = self.events[..place].iter().rev().take(REACH);
        earlier.copied().find(|event| event.spot() == spot)
    }
}
