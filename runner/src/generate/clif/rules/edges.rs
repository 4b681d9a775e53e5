//! The numbers that a rule's conditions compare with: where it starts or ceases to apply.

use super::hints::{Number, number};
use crate::clif::rules::{Catalogue, Rule};
use crate::generate::clif::evaluate::ones;
use cranelift_codegen::ir::Type;
use cranelift_isle::ast::{Expr, IfLet};
use rustc_hash::FxHashMap;

/// What is known so far of a rule's variables.
#[derive(Clone, Default)]
pub struct Bindings<'a> {
    pub types: Vec<(&'a str, Type)>,
    pub numbers: Vec<(String, u128)>,
}

pub fn find<T: Copy>(known: &[(impl AsRef<str>, T)], name: &str) -> Option<T> {
    known.iter().find(|(own, _)| own.as_ref() == name).map(|&(_, it)| it)
}

/// A rule's conditions.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    pub clauses: &'a [IfLet],
    pub literals: &'a Literals,
}

/// For each helper, the numbers that its rules match.
pub type Literals = FxHashMap<&'static str, Vec<u128>>;

pub fn literals(catalogue: &'static Catalogue) -> Literals {
    let mut all = Literals::default();
    for (term, patterns) in catalogue.rules.iter().map(Rule::head) {
        for number in patterns.iter().filter_map(|pattern| number(pattern).exact) {
            all.entry(term).or_default().push(number as u128);
        }
    }
    all
}

/// One pass over a rule's conditions.
struct Pass<'a> {
    known: Bindings<'a>,
    literals: &'a Literals,
    edges: Vec<u128>,
}

impl<'a> Conditions<'a> {
    /// The value of each part that can be worked out yet, and what would make the others meet those.
    pub fn edges(self, known: &Bindings<'a>) -> Vec<u128> {
        let mut pass = Pass { known: known.clone(), literals: self.literals, edges: Vec::new() };
        for IfLet { pattern, expr, .. } in self.clauses {
            let Number { exact, name, .. } = number(pattern);
            let value = pass.number(expr);
            pass.known.numbers.extend(name.zip(value));
            exact.iter().for_each(|&exact| pass.solve(expr, exact as u128));
        }
        pass.edges
    }
}

/// As `sub` of `u64_wrapping_sub`.
fn operation(term: &str) -> &str {
    term.rsplit('_').next().unwrap_or(term)
}

impl Pass<'_> {
    /// Notes what the one unknown in a sum or a difference has to be, for it to give `wanted`.
    fn solve(&mut self, expression: &Expr, wanted: u128) {
        let Expr::Term { sym, args, .. } = expression else { return self.edges.push(wanted) };
        let [left, right] = &args[..] else { return };
        let before = self.edges.len();
        let sides = (self.number(left), self.number(right));
        self.edges.truncate(before);
        match (operation(&sym.0), sides) {
            ("add", (Some(a), None)) => self.solve(right, wanted.wrapping_sub(a)),
            ("add", (None, Some(b))) => self.solve(left, wanted.wrapping_sub(b)),
            ("sub", (Some(a), None)) => self.solve(right, a.wrapping_sub(wanted)),
            ("sub", (None, Some(b))) => self.solve(left, wanted.wrapping_add(b)),
            ("and", (None, Some(_))) => self.solve(left, wanted),
            ("rem", (None, Some(b))) => [1, 2, 3]
                .iter()
                .for_each(|&times| self.solve(left, b.wrapping_mul(times).wrapping_add(wanted))),
            _ => {}
        }
    }

    fn ty(&self, expression: &Expr) -> Option<Type> {
        match expression {
            Expr::Var { name, .. } => find(&self.known.types, &name.0),
            Expr::Term { sym, args, .. } => match (&*sym.0, self.ty(args.first()?)?) {
                ("lane_type", ty) => Some(ty.lane_type()),
                ("ty_half_width", ty) => ty.half_width(),
                _ => None,
            },
            _ => None,
        }
    }

    fn number(&mut self, expression: &Expr) -> Option<u128> {
        let number = match expression {
            Expr::ConstInt { val, .. } => *val as u128,
            Expr::Var { name, .. } => find(&self.known.numbers, &name.0)?,
            Expr::Let { defs, body, .. } => {
                defs.iter().for_each(|it| _ = self.number(&it.val));
                return self.number(body);
            }
            Expr::Term { sym, args, .. }
                if let Some(ty) = args.first().and_then(|it| self.ty(it)) =>
            {
                match &*sym.0 {
                    "ty_bits" | "ty_bits_u64" => ty.bits().into(),
                    "ty_shift_mask" => (ty.lane_bits() - 1).into(),
                    "ty_mask" | "ty_umax" => ones(ty.bits()),
                    "ty_smin" => 1 << (ty.bits() - 1),
                    "ty_smax" => ones(ty.bits() - 1),
                    _ => return None,
                }
            }
            Expr::Term { sym, args, .. } => {
                let operands = Vec::from_iter(args.iter().map(|it| self.number(it)));
                match (operation(&sym.0), &operands[..]) {
                    ("add", &[Some(a), Some(b)]) => a.wrapping_add(b),
                    ("sub", &[Some(a), Some(b)]) => a.wrapping_sub(b),
                    ("and", &[Some(a), Some(b)]) => a & b,
                    ("not", &[Some(a)]) => !a,
                    ("neg", &[Some(a)]) => a.wrapping_neg(),
                    ("eq" | "ne" | "lt" | "gt", &[Some(bound), None] | &[None, Some(bound)]) => {
                        self.solve(&args[usize::from(operands[0].is_some())], bound);
                        return None;
                    }
                    (_, [None]) => {
                        let matched = self.literals.get(&*sym.0).into_iter().flatten();
                        matched.for_each(|&literal| self.solve(&args[0], literal));
                        return None;
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        self.edges.push(number);
        Some(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use cranelift_codegen::ir::types::{I8, I32};
    use cranelift_isle::{ast::Def, lexer::Lexer, parser::parse};

    fn edges(condition: &str) -> Vec<u128> {
        let text = format!("(rule (f k) {condition} k)");
        let [Def::Rule(rule)] = &parse(Lexer::new(0, &text).unwrap()).unwrap()[..] else {
            panic!()
        };
        let known = Bindings { types: vec![("a", I32), ("b", I8)], numbers: Vec::new() };
        let literals = &Literals::from_iter([("helper", vec![5])]);
        Conditions { clauses: &rule.iflets, literals }.edges(&known)
    }

    #[test]
    fn a_bound_is_worked_out_from_the_types_and_solved_for_the_constant() {
        assert!(edges("(if-let true (u64_lt k (u64_sub (ty_bits a) (ty_bits b))))").contains(&24));
        assert!(edges("(if-let true (u64_eq (u64_add k 3) (ty_bits a)))").contains(&29));
        assert!(edges("(if (helper (u64_sub (ty_bits b) k)))").contains(&3));
    }
}
