models:
  - cpu: rv64
    has: [has_m, has_a, has_f, has_d, has_zicsr, has_zifencei, has_zca, has_zcd]
options:
  - {feature: has_zba, without: zba=false, since: "6.2"}
  - {feature: has_zbb, without: zbb=false, since: "6.2"}
  - {feature: has_zbc, without: zbc=false, since: "6.2"}
  - {feature: has_zbs, without: zbs=false, since: "6.2"}
  - {feature: has_zbkb, with: zbkb=true, since: "7.1"}
  - {feature: has_zfhmin, with: Zfhmin=true, since: "7.0", before: "8.2"}
  - {feature: has_zfhmin, with: zfhmin=true, since: "8.2"}
  - {feature: has_zfh, with: Zfh=true, since: "7.0", before: "8.2"}
  - {feature: has_zfh, with: zfh=true, since: "8.2"}
  - {feature: has_zfa, without: Zfa=false, since: "8.1", before: "8.2"}
  - {feature: has_zfa, without: zfa=false, since: "8.2"}
  - {feature: has_zcb, with: zcb=true, since: "8.2"}
  - {feature: has_zicond, with: zicond=true, since: "8.2"}
  - {feature: has_v, with: "v=true,vext_spec=v1.0", since: "7.0"}
  - {feature: has_zvfh, with: zvfh=true, since: "9.0"}
  - {feature: has_zvbb, with: zvbb=true, since: "9.0"}
  # Vectors have 128 bits unless told otherwise, and the last length given holds.
  - {feature: has_zvl32b}
  - {feature: has_zvl64b}
  - {feature: has_zvl128b}
  - {feature: has_zvl256b, with: vlen=256}
  - {feature: has_zvl512b, with: vlen=512}
  - {feature: has_zvl1024b, with: vlen=1024}
implies:
  has_zfh: [has_zfhmin]
  has_zvfh: [has_v, has_zfhmin]
  has_zvbb: [has_v]
  # These two give `fli.h`, which QEMU runs only with Zfh.
  has_zfa has_zvfh: [has_zfh]
faults:
  - what: QEMU aborts on a `vfcvt.rtz` that is the first float instruction of a translated block.
    says: decode_save_opc
    since: "7.2"
    before: "8.0"
  - what: With Zbb, `ctzw` counts on into the upper half of its register, so `ctz.i32` of zero can exceed 32.
    since: "7.2"
    before: "8.0"
