//! The tokens of a preprocessed file, each with the line that it came from, and the names that
//! have to be known to tell a cast from a product.

use crate::explain::tools::{Language, Unit};
use regex::bytes::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, LazyLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Literal,
    Sign,
}

/// Where a token comes from.
#[derive(Clone, Debug)]
enum Origin {
    /// A file of the project, from its root.
    Own(Arc<Path>),
    CLibrary,
    Elsewhere,
}

struct Token<'a> {
    /// Empty for a literal that is not UTF-8.
    text: &'a str,
    bytes: Range<usize>,
    class: Class,
    origin: usize,
    line: u32,
    /// For a bracket, the place of the one that closes it.
    partner: usize,
}

pub struct Tokens<'a> {
    pub language: Language,
    text: &'a [u8],
    tokens: Vec<Token<'a>>,
    origins: Vec<Origin>,
    pub types: FxHashSet<&'a str>,
    pub enumerators: FxHashSet<&'a str>,
    pub bit_fields: FxHashSet<&'a str>,
    pub library_functions: FxHashSet<&'a str>,
}

/// The headers of the C library that declare functions with results to compare.
const C_HEADERS: &[&str] = &[
    "complex.h",
    "cmathcalls.h",
    "ctype.h",
    "inttypes.h",
    "locale.h",
    "math.h",
    "mathcalls.h",
    "search.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "strings.h",
    "time.h",
    "unistd.h",
    "wchar.h",
    "wctype.h",
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)
        \n | \#[^\n]* | (?:u8|[uUL])?R"\((?s:.*?)\)"
        | (?:u8|[uUL])? (?: "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' ) \w*
        | \.?[0-9] (?:[eEpP][+-]|'\w|[\w.])*
        | [\w$\\\x80-\xff]+
        | \.\.\. | <=> | <<= | >>= | ->\*? | \.\* | \+\+ | -- | << | >> | && | \|\| | ::
        | [-+*/%&|^<>=!]= | \S"#;
    Regex::new(pattern).expect("valid")
});

static LINE_MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)^# (\d+) "(.*)""#).expect("valid"));

impl<'a> Tokens<'a> {
    pub fn of(text: &'a [u8], unit: &Unit, root: &Path) -> Self {
        let mut all = Self {
            language: unit.language,
            text,
            tokens: Vec::new(),
            origins: vec![Origin::Elsewhere],
            types: FxHashSet::default(),
            enumerators: FxHashSet::default(),
            bit_fields: FxHashSet::default(),
            library_functions: FxHashSet::default(),
        };
        let (mut origin, mut line, mut open) = (0, 1u32, Vec::<usize>::new());
        let mut files = FxHashMap::default();
        for found in TOKEN.find_iter(text) {
            let bytes = found.as_bytes();
            let class = match bytes {
                b"\n" => {
                    line = line.wrapping_add(1);
                    continue;
                }
                [b'#', ..] => {
                    let Some(marker) = LINE_MARKER.captures(bytes) else { continue };
                    let (_, [number, name]) = marker.extract();
                    line = String::from_utf8_lossy(number).parse().unwrap_or(1u32).wrapping_sub(1);
                    origin = *files.entry(name).or_insert_with(|| {
                        all.origins.push(Origin::of(&unit.dir.join(OsStr::from_bytes(name)), root));
                        all.origins.len() - 1
                    });
                    continue;
                }
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Class::Literal,
                _ if bytes.contains(&b'"') || bytes.contains(&b'\'') => Class::Literal,
                [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'\\' | 0x80.., ..] => Class::Word,
                _ => Class::Sign,
            };
            let place = all.tokens.len();
            match bytes {
                b"(" | b"[" | b"{" => open.push(place),
                b")" | b"]" | b"}" => {
                    open.pop().into_iter().for_each(|opening| all.tokens[opening].partner = place);
                }
                _ => {}
            }
            let text = str::from_utf8(bytes).unwrap_or_default();
            all.tokens.push(Token {
                text,
                bytes: found.range(),
                class,
                origin,
                line,
                partner: place,
            });
        }
        (0..all.len()).for_each(|place| all.learn(place));
        all
    }

    /// Notes any name that the token at `place` declares.
    fn learn(&mut self, place: usize) {
        let next = self.at(place + 1);
        match self.at(place) {
            "typedef" => {
                let end = self.find(place..self.len(), &[";"]);
                for part in self.split(place..end) {
                    let mut outer = self.outer(part);
                    let is_name =
                        |&at: &usize| self.is_word(at) && !self.at(at).starts_with("__attr");
                    let pointer =
                        outer.clone().find(|&at| self.at(at) == "(" && self.at(at + 1) == "*");
                    let name =
                        pointer.map(|at| at + 2).or_else(|| outer.by_ref().filter(is_name).last());
                    drop(outer);
                    self.types.extend(name.map(|at| self.tokens[at].text));
                }
            }
            "enum" => {
                let brace =
                    (place + 1..place + 8).find(|&at| matches!(self.at(at), "{" | ";" | ")"));
                if let Some(brace) = brace.filter(|&at| self.at(at) == "{") {
                    let names = self.split(self.inside(brace));
                    self.enumerators.extend(names.iter().map(|it| self.tokens[it.start].text));
                }
            }
            "struct" | "class" | "union" | "typename" | "using"
                if self.language == Language::Cpp && self.is_word(place + 1) =>
            {
                self.types.insert(next);
            }
            name if self.is_word(place) => {
                let is_number = self.class(place + 2) == Class::Literal;
                if next == ":" && is_number && self.at(place.wrapping_sub(1)) != "?" {
                    self.bit_fields.insert(name);
                }
                if next == "("
                    && matches!(self.origins[self.tokens[place].origin], Origin::CLibrary)
                {
                    self.library_functions.insert(name);
                }
            }
            _ => {}
        }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Past the end, a token is an empty sign.
    pub fn at(&self, place: usize) -> &'a str {
        self.tokens.get(place).map_or("", |token| token.text)
    }

    pub fn class(&self, place: usize) -> Class {
        self.tokens.get(place).map_or(Class::Sign, |token| token.class)
    }

    pub fn is_word(&self, place: usize) -> bool {
        self.class(place) == Class::Word
    }

    /// The file and line of a token of the project's own.
    pub fn own_line(&self, place: usize) -> Option<(&Arc<Path>, u32)> {
        let token = self.tokens.get(place)?;
        let Origin::Own(file) = &self.origins[token.origin] else { return None };
        Some((file, token.line))
    }

    /// The place after a token, and after all that it encloses.
    pub fn after(&self, place: usize) -> usize {
        self.tokens.get(place).map_or(place, |token| token.partner) + 1
    }

    pub fn inside(&self, bracket: usize) -> Range<usize> {
        bracket + 1..(self.after(bracket) - 1).max(bracket + 1)
    }

    /// The places in `range` that no bracket in it encloses.
    pub fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(range.start), |&place| Some(self.after(place)))
            .take_while(move |&place| place < range.end)
    }

    /// The first of `texts` outside brackets, or else the end of `range`.
    pub fn find(&self, range: Range<usize>, texts: &[&str]) -> usize {
        let end = range.end;
        self.outer(range).find(|&place| texts.contains(&self.at(place))).unwrap_or(end)
    }

    /// The parts of `range` between its commas.
    pub fn split(&self, mut range: Range<usize>) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        while !range.is_empty() {
            let comma = self.find(range.clone(), &[","]);
            parts.push(range.start..comma);
            range.start = comma + 1;
        }
        parts
    }

    pub fn bytes(&self, range: &Range<usize>) -> Range<usize> {
        self.tokens[range.start].bytes.start..self.tokens[range.end - 1].bytes.end
    }

    /// Some tokens, on one line.
    pub fn spell(&self, range: Range<usize>) -> Vec<u8> {
        let mut text = Vec::new();
        for token in &self.tokens[range] {
            text.extend_from_slice(&self.text[token.bytes.clone()]);
            text.push(b' ');
        }
        text
    }

    /// The line breaks and line markers between some tokens, which [`Self::spell`] leaves out.
    pub fn breaks(&self, range: &Range<usize>) -> Vec<u8> {
        let pairs = self.tokens[range.clone()].windows(2);
        let gaps = pairs.map(|pair| &self.text[pair[0].bytes.end..pair[1].bytes.start]);
        gaps.filter(|gap| gap.contains(&b'\n')).flatten().copied().collect()
    }
}

impl Origin {
    fn of(file: &Path, root: &Path) -> Self {
        let Ok(file) = file.canonicalize() else { return Self::Elsewhere };
        match file.strip_prefix(root) {
            Ok(own) => Self::Own(own.into()),
            Err(_) if C_HEADERS.iter().any(|header| file.ends_with(header)) => Self::CLibrary,
            Err(_) => Self::Elsewhere,
        }
    }
}
