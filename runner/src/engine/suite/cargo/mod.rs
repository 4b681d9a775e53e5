//! Cargo: one `cargo test` builds everything, and shows how it would start each program.

mod arguments;
mod doctests;
mod libtest;

use super::capture;
use super::plain::Programs;
use super::site::Site;
use super::unit::{Found, Listed, Start, Title, Unit};
use crate::build::toolchain::Built;
use crate::model::{Error, Result};
use crate::process::{Command, End};
use arguments::Arguments;
use doctests::Doctests;
use libtest::Libtest;
use serde::Deserialize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use tempfile::TempPath;

/// The name of a variable that libtest reads, and so has in every program that it is linked into.
const LIBTEST_MARK: &[u8] = b"__RUST_TEST_INVOKE";

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Message {
    CompilerArtifact(Artifact),
    BuildFinished {
        success: bool,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: CargoTarget,
    executable: Option<PathBuf>,
}

#[derive(Deserialize)]
struct CargoTarget {
    kind: Vec<String>,
    name: String,
    src_path: String,
    doctest: bool,
}

impl Artifact {
    /// An id ends with `#NAME@VERSION`, or with `/NAME#VERSION`.
    fn package(&self) -> &str {
        let (source, end) = self.package_id.rsplit_once('#').unwrap_or((&self.package_id, ""));
        end.split_once('@').map_or(source.rsplit('/').next().unwrap_or(source), |(name, _)| name)
    }

    fn title(&self) -> Title {
        let (package, name) = (self.package(), &self.target.name);
        let (set, option) = match &*self.target.kind[0] {
            kind @ ("test" | "bin" | "example" | "bench") => {
                (format!("{package}/{kind}/{name}"), format!("--{kind} {name}"))
            }
            _ => (package.to_owned(), "--lib".to_owned()),
        };
        Title { set, command: format!("cargo test -p {package} {option}") }
    }
}

pub(super) fn build(site: &Site, found: Found) -> Result<Built> {
    let arguments = Arguments::read(&site.suite.args)?;
    // A title's command ends with the option that chooses its unit.
    let only = site.only.iter().flat_map(|title| title.command.split(' ').skip(4));
    let mut only = Vec::from_iter(only);
    only.truncate(if arguments.cargo.iter().any(|it| only == [it]) { 0 } else { only.len() });
    let (command, _script) = command(site, &arguments, &only, &[])?;
    let (mut artifacts, mut said, mut is_built) = (Vec::new(), String::new(), false);
    let mut error = None;
    let (finished, _) = site.lines(&command, &mut |line| {
        let message = line.starts_with('{').then(|| serde_json::from_str(line).ok()).flatten();
        match (message, capture::marked(line)) {
            (Some(Message::CompilerArtifact(artifact)), _) => artifacts.push(artifact),
            (Some(Message::BuildFinished { success }), _) => {
                is_built = success;
                said.truncate(if success { 0 } else { said.len() });
            }
            (Some(Message::Other), _) => {}
            (None, Some(note)) if !said.contains(doctests::HEADING) => {
                match unit(site, &arguments, &artifacts, note) {
                    Ok(unit) => found(unit),
                    Err(cause) => error = Some(cause),
                }
            }
            (None, _) => said += line,
        }
        if error.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    error.map_or(Ok(()), Err)?;
    if !is_built || !matches!(finished.end, End::Exited(_)) {
        return site.built(finished, &said);
    }
    match (Doctests { site, arguments: &arguments, artifacts: &artifacts }).units(&said)? {
        Some(units) => {
            units.into_iter().for_each(|unit| found(Box::new(unit)));
            Ok(Built::Done(String::new()))
        }
        None => site.built(finished, &said),
    }
}

/// `cargo test` with the user's arguments, and `more` for Cargo and for libtest.
fn command(
    site: &Site,
    arguments: &Arguments,
    more: &[&str],
    more_for_libtest: &[&str],
) -> Result<(Command, TempPath)> {
    // Every doctest is kept until the run ends, and would be some megabytes larger.
    let flags = [("RUSTFLAGS", ""), ("RUSTDOCFLAGS", "-Cstrip=debuginfo")]
        .map(|(name, more)| flags(site, name, more));
    let mut command = (site.tool("cargo")?)
        .args(arguments.toolchain.iter().map(String::as_str))
        .args(["test", "--no-fail-fast", "--message-format=json-render-diagnostics"])
        .args(["--target", &site.target().triple.to_string()])
        .args(flags.iter().flat_map(|(_, option)| option))
        .args(&arguments.cargo)
        .args(more)
        .args(["--"])
        .args(&arguments.harness)
        .args(more_for_libtest);
    let script = capture::install(site, &mut command, include_str!("start.sh"))?;
    let triple = site.target().triple.to_string().to_uppercase().replace(['-', '.'], "_");
    let jobs = rayon::current_num_threads().to_string();
    let mut set = |name: &str, value: &str| command.env.push((name.into(), value.into()));
    set(&format!("CARGO_TARGET_{triple}_RUNNER"), capture::SCRIPT);
    set("CARGO_TERM_QUIET", "false");
    set("CARGO_TERM_VERBOSE", "false");
    set("CARGO_TERM_COLOR", "never");
    set("CARGO_TERM_PROGRESS_WHEN", "never");
    // Full debug information takes a good part of a build's time, and changes no result.
    let defaults = [
        ("CARGO_PROFILE_DEV_DEBUG", "line-tables-only"),
        ("CARGO_BUILD_JOBS", &jobs),
        ("RUST_TEST_THREADS", &jobs),
    ];
    let unset = defaults.into_iter().filter(|(name, _)| site.variable(name).is_none());
    unset.for_each(|(name, value)| set(name, value));
    for ((name, value), option) in flags {
        command.env.retain(|(own, _)| own != name);
        command.env.extend(option.is_none().then(|| (name.into(), value.into())));
    }
    Ok((command, script))
}

/// The variable with the target's flags, and the option to give in its place. The variable would
/// displace the flags in the project's `.cargo/config.toml`, which only the user's own may do.
fn flags<'a>(site: &Site, name: &'a str, more: &str) -> ((&'a str, String), Option<String>) {
    let value = format!("{more} {}", site.variable(name).unwrap_or_default().display());
    let is_set =
        |name: &str| std::env::var_os(name).is_some() || site.env.iter().any(|it| it.0 == name);
    let list = serde_json::json!(Vec::from_iter(value.split_whitespace()));
    let option = format!("--config=build.{}={list}", name.to_ascii_lowercase());
    ((name, value), (!is_set(name) && !is_set(&format!("CARGO_ENCODED_{name}"))).then_some(option))
}

fn unit(
    site: &Site,
    arguments: &Arguments,
    artifacts: &[Artifact],
    note: &str,
) -> Result<Box<dyn Unit>> {
    let start = own_start(site, note)?;
    let name = start.program.file_name();
    let is_it = |it: &&Artifact| it.executable.as_ref().is_some_and(|it| it.file_name() == name);
    let unknown = || Error::new(format!("Cargo starts {}, unbuilt", start.program.display()));
    let artifact = artifacts.iter().find(is_it).ok_or_else(unknown)?;
    let bytes = std::fs::read(&start.program)
        .map_err(|cause| Error::io(format_args!("read {}", start.program.display()), cause))?;
    if memchr::memmem::find(&bytes, LIBTEST_MARK).is_some() {
        return Ok(Box::new(Libtest::new(artifact.title(), start, arguments)));
    }
    let place = site.locate(&start.dir, &artifact.target.src_path, 1);
    let listed = Listed { name: artifact.target.name.clone(), place, settled: None };
    Ok(Box::new(Programs::one(artifact.title(), listed, start)))
}

/// A test that calls Cargo itself has to get the real runner, and not the one that takes notes.
fn own_start(site: &Site, note: &str) -> Result<Start> {
    let mut start = capture::read(site, note)?;
    start.env.retain(|(name, value)| value != capture::SCRIPT && name != "RUST_TEST_NOCAPTURE");
    Ok(start)
}
