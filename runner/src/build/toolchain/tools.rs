//! The commands that compile for a target, and the words that start what they make.

use crate::model::Host;
use crate::process::find_program;
use crate::target::{Launcher, Libc, Target};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Each is a program and its options, to be split at spaces. The program may not be installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tools {
    /// With the flags of the target's level, as are the next two.
    pub cc: String,
    pub cxx: String,
    pub clang: String,
    pub ar: String,
    /// The program that Rust links with, unless it brings its own.
    pub linker: Option<String>,
}

/// What Zig is called, by its own archive and by its package on PyPI.
pub(super) const ZIG: [&str; 2] = ["zig", "python-zig"];

impl Tools {
    pub fn of(target: &Target) -> Self {
        let written = &target.toolchain;
        let prefix = &written.gcc_prefix;
        let at_level =
            |command: &str| format!("{command} {}", written.cflags).trim_end().to_owned();
        let clang = format!("clang --target={}", target.triple.gcc_prefix());
        let gnu = |name, plain| gnu_tool(target, prefix, name, plain);
        let usual = Self {
            cc: at_level(&gnu("gcc", "cc")),
            cxx: at_level(&gnu("g++", "c++")),
            clang: at_level(&clang),
            ar: gnu("ar", "ar"),
            linker: Some(gnu("gcc", "cc")),
        };
        let found = match target.libc() {
            Libc::Wasi => Self {
                cc: usual.clang.clone(),
                // Its C++ library is built without them.
                cxx: usual.clang.replacen("clang", "clang++", 1) + " -fno-exceptions",
                ar: "llvm-ar".to_owned(),
                linker: None,
                ..usual
            },
            // Debian's musl is a C library for the compiler and the binutils of glibc.
            Libc::Musl if has_usual_prefix(target) && find_program(&usual.ar).is_none() => {
                let glibc = |name, plain| gnu_tool(target, &glibc_prefix(target), name, plain);
                let (headers, libraries) =
                    (format!("/usr/include/{prefix}"), format!("/usr/lib/{prefix}"));
                Self {
                    cc: match find_program(program(&usual.cc)) {
                        None if installed_zig().is_some() => zig(target, "cc"),
                        _ => usual.cc,
                    },
                    cxx: zig(target, "c++"),
                    clang: at_level(&format!(
                        "{clang} -nostdlibinc -isystem {headers} -B{libraries} -L{libraries} -fuse-ld=lld -Qunused-arguments"
                    )),
                    ar: glibc("ar", "ar"),
                    // Rust brings its own musl, and the wrapper of Debian's breaks its static PIE.
                    linker: Some(glibc("gcc", "cc")),
                }
            }
            _ => usual,
        };
        Self {
            cc: written.cc.as_deref().map_or(found.cc, at_level),
            cxx: written.cxx.as_deref().map_or(found.cxx, at_level),
            ar: written.ar.clone().unwrap_or(found.ar),
            linker: written.linker.clone().or(found.linker),
            ..found
        }
    }

    /// Another of the binutils that `ar` is one of, if it is installed.
    pub(super) fn beside_ar(&self, name: &str) -> Option<String> {
        let tool = format!("{}{name}", self.ar.strip_suffix("ar")?);
        find_program(&tool).map(|_| tool)
    }
}

/// The program of one of [`Tools`].
pub(super) fn program(command: &str) -> &str {
    command.split(' ').next().unwrap_or_default()
}

pub(super) fn has_usual_prefix(target: &Target) -> bool {
    target.toolchain.gcc_prefix == target.triple.gcc_prefix()
}

/// Debian's prefix for the target's ISA and ABI with glibc.
pub(super) fn glibc_prefix(target: &Target) -> String {
    target.triple.gcc_prefix().replace("-musl", "-gnu")
}

/// Whether the host's own gcc is what `prefix` names.
pub(super) fn is_hosts_prefix(target: &Target, prefix: &str) -> bool {
    target.arch().is_host() && prefix.ends_with("-linux-gnu") && prefix == glibc_prefix(target)
}

/// `PREFIX-name`, or `plain` where that is the host's own tool and has no such name.
fn gnu_tool(target: &Target, prefix: &str, name: &str, plain: &str) -> String {
    let prefixed = format!("{prefix}-{name}");
    let is_plain = is_hosts_prefix(target, prefix) && find_program(&prefixed).is_none();
    if is_plain { plain.to_owned() } else { prefixed }
}

fn installed_zig() -> Option<&'static str> {
    ZIG.into_iter().find(|name| find_program(name).is_some())
}

/// Zig builds for an ISA's base level unless told otherwise, and spells x86's others its own way.
/// Alone among compilers, it checks unoptimised code for undefined behaviour unasked.
fn zig(target: &Target, tool: &str) -> String {
    let zig = installed_zig().unwrap_or(ZIG[0]);
    let level = if target.is_base_level() { "" } else { &target.toolchain.cflags };
    let (prefix, level) = (&target.toolchain.gcc_prefix, level.replace("x86-64-v", "x86_64_v"));
    format!("{zig} {tool} --target={prefix} -fno-sanitize=undefined {level}").trim_end().to_owned()
}

/// The directory whose `lib` has the target's dynamic loader, where Debian, Fedora, Arm's and
/// conda-forge's toolchains keep it.
pub fn sysroot(target: &Target) -> Option<PathBuf> {
    let prefix = Path::new(&target.toolchain.gcc_prefix).file_name()?;
    let compiler = find_program(program(&Tools::of(target).cc));
    let compiler = compiler.and_then(|path| path.canonicalize().ok());
    let beside = compiler.and_then(|path| Some(path.parent()?.parent()?.join(prefix)));
    let homes = beside.into_iter().chain([Path::new("/usr").join(prefix)]);
    let mut roots =
        homes.flat_map(|home| ["sys-root", "sysroot", "libc", ""].map(|root| home.join(root)));
    roots.find(|root| ["lib", "lib64"].iter().any(|lib| has_file(&root.join(lib), "ld")))
}

pub(super) fn has_file(directory: &Path, start: &str) -> bool {
    let mut entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
}

/// Whether the host has a glibc for the target beside its own, as with `libc6:arm64` or `libc6-i386`.
/// The sysroot's loader would take that one, with which `fork` and `pthread_create` hang.
fn host_has_libc(target: &Target) -> bool {
    let directories = match target.arch().name() {
        "i686" => vec!["/lib32".to_owned(), "/lib/i386-linux-gnu".to_owned()],
        _ => vec![format!("/lib/{}", target.triple.gcc_prefix())],
    };
    directories.iter().any(|directory| Path::new(directory).join("libc.so.6").exists())
}

/// Starts the emulator `$0` with the sysroot's libraries on the program's path. QEMU looks for `/lib`
/// there, while a program of the host that the target's starts finds nothing of the target's in it.
const OWN_LIBRARIES_FIRST: &str =
    r#"exec "$0" -E "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/lib" "$@""#;

/// How to start a program of a target, however it is linked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// What goes before the program's path: nothing where it runs natively.
    pub words: Vec<OsString>,
    /// The limit on address space to start those words with.
    pub address_space: Option<u64>,
}

impl Launch {
    /// The program is held to `memory` bytes. Where its launcher reserves far more than that, the
    /// words limit the memory that can be written, in place of the address space.
    pub fn new(target: &Target, launcher: &Launcher, memory: Option<u64>) -> Self {
        let mut words = launcher.prefix();
        let is_foreign =
            matches!(launcher.host, Host::Emulated { .. }) && !target.is_hosts_platform();
        if let Some(root) = is_foreign.then(|| sysroot(target)).flatten() {
            words.extend(["-L".into(), root.into()]);
            if host_has_libc(target) {
                words.splice(..0, ["/bin/sh", "-c", OWN_LIBRARIES_FIRST].map(OsString::from));
            }
        }
        if !launcher.reserves_address_space {
            return Self { words, address_space: memory };
        }
        // A 32-bit program cannot reach more than its addresses do.
        let reach = target.arch().bits().and_then(|bits| 1_u64.checked_shl(bits));
        if let Some(bytes) = memory.filter(|&bytes| reach.is_none_or(|reach| bytes < reach)) {
            let limit = format!("ulimit -d {} 2>/dev/null; exec \"$@\"", bytes >> 10);
            words.splice(..0, ["/bin/sh", "-c", &limit, "sh"].map(OsString::from));
        }
        Self { words, address_space: None }
    }
}
