//! Which Cranelift is inside this binary.
//!
//! Cargo only warns when it ignores a `[patch]`, and a lock file need not describe the build that
//! `cargo install` made. So we ask the linked code for the path that it was compiled from.

use std::cell::Cell;
use std::fmt;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub static CRANELIFT: LazyLock<Cranelift> =
    LazyLock::new(|| Cranelift::new(cranelift_codegen::VERSION, Path::new(source_file())));

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cranelift {
    /// Such as `0.135.12`.
    pub version: &'static str,
    pub origin: Origin,
    /// Where the `cranelift-codegen` crate was when this binary was built.
    pub directory: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Release,
    /// A repository that Cargo checked out, and the start of the commit's hash.
    Git(String),
    Path,
}

impl Cranelift {
    fn new(version: &'static str, source_file: &Path) -> Self {
        let sources = source_file.ancestors().find(|directory| directory.ends_with("src"));
        let root = sources.and_then(Path::parent).unwrap_or(source_file);
        let parts: Vec<_> = root.iter().filter_map(|part| part.to_str()).collect();
        let commit = parts.windows(4).find(|part| part[..2] == ["git", "checkouts"]);
        let origin = match (&parts[..], commit) {
            ([.., "registry", "src", _, _], _) => Origin::Release,
            (_, Some(part)) => Origin::Git(part[3].to_owned()),
            _ => Origin::Path,
        };
        // Cranelift appends the commit of whatever repository encloses it, a home directory's included.
        Self {
            version: version.split('-').next().unwrap_or(version),
            origin,
            directory: root.to_owned(),
        }
    }
}

impl fmt::Display for Cranelift {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.origin {
            Origin::Release => write!(f, "{} (release)", self.version),
            Origin::Git(commit) => write!(f, "{} (git {commit})", self.version),
            Origin::Path => write!(f, "{} (path {})", self.version, self.directory.display()),
        }
    }
}

/// One of `cranelift-codegen`'s source files: we have it call us, and note the caller.
fn source_file() -> &'static str {
    struct Witness<'a>(&'a Cell<&'static str>);
    impl AsRef<[u8]> for Witness<'_> {
        #[track_caller]
        fn as_ref(&self) -> &[u8] {
            self.0.set(Location::caller().file());
            &[]
        }
    }
    let file = Cell::default();
    cranelift_codegen::ir::UserFuncName::testcase(Witness(&file));
    file.get()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_linked_code_names_one_of_its_own_files() {
        assert!(source_file().ends_with("src/ir/extname.rs"), "{}", source_file());
    }

    #[test]
    fn a_release_a_checkout_and_a_path_are_told_apart() {
        let shown = |root: &str| {
            Cranelift::new("0.135.1-abc", &Path::new(root).join("src/ir/extname.rs")).to_string()
        };
        assert_eq!(shown("/c/registry/src/index-1/cranelift-codegen-0.135.1"), "0.135.1 (release)");
        assert_eq!(
            shown("/c/git/checkouts/w-1/f00ba12/cranelift/codegen"),
            "0.135.1 (git f00ba12)"
        );
        assert_eq!(shown("/src/w/cranelift/codegen"), "0.135.1 (path /src/w/cranelift/codegen)");
    }
}
