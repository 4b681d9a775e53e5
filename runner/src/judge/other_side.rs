//! What the variants that a known difference does not excuse gave in its cases.
//!
//! Where one of two outcomes is excused and there is no claim, the other is compared with nothing.
//! The entry then has to say what it is.

use super::{Fingerprint, Targets};
use crate::model::{Bits, Format, Known, Others, Outcome, TestInfo};

/// The longest value that is offered to be written out. A digest stands for a longer one.
const OFFERED_BYTES: usize = 200;

#[derive(Clone, Default)]
pub(super) struct OtherSide {
    pub targets: Targets,
    /// Those that gave an outcome which nothing checked.
    pub unchecked: Targets,
    /// The least and the greatest of the outcomes.
    range: Option<[Outcome; 2]>,
    digest: u64,
}

impl OtherSide {
    /// `targets` gave `outcome` in the case `name`.
    pub fn add(&mut self, name: Fingerprint, outcome: &Outcome, targets: Targets) {
        self.targets = [self.targets, targets].into_iter().collect();
        self.digest = self.digest.wrapping_add(Fingerprint::of(&(name, outcome)).word());
        let [least, greatest] = self.range.take().unwrap_or([outcome.clone(), outcome.clone()]);
        self.range = Some([least.min(outcome.clone()), greatest.max(outcome.clone())]);
    }

    /// How it is not as the entry says. `is_whole` says that every case of the test has run.
    pub fn change(&self, entry: &Known, info: &TestInfo, is_whole: bool) -> Option<String> {
        let holds = match entry.pin.others()? {
            Others::Give(listed) => self.range.as_ref()?.iter().all(|seen| listed.matches(seen)),
            Others::Digest(listed) => !is_whole || *listed == self.digest,
        };
        (!holds).then(|| format!("the other side now has `{}`", self.as_written(info)))
    }

    /// What to tell the user, if some outcome went unchecked.
    pub fn doubt(&self, entry: &Known, info: &TestInfo) -> Option<String> {
        if self.unchecked.is_empty() {
            return None;
        }
        let place =
            entry.location.as_ref().map(|at| format!(" at {}:{}", at.path.display(), at.line));
        let remedy = match info.format {
            Format::Text | Format::Suite => {
                format!("add this line to the entry: {}", self.as_written(info))
            }
            Format::Fields(_) => "write it on the case's line, as in `; run: %f() == 1`".to_owned(),
        };
        Some(format!(
            "the known difference{} excuses one side, and nothing checks the other. If what it gives is right, {remedy}",
            place.unwrap_or_default()
        ))
    }

    /// As a line of an entry.
    fn as_written(&self, info: &TestInfo) -> String {
        let only = self.range.as_ref().filter(|[least, greatest]| least == greatest);
        let text = only.filter(|_| info.format.is_text()).and_then(|[only, _]| match only {
            Outcome::Value(Bits::Bytes(text)) => {
                str::from_utf8(text).ok().filter(|it| is_plain(it))
            }
            _ => (*only == Outcome::NO_LINE).then_some("no line"),
        });
        match text {
            Some(text) => format!("others: '{}'", text.replace('\'', "''")),
            None => format!("digest: '{:016x}'", self.digest),
        }
    }
}

/// Whether an entry that has this text means just this text.
fn is_plain(text: &str) -> bool {
    text.len() <= OFFERED_BYTES
        && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
        && !["no line", "timeout"].contains(&text)
        && !["exit ", "sig"].iter().any(|start| text.to_ascii_lowercase().starts_with(start))
}
