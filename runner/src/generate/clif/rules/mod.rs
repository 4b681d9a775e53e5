//! Programs that match one of Cranelift's rules, or nearly match it.
//!
//! A tour visits the rules in turn. Nothing passes from one visit to the next, so no program depends
//! on which rounds run side by side.

mod draw;
mod edges;
mod goals;
mod hints;
mod probe;
mod shape;
mod sieve;
mod sketch;
mod tally;
mod visit;

use super::evaluate::address_operand;
use super::mix::header;
use super::support::Backend;
use super::{Case, MAX_TRAPS, Program, opcodes};
use crate::clif::rules::{Catalogue, Part, RuleId};
use crate::load::clif::Header;
use crate::model::{Error, Outcome, Result};
use cranelift_codegen::ir::Opcode;
use edges::Literals;
use goals::Calls;
use probe::Probe;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use shape::Shape;
use sketch::Sketch;
use std::sync::Arc;
use visit::Visit;

/// How many programs in a hundred are [`Sketch::exposed`].
const EXPOSED_SHARE: u32 = 50;

/// Of so many operands, the first few are kept, and then those that give a new result.
const TRIED_CASES: usize = 32;
const PLAIN_CASES: usize = 10;
const MOST_CASES: usize = 16;

pub struct Tour {
    catalogue: &'static Catalogue,
    calls: Calls,
    literals: Literals,
    /// One for each backend.
    probes: Vec<Probe>,
    /// The optimiser's goals and the backends', each in the order of their visits. None is empty.
    routes: Vec<Vec<RuleId>>,
}

/// A function to run.
#[derive(Clone)]
struct Chosen {
    sketch: Sketch,
    /// Those of a case that it has to have.
    arguments: Option<Vec<u128>>,
    /// Its rule takes in an instruction that has no lowering of its own.
    is_lowered_only_whole: bool,
}

impl From<Sketch> for Chosen {
    fn from(sketch: Sketch) -> Self {
        Self { sketch, arguments: None, is_lowered_only_whole: false }
    }
}

impl Tour {
    /// Visits every rule that does not fire of itself.
    pub fn of_all(backends: &[Backend]) -> Result<Self> {
        let catalogue = Catalogue::audible()?;
        let parts = parts(backends);
        let calls = Calls::new(catalogue, &parts);
        let is_visited = |&id: &RuleId| {
            parts.contains(&catalogue.rules[id].part) && calls.is_goal(&catalogue.rules[id])
        };
        let goals = (0..catalogue.rules.len()).filter(is_visited).collect();
        Self::new(catalogue, calls, backends, goals)
    }

    /// Visits only `rules`. Also gives the opcodes to build ordinary programs around, for the ways
    /// to them that have no shape.
    pub fn of(backends: &[Backend], rules: &[RuleId]) -> Result<(Self, Vec<Opcode>)> {
        let (catalogue, parts) = (Catalogue::audible()?, parts(backends));
        let (calls, generated) = (Calls::new(catalogue, &parts), opcodes());
        let (mut goals, mut foci) = (Vec::new(), Vec::new());
        let has_shape = Vec::from_iter(catalogue.rules.iter().map(|rule| {
            parts.contains(&rule.part) && rule.is_entry() && Shape::of(catalogue, &[rule]).is_some()
        }));
        for &id in rules {
            let rule = &catalogue.rules[id];
            if !parts.contains(&rule.part) {
                let part = rule.part;
                return Err(Error::new(format!(
                    "`--aim`: {rule} is a rule for {part}; add `--targets {part}`"
                )));
            }
            let entries = calls.entries(id);
            goals.extend(entries.iter().any(|&it| has_shape[it]).then_some(id));
            // A sketch has no arithmetic on addresses, which many helpers of an access are about.
            let opcodes = entries.iter().filter_map(|&it| {
                let opcode = goals::opcode(&catalogue.rules[it])?;
                (!has_shape[it] || it != id && address_operand(opcode).is_some()).then_some(opcode)
            });
            foci.extend(opcodes.filter(|opcode| generated.contains(opcode)));
        }
        foci.sort_by_key(|&opcode| opcode as u32);
        foci.dedup();
        Ok((Self::new(catalogue, calls, backends, goals)?, foci))
    }

    fn new(
        catalogue: &'static Catalogue,
        calls: Calls,
        backends: &[Backend],
        mut goals: Vec<RuleId>,
    ) -> Result<Self> {
        // Neighbours in a file are alike, and a short search should see some of everything.
        goals.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        let (optimiser, others) =
            goals.into_iter().partition(|&goal| catalogue.rules[goal].part == Part::Optimiser);
        let routes =
            [optimiser, others].into_iter().filter(|route: &Vec<_>| !route.is_empty()).collect();
        let probes = backends.iter().map(|backend| Probe::new(catalogue, &backend.target));
        let probes = probes.collect::<Result<_>>()?;
        Ok(Self { catalogue, calls, literals: edges::literals(catalogue), probes, routes })
    }

    /// The programs of the visit with this number, of which there may be none. One visit in four is
    /// the optimiser's.
    pub fn visit(
        &self,
        backends: &[Backend],
        number: u64,
        random: &mut ChaCha8Rng,
    ) -> Vec<Program> {
        let (route, step) = match (&self.routes[..], number % 4) {
            ([], _) => return Vec::new(),
            ([only], _) => (only, number),
            ([first, ..], 3) => (first, number / 4),
            ([.., last], turn) => (last, number / 4 * 3 + turn),
        };
        let goal = route[(step % route.len() as u64) as usize];
        let mut headers: Vec<(Vec<usize>, Arc<Header>)> = Vec::new();
        let mut programs = Vec::new();
        for chosen in Visit::new(self, backends, goal, random).choose() {
            let part = self.catalogue.rules[goal].part;
            let is_able = |&it: &usize| {
                lowers(&backends[it], &chosen.sketch)
                    || chosen.is_lowered_only_whole
                        && part == Part::Backend(backends[it].isa)
                        && self.probes[it].lowered(chosen.sketch.function()).is_some()
            };
            let able = Vec::from_iter((0..backends.len()).filter(is_able));
            if able.is_empty() {
                continue;
            }
            let place = headers.iter().position(|(own, _)| *own == able).unwrap_or_else(|| {
                let shared =
                    header(random, &Vec::from_iter(able.iter().map(|&it| &backends[it])), None);
                headers.push((able, shared));
                headers.len() - 1
            });
            programs.extend(program(chosen, headers[place].1.clone(), random));
        }
        programs
    }
}

fn parts(backends: &[Backend]) -> Vec<Part> {
    backends.iter().map(|backend| Part::Backend(backend.isa)).chain([Part::Optimiser]).collect()
}

fn lowers(backend: &Backend, sketch: &Sketch) -> bool {
    sketch.forms().all(|form| backend.lowers(form))
}

/// `None` if no case that was tried has one result.
fn program(chosen: Chosen, header: Arc<Header>, random: &mut ChaCha8Rng) -> Option<Program> {
    let Chosen { sketch, arguments, .. } = chosen;
    let mut program = Program { header, functions: [sketch.function()].into(), cases: Vec::new() };
    let (mut cases, mut traps): (Vec<Case>, _) = (Vec::new(), 0);
    for arguments in arguments.into_iter().chain(sketch.arguments(TRIED_CASES, random)) {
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
