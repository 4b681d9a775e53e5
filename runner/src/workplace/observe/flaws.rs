//! Says why what ran was not the target's code, and what to change.

use super::level::Level;
use super::seen::{Flaw, Node, Place, Program, Role, Seen};
use crate::process::trace::Stream;
use crate::target::Target;
use std::path::{Path, PathBuf};

/// These print what a file holds.
const PRINTERS: [&str; 8] = ["cat", "head", "tail", "sort", "grep", "sed", "awk", "cut"];

impl Seen {
    /// A program that was to be the target's, or spoke as if it were, and is not. One that only
    /// filters the target's output, or starts its programs, is in order, and so is one that makes their sources or input.
    /// `outputs` are the files that are compared.
    pub fn impostor(
        &self,
        target: &Target,
        earlier: Option<&Self>,
        outputs: &[&Path],
    ) -> Option<String> {
        let starts_target = self.at_or_below(Node::is_targets);
        let has_run =
            self.nodes.iter().any(Node::is_targets) || earlier.is_some_and(Self::files_were_used);
        let is_fed =
            |place| self.is_fed_by_target(place) || earlier.is_some_and(Self::files_were_used);
        self.places().filter(|&(place, _)| !starts_target[place]).find_map(|(place, node)| {
            let program = node.program()?;
            let gives_result =
                || self.speaks_for_itself(place) || self.stands_for_test(place, outputs);
            let counts = !has_run
                || program.is_declared
                || program.flaw.is_some() && gives_result() && !is_fed(place);
            counts.then(|| program.explain(node.name(), target))?
        })
    }

    /// Whether a program that the lines have built is run for its own sake, and not for a later step's.
    fn stands_for_test(&self, place: Place, outputs: &[&Path]) -> bool {
        let node = &self.nodes[place];
        let is_old = node
            .program()
            .and_then(|it| it.origin.as_ref())
            .is_some_and(|it| it.level == Level::Prebuilt);
        if is_old || node.name().starts_with("build-script") || self.is_trial(place) {
            return false;
        }
        let is_step = |it: &Node| it.is_targets() || it.role == Role::Compiler;
        let later = || self.places().skip(place + 1);
        let is_judge = |at: Place| {
            let it = &self.nodes[at];
            it.purpose.is_comparing && !self.is_fed_by_target(at) && !self.replaces_if_changed(at)
        };
        let is_result = |file: &PathBuf| {
            let has = |it: &Node| {
                it.purpose.operands.contains(file) || it.streams[0].file() == Some(file)
            };
            let is_judged = |(at, it): (Place, &Node)| {
                has(it) && (is_judge(at) || it.is_called(&PRINTERS) && self.speaks_for_itself(at))
            };
            outputs.iter().any(|it| it == file)
                || later().any(is_judged) && !later().any(|(_, it)| is_step(it) && has(it))
        };
        let output = &node.streams[1];
        let is_piped_to_judge =
            matches!(output, Stream::Pipe(_)) && self.readers(output).any(is_judge);
        let is_mute = node.wrote == Some(0) && node.files.is_empty();
        is_mute
            || is_piped_to_judge
            || self.prints_to_harness(place)
            || node.files.iter().any(|(file, _)| is_result(file))
            || !later().any(|(_, it)| is_step(it))
    }

    /// Why its programs are above the target's level or stripped of it, if all are.
    pub fn above_level(&self, target: &Target) -> Option<String> {
        let mut programs = self.nodes.iter().filter(|it| it.is_targets());
        let why = |node: &Node| node.program()?.explain(node.name(), target);
        let first = why(programs.next()?)?;
        programs.all(|node| why(node).is_some()).then_some(first)
    }
}

impl Program {
    fn explain(&self, name: &str, target: &Target) -> Option<String> {
        let call = self.origin.as_ref().map_or("", |it| &it.call);
        let (level, libc) = (&target.level, target.libc());
        let compile = match call.split(' ').next().unwrap_or_default() {
            "rustc" => {
                "Give Rust `--target $TRIPLE`, and add to `$RUSTFLAGS` but do not replace it"
            }
            first if first.starts_with("GO") => {
                "Leave `GOARCH` and `GOAMD64` as the runner sets them"
            }
            _ => {
                "Compile it with `$CC` or `$CXX` (`make CC=\"$CC\"` overrides a Makefile's own), Rust with `--target $TRIPLE`, and Go with the `GOARCH` that it is given"
            }
        };
        let has_old = if call == name {
            format!("`{name}`")
        } else {
            format!("`{name}` has the code of `{call}`, which")
        };
        Some(match self.flaw? {
            Flaw::OtherIsa => format!("`{name}` is no program for {}. {compile}", target.arch()),
            Flaw::Namesake => format!(
                "`{name}` started {}, and not the one that was built. Write `./{name}`",
                self.file.display()
            ),
            Flaw::OtherLibc => format!("`{name}` is not linked with {libc}. {compile}"),
            Flaw::Level(Level::OtherPlatform) => {
                format!(
                    "`{name}` has code from `{call}`, which does not build for {}. {compile}",
                    target.triple
                )
            }
            Flaw::Level(Level::Below) => format!(
                "the level {level} did not reach the compiler of `{name}`, which was called as `{call}`. {compile}, and name no processor of your own"
            ),
            Flaw::Level(Level::Native) => format!(
                "`{name}` was built by `{call}`, for this machine's processor and not for {level}. Take that option out"
            ),
            Flaw::Level(Level::Above) => format!(
                "`{name}` was built by `{call}`, which is above the level {level}. Take that option out, or name the target that has those features"
            ),
            Flaw::Level(Level::Stripped) => format!(
                "`{name}` was built by `{call}`, which turns off the vectors of the level {level}. Take that option out, or leave out this target"
            ),
            Flaw::Level(Level::Prebuilt) => format!(
                "{has_old} was there before the run, so nothing shows what it was built from, or for which level. Build it in the set's `build` line. On the first level of an ISA, listing it under `files` makes it an input"
            ),
            Flaw::Level(Level::Borrowed) => format!(
                "{has_old} was built for another variant, in a directory that all targets share. Build in `$OUT.build`, or with `make -B`"
            ),
            Flaw::Level(Level::Stale) => {
                format!("`{call}` failed, and `{name}` is what an earlier build left")
            }
            Flaw::Level(Level::Unknown | Level::At | Level::ForCargo) => format!(
                "no call of gcc, clang, rustc or Go was seen to build `{name}`, so nothing shows that it is built for the level {level}. Build it in the set's `build` line"
            ),
        })
    }
}
