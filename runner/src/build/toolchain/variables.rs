//! The variables that a `build` or `run` line gets. `docs/builds.md` lists them.

use super::masks::run_time_masks;
use super::{STARTER, Tools, descriptions, sysroot};
use crate::model::Host;
use crate::target::{Libc, Target};
use std::env;
use std::ffi::OsString;
use std::path::Path;

/// Those of the runner's own variables that would tie a line to the user's own build or repository.
/// Where `CARGO_ENCODED_RUSTFLAGS` is set, even empty, Cargo reads no `RUSTFLAGS`.
pub(super) const UNSET: [&str; 11] = [
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_ENCODED_RUSTDOCFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CMAKE_TOOLCHAIN_FILE",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
];

/// The user's own stay, less what they say of the machine.
const C_FLAGS: [&str; 9] = [
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "FFLAGS",
    "TARGET_CFLAGS",
    "TARGET_CXXFLAGS",
    "CGO_CFLAGS",
    "CGO_CXXFLAGS",
];

type Texts = Vec<(String, String)>;

/// `directory` holds the starter and the descriptions of the target.
pub(super) fn of(
    target: &Target,
    host: &Host,
    out: &Path,
    directory: &Path,
) -> Vec<(OsString, OsString)> {
    let tools = Tools::of(target);
    let mut texts = named([
        ("TARGET", target.level.clone()),
        ("ARCH", target.arch().to_string()),
        ("TRIPLE", target.triple.to_string()),
        ("GIT_OPTIONAL_LOCKS", "0".into()),
        // `__TIME__` would differ between targets. This is 1980, the earliest that ZIP can hold.
        ("SOURCE_DATE_EPOCH", inherited("SOURCE_DATE_EPOCH", "315532800")),
    ]);
    texts.extend([for_c(target, &tools), for_rust(target, &tools), for_go(target)].concat());
    texts.extend(target.toolchain.env.clone());
    let mut variables =
        Vec::from_iter(texts.into_iter().map(|(name, text)| (name.into(), text.into())));

    let mut path = OsString::from(directory);
    path.push(":");
    path.push(env::var_os("PATH").unwrap_or_default());
    let has_space = directory.as_os_str().as_encoded_bytes().iter().any(u8::is_ascii_whitespace);
    let run = OsString::from(if has_space { STARTER.into() } else { directory.join(STARTER) });
    variables.extend([
        ("OUT".into(), out.into()),
        ("PATH".into(), path),
        ("RUN".into(), run.clone()),
        (cargo(target, "RUNNER").into(), run),
    ]);
    if !target.is_hosts_platform() {
        let files = [
            ("CMAKE_TOOLCHAIN_FILE", descriptions::CMAKE),
            ("MESON_CROSS_FILE", descriptions::MESON),
        ];
        variables.extend(files.map(|(name, file)| (name.into(), directory.join(file).into())));
    }
    if env::var_os("CARGO_TARGET_DIR").is_some() {
        variables.push(("CARGO_TARGET_DIR".into(), out.with_file_name("cargo").into()));
    }
    for mask in run_time_masks(target, host) {
        variables
            .push((mask.variable.into(), mask.added_to(env::var_os(mask.variable).as_deref())));
    }
    variables
}

fn named<const N: usize>(texts: [(&str, String); N]) -> Texts {
    texts.into_iter().map(|(name, text)| (name.to_owned(), text)).collect()
}

fn cargo(target: &Target, key: &str) -> String {
    format!("CARGO_TARGET_{}_{key}", target.triple.to_uppercase().replace(['-', '.'], "_"))
}

/// The `cc` crate's name for a variable that is for one triple.
pub(super) fn for_triple(target: &Target, name: &str) -> String {
    format!("{name}_{}", target.triple.replace(['-', '.'], "_"))
}

fn inherited(name: &str, otherwise: &str) -> String {
    env::var(name).unwrap_or_else(|_| otherwise.to_owned())
}

fn inherited_c_flags(name: &str) -> Option<String> {
    let flags = env::var(name).ok()?;
    let is_kept = |word: &&str| !word.starts_with("-m") || *word == "-mllvm";
    Some(Vec::from_iter(flags.split(' ').filter(is_kept)).join(" "))
}

fn for_c(target: &Target, tools: &Tools) -> Texts {
    // Autoconf's `config.sub` knows Debian's spellings, and not all of Rust's.
    let host = target.triple.gcc_prefix().replace("wasip1", "wasi");
    let mut texts = named([
        ("CC", tools.cc.clone()),
        ("CXX", tools.cxx.clone()),
        ("CLANG", tools.clang.clone()),
        ("AR", tools.ar.clone()),
        ("CHOST", host.clone()),
        ("CC_FOR_BUILD", inherited("CC_FOR_BUILD", "cc")),
        ("CXX_FOR_BUILD", inherited("CXX_FOR_BUILD", "c++")),
    ]);
    texts.extend(C_FLAGS.iter().filter_map(|&name| Some((name.into(), inherited_c_flags(name)?))));
    let beside = |name: &str| Some((name.to_uppercase(), tools.beside_ar(name)?));
    texts.extend(["ranlib", "strip", "nm", "objcopy"].into_iter().filter_map(beside));
    if !target.is_hosts_platform() {
        let multiarch = format!("/usr/lib/{}/pkgconfig", host.replace("i686", "i386"));
        let own = sysroot(target).map(|root| root.join("lib/pkgconfig").display().to_string());
        let places = own.into_iter().chain([multiarch, "/usr/share/pkgconfig".into()]);
        let places = Vec::from_iter(places).join(":");
        texts
            .extend(named([("PKG_CONFIG_LIBDIR", places), ("PKG_CONFIG_ALLOW_CROSS", "1".into())]));
    }
    texts
}

/// The user's flags without those that choose a processor. Features would add up, and stay.
fn inherited_rust_flags(name: &str) -> Vec<String> {
    let encoded = env::var(format!("CARGO_ENCODED_{name}")).map(|it| it.replace('\x1f', " "));
    let flags = encoded.unwrap_or_else(|_| inherited(name, "")).replace("--codegen=", "-C");
    let flags = Vec::from_iter(flags.split_whitespace()).join(" ");
    let flags = flags.replace("--codegen ", "-C").replace("-C ", "-C");
    let is_kept = |word: &&str| {
        let is_linkage = word.ends_with("crt-static") && !word.contains(',');
        !word.starts_with("-Ctarget") || is_linkage
    };
    flags.split_whitespace().filter(is_kept).map(str::to_owned).collect()
}

fn for_rust(target: &Target, tools: &Tools) -> Texts {
    let flags = |name| {
        let linker = tools.linker.iter().map(|linker| format!("-Clinker={linker}"));
        let words = inherited_rust_flags(name).into_iter().chain(linker);
        Vec::from_iter(words.chain([target.toolchain.rustflags.clone()])).join(" ")
    };
    let mut texts = named([
        ("RUSTFLAGS", flags("RUSTFLAGS")),
        ("RUSTDOCFLAGS", flags("RUSTDOCFLAGS")),
        // The `cc` crate would otherwise use `CC` for code that runs on the host.
        ("HOST_CC", inherited("HOST_CC", "cc")),
        ("HOST_CXX", inherited("HOST_CXX", "c++")),
        ("HOST_AR", inherited("HOST_AR", "ar")),
        // It prefers those where the target's triple is the host's, and these to all.
        (&for_triple(target, "CC"), tools.cc.clone()),
        (&for_triple(target, "CXX"), tools.cxx.clone()),
    ]);
    // It puts a `-march` of its own after the compiler's, and these after that.
    for name in ["CFLAGS", "CXXFLAGS"].into_iter().filter(|_| !target.is_base_level()) {
        let flags =
            format!("{} {}", inherited_c_flags(name).unwrap_or_default(), target.toolchain.cflags);
        texts.push((for_triple(target, name), flags.trim().to_owned()));
    }
    if let Some(linker) = &tools.linker {
        texts
            .extend([(cargo(target, "LINKER"), linker.clone()), ("LINKER".into(), linker.clone())]);
    }
    if !target.is_hosts_platform() {
        texts.push(("CARGO_BUILD_TARGET".into(), target.triple.to_string()));
    }
    // A config file may name one directory for all builds, where copies would pass for each other.
    texts.push(("CARGO_BUILD_BUILD_DIR".into(), "{workspace-root}/target".into()));
    // Its server would compile for all variants, and be killed with the one that started it.
    if inherited("RUSTC_WRAPPER", "sccache").ends_with("sccache") {
        texts.push(("RUSTC_WRAPPER".into(), String::new()));
    }
    texts
}

fn for_go(target: &Target) -> Texts {
    // Go turns cgo off when it cross-compiles, so that targets would build different files.
    let cgo = if target.libc() == Libc::Wasi { "0".into() } else { inherited("CGO_ENABLED", "1") };
    // A test whose result is cached does not run. Any count prevents that, and the last holds.
    let flags = format!("-count=1 {}", inherited("GOFLAGS", ""));
    named([("CGO_ENABLED", cgo), ("GOFLAGS", flags.trim_end().to_owned())])
}
