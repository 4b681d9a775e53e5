//! The way in which a program fails, which shrinking has to keep.

use crate::model::{Example, Failure, Host, Kind, Observed, Outcome, Site, Standing};
use crate::report::text::distinct;
use regex::Regex;
use serde::Serialize;
use std::sync::LazyLock;
use strum::VariantArray;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symptom {
    pub kind: Kind,
    pub lapse: Option<Lapse>,
    /// As [`Failure::targets`].
    pub targets: Vec<String>,
    /// The compiler whose outcome is wrong, if it has a name.
    pub compiler: Option<String>,
    /// For a compile failure, the start of its message without what changes as a program shrinks.
    pub message: Option<String>,
}

/// How code that ran to its end departs from a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Lapse {
    TrapForValue,
    ValueForTrap,
    WrongValue,
    WrongTrap,
}

impl Lapse {
    pub(super) fn of(example: &Example, observed: &Observed) -> Option<Self> {
        match (&observed.outcome, example.claim.computed.as_ref()?) {
            (Outcome::Trap(_), Outcome::Value(_)) => Some(Self::TrapForValue),
            (Outcome::Value(_), Outcome::Trap(_)) => Some(Self::ValueForTrap),
            (Outcome::Value(_), Outcome::Value(_)) => Some(Self::WrongValue),
            (Outcome::Trap(_), Outcome::Trap(_)) => Some(Self::WrongTrap),
            _ => None,
        }
    }
}

/// The sorts of finding that are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    /// The code ran, and did the wrong thing.
    WrongCode,
    /// The compiler says that it has no way to compile a valid program.
    Unsupported,
    Panic,
    /// Any other compile failure, such as a complaint from a verifier.
    Refused,
    /// The failure needs its batch, or does not come again.
    Unstable,
}

/// Quoted code, and numbers, which name values, blocks, registers and places.
static PARTICULARS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`[^`]*`|\d+").expect("the pattern is well formed"));

/// Enough of a message to tell one complaint from another.
const MESSAGE_CHARS: usize = 120;

impl Symptom {
    /// `None` for a failure that has no case, such as a stale known difference.
    pub fn of(failure: &Failure) -> Option<Self> {
        let example = failure.examples.first()?;
        let own = |observed: &&Observed| {
            let lapse = Lapse::of(example, observed);
            failure.targets.contains(&observed.variants[0].site.target)
                && match failure.kind {
                    Kind::Compile => matches!(observed.outcome, Outcome::Compile(_)),
                    Kind::Value | Kind::NanBits => matches!(observed.outcome, Outcome::Value(_)),
                    Kind::Trap => lapse != Some(Lapse::WrongValue),
                    _ => lapse.is_none() && !matches!(observed.outcome, Outcome::Compile(_)),
                }
        };
        let witness = wrong(example).find(own);
        let message = witness.and_then(|observed| match &observed.outcome {
            Outcome::Compile(message) => Some(gist(message)),
            _ => None,
        });
        Some(Self {
            kind: failure.kind,
            lapse: witness.and_then(|observed| Lapse::of(example, observed)),
            targets: failure.targets.clone(),
            compiler: witness.and_then(|observed| observed.variants[0].site.compiler.clone()),
            message,
        })
    }

    /// Whether `other` is the same, on all or some of these targets.
    pub(super) fn covers(&self, other: &Self) -> bool {
        other.targets.iter().all(|target| self.targets.contains(target))
            && *other == Self { targets: other.targets.clone(), ..self.clone() }
    }

    /// Whether `other` may be the wrong value that led to this trap, crash or endless loop.
    pub(super) fn may_follow_from(&self, other: &Self) -> bool {
        matches!(self.kind, Kind::Trap | Kind::Crash | Kind::Timeout)
            && matches!(other.kind, Kind::Value | Kind::NanBits)
            && self.compiler == other.compiler
            && self.targets.iter().all(|target| other.targets.contains(target))
    }

    pub fn class(&self) -> Class {
        let says = |words: &[&str]| {
            let message = self.message.as_deref().unwrap_or_default().to_lowercase();
            words.iter().any(|word| message.contains(word))
        };
        match self.kind {
            Kind::Compile if says(&["unsupported", "implemented in isle"]) => Class::Unsupported,
            Kind::Compile if says(&["panic", "internal compiler error"]) => Class::Panic,
            Kind::Compile => Class::Refused,
            Kind::StateDependent | Kind::Nondeterministic => Class::Unstable,
            _ => Class::WrongCode,
        }
    }
}

/// The outcomes of a case that are not as they should be.
pub(super) fn wrong(example: &Example) -> impl Iterator<Item = &Observed> {
    example.outcomes.iter().filter(|observed| observed.standing != Standing::Agrees)
}

/// The whole message of each compile failure among them.
fn compile_failures(example: &Example) -> impl Iterator<Item = &str> {
    wrong(example).filter_map(|observed| match &observed.outcome {
        Outcome::Compile(message) => Some(&**message),
        _ => None,
    })
}

/// Each of those as in [`Symptom::message`].
pub(super) fn messages(example: &Example) -> impl Iterator<Item = String> {
    compile_failures(example).map(gist)
}

/// The first of those that is a target's.
pub(super) fn message_on(example: &Example, target: &str) -> Option<String> {
    let mut own = wrong(example).filter(|it| it.variants.iter().any(|it| it.site.target == target));
    own.find_map(|observed| match &observed.outcome {
        Outcome::Compile(message) => Some(gist(message)),
        _ => None,
    })
}

/// For a compile failure in which Cranelift names an instruction that it cannot lower: each
/// target's message, but for the numbers of values. Many programs lead to one such instruction.
pub(super) fn missing_lowering(example: &Example) -> Option<String> {
    static VALUES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bv\d+|\s*;[^`]*").expect("the pattern is well formed"));
    let messages = compile_failures(example).map(|it| VALUES.replace_all(complaint(it), ""));
    let messages = distinct(messages).join(" | ");
    messages.contains("implemented in ISLE: inst = `").then_some(messages)
}

/// The line at which Cranelift panicked, which tells the cause better than any program does. The
/// register allocation checker is the exception: it reports all that it finds from one line.
pub(super) fn panic_site(example: &Example) -> Option<String> {
    let tells = |message: &&str| !message.contains("register allocation checker");
    compile_failures(example).filter(tells).find_map(|message| {
        Some(message.split_once("Cranelift panicked at ")?.1.split_once(": ")?.0.to_owned())
    })
}

/// Each wrong outcome's site and message, if all are an emulator's failed assertions. That holds for
/// Cranelift's code, which has no way to raise SIGABRT, and not for another compiler's, which may
/// call `abort`.
pub(super) fn emulator_aborts(example: &Example) -> Option<Vec<(&Site, &str)>> {
    let ran = wrong(example).filter(|it| !matches!(it.outcome, Outcome::Compile(_)));
    let each = ran.flat_map(|it| it.variants.iter().map(|variant| (&*variant.site, &it.outcome)));
    let all = each.map(|(site, outcome)| match (&site.host, outcome) {
        (Host::Emulated { .. }, Outcome::Crash(how)) if how.starts_with("SIGABRT") => {
            Some((site, &**how))
        }
        _ => None,
    });
    all.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}

/// The first line of a compile failure, without the place and the name of a `.clif` function.
fn complaint(message: &str) -> &str {
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(.+:\d+: )??(%\S+|u\d+:\d+): ").expect("the pattern is well formed")
    });
    let first = message.lines().next().unwrap_or_default();
    FUNCTION.find(first).map_or(first, |found| &first[found.end()..])
}

pub(super) fn gist(message: &str) -> String {
    PARTICULARS.replace_all(complaint(message), "_").chars().take(MESSAGE_CHARS).collect()
}
