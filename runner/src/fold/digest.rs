//! The digest of a block of a sweep, as the host works it out.
//!
//! It is three sums: of the low words of the values, of their high words, and of the reasons of
//! the failed checks. Each term is a bijective mix of its word and its place, and a reason's term is
//! never zero. So one wrong case changes one term of a sum, and with it that sum, always. The mix
//! spreads each bit over the whole word, so that many wrong cases cancel only by a chance of about
//! 2^-64, however regular they are.

use super::Lanes;
use crate::model::TrapReason;

/// The shifts and odd multipliers of SplitMix64's finaliser (Stafford's "mix 13").
pub const ROUNDS: [(u32, u64); 2] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)];
pub const LAST_SHIFT: u32 = 31;

/// What a row's key adds to that of the row before: 2^64 over the golden ratio, cut to a multiple
/// of 256 so that a key and a status never add up to zero.
pub const KEY_STEP: u64 = 0x9e37_79b9_7f4a_7c00;

/// The number that stands for a failed check. Zero means none failed.
pub fn status(reason: TrapReason) -> u8 {
    let place = TrapReason::OF_EXPRESSIONS.iter().position(|&known| known == reason);
    place.map_or(u8::MAX, |place| place as u8 + 1)
}

/// The reverse of [`status`].
pub fn reason(status: u64) -> Option<TrapReason> {
    TrapReason::OF_EXPRESSIONS.get(usize::try_from(status.checked_sub(1)?).ok()?).copied()
}

/// A bijection that maps only zero to zero.
#[inline(always)]
pub fn mix(word: u64) -> u64 {
    let word = ROUNDS
        .iter()
        .fold(word, |word, &(shift, factor)| (word ^ word >> shift).wrapping_mul(factor));
    word ^ word >> LAST_SHIFT
}

#[inline(always)]
fn term(case: u64, word: u64) -> u64 {
    mix(word.wrapping_add(case.wrapping_mul(KEY_STEP)))
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl",
    "x86_64+avx2+fma"
))]
fn sum(first: u64, words: &[u64]) -> u64 {
    let mut sum = 0u64;
    for (row, &word) in words.iter().enumerate() {
        sum = sum.wrapping_add(term(first + row as u64, word));
    }
    sum
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl",
    "x86_64+avx2+fma"
))]
pub fn count_traps(traps: &[Option<TrapReason>]) -> u64 {
    let mut count = 0u32;
    for trap in traps {
        count += u32::from(trap.is_some());
    }
    count.into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Digest {
    low: u64,
    high: u64,
    reasons: u64,
}

impl Digest {
    /// Of the cases of a test from the one at `first` on.
    pub fn of(first: u64, values: &Lanes, traps: &[Option<TrapReason>]) -> Self {
        // Summing every row and then taking out those that trapped lets the sums use vectors.
        let mut digest =
            Self { low: sum(first, &values.low), high: sum(first, &values.high), reasons: 0 };
        if count_traps(traps) == 0 {
            return digest;
        }
        for (row, reason) in
            traps.iter().enumerate().filter_map(|(row, trap)| Some((row, (*trap)?)))
        {
            let term = |word: &u64| term(first + row as u64, *word);
            digest.low = digest.low.wrapping_sub(term(&values.low[row]));
            digest.high = digest.high.wrapping_sub(values.high.get(row).map_or(0, term));
            digest.reasons = digest.reasons.wrapping_add(term(&status(reason).into()));
        }
        digest
    }

    /// From the first three words that a guest wrote.
    pub fn from_words([low, high, reasons]: [u64; 3]) -> Self {
        Self { low, high, reasons }
    }
}

/// The digest of two stretches together.
impl std::ops::Add for Digest {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            low: self.low.wrapping_add(other.low),
            high: self.high.wrapping_add(other.high),
            reasons: self.reasons.wrapping_add(other.reasons),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(low: Vec<u64>) -> Digest {
        let traps = vec![None; low.len()];
        Digest::of(0, &Lanes { low, high: Vec::new() }, &traps)
    }

    #[test]
    fn the_same_bit_flipped_in_two_cases_does_not_cancel() {
        for fill in [0, 0x7ff8 << 48, u64::MAX] {
            for bit in 0..64 {
                for (first, second) in
                    (0..24).flat_map(|first| (0..first).map(move |second| (first, second)))
                {
                    let mut words = vec![fill; 24];
                    words[first] ^= 1 << bit;
                    words[second] ^= 1 << bit;
                    assert_ne!(of(words), of(vec![fill; 24]));
                }
            }
        }
    }

    #[test]
    fn order_the_high_word_and_the_reason_of_a_trap_all_count() {
        assert_ne!(of(vec![1, 2]), of(vec![2, 1]));
        let one = |high, trap| Digest::of(0, &Lanes { low: vec![0], high: vec![high] }, &[trap]);
        let all = [
            one(0, None),
            one(1 << 63, None),
            one(0, Some(TrapReason::Overflow)),
            one(0, Some(TrapReason::Bounds)),
        ];
        for (place, digest) in all.iter().enumerate() {
            assert!(!all[..place].contains(digest));
        }
    }
}
