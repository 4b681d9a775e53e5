//! Names the cause at an origin, from its operator, its types and the values that went in and came
//! out. What fits no rule is `other`.

use crate::explain::lab::{Lab, Site};
use crate::explain::source::{Callee, Kind, Operand, Spot};
use crate::explain::tools::Language;
use crate::explain::trace::{Class, Event, Origin, Traced};
use crate::model::CauseKind;
use crate::target::Target;

/// Without the `f` or `l` of C, and in lower case. Those that every library rounds exactly, such
/// as `sqrt` and `floor`, are not here.
const MATH: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cabs", "cbrt", "cexp", "cos",
    "cosh", "cpow", "erf", "erfc", "exp", "exp10", "exp2", "exp_m1", "expm1", "gamma", "hypot",
    "j0", "j1", "jn", "lgamma", "ln", "ln_1p", "log", "log10", "log1p", "log2", "pow", "powi",
    "sin", "sin_cos", "sincos", "sinh", "tan", "tanh", "tgamma", "y0", "y1", "yn",
];

/// Functions whose results name something of one process, which another must not be handed.
const OF_THE_PROCESS: &[&str] = &[
    "accept",
    "addr",
    "as_raw_fd",
    "creat",
    "dup",
    "fd",
    "fileno",
    "fork",
    "getpgid",
    "getpgrp",
    "getpid",
    "getppid",
    "gettid",
    "id",
    "mkstemp",
    "open",
    "openat",
    "pointer",
    "pthread_self",
    "read",
    "recv",
    "socket",
    "syscall",
    "wait",
    "waitpid",
    "write",
];

/// Functions that read a clock. What a program prints every time cannot come from those.
const CLOCKS: &[&str] =
    &["time", "clock", "times", "difftime", "Since", "Unix", "UnixNano", "UnixMicro", "UnixMilli"];

pub fn is_math(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    MATH.contains(&&*name) || name.strip_suffix(['f', 'l']).is_some_and(|it| MATH.contains(&it))
}

#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub kind: CauseKind,
    pub sites: Vec<Site>,
    /// The expression and its two values, in words.
    pub seen: String,
    /// All its inputs were traced, so it did not merely pass a difference on.
    pub is_certain: bool,
    pub hand: Hand,
    /// The function of a dependency that it calls, if the cause lies in there.
    pub dependency: Option<String>,
}

/// Whether one side may be handed the other's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hand {
    Freely,
    /// A size, which may be that of an allocation.
    IfNeeded,
    /// An address or a descriptor.
    Never,
}

/// Two traces, in the order of the sides at `order`.
pub struct Scene<'l, 'a> {
    pub lab: &'l Lab<'a>,
    pub order: [usize; 2],
    pub traced: [Traced<'l>; 2],
}

/// One evaluation of a spot, on one side.
pub struct Evaluation<'l> {
    pub spot: &'l Spot,
    pub result: Event,
    operands: Vec<Option<Event>>,
}

impl Evaluation<'_> {
    fn integer(&self, operand: usize) -> Option<i128> {
        match self.spot.operands.get(operand)? {
            Operand::Literal(number) => Some(*number as i128),
            _ => self.operands[operand]?.integer(),
        }
    }

    pub fn has_all_inputs(&self) -> bool {
        self.spot.operands.iter().zip(&self.operands).all(|(operand, value)| {
            value.is_some() || matches!(operand, Operand::Literal(_) | Operand::Fixed)
        })
    }

    fn sign(&self) -> &str {
        if let Kind::Operator(sign) = &self.spot.kind { sign } else { "" }
    }

    fn divides_badly(&self) -> bool {
        let is_lowest = |it| it == i32::MIN.into() || it == i64::MIN.into();
        let overflows = self.integer(1) == Some(-1) && self.integer(0).is_none_or(is_lowest);
        matches!(self.sign(), "/" | "%")
            && self.result.float().is_none()
            && (self.integer(1) == Some(0) || overflows)
    }

    fn shifts_badly(&self) -> bool {
        let bits = 8 * i128::from(self.result.size().max(4));
        let is_shift = matches!(self.sign(), "<<" | ">>")
            && matches!(self.spot.language, Language::C | Language::Cpp);
        is_shift && self.integer(1).is_some_and(|count| !(0..bits).contains(&count))
    }

    fn converts_badly(&self) -> bool {
        let converts = match &self.spot.kind {
            Kind::Convert | Kind::Operator(_) => true,
            Kind::Call(name, _) => {
                ["rint", "round", "to_int_unchecked"].iter().any(|it| name.contains(it))
            }
            _ => false,
        };
        let mut floats = self.operands.iter().flatten().filter_map(|operand| operand.float());
        converts && floats.any(|float| self.result.cannot_hold(float))
    }
}

impl<'l> Scene<'l, '_> {
    pub fn target(&self, at: usize) -> &'l Target {
        &self.lab.sides[self.order[at]].target
    }

    pub fn differ<T: PartialEq>(&self, fact: impl Fn(&'l Target) -> T) -> bool {
        fact(self.target(0)) != fact(self.target(1))
    }

    pub fn differ_in_library_alone(&self) -> bool {
        self.differ(|it| it.libc()) && !self.differ(|it| it.arch().name())
    }

    fn evaluation(&self, at: usize, place: usize) -> Option<Evaluation<'l>> {
        let Traced { trace, spots } = self.traced[at];
        let result = *trace.events.get(place)?;
        let spot = spots.get(result.spot())?;
        let value = |operand: &Operand| {
            if let Operand::Spot(id) = operand { trace.latest(*id, place) } else { None }
        };
        Some(Evaluation { spot, result, operands: spot.operands.iter().map(value).collect() })
    }

    /// The division that one side lived through, if the other's trace ends just before it.
    pub fn trap(&self, ends: [usize; 2]) -> Option<Diagnosis> {
        let dead = (0..2).find(|&at| {
            ends[at] == self.traced[at].trace.events.len() && !self.traced[at].trace.is_cut
        })?;
        let next = self.evaluation(1 - dead, ends[1 - dead]).filter(Evaluation::divides_badly)?;
        let [dead, alive] = [dead, 1 - dead].map(|at| &self.lab.sides[self.order[at]].name);
        Some(Diagnosis {
            kind: CauseKind::Division,
            sites: vec![next.spot.line.clone().into()],
            seen: format!(
                "{} stops the program on {dead}, and is {} on {alive}",
                quoted(next.spot),
                next.result
            ),
            is_certain: true,
            hand: Hand::Never,
            dependency: None,
        })
    }

    pub fn diagnose(&self, origin: &Origin) -> Option<Diagnosis> {
        let both = [self.evaluation(0, origin.at[0])?, self.evaluation(1, origin.at[1])?];
        let spot = both[0].spot;
        let is_foreign = !self.traced[0].spots.calls_own(spot);
        if is_foreign && matches!(&spot.kind, Kind::Call(name, _) if CLOCKS.contains(&&**name)) {
            return None;
        }
        let is_read = !is_foreign || matches!(spot.kind, Kind::Variable | Kind::Memory);
        let has_inputs = !is_read && both[0].has_all_inputs();
        let mut diagnosis = Diagnosis {
            kind: CauseKind::Other,
            sites: vec![spot.line.clone().into()],
            seen: self.in_words(&both),
            is_certain: has_inputs,
            hand: hand(&both[0]),
            dependency: None,
        };
        if let Some(sites) = self.own_code(origin) {
            return Some(Diagnosis {
                kind: CauseKind::IsaSpecificCode,
                sites,
                is_certain: true,
                ..diagnosis
            });
        }
        match self.by_values(&both, is_read).or_else(|| self.by_source(origin, &both)) {
            Some(CauseKind::CharSign) => self.name_char(origin, &both[0], &mut diagnosis),
            Some(CauseKind::Other) => self.name_carried(origin, spot, &mut diagnosis),
            Some(kind) => diagnosis.kind = kind,
            None if is_read => self.name_read(origin, spot, &mut diagnosis),
            None => {
                diagnosis.dependency =
                    if let Kind::Call(name, _) = &spot.kind { Some(name.clone()) } else { None }
            }
        }
        if diagnosis.kind == CauseKind::Other {
            self.name_constant(spot, &mut diagnosis);
        }
        Some(diagnosis)
    }

    fn in_words(&self, both: &[Evaluation; 2]) -> String {
        let mut said = [0, 1]
            .map(|at| format!("{} on {}", both[at].result, self.lab.sides[self.order[at]].name));
        said.swap(0, self.order[0]);
        let inputs = Vec::from_iter(both[0].operands.iter().flatten().map(Event::to_string));
        let is_told = !inputs.is_empty() && !matches!(both[0].spot.kind, Kind::Memory);
        let from =
            if is_told { format!(", from {},", inputs.join(" and ")) } else { String::new() };
        format!("{}{from} is {} and {}", quoted(both[0].spot), said[0], said[1])
    }

    /// The lines that gave the value, if only one side's build has them.
    fn own_code(&self, origin: &Origin) -> Option<Vec<Site>> {
        let mut sides = [0, 1];
        sides.sort_by_key(|&at| !self.lab.sides[self.order[at]].is_emulated);
        let lines = sides.into_iter().filter_map(|at| {
            let spot = self.traced[at].spots.get(origin.branch[at]?)?;
            let is_shared =
                self.traced[1 - at].spots.iter().any(|(_, other)| other.line == spot.line);
            let source = self.lab.source(&spot.line.file);
            let mut above = source
                .iter()
                .take(spot.line.number as usize)
                .rev()
                .take_while(|it| !it.starts_with("func "));
            let is_chosen =
                spot.language == Language::Go && above.any(|line| line.contains("GOARCH"));
            (spot.is_conditional || !is_shared || is_chosen).then(|| spot.line.clone().into())
        });
        Some(Vec::from_iter(lines)).filter(|lines| !lines.is_empty())
    }

    fn by_values(&self, both: &[Evaluation; 2], is_read: bool) -> Option<CauseKind> {
        let [left, right] = both;
        let floats = left.result.float().zip(right.result.float());
        let operands =
            left.operands.iter().zip(&right.operands).filter_map(|(left, right)| left.zip(*right));
        let pairs = Vec::from_iter(operands.chain([(left.result, right.result)]));
        let any =
            |test: fn(Event, Event) -> bool| pairs.iter().any(|&(left, right)| test(left, right));
        let is_char = |left: Event, right: Event| {
            let is_either =
                left.class() == Class::Char || left.size() == 1 && !left.has_type_of(right);
            is_either && left.bits != right.bits && left.bits as u8 == right.bits as u8
        };
        // An index or a count of another size changes nothing, if what came back fits both sizes.
        let computes = matches!(left.spot.kind, Kind::Operator(_) | Kind::Convert | Kind::Constant)
            || !is_read && left.has_all_inputs();
        let is_cut = |narrow: Event, wide: Event| {
            let float = wide.integer().map(|it| it as f64);
            narrow.size() < wide.size() && float.is_some_and(|it| narrow.cannot_hold(it))
        };
        Some(match floats {
            Some((left, right)) if left.is_nan() && right.is_nan() => CauseKind::NanBits,
            Some((0.0, 0.0)) => CauseKind::SignedZero,
            _ if both.iter().all(Evaluation::divides_badly) => CauseKind::Division,
            _ if both.iter().all(Evaluation::shifts_badly) => CauseKind::Shift,
            _ if any(is_char) => CauseKind::CharSign,
            _ if both.iter().all(Evaluation::converts_badly) => CauseKind::Conversion,
            _ if any(|left, right| {
                left.class() == Class::LongDouble && !left.has_type_of(right)
            }) =>
            {
                CauseKind::LongDouble
            }
            _ if left.spot.kind == Kind::Constant && left.spot.text.contains("long double") => {
                CauseKind::LongDouble
            }
            _ if is_cut(left.result, right.result) || is_cut(right.result, left.result) => {
                CauseKind::Width
            }
            _ if computes
                && any(|left, right| left.float().is_none() && left.size() != right.size()) =>
            {
                CauseKind::Width
            }
            _ => return None,
        })
    }

    fn by_source(&self, origin: &Origin, both: &[Evaluation; 2]) -> Option<CauseKind> {
        let [left, right] = both;
        let spot = left.spot;
        let has = |words: &[&str]| {
            words.iter().any(|word| spot.text.contains(word) || right.spot.text.contains(word))
        };
        let is_wider = self.differ(|it| it.arch().bits());
        let is_constant = spot.kind == Kind::Constant
            || spot.text != right.spot.text
                && spot.operands.len() == right.spot.operands.len()
                && spot.operands != right.spot.operands;
        // The preprocessor has taken the name of a limit away.
        let names = |name: &str| {
            let line = self
                .lab
                .source(&spot.line.file)
                .into_iter()
                .take(spot.line.number as usize)
                .next_back();
            line.is_some_and(|text| text.contains(name))
        };
        let is_x87 = (0..2).any(|at| super::hidden::has_x87(self.target(at)));
        Some(match &spot.kind {
            _ if is_constant && (has(&["long double"]) || names("LDBL_")) => CauseKind::LongDouble,
            _ if is_constant && has(&["cfg!", "GOARCH"]) => CauseKind::IsaSpecificCode,
            _ if is_constant
                && is_wider
                && has(&[
                    "size",
                    "Size",
                    "lign",
                    "long",
                    "int",
                    "Int",
                    "0x7fffffff",
                    "2147483647",
                ]) =>
            {
                CauseKind::Width
            }
            _ if is_constant && has(&["( char )", "c_char", "0x7f "]) => CauseKind::CharSign,
            _ if is_constant && self.differ_in_library_alone() => CauseKind::Libc,
            _ if is_constant && !self.differ(|it| it.arch().name()) => return None,
            _ if is_constant && !is_wider && !has(&["sizeof", "lignof"]) => {
                CauseKind::IsaSpecificCode
            }
            Kind::Operator(_) | Kind::Convert if is_x87 && left.result.float().is_some() => {
                CauseKind::ExcessPrecision
            }
            Kind::Call(..) if self.traced[0].spots.calls_own(spot) => return None,
            Kind::Call(name, _)
                if self.is_reordered(origin)
                    || name.starts_with("read") && self.pieces(origin).is_some() =>
            {
                CauseKind::ByteOrder
            }
            Kind::Call(name, Callee::System)
                if left.integer(0) == Some(0)
                    && (name.starts_with("clz") || name.starts_with("ctz")) =>
            {
                CauseKind::UndefinedBehaviour
            }
            Kind::Call(name, Callee::System)
                if is_math(name) || spot.language == Language::Go && left.has_all_inputs() =>
            {
                CauseKind::Libm
            }
            Kind::Call(_, Callee::System) if self.is_of_the_library(both) => CauseKind::Libc,
            Kind::Call(_, Callee::System) => CauseKind::Other,
            Kind::Call(name, Callee::ByName)
                if is_math(name)
                    && left
                        .operands
                        .first()
                        .copied()
                        .flatten()
                        .is_some_and(|it| it.float().is_some()) =>
            {
                CauseKind::Libm
            }
            // A call through a pointer.
            Kind::Call(..)
                if matches!(spot.language, Language::C | Language::Cpp)
                    && self.differ_in_library_alone()
                    && left.has_all_inputs()
                    && left.result.float().is_some() =>
            {
                CauseKind::Libm
            }
            _ => return None,
        })
    }
}

fn hand(evaluation: &Evaluation) -> Hand {
    let spot = evaluation.spot;
    match &spot.kind {
        Kind::Convert
            if evaluation.result.float().is_none()
                && matches!(spot.operands[..], [Operand::Spot(_) | Operand::Untraced])
                && evaluation.operands[0].is_none() =>
        {
            Hand::Never
        }
        Kind::Call(name, _) if OF_THE_PROCESS.contains(&&*name.to_ascii_lowercase()) => Hand::Never,
        Kind::Call(name, _) if name.starts_with("size_of") || name.starts_with("align_of") => {
            Hand::IfNeeded
        }
        Kind::Constant
            if spot.text.contains("izeof")
                || spot.text.contains("lignof")
                || spot.text.contains("ffsetof") =>
        {
            Hand::IfNeeded
        }
        _ => Hand::Freely,
    }
}

/// An expression as a sentence can bear it.
fn quoted(spot: &Spot) -> String {
    const LONGEST: usize = 60;
    let mut text = Vec::from_iter(spot.text.split_whitespace()).join(" ");
    for (spaced, tight) in [
        (" (", "("),
        ("( ", "("),
        (" )", ")"),
        (" [ ", "["),
        (" ]", "]"),
        (" ,", ","),
        (" . ", "."),
        (" -> ", "->"),
    ] {
        if matches!(spot.language, Language::C | Language::Cpp) {
            text = text.replace(spaced, tight);
        }
    }
    match &spot.kind {
        _ if text.chars().count() <= LONGEST => format!("`{text}`"),
        Kind::Call(name, _) => format!("`{name}(…)`"),
        _ => format!("`{}…`", String::from_iter(text.chars().take(LONGEST))),
    }
}
