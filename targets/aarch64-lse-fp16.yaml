about: Armv8 with LSE atomics and half-precision arithmetic
extends: aarch64
aliases: [aarch64-lse, aarch64-fp16, arm64-lse-fp16]
flags: [has_lse, has_fp16]
features: [has_lse, has_fp16]
toolchain:
  cflags: -march=armv8.2-a+fp16
  rustflags: -Ctarget-feature=+lse,+fp16
  env: {GOARM64: "v8.0,lse"}
