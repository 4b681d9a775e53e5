about: A C program that differs between targets in four ways. It fails on purpose.
programs:
  - name: step
    build: $CC -O2 step.c -o "$OUT"
