//! The folder's floats against `rustc_apfloat`, which uses none of the host's arithmetic.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use runner::fold::Folder;
use runner::generate::expr;
use runner::lang::{self, Scope, Type, Value};
use runner::model::{Outcome, TrapReason};
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use strum::VariantArray;

/// Shows `see` the operands and the folder's outcome of seeded cases over `a`, `b` and `c`.
fn cases(text: &str, ty: Type, see: impl Fn([u128; 3], Outcome)) {
    let inputs = ["a", "b", "c"].map(|name| (name.to_owned(), ty));
    let program = lang::parse(text, &Scope { inputs: &inputs, ..Scope::default() }).unwrap();
    let (mut folder, mut rng) = (Folder::new(&program), ChaCha8Rng::seed_from_u64(5));
    for _ in 0..1000 {
        let operands = expr::operands(&program, &mut rng);
        let outcome = folder.claim(&operands).unwrap().computed.unwrap();
        see(operands.try_into().unwrap(), outcome);
    }
}

fn agrees(text: &str, from: Type, to: Type, oracle: impl Fn([u128; 3]) -> u128) {
    cases(text, from, |operands, outcome| {
        let expected = Outcome::value(Value::new(to, oracle(operands)).as_result());
        assert_eq!(outcome, expected, "{text} on {from} {operands:x?}");
    });
}

fn arithmetic<F: Float>(ty: Type) {
    let check = |text, oracle: fn(F, F, F) -> F| {
        agrees(text, ty, ty, |operands| {
            let [a, b, c] = operands.map(F::from_bits);
            oracle(a, b, c).to_bits()
        });
    };
    check("a + b", |a, b, _| (a + b).value);
    check("a - b", |a, b, _| (a - b).value);
    check("a * b", |a, b, _| (a * b).value);
    check("a / b", |a, b, _| (a / b).value);
    check("a % b", |a, b, _| a.c_fmod(b).value);
    check("a.mul_add(b, c)", |a, b, c| a.mul_add(b, c).value);
    check("a.mul_add(b, -(a * b))", |a, b, _| a.mul_add(b, -(a * b).value).value);
    check("a.floor()", |a, _, _| a.round_to_integral(Round::TowardNegative).value);
    check("a.ceil()", |a, _, _| a.round_to_integral(Round::TowardPositive).value);
    check("a.trunc()", |a, _, _| a.round_to_integral(Round::TowardZero).value);
    check("a.round_ties_even()", |a, _, _| a.round_to_integral(Round::NearestTiesToEven).value);
    check("a.minimum(b)", |a, b, _| a.minimum(b));
    check("a.maximum(b)", |a, b, _| a.maximum(b));
}

fn conversions<F: Float>(float: Type) {
    for &integer in Type::VARIANTS.iter().filter(|ty| ty.is_integer()) {
        let truncate = |bits| match (F::from_bits(bits), integer.bits() as usize) {
            (a, width) if integer.is_signed() => a.to_i128(width).map(|value| value as u128),
            (a, width) => a.to_u128(width),
        };
        agrees(&format!("a as {integer}"), float, integer, |[a, ..]| truncate(a).value);
        cases(&format!("convert::<{integer}>(a)"), float, |[a, ..], outcome| {
            let expected = match truncate(a) {
                it if it.status.contains(Status::INVALID_OP) => {
                    Outcome::trap(TrapReason::Conversion)
                }
                it => Outcome::value(it.value & integer.mask()),
            };
            assert_eq!(outcome, expected, "{float} {a:x} to {integer}");
        });
        agrees(&format!("a as {float}"), integer, float, |[a, ..]| match integer.is_signed() {
            true => F::from_i128(Value::new(integer, a).signed()).value.to_bits(),
            false => F::from_u128(a).value.to_bits(),
        });
    }
}

/// apfloat has no square root. The right one has its operand between the squares of the points
/// halfway to its neighbours, and a quad holds those exactly.
fn square_root<F: Float + FloatConvert<rustc_apfloat::ieee::Quad>>(ty: Type) {
    cases("a.sqrt()", ty, |[bits, ..], outcome| {
        let Outcome::Value(root) = outcome else { panic!("{outcome:?}") };
        let (a, root) = (F::from_bits(bits), root.word().unwrap());
        if a.is_nan() || a < F::ZERO {
            assert_eq!(Some(root), ty.canonical_nan());
        } else if a.is_zero() || a.is_infinite() {
            assert_eq!(root, bits);
        } else {
            let wide = |bits| F::from_bits(bits).convert(&mut false).value;
            let [low, high] = [root - 1, root + 1].map(|neighbour| {
                let halfway = (wide(root) + wide(neighbour)).value.scalbn(-1);
                (halfway * halfway).value
            });
            assert!(low < wide(bits) && wide(bits) < high, "{ty} {bits:x}");
        }
    });
}

#[test]
fn float_arithmetic_agrees_with_apfloat() {
    arithmetic::<Single>(Type::F32);
    arithmetic::<Double>(Type::F64);
    square_root::<Single>(Type::F32);
    square_root::<Double>(Type::F64);
}

#[test]
fn float_conversions_agree_with_apfloat() {
    conversions::<Single>(Type::F32);
    conversions::<Double>(Type::F64);
    agrees("a as f32", Type::F64, Type::F32, |[a, ..]| {
        FloatConvert::<Single>::convert(Double::from_bits(a), &mut false).value.to_bits()
    });
    agrees("a as f64", Type::F32, Type::F64, |[a, ..]| {
        FloatConvert::<Double>::convert(Single::from_bits(a), &mut false).value.to_bits()
    });
}
