about: Pebble, in which + wraps, shifts are masked and MIN % -1 traps
version: python3 -B "$HERE/pebble.py" --version
source: main.pebble
build: python3 -B "$HERE/pebble.py" "$SOURCE" program.h && $CC -static -I. "$HERE/machine.c" -o "$OUT"

types: {bool: bool, i64: int, f64: float}

values:
  number: {bool: $value, any: ($value)}
  special: {float: from_bits($bits)}
  opaque: opaque($value)

operators:
  add: {code: ($a + $b), int: {means: a.wrapping_add(b)}}
  sub: {code: ($a - $b), int: {means: a.wrapping_sub(b)}}
  mul: {code: ($a * $b), int: {means: a.wrapping_mul(b)}}
  neg: {code: (-$a), int: {means: a.wrapping_neg()}}
  div: ($a / $b)
  rem:
    int:
      code: ($a % $b)
      means: a - a / b * b
  shl: {code: ($a << $b), means: a.wrapping_shl(b)}
  shr: {code: ($a >> $b), means: a.wrapping_shr(b)}
  bit_and: ($a & $b)
  bit_or: ($a | $b)
  bit_xor: ($a ^ $b)
  not: {bool: (not $a), int: (~$a)}
  eq: ($a == $b)
  ne: ($a != $b)
  lt: ($a < $b)
  le: ($a <= $b)
  gt: ($a > $b)
  ge: ($a >= $b)
  and: ($a and $b)
  or: ($a or $b)

statements:
  parameter: "$name: $shape"

arms:
  runtime, literal, call, mixed, helper: "def $name($parameters) -> $T: return $value"
  helper_call: $name($arguments)

harness:
  case: "if argument <= $case: print($case, $name($arguments))"
  code: |
    $definitions
    $versions
    print("start")
    $cases
    print("end")

traps:
  - {exit: 70, message: division by zero, reason: divide-by-zero}
  - {exit: 70, message: overflow, reason: overflow}

refusals:
  arms: [literal]
  error: '^main\.pebble:(?<line>\d+): error: .*'
  traps:
    - {message: certain division by zero, reason: divide-by-zero}
    - {message: certain overflow, reason: overflow}

proofs:
  literal: grep -c 'folded the body' build.log
  call: grep -c 'inlined helper' build.log
