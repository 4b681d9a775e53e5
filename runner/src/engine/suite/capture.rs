//! Learns from Cargo and Go how they would start each test program, by giving them a script to
//! start it with. The script takes a note and runs nothing.
//!
//! So the tool itself chooses the programs, their arguments, their directories and their variables.

use super::site::Site;
use super::terms::Start;
use crate::model::{Error, Result};
use crate::process::Command;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use tempfile::TempPath;

/// The script's name, on `PATH`: both tools would cut a path at its spaces.
pub(super) const SCRIPT: &str = "runner-note-start";

/// What the script prints before the name of a note.
const MARK: &str = "runner noted ";

/// Makes a directory `$note` with the start in it, and `$name` its name.
const NOTING: &str = r#"note=$(mktemp -d "${0%/*}/start-XXXXXX") || exit
name=${note##*/}
printf '%s\0' "$PWD" "$@" >"$note/words"
cat /proc/$$/environ >"$note/variables"
"#;

/// Puts the script on a command's `PATH`, for as long as the result lives. `own` is the tool's
/// script, in which the line `# note` takes the note and `$mark` is to be printed with its name.
pub(super) fn install(site: &Site, command: &mut Command, own: &str) -> Result<TempPath> {
    let script = own.replace("# note\n", NOTING).replace("$mark", MARK);
    let file = site.monitor.scratch().write_executable(SCRIPT, script.as_bytes())?;
    let link = site.notes.path().join(SCRIPT);
    let _ = std::fs::remove_file(&link);
    std::os::unix::fs::symlink(&file, link)
        .map_err(|cause| Error::io("write to the temporary directory", cause))?;
    let others = site.variable("PATH").unwrap_or_default();
    command
        .env
        .push(("PATH".into(), [site.notes.path().as_os_str(), &others].join(OsStr::new(":"))));
    Ok(file)
}

/// What follows the mark, if the script printed this line.
pub(super) fn marked(line: &str) -> Option<&str> {
    line.strip_prefix(MARK).map(str::trim_end)
}

/// Reads a note. Where the script has kept the program beside it, that is the one to start.
pub(super) fn read(site: &Site, name: &str) -> Result<Start> {
    let directory = site.notes.path().join(name);
    let items = |file| {
        let bytes = std::fs::read(directory.join(file))
            .map_err(|cause| Error::io("read how a test program is started", cause))?;
        let items = bytes.strip_suffix(b"\0").unwrap_or(&bytes).split(|&byte| byte == 0);
        Result::Ok(Vec::from_iter(items.map(|item| OsStr::from_bytes(item).to_owned())))
    };
    let mut words = items("words")?.into_iter();
    let [dir, program] = [(); 2].map(|()| words.next().unwrap_or_default());
    let program = Path::new(&dir).join(program);
    let kept = directory.join(program.file_name().unwrap_or_default());
    let variable = |item: OsString| {
        let (name, value) = item.as_bytes().split_at(memchr::memchr(b'=', item.as_bytes())?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    };
    let program = if kept.is_file() { kept } else { program };
    let env = items("variables")?.into_iter().filter_map(variable).collect();
    Ok(Start { program, args: words.collect(), dir: dir.into(), env })
}
