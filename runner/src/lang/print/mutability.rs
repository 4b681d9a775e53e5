//! Works out where printed source needs `mut`, which the tree does not record.

use crate::lang::{Expr, FunctionId, LocalId, Node, Place, Program, Shape};
use rustc_hash::{FxHashMap, FxHashSet};

type Variable = (FunctionId, LocalId);

#[derive(Default)]
pub struct Mutability {
    /// Locals that are assigned to as a whole.
    pub assigned: FxHashSet<Variable>,
    /// Arrays and slices whose elements are written, directly or through another slice.
    pub written: FxHashSet<Variable>,
}

impl Mutability {
    pub fn of(program: &Program) -> Self {
        let mut found = Self::default();
        let mut pending = Vec::new();
        let mut views: FxHashMap<Variable, Vec<Variable>> = FxHashMap::default();
        for (id, function) in program.functions.iter().enumerate() {
            let id = FunctionId(id);
            let mut flow = |slice: Variable, value: &Expr| {
                if let Shape::Slice(_) = value.shape {
                    let sources = views.entry(slice).or_default();
                    origins(value, &mut |local| sources.push((id, local)));
                }
            };
            function.body.visit(&mut |expr| match &expr.node {
                Node::Let(local, value) => flow((id, *local), value),
                Node::Assign { place: Place::Local(local), value, .. } => {
                    found.assigned.insert((id, *local));
                    flow((id, *local), value);
                }
                Node::Assign { place: Place::Element(local, _), .. } => pending.push((id, *local)),
                Node::Call(callee, arguments) => {
                    for (param, argument) in arguments.iter().enumerate() {
                        flow((*callee, LocalId(param)), argument);
                    }
                }
                _ => {}
            });
        }
        while let Some(variable) = pending.pop() {
            found.written.insert(variable);
            pending.extend(views.remove(&variable).unwrap_or_default());
        }
        found
    }
}

/// Names each local whose elements `view` may refer to.
fn origins(view: &Expr, found: &mut impl FnMut(LocalId)) {
    match (&view.node, view.shape) {
        (Node::Local(local), _) => found(*local),
        (Node::Slice { base: inner, .. } | Node::Block(_, Some(inner)), Shape::Slice(_)) => {
            origins(inner, found);
        }
        (Node::If { then, otherwise: Some(otherwise), .. }, Shape::Slice(_)) => {
            origins(then, found);
            origins(otherwise, found);
        }
        _ => {}
    }
}
