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
      - 19, 0xffffffffffffffff, 0.0 => 0x7ff8000000000000

  - name: hardware_nan
    inputs: {a: f64, b: f64}
    expr: (a / b).to_bits()
    cases:
      - 0.0, 0.0
      - f64::INFINITY, f64::INFINITY
    known:
      - targets: [x86_64]
        got: 0xfff8000000000000
        why: The default NaN of x86 is negative; that of the other ISAs is positive.

  - name: sign_operations_keep_a_payload
    inputs: {a: f64}
    expr: (-a).to_bits() ^ a.abs().to_bits().rotate_left(16) ^ a.copysign(-1.0).to_bits().rotate_left(32)
    over: [0x7ff0000000000001, 0xfff0000000000001, 0x7ff8000000000123, 0xffffffffffffffff]

  - name: sign_operations_keep_a_narrow_payload
    inputs: {a: f32}
    expr: (-a).to_bits() ^ a.abs().to_bits().rotate_left(8) ^ a.copysign(-1.0).to_bits().rotate_left(16)
    over: [0x7f800001, 0xff800001, 0x7fc00123, 0xffffffff]
