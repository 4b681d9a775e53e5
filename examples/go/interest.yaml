about: A Go program whose trace drifts apart on arm64. It fails on purpose.
programs:
  - name: interest
    build: go build -o "$OUT" interest.go
