about: IBM z15
extends: s390x
aliases: [s390x-arch13]
flags: [z15]
features: [has_mie3, has_vxrs_ext2]
toolchain:
  cflags: -march=z15
  rustflags: -Ctarget-cpu=z15
