#!/bin/sh
# Cargo's runner. rustdoc shows what a doctest printed only if it fails, so each of them fails here.
list=${0%/*}/doctests
if [ $# = 0 ]; then
    # A program of merged doctests starts this in place of itself, once for each.
    echo "$RUNNER_NOTE $RUSTDOC_DOCTEST_RUN_NB_TEST" >>"$list"
    echo "$mark$RUNNER_NOTE $RUSTDOC_DOCTEST_RUN_NB_TEST"
    exit 1
fi
# note
case $1 in
*/rustdoctest*/rust_out*) ln "$1" "$note" 2>/dev/null || cp "$1" "$note" ;;
*) echo "$mark$name" && exit ;;
esac
if grep -q RUSTDOC_DOCTEST_BIN_PATH "$1"; then
    RUNNER_NOTE=$name RUST_TEST_THREADS=1 RUSTDOC_DOCTEST_BIN_PATH=$0 exec "$@"
fi
echo "$name" >>"$list"
echo "$mark$name"
exit 1
