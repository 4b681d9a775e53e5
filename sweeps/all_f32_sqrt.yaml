about: The square root of every f32 is correctly rounded.

tests:
  - {name: sqrt, inputs: {a: f32}, expr: a.sqrt(), over: all}
