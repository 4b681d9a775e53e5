//! The script behind `$RUN`. Cargo and Go split their runner at spaces, so it has to be one word.
//!
//! Where a command is traced, the tracer starts the program in the script's place.

use super::Launch;
use crate::process::remove_emulator_cores;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The file with the working directory of each program that the script has started.
const STARTS: &str = "starts";

/// A word as the shell reads it back, with a space before it.
pub(super) fn quoted(word: impl AsRef<OsStr>) -> Vec<u8> {
    let pieces = Vec::from_iter(word.as_ref().as_bytes().split(|&byte| byte == b'\''));
    [&b" '"[..], &pieces.join(&br"'\''"[..]), b"'"].concat()
}

/// It keeps its notes in `directory`.
pub(super) fn script(launch: &Launch, directory: &Path) -> Vec<u8> {
    // QEMU ends with status 1 and no message where the program is not there.
    let start = "#!/bin/sh\n[ -e \"$1\" ] || command -v \"$1\" >/dev/null ||\n  \
        { echo \"\\$RUN: there is no program '$1'\" >&2; exit 127; }\npwd >>";
    let limit =
        launch.address_space.map(|bytes| format!("\nulimit -v {} 2>/dev/null", bytes >> 10));
    let parts = [
        start.into(),
        quoted(directory.join(STARTS)),
        limit.unwrap_or_default().into(),
        b"\nexec".into(),
        launch.words.iter().flat_map(quoted).collect(),
        b" \"$@\"\n".into(),
    ];
    parts.concat()
}

pub(super) fn take_starts(directory: &Path) -> bool {
    let Ok(starts) = fs::read(directory.join(STARTS)) else { return false };
    let _ = fs::remove_file(directory.join(STARTS));
    for directory in BTreeSet::from_iter(starts.split(|&byte| byte == b'\n')) {
        remove_emulator_cores(Path::new(OsStr::from_bytes(directory)));
    }
    true
}
