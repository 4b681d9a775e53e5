about: Multiplication and division are right for every pair of 16-bit integers.

tests:
  - {name: mul, for: {T: [i16, u16]}, inputs: {a: T, b: T}, expr: a * b, over: all}
  - {name: div, for: {T: [i16, u16]}, inputs: {a: T, b: T}, expr: a / b, over: all}
  - {name: rem, for: {T: [i16, u16]}, inputs: {a: T, b: T}, expr: a % b, over: all}
