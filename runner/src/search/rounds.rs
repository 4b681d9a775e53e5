//! The search itself: runs rounds of programs, shrinks those that fail, and books each failure as
//! a pinned fault, a repeat or a new finding.

use super::finding::{self, Exhibit, Scribe};
use super::lab::{Cause, Lab, Sighting, sightings};
use super::pace::{Pace, shrinking_time};
use super::pins::Pins;
use super::shrink::{Aim, Shrinker, Trail};
use super::summary::{Books, Summary};
use super::turns::{self, LAG};
use super::{Census, Language, Source, Symptom};
use crate::judge::KnownPolicy;
use crate::load::Set;
use crate::matrix::{Feedback, Settings};
use crate::model::words::count;
use crate::model::{Error, Kind, Result, TestResult};
use crate::process::Bounds;
use crate::report::Progress;
use crate::report::text::list;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

/// The failures of one symptom in a round are shrunk this many at a time, the smallest first. Once
/// one is no pinned fault the search has failed, and the rest of that round's are only counted.
const WAVE: usize = 24;

/// A search ends here: nobody reads more, and its memory stays bounded.
pub const MOST_FINDINGS: usize = 300;

/// How far a search goes, and what becomes of its findings.
#[derive(Clone, Debug)]
pub struct Search {
    /// The number of programs, in all shards together.
    pub count: Option<u64>,
    /// No program starts after this long.
    pub time: Option<Duration>,
    pub out: PathBuf,
    /// Sets whose tests with `known` entries are pinned faults.
    pub pinned: Vec<Set>,
    pub bounds: Bounds,
    pub feedback: Feedback,
}

/// One way in which one program of a round failed.
struct Failed<S> {
    place: usize,
    trail: Trail<S>,
    /// The cases that failed so.
    cases: u64,
}

struct Round<S> {
    number: u64,
    census: Census,
    failed: Vec<Failed<S>>,
    aborts: Vec<Abort>,
    unshrunk: u64,
    /// The time ran out before its last program.
    is_cut_short: bool,
}

/// A program on which an emulator aborted in a way that is listed.
struct Abort {
    what: String,
    targets: Vec<String>,
    cases: u64,
}

struct Driver<'a, L: Language> {
    lab: &'a Lab<'a, L>,
    source: &'a dyn Source<L::Subject>,
    command: &'a str,
    search: &'a Search,
    settings: &'a Settings,
    /// Worked out when the first program fails.
    pins: OnceLock<Result<Pins>>,
    /// For each finding's cause, the turn that found it and its place among the findings.
    found: RwLock<FxHashMap<Cause, (u64, usize)>>,
    progress: Option<Progress>,
    pace: Pace,
    started: Instant,
}

/// Runs the programs of `source`. A shard in `settings` takes every so-manieth round. `command`
/// is the words after `runner` that make the same programs again, such as `fuzz --seed 7`.
pub(super) fn run<L: Language>(
    language: &L,
    source: &dyn Source<L::Subject>,
    command: &str,
    search: &Search,
    settings: &Settings,
) -> Result<Summary> {
    let lab = Lab::new(language, settings, search.bounds, search.time.map(shrinking_time))?;
    let size = source.round_size();
    let (first, step) = (settings.selection.shard)
        .map_or((0, 1), |shard| (u64::from(shard.number - 1), u64::from(shard.of)));
    let programs_in =
        |round: u64| search.count.map_or(size, |all| all.saturating_sub(round * size).min(size));
    if programs_in(first) == 0 && !settings.demands.is_recorded_shard {
        return Err(Error::new(format!(
            "nothing selected: shards take {size} programs at a time, and none is left for this one"
        )));
    }
    let share = |all: u64| {
        let (cycles, rest) = (all / (size * step), all % (size * step));
        cycles * size + rest.saturating_sub(first * size).min(size)
    };
    let driver = Driver {
        lab: &lab,
        source,
        command,
        search,
        settings,
        pins: OnceLock::new(),
        found: RwLock::default(),
        progress: (search.feedback == Feedback::Progress)
            .then(|| Progress::new(search.count.map(share), "programs")),
        pace: Pace::new(search.time, settings),
        started: Instant::now(),
    };
    let mut books = Books::default();
    source.expect(&mut books.census.coverage);
    let books = Mutex::new(books);
    let played = turns::play(
        driver.pace.rounds_at_once(),
        |turn| {
            programs_in(first + turn * step) > 0
                && driver.pace.admits(turn)
                && !lab.budgeted.stop_if_over_budget()
        },
        |turn| driver.round(turn, first + turn * step, programs_in(first + turn * step)),
        |turn, round| {
            driver.enter(turn, round, &mut books.lock().unwrap_or_else(PoisonError::into_inner))
        },
    );
    driver.progress.iter().for_each(Progress::finish);
    played?;
    let pins = driver.pins.into_inner().transpose()?.unwrap_or_default();
    let books = books.into_inner().unwrap_or_else(PoisonError::into_inner);
    books.summary(&lab, &pins, command, search, settings, driver.started.elapsed())
}

impl<L: Language> Driver<'_, L> {
    fn pinned(&self, cause: &Cause) -> Option<usize> {
        self.pins.get()?.as_ref().ok()?.matching(cause)
    }

    fn found(&self, cause: &Cause) -> Option<(u64, usize)> {
        let found = self.found.read().unwrap_or_else(PoisonError::into_inner);
        found.iter().filter(|(earlier, _)| earlier.covers(cause)).map(|(_, &by)| by).min()
    }

    /// Whether a program is a pinned fault, or a finding that is sure to be booked by `turn`.
    fn familiar(&self, seen: &Sighting<L::Subject>, turn: u64) -> bool {
        let cause = self.lab.cause(seen);
        let size = self.lab.language.size(&seen.subject).instructions;
        let settled = matches!(self.pins.get(), Some(Ok(pins)) if pins.settles(&cause, size));
        settled || self.found(&cause).is_some_and(|(by, _)| by + LAG <= turn)
    }

    /// Whether the verdict is the same if a failure is not shrunk to its end. Only shrinking tells a
    /// pinned fault from a new one, so that goes on past the time until there is a finding.
    fn may_leave(&self, symptom: &Symptom) -> bool {
        !self.found.read().unwrap_or_else(PoisonError::into_inner).is_empty()
            || !matches!(self.pins.get(), Some(Ok(pins)) if pins.may_cover(symptom))
    }

    fn pinned_by_parts(
        &self,
        seen: &Sighting<L::Subject>,
        turn: u64,
    ) -> Result<Option<Trail<L::Subject>>> {
        let is_left = self.lab.is_late() && self.may_leave(&seen.symptom);
        let is_told = || self.pinned(&self.lab.cause(seen)).is_some() || self.familiar(seen, turn);
        match self.pins.get() {
            Some(Ok(pins)) if !is_left && !is_told() => pins.on_each_isa(self.lab, seen),
            _ => Ok(None),
        }
    }

    fn round(&self, turn: u64, number: u64, programs: u64) -> Result<Round<L::Subject>> {
        let mut since = Instant::now();
        let subjects = self.source.round(number, programs);
        let (census, failed, aborts) = Default::default();
        let mut round = Round { number, census, failed, aborts, unshrunk: 0, is_cut_short: false };
        let mut first = 0;
        while first < subjects.len() {
            let Some(slice) = self.pace.slice(turn, &subjects[first..]) else {
                round.is_cut_short = true;
                break;
            };
            self.run_slice(turn, first, slice, &mut round)?;
            self.pace.ran(slice.len(), std::mem::replace(&mut since, Instant::now()));
            first += slice.len();
        }
        round.failed.sort_by_key(|failed| failed.place);
        Ok(round)
    }

    /// Runs the programs of a round from the place `first` on, and shrinks those that fail.
    fn run_slice(
        &self,
        turn: u64,
        first: usize,
        slice: &[L::Subject],
        round: &mut Round<L::Subject>,
    ) -> Result<()> {
        let lab = self.lab;
        let verdict = lab.try_out(slice)?;
        round.census.add(Census::of(lab.language, slice, &verdict));
        self.progress.iter().for_each(|progress| progress.advance(slice.len() as u64));
        let mut by_symptom: BTreeMap<Symptom, Vec<_>> = BTreeMap::new();
        for (place, (subject, result)) in (first..).zip(slice.iter().zip(&verdict.tests)) {
            for (seen, cases) in sightings(subject, result).zip(shares(result)) {
                match lab.listed_abort(&seen).filter(|_| self.settings.known == KnownPolicy::Apply)
                {
                    Some(what) => {
                        round.aborts.push(Abort { what, targets: seen.symptom.targets, cases })
                    }
                    None => by_symptom
                        .entry(seen.symptom.clone())
                        .or_default()
                        .push((place, cases, seen)),
                }
            }
        }
        drop(verdict);
        if !by_symptom.is_empty() && self.settings.known == KnownPolicy::Apply {
            self.pins
                .get_or_init(|| Pins::new(lab, &self.search.pinned))
                .as_ref()
                .map_err(Error::clone)?;
        }
        let mut queues: Vec<_> = by_symptom.into_values().collect();
        for queue in &mut queues {
            queue.sort_by_cached_key(|(.., seen)| lab.language.size(&seen.subject).instructions);
        }

        let shrinker = Shrinker {
            familiar: &|seen| self.familiar(seen, turn),
            may_leave: &|symptom| self.may_leave(symptom),
            ..Shrinker::new(lab, Aim::Cause)
        };
        while queues.iter().any(|queue| !queue.is_empty()) {
            let (mut tags, mut wave) = (Vec::new(), Vec::new());
            for (owner, queue) in queues.iter_mut().enumerate() {
                for (place, cases, seen) in queue.drain(..WAVE.min(queue.len())) {
                    tags.push((owner, place, cases));
                    wave.push(seen);
                }
            }
            for ((owner, place, cases), trail) in tags.into_iter().zip(shrinker.screen(wave)?) {
                let trail = self.pinned_by_parts(trail.end(), turn)?.unwrap_or(trail);
                if self.pinned(&lab.cause(trail.end())).is_none() {
                    round.unshrunk += queues[owner].drain(..).len() as u64;
                }
                round.failed.push(Failed { place, trail, cases });
            }
        }
        Ok(())
    }

    fn enter(
        &self,
        turn: u64,
        round: Round<L::Subject>,
        books: &mut Books,
    ) -> Result<ControlFlow<()>> {
        let programs = round.census.programs;
        books.census.add(round.census);
        books.unshrunk += round.unshrunk;
        for Abort { what, targets, cases } in round.aborts {
            books.add_known_on(&targets, cases);
            let met = books.aborts.entry(what).or_default();
            *met = (met.0 + 1, met.1 + cases);
        }
        for failed in &round.failed {
            if self.book(&self.lab.cause(failed.trail.end()), failed, books) {
                continue;
            }
            // A program that is only half shrunk may yet be a pinned fault.
            if self.lab.budgeted.stop_if_over_budget()
                || books.findings.len() == MOST_FINDINGS
                || self.lab.is_late() && !books.findings.is_empty()
            {
                books.unshrunk += 1;
                continue;
            }
            let Some((cause, exhibit)) = self.examine(round.number, programs, failed, books)?
            else {
                continue;
            };
            let is_hurried = self.lab.is_late();
            let program = round.number * self.source.round_size() + failed.place as u64;
            let origin = format!("`runner {}`, in program {program}", self.command);
            let scribe = Scribe { lab: self.lab, out: &self.search.out, keep: &self.settings.keep };
            let found_after = self.started.elapsed();
            let finding =
                finding::Finding { program, found_after, ..scribe.write(&exhibit, &origin)? };
            if let Some(progress) = &self.progress {
                progress.note(format!(
                    "{:>12} {} on {}, {}: {}",
                    "Found",
                    finding.class(),
                    list(&finding.symptom.targets),
                    count(finding.instructions[1], "instruction"),
                    finding.file.display()
                ));
            }
            books.hurried.extend(is_hurried.then(|| finding.file.clone()));
            let mut found = self.found.write().unwrap_or_else(PoisonError::into_inner);
            found.insert(cause, (turn, books.findings.len()));
            books.findings.push(finding);
        }
        // The programs that count are the first so many, so that `--count` runs the same again.
        let is_last = round.is_cut_short || books.findings.len() == MOST_FINDINGS;
        Ok(if is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    /// Counts a failure whose cause is pinned or found already, and says whether it is.
    fn book(&self, cause: &Cause, failed: &Failed<L::Subject>, books: &mut Books) -> bool {
        if let Some(pin) = self.pinned(cause) {
            let (programs, cases) = books.known.entry(pin).or_default();
            (*programs, *cases) = (*programs + 1, *cases + failed.cases);
            books.add_known_on(&cause.symptom.targets, failed.cases);
        } else if let Some((_, finding)) = self.found(cause) {
            books.findings[finding].programs += 1;
        } else {
            return false;
        }
        true
    }

    /// Wrong code may give what an earlier program left in a register, and so fail in more cases
    /// in its batch. Counts such a failure under the one that it has alone, if that is no news.
    fn book_as_alone(
        &self,
        shrinker: &Shrinker<L>,
        failed: &Failed<L::Subject>,
        books: &mut Books,
    ) -> Result<bool> {
        let Sighting { subject, symptom, .. } = failed.trail.original();
        let mut alone = self.lab.alone(subject)?;
        alone.retain(|it| it.symptom.covers(symptom));
        let trails = shrinker.screen(alone)?;
        Ok(trails.iter().any(|it| self.book(&self.lab.cause(it.end()), failed, books)))
    }

    /// Confirms a failure that looks new, and gives it back if it still does.
    fn examine(
        &self,
        round: u64,
        programs: u64,
        failed: &Failed<L::Subject>,
        books: &mut Books,
    ) -> Result<Option<(Cause, Exhibit<L::Subject>)>> {
        let (lab, original) = (self.lab, failed.trail.original());
        let shrinker = Shrinker {
            familiar: &|seen| self.familiar(seen, u64::MAX),
            may_leave: &|symptom| self.may_leave(symptom),
            ..Shrinker::new(lab, Aim::Cause)
        };
        let Some(trail) = shrinker.confirm(&failed.trail)? else {
            let cause = finding::unstable(&original.symptom);
            if self.book(&cause, failed, books) || self.book_as_alone(&shrinker, failed, books)? {
                return Ok(None);
            }
            let batch = self.source.round(round, programs);
            let exhibit = finding::with_its_batch(lab, original.clone(), batch, failed.place)?;
            // A machine that stalled once says nothing about the compiler.
            let stall = original.symptom.kind == Kind::Timeout
                && exhibit.seen.symptom.kind == Kind::Nondeterministic;
            books.stalls += u64::from(stall);
            return Ok((!stall).then_some((cause, exhibit)));
        };
        let cause = lab.cause(trail.end());
        let instructions = lab.language.size(&original.subject).instructions;
        Ok((!self.book(&cause, failed, books))
            .then(|| (cause, Exhibit::alone(trail.end().clone(), instructions))))
    }
}

/// Shares a program's failing cases among its failures, although one case may be in several.
fn shares(result: &TestResult) -> impl Iterator<Item = u64> {
    result.failures.iter().scan(result.totals.failed, |left, failure| {
        let share = failure.cases.min(*left);
        *left -= share;
        Some(share)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::clif::Program;
    use crate::search::clif::Clif;
    use crate::{load, target};

    /// On riscv64 the second is a pinned fault, which leaves the upper lanes as the first has set them.
    const STALE_LANES: &str = "test run
        set enable_multi_ret_implicit_sret
        set preserve_frame_pointers
        set regalloc_algorithm=single_pass
        target x86_64
        target riscv64 has_v
        function %fill(i32x4, i32x4) -> i64x2 {
        block0(v0: i32x4, v1: i32x4):
            v2 = swiden_low v0
            v3 = swiden_low v1
            v4 = imul v2, v3
            return v4
        }
        ; run: %fill([2 2 2 2], [3 3 3 3]) == [0 0]
        function %convert(i16x4) -> f32x4 {
        block0(v0: i16x4):
            v1 = fcvt_from_uint.f32x4 v0
            return v1
        }
        ; run: %convert(0x0008000800080008) == 0x0000000000000000000000000000ffff
        ; run: %convert(0x0000000000000000) == 0x0000000000000000000000000000ffff
        ";

    struct Fixed(Vec<Program>);

    impl Source<Program> for Fixed {
        fn round_size(&self) -> u64 {
            self.0.len() as u64
        }

        fn round(&self, _: u64, _: u64) -> Vec<Program> {
            self.0.clone()
        }
    }

    #[test]
    fn what_a_pinned_fault_leaves_in_a_register_is_no_new_finding() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("stale.clif");
        std::fs::write(&path, STALE_LANES).unwrap();
        let sets = load::sets(&[path]).unwrap();
        let targets = target::select(&["x86_64".into(), "riscv64-v".into()]).unwrap();
        let settings = Settings::new(targets);
        let language = Clif::new(&settings.targets);
        let lab = Lab::new(&language, &settings, Bounds::default(), None).unwrap();
        let verdict = lab.run_sets(&sets, &lab.settings).unwrap();
        let adopt = |test: usize, index| {
            let example = verdict.tests[test].failures[0].examples[0].clone();
            language
                .adopt(&sets[0].tests[test], &crate::model::Example { index, ..example })
                .unwrap()
        };
        let mut convert = adopt(1, 0);
        convert.cases.extend(adopt(1, 1).cases);
        let search = Search {
            count: Some(2),
            time: None,
            out: directory.path().join("findings"),
            pinned: load::pinned_faults().unwrap(),
            bounds: Bounds::default(),
            feedback: Feedback::Silent,
        };
        let source = Fixed(vec![adopt(0, 0), convert]);
        let summary = run(&language, &source, "fuzz", &search, &settings).unwrap();
        assert_eq!(
            Vec::from_iter(summary.findings.iter().map(|it| it.class().to_string())),
            [""; 0]
        );
        assert_eq!(summary.known.len(), 1);
    }
}
