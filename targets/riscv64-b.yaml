about: RV64GC with Zba, Zbb and Zbs
extends: riscv64
aliases: [riscv64-zb, riscv64-zba-zbb-zbs, rv64gcb]
flags: [has_zba, has_zbb, has_zbs]
features: [has_zba, has_zbb, has_zbs]
toolchain:
  cflags: -march=rv64gc_zba_zbb_zbs
  rustflags: -Ctarget-feature=+zba,+zbb,+zbs
  env: {GORISCV64: rva22u64}
