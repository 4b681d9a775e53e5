about: IBM z14, the oldest that Cranelift supports
triple: s390x-unknown-linux-gnu
aliases: [s390x-z14, systemz, linux/s390x]
toolchain:
  gcc_prefix: s390x-linux-gnu
  cflags: -march=z14
  rustflags: -Ctarget-cpu=z14
  env: {GOARCH: s390x}
