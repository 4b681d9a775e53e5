//! Calls of the C library that only carry data, through a file, a pipe or memory. Where they give
//! unequal values they were given unequal bytes, so the library is not the cause.

use super::diagnosis::{Diagnosis, Evaluation, Scene};
use super::memory::words;
use crate::explain::lab::Site;
use crate::explain::source::{Callee, Kind, Spot};
use crate::explain::trace::Origin;
use crate::model::CauseKind;
use regex::Regex;
use std::sync::LazyLock;

/// The functions whose results are settled by the bytes that they are given.
static CARRIERS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(f?getw?[cs]|getw?char|getw|getline|getdelim|ungetc|[fp]?readv?|[fp]?writev?|recv\w*|send\w*|v?f?scanf|ftello?|lseek|feof|mem\w+|bcmp|strn?len|strn?(case)?cmp|strc?spn|ato(i|l|ll))(64|_unlocked)?$";
    Regex::new(pattern).expect("valid")
});

static POINTER_CAST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\([^()]*\*\s*\)").expect("valid"));

static OPENED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bf?open\s*\(\s*([^,]+),").expect("valid"));

/// The types that a declaration is recognised by.
const OF_BYTES: &str = r"char|void|u?int8_t";
const OF_WORDS: &str =
    r"short|int|long|unsigned|float|double|size_t|u?int(?:16|32|64)_t|struct\s+\w+";

fn library_function(spot: &Spot) -> Option<&str> {
    match &spot.kind {
        Kind::Effect(name) | Kind::Call(name, Callee::System) => {
            Some(name.trim_end_matches("_unlocked"))
        }
        _ => None,
    }
}

pub fn carries(call: &Spot) -> bool {
    library_function(call).is_some_and(|name| CARRIERS.is_match(name))
}

/// The variable that each argument of a call starts with. A literal has none.
fn variables(call: &Spot) -> Vec<String> {
    let text = POINTER_CAST.replace_all(&call.text, "");
    let inside = text.split_once('(').map_or("", |(_, inside)| inside);
    let mut depth = 0;
    let arguments = inside.split(|it| {
        depth += i32::from(it == '(') - i32::from(it == ')');
        it == ',' && depth == 0
    });
    let variable = |text: &str| words(text).next().filter(|_| !text.contains('"')).map(Into::into);
    arguments.map(|text| variable(text).unwrap_or_default()).collect()
}

/// A call that moves bytes, by the variables that name the two ends.
struct Transfer<'l> {
    call: &'l Spot,
    from: String,
    to: String,
}

impl<'l> Transfer<'l> {
    fn of(call: &'l Spot) -> Option<Self> {
        let (from, to) = match library_function(call)? {
            "fwrite" => (0, Some(3)),
            "write" | "pwrite" | "send" | "memcpy" | "memmove" => (1, Some(0)),
            "fread" => (3, Some(0)),
            "fgets" => (2, Some(0)),
            "read" | "pread" | "recv" => (0, Some(1)),
            _ if carries(call) => (0, None),
            _ => return None,
        };
        let variables = variables(call);
        let to = to.and_then(|at| variables.get(at)).cloned().unwrap_or_default();
        Some(Self { call, from: variables.get(from).filter(|it| !it.is_empty())?.clone(), to })
    }

    fn is_in_memory(&self) -> bool {
        library_function(self.call).is_some_and(|it| it.starts_with("mem") || it.starts_with("str"))
    }

    fn sends(&self) -> bool {
        library_function(self.call).is_some_and(|it| it.contains("write") || it == "send")
    }
}

impl Scene<'_, '_> {
    /// Whether the library itself made a call's results differ. One library does the same with the
    /// same bytes, so there every input must have been seen.
    pub fn is_of_the_library(&self, both: &[Evaluation; 2]) -> bool {
        let call = both[0].spot;
        let [left, right] = both.each_ref().map(|it| it.result.integer().map(i128::signum));
        // The standard settles only the sign of a comparison.
        let is_unsettled = library_function(call).is_some_and(|it| it.ends_with("cmp"));
        is_unsettled && left == right
            || !carries(call) && (both[0].has_all_inputs() || self.differ(|it| it.libc()))
    }

    /// Names the byte order, if a call's result comes from the raw bytes of a number.
    pub fn name_carried(&self, origin: &Origin, call: &Spot, diagnosis: &mut Diagnosis) {
        // A call that fills or sends a buffer gives a count, which is the same in either order.
        let Some(reading) = Transfer::of(call).filter(|it| it.to.is_empty()) else { return };
        let sites = self.raw_writes(origin, &reading);
        if !sites.is_empty() || reading.is_in_memory() && self.has_order(call, &reading.from) {
            diagnosis.kind = CauseKind::ByteOrder;
            diagnosis.sites.splice(0..0, sites);
        }
    }

    /// The lines that wrote or read raw the bytes of a number, if that is how the variable which
    /// `spot` reads was last filled.
    pub fn raw_filling(&self, origin: &Origin, spot: &Spot) -> Option<Vec<Site>> {
        let variable = words(&spot.text).next()?;
        let own = self.before(origin).filter(|it| it.line.function == spot.line.function);
        let filling = own.filter_map(Transfer::of).find(|it| it.to == variable)?;
        let mut sites = self.raw_writes(origin, &filling);
        let is_raw = !sites.is_empty() || self.has_order(filling.call, variable);
        sites.push(filling.call.line.clone().into());
        (is_raw && !filling.is_in_memory() && !filling.sends()).then_some(sites)
    }

    /// The earlier calls that put a number's bytes where `reading` takes them from, in their order.
    fn raw_writes(&self, origin: &Origin, reading: &Transfer) -> Vec<Site> {
        let mut calls = Vec::from_iter(self.before(origin).filter(|it| carries(it)));
        let mut seen = std::collections::BTreeSet::new();
        calls.reverse();
        calls.retain(|it| seen.insert((&it.line, &it.text)));
        let source = self.opened(reading.call, &reading.from);
        let feeds = |it: &Transfer| match (self.opened(it.call, &it.to), &source) {
            (Some(written), Some(read)) => written == *read,
            _ => it.to == reading.from,
        };
        let transfers = calls.into_iter().filter_map(Transfer::of);
        let writes = transfers.filter(|it| it.sends() || it.is_in_memory());
        let raw = writes.filter(|it| self.has_order(it.call, &it.from) && feeds(it));
        raw.map(|it| it.call.line.clone().into()).collect()
    }

    /// The lines up to a call's own, the nearest first.
    fn above(&self, call: &Spot) -> impl Iterator<Item = String> {
        self.lab.source(&call.line.file).into_iter().take(call.line.number as usize).rev()
    }

    /// The path that a stream was opened with, as the source has it.
    fn opened(&self, call: &Spot, stream: &str) -> Option<String> {
        let assigns = Regex::new(&format!(r"\b{}\s*=[^=;][^;]*", regex::escape(stream))).ok()?;
        let text = self.above(call).find_map(|it| Some(assigns.find(&it)?.as_str().to_owned()))?;
        Some(OPENED.captures(&text)?[1].trim().to_owned())
    }

    /// Whether a variable is declared with a type whose bytes the two sides hold in another order.
    fn has_order(&self, call: &Spot, variable: &str) -> bool {
        let variable = regex::escape(variable);
        let pattern =
            format!(r".*\b(?:{OF_BYTES}|({OF_WORDS}))\b(?:[^;(){{}}]*,)?[\s*]*\b{variable}\b");
        let Ok(declares) = Regex::new(&pattern) else { return false };
        let is_word = |text: String| {
            Some(declares.captures(&text)?.get(1).is_some() && !text.contains("long double"))
        };
        self.differ(|it| it.arch().is_big_endian())
            && self.above(call).find_map(is_word) == Some(true)
    }
}
