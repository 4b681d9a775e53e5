//! Where reports are written, and what is left there when they are not.

use crate::report_fixture::{passing, verdict};
use crate::support::{Finished, Scratch};
use runner::report::{Destinations, write_whole};
use std::os::unix::fs::{PermissionsExt, symlink};

fn destinations(scratch: &Scratch, junit: &str, json: &str) -> Destinations {
    let (junit, json) = (Some(scratch.path(junit)), Some(scratch.path(json)));
    Destinations { junit, json, ..Destinations::default() }
}

#[test]
fn a_stale_report_goes_even_when_another_path_is_refused() {
    let scratch = Scratch::new();
    scratch.write("old.json", r#"{"format": 1, "ok": true}"#);
    let refusal = destinations(&scratch, "tmp", "old.json").prepare().unwrap_err().to_string();
    assert!(refusal.contains("tmp: is a directory"), "{refusal}");
    assert!(!scratch.path("old.json").exists());
}

#[test]
fn two_names_of_one_file_are_refused() {
    let scratch = Scratch::new();
    symlink("report", scratch.path("link")).unwrap();
    let refusal = destinations(&scratch, "tmp/../report", "link").prepare().unwrap_err();
    assert!(refusal.to_string().starts_with("--junit and --json both write to"), "{refusal}");
}

#[test]
fn a_set_given_as_a_report_is_left_alone() {
    let scratch = Scratch::new();
    scratch.write("mine.YAML", "tests: []");
    assert!(destinations(&scratch, "r.xml", "mine.YAML").prepare().is_err());
    assert_eq!(scratch.read("mine.YAML"), "tests: []");
}

#[test]
fn a_report_goes_through_a_link_into_a_new_directory_with_normal_permissions() {
    let scratch = Scratch::new();
    symlink("new/deep/r.json", scratch.path("link")).unwrap();
    let destinations = destinations(&scratch, "r.xml", "link");
    destinations.prepare().unwrap();
    let extra = [("faults".to_owned(), 3.into())].into_iter().collect();
    destinations.write(&verdict(vec![passing("t")]), extra).unwrap();

    assert_eq!(scratch.json("new/deep/r.json")["faults"], 3);
    assert!(scratch.path("link").is_symlink());
    assert_eq!(scratch.path("new/deep").read_dir().unwrap().count(), 1);
    let mode = |name| scratch.path(name).metadata().unwrap().permissions().mode();
    scratch.write("ordinary", "");
    assert_eq!(mode("r.xml"), mode("ordinary"));
}

#[test]
fn a_reader_of_the_old_file_never_sees_part_of_the_new() {
    let scratch = Scratch::new();
    let old = std::fs::File::open(scratch.write("file", "old").path("file")).unwrap();
    write_whole(&scratch.path("file"), b"new").unwrap();
    assert_eq!(std::io::read_to_string(old).unwrap(), "old");
    assert_eq!(scratch.read("file"), "new");
}

#[test]
fn a_full_device_is_an_error_and_the_other_reports_are_still_written() {
    let scratch = Scratch::new();
    let written = destinations(&scratch, "/dev/full", "r.json")
        .write(&verdict(vec![passing("t")]), Default::default());
    assert!(written.unwrap_err().to_string().starts_with("cannot write /dev/full"));
    assert_eq!(scratch.json("r.json")["ok"], true);
}

const REPORTS: [&str; 5] = ["junit", "json", "markdown", "html", "record"];

fn with_a_set() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.yaml", "tests: [{name: t, expr: '1'}]");
    scratch
}

fn matrix(scratch: &Scratch, options: &str) -> Finished {
    scratch.run(&format!("matrix s.yaml --targets x86_64 {options}"))
}

/// Each goes to a file with the name of its option.
fn all_reports() -> String {
    REPORTS.map(|report| format!("--{report} {report}")).join(" ")
}

#[test]
fn a_report_replaces_an_empty_file_or_one_of_its_kind_and_no_other() {
    let scratch = with_a_set();
    REPORTS.iter().for_each(|report| _ = scratch.write(report, ""));
    matrix(&scratch, &all_reports()).exits(0);
    scratch.write("s.yaml", "tests: [{name: t, inputs: {a: u8}, expr: a, cases: [1 => 2]}]");
    matrix(&scratch, &all_reports()).exits(1);
    matrix(&scratch, &all_reports()).exits(1);

    scratch.write("package.json", r#"{"format": 1, "name": "mine"}"#);
    scratch.write("pom.xml", "<?xml version=\"1.0\"?>\n<project><testsuites/></project>");
    scratch
        .write("README.md", "## Mine\n")
        .write("index.html", "<!doctype html><title>Mine</title>");
    let files = [&REPORTS[..], &["package.json", "pom.xml", "README.md", "index.html"]].concat();
    for report in REPORTS {
        for file in files.iter().filter(|file| **file != report) {
            let before = std::fs::read(scratch.path(file)).unwrap();
            matrix(&scratch, &format!("--{report} {file}")).exits(2).says("would replace");
            matrix(&scratch, &format!("--{report} {file} --no-such-option")).exits(2);
            assert_eq!(std::fs::read(scratch.path(file)).unwrap(), before, "--{report} {file}");
        }
    }
}

#[test]
fn a_run_that_does_not_start_leaves_the_old_record_and_no_old_report() {
    let scratch = with_a_set();
    for mistake in ["--targts all", "--jobs none", "typo.yaml", "--baseline record", "--html"] {
        matrix(&scratch, &all_reports()).exits(0);
        matrix(&scratch, &format!("{} --help", all_reports())).exits(0);
        assert!(REPORTS.iter().all(|file| scratch.path(file).exists()));
        let options = all_reports().replace("--json ", "--json=");
        let (first, last) = if mistake == "--html" { ("", mistake) } else { (mistake, "") };
        matrix(&scratch, &format!("{first} {options} {last}")).exits(2);
        let left = Vec::from_iter(REPORTS.into_iter().filter(|file| scratch.path(file).exists()));
        assert_eq!(left, ["record"], "{mistake}");
    }
    matrix(&scratch, "--json out/qualify.json").exits(0);
    scratch.run("qualify --profile quick --out out").exits(2);
    assert!(!scratch.path("out/qualify.json").exists());
}

#[test]
fn no_text_of_a_user_or_a_child_becomes_a_workflow_command() {
    let scratch = Scratch::new();
    scratch.write("a", "x=##[error]a\n::error::a\n").write("b", "x=##[error]b\n::error::b\n");
    let claim = r"printf '::error::a\n\r::error::b ##[error]c\n' >&2; exit 1";
    let set =
        serde_json::json!({"programs": [{"name": "##[error]", "run": "true", "claim": claim}]});
    scratch.write("s.yaml", set.to_string());
    let to_log = ["junit", "json", "markdown", "html"].map(|it| format!("compare a b --{it} -"));
    for line in
        to_log.iter().map(String::as_str).chain(["compare a b", "matrix s.yaml", "list s.yaml"])
    {
        let run = Finished::of(scratch.command(line).env("GITHUB_ACTIONS", "true"));
        run.says("error");
        for stream in [&run.stdout, &run.stderr] {
            let mut resume = None;
            for line in stream.split(['\n', '\r']).map(str::trim_start) {
                if resume.is_some() {
                    resume.take_if(|resume| resume == line);
                } else if let Some(token) = line.strip_prefix("::stop-commands::") {
                    resume = Some(format!("::{token}::"));
                } else if !line.starts_with("::error title=") && !line.starts_with("::error file=")
                {
                    assert!(!line.starts_with("::") && !line.contains("##["), "{line}");
                }
            }
            assert_eq!(resume, None);
        }
        if line.contains("--json") {
            let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
            assert_eq!(report["failures"][0]["examples"][0]["outcomes"][0]["text"], "##[error]a");
        }
    }
}
