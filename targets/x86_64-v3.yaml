about: x86-64 with AVX2, FMA, BMI1, BMI2 and LZCNT
extends: x86_64
aliases: [amd64-v3, linux/amd64/v3]
# Cranelift's preset leaves out has_avx, without which it uses neither AVX2 nor FMA.
flags: [x86-64-v3, has_avx]
toolchain:
  cflags: -march=x86-64-v3
  rustflags: -Ctarget-cpu=x86-64-v3
  env: {GOAMD64: v3}
