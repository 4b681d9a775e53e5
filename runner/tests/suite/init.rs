//! `runner init`, `runner schema`, and the examples for CI.

use crate::support::{Finished, Scratch, command, project};

#[test]
fn in_an_empty_folder_init_and_then_matrix_pass() {
    let scratch = Scratch::new();
    scratch.run("init").exits(0).says("wrote .github/workflows/conformance.yml");
    scratch.run("matrix --json report.json").exits(0).says("starter");
    let totals = &scratch.json("report.json")["totals"];
    assert!(totals["cases"].as_u64() > Some(1_000) && totals["skipped"] == 0, "{totals}");
    assert!(scratch.read("cases/starter.yaml").contains("$schema=set.schema.json"));
    assert_eq!(scratch.read("cases/set.schema.json"), scratch.run("schema set").stdout);
}

#[test]
fn init_overwrites_nothing_and_follows_no_link() {
    let scratch = Scratch::new();
    scratch.write("my project/cases/starter.yaml", "mine");
    let link = scratch.path("my project/cases/set.schema.json");
    std::os::unix::fs::symlink(scratch.path("elsewhere"), link).unwrap();
    scratch.run("init 'my project'").exits(0).says("kept  my project/cases/starter.yaml");
    assert_eq!(scratch.read("my project/cases/starter.yaml"), "mine");
    assert!(!scratch.path("elsewhere").exists());
    assert!(scratch.read("my project/.github/workflows/conformance.yml").contains("runner matrix"));
}

#[test]
fn init_names_the_file_that_it_cannot_write() {
    Scratch::new().write("cases", "a file").run("init").exits(2).says("cases/starter.yaml");
}

#[test]
fn the_schemas_in_the_checkout_are_those_of_the_wire_types() {
    for file in ["set", "known", "target", "compiler"] {
        let path = format!("schemas/{file}.schema.json");
        let printed = Scratch::new().run(&format!("schema {file}"));
        let is_current =
            printed.exits(0).stdout == std::fs::read_to_string(project(&path)).unwrap();
        assert!(is_current, "run: cargo run -- schema {file} > {path}");
    }
}

#[test]
fn the_gnu_parallel_example_gives_the_totals_of_one_run() {
    let scratch = Scratch::new();
    scratch.script("bin/runner", &format!("exec '{}' \"$@\"", env!("CARGO_BIN_EXE_runner")));
    let pool = |cases: &str| {
        let set = format!("tests:\n- {{name: t, inputs: {{a: i8}}, expr: -a, cases: [{cases}]}}");
        scratch.write("my set.yaml", set);
        let runner = scratch.command("");
        let mut script = command(project("ci/examples/gnu-parallel"));
        script.envs(runner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        script.env("SHARDS", "2").env("HOSTS", ":").env("HOME", scratch.path("tmp"));
        Finished::of(script.arg("my set.yaml").current_dir(scratch.path("")))
    };
    pool("1, 2, 3, -128").exits(0).says("4 cases, 1 trap");
    pool("1, 2, 3 => 3, -128").exits(1).says("1 failed");
}
