# Runs the sets on real x86_64 and ARM machines, in two shards each, and judges them as one run.
# Copy it to .github/workflows/, and set two variables of the repository: CONFORMANCE_GIT to the URL of the
# runner's Git repository, and CONFORMANCE_REV to a commit of it.
name: Conformance on hardware

on:
  push:
  pull_request:

permissions:
  contents: read

env:
  CONFORMANCE_GIT: ${{ vars.CONFORMANCE_GIT }}
  CONFORMANCE_REV: ${{ vars.CONFORMANCE_REV }}

jobs:
  record:
    strategy:
      fail-fast: false
      matrix:
        target: [x86_64, aarch64]
        shard: [1, 2]
        include:
          - target: x86_64
            machine: ubuntu-24.04
          - target: aarch64
            machine: ubuntu-24.04-arm
    runs-on: ${{ matrix.machine }}
    timeout-minutes: 30
    env:
      TARGET: ${{ matrix.target }}
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --git "${CONFORMANCE_GIT:?}" --rev "${CONFORMANCE_REV:?}" conformance-runner
      - name: Run one shard
        # Exit 1 is a failing case, which is in the record for `compare` to report.
        run: runner matrix --targets "$TARGET" --shard "$SHARD/2" --record "records/$TARGET-$SHARD.rec" || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        with:
          name: record-${{ matrix.target }}-${{ matrix.shard }}
          path: records/
          if-no-files-found: error

  compare:
    needs: record
    # GitHub counts a skipped job as a passed check, so this one runs even if a shard broke.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --git "${CONFORMANCE_GIT:?}" --rev "${CONFORMANCE_REV:?}" conformance-runner
      - uses: actions/download-artifact@v5
        with:
          pattern: record-*
          merge-multiple: true
          path: records
      - name: Judge the records
        # Each is named, so that a machine that left no record at all is missed too.
        run: runner compare records/{x86_64,aarch64}-{1,2}.rec --markdown "$GITHUB_STEP_SUMMARY" --html report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.html
