about: A Rust program whose NaN has another sign on x86_64. It fails on purpose.
programs:
  - name: normalize
    build: rustc -O --target $TRIPLE $RUSTFLAGS normalize.rs -o "$OUT"
