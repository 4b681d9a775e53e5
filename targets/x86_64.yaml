about: x86-64 with SSE2 and nothing newer
triple: x86_64-unknown-linux-gnu
aliases: [amd64, x64, x86_64-v1, linux/amd64]
toolchain:
  gcc_prefix: x86_64-linux-gnu
  cflags: -march=x86-64
  rustflags: -Ctarget-cpu=x86-64
  env: {GOARCH: amd64, GOAMD64: v1}
