//! Operands that are likely to show a fault: each type's boundary values, and random ones that
//! favour the hard places. Only integer arithmetic and exact casts make them, so every host draws
//! the same.

use super::Type;
use rand::Rng;
use std::sync::LazyLock;
use strum::VariantArray;

/// The bits of a type's boundary values, each once.
pub fn edges(ty: Type) -> &'static [u128] {
    static EDGES: LazyLock<Vec<Vec<u128>>> =
        LazyLock::new(|| Type::VARIANTS.iter().map(|&ty| list_edges(ty)).collect());
    &EDGES[ty as usize]
}

fn list_edges(ty: Type) -> Vec<u128> {
    let all = match Float::of(ty) {
        Some(float) => float.edges(),
        None if ty == Type::Bool => vec![0, 1],
        None => integer_edges(ty),
    };
    let mut seen = rustc_hash::FxHashSet::default();
    all.into_iter().map(|bits| bits & ty.mask()).filter(|&bits| seen.insert(bits)).collect()
}

/// The ends of the range, small numbers, shift counts at the width, and the middle of the word,
/// where a carry crosses between halves and an immediate stops fitting.
fn integer_edges(ty: Type) -> Vec<u128> {
    let width = u128::from(ty.bits());
    let (half, top, max) = (1 << (width / 2), 1 << (width - 1), ty.mask());
    let low = [0, 1, 2, 3, width - 1, width, half / 2, half - 1, half, max / 3, top - 1];
    if ty.is_signed() {
        let negative = [top, top - 1, half / 2 + 1, width, 2, 1].map(u128::wrapping_neg);
        [&negative[..], &low, &[top - 2]].concat()
    } else {
        [&low[..], &[top, top + 1, max - (half - 1), max - 1, max]].concat()
    }
}

/// The bits of a random value. About a quarter are uniform.
pub fn hard_value(ty: Type, rng: &mut impl Rng) -> u128 {
    let mut dice = Dice(rng.next_u64());
    let mut noise = u128::from(rng.next_u64());
    if ty.bits() > 64 {
        noise |= u128::from(rng.next_u64()) << 64;
    }
    let bits = match (dice.roll(16), Float::of(ty)) {
        (0..4, _) => noise,
        (4, _) => edges(ty)[dice.roll(edges(ty).len() as u32) as usize],
        (_, Some(float)) => float.hard(dice, noise),
        (_, None) => hard_integer(ty, dice, noise & ty.mask()),
    };
    bits & ty.mask()
}

/// Several small choices out of one random word.
struct Dice(u64);

impl Dice {
    /// A number below `sides`.
    fn roll(&mut self, sides: u32) -> u32 {
        let product = u128::from(self.0) * u128::from(sides);
        self.0 = product as u64;
        (product >> 64) as u32
    }

    /// `bits`, or a neighbour on either side.
    fn near(&mut self, bits: u128) -> u128 {
        bits.wrapping_add(self.roll(3).into()).wrapping_sub(1)
    }
}

fn hard_integer(ty: Type, mut dice: Dice, noise: u128) -> u128 {
    let place = dice.roll(ty.bits());
    let magnitude = match dice.roll(6) {
        0 => dice.roll(17).into(),
        1 => dice.roll(2 * ty.bits() + 2).into(),
        2 => dice.near(1 << place),
        3 => noise >> place,
        // A run of ones.
        4 => ty.mask() >> place << dice.roll(place + 1),
        // Halfway between two floats of 24 or 53 significant bits, or next to that.
        _ => {
            let precision = if ty.bits() > 53 && dice.roll(2) == 0 { 53 } else { 24 };
            let tie = noise & ((1 << precision) - 1) | 1 << precision | 1;
            let shift = dice.roll(ty.bits().saturating_sub(precision).max(1));
            dice.near(tie << shift)
        }
    };
    let negate = dice.roll(if ty.is_signed() { 2 } else { 8 }) == 0;
    if negate { magnitude.wrapping_neg() } else { magnitude }
}

/// The layout of an IEEE 754 binary format.
#[derive(Clone, Copy)]
struct Float {
    ty: Type,
    fraction_bits: u32,
    bias: u32,
}

impl Float {
    fn of(ty: Type) -> Option<Self> {
        match ty {
            Type::F32 => Some(Self { ty, fraction_bits: 23, bias: 127 }),
            Type::F64 => Some(Self { ty, fraction_bits: 52, bias: 1023 }),
            _ => None,
        }
    }

    fn sign(self) -> u128 {
        1 << (self.ty.bits() - 1)
    }

    fn with_exponent(self, biased: u32) -> u128 {
        u128::from(biased) << self.fraction_bits
    }

    fn power_of_two(self, power: u32) -> u128 {
        self.with_exponent(self.bias + power)
    }

    fn nearest(self, value: f64) -> u128 {
        if self.ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
    }

    fn edges(self) -> Vec<u128> {
        let (normal, one) = (self.with_exponent(1), self.power_of_two(0));
        let infinity = self.with_exponent(2 * self.bias + 1);
        let (quiet_nan, signalling_nan) = (infinity | normal >> 1, infinity | 1);
        let either_sign = [0, 1, self.nearest(0.5), one, infinity - 1, infinity, quiet_nan];
        let positive = [
            normal - 1,
            normal,
            self.nearest(0.1),
            one + 1,
            self.nearest(1.5),
            self.nearest(3.0),
            // From here on, every float is a whole number.
            self.power_of_two(self.fraction_bits),
            self.power_of_two(31),
            self.power_of_two(63),
            signalling_nan,
        ];
        let signed = either_sign.into_iter().flat_map(|bits| [bits, bits | self.sign()]);
        signed.chain(positive).chain([self.nearest(-2.5)]).collect()
    }

    fn hard(self, mut dice: Dice, noise: u128) -> u128 {
        let digits = self.fraction_bits;
        let fraction = noise & ((1 << digits) - 1);
        let (place, top) = (dice.roll(digits), 2 * self.bias + 1);
        let moderate = self.with_exponent(self.bias - digits - 2 + dice.roll(2 * digits + 5));
        let magnitude = match dice.roll(8) {
            // Subnormal.
            0 => fraction >> place,
            1 => {
                let power = self.with_exponent(dice.roll(top + 1));
                dice.near(power)
            }
            // A whole number and a half.
            2 => {
                let tie = (fraction >> place | 1) << place;
                dice.near(self.power_of_two(digits - 1 - place) | tie)
            }
            // The end of an integer type's range.
            3 => {
                let limit = self.power_of_two((8 << dice.roll(5)) - dice.roll(2));
                dice.near(limit)
            }
            4 => self.nearest(f64::from(dice.roll(1030)) / 4.0),
            // Few digits, whose sums, products and narrowings are exact or ties.
            5 => moderate | fraction >> place << place,
            6 => moderate | fraction,
            // About to underflow or overflow, or a NaN with a payload.
            _ => {
                let ends = [1, 2, self.bias / 2, self.bias * 3 / 2 + 1, top - 2, top - 1, top];
                self.with_exponent(ends[dice.roll(ends.len() as u32) as usize]) | fraction
            }
        };
        magnitude ^ (self.sign() * u128::from(dice.roll(2)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;

    fn draw(ty: Type) -> Vec<u128> {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        (0..10_000).map(|_| hard_value(ty, &mut rng)).collect()
    }

    #[test]
    fn every_operand_fits_its_type() {
        for &ty in Type::VARIANTS {
            assert!(draw(ty).iter().chain(edges(ty)).all(|&bits| bits <= ty.mask()), "{ty}");
        }
    }

    #[test]
    fn edges_hold_the_ends_of_each_integer_type() {
        for &ty in Type::VARIANTS.iter().filter(|ty| !ty.is_float()) {
            let ends = [0, 1, ty.mask() / 2, ty.mask() / 2 + 1, ty.mask()];
            assert!(ends.iter().all(|end| edges(ty).contains(end)), "{ty}");
        }
    }

    #[test]
    fn random_floats_favour_the_hard_places() {
        let floats: Vec<f64> = draw(Type::F64).iter().map(|&b| f64::from_bits(b as u64)).collect();
        let count = |is: fn(f64) -> bool| floats.iter().filter(|&&x| is(x)).count();
        assert!(count(f64::is_subnormal) > 500);
        assert!(count(|x| x.fract().abs() == 0.5 && x.abs() > 1e3) > 150);
        assert!(count(|x| x.is_normal() && x.to_bits() << 12 == 0) > 400);
        assert!(count(|x| x.abs() == 9_223_372_036_854_775_808.0) > 20);
        assert!(count(f64::is_nan) > 50);
    }
}
