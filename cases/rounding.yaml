about: Rounding to a whole number keeps signs and ties, and a fused multiply-add rounds once.

operands:
  near_whole:
    - edges
    - 0.5 - T::EPSILON / 4.0
    - 0.5 + T::EPSILON / 2.0
    - -0.25
    - -1.5
    - 2.5
    - 3.5
    # The last values that have a fraction.
    - 1.0 / T::EPSILON - 0.5
    - 1.5 - 1.0 / T::EPSILON
    - 1.0 / T::EPSILON + 1.0
  factors: [0.0, -0.0, T::from_bits(1), 0.1, 1.0 + T::EPSILON, -1.0, T::MAX, T::NEG_INFINITY]

tests:
  - {name: floor, for: {T: &floats [f32, f64]}, inputs: {a: T}, expr: a.floor(), over: near_whole, random: 20}
  - {name: ceil, for: {T: *floats}, inputs: {a: T}, expr: a.ceil(), over: near_whole, random: 20}
  - {name: trunc, for: {T: *floats}, inputs: {a: T}, expr: a.trunc(), over: near_whole, random: 20}
  - {name: ties_even, for: {T: *floats}, inputs: {a: T}, expr: a.round_ties_even(), over: near_whole, random: 20}

  - name: mul_add
    for: {T: *floats}
    inputs: {a: T, b: T, c: T}
    expr: a.mul_add(b, c)
    over: factors
    random: 65537
    known:
      - targets: [x86_64-musl, wasm32-wasip1]
        compiler: c
        for: {T: [f64]}
        kind: value
        count: 7
        why: &musl musl's `fma` gives +0.0 where a negative product underflows and the addend is +0.0.
      - {targets: [x86_64-musl, wasm32-wasip1], compiler: clang, for: {T: [f64]}, kind: value, count: 7, why: *musl}
      - {targets: [x86_64-musl, wasm32-wasip1], compiler: rust, for: {T: [f64]}, kind: value, count: 7, why: *musl}
      - targets: [wasm32-wasip1]
        compiler: c
        for: {T: [f32]}
        kind: value
        count: 84
        why: &wasi wasi-libc's `fmaf` rounds twice.
      - {targets: [wasm32-wasip1], compiler: clang, for: {T: [f32]}, kind: value, count: 84, why: *wasi}
      - targets: [x86_64, i686, armv7]
        compiler: go
        version: "1.19"
        for: {T: [f64]}
        kind: value
        count: 18
        why: &go Go's `math.FMA` in software gives a zero the wrong sign.

  - name: fused_rounds_once
    for: {T: *floats}
    inputs: {a: T, b: T, c: T}
    expr: a.mul_add(b, c)
    cases:
      - 1.0 + T::EPSILON, 1.0 - T::EPSILON, -1.0 => -T::EPSILON * T::EPSILON
      - T::MAX, 2.0, -T::MAX => T::MAX
      - T::from_bits(1), -0.25, 0.0 => -0.0
      - T::NAN, 0.0, 1.0 => T::NAN
    known:
      - {targets: [x86_64-musl, wasm32-wasip1], compiler: c, for: {T: [f64]}, kind: value, count: 1, why: *musl}
      - {targets: [x86_64-musl, wasm32-wasip1], compiler: clang, for: {T: [f64]}, kind: value, count: 1, why: *musl}
      - {targets: [x86_64-musl, wasm32-wasip1], compiler: rust, for: {T: [f64]}, kind: value, count: 1, why: *musl}
      - {targets: [x86_64, i686, armv7], compiler: go, version: "1.19", for: {T: [f64]}, kind: value, count: 1, why: *go}

  - name: separate_operations_are_not_fused
    for: {T: *floats}
    inputs: {a: T, b: T, c: T}
    expr: a * b + c
    cases:
      - 1.0 + T::EPSILON, 1.0 - T::EPSILON, -1.0 => 0.0
      - T::MAX, 2.0, -T::MAX => T::INFINITY
    known:
      - targets: [i686]
        compiler: c
        for: {T: [f32]}
        kind: value
        count: 2
        why: &x87 The x87 keeps the product in 80 bits.
      - {targets: [i686], compiler: clang, for: {T: [f32]}, kind: value, count: 2, why: *x87}
      - {targets: [i686], compiler: c, for: {T: [f64]}, kind: value, count: 1, why: *x87}
      - {targets: [i686], compiler: clang, for: {T: [f64]}, kind: value, count: 1, why: *x87}

  # Each has an instruction of its own, and they differ in the sign of a zero.
  - name: negated_product
    for: {T: *floats}
    inputs: {a: T, b: T, c: T}
    expr: (-a).mul_add(b, c)
    over: &signs [0.0, -0.0, 1.0, 0.1]
    known:
      - {targets: [x86_64, i686, armv7], compiler: go, version: "1.19", for: {T: [f64]}, kind: value, count: 3, why: *go}
  - {name: negated_addend, for: {T: *floats}, inputs: {a: T, b: T, c: T}, expr: "a.mul_add(b, -c)", over: *signs}
  - {name: negated_both, for: {T: *floats}, inputs: {a: T, b: T, c: T}, expr: "a.mul_add(-b, -c)", over: *signs}

  - name: negated_result
    for: {T: *floats}
    inputs: {a: T, b: T, c: T}
    expr: -a.mul_add(b, c)
    over: *signs
    known:
      - targets: [aarch64, riscv64]
        compiler: c
        version: "12"
        arms: [runtime, mixed]
        opt: [speed]
        kind: value
        count: 12
        why: gcc gives +0.0 for the negation of a fused sum that is +0.0.

  - name: error_of_a_product
    for: {T: *floats}
    inputs: {a: T, b: T}
    expr: a.mul_add(b, -(a * b))
    random: 60
    known:
      - {targets: [x86_64-musl, wasm32-wasip1], compiler: c, for: {T: [f64]}, kind: value, count: 1, why: *musl}
      - {targets: [x86_64-musl, wasm32-wasip1], compiler: clang, for: {T: [f64]}, kind: value, count: 1, why: *musl}
      - {targets: [x86_64-musl, wasm32-wasip1], compiler: rust, for: {T: [f64]}, kind: value, count: 1, why: *musl}
      - {targets: [x86_64, i686, armv7], compiler: go, version: "1.19", for: {T: [f64]}, kind: value, count: 9, why: *go}
