//! Known differences of a suite's tests, which are read before anyone knows what tests there are.

use super::suite::KnownTest;
use crate::load::known::{KnownEntry, KnownFile};
use crate::load::reader::Reader;
use crate::load::{Body, Set, programs};
use crate::model::Result;
use crate::source::Source;
use crate::source::yaml::{self, Map};
use std::path::Path;
use std::sync::Arc;

pub(super) fn read(
    reader: &mut Reader,
    set: Option<&str>,
    tests: &Map<Vec<KnownEntry>>,
) -> Option<Vec<KnownTest>> {
    reader.each(tests.iter(), |reader, (name, entries)| {
        let entries = reader.each(entries, programs::known_difference)?;
        Some(KnownTest { set: set.map(Into::into), name: name.to_string(), entries })
    })
}

/// Gives each suite the entries of a `--known` file that may be for its tests.
pub(in crate::load) fn add_known(sets: &mut [Set], path: &Path) -> Result<()> {
    for test in sets.iter_mut().flat_map(|set| &mut set.tests) {
        let Body::Suite(suite) = &mut test.body else { continue };
        let (suite, source) = (Arc::make_mut(suite), Source::read(path)?);
        let KnownFile(file) = yaml::parse(&source)?;
        let (mut reader, start) = (Reader::new(&source), suite.set_name(""));
        for (set, tests) in file.iter().filter(|(set, _)| set.starts_with(&start)) {
            suite.known.extend(read(&mut reader, Some(set), tests).into_iter().flatten());
        }
        reader.diagnostics.finish()?;
    }
    Ok(())
}
