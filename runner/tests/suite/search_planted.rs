//! The searches find, shrink and sort faults that are planted in the code that Cranelift is given.

use crate::support::Scratch;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    Function, Inst, InstBuilder, InstructionData, MemFlagsData, Opcode, StackSlotData,
    StackSlotKind, TrapCode, types,
};
use cranelift_codegen::loop_analysis::LoopAnalysis;
use runner::clif::Isa;
use runner::engine::cranelift::Tamper;
use runner::engine::cranelift::codegen::Object;
use runner::generate::grammar::Grammar;
use runner::judge::KnownPolicy;
use runner::load::clif::instructions;
use runner::load::{self, Set};
use runner::matrix::{self, Feedback, Settings};
use runner::model::{Arm, Kind, Opt, Status, Verdict};
use runner::process::{Bounds, Monitor};
use runner::search::{self, Class, Fuzz, Lang, Lapse, Search, Summary, Suspect};
use runner::target;
use std::env::consts::ARCH;
use std::path::Path;
use std::sync::Arc;

struct Planted(fn(&mut Function));

impl Tamper for Planted {
    fn lowered(&self, function: &mut Function) {
        self.0(function);
    }
}

pub fn all(function: &Function, opcode: Opcode) -> Vec<Inst> {
    instructions(function).filter(|&inst| function.dfg.insts[inst].opcode() == opcode).collect()
}

/// A loop `while i < n` runs once where `n` is 0.
fn loops_run_at_least_once(function: &mut Function) {
    let graph = ControlFlowGraph::with_function(function);
    let mut loops = LoopAnalysis::new();
    loops.compute(function, &graph, &DominatorTree::with_function(function, &graph));
    for inst in all(function, Opcode::Icmp) {
        if loops.is_loop_header(function.layout.inst_block(inst).unwrap()).is_some() {
            let bound = function.dfg.inst_args(inst)[1];
            let mut cursor = FuncCursor::new(function).at_inst(inst);
            let one = cursor.ins().iconst(types::I32, 1);
            function.dfg.inst_args_mut(inst)[1] = cursor.ins().umax(bound, one);
        }
    }
}

/// Swapping the bytes of a product reverses its bits instead.
fn products_are_swapped_wrongly(function: &mut Function) {
    let products = all(function, Opcode::Imul);
    for inst in all(function, Opcode::Bswap) {
        let operand = function.dfg.resolve_aliases(function.dfg.inst_args(inst)[0]);
        if function.dfg.value_def(operand).inst().is_some_and(|it| products.contains(&it))
            && let InstructionData::Unary { opcode, .. } = &mut function.dfg.insts[inst]
        {
            *opcode = Opcode::Bitrev;
        }
    }
}

fn ones_are_counted_as_zeros(function: &mut Function) {
    counts_trailing_zeros(function, Opcode::Popcnt);
}

fn counts_trailing_zeros(function: &mut Function, instead_of: Opcode) {
    for inst in all(function, instead_of) {
        if let InstructionData::Unary { opcode, .. } = &mut function.dfg.insts[inst] {
            *opcode = Opcode::Ctz;
        }
    }
}

/// Code that divides leaves a mark far down the stack, and code that rotates traps if it is there.
fn division_spoils_later_rotations(function: &mut Function) {
    let (divides, rotates) = (all(function, Opcode::Udiv), all(function, Opcode::Rotl));
    if divides.is_empty() == rotates.is_empty() {
        return;
    }
    let slot =
        function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
    let mut cursor = FuncCursor::new(function).at_inst([&divides[..], &rotates].concat()[0]);
    let [page, mark] = [-0x1_0000, 0x5eed_5eed].map(|it| cursor.ins().iconst(types::I64, it));
    let here = cursor.ins().stack_addr(types::I64, slot, 0);
    let address = cursor.ins().band(here, page);
    if rotates.is_empty() {
        cursor.ins().store(MemFlagsData::new(), mark, address, -0x1000);
    } else {
        let left = cursor.ins().load(types::I64, MemFlagsData::new(), address, -0x1000);
        let marked = cursor.ins().icmp(IntCC::Equal, left, mark);
        cursor.ins().trapnz(marked, TrapCode::HEAP_OUT_OF_BOUNDS);
    }
}

pub fn planted(fault: fn(&mut Function)) -> Settings {
    let mut settings = Settings::new(target::select(&[ARCH.to_owned()]).unwrap());
    settings.selection.arms = vec![Arm::Runtime];
    Settings { opts: vec![Opt::None], tamper: Arc::new(Planted(fault)), ..settings }
}

pub fn search(scratch: &Scratch, count: Option<u64>) -> Search {
    let (out, bounds) = (scratch.path("out"), Bounds::default());
    Search { count, time: None, out, pinned: Vec::new(), bounds, feedback: Feedback::Silent }
}

fn replay(file: &Path, settings: &Settings) -> Verdict {
    let (sets, monitor) = (load::sets(&[file.into()]).unwrap(), Monitor::new(Bounds::default()));
    matrix::run(&sets, settings, &monitor.unwrap(), Feedback::Silent).unwrap()
}

/// The finding fails with the fault, and passes without it.
pub fn assert_replays(file: &Path, settings: &Settings) {
    assert_eq!(replay(file, settings).status(), Status::Fail);
    assert_eq!(replay(file, &planted(|_| {})).status(), Status::Pass);
}

fn set(text: &str) -> Set {
    load::set_from_text("given", text).unwrap()
}

#[test]
fn enumerate_catches_a_loop_that_should_not_run_and_shows_the_smallest_program() {
    let (scratch, settings) = (Scratch::new(), planted(loops_run_at_least_once));
    let (summary, formula) =
        search::enumerate(&[Grammar::Control], 2, &search(&scratch, None), &settings).unwrap();
    assert_eq!(
        (summary.verdict.status(), summary.census.programs, formula),
        (Status::Fail, 141, 141)
    );

    let wrong = &summary.census.lapses[&Lapse::WrongValue];
    assert_eq!(wrong.smallest.code.matches("while").count(), 1, "{}", wrong.smallest.code);
    assert!(!wrong.smallest.code.contains("if"));
    let shown = |it: &String| {
        it.contains("gave a wrong value") && it.contains("while i < n") && it.contains("n = 0")
    };
    assert!(summary.verdict.notes.iter().any(shown), "{:?}", summary.verdict.notes);
    // `x - y` overflows where the extra round has raised `y`.
    assert!(summary.census.lapses[&Lapse::TrapForValue].smallest.code.contains("x - y"));
    assert!(summary.findings.iter().all(|finding| finding.code().contains("while")));
    assert_replays(&summary.findings[0].file, &settings);
}

#[test]
fn a_case_that_fails_only_in_its_batch_is_state_dependent_and_its_batch_is_kept() {
    let (scratch, settings) = (Scratch::new(), planted(division_spoils_later_rotations));
    let (summary, _) =
        search::enumerate(&[Grammar::Chains], 1, &search(&scratch, None), &settings).unwrap();
    let [finding] = &summary.findings[..] else { panic!("{:#?}", summary.findings) };
    assert_eq!((finding.class(), finding.blame.suspect), (Class::Unstable, Suspect::State));
    assert_eq!(summary.verdict.tests[0].failures[0].kind, Kind::StateDependent);
    let kept = std::fs::read_to_string(&finding.file).unwrap();
    assert!(kept.contains(" / ") && kept.matches("- name:").count() < 8, "{kept}");
    assert_replays(&finding.file, &settings);

    let batch = load::sets(std::slice::from_ref(&finding.file)).unwrap().remove(0);
    let again =
        search::minimize(&batch, &scratch.path("again"), &settings, Bounds::default()).unwrap();
    assert_eq!(again.verdict.tests[0].failures[0].kind, Kind::StateDependent);
    assert_eq!(std::fs::read_to_string(&again.findings[0].file).unwrap(), kept);
}

#[test]
fn a_fault_in_a_large_program_shrinks_to_its_core() {
    let filler = |n: u64| {
        format!(
            "x = x.rotate_left({n}) ^ t[(x & 3) as usize]; if x & {n} == 1 {{ y = y.wrapping_add(x); }}"
        )
    };
    let [before, after] = [1..20, 20..40].map(|range| Vec::from_iter(range.map(filler)).join(" "));
    let text = format!(
        "tests:
  - name: large
    inputs: {{a: u64, b: u64}}
    cases: ['0x1234567, 77']
    expr: |
      fn mix(p: u64, q: u64) -> u64 {{ if q == 3 {{ return 9; }} let r = p.wrapping_mul(q | 1); r.swap_bytes() ^ q }}
      let t = [a, b, 5, 9]; let mut x = a; let mut y = b; {before}
      let mut i = 0u8; while i < 3 {{ i += 1; x = mix(x, y); }}
      {after} x ^ y"
    );
    let (scratch, settings) = (Scratch::new(), planted(products_are_swapped_wrongly));
    let shrunk =
        search::minimize(&set(&text), &scratch.path("out"), &settings, Bounds::default()).unwrap();
    let [finding] = &shrunk.findings[..] else { panic!("{:#?}", shrunk.findings) };
    assert!(finding.instructions[0] > 400, "{:?}", finding.instructions);
    assert_eq!(finding.signature, "|a: u16, b: u16| a.wrapping_mul(b).swap_bytes()");
    assert_replays(&finding.file, &settings);
}

fn fuzz_counts(search: &Search, settings: &Settings) -> Summary {
    let fuzz =
        Fuzz { lang: Lang::Expr, seed: 3, ops: vec!["count_ones".to_owned()], aim: Vec::new() };
    search::fuzz(&fuzz, search, settings).unwrap()
}

#[test]
fn one_cause_gives_one_finding_and_only_a_matching_pin_makes_it_known() {
    let (scratch, settings) = (Scratch::new(), planted(ones_are_counted_as_zeros));
    let mut search = search(&scratch, Some(20));
    let pin = |expr: &str, got: &str| {
        set(&format!(
            "tests: [{{name: pin, inputs: {{x: u32}}, expr: '{expr}', cases: ['6'], \
             known: [{{targets: [{ARCH}], got: {got}, why: planted}}]}}]"
        ))
    };
    // The first pins a result that does not occur, and the second a program that does not fail.
    search.pinned = vec![pin("x.count_ones()", "7"), pin("x.trailing_zeros()", "2")];
    let new = fuzz_counts(&search, &settings);
    let [finding] = &new.findings[..] else { panic!("{:#?}", new.findings) };
    assert_eq!(
        (&*finding.signature, new.verdict.status()),
        ("|a: u8| a.count_ones()", Status::Fail)
    );
    assert!(finding.programs > 8 && new.known.is_empty(), "{finding:?}");

    search.pinned = vec![pin("x.count_ones() + 10", "11")];
    search.out = scratch.path("unused");
    let known = fuzz_counts(&search, &settings);
    assert_eq!((known.verdict.status(), known.findings.len()), (Status::Pass, 0));
    assert_eq!(known.known, [("given::pin".to_owned(), finding.programs)]);
    assert_eq!(
        (known.verdict.totals.known, known.verdict.totals.failed),
        (new.verdict.totals.failed, 0)
    );
    assert!(!search.out.exists());

    let ignored = fuzz_counts(&search, &Settings { known: KnownPolicy::Ignore, ..settings });
    assert_eq!((ignored.verdict.status(), ignored.findings.len()), (Status::Fail, 1));
}

#[test]
fn any_number_of_jobs_gives_the_same_findings_and_counts() {
    let settings = planted(|function| counts_trailing_zeros(function, Opcode::Clz));
    let run = |jobs| {
        let scratch = Scratch::new();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build().unwrap();
        let search =
            || search::enumerate(&[Grammar::Chains], 2, &search(&scratch, Some(2100)), &settings);
        let summary = pool.install(search).unwrap().0;
        let text = |it: &search::Finding| (std::fs::read_to_string(&it.file).unwrap(), it.programs);
        (
            Vec::from_iter(summary.findings.iter().map(text)),
            summary.verdict.totals,
            summary.unshrunk,
        )
    };
    let alone = run(1);
    assert!(alone.0[0].1 > 24, "every round meets the fault: {alone:?}");
    assert_eq!(alone, run(3));
}

/// aarch64's 32-bit `rbit` becomes `rev16`.
struct Miscoded;

impl Tamper for Miscoded {
    fn emitted(&self, isa: Isa, object: &mut Object) {
        for word in object.all_code_mut().as_chunks_mut::<4>().0 {
            if isa == Isa::Aarch64 && u32::from_le_bytes(*word) & 0xffff_fc00 == 0x5ac0_0000 {
                word[1] |= 4;
            }
        }
    }
}

#[test]
fn the_evidence_points_to_the_backend_that_is_wrong() {
    let scratch = Scratch::new();
    let targets = target::select(&["x86_64,aarch64".to_owned()]).unwrap();
    let settings = Settings { targets, tamper: Arc::new(Miscoded), ..planted(|_| {}) };
    let given =
        set("tests: [{name: t, inputs: {a: u32}, expr: (a ^ 5).reverse_bits() / 3, cases: ['9']}]");
    let shrunk =
        search::minimize(&given, &scratch.path("out"), &settings, Bounds::default()).unwrap();
    let finding = &shrunk.findings[0];
    assert_eq!(
        (&finding.symptom.targets[..], finding.blame.suspect),
        (&["aarch64".to_owned()][..], Suspect::Backend)
    );
    assert_eq!(finding.code(), "a.reverse_bits()");
}
