about: Pairs and chains of operators keep their meaning when a compiler merges or rewrites them.

operands:
  words: [0, 1, 0x9e3779b97f4a7c15u64 as T, "!(1 << T::BITS - 1)", 1 << T::BITS - 1, "!0"]
  few: [1, 0x9e3779b97f4a7c15u64 as T, 1 << T::BITS - 1]
  counts: [0, 3, T::BITS - 1, T::BITS + 1]
  floats: [0.0, -0.0, 0.1, -3.0, T::MAX, T::INFINITY, T::NAN]

tests:
  # Shapes that some ISA does in one instruction.
  - {name: and_not, for: {T: &widths [u8, i16, i32, u64]}, inputs: &two {a: T, b: T}, expr: a & !b, over: words}
  - {name: or_not, for: {T: *widths}, inputs: *two, expr: a | !b, over: words}
  - {name: xor_not, for: {T: *widths}, inputs: *two, expr: "!(a ^ b)", over: words}
  - {name: not_and, for: {T: *widths}, inputs: *two, expr: "!(a & b)", over: words}
  - {name: scaled_add, for: {T: *widths}, inputs: *two, expr: a.wrapping_add(b << 3).wrapping_add(12), over: words}
  - {name: shifted_sub, for: {T: *widths}, inputs: *two, expr: a.wrapping_sub(b >> 5), over: words}
  - {name: lowest_bit, for: {T: *widths}, inputs: {a: T}, expr: a & a.wrapping_neg()}
  - {name: clear_lowest_bit, for: {T: *widths}, inputs: {a: T}, expr: a & a.wrapping_sub(1)}
  - {name: mask_to_lowest_bit, for: {T: *widths}, inputs: {a: T}, expr: a ^ a.wrapping_sub(1)}
  - {name: multiply_add, for: {T: *widths}, inputs: &three {a: T, b: T, c: T}, expr: a.wrapping_mul(b).wrapping_add(c), over: few}
  - {name: multiply_sub, for: {T: *widths}, inputs: *three, expr: c.wrapping_sub(a.wrapping_mul(b)), over: few}
  - {name: blend, for: {T: *widths}, inputs: *three, expr: a & c | b & !c, over: few}
  - {name: clamp, for: {T: *widths}, inputs: *three, expr: a.max(b).min(c), over: few}

  # Shifts that meet.
  - name: shift_out_and_back
    for: {T: &every [i8, u8, i16, u16, i32, u32, i64, u64, i128]}
    inputs: &shifted {a: T, m: u32, n: u32}
    expr: a.wrapping_shl(m).wrapping_shr(n)
    over: &two_counts {a: [0x9e3779b97f4a7c95u64 as T], m: counts, n: counts}
  - {name: shift_down_and_up, for: {T: *every}, inputs: *shifted, expr: a.wrapping_shr(m).wrapping_shl(n), over: *two_counts}
  - {name: shift_twice, for: {T: *every}, inputs: *shifted, expr: a.wrapping_shr(m).wrapping_shr(n), over: *two_counts}
  - {name: rotate_twice, for: {T: *every}, inputs: *shifted, expr: a.rotate_left(m).rotate_right(n), over: *two_counts}
  - {name: constant_shifts, for: {T: *every}, inputs: {a: T}, expr: (a << 5 << 4) ^ (a >> 6 >> 3) ^ (a << 4 >> 4)}
  - {name: rotation_from_shifts, for: {T: *every}, inputs: {a: T}, expr: a << 3 | a >> T::BITS - 3}
  - {name: test_bit, for: {T: *widths}, inputs: &bit {a: T, n: u32}, expr: a.wrapping_shr(n) & 1 != 0, over: &bits {a: words, n: counts}}
  - {name: clear_bit, for: {T: *widths}, inputs: *bit, expr: a & !(1 as T).wrapping_shl(n), over: *bits}
  - {name: low_bits, for: {T: *widths}, inputs: *bit, expr: a & (1 as T).wrapping_shl(n).wrapping_sub(1), over: *bits}

  # A narrow result whose upper bits the next operator must not see.
  - name: add_then_widen
    for: {T: &narrow [i8, u8, i16, u16, i32, u32]}
    inputs: *two
    expr: a.wrapping_add(b) as i64
    over: words
  - {name: add_then_compare, for: {T: *narrow}, inputs: *two, expr: a.wrapping_add(b) < a, over: words}
  - {name: multiply_then_shift, for: {T: *narrow}, inputs: *two, expr: a.wrapping_mul(b) >> 1, over: words}
  - {name: subtract_then_divide, for: {T: *narrow}, inputs: *two, expr: a.wrapping_sub(b) / 3, over: words}
  - {name: invert_then_count, for: {T: *narrow}, inputs: {a: T}, expr: (!a).leading_zeros() + (!a).count_ones() * 64}
  - {name: widen_then_multiply, for: {T: *narrow}, inputs: *two, expr: (a as i64).wrapping_mul(b as i64) >> T::BITS, over: words}
  - {name: cut_then_add, for: {T: *narrow}, inputs: {a: u64}, expr: a.wrapping_add((a >> 7) as T as u64)}
  - {name: cut_then_float, for: {T: *narrow}, inputs: {a: u64}, expr: a as T as f64}
  - {name: mask_shift_extend, for: {T: *narrow}, inputs: {a: u64}, expr: ((a & 0xffff_ffff_0000) >> 16) as T as i64}

  # Identities that hold only without overflow.
  - {name: add_and_take_away, for: {T: *widths}, inputs: *two, expr: a + b - b, over: words}
  - {name: sign_of_difference, for: {T: *widths}, inputs: *two, expr: a.wrapping_sub(b) > 0, over: words}
  - {name: double_and_halve, for: {T: *widths}, inputs: {a: T}, expr: a.wrapping_mul(2) / 2}
  - {name: three_way, for: {T: *widths}, inputs: *two, expr: (a > b) as i8 - (a < b) as i8, over: words}
  - {name: comparison_as_mask, for: {T: *widths}, inputs: *two, expr: ((a <= b) as T).wrapping_neg() & b, over: words}

  # Identities that hold only without signed zeros, infinities, NaNs and rounding.
  - {name: plus_zero, for: {T: &floats [f32, f64]}, inputs: {a: T}, expr: a + 0.0}
  - {name: times_zero, for: {T: *floats}, inputs: {a: T}, expr: a * 0.0}
  - {name: minus_itself, for: {T: *floats}, inputs: {a: T}, expr: a - a}
  - {name: over_itself, for: {T: *floats}, inputs: {a: T}, expr: a / a}
  - {name: equals_itself, for: {T: *floats}, inputs: {a: T}, expr: a == a}
  - name: root_of_square
    for: {T: *floats}
    inputs: {a: T}
    expr: (a * a).sqrt()
    known:
      - targets: [i686]
        compiler: c
        kind: value
        count: 6
        why: &x87 The x87 keeps intermediate results in 80 bits.
      - {targets: [i686], compiler: clang, kind: value, count: 6, why: *x87}
  - {name: through_f32, inputs: {a: f64}, expr: a as f32 as f64}
  - {name: negated_difference, for: {T: *floats}, inputs: *two, expr: "-(a - b)", over: floats}
  - {name: product_of_negatives, for: {T: *floats}, inputs: *two, expr: "-a * -b", over: floats}
  - {name: lesser_by_comparison, for: {T: *floats}, inputs: *two, expr: "if a < b { a } else { b }", over: floats}
  - name: sums_do_not_associate
    for: {T: *floats}
    inputs: *three
    expr: (a + b + c) - (a + (b + c))
    over: [0.1, -1e30, 1e30]
    known:
      - {targets: [i686], compiler: c, opt: [none], kind: value, count: 3, why: *x87}
      - {targets: [i686], compiler: clang, opt: [none], kind: value, count: 3, why: *x87}
