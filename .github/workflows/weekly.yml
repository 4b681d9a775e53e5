name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  campaign:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update && sudo apt-get install --yes qemu-user
      - run: >
          cargo run --release --locked -- qualify --profile campaign
          --targets x86_64,aarch64,riscv64,s390x --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: campaign
          path: |
            runner-out/qualify.json
            runner-out/qualify/logs
            runner-out/qualify/search

  sanitizer:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
      - run: ci/sanitizer --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: sanitizer
          path: |
            target/sanitizer/qualify.json
            target/sanitizer/qualify/logs
            target/sanitizer/memcheck

  slow:
    strategy:
      fail-fast: false
      matrix:
        check: [faults, soak, cross-host, package]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - run: ci/${{ matrix.check }}
