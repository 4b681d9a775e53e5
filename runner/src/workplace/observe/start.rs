//! Starts a target's program in the target's way, whoever asks the kernel for it.
//!
//! This needs no root and no `binfmt_misc`: the `exec` is replaced by that of the launcher.

use crate::build::toolchain::{Toolchain, run_time_masks};
use crate::model::Host;
use crate::process::find_program;
use crate::process::trace::Exec;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// glibc gives each thread an arena of 64 MiB of address space, up to eight for each core, so how
/// many threads fit under `memory` would depend on the machine. An emulator's threads count too.
const ARENAS: (&str, &str) = ("MALLOC_ARENA_MAX", "2");

/// What `$RUN PROGRAM ARGUMENTS` asks for, if there is such a program.
pub(super) fn behind_starter(exec: &Exec) -> Option<Exec> {
    let name = Path::new(exec.arguments.get(1)?);
    let path = exec.variable("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(path).map(|directory| directory.join(name));
    let is_bare = name.iter().count() == 1;
    let places = [name.into()].into_iter().chain(on_path.filter(|_| is_bare));
    let file = places.map(|it: PathBuf| exec.directory.join(it)).find(|it| it.is_file())?;
    Some(Exec { file, arguments: exec.arguments[1..].to_vec(), ..exec.clone() })
}

/// The `exec` that runs the program of `exec` on the toolchain's target.
pub(super) fn launched(mut exec: Exec, toolchain: &Toolchain) -> Exec {
    exec.set(ARENAS.0, ARENAS.1);
    for mask in run_time_masks(toolchain.target(), toolchain.host()) {
        let value = mask.added_to(exec.variable(mask.variable));
        exec.set(mask.variable, value);
    }
    let mut words = toolchain.launch().words.clone();
    let Some(launcher) = words.first().and_then(find_program) else { return exec };
    if matches!(toolchain.host(), Host::Emulated { .. }) {
        // LeakSanitizer needs `ptrace`, which QEMU does not pass on, and ends the program without it.
        let others = exec.variable("LSAN_OPTIONS").unwrap_or_default().to_string_lossy();
        exec.set("LSAN_OPTIONS", format!("detect_leaks=0:{others}"));
        words.extend(
            exec.arguments.first().into_iter().flat_map(|name| ["-0".into(), name.clone()]),
        );
    }
    words.push(OsString::from(exec.file));
    words.extend(exec.arguments.into_iter().skip(1));
    Exec { file: launcher, arguments: words, ..exec }
}
