//! Sorts records into runs: one record alone, or all the shards of one split.

use crate::judge::{Judge, TestId};
use crate::model::{Error, Result, Site, Stop, Variant};
use crate::record::{Chunk, Header, Record, RecordedTest};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) struct Run {
    /// In the order of their shards.
    pub records: Vec<Record>,
    /// What each of its targets is called in the comparison.
    names: BTreeMap<String, String>,
}

pub(super) fn group(records: Vec<Record>) -> Result<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    for record in records {
        let same =
            |other: &&Record| other.path.canonicalize().ok() == record.path.canonicalize().ok();
        if record.header.shard.is_none()
            && runs.iter().flat_map(|run| &run.records).any(|other| same(&other))
        {
            return Err(Error::new(format!("the record {} is named twice", record.path.display())));
        }
        let joins = |run: &&mut Run| {
            record.header.shard.is_some() && run.header().split == record.header.split
        };
        match runs.iter_mut().find(joins) {
            Some(run) => run.records.push(record),
            None => runs.push(Run { records: vec![record], names: BTreeMap::new() }),
        }
    }
    for run in &mut runs {
        run.records.sort_by_key(|record| record.header.shard.map(|shard| shard.number));
        run.pool_tests();
        run.refuse_gaps()?;
    }
    Ok(runs)
}

/// Gives every run's targets names of their own, and returns them all. A name that several runs
/// use gets the record's after it, as in `aarch64@graviton`.
pub(super) fn name_targets(runs: &mut [Run]) -> Vec<String> {
    let own = |run: &Run| Vec::from_iter(run.header().targets.iter().map(|(name, _)| name.clone()));
    let all: Vec<_> = runs.iter().flat_map(own).collect();
    let mut taken = Vec::new();
    for run in runs {
        for name in own(run) {
            let stem = run.records[0].path.file_stem().unwrap_or_default().to_string_lossy();
            let shared = all.iter().filter(|other| **other == name).count() > 1;
            let wanted = if shared { format!("{name}@{stem}") } else { name.clone() };
            run.names.insert(name, unique(wanted, &mut taken));
        }
    }
    taken
}

/// Takes a name, with a number after it if it is taken already.
pub(super) fn unique(wanted: String, taken: &mut Vec<String>) -> String {
    let numbered = (2..).map(|number| format!("{wanted}#{number}"));
    let name = [wanted.clone()]
        .into_iter()
        .chain(numbered)
        .find(|name| !taken.contains(name))
        .expect("numbers do not run out");
    taken.push(name.clone());
    name
}

impl Run {
    pub fn header(&self) -> &Header {
        &self.records[0].header
    }

    pub fn name(&self) -> String {
        let more = if self.records.len() > 1 { " and its other shards" } else { "" };
        format!("{}{more}", self.records[0].path.display())
    }

    pub fn describe(&self) -> String {
        let mut machines: Vec<_> =
            self.records.iter().map(|record| record.header.machine.as_str()).collect();
        machines.sort_unstable();
        machines.dedup();
        format!("{} came from {}", self.name(), machines.join("; "))
    }

    /// The shards of a search each have tests of their own: what they found, and what passed. This
    /// lists all of them in every shard, as the shards of a matrix do.
    fn pool_tests(&mut self) {
        let contents =
            |record: &Record| Vec::from_iter(record.header.tests.iter().map(|it| it.content));
        if self.records.windows(2).all(|pair| contents(&pair[0]) == contents(&pair[1])) {
            return;
        }
        let all = self.records.iter().flat_map(|record| &record.header.tests);
        let all: Vec<_> = all.map(|test| RecordedTest { expected: 0, ..test.clone() }).collect();
        let mut before = 0;
        for record in &mut self.records {
            let own = before..before + record.header.tests.len();
            before = own.end;
            let tests = std::mem::replace(&mut record.header.tests, all.clone());
            record.header.tests.splice(own.clone(), tests);
            let chunks = std::mem::replace(&mut record.chunks, vec![Vec::new(); all.len()]);
            record.chunks.splice(own, chunks);
        }
    }

    fn refuse_gaps(&self) -> Result<()> {
        let Some(first) = self.header().shard else { return Ok(()) };
        let numbers: Vec<_> = self
            .records
            .iter()
            .map(|record| record.header.shard.map_or(0, |shard| shard.number))
            .collect();
        if let Some(at) = numbers.windows(2).position(|pair| pair[0] == pair[1]) {
            let [one, other] = [at, at + 1].map(|at| self.records[at].path.display());
            return Err(Error::new(format!(
                "shard {}/{} is repeated: {one} and {other}",
                numbers[at], first.of
            )));
        }
        let missing: Vec<_> = (1..=first.of)
            .filter(|number| !numbers.contains(number))
            .take(20)
            .map(|number| format!("{number}/{}", first.of))
            .collect();
        if !missing.is_empty() {
            let (missing, name) = (missing.join(", "), self.records[0].path.display());
            return Err(Error::new(format!(
                "the run that {name} belongs to is missing shard {missing}; shards belong together only if their sets, options and versions are the same"
            )));
        }
        match self.records.iter().find(|record| record.chunks.len() != self.header().tests.len()) {
            Some(odd) => Err(odd.damaged()),
            None => Ok(()),
        }
    }

    /// A test's chunks from all shards, in the order of their cases.
    pub fn chunks(&self, test: usize) -> Vec<(&Record, Chunk)> {
        let mut all: Vec<_> = self
            .records
            .iter()
            .flat_map(|record| record.chunks[test].iter().map(move |&chunk| (record, chunk)))
            .collect();
        all.sort_by_key(|(_, chunk)| chunk.first);
        all
    }

    pub fn targets(&self) -> impl Iterator<Item = &String> {
        self.names.values()
    }

    pub fn target(&self, own: &str) -> Result<&String> {
        self.names.get(own).ok_or_else(|| self.records[0].damaged())
    }

    pub fn rename(&self, variant: &mut Variant) -> Result<()> {
        let target = self.target(&variant.site.target)?.clone();
        variant.site = Arc::new(Site { target, ..Site::clone(&variant.site) });
        Ok(())
    }

    /// Passes a recorded doubt on.
    pub fn doubt(
        &self,
        judge: &Judge,
        test: TestId,
        target: Option<String>,
        why: String,
    ) -> Result<()> {
        let target = target.map(|own| self.target(&own)).transpose()?;
        judge.doubt(test, target.map(String::as_str), why);
        Ok(())
    }

    pub fn processes(&self, target: &str) -> u64 {
        let all = self.records.iter().flat_map(|record| &record.header.targets);
        all.filter(|(own, _)| self.names.get(own).is_some_and(|name| name == target))
            .map(|(_, processes)| processes)
            .sum()
    }

    /// What the targets on which some case had to run are called in the comparison.
    pub fn required(&self) -> impl Iterator<Item = String> {
        self.header().required.iter().filter_map(|own| self.names.get(own)).cloned()
    }

    pub fn stops(&self) -> impl Iterator<Item = Stop> {
        let all = self.records.iter().flat_map(|record| &record.header.stops);
        all.map(|stop| Stop {
            target: stop.target.as_ref().and_then(|own| self.names.get(own)).cloned(),
            ..stop.clone()
        })
    }
}
