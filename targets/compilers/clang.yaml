about: The same C, through clang
extends: c
version: clang --version
lacks: macros=$($CLANG -dM -E - </dev/null) && case $macros in *__SIZEOF_INT128__*) ;; *) echo i128 u128 ;; esac
build: |
  case $ARCH in wasm32) stack=-Wl,-z,stack-size=268435456 ;; *) stack=-pthread ;; esac
  $CLANG -std=gnu11 -w -ffp-contract=off -fno-math-errno -ferror-limit=0 -fbracket-depth=8192 $OPT $FLAGS "$SOURCE" -o "$OUT" -lm $stack
checks: |
  $CLANG -std=gnu11 -w $OPT -DCOUNT_CHECKS -S "$SOURCE" -o main.s || exit
  grep -o "check_${KIND}_[0-9]*" main.s | sort -u | wc -l
