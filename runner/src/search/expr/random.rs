//! The programs of `fuzz --lang expr`. Every few programs the mix changes: a fault that needs two
//! operations side by side shows sooner among few operations than among all.

use super::{Expressions, OPERATIONS, Specimen, TYPES};
use crate::generate::expr::{self, Config, Construct, Generator};
use crate::lang::{Op, Type, did_you_mean};
use crate::load::compiler::{self, Compiler, uses};
use crate::model::{Arm, Error, Result};
use crate::search::{Coverage, Source, random};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use strum::VariantArray;

/// How many programs are drawn from one mix.
const PROGRAMS_PER_MIX: usize = 16;

/// Small programs are cheap, and let a wrong value reach the result; large ones have the control
/// flow and the register pressure.
const SIZES: [usize; 8] = [2, 3, 4, 6, 10, 16, 24, 40];

/// The cases of a program. On the `runtime` arm they are only data; on the others each is compiled.
const LOADED_CASES: usize = 12;
const COMPILED_CASES: usize = 3;

/// A generated case takes some thousands, unless a compiler's `means` breaks a loop's counter.
const MOST_STEPS: usize = 1 << 20;

/// If so many mixes give no program that a compiler spells, its file spells too little.
const MIXES_TRIED: usize = 500;

pub(in crate::search) struct Random<'a> {
    language: &'a Expressions,
    seed: u64,
    /// All that the compilers spell.
    everything: Config,
}

impl<'a> Random<'a> {
    pub fn new(language: &'a Expressions, seed: u64, required: &[String]) -> Result<Self> {
        let all =
            |spells: &dyn Fn(&Compiler) -> bool| language.compilers.iter().all(|it| spells(it));
        let mut everything = Config::default();
        everything.types.retain(|&ty| all(&|it| it.spelling.type_name(ty).is_some()));
        everything.ops.retain(|&op| {
            uses(op).iter().any(|used| all(&|it| it.spelling.operator(used).is_some()))
        });
        everything.constructs.retain(|&construct| {
            let spelled =
                |&ty: &Type| all(&|it| it.spelling.construct(theirs(construct), ty).is_some());
            everything.types.iter().any(spelled)
        });
        for name in required {
            let op = name.parse().map_err(|_| {
                let guess = did_you_mean(name, Op::VARIANTS.iter().map(<&str>::from));
                Error::new(format!("--ops: the language has no operation `{name}`{guess}"))
            })?;
            if !everything.ops.contains(&op) {
                return Err(Error::new(format!(
                    "--ops: a compiler's file does not spell `{name}`"
                )));
            }
            everything.required.push(op);
        }
        Generator::new(everything.clone())
            .map_err(|why| Error::new(format!("cannot generate: {why}")))?;
        let source = Self { language, seed, everything };
        let mut rng = random(0, 0);
        match (0..MIXES_TRIED).any(|_| !source.mix(&mut rng).is_empty()) {
            true => Ok(source),
            false => Err(Error::new("the compilers' files spell too little to make a program of")),
        }
    }

    fn only_loads(&self) -> bool {
        self.language.arms == [Arm::Runtime]
    }

    /// Some programs of one mix: fewer than were drawn, where a compiler does not spell them all.
    fn mix(&self, rng: &mut impl Rng) -> Vec<Specimen> {
        fn some<T: Copy>(all: &[T], shares: &[f64], rng: &mut impl Rng) -> Vec<T> {
            let share = *shares.choose(rng).expect("there are shares");
            all.iter().copied().filter(|_| rng.random_bool(share)).collect()
        }
        let all = &self.everything;
        let mut config = Config {
            size: *SIZES.choose(rng).expect("there are sizes"),
            types: some(&all.types, &[0.3, 0.6, 1.0], rng),
            ops: some(&all.ops, &[0.15, 0.4, 1.0], rng),
            constructs: some(&all.constructs, &[0.0, 0.7, 1.0, 1.0], rng),
            required: Vec::from_iter(all.required.choose(rng).copied()),
        };
        // These keep other operations from trapping, count loops, and bring values to the result.
        let helpers =
            [Op::Cast, Op::BitAnd, Op::BitOr, Op::BitXor, Op::Shr, Op::BitsOf, Op::Add, Op::Lt];
        let helpful = rng.random_bool(0.8);
        config.ops.extend(helpers.iter().filter(|op| helpful && all.ops.contains(op)));
        config.ops.extend(&config.required);
        config.ops.sort();
        config.ops.dedup();
        let Ok(generator) = Generator::new(config) else { return Vec::new() };
        let cases = if self.only_loads() { LOADED_CASES } else { COMPILED_CASES };
        let specimen = |_| {
            let program = generator.program(rng);
            // As many are drawn for any arms, so that a seed's programs do not depend on them.
            let mut all: Vec<_> =
                (0..LOADED_CASES).map(|_| expr::operands(&program, rng)).collect();
            all.truncate(cases);
            Specimen::new(program, all)
        };
        let language = self.language;
        let usable = |it: &Specimen| {
            it.program.inputs().len() >= language.fewest_inputs()
                && (language.compilers.is_empty()
                    || language.is_spelled(&it.program)
                        && language.ends(it, MOST_STEPS) == Some(false))
        };
        (0..PROGRAMS_PER_MIX).map(specimen).filter(usable).collect()
    }
}

/// What a compiler file has to spell, at the least, for a construct to be worth generating.
fn theirs(construct: Construct) -> compiler::Construct {
    match construct {
        Construct::Lazy => compiler::Construct::And,
        Construct::Let => compiler::Construct::Let,
        Construct::Assign => compiler::Construct::Assign,
        Construct::If => compiler::Construct::If,
        Construct::While => compiler::Construct::While,
        Construct::Array => compiler::Construct::Array,
        Construct::Slice => compiler::Construct::Slice,
        Construct::Call => compiler::Construct::FunctionCall,
    }
}

impl Source<Specimen> for Random<'_> {
    fn round_size(&self) -> u64 {
        if self.only_loads() { 512 } else { 128 }
    }

    fn round(&self, round: u64, count: u64) -> Vec<Specimen> {
        let mut rng = random(self.seed, round);
        std::iter::repeat_with(|| self.mix(&mut rng)).flatten().take(count as usize).collect()
    }

    fn expect(&self, coverage: &mut Coverage) {
        self.everything.ops.iter().for_each(|op| coverage.expect(OPERATIONS, <&str>::from(op)));
        self.everything.types.iter().for_each(|ty| coverage.expect(TYPES, <&str>::from(ty)));
    }
}
