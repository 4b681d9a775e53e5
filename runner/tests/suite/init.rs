//! `runner init`, `runner schema`, and the examples for CI.

use crate::support::{Finished, Scratch, command, project};
use serde_json::Value;

const GIT: &str = "https://git.example/runner";
const WORKFLOW: &str = ".github/workflows/conformance.yml";

/// The steps of the workflow that `init` wrote.
fn steps(scratch: &Scratch) -> Vec<Value> {
    let workflow: Value = serde_yaml::from_str(&scratch.read(WORKFLOW)).unwrap();
    workflow["jobs"]["targets"]["steps"].as_array().unwrap().clone()
}

fn step(scratch: &Scratch, name: &str) -> Value {
    let is_it = |step: &Value| step["name"].as_str().is_some_and(|own| own.contains(name));
    steps(scratch).into_iter().find(is_it).unwrap()
}

fn script(scratch: &Scratch, name: &str) -> String {
    step(scratch, name)["run"].as_str().unwrap().to_owned()
}

#[test]
fn in_a_project_the_workflow_runs_its_tests_with_the_compilers_that_they_need() {
    let (gcc, cxx, rust) =
        ("gcc-s390x-linux-gnu", "g++-s390x-linux-gnu", "s390x-unknown-linux-gnu");
    for (files, needed) in [
        (&[("Cargo.toml", ""), ("Cargo.lock", "")][..], &[gcc, rust][..]),
        (&[("Cargo.toml", ""), ("Cargo.lock", "name = \"cc\"")], &[gcc, cxx, rust]),
        (&[("go.mod", "")], &[gcc]),
        (&[("CMakeLists.txt", "")], &[gcc, cxx]),
    ] {
        let scratch = Scratch::new();
        scratch.write(".git/HEAD", "");
        files.iter().for_each(|(name, text)| _ = scratch.write(&format!("a: b/{name}"), text));
        let init = format!("init 'a: b' --targets x86_64,s390x --from {GIT}#abc");
        scratch.run(&init).exits(0).says("Next in a: b: runner test --targets x86_64,s390x");
        assert!(!scratch.path("a: b/cases").exists());
        assert!(script(&scratch, "Run").starts_with("runner test --targets x86_64,s390x "));
        assert_eq!(step(&scratch, "Run")["working-directory"], "a: b");
        assert!(script(&scratch, "the runner").contains(&format!("--git {GIT} --rev abc ")));
        let installs = script(&scratch, "QEMU");
        for package in [gcc, cxx, rust] {
            assert_eq!(installs.contains(package), needed.contains(&package), "{installs}");
        }
        let go = steps(&scratch).iter().any(|it| it["with"]["go-version-file"] == "a: b/go.mod");
        assert_eq!(go, files[0].0 == "go.mod");
    }
}

#[test]
fn the_workflow_hands_the_arguments_to_the_projects_tool() {
    let (scratch, init) = (Scratch::new(), format!("init --from {GIT}#abc -- -run 'A|B' ./codec"));
    scratch.write(".git/HEAD", "").run(&init).exits(2).says("there is none");
    assert!(!scratch.path("cases").exists());
    scratch
        .write("go.mod", "")
        .run(&init)
        .exits(0)
        .says("runner test --targets x86_64,aarch64 -- -run 'A|B' ./codec\n");
    assert!(script(&scratch, "Run").ends_with("report.html\" -- -run 'A|B' ./codec\n"));
}

#[test]
fn the_workflow_gets_a_baseline_that_lies_in_the_project() {
    let scratch = Scratch::new();
    scratch
        .write(".git/HEAD", "")
        .write("lib/go.mod", "")
        .write("far.rec", "")
        .write("lib/old one.rec", "");
    let init = |options| scratch.run(&format!("init lib --from {GIT}#abc {options}"));
    init("--baseline far.rec").exits(2).says("CI would not have far.rec");
    init("--baseline 'lib/old one.rec' --ignore-output TestSize -- -short").exits(0);
    let end = " --baseline 'old one.rec' --ignore-output TestSize -- -short\n";
    assert!(script(&scratch, "Run").ends_with(end));
}

#[test]
fn without_from_the_workflow_is_pinned_to_this_binarys_commit_or_init_asks() {
    let scratch = Scratch::new();
    let init = scratch.write("go.mod", "").run("init");
    match option_env!("RUNNER_REPOSITORY").and_then(|origin| origin.split_once('#')) {
        Some((url, commit)) => {
            assert!(script(&scratch, "the runner").contains(&format!("{url} --rev {commit}")));
        }
        None => {
            init.exits(2).says("--from https:");
            assert!(!scratch.path(".github").exists());
        }
    }
}

#[test]
fn a_source_that_is_no_plain_url_is_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    for (from, why) in [
        ("conformance-runner", "expected the URL"),
        ("../runner", "expected the URL"),
        ("'https://git.example/$(id)'", "may not hold '$'"),
        ("https://me:token@git.example/runner", "would publish"),
        ("https://git.example/runner#--path", "a commit or a tag"),
        ("https://git.example/r.tar.gz#v1", "SHA-256"),
        ("https://git.example/r-m68k-unknown-linux-gnu.tar.gz", "the archive for"),
    ] {
        scratch.run(&format!("init --from {from}")).exits(2).says(why);
    }
    assert!(!scratch.path("cases").exists());
}

#[test]
fn the_workflow_installs_an_archive_only_if_its_checksum_holds() {
    let scratch = Scratch::new();
    let shell = |lines: &str, variables: &Value| {
        let mut bash = command("bash");
        let variables = variables.as_object().into_iter().flatten();
        bash.envs(variables.map(|(name, value)| (name, value.as_str().unwrap())));
        bash.env("HOME", scratch.path("")).env("TMPDIR", scratch.path("tmp"));
        bash.env("GITHUB_PATH", scratch.path("path")).current_dir(scratch.path(""));
        Finished::of(bash.args(["-ec", lines]))
    };
    scratch.write("release/runner", "the binary");
    shell("tar -czf r.tar.gz release; sha256sum r.tar.gz >r.tar.gz.sha256", &Value::Null).exits(0);
    let sum = scratch.read("r.tar.gz.sha256")[..64].to_owned();
    for (pin, holds) in
        [(format!("#{}", "0".repeat(64)), false), (format!("#{sum}"), true), (String::new(), true)]
    {
        shell("rm -rf .github .runner path", &Value::Null).exits(0);
        let url = format!("file://{}{pin}", scratch.path("r.tar.gz").display());
        scratch.run(&format!("init --from {url}")).exits(0);
        shell(&script(&scratch, "the runner"), &step(&scratch, "the runner")["env"])
            .exits((!holds).into());
        let directory = std::fs::read_to_string(scratch.path("path")).ok();
        let binary =
            directory.map(|directory| scratch.read(&format!("{}/runner", directory.trim())));
        assert_eq!(binary.as_deref(), holds.then_some("the binary"));
    }
}

#[test]
fn toolchains_prints_what_a_new_machine_needs() {
    let scratch = Scratch::new();
    scratch.run("toolchains").exits(0).says("--yes --no-install-recommends qemu-user\n");
    let run = scratch.run("toolchains --targets armv7,wasm32-wasip1 --languages rust");
    run.exits(0).says("gcc-arm-linux-gnueabihf libc6-dev-armhf-cross nodejs qemu-user\n");
    run.says("rustup target add armv7-unknown-linux-gnueabihf wasm32-wasip1\n");
}

#[test]
fn no_example_installs_the_runner_by_its_name_alone() {
    for entry in std::fs::read_dir(project("ci/examples")).unwrap() {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        let mut installs = text.lines().filter(|line| line.contains("cargo install"));
        assert!(installs.all(|line| line.contains("--git") && line.contains("--rev")), "{text}");
    }
}

#[test]
fn in_an_empty_directory_init_and_then_matrix_pass() {
    let scratch = Scratch::new();
    scratch.run("init").exits(0).says("wrote cases/starter.yaml");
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
    scratch
        .run(&format!("init 'my project' --from {GIT}"))
        .exits(0)
        .says("kept  my project/cases/starter.yaml");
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
