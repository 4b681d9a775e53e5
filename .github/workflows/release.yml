name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - run: ci/test
      - run: ci/release --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - name: Check that the tag is the version in Cargo.toml
        run: ls "target/archives/conformance-runner-${GITHUB_REF_NAME#v}-x86_64-unknown-linux-gnu.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: target/archives/

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: archives
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*.tar.gz*
        env:
          GH_TOKEN: ${{ github.token }}

  try:
    needs: publish
    strategy:
      fail-fast: false
      matrix:
        machine: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.machine }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: ./
        with:
          languages: c
      - run: runner matrix boundary examples/c/repaired.yaml
