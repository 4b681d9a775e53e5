models:
  - cpu: qemu64
options:
  - {feature: has_sse3, without: sse3=off}
  - {feature: has_cmpxchg16b, without: cx16=off}
  - {feature: has_ssse3, with: ssse3=on}
  - {feature: has_sse41, with: sse4.1=on}
  - {feature: has_sse42, with: sse4.2=on}
  - {feature: has_popcnt, with: popcnt=on}
  - {feature: has_lzcnt, with: abm=on}
  - {feature: has_bmi1, with: bmi1=on}
  # 10.0 takes `lzcnt` from the bit for BMI1 and `tzcnt` from that for ABM, which 7.2 has the right way round.
  - {feature: has_lzcnt, with: bmi1=on, since: "9.0"}
  - {feature: has_bmi1, with: abm=on, since: "9.0"}
  - {feature: has_bmi2, with: bmi2=on}
  - {feature: has_avx, with: "xsave=on,avx=on", since: "7.2"}
  # Cranelift has no flags for MOVBE and F16C, which other compilers use at x86-64-v3.
  - {feature: has_avx2, with: "avx2=on,movbe=on,f16c=on", since: "7.2"}
  - {feature: has_fma, with: fma=on, since: "7.2"}
implies:
  has_ssse3: [has_sse3]
  has_sse41: [has_ssse3]
  has_sse42: [has_sse41]
  has_avx: [has_sse42]
  has_avx2: [has_avx]
  has_fma: [has_avx]
  has_bmi2: [has_bmi1]
faults:
  - what: With two NaN operands, SSE arithmetic may return another payload than hardware does.
