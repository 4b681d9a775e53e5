//! Gives operators another meaning, by rewriting a program to call an expression in their place.

use super::{Expr, Function, FunctionId, Local, LocalId, Node, Op, Place, Program, Shape, Type};
use rustc_hash::FxHashMap;

/// An operator at one choice of types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub op: Op,
    pub operands: Vec<Type>,
    pub result: Type,
}

impl Program {
    /// Wherever `meaning` gives a program for an operator, calls that on the operands instead.
    /// The operators inside those programs keep their own meaning.
    pub fn substitute(&self, mut meaning: impl FnMut(&Use) -> Option<Program>) -> Self {
        let mut functions = self.without_compound_assignments().functions;
        let mut added = Vec::new();
        let mut found: FxHashMap<Use, Option<FunctionId>> = FxHashMap::default();
        for function in &mut functions {
            function.body.visit_mut(&mut |expr| {
                let Node::Op(op, operands) = &mut expr.node else { return };
                let used = Use {
                    op: *op,
                    operands: operands.iter().map(Expr::ty).collect(),
                    result: expr.shape.element(),
                };
                let callee = *found.entry(used).or_insert_with_key(|used| {
                    let first = self.functions.len() + added.len();
                    added.extend(
                        meaning(used)?.functions.into_iter().map(|function| moved(function, first)),
                    );
                    Some(FunctionId(first))
                });
                if let Some(callee) = callee {
                    expr.node = Node::Call(callee, std::mem::take(operands));
                }
            });
        }
        functions.extend(added);
        Self { functions }
    }

    /// The same program, with `a += b` and its kin spelled out through new locals.
    pub fn without_compound_assignments(&self) -> Self {
        let mut program = self.clone();
        for Function { locals, body, .. } in &mut program.functions {
            body.visit_mut(&mut |expr| spell_out(expr, locals));
        }
        program
    }
}

/// A function of a program whose functions now start at `first`.
fn moved(mut function: Function, first: usize) -> Function {
    function.body.visit_mut(&mut |expr| {
        if let Node::Call(callee, _) = &mut expr.node {
            callee.0 += first;
        }
    });
    function
}

fn spell_out(expr: &mut Expr, locals: &mut Vec<Local>) {
    let Node::Assign { place, op: Some(op), value } = &expr.node else { return };
    let (Place::Local(target) | Place::Element(target, _)) = *place;
    let whole = Expr { shape: locals[target.0].shape, node: Node::Local(target) };
    let shape = Shape::Scalar(whole.ty());
    let mut statements = Vec::new();
    let mut hold = |value: &Expr| {
        let local = LocalId(locals.len());
        locals.push(Local { name: format!("held{}", local.0), shape: value.shape });
        statements
            .push(Expr { shape: Shape::Unit, node: Node::Let(local, Box::new(value.clone())) });
        Box::new(Expr { shape: value.shape, node: Node::Local(local) })
    };
    let value = hold(value);
    let (place, old) = match place {
        Place::Local(_) => (place.clone(), whole),
        Place::Element(_, index) => {
            let index = hold(index);
            (
                Place::Element(target, index.clone()),
                Expr { shape, node: Node::Index { base: Box::new(whole), index } },
            )
        }
    };
    let value = Box::new(Expr { shape, node: Node::Op(*op, vec![old, *value]) });
    statements.push(Expr { shape: Shape::Unit, node: Node::Assign { place, op: None, value } });
    expr.node = Node::Block(statements, None);
}

impl Use {
    /// Parses what this operator is to mean. The operands are `a`, `b` and `c`; `T` is the type of
    /// the first, `U` the unsigned type as wide, and `R` the type of the result.
    pub fn parse(&self, text: &str) -> Result<Program, Vec<super::SyntaxError>> {
        let named = |names: [&str; 3], types: &[Type]| {
            names.map(String::from).into_iter().zip(types.iter().copied()).collect::<Vec<_>>()
        };
        let first = self.operands[0];
        let (inputs, aliases) = (
            named(["a", "b", "c"], &self.operands),
            named(["T", "U", "R"], &[first, first.unsigned(), self.result]),
        );
        super::parse(
            text,
            &super::Scope { inputs: &inputs, aliases: &aliases, expected: Some(self.result) },
        )
    }
}
