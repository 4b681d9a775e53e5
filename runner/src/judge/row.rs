//! Judges one case of one panel: which outcomes agree, which differ, and which are known to.

use super::kind;
use crate::model::{Claim, Expected, Format, Kind, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Finding {
    Agrees,
    /// With the place of the first entry that covers it, among the test's known differences.
    Known(usize, Kind),
    Differs(Kind),
}

/// An outcome, and the place of its column.
pub(super) type Given<'a> = (usize, &'a Outcome);

/// How the computed claim differs from the written result, if it does.
pub(super) fn folder_fault(claim: &Claim, format: &Format) -> Option<Kind> {
    let (computed, written) = claim.computed.as_ref().zip(claim.written.as_ref())?;
    (!written.admits(computed))
        .then(|| kind::of_difference(computed, exact(written), claim, format))
}

fn exact(written: &Expected) -> Option<&Outcome> {
    match written {
        Expected::Is(outcome) => Some(outcome),
        Expected::Not(_) => None,
    }
}

/// Fills `findings` with one for each of `given`. `known` finds the entry, if any, that covers
/// an outcome which differs in the given way.
pub(super) fn judge(
    claim: &Claim,
    format: &Format,
    given: &[Given],
    known: impl Fn(Given, Kind) -> Option<usize>,
    findings: &mut Vec<Finding>,
) {
    let written = claim.written.as_ref();
    // A written result outranks a computed one that contradicts it.
    let computed = claim
        .computed
        .as_ref()
        .filter(|computed| written.is_none_or(|written| written.admits(computed)));
    let reference = computed.or(written.and_then(exact));
    let finding = |one: Given, reference| {
        let kind = kind::of_difference(one.1, reference, claim, format);
        known(one, kind).map_or(Finding::Differs(kind), |entry| Finding::Known(entry, kind))
    };

    findings.clear();
    findings.extend(given.iter().map(|&one| {
        let admitted = match (written, computed) {
            (None, None) => kind::of_fault(one.1).is_none(),
            _ => {
                written.is_none_or(|written| written.admits(one.1))
                    && computed.is_none_or(|computed| computed.matches(one.1))
            }
        };
        if admitted { Finding::Agrees } else { finding(one, reference) }
    }));
    if reference.is_some_and(|reference| *reference != Outcome::Trap(None)) {
        return;
    }

    // The claim leaves room, so what it admits must still agree.
    // Of several rivals the least is taken, so that the order of the columns decides no kind.
    let rival = |among: &[usize], one: Given| {
        among.iter().map(|&other| given[other].1).filter(|other| !other.matches(one.1)).min()
    };
    let admitted: Vec<usize> =
        (0..given.len()).filter(|&place| findings[place] == Finding::Agrees).collect();
    let mut unexplained = admitted.clone();
    unexplained.retain(|&place| {
        let Some(other) = rival(&admitted, given[place]) else { return true };
        findings[place] = finding(given[place], Some(other));
        !matches!(findings[place], Finding::Known(..))
    });
    let disputed = unexplained.iter().any(|&place| rival(&unexplained, given[place]).is_some());
    for &place in &admitted {
        let sides_with_the_rest =
            !unexplained.is_empty() && rival(&unexplained, given[place]).is_none();
        if !disputed && sides_with_the_rest {
            findings[place] = Finding::Agrees;
        } else if findings[place] == Finding::Agrees {
            // A trap without a reason matches both sides, and took part all the same.
            findings[place] = Finding::Differs(Kind::Trap);
        }
    }
}
