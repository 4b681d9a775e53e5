//! What the variants that a known difference does not excuse gave in its cases.
//!
//! Where one of two outcomes is excused and there is no claim, the other is compared with nothing.
//! The entry then has to say what it is. So it has where every outcome is excused by its kind alone.

use super::baseline::ClaimedRow;
use super::judged_row::{Heading, JudgedRow};
use super::known::Watch;
use super::row::Finding;
use super::{Fingerprint, Targets};
use crate::load::ENDING;
use crate::model::{Bits, Format, Kind, Known, Others, Outcome, Rows, TestInfo};
use std::collections::BTreeMap;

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

/// Looks at a case in which some outcomes are known to differ. Gives the target whose outcome stands
/// alone because the excused ones are no results at all, as after a crash.
pub(super) fn watch(
    info: &TestInfo,
    case: ClaimedRow,
    judged: &JudgedRow,
    headings: &[Heading],
    watches: &mut [Watch],
) -> Option<usize> {
    let (mut entries, mut agreeing, mut excused) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (&(column, outcome), &finding) in judged.given.iter().zip(&judged.findings) {
        match finding {
            Finding::Agrees => agreeing.push((outcome, headings[column].target)),
            Finding::Known(entry, kind) => {
                entries.insert(entry, kind);
                excused.push((outcome, headings[column].target));
            }
            Finding::Differs(_) => {}
        }
    }
    let pins = || entries.keys().map(|&entry| &info.known[entry].pin);
    let has_result =
        |(_, kind): &(_, &Kind)| matches!(kind, Kind::Value | Kind::NanBits | Kind::Trap);
    let with_result = entries.iter().find(has_result).map(|(&entry, _)| entry);
    // An ending is a value only if it is the one that the set expects.
    let is_claimed = case.claim.computed.is_some()
        || case.claim.written.is_some()
        || matches!(case.rows, Rows::Labels(all) if all[case.row].text == ENDING);
    let is_checked = is_claimed || agreeing.len() > 1 || pins().any(|pin| pin.others().is_some());
    let is_all_unpinned = excused.len() == judged.given.len()
        && with_result.is_some()
        && info.format.is_text()
        && !is_claimed
        && pins().all(|pin| pin.got().is_none());

    let mut sides: BTreeMap<&Outcome, Targets> = BTreeMap::new();
    for &(outcome, target) in if is_all_unpinned { &excused } else { &agreeing } {
        sides.entry(outcome).or_default().insert(target);
    }
    for (&entry, (outcome, &targets)) in
        entries.keys().flat_map(|it| std::iter::repeat(it).zip(&sides))
    {
        watches[entry].other_side.add(case.name(info), outcome, targets);
    }
    let open = Targets::from_iter(sides.into_values().filter(|_| !is_checked));
    match with_result {
        Some(entry) => open.iter().for_each(|it| watches[entry].other_side.unchecked.insert(it)),
        None if info.format.is_text() && !entries.is_empty() => return open.iter().next(),
        None => {}
    }
    None
}

impl OtherSide {
    /// `targets` gave `outcome` in the case `name`.
    fn add(&mut self, name: Fingerprint, outcome: &Outcome, targets: Targets) {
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
            "nothing checks what it gives in the cases of the known difference{}. If that is right, {remedy}",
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
