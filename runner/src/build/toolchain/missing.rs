//! Tells a tool that is not installed from a program that does not compile, by what the line said.
//!
//! A message that is not recognised stays a failure, which is the safe side: it is never a skip.

use super::installed::lacks_libc;
use super::packages::{self, install_command};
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
    let mut names =
        NOT_FOUND.captures_iter(stderr).filter_map(|found| found.iter().skip(1).flatten().next());
    let is_wasi = target.libc() == Libc::Wasi;
    let says = |files: &[&str]| files.iter().any(|file| stderr.contains(file));
    let (detail, packages) = if let Some(name) =
        names.find(|name| find_program(name.as_str()).is_none())
    {
        (format!("`{}` is not on PATH", name.as_str()), packages::holding(target, name.as_str()))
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
    let command = install_command(&packages);
    let advice = command.map_or_else(
        || "Install it, or correct the line that calls it.".to_owned(),
        |command| format!("Install it: `{command}`."),
    );
    Some(Unavailable::absent(detail, advice))
}
