about: Narrow operators are right on every operand, not only at the edges.

tests:
  - {name: add, for: {T: &bytes [i8, u8]}, inputs: {a: T, b: T}, expr: a + b, over: all}
  - {name: sub, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a - b, over: all}
  - {name: mul, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a * b, over: all}
  - {name: div, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a / b, over: all}
  - {name: rem, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a % b, over: all}
  - {name: wrapping_add, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a.wrapping_add(b), over: all}
  - {name: wrapping_sub, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a.wrapping_sub(b), over: all}
  - {name: wrapping_mul, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a.wrapping_mul(b), over: all}
  - {name: saturating_add, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a.saturating_add(b), over: all}
  - {name: saturating_sub, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a.saturating_sub(b), over: all}
  - {name: saturating_mul, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a.saturating_mul(b), over: all}
  - {name: min, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a.min(b), over: all}
  - {name: max, for: {T: *bytes}, inputs: {a: T, b: T}, expr: a.max(b), over: all}

  - {name: shl, for: {T: *bytes}, inputs: {a: T, n: u8}, expr: a << n, over: all}
  - {name: shr, for: {T: *bytes}, inputs: {a: T, n: u8}, expr: a >> n, over: all}
  - {name: wrapping_shl, for: {T: *bytes}, inputs: {a: T, n: u8}, expr: a.wrapping_shl(n), over: all}
  - {name: wrapping_shr, for: {T: *bytes}, inputs: {a: T, n: u8}, expr: a.wrapping_shr(n), over: all}
  - {name: rotate_left, for: {T: *bytes}, inputs: {a: T, n: u8}, expr: a.rotate_left(n), over: all}
  - {name: rotate_right, for: {T: *bytes}, inputs: {a: T, n: u8}, expr: a.rotate_right(n), over: all}

  - {name: count_ones, for: {T: &halfwords [i16, u16]}, inputs: {a: T}, expr: a.count_ones(), over: all}
  - {name: leading_zeros, for: {T: *halfwords}, inputs: {a: T}, expr: a.leading_zeros(), over: all}
  - {name: trailing_zeros, for: {T: *halfwords}, inputs: {a: T}, expr: a.trailing_zeros(), over: all}
  - {name: swap_bytes, for: {T: *halfwords}, inputs: {a: T}, expr: a.swap_bytes(), over: all}
  - {name: reverse_bits, for: {T: *halfwords}, inputs: {a: T}, expr: a.reverse_bits(), over: all}
  - {name: to_f32, for: {T: *halfwords}, inputs: {a: T}, expr: a as f32, over: all}
  - {name: narrow, for: {T: *halfwords, U: *bytes}, inputs: {a: T}, expr: convert::<U>(a), over: all}

  # Every sign and exponent of an f32, with the top seven bits of its fraction.
  - {name: sqrt, inputs: {a: u16}, expr: f32::from_bits((a as u32) << 16).sqrt(), over: all}
  - {name: floor, inputs: {a: u16}, expr: f32::from_bits((a as u32) << 16).floor(), over: all}
  - {name: ceil, inputs: {a: u16}, expr: f32::from_bits((a as u32) << 16).ceil(), over: all}
  - {name: trunc, inputs: {a: u16}, expr: f32::from_bits((a as u32) << 16).trunc(), over: all}
  - {name: round_ties_even, inputs: {a: u16}, expr: f32::from_bits((a as u32) << 16).round_ties_even(), over: all}
  - {name: from_f32, for: {T: [i8, u16, i32, u32, i64, u64]}, inputs: {a: u16}, expr: f32::from_bits((a as u32) << 16) as T, over: all}
