//! C and C++ built under one more rule at a time, for what no trace has explained.

use crate::explain::lab::{Finding, Lab, Site, both};
use crate::explain::side::Recipe;
use crate::explain::subject::{Halt, Step};
use crate::explain::trace::{Orders, compare};
use crate::model::{CauseKind, Trial};
use std::collections::BTreeSet;

const ZEROED: &[&str] = &["-ftrivial-auto-var-init=zero"];

/// Each rule's flags, the cause that they undo, and that cause in words.
const RULES: [(&[&str], CauseKind, &str); 5] = [
    (super::fused::FLAGS, CauseKind::Fma, "fused multiply-add"),
    (ZEROED, CauseKind::UndefinedBehaviour, "a variable that is read before it is written"),
    (&["-fsigned-char"], CauseKind::CharSign, "the sign of `char`"),
    (&["-fwrapv"], CauseKind::UndefinedBehaviour, "signed overflow"),
    (&["-fno-strict-aliasing"], CauseKind::UndefinedBehaviour, "memory read as another type"),
];

pub fn is_needed(lab: &Lab) -> bool {
    let is_vague = |finding: &Finding| finding.kind == CauseKind::Other;
    let is_named =
        lab.findings.iter().any(|finding| finding.undone_on.is_none() && !is_vague(finding));
    lab.has_c() && (lab.findings.iter().any(is_vague) || !lab.agrees() && !is_named)
}

pub fn probe(lab: &mut Lab) -> Step<()> {
    for (flags, kind, words) in RULES {
        let is_undone = lab.undoing.iter().any(|undoing| undoing.contains(&flags[0]));
        let is_ruled_out = lab.ruled_out.iter().any(|it| it.starts_with(words));
        if is_undone || is_ruled_out {
            continue;
        }
        let [one, other] = lab.sides.each_mut();
        let printed =
            both([(one, &lab.undoing[0]), (other, &lab.undoing[1])], |(side, undoing)| {
                side.run(&Recipe { c_flags: [undoing, flags].concat(), ..Recipe::default() }, None)
            });
        match printed {
            Ok([left, right]) if left == right => {
                let vague = lab.findings.extract_if(.., |finding| finding.kind == CauseKind::Other);
                let mut sites = Vec::from_iter(vague.flat_map(|finding| finding.sites));
                if flags == ZEROED {
                    sites = unwritten(lab).ok().flatten().map_or(sites, |site| vec![site]);
                }
                let side = usize::from(left == lab.original[0]);
                let finding =
                    Finding::new(kind, sites, Some(side), format!("{words}; with {}", flags[0]));
                let trial = lab.findings.is_empty().then_some(Trial::Agree);
                lab.findings.push(Finding { flags, trial, ..finding });
                lab.printed = [left, right];
                lab.undoing.iter_mut().for_each(|undoing| undoing.extend(flags));
                break;
            }
            Ok(_) => lab.ruled_out.push(words.into()),
            // The compiler does not know the flag.
            Err(Halt::Unbuilt(_)) => {}
            Err(halt) => return Err(halt),
        }
    }
    Ok(())
}

/// The read that gives other values when unwritten variables hold a pattern, and not zeros.
fn unwritten(lab: &mut Lab) -> Step<Option<Site>> {
    let side = usize::from(lab.sides[0].is_emulated);
    let zeroed = lab.bench(side).record(&Orders::default(), ZEROED)?;
    let patterned =
        lab.bench(side).record(&Orders::default(), &["-ftrivial-auto-var-init=pattern"])?;
    let traced = [&zeroed, &patterned].map(|recording| lab.traced(side, recording));
    let origins = compare(traced, lab.numbers.count(), &BTreeSet::new()).origins;
    // Unwritten bytes hold 0xfe under GCC, and 0xaa or 0xff under Clang.
    let is_pattern =
        |place: usize| matches!(patterned.trace.events[place].bits as u8, 0xfe | 0xaa | 0xff);
    let read = origins
        .iter()
        .filter(|it| is_pattern(it.at[1]))
        .max_by_key(|it| (it.span, std::cmp::Reverse(it.at)));
    Ok(read
        .and_then(|origin| traced[0].spots.get(origin.spot))
        .map(|spot| spot.line.clone().into()))
}
