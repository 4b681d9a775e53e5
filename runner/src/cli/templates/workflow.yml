name: Conformance

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  matrix:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - name: Install QEMU
        # A program set in C also needs gcc-aarch64-linux-gnu.
        run: sudo apt-get update && sudo apt-get install --yes qemu-user
      - name: Install the runner
        run: cargo install --locked conformance-runner
      - name: Run the sets
        run: runner matrix --markdown "$GITHUB_STEP_SUMMARY" --junit report.xml --html report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: conformance
          path: |
            report.xml
            report.html
