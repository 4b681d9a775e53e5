//! The script behind `$RUN`, and the notes that it leaves. Cargo and Go split their runner at
//! spaces, so it has to be one word.

use crate::process::remove_emulator_cores;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The file with the working folder of each binary that was started.
const STARTS: &str = "starts";

/// The file with the shell's status for each binary that was waited for.
const STATUSES: &str = "statuses";

/// The variable that holds a limit on address space, in KiB.
pub(super) const MEMORY: &str = "RUNNER_MEMORY_KIB";

/// With this variable set, the script waits for its binary and does not become it.
pub(super) const WAITS: &str = "RUNNER_WAITS";

/// It keeps its notes in `folder`.
pub(super) fn script(prefix: &[OsString], folder: &Path) -> Vec<u8> {
    let quote = |word: &OsStr| {
        let pieces = Vec::from_iter(word.as_bytes().split(|&byte| byte == b'\''));
        [&b" '"[..], &pieces.join(&br"'\''"[..]), b"'"].concat()
    };
    let [starts, statuses] = [STARTS, STATUSES].map(|name| quote(folder.join(name).as_os_str()));
    let middle = format!(
        r#" "$@"
[ -z "${MEMORY}" ] || ulimit -v "${MEMORY}" 2>/dev/null
[ -n "${WAITS}" ] || exec "$@"
(exec "$@")
status=$?
echo $status >>"#
    );
    let prefix = Vec::from_iter(prefix.iter().flat_map(|word| quote(word)));
    let parts: [&[u8]; 7] = [
        b"#!/bin/sh\npwd >>",
        &starts,
        b"\nset --",
        &prefix,
        middle.as_bytes(),
        &statuses,
        b"\nexit $status\n",
    ];
    parts.concat()
}

fn take(folder: &Path, name: &str) -> Option<Vec<u8>> {
    let notes = fs::read(folder.join(name)).ok()?;
    let _ = fs::remove_file(folder.join(name));
    Some(notes)
}

pub(super) fn take_starts(folder: &Path) -> bool {
    let Some(starts) = take(folder, STARTS) else { return false };
    for folder in BTreeSet::from_iter(starts.split(|&byte| byte == b'\n')) {
        remove_emulator_cores(Path::new(OsStr::from_bytes(folder)));
    }
    true
}

pub(super) fn take_statuses(folder: &Path) -> Vec<i32> {
    let notes = take(folder, STATUSES).unwrap_or_default();
    String::from_utf8_lossy(&notes).lines().filter_map(|line| line.parse().ok()).collect()
}
