//! The searches as library calls: each picks a language and a source of programs.

use super::clif::{self, Clif};
use super::expr::{Enumeration, Expressions, Random};
use super::{Minimized, Search, Summary, rounds};
use crate::generate::grammar::Grammar;
use crate::load::{Body, Set};
use crate::matrix::Settings;
use crate::model::words::number;
use crate::model::{Error, Objection, Result, Status};
use crate::process::Bounds;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Lang {
    /// The language of expression sets, judged against the folder
    Expr,
    /// Cranelift's own IR, judged against its documented meaning
    Clif,
}

/// Which random programs to make.
#[derive(Clone, Debug)]
pub struct Fuzz {
    pub lang: Lang,
    pub seed: u64,
    /// Unless this is empty, every program has one of these operations.
    pub ops: Vec<String>,
    /// Unless this is empty, CLIF programs are made for the rules at these places, such as `icmp.isle:40`.
    pub aim: Vec<String>,
}

pub fn fuzz(fuzz: &Fuzz, search: &Search, settings: &Settings) -> Result<Summary> {
    let mut command = format!("fuzz --lang {} --seed {}", fuzz.lang, fuzz.seed);
    if !fuzz.ops.is_empty() {
        command += &format!(" --ops {}", fuzz.ops.join(","));
    }
    if !fuzz.aim.is_empty() {
        command += &format!(" --aim {}", fuzz.aim.join(","));
    }
    match fuzz.lang {
        Lang::Expr if !fuzz.aim.is_empty() => {
            Err(Error::new("`--aim` makes CLIF functions: add `--lang clif`"))
        }
        Lang::Expr => {
            let language = Expressions::new(settings);
            let source = Random::new(&language, fuzz.seed, &fuzz.ops)?;
            rounds::run(&language, &source, &command, search, settings)
        }
        Lang::Clif if !settings.compilers.files.is_empty() => {
            Err(Error::new("only Cranelift reads CLIF: `--compiler` goes with `--lang expr`"))
        }
        Lang::Clif => {
            let aim = clif::Aim::at(&fuzz.aim)?;
            let settings =
                &Settings { rules: aim.catalogue.or(settings.rules), ..settings.clone() };
            let source = clif::Random::new(&settings.targets, fuzz.seed, &fuzz.ops, &aim.rules)?;
            let mut summary =
                rounds::run(&Clif::new(&settings.targets), &source, &command, search, settings)?;
            aim.judge(&mut summary.verdict);
            let lack = source
                .lacks_rules
                .map(|why| format!("programs made from Cranelift's rules: {why}"));
            summary.verdict.not_checked.extend(lack);
            Ok(summary)
        }
    }
}

/// Checks every program of `grammars` up to `size`, the smallest first, as far as `search` goes.
pub fn enumerate(
    grammars: &[Grammar],
    size: usize,
    search: &Search,
    settings: &Settings,
) -> Result<(Summary, u64)> {
    let language = Expressions::new(settings);
    let source = Enumeration::new(&language, grammars, size)?;
    let all = source.total();
    let names: Vec<_> = grammars.iter().map(Grammar::to_string).collect();
    let command = format!("enumerate --grammar {} --size {size}", names.join(","));
    let search =
        Search { count: Some(search.count.map_or(all, |it| it.min(all))), ..search.clone() };
    let mut summary = rounds::run(&language, &source, &command, &search, settings)?;

    let (ran, lapses) = (summary.census.programs, summary.lapse_notes());
    let verdict = &mut summary.verdict;
    verdict.notes.push(format!("By the formula there are {} such programs.", number(all)));
    verdict.notes.extend(lapses);
    verdict.not_checked.extend(source.left_out());
    if ran < all && settings.selection.shard.is_none() {
        verdict.not_checked.push(format!("the last {} programs", number(all - ran)));
        if search.count == Some(all) && search.time.is_none() && verdict.status() == Status::Pass {
            verdict
                .objections
                .push(Objection::unproven("fewer programs ran than the formula gives"));
        }
    }
    Ok((summary, all))
}

/// Runs `set`, and writes a shrunk file under `out` for each distinct failure. Known differences
/// are failures only where `settings` ignore them.
pub fn minimize(set: &Set, out: &Path, settings: &Settings, bounds: Bounds) -> Result<Minimized> {
    match set
        .tests
        .iter()
        .map(|test| &test.body)
        .find(|body| matches!(body, Body::Expr(_) | Body::Clif(_)))
    {
        Some(Body::Expr(_)) => {
            super::minimize::run(&Expressions::new(settings), set, out, settings, bounds)
        }
        Some(Body::Clif(_)) => {
            super::minimize::run(&Clif::new(&settings.targets), set, out, settings, bounds)
        }
        _ => {
            Err(Error::new(format!("the set {} has no expression or function to shrink", set.name)))
        }
    }
}
