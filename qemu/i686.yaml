# A Pentium Pro with SSE2, which Rust and Go need.
models:
  - cpu: qemu32,sse3=off
