//! Which compilers this machine has for a target, and the commands that install the others.

use crate::process::{Command, Monitor, Patience, find_program};
use crate::target::Target;
use std::path::PathBuf;

/// A compiler as `doctor` shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    pub name: &'static str,
    /// The command that installs what it lacks for the target, if it lacks anything.
    pub install: Option<String>,
}

/// gcc, clang, Rust and Go, each as it stands for `target`.
pub fn tools(target: &Target, monitor: &Monitor) -> Vec<Tool> {
    let absent =
        |program: &str| find_program(program).is_none().then(|| install(target, program))?;
    let gcc =
        absent(&c_compiler(target)).or_else(|| lacks_libc(target).then(|| install_gcc(target)));
    let rust = absent("rustc")
        .or_else(|| (!has_rust_std(target, monitor)).then(|| install_rust_std(target)));
    vec![
        Tool { name: "gcc", install: gcc.clone() },
        // Both link with gcc's files.
        Tool { name: "clang", install: absent("clang").or(gcc.clone()) },
        Tool { name: "rust", install: rust.or(gcc) },
        Tool { name: "go", install: absent("go") },
    ]
}

fn is_native(target: &Target) -> bool {
    target.is_hosts_platform()
}

/// `PREFIX-name`, or `plain` where the host's own tool will do and has no such name.
pub(super) fn cross_tool(target: &Target, name: &str, plain: &str) -> String {
    let prefixed = format!("{}-{name}", target.toolchain.gcc_prefix);
    if is_native(target) && find_program(&prefixed).is_none() { plain.into() } else { prefixed }
}

pub(super) fn c_compiler(target: &Target) -> String {
    cross_tool(target, "gcc", "cc")
}

/// The folder whose `lib` has the target's dynamic loader, where Debian, Fedora, Arm's and
/// conda-forge's toolchains keep it.
pub(super) fn sysroot(target: &Target) -> Option<PathBuf> {
    let prefix = &target.toolchain.gcc_prefix;
    let compiler = find_program(c_compiler(target)).and_then(|path| path.canonicalize().ok());
    let beside = compiler.and_then(|path| Some(path.parent()?.parent()?.join(prefix)));
    let homes = beside.into_iter().chain([PathBuf::from("/usr").join(prefix)]);
    let mut roots =
        homes.flat_map(|home| ["sys-root", "sysroot", "libc", ""].map(|root| home.join(root)));
    roots.find(|root| ["lib", "lib64"].iter().any(|lib| has_file(root.join(lib), "ld")))
}

pub(super) fn lacks_libc(target: &Target) -> bool {
    let has_headers = |root: PathBuf| {
        ["include", "usr/include"].iter().any(|folder| root.join(folder).join("stdio.h").exists())
    };
    !is_native(target) && !sysroot(target).is_some_and(has_headers)
}

fn has_file(folder: PathBuf, start: &str) -> bool {
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
}

fn has_rust_std(target: &Target, monitor: &Monitor) -> bool {
    let mut command = Command::new("rustc", Patience::Total(monitor.timeout())).args([
        "--print",
        "target-libdir",
        "--target",
        &target.triple.to_string(),
    ]);
    // rustup chooses a toolchain by the working folder.
    command.dir = std::env::current_dir().ok();
    monitor.output(&command).is_ok_and(|(folder, _)| has_file(folder.trim_end().into(), "libstd-"))
}

fn apt(packages: &str) -> String {
    format!("sudo apt-get install {packages}")
}

fn cross_package(target: &Target, tool: &str) -> String {
    format!("{tool}-{}", target.toolchain.gcc_prefix.replace('_', "-"))
}

pub(super) fn install_gcc(target: &Target) -> String {
    if is_native(target) {
        return apt("build-essential");
    }
    let debian = target.arch().debian();
    apt(&format!("{} libc6-dev-{debian}-cross", cross_package(target, "gcc")))
}

pub(super) fn install_rust_std(target: &Target) -> String {
    format!("rustup target add {}", target.triple)
}

/// The command that installs `program`, if it is one that we know.
pub(super) fn install(target: &Target, program: &str) -> Option<String> {
    let cross =
        program.strip_prefix(&target.toolchain.gcc_prefix).and_then(|rest| rest.strip_prefix('-'));
    Some(match (cross, program) {
        (Some("gcc" | "ar"), _) => install_gcc(target),
        (Some(tool @ ("g++" | "gfortran")), _) => apt(&cross_package(target, tool)),
        (_, "cc" | "c++" | "gcc" | "g++" | "ar" | "make") => apt("build-essential"),
        (_, "clang" | "clang++") => apt("clang"),
        (_, "go") => apt("golang-go"),
        (_, "cmake" | "python3") => apt(program),
        (_, "cargo" | "rustc") => {
            format!("rustup toolchain install stable --target {}", target.triple)
        }
        _ => return None,
    })
}
