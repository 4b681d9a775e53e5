//! Fused multiply-adds, taken apart in the built program. One run shows which of them ever round
//! otherwise, and in what order. No build is needed.

use crate::explain::bisect::narrow;
use crate::explain::debug::DebugInfo;
use crate::explain::fusion::{self, Instruction};
use crate::explain::lab::{Finding, Lab, Site};
use crate::explain::side::{Recipe, Side};
use crate::explain::source::{Kind, Line, Mode};
use crate::explain::subject::{Halt, Printed, Step};
use crate::explain::tools::Language;
use crate::model::CauseKind;
use regex::Regex;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

pub const FLAGS: &[&str] = &["-ffp-contract=off"];

/// How many instructions away the line of one that has none of its own is sought.
const NEAR: i64 = 12;

pub fn probe(lab: &mut Lab) -> Step<()> {
    for side in 0..2 {
        let fusions = Fusions::of(lab, side);
        if fusions.sites.is_empty() || lab.agrees() {
            continue;
        }
        let all = Vec::from_iter(0..fusions.sites.len());
        let (unfused, differing) = fusions.run(&mut lab.sides[side], &all)?;
        let may_be_overdone = fusions.may_be_asked_for && unfused != lab.printed[1 - side];
        if unfused == lab.printed[side] || differing.is_empty() || may_be_overdone {
            continue;
        }
        let found = narrow(&differing, |chosen| {
            Ok(fusions.run(&mut lab.sides[side], chosen)?.0 == unfused)
        })?;
        let sites = Vec::from_iter(found.all().map(|&site| fusions.sites[site].clone()));
        if found.unsorted.is_empty()
            && !are_lines_right(lab, side, &sites, unfused)?
            && super::hidden::find_fusion(lab, side)?
        {
            continue;
        } else if !found.unsorted.is_empty() {
            lab.notes.push(format!(
                "{} lines round otherwise when fused, and are ranked by when they first did. The first {} were each seen to change the result.",
                sites.len(),
                found.needed.len()
            ));
        }
        let account = format!("with {} unfused", super::these(sites.len(), all.len(), "line"));
        lab.findings.push(Finding {
            flags: FLAGS,
            ..Finding::new(CauseKind::Fma, sites, Some(side), account)
        });
        lab.printed[side] = unfused;
        lab.undoing[side].extend(FLAGS);
    }
    Ok(())
}

/// Whether keeping the products of these lines of C apart, in the source, does what unfusing did.
fn are_lines_right(lab: &mut Lab, side: usize, sites: &[Site], unfused: Printed) -> Step<bool> {
    let is_own_c = |site: &Site| {
        site.inside.is_none()
            && site.line.file.is_relative()
            && Language::of(&site.line.file) != Some(Language::Go)
    };
    if !sites.iter().all(is_own_c) {
        return Ok(true);
    }
    let mut bench = lab.bench(side);
    let products = bench.spots(|spot| {
        let is_here = |site: &Site| {
            (&site.line.file, site.line.number) == (&spot.line.file, spot.line.number)
        };
        matches!(&spot.kind, Kind::Operator(sign) if sign == "*") && sites.iter().any(is_here)
    })?;
    match bench.run(Mode::Settle(&products), &[]) {
        Err(Halt::Unbuilt(_) | Halt::OutOfTime) => Ok(true),
        printed => Ok(printed? == unfused),
    }
}

#[derive(Default)]
struct Fusions {
    sites: Vec<Site>,
    /// Some of their files call `fma`, to whose instruction GCC may give a neighbour's line.
    may_be_asked_for: bool,
    /// By the digest of their program, each with the place of its site.
    instructions: FxHashMap<blake3::Hash, Vec<(Instruction, usize)>>,
}

impl Fusions {
    fn of(lab: &Lab, side: usize) -> Self {
        let (mut all, side) = (Self::default(), &lab.sides[side]);
        let (mut places, mut sources) = (FxHashMap::default(), FxHashMap::default());
        let is_compiled_so = side.seen.go.is_some() || !side.seen.units.is_empty();
        for program in side.seen.programs.values().filter(|_| is_compiled_so) {
            let found = fusion::instructions(program);
            let Some(debug) = found.first().and_then(|_| DebugInfo::of(program, &side.root)) else {
                continue;
            };
            let mut own = Vec::new();
            for instruction in found {
                let mut text = |lines: &[Line]| {
                    let line = lines.first()?;
                    let source =
                        sources.entry(line.file.clone()).or_insert_with(|| lab.source(&line.file));
                    source.get((line.number as usize).wrapping_sub(1)).cloned()
                };
                let mut lines = debug.lines(instruction.address);
                if lines.iter().any(is_library) || text(&lines).is_some_and(|it| asks_to_fuse(&it))
                {
                    continue;
                }
                // GCC may give an instruction the line that uses its result, or a neighbour's.
                if text(&lines).is_some_and(|it| !computes(&it)) {
                    let near = (1..=NEAR).flat_map(|step| [4 * step, -4 * step]);
                    let near =
                        near.map(|by| debug.lines(instruction.address.wrapping_add_signed(by)));
                    let callers = (1..lines.len()).map(|inlined| lines[inlined..].to_vec());
                    let better =
                        callers.chain(near).find(|it| text(it).is_some_and(|it| computes(&it)));
                    lines = better.unwrap_or(lines);
                }
                let Some(innermost) = lines.first() else { continue };
                let line = lines.iter().find(|line| line.file.is_relative()).unwrap_or(innermost);
                let place = *places.entry((line.file.clone(), line.number)).or_insert_with(|| {
                    let inside = (line != innermost).then(|| innermost.clone());
                    all.sites.push(Site { line: line.clone(), inside });
                    all.sites.len() - 1
                });
                own.push((instruction, place));
            }
            all.instructions.insert(blake3::hash(program), own);
        }
        sources.retain(|file, _| file.is_relative() && Language::of(file) != Some(Language::Go));
        all.may_be_asked_for = sources.values().flatten().any(|text| asks_to_fuse(text));
        all
    }

    /// Runs with these sites unfused, and gives those to which it mattered, the earliest first.
    fn run(&self, side: &mut Side, chosen: &[usize]) -> Step<(Printed, Vec<usize>)> {
        let (log, chosen) = (side.scratch().join("fused"), BTreeSet::from_iter(chosen));
        fs::write(&log, "")?;
        let mut unfused = FxHashMap::default();
        for program in side.seen.programs.values() {
            let digest = blake3::hash(program);
            let own = self.instructions.get(&digest).into_iter().flatten();
            let own = own.filter(|(_, site)| chosen.contains(site));
            let own =
                Vec::from_iter(own.map(|&(instruction, site)| (instruction, site as u32 + 1)));
            if let Some(changed) = fusion::unfuse(program, &own, &log) {
                unfused.insert(
                    digest,
                    side.monitor().scratch().write_executable("unfused", &changed)?,
                );
            }
        }
        let patch =
            |path: &Path| Some(unfused.get(&blake3::hash(&fs::read(path).ok()?))?.to_path_buf());
        let printed = side.run(&Recipe::default(), Some(&patch))?;
        let (noted, mut seen) = (fs::read(&log)?, BTreeSet::new());
        let sites = noted
            .as_chunks()
            .0
            .iter()
            .map(|word| (u32::from_le_bytes(*word) as usize).wrapping_sub(1));
        Ok((printed, sites.filter(|site| chosen.contains(site) && seen.insert(*site)).collect()))
    }
}

/// Rust never fuses by itself, and what a math library does is that library's.
fn is_library(line: &Line) -> bool {
    let has = |part: &str| line.file.to_string_lossy().contains(part);
    Language::of(&line.file) == Some(Language::Rust)
        || line.file.is_absolute() && ["/math/", "/runtime/", "/sysdeps/"].into_iter().any(has)
}

/// Whether a line adds, subtracts or multiplies, by a sign or by an intrinsic.
fn computes(text: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\+|-[^>]|-$| \* |\w\*\w|\bv(mul|ml[as]|add|sub)").expect("valid")
    });
    SIGN.is_match(text)
}

/// An `fma` that the source asks for is fused on every target, and must stay so.
fn asks_to_fuse(text: &str) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\b|builtin_)(fma[fl]?|FMA)\s*\(|\bvfm[as]|_aarch64_fn?m[as]").expect("valid")
    });
    CALL.is_match(text)
}
