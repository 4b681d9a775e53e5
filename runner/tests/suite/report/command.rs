//! The reports of real runs.

use crate::report::testcases;
use crate::support::{Finished, Scratch, closed_pipe};
use std::fs::File;

/// A set whose one test, at line 2, fails on x86_64 alone. `name` is in YAML's double quotes.
fn failing_set(name: &str) -> Scratch {
    let scratch = Scratch::new();
    let test = "inputs: {a: f64, b: f64}\n    expr: (a / b).to_bits()\n    cases: ['0.0, 0.0']";
    scratch.write("sets/nan.yaml", format!("tests:\n  - name: \"{name}\"\n    {test}\n"));
    scratch
}

#[test]
fn a_name_full_of_markup_and_controls_stays_text_in_every_report() {
    let scratch = failing_set(r"</script><b>]]>\e[2J\x01");
    let shown = r"</script><b>]]>\u{1b}[2J\u{1}";
    let run = scratch.run("matrix sets --junit r.xml --json r.json --markdown r.md --html r.html");
    run.exits(1).says(shown).says("0xfff8000000000000").omits("\u{1b}").omits("\u{1}");
    let ends: Vec<_> = testcases(&scratch, "r.xml").into_iter().map(|it| (it.0, it.1)).collect();
    let end = |target, end: &str| (format!("{shown} [{target}]"), end.to_owned());
    assert_eq!(ends, [end("x86_64", "failure"), end("aarch64", "pass")]);
    assert_eq!(scratch.json("r.json")["failures"][0]["test"], "</script><b>]]>\u{1b}[2J\u{1}");
    assert!(scratch.read("r.md").contains("nan::&#60;/script&#62;&#60;b&#62;"));
    assert!(!scratch.read("r.html").contains("<b>"));
}

#[test]
fn under_github_actions_a_failure_annotates_its_line_and_adds_to_the_summary() {
    let scratch = failing_set("50%, ##[group]");
    scratch.write("summary", "earlier\n");
    let mut command = scratch.command("matrix nan.yaml --markdown ../summary");
    command.current_dir(scratch.path("sets")).env("GITHUB_WORKSPACE", scratch.path(""));
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "../summary");
    let run = Finished::of(&mut command);
    let lines: Vec<_> = run.exits(1).stdout.lines().collect();
    let [stop, .., resume, annotation] = lines[..] else { panic!("{}", run.stdout) };
    assert_eq!(resume, format!("::{}::", stop.strip_prefix("::stop-commands::").unwrap()));
    let start =
        "::error file=sets/nan.yaml,line=2,title=nan%3A%3A50%25%2C ##[group]::1 case differs";
    assert!(annotation.starts_with(start) && annotation.contains("%0Arerun: "), "{annotation}");
    assert!(scratch.read("summary").starts_with("earlier\n## ❌ FAIL"));
}

#[test]
fn a_report_on_standard_output_is_all_that_is_there() {
    let scratch = failing_set("t");
    let file = File::create(scratch.path("out")).unwrap();
    Finished::of(scratch.command("matrix sets --json /dev/stdout").stdout(file)).exits(1);
    assert_eq!(scratch.json("out")["ok"], false);
}

#[test]
fn a_run_that_ends_early_leaves_no_earlier_report() {
    let scratch = Scratch::new();
    scratch.write("r.xml", "<testsuites/>").write("bad.yaml", "tests: 3");
    scratch.run("matrix bad.yaml --junit r.xml").exits(2);
    assert!(!scratch.path("r.xml").exists());
}

#[test]
fn a_closed_pipe_is_an_error_and_the_files_are_still_written() {
    let scratch = failing_set("t");
    let run = Finished::of(scratch.command("matrix sets --json r.json").stdout(closed_pipe()));
    run.exits(2).says("cannot write to standard output").omits("panicked");
    assert_eq!(scratch.json("r.json")["totals"]["failed"], 1);
}

#[test]
fn verbose_shows_the_bits_of_a_small_test_that_passes() {
    let scratch = failing_set("t");
    let bits = "0x7ff8000000000000";
    scratch.run("matrix sets --targets aarch64").exits(0).omits(bits);
    scratch.run("matrix sets --targets aarch64 --verbose").exits(0).says(bits).says("emulated");
}
