//! CLIF as a language of the searches: generated programs, and functions from users' files.
//!
//! A case's claim comes from `generate::clif::evaluate`. Where that has none for a user's function,
//! Cranelift's interpreter stands in, and where that has none the targets and levels have to agree.

mod aim;
mod cause;
mod edit;
mod file;
mod measure;
mod origin;
mod signatures;
mod steps;
mod sweep;

pub use aim::Aim;

use super::{Coverage, Language, Size, Source, Symptom, Writeup, random};
use crate::clif::rules::RuleId;
use crate::engine::cranelift::{
    self,
    codegen::{Codegen, catch},
};
use crate::generate::clif::{Generator, Program, target_lines, varied};
use crate::load::clif::{self, Check, Generated, Header, TargetLine, bits_of, generated_set};
use crate::load::{Body, Set, Test};
use crate::model::{Error, Example, Flag, Kind, Opt, Result};
use crate::target::{Selected, Target};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::Type;
use cranelift_codegen::verify_function;
use edit::{Edit, Step};
use rand::RngExt;
use std::mem::discriminant;
use std::sync::Arc;
use steps::{Trace, hides_an_address};

/// Starting an emulator takes as long as compiling about a hundred programs.
const ROUND_PROGRAMS: u64 = 1024;

/// A round visits at least about so many rules, so the next goes on from there.
const ROUND_VISITS: u64 = 140;

pub struct Clif {
    every_isa: Vec<TargetLine>,
    /// The chosen targets that take any `target` line of their ISA.
    bare: Vec<Arc<Target>>,
    /// That of any chosen target, with the settings that some instructions need.
    verifying: Option<Codegen>,
    /// That of any chosen target: the optimiser is the same for all.
    optimising: Option<Codegen>,
}

/// Seeded random programs.
pub struct Random {
    generator: Generator,
    seed: u64,
    /// Why no program is made from Cranelift's rules, although some should be.
    pub lacks_rules: Option<Error>,
}

impl Random {
    /// With any `ops`, every program has one of those opcodes. With an `aim`, all are for those rules.
    pub fn new(targets: &[Selected], seed: u64, ops: &[String], aim: &[RuleId]) -> Result<Self> {
        let mut generator = Generator::new(targets.iter().map(|selected| selected.target.clone()))?;
        generator.focus_on(ops)?;
        let mut lacks_rules = None;
        if !aim.is_empty() {
            generator.aim_at(aim)?;
        } else if ops.is_empty() {
            lacks_rules = generator.follow_rules().err();
        }
        Ok(Self { generator, seed, lacks_rules })
    }
}

impl Source<Program> for Random {
    fn round_size(&self) -> u64 {
        ROUND_PROGRAMS
    }

    fn round(&self, round: u64, count: u64) -> Vec<Program> {
        let first_visit =
            u64::from(random(self.seed, u64::MAX).random::<u32>()) + round * ROUND_VISITS;
        self.generator.programs(&mut random(self.seed, round), first_visit, count as usize)
    }

    fn expect(&self, coverage: &mut Coverage) {
        measure::expect(coverage);
    }
}

fn data_value(ty: Type, bits: u128) -> DataValue {
    match ty.is_vector() {
        true => DataValue::read_from_slice_ne(&bits.to_le_bytes(), ty),
        false => DataValue::read_from_slice_le(&bits.to_le_bytes(), ty),
    }
}

fn generated(name: String, program: &Program) -> Generated {
    let cases = program.cases.iter().map(|case| {
        let arguments =
            program.parameters().zip(&case.arguments).map(|(ty, &bits)| data_value(ty, bits));
        (arguments.collect(), case.meaning.clone().map_or(Check::Interpreted, Check::Computed))
    });
    Generated {
        name,
        header: program.header.clone(),
        functions: program.functions.to_vec(),
        cases: cases.collect(),
    }
}

impl Clif {
    pub fn new(targets: &[Selected]) -> Self {
        let all = || targets.iter().map(|selected| &selected.target);
        let needed = ["enable_pinned_reg", "preserve_frame_pointers"]
            .map(|name| Flag { name: name.to_owned(), value: "true".to_owned() });
        Self {
            every_isa: target_lines(&Vec::from_iter(all().map(|target| &**target)), &[]),
            bare: all().filter(|target| cranelift::is_bare(target)).cloned().collect(),
            verifying: all().find_map(|target| Codegen::new(target, Opt::None, &needed).ok()),
            optimising: all().find_map(|target| Codegen::new(target, Opt::Speed, &[]).ok()),
        }
    }

    /// A step may leave a case in doubt only as far as the program's own case was.
    fn candidate(&self, program: &Program, trace: &Trace, step: &Step) -> Option<Program> {
        let (header, functions) = (program.header.clone(), program.functions.to_vec());
        let own = &program.cases[0];
        let mut edit = Edit {
            header,
            functions,
            arguments: own.arguments.clone(),
            trace,
            every_isa: &self.every_isa,
        };
        edit.take(step)?;
        let Edit { header, mut functions, mut arguments, .. } = edit;
        sweep::sweep(&mut functions, &mut arguments, step);
        let isa = self.verifying.as_ref()?.isa();
        let is_valid = |function| verify_function(function, isa).is_ok();
        if !functions.iter().all(is_valid) && program.functions.iter().all(is_valid) {
            return None;
        }
        let functions = functions.iter().map(sweep::renumbered).collect::<Option<_>>()?;
        let mut candidate = Program { header, functions, cases: Vec::new() };
        let case = candidate.case(arguments);
        let is_fair = match (&case.meaning, &own.meaning) {
            (Err(new), Err(old)) => discriminant(new) == discriminant(old),
            (meaning, _) => meaning.is_ok(),
        };
        // Other operands may show the fault that these no longer do, as where a slice ends in a NaN.
        let may_hide = match step {
            Step::Opcode(..) | Step::Substitute(..) | Step::Remove(_) | Step::Unatomic(_) => true,
            Step::Slice(..) => !is_fair,
            _ => false,
        };
        let others =
            if may_hide && own.meaning.is_ok() { varied(&candidate, &case) } else { Vec::new() };
        candidate.cases = is_fair.then_some(case).into_iter().chain(others).collect();
        let is_plain = || !hides_an_address(&candidate) || hides_an_address(program);
        (!candidate.cases.is_empty() && is_plain()).then_some(candidate)
    }
}

impl Language for Clif {
    type Subject = Program;

    const EXTENSION: &'static str = "clif";

    fn set(&self, name: &str, programs: &[Program]) -> Result<Set> {
        Ok(generated_set(
            name,
            programs
                .iter()
                .enumerate()
                .map(|(place, program)| generated(format!("f{place}"), program)),
        ))
    }

    fn adopt(&self, test: &Test, example: &Example) -> Option<Program> {
        let Body::Clif(clif::Clif::Function(test)) = &test.body else { return None };
        let mut functions = Vec::from_iter(test.functions().cloned());
        for function in &mut functions {
            function.dfg.resolve_all_aliases();
        }
        // A function that only has to compile is called with zeros.
        let arguments = match test.cases.get(example.index as usize) {
            Some(case) => case
                .arguments
                .iter()
                .map(|value| bits_of(std::slice::from_ref(value)).word())
                .collect::<Option<_>>()?,
            None => vec![0; test.function().signature.params.len()],
        };
        let signature = &test.function().signature;
        signature
            .params
            .iter()
            .chain(&signature.returns)
            .all(|it| (8..=128).contains(&it.value_type.bits()))
            .then_some(())?;
        let mut header = Header { run: true, interpret: false, ..(*test.module.header).clone() };
        let is_chosen =
            |line: &TargetLine| self.every_isa.iter().any(|chosen| chosen.isa == line.isa);
        if header.targets.iter().any(is_chosen) {
            header.targets.retain(is_chosen);
        }
        let mut program =
            Program { header: Arc::new(header), functions: functions.into(), cases: Vec::new() };
        program.cases.push(catch(|| Ok(program.case(arguments))).ok()?);
        Some(program)
    }

    fn focus(&self, program: &Program, example: &Example) -> Program {
        Program { cases: vec![program.cases[example.index as usize].clone()], ..program.clone() }
    }

    fn smaller(&self, program: Program) -> Box<dyn Iterator<Item = Program> + '_> {
        // A user's function may be too broken for Cranelift's own accessors.
        let Ok(trace) = catch(|| Ok(Trace::of(&program))) else {
            return Box::new(std::iter::empty());
        };
        let steps = steps::steps(&program, &trace);
        Box::new(
            steps.into_iter().filter_map(move |step| {
                catch(|| Ok(self.candidate(&program, &trace, &step))).ok()?
            }),
        )
    }

    fn size(&self, program: &Program) -> Size {
        measure::size(program, self.every_isa.len())
    }

    fn signature(&self, program: &Program) -> String {
        let spoilt =
            |codegen: &Codegen| catch(|| Ok(origin::spoilt_part(program, codegen.isa()))).ok()?;
        match self.optimising.as_ref().and_then(spoilt) {
            Some(part) => format!("made invalid: {}", cause::signature(&part)),
            None => cause::signature(program),
        }
    }

    fn provocations(&self, program: &Program) -> Vec<String> {
        cause::provocations(program)
    }

    fn raised(&self, program: &Program) -> Vec<String> {
        let is_raised = |target: &&Arc<Target>| {
            let own = |line: &&TargetLine| line.isa == Some(cranelift::isa(target));
            let mut asked =
                program.header.targets.iter().filter(own).flat_map(|line| &line.features);
            asked.any(|flag| !target.flags.contains(flag) && !target.features.contains(&flag.name))
        };
        self.bare.iter().filter(is_raised).map(|target| target.name.clone()).collect()
    }

    /// A wrong value may happen to be a NaN, and a NaN that is left open has no case.
    fn essence(&self, symptom: &Symptom) -> Symptom {
        let kind = if symptom.kind == Kind::NanBits { Kind::Value } else { symptom.kind };
        Symptom { kind, ..symptom.clone() }
    }

    fn file(&self, programs: &[Program], writeup: &Writeup) -> String {
        file::text(programs, writeup)
    }

    fn cover(&self, program: &Program, coverage: &mut Coverage) {
        measure::cover(program, coverage);
    }
}
