//! The cache of compiled code, which must never change a verdict.

use crate::support::{Finished, Scratch};
use std::path::PathBuf;

fn set(expr: &str, case: &str, flags: &str) -> String {
    let test = |name, expr, case| {
        format!(
            "  - {{name: {name}, inputs: {{a: i32, b: i32}}, expr: '{expr}', cases: ['{case}']}}\n"
        )
    };
    format!(
        "flags: {{{flags}}}\ntests:\n{}{}",
        test("fixed", "a - b", "5, 3"),
        test("edited", expr, case)
    )
}

fn files(scratch: &Scratch) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(scratch.path("cache")).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn only_what_an_edit_changes_is_compiled_again() {
    let scratch = Scratch::new();
    let added = |text: String, options: &str| {
        let before = files(&scratch).len();
        scratch
            .write("set.yaml", text)
            .run(&format!("matrix set.yaml --opt speed {options}"))
            .exits(0);
        files(&scratch).len() - before
    };
    assert_eq!(added(set("a + b", "1, 2 => 3", ""), ""), 4);
    assert_eq!(added(set("a + b", "1, 2 => 3", ""), ""), 0);
    assert_eq!(added(set("a * b", "1, 2 => 2", ""), ""), 2);
    assert_eq!(added(set("a * b", "4, 2 => 8", ""), ""), 2);
    assert_eq!(added(set("a * b", "4, 2 => 8", ""), "--arms call"), 4);
    assert_eq!(added(set("a * b", "4, 2 => 8", ""), "--targets x86_64-v2"), 2);
    assert_eq!(added(set("a * b", "4, 2 => 8", "regalloc_algorithm: single_pass"), ""), 4);
}

#[test]
fn cached_code_is_run_and_judged_again() {
    let scratch = Scratch::new();
    scratch.write("set.yaml", set("a + b", "1, 2 => 3", "")).run("matrix set.yaml").exits(0);
    scratch.write("set.yaml", set("a + b", "1, 2 => 4", "")).run("matrix set.yaml").exits(1);
    scratch.script("bin/qemu-aarch64", "echo qemu-aarch64 version 7.2.0");
    scratch.write("set.yaml", set("a + b", "1, 2 => 3", ""));
    scratch.run("matrix set.yaml --emulate").exits(2);
}

#[test]
fn damaged_or_swapped_files_are_compiled_again() {
    let scratch = Scratch::new();
    scratch.write("set.yaml", set("a + b", "1, 2 => 3", "")).run("matrix set.yaml").exits(0);
    let paths = files(&scratch);
    let contents = || Vec::from_iter(paths.iter().map(|path| std::fs::read(path).unwrap()));
    let good = contents();
    for (place, path) in paths.iter().enumerate() {
        let mut bad = good[place].clone();
        match place % 4 {
            0 => bad.clear(),
            1 => bad.truncate(100),
            2 => bad[200] ^= 1,
            _ => bad.clone_from(&good[0]),
        }
        std::fs::write(path, bad).unwrap();
    }
    scratch.run("matrix set.yaml").exits(0);
    assert!(contents() == good);
}

#[test]
fn the_cache_can_be_off_or_unusable() {
    let scratch = Scratch::new();
    scratch.write("set.yaml", set("a + b", "1, 2 => 3", ""));
    Finished::of(scratch.command("matrix set.yaml").env("RUNNER_CACHE", "off")).exits(0);
    assert!(!scratch.path("cache").exists());
    scratch.write("cache", "a file").run("matrix set.yaml").exits(0);
}
