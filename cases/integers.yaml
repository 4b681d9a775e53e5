about: Checked, wrapping and saturating arithmetic agree at every width up to 64 bits.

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

tests:
  - {name: add, for: {T: &integers [i8, i16, i32, i64, u8, u16, u32, u64]}, inputs: {a: T, b: T}, expr: a + b, over: ends}
  - {name: sub, for: {T: *integers}, inputs: {a: T, b: T}, expr: a - b, over: ends}
  - {name: mul, for: {T: *integers}, inputs: {a: T, b: T}, expr: a * b, over: ends}
  - {name: div, for: {T: *integers}, inputs: {a: T, b: T}, expr: a / b, over: ends}
  - {name: rem, for: {T: *integers}, inputs: {a: T, b: T}, expr: a % b, over: ends}
  - {name: wrapping_add, for: {T: *integers}, inputs: {a: T, b: T}, expr: a.wrapping_add(b), over: ends}
  - {name: wrapping_sub, for: {T: *integers}, inputs: {a: T, b: T}, expr: a.wrapping_sub(b), over: ends}
  - {name: wrapping_mul, for: {T: *integers}, inputs: {a: T, b: T}, expr: a.wrapping_mul(b), over: ends}
  - {name: saturating_add, for: {T: *integers}, inputs: {a: T, b: T}, expr: a.saturating_add(b), over: ends}
  - {name: saturating_sub, for: {T: *integers}, inputs: {a: T, b: T}, expr: a.saturating_sub(b), over: ends}
  - {name: saturating_mul, for: {T: *integers}, inputs: {a: T, b: T}, expr: a.saturating_mul(b), over: ends}
  - {name: min, for: {T: *integers}, inputs: {a: T, b: T}, expr: a.min(b), over: ends}
  - {name: max, for: {T: *integers}, inputs: {a: T, b: T}, expr: a.max(b), over: ends}

  - {name: wrapping_neg, for: {T: *integers}, inputs: {a: T}, expr: a.wrapping_neg()}
  - {name: neg, for: {T: &signed [i8, i16, i32, i64]}, inputs: {a: T}, expr: "-a"}
  - {name: abs, for: {T: *signed}, inputs: {a: T}, expr: a.abs()}
  - {name: wrapping_abs, for: {T: *signed}, inputs: {a: T}, expr: a.wrapping_abs()}
