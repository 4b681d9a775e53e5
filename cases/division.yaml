about: Division by a constant, which compilers turn into multiplies and shifts, is still exact.

operands:
  dividends: [0, 6, 100, T::MAX - T::MAX % 7 - 1, T::MAX, "!(1 << T::BITS - 1)", 1 << T::BITS - 1, "!6"]
  # Powers of two, their neighbours, and divisors such as 7 whose multiplier needs a bit more than a word.
  divisors: [1, 2, 3, 5, 7, 10, 14, 64, 127, 1 << T::BITS - 2, (1 << T::BITS - 2) + 1, T::MAX - 1]
  negative: [-1, -2, -3, -7, -64, T::MIN + 1, T::MIN]

tests:
  # The mixed arm makes each divisor a constant.
  - name: quotient
    for: {T: &integers [i8, i16, i32, i64, u8, u16, u32, u64]}
    inputs: {a: T, d: T}
    expr: a / d
    over: &positive {a: dividends, d: divisors}
  - {name: remainder, for: {T: *integers}, inputs: {a: T, d: T}, expr: a % d, over: *positive}

  - name: quotient_by_negative
    for: {T: &signed [i8, i16, i32, i64]}
    inputs: {a: T, d: T}
    expr: a / d
    over: &negative {a: dividends, d: negative}
  - {name: remainder_by_negative, for: {T: *signed}, inputs: {a: T, d: T}, expr: a % d, over: *negative}

  - {name: wide_by_ten, for: {T: [i128, u128]}, inputs: {a: T}, expr: a / 10 ^ a % 10 ^ a / 64}

  - name: every_halfword
    for: {T: [i16, u16]}
    inputs: {a: T}
    expr: (a / 3) ^ (a / 7).rotate_left(3) ^ (a % 10).rotate_left(7) ^ (a / 641).rotate_left(9) ^ (a % 16)
    over: all

  - name: many_words
    for: {T: [i32, u32, i64, u64]}
    inputs: {a: T}
    expr: (a / 3) ^ (a / 7).rotate_left(3) ^ (a % 10).rotate_left(7) ^ (a / 1000000007).rotate_left(9) ^ (a % 16)
    random: 65537

  # Only a power of two has an exact reciprocal.
  - name: float_quotient
    for: {T: [f32, f64]}
    inputs: {a: T, d: T}
    expr: a / d
    over:
      a: [-0.0, T::from_bits(3), 5.0, 49.0, T::MAX]
      d: [1.0, -1.0, 2.0, 0.5, 3.0, 10.0, 49.0, T::MIN_POSITIVE, T::MIN_POSITIVE / 4.0]
