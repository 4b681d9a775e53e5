about: Every f32 rounds to the right whole number, in each direction.

tests:
  - {name: floor, inputs: {a: f32}, expr: a.floor(), over: all}
  - {name: ceil, inputs: {a: f32}, expr: a.ceil(), over: all}
  - {name: trunc, inputs: {a: f32}, expr: a.trunc(), over: all}
  - {name: ties_even, inputs: {a: f32}, expr: a.round_ties_even(), over: all}
