//! The user's arguments for `go test`, with the packages to test where they name none.

use crate::engine::suite::site::Site;
use crate::model::{Error, Result};

/// They would run no test, or start the programs in another way.
const REFUSED: [&str; 7] = ["bench", "c", "exec", "o", "n", "list", "fuzz"];

/// The flags of `go help build` and `go help testflag` that take no value.
const SWITCHES: [&str; 19] = [
    "a",
    "asan",
    "benchmem",
    "buildvcs",
    "cover",
    "failfast",
    "fullpath",
    "i",
    "json",
    "linkshared",
    "modcacherw",
    "msan",
    "race",
    "short",
    "trimpath",
    "v",
    "work",
    "x",
    "artifacts",
];

pub(super) fn with_packages(site: &Site) -> Result<Vec<String>> {
    let words = &site.suite.args;
    let mut own = words.iter().take_while(|word| !matches!(word.as_str(), "-args" | "--args"));
    let mut has_packages = false;
    while let Some(word) = own.next() {
        let Some(flag) = word.strip_prefix('-').map(|it| it.trim_start_matches('-')) else {
            has_packages = true;
            continue;
        };
        let name = flag.split('=').next().unwrap_or(flag);
        if REFUSED.contains(&name) {
            return Err(Error::new(format!("`go test` cannot be given `-{name}` here")));
        } else if name == flag && !SWITCHES.contains(&name) {
            own.next();
        }
    }
    let packages = match site.only {
        _ if has_packages => Vec::new(),
        Some(title) => vec![title.set.clone()],
        None => all_packages(site)?,
    };
    Ok([&packages[..], words].concat())
}

/// At the top of a workspace, Go takes `./...` only if a module is there too, and then for that one.
fn all_packages(site: &Site) -> Result<Vec<String>> {
    if site.directory.join("go.work").is_file() {
        let (directories, finished) =
            site.output(&site.tool("go")?.args(["list", "-m", "-f={{.Dir}}"]))?;
        if finished.end.is_success() {
            return Ok(directories.lines().map(|directory| format!("{directory}/...")).collect());
        }
    }
    Ok(vec!["./...".to_owned()])
}
