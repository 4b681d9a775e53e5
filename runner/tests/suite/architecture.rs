//! The rules about imports that `docs/architecture.md` states.

use crate::support::project;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

type Path = Vec<String>;

/// A source file, without its comments and its unit tests.
struct Module {
    path: Path,
    /// Every path that it spells, with `crate` and `super` resolved.
    uses: Vec<Path>,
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
    let mut all = Vec::new();
    paths(code.parse().unwrap(), &[], &mut all);
    let (mut uses, mut crates) = (Vec::new(), Vec::new());
    for spelt in all.into_iter().filter(|spelt| spelt.len() > 1) {
        let ups = spelt.iter().take_while(|word| *word == "super").count();
        match &*spelt[0] {
            "crate" => uses.push(spelt[1..].to_vec()),
            "super" => uses.push([&path[..path.len() - ups], &spelt[ups..]].concat()),
            first => crates.push(first.to_owned()),
        }
    }
    Module { path, uses, crates }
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
        for used in &module.uses {
            assert!(place(used) <= place(&module.path), "{:?} uses {used:?}", module.path);
        }
    }
}

#[test]
fn the_folder_and_a_target_know_nothing_of_cranelift() {
    for module in modules() {
        if ["lang", "model", "fold", "target"].contains(&&*module.path[0]) {
            let named = module.crates.iter().find(|name| name.starts_with("cranelift_"));
            assert_eq!(named, None, "in {:?}", module.path);
        }
    }
}
