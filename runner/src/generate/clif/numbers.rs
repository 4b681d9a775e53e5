//! Bit patterns for constants and operands: boundaries, masks, and neighbours of those in use.

use super::evaluate::{from_f64, ones};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

/// Where an integer type or a machine's immediate field ends.
const WIDTHS: [u32; 15] = [4, 5, 7, 8, 11, 12, 15, 16, 20, 24, 31, 32, 63, 64, 127];

/// Beyond these powers of two, conversions saturate or fractions vanish.
const FLOAT_POWERS: [i32; 12] = [7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64];

pub fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(random).expect("there is a choice")
}

pub fn percent(random: &mut ChaCha8Rng, share: u32) -> bool {
    random.random_ratio(share, 100)
}

/// Any value of a type. `near` holds lanes that the program already has.
pub fn any(random: &mut ChaCha8Rng, ty: Type, near: &[u128]) -> u128 {
    let (bits, first) = (ty.lane_bits(), lane(random, ty.lane_type(), near));
    let style = random.random_range(0..8);
    let next = |place: u32| match style {
        _ if place == 0 => first,
        0..3 => first,
        _ => lane(random, ty.lane_type(), near),
    } << (place * bits);
    let whole: u128 = (0..ty.lane_count()).map(next).sum();
    match style {
        // Lanes of all ones or none, at this or another width.
        3 if ty.is_vector() => {
            let width = pick(random, &[bits, bits, 8, 32]);
            (0..ty.bits() / width)
                .filter(|_| random.random())
                .map(|place| ones(width) << (place * width))
                .sum()
        }
        // One number in lanes of another width, which a rule may take for a splat of its own.
        4 if ty.is_vector() => {
            let other = pick(random, &[I8, I16, I32, I64]);
            ones(ty.bits()) / ones(other.bits()) * lane(random, other, near)
        }
        _ => whole,
    }
}

pub fn lane(random: &mut ChaCha8Rng, ty: Type, near: &[u128]) -> u128 {
    let bits = ty.bits();
    let lane = match near.choose(random) {
        Some(&other) if percent(random, 35) => related(random, other, ty),
        _ if ty.is_float() && percent(random, 90) => float(random, ty),
        _ => integer(random, bits),
    };
    lane & ones(bits)
}

fn related(random: &mut ChaCha8Rng, other: u128, ty: Type) -> u128 {
    let bits = ty.bits();
    let count = other as u32 % bits;
    match random.random_range(0..if ty.is_float() { 6 } else { 15 }) {
        0..3 => other,
        3 => other.wrapping_add(1),
        4 => other.wrapping_sub(1),
        5 => other ^ 1 << (bits - 1),
        6 => !other,
        7 => other.wrapping_neg(),
        8 | 9 => u128::from(bits).wrapping_sub(other),
        10 => 1 << count,
        11 => u128::MAX << count,
        12 => ones(bits) >> count,
        13 => (1 << count) - 1,
        _ => other ^ 1 << random.random_range(0..bits),
    }
}

fn integer(random: &mut ChaCha8Rng, bits: u32) -> u128 {
    let place = random.random_range(0..bits);
    let nudge = pick(random, &[0, 0, u128::MAX, u128::MAX, 1]);
    let magnitude = match random.random_range(0..20) {
        0..4 => return pick(random, &[0, 0, 1, u128::MAX]),
        4 | 5 => return (1u128 << (bits - 1)).wrapping_add(nudge),
        6 | 7 => random.random_range(2..=17),
        8 => u128::from(bits).wrapping_add(nudge),
        9 | 10 => (1u128 << place).wrapping_add(nudge),
        11 | 12 => (1u128 << (pick(random, &WIDTHS) % bits)).wrapping_add(nudge),
        13 => ones(random.random_range(1..=bits)) << place,
        // A pattern that repeats, as bit tricks and logical immediates have them.
        14 => {
            let period = pick(random, &[2, 4, 8, 16, 32]);
            let run = ones(random.random_range(1..period)) << random.random_range(0..period)
                & ones(period);
            u128::MAX / ones(period) * run
        }
        // Chunks that are empty, full or anything.
        15 => {
            let width = pick(random, &[8, 16, 32, 64]);
            let chunk = |place: u32| {
                let anything = random.random();
                (pick(random, &[0, u128::MAX, anything]) & ones(width)) << (place * width)
            };
            (0..128 / width).map(chunk).sum()
        }
        16 => random.random::<u128>() & ones(place + 1),
        _ => random.random(),
    };
    if percent(random, 25) { magnitude.wrapping_neg() } else { magnitude }
}

fn float(random: &mut ChaCha8Rng, ty: Type) -> u128 {
    let bits = ty.bits();
    let fraction = match bits {
        16 => 10,
        32 => 23,
        64 => 52,
        _ => 112,
    };
    let infinity = ones(bits - 1) >> fraction << fraction;
    let of = |x: f64| from_f64(x, ty);
    let magnitude = match random.random_range(0..16) {
        0..3 => 0,
        3 | 4 => of(1.0),
        5 => infinity,
        6 => infinity | 1 << (fraction - 1),
        7 => pick(
            random,
            &[1, ones(fraction), 1 << fraction, infinity - 1, infinity + 1, ones(bits - 1)],
        ),
        8..11 => of(f64::from(random.random_range(1..12)) / 2.0),
        11 | 12 => of(2f64.powi(pick(random, &FLOAT_POWERS))) + random.random_range(0..3) - 1,
        13 => of(2f64.powi(pick(random, &FLOAT_POWERS)) + pick(random, &[-1.0, -0.5, 0.5, 1.0])),
        14 => of(pick(random, &[0.5, 1.0])) - 1,
        _ => of(random.random_range(0.0..1000.0)),
    };
    magnitude | u128::from(percent(random, 40)) << (bits - 1)
}

/// A count for shifting lanes of `bits` bits, which may be out of range.
pub fn count(random: &mut ChaCha8Rng, bits: u32, near: &[u128]) -> u128 {
    let within = match (random.random_range(0..10), near.choose(random)) {
        (0 | 1, Some(&other)) => other as u32,
        (2, Some(&other)) => bits.wrapping_sub(other as u32),
        (3, _) => bits - 1,
        (4, _) => pick(random, &[8, 16, 24, 32, 48, 56, 64]),
        (5 | 6, _) => random.random_range(0..5),
        _ => random.random_range(0..bits),
    } % bits;
    let excess = if percent(random, 20) { pick(random, &[1, 1, 2, 3, 4, 8, -1, -2]) } else { 0 };
    (i128::from(within) + excess * i128::from(bits)) as u128
}

/// The indices of a `shuffle`: whole lanes in an order that some machine has an instruction for.
pub fn shuffle(random: &mut ChaCha8Rng) -> [u8; 16] {
    let width: usize = pick(random, &[1, 2, 4, 8]);
    let (lanes, style) = (16 / width, random.random_range(0..12));
    let (shift, side) = (random.random_range(0..2 * lanes), random.random_range(0..2));
    let source = |lane: usize| match style {
        0 => shift,
        1 => lane + shift,
        2 => lane / 2 + lane % 2 * lanes + side * lanes / 2,
        3 => 2 * lane + side,
        4 => lane / 2 * 2 + lane % 2 * lanes + side,
        5 => lane ^ shift,
        6 => lane + random.random_range(0..2) * lanes,
        7 => random.random_range(0..lanes) + side * lanes,
        8 => random.random_range(0..lanes) + (2 * lane / lanes + side) * lanes,
        9 if 2 * lane / lanes == side => {
            random.random_range(0..lanes / 2) + side * lanes / 2 + shift / lanes * lanes
        }
        9 => lane + shift / lanes * lanes,
        _ => random.random_range(0..2 * lanes),
    };
    let sources = Vec::from_iter((0..lanes).map(source));
    let skew = if percent(random, 8) { random.random_range(1..16) } else { 0 };
    let mut indices = std::array::from_fn(|byte| {
        ((sources[byte / width] * width + byte % width + skew) % 32) as u8
    });
    // Nearly such an order, which a careless match takes for it.
    if percent(random, 20) {
        indices[random.random_range(0..16)] = random.random_range(0..32);
    }
    indices
}
