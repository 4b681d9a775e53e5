//! All that a line has done by which it could tell its programs something. Where two variants have
//! one story, a variable in which they differ has reached nothing.

use super::inputs::script_of;
use super::seen::Seen;
use super::tools::Purpose;
use crate::process::trace::{Exec, Stream};
use crate::workplace::{Workplace, without_dots};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// In these, `make` hands its own arguments down.
const OF_MAKE: [&str; 3] = ["MAKEFLAGS", "MAKEOVERRIDES", "MFLAGS"];

#[derive(Debug, Default)]
pub(super) struct Story {
    /// Each command with its directory and its variables, but for those that are sought.
    commands: Vec<String>,
    /// What was written by neither a compiler nor a program.
    files: BTreeSet<PathBuf>,
    /// Whether a shell may have changed how its programs run, which takes no command.
    may_set_limits: bool,
}

impl Story {
    /// A shell or `make` acts through what it starts, and a file that `cat` shows is not changed.
    pub fn note_start(
        &mut self,
        workplace: &Workplace,
        exec: &Exec,
        purpose: &Purpose,
        sought: &[&str],
    ) {
        if sought.is_empty() {
            return;
        }
        let script = purpose.is_shell.then(|| script_of(exec, purpose)).flatten();
        let has = |word| script.iter().any(|(text, _)| memchr::memmem::find(text, word).is_some());
        self.may_set_limits |= has(b"ulimit".as_slice()) || has(b"umask");
        if purpose.is_shell || purpose.is_make() || purpose.names[0] == "cat" {
            return;
        }
        let is_told = |entry: &String| {
            let name = entry.split('=').next().unwrap_or_default();
            !sought.contains(&name) && !OF_MAKE.contains(&name)
        };
        let variables = exec.variables.iter().map(|it| it.to_string_lossy().into_owned());
        let variables = BTreeSet::from_iter(variables.filter(is_told));
        let text = format!("{:?} {:?} {variables:?}", exec.directory, exec.arguments);
        self.commands.push(blake3::hash(workplace.plain_text(&text).as_bytes()).to_string());
    }

    pub fn note_write(&mut self, file: &Path, sought: &[&str]) {
        if !sought.is_empty() {
            self.files.insert(without_dots(file));
        }
    }
}

impl Seen {
    /// `None` where more may have passed than is seen: through a file, a pipe or another language's script.
    pub fn story(&self) -> Option<Vec<String>> {
        let programs = || self.nodes.iter().filter(|it| it.is_targets());
        let is_output = |file: &PathBuf| {
            programs().any(|it| it.streams[1..].iter().any(|it| it.file() == Some(file)))
        };
        let is_whole = !self.story.may_set_limits
            && self.story.files.iter().all(is_output)
            && programs().all(|it| it.streams[0] == Stream::Other)
            && self.scripts().iter().all(|&(_, is_shells)| is_shells);
        let mut commands = self.story.commands.clone();
        commands.sort();
        is_whole.then_some(commands)
    }
}
