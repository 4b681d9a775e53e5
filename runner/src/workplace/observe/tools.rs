//! What is known of common tools, by their names and their manuals' options.

use super::call::{Call, Language, file_name, setting};
use crate::process::trace::Exec;
use std::path::{Path, PathBuf};

const SHELLS: [&str; 3] = ["sh", "bash", "dash"];
const MAKES: [&str; 2] = ["make", "gmake"];

/// With `|| true` or make's `-`, these complain of what is as it should be, or of what is not needed.
const TIDIERS: [&str; 10] =
    ["mkdir", "rm", "rmdir", "ln", "kill", "git", "which", "ls", "ldconfig", "chown"];

/// Where one of these is given a program's output and fails, the output is wrong.
const COMPARERS: [&str; 6] = ["cmp", "diff", "md5sum", "sha1sum", "sha256sum", "b3sum"];

const MOST_OPERANDS: usize = 16;

/// What a process does, as far as its arguments show it.
#[derive(Clone, Debug, Default)]
pub(super) struct Purpose {
    /// The name of its program, and that of the script if its program is an interpreter.
    pub names: [String; 2],
    /// Whether its status is only that of its last command.
    pub is_shell: bool,
    /// The file that it runs, if it is a shell or another interpreter.
    pub script: Option<PathBuf>,
    /// Whether its failure is of no account where the line goes on.
    pub is_tidying: bool,
    pub is_comparing: bool,
    /// Its first arguments that are no options, taken as files.
    pub operands: Vec<PathBuf>,
    /// The files that it compares or prints, of those that were there before the lines began.
    pub old_operands: Vec<PathBuf>,
    /// Whether it is a test driver that keeps what passing tests print to itself.
    pub hides_output: bool,
}

impl Purpose {
    /// `header` is the start of the file that `exec` starts.
    pub fn of(exec: &Exec, header: &[u8]) -> Self {
        let name = file_name(&exec.file);
        let words = || exec.arguments.iter().skip(1).filter_map(|it| it.to_str());
        let has = |options: &[&str]| words().any(|word| options.contains(&word));
        let is_interpreter = SHELLS.contains(&&*name)
            || ["python", "perl"].contains(&name.trim_end_matches(['3', '.']));
        let script = words().next().filter(|_| is_interpreter).map(file_name).unwrap_or_default();
        let is = |names: &[&str]| names.contains(&&*name) || names.contains(&&*script);
        let first_line =
            header.strip_prefix(b"#!").and_then(|it| it.split(|&byte| byte == b'\n').next());
        let first_line = String::from_utf8_lossy(first_line.unwrap_or_default());

        let go_flags = exec.variable("GOFLAGS").unwrap_or_default().to_string_lossy();
        let is_verbose =
            has(&["-v", "-V", "-VV", "--verbose", "--extra-verbose", "-json", "-v=true"])
                || go_flags.split(' ').any(|it| it == "-v");
        // Go shows all where it is given no package.
        let is_go_for_packages = is(&["go"]) && words().any(|word| word.starts_with('.'));
        let is_driver = is(&["ctest"]) || has(&["test"]) && (is(&["meson"]) || is_go_for_packages);
        let last_goal = words().rfind(|word| !word.starts_with('-') && !word.contains('='));
        let is_git_diff = is(&["git"]) && has(&["diff"]);
        Self {
            is_shell: is(&SHELLS)
                || first_line.split(['/', ' ']).any(|word| SHELLS.contains(&word)),
            script: match first_line.is_empty() {
                true => words()
                    .find(|it| !it.starts_with('-'))
                    .filter(|_| is_interpreter && !has(&["-c", "-ec"]))
                    .map(|it| exec.directory.join(it)),
                false => Some(exec.file.clone()),
            },
            is_tidying: is(&TIDIERS) && !is_git_diff && !has(&["apply"])
                || is(&MAKES) && last_goal.is_some_and(|goal| goal.ends_with("clean")),
            is_comparing: is(&COMPARERS) || is_git_diff,
            operands: words()
                .filter(|it| !is_git_diff && (*it == "-" || !it.starts_with('-')))
                .take(MOST_OPERANDS)
                .map(|it| exec.directory.join(it))
                .collect(),
            old_operands: Vec::new(),
            hides_output: is_driver && !is_verbose,
            names: [name, script],
        }
    }

    pub fn is_make(&self) -> bool {
        MAKES.contains(&&*self.names[0])
    }

    /// Whether a compiler's `option` has its effect on this process. `make` and scripts only pass
    /// it on, and a later option may override it.
    pub fn takes(&self, option: &str, exec: &Exec, call: Option<&Call>) -> bool {
        match call {
            Some(call) if call.language == Language::C && setting(option).is_some() => {
                (call.has_source || !option.starts_with("-O"))
                    && call.in_force().any(|it| it == option)
            }
            _ => !self.is_shell && !self.is_make() && exec.arguments.iter().any(|it| it == option),
        }
    }
}

/// Whether a build tool has made this file to learn about the target. The names are Autoconf's,
/// CMake's and Meson's.
pub(super) fn is_probe(file: &Path) -> bool {
    let name = file_name(file);
    name.starts_with("conftest")
        || name.starts_with("cmTC_")
        || file.iter().any(|it| it == "meson-private")
}
