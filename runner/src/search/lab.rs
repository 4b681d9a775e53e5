//! Runs programs of one language through the pipeline, together or alone, and reads off failures.

use super::symptom::{emulator_aborts, gist, missing_lowering, panic_site};
use super::{Language, Symptom};
use crate::judge::{Demands, KnownPolicy};
use crate::load::Set;
use crate::matrix::{self, Feedback, Keep, Settings};
use crate::model::{Bound, Example, Host, Kind, Result, Site, TestResult, Verdict};
use crate::plan::Selection;
use crate::process::{Bounds, Monitor};
use crate::target::{Arch, listed_abort};
use std::time::Duration;

/// A candidate takes microseconds, and many may loop for ever. A timeout that is only this
/// limit's doing does not come again when the step is confirmed.
const SCREENING_TIMEOUT: Duration = Duration::from_secs(1);

/// How long new programs may go on running once the time for shrinking is up.
const OVERDUE: Duration = Duration::from_secs(1);

/// A program, and one way in which it was seen to fail.
#[derive(Clone)]
pub(super) struct Sighting<S> {
    pub subject: S,
    pub symptom: Symptom,
    pub example: Example,
}

/// Shrunk programs with equal causes are taken for one fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Cause {
    pub symptom: Symptom,
    pub signature: String,
    /// The targets that ran the program with features beyond their level.
    pub raised: Vec<String>,
    /// For a panic, whose signature is only its line: what in the program may lead there. Many
    /// rules can reach one line, so a program has to have the first of a pin's too.
    pub provocations: Vec<String>,
}

impl Cause {
    /// Whether `other` is this fault again, perhaps on only some of its targets.
    pub fn covers(&self, other: &Self) -> bool {
        self.signature == other.signature && self.symptom.covers(&other.symptom)
    }

    /// A raised target repeats the run of a level that has those features. So it adds nothing
    /// where that level fails too.
    pub fn at_own_levels(&self) -> Self {
        let mut own = self.clone();
        own.symptom.targets.retain(|target| !self.raised.contains(target));
        if own.symptom.targets.is_empty() { self.clone() } else { own }
    }
}

pub(super) struct Lab<'a, L> {
    pub language: &'a L,
    /// The user's, but for what applies to a whole command.
    pub settings: Settings,
    /// Has the user's budget. What is done about a failure has none, and asks this one between steps.
    pub budgeted: Monitor,
    pub patient: Monitor,
    hasty: Monitor,
    /// As that, and it ends its processes when the time for shrinking is up.
    punctual: Monitor,
    /// As `budgeted`, and it ends its processes a little after that time.
    overdue: Option<Monitor>,
    bounds: Bounds,
}

impl<'a, L: Language> Lab<'a, L> {
    pub fn new(
        language: &'a L,
        settings: &Settings,
        bounds: Bounds,
        shrinking_time: Option<Duration>,
    ) -> Result<Self> {
        let arms = settings.selection.arms.clone();
        let bounds = Bounds { crashes: None, ..bounds };
        let monitor = |timeout, budget| Monitor::new(Bounds { timeout, budget, ..bounds });
        let overdue = |time: Duration| {
            let time = time.saturating_add(OVERDUE).min(bounds.budget.unwrap_or(Duration::MAX));
            monitor(bounds.timeout, Some(time))
        };
        let short = bounds.timeout.min(SCREENING_TIMEOUT);
        Ok(Self {
            language,
            settings: Settings {
                selection: Selection { arms, ..Selection::default() },
                known: KnownPolicy::Ignore,
                demands: Demands::default(),
                keep: Keep::Nothing,
                baseline: None,
                record: None,
                ..settings.clone()
            },
            budgeted: Monitor::new(bounds)?,
            patient: monitor(bounds.timeout, None)?,
            hasty: monitor(short, None)?,
            punctual: monitor(short, shrinking_time)?,
            overdue: shrinking_time.map(overdue).transpose()?,
            bounds,
        })
    }

    /// One for the targets of a single ISA, which has all the time it needs.
    pub fn on_only(&self, isa: Arch) -> Result<Self> {
        let mut settings = self.settings.clone();
        settings.targets.retain(|selected| selected.target.arch() == isa);
        Self::new(self.language, &settings, Bounds { budget: None, ..self.bounds }, None)
    }

    /// Whether the time for shrinking is up.
    pub fn is_late(&self) -> bool {
        self.punctual.stop_if_over_budget()
    }

    pub fn run(
        &self,
        subjects: &[L::Subject],
        settings: &Settings,
        monitor: &Monitor,
    ) -> Result<Verdict> {
        let set = self.language.set("search", subjects)?;
        assert_eq!(set.tests.len(), subjects.len(), "a language gives one test for each subject");
        matrix::run(&[set], settings, monitor, Feedback::Silent)
    }

    /// Runs new programs. Where each crash or endless loop costs a process they could take hours, so
    /// they are given up at the end of the search's time. Anything else is run to its end.
    pub fn try_out(&self, subjects: &[L::Subject]) -> Result<Verdict> {
        let whole = || self.run(subjects, &self.settings, &self.budgeted);
        let Some(overdue) = &self.overdue else { return whole() };
        let verdict = self.run(subjects, &self.settings, overdue);
        let is_final = |verdict: &Verdict| {
            let mut all =
                subjects.iter().zip(&verdict.tests).flat_map(|(it, own)| sightings(it, own));
            verdict.totals.not_run == 0
                || all.any(|seen| {
                    matches!(seen.symptom.kind, Kind::Crash | Kind::Timeout)
                        && !self.is_emulators_abort(&seen)
                })
        };
        let is_cut = overdue.stops().iter().any(|stop| matches!(stop.bound, Bound::Budget(_)));
        if !is_cut || self.budgeted.stop_if_over_budget() || verdict.as_ref().is_ok_and(is_final) {
            return verdict;
        }
        whole()
    }

    /// As [`Self::run`], with little patience for a program that loops. A target that needs longer
    /// than that to start, as a remote one may, gets the user's timeout.
    pub fn screen(&self, subjects: &[L::Subject], settings: &Settings) -> Result<Verdict> {
        self.run(subjects, settings, &self.hasty)
            .or_else(|_| self.run(subjects, settings, &self.patient))
    }

    /// As [`Self::screen`], but it is given up once it [is late](Self::is_late).
    pub fn screen_in_time(
        &self,
        subjects: &[L::Subject],
        settings: &Settings,
    ) -> Result<Option<Verdict>> {
        match self.run(subjects, settings, &self.punctual) {
            _ if self.is_late() => Ok(None),
            verdict => verdict.or_else(|_| self.run(subjects, settings, &self.patient)).map(Some),
        }
    }

    /// Runs loaded sets, and not programs with fresh claims.
    pub fn run_sets(&self, sets: &[Set], settings: &Settings) -> Result<Verdict> {
        matrix::run(sets, settings, &self.patient, Feedback::Silent)
    }

    /// Every way in which each of some programs fails, in one run.
    pub fn together(
        &self,
        subjects: &[L::Subject],
        settings: &Settings,
    ) -> Result<Vec<Vec<Sighting<L::Subject>>>> {
        if subjects.is_empty() {
            return Ok(Vec::new());
        }
        let verdict = self.run(subjects, settings, &self.patient)?;
        Ok(subjects
            .iter()
            .zip(&verdict.tests)
            .map(|(it, own)| sightings(it, own).collect())
            .collect())
    }

    /// Every way in which a program fails when it has each target's process to itself.
    pub fn alone(&self, subject: &L::Subject) -> Result<Vec<Sighting<L::Subject>>> {
        let verdict = self.run(std::slice::from_ref(subject), &self.settings, &self.patient)?;
        Ok(sightings(subject, &verdict.tests[0]).collect())
    }

    /// The same failure, seen again alone.
    pub fn confirm(&self, seen: &Sighting<L::Subject>) -> Result<Option<Sighting<L::Subject>>> {
        Ok(self.alone(&seen.subject)?.into_iter().find(|again| again.symptom == seen.symptom))
    }

    /// Such a crash can hang on where the code lies in its page, so its program tells little.
    pub fn is_emulators_abort(&self, seen: &Sighting<L::Subject>) -> bool {
        self.aborts(seen).is_some()
    }

    fn aborts<'s>(&self, seen: &'s Sighting<L::Subject>) -> Option<Vec<(&'s Site, &'s str)>> {
        let is_guests =
            self.settings.compilers.files.is_empty() && seen.symptom.kind == Kind::Crash;
        is_guests.then(|| emulator_aborts(&seen.example))?
    }

    /// What the files under `qemu/` say of a failure, if it is wholly aborts that they list.
    pub fn listed_abort(&self, seen: &Sighting<L::Subject>) -> Option<String> {
        let listed = |(site, message): (&Site, &str)| match &site.host {
            Host::Emulated { version, .. } => {
                listed_abort(Arch::spelt(&site.isa), version, message)
            }
            _ => None,
        };
        self.aborts(seen)?.into_iter().map(listed).collect::<Option<Vec<_>>>()?.pop()
    }

    pub fn cause(&self, seen: &Sighting<L::Subject>) -> Cause {
        let mut provocations = Vec::new();
        let named = match seen.symptom.kind {
            Kind::Compile => missing_lowering(&seen.example).or_else(|| {
                let site = panic_site(&seen.example)?;
                provocations = self.language.provocations(&seen.subject);
                Some(site)
            }),
            _ => {
                self.aborts(seen).map(|all| format!("the emulator aborts with {}", gist(all[0].1)))
            }
        };
        let signature = named.unwrap_or_else(|| self.language.signature(&seen.subject));
        let raised = self.language.raised(&seen.subject);
        Cause { symptom: self.language.essence(&seen.symptom), signature, raised, provocations }
    }

    pub fn processes(&self, target: &str) -> u64 {
        let all = [&self.budgeted, &self.patient, &self.hasty, &self.punctual];
        all.into_iter().chain(&self.overdue).map(|it| it.processes(target)).sum()
    }
}

pub(super) fn sightings<'a, S: Clone>(
    subject: &'a S,
    result: &'a TestResult,
) -> impl Iterator<Item = Sighting<S>> + 'a {
    result.failures.iter().filter_map(|failure| {
        Some(Sighting {
            symptom: Symptom::of(failure)?,
            example: failure.examples[0].clone(),
            subject: subject.clone(),
        })
    })
}
