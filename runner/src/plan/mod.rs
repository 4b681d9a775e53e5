//! Chooses the cases that a run takes, and cuts them into batches of bounded size.
//!
//! The plan depends on the sets and the selection alone, never on `--jobs` or the machine.

mod clif;
mod shard;

pub use shard::Shard;

use crate::load::clif::Clif;
use crate::load::{Body, ExprTest, Part, ProgramTest, Set, Test, Tested, Way};
use crate::model::words::count;
use crate::model::{Arm, Error, Format, Result, TestInfo};
use shard::Dealer;
use std::ops::Range;
use std::sync::Arc;
use strum::VariantArray;

/// The work in one batch, in nodes of a tree that are compiled. That is a few tenths of a second
/// for each target, beside which starting an emulator is small.
const BATCH_COST: u64 = 1 << 15;

/// A batch holds many stretches, so that they can be compiled side by side.
const STRETCH_COST: u64 = BATCH_COST / 16;

/// The part of the sets that the user asked for.
#[derive(Clone, Debug)]
pub struct Selection {
    /// A test is taken if `set::test` contains one of these, or if there are none. One that
    /// starts with `=` is a whole name.
    pub filters: Vec<String>,
    pub arms: Vec<Arm>,
    pub shard: Option<Shard>,
}

impl Default for Selection {
    /// Everything.
    fn default() -> Self {
        Self { filters: Vec::new(), arms: Arm::VARIANTS.to_vec(), shard: None }
    }
}

pub struct Plan<'a> {
    /// The chosen tests. All else refers to them by their place here.
    pub tests: Vec<(&'a Set, &'a Test)>,
    pub batches: Vec<Batch>,
    /// What the selection has no way to check, a sentence each.
    pub not_checked: Vec<String>,
}

/// Cases that are built, run and judged together.
pub enum Batch {
    Expr(Vec<Stretch>),
    /// Whole tests, each with its place.
    Clif(Vec<(usize, Clif)>),
    /// A test, by its place, with all its lines.
    Program(usize, Arc<ProgramTest>),
    /// Tests of suites, each with its place. They have run, and have only to be judged.
    Tested(Vec<(usize, Arc<Tested>)>),
}

impl Batch {
    /// Each test in it, with its number of cases where that is known beforehand.
    pub fn cases(&self) -> Vec<(usize, u64)> {
        match self {
            Self::Clif(tests) => tests.iter().map(|(place, test)| (*place, test.cases())).collect(),
            Self::Program(..) => Vec::new(),
            Self::Tested(tests) => tests.iter().map(|&(place, _)| (place, 1)).collect(),
            Self::Expr(stretches) => {
                stretches.iter().map(|stretch| (stretch.test, stretch.rows())).collect()
            }
        }
    }
}

/// Consecutive cases of one expression test.
pub struct Stretch {
    pub test: usize,
    pub body: Arc<ExprTest>,
    pub cases: Range<u64>,
    /// The part of the test that they lie in.
    pub part: Part,
}

impl Stretch {
    pub fn rows(&self) -> u64 {
        self.cases.end - self.cases.start
    }
}

impl Selection {
    pub fn takes(&self, test: &TestInfo) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| test.matches(filter))
    }

    /// Refuses a filter that takes none of `tests`, even beside others that do: it is mistyped or
    /// out of date, and what it was meant to take would go unchecked.
    pub fn refuse_idle_filters<'a>(
        &self,
        tests: impl Iterator<Item = &'a TestInfo> + Clone,
    ) -> Result<()> {
        let is_idle = |filter: &&String| !tests.clone().any(|test| test.matches(filter));
        let Some(filter) = self.filters.iter().find(is_idle) else { return Ok(()) };
        let names = match tests.clone().any(|test| test.format == Format::Suite) {
            true => "a run with --verbose shows the names, and a subtest is named with its parent",
            false => "`runner list` shows the names",
        };
        let near = crate::lang::suggest(filter, tests.map(|test| test.name.as_str()));
        let advice = near.map_or(names.to_owned(), |name| format!("did you mean `{name}`?"));
        Err(Error::new(format!("nothing selected: no test matches --filter `{filter}`; {advice}")))
    }

    /// The tests that the filters take. That there are none is an error.
    pub fn tests<'a>(&self, sets: &'a [Set]) -> Result<Vec<(&'a Set, &'a Test)>> {
        let all = sets.iter().flat_map(|set| set.tests.iter().map(move |test| (set, test)));
        self.refuse_idle_filters(all.clone().map(|(_, test)| &*test.info))?;
        let takes = |test: &Test| match &test.body {
            // A suite has made its own choice, which takes in a build that failed.
            Body::Tested(tested) => !tested.showings.is_empty(),
            _ => self.takes(&test.info),
        };
        let tests: Vec<_> = all.filter(|(_, test)| takes(test)).collect();
        // A shard may have none of a suite's tests.
        if tests.is_empty() && sets.iter().all(|set| set.tests.is_empty()) {
            return Err(Error::new("nothing selected: the sets hold no test"));
        }
        Ok(tests)
    }
}

pub fn plan<'a>(sets: &'a [Set], selection: &Selection) -> Result<Plan<'a>> {
    let tests = selection.tests(sets)?;
    let mut dealer = Dealer::new(selection.shard);
    let mut batches = Batches::default();
    let (mut functions, mut tested) = (Vec::new(), Vec::new());
    let (mut sweeps, mut left_out) = (0, 0);
    for (place, (_, test)) in tests.iter().enumerate() {
        match &test.body {
            Body::Clif(body) => {
                functions.extend(dealer.takes_next().then(|| (place, body.clone())))
            }
            Body::Program(body) => {
                batches
                    .full
                    .extend(dealer.takes_next().then(|| Batch::Program(place, body.clone())));
            }
            Body::Suite(_) => unreachable!("suites run before the plan is made"),
            Body::Tested(body) => tested.push((place, body.clone())),
            Body::Expr(body) => {
                let parts = body.cases.parts();
                let costs: Vec<_> =
                    parts.iter().map(|part| Cost::of(body, part.way, &selection.arms)).collect();
                sweeps += u64::from(test.has_sweep());
                left_out += u64::from(costs.iter().any(Option::is_none));
                for (part, cost) in parts.into_iter().zip(costs) {
                    let Some(cost) = cost else { continue };
                    for cases in dealer.deal(part.range.clone(), cost.most_rows(), part.way) {
                        let stretch =
                            Stretch { test: place, body: body.clone(), cases, part: part.clone() };
                        batches.add(cost.of_rows(stretch.rows()), stretch);
                    }
                }
            }
        }
    }

    let mut not_checked = Vec::new();
    if sweeps > 0 && selection.arms.iter().any(|&arm| arm != Arm::Runtime) {
        not_checked.push(format!(
            "the literal, call and mixed arms of sweeps ({}): they compile each case apart",
            count(sweeps, "test")
        ));
    }
    if left_out > 0 {
        not_checked.push(format!(
            "cases that none of the chosen arms applies to ({})",
            count(left_out, "test")
        ));
    }
    let mut batches = batches.finish();
    batches.extend(clif::batches(functions));
    batches.extend((!tested.is_empty()).then_some(Batch::Tested(tested)));
    if batches.is_empty() && left_out > 0 {
        return Err(Error::new("nothing selected: none of the chosen arms applies to these tests"));
    }
    Ok(Plan { tests, batches, not_checked })
}

/// An estimate of the work for some cases, in the unit of [`BATCH_COST`].
#[derive(Clone, Copy)]
struct Cost {
    /// Compiling the expression once.
    fixed: u64,
    /// So much more for every `rows` cases.
    each: u64,
    rows: u64,
    limit: u64,
}

impl Cost {
    /// `None` if no chosen arm runs such cases.
    fn of(test: &ExprTest, way: Way, arms: &[Arm]) -> Option<Self> {
        let inputs = test.program.inputs().len();
        let runs =
            |arm: &&Arm| arm.applies_to(inputs) && (way == Way::Listed || **arm == Arm::Runtime);
        let last = *arms.iter().filter(runs).max()?;
        let weight = test.program.weight();
        let copies = test.flags.len() as u64;
        let (each, rows, limit) = match way {
            Way::Listed if last == Arm::Runtime => (1, 2, STRETCH_COST),
            Way::Listed => (weight, 1, STRETCH_COST),
            // Its operands are held in memory, so 2^18 cases fill a batch.
            Way::Drawn => (1, 8, BATCH_COST),
            Way::Counted => (weight, 1 << 11, BATCH_COST),
        };
        Some(Self { fixed: weight * copies, each: each * copies, rows, limit })
    }

    fn of_rows(self, rows: u64) -> u64 {
        self.fixed + (rows * self.each).div_ceil(self.rows)
    }

    fn most_rows(self) -> u64 {
        // A large program gets enough cases to outweigh compiling its functions again.
        (self.limit.max(self.fixed * 16) * self.rows / self.each).max(1)
    }
}

#[derive(Default)]
struct Batches {
    full: Vec<Batch>,
    open: Vec<Stretch>,
    cost: u64,
}

impl Batches {
    fn add(&mut self, cost: u64, stretch: Stretch) {
        if self.cost + cost > BATCH_COST {
            self.close();
        }
        self.cost += cost;
        self.open.push(stretch);
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.full.push(Batch::Expr(std::mem::take(&mut self.open)));
        }
        self.cost = 0;
    }

    fn finish(mut self) -> Vec<Batch> {
        self.close();
        self.full
    }
}
