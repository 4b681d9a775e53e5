//! Faults in what a guest prints, made by a script that passes on parts of its true output.

use super::{Fault, Plant, Stage};
use crate::model::{Error, Result};
use crate::process::{Bounds, Monitor};
use crate::target::{Emulate, RunsOn, Selected, Target};
use std::sync::Arc;

/// Runs the guest, and offers its output by `from OFFSET` and `part OFFSET LENGTH`.
const PREAMBLE: &str = r#"out=output.$$; "$@" > $out
from() { tail -c +$(($1 + 1)) $out; }
part() { from $1 | head -c $2; }"#;

/// Uses all that the faults use, and changes nothing.
pub(super) const HARMLESS: &str = "part 0 1024; from 1024";

pub(super) fn faults() -> Vec<Fault> {
    let faults = [
        ("output cut short", "part 0 4096"),
        ("output without its end marker", "part 0 $(($(wc -c < $out) - 24))"),
        ("some outcomes repeated", "part 0 2048; from 1024"),
        ("all output repeated", "from 0; from 0"),
        ("outcomes out of order", "part 0 1024; part 2048 1024; part 1024 1024; from 3072"),
        ("some outcomes left out", "part 0 1024; from 2048"),
        ("one byte of output changed", "part 0 1029; printf '#'; from 1030"),
    ];
    Vec::from(faults.map(|(name, script)| Fault {
        name,
        stage: Stage::Output,
        tests: "boundary::int_add",
        plant: Plant::Around(script),
    }))
}

/// The same target, with `script` between its guests and the runner.
pub(super) fn wrap(
    selected: &Selected,
    script: &str,
    emulate: Emulate,
    bounds: Bounds,
) -> Result<Selected> {
    let target = &selected.target;
    let launcher = target.launcher(emulate, &Monitor::new(bounds)?);
    let launcher =
        launcher.map_err(|why| Error::new(format!("cannot run {}: {why}", target.name)))?;
    let shell =
        ["sh".to_owned(), "-c".to_owned(), format!("{PREAMBLE}\n{script}"), "sh".to_owned()];
    let prefix = launcher.prefix().into_iter().map(|word| word.to_string_lossy().into_owned());
    let mut wrapped = Target::clone(target);
    wrapped.runs_on = RunsOn::Command(shell.into_iter().chain(prefix).collect());
    Ok(Selected { target: Arc::new(wrapped), need: selected.need })
}
