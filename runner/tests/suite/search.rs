//! `fuzz`, `enumerate` and `minimize` from the command line.

use crate::support::{Scratch, emulator, project};
use std::env::consts::ARCH;

/// The name and text of every file in a directory.
fn files(scratch: &Scratch, directory: &str) -> Vec<(String, String)> {
    let entries = std::fs::read_dir(scratch.path(directory)).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
        .into_iter()
        .map(|name| (name.clone(), scratch.read(&format!("{directory}/{name}"))))
        .collect()
}

/// The example language, whose folder takes `x - (y - z)` for `x - y - z`.
fn faulty_pebble() -> Scratch {
    const SOUND: &str = "    if isinstance(node, ast.BinOp):\n";
    const FAULT: &str = "        if type(node.op) is type(getattr(node.right, 'op', 0)) is ast.Sub and type(node.right) is ast.BinOp:
            x, y, z = each(node.left, node.right.left, node.right.right)
            if x.type is int and None not in (x.value, y.value, z.value):
                return constant(wrap(x.value - y.value - z.value))\n";
    let scratch = Scratch::new();
    for name in ["pebble.yaml", "pebble.py", "folder.py", "machine.c"] {
        let text = std::fs::read_to_string(project("examples/language").join(name)).unwrap();
        assert_eq!(text.contains(SOUND), name == "pebble.py");
        scratch.write(name, text.replace(SOUND, &format!("{SOUND}{FAULT}")));
    }
    scratch
}

#[test]
fn a_fault_of_two_operators_in_another_compilers_folder_is_found_and_shrunk() {
    let scratch = faulty_pebble();
    let options = format!("--compiler pebble.yaml --targets {ARCH} --arms literal");
    scratch
        .run(&format!(
            "fuzz {options} --ops sub --count 129 --shard 1/2 --record 1.rec --json out.json"
        ))
        .exits(1)
        .says("pebble 1.0")
        .says("PASS fuzz (programs that passed)");
    let report = scratch.json("out.json");
    assert_eq!(report["totals"]["skipped"], 0, "only what the file spells is generated");
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(finding["signature"], "|a: i64, b: i64, c: i64| a - (b - c)");
    scratch.run(&format!("matrix {} {options}", finding["file"])).exits(1);
    scratch
        .run(&format!("fuzz {options} --ops sub --count 129 --shard 2/2 --record 2.rec"))
        .exits(0);
    scratch.run("compare 2.rec 1.rec").exits(1).says("a - (b - c)");
    scratch
        .run(&format!("enumerate {options} --size 1 --count 8"))
        .exits(0)
        .says("there are 52 such");
    scratch.run(&format!("fuzz {options} --ops sqrt")).exits(2).says("does not spell `sqrt`");
}

#[test]
fn shards_add_up_to_the_whole_and_a_missing_one_is_refused() {
    let scratch = Scratch::new();
    let command =
        format!("enumerate --size 2 --count 1500 --targets {ARCH} --arms runtime --opt none");
    scratch
        .run(&format!("{command} --json whole.json"))
        .exits(0)
        .says("there are 16,781 such programs");
    for shard in [1, 2] {
        scratch.run(&format!("{command} --shard {shard}/2 --record {shard}.rec")).exits(0);
    }
    scratch.run("compare 1.rec 2.rec --json joined.json").exits(0);
    let [whole, joined] = ["whole.json", "joined.json"].map(|name| scratch.json(name));
    assert_eq!(whole["programs"], 1500);
    for total in ["cases", "traps"] {
        assert_eq!(whole["totals"][total], joined["totals"][total]);
    }
    scratch.run("compare 2.rec").exits(2).says("missing shard 1/2");
    scratch.run(&format!("{command} --shard 3/3")).exits(2).says("nothing selected");
    assert!(!scratch.path("findings").exists());
}

#[test]
fn time_is_a_normal_end_and_a_budget_is_not() {
    let scratch = Scratch::new();
    let command = format!("enumerate --size 3 --targets {ARCH} --arms runtime --opt none");
    scratch.run(&format!("{command} --time 1ms")).exits(0).says("the last 1,0");
    scratch.run(&format!("{command} --budget 1ms")).exits(2).says("budget");
}

#[test]
fn ops_puts_an_operation_in_every_program() {
    let scratch = Scratch::new();
    let command = format!("fuzz --targets {ARCH} --arms runtime --opt none --count 40");
    scratch.run(&format!("{command} --ops mul_add --json out.json")).exits(0);
    assert_eq!(scratch.json("out.json")["coverage"]["operations"]["mul_add"], 40);
    scratch.run(&format!("{command} --ops muladd")).exits(2).says("did you mean `mul_add`");
}

#[test]
fn a_target_that_takes_over_a_second_to_start_does_not_end_the_shrinking() {
    let scratch = Scratch::new();
    // The third start is the first that screens smaller programs.
    let slow = r#"echo >>"$0.starts"; [ $(wc -l <"$0.starts") != 3 ] || sleep 1.2"#;
    scratch.script("board", &format!("{slow}; exec '{}' \"$1\"", emulator("x86_64").display()));
    scratch.write("board.yaml", "extends: x86_64\nrun: ./board").write(
        "set.yaml",
        "tests: [{name: t, inputs: {a: f64}, expr: '(a.abs() / a).to_bits() | 1', cases: ['0.0']}]",
    );
    scratch.run("minimize set.yaml --targets board.yaml --arms runtime --opt none").exits(1);
    let [(_, text)] = &files(&scratch, "findings")[..] else { panic!("one file") };
    assert!(!text.contains("| 1\n"), "{text}");
}

#[test]
fn minimize_carries_no_written_result_over() {
    let scratch = Scratch::new();
    let set = |expr, case| {
        format!(
            "tests: [{{name: t, inputs: {{a: f64, b: f64}}, expr: '{expr}', cases: ['{case}']}}]"
        )
    };
    let minimize = || scratch.run("minimize set.yaml --targets x86_64 --arms runtime --opt none");
    scratch.write("set.yaml", set("a * b + a", "1.0, 2.0 => 3.0"));
    minimize().exits(2).says("nothing to shrink");
    scratch.write("set.yaml", set("a * b + a", "1.0, 2.0 => 4.0"));
    minimize().exits(1).says("only its written result differs");
    assert!(!scratch.path("findings").exists());

    scratch.write("set.yaml", set("(a.abs() / b).to_bits() | 1", "0.0, 0.0 => 0x7ff8000000000001"));
    minimize().exits(1).says("nan-bits");
    let [(name, text)] = &files(&scratch, "findings")[..] else { panic!("one file") };
    assert!(text.contains("(a / b).to_bits()\n") && !text.contains("=>"), "{text}");
    scratch.run(&format!("matrix findings/{name} --targets x86_64")).exits(1).says("nan-bits");

    scratch.write(&format!("findings/{name}"), "# my notes");
    minimize().exits(1);
    assert_eq!(scratch.read(&format!("findings/{name}")), "# my notes");
    assert_eq!(files(&scratch, "findings").len(), 2);
}

#[test]
fn a_search_whose_time_is_up_runs_no_more_of_its_round_through_another_compiler() {
    let scratch = Scratch::new();
    scratch.run("fuzz --time 1ms --compiler c --targets x86_64 --json out.json").exits(0);
    assert_eq!(scratch.json("out.json")["programs"], 1);
}

#[test]
fn a_recorded_shard_may_have_no_program() {
    let scratch = Scratch::new();
    let fuzz = "fuzz --count 3 --arms runtime --shard";
    scratch.run(&format!("{fuzz} 2/2")).exits(2).says("none is left");
    scratch.run(&format!("{fuzz} 2/2 --record 2.rec")).exits(0);
    scratch.run("compare 2.rec").exits(2);
    scratch.run(&format!("{fuzz} 1/2 --record 1.rec")).exits(0);
    scratch.run("compare 1.rec 2.rec").exits(0);
}
