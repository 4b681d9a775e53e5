name: Install the conformance runner
description: Installs a released runner, QEMU, and the cross compilers that the chosen targets need.

inputs:
  targets:
    description: The targets, as for --targets.
    default: x86_64,aarch64
  languages:
    description: Any of c, c++, clang and rust, between commas. Expression sets and .clif files need none.
    default: ""
  archive:
    description: The URL of a release archive. The default is the release that this action belongs to.
    default: ""
  sha256:
    description: The archive's checksum. The default is the one that is published beside it.
    default: ""

runs:
  using: composite
  steps:
    - name: Install the runner
      shell: bash
      env:
        ARCHIVE: ${{ inputs.archive }}
        SHA256: ${{ inputs.sha256 }}
        REPOSITORY: ${{ github.action_repository }}
      run: |
        version=$(sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q}' "$GITHUB_ACTION_PATH/Cargo.toml")
        release=$GITHUB_SERVER_URL/${REPOSITORY:-$GITHUB_REPOSITORY}/releases/download/v$version
        export ARCHIVE=${ARCHIVE:-$release/conformance-runner-$version-$(uname -m)-unknown-linux-gnu.tar.gz}
        "$GITHUB_ACTION_PATH/ci/install-release"
    - name: Install QEMU and the compilers
      shell: bash
      env:
        TARGETS: ${{ inputs.targets }}
        LANGUAGES: ${{ inputs.languages }}
      run: |
        script=$(runner toolchains --targets "$TARGETS" ${LANGUAGES:+--languages "$LANGUAGES"})
        bash -ec "$script"
