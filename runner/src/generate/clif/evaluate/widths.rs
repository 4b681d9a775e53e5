//! Floats of each width as `f64`s. Rust has no `f16` or `f128`, so those go by their fields.

use super::ones;
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{F16, F32, F64};

/// The bits that the fraction of an `f128` has beyond that of an `f64`.
const MORE_FRACTION: u32 = 112 - 52;

/// How much larger the bias of its exponent is, in the place of that exponent.
const MORE_BIAS: u128 = (16383 - 1023) << 112;

/// The least `f16` above zero, and the bits of its infinity.
const HALF_UNIT: f64 = 1.0 / (1 << 24) as f64;
const HALF_INFINITY: u128 = 0x7c00;

/// The bits of the nearest float of a type, with ties to even. `x` is no NaN.
pub fn from_f64(x: f64, ty: Type) -> u128 {
    let (sign, size) = (u128::from(x.is_sign_negative()) << (ty.bits() - 1), x.abs());
    sign | match ty {
        F32 => (size as f32).to_bits().into(),
        F64 => size.to_bits().into(),
        F16 => {
            // Each exponent has 1,024 numbers, twice as far apart as those before them.
            let units = size / HALF_UNIT;
            let doublings = ((units as u64) >> 10).checked_ilog2().unwrap_or(0);
            let steps = (units / (1u64 << doublings) as f64).round_ties_even().min(4096.0);
            HALF_INFINITY.min((u128::from(doublings) << 10) + steps as u128)
        }
        _ if size == 0.0 => 0,
        _ if size.is_infinite() => 0x7fff << 112,
        _ if size.is_subnormal() => from_f64(size * (1u64 << 52) as f64, ty) - (52 << 112),
        _ => (u128::from(size.to_bits()) << MORE_FRACTION) + MORE_BIAS,
    }
}

/// The number that an `f16` or an `f128` is, if a normal `f64` holds it, or it is a NaN.
pub(super) fn to_f64(bits: u128, ty: Type) -> Option<f64> {
    let (size, infinity) = (bits & ones(ty.bits() - 1), from_f64(f64::INFINITY, ty));
    let number = match ty {
        _ if size > infinity => f64::NAN,
        _ if size == infinity => f64::INFINITY,
        _ if size == 0 => 0.0,
        F16 => {
            let doublings = (size >> 10).saturating_sub(1);
            ((size - (doublings << 10)) << doublings) as f64 * HALF_UNIT
        }
        _ => {
            let near = f64::from_bits((size.checked_sub(MORE_BIAS)? >> MORE_FRACTION) as u64);
            Some(near).filter(|&near| near.is_normal() && from_f64(near, ty) == size)?
        }
    };
    Some(if size == bits { number } else { -number })
}

#[cfg(test)]
mod tests {
    use super::*;
    use cranelift_codegen::ir::types::F128;
    use rustc_apfloat::ieee::{Double, Half, Quad};
    use rustc_apfloat::{Float, FloatConvert};

    #[test]
    fn conversions_agree_with_those_of_llvm() {
        let halves = (0..HALF_INFINITY).map(|bits| to_f64(bits, F16).unwrap());
        let middles = halves.clone().zip(halves.clone().skip(1)).map(|(a, b)| (a + b) / 2.0);
        let ends = [65519.9, 65520.0, 1e300, f64::MAX, f64::INFINITY, f64::MIN_POSITIVE, 5e-324];
        let all = halves.chain(middles).chain(ends);
        for x in all.flat_map(|x| [x, -x, x.next_down(), x.next_up()]) {
            let double = Double::from_bits(x.to_bits().into());
            let (half, quad): (Half, Quad) =
                (double.convert(&mut false).value, double.convert(&mut false).value);
            assert_eq!([F16, F128].map(|ty| from_f64(x, ty)), [half.to_bits(), quad.to_bits()]);
            let back: Double = half.convert(&mut false).value;
            assert_eq!(to_f64(half.to_bits(), F16).unwrap().to_bits() as u128, back.to_bits());
            assert_eq!(to_f64(quad.to_bits(), F128), Some(x).filter(|x| !x.is_subnormal()));
            assert!(to_f64(quad.to_bits() + 1, F128).is_none_or(f64::is_nan));
        }
    }
}
