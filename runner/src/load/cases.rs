//! A test's cases, which are made on demand since there may be billions.
//!
//! They come in a fixed order: those written out, the cross product with its last input varying
//! fastest, and the random ones. Any of them can be had without making those before it.

use crate::lang::{Type, operands};
use crate::model::Expected;
use rand::{Rng, TryRng};
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

/// Every pattern of a 32-bit input, which takes about a minute to run.
pub const MAX_SWEPT: u64 = 1 << 32;

/// Each of these is compiled several times over, so that this many take minutes.
pub const MAX_LISTED: u64 = 1 << 20;

/// All of one byte is still worth compiling case by case; all of two is not.
const LISTED_PRODUCT_OF_ALL: u64 = 256;

/// A larger `random` is a sweep.
const LISTED_RANDOM: u64 = 65_536;

#[derive(Clone, Debug)]
pub struct Cases {
    inputs: Vec<Type>,
    written: Vec<Written>,
    product: Option<Vec<Axis>>,
    product_len: u64,
    random: u64,
    seed: u64,
}

/// One operand for each input, and the result if it is written too.
pub type Written = (Vec<u128>, Option<Expected>);

/// The values that one input takes in a cross product.
#[derive(Clone, Debug)]
pub(super) enum Axis {
    All(Type),
    Values(Arc<[u128]>),
}

/// Neighbouring cases that run in the same way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub range: Range<u64>,
    pub way: Way,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// On every arm, case by case.
    Listed,
    /// A sweep in which every input is `all`. The operands are the bit fields of the case's place
    /// in its part, each [`Type::bits`] wide, with the last input lowest.
    Counted,
    /// Any other sweep.
    Drawn,
}

impl Axis {
    fn len(&self) -> u64 {
        match self {
            Self::All(ty) => 1u64.checked_shl(ty.bits()).unwrap_or(u64::MAX),
            Self::Values(values) => values.len() as u64,
        }
    }

    fn get(&self, place: u64) -> u128 {
        match self {
            Self::All(_) => place.into(),
            Self::Values(values) => values[place as usize],
        }
    }
}

impl Cases {
    /// Cases that are all written out.
    pub fn listed(inputs: Vec<Type>, written: Vec<Written>) -> Self {
        Self { inputs, written, product: None, product_len: 0, random: 0, seed: 0 }
    }

    /// Adds a cross product and `random` cases that depend on `name` alone. The error names the
    /// limit that this would pass.
    pub(super) fn extend(
        mut self,
        product: Option<Vec<Axis>>,
        random: u64,
        name: &str,
    ) -> Result<Self, String> {
        let len = |axes: &Vec<Axis>| axes.iter().map(Axis::len).fold(1, u64::saturating_mul);
        self.product_len = product.as_ref().map_or(0, len);
        self.product = product;
        self.random = random;
        let digest = blake3::hash(name.as_bytes());
        self.seed = u64::from_le_bytes(std::array::from_fn(|place| digest.as_bytes()[place]));

        let total = |listed: bool| {
            let runs = self.runs().into_iter().filter(|&(_, way)| (way == Way::Listed) == listed);
            runs.map(|(len, _)| len).fold(0, u64::saturating_add)
        };
        if total(false) > MAX_SWEPT {
            Err(format!(
                "this test sweeps more than the limit of {MAX_SWEPT} (2^32) cases: \
                 `random` takes a sample of a larger space"
            ))
        } else if total(true) > MAX_LISTED {
            Err(format!(
                "this test lists more than the limit of {MAX_LISTED} cases: \
                 use shorter lists, or sweep with `all` or `random`"
            ))
        } else {
            Ok(self)
        }
    }

    pub fn len(&self) -> u64 {
        self.written.len() as u64 + self.product_len + self.random
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The result that the set gives for a case.
    pub fn written(&self, index: u64) -> Option<&Expected> {
        self.written.get(usize::try_from(index).ok()?)?.1.as_ref()
    }

    /// Covers every case once, in order. No part is empty.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts: Vec<Part> = Vec::new();
        for (len, way) in self.runs().into_iter().filter(|&(len, _)| len > 0) {
            let start = parts.last().map_or(0, |part| part.range.end);
            match parts.last_mut() {
                Some(last) if last.way == way => last.range.end += len,
                _ => parts.push(Part { range: start..start + len, way }),
            }
        }
        parts
    }

    /// The length and the way of the written cases, the product and the random cases.
    fn runs(&self) -> [(u64, Way); 3] {
        let axes = self.product.as_deref().unwrap_or_default();
        let product = match axes.iter().filter(|axis| matches!(axis, Axis::All(_))).count() {
            0 => Way::Listed,
            _ if self.product_len <= LISTED_PRODUCT_OF_ALL => Way::Listed,
            all if all == axes.len() => Way::Counted,
            _ => Way::Drawn,
        };
        let random = if self.random > LISTED_RANDOM { Way::Drawn } else { Way::Listed };
        [
            (self.written.len() as u64, Way::Listed),
            (self.product_len, product),
            (self.random, random),
        ]
    }

    /// Appends the operands of these cases, row after row.
    ///
    /// # Panics
    /// If the range passes the last case.
    pub fn fill(&self, range: Range<u64>, out: &mut Vec<u128>) {
        assert!(range.end <= self.len(), "cases {range:?} of {}", self.len());
        out.reserve(range.end.saturating_sub(range.start) as usize * self.inputs.len());
        let mut first = 0;
        let [written, product, random] = self.runs().map(|(len, _)| {
            let own = |index: u64| index.saturating_sub(first).min(len);
            let own = own(range.start)..own(range.end);
            first += len;
            own
        });
        written.for_each(|index| out.extend(&self.written[index as usize].0));
        fill_product(self.product.as_deref().unwrap_or_default(), product, out);
        random.for_each(|index| self.draw(index, out));
    }

    /// Whether some case may have these operands. Random cases are not searched.
    pub(super) fn may_hold(&self, row: &[u128]) -> bool {
        let on_axis = |(axis, operand): (&Axis, &u128)| match axis {
            Axis::All(_) => true,
            Axis::Values(values) => values.contains(operand),
        };
        self.random > 0
            || self.product.as_ref().is_some_and(|axes| axes.iter().zip(row).all(on_axis))
            || self.written.iter().any(|(operands, _)| operands == row)
    }

    /// One operand in sixteen is the one before it or a neighbour of that, since comparisons,
    /// differences and quotients are hardest there, and independent draws would never meet.
    fn draw(&self, index: u64, out: &mut Vec<u128>) {
        let mut rng = SplitMix(SplitMix(self.seed ^ index).next_u64());
        let mut previous: Option<(Type, u128)> = None;
        for &ty in &self.inputs {
            let echo = previous.filter(|p| p.0 == ty).map(|p| (p.1, rng.next_u32() % 64));
            let operand = match echo {
                Some((bits, 0 | 1)) => bits,
                Some((bits, 2)) => bits.wrapping_add(1) & ty.mask(),
                Some((bits, 3)) => bits.wrapping_sub(1) & ty.mask(),
                _ => operands::hard_value(ty, &mut rng),
            };
            out.push(operand);
            previous = Some((ty, operand));
        }
    }
}

/// Fills a column at a time, so that there is no division for each row.
fn fill_product(axes: &[Axis], range: Range<u64>, out: &mut Vec<u128>) {
    if range.is_empty() {
        return;
    }
    let base = out.len();
    out.resize(base + (range.end - range.start) as usize * axes.len(), 0);
    let mut period = 1;
    for (column, axis) in axes.iter().enumerate().rev() {
        let len = axis.len();
        let (mut place, mut left) = (range.start / period % len, period - range.start % period);
        for row in out[base..].chunks_exact_mut(axes.len()) {
            row[column] = axis.get(place);
            left -= 1;
            if left == 0 {
                (place, left) = (if place + 1 == len { 0 } else { place + 1 }, period);
            }
        }
        period *= len;
    }
}

/// SplitMix64, with its published constants. Its state is one word, so each row can have its own.
struct SplitMix(u64);

impl TryRng for SplitMix {
    type Error = Infallible;

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Ok(mixed ^ mixed >> 31)
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.next_u64() >> 32) as u32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(cases: &Cases, range: Range<u64>) -> Vec<u128> {
        let mut out = Vec::new();
        cases.fill(range, &mut out);
        out
    }

    fn pairs(axes: [Axis; 2], random: u64, name: &str) -> Result<Cases, String> {
        let written = Cases::listed(vec![Type::U8; 2], vec![(vec![9, 9], None)]);
        written.extend(Some(axes.into()), random, name)
    }

    fn values(values: &[u128]) -> Axis {
        Axis::Values(values.into())
    }

    #[test]
    fn written_cases_come_first_and_the_last_input_varies_fastest() {
        let cases = pairs([values(&[1, 2]), values(&[3, 4, 5])], 0, "").unwrap();
        assert_eq!(rows(&cases, 0..7), [9, 9, 1, 3, 1, 4, 1, 5, 2, 3, 2, 4, 2, 5]);
    }

    #[test]
    fn any_range_gives_the_rows_of_the_whole() {
        let cases = pairs([values(&[1, 2, 7]), values(&[3, 4, 5, 6])], 20, "test").unwrap();
        let whole = rows(&cases, 0..cases.len());
        for start in 0..=cases.len() {
            for end in start..=cases.len() {
                assert_eq!(rows(&cases, start..end), whole[2 * start as usize..2 * end as usize]);
            }
        }
    }

    #[test]
    fn random_rows_depend_on_the_name_and_not_on_the_cases_before_them() {
        let draw = |first: &[u128], name| {
            let cases = pairs([values(first), values(&[0])], 50, name).unwrap();
            rows(&cases, cases.len() - 50..cases.len())
        };
        assert_eq!(draw(&[1], "one"), draw(&[1, 2, 3], "one"));
        assert_ne!(draw(&[1], "one"), draw(&[1], "two"));
    }

    #[test]
    fn large_products_of_all_and_large_random_counts_are_sweeps() {
        let all = || Axis::All(Type::U8);
        let ways = |axes, random| -> Vec<_> {
            let parts = pairs(axes, random, "").unwrap().parts();
            parts.into_iter().map(|part| (part.range.end, part.way)).collect()
        };
        assert_eq!(ways([all(), values(&[1])], 65_536), [(65_793, Way::Listed)]);
        assert_eq!(ways([all(), values(&[1, 2])], 0), [(1, Way::Listed), (513, Way::Drawn)]);
        let three = [(1, Way::Listed), (65_537, Way::Counted), (131_074, Way::Drawn)];
        assert_eq!(ways([all(), all()], 65_537), three);
    }

    #[test]
    fn a_counted_row_is_the_bit_fields_of_its_place() {
        let cases = pairs([Axis::All(Type::U16), Axis::All(Type::U16)], 0, "").unwrap();
        assert_eq!(rows(&cases, 1 + 0xabcd_ffff..3 + 0xabcd_ffff), [0xabcd, 0xffff, 0xabce, 0]);
    }

    #[test]
    fn a_sweep_past_the_limit_is_refused() {
        assert!(pairs([Axis::All(Type::U32), values(&[1])], 0, "").is_ok());
        assert!(pairs([Axis::All(Type::U32), values(&[1, 2])], 0, "").is_err());
        assert!(pairs([Axis::All(Type::U128), Axis::All(Type::F64)], u64::MAX, "").is_err());
    }
}
