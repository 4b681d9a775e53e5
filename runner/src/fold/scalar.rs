//! The language's scalar types as Rust's own, with the conversions between them.

use crate::lang::Type;

pub trait Scalar: Copy + PartialOrd + Send + Sync + 'static {
    const TYPE: Type;
    /// Ignores the bits above the type's own.
    fn unpack(bits: u128) -> Self;
    fn pack(self) -> u128;
    /// `self as N`.
    fn cast<N: Number>(self) -> N;
    /// `convert::<N>(self)`.
    fn convert<N: Integer>(self) -> Option<N>;
}

/// A type that `as` can give. Widening to one of three types loses nothing, so a cast rounds once.
pub trait Number: Scalar {
    fn of_signed(value: i128) -> Self;
    fn of_unsigned(value: u128) -> Self;
    fn of_float(value: f64) -> Self;
}

pub trait Integer: Number + TryFrom<i128> + TryFrom<u128> {
    /// The whole numbers that fit. Both ends are zero or a power of two, and so exact.
    const RANGE: std::ops::Range<f64> = {
        let half = Self::TYPE.sign_bit() as f64;
        if Self::TYPE.is_signed() { -half..half } else { 0.0..2.0 * half }
    };
}

impl Scalar for bool {
    const TYPE: Type = Type::Bool;

    #[inline(always)]
    fn unpack(bits: u128) -> Self {
        bits & 1 != 0
    }

    #[inline(always)]
    fn pack(self) -> u128 {
        self.into()
    }

    #[inline(always)]
    fn cast<N: Number>(self) -> N {
        u8::from(self).cast()
    }

    #[inline(always)]
    fn convert<N: Integer>(self) -> Option<N> {
        u8::from(self).convert()
    }
}

macro_rules! number {
    ($rust:ty) => {
        impl Number for $rust {
            #[inline(always)]
            fn of_signed(value: i128) -> Self {
                value as Self
            }

            #[inline(always)]
            fn of_unsigned(value: u128) -> Self {
                value as Self
            }

            #[inline(always)]
            fn of_float(value: f64) -> Self {
                value as Self
            }
        }
    };
}

macro_rules! integers {
    ($wide:ty, $from:ident: $($rust:ty = $ty:ident),*) => {$(
        number!($rust);

        impl Integer for $rust {}

        impl Scalar for $rust {
            const TYPE: Type = Type::$ty;

            #[inline(always)]
            fn unpack(bits: u128) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn pack(self) -> u128 {
                self as u128 & const { Self::TYPE.mask() }
            }

            #[inline(always)]
            fn cast<N: Number>(self) -> N {
                N::$from(self as $wide)
            }

            #[inline(always)]
            fn convert<N: Integer>(self) -> Option<N> {
                N::try_from(self as $wide).ok()
            }
        }
    )*};
}

integers!(i128, of_signed: i8 = I8, i16 = I16, i32 = I32, i64 = I64, i128 = I128);
integers!(u128, of_unsigned: u8 = U8, u16 = U16, u32 = U32, u64 = U64, u128 = U128);

macro_rules! floats {
    ($($rust:ty = $ty:ident),*) => {$(
        number!($rust);

        impl Scalar for $rust {
            const TYPE: Type = Type::$ty;

            #[inline(always)]
            fn unpack(bits: u128) -> Self {
                Self::from_bits(bits as _)
            }

            #[inline(always)]
            fn pack(self) -> u128 {
                self.to_bits().into()
            }

            #[inline(always)]
            fn cast<N: Number>(self) -> N {
                N::of_float(self.into())
            }

            #[inline(always)]
            fn convert<N: Integer>(self) -> Option<N> {
                N::RANGE.contains(&f64::from(self).trunc()).then(|| self.cast())
            }
        }
    )*};
}

floats!(f32 = F32, f64 = F64);

/// The bits of `value`, or the canonical pattern for a NaN.
///
/// The test is on the bits: an optimiser may take one NaN for another and drop a test on floats.
#[inline(always)]
pub fn canonical<S: Scalar>(value: S) -> S {
    match S::TYPE {
        Type::F32 => {
            let bits = value.pack() as u32;
            let nan = bits & !(1 << 31) > f32::INFINITY.to_bits();
            S::unpack(if nan { const { nan_of(Type::F32) as u32 } } else { bits }.into())
        }
        Type::F64 => {
            let bits = value.pack() as u64;
            let nan = bits & !(1 << 63) > f64::INFINITY.to_bits();
            S::unpack(if nan { const { nan_of(Type::F64) as u64 } } else { bits }.into())
        }
        _ => value,
    }
}

const fn nan_of(float: Type) -> u128 {
    float.canonical_nan().expect("a float type")
}
