//! Differences that the targets' agreement hides: a program writes one thing here and another there,
//! and the line loses it, as where it shows an old file or overwrites one in a loop.
//!
//! A filter that a user wrote on purpose loses some too. A trial tells the two apart: the line runs
//! once more, with all that the program writes garbled. If it gives the same, none of that is compared.

use super::aside::{Aside, Source, Written};
use super::attempt::Attempt;
use crate::judge::lines::Output;
use crate::judge::suite::{Comparison, Lexer, Runs};
use crate::load::ProgramTest;
use crate::model::Host;
use crate::report::text::capped;
use crate::target::Selected;
use crate::workplace::Invocation;
use std::collections::BTreeMap;
use std::path::Path;

/// Each costs a run of the line. The last takes all the programs that are left.
const MOST_TRIALS: usize = 3;

/// A log may name these where it tells which code was chosen.
const FEATURES: [&str; 12] = [
    "sse", "sse2", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "avx512", "neon", "sve", "generic",
    "scalar",
];

const FILES_NAMED: usize = 2;

/// What one variant has for a source.
#[derive(Clone, Copy)]
struct Showing<'a> {
    selected: &'a Selected,
    aside: &'a Aside,
    source: &'a Source,
    written: &'a Written,
}

/// A source by what its variants have in common, since an argument may name the target.
type Name = (u8, String, usize);

pub(super) struct Inquiry<'a> {
    body: &'a ProgramTest,
    lexer: Lexer,
    /// Those that differ, and are not known to count.
    suspects: Vec<Name>,
}

impl<'a> Inquiry<'a> {
    pub fn open(body: &'a ProgramTest, attempts: &[&Attempt]) -> Self {
        let targets = attempts.iter().flat_map(|it| it.selected.target.spellings());
        let values = body.environments.iter().flatten().map(|(_, value)| value.clone());
        let values = values.filter(|it| it.len() > 2 && it.contains(char::is_alphabetic));
        let lexer = Lexer::new(targets.chain(values).chain(FEATURES.map(String::from)));
        let mut inquiry = Self { body, lexer, suspects: Vec::new() };
        let is_alike = |pair: &[&Attempt]| {
            let [one, other] = [0, 1].map(|it| pair[it].evidence.aside.written.values());
            one.map(|it| &it.texts).eq(other.map(|it| &it.texts))
        };
        if !attempts.windows(2).all(is_alike) {
            let all = inquiry.by_name(attempts).into_iter();
            let differing = all.filter(|(_, showings)| inquiry.difference(showings).is_some());
            inquiry.suspects = differing.map(|(name, _)| name).collect();
        }
        inquiry
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    fn name(&self, source: &Source) -> Name {
        let plain = |kind, it: &Invocation| (kind, self.lexer.without_own(&it.command), it.earlier);
        match source {
            Source::Stderr => (0, String::new(), 0),
            Source::Unread(invocation) => plain(1, invocation),
            Source::PassedOn(invocation) => plain(2, invocation),
        }
    }

    fn by_name<'b>(&self, attempts: &[&'b Attempt]) -> BTreeMap<Name, Vec<Showing<'b>>> {
        let mut all: BTreeMap<_, Vec<Showing>> = BTreeMap::new();
        for attempt in attempts {
            let (selected, aside) = (attempt.selected, &attempt.evidence.aside);
            for (source, written) in &aside.written {
                let showings = all.entry(self.name(source)).or_default();
                if !showings.last().is_some_and(|it| std::ptr::eq(it.aside, aside)) {
                    showings.push(Showing { selected, aside, source, written });
                }
            }
        }
        all
    }

    /// A line that differs, as each variant has it, unless it was printed and `lines` left it out.
    fn difference(&self, showings: &[Showing]) -> Option<Vec<Option<String>>> {
        let runs =
            showings.iter().map(|it| Runs { outputs: &it.written.texts, lasted: it.aside.lasted });
        let comparison = Comparison::of(&Vec::from_iter(runs), &self.lexer);
        let is_printed = |lines: &[Option<String>]| {
            let mut each = showings.iter().zip(lines);
            self.body.lines.is_some()
                && each.all(|(it, line)| {
                    line.iter()
                        .flat_map(|it| it.split('…'))
                        .all(|part| it.aside.printed.contains(part.trim()))
                })
        };
        comparison.lines().find(|it| !is_printed(it)).map(<[_]>::to_vec)
    }

    /// Clears each suspect whose output counts. `first` is what the attempts have agreed on.
    pub fn hold_trials(&mut self, attempts: &mut [&mut Attempt], first: &Output) {
        let is_emulated = |it: &&mut &mut Attempt| *it.host() != Host::Native;
        let Some(attempt) = attempts.iter_mut().min_by_key(is_emulated) else { return };
        let aside = &attempt.evidence.aside;
        let on_trial = Vec::from_iter(aside.written.iter().filter_map(|(source, written)| {
            let (Source::PassedOn(invocation), name) = (source, self.name(source)) else {
                return None;
            };
            let mut lines = written.texts[0].lines().map(str::trim).filter(|it| !it.is_empty());
            self.suspects
                .contains(&name)
                .then(|| (name, invocation.clone(), lines.any(|it| aside.printed.contains(it))))
        }));
        let (alone, together) = on_trial.split_at(on_trial.len().min(MOST_TRIALS - 1));
        for group in alone.chunks(1).chain([together]).filter(|it| !it.is_empty()) {
            let garbled = Vec::from_iter(group.iter().map(|(_, it, _)| it.clone()));
            let has_changed = attempt.garbled(&garbled, first);
            // Where no trial is safe, one of its lines among those printed has to do.
            let counting = group.iter().filter(|(_, _, is_shown)| has_changed.unwrap_or(*is_shown));
            counting.for_each(|(name, ..)| self.suspects.retain(|it| it != name));
        }
    }

    /// Why agreement shows nothing, once each attempt has run again.
    pub fn conclude(&self, attempts: &[&Attempt]) -> Option<String> {
        let all = self.by_name(attempts);
        self.suspects.iter().filter_map(|name| all.get(name)).find_map(|showings| {
            let lines = self.difference(showings)?;
            let other = lines.iter().position(|it| *it != lines[0]).unwrap_or(1);
            Some(explain(showings[0], showings[other]))
        })
    }
}

fn explain(first: Showing, other: Showing) -> String {
    let who = match [first, other].map(|it| &it.selected.target.name) {
        [one, other] if one == other => format!("the variants of {one}"),
        [one, other] => format!("{one} and {other}"),
    };
    let files = capped(first.written.files.iter().cloned(), FILES_NAMED).join(", ");
    let silent = "If its ending is its whole result, write `silent: true`";
    let in_vain = |place: &str, remedy: &str| {
        format!(
            "it prints no number, and what it writes to {place} differs between {who} but is not compared. {remedy}. {silent}"
        )
    };
    match first.source {
        Source::Stderr => in_vain("standard error", "Write `stderr: true`"),
        Source::Unread(_) => {
            in_vain(&files, "List that file under `outputs`, or have the line print it")
        }
        Source::PassedOn(Invocation { command, .. }) => {
            let (program, arguments) = command.split_at(command.find(' ').unwrap_or(command.len()));
            let program = Path::new(program).file_name().unwrap_or_default().display();
            let verb =
                if files.is_empty() { "prints".to_owned() } else { format!("writes to {files}") };
            format!(
                "what `{program}{arguments}` {verb} differs between {who}, and nothing that is compared depends on it. Have the line print it, or list its file under `outputs`; if it is of no account, send it to /dev/null. {silent}"
            )
        }
    }
}
