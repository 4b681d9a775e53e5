about: Arithmetic on two-register integers carries between the halves.

operands:
  halves:
    - 0
    - 1
    - 3
    - 1 << 63
    - (1 << 64) - 1
    - 1 << 64
    - 0x123456789abcdef0fedcba9876543211
    - "!0 << 64"
    - "!(1 << 127)"
    - 1 << 127
    - "!0"

tests:
  - {name: add, for: {T: &wide [i128, u128]}, inputs: {a: T, b: T}, expr: a + b, over: halves}
  - {name: sub, for: {T: *wide}, inputs: {a: T, b: T}, expr: a - b, over: halves}
  - {name: mul, for: {T: *wide}, inputs: {a: T, b: T}, expr: a * b, over: halves}
  - {name: div, for: {T: *wide}, inputs: {a: T, b: T}, expr: a / b, over: halves}
  - {name: rem, for: {T: *wide}, inputs: {a: T, b: T}, expr: a % b, over: halves}
  - {name: wrapping_add, for: {T: *wide}, inputs: {a: T, b: T}, expr: a.wrapping_add(b), over: halves}
  - {name: wrapping_sub, for: {T: *wide}, inputs: {a: T, b: T}, expr: a.wrapping_sub(b), over: halves}
  - {name: wrapping_mul, for: {T: *wide}, inputs: {a: T, b: T}, expr: a.wrapping_mul(b), over: halves}
  - {name: saturating_add, for: {T: *wide}, inputs: {a: T, b: T}, expr: a.saturating_add(b), over: halves}
  - {name: saturating_sub, for: {T: *wide}, inputs: {a: T, b: T}, expr: a.saturating_sub(b), over: halves}
  - {name: saturating_mul, for: {T: *wide}, inputs: {a: T, b: T}, expr: a.saturating_mul(b), over: halves}
  - {name: min, for: {T: *wide}, inputs: {a: T, b: T}, expr: a.min(b), over: halves}
  - {name: max, for: {T: *wide}, inputs: {a: T, b: T}, expr: a.max(b), over: halves}

  - {name: wrapping_neg, for: {T: *wide}, inputs: {a: T}, expr: a.wrapping_neg()}
  - {name: neg, inputs: {a: i128}, expr: "-a"}
  - {name: abs, inputs: {a: i128}, expr: a.abs()}
  - {name: wrapping_abs, inputs: {a: i128}, expr: a.wrapping_abs()}

  - {name: high_product, inputs: {a: u64, b: u64}, expr: (a as u128 * b as u128 >> 64) as u64}
  - {name: signed_high_product, inputs: {a: i64, b: i64}, expr: (a as i128 * b as i128 >> 64) as i64}
  - {name: join_halves, inputs: {a: i64, b: u64}, expr: (a as i128) << 64 | b as i128}
  - {name: swap_halves, for: {T: *wide}, inputs: {a: T}, expr: a.rotate_left(64)}
  - {name: as_condition, for: {T: *wide}, inputs: {a: T, b: T}, expr: "if a & b != 0 { a } else { b }", over: halves}

  # Long division has rare corrections, which only many operands reach.
  - {name: divide_many, for: {T: *wide}, inputs: {a: T, b: T}, expr: "if b == 0 { 0 } else { a / b ^ a % b }", random: 65537}

  - name: saturating_mul_by_a_negated_zero
    inputs: {a: i128}
    expr: a.saturating_mul(0i128.wrapping_neg())
    cases: ["0", "i128::MIN"]
