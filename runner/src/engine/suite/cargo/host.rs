//! Procedural macros and build dependencies are compiled for the host, alike for every variant. So
//! variants that have no build yet get them from the first, which builds ahead of the others.
//!
//! Cargo still checks each of them, and builds again whatever does not fit.

use crate::engine::suite::site::Site;
use crate::model::Result;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub(in crate::engine::suite) struct HostBuilds {
    /// The project's own packages, whose code may name the copy that it was built in.
    local: Vec<String>,
}

impl HostBuilds {
    /// `None` if the project has too little for the host to be worth waiting for.
    pub fn of(site: &Site) -> Result<Option<Self>> {
        let tree =
            site.tool("cargo")?.args(["tree", "--workspace", "--prefix=none", "--color=never"]);
        let (tree, _) = site.output(&tree)?;
        let local = tree.lines().filter(|line| line.contains(" (/"));
        let local = local.filter_map(|line| Some(line.split_once(' ')?.0.to_owned()));
        Ok(tree.contains(" (proc-macro)").then(|| Self { local: local.collect() }))
    }

    /// What cannot be handed over is built again, so a failure is no error.
    pub fn hand_over(&self, from: &Site, to: &Site) {
        let targets = from.directory.ancestors().map(|it| it.join("target"));
        let mut targets = targets.take_while(|it| it.starts_with(from.workplace.home.path()));
        let Some(target) = targets.find(|it| it.join("CACHEDIR.TAG").is_file()) else { return };
        let place =
            |path: &Path| Some(to.workplace.home.place_of(&from.workplace.home.original_of(path)?));
        if place(&target).is_none_or(|theirs| theirs.exists()) {
            return;
        }
        let is_local = |name: &str| {
            self.local.iter().any(|it| name.rsplit_once('-').is_some_and(|(own, _)| own == it))
        };
        let is_wanted = |entry: &walkdir::DirEntry| match (
            entry.depth(),
            entry.file_name().to_string_lossy(),
        ) {
            (1, name) => name == "CACHEDIR.TAG" || entry.path().join(".fingerprint").is_dir(),
            (2, name) => ["deps", "build", ".fingerprint"].contains(&&*name),
            (3, name) => !is_local(&name),
            _ => true,
        };
        let entries = walkdir::WalkDir::new(&target).into_iter().filter_entry(is_wanted);
        let handed = entries.into_iter().try_for_each(|entry| {
            let entry = entry?;
            duplicate(&entry, &place(entry.path()).unwrap_or_default())
        });
        if handed.is_err() {
            crate::process::remove_tree(&place(&target).unwrap_or_default());
        }
    }
}

/// A compiler replaces its products, so those can be links. Cargo and build scripts write in place.
fn duplicate(entry: &walkdir::DirEntry, to: &Path) -> io::Result<()> {
    let (from, about) = (entry.path(), entry.metadata()?);
    let is_library = from.extension().is_some_and(|it| it == "rlib" || it == "rmeta");
    if about.is_dir() {
        fs::create_dir_all(to)
    } else if entry.depth() <= 4 && (is_library || about.permissions().mode() & 0o111 != 0) {
        fs::hard_link(from, to)
    } else {
        fs::copy(from, to)?;
        fs::File::open(to)?.set_modified(about.modified()?)
    }
}
