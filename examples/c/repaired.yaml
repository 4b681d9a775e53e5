about: The same program once it is repaired, through gcc and clang.
programs:
  - name: gcc
    build: $CC $OPT -ffp-contract=off repaired.c -o "$OUT"
    for: {OPT: [-O0, -O2]}
  - name: clang
    build: $CLANG -O2 -ffp-contract=off -static repaired.c -o "$OUT"
