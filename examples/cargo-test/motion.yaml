about: A `cargo test` suite that passes on both targets, one ULP apart. It fails on purpose.
programs:
  - name: suite
    run: cargo test --target $TRIPLE -- --nocapture --test-threads=1
    lines: '\w+=0x[0-9a-f]+'
