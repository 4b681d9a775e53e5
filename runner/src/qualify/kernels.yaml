about: Pieces of ciphers, whose bounds and overflow checks are counted.
tests:
  - name: constant_index
    inputs: {a: u64, b: u64}
    expr: |
      let mut s = [a, b, !a, a ^ b];
      s[0] = s[0].wrapping_add(s[1]);
      s[3] = (s[3] ^ s[0]).rotate_right(32);
      s[2] = s[2].wrapping_add(s[3]);
      s[1] = (s[1] ^ s[2]).rotate_right(24);
      s[0] ^ s[1] ^ s[2] ^ s[3]
    cases: ["0, 0", "1, u64::MAX", "0x6a09e667f3bcc908, 0xbb67ae8584caa73b"]

  - name: variable_array_index
    inputs: {a: u64, i: u64}
    expr: |
      let sbox = [12u64, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2];
      sbox[i] ^ a
    cases: ["0, 0 => 12", "1, 15 => 3", "0, 16 => trap(bounds)", "0, u64::MAX => trap(bounds)"]

  # The slice is always within its array, so the traps are those of the index.
  - name: variable_slice_index
    inputs: {n: u64, i: u64}
    expr: |
      let keys = [0x01u64, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80];
      let rounds = &keys[..n & 7];
      rounds[i]
    cases: ["4, 3 => 8", "4, 4 => trap(bounds)", "0, 0 => trap(bounds)", "7, 1 << 61 => trap(bounds)"]

  - name: masked_index
    inputs: {a: u64, i: u64}
    expr: |
      let sbox = [12u64, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2];
      sbox[i & 15] ^ a
    cases: ["0, 16 => 12", "1, u64::MAX => 3"]

  - name: loop_index
    inputs: {a: u64, b: u64}
    expr: |
      let mut keys = [a; 16];
      let mut i = 1u64;
      while i < 16 {
        keys[i] = keys[i - 1].rotate_left(13).wrapping_mul(b) ^ i;
        i += 1;
      }
      keys[15]
    cases: ["0, 0 => 15", "0x243f6a8885a308d3, 0x13198a2e03707345"]

  - name: block_counter
    inputs: {nonce: u64, block: u64}
    expr: (nonce + block).swap_bytes()
    cases: ["0, 1 => 1 << 56", "u64::MAX, 1 => trap(overflow)"]
