about: x86-64 with AVX2, FMA, BMI1, BMI2 and LZCNT
extends: x86_64
aliases: [amd64-v3, linux/amd64/v3]
# Cranelift's preset leaves out has_avx, without which it uses neither AVX2 nor FMA.
flags: [x86-64-v3, has_avx]
features: [has_sse3, has_ssse3, has_sse41, has_sse42, has_popcnt, has_cmpxchg16b,
  has_avx, has_avx2, has_fma, has_bmi1, has_bmi2, has_lzcnt]
toolchain:
  cflags: -march=x86-64-v3
  rustflags: -Ctarget-cpu=x86-64-v3
  env: {GOAMD64: v3}
