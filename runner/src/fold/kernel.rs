//! Runs the code of one operator on one case, or on a column of cases.

use super::scalar::Scalar;
use crate::model::TrapReason;
use std::marker::PhantomData;

/// A column of values of one type, each with zeros above its bits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lanes {
    pub low: Vec<u64>,
    /// Empty unless the type has 128 bits.
    pub high: Vec<u64>,
}

impl Lanes {
    pub fn get(&self, row: usize) -> u128 {
        u128::from(self.high.get(row).copied().unwrap_or(0)) << 64 | u128::from(self.low[row])
    }

    pub fn set(&mut self, row: usize, bits: u128) {
        self.low[row] = bits as u64;
        if let Some(high) = self.high.get_mut(row) {
            *high = (bits >> 64) as u64;
        }
    }

    /// Becomes the values that a field of a counter takes, at most 64 bits from `shift` up.
    pub fn count(&mut self, counters: std::ops::Range<u64>, ty: crate::lang::Type, shift: u32) {
        self.resize(ty, (counters.end - counters.start) as usize);
        count(&mut self.low, counters.start, shift, ty.mask() as u64);
    }

    /// Makes room for `rows` values of a type. What the rows hold is left open.
    pub fn resize(&mut self, ty: crate::lang::Type, rows: usize) {
        self.low.resize(rows, 0);
        self.high.resize(if ty.bits() > 64 { rows } else { 0 }, 0);
    }
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl",
    "x86_64+avx2+fma"
))]
fn count(values: &mut [u64], first: u64, shift: u32, mask: u64) {
    for (row, value) in values.iter_mut().enumerate() {
        *value = (first + row as u64) >> shift & mask;
    }
}

/// An operator at fixed types. One that has fewer than three operands ignores the rest.
pub trait Kernel: Send + Sync {
    fn one(&self, operands: [u128; 3]) -> Result<u128, TrapReason>;

    /// Fills a row of `out` for each of `traps`, where a row keeps the first trap that it met.
    /// Says whether any row trapped here.
    fn many(
        &self,
        operands: [&Lanes; 3],
        out: &mut Lanes,
        traps: &mut [Option<TrapReason>],
    ) -> bool;
}

struct Code<F, A, B, R>(F, PhantomData<(A, B, R)>);

/// The third operand has the type of the first.
pub fn ternary<A: Scalar, B: Scalar, R: Scalar>(
    code: impl Fn(A, B, A) -> Result<R, TrapReason> + Send + Sync + 'static,
) -> Box<dyn Kernel> {
    Box::new(Code(code, PhantomData))
}

impl<F, A: Scalar, B: Scalar, R: Scalar> Kernel for Code<F, A, B, R>
where
    F: Fn(A, B, A) -> Result<R, TrapReason> + Send + Sync,
{
    fn one(&self, [a, b, c]: [u128; 3]) -> Result<u128, TrapReason> {
        self.0(A::unpack(a), B::unpack(b), A::unpack(c)).map(R::pack)
    }

    fn many(
        &self,
        [a, b, c]: [&Lanes; 3],
        out: &mut Lanes,
        traps: &mut [Option<TrapReason>],
    ) -> bool {
        // Floats gain the most from wider vectors, and from instructions for rounding and fusing.
        if const { A::TYPE.is_float() } {
            each_row_widely(&self.0, [a, b, c], out, traps)
        } else {
            each_row(&self.0, [a, b, c], out, traps)
        }
    }
}

/// The same code for the best vectors that the processor has. IEEE 754 fixes every result.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl",
    "x86_64+avx2+fma"
))]
fn each_row_widely<F, A: Scalar, B: Scalar, R: Scalar>(
    code: &F,
    operands: [&Lanes; 3],
    out: &mut Lanes,
    traps: &mut [Option<TrapReason>],
) -> bool
where
    F: Fn(A, B, A) -> Result<R, TrapReason>,
{
    each_row(code, operands, out, traps)
}

#[inline(always)]
fn each_row<F, A: Scalar, B: Scalar, R: Scalar>(
    code: &F,
    operands: [&Lanes; 3],
    out: &mut Lanes,
    traps: &mut [Option<TrapReason>],
) -> bool
where
    F: Fn(A, B, A) -> Result<R, TrapReason>,
{
    let [a, b, c] = operands;
    let rows = traps.len();
    let (a, b, c) = (halves::<A>(a, rows), halves::<B>(b, rows), halves::<A>(c, rows));
    out.resize(R::TYPE, rows);
    let (low, high) = (&mut out.low[..rows], &mut out.high[..]);
    let mut trapped = false;
    for row in 0..rows {
        let bits = match code(read(a, row), read(b, row), read(c, row)) {
            Ok(value) => value.pack(),
            Err(reason) => {
                traps[row] = traps[row].or(Some(reason));
                trapped = true;
                0
            }
        };
        low[row] = bits as u64;
        if const { R::TYPE.bits() > 64 } {
            high[row] = (bits >> 64) as u64;
        }
    }
    trapped
}

/// For a narrow type the low half stands in for the high one, which unpacking then drops.
#[inline(always)]
fn halves<S: Scalar>(lanes: &Lanes, rows: usize) -> (&[u64], &[u64]) {
    let high = if const { S::TYPE.bits() > 64 } { &lanes.high } else { &lanes.low };
    (&lanes.low[..rows], &high[..rows])
}

#[inline(always)]
fn read<S: Scalar>((low, high): (&[u64], &[u64]), row: usize) -> S {
    S::unpack(u128::from(high[row]) << 64 | u128::from(low[row]))
}
