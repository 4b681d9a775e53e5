about: C11 with GNU built-ins, through gcc
version: $CC --version
source: main.c
build: |
  case $ARCH in wasm32) stack=-Wl,-z,stack-size=268435456 ;; *) stack=-pthread ;; esac
  $CC -std=gnu11 -w -ffp-contract=off -fno-math-errno $OPT $FLAGS "$SOURCE" -o "$OUT" -lm $stack
opt: {none: -O0, speed: -O2}
env: {FLAGS: -static}
order: unspecified

# Nothing below has undefined behaviour. It relies on IEEE 754 arithmetic (Annex F), and on what
# gcc and clang both define: a conversion to a signed type wraps, and `>>` keeps the sign.
types: {bool: bool, i8: i8, i16: i16, i32: i32, i64: i64, i128: i128, u8: u8, u16: u16, u32: u32, u64: u64, u128: u128, f32: f32, f64: f64}
lacks: macros=$($CC -dM -E - </dev/null) && case $macros in *__SIZEOF_INT128__*) ;; *) echo i128 u128 ;; esac

values:
  number:
    bool: $value
    f32: (${value}f)
    f64: ($value)
    i128, u128: (($T)((u128)${high}u << 64 | ${low}u))
    int: (($T)${bits}u)
  special:
    float: ((pun_$t){.bits = ${bits}u}).value
  load:
    float: ((pun_$t){.bits = operands[$place]}).value
    any: (($T)operands[$place])

# `wide_u8` and its kin are unsigned types that C does not promote to `int`.
operators:
  add:
    int: ({ $T r; if (__builtin_add_overflow($a, $b, &r)) TRAP(overflow); r; })
    float: ($a + $b)
  sub:
    int: ({ $T r; if (__builtin_sub_overflow($a, $b, &r)) TRAP(overflow); r; })
    float: ($a - $b)
  mul:
    int: ({ $T r; if (__builtin_mul_overflow($a, $b, &r)) TRAP(overflow); r; })
    float: ($a * $b)
  div:
    signed: "($b == 0 ? TRAP(zero), ($T)0 : $b == -1 && $a == $min ? TRAP(overflow), ($T)0 : ($T)($a / $b))"
    unsigned: "($b == 0 ? TRAP(zero), ($T)0 : ($T)($a / $b))"
    float: ($a / $b)
  rem:
    signed: "($b == 0 ? TRAP(zero), ($T)0 : $b == -1 && $a == $min ? ($T)0 : ($T)($a % $b))"
    unsigned: "($b == 0 ? TRAP(zero), ($T)0 : ($T)($a % $b))"
    float: FLOAT_$t(fmod)($a, $b)
  shl: "($b < 0 || $b > $width - 1 ? TRAP(shift), ($T)0 : ($T)((wide_$u)$a << $b))"
  shr: "($b < 0 || $b > $width - 1 ? TRAP(shift), ($T)0 : ($T)($a >> $b))"
  bit_and: (($T)($a & $b))
  bit_or: (($T)($a | $b))
  bit_xor: (($T)($a ^ $b))
  not: {bool: (!$a), int: (($T)~$a)}
  neg:
    int: "($a == $min ? TRAP(overflow), ($T)0 : ($T)-$a)"
    float: (-$a)
  eq: ($a == $b)
  ne: ($a != $b)
  lt: ($a < $b)
  le: ($a <= $b)
  gt: ($a > $b)
  ge: ($a >= $b)
  and: ($a && $b)
  or: ($a || $b)
  cast:
    float -> int: "($a != $a ? ($R)0 : $a <= $floor ? $result_min : $a >= $ceiling ? $result_max : ($R)$a)"
    any: (($R)$a)
  convert:
    float: "(FLOAT_$t(trunc)($a) >= $floor && $a < $ceiling ? ($R)$a : (TRAP(conversion), ($R)0))"
    int: "(($T)($R)$a == $a && (($R)$a < 0) == ($a < 0) ? ($R)$a : (TRAP(conversion), ($R)0))"
  wrapping_add: (($T)((wide_$u)$a + (wide_$u)$b))
  wrapping_sub: (($T)((wide_$u)$a - (wide_$u)$b))
  wrapping_mul: (($T)((wide_$u)$a * (wide_$u)$b))
  wrapping_neg: (($T)-(wide_$u)$a)
  wrapping_abs: "(($T)($a < 0 ? -(wide_$u)$a : (wide_$u)$a))"
  wrapping_shl: (($T)((wide_$u)$a << ($b & ($width - 1))))
  wrapping_shr: (($T)($a >> ($b & ($width - 1))))
  saturating_add: "({ $T r; __builtin_add_overflow($a, $b, &r) ? ($b < 0 ? $min : $max) : r; })"
  saturating_sub: "({ $T r; __builtin_sub_overflow($a, $b, &r) ? ($b < 0 ? $max : $min) : r; })"
  saturating_mul: "({ $T r; __builtin_mul_overflow($a, $b, &r) ? (($a < 0) != ($b < 0) ? $min : $max) : r; })"
  abs:
    int: "($a == $min ? TRAP(overflow), ($T)0 : ($T)($a < 0 ? -$a : $a))"
    float: FLOAT_$t(fabs)($a)
  min: "(($T)($a < $b ? $a : $b))"
  max: "(($T)($a > $b ? $a : $b))"
  rotate_left: (($T)((wide_$u)($U)$a << ($b & ($width - 1)) | ($U)$a >> (-(u32)$b & ($width - 1))))
  rotate_right: (($T)(($U)$a >> ($b & ($width - 1)) | (wide_$u)($U)$a << (-(u32)$b & ($width - 1))))
  count_ones:
    i128, u128: ((u32)(__builtin_popcountll($a) + __builtin_popcountll($a >> 64)))
    int: ((u32)__builtin_popcountll(($U)$a))
  leading_zeros:
    i128, u128: "((u32)($a >> 64 ? __builtin_clzll($a >> 64) : $a ? 64 + __builtin_clzll($a) : 128))"
    i64, u64: "((u32)($a ? __builtin_clzll($a) : 64))"
    int: "((u32)($a ? __builtin_clz(($U)$a) - (32 - $width) : $width))"
  trailing_zeros:
    i128, u128: "((u32)((u64)$a ? __builtin_ctzll($a) : $a ? 64 + __builtin_ctzll($a >> 64) : 128))"
    int: "((u32)($a ? __builtin_ctzll($a) : $width))"
  swap_bytes:
    i8, u8: $a
    i128, u128: (($T)((u128)__builtin_bswap64($a) << 64 | __builtin_bswap64($a >> 64)))
    int: (($T)__builtin_bswap$width($a))
  reverse_bits:
    i128, u128: (($T)((u128)reverse($a) << 64 | reverse($a >> 64)))
    int: (($T)(reverse($a) >> (64 - $width)))
  sqrt: FLOAT_$t(sqrt)($a)
  copysign: FLOAT_$t(copysign)($a, $b)
  floor: FLOAT_$t(floor)($a)
  ceil: FLOAT_$t(ceil)($a)
  trunc: FLOAT_$t(trunc)($a)
  round_ties_even: FLOAT_$t(rint)($a)
  mul_add: FLOAT_$t(fma)($a, $b, $c)
  minimum: "($a != $a || $b != $b ? $a + $b : $a < $b || ($a == $b && __builtin_signbit($a)) ? $a : $b)"
  maximum: "($a != $a || $b != $b ? $a + $b : $a > $b || ($a == $b && __builtin_signbit($b)) ? $a : $b)"
  is_nan: (__builtin_isnan($a) != 0)
  to_bits: ((pun_$t){.value = $a}).bits
  bits_of:
    f32: "($a != $a ? (u32)0x7fc00000 : ((pun_f32){.value = $a}).bits)"
    f64: "($a != $a ? (u64)0x7ff8000000000000 : ((pun_f64){.value = $a}).bits)"
  from_bits: ((pun_$r){.bits = $a}).value

statements:
  let: $shape $name = $value;
  assign: $name = $value;
  discard: (void)$value;
  choose: "($condition ? $then : $else)"
  if: |
    if ($condition) {
      $then
    } else {
      $else
    }
  while: |
    while ($condition) {
      $body
    }
  break: break;
  continue: continue;
  return: return $value;
  leave: return BITS_$t($value);
  parameter: $shape $name
  call: $name($arguments)
  function:
    define: static $shape $name($parameters);
    code: |
      static $shape $name($parameters) {
        $body
        return $value;
      }

arrays:
  array:
    code: array_${t}_$length
    define: typedef struct { $T at[$length]; } array_${t}_$length;
  list: (($shape){{$elements}})
  repeat:
    code: repeat_${t}_$length($value)
    define: |
      static inline $shape repeat_${t}_$length($T value) {
        $shape array;
        for (u64 i = 0; i < $length; i++) array.at[i] = value;
        return array;
      }
  get: "$array.at[$index < $length ? $index : (TRAP(bounds), 0)]"
  set: "$array.at[$index < $length ? $index : (TRAP(bounds), 0)] = $value;"
  slice:
    code: slice_$t
    define: typedef struct { $T *at; u64 length; } slice_$t;
  view: (($shape){$array.at, $length})
  cut: "($from <= $to && $to <= $slice.length ? ($shape){$slice.at + $from, $to - $from} : (TRAP(bounds), $slice))"
  len: $slice.length
  slice_get: "$slice.at[$index < $slice.length ? $index : (TRAP(bounds), 0)]"
  slice_set: "$slice.at[$index < $slice.length ? $index : (TRAP(bounds), 0)] = $value;"

arms:
  runtime, mixed, call: |
    case $number: {
      $body
      return BITS_$t($value);
    }
  literal: |
    case $number: {
      $body
      $T result = $value;
      marked = __builtin_constant_p(result);
      return BITS_$t(result);
    }
  # Each call has a tag of its own, which the helper sees as a constant only once it is inlined.
  helper: |
    static inline $T $name(int tag$more_parameters) {
      marked = __builtin_constant_p(tag);
      $body
      return $value;
    }
  helper_call: $name($number$more_arguments)

proofs: {literal: marked, call: marked}

checks: |
  $CC -std=gnu11 -w $OPT -DCOUNT_CHECKS -S "$SOURCE" -o main.s || exit
  grep -o "check_${KIND}_[0-9]*" main.s | sort -u | wc -l

refusals:
  error: '^main\.c:(?<line>\d+):\d+: (internal compiler )?error.*'

harness:
  buffered: true
  out_of_stack: wasm trap.*call stack
  entry: $name,
  group:
    size: 32
    code: |
      static widest $name(unsigned version) {
        switch (version) {
          $versions
        }
        abort();
      }
  code: |
    #ifndef __wasm__
    #include <pthread.h>
    #include <setjmp.h>
    #endif
    #include <stdbool.h>
    #include <stdint.h>
    #include <stdio.h>
    #include <stdlib.h>

    typedef int8_t i8; typedef int16_t i16; typedef int32_t i32; typedef int64_t i64;
    typedef uint8_t u8; typedef uint16_t u16; typedef uint32_t u32; typedef uint64_t u64;
    #ifdef __SIZEOF_INT128__
    typedef __int128 i128; typedef unsigned __int128 u128, wide_u128, widest;
    #else
    typedef u64 widest;
    #endif
    typedef float f32; typedef double f64;
    typedef u32 wide_u8, wide_u16, wide_u32; typedef u64 wide_u64;
    typedef union { u32 bits; f32 value; } pun_f32;
    typedef union { u64 bits; f64 value; } pun_f64;
    #define FLOAT_f32(name) __builtin_##name##f
    #define FLOAT_f64(name) __builtin_##name
    #define BITS_f32(...) ((pun_f32){.value = __VA_ARGS__}).bits
    #define BITS_f64(...) ((pun_f64){.value = __VA_ARGS__}).bits
    #define BITS_bool (bool)
    #define BITS_i8 (u8)
    #define BITS_i16 (u16)
    #define BITS_i32 (u32)
    #define BITS_i64 (u64)
    #define BITS_i128 (u128)
    #define BITS_u8 (u8)
    #define BITS_u16 (u16)
    #define BITS_u32 (u32)
    #define BITS_u64 (u64)
    #define BITS_u128 (u128)

    static widest operands[1024];
    static bool marked;
    static unsigned long number;
    __attribute__((noreturn)) static void trapped(const char *reason);

    #ifdef COUNT_CHECKS
    /* Each check leaves a name of its own in the assembly, unless the optimiser removes it. */
    #define TEXT(x) #x
    #define NAMED(kind, n) ({ __asm__ volatile(".set check_" #kind "_" TEXT(n) ", 0"); trap_##kind(); })
    #define TRAP(kind) NAMED(kind, __COUNTER__)
    #else
    #define TRAP(kind) trap_##kind()
    #endif
    #define DEFINE_TRAP(kind, text) __attribute__((noreturn, noinline)) \
      static void trap_##kind(void) { trapped(text); }
    DEFINE_TRAP(overflow, "overflow")
    DEFINE_TRAP(zero, "divide-by-zero")
    DEFINE_TRAP(shift, "shift-range")
    DEFINE_TRAP(conversion, "conversion")
    DEFINE_TRAP(bounds, "bounds")

    #if defined __clang__ && defined __SIZEOF_INT128__
    /* On some ISAs clang calls this for a checked i128 product, and gcc's library lacks it. */
    __attribute__((weak)) i128 __muloti4(i128 a, i128 b, int *overflow) {
      u128 size, most = ((u128)1 << 127) - ((a < 0) == (b < 0));
      *overflow = __builtin_mul_overflow(a < 0 ? -(u128)a : a, b < 0 ? -(u128)b : b, &size) || size > most;
      return (u128)a * b;
    }
    #endif

    static inline u64 reverse(u64 x) {
      x = (x & 0x5555555555555555u) << 1 | (x >> 1 & 0x5555555555555555u);
      x = (x & 0x3333333333333333u) << 2 | (x >> 2 & 0x3333333333333333u);
      return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0fu) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0fu));
    }

    $definitions

    $versions

    static widest (*const groups[])(unsigned) = {
      $entries
      NULL
    };

    static void cases(void) {
      unsigned version;
      while (scanf("%lu %u", &number, &version) == 2) {
        for (int place = -1, c; (c = getchar()) != '\n';) {
          if (c == EOF || place == 1023) exit(1);
          if (c == ' ') operands[++place] = 0;
          else operands[place] = operands[place] << 4 | (c <= '9' ? c - '0' : c - 'a' + 10);
        }
        marked = false;
        widest bits = groups[version / 32](version);
        unsigned long long high = bits >> 32 >> 32, low = bits;
        printf("%lu 0x%llx%016llx%s\n", number, high, low, marked ? " *" : "");
      }
      puts("end");
      exit(0);
    }

    #ifdef __wasm__
    /* Debian builds clang's routines for 128 bits with a stack protector, which its wasi-libc lacks. */
    __attribute__((weak)) uintptr_t __stack_chk_guard;
    __attribute__((weak)) void __stack_chk_fail(void) { abort(); }

    /* WebAssembly cannot leave a function but by returning. So the next case runs on top of the one
       that trapped, until the runtime's stack or the one in memory is short. */
    static void trapped(const char *reason) {
      printf("%lu trap %s%s\n", number, reason, marked ? " *" : "");
      if ((uintptr_t)__builtin_frame_address(0) > 192 << 20) cases();
      fputs("wasm trap: call stack exhausted\n", stderr);
      exit(70);
    }
    #else
    static jmp_buf next_case;

    static void trapped(const char *reason) {
      printf("%lu trap %s%s\n", number, reason, marked ? " *" : "");
      longjmp(next_case, 1);
    }

    static void *thread(void *unused) {
      setjmp(next_case);
      cases();
    }
    #endif

    /* A test's arrays may take 16 MiB, and unoptimised code holds several copies of each. */
    int main(int count, char **arguments) {
      if (count > 1) setvbuf(stdout, NULL, _IOLBF, 0);
      puts("start");
      fflush(stdout);
    #ifdef __wasm__
      cases();
    #else
      pthread_attr_t large;
      pthread_t id;
      return pthread_attr_init(&large) || pthread_attr_setstacksize(&large, 256 << 20) ||
             pthread_create(&id, &large, thread, NULL) || pthread_join(id, NULL);
    #endif
    }
