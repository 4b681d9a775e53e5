//! What a search makes of its failures: a pin hides no other fault, and none holds the search up.

use crate::search_planted::{all, planted, search};
use crate::support::Scratch;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, TrapCode, types};
use runner::matrix::Settings;
use runner::model::Kind;
use runner::search::{self, Class, Finding, Fuzz, Lang, Search, Summary};
use runner::{load, target};
use std::time::Duration;

/// Searches on one target with a fault planted, and with only the built-in pin of this name.
fn fuzz(target: &str, op: &str, fault: fn(&mut Function), pin: &str) -> Summary {
    let (scratch, mut pinned) = (Scratch::new(), load::pinned_faults().unwrap());
    pinned.iter_mut().for_each(|set| set.tests.retain(|test| test.info.name == pin));
    let targets = target::select(&[target.to_owned()]).unwrap();
    let fuzz = Fuzz { lang: Lang::Clif, seed: 1, ops: vec![op.to_owned()], aim: Vec::new() };
    let search = Search { pinned, ..search(&scratch, Some(96)) };
    search::fuzz(&fuzz, &search, &Settings { targets, ..planted(fault) }).unwrap()
}

/// After each `fence` comes a mask on which riscv64 panics.
fn fences_panic(function: &mut Function) {
    for inst in all(function, Opcode::Fence) {
        let mut at = FuncCursor::new(function).after_inst(inst);
        let zero = at.ins().iconst(types::I64, 0);
        let same = at.ins().icmp(IntCC::Equal, zero, zero);
        let wide = at.ins().uextend(types::I128, same);
        let mask = at.ins().bmask(types::I8, wide);
        at.ins().trapz(mask, TrapCode::INTEGER_OVERFLOW);
    }
}

#[test]
fn a_panic_on_the_line_of_a_pinned_one_is_new_if_another_instruction_leads_there() {
    let summary = fuzz("riscv64", "fence", fences_panic, "mask_of_a_widened_comparison");
    let is_planted =
        |it: &Finding| it.class() == Class::Panic && it.signature.starts_with("isle.rs");
    assert!(summary.findings.iter().any(is_planted), "{:?}", summary.findings);
    assert_eq!(summary.known, []);
}

/// Each `ireduce` to a byte gives ones.
fn bytes_are_all_ones(function: &mut Function) {
    for inst in all(function, Opcode::Ireduce) {
        if function.dfg.ctrl_typevar(inst) == types::I8 {
            function.replace(inst).iconst(types::I8, 0xff);
        }
    }
}

#[test]
fn a_pin_that_shrinks_to_a_new_fault_does_not_take_it_over() {
    let fault = |function: &mut Function| {
        // The pin as it is written still gives what it should.
        if all(function, Opcode::AtomicRmw).is_empty() {
            bytes_are_all_ones(function)
        }
    };
    let summary = fuzz("aarch64", "ireduce", fault, "narrow_atomic_maximum");
    assert!(summary.findings.iter().any(|it| it.signature == "ireduce []"), "{:?}", summary.known);
}

/// A call gives its first result in place of its third.
fn third_floats_are_lost(function: &mut Function) {
    for call in all(function, Opcode::Call) {
        let [first, _, third] = *function.dfg.inst_results(call) else { continue };
        for exit in all(function, Opcode::Return) {
            let results = function.dfg.inst_args_mut(exit).iter_mut();
            results.filter(|it| **it == third).for_each(|it| *it = first);
        }
    }
}

#[test]
fn a_float_result_on_the_stack_that_is_wrong_in_its_own_bits_is_not_the_pinned_one() {
    let scratch = Scratch::new();
    let text = "test run
        function %three(f32, f32) -> f32, f32, f32 {
        block0(v0: f32, v1: f32):
            return v0, v0, v1
        }
        function %f(f32, f32) -> f32 {
            fn0 = %three(f32, f32) -> f32, f32, f32
        block0(v0: f32, v1: f32):
            v2, v3, v4 = call fn0(v0, v1)
            return v4
        }
        ; run: %f(0.0, 0x1.0) == 0x1.0
        ";
    let sets = load::sets(&[scratch.write("f.clif", text).path("f.clif")]).unwrap();
    let targets = target::select(&["riscv64".to_owned()]).unwrap();
    let settings = Settings { targets, ..planted(third_floats_are_lost) };
    let shrunk = search::minimize(&sets[0], &scratch.path("out"), &settings, Default::default());
    assert_eq!(shrunk.unwrap().findings[0].signature, "call [float]");
}

#[test]
fn a_finding_does_not_fail_on_the_targets_that_cannot_compile_it() {
    let scratch = Scratch::new();
    let text = "test run
        set enable_llvm_abi_extensions
        target x86_64 has_cmpxchg16b
        function %f(i128) -> i128 {
            ss0 = explicit_slot 16, align = 16
        block0(v0: i128):
            v1 = stack_addr.i64 ss0
            store little v0, v1
            v2 = atomic_cas big v1, v0, v0
            return v2
        }
        ; run: %f(1) == 0x0100_0000_0000_0000_0000_0000_0000_0000
        ";
    scratch.write("swap.clif", text);
    scratch.run("minimize swap.clif --json out.json").exits(1).omits("does not compile");
    let file = &scratch.json("out.json")["findings"][0]["file"];
    scratch.run(&format!("matrix {file}")).exits(1).omits("does not compile");
}

/// No case that counts ones comes to an end.
fn counts_never_end(function: &mut Function) {
    for inst in all(function, Opcode::Popcnt) {
        let (rest, circle) = (function.dfg.make_block(), function.dfg.make_block());
        let block = function.layout.inst_block(inst).unwrap();
        function.layout.split_block(rest, inst);
        function.layout.append_block(circle);
        for from in [block, circle] {
            FuncCursor::new(function).at_bottom(from).ins().jump(circle, &[]);
        }
    }
}

#[test]
fn programs_that_all_loop_for_ever_are_given_up_when_the_time_is_over() {
    let scratch = Scratch::new();
    let fuzz = Fuzz { lang: Lang::Clif, seed: 1, ops: vec!["popcnt".to_owned()], aim: Vec::new() };
    let mut search = Search { time: Some(Duration::from_secs(5)), ..search(&scratch, None) };
    search.bounds.timeout = Duration::from_millis(500);
    let summary = search::fuzz(&fuzz, &search, &planted(counts_never_end)).unwrap();
    assert_eq!(summary.findings[0].symptom.kind, Kind::Timeout);
    assert!(summary.verdict.totals.not_run > 0);
}
