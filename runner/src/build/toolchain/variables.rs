//! The variables that a `build` or `run` line gets. `docs/programs.md` lists them.

use super::Tools;
use crate::target::Target;
use std::env;
use std::ffi::OsString;
use std::path::Path;

/// `starter` is the script that starts one of the target's binaries, alone in its folder.
pub(super) fn of(target: &Target, out: &Path, starter: &Path) -> Vec<(OsString, OsString)> {
    let spelling = &target.toolchain;
    let triple = target.triple.to_string();
    let cargo = |key| format!("CARGO_TARGET_{}_{key}", triple.to_uppercase().replace('-', "_"));
    let tools = Tools::of(target);
    let linker = tools.linker.iter().map(|linker| format!("-Clinker={linker} "));
    let rustflags = String::from_iter(linker) + &spelling.rustflags;
    // Of two values for a flag the last holds, and that must be the target's.
    let after = |ours: &str, separator, name| match env::var(name) {
        Ok(theirs) if !theirs.is_empty() => format!("{theirs}{separator}{ours}"),
        _ => ours.to_owned(),
    };
    let mut texts = vec![
        ("TARGET".into(), target.level.clone()),
        ("ARCH".into(), target.arch().to_string()),
        ("TRIPLE".into(), triple.clone()),
        ("CC".into(), tools.cc),
        ("CXX".into(), tools.cxx),
        ("CLANG".into(), tools.clang),
        ("AR".into(), tools.ar),
        // Cargo's build scripts would otherwise use `CC` for code that runs on the host.
        ("HOST_CC".into(), env::var("HOST_CC").unwrap_or_else(|_| "cc".into())),
        ("HOST_CXX".into(), env::var("HOST_CXX").unwrap_or_else(|_| "c++".into())),
        ("RUSTFLAGS".into(), after(&rustflags, ' ', "RUSTFLAGS")),
        ("RUSTDOCFLAGS".into(), after(&rustflags, ' ', "RUSTDOCFLAGS")),
    ];
    if let Some(linker) = tools.linker {
        texts.extend([(cargo("LINKER"), linker.clone()), ("LINKER".into(), linker)]);
    }
    // Where this is set, Cargo reads no `RUSTFLAGS`.
    const ENCODED: &str = "CARGO_ENCODED_RUSTFLAGS";
    if env::var_os(ENCODED).is_some() {
        let ours = Vec::from_iter(rustflags.split_whitespace()).join("\x1f");
        texts.push((ENCODED.into(), after(&ours, '\x1f', ENCODED)));
    }
    texts.extend(spelling.env.clone());

    let mut path = OsString::from(starter.parent().expect("the script is in a folder"));
    path.push(":");
    path.push(env::var_os("PATH").unwrap_or_default());
    let has_space = starter.as_os_str().as_encoded_bytes().iter().any(u8::is_ascii_whitespace);
    let run = starter.file_name().filter(|_| has_space).unwrap_or(starter.as_os_str());
    let paths = [
        ("OUT".into(), out.into()),
        ("PATH".into(), path),
        ("RUN".into(), run.into()),
        (cargo("RUNNER").into(), run.into()),
    ];
    texts
        .into_iter()
        .map(|(name, text): (String, String)| (name.into(), text.into()))
        .chain(paths)
        .collect()
}
