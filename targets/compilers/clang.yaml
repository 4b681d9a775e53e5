about: The same C, through clang
extends: c
version: clang --version
build: $CLANG -std=gnu11 -w -ffp-contract=off -fno-math-errno -ferror-limit=0 -fbracket-depth=8192 $OPT $FLAGS "$SOURCE" -o "$OUT" -lm -pthread
checks: |
  $CLANG -std=gnu11 -w $OPT -DCOUNT_CHECKS -S "$SOURCE" -o main.s || exit
  grep -o "check_${KIND}_[0-9]*" main.s | sort -u | wc -l
