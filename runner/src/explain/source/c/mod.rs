//! C and C++, which are rewritten after the preprocessor, so that macros hide nothing.
//!
//! The parser knows no types, and passes over any statement that it cannot read.

mod expression;
mod statement;
mod tokens;
mod write;

use super::super::side::Side;
use super::super::subject::{Invocation, Step};
use super::super::tools::{Language, Unit};
use super::{Edits, Marker, Mode};
use std::path::Path;
use tokens::Tokens;

pub struct Preprocessed {
    pub unit: Unit,
    text: Vec<u8>,
}

impl Preprocessed {
    pub fn of(unit: &Unit, side: &Side) -> Step<Self> {
        let last = ["-E".into(), "-w".into(), unit.source.clone().into()];
        let text = side.ask(&Invocation {
            program: unit.compiler.clone(),
            args: unit.options.iter().cloned().chain(last).collect(),
            dir: unit.dir.clone(),
            env: Vec::new(),
        })?;
        Ok(Self { unit: unit.clone(), text })
    }

    pub fn rewrite(&self, root: &Path, marker: &mut Marker) -> Vec<u8> {
        let tokens = Tokens::of(&self.text, &self.unit, root);
        let mut edits = Edits::default();
        edits.insert(0, self.prelude(marker.mode));
        for (range, text) in statement::rewrite(&tokens, marker) {
            edits.replace(tokens.bytes(&range), [text, tokens.breaks(&range)].concat());
        }
        edits.apply(&self.text)
    }

    fn prelude(&self, mode: Mode) -> String {
        let trace = if let Mode::Trace(file) = mode { file } else { Path::new("-") };
        let wrappers = match self.unit.language {
            Language::Cpp => include_str!("wrappers.hpp"),
            _ => include_str!("wrappers.h"),
        };
        super::recorder(include_str!("recorder.h"), trace) + wrappers
    }
}
