//! Walks over the tree, for those who inspect or rewrite programs.

use super::{Expr, Node, Place, Program, Shape};
use smallvec::SmallVec;

/// Lists a node's children, through shared or unique references alike.
macro_rules! children {
    ($node:expr, $($mutable:tt)?) => {{
        let mut all = SmallVec::new();
        match $node {
            Node::Const(_) | Node::Local(_) | Node::Break | Node::Continue | Node::Return(None) => {}
            Node::Op(_, list) | Node::Call(_, list) | Node::Array(list) => all.extend(list),
            Node::Let(_, only)
            | Node::Return(Some(only))
            | Node::Repeat(only)
            | Node::Len(only)
            | Node::Assign { place: Place::Local(_), value: only, .. } => {
                all.push(&$($mutable)? **only)
            }
            Node::And(first, second)
            | Node::Or(first, second)
            | Node::While { condition: first, body: second }
            | Node::Index { base: first, index: second }
            | Node::Assign { place: Place::Element(_, second), value: first, .. } => {
                all.extend([&$($mutable)? **first, &$($mutable)? **second])
            }
            Node::Block(statements, tail) => {
                all.extend(statements);
                all.extend(tail.into_iter().map(|tail| &$($mutable)? **tail));
            }
            Node::If { condition, then, otherwise } => {
                let branches = [condition, then].into_iter().chain(otherwise);
                all.extend(branches.map(|child| &$($mutable)? **child));
            }
            Node::Slice { base, from, to } => {
                let parts = [base].into_iter().chain(from).chain(to);
                all.extend(parts.map(|child| &$($mutable)? **child));
            }
        }
        all
    }};
}

impl Program {
    /// A measure of how much code the expression is, the functions that it declares aside: its
    /// nodes, and more for the stack that its arrays take.
    pub fn weight(&self) -> u64 {
        let mut weight = 0;
        self.entry().body.visit(&mut |expr| {
            weight +=
                1 + if let Shape::Array(_, len) = expr.shape { u64::from(len) / 256 } else { 0 };
        });
        weight
    }
}

impl Expr {
    /// The expressions directly inside this one, in the order of their evaluation.
    pub fn children(&self) -> SmallVec<[&Self; 4]> {
        children!(&self.node,)
    }

    pub fn children_mut(&mut self) -> SmallVec<[&mut Self; 4]> {
        children!(&mut self.node, mut)
    }

    /// Shows `see` every expression in this one, parents before their children.
    pub fn visit<'a>(&'a self, see: &mut impl FnMut(&'a Self)) {
        see(self);
        for child in self.children() {
            child.visit(see);
        }
    }

    /// Lets `rewrite` change every expression in this one, children before their parents.
    pub fn visit_mut(&mut self, rewrite: &mut impl FnMut(&mut Self)) {
        for child in self.children_mut() {
            child.visit_mut(rewrite);
        }
        rewrite(self);
    }
}
