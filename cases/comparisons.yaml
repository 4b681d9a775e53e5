about: Every comparison of every type gives one answer, as a value and as a condition.

operands:
  # The same bit patterns at every width, so they are the ends of both the signed and the unsigned range.
  ends:
    - 0
    - 1
    - 2
    - 7
    - (1 << T::BITS / 2) - 1
    - 1 << T::BITS / 2
    - "!(1 << T::BITS - 1)"
    - 1 << T::BITS - 1
    - 1 << T::BITS - 1 | 1
    - "!1"
    - "!0"
  floats: [0.0, -0.0, T::from_bits(1), 1.0, -1.0, T::MAX, T::INFINITY, T::NEG_INFINITY, T::NAN, -T::NAN]

tests:
  - {name: int_eq, for: {T: &integers [i8, i16, i32, i64, i128, u8, u16, u32, u64, u128]}, inputs: {a: T, b: T}, expr: a == b, over: ends}
  - {name: int_ne, for: {T: *integers}, inputs: {a: T, b: T}, expr: a != b, over: ends}
  - {name: int_lt, for: {T: *integers}, inputs: {a: T, b: T}, expr: a < b, over: ends}
  - {name: int_le, for: {T: *integers}, inputs: {a: T, b: T}, expr: a <= b, over: ends}
  - {name: int_gt, for: {T: *integers}, inputs: {a: T, b: T}, expr: a > b, over: ends}
  - {name: int_ge, for: {T: *integers}, inputs: {a: T, b: T}, expr: a >= b, over: ends}

  - {name: float_eq, for: {T: &floats [f32, f64]}, inputs: {a: T, b: T}, expr: a == b, over: floats}
  - {name: float_ne, for: {T: *floats}, inputs: {a: T, b: T}, expr: a != b, over: floats}
  - {name: float_lt, for: {T: *floats}, inputs: {a: T, b: T}, expr: a < b, over: floats}
  - {name: float_le, for: {T: *floats}, inputs: {a: T, b: T}, expr: a <= b, over: floats}
  - {name: float_gt, for: {T: *floats}, inputs: {a: T, b: T}, expr: a > b, over: floats}
  - {name: float_ge, for: {T: *floats}, inputs: {a: T, b: T}, expr: a >= b, over: floats}

  # With a NaN, the opposite of a comparison is not another comparison.
  - {name: float_not_lt, for: {T: *floats}, inputs: {a: T, b: T}, expr: "if !(a < b) { a } else { b }", over: floats}
  - {name: float_not_le, for: {T: *floats}, inputs: {a: T, b: T}, expr: "if !(a <= b) { a } else { b }", over: floats}
  - {name: float_not_gt, for: {T: *floats}, inputs: {a: T, b: T}, expr: "if !(a > b) { a } else { b }", over: floats}
  - {name: float_not_ge, for: {T: *floats}, inputs: {a: T, b: T}, expr: "if !(a >= b) { a } else { b }", over: floats}

  - {name: bool_eq, inputs: {a: bool, b: bool}, expr: a == b, over: all}
  - {name: bool_ne, inputs: {a: bool, b: bool}, expr: a != b, over: all}
  - {name: bool_lt, inputs: {a: bool, b: bool}, expr: a < b, over: all}
  - {name: bool_le, inputs: {a: bool, b: bool}, expr: a <= b, over: all}
  - {name: bool_gt, inputs: {a: bool, b: bool}, expr: a > b, over: all}
  - {name: bool_ge, inputs: {a: bool, b: bool}, expr: a >= b, over: all}
