about: More values are live than any ISA has registers, under both of Cranelift's allocators.

flags:
  regalloc_algorithm: [backtracking, single_pass]

# The optimiser moves a pure value down to its first use, which would shorten its life. So each value
# here comes from a load that the later store could change, or is carried round a loop.
tests:
  - name: integers_across_a_call
    for: {T: [u8, u64, i128]}
    inputs: {a: T, b: T}
    expr: |
      fn clobber(m: &mut [T], n: u32) -> T { m[0] ^= m[n]; if n == 0 { m[1] } else { !clobber(m, n - 1) } }
      let mut m = [0 as T; 34];
      let mut i = 0;
      while i < 34 { m[i] = a.wrapping_mul(i as T | 1).rotate_left(i) ^ b; i += 1; }
      let v0 = m[0]; let v1 = m[1]; let v2 = m[2]; let v3 = m[3]; let v4 = m[4]; let v5 = m[5]; let v6 = m[6];
      let v7 = m[7]; let v8 = m[8]; let v9 = m[9]; let v10 = m[10]; let v11 = m[11]; let v12 = m[12];
      let v13 = m[13]; let v14 = m[14]; let v15 = m[15]; let v16 = m[16]; let v17 = m[17]; let v18 = m[18];
      let v19 = m[19]; let v20 = m[20]; let v21 = m[21]; let v22 = m[22]; let v23 = m[23]; let v24 = m[24];
      let v25 = m[25]; let v26 = m[26]; let v27 = m[27]; let v28 = m[28]; let v29 = m[29]; let v30 = m[30];
      let v31 = m[31]; let v32 = m[32]; let v33 = m[33];
      clobber(&mut m, 3).wrapping_sub(v0 ^ v1).rotate_left(1).wrapping_sub(v2 ^ v3).rotate_left(1)
      .wrapping_sub(v4 ^ v5).rotate_left(1).wrapping_sub(v6 ^ v7).rotate_left(1)
      .wrapping_sub(v8 ^ v9).rotate_left(1).wrapping_sub(v10 ^ v11).rotate_left(1)
      .wrapping_sub(v12 ^ v13).rotate_left(1).wrapping_sub(v14 ^ v15).rotate_left(1)
      .wrapping_sub(v16 ^ v17).rotate_left(1).wrapping_sub(v18 ^ v19).rotate_left(1)
      .wrapping_sub(v20 ^ v21).rotate_left(1).wrapping_sub(v22 ^ v23).rotate_left(1)
      .wrapping_sub(v24 ^ v25).rotate_left(1).wrapping_sub(v26 ^ v27).rotate_left(1)
      .wrapping_sub(v28 ^ v29).rotate_left(1).wrapping_sub(v30 ^ v31).rotate_left(1)
      .wrapping_sub(v32 ^ v33).rotate_left(1)
    cases: ["0x9e3779b97f4a7c15u64 as T, 77"]

  - name: floats_across_a_call
    for: {T: [f32, f64]}
    inputs: {a: T, b: T}
    expr: |
      fn clobber(m: &mut [T], n: u32) -> T { m[0] += m[n]; if n == 0 { m[1] } else { -clobber(m, n - 1) } }
      let mut m = [0 as T; 34];
      let mut i = 0;
      while i < 34 { m[i] = a / (i as T + b); i += 1; }
      let v0 = m[0]; let v1 = m[1]; let v2 = m[2]; let v3 = m[3]; let v4 = m[4]; let v5 = m[5]; let v6 = m[6];
      let v7 = m[7]; let v8 = m[8]; let v9 = m[9]; let v10 = m[10]; let v11 = m[11]; let v12 = m[12];
      let v13 = m[13]; let v14 = m[14]; let v15 = m[15]; let v16 = m[16]; let v17 = m[17]; let v18 = m[18];
      let v19 = m[19]; let v20 = m[20]; let v21 = m[21]; let v22 = m[22]; let v23 = m[23]; let v24 = m[24];
      let v25 = m[25]; let v26 = m[26]; let v27 = m[27]; let v28 = m[28]; let v29 = m[29]; let v30 = m[30];
      let v31 = m[31]; let v32 = m[32]; let v33 = m[33];
      clobber(&mut m, 3) + (a / b).floor() % b - v0 + v1 - v2 + v3 - v4 + v5 - v6 + v7 - v8 + v9 - v10 + v11
      - v12 + v13 - v14 + v15 - v16 + v17 - v18 + v19 - v20 + v21 - v22 + v23 - v24 + v25 - v26 + v27 - v28
      + v29 - v30 + v31 - v32 + v33
    cases: ["1000.1, 0.7"]
    known:
      - targets: [i686]
        compiler: c
        for: {T: [f32]}
        kind: value
        count: 1
        why: &x87 The x87 keeps intermediate results in 80 bits.
      - {targets: [i686], compiler: clang, for: {T: [f32]}, kind: value, count: 1, why: *x87}

  # Division, wide multiplication and shifts by a variable need particular registers on x86_64 and s390x.
  - name: across_fixed_registers
    for: {T: [i8, u32, i64]}
    inputs: {a: T, b: T}
    expr: |
      let mut m = [0 as T; 34];
      let mut i = 0;
      while i < 34 { m[i] = a.wrapping_mul(i as T | 1).rotate_left(i) ^ b; i += 1; }
      let v0 = m[0]; let v1 = m[1]; let v2 = m[2]; let v3 = m[3]; let v4 = m[4]; let v5 = m[5]; let v6 = m[6];
      let v7 = m[7]; let v8 = m[8]; let v9 = m[9]; let v10 = m[10]; let v11 = m[11]; let v12 = m[12];
      let v13 = m[13]; let v14 = m[14]; let v15 = m[15]; let v16 = m[16]; let v17 = m[17]; let v18 = m[18];
      let v19 = m[19]; let v20 = m[20]; let v21 = m[21]; let v22 = m[22]; let v23 = m[23]; let v24 = m[24];
      let v25 = m[25]; let v26 = m[26]; let v27 = m[27]; let v28 = m[28]; let v29 = m[29]; let v30 = m[30];
      let v31 = m[31]; let v32 = m[32]; let v33 = m[33];
      m[b & 31] = a / b ^ v1 % (v2 | 1) ^ v3.wrapping_shl(v4) ^ v5.rotate_right(v6);
      m[a & 31] ^= ((v7 as i128).wrapping_mul(v8 as i128) >> T::BITS) as T;
      (m[b & 31] ^ m[a & 31]).wrapping_sub(v0 ^ v1).rotate_left(1).wrapping_sub(v2 ^ v3).rotate_left(1)
      .wrapping_sub(v4 ^ v5).rotate_left(1).wrapping_sub(v6 ^ v7).rotate_left(1)
      .wrapping_sub(v8 ^ v9).rotate_left(1).wrapping_sub(v10 ^ v11).rotate_left(1)
      .wrapping_sub(v12 ^ v13).rotate_left(1).wrapping_sub(v14 ^ v15).rotate_left(1)
      .wrapping_sub(v16 ^ v17).rotate_left(1).wrapping_sub(v18 ^ v19).rotate_left(1)
      .wrapping_sub(v20 ^ v21).rotate_left(1).wrapping_sub(v22 ^ v23).rotate_left(1)
      .wrapping_sub(v24 ^ v25).rotate_left(1).wrapping_sub(v26 ^ v27).rotate_left(1)
      .wrapping_sub(v28 ^ v29).rotate_left(1).wrapping_sub(v30 ^ v31).rotate_left(1)
      .wrapping_sub(v32 ^ v33).rotate_left(1)
    cases: ["0x9e3779b97f4a7c15u64 as T, 77"]

  # Every value moves to another's place on each round.
  - name: round_a_loop
    inputs: {a: u64, n: u32}
    expr: |
      let mut v0 = a ^ 1; let mut v1 = a ^ 2; let mut v2 = a ^ 5; let mut v3 = a ^ 10; let mut v4 = a ^ 17;
      let mut v5 = a ^ 26; let mut v6 = a ^ 37; let mut v7 = a ^ 50; let mut v8 = a ^ 65; let mut v9 = a ^ 82;
      let mut v10 = a ^ 101; let mut v11 = a ^ 122; let mut v12 = a ^ 145; let mut v13 = a ^ 170;
      let mut v14 = a ^ 197; let mut v15 = a ^ 226; let mut v16 = a ^ 257; let mut v17 = a ^ 290;
      let mut v18 = a ^ 325; let mut v19 = a ^ 362; let mut v20 = a ^ 401; let mut v21 = a ^ 442;
      let mut v22 = a ^ 485; let mut v23 = a ^ 530; let mut v24 = a ^ 577; let mut v25 = a ^ 626;
      let mut v26 = a ^ 677; let mut v27 = a ^ 730; let mut v28 = a ^ 785; let mut v29 = a ^ 842;
      let mut v30 = a ^ 901; let mut v31 = a ^ 962;
      let mut i = 0;
      while i < n {
        let first = v0;
        v0 = v1; v1 = v2; v2 = v3; v3 = v4; v4 = v5; v5 = v6; v6 = v7; v7 = v8; v8 = v9; v9 = v10; v10 = v11;
        v11 = v12; v12 = v13; v13 = v14; v14 = v15; v15 = v16; v16 = v17; v17 = v18; v18 = v19; v19 = v20;
        v20 = v21; v21 = v22; v22 = v23; v23 = v24; v24 = v25; v25 = v26; v26 = v27; v27 = v28; v28 = v29;
        v29 = v30; v30 = v31;
        v31 = first.wrapping_mul(v7) / (i + 1) as u64;
        i += 1;
      }
      a.wrapping_sub(v0 ^ v1).rotate_left(1).wrapping_sub(v2 ^ v3).rotate_left(1)
      .wrapping_sub(v4 ^ v5).rotate_left(1).wrapping_sub(v6 ^ v7).rotate_left(1)
      .wrapping_sub(v8 ^ v9).rotate_left(1).wrapping_sub(v10 ^ v11).rotate_left(1)
      .wrapping_sub(v12 ^ v13).rotate_left(1).wrapping_sub(v14 ^ v15).rotate_left(1)
      .wrapping_sub(v16 ^ v17).rotate_left(1).wrapping_sub(v18 ^ v19).rotate_left(1)
      .wrapping_sub(v20 ^ v21).rotate_left(1).wrapping_sub(v22 ^ v23).rotate_left(1)
      .wrapping_sub(v24 ^ v25).rotate_left(1).wrapping_sub(v26 ^ v27).rotate_left(1)
      .wrapping_sub(v28 ^ v29).rotate_left(1).wrapping_sub(v30 ^ v31).rotate_left(1)
    cases: ["0x9e3779b97f4a7c15, 0", "0x9e3779b97f4a7c15, 1", "0x9e3779b97f4a7c15, 50"]

  # Both classes of argument register run out, and the recursion exchanges the arguments.
  - name: arguments_on_the_stack
    inputs: {a: i64, n: u32}
    expr: |
      fn pass(
        p0: u8, p1: f32, p2: i64, p3: f64, p4: i128, p5: i16, p6: f64, p7: u32, p8: u8, p9: f32, p10: i64,
        p11: f64, p12: i128, p13: i16, p14: f64, p15: u32, p16: u8, p17: f32, p18: i64, p19: f64, p20: i128,
        p21: i16, p22: f64, p23: u32, n: u32,
      ) -> i64 {
        if n > 0 {
          return !pass(
            p8, p9, p10, p11, p12, p13, p14, p15, p16, p17, p18, p19, p20, p21, p22, p23, p0, p1, p2, p3, p4, p5, p6,
            p7, n - 1,
          );
        }
        (p0 as i64) << 0 ^ (p1 as i64) << 1 ^ (p2 as i64) << 2 ^ (p3 as i64) << 3 ^ (p4 as i64) << 4
        ^ (p5 as i64) << 5 ^ (p6 as i64) << 6 ^ (p7 as i64) << 7 ^ (p8 as i64) << 8 ^ (p9 as i64) << 9
        ^ (p10 as i64) << 10 ^ (p11 as i64) << 11 ^ (p12 as i64) << 12 ^ (p13 as i64) << 13 ^ (p14 as i64) << 14
        ^ (p15 as i64) << 15 ^ (p16 as i64) << 16 ^ (p17 as i64) << 17 ^ (p18 as i64) << 18 ^ (p19 as i64) << 19
        ^ (p20 as i64) << 20 ^ (p21 as i64) << 21 ^ (p22 as i64) << 22 ^ (p23 as i64) << 23
      }
      pass(
        (a >> 0) as u8, (a >> 1) as f32, (a >> 2) as i64, (a >> 3) as f64, (a >> 4) as i128, (a >> 5) as i16,
        (a >> 6) as f64, (a >> 7) as u32, (a >> 8) as u8, (a >> 9) as f32, (a >> 10) as i64, (a >> 11) as f64,
        (a >> 12) as i128, (a >> 13) as i16, (a >> 14) as f64, (a >> 15) as u32, (a >> 16) as u8,
        (a >> 17) as f32, (a >> 18) as i64, (a >> 19) as f64, (a >> 20) as i128, (a >> 21) as i16,
        (a >> 22) as f64, (a >> 23) as u32, n,
      )
    cases: ["-0x123456789abcdef, 0", "-0x123456789abcdef, 2"]
