//! The running counts of one test. Its memory does not grow with the number of cases.

use super::baseline::{ClaimedRow, History};
use super::judged_row::{Heading, JudgedRow, example};
use super::known::{self, Watch};
use super::marks::{Likeness, Marks};
use super::other_side;
use super::row::{self, Finding};
use super::split::Split;
use super::substance::Substance;
use super::{Detail, KnownPolicy, LoneOutcomes, Scope, Targets};
use crate::lang::Value;
use crate::model::{
    Agreed, Arm, Cell, Claim, Counts, Example, Expected, FEW_CASES, FailureMap, Format, Kind, Opt,
    Outcome, Rows, Site, Skip, SkipReason, Table, TestInfo, Totals, Variant,
};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use strum::VariantArray;

/// How many cases a failure keeps to show. Lines of output each have a story of their own.
fn examples_kept(format: &Format) -> usize {
    if format.is_text() { 20 } else { 5 }
}

#[derive(Default)]
pub(super) struct Group {
    pub cases: u64,
    /// The first cases, in order.
    pub examples: Vec<Example>,
    pub split: Split,
}

pub(super) struct Tally {
    pub info: Arc<TestInfo>,
    pub expected: u64,
    pub totals: Totals,
    /// Cases that were compared with something, or recorded.
    pub compared: u64,
    /// Cases that agreed without being listed.
    pub unlisted: u64,
    pub targets: Vec<Counts>,
    pub sites: BTreeSet<Arc<Site>>,
    pub arms: [u64; Arm::VARIANTS.len()],
    /// Each arm that a compiler ran, with its proof if it offers one.
    pub proofs: BTreeMap<(Arm, String), Option<u64>>,
    pub opts: BTreeSet<Opt>,
    pub groups: BTreeMap<Likeness, Group>,
    /// The evidence that is missing, each with the targets that lack it.
    pub doubts: BTreeMap<String, Targets>,
    /// One for each known difference, and with a baseline a last one for all that it excuses.
    pub known: Vec<Watch>,
    /// Kept only for a record or a baseline.
    pub history: Option<History>,
    /// Kept only for a program.
    pub substance: Option<Substance>,
    pub skips: BTreeMap<(Arc<Skip>, Option<usize>), u64>,
    pub outcomes: Vec<Example>,
    pub map: Option<FailureMap>,
}

impl Tally {
    pub fn new(info: Arc<TestInfo>, scope: &Scope) -> Self {
        let watched = if scope.known == KnownPolicy::Apply { info.known.len() } else { 0 };
        let watch = |_| Watch {
            targets: vec![Default::default(); scope.targets.len()],
            ..Watch::default()
        };
        let has_history = scope.baseline.is_some() || scope.lone_outcomes == LoneOutcomes::Record;
        let watched = watched + usize::from(scope.baseline.is_some());
        Self {
            history: has_history.then(|| History::new(&info, scope.baseline.as_deref())),
            substance: (info.format == Format::Text).then(Substance::default),
            info,
            expected: 0,
            totals: Totals { tests: 1, ..Totals::default() },
            compared: 0,
            unlisted: 0,
            targets: vec![Counts::default(); scope.targets.len()],
            sites: BTreeSet::new(),
            arms: Default::default(),
            proofs: BTreeMap::new(),
            opts: BTreeSet::new(),
            groups: BTreeMap::new(),
            doubts: BTreeMap::new(),
            known: (0..watched).map(watch).collect(),
            skips: BTreeMap::new(),
            outcomes: Vec::new(),
            map: None,
        }
    }

    /// Counts the cases that were planned and never came as not run, on every target.
    pub fn close(&mut self) {
        let Totals { cases, skipped, partly_skipped, not_run, .. } = &mut self.totals;
        let lost = self.expected.saturating_sub(*cases);
        *cases += lost;
        *not_run += lost;
        self.targets.iter_mut().for_each(|counts| counts.not_run += lost);
        // A case whose claim was skipped may then have been compared with nothing.
        *partly_skipped = (*partly_skipped).min(*cases - *skipped);
    }

    /// Whether the run reached every case of the test.
    pub fn is_whole(&self) -> bool {
        self.totals.not_run == 0 && self.info.cases.is_none_or(|cases| cases == self.totals.cases)
    }

    fn heading(&mut self, scope: &Scope, variant: &Variant) -> Heading {
        let target = scope.place_of(&variant.site);
        let mut covering = SmallVec::new();
        let listed = self.info.known.iter().filter(|_| scope.known == KnownPolicy::Apply);
        for (place, (watch, entry)) in self.known.iter_mut().zip(listed).enumerate() {
            if known::covers_variant(entry, variant) {
                watch.targets[target].covered.get_or_insert_with(|| variant.clone());
                covering.push(place);
            }
        }
        Heading { target, known: covering }
    }

    fn took_part(&mut self, variant: &Variant) {
        self.sites.insert(variant.site.clone());
        self.opts.extend(variant.opt);
        self.history.iter_mut().for_each(|history| history.took_part(variant));
        if let Some((arm, compiler)) = variant.arm.zip(variant.site.compiler.as_ref())
            && !self.proofs.keys().any(|(known, by)| *known == arm && by == compiler)
        {
            self.proofs.insert((arm, compiler.clone()), None);
        }
    }

    pub fn agreed(&mut self, scope: &Scope, agreed: &Agreed) {
        let mut marks = Marks { compared: true, ..Marks::default() };
        let headings: Vec<_> =
            agreed.variants.iter().map(|variant| self.heading(scope, variant)).collect();
        for (variant, heading) in agreed.variants.iter().zip(&headings) {
            self.took_part(variant);
            marks.ran.insert(heading.target);
            variant.arm.into_iter().for_each(|arm| marks.arms[arm as usize] = true);
        }
        for (variant, cell) in &agreed.absent {
            let heading = self.heading(scope, variant);
            marks.absent(cell, heading.target);
            heading
                .known
                .iter()
                .for_each(|&entry| self.known[entry].targets[heading.target].undecided = true);
        }
        if !agreed.claimed {
            self.without_claim(
                scope,
                &headings.iter().collect::<Vec<_>>(),
                agreed.cases,
                &mut marks,
            );
        }
        marks.compared &= !headings.is_empty();
        self.count(&marks, agreed.cases);
        self.substance.iter_mut().for_each(|substance| substance.agreed(agreed));
        self.unlisted += agreed.cases;
        self.totals.traps += agreed.traps;
        marks.ran.iter().for_each(|target| self.targets[target].traps += agreed.traps);
    }

    /// Outcomes that have no claim show nothing unless another stands beside them.
    fn without_claim(&mut self, scope: &Scope, ran: &[&Heading], cases: u64, marks: &mut Marks) {
        if let ([alone], LoneOutcomes::Skip) = (ran, scope.lone_outcomes) {
            marks.skip(&lone_skip(), alone.target);
            marks.compared = false;
        } else if let ([alone], Some(history)) = (ran, &mut self.history) {
            history.is_lone(&scope.targets[alone.target], cases);
        }
        for (entry, watch) in self.known.iter_mut().enumerate() {
            if ran.iter().all(|heading| heading.known.contains(&entry)) {
                ran.iter().for_each(|heading| watch.targets[heading.target].undecided = true);
            }
        }
    }

    /// Returns a target for each case that crashed on it.
    pub fn table(&mut self, scope: &Scope, table: &Table) -> Vec<usize> {
        let headings: Vec<Vec<Heading>> = (table.panels.iter())
            .map(|panel| {
                panel.columns.iter().map(|column| self.heading(scope, &column.variant)).collect()
            })
            .collect();
        let columns = table.panels.iter().flat_map(|panel| &panel.columns);
        for column in
            columns.filter(|column| column.cells.iter().any(|cell| matches!(cell, Cell::Ran(_))))
        {
            self.took_part(&column.variant);
        }
        self.proofs(table);
        self.substance.iter_mut().for_each(|substance| substance.table(table));

        let (mut judged, mut crashes) = (JudgedRow::default(), Vec::new());
        for row in 0..table.panels.first().map_or(0, |panel| panel.claims.len()) {
            let mut marks = Marks::default();
            for (panel, headings) in headings.iter().enumerate() {
                self.mark(scope, table, panel, headings, row, &mut judged, &mut marks);
            }
            self.count(&marks, 1);
            let has_run = !marks.ran.is_empty();
            self.totals.traps += u64::from(has_run && claims_trap(&table.panels[0].claims[row]));
            let crashed =
                marks.failures.iter().filter(|(likeness, _)| likeness.kind == Kind::Crash);
            crashes.extend(crashed.flat_map(|(likeness, _)| likeness.targets.iter()));
            self.keep_examples(scope, table, &headings, row, &marks);
            if let (&[(_, first), (_, second)], Rows::Operands(all)) =
                (&self.info.inputs[..], &table.rows)
            {
                let (a, b) =
                    (Value::new(first, all[2 * row]), Value::new(second, all[2 * row + 1]));
                self.map.get_or_insert_default().add(a, b, !marks.failures.is_empty());
            }
        }
        if self.groups.is_empty() && Some(self.totals.cases) == self.info.cases {
            self.map = None;
        }
        crashes
    }

    /// Targets prove the same cases over again, so a table counts its best one's.
    fn proofs(&mut self, table: &Table) {
        for ((arm, compiler), total) in &mut self.proofs {
            let own = table
                .proofs
                .iter()
                .filter(|proof| proof.arm == *arm && proof.compiler == *compiler);
            if let Some(best) = own.map(|proof| proof.count).max() {
                *total.get_or_insert(0) += best;
            }
        }
    }

    #[expect(clippy::too_many_arguments, reason = "the place of one case in a table")]
    fn mark<'a>(
        &mut self,
        scope: &Scope,
        table: &'a Table,
        place: usize,
        headings: &[Heading],
        row: usize,
        judged: &mut JudgedRow<'a>,
        marks: &mut Marks,
    ) {
        let panel = &table.panels[place];
        let claim = &panel.claims[row];
        let case = ClaimedRow { rows: &table.rows, row, claim };
        for (column, heading) in panel.columns.iter().zip(headings) {
            match &column.cells[row] {
                Cell::Ran(outcome) => {
                    marks.ran.insert(heading.target);
                    if let Outcome::Trap(_) = outcome {
                        marks.trapped.insert(heading.target);
                    }
                    column.variant.arm.into_iter().for_each(|arm| marks.arms[arm as usize] = true);
                }
                absent => {
                    marks.absent(absent, heading.target);
                    self.undecide(heading, &table.rows, row);
                }
            }
        }

        judged.judge(&self.info, panel, headings, &table.rows, row);
        for (&(column, outcome), &finding) in judged.given.iter().zip(&judged.findings) {
            let heading = &headings[column];
            match finding {
                Finding::Agrees => {}
                Finding::Known(entry, kind) => {
                    marks.known(entry, heading.target, place);
                    for later in
                        heading.entries_for(&self.info, &table.rows, row, outcome, kind).skip(1)
                    {
                        marks.shadow(later, heading.target);
                    }
                    if let Some(history) = &mut self.history {
                        history.is_known(&self.info, case);
                    }
                }
                Finding::Differs(kind) => {
                    match self.excuses(case, Some(&panel.columns[column].variant), outcome) {
                        true => marks.known(self.known.len() - 1, heading.target, place),
                        false => marks.failure(kind, place).targets.insert(heading.target),
                    }
                    self.undecide(heading, &table.rows, row);
                }
            }
        }
        if !marks.known.is_empty() {
            let alone = other_side::watch(&self.info, case, judged, headings, &mut self.known);
            alone.into_iter().for_each(|target| marks.skip(&lone_skip(), target));
        }
        if let Some((kind, computed)) =
            row::folder_fault(claim, &self.info.format).zip(claim.computed.as_ref())
            && !self.excuses(case, None, computed)
        {
            marks.failure(kind, place).folder = true;
        }

        let compared_before = std::mem::replace(&mut marks.compared, !judged.given.is_empty());
        if claim.computed.is_none()
            && claim.written.is_none()
            && judged.findings.iter().all(|&f| f == Finding::Agrees)
        {
            let ran: SmallVec<[_; 8]> =
                judged.given.iter().map(|&(column, _)| &headings[column]).collect();
            self.without_claim(scope, &ran, 1, marks);
        }
        // A panel without columns is there to compare its two claims.
        let claims_alone =
            panel.columns.is_empty() && claim.computed.is_some() && claim.written.is_some();
        marks.compared |= compared_before || claims_alone;
    }

    /// Whether the baseline has this failing outcome, which is the folder's if it has no variant.
    fn excuses(&mut self, case: ClaimedRow, variant: Option<&Variant>, outcome: &Outcome) -> bool {
        let history = self.history.as_mut();
        history.is_some_and(|history| history.excuses(&self.info, case, variant, outcome))
    }

    pub fn skips_by_reason(&self, scope: &Scope) -> BTreeMap<(SkipReason, Option<String>), u64> {
        let mut skips = BTreeMap::new();
        for ((skip, target), cases) in &self.skips {
            *skips
                .entry((skip.reason, target.map(|target| scope.targets[target].clone())))
                .or_default() += cases;
        }
        skips
    }

    fn undecide(&mut self, heading: &Heading, rows: &Rows, row: usize) {
        for &entry in &heading.known {
            if known::covers_case(&self.info.known[entry], &self.info, rows, row) {
                self.known[entry].targets[heading.target].undecided = true;
            }
        }
    }

    fn count(&mut self, marks: &Marks, cases: u64) {
        let mut add = |targets: Targets, field: fn(&mut Counts) -> &mut u64| {
            targets.iter().for_each(|target| *field(&mut self.targets[target]) += cases);
        };
        add(marks.ran, |counts| &mut counts.cases);
        add(marks.trapped, |counts| &mut counts.traps);
        add(marks.not_run, |counts| &mut counts.not_run);
        let failed = marks.failures.iter().map(|(likeness, _)| likeness.targets).collect();
        add(failed, |counts| &mut counts.failed);
        let known: Targets = marks.known.iter().map(|&(_, targets, _)| targets).collect();
        add(known.without(failed), |counts| &mut counts.known);
        let (outright, in_part) = marks.skipped();
        add(outright, |counts| &mut counts.skipped);
        add(in_part, |counts| &mut counts.partly_skipped);

        let so_many = |holds: bool| if holds { cases } else { 0 };
        self.totals.cases += cases;
        self.totals.failed += so_many(!marks.failures.is_empty());
        self.totals.known += so_many(marks.failures.is_empty() && !marks.known.is_empty());
        self.totals.skipped += so_many(!outright.is_empty());
        self.totals.partly_skipped += so_many(outright.is_empty() && !in_part.is_empty());
        self.totals.not_run += so_many(!marks.not_run.is_empty());
        self.compared += so_many(marks.compared);
        self.arms.iter_mut().zip(marks.arms).for_each(|(count, ran)| *count += so_many(ran));
        for (skip, target) in &marks.skips {
            *self.skips.entry((skip.clone(), Some(*target))).or_default() += cases;
        }
    }

    fn keep_examples(
        &mut self,
        scope: &Scope,
        table: &Table,
        headings: &[Vec<Heading>],
        row: usize,
        marks: &Marks,
    ) {
        let (info, index) = (&self.info, table.first + row as u64);
        let history = self.history.as_ref();
        let example = |panel: usize| {
            example(info, history, table, &table.panels[panel], &headings[panel], row)
        };
        let keep = |examples: &mut Vec<Example>, most: usize, panel| {
            let place = examples.partition_point(|kept| kept.index < index);
            if place < most {
                examples.insert(place, example(panel));
                examples.truncate(most);
            }
        };
        for &(likeness, panel) in &marks.failures {
            let group = self.groups.entry(likeness).or_default();
            group.cases += 1;
            group.split.add(&table.panels[panel], &headings[panel], row);
            keep(&mut group.examples, examples_kept(&info.format), panel);
        }
        for &(entry, target) in &marks.shadowed {
            let has_hit = |&(own, on, _): &(usize, Targets, _)| own == entry && on.contains(target);
            self.known[entry].targets[target].shadowed +=
                u64::from(!marks.known.iter().any(has_hit));
        }
        for &(entry, targets, panel) in &marks.known {
            let watch = &mut self.known[entry];
            watch.cases += 1;
            // The last watch of a run with a baseline has no entry.
            let listed = info.known.get(entry).filter(|_| scope.known == KnownPolicy::Apply);
            targets.iter().for_each(|on| watch.targets[on].hit(listed, info, &table.rows, row));
            if watch.example.as_ref().is_none_or(|kept| kept.index > index) {
                watch.example = Some(example(panel));
            }
        }
        if scope.detail == Detail::EveryTest && info.cases.is_none_or(|cases| cases <= FEW_CASES) {
            keep(&mut self.outcomes, FEW_CASES as usize, 0);
        }
    }
}

fn lone_skip() -> Arc<Skip> {
    Skip::new(SkipReason::NotCompared, "one outcome and no claim")
}

fn claims_trap(claim: &Claim) -> bool {
    matches!(
        (&claim.computed, &claim.written),
        (Some(Outcome::Trap(_)), _) | (None, Some(Expected::Is(Outcome::Trap(_))))
    )
}
