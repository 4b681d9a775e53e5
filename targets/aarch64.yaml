about: Armv8.0-A
triple: aarch64-unknown-linux-gnu
aliases: [arm64, armv8, linux/arm64]
toolchain:
  gcc_prefix: aarch64-linux-gnu
  cflags: -march=armv8-a
  rustflags: -Ctarget-cpu=generic
  env: {GOARCH: arm64, GOARM64: v8.0}
