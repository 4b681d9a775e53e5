//! Finds the spots at which two traces begin to differ, and tells them from the many that only
//! pass a difference on.
//!
//! A difference is followed from an operand to its operator, and through variables by its pair of
//! values. That can lose the thread, and then lists a spot too many. An experiment removes those.

use super::align::{Pairing, align};
use super::file::{Class, Event, Trace};
use crate::explain::source::{Callee, Kind, Operand, Spot, SpotId, Spots};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// A trace, with the spots of the build that left it.
#[derive(Clone, Copy)]
pub struct Traced<'a> {
    pub trace: &'a Trace,
    pub spots: &'a Spots,
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub spot: SpotId,
    /// The place of its first differing event in each trace.
    pub at: [usize; 2],
    /// Where its value came from, if that is a spot that only one side reached.
    pub branch: [Option<SpotId>; 2],
    /// The spots at which to hand over the other side's values, to undo it.
    pub handles: BTreeSet<SpotId>,
    /// The spots whose values differed because of it.
    pub reaches: FxHashSet<SpotId>,
    /// For how many events a difference that follows from it lived on, at most. A harmless one soon dies.
    pub span: usize,
    /// Whether such a difference was given to a library function, as to `printf`.
    pub leaves: bool,
}

pub struct Comparison {
    /// In the order in which they first differed.
    pub origins: Vec<Origin>,
    /// The places up to which the traces were compared.
    pub ends: [usize; 2],
}

/// A value that differs because of the origin with this number.
#[derive(Clone, Copy)]
struct Taint {
    origin: u32,
    /// The place in the first trace at which the origin gave the value that led to this one.
    born: u32,
    /// No spot since the origin can have taken another value.
    is_fresh: bool,
}

const UNUSED: Taint = Taint { origin: 0, born: 0, is_fresh: false };

/// How many pairs of values are remembered. A newer one takes the place of an older.
const PAIRS: usize = 1 << 20;

/// A branch follows from a difference that is at most so many events old.
const RECENT: usize = 6;

/// How many events that only one side had are remembered, and for how long.
const STRAYS: usize = 64;

/// `handed` are the spots at which the second side was handed the first's values.
pub fn compare(sides: [Traced; 2], spots: usize, handed: &BTreeSet<SpotId>) -> Comparison {
    let mut search = Search {
        sides,
        is_handed: (0..spots as u32).map(|spot| handed.contains(&SpotId(spot))).collect(),
        origins: Vec::new(),
        origin_of: vec![None; spots],
        latest: vec![None; spots],
        pairs: vec![(0, UNUSED); PAIRS],
        singles: [0, 1].map(|_| vec![(0, UNUSED); 1 << 16]),
        last: None,
        last_key: (0, 0),
        place: 0,
        strays: Default::default(),
    };
    let ends = align(sides.map(|side| &*side.trace.events), spots, |pairing| match pairing {
        Pairing::Both(at) => search.pair(at),
        Pairing::Only { side, place } => search.stray(side, place),
    });
    let is_parted = (0..2).any(|side| ends[side] < sides[side].trace.events.len());
    if let Some(taint) = search.recent().filter(|_| is_parted) {
        let origin = &mut search.origins[taint.origin as usize];
        origin.span = origin.span.max(sides[0].trace.events.len() - taint.born as usize);
    }
    Comparison { origins: search.origins, ends }
}

#[derive(Clone, Copy)]
struct Stray {
    event: Event,
    /// How many pairs had been seen.
    time: usize,
    /// The difference that led one side here, or that went into its value.
    taint: Option<Taint>,
}

struct Search<'a> {
    sides: [Traced<'a>; 2],
    is_handed: Vec<bool>,
    origins: Vec<Origin>,
    origin_of: Vec<Option<u32>>,
    /// For each spot, whether its latest values differed.
    latest: Vec<Option<Taint>>,
    pairs: Vec<(u64, Taint)>,
    /// Each side's values that differed, for events that the other side has nothing to pair with.
    singles: [Vec<(u64, Taint)>; 2],
    /// The latest difference, and its time.
    last: Option<(usize, Taint)>,
    /// That time, and the key of its values.
    last_key: (usize, u64),
    /// How many pairs have been seen.
    place: usize,
    strays: [std::collections::VecDeque<Stray>; 2],
}

/// A value keeps its key through a conversion that keeps its low half.
fn key([left, right]: [Event; 2]) -> u64 {
    let shift = if left.bits as u32 == right.bits as u32 { 32 } else { 0 };
    let both = left.bits >> shift << 32 | (right.bits >> shift) & 0xffff_ffff;
    (both ^ both >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1
}

fn single_place(event: Event) -> usize {
    (event.bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize
}

/// A small number equals some other by chance too often.
fn is_telling(event: Event) -> bool {
    event.bits > 0xffff
}

impl Search<'_> {
    fn recent(&self) -> Option<Taint> {
        self.last.filter(|(time, _)| self.place - time <= RECENT).map(|(_, taint)| taint)
    }

    fn stray(&mut self, side: usize, place: usize) {
        let event = self.sides[side].trace.events[place];
        let is_own_code =
            self.sides[1 - side].spots.get(event.spot()).is_none_or(|it| it.is_conditional);
        let (known, by_value) = self.singles[side][single_place(event)];
        let by_value = (known == event.bits && is_telling(event)).then_some(by_value);
        let by_operand =
            self.sides[side].spots.get(event.spot()).and_then(|spot| self.of_operands(spot));
        let by_inputs = by_value.or(by_operand);
        self.latest[event.spot().index()] = by_inputs;
        if let Some(taint) = by_inputs {
            self.singles[side][single_place(event)] = (event.bits, taint);
        }
        let taint = by_inputs.or(self.recent().filter(|_| !is_own_code));
        if self.strays[side].len() == STRAYS {
            self.strays[side].pop_front();
        }
        self.strays[side].push_back(Stray { event, time: self.place, taint });
    }

    fn pair(&mut self, at: [usize; 2]) {
        let events = [self.sides[0].trace.events[at[0]], self.sides[1].trace.events[at[1]]];
        let id = events[0].spot();
        self.place += 1;
        if events[0].has_value_of(events[1]) && events[0].size() != 0 {
            self.latest[id.index()] = None;
            return;
        }
        let Some(spot) = self.sides[0].spots.get(id) else { return };
        if events[0].class() == Class::Mark {
            if let Some(taint) = self.of_operands(spot) {
                self.origins[taint.origin as usize].leaves |= spot.text.contains("print");
            }
            return;
        }
        let (inherited, branch) = self.source(spot, events);
        let Taint { origin, born, is_fresh: is_first } = inherited.unwrap_or_else(|| Taint {
            origin: self.origin(id, at, branch),
            born: at[0] as u32,
            is_fresh: true,
        });
        let own = &mut self.origins[origin as usize];
        own.span = own.span.max(at[0].saturating_sub(born as usize));
        own.reaches.insert(id);
        if is_first && !spot.is_read_only {
            own.handles.insert(id);
        }
        // A difference that outlives a handed value shows that the spot could not take it.
        let is_fresh = is_first && (spot.is_read_only || self.is_handed[id.index()]);
        let (taint, key) = (Taint { origin, born, is_fresh }, key(events));
        self.latest[id.index()] = Some(taint);
        self.pairs[(key >> 44) as usize] = (key, taint);
        for (singles, event) in self.singles.iter_mut().zip(events) {
            singles[single_place(event)] = (event.bits, taint);
        }
        (self.last, self.last_key) = (Some((self.place, taint)), (self.place, key));
    }

    /// The oldest difference among the operands.
    fn of_operands(&self, spot: &Spot) -> Option<Taint> {
        let taint = |operand: &Operand| match operand {
            // It was handed the other side's value, so this spot got equal ones.
            Operand::Spot(id) if self.is_handed[id.index()] => None,
            Operand::Spot(id) => self.latest[id.index()],
            _ => None,
        };
        spot.operands.iter().filter_map(taint).min_by_key(|taint| taint.born)
    }

    /// The difference that explains this one, or else the spots of one side alone that do.
    fn source(&self, spot: &Spot, events: [Event; 2]) -> (Option<Taint>, [Option<SpotId>; 2]) {
        let is_same_char =
            events[0].class() == Class::Char && events[0].bits as u8 == events[1].bits as u8;
        if is_same_char {
            return (None, [None; 2]);
        }
        let key = key(events);
        let (known, taint) = self.pairs[(key >> 44) as usize];
        let may_be_chance = spot.kind == Kind::Memory && !events.into_iter().any(is_telling);
        let by_value = (known == key && !may_be_chance).then_some(taint);
        // No name tells whose function a pointer or a closure is, but the project's own has just
        // given these very values.
        let is_returned = matches!(spot.kind, Kind::Call(_, Callee::ByName | Callee::Foreign))
            && self.last_key == (self.place - 1, key);
        let is_own_call = is_returned || self.sides[0].spots.calls_own(spot);
        let passes_on = is_own_call || matches!(spot.kind, Kind::Variable | Kind::Memory);
        let is_seen = |operand: &Operand| *operand != Operand::Untraced;
        let inherited = match passes_on {
            true => by_value.or_else(|| self.of_operands(spot)),
            false if spot.operands.iter().all(is_seen) => self.of_operands(spot),
            false => self.of_operands(spot).or(by_value),
        };
        if inherited.is_some() {
            return (inherited, [None; 2]);
        }
        let strays = [0, 1].map(|side| {
            let gave_it = |stray: &&Stray| {
                let is_operand = spot.operands.contains(&Operand::Spot(stray.event.spot()));
                let is_same =
                    stray.event.bits == events[side].bits && stray.event.class() != Class::Mark;
                let is_telling = spot.kind != Kind::Memory || is_telling(events[side]);
                let is_last = self.place - stray.time == 1
                    && (is_own_call || stray.event.class() == Class::Mark);
                self.place - stray.time <= STRAYS
                    && (is_operand || passes_on && (is_same && is_telling || is_last))
            };
            self.strays[side].iter().rev().find(gave_it)
        });
        let inherited = strays.iter().flatten().find_map(|stray| stray.taint);
        let inherited = inherited.map(|taint| Taint { is_fresh: false, ..taint });
        let mut givers = strays.map(|stray| stray.map(|it| it.event.spot()));
        for _ in 0..STRAYS {
            let Some(earlier) = self.earlier_givers(givers) else { break };
            givers = earlier.map(Some);
        }
        (inherited, givers)
    }

    /// Two lines, each of one side alone, only pass a difference on if they read unequal values of
    /// one variable. Gives the spots on earlier such lines that those values came from.
    fn earlier_givers(&self, givers: [Option<SpotId>; 2]) -> Option<[SpotId; 2]> {
        let givers = [givers[0]?, givers[1]?];
        let [left, right] = [0, 1].map(|side| {
            let spots = self.sides[side].spots;
            let line = spots.get(givers[side]).map(|it| &it.line);
            let all = self.strays[side].iter().rev().map(|it| it.event);
            let all = all.skip_while(|it| it.spot() != givers[side]);
            let all = Vec::from_iter(all.filter_map(|it| Some((it, spots.get(it.spot())?))));
            let count = all.iter().take_while(|(_, spot)| Some(&spot.line) == line).count();
            let (own, before) = all.split_at(count);
            let reads =
                own.iter().filter(|(it, spot)| spot.kind == Kind::Variable && is_telling(*it));
            Vec::from_iter(reads.filter_map(|(read, spot)| {
                let (giver, _) = before.iter().find(|(it, _)| it.bits == read.bits)?;
                Some((&spot.text, *giver))
            }))
        });
        left.iter().find_map(|(name, own)| {
            let (_, other) = right.iter().find(|(other, _)| other == name)?;
            (own.bits != other.bits).then_some([own.spot(), other.spot()])
        })
    }

    fn origin(&mut self, spot: SpotId, at: [usize; 2], branch: [Option<SpotId>; 2]) -> u32 {
        *self.origin_of[spot.index()].get_or_insert_with(|| {
            let (handles, reaches) = Default::default();
            self.origins.push(Origin {
                spot,
                at,
                branch,
                handles,
                reaches,
                span: 0,
                leaves: false,
            });
            self.origins.len() as u32 - 1
        })
    }
}
