about: Armv7-A with VFPv3 and the hard-float ABI
triple: armv7-unknown-linux-gnueabihf
aliases: [armhf, armv7l, armv7a, armv7-a, armv7hl, arm32, arm-linux-gnueabihf, linux/arm/v7]
toolchain:
  cflags: -march=armv7-a -mfpu=vfpv3-d16
  rustflags: -Ctarget-cpu=generic
  env: {GOARM: "7"}
