name: Conformance

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  targets:
    runs-on: MACHINE
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
      # STEPS
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: conformance
          path: ${{ runner.temp }}/reports
