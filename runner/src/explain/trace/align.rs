//! Pairs the events of two traces, as `diff` pairs lines, by their spots alone.

use super::file::Event;
use rustc_hash::FxHashMap;

pub enum Pairing {
    /// Each is the place of an event in its own trace.
    Both([usize; 2]),
    Only {
        side: usize,
        place: usize,
    },
}

/// So many spots in a row must be the same for the traces to be in step again.
const IN_STEP: usize = 8;

/// How far ahead that is sought, at first and then if it is not found.
const REACHES: [usize; 4] = [16, 256, 1 << 13, 1 << 18];

/// How many places may be tried in all. Traces that have parted for good use it up.
const EFFORT: usize = 4 << 20;

/// Stops at the end of either trace, or where they part for good, and gives those places.
pub fn align(traces: [&[Event]; 2], spots: usize, mut each: impl FnMut(Pairing)) -> [usize; 2] {
    let reached = traces.map(|events| {
        let mut reached = vec![false; spots];
        events.iter().for_each(|event| reached[event.spot().index()] = true);
        reached
    });
    let (mut at, mut effort) = ([0, 0], EFFORT);
    while let (Some(left), Some(right)) = (traces[0].get(at[0]), traces[1].get(at[1])) {
        let skips = if left.spot() == right.spot() {
            each(Pairing::Both(at));
            at = [at[0] + 1, at[1] + 1];
            continue;
        } else if !reached[1][left.spot().index()] {
            [1, 0]
        } else if !reached[0][right.spot().index()] {
            [0, 1]
        } else {
            let rest = [&traces[0][at[0]..], &traces[1][at[1]..]];
            let mut reaches = REACHES.into_iter().map_while(|reach| {
                effort = effort.checked_sub(reach)?;
                Some(reach)
            });
            match reaches.find_map(|reach| next_in_step(rest, reach)) {
                Some(skips) => skips,
                None => break,
            }
        };
        for side in 0..2 {
            (at[side]..at[side] + skips[side])
                .for_each(|place| each(Pairing::Only { side, place }));
            at[side] += skips[side];
        }
    }
    at
}

/// The fewest events to skip in each trace, within `reach`, for the two to go on alike.
fn next_in_step(rest: [&[Event]; 2], reach: usize) -> Option<[usize; 2]> {
    let mut firsts = [FxHashMap::default(), FxHashMap::default()];
    for skip in 0..reach {
        for side in 0..2 {
            let Some(from) = rest[side].get(skip..).filter(|from| !from.is_empty()) else {
                continue;
            };
            let run = from.iter().take(IN_STEP);
            let key = run.fold(0u64, |key, event| {
                (key + 1 + u64::from(event.spot().0)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1
            });
            if let Some(&other) = firsts[1 - side].get(&key) {
                return Some(if side == 0 { [skip, other] } else { [other, skip] });
            }
            firsts[side].entry(key).or_insert(skip);
        }
    }
    None
}
