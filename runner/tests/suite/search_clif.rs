//! `fuzz --lang clif`, and `minimize` on `.clif` files.

use crate::search_planted::{all, assert_replays, planted, search};
use crate::support::{Scratch, project};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Endianness, Function, InstBuilder, Opcode, TrapCode, types};
use runner::engine::cranelift::codegen::Codegen;
use runner::generate::clif::evaluate::{Doubt, evaluate};
use runner::generate::clif::{Generator, Program, opcodes};
use runner::load;
use runner::matrix::Settings;
use runner::model::{Flag, Kind, Opt, Outcome, TrapReason};
use runner::process::Bounds;
use runner::search::{self, Class, Finding, Fuzz, Lang, Search};
use runner::target;
use std::env::consts::ARCH;

/// What the function of this signature and body gives for 1, on targets of both byte orders.
fn meaning(signature: &str, body: &str) -> Result<Outcome, Doubt> {
    let body = body.replace("; ", "\n");
    let text =
        format!("function %f{signature} {{\nss0 = explicit_slot 16\nblock0(v0: i32):\n{body}\n}}");
    let functions = cranelift_reader::parse_functions(&text).unwrap();
    evaluate(&functions, &[1], &[Endianness::Little, Endianness::Big])
}

#[test]
fn a_case_without_one_result_has_no_claim() {
    let nan = "v1 = f32const 0.0; v2 = fdiv v1, v1";
    let quad = |opcode: &str| {
        let operands = "v1 = fcvt_from_sint.f128 v0; v2 = f128const 0x3.0";
        format!("{operands}; v3 = {opcode} v1, v2; v4 = fcvt_to_sint.i32 v3; return v4")
    };
    let slot = "v1 = stack_addr.i64 ss0";
    for (body, expected) in [
        (format!("{nan}; v3 = bitcast.i32 v2; return v3"), Err(Doubt::Unspecified)),
        (
            format!("{nan}; v3 = fcopysign v1, v2; v4 = bitcast.i32 v3; return v4"),
            Err(Doubt::Unspecified),
        ),
        (
            format!("{nan}; v3 = fcmp ne v2, v2; v4 = uextend.i32 v3; return v4"),
            Ok(Outcome::value(1)),
        ),
        (
            format!("{nan}; v3 = fcvt_to_sint.i32 v2; return v3"),
            Ok(Outcome::trap(TrapReason::Conversion)),
        ),
        (format!("{slot}; v2 = ireduce.i32 v1; return v2"), Err(Doubt::Unspecified)),
        (format!("{slot}; v2 = load.i32 v1; return v2"), Err(Doubt::Unwritten)),
        (format!("{slot}; store v0, v1+13; return v0"), Err(Doubt::Stray(13))),
        (format!("{slot}; atomic_store v0, v1; return v0"), Err(Doubt::Misaligned)),
        (format!("{slot}; store v0, v1; v2 = uload8.i32 v1; return v2"), Err(Doubt::ByteOrder)),
        (format!("{slot}; store v0, v1; v2 = load.i32 v1; return v2"), Ok(Outcome::value(1))),
        (
            format!("{slot}; store big v0, v1; v2 = load.i32 little v1; return v2"),
            Ok(Outcome::value(1 << 24)),
        ),
        (
            "v1 = get_pinned_reg.i64; v2 = ireduce.i32 v1; return v2".to_owned(),
            Err(Doubt::Unspecified),
        ),
        (quad("fadd"), Ok(Outcome::value(4))),
        (quad("fdiv"), Err(Doubt::Foreign)),
        ("v1 = get_return_address.i64; return v0".to_owned(), Err(Doubt::Foreign)),
        ("jump block1; block1:; jump block1".to_owned(), Err(Doubt::Endless)),
    ] {
        assert_eq!(meaning("(i32) -> i32", &body), expected, "{body}");
    }
}

fn has(program: &Program, opcode: Opcode) -> bool {
    program.functions.iter().any(|function| !all(function, opcode).is_empty())
}

#[test]
fn every_opcode_can_be_asked_for_and_comes_in_a_valid_program() {
    let names = ["x86_64-v2", "aarch64", "s390x"].map(String::from);
    let targets = Vec::from_iter(target::select(&names).unwrap().into_iter().map(|it| it.target));
    let needed = ["enable_pinned_reg", "preserve_frame_pointers"]
        .map(|name| Flag { name: name.to_owned(), value: "true".to_owned() });
    let codegen = Codegen::new(&targets[0], Opt::None, &needed).unwrap();
    let random = &mut search::random(1, 0);
    let mut generator = Generator::new(targets).unwrap();
    for opcode in opcodes() {
        generator.focus_on(&[opcode.to_string()]).unwrap();
        for program in generator.programs(random, 0, 2) {
            assert!(has(&program, opcode), "no {opcode} in {:?}", program.functions);
            assert!(program.cases.iter().all(|case| case.meaning.is_ok()));
            for function in program.functions.iter() {
                assert_eq!(
                    cranelift_codegen::verify_function(function, codegen.isa()),
                    Ok(()),
                    "{function}"
                );
            }
        }
    }
}

#[test]
fn an_opcode_that_is_not_generated_is_refused_with_a_guess() {
    Scratch::new()
        .run("fuzz --lang clif --ops popcount,iadd")
        .exits(2)
        .says("did you mean `popcnt`");
}

/// The count of the ones of a difference is that of its trailing zeros.
fn differences_are_counted_wrongly(function: &mut Function) {
    for inst in all(function, Opcode::Popcnt) {
        let operand = function.dfg.inst_args(inst)[0];
        let maker = function.dfg.value_def(operand).inst();
        let is_narrow = function.dfg.value_type(operand).bits() <= 64
            && function.dfg.value_type(operand).is_int();
        if is_narrow && maker.is_some_and(|it| all(function, Opcode::Isub).contains(&it)) {
            function.replace(inst).ctz(operand);
        }
    }
}

/// A byte is loaded as the low part of a word.
fn bytes_are_loaded_as_words(function: &mut Function) {
    for inst in all(function, Opcode::Sload8) {
        let (data, address) = (function.dfg.insts[inst], function.dfg.inst_args(inst)[0]);
        let (flags, offset) =
            (data.memflags_data(&function.dfg).unwrap(), data.load_store_offset().unwrap());
        let ty = function.dfg.ctrl_typevar(inst);
        let mut at = FuncCursor::new(function).at_inst(inst);
        let word = at.ins().load(types::I32, flags, address, offset);
        let byte = at.ins().ireduce(types::I8, word);
        function.replace(inst).sextend(ty, byte);
    }
}

/// A value less itself takes a shift that x86_64 panics on, in words that no pinned fault has.
fn equal_operands_panic(function: &mut Function) {
    for inst in all(function, Opcode::Isub) {
        if let [left, right] = *function.dfg.inst_args(inst)
            && left == right
        {
            // Cranelift lowers backwards, so it comes to this before the subtraction.
            let mut at = FuncCursor::new(function).after_inst(inst);
            let zero = at.ins().iconst(types::I32, 0);
            let lanes = at.ins().scalar_to_vector(types::I32X2, zero);
            let shifted = at.ins().ushr(lanes, zero);
            let any = at.ins().vany_true(shifted);
            at.ins().trapnz(any, TrapCode::INTEGER_OVERFLOW);
        }
    }
}

fn fuzz(scratch: &Scratch, op: &str, settings: &Settings) -> Vec<Finding> {
    let fuzz = Fuzz { lang: Lang::Clif, seed: 1, ops: vec![op.to_owned()], aim: Vec::new() };
    let mut findings = search::fuzz(&fuzz, &search(scratch, Some(256)), settings).unwrap().findings;
    findings.retain(|finding| finding.class() == Class::WrongCode);
    findings
}

#[test]
fn a_fault_of_two_instructions_is_found_once_and_shrunk_to_them() {
    let (scratch, settings) = (Scratch::new(), planted(differences_are_counted_wrongly));
    let [finding] = &fuzz(&scratch, "popcnt", &settings)[..] else { panic!("not one finding") };
    assert_eq!((finding.signature.as_str(), finding.instructions[1]), ("isub popcnt []", 3));
    assert!(finding.programs > 1 && finding.instructions[0] > 3, "{finding:?}");
    assert_replays(&finding.file, &settings);
}

#[test]
fn a_load_that_is_too_wide_meets_the_unmapped_page() {
    let (scratch, settings) = (Scratch::new(), planted(bytes_are_loaded_as_words));
    let findings = fuzz(&scratch, "sload8", &settings);
    let finding = findings.iter().find(|it| it.signature == "sload8 [page-edge]").unwrap();
    assert!(matches!(finding.symptom.kind, Kind::Trap | Kind::Crash));
    let text = std::fs::read_to_string(&finding.file).unwrap();
    assert!(text.contains("\n; guest run: ") && !text.contains("\n; run"), "{text}");
    assert_replays(&finding.file, &settings);
}

/// A user's file, whose fault lies in a callee that a loop calls on what it keeps in memory.
const LARGE: &str = "test run
function %weigh(i32, i32, f64) -> i32 {
block0(v0: i32, v1: i32, v2: f64):
    v3 = fcvt_to_sint_sat.i32 v2
    v4 = iadd v0, v3
    v5 = isub v4, v1
    v9 -> v5
    v6 = popcnt v9
    v7 = imul v6, v6
    return v7
}
function %sum(i32) -> i32 {
    ss0 = explicit_slot 4
    fn0 = %weigh(i32, i32, f64) -> i32
block0(v0: i32):
    v1 = stack_addr.i64 ss0
    v2 = iconst.i32 0
    store v2, v1
    jump block1(v0)
block1(v3: i32):
    v4 = f64const 0x1.0p3
    v5 = call fn0(v3, v2, v4)
    v6 = load.i32 v1
    v7 = iadd v6, v5
    store v7, v1
    v8 = iconst.i32 1
    v10 = isub v3, v8
    brif v10, block1(v10), block2
block2:
    return v7
}
; run: %sum(3) == 17
";

fn minimize(scratch: &Scratch, text: &str, settings: &Settings) -> Vec<Finding> {
    let sets = load::sets(&[scratch.write("given.clif", text).path("given.clif")]).unwrap();
    search::minimize(&sets[0], &scratch.path("out"), settings, Bounds::default()).unwrap().findings
}

#[test]
fn a_fault_in_a_users_large_file_is_shrunk_to_its_core() {
    let (scratch, settings) = (Scratch::new(), planted(differences_are_counted_wrongly));
    let [finding] = &minimize(&scratch, LARGE, &settings)[..] else { panic!("not one finding") };
    assert_eq!((finding.signature.as_str(), finding.instructions), ("isub popcnt []", [19, 3]));
    assert_replays(&finding.file, &settings);
}

/// A byte that is shifted left and then right by equal constants comes out wrong.
fn equal_shifts_go_wrong(function: &mut Function) {
    let maker = |function: &Function, value| function.dfg.value_def(value).inst();
    for inst in all(function, Opcode::Ushr) {
        let [shifted, count] = *function.dfg.inst_args(inst) else { continue };
        let Some(inner) =
            maker(function, shifted).filter(|it| all(function, Opcode::Ishl).contains(it))
        else {
            continue;
        };
        let data = |value| maker(function, value).map(|it| function.dfg.insts[it]);
        if data(count).is_some() && data(count) == data(function.dfg.inst_args(inner)[1]) {
            function.replace(inst).bnot(shifted);
        }
    }
}

#[test]
fn two_equal_constants_are_shrunk_to_one() {
    let body = "v1 = iconst.i8 3\nv2 = ishl v0, v1\nv3 = iconst.i8 3\nv4 = ushr v2, v3\nreturn v4";
    let text =
        format!("function %f(i8) -> i8 {{\nblock0(v0: i8):\n{body}\n}}\n; run: %f(1) == 1\n");
    let findings =
        minimize(&Scratch::new(), &format!("test run\n{text}"), &planted(equal_shifts_go_wrong));
    assert_eq!(findings[0].instructions, [5, 4]);
}

/// `ctz` looks at the upper half of what a narrow operand was cut from.
fn counts_run_on(function: &mut Function) {
    for inst in all(function, Opcode::Ctz) {
        let cut = function.dfg.value_def(function.dfg.inst_args(inst)[0]).inst();
        let Some(cut) = cut.filter(|it| all(function, Opcode::Ireduce).contains(it)) else {
            continue;
        };
        let (wide, ty) = (function.dfg.inst_args(cut)[0], function.dfg.ctrl_typevar(inst));
        let count = FuncCursor::new(function).at_inst(inst).ins().ctz(wide);
        function.replace(inst).ireduce(ty, count);
    }
}

#[test]
fn upper_bits_are_one_cause_whatever_they_were_cut_from() {
    for ty in ["i64", "i128"] {
        let body = format!("block0(v0: {ty}):\nv1 = ireduce.i32 v0\nv2 = ctz v1\nreturn v2");
        let text = format!(
            "test run\nfunction %f({ty}) -> i32 {{\n{body}\n}}\n; run: %f(0x800000000000000) == 32\n"
        );
        let findings = minimize(&Scratch::new(), &text, &planted(counts_run_on));
        assert_eq!(findings[0].signature, "ctz ireduce []");
    }
}

#[test]
fn a_fault_that_only_a_nan_has_shown_is_shrunk_with_other_operands() {
    let body = "block0(v0: f16):\nv1 = fpromote.f64 v0\nv2 = fcmp uno v1, v1\nreturn v2";
    let text = format!(
        "test run\ntarget aarch64\nfunction %f(f16) -> i8 {{\n{body}\n}}\n; run: %f(+NaN:0x1ff) == 1\n"
    );
    let settings = Settings::new(target::select(&["aarch64".into()]).unwrap());
    assert_eq!(minimize(&Scratch::new(), &text, &settings)[0].signature, "fpromote [rare-float]");
}

#[test]
fn a_written_result_does_not_carry_over_to_a_changed_function() {
    let scratch = Scratch::new();
    scratch.write("wrong.clif", LARGE.replace("== 17", "== 18"));
    scratch
        .run(&format!("minimize wrong.clif --targets {ARCH}"))
        .exits(1)
        .says("only its written result differs");
    assert!(!scratch.path("findings").exists());
}

#[test]
fn a_nan_that_differs_between_targets_is_shrunk_although_it_has_no_claim_of_ours() {
    let scratch = Scratch::new();
    let body =
        "v1 = fmul v0, v0\nv2 = fsub v1, v1\nv3 = fdiv v2, v2\nv4 = bitcast.i32 v3\nreturn v4";
    scratch.write(
        "nan.clif",
        format!("function %f(f32) -> i32 {{\nblock0(v0: f32):\n{body}\n}}\n; print: %f(0x1.0)\n"),
    );
    scratch.run("minimize nan.clif --json out.json").exits(1);
    let finding = &scratch.json("out.json")["findings"][0];
    assert_eq!(finding["original_instructions"], 5);
    assert!(finding["instructions"].as_u64().unwrap() <= 3, "{finding}");
    scratch.run(&format!("matrix {}", finding["file"])).exits(1);
}

/// A function that shifts a short left and right by -16, and then ends with `rest`.
fn shifted(name: &str, result: &str, rest: &str, expected: i64) -> String {
    let shifts = "v1 = ireduce.i16 v0\nv2 = iconst.i64 -16\nv3 = ishl v1, v2\nv4 = sshr v3, v2";
    let body = format!("block0(v0: i64):\n{shifts}\n{rest}");
    format!(
        "function %{name}(i64) -> {result} {{\n{body}\n}}\n; run: %{name}(65536) == {expected}\n"
    )
}

#[test]
fn wrong_code_from_one_invalid_rewrite_is_one_small_finding_whatever_uses_its_value() {
    let branch = "brif v4, block1, block2\nblock1:\nreturn v0\nblock2:\nreturn v2";
    let text = shifted("f", "i64", branch, -16)
        + &shifted("g", "i128", "v5 = sextend.i128 v4\nreturn v5", 0);
    let settings = Settings::new(target::select(&[ARCH.to_owned()]).unwrap());
    let findings = minimize(&Scratch::new(), &format!("test run\n{text}"), &settings);
    let [finding] = &findings[..] else { panic!("not one finding: {findings:?}") };
    assert_eq!(
        (&*finding.signature, finding.instructions[1]),
        ("made invalid: ishl sshr [constant]", 6)
    );
}

#[test]
fn a_call_with_a_handler_is_shrunk_to_a_plain_one() {
    let text = "test run
        set regalloc_algorithm=single_pass
        function %thrice(f32) -> f32, f32, f32 {
        block0(v0: f32):
            return v0, v0, v0
        }
        function %f(f32) -> f32 {
            sig0 = (f32) -> f32, f32, f32
            fn0 = %thrice sig0
        block0(v0: f32):
            try_call fn0(v0), sig0, block1(ret2), [default: block2]
        block1(v1: f32):
            v2 = fadd v1, v0
            return v2
        block2:
            trap user1
        }
        ; run: %f(0x1.0) == 0x2.0
        ";
    let settings = Settings::new(target::select(&["riscv64".to_owned()]).unwrap());
    let scratch = Scratch::new();
    let [finding] = &minimize(&scratch, text, &settings)[..] else { panic!("not one finding") };
    assert_eq!(finding.signature, "call [f32-stack-result]");
    assert!(!std::fs::read_to_string(&finding.file).unwrap().contains("try_call"));
}

#[test]
fn pinned_faults_are_counted_unless_they_are_to_be_reported() {
    let (scratch, search) =
        (Scratch::new(), "fuzz --lang clif --ops atomic_rmw --seed 1 --count 256 --opt none");
    scratch.run(&format!("matrix {}", project("cases/faults_clif.clif").display())).exits(0);
    scratch.run(&format!("{search} --json known.json")).exits(0);
    assert_ne!(scratch.json("known.json")["known_faults"], serde_json::json!({}));
    let found = |jobs: u32| {
        scratch
            .run(&format!("{search} --no-known --jobs {jobs} --out {jobs} --json new.json"))
            .exits(1);
        let file = scratch.json("new.json")["findings"][0]["file"].as_str().unwrap().to_owned();
        scratch.run(&format!("matrix {file}")).exits(1);
        scratch.read(&file)
    };
    let text = found(1);
    assert!(text.contains("atomic_rmw") && !text.contains("known:"), "{text}");
    assert_eq!(text, found(2));
}

#[test]
fn a_new_panic_is_a_finding_although_a_pinned_function_now_has_it_too() {
    let (scratch, targets) = (Scratch::new(), target::select(&["x86_64".to_owned()]).unwrap());
    let settings = Settings { targets, ..planted(equal_operands_panic) };
    let fuzz = Fuzz { lang: Lang::Clif, seed: 1, ops: vec!["isub".to_owned()], aim: Vec::new() };
    let search = Search { pinned: load::pinned_faults().unwrap(), ..search(&scratch, Some(256)) };
    let findings = search::fuzz(&fuzz, &search, &settings).unwrap().findings;
    let is_planted =
        |it: &Finding| it.symptom.message.as_ref().is_some_and(|it| it.contains("_shr"));
    assert!(findings.iter().any(is_planted), "{findings:?}");
}

#[test]
fn a_pinned_panic_is_known_on_the_one_isa_that_compiles_the_rest_of_its_program() {
    Scratch::new()
        .run("fuzz --lang clif --aim arithmetic.isle --seed 2 --count 1024 --opt speed")
        .exits(0)
        .says("short_vector_plus_complement was met");
}

#[test]
fn a_pinned_panic_of_the_optimiser_is_known_on_several_isas_at_once() {
    let targets = "--targets x86_64,aarch64,riscv64-v";
    Scratch::new()
        .run(&format!("fuzz --lang clif --ops isub --seed 29 --count 512 --opt speed {targets}"))
        .exits(0)
        .says("short_vector_equals_itself was met");
}

#[test]
fn what_needs_a_feature_of_two_levels_is_not_compiled_without_it() {
    let targets = "--targets x86_64,x86_64-v2,x86_64-v3";
    let search =
        format!("fuzz --lang clif --ops atomic_store --seed 3 --count 1000 --opt none {targets}");
    Scratch::new()
        .run(&search)
        .exits(0)
        .says("wide_big_endian_swap was met")
        .says("atomic_store_of_equal_halves was met")
        .omits("unsupported");
}

#[test]
fn a_compile_failure_has_one_cause_whatever_its_function_is_named() {
    let scratch = Scratch::new();
    let body = "block0(v0: f16):\nv1 = bxor v0, v0\nreturn v1";
    let file =
        |name| format!("function %{name}(f16) -> f16 {{\n{body}\n}}\n; print: %{name}(0.0)\n");
    let settings = Settings::new(target::select(&[ARCH.to_owned()]).unwrap());
    let [first, second] = ["one", "other"].map(|name| minimize(&scratch, &file(name), &settings));
    assert_eq!(first[0].class(), Class::Panic);
    assert_eq!(
        (&first[0].symptom, &first[0].signature),
        (&second[0].symptom, &second[0].signature)
    );
}

#[test]
fn a_pin_that_names_a_feature_covers_the_targets_that_have_it_and_is_recorded_so() {
    let scratch = Scratch::new();
    let file = |feature: &str| {
        let function =
            "function %f() -> i8 {\nblock0:\nv0 = iconst.i8 1\nreturn v0\n}\n; run: %f() == 2";
        let pin = format!("; known: aarch64 feature={feature} gives 1 because it is written wrong");
        scratch.write("f.clif", format!("test run\n{function}\n{pin}\n"))
    };
    scratch.write("board.yaml", "extends: aarch64\nflags: [has_lse]");
    file("has_lse").run("matrix f.clif --targets aarch64-lse,board.yaml --record a.rec").exits(0);
    scratch.run("compare a.rec").exits(0);
    scratch.run("matrix f.clif --targets aarch64,board.yaml --json out.json").exits(1);
    assert_eq!(scratch.json("out.json")["failures"][0]["targets"], serde_json::json!(["aarch64"]));
    file("has_lze").run("matrix f.clif").exits(2).says("did you mean `has_lse`?");
}
