//! From the text of a `.clif` file to its tests.

use super::directive::{Directive, Verb, recognise};
use super::limits::{MAX_REACH, check_numbers};
use super::{Case, Clif, ClifTest, Module, Place, format_of, header, known};
use crate::load::reader::Reader;
use crate::load::{Body, Test};
use crate::model::{CaseKey, Format, Known, Label, Location, Pin, Skip, SkipReason, TestInfo};
use crate::source::Source;
use crate::target::catch;
use cranelift_codegen::isa::CallConv;
use cranelift_reader::{ParseOptions, parse_test};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A line without its comment.
pub(super) fn code_of(line: &str) -> &str {
    line[..memchr::memchr(b';', line.as_bytes()).unwrap_or(line.len())].trim()
}

pub(in crate::load) fn read(reader: &mut Reader, set: &str) -> Option<Vec<Test>> {
    let source = reader.source;
    let (header, skipped) = header::read(reader)?;
    if !header.run && !header.interpret {
        return Some(vec![idle(
            source,
            set,
            "the file has neither `test run` nor `test interpret`",
        )]);
    }
    let module = Arc::new(parse(reader, header, skipped)?);
    let drafts = directives(reader, &module)?;
    let has_cases = drafts.iter().any(|draft| !draft.cases.is_empty());

    // A function without run lines is a test of its own only if no other test compiles it.
    let mut reached = vec![false; drafts.len()];
    let mut drafts: Vec<_> = drafts.into_iter().enumerate().collect();
    drafts.sort_by_key(|(_, draft)| draft.cases.is_empty());
    let mut tests = Vec::new();
    for (place, Draft { cases, known }) in drafts {
        if cases.is_empty() && known.is_empty() && reached[place] {
            continue;
        }
        let (function, start) = (&module.functions[place], &module.places[place].start);
        let Some(reach) = module.reach(place) else {
            let why = format_args!("this reaches more than the limit of {MAX_REACH} functions");
            return reader.fail_at(line(source, start.line), why);
        };
        reach.iter().for_each(|&callee| reached[callee] = true);
        let info = TestInfo {
            set: set.to_owned(),
            name: function.name.to_string().trim_start_matches('%').to_owned(),
            location: Some(start.clone()),
            code: code(
                source,
                start.line,
                module.places.get(place + 1).map(|next| next.start.line),
            ),
            inputs: Vec::new(),
            format: if cases.is_empty() {
                Format::Fields(Vec::new())
            } else {
                format_of(&function.signature)
            },
            cases: Some(cases.len() as u64),
            known,
        };
        let body = Clif::Function(Arc::new(ClifTest { module: module.clone(), reach, cases }));
        tests.push((place, Test { info: Arc::new(info), body: Body::Clif(body) }));
    }
    tests.sort_by_key(|&(place, _)| place);
    let nothing = (!has_cases).then(|| idle(source, set, "the file has no run line"));
    Some(nothing.into_iter().chain(tests.into_iter().map(|(_, test)| test)).collect())
}

fn line(source: &Source, number: u32) -> &str {
    source.text()[source.line_span(number)].trim()
}

fn idle(source: &Source, set: &str, why: &str) -> Test {
    let info = TestInfo {
        set: set.to_owned(),
        name: "(file)".to_owned(),
        location: Some(source.location(0)),
        code: String::new(),
        inputs: Vec::new(),
        format: Format::Fields(Vec::new()),
        cases: Some(1),
        known: Vec::new(),
    };
    Test {
        info: Arc::new(info),
        body: Body::Clif(Clif::Idle(Skip::new(SkipReason::NothingToRun, why))),
    }
}

/// Parses the functions, which follow the `skipped` lines of the header.
fn parse(reader: &mut Reader, header: header::Header, skipped: u32) -> Option<Module> {
    let source = reader.source;
    let text = &source.text()[source.line_span(skipped + 1).start..];
    check_numbers(reader, text)?;
    // The C convention of every target, which is what clif-util gives a `test run` on Linux.
    let options =
        ParseOptions { default_calling_convention: CallConv::SystemV, ..Default::default() };
    let file = match catch(|| Ok(parse_test(text, options))) {
        Ok(Ok(file)) => file,
        Ok(Err(error)) => {
            let at = line(source, error.location.line_number.max(1) as u32 + skipped);
            return reader.fail_at(at, error.message);
        }
        Err(panic) => {
            return reader.fail_at(
                line(source, skipped + 1),
                format_args!("in this function or a later one, {panic}"),
            );
        }
    };
    let place = |details: cranelift_reader::Details| {
        let line = details.location.line_number as u32 + skipped;
        Place {
            start: Location { path: source.path().to_owned(), line },
            map: details.map,
            skipped,
        }
    };
    let (functions, places) =
        file.functions.into_iter().map(|(f, details)| (f, place(details))).unzip();
    Some(Module { places, ..Module::new(Arc::new(header), functions) })
}

/// A function's text, from its first line to its closing brace.
fn code(source: &Source, first: u32, next: Option<u32>) -> String {
    let end = next.unwrap_or_else(|| source.line_of(source.text().len()) + 1);
    let last = (first..end).rfind(|&number| !code_of(line(source, number)).is_empty());
    source.text()[source.line_span(first).start..source.line_span(last.unwrap_or(first)).end]
        .to_owned()
}

#[derive(Default)]
struct Draft {
    cases: Vec<Case>,
    known: Vec<Known>,
}

/// What the comments say about each function.
fn directives(reader: &mut Reader, module: &Module) -> Option<Vec<Draft>> {
    let source = reader.source;
    let mut names = FxHashMap::default();
    for (place, function) in module.functions.iter().enumerate() {
        if names.insert(function.name.to_string(), place).is_some() {
            let at = line(source, module.places[place].start.line);
            return reader
                .fail_at(at, format_args!("a second function is named {}", function.name));
        }
    }
    let mut drafts: Vec<_> = module.functions.iter().map(|_| Draft::default()).collect();
    let mut add = |directive: Directive, number: u32| {
        let above =
            module.places.partition_point(|place| place.start.line <= number).checked_sub(1);
        let above = above.ok_or("this would be ignored: it goes below its function")?;
        let (draft, function) = (&mut drafts[above], &module.functions[above]);
        if directive.verb == Verb::Known {
            let location = Location { path: source.path().to_owned(), line: number };
            draft.known.push(known::from_comment(
                directive,
                draft.cases.last(),
                &function.signature,
                location,
            )?);
            return Ok(());
        }
        // clif-util pays no heed to the name, and Cranelift's own tests have wrong ones.
        let misnamed = names.get(directive.name()).is_some_and(|&named| named != above);
        let note = misnamed.then(|| {
            format!(
                "The line names {}, but calls the function above it, {}.",
                directive.name(),
                function.name
            )
        });
        let (arguments, check) = directive.case(&function.signature).map_err(|why| {
            format!("{why}{}", note.as_ref().map_or(String::new(), |note| format!(". {note}")))
        })?;
        let label = Label {
            text: format!("; {}", directive.text),
            line: Some(number),
            notes: Vec::from_iter(note),
        };
        draft.cases.push(Case { label, arguments, check });
        Ok::<_, String>(())
    };
    let comments = source.text().lines().zip(1..).filter_map(|(line, number)| {
        Some((&line[memchr::memchr(b';', line.as_bytes())?..], number))
    });
    reader.each(comments, |reader, (comment, number)| {
        let added =
            recognise(comment).and_then(|found| found.map_or(Ok(()), |found| add(found, number)));
        added.map_or_else(|why| reader.fail_at(comment, why), Some)
    })?;
    drafts.iter_mut().for_each(count_twins);
    Some(drafts)
}

/// Run lines with the same text are one case to a known difference, which then covers them all.
fn count_twins(Draft { cases, known }: &mut Draft) {
    let mut kept: Vec<Known> = Vec::new();
    for entry in known.drain(..) {
        let says =
            |other: &Known| *other == Known { location: other.location.clone(), ..entry.clone() };
        if !kept.iter().any(|other| other.cases == entry.cases && says(other)) {
            kept.push(entry);
        }
    }
    *known = kept;
    for entry in known {
        if let (Pin::Count { count, .. }, [CaseKey::Label(text)]) =
            (&mut entry.pin, &entry.cases[..])
        {
            *count = cases.iter().filter(|case| case.label.text == *text).count() as u64;
        }
    }
}
