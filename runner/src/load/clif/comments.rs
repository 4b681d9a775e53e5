//! From the comments of a file to each function's cases and known differences.

use super::directive::{Directive, Verb, recognise};
use super::lines::line;
use super::{Case, Module, known};
use crate::load::reader::Reader;
use crate::model::{CaseKey, Known, Label, Location, Pin};
use crate::source::{MAX_DIAGNOSTICS, Source};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The fewest functions whose comments are worth handing to another core.
const FUNCTIONS_PER_TASK: usize = 16;

/// What the comments say about one function.
#[derive(Default)]
pub(super) struct Draft {
    pub cases: Vec<Case>,
    pub known: Vec<Known>,
}

/// A comment, and what is wrong with it.
type Mistake<'a> = (&'a str, String);

/// A draft for each function.
pub(super) fn read(reader: &mut Reader, module: &Module) -> Option<Vec<Draft>> {
    let source = reader.source;
    let mut names = FxHashMap::default();
    for (place, function) in module.functions.iter().enumerate() {
        if names.insert(function.name.to_string(), place).is_some() {
            let at = line(source, module.places[place].start.line);
            return reader
                .fail_at(at, format_args!("a second function is named {}", function.name));
        }
    }
    let start = |place: usize| {
        module.places.get(place).map_or(source.line_count() + 1, |place| place.start.line)
    };
    let above_all = each_directive(source, 1..start(0), |_, _| {
        Err("this would be ignored: it goes below its function".to_owned())
    });
    let file = File { source, module, names };
    let (drafts, mistakes): (Vec<_>, Vec<_>) = (0..module.functions.len())
        .into_par_iter()
        .with_min_len(FUNCTIONS_PER_TASK)
        .map(|place| file.draft(place, start(place)..start(place + 1)))
        .unzip();
    let mistakes = above_all.into_iter().chain(mistakes.into_iter().flatten());
    reader.each(mistakes, |reader, (comment, why)| reader.fail_at::<()>(comment, why))?;
    Some(drafts)
}

/// Hands over the directives in some lines, each with the number of its line.
fn each_directive<'a>(
    source: &'a Source,
    lines: Range<u32>,
    mut take: impl FnMut(Directive, u32) -> Result<(), String>,
) -> Vec<Mistake<'a>> {
    let mistakes = lines.filter_map(|number| {
        let line = source.line(number);
        let comment = &line[memchr::memchr(b';', line.as_bytes())?..];
        let taken = recognise(comment).transpose()?.and_then(|found| take(found, number));
        Some((comment, taken.err()?))
    });
    mistakes.take(MAX_DIAGNOSTICS + 1).collect()
}

struct File<'a> {
    source: &'a Source,
    module: &'a Module,
    /// The place of each function, by its name with its `%`.
    names: FxHashMap<String, usize>,
}

impl<'a> File<'a> {
    fn draft(&self, place: usize, lines: Range<u32>) -> (Draft, Vec<Mistake<'a>>) {
        let mut draft = Draft::default();
        let mistakes = each_directive(self.source, lines, |directive, line| {
            if directive.verb == Verb::Known {
                let signature = &self.module.functions[place].signature;
                let at = Location { path: self.source.path().to_owned(), line };
                draft.known.push(known::from_comment(
                    directive,
                    draft.cases.last(),
                    signature,
                    at,
                )?);
            } else {
                draft.cases.push(self.case(place, directive, line)?);
            }
            Ok(())
        });
        draft.count_twins();
        (draft, mistakes)
    }

    fn case(&self, place: usize, directive: Directive, line: u32) -> Result<Case, String> {
        let (function, name) = (&self.module.functions[place], directive.name());
        // clif-util pays no heed to the name, and Cranelift's own tests have wrong ones.
        let note = self.names.get(name).is_some_and(|&named| named != place).then(|| {
            format!("The line names {name}, but calls the function above it, {}.", function.name)
        });
        let (arguments, check) = directive.case(&function.signature).map_err(|why| {
            format!("{why}{}", note.as_ref().map_or(String::new(), |note| format!(". {note}")))
        })?;
        let text = ["; ", directive.text].concat();
        let label = Label { text, line: Some(line), notes: Vec::from_iter(note) };
        Ok(Case { label, arguments, check })
    }
}

impl Draft {
    /// Run lines with the same text are one case to a known difference, which then covers them all.
    fn count_twins(&mut self) {
        for entry in std::mem::take(&mut self.known) {
            let says = |other: &Known| {
                *other == Known { location: other.location.clone(), ..entry.clone() }
            };
            if !self.known.iter().any(|other| other.cases == entry.cases && says(other)) {
                self.known.push(entry);
            }
        }
        for entry in &mut self.known {
            if let (Pin::Count { count, .. }, [CaseKey::Label(text)]) =
                (&mut entry.pin, &entry.cases[..])
            {
                *count = self.cases.iter().filter(|case| case.label.text == *text).count() as u64;
            }
        }
    }
}
