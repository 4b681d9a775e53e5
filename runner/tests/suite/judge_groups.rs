//! A failure shows who agrees with whom.

use crate::support::Scratch;
use serde_json::json;

/// Compares plain outputs, which are named `a`, `b` and so on.
fn compared(outputs: &[&str]) -> (Scratch, crate::support::Finished) {
    let scratch = Scratch::new();
    let names = Vec::from_iter(('a'..).take(outputs.len()).map(String::from));
    names.iter().zip(outputs).for_each(|(name, text)| _ = scratch.write(name, text));
    let reports = "--json r.json --junit r.xml --markdown r.md --html r.html";
    let finished = scratch.run(&format!("compare {} {reports}", names.join(" ")));
    finished.exits(1);
    (scratch, finished)
}

#[test]
fn every_report_names_the_one_that_differs_and_all_still_fail() {
    let (scratch, finished) = compared(&["x=1\n", "x=2\n", "x=1\n", "x=1\n"]);
    let sentence = "b differs from the other three";
    finished.says(sentence);
    for file in ["r.xml", "r.md", "r.html"] {
        assert!(scratch.read(file).contains(sentence), "{file}");
    }
    let failure = &scratch.json("r.json")["failures"][0];
    assert_eq!(failure["targets"], json!(["a", "b", "c", "d"]));
    assert_eq!(failure["groups"], json!([["a", "c", "d"], ["b"]]));
}

#[test]
fn targets_are_one_group_only_if_they_agree_on_every_case() {
    let (scratch, finished) = compared(&["x=1\ny=1\n", "x=1\ny=2\n", "x=2\ny=1\n", "x=2\ny=1\n"]);
    finished.says("c and d agree; a stands alone; b stands alone");
    assert_eq!(scratch.json("r.json")["failures"][0]["groups"], json!([["c", "d"], ["a"], ["b"]]));
}

#[test]
fn a_split_without_a_larger_side_singles_nobody_out() {
    compared(&["1\n", "2\n", "1\n", "2\n"]).1.says("a and c agree; b and d agree");
    compared(&["1\n", "2\n", "3\n"]).1.says("no two of them agree");
    compared(&["1\n", "2\n"]).1.says("differs on a and b (value)\n");
}
