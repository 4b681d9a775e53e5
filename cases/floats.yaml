about: Float arithmetic is correctly rounded, with subnormals, infinities and signed zeros.

operands:
  values: [0.0, -0.0, T::from_bits(1), T::MIN_POSITIVE, 0.1, -1.0, 1.0 + T::EPSILON, 3.0, T::MAX, T::INFINITY, T::NEG_INFINITY, T::NAN]

tests:
  - {name: add, for: {T: &floats [f32, f64]}, inputs: {a: T, b: T}, expr: a + b}
  - {name: sub, for: {T: *floats}, inputs: {a: T, b: T}, expr: a - b}
  - {name: mul, for: {T: *floats}, inputs: {a: T, b: T}, expr: a * b}
  - name: div
    for: {T: *floats}
    inputs: {a: T, b: T}
    expr: a / b
    known:
      - targets: [i686]
        compiler: c
        for: {T: [f64]}
        kind: value
        count: 8
        why: &twice The x87 rounds to 64 bits of fraction, and then again to 53.
      - {targets: [i686], compiler: clang, for: {T: [f64]}, kind: value, count: 8, why: *twice}
  - {name: rem, for: {T: *floats}, inputs: {a: T, b: T}, expr: a % b, over: values}
  - {name: minimum, for: {T: *floats}, inputs: {a: T, b: T}, expr: a.minimum(b), over: values}
  - {name: maximum, for: {T: *floats}, inputs: {a: T, b: T}, expr: a.maximum(b), over: values}
  - {name: copysign, for: {T: *floats}, inputs: {a: T, b: T}, expr: a.copysign(b), over: values}

  - {name: neg, for: {T: *floats}, inputs: {a: T}, expr: "-a", over: edges, random: 20}
  - {name: abs, for: {T: *floats}, inputs: {a: T}, expr: a.abs(), over: edges, random: 20}
  - name: sqrt
    for: {T: *floats}
    inputs: {a: T}
    expr: a.sqrt()
    over: edges
    random: 20
    known:
      - {targets: [i686], compiler: c, for: {T: [f64]}, kind: value, count: 1, why: *twice}
      - {targets: [i686], compiler: clang, for: {T: [f64]}, kind: value, count: 1, why: *twice}
  - {name: is_nan, for: {T: *floats}, inputs: {a: T}, expr: a.is_nan(), over: edges, random: 20}
  - {name: bits_of, for: {T: *floats}, inputs: {a: T}, expr: bits_of(a), over: edges, random: 20}

  # An operand keeps its exact bits, so these show no NaN that the hardware made.
  - name: to_bits
    for: {T: *floats}
    inputs: {a: T}
    expr: a.to_bits()
    known:
      - targets: [i686]
        compiler: c
        kind: value
        count: 1
        why: &quiet The x87 makes a signalling NaN quiet when it loads one.
      - {targets: [i686], compiler: clang, kind: value, count: 1, why: *quiet}
  - {name: f32_from_bits, inputs: {a: u32}, expr: f32::from_bits(a)}
  - {name: f64_from_bits, inputs: {a: u64}, expr: f64::from_bits(a)}
