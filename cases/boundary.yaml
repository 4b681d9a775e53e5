about: Each operator gives one result at the boundaries of i64, f64 and bool.

operands:
  integers: [i64::MIN, i64::MIN + 1, -64, -63, -2, -1, 0, 1, 2, 3, 63, 64, i64::MAX - 1, i64::MAX]
  floats:
    - 0.0
    - -0.0
    - 1.0
    - -1.0
    - 0.1
    - 3.0
    - f64::MAX
    - -f64::MAX
    - f64::from_bits(1) # the smallest subnormal
    - f64::MIN_POSITIVE
    - f64::INFINITY
    - f64::NEG_INFINITY
    - f64::NAN
    - -f64::NAN

tests:
  - {name: int_add, inputs: {a: i64, b: i64}, expr: a + b, over: integers}
  - {name: int_sub, inputs: {a: i64, b: i64}, expr: a - b, over: integers}
  - {name: int_mul, inputs: {a: i64, b: i64}, expr: a * b, over: integers}
  - {name: int_div, inputs: {a: i64, b: i64}, expr: a / b, over: integers}
  - {name: int_rem, inputs: {a: i64, b: i64}, expr: a % b, over: integers}
  - {name: int_shl, inputs: {a: i64, b: i64}, expr: a << b, over: integers}
  - {name: int_shr, inputs: {a: i64, b: i64}, expr: a >> b, over: integers}
  - {name: int_and, inputs: {a: i64, b: i64}, expr: a & b, over: integers}
  - {name: int_or, inputs: {a: i64, b: i64}, expr: a | b, over: integers}
  - {name: int_xor, inputs: {a: i64, b: i64}, expr: a ^ b, over: integers}
  - {name: int_eq, inputs: {a: i64, b: i64}, expr: a == b, over: integers}
  - {name: int_ne, inputs: {a: i64, b: i64}, expr: a != b, over: integers}
  - {name: int_lt, inputs: {a: i64, b: i64}, expr: a < b, over: integers}
  - {name: int_le, inputs: {a: i64, b: i64}, expr: a <= b, over: integers}
  - {name: int_gt, inputs: {a: i64, b: i64}, expr: a > b, over: integers}
  - {name: int_ge, inputs: {a: i64, b: i64}, expr: a >= b, over: integers}
  - {name: int_neg, inputs: {a: i64}, expr: "-a", over: integers}
  - {name: int_not, inputs: {a: i64}, expr: "!a", over: integers}

  - {name: float_add, inputs: {a: f64, b: f64}, expr: a + b, over: floats}
  - {name: float_sub, inputs: {a: f64, b: f64}, expr: a - b, over: floats}
  - {name: float_mul, inputs: {a: f64, b: f64}, expr: a * b, over: floats}
  - {name: float_div, inputs: {a: f64, b: f64}, expr: a / b, over: floats}
  - {name: float_eq, inputs: {a: f64, b: f64}, expr: a == b, over: floats}
  - {name: float_ne, inputs: {a: f64, b: f64}, expr: a != b, over: floats}
  - {name: float_lt, inputs: {a: f64, b: f64}, expr: a < b, over: floats}
  - {name: float_le, inputs: {a: f64, b: f64}, expr: a <= b, over: floats}
  - {name: float_gt, inputs: {a: f64, b: f64}, expr: a > b, over: floats}
  - {name: float_ge, inputs: {a: f64, b: f64}, expr: a >= b, over: floats}
  - {name: float_neg, inputs: {a: f64}, expr: "-a", over: floats}

  - {name: bool_eq, inputs: {a: bool, b: bool}, expr: a == b, over: all}
  - {name: bool_ne, inputs: {a: bool, b: bool}, expr: a != b, over: all}
  - {name: bool_and, inputs: {a: bool, b: bool}, expr: a && b, over: all}
  - {name: bool_or, inputs: {a: bool, b: bool}, expr: a || b, over: all}
  - {name: bool_not, inputs: {a: bool}, expr: "!a", over: all}
