//! `.clif` files on the targets: which lines run, what code can do, and what it cannot spoil.

use crate::clif::{BOTH, DIVIDE, cases_by_target, failures, matrix};
use crate::support::{Scratch, project};
use cranelift_codegen::data_value::DataValue;
use runner::clif::Isa;
use runner::engine::cranelift::clif::interpret_among;
use runner::load::Body;
use runner::load::clif::{Check, Clif, Generated, Header, TargetLine, generated_set};
use runner::matrix::{self, Feedback, Settings};
use runner::model::{Expected, Flag, Outcome, TrapReason};
use runner::process::{Bounds, Monitor};
use runner::target;
use serde_json::json;
use std::sync::Arc;

const HOLDS: &str = "; run: %div(7, 2) == 3\n";

#[test]
fn types_calls_and_memory_work_on_all_four_isas() {
    let (scratch, files) = (Scratch::new(), project("runner/tests/suite/clif_files"));
    let options = "--targets x86_64,aarch64,riscv64,s390x --deny-skips --json r.json";
    scratch.run(&format!("matrix '{}' {options}", files.display())).exits(0);
    assert_eq!(cases_by_target(&scratch.json("r.json")), json!([15, 15, 15, 15]));
}

#[test]
fn every_calling_convention_of_a_backend_is_called() {
    for (isa, conventions) in
        [("x86_64", "windows_fastcall winch"), ("aarch64", "apple_aarch64 winch")]
    {
        let function = |name| {
            DIVIDE.replace(" {", &format!(" {name} {{")).replace("%div", &format!("%{name}"))
                + HOLDS
        };
        let functions: String =
            conventions.split(' ').chain(["fast", "tail", "system_v"]).map(function).collect();
        let (finished, report) =
            matrix(&format!("test run\ntarget {isa}\n{functions}"), &format!("--targets {isa}"));
        finished.exits(0);
        assert_eq!(cases_by_target(&report), json!([5]));
    }
}

/// The names of the objects that a run keeps.
fn objects(header: &str, options: &str) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("t.clif", format!("test run\n{header}\n{DIVIDE}{HOLDS}"));
    scratch.run(&format!("matrix t.clif --keep kept --json r.json {options}")).exits(0);
    assert_eq!(cases_by_target(&scratch.json("r.json")), json!([1]));
    let files = walkdir::WalkDir::new(scratch.path("kept")).into_iter().map(|entry| entry.unwrap());
    let name = |entry: walkdir::DirEntry| {
        Some(entry.file_name().to_str()?.strip_suffix(".o")?.split_once(".at.")?.1.to_owned())
    };
    let mut names: Vec<_> = files.filter_map(name).collect();
    names.sort();
    names
}

#[test]
fn each_line_of_an_isa_is_built_once_with_its_own_flags() {
    let lines = "target aarch64\ntarget aarch64 has_lse\ntarget aarch64 has_lse=true\ntarget s390x";
    assert_eq!(
        objects(lines, "--targets aarch64"),
        ["none", "none.has_lse", "speed", "speed.has_lse"]
    );
    assert_eq!(objects(lines, "--targets aarch64-lse-fp16 --opt none"), ["none"]);
}

#[test]
fn a_files_own_level_holds_for_the_lines_below_it() {
    assert_eq!(objects("set opt_level=none\ntarget x86_64", "--targets x86_64"), ["none"]);
    let lines = "target x86_64\nset opt_level=speed\ntarget x86_64 sse3";
    assert_eq!(objects(lines, "--targets x86_64 --opt none"), ["none", "speed.sse3"]);
}

#[test]
fn a_line_that_no_cpu_here_has_is_a_skip_that_names_the_feature() {
    let text = format!("test run\ntarget riscv64\ntarget riscv64 has_zvl65536b\n{DIVIDE}{HOLDS}");
    let (finished, report) = matrix(&text, "--targets riscv64");
    finished.exits(0).says("has_zvl65536b");
    for counts in [&report["totals"], &report["targets"][0]] {
        assert_eq!([&counts["cases"], &counts["skipped"], &counts["partly_skipped"]], [1, 0, 1]);
    }
    finished.says("1 case, 1 skipped in part");
    matrix(&text, "--targets riscv64 --deny-skips").0.exits(1);
    let text = format!("test run\ntarget x86_64\ntarget x86_64 has_avx\n{DIVIDE}{HOLDS}");
    matrix(&text, "--targets x86_64-v2").0.exits(0).says("x86_64-v2 does not list has_avx");
}

#[test]
fn a_target_file_takes_the_lines_of_its_isa_that_its_features_allow() {
    let scratch = Scratch::new();
    scratch
        .write("board.yaml", "triple: aarch64-unknown-linux-gnu\ncpu: cortex-a72")
        .write("t.clif", format!("{BOTH}target aarch64 has_lse\n{DIVIDE}{HOLDS}"));
    let finished = scratch.run("matrix t.clif --targets board.yaml --json r.json");
    finished.exits(0).says("cortex-a72").says("does not list has_lse");
    assert_eq!(cases_by_target(&scratch.json("r.json")), json!([1]));
}

#[test]
fn the_pinned_register_starts_as_zero_in_each_case() {
    let swap = "function %swap(i64) -> i64 {\nblock0(v0: i64):\nv1 = get_pinned_reg.i64\nset_pinned_reg v0\nreturn v1\n}";
    let lines = "; run: %swap(1) == 0\n; run: %swap(2) == 0
        function %set(i64) {\nblock0(v0: i64):\nset_pinned_reg v0\nreturn\n}\n; print: %set(1)";
    matrix(&format!("set enable_pinned_reg\n{swap}\n{lines}"), "--deny-skips").0.exits(0);
}

#[test]
fn a_target_that_a_file_does_not_name_runs_it_only_when_asked() {
    let text = format!("test run\ntarget x86_64\n{DIVIDE}{HOLDS}");
    let (finished, report) = matrix(&text, "");
    finished.exits(0).says("no `target aarch64` line");
    assert_eq!(cases_by_target(&report), json!([1, 0]));
    matrix(&text, "--targets aarch64").0.exits(2);
    assert_eq!(cases_by_target(&matrix(&text, "--try-unnamed").1), json!([1, 1]));
}

#[test]
fn a_function_that_cannot_compile_fails_alone_with_its_line() {
    let text = format!(
        "{BOTH}function %invalid() -> i32 {{\nblock0:\nv0 = iconst.i64 1\nreturn v0\n}}
         function %caller() -> i32 {{\nfn0 = %invalid() -> i32\nblock0:\nv0 = call fn0()\nreturn v0\n}}\n; run
         function %panics(i128) -> i128 {{\nblock0(v0: i128):\nreturn v0\n}}\n; run: %panics(1) == 1
         function %uncalled() {{\nfn0 = %absent()\nblock0:\ncall fn0()\nreturn\n}}\n{DIVIDE}{HOLDS}"
    );
    let (finished, report) = matrix(&text, "");
    finished
        .exits(1)
        .says("t.clif:7: %invalid: the verifier")
        .says("t.clif:16: %panics: Cranelift panicked")
        .says("no function %absent");
    let both = json!(["x86_64", "aarch64"]);
    assert_eq!(
        failures(&report),
        json!([
            ["caller", "compile", both],
            ["panics", "compile", ["x86_64"]],
            ["uncalled", "compile", both]
        ])
    );
}

#[test]
fn clif_utils_own_unwinder_is_a_skip_of_the_functions_that_reach_it() {
    let throws = "function %f() -> i64 {\nfn0 = %__cranelift_throw()\nblock0:\nv0 = func_addr.i64 fn0\nreturn v0\n}\n; run\n";
    let (finished, report) = matrix(&format!("{BOTH}{throws}{DIVIDE}{HOLDS}"), "");
    finished.exits(0).says("clif-util's own process");
    assert_eq!(
        (cases_by_target(&report), &report["totals"]["skipped"]),
        (json!([1, 1]), &json!(1))
    );
}

#[test]
fn a_case_that_hangs_overflows_or_writes_anywhere_spoils_no_other() {
    // The address is in the guest's buffer of results, well past what a lone case fills.
    let text = format!(
        "{BOTH}function %swap(i64, i64) -> i64 {{\nblock0(v0: i64, v1: i64):\nv2 = load.i64 v0\nstore v1, v0\nreturn v2\n}}
         ; run: %swap(0x40014000, 5) == 0\n; run: %swap(0x40014000, 6) == 0
         function %deep() -> i8 {{\nfn0 = %deep() -> i8\nss0 = explicit_slot 4000\nblock0:\nv0 = call fn0()\nreturn v0\n}}\n; run
         function %spin() -> i8 {{\nblock0:\njump block1\nblock1:\njump block1\n}}\n; run\n{DIVIDE}{HOLDS}"
    );
    let (finished, report) = matrix(&text, "--opt none --timeout 2s --targets aarch64");
    finished.exits(1);
    assert_eq!(
        failures(&report),
        json!([["deep", "crash", ["aarch64"]], ["spin", "timeout", ["aarch64"]]])
    );
    assert_eq!(cases_by_target(&report), json!([5]));
}

#[test]
fn shards_and_filters_take_whole_functions() {
    let text = format!("{BOTH}{DIVIDE}{HOLDS}{HOLDS}{}{HOLDS}", DIVIDE.replace("%div", "%other"));
    for (options, cases) in [("--shard 1/2", 2), ("--shard 2/2", 1), ("--filter other", 1)] {
        assert_eq!(
            cases_by_target(&matrix(&text, &format!("{options} --targets x86_64")).1),
            json!([cases])
        );
    }
}

#[test]
fn functions_in_memory_run_and_print_as_a_file_that_fails_alike() {
    let function = cranelift_reader::parse_functions(DIVIDE).unwrap().remove(0);
    let arguments = |a, b| vec![DataValue::I32(a), DataValue::I32(b)];
    assert_eq!(interpret_among([&function], &arguments(-7, 2)), Ok(Outcome::value(0xffff_fffd)));
    assert_eq!(
        interpret_among([&function], &arguments(1, 0)),
        Ok(Outcome::trap(TrapReason::DivideByZero))
    );

    let speed = vec![Flag { name: "opt_level".into(), value: "speed".into() }];
    let line = |isa, settings| TargetLine { isa: Some(isa), settings, features: Vec::new() };
    let header = Header {
        run: true,
        targets: vec![line(Isa::X86_64, speed), line(Isa::Aarch64, Vec::new())],
        ..Header::default()
    };
    let wrong = Check::Written(Expected::Is(Outcome::value(4)));
    let cases = vec![
        (arguments(7, 2), wrong),
        (arguments(1, 0), Check::Interpreted),
        (arguments(9, 3), Check::Interpreted),
    ];
    let sets = [generated_set(
        "made",
        [Generated {
            name: "one".into(),
            header: Arc::new(header),
            functions: vec![function],
            cases,
        }],
    )];
    let settings =
        Settings::new(target::select(&["x86_64".to_owned(), "aarch64".to_owned()]).unwrap());
    let verdict =
        matrix::run(&sets, &settings, &Monitor::new(Bounds::default()).unwrap(), Feedback::Silent)
            .unwrap();
    assert_eq!((verdict.totals.cases, verdict.totals.failed, verdict.totals.skipped), (3, 1, 0));

    let Body::Clif(Clif::Function(test)) = &sets[0].tests[0].body else {
        panic!("it is a function")
    };
    let (finished, report) = matrix(&test.to_string(), "");
    finished.exits(1).says("; run: %div(7, 2) == 4");
    assert_eq!((&report["totals"]["cases"], &report["totals"]["failed"]), (&json!(3), &json!(1)));
}

#[test]
fn a_line_with_one_way_of_counting_zeros_gets_a_cpu_that_has_it() {
    let count = |opcode| {
        format!(
            "function %{opcode}(i32) -> i32 {{\nblock0(v0: i32):\nv1 = {opcode} v0\nreturn v1\n}}\n; run: %{opcode}(0) == 32\n"
        )
    };
    let lines = "target x86_64 has_lzcnt\ntarget x86_64 has_bmi1";
    let file = format!("{lines}\n{}{}", count("clz"), count("ctz"));
    matrix(&file, "--targets x86_64 --emulate --deny-skips").0.exits(0);
}

#[test]
fn a_walk_up_the_frames_comes_to_an_end() {
    let file = "set preserve_frame_pointers\ntarget x86_64\ntarget aarch64\ntarget riscv64
        function %walk() -> i64 {
        block0:
            v0 = get_frame_pointer.i64
            jump block1(v0)
        block1(v1: i64):
            v2 = load.i64 v1
            brif v2, block1(v2), block2
        block2:
            return v2
        }
        ; run: %walk() == 0";
    matrix(file, "--targets x86_64,aarch64,riscv64 --deny-skips").0.exits(0);
}

/// Eight values take `r11` but not `rax`, which Cranelift itself overwrites before the probe.
#[test]
fn the_outline_probe_keeps_the_registers_of_a_preserve_all_function() {
    let each = |line: fn(u8) -> String| String::from_iter((1..=8).map(line));
    let sums = each(|n| format!("v{n} = iadd v{}, v0\n", n - 1));
    let checks = each(|n| {
        let (right, before) = (n + 1, n - 1);
        format!(
            "v1{n} = iconst.i64 {right}\nv2{n} = icmp ne v{n}, v1{n}\nv3{n} = iadd v3{before}, v2{n}\n"
        )
    });
    let file = format!(
        "set opt_level=none\nset enable_probestack\nset probestack_strategy=outline\ntarget x86_64
        function %large_frame() preserve_all {{
            ss0 = explicit_slot 8192
        block0:
            return
        }}
        function %lost_values(i64) -> i8 {{
            fn0 = colocated %large_frame() preserve_all
        block0(v0: i64):
            {sums}
            call fn0()
            v30 = iconst.i8 0
            {checks}
            return v38
        }}
        ; run: %lost_values(1) == 0"
    );
    matrix(&file, "--targets x86_64").0.exits(0);
}
