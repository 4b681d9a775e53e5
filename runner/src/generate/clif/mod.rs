//! Random CLIF programs, each with cases that have exactly one result.
//!
//! Nothing here avoids what is undefined by construction alone: every case is evaluated, and one
//! that is in doubt is dropped. Dynamic vectors and data symbols are not generated, and nothing
//! throws.

mod draft;
pub mod evaluate;
mod flow;
mod forms;
mod memory;
mod mix;
mod numbers;
mod program;
mod released;
mod rules;
mod support;

pub use mix::target_lines;
pub use program::{Case, Program, constant, flags_of};

use crate::clif::rules::RuleId;
use crate::lang::did_you_mean;
use crate::model::{Error, Outcome, Result};
use crate::target::Target;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Opcode, Signature};
use cranelift_codegen::isa::CallConv;
use draft::Draft;
use evaluate::Doubt;
use forms::{COMMON, FORMS, forms_of};
use memory::{BUFFER_BYTES, EDGE_BUFFER};
use mix::{CONSTRUCTS, Mix, Room};
use numbers::{percent, pick};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rules::Tour;
use std::sync::Arc;
use support::Backend;

/// The programs of a mix share a caller, which costs as much to compile as one of them.
const MIX_PROGRAMS: usize = 32;

/// These make a few more programs than a mix has.
const VISITS_PER_MIX: u64 = 12;

/// Running these costs about a fifth of what compiling the program does.
const CASES: usize = 12;

/// A trap hides all else that a case computes, and is slow on real hardware.
const MAX_TRAPS: usize = 2;

pub struct Generator {
    backends: Vec<Backend>,
    /// The focus of each mix is one of these.
    foci: Vec<Opcode>,
    /// Its programs take turns with the mixes.
    tour: Option<Tour>,
    /// A mix stands in only where the tour has made nothing.
    prefers_tour: bool,
}

/// Every opcode that a program can be made around.
pub fn opcodes() -> Vec<Opcode> {
    let mut opcodes = Vec::from_iter(
        FORMS.iter().map(|form| form.opcode).chain(CONSTRUCTS.map(|(_, opcode)| opcode)),
    );
    opcodes.dedup();
    opcodes
}

/// What mixes are built around unless something else is asked for, the common opcodes more often.
fn usual_foci() -> Vec<Opcode> {
    [&opcodes()[..], COMMON, COMMON, COMMON].concat()
}

impl Generator {
    pub fn new(targets: impl IntoIterator<Item = Arc<Target>>) -> Result<Self> {
        let backends = targets.into_iter().map(Backend::new).collect::<Result<_>>()?;
        Ok(Self { backends, foci: usual_foci(), tour: None, prefers_tour: false })
    }

    /// Makes about half the programs from the patterns of Cranelift's rules.
    pub fn follow_rules(&mut self) -> Result<()> {
        self.tour = Some(Tour::of_all(&self.backends)?);
        Ok(())
    }

    /// Makes all programs for these rules.
    pub fn aim_at(&mut self, rules: &[RuleId]) -> Result<()> {
        let (tour, foci) = Tour::of(&self.backends, rules)?;
        (self.tour, self.prefers_tour) = (Some(tour), foci.is_empty());
        if !foci.is_empty() {
            self.foci = foci;
        }
        Ok(())
    }

    /// Puts one of these opcodes in every program, unless there is none.
    pub fn focus_on(&mut self, wanted: &[String]) -> Result<()> {
        let backends = &self.backends;
        let all = opcodes();
        let named = |name: &String| {
            let Some(opcode) = name.parse().ok().filter(|opcode| all.contains(opcode)) else {
                let names = Vec::from_iter(all.iter().map(Opcode::to_string));
                let hint = did_you_mean(name, names.iter().map(String::as_str));
                return Err(Error::new(format!(
                    "`--ops`: no generated instruction is named `{name}`{hint}"
                )));
            };
            let lowers = |backend: &Backend| match forms_of(opcode) {
                _ if opcode == Opcode::GetPinnedReg => backend.has_pinned_register(),
                [] => true,
                forms => forms.iter().any(|form| backend.lowers(form)),
            };
            match backends.iter().any(lowers) {
                true => Ok(opcode),
                false => Err(Error::new(format!(
                    "`--ops`: none of the targets can lower `{name}`; it may need a higher level, such as `riscv64-v` for vectors, so try `--targets all`"
                ))),
            }
        };
        if !wanted.is_empty() {
            self.foci = wanted.iter().map(named).collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// The rules are visited in a fixed order, from `first_visit` on.
    pub fn programs(
        &self,
        random: &mut ChaCha8Rng,
        mut first_visit: u64,
        count: usize,
    ) -> Vec<Program> {
        let mut programs = Vec::with_capacity(count);
        while programs.len() < count {
            let before = programs.len();
            if let Some(tour) = &self.tour {
                for number in first_visit..first_visit + VISITS_PER_MIX {
                    programs.extend(tour.visit(&self.backends, number, random));
                }
                first_visit += VISITS_PER_MIX;
            }
            if programs.len() >= count || self.prefers_tour && programs.len() > before {
                continue;
            }
            let focus = pick(random, &self.foci);
            let Some(mix) = Mix::new(random, &self.backends, focus) else { continue };
            let made = (0..MIX_PROGRAMS).filter_map(|_| program(&mix, random));
            programs.extend(made.take(count - programs.len()));
        }
        programs.truncate(count);
        programs
    }
}

/// `None` if no case that was tried has one result.
fn program(mix: &Mix, random: &mut ChaCha8Rng) -> Option<Program> {
    let words = mix.room.iter().flat_map(|_| [I64; BUFFER_BYTES as usize / 8]);
    let signature = Signature {
        params: mix.parameters.iter().copied().map(AbiParam::new).collect(),
        returns: mix.results.iter().copied().chain(words).map(AbiParam::new).collect(),
        call_conv: CallConv::SystemV,
    };
    let inputs = mix.parameters.len() - if mix.room.is_some() { 2 } else { 0 };
    let mut draft = Draft::new(mix, random, "f", signature, inputs);
    if let Some(room) = mix.room {
        draft.open_buffer(room);
    }
    let mut results = Vec::new();
    for (place, &ty) in mix.results.iter().enumerate() {
        let result = if place == 0 { draft.focused_chain(ty) } else { draft.chain(ty) };
        results.push(draft.observable(result));
        draft.statement();
    }
    results.extend(draft.close_buffer());
    draft.at().ins().return_(&results);

    let Draft { function, callees, constants, .. } = draft;
    let functions = [function].into_iter().chain(callees).collect();
    let mut program =
        Program { header: mix.header.clone(), functions, cases: Vec::with_capacity(CASES) };
    let mut traps = 0;
    for _ in 0..2 * CASES {
        let case = case(&program, mix, inputs, &constants, random);
        traps += usize::from(matches!(case.meaning, Ok(Outcome::Trap(_))));
        if matches!(case.meaning, Ok(Outcome::Value(_)))
            || case.meaning.is_ok() && traps <= MAX_TRAPS
        {
            program.cases.push(case);
        }
        if program.cases.len() == CASES {
            break;
        }
    }
    (!program.cases.is_empty()).then_some(program)
}

/// Operands at boundaries, at the program's constants, and at each other.
fn case(
    program: &Program,
    mix: &Mix,
    inputs: usize,
    constants: &[u128],
    random: &mut ChaCha8Rng,
) -> Case {
    let mut near = constants.to_vec();
    let mut arguments: Vec<u128> = Vec::with_capacity(mix.parameters.len());
    for (place, &ty) in mix.parameters[..inputs].iter().enumerate() {
        let twin = mix.parameters[..place].iter().position(|&earlier| earlier == ty);
        let bits = twin
            .filter(|_| percent(random, 8))
            .map_or_else(|| numbers::any(random, ty, &near), |twin| arguments[twin]);
        near.push(bits & evaluate::ones(ty.lane_bits()));
        arguments.push(bits);
    }
    let Some(room) = mix.room else { return program.case(arguments) };
    let start = if room == Room::Edge { EDGE_BUFFER } else { 0 };
    // So far off that the address which adds it misses, and tells by how much.
    let trial = 1u64 << 62;
    arguments.extend([u128::from(trial), start.into()]);
    let mut case = program.case(arguments);
    let Err(Doubt::Stray(missed)) = case.meaning else { return case };
    case.arguments[inputs] = trial.wrapping_add(start).wrapping_sub(missed).into();
    program.case(case.arguments)
}

/// Cases with one result, each like `case` but for about half its arguments.
pub fn varied(program: &Program, case: &Case) -> Vec<Case> {
    let random = &mut ChaCha8Rng::seed_from_u64(0);
    let vary = |_| {
        let argument = |(ty, &own)| {
            if percent(random, 50) { own } else { numbers::any(random, ty, &case.arguments) }
        };
        program.case(program.parameters().zip(&case.arguments).map(argument).collect())
    };
    (1..CASES).map(vary).filter(|case| case.meaning.is_ok()).collect()
}
