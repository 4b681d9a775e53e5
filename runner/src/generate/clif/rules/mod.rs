//! Programs that match one of Cranelift's rules, or nearly match it.
//!
//! A visit to a rule draws from its pattern, and hears which rules each draw fires. It goes on while
//! the rule fires in new company, so its time goes to the rules that have the most ways to apply.
//! Nothing passes from one round to the next, so no program depends on which rounds run side by side.

mod draw;
mod edges;
mod goals;
mod probe;
mod shape;
mod sketch;

use super::mix::header;
use super::numbers::{self, percent};
use super::support::Backend;
use super::{Case, MAX_TRAPS, Program, opcodes};
use crate::clif::rules::{Catalogue, Part, RuleId};
use crate::load::clif::Header;
use crate::model::{Error, Outcome, Result};
use cranelift_codegen::ir::Opcode;
use edges::{Conditions, Literals};
use goals::{Calls, Goal};
use probe::Probe;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shape::Shape;
use sketch::Sketch;
use std::sync::Arc;

/// The most functions that one visit compiles. A backend takes far longer over each, and many of
/// its rules are for features that no chosen target has.
const OPTIMISER_PROBES: u32 = 32;
const BACKEND_PROBES: u32 = 6;

/// How many programs in a hundred are [`Sketch::exposed`].
const EXPOSED_SHARE: u32 = 50;

/// Draws for each probe. Most shapes need one.
const DRAWS: u32 = 8;

/// Of so many operands, the first few are kept, and then those that give a new result.
const TRIED_CASES: usize = 32;
const PLAIN_CASES: usize = 10;
const MOST_CASES: usize = 16;

pub struct Tour {
    catalogue: &'static Catalogue,
    literals: Literals,
    /// One for each backend.
    probes: Vec<Probe>,
    /// The optimiser's goals and the backends', each in the order of their visits. None is empty.
    routes: Vec<Vec<Goal>>,
}

impl Tour {
    /// Visits every entry, and every helper that has a pattern of its own.
    pub fn of_all(backends: &[Backend]) -> Result<Self> {
        let (catalogue, parts) = (Catalogue::audible()?, parts(backends));
        let is_visited = |&id: &RuleId| {
            let rule = &catalogue.rules[id];
            parts.contains(&rule.part) && (rule.is_entry() || goals::has_own_pattern(rule))
        };
        let calls = Calls::new(catalogue, &parts);
        let goals = (0..catalogue.rules.len()).filter(is_visited).map(|id| calls.goal(id));
        Self::new(catalogue, backends, goals.filter(|goal| !goal.entries.is_empty()).collect())
    }

    /// Visits only `rules`. Also gives the opcodes to build ordinary programs around, for the ways
    /// to them that have no shape.
    pub fn of(backends: &[Backend], rules: &[RuleId]) -> Result<(Self, Vec<Opcode>)> {
        let (catalogue, parts) = (Catalogue::audible()?, parts(backends));
        let (calls, generated) = (Calls::new(catalogue, &parts), opcodes());
        let (mut goals, mut foci) = (Vec::new(), Vec::new());
        let has_shape = Vec::from_iter(catalogue.rules.iter().map(|rule| {
            parts.contains(&rule.part) && rule.is_entry() && Shape::of(catalogue, rule).is_some()
        }));
        for &id in rules {
            let rule = &catalogue.rules[id];
            if !parts.contains(&rule.part) {
                let part = rule.part;
                return Err(Error::new(format!(
                    "`--aim`: {rule} is a rule for {part}; add `--targets {part}`"
                )));
            }
            let mut entries = calls.goal(id).entries;
            if entries.is_empty() {
                let is_own = |&it: &RuleId| {
                    catalogue.rules[it].part == rule.part && catalogue.rules[it].is_entry()
                };
                entries.extend((0..catalogue.rules.len()).filter(is_own));
            }
            let (entries, others): (Vec<_>, Vec<_>) =
                entries.iter().partition(|&&it| has_shape[it]);
            let opcodes = others.iter().filter_map(|&it| goals::opcode(&catalogue.rules[it]));
            foci.extend(opcodes.filter(|opcode| generated.contains(opcode)));
            goals.extend((!entries.is_empty()).then_some(Goal { rule: id, entries }));
        }
        foci.sort_by_key(|&opcode| opcode as u32);
        foci.dedup();
        Ok((Self::new(catalogue, backends, goals)?, foci))
    }

    fn new(
        catalogue: &'static Catalogue,
        backends: &[Backend],
        mut goals: Vec<Goal>,
    ) -> Result<Self> {
        // Neighbours in a file are alike, and a short search should see some of everything.
        goals.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        let (optimiser, others) =
            goals.into_iter().partition(|goal| catalogue.rules[goal.rule].part == Part::Optimiser);
        let routes =
            [optimiser, others].into_iter().filter(|route: &Vec<_>| !route.is_empty()).collect();
        let probes =
            backends.iter().map(|backend| Probe::new(&backend.target)).collect::<Result<_>>()?;
        Ok(Self { catalogue, literals: edges::literals(catalogue), probes, routes })
    }

    /// The programs of the visit with this number, of which there may be none. Three visits in
    /// four are the optimiser's.
    pub fn visit(
        &self,
        backends: &[Backend],
        number: u64,
        random: &mut ChaCha8Rng,
    ) -> Vec<Program> {
        let (route, step) = match (&self.routes[..], number % 4) {
            ([], _) => return Vec::new(),
            ([only], _) => (only, number),
            ([.., last], 3) => (last, number / 4),
            ([first, ..], turn) => (first, number / 4 * 3 + turn),
        };
        let goal = &route[(step % route.len() as u64) as usize];
        let mut headers: Vec<(Vec<usize>, Arc<Header>)> = Vec::new();
        let mut programs = Vec::new();
        for sketch in self.sketches(backends, goal, random) {
            let sketch =
                if percent(random, EXPOSED_SHARE) { sketch.exposed(random) } else { sketch };
            let able =
                Vec::from_iter((0..backends.len()).filter(|&it| lowers(&backends[it], &sketch)));
            if able.is_empty() {
                continue;
            }
            let place = headers.iter().position(|(own, _)| *own == able).unwrap_or_else(|| {
                let shared = header(random, &Vec::from_iter(able.iter().map(|&it| &backends[it])));
                headers.push((able, shared));
                headers.len() - 1
            });
            programs.extend(program(&sketch, headers[place].1.clone(), random));
        }
        programs
    }

    fn sketches(&self, backends: &[Backend], goal: &Goal, random: &mut ChaCha8Rng) -> Vec<Sketch> {
        let part = self.catalogue.rules[goal.rule].part;
        let is_own =
            |backend: &Backend| part == Part::Optimiser || part == Part::Backend(backend.isa);
        let most = if part == Part::Optimiser { OPTIMISER_PROBES } else { BACKEND_PROBES };
        let (mut kept, mut miss, mut probes, mut shape) = (Vec::new(), None, 0u32, None);
        // Each set of rules that has fired with the goal, and the hits since the last new one.
        let (mut heard, mut repeats) = (Vec::new(), 0);
        for _ in 0..most * DRAWS {
            if probes == most {
                break;
            }
            if shape.is_none() || goal.entries != [goal.rule] {
                shape = goal.shape(self.catalogue, random);
            }
            let Some((entry, shape)) = &shape else {
                if goal.entries.len() == 1 { break } else { continue }
            };
            let conditions = Conditions { clauses: &entry.syntax.iflets, literals: &self.literals };
            let Some(sketch) = draw::draw(shape, conditions, random) else { continue };
            let able = backends
                .iter()
                .zip(&self.probes)
                .filter(|(it, _)| is_own(it) && lowers(it, &sketch));
            let able = Vec::from_iter(able);
            let Some((_, probe)) = able.choose(random) else { continue };
            probes += 1;
            match probe.fired(self.catalogue, part, sketch.function()) {
                // What Cranelift fails on is for the search to judge.
                None => kept.push(sketch),
                Some(fired) if !fired.contains(&goal.rule) => miss = Some(sketch),
                Some(fired) if heard.contains(&fired) => {
                    kept.push(sketch);
                    repeats += 1;
                    // Each constant and condition is one more way for hits to differ unheard.
                    if repeats > shape.constants() + entry.syntax.iflets.len() {
                        break;
                    }
                }
                Some(fired) => {
                    // What was hard to reach is seldom reached by chance.
                    let neighbours = if heard.is_empty() { 1 + probes.ilog2() } else { 1 };
                    kept.extend((0..neighbours).map(|_| sketch.neighbour(random)));
                    kept.push(sketch);
                    heard.push(fired);
                    repeats = 0;
                }
            }
        }
        kept.extend(miss);
        kept
    }
}

fn parts(backends: &[Backend]) -> Vec<Part> {
    backends.iter().map(|backend| Part::Backend(backend.isa)).chain([Part::Optimiser]).collect()
}

fn lowers(backend: &Backend, sketch: &Sketch) -> bool {
    sketch.forms().all(|form| backend.lowers(form))
}

/// `None` if no case that was tried has one result.
fn program(sketch: &Sketch, header: Arc<Header>, random: &mut ChaCha8Rng) -> Option<Program> {
    let mut program = Program { header, functions: [sketch.function()].into(), cases: Vec::new() };
    let (types, numbers) = (Vec::from_iter(program.parameters()), sketch.numbers());
    let (mut cases, mut traps): (Vec<Case>, _) = (Vec::new(), 0);
    for _ in 0..if types.is_empty() { 1 } else { TRIED_CASES } {
        let (mut near, mut arguments) = (numbers.clone(), Vec::new());
        for &ty in &types {
            // A small number is the likeliest to be a shift count in range, or to meet another.
            let is_small = ty.is_int() && percent(random, 10);
            let bits =
                if is_small { random.random_range(0..8) } else { numbers::any(random, ty, &near) };
            near.push(bits & super::evaluate::ones(ty.lane_bits()));
            arguments.push(bits);
        }
        let case = program.case(arguments);
        let is_trap = matches!(case.meaning, Ok(Outcome::Trap(_)));
        let is_new = || cases.iter().all(|kept| kept.meaning != case.meaning);
        if case.meaning.is_ok()
            && (cases.len() < PLAIN_CASES || is_new())
            && !(is_trap && traps == MAX_TRAPS)
        {
            traps += usize::from(is_trap);
            cases.push(case);
        }
        if cases.len() == MOST_CASES {
            break;
        }
    }
    program.cases = cases;
    (!program.cases.is_empty()).then_some(program)
}
