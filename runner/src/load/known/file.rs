//! Known differences in a file of their own.

use super::entry::of_expression;
use super::wire::{KnownEntry, KnownFile};
use crate::lang::Type;
use crate::load::constant::Typing;
use crate::load::reader::Reader;
use crate::load::{Body, Set, Test, clif, programs};
use crate::model::{Known, Result, TestInfo};
use crate::source::{Source, yaml};
use rustc_hash::FxHashMap;
use std::path::Path;
use std::sync::Arc;

/// Adds the entries of a file to the tests that it names. A name without `<...>` covers every test
/// that its `for` makes. Sets that are not loaded are passed over, so one file serves any run.
pub fn add_known(sets: &mut [Set], path: &Path) -> Result<()> {
    crate::load::suites::add_known(sets, path)?;
    let tests = sets.iter_mut().flat_map(|set| &mut set.tests);
    let tests = tests.filter(|test| !matches!(test.body, Body::Suite(_)));
    let tests = tests.map(|Test { info, body }| (Arc::make_mut(info), &*body)).collect();
    add(tests, path, |reader, entry, info, body| match body {
        Body::Clif(body) => clif::known_from_file(reader, entry, body),
        Body::Program(_) | Body::Suite(_) | Body::Tested(_) => {
            programs::known_difference(reader, entry)
        }
        Body::Expr(body) => {
            let typing =
                Typing { inputs: &info.inputs, result: body.program.result(), aliases: &[] };
            of_expression(reader, entry, &typing, Some(&body.cases))
        }
    })
}

/// What kind of test a record holds, which is all that it keeps of a test's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Sort {
    /// With the type of its result.
    Expression(Type),
    Clif,
    Program,
    Suite,
}

/// As [`add_known`], for the tests of records.
pub fn add_known_to_recorded(tests: Vec<(&mut TestInfo, Sort)>, path: &Path) -> Result<()> {
    add(tests, path, |reader, entry, info, &sort| match sort {
        Sort::Clif => {
            reader.fail(&entry.why, "for a `.clif` test, give --known to the run that is recorded")
        }
        Sort::Program | Sort::Suite => programs::known_difference(reader, entry),
        Sort::Expression(result) => of_expression(
            reader,
            entry,
            &Typing { inputs: &info.inputs, result, aliases: &[] },
            None,
        ),
    })
}

fn add<B>(
    mut tests: Vec<(&mut TestInfo, B)>,
    path: &Path,
    read: impl Fn(&mut Reader, &KnownEntry, &TestInfo, &B) -> Option<Known>,
) -> Result<()> {
    let source = Source::read(path)?;
    let KnownFile(file) = yaml::parse(&source)?;
    let mut reader = Reader::new(&source);
    for (set, named) in file.iter() {
        let mut places: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (place, (info, _)) in
            tests.iter().enumerate().filter(|(_, (info, _))| info.set == set.as_str())
        {
            let family = info.name.rsplit_once('<').map(|(family, _)| family);
            for name in family.into_iter().chain([info.name.as_str()]) {
                places.entry(name.to_owned()).or_default().push(place);
            }
        }
        reader.each(named.iter().filter(|_| !places.is_empty()), |reader, (name, entries)| {
            let Some(places) = places.get(name.as_str()) else {
                let mut names: Vec<&str> = places.keys().map(String::as_str).collect();
                names.sort_unstable();
                return reader.fail(name, yaml::unknown("test", name, names));
            };
            places.iter().try_for_each(|&place| {
                let (info, body) = &mut tests[place];
                let known = reader.each(entries, |reader, entry| {
                    let why =
                        "`for` belongs in a set: here, name the test in full, such as `add<i32>`";
                    reader.require(entry.parameters.is_none(), &entry.why, why)?;
                    read(reader, entry, info, body)
                })?;
                info.known.extend(known);
                Some(())
            })
        });
    }
    reader.diagnostics.finish()
}
