//! Splits a run between machines.

use crate::load::Way;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

/// Each shard takes at least this many pieces of a sweep, from all over it, since some regions
/// (negative or subnormal floats, say) cost far more than others.
const SWEEP_PIECES: u64 = 32;

/// One of several equal parts of a run, written `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1 to `of`.
    pub number: u32,
    pub of: u32,
}

impl Shard {
    /// Whether this shard takes the piece at `place`, when pieces are dealt out in turn.
    pub fn takes(self, place: u64) -> bool {
        place % u64::from(self.of) + 1 == u64::from(self.number)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(number, of)| number.trim().parse().ok().zip(of.trim().parse().ok()));
        match numbers {
            Some((number, of)) if (1..=of).contains(&number) && of <= 10_000 => {
                Ok(Self { number, of })
            }
            _ => Err("write K/N, such as 2/8, with K from 1 to N and N at most 10000"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

/// Cuts ranges of cases into pieces, deals them out in turn, and keeps one shard's.
pub(super) struct Dealer {
    shard: Shard,
    dealt: u64,
}

impl Dealer {
    pub fn new(shard: Option<Shard>) -> Self {
        Self { shard: shard.unwrap_or(Shard { number: 1, of: 1 }), dealt: 0 }
    }

    /// Whether this shard takes the next thing that cannot be cut.
    pub fn takes_next(&mut self) -> bool {
        self.dealt += 1;
        self.shard.takes(self.dealt - 1)
    }

    /// This shard's pieces of `cases`, none longer than `most`.
    pub fn deal(&mut self, cases: Range<u64>, most: u64, way: Way) -> Vec<Range<u64>> {
        let (len, shards) = (cases.end - cases.start, u64::from(self.shard.of));
        let least = if way == Way::Listed || shards == 1 { shards } else { shards * SWEEP_PIECES };
        let pieces = len.div_ceil(most).max(least).next_multiple_of(shards).min(len);
        let (short, longer) = (len / pieces, len % pieces);
        let edge = |piece: u64| cases.start + piece * short + piece.min(longer);
        let own = (0..pieces)
            .filter(|_| self.takes_next())
            .map(|piece| edge(piece)..edge(piece + 1))
            .collect();
        // The next range's longer pieces go to the shards that had none of this one's.
        self.dealt += longer;
        own
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_cover_every_case_once_and_evenly() {
        for (len, most, way) in
            [(1, 10, Way::Listed), (197, 50, Way::Listed), (1 << 32, 1 << 25, Way::Counted)]
        {
            for of in [1, 2, 3, 8] {
                let deal =
                    |number| Dealer::new(Some(Shard { number, of })).deal(5..5 + len, most, way);
                let shares: Vec<u64> = (1..=of)
                    .map(|number| deal(number).iter().map(|r| r.end - r.start).sum())
                    .collect();
                let (least, greatest) =
                    (shares.iter().min().unwrap(), shares.iter().max().unwrap());
                assert!(greatest - least <= 1 + greatest / 20, "{shares:?}");

                let mut all: Vec<_> = (1..=of).flat_map(deal).collect();
                all.sort_by_key(|piece| piece.start);
                assert!(all.iter().all(|piece| (1..=most).contains(&(piece.end - piece.start))));
                assert!(all.windows(2).all(|pair| pair[0].end == pair[1].start));
                assert_eq!(all[0].start..all[all.len() - 1].end, 5..5 + len);
            }
        }
    }
}
