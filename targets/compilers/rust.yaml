about: Rust with overflow checks, through rustc
version: rustc --version
source: main.rs
build: |
  case $ARCH in wasm32) stack=-Clink-arg=-zstack-size=268435456 ;; *) stack= ;; esac
  rustc --edition 2021 --target "$TRIPLE" $RUSTFLAGS $stack $OPT -Coverflow-checks=on -Ccodegen-units=1 --error-format short "$SOURCE" -o "$OUT"
opt: {none: -Copt-level=0, speed: -Copt-level=2}

types: {bool: bool, i8: i8, i16: i16, i32: i32, i64: i64, i128: i128, u8: u8, u16: u16, u32: u32, u64: u64, u128: u128, f32: f32, f64: f64}

values:
  number: {bool: $value, any: ($value$t)}
  special: {float: "$t::from_bits($bits)", int: "$t::MIN"}
  load:
    bool: (operands[$place] != 0)
    float: $t::from_bits(operands[$place] as $u)
    int: (operands[$place] as $t)

operators:
  add: ($a + $b)
  sub: ($a - $b)
  mul: ($a * $b)
  div: ($a / $b)
  rem: {signed: $a.wrapping_rem($b), any: ($a % $b)}
  shl: ($a << $b)
  shr: ($a >> $b)
  bit_and: ($a & $b)
  bit_or: ($a | $b)
  bit_xor: ($a ^ $b)
  not: (!$a)
  neg: (-$a)
  eq: ($a == $b)
  ne: ($a != $b)
  lt: ($a < $b)
  le: ($a <= $b)
  gt: ($a > $b)
  ge: ($a >= $b)
  and: ($a && $b)
  or: ($a || $b)
  cast: ($a as $r)
  convert:
    code: convert_${t}_$r($a)
    float:
      define: |
        #[inline] const fn convert_${t}_$r(a: $t) -> $r {
            if a.trunc() >= $floor && a < $ceiling { a as $r } else { panic!("out of range") }
        }
    int:
      define: |
        #[inline] const fn convert_${t}_$r(a: $t) -> $r {
            let r = a as $r;
            if r as $t == a && (r < 0) == (a < 0) { r } else { panic!("out of range") }
        }
  wrapping_add: $a.wrapping_add($b)
  wrapping_sub: $a.wrapping_sub($b)
  wrapping_mul: $a.wrapping_mul($b)
  wrapping_neg: $a.wrapping_neg()
  wrapping_abs: $a.wrapping_abs()
  wrapping_shl: $a.wrapping_shl($b as u32)
  wrapping_shr: $a.wrapping_shr($b as u32)
  saturating_add: $a.saturating_add($b)
  saturating_sub: $a.saturating_sub($b)
  saturating_mul: $a.saturating_mul($b)
  # The library's own `abs` has its check only where it is inlined.
  abs: {float: $a.abs(), int: "(if $a < 0 { -$a } else { $a })"}
  min: $a.min($b)
  max: $a.max($b)
  rotate_left: $a.rotate_left($b as u32)
  rotate_right: $a.rotate_right($b as u32)
  count_ones: $a.count_ones()
  leading_zeros: $a.leading_zeros()
  trailing_zeros: $a.trailing_zeros()
  swap_bytes: $a.swap_bytes()
  reverse_bits: $a.reverse_bits()
  sqrt: $a.sqrt()
  copysign: $a.copysign($b)
  floor: $a.floor()
  ceil: $a.ceil()
  trunc: $a.trunc()
  round_ties_even: $a.round_ties_even()
  mul_add: $a.mul_add($b, $c)
  minimum: (if $a.is_nan() || $b.is_nan() { $a + $b } else if $a < $b || $a == $b && $a.is_sign_negative() { $a } else { $b })
  maximum: (if $a.is_nan() || $b.is_nan() { $a + $b } else if $a > $b || $a == $b && $b.is_sign_negative() { $a } else { $b })
  is_nan: $a.is_nan()
  to_bits: $a.to_bits()
  bits_of:
    f32: (if $a.is_nan() { 0x7fc00000 } else { $a.to_bits() })
    f64: (if $a.is_nan() { 0x7ff8000000000000 } else { $a.to_bits() })
  from_bits: $r::from_bits($a)

statements:
  let: "let mut $name: $shape = $value;"
  assign: $name = $value;
  discard: let _discarded = $value;
  choose: (if $condition { $then } else { $else })
  if: |
    if $condition {
        $then
    } else {
        $else
    }
  while: |
    while $condition {
        $body
    }
  break: break;
  continue: continue;
  return: return $value;
  leave: break 'case $value;
  parameter: "mut $name: $shape"
  call: $name($arguments)
  function: |
    fn $name($parameters) -> $shape {
        $body
        $value
    }

# A slice is a raw pointer, because ours may overlap. Indexing one is checked all the same.
arrays:
  array: "[$t; $length]"
  list: "[$elements]"
  repeat: "[$value; $length]"
  get: $array[index($index)]
  set: $array[index($index)] = $value;
  slice: "*mut [$t]"
  view: (&raw mut $array as $shape)
  cut:
    code: cut($slice, index($from), index($to))
    define: |
      #[inline] const fn cut<T>(slice: *mut [T], from: usize, to: usize) -> *mut [T] {
          if from > to || to > slice.len() { panic!("index out of bounds") }
          std::ptr::slice_from_raw_parts_mut(unsafe { (slice as *mut T).add(from) }, to - from)
      }
  len: ($slice.len() as u64)
  slice_get: (unsafe { (*$slice)[index($index)] })
  slice_set: unsafe { (*$slice)[index($index)] = $value };

arms:
  runtime, literal, call, mixed: |
    $number => <$t as Bits>::bits('case: {
        $body
        $value
    }),
  constant: |
    $number => {
        const RESULT: $t = 'case: {
            $body
            $value
        };
        RESULT.bits()
    }
  helper: |
    #[inline] fn $name($parameters) -> $t {
        $body
        $value
    }
  helper_call: $name($arguments)

# The literal arm is a `const` item, which rustc's own interpreter evaluates. LLVM's folder gets
# the call arm, and the literal arm of tests with `sqrt`, which is no `const fn`.
constant:
  except: [sqrt]
  operators:
    min: (if $a < $b { $a } else { $b })
    max: (if $a > $b { $a } else { $b })
  statements:
    function: |
      const fn $name($parameters) -> $shape {
          $body
          $value
      }

traps:
  - {message: attempt to shift, reason: shift-range}
  - {message: divide by zero|divisor of zero, reason: divide-by-zero}
  - {message: with overflow, reason: overflow}
  - {message: index out of bounds, reason: bounds}
  - {message: ^out of range, reason: conversion}

refusals:
  arms: [constant]
  error: '^main\.rs:(?<line>\d+):\d+: error.*'
  traps:
    - {message: 'E0080.*attempt to shift', reason: shift-range}
    - {message: 'E0080.*(by zero|divisor of zero)', reason: divide-by-zero}
    - {message: 'E0080.*(would|with) overflow', reason: overflow}
    - {message: 'E0080.*index out of bounds', reason: bounds}
    - {message: 'E0080.*panicked: out of range', reason: conversion}

# Calls count as inlined only if no helper is left in the binary.
proofs:
  call: |
    if grep -aq 'main[0-9]*helper_[0-9]*_' "$OUT"; then echo 0; else grep -c '^ *helper_[0-9]*_(' "$SOURCE"; fi

checks: |
  rustc --edition 2021 --target "$TRIPLE" $RUSTFLAGS $OPT -Coverflow-checks=on -Ccodegen-units=1 --emit llvm-ir "$SOURCE" || exit
  case $KIND in bounds) panic=panic_bounds_check ;; *) panic='panic_const_(add|sub|mul|div|neg)_overflow' ;; esac
  awk -v panic="$panic" '/^define/ { ours = /group_|function_|helper_/ } ours && /call|invoke/ && !/^;/ && $0 ~ panic { n++ } END { print n + 0 }' main.ll

harness:
  buffered: true
  out_of_stack: wasm trap.*call stack
  entry: $name,
  group:
    size: 32
    code: |
      #[inline(never)] fn $name(version: usize, operands: &Operands) -> u128 {
          match version {
              $versions
              _ => std::process::abort(),
          }
      }
  code: |
    #![allow(warnings, arithmetic_overflow, unconditional_panic, long_running_const_eval, invalid_nan_comparisons)]
    #![recursion_limit = "2048"]
    use std::io::{BufRead, Write};

    type Operands = [u128; 1024];

    trait Bits { fn bits(self) -> u128; }
    macro_rules! bits { ($$($$from:ty => $$to:ty),*) => {
        $$(impl Bits for $$from { #[inline] fn bits(self) -> u128 { unsafe { std::mem::transmute::<_, $$to>(self) as u128 } } })*
    } }
    bits!(bool => u8, i8 => u8, i16 => u16, i32 => u32, i64 => u64, i128 => u128, f32 => u32, f64 => u64);
    bits!(u8 => u8, u16 => u16, u32 => u32, u64 => u64, u128 => u128);

    // Where `usize` is narrower, a cast would wrap a large index into bounds.
    #[inline(always)] const fn index(at: u64) -> usize { if at > usize::MAX as u64 { usize::MAX } else { at as usize } }

    $definitions

    $versions

    static GROUPS: &[fn(usize, &Operands) -> u128] = &[
        $entries
    ];

    // WebAssembly's `abort` below goes on from here, so these cannot be local.
    static mut OUT: Vec<u8> = Vec::new();
    static mut CASE: u64 = 0;
    static mut MESSAGE: String = String::new();

    fn say(line: std::fmt::Arguments, at_once: bool) {
        static UNBUFFERED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        let out = unsafe { &mut OUT };
        writeln!(out, "{line}").unwrap();
        if at_once || out.len() > 8192 || *UNBUFFERED.get_or_init(|| std::env::args().len() > 1) {
            flush();
        }
    }

    fn flush() {
        std::io::stdout().write_all(unsafe { &std::mem::take(&mut OUT) }).unwrap();
    }

    fn cases() -> ! {
        let (mut operands, mut line) = ([0; 1024], String::new());
        while std::io::stdin().read_line(&mut line).unwrap() > 0 {
            let mut words = line.split_ascii_whitespace();
            let case = words.next().unwrap().parse().unwrap();
            let version: usize = words.next().unwrap().parse().unwrap();
            for (place, word) in words.enumerate() {
                operands[place] = u128::from_str_radix(word, 16).unwrap();
            }
            line.clear();
            unsafe { CASE = case };
            match std::panic::catch_unwind(|| GROUPS[version / 32](version, &operands)) {
                Ok(bits) => say(format_args!("{case} {bits:#x}"), false),
                Err(_) => say(format_args!("{case} trap {}", unsafe { &MESSAGE }), false),
            }
        }
        say(format_args!("end"), true);
        std::process::exit(0)
    }

    // In WebAssembly a panic cannot unwind, and ends here. So the next case runs on top of the one
    // that trapped, until the runtime's stack or the one in memory is short.
    #[cfg(target_family = "wasm")]
    #[no_mangle]
    unsafe extern "C" fn abort() -> ! {
        let message = std::mem::take(&mut MESSAGE);
        if message.is_empty() {
            std::arch::wasm32::unreachable()
        }
        say(format_args!("{} trap {message}", CASE), false);
        if &raw const message as usize > 192 << 20 {
            cases()
        }
        flush();
        eprintln!("wasm trap: call stack exhausted");
        std::process::exit(70)
    }

    fn main() {
        std::panic::set_hook(Box::new(|panic| {
            let text = panic.payload().downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.payload().downcast_ref::<&str>().copied()).unwrap_or("?");
            unsafe { MESSAGE = text.to_owned() };
        }));
        say(format_args!("start"), true);
        if cfg!(target_family = "wasm") {
            cases();
        }
        std::thread::Builder::new().stack_size(256 << 20).spawn(cases).unwrap().join().unwrap();
    }
