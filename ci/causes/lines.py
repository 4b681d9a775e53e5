"""The lines of which generated programs are made: for each language and cause, the pairs of targets on which it shows,
the unportable lines, and harmless lines that look like them.

Every line changes `h`. It may read `k` (32 random bits), `d` (a multiple of 1/256 below 256), `zero`, `text`, and `on`,
which is 0 at first and 1 from some call on. A line whose cause is not the program's must be harmless on every pair.
"""
from collections import namedtuple

Cause = namedtuple("Cause", "pairs guilty harmless")

ARM, BIG, RISCV, MUSL = "x86_64,aarch64", "x86_64,s390x", "x86_64,riscv64", "x86_64,x86_64-musl"
X87, NARROW = "x86_64,i686", "x86_64,armv7"

C = {
    "fma": Cause([ARM, ARM, BIG, RISCV], [
        "h += bits(d * (on ? 0.1 : 0.5) + 0.3);",
        "{ double area = d * (on ? 1.7 : 2.0); h ^= bits(area - 100.0); }",
    ], [
        "h += bits(d * 0.5 + 0.25);",
        "h += bits(fma(d, 0.1, 0.3));",
        "{ volatile double area = d * 1.75; h ^= bits(area - 100.0); }",
        "h += (uint64_t)(d * 0.1 + 1000.3 > 0.0);",
    ]),
    "libm": Cause([MUSL], ["h += bits(cbrt(on ? d + 1.0 : 8.0));", "h ^= bits(tan(on * d));"], [
        "h += bits(floor(d + 0.5));",
        "h += (uint64_t)(cbrt(d + 1.0) > 0.5);",
        "h ^= bits(ldexp(d, on));",
    ]),
    "libc": Cause([MUSL], [
        "{ uint32_t v[] = {k | 1, on ? k & ~1u : k | 1, 3, k | 1, 0}; qsort(v, 5, 4, by_half); h += v[2] + 3u * v[3]; }",
        "h += on ? (uint64_t)rand() : k;",
    ], [
        "{ uint32_t v[] = {k | 64, 9, 3, 20, 0}; qsort(v, 5, 4, by_half); h += v[2] + 3u * v[4]; }",
        "h += (uint64_t)abs((int)(k & 0xffff) - 500);",
    ]),
    "nan-bits": Cause([ARM, RISCV], ["h += bits(zero / (on ? zero : 1.0));", "h ^= bits(sqrt(on ? -d - 1.0 : 4.0) + 1.0);"], [
        "{ double q = zero / (on ? zero : 1.0); h += bits(q != q ? 7.0 : q); }",
        "h += (uint64_t)(isnan(zero / (on ? zero : 1.0)) != 0);",
    ]),
    "signed-zero": Cause([ARM], ["h += bits(fmax(zero, on ? -zero : zero)) ^ bits(fmin(zero, on ? -zero : zero)) >> 1;"], [
        "h += bits(fabs(fmax(zero, on ? -zero : zero)));",
        "h += bits(fmin(d, 100.0));",
    ]),
    "conversion": Cause([ARM, BIG, RISCV], [
        "h += (uint32_t)(int32_t)(d + on * 1e12);",
        "{ uint32_t level = on ? -d - 2.0 : d; h += level; }",
    ], [
        "h += (uint32_t)(int32_t)fmin(d + on * 1e12, 2e9);",
        "{ int32_t level = on ? -d - 2.0 : d; h += (uint32_t)level; }",
    ]),
    "char-sign": Cause([ARM, BIG, RISCV], [
        "h += (uint64_t)text[0] * 3;",
        "{ char c = (char)((k & 0x7f) | on << 7); h ^= (uint64_t)(c >> 1); }",
    ], [
        "h += (uint64_t)(unsigned char)text[0] * 3;",
        "{ int c = text[0]; h ^= (uint64_t)(c & 0xff); }",
        "{ int c = text[0]; if (c < 0) c += 256; h += (uint64_t)c; }",
    ]),
    "byte-order": Cause([BIG], [
        "{ uint32_t word = on ? k : 0; unsigned char b[4]; memcpy(b, &word, 4); h += b[0]; }",
        "{ union { uint32_t all; uint16_t half[2]; } u = {on ? k : 0}; h ^= u.half[1]; }",
    ], [
        "{ unsigned char b[4]; memcpy(b, &k, 4); h += b[0] + b[1] + b[2] + b[3]; }",
        "{ unsigned char b[2] = {k, k >> 8}; h += b[0] | b[1] << 8; }",
    ]),
    "width": Cause([NARROW, X87], ["h += (unsigned long)k * (on ? 40503u : 1u);", "h ^= on ? sizeof(long) : 4;"], [
        "h += (uint64_t)k * (on ? 40503u : 1u);",
        "h += (uint32_t)((unsigned long)k * 40503u);",
    ]),
    "long-double": Cause([ARM, BIG], ["h += bits((double)(((long double)d + 1.0L + on * 1e-19L) / 3 * 3 - d - 1.0L));"], [
        "h += bits((double)((long double)d + 1.0L));",
    ]),
    "excess-precision": Cause([X87], ["h += (uint64_t)((d + (on ? 1e17 : 1.0)) - (on ? 1e17 : 1.0));"], [
        "h += (uint64_t)((d + 1024.0) - 1024.0);",
    ]),
    "shift": Cause([BIG, NARROW], ["h += k << (on ? 32 + (k & 7) : k & 7);", "h ^= (k | 1u << 31) >> (on * 32 + (k & 3));"], [
        "h += k << ((on * 32 + k) & 31);",
        "h += (uint64_t)k << (on * 32 + (k & 7));",
    ]),
    "division": Cause([ARM, "aarch64,riscv64"], ["h += k / (on ? k & 3 : 3);"], ["h += k / (on ? (k & 3) + 1 : 3);", "h += k % (k & 15 | 1);"]),
    "undefined-behaviour": Cause([ARM], ["h += on ? (uint64_t)__builtin_clz(k & 3) : k;", "{ int32_t sum = (int32_t)(k >> 1) + on * 0x7fff0000; h += (uint64_t)(sum / 3); }"], [
        "h += (uint64_t)__builtin_clz(k | 16);",
        "{ int64_t sum = (int64_t)(k >> 1) + on * 0x7fff0000; h += (uint64_t)(sum / 3); }",
    ]),
    "evaluation-order": Cause([ARM], ["h += blend(draw(on), draw(on));"], [
        "h += blend(draw(on), k);",
        "h += blend(bits(d), bits(d + 1.0));",
        "{ uint64_t first = draw(on); h += blend(first, draw(on)); }",
    ]),
    "isa-specific-code": Cause([ARM, RISCV], ["#ifdef __x86_64__\n  h += k >> 3;\n#else\n  h += k >> (3 + on); GUILTY\n#endif"], [
        "#ifdef __x86_64__\n  h += k >> 3;\n#else\n  h += k / 8;\n#endif",
    ]),
}

RUST = {
    "libm": Cause([MUSL], ["h ^= (f64::from(on) * d).tan().to_bits();", "h ^= (f64::from(on) * d / 64.0).sinh().to_bits();"], [
        "h ^= (d + 0.5).floor().to_bits();",
        "h ^= u64::from((d + 1.0).sinh() > 0.5);",
        "h ^= d.mul_add(0.1, 0.3).to_bits();",
    ]),
    "nan-bits": Cause([ARM, RISCV], ["h ^= (zero / f64::from(1 - on)).to_bits();"], [
        "{ let q = zero / f64::from(1 - on); h ^= if q.is_nan() { 7 } else { q.to_bits() }; }",
    ]),
    "signed-zero": Cause([ARM], ["{ let other = zero * (1.0 - 2.0 * f64::from(on)); h ^= zero.max(other).to_bits() ^ zero.min(other).to_bits() >> 1; }"], [
        "h ^= zero.max(-zero).abs().to_bits();",
    ]),
    "conversion": Cause([ARM], ["h ^= unsafe { (d + f64::from(on) * 1e12).to_int_unchecked::<i32>() } as u64;"], [
        "h ^= (d + f64::from(on) * 1e12) as i32 as u64;",
    ]),
    "char-sign": Cause([ARM, BIG], ["h ^= text[0] as std::ffi::c_char as u64;"], [
        "h ^= text[0] as std::ffi::c_char as u8 as u64;",
        "h ^= text[0] as std::ffi::c_char as u64 & 0xff;",
    ]),
    "byte-order": Cause([BIG], ["h ^= u64::from((k * on).to_ne_bytes()[0]);", "h ^= u64::from(u16::from_ne_bytes([text[0] >> 7, 0]));"], [
        "h ^= u64::from(k.to_le_bytes()[0]);",
        "h ^= u64::from(u32::from_ne_bytes(k.to_ne_bytes()));",
    ]),
    "width": Cause([NARROW, X87], ["h ^= (k as usize).wrapping_mul(1 + 40502 * on as usize) as u64;", "h ^= ((h >> (32 - 32 * on)) as usize) as u64 >> 8;"], [
        "h ^= u64::from(k).wrapping_mul(40503);",
        "h ^= u64::from((k as usize).wrapping_mul(40503) as u32);",
    ]),
    "isa-specific-code": Cause([ARM], [
        '#[cfg(target_arch = "x86_64")]\n    { h ^= u64::from(k >> 3); }\n    #[cfg(not(target_arch = "x86_64"))]\n    { h ^= u64::from(k >> (3 + on)); } GUILTY',
        'h ^= u64::from(if cfg!(target_arch = "x86_64") { k } else { k >> on });',
    ], [
        '#[cfg(target_arch = "x86_64")]\n    { h ^= u64::from(k >> 3); }\n    #[cfg(not(target_arch = "x86_64"))]\n    { h ^= u64::from(k / 8); }',
    ]),
}

GO = {
    "fma": Cause([ARM, ARM, BIG], ["h += math.Float64bits(d*[]float64{0.5, 0.1}[on] + 0.3)"], [
        "h += math.Float64bits(float64(d*0.1) + 0.3)",
        "h += math.Float64bits(d*0.5 + 0.25)",
        "h += math.Float64bits(math.FMA(d, 0.1, 0.3))",
    ]),
    "libm": Cause([ARM, BIG], ["h ^= math.Float64bits(math.Exp(float64(on) * d / 16))"], [
        "h ^= math.Float64bits(math.Sqrt(d))",
        "if math.Exp(d/16) > 0.5 { h += 3 }",
    ]),
    "nan-bits": Cause([ARM], ["h ^= math.Float64bits(zero / float64(1-on))"], ["if q := zero / float64(1-on); q == q { h ^= math.Float64bits(q) }"]),
    "conversion": Cause([ARM], ["h += uint64(int32(d + float64(on)*1e12))", "h += uint64(d - float64(on)*300)"], [
        "h += uint64(int32(math.Min(d+float64(on)*1e12, 2e9)))",
        "h += uint64(int64(d - float64(on)*300))",
    ]),
    "byte-order": Cause([BIG], ["{ word := k * on; h += uint64(*(*uint8)(unsafe.Pointer(&word))) }"], [
        "{ b := (*[4]uint8)(unsafe.Pointer(&k)); h += uint64(b[0] ^ b[1] ^ b[2] ^ b[3]) }",
    ]),
    "width": Cause([NARROW, X87], ["h += uint64(uint(k) * uint(1+40502*on))"], ["h += uint64(uint32(uint(k) * 40503))", "h += uint64(k) * 40503"]),
    "isa-specific-code": Cause([ARM], ['if runtime.GOARCH == "arm64" { h += uint64(on) }'], [
        'if runtime.GOARCH == "arm64" { h += uint64(k >> 3) } else { h += uint64(k / 8) }',
    ]),
}

PLAIN = {
    "c": ["h = h * 6364136223846793005u + k;", "h ^= h >> 29;", "if (k & 4) h += k >> 5;", "for (int i = 0; i < 2; i++) h += h << 7;"],
    "rust": ["h = h.wrapping_mul(6364136223846793005);", "h ^= h >> 29;", "if k & 4 != 0 { h ^= u64::from(k >> 5); }"],
    "go": ["h = h*6364136223846793005 + uint64(k)", "h ^= h >> 29", "if k&4 != 0 { h += uint64(k >> 5) }"],
}

CAUSES = {"c": C, "rust": RUST, "go": GO}
