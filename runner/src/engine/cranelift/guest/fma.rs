//! Fused multiply-add in integers, for `f32` and `f64` alike, rounded once, to nearest even.
//!
//! A NaN operand comes back quiet, the first of them where there are several, as on x86.

use super::emit::Emit;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I64, I128};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};

/// Where a significand's top bit is put. A product then has 125 or 126 bits, which leaves an
/// `i128` room for a carry and a sign, and ends in at least 20 zeros. So bits are lost in aligning
/// only where the sum cannot cancel, and there one sticky bit stands for them.
const TOP: i64 = 62;

#[derive(Clone, Copy)]
struct Format {
    float: Type,
    fraction_bits: i64,
    bias: i64,
}

/// `significand * 2^exponent`, negated where `sign`, which is 0 or 1, says so.
#[derive(Clone, Copy)]
struct Number {
    sign: Value,
    significand: Value,
    exponent: Value,
}

pub fn fma(e: &mut Emit, params: &[Value]) -> Value {
    let (a, b, c) = (params[0], params[1], params[2]);
    let format = match e.builder.func.dfg.value_type(a) {
        F32 => Format { float: F32, fraction_bits: 23, bias: 127 },
        float => Format { float, fraction_bits: 52, bias: 1023 },
    };
    for &x in params {
        let (is_nan, quiet) = (e.ins().fcmp(FloatCC::Unordered, x, x), e.ins().fadd(x, x));
        e.return_if(is_nan, &[quiet]);
    }

    // With a zero or an infinity among the operands, plain arithmetic rounds only once.
    let product = e.ins().fmul(a, b);
    let plain = e.ins().fadd(product, c);
    for x in [a, b] {
        let twice = e.ins().fadd(x, x);
        let zero_or_infinite = e.ins().fcmp(FloatCC::Equal, x, twice);
        e.return_if(zero_or_infinite, &[plain]);
    }
    let size = format.size(e, c);
    let infinite = e.ins().icmp_imm_u(IntCC::Equal, size, format.infinity());
    e.return_if(infinite, &[c]);
    let zero = e.ins().icmp_imm_u(IntCC::Equal, size, 0);
    e.return_if(zero, &[product]);

    let [a, b, c] = [a, b, c].map(|x| format.unpack(e, x));
    let product = Number {
        sign: e.ins().bxor(a.sign, b.sign),
        significand: e.ins().imul(a.significand, b.significand),
        exponent: e.ins().iadd(a.exponent, b.exponent),
    };
    let addend = Number {
        sign: c.sign,
        significand: e.ins().ishl_imm_u(c.significand, TOP),
        exponent: e.plus(c.exponent, -TOP),
    };
    let exponent = e.ins().smax(product.exponent, addend.exponent);
    let [product, addend] = [product, addend].map(|number| {
        let by = e.ins().isub(exponent, number.exponent);
        let aligned = shift_sticky(e, number.significand, by);
        negate_if(e, number.sign, aligned)
    });
    let sum = e.ins().iadd(product, addend);

    let (low, high) = e.ins().isplit(sum);
    let any = e.ins().bor(low, high);
    let cancelled = e.ins().icmp_imm_u(IntCC::Equal, any, 0);
    let positive_zero = format.float(e, any);
    e.return_if(cancelled, &[positive_zero]);
    let sign = e.ins().ushr_imm_u(high, 63);
    let significand = negate_if(e, sign, sum);
    format.pack(e, Number { sign, significand, exponent })
}

impl Format {
    fn sign_bit(self) -> i64 {
        i64::from(self.float.bits()) - 1
    }

    fn infinity(self) -> i64 {
        (2 * self.bias + 1) << self.fraction_bits
    }

    fn bits(self, e: &mut Emit, x: Value) -> Value {
        let bits = e.ins().bitcast(self.float.as_int(), MemFlagsData::new(), x);
        if self.float == F32 { e.ins().uextend(I64, bits) } else { bits }
    }

    fn float(self, e: &mut Emit, bits: Value) -> Value {
        let bits = if self.float == F32 { e.ins().ireduce(F32.as_int(), bits) } else { bits };
        e.ins().bitcast(self.float, MemFlagsData::new(), bits)
    }

    /// The bits without the sign.
    fn size(self, e: &mut Emit, x: Value) -> Value {
        let size = e.ins().fabs(x);
        self.bits(e, size)
    }

    /// Takes a finite float apart. It must not be zero.
    fn unpack(self, e: &mut Emit, x: Value) -> Number {
        let (bits, size, one) = (self.bits(e, x), self.size(e, x), e.word(1));
        let biased = e.ins().ushr_imm_u(size, self.fraction_bits);
        let biased = e.ins().umax(biased, one);
        // Taking away all but 1 of the exponent field leaves a normal number's hidden bit.
        let excess = e.plus(biased, -1);
        let excess = e.ins().ishl_imm_u(excess, self.fraction_bits);
        let significand = e.ins().isub(size, excess);
        let zeros = e.ins().clz(significand);
        let shift = e.plus(zeros, TOP - 63);
        let significand = e.ins().ishl(significand, shift);
        let exponent = e.ins().isub(biased, shift);
        Number {
            sign: e.ins().ushr_imm_u(bits, self.sign_bit()),
            significand: e.ins().uextend(I128, significand),
            exponent: e.plus(exponent, -self.bias - self.fraction_bits),
        }
    }

    /// Rounds a number that is not zero.
    fn pack(self, e: &mut Emit, number: Number) -> Value {
        let zeros = e.ins().clz(number.significand);
        let zeros = e.ins().ireduce(I64, zeros);
        let normal = e.ins().ishl(number.significand, zeros);
        // The exponent field less 1, which the hidden bit makes up. A subnormal's is negative.
        let field = e.ins().isub(number.exponent, zeros);
        let field = e.plus(field, 127 + self.bias - 1);
        let zero = e.word(0);
        let clamped = e.ins().smax(field, zero);
        let lost = e.ins().isub(clamped, field);

        // Keep two bits more than the result has: the half, and whether anything lies below it.
        let by = e.plus(lost, 127 - self.fraction_bits - 2);
        let kept = shift_sticky(e, normal, by);
        let kept = e.ins().ireduce(I64, kept);
        let odd = e.ins().ushr_imm_u(kept, 2);
        let odd = e.ins().band_imm_u(odd, 1);
        let rounded = e.ins().iadd(kept, odd);
        let rounded = e.plus(rounded, 1);
        let rounded = e.ins().ushr_imm_u(rounded, 2);

        let size = e.ins().ishl_imm_u(clamped, self.fraction_bits);
        let size = e.ins().iadd(size, rounded);
        let infinity = e.word(self.infinity() as u64);
        let size = e.ins().umin(size, infinity);
        let sign = e.ins().ishl_imm_u(number.sign, self.sign_bit());
        let bits = e.ins().bor(size, sign);
        self.float(e, bits)
    }
}

/// `x >> by` for any `by`, with the lowest bit set if a set bit was lost.
fn shift_sticky(e: &mut Emit, x: Value, by: Value) -> Value {
    let most = e.word(127);
    let by = e.ins().umin(by, most);
    let shifted = e.ins().ushr(x, by);
    let back = e.ins().ishl(shifted, by);
    let inexact = e.ins().icmp(IntCC::NotEqual, back, x);
    let sticky = e.ins().uextend(I128, inexact);
    e.ins().bor(shifted, sticky)
}

fn negate_if(e: &mut Emit, condition: Value, x: Value) -> Value {
    let negated = e.ins().ineg(x);
    e.ins().select(condition, negated, x)
}
