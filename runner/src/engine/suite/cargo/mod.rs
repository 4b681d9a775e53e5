//! Cargo: one `cargo test` builds everything, and shows how it would start each program.

mod arguments;
mod command;
mod doctests;
mod host;
mod libtest;
mod merged;
mod messages;
mod mimic;

pub(super) use host::HostBuilds;

use super::capture;
use super::plain::Programs;
use super::site::Site;
use super::terms::Listed;
use super::unit::{Found, Unit};
use crate::build::toolchain::Built;
use crate::model::{Error, Result};
use crate::process::End;
use arguments::Arguments;
use command::{command, own_start};
use doctests::Doctests;
use libtest::Libtest;
use messages::{Artifact, Message};
use mimic::Mimic;
use std::ops::ControlFlow;

/// The name of a variable that libtest reads, and so has in every program that it is linked into.
const LIBTEST_MARK: &[u8] = b"__RUST_TEST_INVOKE";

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
                    Ok(unit) => unit.into_iter().for_each(&mut *found),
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

fn unit(
    site: &Site,
    arguments: &Arguments,
    artifacts: &[Artifact],
    note: &str,
) -> Result<Option<Box<dyn Unit>>> {
    let program = capture::read(site, note)?.program;
    let name = program.file_name();
    let is_it = |it: &&Artifact| it.executable.as_ref().is_some_and(|it| it.file_name() == name);
    let unknown =
        || Error::new(format!("Cargo starts {}, which it did not build", program.display()));
    let artifact = artifacts.iter().find(is_it).ok_or_else(unknown)?;
    if !artifact.is_for(site.target()) {
        return Ok(None);
    }
    let start = own_start(site, note)?;
    let bytes = std::fs::read(&start.program)
        .map_err(|cause| Error::io(format_args!("read {}", start.program.display()), cause))?;
    if memchr::memmem::find(&bytes, LIBTEST_MARK).is_some() {
        return Ok(Some(Box::new(Libtest::new(artifact.title(), start, arguments))));
    }
    let place = site.locate(&start.dir, &artifact.target.src_path, 1);
    if mimic::MARK.is_match(&bytes)
        && let Some(mimic) = Mimic::ask(site, artifact.title(), &start, &place)?
    {
        return Ok(Some(Box::new(mimic)));
    }
    let listed = Listed { name: artifact.target.name.clone(), place, settled: None };
    Ok(Some(Box::new(Programs::one(artifact.title(), listed, start))))
}
