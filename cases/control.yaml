about: Branches, loops and calls take the same path everywhere, with no, one and many rounds.

operands:
  rounds: [0, 1, 2, 3, 17, 100]
  words: [0, 1, 0x9e3779b97f4a7c15u64 as T, T::MAX, "!0 << 3"]

tests:
  - name: select
    for: {T: [bool, i8, u16, i32, u64, i128, f32, f64]}
    inputs: {c: bool, a: T, b: T}
    expr: if c { a } else { b }
    random: 16

  - name: ladder
    for: {T: &widths [i8, u16, i32, u64, i128]}
    inputs: &two {a: T, b: T}
    expr: if a < b { 1 } else if a == b { 2 } else if a & b == 0 { 3 } else { 4 }
    over: words

  # A trap on the path not taken must not happen, and one whose value is unused must.
  - {name: guarded_by_and, for: {T: *widths}, inputs: *two, expr: b != 0 && a % b == 0, over: words}
  - {name: guarded_by_or, for: {T: *widths}, inputs: *two, expr: a > T::MAX / 2 || a + a > b, over: words}
  - {name: unused_result_traps, for: {T: *widths}, inputs: *two, expr: let unused = a / b; a, over: words}
  - {name: first_trap_wins, for: {T: *widths}, inputs: *two, expr: (a + a) ^ (a / b), over: words}

  - name: trap_stays_in_its_loop
    inputs: {d: i32, n: u32}
    expr: |
      let mut sum = 0;
      let mut i = 0;
      while i < n { sum += 1000 / d; i += 1; }
      sum
    over: {d: [0, -1, 7], n: rounds}

  - name: sum_until_overflow
    for: {T: *widths}
    inputs: &repeated {a: T, n: u32}
    expr: |
      let mut sum: T = 0;
      let mut left = n;
      while left > 0 { sum += a; left -= 1; }
      sum
    over: &counted {a: words, n: rounds}

  # The values change places on every round, so the loop's moves form a cycle.
  - name: rotate_variables
    for: {T: *widths}
    inputs: *repeated
    expr: |
      let mut x = a;
      let mut y = !a;
      let mut z: T = 5;
      let mut i = 0;
      while i < n { let old = x; x = y; y = z; z = old; i += 1; }
      x ^ y.rotate_left(1) ^ z.rotate_left(2)
    over: *counted

  - name: break_and_continue
    inputs: {a: u32, n: u32}
    expr: |
      let mut found = 0;
      let mut i = 0;
      while i < n {
        i += 1;
        if a.wrapping_shr(i) & 1 == 0 { continue; }
        found += i;
        if found > 200 { break; }
      }
      found * 1000 + i
    over: {a: [0, 2, 0x55555555, u32::MAX], n: rounds}

  - name: nested_loops
    inputs: {m: u8, n: u8}
    expr: |
      let mut hash = 1u32;
      let mut i = 0;
      while i < m {
        let mut j = i;
        while j < n { hash = hash.wrapping_mul(31) ^ (i ^ j) as u32; j += 1; }
        i += 1;
      }
      hash
    over: rounds

  - name: narrow_counter_wraps
    inputs: {from: u8, to: u8}
    expr: |
      let mut i = from;
      let mut steps = 0u32;
      while i != to { i = i.wrapping_add(1); steps += 1; }
      steps
    over: [0, 1, 127, 128, 255]

  - name: float_accumulator
    for: {T: [f32, f64]}
    inputs: *repeated
    expr: |
      let mut sum: T = -0.0;
      let mut i = 0;
      while i < n && !(sum > 1e30) { sum = sum * 1.5 + a; i += 1; }
      sum
    over: {a: [-0.0, 0.1, T::from_bits(1), T::MAX, T::NAN], n: rounds}
    known:
      - targets: [i686]
        compiler: c
        for: {T: [f32]}
        kind: value
        count: 5
        why: &x87 The x87 keeps intermediate results in 80 bits.
      - {targets: [i686], compiler: c, for: {T: [f64]}, kind: value, count: 6, why: *x87}
      - {targets: [i686], compiler: clang, for: {T: [f32]}, kind: value, count: 6, why: *x87}
      - {targets: [i686], compiler: clang, for: {T: [f64]}, kind: value, count: 7, why: *x87}

  - name: recursion
    for: {T: [u8, u32, i64]}
    inputs: *two
    expr: |
      fn gcd(a: T, b: T) -> T { if b == 0 { a } else { gcd(b, a % b) } }
      gcd(a, b)
    over: words

  - name: mutual_recursion
    inputs: {n: u32}
    expr: |
      fn even(n: u32) -> bool { n == 0 || odd(n - 1) }
      fn odd(n: u32) -> bool { n != 0 && even(n - 1) }
      even(n)
    over: rounds

  - name: return_from_a_loop
    inputs: {n: u32}
    expr: |
      fn factor(n: u32) -> u32 {
        let mut d = 2;
        while d * d <= n { if n % d == 0 { return d; } d += 1; }
        n
      }
      factor(n)
    cases: [0 => 0, 4 => 2, 91 => 7, 65537 => 65537]
