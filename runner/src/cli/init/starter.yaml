# yaml-language-server: $schema=set.schema.json
#
#   runner matrix    runs every set in this directory on x86_64 and aarch64
#   runner list      shows the tests and their case counts
#   runner doctor    says what each target needs
about: A few claims to start from. Replace them with your own.

operands:
  amounts: [0, 1, 99, 10000, i64::MAX]

tests:
  # An expression is Rust with overflow checks on. By default it runs on its inputs' boundary values.
  - name: midpoint
    for: {T: [i32, u64]}
    inputs: {a: T, b: T}
    expr: (a & b) + ((a ^ b) >> 1)

  - name: interest
    inputs: {cents: i64, rate: i64}
    expr: cents * rate / 10000
    over: {cents: amounts, rate: [-50, 0, 325]}
    cases:
      - 20000, 325 => 650
      - i64::MAX, 2 => trap(overflow)

  - name: length
    inputs: {x: f32, y: f32}
    expr: (x * x + y * y).sqrt()
    random: 1000

  # A real difference. Delete `known` to see how a failure is shown.
  - name: bits_of_a_nan
    inputs: {a: f64, b: f64}
    expr: (a / b).to_bits()
    cases: ["0.0, 0.0"]
    known:
      - targets: [x86_64]
        got: 0xfff8000000000000
        why: The NaN that x86 makes is negative.

# To compare what a program of your own prints on each target:
#
# programs:
#   - name: step
#     build: $CC -O2 -static ../step.c -o "$OUT" -lm
