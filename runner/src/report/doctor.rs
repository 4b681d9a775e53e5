//! Renders what `runner doctor` found.

use super::comparison::Comparison;
use super::layout::{BAD, GOOD, LABEL, WARY, indent, status};
use super::text::{clean, distinct};
use super::{detail, summary, terminal};
use crate::build::toolchain;
use crate::model::{Result, Status, Tool, Verdict};
use crate::process::{CoreDumps, Handler};
use crate::target::{Emulator, Selected, Unavailable};

/// Lines up with the text of a status line.
const MARGIN: &str = "             ";

pub struct Examined {
    pub selected: Selected,
    pub health: Health,
    /// What program sets and compiler files would build with, unless an earlier target says so.
    pub compilers: Vec<toolchain::Tool>,
}

pub enum Health {
    /// A small guest was started on it, and this is how that was judged.
    Ran {
        verdict: Box<Verdict>,
        emulator: Option<&'static Emulator>,
    },
    Unavailable(Unavailable),
}

pub fn print(targets: &[Examined], tools: &[Tool], dumps: &CoreDumps) -> Result<()> {
    let width =
        targets.iter().map(|one| one.selected.target.name.chars().count()).max().unwrap_or(0);
    let (mut text, mut advice, mut faults) = (String::new(), Vec::new(), Vec::new());
    for Examined { selected, health, .. } in targets {
        let line = |style, word, what: &str| {
            status(
                style,
                word,
                &format!("{:width$}  {}", clean(&selected.target.name), clean(what)),
            )
        };
        match health {
            Health::Ran { verdict, emulator } => {
                let host = summary::hosts(&verdict.targets[0]);
                text += &match verdict.status() {
                    Status::Pass => line(GOOD, "ok", &host),
                    _ => line(BAD, "broken", &host) + &symptoms(verdict),
                };
                if let Some(emulator) = emulator {
                    faults.extend(
                        emulator.faults().map(|fault| format!("{}: {fault}", emulator.name())),
                    );
                }
            }
            Health::Unavailable(why) => {
                let (style, word) = if why.broken { (BAD, "broken") } else { (WARY, "missing") };
                text += &line(style, word, &why.skip.detail);
                advice.push(why.advice.clone());
            }
        }
    }
    text += "\n";
    text += &compilers(targets, width);
    let tools = tools.iter().map(|tool| format!("{} {}", tool.name, tool.version));
    let pattern = format!("core_pattern is `{}`: {}", dumps.pattern, meaning(dumps));
    for (style, word, lines) in [
        (LABEL, "Versions", vec![Vec::from_iter(tools).join(", ")]),
        (LABEL, "Crashes", vec![pattern]),
        (WARY, "Known fault", faults),
        (WARY, "To do", advice),
    ] {
        text.extend(distinct(lines).iter().map(|line| status(style, word, &clean(line))));
    }
    terminal::emit(&text)
}

/// Cranelift needs none of these, so one that is missing is no fault.
fn compilers(targets: &[Examined], width: usize) -> String {
    let mut lines = Vec::new();
    for Examined { selected, compilers, .. } in
        targets.iter().filter(|one| !one.compilers.is_empty())
    {
        let found = Vec::from_iter(
            compilers.iter().filter(|tool| tool.install.is_none()).map(|tool| tool.name),
        );
        let missing = compilers
            .iter()
            .filter_map(|tool| Some(format!("no {}: `{}`", tool.name, tool.install.as_ref()?)));
        let parts = (!found.is_empty()).then(|| found.join(", ")).into_iter().chain(missing);
        let names = std::iter::once(selected.target.name.as_str()).chain(std::iter::repeat(""));
        lines.extend(names.zip(parts).map(|(name, part)| clean(&format!("{name:width$}  {part}"))));
    }
    let words = std::iter::once("Compilers").chain(std::iter::repeat(""));
    words.zip(lines).map(|(word, line)| status(LABEL, word, &line)).collect()
}

/// What the guest gave in place of its results.
fn symptoms(verdict: &Verdict) -> String {
    let first = summary::failures(verdict).into_iter().find_map(|(test, failure)| {
        Some(detail::table(&Comparison::new(&test.info, failure.examples.first()?)))
    });
    let table = first.unwrap_or_default();
    indent(
        MARGIN,
        table
            .lines()
            .map(str::to_owned)
            .chain(summary::objections(verdict).iter().map(|line| clean(line))),
    )
}

fn meaning(dumps: &CoreDumps) -> &'static str {
    match (dumps.handler, dumps.limited, dumps.frozen) {
        (Handler::Socket, ..) => {
            "a socket. Guests never reach it, but a crash of your own program does, and no limit stops that."
        }
        (Handler::Pipe, true, true) => "a helper, which no crash under the runner starts.",
        (Handler::Pipe, false, _) => {
            "a helper. Guests never start it, but a crash of your own program does, since the hard core limit is 0; raise that to 1 or more."
        }
        (Handler::Pipe, true, false) => {
            "a helper. Guests never start it, but without seccomp a crash of your own program under QEMU 10 does."
        }
        (Handler::File, ..) => "a file, which no crash under the runner writes.",
    }
}
