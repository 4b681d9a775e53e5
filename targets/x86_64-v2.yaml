about: x86-64 with SSE4.2, POPCNT and CMPXCHG16B
extends: x86_64
aliases: [amd64-v2, linux/amd64/v2]
flags: [x86-64-v2]
features: [has_sse3, has_ssse3, has_sse41, has_sse42, has_popcnt, has_cmpxchg16b]
toolchain:
  cflags: -march=x86-64-v2
  rustflags: -Ctarget-cpu=x86-64-v2
  env: {GOAMD64: v2}
