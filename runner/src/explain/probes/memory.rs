//! Values that differ when they are read, though no traced expression gave them so. Something
//! untraced wrote them: a library function, or a store of another type.

use super::carried::carries;
use super::diagnosis::{Diagnosis, Evaluation, Scene};
use crate::explain::source::{Callee, Kind, Line, Operand, Spot};
use crate::explain::tools::Language;
use crate::explain::trace::{Class, Origin, Traced};
use crate::model::CauseKind;

/// How many lines above a read are searched for the one that set it up.
const LINES_ABOVE: usize = 12;

/// How many events before a read are searched for the call that wrote what it reads.
const EVENTS_BEFORE: usize = 1 << 16;

/// How many events before a parameter is read are searched for its argument.
const ARGUMENT_EVENTS: usize = 32;

/// Names whose values follow the size of a word.
const OF_THE_WORD: &[&str] = &[
    "usize",
    "isize",
    "long",
    "size_t",
    "LONG_MAX",
    "LONG_MIN",
    "ULONG_MAX",
    "SIZE_MAX",
    "uint",
    "uintptr",
    "MaxInt",
];

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

impl<'l> Scene<'l, '_> {
    /// The spots of the events before an origin, the latest first.
    pub fn before(&self, origin: &Origin) -> impl Iterator<Item = &'l Spot> + Clone {
        let Traced { trace, spots } = self.traced[0];
        let events = trace.events[..origin.at[0]].iter().rev().take(EVENTS_BEFORE);
        events.filter_map(|event| spots.get(event.spot()))
    }

    /// The nearest line above that has the variable which `spot` reads, and passes `test`.
    pub fn set_up(&self, spot: &Spot, test: impl Fn(&str) -> bool) -> Option<(Line, String)> {
        let (source, variable) = (self.lab.source(&spot.line.file), words(&spot.text).next()?);
        let above = source.into_iter().zip(1..spot.line.number + 1).rev().take(LINES_ABOVE);
        let mut own = above.take_while(|(text, _)| !text.starts_with('}'));
        let (text, number) =
            own.find(|(text, _)| words(text).any(|word| word == variable) && test(text))?;
        Some((Line { number, ..spot.line.clone() }, text))
    }

    /// A `char` differs where it is widened, but is mended where its variable is declared.
    pub fn name_char(&self, origin: &Origin, evaluation: &Evaluation, diagnosis: &mut Diagnosis) {
        (diagnosis.kind, diagnosis.is_certain) = (CauseKind::CharSign, true);
        let variable = [evaluation.spot]
            .into_iter()
            .chain(self.before(origin).take(1))
            .find(|it| it.kind == Kind::Variable);
        let declares = |text: &str| {
            let name = variable.map_or("", |spot| spot.text.trim());
            let mut pairs = words(text).zip(words(text).skip(1));
            let is_declared = pairs.any(|pair| pair == ("char", name))
                || words(text).any(|word| word == "c_char")
                    && [format!("let {name}"), format!("let mut {name}")]
                        .iter()
                        .any(|it| text.contains(it));
            is_declared && text.contains('=')
        };
        if let Some((line, _)) = variable.and_then(|spot| self.set_up(spot, declares)) {
            diagnosis.sites.insert(0, line.into());
        }
    }

    /// The call whose argument became this parameter, if converting it made the difference.
    fn conversion_on_entry(&self, origin: &Origin, parameter: &Spot) -> Option<(CauseKind, Line)> {
        let Traced { trace, spots } = self.traced[0];
        let received = trace.events[origin.at[0]];
        let calls = |spot: &&Spot| matches!(&spot.kind, Kind::Call(name, _) if **name == *parameter.line.function);
        let calls = Vec::from_iter(spots.iter().map(|(_, spot)| spot).filter(calls));
        let earlier = [0, 1].map(|at| self.traced[at].trace.events[..origin.at[at]].iter().rev());
        let [left, right] = earlier;
        left.zip(right).take(ARGUMENT_EVENTS).find_map(|(&left, &right)| {
            let call =
                calls.iter().find(|call| call.operands.contains(&Operand::Spot(left.spot())))?;
            let is_char = left.size() == 1 && left.bits != right.bits && left.has_value_of(right);
            let kind = match left.float() {
                Some(float) if left == right && received.cannot_hold(float) => {
                    CauseKind::Conversion
                }
                None if is_char && left.bits as u16 == received.bits as u16 => CauseKind::CharSign,
                _ => return None,
            };
            Some((kind, call.line.clone()))
        })
    }

    /// The line of a float that was just seen, if the two values are what converting it gives where
    /// it does not fit. An initialiser or a container converts with no expression to show for it.
    fn unseen_conversion(&self, origin: &Origin) -> Option<Line> {
        let Traced { trace, spots } = self.traced[0];
        let received = [0, 1].map(|at| self.traced[at].trace.events[origin.at[at]]);
        let bits = Some(8 * received[0].size()).filter(|&bits| bits >= 32)?;
        let values = [received[0].integer()?, received[1].integer()?];
        let gives_them = |float: f64| {
            let results = match received[0].class() {
                Class::Unsigned => [0, (1 << bits) - 1, (float as i128).rem_euclid(1 << bits)],
                _ => [
                    if float.is_nan() { 0 } else { (1 << (bits - 1)) - 1 },
                    -1 << (bits - 1),
                    -1 << (bits - 1),
                ],
            };
            received[0].cannot_hold(float) && values.iter().all(|value| results.contains(value))
        };
        let mut earlier = trace.events[..origin.at[0]].iter().rev().take(ARGUMENT_EVENTS);
        let spot = spots.get(earlier.find(|it| it.float().is_some_and(gives_them))?.spot())?;
        matches!(spot.language, Language::C | Language::Cpp).then(|| spot.line.clone())
    }

    /// A named constant differs where it is read, but is mended where it is defined.
    pub fn name_constant(&self, spot: &Spot, diagnosis: &mut Diagnosis) {
        let name = spot.text.trim();
        let definition = |(text, number): (String, u32)| {
            let (declared, value) = text.split_once('=')?;
            let has = |word| words(declared).any(|own| own == word);
            (has(name) && has("const")).then(|| (value.to_owned(), number))
        };
        let mut lines =
            self.lab.source(&spot.line.file).into_iter().zip(1..spot.line.number + 1).rev();
        let Some((value, number)) = lines.find_map(definition) else { return };
        let has = |all: &[&str]| words(&value).any(|word| all.contains(&word));
        diagnosis.kind = match () {
            () if has(&["cfg", "GOARCH"]) => CauseKind::IsaSpecificCode,
            () if has(OF_THE_WORD) && self.differ(|it| it.arch().bits()) => CauseKind::Width,
            () => return,
        };
        diagnosis.sites.insert(0, Line { number, function: "".into(), ..spot.line.clone() }.into());
    }

    pub fn name_read(&self, origin: &Origin, spot: &Spot, diagnosis: &mut Diagnosis) {
        if spot.kind == Kind::Variable
            && let Some((kind, call)) = self.conversion_on_entry(origin, spot)
        {
            diagnosis.kind = kind;
            diagnosis.sites = vec![call.into()];
            return;
        }
        if let Some(sites) = self.raw_filling(origin, spot) {
            diagnosis.kind = CauseKind::ByteOrder;
            diagnosis.sites.splice(0..0, sites);
            return;
        }
        let variable = words(&spot.text).next();
        // Text is often handed on under another name. It counts where nothing else sets the sides apart.
        let is_text = self.traced[0].trace.events[origin.at[0]].size() == 1;
        let may_be_renamed = is_text && self.differ_in_library_alone();
        let may_write = |call: &&Spot| match &call.kind {
            Kind::Effect(name) | Kind::Call(name, Callee::System) => {
                let is_named = call.line.function == spot.line.function
                    && words(&call.text).take(4).any(|word| Some(word) == variable);
                let writes = [
                    "sprintf", "snprintf", "scanf", "strf", "strto", "sincos", "frexp", "modf",
                    "cvt", "_r",
                ];
                is_named && writes.iter().any(|part| name.contains(part))
                    || may_be_renamed
                        && ["sprintf", "snprintf", "strftime"].iter().any(|it| name.contains(it))
                    || name.starts_with("qsort") && (is_named || self.differ(|it| it.libc()))
            }
            _ => false,
        };
        if let Some(call) = self.before(origin).find(may_write) {
            let is_math = words(&call.text).next().is_some_and(super::diagnosis::is_math);
            diagnosis.kind = match () {
                () if is_math => CauseKind::Libm,
                () if self.differ(|it| it.libc()) && !carries(call) => CauseKind::Libc,
                () => CauseKind::Other,
            };
            diagnosis.sites.insert(0, call.line.clone().into());
            return;
        }
        self.name_order(origin, spot, diagnosis);
        if diagnosis.kind == CauseKind::Other
            && let Some(line) = self.unseen_conversion(origin)
        {
            diagnosis.kind = CauseKind::Conversion;
            diagnosis.sites = vec![line.into()];
        }
    }
}
