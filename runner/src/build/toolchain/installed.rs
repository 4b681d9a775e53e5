//! Which languages this machine can build for a target. It asks the compilers, and builds nothing.

use super::packages::{self, Package};
use super::tools::{Tools, ZIG, glibc_prefix, has_file, program, sysroot};
use crate::process::{Command, Monitor, Patience, Stdin, find_program};
use crate::target::{Libc, Target};
use std::path::Path;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, clap::ValueEnum,
)]
pub enum Language {
    C,
    #[strum(to_string = "C++")]
    #[value(name = "c++", aliases = ["cxx", "cpp"])]
    Cxx,
    /// C, through `$CLANG`.
    #[strum(to_string = "clang")]
    Clang,
    Rust,
    Go,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Support {
    Ready,
    /// With what to install, where we know.
    Missing(Vec<Package>),
    /// The compiler that is installed does not have the target.
    Unknown,
}

impl Language {
    pub fn support(self, target: &Target, monitor: &Monitor) -> Support {
        let tools = Tools::of(target);
        let absent = |name: &str| {
            find_program(name).is_none().then(|| Support::Missing(packages::holding(target, name)))
        };
        let preprocesses = |command: &str, language, header: &str| {
            let options = ["-M", "-x", language, "-"];
            ask(
                command.split_whitespace().chain(options),
                &format!("#include <{header}>\n"),
                monitor,
            )
            .is_some()
        };
        let c = || match !lacks_libc(target) && preprocesses(&tools.cc, "c", "stdio.h") {
            true => Support::Ready,
            false => Support::Missing(packages::c(target)),
        };
        match self {
            // Zig brings all that it needs, and takes long over the first use of it.
            Self::C if ZIG.contains(&program(&tools.cc)) => Support::Ready,
            Self::C => c(),
            Self::Cxx if ZIG.contains(&program(&tools.cxx)) => {
                absent(program(&tools.cxx)).unwrap_or(Support::Ready)
            }
            Self::Cxx if preprocesses(&tools.cxx, "c++", "cstdio") => Support::Ready,
            Self::Cxx => Support::Missing(packages::cxx(target)),
            // It links with gcc's files.
            Self::Clang => absent("clang")
                .or_else(|| tools.clang.contains("-fuse-ld=lld").then(|| absent("ld.lld"))?)
                .unwrap_or_else(c),
            Self::Rust => absent("rustc").unwrap_or_else(|| rust(target, &tools, monitor)),
            Self::Go => absent("go").unwrap_or_else(|| go(target, monitor)),
        }
    }
}

/// Shell lines that install all that `targets` need for `languages`, whatever this machine has. Rust
/// and Go themselves are taken to be there.
pub fn install_script<'a>(
    targets: impl Iterator<Item = &'a Target>,
    languages: &[Language],
) -> String {
    let debian = |name: &str| Package::Debian(name.to_owned());
    let mut all = vec![debian("qemu-user")];
    for target in targets {
        all.extend((target.libc() == Libc::Wasi).then(|| debian("nodejs")));
        all.extend(languages.iter().flat_map(|language| match language {
            Language::C => packages::c(target),
            Language::Cxx => packages::cxx(target),
            Language::Clang => [packages::c(target), vec![debian("clang"), debian("lld")]].concat(),
            Language::Rust => {
                let linker = packages::holding(target, &format!("{}-gcc", glibc_prefix(target)));
                let linker = linker.into_iter().filter(|_| Tools::of(target).linker.is_some());
                linker.chain([packages::rust_target(target)]).collect()
            }
            Language::Go => Vec::new(),
        }));
    }
    packages::unattended(&all)
}

/// What a command prints, if it succeeds.
fn ask<'a>(
    words: impl IntoIterator<Item = &'a str>,
    input: &str,
    monitor: &Monitor,
) -> Option<String> {
    let mut words = words.into_iter();
    let mut command = Command::new(words.next()?, Patience::Total(monitor.timeout())).args(words);
    // rustup chooses a toolchain by the working directory.
    command.dir = std::env::current_dir().ok();
    command.stdin = Stdin::Bytes(input.as_bytes().into());
    let (printed, finished) = monitor.output(&command).ok()?;
    finished.end.is_success().then_some(printed)
}

fn rust(target: &Target, tools: &Tools, monitor: &Monitor) -> Support {
    let words = ["rustc", "--print", "target-libdir", "--target", &target.triple];
    let Some(libraries) = ask(words, "", monitor) else { return Support::Unknown };
    let has_std = has_file(Path::new(libraries.trim_end()), "libstd-");
    // rustc knows many targets for which nobody builds its library.
    let offers = |list: String| list.split_whitespace().any(|triple| triple == &*target.triple);
    if !has_std && !ask(["rustup", "target", "list"], "", monitor).is_none_or(offers) {
        return Support::Unknown;
    }
    let linker = tools.linker.as_ref().filter(|linker| {
        find_program(linker).is_none() || target.libc() == Libc::Glibc && lacks_libc(target)
    });
    if has_std && linker.is_none() {
        return Support::Ready;
    }
    let linker = linker.into_iter().flat_map(|linker| packages::holding(target, linker));
    Support::Missing(linker.chain((!has_std).then(|| packages::rust_target(target))).collect())
}

fn go(target: &Target, monitor: &Monitor) -> Support {
    let pair = ["GOOS", "GOARCH"].map(|name| &*target.toolchain.env[name]).join("/");
    let known = ask(["go", "tool", "dist", "list"], "", monitor).unwrap_or_default();
    if known.lines().any(|line| line == pair) { Support::Ready } else { Support::Unknown }
}

/// Whether a part of the C library that the usual compiler needs is not in its usual place.
pub(super) fn lacks_libc(target: &Target) -> bool {
    let has = |directory: &Path| directory.join("stdio.h").exists();
    let in_sysroot = || {
        let root = sysroot(target);
        root.is_some_and(|root| has(&root.join("include")) || has(&root.join("usr/include")))
    };
    let is_own = target.toolchain.cc.is_some() || target.libc() == Libc::Other;
    let in_debians = || has(&Path::new("/usr/include").join(&target.toolchain.gcc_prefix));
    !(is_own || target.is_hosts_platform() || in_debians() || in_sysroot())
}
