//! Renders what `runner doctor` found.

use super::comparison::Comparison;
use super::layout::{BAD, FAINT, GOOD, LABEL, WARY, columns, indent, paint, status};
use super::text::{clean, distinct};
use super::{detail, summary, terminal};
use crate::build::toolchain::{Language, Support};
use crate::model::{Host, Result, Status, Tool, Verdict};
use crate::process::{CoreDumps, Handler};
use crate::target::{Emulator, Selected, Unavailable};
use strum::VariantArray;

/// Lines up with the text of a status line.
const MARGIN: &str = "             ";

pub struct Examined {
    pub selected: Selected,
    pub health: Health,
    pub has_cranelift: bool,
    /// What program sets and compiler files would build with, unless an earlier target says so.
    pub languages: Vec<(Language, Support)>,
}

pub enum Health {
    /// A small guest was started on it, and this is how that was judged.
    Ran {
        verdict: Box<Verdict>,
        emulator: Option<&'static Emulator>,
    },
    /// This would run its code, but there is no C compiler to make any.
    Untried(Host),
    Unavailable(Unavailable),
}

/// `install` is the command that installs what the chosen targets lack.
pub fn print(
    targets: &[Examined],
    tools: &[Tool],
    dumps: &CoreDumps,
    install: Option<&str>,
) -> Result<()> {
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
            Health::Untried(host) => text += &line(WARY, "untried", &summary::host(host)),
            Health::Unavailable(why) => {
                let (style, word) = if why.broken { (BAD, "broken") } else { (WARY, "missing") };
                text += &line(style, word, &why.skip.detail);
                advice.push(why.advice.clone());
            }
        }
    }
    text += "\n";
    text += &grid(targets);
    let tried = targets.iter().flat_map(|it| match &it.health {
        Health::Ran { verdict, .. } => &verdict.tools[..],
        Health::Untried(_) | Health::Unavailable(_) => &[],
    });
    let tools = tools.iter().chain(tried).map(|tool| format!("{} {}", tool.name, tool.version));
    let pattern = format!("core_pattern is `{}`: {}", dumps.pattern, meaning(dumps));
    for (style, word, lines) in [
        (LABEL, "Versions", vec![distinct(Vec::from_iter(tools)).join(", ")]),
        (LABEL, "Crashes", vec![pattern]),
        (WARY, "Known fault", faults),
        (WARY, "To do", advice),
        (
            WARY,
            "Install",
            Vec::from_iter(install.map(|it| format!("{it}  # for all that is missing above"))),
        ),
    ] {
        text.extend(distinct(lines).iter().map(|line| status(style, word, &clean(line))));
    }
    terminal::emit(&text)
}

/// Targets by languages. A run needs only some of them, so one that is missing is no fault.
fn grid(targets: &[Examined]) -> String {
    let cell = |support: &Support| match support {
        Support::Ready => paint(GOOD, "yes"),
        Support::Missing(_) => paint(WARY, "missing"),
        Support::Unknown => paint(FAINT, "-"),
    };
    let names = Language::VARIANTS.iter().map(Language::to_string);
    let mut rows =
        vec![Vec::from_iter(["", "Cranelift"].map(String::from).into_iter().chain(names))];
    for one in targets.iter().filter(|one| !one.languages.is_empty()) {
        let cranelift = if one.has_cranelift { Support::Ready } else { Support::Unknown };
        let mut row = vec![clean(&one.selected.target.name), cell(&cranelift)];
        row.extend(one.languages.iter().map(|(_, support)| cell(support)));
        rows.push(row);
    }
    let words = std::iter::once("Compilers").chain(std::iter::repeat(""));
    words.zip(columns(&rows)).map(|(word, line)| status(LABEL, word, &line)).collect::<String>()
        + "\n"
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
