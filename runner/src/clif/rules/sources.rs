//! The text of the rules that the linked Cranelift was built from.

use crate::clif::{CRANELIFT, Origin};
use crate::model::{Error, Result};
use std::borrow::Cow;
use std::path::Path;

include!("files.rs");

/// Those of the released crate, which `build.rs` found. A binary thus needs no source beside it.
const RELEASED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/released_rules.rs"));

pub struct Source {
    /// From the directory of `cranelift-codegen`, as Cranelift names it.
    pub name: String,
    pub text: Cow<'static, str>,
}

pub fn sources() -> Result<Vec<Source>> {
    if CRANELIFT.origin == Origin::Release && !RELEASED.is_empty() {
        let source = |&(name, text): &(&str, &'static str)| Source {
            name: name.to_owned(),
            text: text.into(),
        };
        return Ok(RELEASED.iter().map(source).collect());
    }
    read(&CRANELIFT.directory, &std::env::current_exe().unwrap_or_default())
}

/// A file that was edited after `binary` was built has other rules on its lines.
fn read(directory: &Path, binary: &Path) -> Result<Vec<Source>> {
    let unreadable =
        |cause| Error::io(format_args!("read Cranelift's rules in {}", directory.display()), cause);
    let changed = |path: &Path| path.metadata().and_then(|about| about.modified()).ok();
    let source = |name: String| {
        let path = directory.join(&name);
        if changed(binary).is_some_and(|built| changed(&path) > Some(built)) {
            let path = path.display();
            return Err(Error::new(format!("{path} is newer than this runner; build it again")));
        }
        Ok(Source { text: std::fs::read_to_string(path).map_err(unreadable)?.into(), name })
    };
    rule_files(directory).map_err(unreadable)?.into_iter().map(source).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs::File;
    use std::time::SystemTime;

    #[test]
    fn a_checkout_is_read_unless_it_changed_after_the_build() {
        let checkout = tempfile::tempdir().unwrap();
        let (directory, binary) = (checkout.path(), checkout.path().join("runner"));
        assert!(read(directory, &binary).is_err());
        for inner in RULE_DIRECTORIES {
            std::fs::create_dir_all(directory.join(inner)).unwrap();
        }
        std::fs::write(directory.join("src/opts/new.isle"), "(rule (simplify x) x)").unwrap();
        let built = File::create(&binary).unwrap();
        assert_eq!(read(directory, &binary).unwrap()[0].name, "src/opts/new.isle");
        built.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let refusal = read(directory, &binary).err().unwrap().to_string();
        assert!(refusal.contains("new.isle is newer than this runner"), "{refusal}");
    }
}
