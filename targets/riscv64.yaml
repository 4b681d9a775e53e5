about: RV64GC
triple: riscv64gc-unknown-linux-gnu
aliases: [riscv64gc, rv64, rv64gc, linux/riscv64]
flags: [has_c]
features: [has_m, has_a, has_f, has_d, has_zicsr, has_zifencei, has_zca, has_zcd]
toolchain:
  gcc_prefix: riscv64-linux-gnu
  cflags: -march=rv64gc
  rustflags: -Ctarget-cpu=generic-rv64
  env: {GOARCH: riscv64, GORISCV64: rva20u64}
