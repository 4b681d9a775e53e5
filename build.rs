//! Refuses a system that the runner cannot work on, notes which repository the source came from, and
//! watches the built-in data: Cargo does not otherwise see a file that is added to a directory which
//! `include_dir!` embeds. It also finds the rules of the released Cranelift.

use std::path::{Path, PathBuf};
use std::process::Command;

include!("runner/src/clif/rules/files.rs");

fn main() {
    if std::env::var_os("CARGO_CFG_TARGET_OS").is_some_and(|system| system != "linux") {
        println!(
            "cargo::error=the runner needs Linux, since its guests and qemu-user do; \
             elsewhere, use a container, a virtual machine or WSL 2"
        );
    }
    for directory in ["cases", "sweeps", "targets", "qemu"] {
        println!("cargo::rerun-if-changed={directory}");
    }
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
    let rules = format!("&[{}]", released_rules().unwrap_or_default());
    std::fs::write(out.join("released_rules.rs"), rules).expect("Cargo made the directory");
    if let Some(repository) = repository() {
        println!("cargo::rustc-env=RUNNER_REPOSITORY={repository}");
    }
}

/// Code for the name and text of each file, where Cargo unpacked them. A runner that is built with
/// any other Cranelift reads that one's files when it runs.
fn released_rules() -> Option<String> {
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".cargo")))?;
    // `cranelift-codegen` asks for exactly its own version of this crate.
    let name = format!("cranelift-codegen-{}", cranelift_codegen_shared::VERSION);
    let registries = std::fs::read_dir(home.join("registry/src")).ok()?.flatten();
    let directory =
        registries.map(|it| it.path().join(&name)).find(|directory| directory.is_dir())?;
    let entry = |name: &String| format!("({name:?}, include_str!({:?})),", directory.join(name));
    Some(rule_files(&directory).ok()?.iter().map(entry).collect())
}

#[expect(clippy::disallowed_methods, reason = "a build script has no threads")]
fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    Some(text).filter(|text| output.status.success() && !text.is_empty())
}

/// `URL#COMMIT`, if others can fetch this commit from there. `runner init` installs from it.
fn repository() -> Option<String> {
    // Without this, Git would answer for a repository that merely holds a copy of the source.
    Path::new(".git").exists().then_some(())?;
    let (remote, commit) = (git(&["remote", "get-url", "origin"])?, git(&["rev-parse", "HEAD"])?);
    let url = if Path::new(".cargo-ok").exists() {
        // `cargo install --git` clones a mirror of its own, which remembers what it fetched.
        let mirror = Path::new(remote.strip_prefix("file://").unwrap_or(&remote));
        let fetched = std::fs::read_to_string(mirror.join("FETCH_HEAD")).ok()?;
        fetched.lines().next()?.split_whitespace().last()?.to_owned()
    } else {
        let url = public(&remote)?;
        for log in ["logs/HEAD", "logs/refs/remotes"] {
            let path = git(&["rev-parse", "--git-path", log]).filter(|it| Path::new(it).exists());
            path.inspect(|path| println!("cargo::rerun-if-changed={path}"));
        }
        git(&["for-each-ref", "--contains", "HEAD", "refs/remotes/origin"])?;
        url
    };
    Some(format!("{}#{commit}", public(&url)?))
}

/// A remote as a CI job can fetch it: over HTTPS in place of SSH, and without a user or a token.
fn public(remote: &str) -> Option<String> {
    let (scheme, host, path) = match remote.split_once("://") {
        Some((scheme, rest)) => rest.split_once('/').map(|(host, path)| (scheme, host, path))?,
        None => remote.split_once(':').map(|(host, path)| ("ssh", host, path))?,
    };
    let host = host.rsplit('@').next()?;
    match scheme {
        "file" => None,
        "ssh" => Some(format!("https://{}/{path}", host.split(':').next()?)),
        _ => Some(format!("{scheme}://{host}/{path}")),
    }
}
