about: The same C, through clang
extends: c
version: clang --version
build: $CLANG -std=gnu11 -w -ffp-contract=off -fno-math-errno -ferror-limit=0 $OPT $FLAGS "$SOURCE" -o "$OUT" -lm
