about: POWER8, little-endian
triple: powerpc64le-unknown-linux-gnu
aliases: [powerpc64le, ppc64el, linux/ppc64le]
toolchain:
  cflags: -mcpu=power8
  rustflags: -Ctarget-cpu=pwr8
  env: {GOPPC64: power8}
