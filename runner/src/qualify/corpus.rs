//! Valid sets that are large along one axis each, written as YAML so that no stage is bypassed.
//!
//! Most of them carry a *tally*: a `u64` whose upper half is a hash, for the judge to compare, and
//! whose lower half goes up by one in each function, level or element. So what a target returns
//! shows how much it really ran. Every test has two inputs, so that each arm applies to it.

use super::profile::Axis;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The seed of the corpus and of the searches. It is arbitrary, and the same in every run.
pub const SEED: u64 = 1;

/// Has the names of the functions set with other bodies and types, which is what would confuse
/// anything that a process remembered from that set.
pub const TINY: &str = "\
tests:
  - name: tally
    inputs: {a: u8, b: u8}
    expr: |
      fn f0(x: u8) -> u8 { x ^ 5 }
      f0(a | b)
    cases: [\"1, 0 => 4\", \"15, 240 => 250\"]
";

const INTEGERS: [&str; 10] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "i128", "u128"];

/// What a target counted.
pub fn counted(tally: u128) -> u64 {
    u64::from(tally as u32)
}

pub fn set(axis: Axis, size: u64) -> String {
    let mut writer = Writer(ChaCha8Rng::seed_from_u64(SEED));
    let tests = match axis {
        Axis::Functions => tally("tally", &writer.functions(size)),
        Axis::CallChain => {
            tally("distinct", &writer.chain(size)) + &tally("recursive", &writer.recursion(size))
        }
        Axis::Nesting => {
            tally("expressions", &writer.nested_expressions(size))
                + &tally("statements", &writer.nested_statements(size))
        }
        Axis::ArrayElements => {
            tally("written_out", &writer.written_array(size))
                + &tally("filled", &writer.filled_array(size))
        }
        Axis::ObjectsLinked => {
            (0..size).map(|place| tally(&format!("object{place}"), &writer.functions(1))).collect()
        }
        Axis::TestsMadeByFor => family(size),
    };
    format!("tests:\n{tests}")
}

/// A test whose body starts with the tally `x`.
fn tally(name: &str, body: &str) -> String {
    let lines: String = body.lines().map(|line| format!("      {line}\n")).collect();
    format!(
        "  - name: {name}\n    inputs: {{a: u32, b: u32}}\n    expr: |\n      \
         let mut x = ((a ^ b.swap_bytes()) as u64) << 32;\n{lines}    \
         cases: [\"1, 2\", \"0x9e3779b9, 0xffffffff\"]\n"
    )
}

/// One entry whose `for` makes `size` tests. That has to be a digit times a power of ten.
fn family(size: u64) -> String {
    let (mut lists, mut casts, mut left) = (Vec::new(), String::new(), size as usize);
    for name in ["T", "U", "V", "W"] {
        let types = left.min(INTEGERS.len());
        if types > 1 {
            lists.push(format!("{name}: [{}]", INTEGERS[..types].join(", ")));
            casts += &format!(" as {name}");
            left /= types;
        }
    }
    format!(
        "  - name: casts\n    for: {{{}}}\n    inputs: {{a: i64, b: i64}}\n    \
         expr: ((a ^ b){casts}) + 100\n    over: {{a: [-1, 77, i64::MAX], b: [0]}}\n",
        lists.join(", ")
    )
}

struct Writer(ChaCha8Rng);

impl Writer {
    /// Adds one to the count, and something to the hash.
    fn increment(&mut self) -> String {
        format!("{:#x}u64", u64::from(self.0.random::<u32>()) << 32 | 1)
    }

    /// The tally `x` after one more step.
    fn step(&mut self) -> String {
        let (key, turn) = (self.0.random::<u64>() | 1, self.0.random_range(1..32));
        let hash = match self.0.random_range(0..4) {
            0 => format!("x.wrapping_mul({key:#x}) >> {turn}"),
            1 => format!("x.rotate_left({turn}) ^ {key:#x}"),
            2 => format!("x / {} + 1", key >> 32 | 2),
            _ => format!("if x < {key:#x} {{ x >> {turn} }} else {{ x.swap_bytes() }}"),
        };
        format!("(x ^ (({hash}) << 32)).wrapping_add({})", self.increment())
    }

    fn functions(&mut self, count: u64) -> String {
        let each = |n| format!("fn f{n}(x: u64) -> u64 {{ {} }}\nx = f{n}(x);\n", self.step());
        (0..count).map(each).collect::<String>() + "x"
    }

    /// No call is the last thing that its caller does, so all the frames are there at once.
    fn chain(&mut self, length: u64) -> String {
        let link = |n| {
            let call =
                if n + 1 < length { format!("let x = f{}(x); ", n + 1) } else { String::new() };
            format!("fn f{n}(x: u64) -> u64 {{ {call}{} }}\n", self.step())
        };
        (0..length).map(link).collect::<String>() + "f0(x)"
    }

    /// Two functions take turns at shortening a slice.
    fn recursion(&mut self, depth: u64) -> String {
        let mut function = |own, other| {
            format!(
                "fn {own}(rest: &[u64]) -> u64 {{\n  \
                 let x = if rest.len() == 1 {{ rest[0] }} else {{ {other}(&rest[1..]) }};\n  {}\n}}\n",
                self.step()
            )
        };
        function("ping", "pong")
            + &function("pong", "ping")
            + &format!("let items = [x; {depth}];\nping(&items)")
    }

    fn nested_expressions(&mut self, depth: u64) -> String {
        let open = |_| format!("{}.wrapping_add(", self.increment());
        (0..depth).map(open).collect::<String>() + "x" + &")".repeat(depth as usize)
    }

    fn nested_statements(&mut self, depth: u64) -> String {
        let open = |level| {
            let head = match level % 16 {
                0 => "let mut round = 0u32; while round < 1 { round += 1;",
                4 | 8 | 12 => "if x != 7 {",
                _ => "{",
            };
            format!("{head} x = x.wrapping_add({});\n", self.increment())
        };
        (0..depth).map(open).collect::<String>() + &"};".repeat(depth as usize) + "\nx"
    }

    /// Tallies a slice by halves.
    fn halving(&mut self) -> String {
        format!(
            "fn visit(items: &[u32], x: u64) -> u64 {{\n  \
             if items.len() == 1 {{ let x = x ^ ((items[0] as u64) << 32); return {}; }}\n  \
             let half = items.len() / 2;\n  \
             visit(&items[half..], visit(&items[..half], x))\n}}\n",
            self.step()
        )
    }

    fn written_array(&mut self, length: u64) -> String {
        let element = |place| {
            format!("{},{}", self.0.random::<u32>(), if place % 8 == 7 { '\n' } else { ' ' })
        };
        let elements: String = (0..length).map(element).collect();
        self.halving()
            + &format!(
                "fn table(x: u64) -> u64 {{\nlet items: [u32; {length}] = [\n{elements}];\n\
                 visit(&items, x)\n}}\ntable(x)"
            )
    }

    fn filled_array(&mut self, length: u64) -> String {
        self.halving()
            + &format!(
                "let mut items = [a; {length}];\nlet mut i = 1u64;\nwhile i < {length} {{\n  \
                 items[i] = items[i - 1].wrapping_mul(b) ^ (i as u32);\n  i += 1;\n}}\n\
                 visit(&items, x)"
            )
    }
}
