//! Safe Rust gives the same numbers everywhere, but not the same NaNs.

use std::hint::black_box;

fn normalize(x: f32, y: f32) -> f32 {
    x / (x * x + y * y).sqrt()
}

fn main() {
    for (name, x, y) in [("diagonal", 3.0, 4.0), ("at_rest", 0.0, 0.0)] {
        let value = normalize(black_box(x), black_box(y));
        // The repair: `let value = if value.is_nan() { f32::NAN } else { value };`
        println!("{name}={:#010x}", value.to_bits());
    }
}
