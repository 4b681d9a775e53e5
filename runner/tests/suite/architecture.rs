//! The rules about imports that `docs/architecture.md` states.

use crate::support::project;

/// The code of each file of a top-level module, without its comments.
fn sources(module: &str) -> Vec<(String, String)> {
    let entries =
        walkdir::WalkDir::new(project("runner/src").join(module)).into_iter().map(Result::unwrap);
    let files =
        entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "rs"));
    let code =
        |text: String| text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    files
        .map(|file| {
            (file.path().display().to_string(), code(std::fs::read_to_string(file.path()).unwrap()))
        })
        .collect()
}

#[test]
fn each_module_uses_only_those_above_it() {
    let library = std::fs::read_to_string(project("runner/src/lib.rs")).unwrap();
    let modules = Vec::from_iter(
        library.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')),
    );
    assert!(modules.len() > 10);
    for (place, module) in modules.iter().enumerate() {
        for (path, code) in sources(module) {
            for later in &modules[place + 1..] {
                assert!(!code.contains(&format!("crate::{later}")), "{path} uses {later}");
            }
        }
    }
}

#[test]
fn the_folder_and_all_that_it_uses_know_nothing_of_cranelift() {
    let files = ["lang", "model", "fold"].map(sources).concat();
    assert!(files.len() > 10);
    for (path, code) in files {
        assert!(!code.contains("cranelift_"), "{path} uses Cranelift");
    }
}
