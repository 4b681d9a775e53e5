about: Logic, bit counts and reversals agree at every width.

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
  - {name: and, for: {T: &integers [i8, i16, i32, i64, i128, u8, u16, u32, u64, u128]}, inputs: {a: T, b: T}, expr: a & b, over: ends}
  - {name: or, for: {T: *integers}, inputs: {a: T, b: T}, expr: a | b, over: ends}
  - {name: xor, for: {T: *integers}, inputs: {a: T, b: T}, expr: a ^ b, over: ends}
  - {name: not, for: {T: *integers}, inputs: {a: T}, expr: "!a"}

  - {name: count_ones, for: {T: *integers}, inputs: {a: T}, expr: a.count_ones(), over: edges, random: 12}
  - {name: leading_zeros, for: {T: *integers}, inputs: {a: T}, expr: a.leading_zeros(), over: edges, random: 12}
  - {name: trailing_zeros, for: {T: *integers}, inputs: {a: T}, expr: a.trailing_zeros(), over: edges, random: 12}
  - {name: swap_bytes, for: {T: *integers}, inputs: {a: T}, expr: a.swap_bytes(), over: edges, random: 12}
  - {name: reverse_bits, for: {T: *integers}, inputs: {a: T}, expr: a.reverse_bits(), over: edges, random: 12}

  - {name: bool_and, inputs: {a: bool, b: bool}, expr: a & b, over: all}
  - {name: bool_or, inputs: {a: bool, b: bool}, expr: a | b, over: all}
  - {name: bool_xor, inputs: {a: bool, b: bool}, expr: a ^ b, over: all}
  - {name: bool_not, inputs: {a: bool}, expr: "!a", over: all}
