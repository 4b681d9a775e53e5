//! Whether something that a variant's programs computed is among what is compared.

use super::aside::Sorter;
use super::readers::is_made;
use super::watch::Watched;
use crate::judge::hidden::Aside;
use crate::load::{Environment, ProgramTest};
use crate::process::Stdin;
use crate::workplace::{Reach, Seen, Transcript, Workplace};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// CTest prints this among its tests' output, and no program of the target has computed it.
const CTESTS_SUMMARY: &[u8] = b"% tests passed, ";

/// One run of a program's `run` line.
pub(super) struct Compared<'a> {
    pub body: &'a ProgramTest,
    pub workplace: &'a Workplace,
    pub seen: &'a Seen,
    pub watched: &'a Watched,
    /// The output files that it wrote.
    pub files: Vec<&'a Path>,
}

/// Where the programs ran whose results count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Computed {
    InThisLine,
    /// In the build, or where the set is trusted.
    Unseen,
}

pub(super) fn name_of(file: &Path) -> Option<String> {
    Some(file.file_name()?.display().to_string())
}

impl Compared<'_> {
    /// What keeps its output from counting, however much of it there is.
    pub fn flaw(&self, computed: Computed) -> Option<String> {
        let no_test = || {
            let why =
                "its test harness ran no test: none matches its filter, or all are ignored or skip";
            self.has_run_no_test().then(|| why.to_owned())
        };
        let diverted = || {
            Some(format!(
                "it has `stderr: true`, and its line sends standard error to {}. Let that through, or drop the key",
                self.diverted_stderr()?
            ))
        };
        let running = || {
            Some(format!(
                "`{}` was still running when its line ended, so nothing shows how it ends. Have the line `wait` for it",
                self.seen.left_running()?
            ))
        };
        let joined = || {
            let (program, command) = self.seen.given_a_command()?;
            let is_starter = self.workplace.toolchain.is_starter(command);
            let command = if is_starter { "$RUN".to_owned() } else { name_of(command)? };
            Some(format!(
                "`{program}` got `{command}` as an argument, so a second command never ran. Start each on a line of its own, and write `run: |`, since YAML otherwise joins lines into one"
            ))
        };
        let lost = || {
            self.lost_input()
                .or_else(|| self.unread_pipe())
                .or_else(|| self.hollow_output())
                .filter(|_| computed == Computed::InThisLine)
        };
        no_test()
            .or_else(diverted)
            .or_else(running)
            .or_else(joined)
            .or_else(|| self.old_result())
            .or_else(lost)
    }

    fn lost_input(&self) -> Option<String> {
        let has_stdin = match &self.body.stdin {
            Stdin::Null => false,
            Stdin::Bytes(bytes) => !bytes.is_empty(),
            Stdin::Path(file) => file.metadata().is_ok_and(|it| it.len() > 0),
        };
        let has_args = self.body.run.is_some() && !self.body.args.is_empty();
        let why = if !self.body.trailing_args().is_empty() && !self.seen.has_used_arguments() {
            "its `args` follow the last command of its `run` line, and not all of them reached a program of the target. Write `\"$@\"` where they belong; `sh -c` takes its first argument as `$0`"
        } else if has_args && !self.seen.has_placed_arguments() {
            "its `run` line takes only some of its `args`. Write `\"$@\"` for all of them"
        } else if has_stdin && self.seen.has_ignored_stdin() {
            "its standard input reached no program of the target: one that `xargs` starts, or that runs in the background, gets none. Give it a file with `<`"
        } else {
            return None;
        };
        Some(why.to_owned())
    }

    /// A file of the user's that stands in for this run's result.
    fn old_result(&self) -> Option<String> {
        let home = &self.workplace.home;
        let is_users = |file: &Path| {
            home.original_of(file).is_some_and(|it| it.is_file())
                && !self.body.files.iter().any(|it| file.ends_with(it))
        };
        let is_product = |file: &Path| {
            is_users(file)
                && name_of(file).is_some_and(|it| is_made(self.body, self.workplace, &it))
        };
        let compared = self.seen.old_files_compared().find_map(|(files, is_only_check)| {
            let is_check = is_only_check && files.into_iter().all(is_users);
            files.into_iter().find(|it| is_product(it)).or(is_check.then_some(files[0]))
        });
        let file = compared.or_else(|| self.seen.old_files_shown().find(|it| is_product(it)))?;
        Some(format!(
            "its line takes {} for a result, and that was there before the run. Have the line write it each time; if it is an input, list it under `files`",
            name_of(file)?
        ))
    }

    fn unread_pipe(&self) -> Option<String> {
        let [writer, reader] = self.seen.unread_pipe()?;
        let reader =
            if reader.is_empty() { "the next command".into() } else { format!("`{reader}`") };
        Some(format!(
            "`{writer}` prints into a pipe, and {reader} read none of it. To run one after the other, write `&&`"
        ))
    }

    fn hollow_output(&self) -> Option<String> {
        let is_hollow = |file: &&&Path| {
            file.metadata().is_ok_and(|it| it.len() == 0) && !self.seen.has_written(file)
        };
        let name = name_of(self.files.iter().find(is_hollow)?)?;
        Some(format!(
            "{name} is among its `outputs`, but it is empty, and no program of the target wrote to it"
        ))
    }

    /// Why nothing may have been compared, where all that is may be the shell's own words.
    pub fn needs_proof(&self) -> Option<String> {
        let seen = self.seen;
        let is_proved = self.body.compares_stderr
            || seen.has_direct_output()
            || seen.has_met_reference()
            || seen.transcripts().iter().any(|it| it.has_gap);
        (self.is_banner() && !is_proved).then(|| self.why_nothing_was_compared())
    }

    /// What to change, if nothing is compared and the set does not say so.
    pub fn lack(&self, computed: Computed) -> Option<String> {
        let seen = self.seen;
        let reach =
            if computed == Computed::InThisLine { seen.reach() } else { Reach::everywhere() };
        (!self.body.is_silent && !self.is_compared(&reach) && !seen.has_met_reference())
            .then(|| self.why_nothing_was_compared())
    }

    pub fn has_other_stderr(&self) -> bool {
        !self.body.compares_stderr && self.seen.has_program_on_stderr()
    }

    /// The names of the files that the programs of `line` wrote, and that nothing reads or compares.
    pub fn unlisted_files(&self, line: &Seen) -> Vec<String> {
        let is_unlisted = |file: &PathBuf| {
            !self.files.iter().any(|it| it.canonicalize().ok() == file.canonicalize().ok())
        };
        let errors = line.stderr_files().filter(|it| !line.holds_output(it)).map(PathBuf::from);
        let unlisted = line.unread_files().into_iter().chain(errors).filter(is_unlisted);
        unlisted.filter_map(|it| name_of(&it)).collect()
    }

    pub fn aside(&self, environment: &Environment) -> Aside {
        let (Watched { head, bytes, finished, .. }, seen) = (self.watched, self.seen);
        let mut sorter = Sorter {
            printed: &self.workplace.home.less_its_path(&String::from_utf8_lossy(head)),
            has_pattern: self.body.lines.is_some(),
            listed: self.files.iter().flat_map(|it| it.canonicalize()).collect(),
            written: Default::default(),
        };
        let is_all_words = self.is_banner();
        let is_banner = |it: &Transcript| {
            let own =
                it.printed.clone().and_then(|it| head.get(it.start as usize..it.end as usize));
            is_all_words || own.is_some_and(|it| self.has_no_number(it))
        };
        // Otherwise nothing shows which lines the pattern has left out.
        if !sorter.has_pattern || *bytes == head.len() as u64 {
            sorter.sort(&seen.transcripts(), is_banner);
        }
        self.body
            .lines
            .iter()
            .filter(|_| !self.body.is_silent)
            .for_each(|it| sorter.add_matched(it));
        seen.captures().for_each(|(by, text)| sorter.add_captured(by, text));
        if is_all_words && self.has_other_stderr() {
            let ([_, ranges], all) = (seen.reach().printed, &finished.stderr);
            let parts = ranges
                .iter()
                .filter_map(|it| all.get(it.start as usize..all.len().min(it.end as usize)));
            sorter.add_stderr(&self.workplace.plain_text(&String::from_iter(parts)));
        }
        let target = self.workplace.toolchain.target();
        let values = environment.iter().map(|(_, value)| value.clone());
        let values = values.filter(|it| it.len() > 2 && it.contains(char::is_alphabetic));
        Aside {
            target: target.name.clone(),
            names: target.spellings().into_iter().chain(values).collect(),
            allowed_endings: Some(seen.failed_endings()),
            refusals: seen.refusals(),
            written: sorter.written,
            lasted: Some(finished.elapsed),
        }
    }

    /// The file in which standard error ends up, where it was to be compared.
    fn diverted_stderr(&self) -> Option<String> {
        let is_missed = self.body.compares_stderr && self.watched.finished.stderr.is_empty();
        let is_listed =
            |file: &Path| self.files.iter().any(|it| it.file_name() == file.file_name());
        let file = self.seen.stderr_files().find(|it| !is_listed(it)).and_then(name_of);
        file.or_else(|| self.seen.sink_of_stderr().map(str::to_owned)).filter(|_| is_missed)
    }

    /// Whether all that is compared may be a word such as "done", and the set does not say so.
    fn is_banner(&self) -> bool {
        !self.body.is_silent && self.files.is_empty() && self.has_no_number(&self.watched.head)
    }

    fn has_no_number(&self, printed: &[u8]) -> bool {
        !self
            .workplace
            .plain_text(&String::from_utf8_lossy(printed))
            .contains(|it: char| it.is_ascii_digit())
    }

    /// By the words of Rust's, Go's and CTest's harnesses, which succeed all the same.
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
        let in_ctest = count("***Skipped") > 0 && count("   Passed ") == 0;
        let is_expected = !self.body.end.is_success() || !self.body.handled.is_empty();
        (in_rust || in_go || in_ctest) && self.watched.bytes == self.watched.head.len() as u64
            || self.seen.has_only_skipped() && !is_expected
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
                "nothing that its program printed matches `lines` (`{pattern}`); a test driver's own lines do not count. `cargo test` shows what tests print only with `-- --nocapture`, and `go test`, `ctest` and `meson test` with `-v` or `--verbose`"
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
