//! Where the output of a program went: through which pipes and files, and into which part of what
//! is compared.
//!
//! This follows descriptors, and not bytes. A filter that reads all of a result and prints something
//! else is taken to have printed the result.

use super::seen::{Node, Place, Seen};
use crate::process::trace::Stream;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The parts of a command's output that may hold what a program wrote.
#[derive(Debug, Default)]
pub struct Reach {
    /// Of standard output, and of standard error.
    pub printed: [Vec<Range<u64>>; 2],
    /// The files that it went into.
    pub files: Vec<PathBuf>,
    /// Whether it went to a process that may have put it anywhere.
    pub is_passed_on: bool,
}

impl Reach {
    /// For output whose way cannot be followed.
    pub fn everywhere() -> Self {
        let mut reach = Self { is_passed_on: true, ..Self::default() };
        reach.printed.iter_mut().for_each(|ranges| ranges.push(0..u64::MAX));
        reach
    }

    fn pass_on(&mut self, program: &Node) {
        self.is_passed_on = true;
        for (ranges, printed) in self.printed.iter_mut().zip(&program.printed) {
            ranges.push(printed.start..u64::MAX);
        }
    }

    pub fn has_file(&self, file: &Path) -> bool {
        let real = file.canonicalize().ok();
        self.files.iter().any(|it| real.is_some() && it.canonicalize().ok() == real)
    }
}

impl Seen {
    /// Where the output of the target's programs went.
    pub fn reach(&self) -> Reach {
        let mut reach = Reach::default();
        for (place, node) in self.places().filter(|(_, node)| node.is_targets()) {
            if self.has_printed(node) {
                self.follow(node, place, &mut reach, &mut Vec::new());
            }
            if node.has_named_pipe {
                reach.pass_on(node);
            }
            if node.streams[2] == self.channels[1] {
                reach.printed[1].push(node.printed[1].clone());
            }
            for (file, _) in node.files.iter().filter(|&&(_, bytes)| bytes > 0) {
                self.follow_file(node, file, &mut reach);
            }
        }
        reach.printed.iter_mut().for_each(|ranges| ranges.retain(|range| !range.is_empty()));
        reach
    }

    /// Whether it wrote more than its files and its standard error account for.
    pub(super) fn has_printed(&self, node: &Node) -> bool {
        let files: u64 = node.files.iter().map(|(_, bytes)| bytes).sum();
        let is_apart = node.streams[2] == self.channels[1] && node.streams[1] != node.streams[2];
        let errors = if is_apart { node.printed[1].end - node.printed[1].start } else { 0 };
        // Others may have written to standard error meanwhile, so only an exact match tells.
        node.wrote.is_none_or(|wrote| wrote > 0 && wrote != files.saturating_add(errors))
    }

    fn follow_file(&self, program: &Node, file: &Path, reach: &mut Reach) {
        if self.reads.is_lost(file) || file.metadata().is_ok_and(|about| about.len() == 0) {
            return;
        }
        reach.files.push(file.into());
        if self.reads.was_used(file) {
            reach.pass_on(program);
        }
    }

    /// Follows the standard output of the process at `place`, which carries that of `program`.
    fn follow(&self, program: &Node, place: Place, reach: &mut Reach, visited: &mut Vec<Place>) {
        let node = &self.nodes[place];
        let output = &node.streams[1];
        visited.push(place);
        match (output, self.channels.iter().position(|channel| channel == output)) {
            (_, Some(channel)) => {
                let (start, end) = (program.printed[channel].start, node.printed[channel].end);
                reach.printed[channel].push(start..end);
            }
            (Stream::File(file), _) => self.follow_file(program, file, reach),
            (Stream::Pipe(_), _) => {
                let readers = Vec::from_iter(self.readers(output));
                // With no reader of that kind, a parent has taken it, as `$(...)` and `go test` do.
                if readers.is_empty()
                    && !self.ancestors(place).any(|it| self.nodes[it].purpose.hides_output)
                {
                    reach.pass_on(program);
                }
                let has_read = |&reader: &Place| {
                    program.wrote.is_none_or(|wrote| self.nodes[reader].unread != wrote)
                };
                // What a filter makes of its input may be of any length.
                for reader in
                    readers.into_iter().filter(|it| !std::ptr::eq(node, program) || has_read(it))
                {
                    for (file, _) in
                        self.nodes[reader].files.iter().filter(|&&(_, bytes)| bytes > 0)
                    {
                        self.follow_file(program, file, reach);
                    }
                    if !visited.contains(&reader) && self.nodes[reader].wrote != Some(0) {
                        self.follow(program, reader, reach, visited);
                    }
                }
            }
            (Stream::Other, _) => {}
        }
    }

    /// The processes that have `pipe` as their standard input.
    pub(super) fn readers(&self, pipe: &Stream) -> impl Iterator<Item = Place> {
        self.places().filter(move |(_, it)| it.streams[0] == *pipe).map(|(place, _)| place)
    }

    /// Whether the process at `place` printed to the command's standard output, by itself or through
    /// filters, with no program of the target in between.
    pub(super) fn speaks_for_itself(&self, place: Place) -> bool {
        let (mut open, mut visited) = (vec![place], Vec::new());
        let starts_target = self.at_or_below(Node::is_targets);
        while let Some(next) = open.pop() {
            let node = &self.nodes[next];
            if node.streams[1] == self.channels[0] && !node.printed[0].is_empty() {
                return self.has_printed(&self.nodes[place]);
            }
            visited.push(next);
            if matches!(node.streams[1], Stream::Pipe(_)) {
                let readers = self.readers(&node.streams[1]);
                open.extend(readers.filter(|it| !visited.contains(it) && !starts_target[*it]));
            }
        }
        false
    }

    /// Whether the process at `place` may have been given what a program of the target wrote.
    pub(super) fn is_fed_by_target(&self, place: Place) -> bool {
        let (mut open, mut visited) = (vec![place], Vec::new());
        while let Some(next) = open.pop() {
            let input = &self.nodes[next].streams[0];
            visited.push(next);
            let writers = self
                .places()
                .filter(|(_, it)| matches!(input, Stream::Pipe(_)) && it.streams[1] == *input);
            open.extend(writers.map(|(place, _)| place).filter(|it| !visited.contains(it)));
        }
        visited.iter().any(|&it| self.nodes[it].is_targets() || self.nodes[it].has_read_results)
    }

    /// Whether a `diff` or its like has found a program's output equal to a file of the user's.
    pub fn has_met_reference(&self) -> bool {
        self.places().any(|(place, it)| {
            it.compares_pair()
                && !it.purpose.old_operands.is_empty()
                && !it.has_failed()
                && self.is_fed_by_target(place)
        })
    }

    /// Whether a program of the target printed to the command's standard output itself.
    pub fn has_direct_output(&self) -> bool {
        let is_direct = |it: &Node| it.streams[1] == self.channels[0] && self.has_printed(it);
        self.nodes.iter().any(|it| it.is_targets() && is_direct(it))
    }

    /// Whether one of the target's programs, or a filter of its output, has opened the file to write.
    pub fn has_written(&self, file: &Path) -> bool {
        let real = file.canonicalize().ok();
        self.nodes.iter().flat_map(|it| &it.files).any(|(it, _)| it.canonicalize().ok() == real)
    }

    /// The files that have what the target's programs wrote to standard error.
    pub fn stderr_files(&self) -> impl Iterator<Item = &Path> {
        let programs =
            self.nodes.iter().filter(|it| it.is_targets() && it.streams[1] != it.streams[2]);
        programs
            .filter_map(|it| it.streams[2].file())
            .filter(|it| it.metadata().is_ok_and(|it| it.len() > 0))
    }

    /// Where the standard error of the target's programs was lost, other than in a file.
    pub fn sink_of_stderr(&self) -> Option<&str> {
        let programs = || self.places().filter(|(_, it)| it.is_targets());
        let is_kept_back = |&(place, it): &(Place, &Node)| {
            let files: u64 = it.files.iter().map(|(_, bytes)| bytes).sum();
            let elsewhere = self.scribe.piped(place).map(|piped| piped + files);
            it.streams[2] != it.streams[1]
                && self.is_captured(&it.streams[2])
                && elsewhere.zip(it.wrote).is_some_and(|(elsewhere, all)| all > elsewhere)
        };
        let is_dropped =
            programs().next().is_some() && programs().all(|(_, it)| it.streams[2] == Stream::Other);
        let keeper = programs().find(is_kept_back).map(|_| "a driver that does not pass it on");
        keeper.or(is_dropped.then_some("/dev/null"))
    }

    pub fn holds_output(&self, file: &Path) -> bool {
        self.reads.holds_output(file)
    }

    pub fn has_program_on_stderr(&self) -> bool {
        let has = |it: &Node| {
            it.is_targets() && it.streams[2] == self.channels[1] && !it.printed[1].is_empty()
        };
        self.nodes.iter().any(has)
    }

    /// Whether a test driver kept what its tests printed to itself.
    pub fn has_hidden_output(&self) -> bool {
        self.nodes.iter().any(|it| it.purpose.hides_output)
    }

    /// The files that the target's output went into, that are still there and that nothing read.
    pub fn unread_files(&self) -> Vec<PathBuf> {
        let mut files = self.reach().files;
        files.retain(|file| !self.reads.was_used(file) && file.exists());
        files.sort();
        files.dedup();
        files
    }

    /// Whether a parent takes what goes into `stream` for itself, as `$(...)` does.
    pub(super) fn is_captured(&self, stream: &Stream) -> bool {
        let onward = std::iter::successors(Some(stream), |&it| {
            let reader = self.readers(it).next().filter(|_| matches!(it, Stream::Pipe(_)))?;
            Some(&self.nodes[reader].streams[1])
        });
        let last = onward.take(self.nodes.len()).last().unwrap_or(stream);
        matches!(last, Stream::Pipe(_)) && !self.channels.contains(last)
    }

    /// Whether what goes into `stream` is seen by the user, at once or through filters.
    pub(super) fn is_shown(&self, stream: &Stream) -> bool {
        let (mut open, mut visited) = (vec![stream], Vec::new());
        while let Some(next) = open.pop() {
            if self.channels.contains(next) {
                return true;
            }
            visited.push(next);
            let readers = self.readers(next).filter(|_| matches!(next, Stream::Pipe(_)));
            open.extend(
                readers.map(|it| &self.nodes[it].streams[1]).filter(|it| !visited.contains(it)),
            );
        }
        false
    }

    /// Whether a file that the target's output went into has been read since.
    pub fn files_were_used(&self) -> bool {
        self.reach().files.iter().any(|file| self.reads.was_used(file))
    }
}
