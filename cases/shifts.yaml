about: Shifts and rotations agree for counts in range, out of range and of another width.

operands:
  words: [1, "!0", 1 << T::BITS - 1 | 6, 0x9e3779b97f4a7c15f39cc0605cedc835u128 as T]
  counts: [0, 1, 7, T::BITS / 2, T::BITS - 1, T::BITS, T::BITS + 1, 2 * T::BITS - 1, 256, u32::MAX]
  # Counts whose low bits alone would be in range.
  odd_counts: [3, 67, 1 << N::BITS / 2 | 1, 1 << N::BITS - 1, "!0"]

tests:
  - {name: shl, for: {T: &integers [i8, i16, i32, i64, i128, u8, u16, u32, u64, u128]}, inputs: {a: T, n: u32}, expr: a << n, over: {a: words, n: counts}}
  - {name: shr, for: {T: *integers}, inputs: {a: T, n: u32}, expr: a >> n, over: {a: words, n: counts}}
  - {name: wrapping_shl, for: {T: *integers}, inputs: {a: T, n: u32}, expr: a.wrapping_shl(n), over: {a: words, n: counts}}
  - {name: wrapping_shr, for: {T: *integers}, inputs: {a: T, n: u32}, expr: a.wrapping_shr(n), over: {a: words, n: counts}}
  - {name: rotate_left, for: {T: *integers}, inputs: {a: T, n: u32}, expr: a.rotate_left(n), over: {a: words, n: counts}}
  - {name: rotate_right, for: {T: *integers}, inputs: {a: T, n: u32}, expr: a.rotate_right(n), over: {a: words, n: counts}}

  - {name: shl_by_other_type, for: &pairs {T: [u8, i16, i32, u64, i128], N: [i8, u16, i64, u128]}, inputs: {a: T, n: N}, expr: a << n, over: {a: [1 << T::BITS - 1 | 6], n: odd_counts}}
  - {name: shr_by_other_type, for: *pairs, inputs: {a: T, n: N}, expr: a >> n, over: {a: [1 << T::BITS - 1 | 6], n: odd_counts}}
  - {name: wrapping_shl_by_other_type, for: *pairs, inputs: {a: T, n: N}, expr: a.wrapping_shl(n), over: {a: [1 << T::BITS - 1 | 6], n: odd_counts}}
  - {name: wrapping_shr_by_other_type, for: *pairs, inputs: {a: T, n: N}, expr: a.wrapping_shr(n), over: {a: [1 << T::BITS - 1 | 6], n: odd_counts}}
  - {name: rotate_left_by_other_type, for: *pairs, inputs: {a: T, n: N}, expr: a.rotate_left(n), over: {a: [1 << T::BITS - 1 | 6], n: odd_counts}}
  - {name: rotate_right_by_other_type, for: *pairs, inputs: {a: T, n: N}, expr: a.rotate_right(n), over: {a: [1 << T::BITS - 1 | 6], n: odd_counts}}
