//! From the text below a file's header to its functions. A long file is parsed on every core.

use super::limits::check_numbers;
use super::lines::{code_of, line};
use super::{Header, Module, Place, removed};
use crate::clif::catch;
use crate::load::reader::Reader;
use crate::model::Location;
use crate::source::Source;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::CallConv;
use cranelift_reader::{ParseOptions, parse_test};
use rayon::prelude::*;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// About half a millisecond of parsing.
const PIECE_BYTES: usize = 16 << 10;

/// Whole functions. Lines that are all comment are empty, since the parser is slow to pass over them.
struct Piece {
    text: String,
    /// The file's lines before it.
    skipped: u32,
}

/// Parses the functions, which follow the `skipped` lines of the header.
pub(super) fn module(reader: &mut Reader, header: Header, skipped: u32) -> Option<Module> {
    let source = reader.source;
    check_numbers(reader, source.lines().skip(skipped as usize))?;
    let parsed: Vec<_> = pieces(source, skipped).par_iter().map(|it| it.parse(source)).collect();
    let count = parsed.iter().flatten().map(Vec::len).sum();
    let mut all = (Vec::with_capacity(count), Vec::with_capacity(count));
    for piece in parsed {
        match piece {
            Ok(functions) => all.extend(functions),
            Err((number, why)) => return complain(reader, skipped + 1..=number, &why),
        }
    }
    let (functions, places) = all;
    Some(Module { places, ..Module::new(Arc::new(header), functions) })
}

/// Shows the parser's complaint about the last of `read`, unless a stray character led to it.
fn complain<T>(reader: &mut Reader, read: RangeInclusive<u32>, why: &str) -> Option<T> {
    let (source, last) = (reader.source, *read.end());
    let Some(stray) = read.map(|number| source.line(number)).find_map(stray_character) else {
        let at = line(source, last);
        return match removed::hint(code_of(at)) {
            Some(hint) => reader.fail_at(at, format_args!("{why}. {hint}")),
            None => reader.fail_at(at, why),
        };
    };
    let name = stray.chars().next().map_or(0, u32::from);
    reader.fail_at(stray, format_args!("a stray character, U+{name:04X}"))
}

/// The parser passes over a character that it does not know, and complains at some later line.
fn stray_character(line: &str) -> Option<&str> {
    let is_known =
        |c: char| c.is_ascii_alphanumeric() || " \t\x0b\x0c_()[]{}<>,.:=!+-*%#@".contains(c);
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches(is_known);
        match rest.chars().next()? {
            ';' => return None,
            '"' if let Some((_, after)) = rest[1..].split_once('"') => rest = after,
            stray => return Some(&rest[..stray.len_utf8()]),
        }
    }
}

/// Cuts only between a closing brace and a `function`, so that a mistake reads the same wherever
/// the cuts fall, and no stray line passes for a piece's header.
fn pieces(source: &Source, skipped: u32) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let (mut open, mut previous) = (Piece { text: String::new(), skipped }, "");
    for (line, skipped) in source.lines().zip(0..).skip(skipped as usize) {
        let code = line.trim_ascii_start();
        if !code.is_empty() && !code.starts_with(';') {
            if open.text.len() >= PIECE_BYTES
                && code.starts_with("function ")
                && code_of(previous) == "}"
            {
                pieces.push(std::mem::replace(&mut open, Piece { text: String::new(), skipped }));
            }
            open.text += code;
            previous = code;
        }
        open.text.push('\n');
    }
    pieces.push(open);
    pieces
}

impl Piece {
    /// A mistake comes with the number of its line.
    fn parse(&self, source: &Source) -> Result<Vec<(Function, Place)>, (u32, String)> {
        let skipped = self.skipped;
        // The C convention of every target, which is what clif-util gives a `test run` on Linux.
        let options =
            ParseOptions { default_calling_convention: CallConv::SystemV, ..Default::default() };
        let file = catch(|| Ok(parse_test(&self.text, options)))
            .map_err(|panic| (skipped + 1, format!("in this function or a later one, {panic}")))?
            .map_err(|error| (error.location.line_number.max(1) as u32 + skipped, error.message))?;
        let place = |details: cranelift_reader::Details| {
            let line = details.location.line_number as u32 + skipped;
            let start = Location { path: source.path().to_owned(), line };
            Place { start, map: details.map, skipped }
        };
        Ok(file.functions.into_iter().map(|(f, details)| (f, place(details))).collect())
    }
}
