//! What each of the target's programs wrote to a pipe or to files, whatever became of it afterwards.
//!
//! What goes straight to the command's own output is not copied, and neither is what `/dev/null` gets.

use super::reads::Reads;
use super::seen::{MOST_FILES, Place, Seen};
use crate::process::trace::{Exec, Stream, Tap, Writing};
use crate::workplace::Workplace;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A longer file is not read.
const READ_BYTES: u64 = 64 << 20;

/// So much of a text is kept as it is. The rest goes into a digest.
const KEPT_BYTES: usize = 64 << 10;

/// The parts of a path that `mktemp`, Cargo or Go choose.
static CHOSEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\$TMPDIR|/tmp)/[^/\s]*|-[0-9a-f]{16}(?-u:\b)").expect("the pattern is valid")
});

#[derive(Clone, Copy, Default)]
pub enum Transcribing<'a> {
    #[default]
    Nothing,
    All,
    /// All that these write is changed on its way, and no file outside the copy may be written.
    Garbling(&'a [Invocation]),
}

/// One start of a program, by what is the same each time that the line runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Invocation {
    pub command: String,
    /// How many starts of that command came before it.
    pub earlier: usize,
}

impl Invocation {
    pub fn in_short(&self) -> &str {
        in_short(&self.command)
    }
}

/// Without the directory of its program.
pub(super) fn in_short(command: &str) -> &str {
    let program = command.split(' ').next().unwrap_or_default();
    &command[program.rfind('/').map_or(0, |at| at + 1)..]
}

#[derive(Clone, Debug)]
pub struct Transcript {
    pub invocation: Invocation,
    pub parts: Vec<Part>,
    /// The part of the command's standard output that was written while it printed there itself.
    pub printed: Option<Range<u64>>,
    /// Whether it also wrote to where it was not followed.
    pub has_gap: bool,
}

#[derive(Clone, Debug)]
pub struct Part {
    /// `None` for a pipe.
    pub file: Option<PathBuf>,
    pub text: String,
    /// Whether anything read that pipe or file, at any time.
    pub was_read: bool,
    /// Whether something else has since written that file anew.
    pub is_replaced: bool,
    /// Whether it is too long to have been followed to its end. It then has no text.
    pub is_cut: bool,
}

impl Part {
    fn new(file: Option<PathBuf>, text: Option<String>) -> Self {
        let is_cut = text.is_none();
        Self { file, text: text.unwrap_or_default(), was_read: true, is_replaced: false, is_cut }
    }
}

#[derive(Debug)]
struct Draft {
    invocation: Invocation,
    is_garbled: bool,
    tap: Option<Tap>,
    /// How many bytes its pipe took, where that is known.
    piped: Option<u64>,
    /// Each file, with the place in it from which on the program writes.
    files: Vec<(PathBuf, u64)>,
    parts: Vec<Part>,
    has_gap: bool,
}

#[derive(Debug, Default)]
pub(super) struct Scribe {
    drafts: BTreeMap<Place, Draft>,
    starts: FxHashMap<String, usize>,
    /// Those that any part is of.
    files: FxHashSet<PathBuf>,
}

impl Scribe {
    /// `output` is the program's standard output, unless that is one of the command's own.
    pub fn begin(
        &mut self,
        program: Place,
        command: String,
        output: Option<&Stream>,
        how: Transcribing,
    ) {
        let garbled = match how {
            Transcribing::Nothing => return,
            Transcribing::All => &[],
            Transcribing::Garbling(garbled) => garbled,
        };
        let starts = self.starts.entry(command.clone()).or_default();
        let invocation = Invocation { command, earlier: std::mem::replace(starts, *starts + 1) };
        let is_garbled = garbled.contains(&invocation);
        let pipe = output.filter(|it| matches!(it, Stream::Pipe(_)));
        let tap = pipe.map(|it| Tap::new(it.clone(), is_garbled.then_some(garble)));
        let (files, parts) = Default::default();
        let draft =
            Draft { invocation, is_garbled, tap, piped: None, files, parts, has_gap: false };
        self.drafts.insert(program, draft);
        // The shell has emptied it by now, if it is to be.
        output
            .and_then(Stream::file)
            .into_iter()
            .for_each(|it| self.will_write(program, it, Writing::Append));
    }

    pub fn tap(&mut self, program: Place) -> Option<&mut Tap> {
        self.drafts.get_mut(&program)?.tap.as_mut()
    }

    /// How many bytes a program's pipe took, where that is known.
    pub fn piped(&self, program: Place) -> Option<u64> {
        self.drafts.get(&program)?.piped
    }

    /// What a process wrote into its pipe.
    pub fn piped_text(&self, place: Place) -> Option<(&Invocation, &str)> {
        let draft = self.drafts.get(&place).filter(|it| it.piped.is_some())?;
        let part = draft.parts.iter().find(|it| it.file.is_none());
        Some((&draft.invocation, part.map_or("", |it| &it.text)))
    }

    pub fn will_write(&mut self, program: Place, file: &Path, how: Writing) {
        let Some(Draft { files, .. }) = self.drafts.get_mut(&program) else { return };
        if files.len() < MOST_FILES && files.iter().all(|(known, _)| known != file) {
            let kept = file.metadata().ok().filter(|_| how == Writing::Append);
            files.push((file.into(), kept.map_or(0, |about| about.len())));
        }
    }

    /// A process has ended, and nothing that waits for it has gone on yet.
    pub fn end(&mut self, place: Place, workplace: &Workplace, reads: &Reads) {
        let Some(draft) = self.drafts.get_mut(&place) else { return };
        if let Some(tap) = draft.tap.take() {
            draft.piped = tap.bytes().map(|it| it.len() as u64);
            let text = tap.bytes().and_then(|bytes| workplace.text_of(bytes).ok());
            draft.parts.push(Part::new(None, text));
        }
        for (file, start) in draft.files.drain(..) {
            let text = reads.unnoticed(&file, || {
                let mut opened = File::open(&file)?;
                opened.seek(SeekFrom::Start(start))?;
                let is_whole = opened.metadata()?.len().saturating_sub(start) <= READ_BYTES;
                let text =
                    is_whole.then(|| workplace.text_of(opened.take(READ_BYTES))).transpose()?;
                if draft.is_garbled && file.canonicalize()?.starts_with(workplace.home.path()) {
                    garble_file(&file, start)?;
                }
                io::Result::Ok(text)
            });
            // The kernel's name for an open file that has none left, such as Python's `TemporaryFile`.
            draft.has_gap |= file.as_os_str().as_encoded_bytes().ends_with(b" (deleted)");
            self.files.insert(file.clone());
            draft.parts.extend(text.map(|text| Part::new(Some(file), text)));
        }
        draft.parts.retain(|part| part.is_cut || !part.text.is_empty());
    }

    pub fn note_replaced(&mut self, file: &Path) {
        if self.files.contains(file) {
            let parts = self.drafts.values_mut().flat_map(|it| &mut it.parts);
            parts
                .filter(|it| it.file.as_deref() == Some(file))
                .for_each(|it| it.is_replaced = true);
        }
    }
}

/// Changes each letter, digit and byte of binary data. Lines, words and numbers stay what they are.
fn garble(bytes: &mut [u8]) {
    for byte in bytes {
        *byte = match *byte {
            b'9' => b'1',
            b'z' | b'Z' => *byte - 25,
            it if it.is_ascii_alphanumeric() => it + 1,
            it if it.is_ascii_whitespace() || it.is_ascii_punctuation() => it,
            it => it ^ 1,
        };
    }
}

fn garble_file(file: &Path, mut start: u64) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(file)?;
    let mut piece = vec![0; KEPT_BYTES];
    while let length @ 1.. = file.read_at(&mut piece, start)? {
        garble(&mut piece[..length]);
        file.write_all_at(&piece[..length], start)?;
        start += length as u64;
    }
    Ok(())
}

/// Keeps the start of what it is given, and a digest of the rest.
#[derive(Default)]
struct Abridged {
    start: Vec<u8>,
    rest: blake3::Hasher,
}

impl Write for Abridged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (kept, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.start.len()));
        self.start.extend(kept);
        self.rest.update(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Workplace {
    pub(super) fn command_of(&self, exec: &Exec) -> String {
        let arguments = exec.arguments.iter().skip(1).map(|it| it.as_os_str());
        let words = [exec.file.as_os_str()].into_iter().chain(arguments);
        let words = Vec::from_iter(words.map(|it| it.to_string_lossy()));
        CHOSEN.replace_all(&self.plain_text(&words.join(" ")), "").trim_end().to_owned()
    }

    /// Less the path of the copy, and with escapes for bytes that are no text.
    fn text_of(&self, mut bytes: impl Read) -> io::Result<String> {
        let mut sink = self.home.without_path(Abridged::default());
        io::copy(&mut bytes, &mut sink)?;
        let Abridged { start, rest } = sink.finish()?;
        let chunks =
            start.utf8_chunks().map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()));
        let rest = (rest.count() > 0).then(|| format!("\n{}", rest.finalize()));
        Ok(chunks.chain(rest).collect())
    }
}

impl Seen {
    fn drafts_of_programs(&self) -> impl Iterator<Item = (&Place, &Draft)> {
        self.scribe.drafts.iter().filter(|&(&place, _)| self.nodes[place].is_targets())
    }

    /// The only program that wrote into a pipe, and the command after it, which read none of that.
    /// Whether the program was then killed for its write is a matter of timing.
    pub fn unread_pipe(&self) -> Option<[&str; 2]> {
        self.drafts_of_programs().find_map(|(&place, draft)| {
            let (writer, piped) = (&self.nodes[place], draft.piped?);
            let pipe = &writer.streams[1];
            let reader = &self.nodes[self.readers(pipe).next()?];
            let writers = self.nodes.iter().filter(|it| it.is_targets() && it.streams[1] == *pipe);
            let is_unread = reader.unread == piped && (piped > 0 || writer.lost_its_reader);
            (is_unread && writers.count() == 1).then(|| [writer.name(), reader.name()])
        })
    }

    pub fn transcripts(&self) -> Vec<Transcript> {
        let transcript = |(&place, draft): (&Place, &Draft)| {
            let node = &self.nodes[place];
            let mut parts = draft.parts.clone();
            // How much it wrote before it noticed is a matter of timing.
            parts.retain(|it| it.file.is_some() || !node.lost_its_reader);
            for Part { file, was_read, .. } in &mut parts {
                *was_read = file.as_ref().is_none_or(|it| self.reads.was_used(it));
            }
            let is_direct = node.streams[1] == self.channels[0] && self.has_printed(node);
            Transcript {
                invocation: draft.invocation.clone(),
                parts,
                printed: is_direct.then(|| node.printed[0].clone()),
                has_gap: draft.has_gap || node.has_named_pipe || node.lost_its_reader,
            }
        };
        self.drafts_of_programs().map(transcript).collect()
    }
}
