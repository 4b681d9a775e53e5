//! What must hold of the judge for any tables at all, tried on seeded random runs.

use crate::report_fixture::{passing, variants};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use runner::judge::{Context, Demands, Detail, Judge, KnownPolicy, LoneOutcomes, Scope, TestId};
use runner::lang::Type;
use runner::model::*;
use std::sync::Arc;

const TARGETS: [&str; 4] = ["x86_64", "aarch64", "riscv64", "s390x"];
const TESTS: usize = 3;

/// Tables, each with the place of its test.
type Tables = Vec<(usize, Table)>;

fn outcome(random: &mut ChaCha8Rng) -> Outcome {
    match random.random_range(0..6) {
        0 => Outcome::trap(TrapReason::Overflow),
        _ => Outcome::value(random.random_range(0..4)),
    }
}

/// One of every way to be other than `right`.
fn wrong_cells(right: &Outcome) -> Vec<Cell> {
    let text = || Arc::from("text");
    let outcomes = [
        Outcome::value(0),
        Outcome::value(1),
        Outcome::trap(TrapReason::Overflow),
        Outcome::trap(TrapReason::Bounds),
        Outcome::Crash(text()),
        Outcome::Timeout,
        Outcome::Compile(text()),
        Outcome::Nondeterministic(text()),
        Outcome::StateDependent(text()),
    ];
    outcomes.into_iter().filter(|it| it != right).map(Cell::Ran).chain([Cell::NotRun]).collect()
}

/// Every variant gives the same, with claims of every sort and with none.
fn agreeing(random: &mut ChaCha8Rng) -> Tables {
    let mut tables = Vec::new();
    for test in 0..TESTS {
        let mut first = 0;
        for _ in 0..random.random_range(1..4) {
            let rows = random.random_range(1..4);
            let outcomes = Vec::from_iter((0..rows).map(|_| outcome(random)));
            let claim = |outcome: &Outcome| Claim {
                computed: random.random_bool(0.5).then(|| outcome.clone()),
                written: random.random_bool(0.3).then(|| Expected::Is(outcome.clone())),
                sees_made_nan: false,
            };
            let claims = outcomes.iter().map(claim).collect();
            let cells = Vec::from_iter(outcomes.into_iter().map(Cell::Ran));
            let ways = TARGETS.iter().flat_map(|target| variants(target).into_iter().take(2));
            let columns = ways.map(|variant| Column { variant, cells: cells.clone() }).collect();
            let operands = Rows::Operands((first..first + rows).map(u128::from).collect());
            let panels = vec![Panel { claims, columns }];
            tables.push((test, Table { first, rows: operands, panels, proofs: Vec::new() }));
            first += rows;
        }
    }
    tables
}

fn with_faults(random: &mut ChaCha8Rng) -> Tables {
    let mut tables = agreeing(random);
    let columns = tables.iter_mut().flat_map(|(_, table)| &mut table.panels[0].columns);
    for cell in columns.flat_map(|column| &mut column.cells) {
        if random.random_bool(0.03) {
            let mut wrong = wrong_cells(&Outcome::value(9));
            *cell = wrong.swap_remove(random.random_range(0..wrong.len()));
        }
    }
    tables
}

/// `planned` is what the run set out to judge, and `tables` what came.
fn verdict(planned: &Tables, tables: &[(usize, Table)]) -> Verdict {
    let scope = Scope {
        targets: TARGETS.map(String::from).into(),
        arms: vec![Arm::Runtime],
        opts: vec![Opt::None, Opt::Speed],
        known: KnownPolicy::Apply,
        lone_outcomes: LoneOutcomes::Skip,
        detail: Detail::EveryTest,
        baseline: None,
    };
    let info = |test: usize| {
        let info = TestInfo::clone(&passing(&test.to_string()).info);
        Arc::new(TestInfo { inputs: vec![("a".into(), Type::U8)], cases: None, ..info })
    };
    let judge = Judge::new(scope, (0..TESTS).map(info)).unwrap();
    planned.iter().for_each(|(test, table)| judge.expect(TestId(*test), table.cases()));
    tables.iter().for_each(|(test, table)| drop(judge.table(TestId(*test), table)));
    judge.verdict(Context {
        demands: &Demands::default(),
        tools: Vec::new(),
        processes: &|_| 1,
        stops: Vec::new(),
        rerun: &|_| String::new(),
        not_checked: Vec::new(),
        notes: Vec::new(),
        functions_checked: 0,
        elapsed: Default::default(),
    })
}

fn seeds(count: u64) -> impl Iterator<Item = ChaCha8Rng> {
    (0..count).map(ChaCha8Rng::seed_from_u64)
}

#[test]
fn the_order_of_tables_changes_nothing_in_a_verdict() {
    for mut random in seeds(100) {
        let tables = with_faults(&mut random);
        let mut shuffled = tables.clone();
        shuffled.shuffle(&mut random);
        let [a, b] = [&tables, &shuffled].map(|order| format!("{:?}", verdict(&tables, order)));
        assert_eq!(a, b);
    }
}

#[test]
fn the_order_of_variants_changes_no_status_count_or_group() {
    let gist = |verdict: Verdict| {
        let failures = verdict.tests.iter().flat_map(|test| &test.failures);
        let mut failures =
            Vec::from_iter(failures.map(|it| (it.kind, &it.targets, &it.groups, it.cases)));
        failures.sort();
        format!("{:?}", (verdict.status(), verdict.totals, &verdict.targets, failures))
    };
    for mut random in seeds(100) {
        let tables = with_faults(&mut random);
        let mut shuffled = tables.clone();
        shuffled.iter_mut().for_each(|(_, table)| table.panels[0].columns.shuffle(&mut random));
        assert_eq!(gist(verdict(&tables, &tables)), gist(verdict(&tables, &shuffled)));
    }
}

#[test]
fn a_passing_run_never_passes_with_any_one_cell_altered_or_lost() {
    for mut random in seeds(3) {
        let tables = agreeing(&mut random);
        assert_eq!(verdict(&tables, &tables).status(), Status::Pass);
        for (place, (_, table)) in tables.iter().enumerate() {
            for (column, Column { cells, .. }) in table.panels[0].columns.iter().enumerate() {
                for (row, cell) in cells.iter().enumerate() {
                    let Cell::Ran(right) = cell else { unreachable!() };
                    for wrong in wrong_cells(right) {
                        let is_lost = wrong == Cell::NotRun;
                        let mut altered = tables.clone();
                        altered[place].1.panels[0].columns[column].cells[row] = wrong;
                        let wanted = if is_lost { Status::NoVerdict } else { Status::Fail };
                        assert_eq!(verdict(&tables, &altered).status(), wanted, "{altered:?}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_passing_run_never_passes_with_any_one_table_lost() {
    for mut random in seeds(20) {
        let tables = agreeing(&mut random);
        for lost in 0..tables.len() {
            let rest = [&tables[..lost], &tables[lost + 1..]].concat();
            assert_eq!(verdict(&tables, &rest).status(), Status::NoVerdict);
        }
    }
}

#[test]
fn merged_verdicts_have_the_worse_status_and_the_sum_of_the_counts_in_either_order() {
    let mut parts = Vec::from_iter(seeds(8).enumerate().map(|(number, mut random)| {
        let tables = if number < 4 { agreeing(&mut random) } else { with_faults(&mut random) };
        verdict(&tables, &tables[number % 2..])
    }));
    parts[2].tests[0].doubts.push(Doubt { targets: Vec::new(), why: "why".into() });
    parts[4].targets.reverse();
    parts[4].tests.iter_mut().for_each(|test| test.targets.reverse());
    for (a, b) in parts.iter().flat_map(|a| parts.iter().map(move |b| (a, b))) {
        let mut whole = Verdict::default();
        [a, b].into_iter().for_each(|part| whole.absorb(part.clone()));
        assert_eq!(whole.status(), a.status().max(b.status()));
        assert_eq!((whole.totals, whole.targets.len()), (a.totals + b.totals, TARGETS.len()));
        for (place, target) in whole.targets.iter().enumerate() {
            let each = whole.tests.iter().map(|test| test.targets[place]);
            assert_eq!(target.counts, each.fold(Counts::default(), |sum, own| sum + own));
        }
    }
}
