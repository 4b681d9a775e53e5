# shellcheck shell=bash
# Sourced by the scripts beside it: finds what is missing, installs it from the system's packages,
# and sets up the slow checks.

set -euo pipefail
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
missing=()

fail() {
  echo "error: $*" >&2
  exit 2
}

have() {
  command -v "$1" >/dev/null
}

# need PACKAGE PROGRAM...: notes the Debian package as missing unless one of the programs is on PATH.
need() {
  local package=$1 program
  shift
  for program in "$@"; do
    if have "$program"; then return; fi
  done
  [[ " ${missing[*]} " == *" $package "* ]] || missing+=("$package")
}

# What the runner needs to be built and to run its built-in targets.
need_basics() {
  local isa
  [[ $(uname -s) == Linux ]] || fail "the runner needs Linux; elsewhere, use a container, a virtual machine or WSL 2"
  have cargo || fail "cargo is not on PATH; install Rust from https://rustup.rs"
  need build-essential cc
  for isa in x86_64 aarch64 riscv64 s390x; do
    need qemu-user "qemu-$isa" "qemu-$isa-static"
  done
}

# other_archive ARCH: Ubuntu keeps amd64 apart from the other architectures, and Debian does not.
other_archive() (
  # shellcheck source=/dev/null
  source /etc/os-release
  [[ -n ${UBUNTU_CODENAME-} ]] || exit 0
  url=http://ports.ubuntu.com/ubuntu-ports
  [[ $1 != amd64 ]] || url=http://archive.ubuntu.com/ubuntu
  echo "deb [arch=$1] $url $UBUNTU_CODENAME main universe"
)

install_needed() {
  ((${#missing[@]})) || return 0
  have apt-get || fail "there is no apt-get here; install your system's equivalent of: ${missing[*]}"
  local root=() package line
  if ((EUID != 0)); then
    have sudo || fail "there is no sudo here; as root, run: apt-get install ${missing[*]}"
    root=(sudo)
  fi
  local apt=("${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "${missing[@]}"; do
    [[ $package == *:* ]] || continue
    "${root[@]}" dpkg --add-architecture "${package#*:}"
    line=$(other_archive "${package#*:}")
    [[ -z $line ]] || "${root[@]}" tee "/etc/apt/sources.list.d/runner-${package#*:}.list" <<<"$line" >&2
  done
  echo "Installing with apt-get: ${missing[*]}" >&2
  # One unreachable third-party source fails the update, though the packages may still be had.
  "${apt[@]}" update >&2 || echo "warning: apt-get update failed; trying the lists that are here" >&2
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2
  missing=()
}

# Sets RUNNER to an absolute path: the caller's binary, or else a release build of the checkout.
find_runner() {
  if [[ -z ${RUNNER-} ]]; then
    cargo build --manifest-path "$checkout/Cargo.toml" --release --locked --target-dir "$checkout/target"
    RUNNER=$checkout/target/release/runner
  fi
  RUNNER=$(realpath -e "$RUNNER")
  export RUNNER
}

# Moves to an empty directory, which is removed when the script ends.
enter_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
}
