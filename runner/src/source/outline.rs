//! A first pass over YAML, event by event, for what deserializing cannot do: it stops at a limit
//! before the work is done, refuses tags and repeated keys, and notes where scalars lie.
//!
//! The parser is a port of the one that deserializes, so the two read a file alike.

use super::{Diagnostics, Source};
use libyaml_safer::{EventData, Parser, ScalarStyle};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::ops::Range;

/// No format of ours nests a quarter as deep.
const MAX_DEPTH: usize = 32;

/// With aliases written out. A file at either limit takes about a second to read.
const MAX_SIZE: Size = Size { values: 1 << 20, bytes: 2 * super::MAX_FILE_BYTES };

const QUOTE_IT: &str = "put the text in quotes, or on the lines below a `|`";

/// For each text that the file does not hold verbatim, where its scalars start, in order. A key is
/// [`without_tags`] and without its trailing space.
pub(super) type Reflowed = FxHashMap<String, VecDeque<usize>>;

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

/// A list or a map whose end has not come yet.
struct Open {
    anchor: Option<String>,
    size_before: Size,
    /// A list has none.
    keys: Option<FxHashSet<String>>,
    children: usize,
}

struct Outline<'a> {
    source: &'a Source,
    tagless: &'a str,
    diagnostics: Diagnostics,
    open: Vec<Open>,
    anchors: FxHashMap<String, Size>,
    size: Size,
    documents: usize,
    reflowed: Reflowed,
}

pub(super) fn check(source: &Source) -> Result<Reflowed, Diagnostics> {
    let tagless = without_tags(source.text());
    let mut outline = Outline {
        source,
        tagless: &tagless,
        diagnostics: Diagnostics::default(),
        open: Vec::new(),
        anchors: FxHashMap::default(),
        size: Size::default(),
        documents: 0,
        reflowed: Reflowed::default(),
    };
    if let Err((span, message)) = outline.read() {
        outline.diagnostics.error(source, span, message);
    }
    if outline.diagnostics.is_empty() { Ok(outline.reflowed) } else { Err(outline.diagnostics) }
}

/// What the parser is given, since it panics at a tag such as that in `[!0, 1]`. Inside a scalar
/// `@` is as harmless as `!`, and where a tag would start it is an error.
pub(super) fn without_tags(text: &str) -> String {
    text.replace('!', "@")
}

/// A mistake that ends the pass.
type Fatal = (Range<usize>, String);

impl Outline<'_> {
    fn read(&mut self) -> Result<(), Fatal> {
        let text = self.source.text();
        if let Some(at) = text.find(is_unprintable) {
            return Err((at..at, "YAML does not allow this control character".into()));
        }
        // The parser expects every line to end.
        let mut input = std::io::Read::chain(self.tagless.as_bytes(), &b"\n"[..]);
        let mut parser = Parser::new();
        parser.set_input(&mut input);
        while !self.diagnostics.is_full() {
            let event = parser.parse().map_err(|error| self.explain(&error))?;
            let offset = |index: u64| text.floor_char_boundary(index as usize);
            let span = offset(event.start_mark.index)..offset(event.end_mark.index);
            match event.data {
                EventData::StreamEnd => break,
                data => self.event(data, span.clone()).map_err(|message| (span, message))?,
            }
        }
        Ok(())
    }

    fn event(&mut self, data: EventData, span: Range<usize>) -> Result<(), String> {
        let is_map = matches!(data, EventData::MappingStart { .. });
        match data {
            EventData::DocumentStart { .. } => self.documents += 1,
            EventData::Alias { anchor } => {
                let size = self.anchors.get(&anchor).ok_or_else(|| {
                    format!("`*{anchor}` is a YAML alias, and no complete value has that anchor")
                })?;
                self.child(*size, None, span);
            }
            EventData::Scalar { anchor, value, style, .. } => {
                let size = Size { values: 1, bytes: value.len() };
                self.child(size, Some(&value), span.clone());
                self.anchors.extend(anchor.map(|anchor| (anchor, size)));
                self.note_place(value, style, span);
            }
            EventData::SequenceStart { anchor, .. } | EventData::MappingStart { anchor, .. } => {
                let size_before = self.size;
                self.child(Size { values: 1, bytes: 0 }, None, span);
                anchor.as_ref().and_then(|anchor| self.anchors.remove(anchor));
                let keys = is_map.then(FxHashSet::default);
                self.open.push(Open { anchor, size_before, keys, children: 0 });
            }
            EventData::SequenceEnd | EventData::MappingEnd => {
                if let Some(Open { anchor: Some(anchor), size_before, .. }) = self.open.pop() {
                    let values = self.size.values - size_before.values;
                    let bytes = self.size.bytes - size_before.bytes;
                    self.anchors.insert(anchor, Size { values, bytes });
                }
            }
            _ => {}
        }
        if self.documents > 1 {
            Err("a second YAML document starts here: give it a file of its own".into())
        } else if self.open.len() > MAX_DEPTH {
            Err(format!("lists and maps are nested deeper than the limit of {MAX_DEPTH}"))
        } else if self.size.values > MAX_SIZE.values || self.size.bytes > MAX_SIZE.bytes {
            let (values, mib) = (MAX_SIZE.values, MAX_SIZE.bytes >> 20);
            Err(format!(
                "the file passes the limit of {values} values or {mib} MiB, with aliases written out"
            ))
        } else {
            Ok(())
        }
    }

    /// Counts a value of the innermost list or map.
    fn child(&mut self, size: Size, scalar: Option<&str>, span: Range<usize>) {
        self.size.values += size.values;
        self.size.bytes += size.bytes;
        let Some(parent) = self.open.last_mut() else { return };
        parent.children += 1;
        if let (Some(keys), Some(key), 1) = (&mut parent.keys, scalar, parent.children % 2)
            && !keys.insert(key.to_owned())
        {
            self.diagnostics.error(self.source, span, format_args!("duplicate key `{key}`"));
        }
    }

    fn note_place(&mut self, value: String, style: ScalarStyle, span: Range<usize>) {
        let written = &self.tagless[span.clone()];
        let skip = match style {
            ScalarStyle::Literal | ScalarStyle::Folded => written.find('\n').unwrap_or(0),
            ScalarStyle::Plain if written.ends_with(&value) => return,
            ScalarStyle::Plain => 0,
            _ if written.trim_end_matches(['"', '\'']).ends_with(&value) => return,
            _ => 1,
        };
        self.reflowed.entry(value.trim_end().to_owned()).or_default().push_back(span.start + skip);
    }

    /// The parser's complaint, or its likely cause where that is code read as YAML.
    fn explain(&self, error: &libyaml_safer::Error) -> Fatal {
        let text = self.source.text();
        let at = text.floor_char_boundary(error.problem_mark().map_or(0, |m| m.index as usize));
        let line = self.source.line(self.source.line_of(at));
        let value = line.split_once(": ").map_or(line, |(_, value)| value).trim_start();
        let problem = error.problem();
        // The parser may complain only on the line after the cause.
        let number = self.source.line_of(at);
        let near = self.source.line_span(number - 1).start..self.source.line_span(number).end;
        let pasted_space = text[near.clone()].find('\u{a0}').map(|place| near.start + place);
        let message = if text[at..].starts_with('!') {
            format!("YAML reads a leading `!` as a tag: {QUOTE_IT}")
        } else if line.starts_with("```") {
            "this is a Markdown fence, not YAML: delete the line".into()
        } else if let Some(space) = pasted_space {
            return (
                space..space,
                "YAML does not take a no-break space for a space: retype it".into(),
            );
        } else if line[..line.len() - line.trim_start().len()].contains('\t') {
            "YAML does not allow tabs in indentation: use spaces".into()
        } else if value.starts_with(['{', '[', '&', '*', '|', '>', '%', '-'])
            || value.contains(": ")
        {
            format!("invalid YAML: {problem}; if this is code, {QUOTE_IT}")
        } else if let (Some(context), Some(mark)) = (error.context(), error.context_mark()) {
            format!("invalid YAML: {problem}, {context} that starts on line {}", mark.line + 1)
        } else {
            format!("invalid YAML: {problem}")
        };
        (at..at, message)
    }
}

/// Outside the printable set of YAML 1.1, section 5.1.
fn is_unprintable(c: char) -> bool {
    c.is_control() && !matches!(c, '\t' | '\n' | '\u{85}') || matches!(c, '\u{fffe}' | '\u{ffff}')
}
