#!/bin/sh
# Go's `-exec`. Go removes the program as soon as this has ended.
# note
ln "$1" "$note" 2>/dev/null || cp "$1" "$note"
echo "$mark$name"
