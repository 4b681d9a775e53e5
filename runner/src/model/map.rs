//! Where in the space of two operands a test fails, in constant memory.

use crate::lang::{Type, Value};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Counts of cases on a grid of [`SIDE`](Self::SIDE) buckets by as many. Only the buckets that
/// some case fell in take room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureMap {
    cells: FxHashMap<[u8; 2], Tally>,
    /// For each operand, the least and the greatest value met in each bucket.
    spans: [FxHashMap<u8, (Value, Value)>; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub ran: u64,
    pub failed: u64,
}

impl FailureMap {
    pub const SIDE: u32 = 32;

    /// Buckets rise with the value. Zeros, ones, the extremes, the infinities and the NaNs of
    /// each sign share theirs with nothing else.
    pub fn bucket(value: Value) -> usize {
        const HALF: u32 = FailureMap::SIDE / 2;
        let positive = value.ty.mask() >> 1;
        let from_zero = if value.ty.is_float() {
            float_band(value.ty, value.bits & positive)
        } else if value.ty.is_signed() {
            integer_band(value.signed().max(!value.signed()) as u128, positive, HALF)
        } else {
            return integer_band(value.bits, value.ty.mask(), Self::SIDE) as usize;
        };
        (if value.signed() < 0 { HALF - 1 - from_zero } else { HALF + from_zero }) as usize
    }

    pub fn add(&mut self, a: Value, b: Value, failed: bool) {
        let at = [self.widen(0, a), self.widen(1, b)];
        let tally = self.cells.entry(at).or_default();
        tally.ran += 1;
        tally.failed += u64::from(failed);
    }

    /// Adds the cases of another part of the same test.
    pub fn merge(&mut self, other: &Self) {
        for (at, theirs) in &other.cells {
            let tally = self.cells.entry(*at).or_default();
            tally.ran += theirs.ran;
            tally.failed += theirs.failed;
        }
        for (operand, spans) in other.spans.iter().enumerate() {
            for &(least, greatest) in spans.values() {
                self.widen(operand, least);
                self.widen(operand, greatest);
            }
        }
    }

    /// The least and the greatest value of each bucket that operand 0 or 1 reached, in order.
    pub fn axis(&self, operand: usize) -> Vec<(Value, Value)> {
        let mut spans: Vec<_> = self.spans[operand].values().copied().collect();
        spans.sort_by_key(|&(least, _)| rank(least));
        spans
    }

    /// The cases in the buckets of these two values.
    pub fn tally(&self, a: Value, b: Value) -> Tally {
        let at = [a, b].map(|value| Self::bucket(value) as u8);
        self.cells.get(&at).copied().unwrap_or_default()
    }

    fn widen(&mut self, operand: usize, value: Value) -> u8 {
        let bucket = Self::bucket(value) as u8;
        let (least, greatest) = self.spans[operand].entry(bucket).or_insert((value, value));
        *least = std::cmp::min_by_key(*least, value, |&value| rank(value));
        *greatest = std::cmp::max_by_key(*greatest, value, |&value| rank(value));
        bucket
    }
}

/// Orders the values of one type; for floats this is IEEE 754's total order.
fn rank(value: Value) -> u128 {
    let sign = 1 << (value.ty.bits() - 1);
    if value.ty.is_float() && value.bits & sign != 0 {
        !value.bits & value.ty.mask()
    } else if value.ty.is_float() || value.ty.is_signed() {
        value.bits ^ sign
    } else {
        value.bits
    }
}

/// Short magnitudes, where shift counts live, get a band for each length; long ones share.
fn integer_band(magnitude: u128, max: u128, bands: u32) -> u32 {
    let length = |bits: u128| u128::BITS - bits.leading_zeros();
    let exact = bands / 2;
    match length(magnitude) {
        _ if magnitude == max => bands - 1,
        short if short <= exact => short,
        long => exact + 1 + (long - exact - 1) * (bands - exact - 2) / (length(max) - exact),
    }
}

fn float_band(ty: Type, magnitude: u128) -> u32 {
    let fraction = if ty == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS } - 1;
    let infinity = ty.mask() >> 1 >> fraction << fraction;
    let one = infinity >> 1 >> fraction << fraction;
    let power = |exponent: i128| one.wrapping_add_signed(exponent << fraction);
    // Where each band after zero's starts. Conversions to integers change at 2^31 and 2^63.
    let small = [1, 1 << fraction, power(-64), power(-24), power(-8), power(-1), one, one + 1];
    let large = [power(1), power(8), power(31), power(63), infinity - 1, infinity, infinity + 1];
    small.iter().chain(&large).filter(|&&start| start <= magnitude).count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use strum::VariantArray;

    #[test]
    fn buckets_rise_with_the_value_and_stay_on_the_grid() {
        for &ty in Type::VARIANTS {
            let near = |bit: u32| [(1 << bit) - 1, 1 << bit, !(1 << bit), u128::MAX << bit];
            let mut values: Vec<_> = (0..128).flat_map(near).map(|b| Value::new(ty, b)).collect();
            values.sort_by_key(|&value| rank(value));
            let buckets: Vec<_> = values.into_iter().map(FailureMap::bucket).collect();
            assert!(buckets.is_sorted(), "{ty}: {buckets:?}");
            assert_eq!((buckets[0], buckets[buckets.len() - 1]), (0, 31), "{ty}");
        }
    }

    #[test]
    fn special_values_have_buckets_of_their_own() {
        let floats = [0.0, -0.0, 1.0, f64::MAX, f64::MIN, f64::INFINITY, f64::NEG_INFINITY];
        let floats = floats.map(|float| Value::new(Type::F64, float.to_bits().into()));
        let integers = [i64::MIN, -1, 0, 1, i64::MAX].map(|n| Value::new(Type::I64, n as u128));
        for value in floats.into_iter().chain(integers) {
            for bits in [value.bits.wrapping_sub(1), value.bits + 1] {
                let neighbour = FailureMap::bucket(Value::new(value.ty, bits));
                assert_ne!(FailureMap::bucket(value), neighbour, "{value:?}");
            }
        }
    }

    #[test]
    fn merged_parts_equal_the_whole() {
        let [mut whole, mut even, mut odd] = std::array::from_fn(|_| FailureMap::default());
        let byte = |bits| Value::new(Type::I8, bits);
        for bits in 0..256 {
            whole.add(byte(bits), byte(0), bits == 5);
            if bits % 2 == 0 { &mut even } else { &mut odd }.add(byte(bits), byte(0), bits == 5);
        }
        even.merge(&odd);
        assert_eq!(even, whole);
        assert_eq!(whole.tally(byte(4), byte(0)), Tally { ran: 4, failed: 1 });
        assert!(whole.axis(0).contains(&(byte(4), byte(7))));
    }
}
