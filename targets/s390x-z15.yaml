about: IBM z15
extends: s390x
aliases: [s390x-arch13]
flags: [z15]
toolchain:
  cflags: -march=z15
  rustflags: -Ctarget-cpu=z15
