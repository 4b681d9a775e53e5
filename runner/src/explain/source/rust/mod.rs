//! Rust. Each file of the project's crates is rewritten where it lies, and each crate's root gets
//! the recorder.

mod wrap;

use super::super::side::Side;
use super::super::subject::Step;
use super::Marker;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub fn rewrite(side: &Side, trace: &Path, marker: &mut Marker) -> Step<Vec<(PathBuf, Arc<[u8]>)>> {
    let roots = &side.seen.crate_roots;
    let mut waiting = Vec::from_iter(roots.iter().map(|file| Module::beside(file, false)));
    let mut rewritten = BTreeMap::new();
    while let Some(module) = waiting.pop() {
        let Ok(file) = module.file.canonicalize() else { continue };
        let Ok(own) = file.strip_prefix(&side.root) else { continue };
        if rewritten.contains_key(&file) {
            continue;
        }
        let text = String::from_utf8_lossy(&side.original(&file)?).into_owned();
        // The parser leaves out a byte-order mark, and would count positions from after it.
        let text = text.trim_start_matches('\u{feff}');
        let mut new = match syn::parse_file(text).ok().filter(|tree| tree.shebang.is_none()) {
            Some(tree) => {
                module.children(&tree.items, &mut waiting);
                wrap::file(&tree, text, own.into(), module.is_conditional, marker)
            }
            None => text.into(),
        };
        if roots.contains(&file) {
            new.extend(super::recorder(include_str!("recorder.rs.txt"), trace).bytes());
        }
        rewritten.insert(file, new.into());
    }
    Ok(rewritten.into_iter().collect())
}

#[derive(Clone)]
struct Module {
    file: PathBuf,
    /// Where the files of its own modules are.
    directory: PathBuf,
    is_conditional: bool,
}

impl Module {
    /// One whose modules lie beside its file.
    fn beside(file: &Path, is_conditional: bool) -> Self {
        Self { file: file.into(), directory: file.with_file_name(""), is_conditional }
    }

    /// Lists each file that a `mod` item may mean.
    fn children(&self, items: &[syn::Item], found: &mut Vec<Self>) {
        for item in items {
            let syn::Item::Mod(item) = item else { continue };
            let name = syn::ext::IdentExt::unraw(&item.ident).to_string();
            let directory = self.directory.join(&name);
            let is_conditional = self.is_conditional || item.attrs.iter().any(wrap::is_cfg);
            let child = |file| Self { file, directory: directory.clone(), is_conditional };
            match (&item.content, item.attrs.iter().find_map(named_path)) {
                (Some((_, items)), _) => child(self.file.clone()).children(items, found),
                (None, Some(path)) => {
                    found.push(Self::beside(&self.file.with_file_name(path), is_conditional));
                }
                (None, None) => {
                    found.extend(
                        [directory.with_extension("rs"), directory.join("mod.rs")].map(child),
                    );
                }
            }
        }
    }
}

fn named_path(attribute: &syn::Attribute) -> Option<String> {
    let pair = attribute.meta.require_name_value().ok().filter(|it| it.path.is_ident("path"))?;
    match &pair.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}
