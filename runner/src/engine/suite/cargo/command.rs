//! The call of `cargo test`, and what its runner notes.

use super::arguments::Arguments;
use crate::engine::suite::capture;
use crate::engine::suite::site::Site;
use crate::engine::suite::terms::Start;
use crate::model::Result;
use crate::process::Command;
use crate::target::{System, Target, built_in};
use tempfile::TempPath;

/// `cargo test` with the user's arguments, and `more` for Cargo and for libtest.
pub(super) fn command(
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
        .args(more_for_libtest)
        // Merged doctests need to start processes, and with this option rustdoc merges none.
        .args(is_wasm(site).then_some("--show-output"));
    let script = capture::install(site, &mut command, include_str!("start.sh"))?;
    let key = |target: &Target| target.triple.to_string().to_uppercase().replace(['-', '.'], "_");
    let triple = key(site.target());
    let jobs = rayon::current_num_threads().to_string();
    let mut set = |name: &str, value: &str| command.env.push((name.into(), value.into()));
    set(&format!("CARGO_TARGET_{triple}_RUNNER"), capture::SCRIPT);
    // The tests of a procedural macro are built for the host, whatever the target.
    if let Some(host) = built_in().iter().find(|target| target.is_hosts_platform()) {
        set(&format!("CARGO_TARGET_{}_RUNNER", key(host)), capture::SCRIPT);
    }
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
    // The flags name the linker too. This would hold for the host's code, and set it apart.
    if site.target().is_hosts_platform() {
        command.env.retain(|(name, _)| *name != *format!("CARGO_TARGET_{triple}_LINKER"));
    }
    for ((name, value), option) in flags {
        command.env.retain(|(own, _)| own != name);
        command.env.extend(option.is_none().then(|| (name.into(), value.into())));
    }
    Ok((command, script))
}

pub(super) fn is_wasm(site: &Site) -> bool {
    site.target().triple.system() == System::Wasi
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

/// A test that calls Cargo itself has to get the real runner, and not the one that takes notes.
pub(super) fn own_start(site: &Site, note: &str) -> Result<Start> {
    let mut start = capture::read(site, note)?;
    start.env.retain(|(name, value)| value != capture::SCRIPT && name != "RUST_TEST_NOCAPTURE");
    site.check_code(&start.program).map(|()| start)
}
