//! Tells a tool that is not installed from a program that does not compile, by what the line said.
//!
//! A message that is not recognised stays a failure, which is the safe side: it is never a skip.

use super::Tools;
use super::installed::lacks_libc;
use super::packages::{self, Package, install_command};
use super::tools::program;
use crate::process::find_program;
use crate::target::{Libc, Target, Unavailable};
use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

/// How dash, bash, make, rustc, clang and cgo name a program that they cannot find. A name with a slash is
/// the user's own file, and no tool.
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"^\S*sh: (?:(?:line )?\d+: )?(?:exec: )?NAME: (?:command )?not found$",
        r"^g?make(?:\[\d+\])?: NAME: (?:No such file or directory|Command not found)$",
        r"linker `NAME` not found",
        r#"C compiler "NAME" not found"#,
        r"^(?:/usr/bin/)?(?:env|timeout|nice|xargs): (?:failed to run command )?['‘]?NAME['’]?: No such file or directory$",
        r#"Executable "NAME" doesn't exist"#,
    ];
    let pattern = format!("(?m){}", forms.join("|").replace("NAME", r"([\w.+-]+)"));
    Regex::new(&pattern).expect("the pattern is valid")
});

/// What gcc, clang and the linker miss first where there is no C library.
const LIBC_FILES: [&str; 5] = ["crt1.o", "stdio.h", "stdint.h", "bits/", "unrecognised emulation"];

/// What the linker for WASI says where clang's own library is not installed.
const WASI_C_FILES: [&str; 1] = ["libclang_rt.builtins-wasm32.a: No such file"];

/// Where Debian keeps the C++ library for WASI, and what clang says without it.
const WASI_CXX_HEADERS: &str = "/usr/include/wasm32-wasi/c++";
static WASI_CXX_FILES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"'[a-z_]+' file not found|unable to find library -lc\+\+").expect("it is valid")
});

static GO_LACKS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"unsupported GOOS/GOARCH pair (\S+)").expect("it is valid"));

pub(super) fn find(target: &Target, stderr: &str) -> Option<Unavailable> {
    let is_wasi = target.libc() == Libc::Wasi;
    let says = |files: &[&str]| files.iter().any(|file| stderr.contains(file));
    let (detail, packages) = if let Some(name) = not_found(stderr).next() {
        (format!("`{name}` is not on PATH"), packages::holding(target, name))
    } else if stderr.contains(&format!("the `{}` target may not be installed", target.triple)) {
        let detail = format!("Rust has no standard library for {}", target.triple);
        (detail, vec![packages::rust_target(target)])
    } else if says(&LIBC_FILES) && lacks_libc(target) || is_wasi && says(&WASI_C_FILES) {
        (format!("there is no C library for {}", target.level), packages::c(target))
    } else if is_wasi && WASI_CXX_FILES.is_match(stderr) && !Path::new(WASI_CXX_HEADERS).exists() {
        (format!("there is no C++ library for {}", target.level), packages::cxx(target))
    } else if let Some(pair) = GO_LACKS.captures(stderr) {
        let advice = "Go has WASI from version 1.21 on. `go tool dist list` shows what it has.";
        return Some(Unavailable::absent(format!("this Go cannot build for {}", &pair[1]), advice));
    } else {
        return None;
    };
    Some(Unavailable::absent(detail, advice(&packages)))
}

fn advice(packages: &[Package]) -> String {
    install_command(packages).map_or_else(
        || "Install it, or correct the line that calls it.".to_owned(),
        |command| format!("Install it: `{command}`."),
    )
}

/// As [`find`], for a user's own build, in which any tool may have called the compiler.
pub(super) fn find_in_project(target: &Target, said: &str) -> Option<Unavailable> {
    let tools = Tools::of(target);
    let own = [&tools.cc, &tools.cxx, &tools.ar].map(|command| program(command));
    let is_named = |name: &str| {
        said.split(|c: char| !c.is_alphanumeric() && !"+-_.".contains(c)).any(|word| word == name)
    };
    // gcc is there, and its part for C++ is not.
    let lacks_cxx = said.contains("cannot execute") && is_named("cc1plus");
    // Autoconf does not say which compiler it tried.
    let lacks_cc = said.contains("C compiler cannot create executables");
    let is_missed = |&name: &&str| {
        (is_named(name) || lacks_cxx && name == own[1] || lacks_cc && name == own[0])
            && find_program(name).is_none()
    };
    if let Some(name) = own.into_iter().find(is_missed) {
        let detail = format!("`{name}` is not on PATH");
        let missing = Unavailable::absent(detail, advice(&packages::holding(target, name)));
        return Some(missing);
    }
    let missing = find(target, said)?;
    let mut names = not_found(said);
    let is_targets = names.next().is_none_or(|name| {
        name.starts_with(&target.toolchain.gcc_prefix)
            && !packages::holding(target, name).is_empty()
    });
    Some(Unavailable { broken: !is_targets, ..missing })
}

/// The programs that a message misses, and that are indeed not installed.
fn not_found(message: &str) -> impl Iterator<Item = &str> {
    let names =
        NOT_FOUND.captures_iter(message).filter_map(|found| found.iter().skip(1).flatten().next());
    names.map(|name| name.as_str()).filter(|name| find_program(name).is_none())
}
