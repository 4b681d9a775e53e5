# The models named after real machines do not start, since QEMU lacks some of their facilities.
models:
  - cpu: qemu
options:
  - {feature: has_mie3, without: minste3=off, since: "7.0"}
  - {feature: has_vxrs_ext2, without: vxeh2=off, since: "7.1"}
faults:
  - what: Most z15 instructions still run on the z14 model, where hardware would raise SIGILL.
  - what: QEMU aborts on an `rxsbg` that only tests and is the first instruction of a translated block.
    says: tcg fatal error
    since: "7.2"
    before: "7.3"
