//! From the text of a `.clif` file to its tests.

use super::comments::{self, Draft};
use super::directive::recognise;
use super::limits::MAX_REACH;
use super::lines::{code_of, line};
use super::{Clif, ClifTest, format_of, header, parse};
use crate::load::reader::Reader;
use crate::load::{Body, Test};
use crate::model::{Format, Skip, SkipReason, TestInfo};
use crate::source::Source;
use std::sync::Arc;

pub(in crate::load) fn read(reader: &mut Reader, set: &str) -> Option<Vec<Test>> {
    let source = reader.source;
    let (header, skipped) = header::read(reader)?;
    let is_directive =
        |line: &str| line.find(';').is_some_and(|at| matches!(recognise(&line[at..]), Ok(Some(_))));
    // Cranelift's other tests need not even parse. One with run lines is for `--try-unnamed`.
    if !header.run && !header.interpret && !source.lines().any(is_directive) {
        return Some(vec![idle(
            source,
            set,
            "the file has neither `test run` nor `test interpret`",
        )]);
    }
    let module = Arc::new(parse::module(reader, header, skipped)?);
    let drafts = comments::read(reader, &module)?;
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

/// A function's text, from its first line to its closing brace.
fn code(source: &Source, first: u32, next: Option<u32>) -> String {
    let end = next.unwrap_or(source.line_count() + 1);
    let last = (first..end).rfind(|&number| !code_of(line(source, number)).is_empty());
    source.text()[source.line_span(first).start..source.line_span(last.unwrap_or(first)).end]
        .to_owned()
}
