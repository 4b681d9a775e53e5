about: Small kernels shaped like ciphers and hashes index arrays, mix words and check bounds alike.

tests:
  - name: index_at_the_end
    for: {T: [u8, i16, u32, f64, i128]}
    inputs: {a: T, i: u64}
    expr: let table = [1 as T, a, 3 as T, 4 as T]; table[i]
    over: {a: [T::MAX], i: [0, 1, 3, 4, 5, 1 << 32, 1 << 61, u64::MAX]}

  - name: index_of_any_type
    for: {N: [i8, u8, i16, u32, i32, i64]}
    inputs: {i: N}
    expr: let table = [10u16, 20, 30]; table[i]

  - name: store_keeps_its_neighbours
    for: {T: [u8, u16, u32, u64, u128]}
    inputs: {i: u64, j: u64}
    expr: let mut cells = [T::MAX; 3]; cells[i] = 0; cells[j] ^= 5; cells[0] ^ cells[1] >> 1 ^ cells[2] >> 2
    over: [0..4]

  - name: slice_bounds
    inputs: {from: u64, to: u64}
    expr: |
      let words = [2u32, 3, 5, 7];
      let part = &words[from..to];
      if part.len() == 0 { 0 } else { part[0] * 100 + part[part.len() - 1] }
    over: [0..6, u64::MAX]

  # The add, rotate and exclusive or of ChaCha. The written result is the first word of RFC 8439's
  # quarter-round example.
  - name: quarter_round
    inputs: {a: u32, b: u32, c: u32, d: u32, word: u8}
    expr: |
      fn step(s: &mut [u32], x: usize, y: usize, z: usize, by: u32) {
        s[x] = s[x].wrapping_add(s[y]);
        s[z] = (s[z] ^ s[x]).rotate_left(by);
      }
      let mut s = [a, b, c, d];
      step(&mut s, 0, 1, 3, 16);
      step(&mut s, 2, 3, 1, 12);
      step(&mut s, 0, 1, 3, 8);
      step(&mut s, 2, 3, 1, 7);
      s[word & 3]
    cases: ["0x11111111, 0x01020304, 0x9b8d6f43, 0x01234567, 0 => 0xea2a92f4"]
    random: 6

  - name: feistel_rounds
    inputs: {block: u64, key: u32, rounds: u8}
    expr: |
      let keys = [key, !key, key.swap_bytes(), key.rotate_left(7)];
      let mut left = (block >> 32) as u32;
      let mut right = block as u32;
      let mut sum = 0u32;
      let mut i = 0;
      while i < rounds {
        let mixed = (right << 4 ^ right >> 5).wrapping_add(right) ^ sum.wrapping_add(keys[sum >> 11 & 3]);
        let next = left.wrapping_add(mixed);
        left = right;
        right = next;
        sum = sum.wrapping_add(0x9e3779b9);
        i += 1;
      }
      (left as u64) << 32 | right as u64
    over: {block: [0, 0x0123456789abcdef], key: [0, 0xdeadbeef], rounds: [0, 1, 64]}

  - name: substitution_box
    inputs: {a: u32, key: u32}
    expr: |
      let sbox = [12u8, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2];
      let mut out = 0;
      let mut at = 0;
      while at < 32 { out |= (sbox[(a ^ key) >> at & 15] as u32) << at; at += 4; }
      out
    cases: ["0x76543210, 0 => 0xda09b65c"]
    random: 10

  - name: shuffle_by_key
    inputs: {key: u64}
    expr: |
      let mut state = [0u8; 32];
      let mut i = 0;
      while i < 32 { state[i] = i as u8; i += 1; }
      let mut j = 0u8;
      let mut out = 0u64;
      while i > 0 {
        i -= 1;
        j = j.wrapping_add(state[i]).wrapping_add((key >> i % 8 * 8) as u8) % 32;
        let held = state[i];
        state[i] = state[j];
        state[j] = held;
        out = out.rotate_left(5) ^ state[i] as u64;
      }
      out
    random: 8

  # The written results are the check value of CRC-32, and the offset basis of FNV-1a.
  - name: crc32
    inputs: {first: u8, n: u64}
    expr: |
      fn crc(bytes: &[u8]) -> u32 {
        let mut crc = u32::MAX;
        let mut bit = 0;
        while bit < bytes.len() * 8 {
          if bit % 8 == 0 { crc ^= bytes[bit / 8] as u32; }
          crc = crc >> 1 ^ 0xedb88320 & (crc & 1).wrapping_neg();
          bit += 1;
        }
        !crc
      }
      let text = [first, 50, 51, 52, 53, 54, 55, 56, 57];
      crc(&text[..n])
    cases: ["49, 9 => 0xcbf43926", "49, 10 => trap(bounds)"]
    over: {first: [0, 255], n: [0, 1, 9]}

  - name: fnv_by_recursion
    inputs: {a: u32, n: u64}
    expr: |
      fn fnv(hash: u64, bytes: &[u8]) -> u64 {
        if bytes.len() == 0 { hash } else { fnv((hash ^ bytes[0] as u64).wrapping_mul(0x100000001b3), &bytes[1..]) }
      }
      let bytes = [a as u8, (a >> 8) as u8, (a >> 16) as u8, (a >> 24) as u8];
      fnv(0xcbf29ce484222325, &bytes[..n])
    cases: ["0, 0 => 0xcbf29ce484222325"]
    over: {a: [97, 0xfedcba98], n: [1, 4, 5]}

  - name: modular_power
    inputs: {base: u64, power: u64, modulus: u64}
    expr: |
      let mut result = 1u128;
      let mut square = base as u128;
      let mut left = power;
      while left != 0 {
        if left & 1 == 1 { result = result * square % modulus as u128; }
        square = square * square % modulus as u128;
        left >>= 1;
      }
      result as u64
    cases: ["3, (1 << 61) - 2, (1 << 61) - 1 => 1"] # Fermat's little theorem
    over: {base: [2, u64::MAX], power: [0, 1, 65537], modulus: [0, u64::MAX - 58]}
