//! The files that describe a target to CMake and Meson, and the scripts that stand in for programs
//! which would describe the host. A target that is the host's own platform needs none.

use super::starter::quoted;
use super::{STARTER, Tools, sysroot};
use crate::process::find_program;
use crate::target::{System, Target};
use std::path::Path;

pub(super) const CMAKE: &str = "toolchain.cmake";
pub(super) const MESON: &str = "cross.ini";

/// Each by its name in `directory`, which comes first on `PATH`.
pub(super) fn files(target: &Target, directory: &Path) -> Vec<(&'static str, Vec<u8>)> {
    if target.is_hosts_platform() {
        return Vec::new();
    }
    let starter = directory.join(STARTER);
    let starter = starter.to_string_lossy();
    let mut files =
        vec![(CMAKE, cmake(target, &starter).into()), (MESON, meson(target, &starter).into())];
    files.extend(find_program("meson").map(|real| ("meson", meson_script(&real, directory))));
    for name in ["uname", "arch"] {
        files.extend(find_program(name).map(|real| (name, machine_script(&real, target))));
    }
    files
}

/// What `uname -m` prints on the target.
fn machine(target: &Target) -> &str {
    match target.arch().name() {
        "armv7" => "armv7l",
        name => name,
    }
}

/// The compilers are `$CC` and `$CXX`. See `cmake-toolchains(7)`.
fn cmake(target: &Target, starter: &str) -> String {
    let system = match target.triple.system() {
        System::Linux => "Linux",
        System::Windows => "Windows",
        System::Wasi | System::Other => "Generic",
    };
    let root = sysroot(target).map(|root| root.to_string_lossy().into_owned());
    let settings = [
        ("SYSTEM_NAME", system),
        ("SYSTEM_PROCESSOR", machine(target)),
        ("CROSSCOMPILING_EMULATOR", starter),
        ("FIND_ROOT_PATH_MODE_PROGRAM", "NEVER"),
    ];
    let set = settings.map(|(name, value)| format!("set(CMAKE_{name} [==[{value}]==])\n")).concat();
    let find = root.map(|root| format!("list(APPEND CMAKE_FIND_ROOT_PATH [==[{root}]==])\n"));
    set + &find.unwrap_or_default()
}

/// The names are those of the "Reference tables" in Meson's manual.
fn meson(target: &Target, starter: &str) -> String {
    let tools = Tools::of(target);
    let text = |word: &str| format!("'{}'", word.replace('\'', r"\'"));
    let list = |command: &str| Vec::from_iter(command.split_whitespace().map(text)).join(", ");
    let family = match target.arch().name() {
        "i686" => "x86",
        "armv7" => "arm",
        "ppc64le" => "ppc64",
        "mipsel" => "mips",
        "mips64el" => "mips64",
        name => name,
    };
    let system = match target.triple.system() {
        System::Linux => "linux",
        System::Windows => "windows",
        System::Wasi => "wasi",
        System::Other => "none",
    };
    let endian = if target.arch().is_big_endian() == Some(true) { "big" } else { "little" };
    let strip = tools.beside_ar("strip").map(|strip| format!("strip = [{}]\n", list(&strip)));
    format!(
        "[binaries]\nc = [{}]\ncpp = [{}]\nar = [{}]\n{}pkgconfig = 'pkg-config'\npkg-config = 'pkg-config'\nexe_wrapper = {}\n\n\
        [host_machine]\nsystem = '{system}'\ncpu_family = '{family}'\ncpu = '{}'\nendian = '{endian}'\n",
        list(&tools.cc),
        list(&tools.cxx),
        list(&tools.ar),
        strip.unwrap_or_default(),
        text(starter),
        machine(target),
    )
}

/// Meson takes a cross file from no variable. Its `setup` may be left unsaid.
fn meson_script(real: &Path, directory: &Path) -> Vec<u8> {
    let others = "configure|dist|install|introspect|init|test|wrap|subprojects|rewrite|compile|devenv|env2mfile|reprotest|format|fmt|help|runpython|-v|-h|--version|--help|--internal";
    let choice = format!(
        "#!/bin/sh\ncase \"$1 $*\" in *--cross-file*) ;; *) case $1 in {others}) ;; *) set -- \"$@\" --cross-file"
    );
    let parts = [
        choice.into(),
        quoted(directory.join(MESON)),
        b" ;; esac ;; esac\nexec".into(),
        quoted(real),
        b" \"$@\"\n".into(),
    ];
    parts.concat()
}

/// Makefiles and `config.guess` choose flags and assembly by the machine's name.
fn machine_script(real: &Path, target: &Target) -> Vec<u8> {
    let host = rustix::system::uname().machine().to_string_lossy().into_owned();
    let rest = format!(" \"$@\") || exit\necho \"$said\" | sed 's/{host}/{}/g'\n", machine(target));
    [b"#!/bin/sh\nsaid=$(".into(), quoted(real), rest.into_bytes()].concat()
}
