about: Every NaN reads as one pattern through `bits_of`, though the hardware's own patterns differ.

tests:
  - name: every_nan_has_one_bit_pattern
    inputs: {way: u8, a: f64, b: f64}
    expr: |
      bits_of(
        if way == 0 { a + b }
        else if way == 1 { a - b }
        else if way == 2 { a * b }
        else if way == 3 { a / b }
        else if way == 4 { a % b }
        else if way == 5 { a.sqrt() }
        else if way == 6 { a.mul_add(b, f64::NEG_INFINITY) }
        else if way == 7 { a.minimum(b) }
        else if way == 8 { a.maximum(b) }
        else if way == 9 { a.floor() }
        else if way == 10 { a.ceil() }
        else if way == 11 { a.trunc() }
        else if way == 12 { a.round_ties_even() }
        else if way == 13 { a as f32 as f64 }
        else if way == 14 { -(a / b) }
        else if way == 15 { a.abs() }
        else if way == 16 { a.copysign(b) }
        else if way == 17 { f64::from_bits(a.to_bits() | 1) }
        else if way == 18 { f64::NAN }
        else if way == 19 { f32::from_bits((a.to_bits() >> 32) as u32) as f64 }
        else if way == 20 { let mut held = [a; 2]; held[1] /= b; held[1] }
        else if way == 21 { fn ratio(a: f64, b: f64) -> f64 { a / b } ratio(a, b) }
        else { a }
      )
    cases:
      # Invalid operations.
      - 0, f64::INFINITY, f64::NEG_INFINITY => 0x7ff8000000000000
      - 1, f64::INFINITY, f64::INFINITY => 0x7ff8000000000000
      - 2, 0.0, f64::INFINITY => 0x7ff8000000000000
      - 3, 0.0, 0.0 => 0x7ff8000000000000
      - 3, f64::INFINITY, f64::NEG_INFINITY => 0x7ff8000000000000
      - 4, 1.0, 0.0 => 0x7ff8000000000000
      - 4, f64::INFINITY, 1.0 => 0x7ff8000000000000
      - 5, -1.0, 0.0 => 0x7ff8000000000000
      - 6, 0.0, f64::INFINITY => 0x7ff8000000000000
      - 6, 1.0, f64::INFINITY => 0x7ff8000000000000
      # A NaN operand: negative, signalling, or with a payload.
      - 0, -f64::NAN, 1.0 => 0x7ff8000000000000
      - 1, 1.0, 0x7ff0000000000001 => 0x7ff8000000000000
      - 2, 0xfff8000000000123, 0x7ff8000000000456 => 0x7ff8000000000000
      - 3, 0xfff0000000000001, 0.0 => 0x7ff8000000000000
      - 4, 0xfff8000000000123, 1.0 => 0x7ff8000000000000
      - 5, 0xfff8000000000123, 0.0 => 0x7ff8000000000000
      - 6, 1.0, 0xfff8000000000123 => 0x7ff8000000000000
      - 7, 1.0, 0xfff8000000000123 => 0x7ff8000000000000
      - 8, 0x7ff0000000000001, 1.0 => 0x7ff8000000000000
      - 9, 0xfff0000000000001, 0.0 => 0x7ff8000000000000
      - 10, 0xfff0000000000001, 0.0 => 0x7ff8000000000000
      - 11, 0xfff0000000000001, 0.0 => 0x7ff8000000000000
      - 12, 0xfff0000000000001, 0.0 => 0x7ff8000000000000
      - 13, 0xffffffffffffffff, 0.0 => 0x7ff8000000000000
      # Operations on the bits alone.
      - 14, 0.0, 0.0 => 0x7ff8000000000000
      - 15, 0xfff8000000000123, 0.0 => 0x7ff8000000000000
      - 16, f64::NAN, -1.0 => 0x7ff8000000000000
      - 17, f64::NEG_INFINITY, 0.0 => 0x7ff8000000000000
      - 18, 0.0, 0.0 => 0x7ff8000000000000
      - 22, 0xffffffffffffffff, 0.0 => 0x7ff8000000000000
      # Widened from a signalling f32, stored in an array, and returned from a function.
      - 19, 0xff80000100000000, 0.0 => 0x7ff8000000000000
      - 20, 0.0, 0.0 => 0x7ff8000000000000
      - 21, 0.0, 0.0 => 0x7ff8000000000000

  - name: every_narrow_nan_has_one_bit_pattern
    inputs: {nan: f32, infinity: f32, zero: f32}
    expr: |
      let made = [
        infinity - infinity, infinity + -infinity, zero * infinity, zero / zero, infinity / infinity,
        infinity % 1.0, 1.0 % zero, (-infinity).sqrt(), zero.mul_add(infinity, 1.0),
        infinity.mul_add(1.0, -infinity), nan + 1.0, 1.0 - nan, nan * nan, nan / zero, nan % 1.0, nan.sqrt(),
        zero.mul_add(zero, nan), nan.minimum(zero), zero.maximum(nan), nan.floor(), nan.ceil(), nan.trunc(),
        nan.round_ties_even(), nan as f64 as f32, -nan, nan.abs(), nan.copysign(-1.0),
        f32::from_bits(infinity.to_bits() | 1), f32::NAN, nan,
      ];
      let mut i = 0;
      while i < made.len() - 1 && bits_of(made[i]) == 0x7fc00000 { i += 1; }
      bits_of(made[i])
    cases:
      - 0x7f800001, f32::INFINITY, 0.0 => 0x7fc00000
      - 0xffc00123, f32::INFINITY, -0.0 => 0x7fc00000

  - name: hardware_nan
    inputs: {a: f64, b: f64}
    expr: (a / b).to_bits()
    cases:
      - 0.0, 0.0
      - f64::INFINITY, f64::INFINITY
    known:
      - targets: [x86_64]
        got: 0xfff8000000000000
        why: &x86 The default NaN of x86 is negative; that of the other ISAs is positive.
      - {targets: [x86_64, i686], compiler: c, got: 0xfff8000000000000, why: *x86}
      - {targets: [x86_64], compiler: c-sanitized, got: 0xfff8000000000000, why: *x86}
      - {targets: [x86_64, i686], compiler: clang, got: 0xfff8000000000000, why: *x86}
      - {targets: [x86_64, i686], compiler: go, got: 0xfff8000000000000, why: *x86}
      - {targets: [x86_64, i686], compiler: rust, got: 0xfff8000000000000, why: *x86}
      - targets: [wasm32-wasip1]
        host: x86_64
        compiler: c
        got: 0xfff8000000000000
        why: &wasm WebAssembly leaves the sign of a NaN to the host, and on x86 it is negative.
      - {targets: [wasm32-wasip1], host: x86_64, compiler: clang, got: 0xfff8000000000000, why: *wasm}
      - {targets: [wasm32-wasip1], host: x86_64, compiler: rust, got: 0xfff8000000000000, why: *wasm}

  - name: sign_operations_keep_a_payload
    inputs: {a: f64}
    expr: (-a).to_bits() ^ a.abs().to_bits().rotate_left(16) ^ a.copysign(-1.0).to_bits().rotate_left(32)
    over: [0x7ff0000000000001, 0xfff0000000000001, 0x7ff8000000000123, 0xffffffffffffffff]
    known:
      - targets: [i686]
        compiler: c
        kind: value
        count: 2
        why: &quiet The x87 makes a signalling NaN quiet when it loads one.
      - {targets: [i686], compiler: clang, kind: value, count: 2, why: *quiet}

  - name: sign_operations_keep_a_narrow_payload
    inputs: {a: f32}
    expr: (-a).to_bits() ^ a.abs().to_bits().rotate_left(8) ^ a.copysign(-1.0).to_bits().rotate_left(16)
    over: [0x7f800001, 0xff800001, 0x7fc00123, 0xffffffff]
    known:
      - {targets: [i686], compiler: c, kind: value, count: 2, why: *quiet}
      - {targets: [i686], compiler: clang, kind: value, count: 2, why: *quiet}
