//! The checks that a line makes of its programs' output. What they find may go unheard: a script
//! goes on after a failure, a shell drops what it has captured, or the file is an old one.

use super::seen::{Node, Place, Role, Seen};
use super::transcript::{Invocation, Part, Transcribing};
use crate::process::End;
use crate::process::trace::Stream;
use crate::workplace::without_dots;
use std::path::Path;

impl Seen {
    fn has_program_before(&self, place: Place) -> bool {
        self.nodes[..place].iter().any(Node::is_targets)
    }

    /// Whether it is a tool that was given a pipe, or a file with a program's output.
    fn may_read_results(&self, node: &Node) -> bool {
        let mut files = node.purpose.operands.iter().map(|it| &**it).chain(node.streams[0].file());
        node.role == Role::Tool
            && !node.purpose.is_shell
            && !node.name().is_empty()
            && (node.is_filter() || files.any(|it| self.reads.holds_output(it)))
    }

    /// Copies what a tool prints that has just started, if that may be a part of a result.
    /// `is_early` says that the command before it in its pipe has yet to start.
    pub(super) fn tap_filter(&mut self, place: Place, is_early: bool, how: Transcribing) {
        let node = &self.nodes[place];
        let output = &node.streams[1];
        if matches!(output, Stream::Pipe(_))
            && !self.channels.contains(output)
            && self.may_read_results(node)
            && (is_early || self.has_program_before(place))
        {
            self.scribe.begin(place, node.command.clone(), Some(output), how);
        }
    }

    /// What such tools gave to a shell, as in `$(grep sum= log)`.
    pub fn captures(&self) -> impl Iterator<Item = (&Invocation, &str)> {
        let is_for_shell = |place: Place, output: &Stream| {
            let mut above = self.ancestors(place).map(|it| &self.nodes[it]);
            let taker = above.find(|it| it.streams[1] != *output);
            self.readers(output).next().is_none()
                && taker.is_some_and(|it| it.purpose.is_shell || it.name().is_empty())
        };
        let tools = self.places().filter(|(_, it)| it.role == Role::Tool);
        tools.filter_map(move |(place, it)| {
            self.scribe.piped_text(place).filter(|_| is_for_shell(place, &it.streams[1]))
        })
    }

    /// The tools that were given a result or a pipe and said no, each with its status.
    pub fn refusals(&self) -> Vec<String> {
        let has_program = self.at_or_below(Node::is_targets);
        let refusal = |(place, node): (Place, &Node)| {
            let end = node.end.filter(|it| matches!(it, End::Exited(1..)))?;
            let is_check = self.may_read_results(node)
                && !has_program[place]
                && !node.lost_its_reader
                && !self.is_trial(place);
            is_check.then(|| format!("{end} of `{}`", node.name()))
        };
        let mut all = Vec::from_iter(self.places().filter_map(refusal));
        all.sort();
        all
    }

    /// What the programs wrote, of that which a comparison then found wrong.
    pub fn refused_output(&self) -> Vec<String> {
        let failed = || self.nodes.iter().filter(|it| it.purpose.is_comparing && it.has_failed());
        let is_refused = |part: &Part| {
            failed().any(|it| match &part.file {
                Some(file) => {
                    it.purpose.operands.iter().any(|it| without_dots(it) == without_dots(file))
                }
                None => it.is_filter(),
            })
        };
        let transcripts = failed().next().map(|_| self.transcripts()).unwrap_or_default();
        transcripts
            .into_iter()
            .flat_map(|it| it.parts)
            .filter(is_refused)
            .map(|it| it.text)
            .collect()
    }

    /// The files that were there before the lines began, and that `cat` has printed.
    pub fn old_files_shown(&self) -> impl Iterator<Item = &Path> {
        let shows = |&(place, it): &(Place, &Node)| {
            it.is_called(&["cat"])
                && !it.purpose.old_operands.is_empty()
                && self.speaks_for_itself(place)
        };
        self.places().filter(shows).flat_map(|(_, it)| &it.purpose.old_operands).map(|it| &**it)
    }

    /// The pairs of such files that were compared, each with whether that stood for the check of a
    /// result: it follows a program, and no other comparison has one's output.
    pub fn old_files_compared(&self) -> impl Iterator<Item = ([&Path; 2], bool)> {
        let is_old = |it: &Node| it.compares_pair() && it.purpose.old_operands.len() == 2;
        let has_other = self.nodes.iter().any(|it| it.purpose.is_comparing && !is_old(it));
        self.places().filter(move |(_, it)| is_old(it)).map(move |(place, it)| {
            let files = [0, 1].map(|at| &*it.purpose.old_operands[at]);
            (files, !has_other && self.has_program_before(place))
        })
    }
}
