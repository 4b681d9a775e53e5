tests:
  - name: left
    inputs: {a: i64, n: i64}
    expr: a << n
    over: {a: [1, -1, i64::MAX], n: [0, 1, 63, 64]}
