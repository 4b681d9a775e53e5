//! What a variant's programs wrote that may never have reached the comparison.
//!
//! One start of a program is taken as a whole: a line that keeps part of its output has chosen what
//! counts. That does not hold where all that is compared is a word such as "done".

use crate::workplace::{Invocation, Part, Seen, Transcript, Workplace};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// The numbers on standard error.
    Stderr,
    /// The files of a program that nothing read.
    Unread(Invocation),
    /// All that a program wrote to pipes and files. Only a trial shows whether it counts.
    PassedOn(Invocation),
}

#[derive(Debug)]
pub(super) struct Written {
    /// The names of the files that it went to, or none for a pipe.
    pub files: Vec<String>,
    /// One for each run of the line.
    pub texts: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Aside {
    pub written: BTreeMap<Source, Written>,
    /// The start of what the line printed, before `lines` chose from it.
    pub printed: String,
    pub lasted: Duration,
}

impl Aside {
    /// `listed` are the output files that were compared.
    pub fn note_programs(&mut self, seen: &Seen, listed: &[&Path], is_banner: bool) {
        let transcripts = seen.transcripts();
        let mut last_writers = BTreeMap::new();
        for (place, transcript) in transcripts.iter().enumerate() {
            last_writers
                .extend(transcript.parts.iter().flat_map(|it| &it.file).map(|it| (it, place)));
        }
        let listed = Vec::from_iter(listed.iter().flat_map(|it| it.canonicalize()));
        let is_listed = |part: &Part| {
            part.file.iter().flat_map(|it| it.canonicalize()).any(|it| listed.contains(&it))
        };
        let is_used = |part: &&Part| part.was_read || is_listed(part);
        for (place, Transcript { invocation, parts, has_more }) in transcripts.iter().enumerate() {
            let is_rewritten = |part: &&Part| part.file.iter().any(|it| last_writers[it] > place);
            let is_compared =
                *has_more || parts.iter().any(|it| is_listed(it) && !is_rewritten(&it));
            let passed_on = Source::PassedOn(invocation.clone());
            if is_banner {
                self.note(
                    Source::Unread(invocation.clone()),
                    parts.iter().filter(|it| !is_used(it)),
                );
                self.note(passed_on, parts.iter().filter(is_used));
            } else if is_compared {
                self.note(passed_on, parts.iter().filter(is_used).filter(is_rewritten));
            } else {
                self.note(passed_on, parts.iter());
            }
        }
    }

    fn note<'a>(&mut self, source: Source, parts: impl Iterator<Item = &'a Part> + Clone) {
        let name = |part: &Part| Some(part.file.as_ref()?.file_name()?.display().to_string());
        let text = String::from_iter(parts.clone().map(|it| format!("{}\n", it.text)));
        if !text.is_empty() {
            let files = parts.filter_map(name).collect();
            self.written.insert(source, Written { files, texts: vec![text] });
        }
    }

    pub fn note_stderr(&mut self, workplace: &Workplace, seen: &Seen, stderr: &str) {
        let [_, ranges] = seen.reach().printed;
        let parts = ranges.into_iter().filter_map(|range| {
            stderr.get(range.start as usize..stderr.len().min(range.end as usize))
        });
        // Words may well name the target, as in "using NEON".
        let is_number =
            |word: &str| word.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit());
        let has_number = |line: &&str| {
            line.split(|it: char| !it.is_alphanumeric() && !"._-".contains(it)).any(is_number)
        };
        let said = workplace.plain_text(&String::from_iter(parts));
        let text = Vec::from_iter(said.lines().filter(has_number)).join("\n");
        if !text.is_empty() {
            self.written.insert(Source::Stderr, Written { files: Vec::new(), texts: vec![text] });
        }
    }

    /// Adds another run on the same target. What that has no match for is forgotten.
    pub fn add_run(&mut self, mut again: Self) {
        self.lasted = self.lasted.max(again.lasted);
        self.written.retain(|source, written| {
            let more = again.written.remove(source);
            more.map(|more| written.texts.extend(more.texts)).is_some()
        });
    }
}
