source: main.pebble
build: python3 -B "$HERE/pebble.py" "$SOURCE" program.h && $CC -static -I. "$HERE/machine.c" -o "$OUT"

types: {i64: int}
values:
  number: ($value)
  opaque: opaque($value)        # a value that the compiler cannot see through
operators:
  shl: ($a << $b)
statements:
  parameter: "$name: $shape"
arms:
  runtime, literal, mixed: "def $name($parameters) -> $T: return $value"
harness:
  case: "if argument <= $case: print($case, $name($arguments))"
  code: |
    $versions
    print("start")
    $cases
    print("end")
