about: A `go test` suite that passes on both targets, one ULP apart. It fails on purpose.
programs:
  - name: suite
    run: go test -exec $RUN -count=1 -v ./...
    lines: '\w+=0x[0-9a-f]+'
