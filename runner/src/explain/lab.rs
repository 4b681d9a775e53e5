//! Two variants that differ, and all that the probes have learnt of why.

use super::side::{Recipe, Side};
use super::source::{Line, Lister, Mode, Numbers, Sources, Spot, SpotId};
use super::subject::{Printed, Step};
use super::trace::{Orders, Trace, TraceFile, Traced};
use crate::model::{CauseKind, Trial};
use object::Endianness;
use std::collections::BTreeSet;

pub struct Lab<'a> {
    pub sides: [Side<'a>; 2],
    /// What each side prints as the user built it.
    pub original: [Printed; 2],
    /// What each prints with every cause undone that has been found.
    pub printed: [Printed; 2],
    /// For each side, the flags that undo those causes in C and C++.
    pub undoing: [Vec<&'static str>; 2],
    pub findings: Vec<Finding>,
    pub ruled_out: Vec<String>,
    pub notes: Vec<String>,
    pub numbers: Numbers,
    lister: &'a Lister,
    sources: [Option<Sources>; 2],
    /// Each side's trace, with nothing handed to it.
    pub recordings: Option<[Recording; 2]>,
}

/// What serves for all tests of one program, so that its tools can keep what they have built.
pub struct Kit<'a> {
    sides: [Side<'a>; 2],
    numbers: Numbers,
    lister: &'a Lister,
    sources: [Option<Sources>; 2],
}

impl<'a> Kit<'a> {
    pub fn new(sides: [Side<'a>; 2], lister: &'a Lister) -> Self {
        Self { sides, numbers: Numbers::default(), lister, sources: [None, None] }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: CauseKind,
    /// The first to matter comes first.
    pub sites: Vec<Site>,
    /// The side on which it was undone, if it could be.
    pub undone_on: Option<usize>,
    /// What was done to undo it, or else what the trace shows.
    pub account: String,
    /// What undoes it in C and C++.
    pub flags: &'static [&'static str],
    /// A Cargo feature that undoes it.
    pub feature: Option<String>,
    pub trial: Option<Trial>,
}

/// One of the user's lines, and where it leads outside the project.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub line: Line,
    pub inside: Option<Line>,
}

impl From<Line> for Site {
    fn from(line: Line) -> Self {
        Self { line, inside: None }
    }
}

impl Finding {
    pub fn new(
        kind: CauseKind,
        sites: Vec<Site>,
        undone_on: Option<usize>,
        account: String,
    ) -> Self {
        Self { kind, sites, undone_on, account, flags: &[], feature: None, trial: None }
    }
}

pub struct Recording {
    pub trace: Trace,
    pub printed: Printed,
}

/// Does the same work on two things at once.
pub fn both<A: Send, T: Send>(
    [first, second]: [A; 2],
    work: impl Fn(A) -> Step<T> + Sync,
) -> Step<[T; 2]> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(crate::lang::STACK_BYTES);
        let other = builder.spawn_scoped(scope, || work(second))?;
        let own = work(first);
        let other = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok([own?, other?])
    })
}

/// One side with its sources, ready to be rewritten.
pub struct Bench<'l, 'a> {
    side: &'l mut Side<'a>,
    sources: &'l mut Option<Sources>,
    numbers: &'l Numbers,
    lister: &'a Lister,
}

impl Bench<'_, '_> {
    fn with<T>(
        &mut self,
        mode: Mode,
        mut work: impl FnMut(&mut Side, Recipe) -> Step<T>,
    ) -> Step<T> {
        let sources = match self.sources {
            Some(sources) => sources,
            None => self.sources.insert(Sources::read(self.side, self.lister)?),
        };
        sources.with(self.side, (mode, self.numbers), &mut work)
    }

    /// The spots that pass a test. Nothing is built.
    pub fn spots(&mut self, test: impl Fn(&Spot) -> bool) -> Step<BTreeSet<SpotId>> {
        self.with(Mode::Settle(&BTreeSet::new()), |_, _| Ok(()))?;
        let all = self.sources.iter().flat_map(|sources| sources.spots.iter());
        Ok(all.filter(|(_, spot)| test(spot)).map(|(id, _)| id).collect())
    }

    pub fn run(&mut self, mode: Mode, flags: &[&'static str]) -> Step<Printed> {
        self.with(mode, |side, recipe| side.run(&Recipe { c_flags: flags.into(), ..recipe }, None))
    }

    pub fn record(&mut self, orders: &Orders, flags: &[&'static str]) -> Step<Recording> {
        let is_big = self.side.target.arch().is_big_endian() == Some(true);
        let order = if is_big { Endianness::Big } else { Endianness::Little };
        let (file, numbers) =
            (TraceFile { path: self.side.scratch().join("trace"), order }, self.numbers);
        let (first, printed) = self.with(Mode::Trace(&file.path), |side, mut recipe| {
            recipe.c_flags.extend(flags);
            // A program that the build runs finds no file, and so records nothing.
            side.build(&recipe)?;
            Ok((file.prepare(numbers.count(), orders)?, side.run(&recipe, None)?))
        })?;
        let spots = &self.sources.as_ref().expect("they were just read").spots;
        Ok(Recording { trace: file.take(first, spots)?, printed })
    }
}

impl<'a> Lab<'a> {
    pub fn open(mut kit: Kit<'a>, test: &str) -> Step<Self> {
        let original = both(kit.sides.each_mut(), |side| side.first_run(test))?;
        let Kit { sides, numbers, lister, sources } = kit;
        Ok(Self {
            sides,
            original,
            printed: original,
            undoing: Default::default(),
            findings: Vec::new(),
            ruled_out: Vec::new(),
            notes: Vec::new(),
            numbers,
            lister,
            sources,
            recordings: None,
        })
    }

    pub fn close(self) -> Kit<'a> {
        let Self { sides, numbers, lister, sources, .. } = self;
        Kit { sides, numbers, lister, sources }
    }

    /// Whether nothing is left to explain.
    pub fn agrees(&self) -> bool {
        self.printed[0] == self.printed[1]
    }

    pub fn benches(&mut self) -> [Bench<'_, 'a>; 2] {
        let ([one, other], [own, others]) = (self.sides.each_mut(), self.sources.each_mut());
        let (numbers, lister) = (&self.numbers, self.lister);
        [(one, own), (other, others)].map(|(side, sources)| Bench {
            side,
            sources,
            numbers,
            lister,
        })
    }

    pub fn bench(&mut self, side: usize) -> Bench<'_, 'a> {
        let [first, second] = self.benches();
        if side == 0 { first } else { second }
    }

    /// Traces both sides, unless that has been done. The caller puts the recordings back.
    pub fn take_recordings(&mut self) -> Step<[Recording; 2]> {
        match self.recordings.take() {
            Some(recordings) => Ok(recordings),
            None => both(self.benches(), |mut bench| bench.record(&Orders::default(), &[])),
        }
    }

    pub fn traced<'l>(&'l self, side: usize, recording: &'l Recording) -> Traced<'l> {
        let sources = self.sources[side].as_ref().expect("a recording needs them");
        Traced { trace: &recording.trace, spots: &sources.spots }
    }

    /// The lines of a file that a [`Line`] names.
    pub fn source(&self, file: &std::path::Path) -> Vec<String> {
        let text = self.sides.iter().find_map(|side| side.original(&side.root.join(file)).ok());
        String::from_utf8_lossy(&text.unwrap_or_default()).lines().map(str::to_owned).collect()
    }

    /// How many lines did not compile once they were rewritten.
    pub fn untraced_lines(&self) -> usize {
        self.sources.iter().flatten().map(Sources::barred_lines).max().unwrap_or(0)
    }

    pub fn has_c(&self) -> bool {
        self.sides.iter().any(|side| !side.seen.units.is_empty())
    }
}
