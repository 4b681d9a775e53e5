models:
  - cpu: cortex-a53
  - {cpu: neoverse-n1, has: [has_lse, has_fp16, has_dotprod], since: "7.1"}
  # The architected pointer signature is slow to emulate, and no result depends on it.
  - cpu: max,pauth-impdef=on
    has: [has_lse, has_fp16, has_dotprod, has_i8mm, has_pauth]
    since: "6.1"
faults:
  - what: A mask that is shifted right and then sign-extended can come out wrong (QEMU issue 2248).
    since: 8.2.1
    before: 8.2.3
