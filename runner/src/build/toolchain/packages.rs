//! What to install, in Debian's and Ubuntu's names, and the one command that installs it all.

use super::tools::{ZIG, glibc_prefix, has_usual_prefix, is_hosts_prefix};
use crate::target::{Libc, Target, Unavailable};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Package {
    /// With `:ARCH` after it, it is one of another architecture.
    Debian(String),
    Rust,
    /// Rust's standard library for a triple.
    RustTarget(String),
    Zig,
}

fn debian<const N: usize>(names: [&str; N]) -> Vec<Package> {
    names.map(|name| Package::Debian(name.to_owned())).into()
}

/// One of gcc's programs with glibc, for the target's ISA.
fn gnu(target: &Target, tool: &str) -> Vec<Package> {
    let prefix = glibc_prefix(target);
    if is_hosts_prefix(target, &prefix) {
        return debian([if tool == "gfortran" { tool } else { "build-essential" }]);
    }
    let compiler = format!("{tool}-{}", prefix.replace('_', "-"));
    match target.libc() {
        Libc::Other => debian([&compiler.replace("x86-64-w64-mingw32", "mingw-w64-x86-64")]),
        _ => debian([&compiler, &format!("libc6-dev-{}-cross", target.arch().debian())]),
    }
}

/// Ubuntu keeps the packages of other architectures in an archive that apt does not know of.
fn is_ubuntu() -> bool {
    let about = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    about.lines().any(|line| line.starts_with("ID") && line.contains("ubuntu"))
}

/// The target's C compiler and C library.
pub(super) fn c(target: &Target) -> Vec<Package> {
    match target.libc() {
        _ if target.toolchain.cc.is_some() || !has_usual_prefix(target) => Vec::new(),
        Libc::Wasi => debian(["clang", "lld", "llvm", "wasi-libc", "libclang-rt-dev-wasm32"]),
        Libc::Musl if target.arch().is_host() => debian(["build-essential", "musl-dev"]),
        Libc::Musl if is_ubuntu() => [gnu(target, "gcc"), vec![Package::Zig]].concat(),
        Libc::Musl => {
            let musl = format!("musl-dev:{}", target.arch().debian());
            [gnu(target, "gcc"), debian([&musl])].concat()
        }
        Libc::Glibc | Libc::Other => gnu(target, "gcc"),
    }
}

/// The target's C++ compiler and its library.
pub(super) fn cxx(target: &Target) -> Vec<Package> {
    match target.libc() {
        _ if target.toolchain.cxx.is_some() || !has_usual_prefix(target) => Vec::new(),
        Libc::Wasi => [c(target), debian(["libc++-dev-wasm32"])].concat(),
        Libc::Musl => vec![Package::Zig],
        Libc::Glibc | Libc::Other => gnu(target, "g++"),
    }
}

/// What holds `program`, if it is one that we know.
pub(super) fn holding(target: &Target, program: &str) -> Vec<Package> {
    let tool = |prefix: &str| program.strip_prefix(prefix)?.strip_prefix('-');
    match (tool(&glibc_prefix(target)), tool(&target.triple.gcc_prefix()), program) {
        (Some("gcc" | "ar"), ..) => gnu(target, "gcc"),
        (Some(tool @ ("g++" | "gfortran")), ..) => gnu(target, tool),
        (_, Some("gcc" | "ar"), _) => c(target),
        (.., "clang" | "wasm-ld" | "llvm-ar") if target.libc() == Libc::Wasi => c(target),
        (.., "clang++") if target.libc() == Libc::Wasi => cxx(target),
        (.., "cc" | "c++" | "gcc" | "g++" | "ar" | "make") => debian(["build-essential"]),
        (.., "clang" | "clang++") => debian(["clang"]),
        (.., "ld.lld") => debian(["lld"]),
        (.., "go") => debian(["golang-go"]),
        (.., "cmake" | "meson" | "python3") => debian([program]),
        (.., "ninja") => debian(["ninja-build"]),
        (.., "cargo" | "rustc") => vec![Package::Rust, rust_target(target)],
        _ if ZIG.contains(&program) => vec![Package::Zig],
        _ => Vec::new(),
    }
}

/// What would run a target's code, if that is what `why` misses.
pub fn launcher_package(target: &Target, why: &Unavailable) -> Option<Package> {
    let name = if target.libc() == Libc::Wasi { "nodejs" } else { "qemu-user" };
    let is_cure = !why.broken && why.advice.contains(&format!("apt-get install {name}"));
    is_cure.then(|| Package::Debian(name.to_owned()))
}

pub(super) fn rust_target(target: &Target) -> Package {
    Package::RustTarget(target.triple.to_string())
}

/// One shell command for all of `packages`, if there are any.
pub fn install_command<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Option<String> {
    Some(steps(packages, Asking::Allowed).join(" && ")).filter(|command| !command.is_empty())
}

/// The same as lines of a script, for a new machine with nobody at it.
pub(super) fn unattended(packages: &[Package]) -> String {
    steps(packages, Asking::Never).join("\n") + "\n"
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asking {
    Allowed,
    Never,
}

fn steps<'a>(packages: impl IntoIterator<Item = &'a Package>, asking: Asking) -> Vec<String> {
    let (mut apt, mut triples, mut rest) = (BTreeSet::new(), Vec::new(), Vec::new());
    for package in BTreeSet::from_iter(packages) {
        match package {
            Package::Debian(name) => drop(apt.insert(name.as_str())),
            Package::Rust => rest.insert(0, "rustup toolchain install stable".to_owned()),
            Package::RustTarget(triple) => triples.push(triple.as_str()),
            Package::Zig => {
                apt.insert("pipx");
                rest.push("pipx install ziglang".to_owned());
            }
        }
    }
    let foreign = BTreeSet::from_iter(apt.iter().filter_map(|name| Some(name.split_once(':')?.1)));
    let mut steps =
        Vec::from_iter(foreign.iter().map(|arch| format!("sudo dpkg --add-architecture {arch}")));
    if !foreign.is_empty() || asking == Asking::Never {
        steps.push("sudo apt-get update".to_owned());
    }
    if !apt.is_empty() {
        // What a foreign package recommends is its own architecture's compiler, in place of the host's.
        let option = match asking {
            Asking::Never => "--yes --no-install-recommends ",
            Asking::Allowed if foreign.is_empty() => "",
            Asking::Allowed => "--no-install-recommends ",
        };
        steps.push(format!("sudo apt-get install {option}{}", Vec::from_iter(apt).join(" ")));
    }
    steps.extend(rest);
    if !triples.is_empty() {
        steps.push(format!("rustup target add {}", triples.join(" ")));
    }
    steps
}
