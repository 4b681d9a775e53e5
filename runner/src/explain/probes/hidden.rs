//! The causes that tracing itself undoes. A traced build rounds every result, fuses nothing, hides
//! values from the optimiser, and evaluates arguments from left to right. If it prints something
//! else than the user's build, one of those matters. Each is then done alone, at fewer and fewer
//! lines, in builds that trace nothing.

use crate::explain::bisect::narrow;
use crate::explain::lab::{Finding, Lab, Recording};
use crate::explain::source::{Callee, Kind, Line, Mode, Operand, Spot, SpotId};
use crate::explain::subject::{Halt, Step};
use crate::explain::tools::Language;
use crate::explain::trace::{Class, Event, Traced};
use crate::model::CauseKind;
use crate::target::Target;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

pub const SSE_FLAGS: &[&str] = &["-msse2", "-mfpmath=sse"];

/// Something that a compiler is free to do, and a trace keeps it from.
struct Liberty {
    kind: CauseKind,
    applies: fn(&Target) -> bool,
    /// Whether it could have changed an event, given the values of its operands where known.
    suspects: fn(&Spot, Event, &[Option<f64>]) -> bool,
    done: &'static str,
    flags: &'static [&'static str],
}

const LIBERTIES: [Liberty; 4] = [
    Liberty {
        kind: CauseKind::ExcessPrecision,
        applies: has_x87,
        suspects: |spot, event, operands| {
            spot.language != Language::Go && is_inexact(spot, event, operands)
        },
        done: "rounded",
        flags: SSE_FLAGS,
    },
    Liberty {
        kind: CauseKind::Fma,
        applies: |target| !has_x87(target),
        suspects: |spot, event, operands| {
            is_sign(spot, &["*"]) && is_inexact(spot, event, operands)
        },
        done: "unfused",
        flags: super::fused::FLAGS,
    },
    Liberty {
        kind: CauseKind::EvaluationOrder,
        applies: |_| true,
        suspects: |_, _, _| false,
        done: "evaluated from left to right",
        flags: &[],
    },
    Liberty {
        kind: CauseKind::UndefinedBehaviour,
        applies: |_| true,
        suspects: overflows,
        done: "made to wrap where a signed integer overflows",
        flags: &["-fwrapv"],
    },
];

pub fn has_x87(target: &Target) -> bool {
    target.arch().name() == "i686"
}

pub fn probe(lab: &mut Lab) -> Step<()> {
    let recordings = lab.take_recordings()?;
    let tried = (0..2).try_for_each(|side| {
        LIBERTIES.iter().try_for_each(|liberty| liberty.try_on(lab, side, &recordings[side]))
    });
    if (0..2).all(|side| recordings[side].printed == lab.original[side]) {
        lab.ruled_out
            .push("fused multiply-add, excess precision and the order of evaluation".into());
    }
    lab.recordings = Some(recordings);
    tried
}

/// Looks for fusion alone, and tells whether it found any.
pub fn find_fusion(lab: &mut Lab, side: usize) -> Step<bool> {
    let (recordings, known) = (lab.take_recordings()?, lab.findings.len());
    let mut fusion = LIBERTIES.iter().filter(|liberty| liberty.kind == CauseKind::Fma);
    let tried = fusion.try_for_each(|liberty| liberty.try_on(lab, side, &recordings[side]));
    lab.recordings = Some(recordings);
    tried.map(|()| lab.findings.len() > known)
}

/// A line, with its spots that are under suspicion.
type Suspect = (Line, Vec<SpotId>);

impl Liberty {
    fn try_on(&self, lab: &mut Lab, side: usize, recording: &Recording) -> Step<()> {
        let is_done =
            lab.findings.iter().any(|it| it.kind == self.kind && it.undone_on == Some(side));
        if recording.printed == lab.printed[side]
            || lab.agrees()
            || is_done
            || !(self.applies)(&lab.sides[side].target)
        {
            return Ok(());
        }
        let traced = lab.traced(side, recording);
        let is_order = self.kind == CauseKind::EvaluationOrder;
        let suspects =
            by_line(traced, if is_order { unordered_calls(traced) } else { self.suspects(traced) });
        if suspects.is_empty() {
            return Ok(());
        }
        let (flags, before) = (lab.undoing[side].clone(), lab.printed[side]);
        let mut run = |chosen: &[Suspect]| {
            let spots = BTreeSet::from_iter(chosen.iter().flat_map(|(_, spots)| spots).copied());
            lab.bench(side)
                .run(if is_order { Mode::Order(&spots) } else { Mode::Settle(&spots) }, &flags)
        };
        // What was undone in the built program is now undone by a flag, which may not come to the same.
        let before = if flags.is_empty() { before } else { run(&[])? };
        let undone = match run(&suspects) {
            Ok(printed) if printed != before => printed,
            Ok(_) | Err(Halt::Unbuilt(_)) => return Ok(()),
            Err(halt) => return Err(halt),
        };
        let found = narrow(&suspects, |chosen| Ok(run(chosen)? == undone))?;
        let sites = Vec::from_iter(found.all().map(|(line, _)| line.clone().into()));
        let account =
            format!("with {} {}", super::these(sites.len(), suspects.len(), "line"), self.done);
        lab.findings.push(Finding {
            flags: self.flags,
            ..Finding::new(self.kind, sites, Some(side), account)
        });
        lab.printed[side] = undone;
        lab.undoing[side].extend(self.flags);
        Ok(())
    }

    /// In the order in which they first came under suspicion.
    fn suspects(&self, Traced { trace, spots }: Traced) -> Vec<SpotId> {
        let count = spots.iter().last().map_or(0, |(id, _)| id.index() + 1);
        let (mut latest, mut is_found, mut found) =
            (vec![None; count], vec![false; count], Vec::new());
        let mut operands = Vec::new();
        for &event in &trace.events {
            let id = event.spot();
            latest[id.index()] = Some(event);
            let Some(spot) =
                spots.get(id).filter(|spot| !is_found[id.index()] && !spot.operands.is_empty())
            else {
                continue;
            };
            operands.clear();
            operands.extend(spot.operands.iter().map(|operand| {
                match *operand {
                    Operand::Spot(id) => latest[id.index()]
                        .and_then(|it: Event| it.float().or(it.integer().map(|it| it as f64))),
                    Operand::Literal(number) => Some(number),
                    Operand::Fixed | Operand::Untraced => None,
                }
            }));
            if spot.language != Language::Rust && (self.suspects)(spot, event, &operands) {
                is_found[id.index()] = true;
                found.push(id);
            }
        }
        // What came after the end of the trace is not known to be harmless.
        let is_unseen = |(id, spot): &(SpotId, &Spot)| {
            let is_float = latest[id.index()].is_none_or(|event| event.class() == Class::Float);
            trace.is_cut
                && self.kind == CauseKind::Fma
                && is_sign(spot, &["*"])
                && is_float
                && !is_found[id.index()]
        };
        found.extend(spots.iter().filter(is_unseen).map(|(id, _)| id));
        found
    }
}

/// Calls of several arguments, one of which may have an effect. Those that ran come first.
fn unordered_calls(Traced { trace, spots }: Traced) -> Vec<SpotId> {
    let may_act = |spot: &Spot| {
        let arguments = spot.text.split_once('(').map_or("", |(_, rest)| rest);
        ["(", "++", "--", "= "].iter().any(|sign| arguments.contains(sign))
    };
    let is_unordered = |spot: &Spot| {
        let varying =
            spot.operands.iter().filter(|it| matches!(it, Operand::Spot(_) | Operand::Untraced));
        matches!(spot.language, Language::C | Language::Cpp)
            && matches!(spot.kind, Kind::Call(..) | Kind::Effect(_))
            && varying.count() > 1
            && may_act(spot)
    };
    let reached =
        BTreeSet::from_iter(trace.events.chunk_by(|a, b| a == b).map(|same| same[0].spot()));
    let mut calls = Vec::from_iter(spots.iter().filter(|(_, spot)| is_unordered(spot)));
    // Arguments that call the same function, as `f(next(), next())` does, are the usual culprits.
    calls.sort_by_key(|(id, spot)| {
        let operands = spot
            .operands
            .iter()
            .filter_map(|it| if let Operand::Spot(id) = it { Some(*id) } else { None });
        let has_run = reached.contains(id) || operands.clone().any(|id| reached.contains(&id));
        let texts = Vec::from_iter(operands.filter_map(|id| Some(&spots.get(id)?.text)));
        (!has_run, BTreeSet::from_iter(&texts).len() == texts.len())
    });
    calls.into_iter().map(|(id, _)| id).collect()
}

fn by_line(traced: Traced, spots: Vec<SpotId>) -> Vec<Suspect> {
    let (mut lines, mut places) = (Vec::<Suspect>::new(), FxHashMap::default());
    for (id, spot) in spots.into_iter().filter_map(|id| Some((id, traced.spots.get(id)?))) {
        let place = *places.entry(&spot.line).or_insert_with(|| {
            lines.push((spot.line.clone(), Vec::new()));
            lines.len() - 1
        });
        lines[place].1.push(id);
    }
    lines
}

fn is_sign(spot: &Spot, signs: &[&str]) -> bool {
    matches!(&spot.kind, Kind::Operator(sign) if signs.contains(&&**sign))
}

/// Whether a float had to be rounded. Where that cannot be told, it may have been.
fn is_inexact(spot: &Spot, event: Event, operands: &[Option<f64>]) -> bool {
    let Some(result) = event.float().filter(|it| event.class() == Class::Float && !it.is_nan())
    else {
        return false;
    };
    match (&spot.kind, operands) {
        (Kind::Operator(sign), &[Some(left), Some(right)]) => match &**sign {
            "*" => {
                left.mul_add(right, -result) != 0.0 || result == 0.0 && left != 0.0 && right != 0.0
            }
            "/" => result.mul_add(right, -left) != 0.0,
            "+" => result - left != right || result - right != left,
            "-" => result + right != left || left - result != right,
            _ => false,
        },
        (Kind::Operator(_), [_, _]) => is_sign(spot, &["*", "/", "+", "-"]),
        (Kind::Convert, &[Some(value)]) => value != result || value.abs() >= 2f64.powi(53),
        (kind, _) => matches!(kind, Kind::Call(_, Callee::System)),
    }
}

fn overflows(spot: &Spot, event: Event, operands: &[Option<f64>]) -> bool {
    let exact = match (&spot.kind, operands) {
        (Kind::Operator(sign), &[Some(left), Some(right)]) if sign == "+" => left + right,
        (Kind::Operator(sign), &[Some(left), Some(right)]) if sign == "-" => left - right,
        (Kind::Operator(sign), &[Some(left), Some(right)]) if sign == "*" => left * right,
        (Kind::Operator(sign), &[Some(only)]) if sign == "-" => -only,
        _ => return false,
    };
    // A result that wrapped is off by the whole range of its type.
    let wrapped = event.integer().is_some_and(|result| {
        (exact - result as f64).abs() >= 2f64.powi(8 * event.size() as i32 - 1)
    });
    spot.language != Language::Go && event.class() == Class::Signed && event.size() >= 4 && wrapped
}
