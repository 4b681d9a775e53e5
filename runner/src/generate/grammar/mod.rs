//! Small grammars whose programs can be counted, and made one by one from their numbers.
//!
//! Each is counted twice: by walking the choices that make its programs, and by a formula that knows
//! nothing of that walk. `docs/search.md` states the grammars and the formulas.

mod chains;
mod control;

use crate::lang::{Expr, Function, Local, LocalId, Node, Op, Program, Shape, Type};
use chains::Chains;
use control::{Control, Dialect};
use strum::{Display, VariantArray};

/// The chains of this size still have numbers that fit 64 bits.
pub const MOST_SIZE: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Grammar {
    /// Operators applied one after another, with boundary constants
    Chains,
    /// Assignments, `if`, `break`, `continue`, and loops nested up to three deep
    Control,
}

/// The programs of a grammar that have one size and one type.
pub struct Family {
    size: usize,
    members: Members,
}

enum Members {
    Chains(Chains),
    Control(Control),
}

impl Grammar {
    /// All that `is_spelled` takes, up to `size`, and words for what it does not take.
    pub fn families(
        self,
        size: usize,
        is_spelled: &dyn Fn(&Program) -> bool,
    ) -> (Vec<Family>, Option<String>) {
        let sizes = 1..=size;
        match self {
            Self::Chains => {
                let (each, unspelled) = Chains::of_each_type(is_spelled);
                let family = |size| {
                    each.iter().map(move |it| Family { size, members: Members::Chains(it.clone()) })
                };
                let words =
                    (unspelled > 0).then(|| format!("chains with any of {unspelled} steps"));
                (sizes.flat_map(family).collect(), words)
            }
            Self::Control => {
                let family = |size, dialect| Family {
                    size,
                    members: Members::Control(Control::new(size, dialect)),
                };
                // Two statements are enough for every kind of statement to appear.
                let spelled = |&dialect: &Dialect| {
                    let sample = family(2, dialect);
                    (0..sample.count()).all(|place| is_spelled(&sample.program(place)))
                };
                match Dialect::all().find(spelled) {
                    Some(dialect) => (sizes.map(|size| family(size, dialect)).collect(), None),
                    None => (Vec::new(), Some("the grammar control".to_owned())),
                }
            }
        }
    }
}

impl Family {
    pub fn size(&self) -> usize {
        self.size
    }

    /// How many programs [`Self::program`] makes.
    pub fn count(&self) -> u64 {
        match &self.members {
            Members::Chains(chains) => chains.count(self.size),
            Members::Control(control) => control.count(),
        }
    }

    /// How many there ought to be.
    pub fn formula(&self) -> u64 {
        match &self.members {
            Members::Chains(chains) => chains.formula(self.size),
            Members::Control(_) => control::formula(self.size),
        }
    }

    pub fn program(&self, number: u64) -> Program {
        match &self.members {
            Members::Chains(chains) => chains.program(self.size, number),
            Members::Control(control) => control.program(number),
        }
    }

    /// The operands that every program of the family runs on.
    pub fn cases(&self) -> Vec<Vec<u128>> {
        match &self.members {
            Members::Chains(chains) => chains.cases(),
            Members::Control(_) => control::cases(),
        }
    }
}

/// What stands in for a wrapping method in a language that has only the operator.
fn as_operator(op: Op) -> Op {
    match op {
        Op::WrappingAdd => Op::Add,
        Op::WrappingMul => Op::Mul,
        Op::WrappingNeg => Op::Neg,
        Op::WrappingShl => Op::Shl,
        Op::WrappingShr => Op::Shr,
        _ => op,
    }
}

/// A program whose locals all have one type. The first `params` are its inputs.
fn program(ty: Type, names: &[&str], params: usize, body: Expr) -> Program {
    let shape = Shape::Scalar(ty);
    let locals = names.iter().map(|&name| Local { name: name.to_owned(), shape }).collect();
    let name = Program::ENTRY_NAME.to_owned();
    Program { functions: vec![Function { name, params, locals, result: shape, body }] }
}

fn local(ty: Type, id: usize) -> Expr {
    Expr { shape: Shape::Scalar(ty), node: Node::Local(LocalId(id)) }
}

fn operation(ty: Type, op: Op, operands: Vec<Expr>) -> Expr {
    Expr { shape: Shape::Scalar(ty), node: Node::Op(op, operands) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fold::Folder;
    use crate::lang::{Scope, parse};
    use std::collections::HashSet;

    fn families(grammar: Grammar, size: usize) -> Vec<Family> {
        grammar.families(size, &|_| true).0
    }

    #[test]
    fn every_size_has_as_many_programs_as_its_formula() {
        for &grammar in Grammar::VARIANTS {
            let all = families(grammar, MOST_SIZE.into());
            all.iter().for_each(|family| assert_eq!(family.count(), family.formula()));
        }
        let total = |grammar, size| families(grammar, size).iter().map(Family::count).sum::<u64>();
        assert_eq!(total(Grammar::Chains, 3), 4 * (64 + 64 * 64 + 64 * 64 * 64));
        // Four assignments, two `if`s and three loops; then a pair of those, or one inside another.
        assert_eq!(total(Grammar::Control, 2), 9 + 9 * 9 + 2 * 9 + 3 * 11);
    }

    #[test]
    fn a_language_with_one_type_and_no_methods_gets_both_grammars() {
        let is_spelled = |program: &Program| {
            let text = program.to_string();
            program.result() == Type::I64 && !text.contains('.')
        };
        let count = |grammar: Grammar| grammar.families(1, &is_spelled).0[0].count();
        // Neither `swap_bytes` and `leading_zeros`, nor `rotate_left` and `min`.
        assert_eq!([Grammar::Chains, Grammar::Control].map(count), [2 + 10 * 5, 9]);
    }

    #[test]
    fn programs_come_once_each_and_end_and_read_back() {
        let mut seen = HashSet::new();
        for family in families(Grammar::Chains, 2).into_iter().chain(families(Grammar::Control, 3))
        {
            for number in 0..family.count() {
                let program = family.program(number);
                let text = program.to_string();
                if number % 37 == 0 {
                    let inputs =
                        Vec::from_iter(program.inputs().map(|(name, ty)| (name.into(), ty)));
                    let parsed =
                        parse(&text, &Scope { inputs: &inputs, ..Scope::default() }).unwrap();
                    for case in family.cases() {
                        let claim = |it| Folder::new(it).within(10_000).claim(&case).unwrap();
                        assert_eq!(claim(&program), claim(&parsed), "{text}");
                    }
                }
                assert!(seen.insert((program.result(), text)), "{program}");
            }
        }
    }
}
