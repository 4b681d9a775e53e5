//! Sorts what a variant's programs wrote by whether it is known to reach the comparison.
//!
//! One start of a program is taken as a whole: a line that keeps part of its output has chosen what
//! counts. That does not hold where all that it keeps is a word such as "done".

use crate::judge::hidden::{Source, Way, Written};
use crate::judge::lines::whole_matches;
use crate::workplace::{Invocation, Part, Transcript};
use regex::bytes::Regex;
use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) struct Sorter<'a> {
    /// The start of what the line printed, before `lines` chose from it.
    pub printed: &'a str,
    pub has_pattern: bool,
    /// The output files that were compared, by their real paths.
    pub listed: Vec<PathBuf>,
    pub written: BTreeMap<Source, Written>,
}

impl Sorter<'_> {
    /// `is_banner` tells whether all that is compared of a program may be a word.
    pub fn sort(&mut self, transcripts: &[Transcript], is_banner: impl Fn(&Transcript) -> bool) {
        let mut last_writers = BTreeMap::new();
        for (place, transcript) in transcripts.iter().enumerate() {
            last_writers
                .extend(transcript.parts.iter().flat_map(|it| &it.file).map(|it| (it, place)));
        }
        for (place, transcript) in transcripts.iter().enumerate() {
            let is_listed = |part: &Part| {
                part.file
                    .iter()
                    .flat_map(|it| it.canonicalize())
                    .any(|it| self.listed.contains(&it))
            };
            let is_rewritten = |part: &Part| {
                part.is_replaced || part.file.iter().any(|it| last_writers[it] > place)
            };
            let is_kept = |part: &Part| is_listed(part) && !is_rewritten(part);
            let has_kept_file = transcript.parts.iter().any(is_kept);
            let is_banner = !has_kept_file && is_banner(transcript);
            let is_compared = has_kept_file || transcript.has_gap || transcript.printed.is_some();
            let mut ways: BTreeMap<Way, Vec<&Part>> = BTreeMap::new();
            for part in transcript.parts.iter().filter(|it| !is_kept(it)) {
                let way = match part.was_read || is_listed(part) {
                    false if is_banner => Way::Unread,
                    _ if is_banner || !is_compared => Way::PassedOn,
                    true if is_rewritten(part) => Way::PassedOn,
                    true => Way::Beside,
                    false => continue,
                };
                ways.entry(way).or_default().push(part);
            }
            for (way, parts) in ways {
                let name =
                    |part: &&Part| Some(part.file.as_ref()?.file_name()?.display().to_string());
                let lines = parts.iter().flat_map(|it| it.text.lines());
                let source = Source { way, by: transcript.invocation.clone() };
                let written = self.add(source, parts.iter().filter_map(name).collect(), lines);
                written.is_cut = parts.iter().any(|it| it.is_cut);
            }
        }
    }

    /// `said` is what the programs printed to standard error.
    pub fn add_stderr(&mut self, said: &str) {
        // Words may well name the target, as in "using NEON".
        let is_number =
            |word: &str| word.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit());
        let has_number = |line: &&str| {
            line.split(|it: char| !it.is_alphanumeric() && !"._-".contains(it)).any(is_number)
        };
        if said.lines().any(|line| has_number(&line)) {
            let source = Source { way: Way::Stderr, by: Invocation::default() };
            self.add(source, Vec::new(), said.lines().filter(has_number));
        }
    }

    pub fn add_captured(&mut self, by: &Invocation, text: &str) {
        let written = Written { texts: vec![text.to_owned()], ..Written::default() };
        self.written.insert(Source { way: Way::Captured, by: by.clone() }, written);
    }

    /// Where the pattern keeps only labels, as `checksum` does of `checksum is 12`.
    pub fn add_matched(&mut self, pattern: &Regex) {
        let lines = || self.printed.lines().filter(|it| pattern.is_match(it.as_bytes()));
        let mut kept = lines()
            .map(str::as_bytes)
            .flat_map(|line| whole_matches(pattern, line).map(|it| &line[it]));
        if !kept.any(|it| it.iter().any(u8::is_ascii_digit)) {
            let texts = vec![Vec::from_iter(lines()).join("\n")];
            let written = Written { texts, ..Written::default() };
            self.written.insert(Source { way: Way::Matched, by: Invocation::default() }, written);
        }
    }

    fn add<'b>(
        &mut self,
        source: Source,
        files: Vec<String>,
        lines: impl Iterator<Item = &'b str>,
    ) -> &mut Written {
        let (mut text, mut is_shown, mut rest) = (String::new(), false, self.printed);
        for line in lines {
            // What was printed is compared, or the pattern has left it out and the report says so.
            let is_sought = self.has_pattern || !is_shown;
            let mut places = [rest, self.printed].into_iter().filter(|_| is_sought);
            let after = places.find_map(|it| Some(it.split_once(line.trim())?.1));
            is_shown |= after.is_some() && !line.trim().is_empty();
            rest = after.unwrap_or(rest);
            if after.is_none() || !self.has_pattern {
                text.extend([line, "\n"]);
            }
        }
        let counts = source.way == Way::Beside;
        let written = Written { files, texts: vec![text], is_cut: false, is_shown, counts };
        self.written.entry(source).insert_entry(written).into_mut()
    }
}
