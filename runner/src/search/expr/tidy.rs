//! A program in the middle of an edit, and the way back to a well-formed one.

use super::Specimen;
use crate::lang::{Expr, Function, FunctionId, Local, LocalId, Node, Place, Program, Shape, Value};
use std::collections::BTreeMap;

pub(super) struct Draft {
    pub functions: Vec<Function>,
    /// The entry's locals that are inputs, wherever they stand, with their operands.
    pub inputs: BTreeMap<usize, u128>,
}

/// The local that a node declares, reads or writes.
pub(super) fn local_of(node: &mut Node) -> Option<&mut LocalId> {
    match node {
        Node::Local(id)
        | Node::Let(id, _)
        | Node::Assign { place: Place::Local(id) | Place::Element(id, _), .. } => Some(id),
        _ => None,
    }
}

impl Draft {
    /// With the operands of the specimen's first case.
    pub fn of(specimen: &Specimen) -> Self {
        let inputs = specimen.cases[0].iter().copied().enumerate().collect();
        Self { functions: specimen.program.functions.clone(), inputs }
    }

    /// Adds an input, and gives the expression that reads it.
    pub fn input(&mut self, value: Value) -> Expr {
        let (locals, shape) = (&mut self.functions[0].locals, Shape::Scalar(value.ty));
        self.inputs.insert(locals.len(), value.bits);
        locals.push(Local { name: String::new(), shape });
        Expr { shape, node: Node::Local(LocalId(locals.len() - 1)) }
    }

    /// Drops the functions, locals and inputs that nothing mentions, but keeps `fewest_inputs`, and
    /// names the rest in the order of their appearance. Gives the operands too.
    pub fn tidy(mut self, fewest_inputs: usize) -> (Program, Vec<u128>) {
        let (mut order, mut functions, mut operands) = (vec![0], Vec::new(), Vec::new());
        while let Some(&old) = order.get(functions.len()) {
            let is_entry = functions.is_empty();
            let mut function = self.functions[old].clone();
            let mut kept: Vec<_> = (0..if is_entry { 0 } else { function.params }).collect();
            let mut is_kept: Vec<_> =
                (0..function.locals.len()).map(|id| id < kept.len()).collect();
            function.body.visit_mut(&mut |expr| {
                if let Node::Call(callee, _) = &mut expr.node {
                    order.extend((!order.contains(&callee.0)).then_some(callee.0));
                    *callee = FunctionId(order.iter().take_while(|&&it| it != callee.0).count());
                } else if let Some(&mut LocalId(id)) = local_of(&mut expr.node) {
                    kept.extend((!std::mem::replace(&mut is_kept[id], true)).then_some(id));
                }
            });
            if is_entry {
                let (mut inputs, others): (Vec<_>, Vec<_>) =
                    kept.iter().partition(|id| self.inputs.contains_key(id));
                let spare = self.inputs.keys().filter(|&&id| !is_kept[id]);
                inputs.extend(spare.take(fewest_inputs.saturating_sub(inputs.len())));
                operands = inputs.iter().filter_map(|id| self.inputs.remove(id)).collect();
                function.params = inputs.len();
                kept = [inputs, others].concat();
            }
            let mut places = vec![0; function.locals.len()];
            kept.iter().enumerate().for_each(|(place, &id)| places[id] = place);
            function.body.visit_mut(&mut |expr| {
                local_of(&mut expr.node).into_iter().for_each(|id| id.0 = places[id.0]);
            });
            let local = |(place, &id): (usize, &usize)| {
                let letter = ('a'..='z').nth(place).filter(|_| is_entry && place < function.params);
                let name = letter.map_or_else(|| format!("v{place}"), String::from);
                Local { name, shape: function.locals[id].shape }
            };
            function.locals = kept.iter().enumerate().map(local).collect();
            function.name =
                if is_entry { Program::ENTRY_NAME.into() } else { format!("f{}", functions.len()) };
            functions.push(function);
        }
        (Program { functions }, operands)
    }
}
