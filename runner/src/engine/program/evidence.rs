//! Whether a run has shown enough for its agreement to count.

use super::aside::Aside;
use super::variables;
use super::watch::Watched;
use crate::load::ProgramTest;
use crate::model::Host;
use crate::workplace::{Reach, Seen, Workplace};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The end of each message that `trust` would settle.
const OWN_WAY: &str = "If the set has its own way to the target, say which under `trust`";

/// CTest prints this among its tests' output, and no program of the target has computed it.
const CTESTS_SUMMARY: &[u8] = b"% tests passed, ";

#[derive(Debug, Default)]
pub(super) struct Evidence {
    /// What is missing, and what to change.
    pub doubt: Option<String>,
    /// As `doubt`, where only this machine's own tools ran. That is in order if it is the only target.
    pub only_tools: Option<String>,
    /// As `doubt`. That is in order beside another variant of the target that is at its level.
    pub above_level: Option<String>,
    /// As `doubt`, for each variable of `for`. That is in order if another variant reads it.
    pub unread_variables: BTreeSet<String>,
    /// Variants of one target that have the same are one variant.
    pub build_print: Option<u64>,
    pub emulated_threads: bool,
    /// For a run that ended well, the endings of its programs that a line or a test driver allowed.
    pub allowed_endings: Option<Vec<String>>,
    /// What its programs wrote that is not compared.
    pub has_stderr: bool,
    pub unlisted_files: Vec<String>,
    pub aside: Aside,
}

pub(super) struct Facts<'a> {
    pub body: &'a ProgramTest,
    pub workplace: &'a Workplace,
    /// Variables of `for`, each with an option that has to reach some process.
    pub options: &'a [(String, String)],
    pub built: Option<&'a Seen>,
    pub seen: &'a Seen,
    pub watched: &'a Watched,
    /// The output files that it wrote.
    pub files: Vec<&'a Path>,
    pub has_ended_well: bool,
}

impl Facts<'_> {
    pub fn weigh(&self) -> Evidence {
        let (target, seen) = (self.workplace.toolchain.target(), self.seen);
        let mut evidence =
            Evidence { emulated_threads: seen.emulated_threads(), ..Evidence::default() };
        let own_way = |why: String| format!("{why}. {OWN_WAY}");
        // Where the line has only shown what the build's programs left, they are the ones that count.
        let built = self.built.filter(|built| !seen.has_run_own_code() && built.files_were_used());
        let actor = built.unwrap_or(seen);
        let is_trusted = self.body.trust.is_some();
        if !is_trusted {
            evidence.doubt = seen.impostor(target, self.built).map(own_way);
            evidence.above_level = actor.above_level(target).map(own_way);
        }
        if evidence.doubt.is_some() || !self.has_ended_well {
            return evidence;
        }

        let has_run = actor.programs().next().is_some();
        if !has_run && !is_trusted {
            let why = own_way(format!(
                "its lines started no program of {}, so the host only agreed with itself. Build one with `$CC`, `--target $TRIPLE` or Go, and start it with `$RUN`",
                target.level
            ));
            let is_host = target.is_hosts_platform()
                && target.is_base_level()
                && *self.workplace.toolchain.host() == Host::Native;
            *if is_host { &mut evidence.only_tools } else { &mut evidence.doubt } = Some(why);
        }
        let is_compared = if has_run && !is_trusted && built.is_none() {
            self.is_compared(&seen.reach())
        } else {
            self.is_compared(&Reach::everywhere())
        };
        evidence.allowed_endings = Some(seen.failed_endings());
        evidence.has_stderr = !self.body.compares_stderr && seen.has_program_on_stderr();
        let is_unlisted = |file: &PathBuf| {
            !self.files.iter().any(|it| it.canonicalize().ok() == file.canonicalize().ok())
        };
        let unlisted = Vec::from_iter(seen.unread_files().into_iter().filter(is_unlisted));
        let names = unlisted.iter().filter_map(|it| Some(it.file_name()?.display().to_string()));
        evidence.unlisted_files.extend(names);
        let banner = self.only_words();
        let is_echo = |text: &String| {
            has_run
                && !is_trusted
                && built.is_none()
                && !self.body.compares_stderr
                && seen.has_only_echoed(text)
        };
        let is_compared = is_compared && !banner.iter().any(is_echo) || seen.has_met_reference();
        if !self.body.is_silent {
            evidence.aside = self.aside(banner.is_some(), evidence.has_stderr);
        }
        let commands = Vec::from_iter([seen].into_iter().chain(self.built));
        if !is_trusted {
            evidence.build_print = self
                .built
                .and_then(|built| variables::build_print(self.body, self.workplace, built, seen));
            evidence.unread_variables = variables::unread(self.body, self.workplace, &commands);
        }
        let is_lost =
            |(_, word): &&(String, String)| !commands.iter().any(|it| it.has_passed(word));
        if let Some((name, word)) = self.options.iter().find(is_lost).filter(|_| !is_trusted) {
            evidence.doubt = Some(own_way(format!(
                "`{word}`, which `for` gives to `{name}`, had no effect on any compiler or program: it was not passed on, or a later option overrode it. Pass `${name}` on, as in `make {name}=\"${name}\"`"
            )));
        } else if self.has_run_no_test() {
            evidence.doubt = Some(
                "its test harness ran no test: none matches its filter, or all are ignored".into(),
            );
        } else if let Some(file) = self.diverted_stderr() {
            evidence.doubt = Some(format!(
                "it has `stderr: true`, and its line sends standard error to {file}. Take the `2>` out"
            ));
        } else if let Some(name) = seen.left_running() {
            evidence.doubt = Some(format!(
                "`{name}` was still running when its line ended, so nothing shows how it ends. Have the line `wait` for it"
            ));
        } else if !is_compared && !self.body.is_silent {
            evidence.doubt.get_or_insert_with(|| self.why_nothing_was_compared());
        }
        evidence
    }

    fn aside(&self, is_banner: bool, has_stderr: bool) -> Aside {
        let Watched { head, bytes, finished, .. } = self.watched;
        let printed = self.workplace.home.less_its_path(&String::from_utf8_lossy(head));
        let mut aside = Aside { printed, lasted: finished.elapsed, ..Aside::default() };
        // Otherwise nothing shows which lines the pattern has left out.
        if self.body.lines.is_none() || *bytes == head.len() as u64 {
            aside.note_programs(self.seen, &self.files, is_banner);
        }
        if is_banner && has_stderr {
            aside.note_stderr(self.workplace, self.seen, &finished.stderr);
        }
        aside
    }

    /// The file in which standard error ends up, where it was to be compared.
    fn diverted_stderr(&self) -> Option<String> {
        let is_missed = self.body.compares_stderr && self.watched.finished.stderr.is_empty();
        let is_listed =
            |file: &Path| self.files.iter().any(|it| it.file_name() == file.file_name());
        let file = self.seen.stderr_files().find(|it| is_missed && !is_listed(it))?;
        Some(file.file_name()?.display().to_string())
    }

    /// All that is compared, if it may be a banner and the set does not say so.
    fn only_words(&self) -> Option<String> {
        let printed = self.workplace.plain_text(&String::from_utf8_lossy(&self.watched.head));
        let has_number = printed.contains(|it: char| it.is_ascii_digit());
        (!self.body.is_silent && self.files.is_empty() && !has_number).then_some(printed)
    }

    /// By the words of Rust's and Go's harnesses, which succeed all the same.
    fn has_run_no_test(&self) -> bool {
        let head = String::from_utf8_lossy(&self.watched.head);
        let count = |text| head.matches(text).count();
        let idle = count("test result: ok. 0 passed; 0 failed").min(count(" 0 measured"));
        // A test with a `main` of its own prints no count.
        let own = self.seen.programs().count()
            + self.watched.finished.stderr.matches("Doc-tests ").count();
        let in_rust = idle > 0 && idle == count("test result: ") && own <= idle;
        let idle = count("testing: warning: no test")
            + self.watched.finished.stderr.matches("testing: warning: no test").count();
        let in_go = idle > 0 && idle == count("PASS\n")
            || count("--- SKIP: ") > 0 && count("--- PASS: ") == 0;
        (in_rust || in_go) && self.watched.bytes == self.watched.head.len() as u64
    }

    fn is_compared(&self, reach: &Reach) -> bool {
        let Watched { head, bytes, finished, .. } = self.watched;
        let has_text = |text: &[u8]| match &self.body.lines {
            Some(pattern) => text.split(|&byte| byte == b'\n').any(|line| {
                let line = line.strip_suffix(b"\r").unwrap_or(line);
                memchr::memmem::find(line, CTESTS_SUMMARY).is_none()
                    && pattern.find_iter(line).any(|found| !found.is_empty())
            }),
            None => !text.trim_ascii().is_empty(),
        };
        let in_stdout = |range: &Range<u64>| {
            let [start, end] = [range.start, range.end].map(|at| at.min(*bytes) as usize);
            // A pattern may take its start from a label that the line printed.
            let line = head[..start.min(head.len())].iter().rposition(|&byte| byte == b'\n');
            let line = line.map_or(0, |at| at + 1);
            start < end
                && head.get(line..end).is_none_or(|text| {
                    has_text(text) && !text[start - line..].trim_ascii().is_empty()
                })
        };
        let in_file = |file: &&Path| {
            file.metadata().is_ok_and(|it| it.len() > 0)
                && (reach.is_passed_on || reach.has_file(file))
        };
        reach.printed[0].iter().any(in_stdout)
            || self.files.iter().any(in_file)
            || self.body.compares_stderr
                && !reach.printed[1].is_empty()
                && has_text(finished.stderr.as_bytes())
    }

    fn why_nothing_was_compared(&self) -> String {
        if let Some(pattern) = self.body.lines.as_ref().filter(|_| self.watched.bytes > 0) {
            return format!(
                "nothing that its program printed matches `lines` (`{pattern}`). `cargo test` shows what tests print only with `-- --nocapture`, and `go test` with `-v`"
            );
        }
        let has_errors =
            !self.body.compares_stderr && !self.watched.finished.stderr.trim().is_empty();
        let advice = if has_errors {
            "To compare standard error, write `stderr: true`; to compare files, list them under `outputs`"
        } else if self.seen.has_hidden_output() {
            "A test driver shows what passing tests print only with `--verbose`, and Go with `-v`"
        } else {
            "Have it print its results, or list the files that it writes under `outputs`"
        };
        format!(
            "nothing that its program computed was compared. {advice}. If its ending is its whole result, write `silent: true`"
        )
    }
}
