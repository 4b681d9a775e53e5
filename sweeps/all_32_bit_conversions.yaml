about: Every f32 and every 32-bit integer converts to the right value.

tests:
  - {name: cast_from_f32, for: {T: [i32, u32, i64, u64, f64]}, inputs: {a: f32}, expr: a as T, over: all}
  - {name: convert_from_f32, for: {T: [i32, u32]}, inputs: {a: f32}, expr: "convert::<T>(a)", over: all}
  - {name: cast_to_f32, for: {T: [i32, u32]}, inputs: {a: T}, expr: a as f32, over: all}
