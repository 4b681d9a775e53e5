//! Tells a tool that is not installed from a program that does not compile, by what the line said.
//!
//! A message that is not recognised stays a failure, which is the safe side: it is never a skip.

use super::installed::{install, install_gcc, install_rust_std, lacks_libc};
use crate::model::{Skip, SkipReason};
use crate::process::find_program;
use crate::target::{Target, Unavailable};
use regex::Regex;
use std::sync::LazyLock;

/// How dash, bash, make, rustc and cgo name a program that they cannot find. A name with a slash is
/// the user's own file, and no tool.
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"^\S*sh: (?:(?:line )?\d+: )?(?:exec: )?NAME: (?:command )?not found$",
        r"^g?make(?:\[\d+\])?: NAME: (?:No such file or directory|Command not found)$",
        r"linker `NAME` not found",
        r#"C compiler "NAME" not found"#,
    ];
    let pattern = format!("(?m){}", forms.join("|").replace("NAME", r"([\w.+-]+)"));
    Regex::new(&pattern).expect("the pattern is valid")
});

/// What gcc, clang and the linker miss first where there is no C library.
const LIBC_FILES: [&str; 5] = ["crt1.o", "stdio.h", "stdint.h", "bits/", "unrecognised emulation"];

pub(super) fn find(target: &Target, stderr: &str) -> Option<Unavailable> {
    let mut names =
        NOT_FOUND.captures_iter(stderr).filter_map(|found| found.iter().skip(1).flatten().next());
    let (detail, command) =
        if let Some(name) = names.find(|name| find_program(name.as_str()).is_none()) {
            (format!("`{}` is not on PATH", name.as_str()), install(target, name.as_str()))
        } else if stderr.contains(&format!("the `{}` target may not be installed", target.triple)) {
            (
                format!("Rust has no standard library for {}", target.triple),
                Some(install_rust_std(target)),
            )
        } else if LIBC_FILES.iter().any(|file| stderr.contains(file)) && lacks_libc(target) {
            (format!("there is no C library for {}", target.arch()), Some(install_gcc(target)))
        } else {
            return None;
        };
    let advice = command.map_or_else(
        || "Install it, or correct the line that calls it.".to_owned(),
        |command| format!("Install it: `{command}`."),
    );
    Some(Unavailable {
        skip: Skip::new(SkipReason::TargetUnavailable, detail),
        advice,
        broken: false,
    })
}
