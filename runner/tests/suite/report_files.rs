//! Where reports are written, and what is left there when they are not.

use crate::report_fixture::{passing, verdict};
use crate::support::Scratch;
use runner::report::{Destinations, write_whole};
use std::os::unix::fs::{PermissionsExt, symlink};

fn destinations(scratch: &Scratch, junit: &str, json: &str) -> Destinations {
    let (junit, json) = (Some(scratch.path(junit)), Some(scratch.path(json)));
    Destinations { junit, json, ..Destinations::default() }
}

#[test]
fn a_stale_report_goes_even_when_another_path_is_refused() {
    let scratch = Scratch::new();
    scratch.write("old.json", "{\"ok\": true}");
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
fn a_report_goes_through_a_link_into_a_new_folder_with_normal_permissions() {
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
