//! The guest's library calls give what the host's give.

use crate::guest_bench::{Bench, counted, targets};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use runner::clif::Isa;
use runner::engine::cranelift::isa;
use runner::model::{Bits, Outcome};
use runner::target::Target;

fn x86_64() -> &'static Target {
    targets().find(|target| isa(target) == Isa::X86_64).unwrap()
}

/// Loads `arity` operands, and stores what `operation` makes of them.
fn apply(operation: &str, ty: &str, bytes: usize, arity: usize) -> String {
    let operands = Vec::from_iter((0..arity).map(|place| format!("v1{place}")));
    let load = |(place, name)| format!("{name} = load.{ty} notrap little v0+{}\n", place * bytes);
    let loads: String = operands.iter().enumerate().map(load).collect();
    format!("{loads}v3 = {operation} {}\nstore notrap little v3, v1", operands.join(", "))
}

macro_rules! float_tests {
    ($float:ident, $bits:ident) => {
        mod $float {
            use super::*;

            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            const QUIET: $bits = 1 << (FRACTION - 1);

            fn edges() -> Vec<$float> {
                let whole = 1.0 / $float::EPSILON;
                let signalling = $float::from_bits($float::INFINITY.to_bits() | 5);
                let least = $float::from_bits(1);
                [0.0, least, $float::MIN_POSITIVE, 0.5, 1.5, whole, $float::MAX, $float::INFINITY]
                    .into_iter()
                    .chain([signalling])
                    .flat_map(|x| [x, -x])
                    .collect()
            }

            /// Runs of equal bits make ties and long carries likely.
            fn draw(random: &mut ChaCha8Rng) -> $float {
                let mut bits: $bits = random.random();
                let run = (1 << random.random_range(0..=FRACTION)) - 1;
                bits = [bits, bits | run, bits & !run][random.random_range(0..3)];
                let x = $float::from_bits(bits);
                let unit = $float::from_bits(bits % (1 << FRACTION) | (1.0 as $float).to_bits());
                match random.random_range(0..3) {
                    0 => x,
                    _ => unit.copysign(x) * (2.0 as $float).powi(random.random_range(-30..60)),
                }
            }

            fn check(operation: &str, rows: &[Vec<$float>], host: impl Fn(&[$float]) -> $float) {
                let size = size_of::<$float>();
                let bytes = |row: &Vec<$float>| row.iter().flat_map(|x| x.to_le_bytes()).collect();
                let text = apply(operation, stringify!($float), size, rows[0].len());
                let mut bench = Bench::new(x86_64());
                bench.rows(&text, &Vec::from_iter(rows.iter().map(bytes)), size as u32);
                for (row, got) in rows.iter().zip(bench.run().concat()) {
                    // x86 gives its first NaN operand, made quiet, and makes a negative NaN.
                    let bits = match (row.iter().find(|x| x.is_nan()), host(row)) {
                        (Some(nan), _) => nan.to_bits() | QUIET,
                        (None, made) if made.is_nan() => $float::NEG_INFINITY.to_bits() | QUIET,
                        (None, value) => value.to_bits(),
                    };
                    assert_eq!(got, Outcome::value(bits.into()), "{operation} {row:?}");
                }
            }

            #[test]
            fn rounding_without_sse41_is_the_hosts() {
                let mut random = ChaCha8Rng::seed_from_u64(1);
                let near =
                    edges().into_iter().flat_map(|x| [x.next_down(), x, x.next_up(), x + 1.0]);
                let drawn = (0..3000).map(|_| draw(&mut random));
                let rows = Vec::from_iter(near.chain(drawn).map(|x| vec![x]));
                check("ceil", &rows, |x| x[0].ceil());
                check("floor", &rows, |x| x[0].floor());
                check("trunc", &rows, |x| x[0].trunc());
                check("nearest", &rows, |x| x[0].round_ties_even());
            }

            #[test]
            fn fused_multiply_add_without_fma_is_the_hosts() {
                let (mut rows, edges) = (Vec::new(), edges());
                for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
                    rows.extend(edges.iter().map(|&c| vec![a, b, c]));
                }
                let mut random = ChaCha8Rng::seed_from_u64(2);
                for _ in 0..6000 {
                    let [a, b, c] = [(); 3].map(|()| draw(&mut random));
                    let tiny = $float::MIN_POSITIVE;
                    let scale = (2.0 as $float).powi(random.random_range(-120..120));
                    rows.extend(
                        [c, -a * b, (-a * b).next_up(), a * b * scale].map(|c| vec![a, b, c]),
                    );
                    rows.push(vec![a * tiny, 1.0 / b, tiny / c]);
                }
                check("fma", &rows, |x| x[0].mul_add(x[1], x[2]));
            }
        }
    };
}

float_tests!(f32, u32);
float_tests!(f64, u64);

#[test]
fn swizzle_without_ssse3_picks_lanes_or_zero() {
    let table: Vec<u8> = (100..116).collect();
    let picks: Vec<u8> = (0..=255_u8).map(|pick| pick.wrapping_mul(7)).collect();
    let rows = Vec::from_iter(picks.chunks(16).map(|picks| [&table, picks].concat()));
    let mut bench = Bench::new(x86_64());
    bench.rows(&apply("swizzle", "i8x16", 16, 2), &rows, 16);
    let picked = Vec::from_iter(picks.iter().map(|&pick| *table.get(pick as usize).unwrap_or(&0)));
    let expected = picked.chunks(16).map(|lanes| Outcome::Value(Bits::of_fields(lanes)));
    assert_eq!(bench.run(), [Vec::from_iter(expected)]);
}

#[test]
fn memory_functions_are_the_hosts() {
    // Copies 24 bytes of input to the output, and then calls `%name(output + first, second, index)`.
    let calling = |name: &str, first: u32, ty: &str, second: &str, result: &str| {
        format!(
            "fn0 = %Memcpy(i64, i64, i64) -> i64 system_v
            fn1 = %{name}(i64, {ty}, i64) -> {result} system_v
            ---
            v3 = iconst.i64 24
            v4 = call fn0(v1, v0, v3)
            v5 = iconst.i64 {first}
            v6 = iadd v4, v5
            v7 = iconst.i64 3
            v8 = {second}
            v9 = call fn1(v6, v8, v2)
            "
        )
    };
    let row: Vec<u8> = [1, 2, 3, 1, 2, 200, 1, 2, 3].into_iter().chain(9..24).collect();
    let after = |change: &dyn Fn(&mut [u8], usize)| -> Vec<_> {
        let outcome = |length| {
            let mut bytes = row.clone();
            change(&mut bytes, length);
            Outcome::Value(Bits::of_fields(&bytes))
        };
        (0..12).map(outcome).collect()
    };
    for target in targets() {
        let (mut bench, mut expected) = (Bench::new(target), Vec::new());
        let rows = vec![row.clone(); 12];
        for to in [0, 6] {
            bench.rows(&calling("Memmove", to, "i64", "iadd v1, v7", "i64"), &rows, 24);
            let to = to as usize;
            expected.push(after(&|bytes, length| bytes.copy_within(3..3 + length, to)));
            let compare = calling("Memcmp", to as u32, "i64", "iadd v1, v7", "i32");
            let keep_order = "v10 = iconst.i32 0
                v11 = icmp slt v9, v10
                v12 = icmp sgt v9, v10
                v13 = isub v12, v11
                store v13, v1";
            bench.rows(&(compare + keep_order), &rows, 24);
            expected.push(after(&|b, n| b[0] = b[to..][..n].cmp(&b[3..][..n]) as u8));
        }
        bench.rows(&calling("Memset", 2, "i32", "iconst.i32 0x1ab", "i64"), &rows, 24);
        expected.push(after(&|bytes, length| bytes[2..][..length].fill(0xab)));
        assert_eq!(bench.run(), expected, "{}", target.name);
    }
}

#[test]
fn an_outline_probe_lets_a_large_frame_pass_and_stops_one_that_is_too_large() {
    for target in targets().filter(|target| matches!(isa(target), Isa::X86_64 | Isa::Riscv64)) {
        let mut bench = Bench::with_flags(target, &[("probestack_strategy", "outline")]);
        // The second frame reaches over the guard and into the guest's own memory.
        for mebibytes in [1, 80] {
            let frame = format!("ss0 = explicit_slot {}\n---\n", mebibytes << 20);
            bench.cases(1, &(frame + "v3 = stack_addr.i64 ss0\nstore notrap v2, v3"));
        }
        assert_eq!(bench.run(), [counted(1), crate::guest_bench::crash("SIGSEGV")]);
    }
}
