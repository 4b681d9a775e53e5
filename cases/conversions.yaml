about: Casts and checked conversions agree between every pair of types.

operands:
  integers: [0, 1, "!0", "!(1 << T::BITS - 1)", 1 << T::BITS - 1, 0x9e3779b97f4a7c15f39cc0605cedc8b5u128 as T]
  # Each side of each end of the result's range, as nearly as the operand's type can say it.
  limits: [U::MIN as T, (U::MIN as T).wrapping_sub(1), U::MAX as T, (U::MAX as T).wrapping_add(1)]
  float_limits:
    - U::MIN as T
    - U::MIN as T - 0.5
    - U::MIN as T - 1.0
    - U::MIN as T * (1.0 + T::EPSILON)
    - U::MAX as T
    - U::MAX as T + 0.5
    - U::MAX as T + 1.0
    - U::MAX as T * (1.0 - T::EPSILON / 2.0)
    - (U::MAX / 2 + 1) as T
  floats: [-0.0, T::from_bits(1), -0.9, 2.5, T::MAX, T::INFINITY, T::NEG_INFINITY, T::NAN, -T::NAN]

tests:
  - name: cast_integer
    for: {T: &integers [i8, i16, i32, i64, i128, u8, u16, u32, u64, u128], U: *integers}
    inputs: {a: T}
    expr: a as U
    over: integers

  - name: convert_integer
    for: {T: *integers, U: *integers}
    inputs: {a: T}
    expr: convert::<U>(a)
    over: [limits, "!0", 1 << T::BITS - 1]

  - {name: cast_bool, for: {U: *integers}, inputs: {a: bool}, expr: a as U, over: all}

  - name: integer_to_float
    for: {T: *integers, U: &floats [f32, f64]}
    inputs: {a: T}
    expr: a as U
    over: edges
    random: 12

  - name: cast_float_to_integer
    for: {T: *floats, U: *integers}
    inputs: {a: T}
    expr: a as U
    over: [float_limits, floats]

  - name: convert_float_to_integer
    for: {T: *floats, U: *integers}
    inputs: {a: T}
    expr: convert::<U>(a)
    over: [float_limits, floats]

  - {name: float_to_float, for: {T: *floats, U: *floats}, inputs: {a: T}, expr: a as U, over: edges, random: 40}

  # Going through f64, or halving a large u64 without keeping its lowest bit, would round these twice.
  - name: u64_to_f32_rounds_once
    inputs: {a: u64}
    expr: (a as f32).to_bits()
    cases:
      - 0x8000008000000000 => 0x5f000000
      - 0x8000008000000001 => 0x5f000001
      - 0x4000004000000001 => 0x5e800001

  - name: u128_to_f64_rounds_once
    inputs: {a: u128}
    expr: (a as f64).to_bits()
    cases:
      - 1 << 127 | 1 << 74 => 0x47e0000000000000
      - 1 << 127 | 1 << 74 | 1 => 0x47e0000000000001
