//! The rules about imports that `docs/architecture.md` states.

use crate::support::project;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

type Path = Vec<String>;

/// A source file, without its comments and its unit tests.
struct Module {
    path: Path,
    /// Every path that it spells, with `crate` and `super` resolved.
    uses: Vec<Path>,
    /// The paths of its `pub use` lines, which are not among `uses`.
    exports: Vec<Path>,
    /// The first word of every other path.
    crates: Vec<String>,
}

/// The paths that `tokens` spell, with braces multiplied out: `a::{b, c}` is `a::b` and `a::c`.
fn paths(tokens: TokenStream, start: &[String], all: &mut Vec<Path>) {
    let (mut path, mut is_open) = (start.to_vec(), true);
    for token in tokens {
        match token {
            TokenTree::Ident(word) if is_open => {
                path.push(word.to_string());
                is_open = false;
            }
            TokenTree::Punct(mark) if mark.as_char() == ':' => {
                is_open |= mark.spacing() == proc_macro2::Spacing::Joint;
            }
            TokenTree::Group(group)
                if is_open && path.len() > start.len() && group.delimiter() == Delimiter::Brace =>
            {
                paths(group.stream(), &std::mem::replace(&mut path, start.to_vec()), all);
            }
            other => {
                all.push(std::mem::replace(&mut path, start.to_vec()));
                is_open = !matches!(other, TokenTree::Ident(_));
                match other {
                    TokenTree::Ident(word) => path.push(word.to_string()),
                    TokenTree::Group(group) => paths(group.stream(), &[], all),
                    _ => {}
                }
            }
        }
    }
    all.push(path);
}

fn module(path: Path, text: &str) -> Module {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let export = regex::Regex::new(r"(?m)^pub(?:\(.*?\))? use ([^;]*);").unwrap();
    let (mut all, mut exports) = (Vec::new(), Vec::new());
    for line in export.captures_iter(code) {
        let spelt = line[1].trim_start_matches("self::");
        let (start, spelt) =
            spelt.strip_prefix("crate::").map_or((&path[..], spelt), |it| (&[], it));
        paths(spelt.parse().unwrap(), start, &mut exports);
    }
    paths(export.replace_all(code, "").parse().unwrap(), &[], &mut all);
    let (mut uses, mut crates) = (Vec::new(), Vec::new());
    for spelt in all.into_iter().filter(|spelt| spelt.len() > 1) {
        let ups = spelt.iter().take_while(|word| *word == "super").count();
        match &*spelt[0] {
            "crate" => uses.push(spelt[1..].to_vec()),
            "super" => uses.push([&path[..path.len() - ups], &spelt[ups..]].concat()),
            first => crates.push(first.to_owned()),
        }
    }
    exports.retain(|export| export.len() > 1 && *export != path);
    Module { path, uses, exports, crates }
}

fn modules() -> Vec<Module> {
    let root = project("runner/src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().to_str()?.strip_suffix(".rs")?;
        let path = name.trim_end_matches("/mod").split('/').map(str::to_owned).collect();
        name.contains('/').then(|| module(path, &std::fs::read_to_string(&file).unwrap()))
    };
    let all = Vec::from_iter(files.filter_map(read));
    assert!(all.len() > 200);
    all
}

#[test]
fn an_import_is_seen_however_it_is_spelt() {
    let text =
        "use crate::{a, b::{c, d as e}}; use super::super::f; fn g() { h!(crate::i::J); k::l() }";
    let seen = module(["x", "y", "z"].map(String::from).into(), text);
    let uses = Vec::from_iter(seen.uses.iter().map(|path| path.join("::")));
    for wanted in ["a", "b::c", "b::d", "x::f", "i::J"] {
        assert!(uses.iter().any(|path| path == wanted), "{wanted} is not in {uses:?}");
    }
    assert_eq!(seen.crates, ["k"]);
}

#[test]
fn each_module_uses_only_those_above_it() {
    let library = std::fs::read_to_string(project("runner/src/lib.rs")).unwrap();
    let order = Vec::from_iter(
        library.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')),
    );
    let place = |path: &Path| order.iter().position(|name| *name == path[0]).unwrap();
    for module in modules() {
        for used in module.uses.iter().chain(&module.exports) {
            assert!(place(used) <= place(&module.path), "{:?} uses {used:?}", module.path);
        }
    }
}

/// The file that defines what a path names, wherever that is exported.
fn home<'a>(modules: &'a [Module], path: &[String]) -> Option<&'a Module> {
    let holders = modules.iter().filter(|module| path.starts_with(&module.path));
    let holder = holders.max_by_key(|module| module.path.len())?;
    let name = path.get(holder.path.len());
    match holder.exports.iter().find(|export| export.last() == name) {
        Some(export) if name.is_some() && export != path => home(modules, export),
        _ => Some(holder),
    }
}

#[test]
fn no_files_of_the_stages_that_run_tests_import_each_other_in_a_circle() {
    let stages = ["process", "target", "load", "build", "engine", "matrix"];
    let modules = modules();
    let mut left: Vec<(&Path, Vec<&Path>)> = Vec::new();
    for module in modules.iter().filter(|module| stages.contains(&&*module.path[0])) {
        let used = module.uses.iter().filter_map(|path| home(&modules, path));
        left.push((
            &module.path,
            used.map(|it| &it.path).filter(|it| **it != module.path).collect(),
        ));
    }
    // What uses none of the rest, or is used by none, is in no circle.
    let is_in = |left: &[(&Path, Vec<&Path>)], (path, uses): &(&Path, Vec<&Path>)| {
        left.iter().any(|(other, _)| uses.contains(other))
            && left.iter().any(|(_, others)| others.contains(path))
    };
    while let Some(place) = left.iter().position(|file| !is_in(&left, file)) {
        left.remove(place);
    }
    assert_eq!(Vec::from_iter(left.iter().map(|(path, _)| path.join("/"))), [""; 0]);
}

/// `selftest` plants some of its faults in CLIF.
#[test]
fn only_the_code_that_handles_clif_names_a_type_of_cranelift() {
    for module in modules() {
        let is_excepted = module.path == ["selftest", "lowering"]
            || module.path.iter().any(|part| part == "clif" || part == "cranelift");
        let named = module.crates.iter().find(|name| name.starts_with("cranelift_"));
        assert!(is_excepted || named.is_none(), "{:?} names {named:?}", module.path);
    }
}
