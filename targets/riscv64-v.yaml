about: RV64GC with vectors
extends: riscv64
aliases: [rv64gcv]
flags: [has_v]
features: [has_v]
toolchain:
  cflags: -march=rv64gcv
  rustflags: -Ctarget-feature=+v
