about: Faults of Cranelift that `fuzz` has found with expressions. The searches count them as known.

tests:
  - name: optimiser_makes_a_128_bit_maximum
    inputs: {a: i128}
    expr: a.saturating_mul(0i128.wrapping_neg())
    cases: ["0"]
    known:
      - targets: [x86_64, aarch64]
        opt: [speed]
        version: 0.135.12
        kind: compile
        count: 1
        why: >-
          The optimiser turns a select into `smax.i128`, which x86_64 has no lowering for and
          aarch64 panics on.
