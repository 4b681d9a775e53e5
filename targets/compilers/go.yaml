about: Go, through gc. It has no 128-bit integers
version: go version
source: main.go
# Both the paths and the build ID would otherwise depend on the folder.
build: go build -trimpath -ldflags=-buildid= -gcflags="-e $OPT" -o "$OUT" "$SOURCE"
opt: {none: -N -l, speed: -m}
env: {CGO_ENABLED: 0, GO111MODULE: "off"}
order: unspecified

types: {bool: bool, i8: int8, i16: int16, i32: int32, i64: int64, u8: uint8, u16: uint16, u32: uint32, u64: uint64, f32: float32, f64: float64}

# Go's constants have an arithmetic of their own: see `constant`. A call makes a plain value of one.
values:
  number:
    code: plain_$t($value)
    define: func plain_$t(x $T) $T { return x }
  special:
    float: math.Float${width}frombits($bits)
  load:
    bool: (operands[$place] != 0)
    float: math.Float${width}frombits($U(operands[$place]))
    int: $T(operands[$place])

# Go's integers wrap, so the checks are written out. A conversion around a float operation keeps
# it from being fused with the next.
operators:
  add:
    code: add_$t($a, $b)
    signed: {define: 'func add_$t(a, b $T) $T { r := a + b; if (r < a) != (b < 0) { panic("overflow") }; return r }'}
    unsigned: {define: 'func add_$t(a, b $T) $T { r := a + b; if r < a { panic("overflow") }; return r }'}
    float: $T($a + $b)
  sub:
    code: sub_$t($a, $b)
    signed: {define: 'func sub_$t(a, b $T) $T { r := a - b; if (r > a) != (b < 0) { panic("overflow") }; return r }'}
    unsigned: {define: 'func sub_$t(a, b $T) $T { if a < b { panic("overflow") }; return a - b }'}
    float: $T($a - $b)
  mul:
    code: mul_$t($a, $b)
    signed: {define: 'func mul_$t(a, b $T) $T { r := a * b; if a != 0 && (r/a != b || a == -1 && b == -1<<($width-1)) { panic("overflow") }; return r }'}
    unsigned: {define: 'func mul_$t(a, b $T) $T { r := a * b; if a != 0 && r/a != b { panic("overflow") }; return r }'}
    float: $T($a * $b)
  div:
    signed:
      code: div_$t($a, $b)
      define: func div_$t(a, b $T) $T { if b == -1 && a == -1<<($width-1) { panic("overflow") }; return a / b }
    any: $T($a / $b)
  rem:
    int: ($a % $b)
    float: $T(math.Mod(float64($a), float64($b)))
  shl:
    code: shl_${t}_$n($a, $b)
    define: func shl_${t}_$n(a $T, n $N) $T { if uint64(n) >= $width { panic("shift-range") }; return a << n }
  shr:
    code: shr_${t}_$n($a, $b)
    define: func shr_${t}_$n(a $T, n $N) $T { if uint64(n) >= $width { panic("shift-range") }; return a >> n }
  bit_and: {bool: (bit($a)&bit($b) != 0), int: ($a & $b)}
  bit_or: {bool: (bit($a)|bit($b) != 0), int: ($a | $b)}
  bit_xor: {bool: ($a != $b), int: ($a ^ $b)}
  not: {bool: (!$a), int: (^$a)}
  neg:
    float: (-$a)
    int:
      code: neg_$t($a)
      define: func neg_$t(a $T) $T { if a == -1<<($width-1) { panic("overflow") }; return -a }
  eq: ($a == $b)
  ne: ($a != $b)
  lt: {bool: (bit($a) < bit($b)), any: ($a < $b)}
  le: {bool: (bit($a) <= bit($b)), any: ($a <= $b)}
  gt: {bool: (bit($a) > bit($b)), any: ($a > $b)}
  ge: {bool: (bit($a) >= bit($b)), any: ($a >= $b)}
  and: ($a && $b)
  or: ($a || $b)
  cast:
    bool: $R(bit($a))
    float -> int:
      code: cast_${t}_$r($a)
      define: |
        func cast_${t}_$r(a $T) $R {
          if a != a { return 0 }
          if a <= $floor { return $result_min }
          if a >= $ceiling { return $result_max }
          return $R(a)
        }
    any: $R($a)
  convert:
    code: convert_${t}_$r($a)
    float:
      define: |
        func convert_${t}_$r(a $T) $R {
          whole := $T(math.Trunc(float64(a)))
          if whole >= $floor && whole < $ceiling { return $R(whole) }
          panic("conversion")
        }
    int:
      define: func convert_${t}_$r(a $T) $R { r := $R(a); if $T(r) != a || (r < 0) != (a < 0) { panic("conversion") }; return r }
  wrapping_add: ($a + $b)
  wrapping_sub: ($a - $b)
  wrapping_mul: ($a * $b)
  wrapping_neg: (-$a)
  wrapping_abs:
    code: wrapping_abs_$t($a)
    define: func wrapping_abs_$t(a $T) $T { if a < 0 { return -a }; return a }
  wrapping_shl: ($a << (uint($b) & ($width - 1)))
  wrapping_shr: ($a >> (uint($b) & ($width - 1)))
  saturating_add:
    code: saturating_add_$t($a, $b)
    define: func saturating_add_$t(a, b $T) $T { r := a + b; if (r < a) == (b < 0) { return r }; if b < 0 { return $min }; return $max }
  saturating_sub:
    code: saturating_sub_$t($a, $b)
    define: func saturating_sub_$t(a, b $T) $T { r := a - b; if (r > a) == (b < 0) { return r }; if b < 0 { return $max }; return $min }
  saturating_mul:
    code: saturating_mul_$t($a, $b)
    define: |
      func saturating_mul_$t(a, b $T) $T {
        r, negative := a*b, (a < 0) != (b < 0)
        if a == 0 || b == 0 || r/a == b && (r < 0) == negative { return r }
        if negative { return $min }
        return $max
      }
  abs:
    f32: math.Float32frombits(math.Float32bits($a) &^ (1 << 31))
    f64: math.Abs($a)
    int:
      code: abs_$t($a)
      define: func abs_$t(a $T) $T { if a == -1<<($width-1) { panic("overflow") }; if a < 0 { return -a }; return a }
  min:
    code: min_$t($a, $b)
    define: func min_$t(a, b $T) $T { if a < b { return a }; return b }
  max:
    code: max_$t($a, $b)
    define: func max_$t(a, b $T) $T { if a > b { return a }; return b }
  rotate_left: $T(bits.RotateLeft$width($U($a), int($b)))
  rotate_right: $T(bits.RotateLeft$width($U($a), -int($b)))
  count_ones: uint32(bits.OnesCount$width($U($a)))
  leading_zeros: uint32(bits.LeadingZeros$width($U($a)))
  trailing_zeros: uint32(bits.TrailingZeros$width($U($a)))
  swap_bytes: {"i8, u8": $a, int: $T(bits.ReverseBytes$width($U($a)))}
  reverse_bits: $T(bits.Reverse$width($U($a)))
  sqrt: $T(math.Sqrt(float64($a)))
  copysign:
    f32: math.Float32frombits(math.Float32bits($a)&^(1<<31) | math.Float32bits($b)&(1<<31))
    f64: math.Copysign($a, $b)
  floor: $T(math.Floor(float64($a)))
  ceil: $T(math.Ceil(float64($a)))
  trunc: $T(math.Trunc(float64($a)))
  round_ties_even: $T(math.RoundToEven(float64($a)))
  mul_add:
    f64: math.FMA($a, $b, $c)
    f32:
      code: fma32(float64($a), float64($b), float64($c))
      define: |
        // The product is exact. The sum is rounded to odd, so that rounding it again does no harm.
        func fma32(a, b, c float64) float32 {
          product := float64(a * b)
          sum := product + c
          part := sum - product
          lost := (product - (sum - part)) + (c - part)
          if (lost < 0 || lost > 0) && math.Float64bits(sum)&1 == 0 {
            sum = math.Nextafter(sum, lost*math.Inf(1))
          }
          return float32(sum)
        }
  minimum:
    code: minimum_$t($a, $b)
    define: func minimum_$t(a, b $T) $T { if a != a || b != b { return a + b }; if a < b || a == b && math.Signbit(float64(a)) { return a }; return b }
  maximum:
    code: maximum_$t($a, $b)
    define: func maximum_$t(a, b $T) $T { if a != a || b != b { return a + b }; if a > b || a == b && math.Signbit(float64(b)) { return a }; return b }
  is_nan: math.IsNaN(float64($a))
  to_bits: math.Float${width}bits($a)
  bits_of:
    code: bits_of_$t($a)
    f32: {define: "func bits_of_f32(a float32) uint32 { if a != a { return 0x7fc00000 }; return math.Float32bits(a) }"}
    f64: {define: "func bits_of_f64(a float64) uint64 { if a != a { return 0x7ff8 << 48 }; return math.Float64bits(a) }"}
  from_bits: math.Float${width}frombits($a)

statements:
  let: var $name $shape = $value; _ = $name
  assign: $name = $value
  discard: _ = $value
  if: |
    if $condition {
      $then
    } else {
      $else
    }
  while: |
    for $condition {
      $body
    }
  break: break
  continue: continue
  return: return $value
  leave: return bits_$t($value)
  parameter: $name $shape
  call: $name($arguments)
  function: |
    func $name($parameters) $shape {
      $body
      return $value
    }

arrays:
  array: "[$length]$T"
  list: ($shape{$elements})
  repeat:
    code: repeat_${t}_$length($value)
    define: func repeat_${t}_$length(value $T) (array $shape) { for i := range array { array[i] = value }; return }
  get: $array[$index]
  set: $array[$index] = $value
  slice: "[]$T"
  view: $array[:]
  cut: $slice[$from:$to:len($slice)]
  len: uint64(len($slice))
  slice_get: $slice[$index]
  slice_set: $slice[$index] = $value

arms:
  runtime, literal, call, mixed: |
    case $number:
      $body
      return bits_$t($value)
  constant: |
    case $number:
      const result = $value
      return bits_$t(result)
  helper: |
    func $name($parameters) $T {
      $body
      return $value
    }
  helper_call: $name($arguments)

# The literal arm is a constant declaration wherever Go's exact arithmetic has our rules: it refuses
# an overflow and a division by zero. It has no -0.0, infinity or NaN, and lets a shift pass the
# width. Those cases go to the folder of the optimiser instead, and are not counted as folded.
constant:
  values:
    number: $T($value)
    special: {int: $T($value)}
  operators:
    add: {int: ($a + $b)}
    sub: {int: ($a - $b)}
    mul: {int: ($a * $b)}
    # The int64 constant MIN / -1 is MIN, as at run time, where narrower types refuse it.
    div: {"i8, i16, i32, unsigned": ($a / $b)}
    rem: {int: ($a % $b)}
    bit_and: {int: ($a & $b)}
    bit_or: {int: ($a | $b)}
    bit_xor: {int: ($a ^ $b)}
    not: {bool: (!$a), int: (^$a)}
    neg: {int: (-$a)}
    eq: {"int, bool": ($a == $b)}
    ne: {"int, bool": ($a != $b)}
    lt: {int: ($a < $b)}
    le: {int: ($a <= $b)}
    gt: {int: ($a > $b)}
    ge: {int: ($a >= $b)}

traps:
  - {message: integer divide by zero, reason: divide-by-zero}
  - {message: (index|slice bounds) out of range, reason: bounds}

refusals:
  arms: [constant]
  error: '^(\./)?main\.go:(?<line>\d+):\d+: .*'
  traps:
    - {message: division by zero, reason: divide-by-zero}
    - {message: 'overflows u?int\d+', reason: overflow}

proofs:
  call: grep -c 'inlining call to helper_' build.log

# An overflow check is a call of its function, or that function's own panic where it was inlined.
checks: |
  go build -gcflags="$OPT -S" -o "$OUT" "$SOURCE" 2>main.s || exit
  awk 'NR == FNR { overflows[FNR] = /panic\("overflow"\)/; next }
    / STEXT / { ours = /\.(group|function|helper)_/ }
    !ours || !/\tCALL\t/ { next }
    /runtime\.panic(Index|Slice|Bounds)/ { n["bounds"]++ }
    /main\.(add|sub|mul|div|neg|abs)_/ { n["overflow"]++ }
    /runtime\.gopanic/ && match($0, /main\.go:[0-9]+/) && overflows[substr($0, RSTART + 8, RLENGTH - 8)] { n["overflow"]++ }
    END { print n[ENVIRON["KIND"]] + 0 }' "$SOURCE" main.s

harness:
  buffered: true
  entry: $name,
  group:
    size: 16
    code: |
      func $name(version int) uint64 {
        switch version {
        $versions
        }
        panic("no such version")
      }
  code: |
    package main

    import ("bufio"; "math"; "math/bits"; "os"; "strconv"; "strings")

    var operands [1024]uint64
    var _ = bits.UintSize

    func bit(x bool) uint64 { if x { return 1 }; return 0 }
    func bits_bool(x bool) uint64 { return bit(x) }
    func bits_i8(x int8) uint64 { return uint64(uint8(x)) }
    func bits_i16(x int16) uint64 { return uint64(uint16(x)) }
    func bits_i32(x int32) uint64 { return uint64(uint32(x)) }
    func bits_i64(x int64) uint64 { return uint64(x) }
    func bits_u8(x uint8) uint64 { return uint64(x) }
    func bits_u16(x uint16) uint64 { return uint64(x) }
    func bits_u32(x uint32) uint64 { return uint64(x) }
    func bits_u64(x uint64) uint64 { return x }
    func bits_f32(x float32) uint64 { return uint64(math.Float32bits(x)) }
    func bits_f64(x float64) uint64 { return math.Float64bits(x) }

    $definitions

    $versions

    var groups = []func(int) uint64{
      $entries
    }

    func run(version int) (said string) {
      defer func() {
        switch cause := recover().(type) {
        case string:
          said = "trap " + cause
        case error:
          said = "trap " + cause.Error()
        }
      }()
      return "0x" + strconv.FormatUint(groups[version/16](version), 16)
    }

    func main() {
      os.Stdout.WriteString("start\n")
      lines, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
      for lines.Scan() {
        words := strings.Fields(lines.Text())
        version, _ := strconv.Atoi(words[1])
        for place, word := range words[2:] {
          operands[place], _ = strconv.ParseUint(word, 16, 64)
        }
        out.WriteString(words[0] + " " + run(version) + "\n")
        if len(os.Args) > 1 {
          out.Flush()
        }
      }
      out.WriteString("end\n")
      out.Flush()
    }
