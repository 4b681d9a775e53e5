//! Rewrites of a tree for the shrinker, and its notions of a simpler type and a simpler value.
//!
//! A rewrite may leave a program ill formed; the caller finds out by parsing it.

use super::tidy::{Draft, local_of};
use crate::lang::{Expr, Function, LocalId, Node, Op, Place, Program, Shape, Type, Value};

/// The simplest first. A fault that several types have is then always shown with the same one.
pub(super) const TYPES: [Type; 13] = {
    use Type::*;
    [Bool, U8, I8, U16, I16, U32, I32, U64, I64, U128, I128, F32, F64]
};

pub(super) fn rank(ty: Type) -> u64 {
    TYPES.iter().take_while(|&&simpler| simpler != ty).count() as u64
}

/// The same operation without its check.
pub(super) fn unchecked(op: Op) -> Option<Op> {
    Some(match op {
        Op::Add => Op::WrappingAdd,
        Op::Sub => Op::WrappingSub,
        Op::Mul => Op::WrappingMul,
        Op::Shl => Op::WrappingShl,
        Op::Shr => Op::WrappingShr,
        Op::Neg => Op::WrappingNeg,
        Op::Abs => Op::WrappingAbs,
        Op::Convert => Op::Cast,
        _ => return None,
    })
}

/// The plainest values of a type, in order. Each place means the same in every integer type.
pub(super) fn plain(ty: Type) -> Vec<u128> {
    let floats = [0.0, 1.0, -1.0, 2.0, -0.0, f32::INFINITY, 0.5, 3.0];
    let (top, width) = (1 << (ty.bits() - 1), u128::from(ty.bits()));
    match ty {
        Type::Bool => vec![0, 1],
        Type::F32 => floats.map(|it| it.to_bits().into()).into(),
        Type::F64 => floats.map(|it| f64::from(it).to_bits().into()).into(),
        _ => vec![0, 1, ty.mask(), 2, top, top - 1, 3, width - 1, width],
    }
}

pub(super) fn intricacy(value: Value) -> u64 {
    let plain = plain(value.ty);
    let place = plain.iter().position(|&bits| bits == value.bits);
    let ones = value.bits.count_ones();
    let odd_ones = ones.min(value.ty.bits() - ones + 1);
    place.unwrap_or(plain.len() + odd_ones as usize) as u64
}

/// Values like this one: the plain ones, and then itself with a run of bits cleared or set.
pub(super) fn simpler(value: Value) -> Vec<u128> {
    let width = value.ty.bits();
    let runs = [2, 4, 8].into_iter().filter(|&parts| parts <= width).flat_map(|parts| {
        (0..parts).map(move |part| (u128::MAX >> (128 - width / parts)) << (part * width / parts))
    });
    let mut all = plain(value.ty);
    all.extend(runs.flat_map(|run| [value.bits & !run, value.bits | run]));
    all.retain(|&bits| intricacy(Value::new(value.ty, bits)) < intricacy(value));
    all
}

/// One value that stands for all of its sort: a compiler has rules for zero, one, the ends of the
/// range and the powers of two, and treats most other constants alike.
pub(super) fn sort_of(value: Value) -> u128 {
    let plain = plain(value.ty);
    match plain.iter().position(|&bits| bits == value.bits) {
        Some(..6) => value.bits,
        _ if value.ty.is_float() => {
            value.ty.canonical_nan().filter(|_| value.is_nan()).unwrap_or(plain[7])
        }
        _ if value.bits.is_power_of_two() => 2,
        _ => 3,
    }
}

/// The value of another type that is most like this one.
fn converted(value: Value, to: Type) -> u128 {
    let place = plain(value.ty).into_iter().position(|bits| bits == value.bits);
    match (place.and_then(|place| plain(to).get(place).copied()), value.ty, to) {
        (Some(bits), ..) => bits,
        (_, Type::F64, Type::F32) if value.is_nan() => to.canonical_nan().unwrap_or_default(),
        (_, Type::F64, Type::F32) => (f64::from_bits(value.bits as u64) as f32).to_bits().into(),
        _ => value.bits & to.mask(),
    }
}

/// Puts `to` wherever the program has `from`.
pub(super) fn retype(draft: &mut Draft, from: Type, to: Type) {
    let change = |shape: &mut Shape| match shape {
        Shape::Scalar(ty) | Shape::Array(ty, _) | Shape::Slice(ty) if *ty == from => *ty = to,
        _ => {}
    };
    for (&id, bits) in &mut draft.inputs {
        if draft.functions[0].locals[id].shape == Shape::Scalar(from) {
            *bits = converted(Value::new(from, *bits), to);
        }
    }
    for function in &mut draft.functions {
        change(&mut function.result);
        function.locals.iter_mut().for_each(|local| change(&mut local.shape));
        function.body.visit_mut(&mut |expr| {
            match &mut expr.node {
                Node::Const(bits) if expr.shape == Shape::Scalar(from) => {
                    *bits = converted(Value::new(from, *bits), to);
                }
                // Their type is fixed, whatever became of the others of that type.
                Node::Op(Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros, _)
                | Node::Len(_) => return,
                _ => {}
            }
            change(&mut expr.shape);
        });
    }
}

/// The expression at a place in the order of [`Expr::visit`].
pub(super) fn at(root: &mut Expr, place: usize) -> &mut Expr {
    fn find<'a>(expr: &'a mut Expr, left: &mut usize) -> Option<&'a mut Expr> {
        if *left == 0 {
            return Some(expr);
        }
        *left -= 1;
        expr.children_mut().into_iter().find_map(|child| find(child, left))
    }
    find(root, &mut { place }).expect("the place was counted in this tree")
}

pub(super) fn nothing() -> Expr {
    Expr { shape: Shape::Unit, node: Node::Block(Vec::new(), None) }
}

/// Puts `value` wherever `local` is read, and takes away what writes it.
pub(super) fn substitute(body: &mut Expr, local: LocalId, value: &Expr) {
    body.visit_mut(&mut |expr| {
        if local_of(&mut expr.node).is_some_and(|id| *id == local) {
            *expr = if let Node::Local(_) = expr.node { value.clone() } else { nothing() };
        }
    });
}

/// Takes away empty statements and branches, and blocks that are only a statement of another.
pub(super) fn sweep(body: &mut Expr) {
    body.visit_mut(&mut |expr| match &mut expr.node {
        Node::Block(statements, _) => {
            let flat = std::mem::take(statements).into_iter().flat_map(|it| match it.node {
                Node::Block(inner, None) => inner,
                _ => vec![it],
            });
            *statements = flat.collect();
        }
        Node::If { otherwise, .. } => drop(otherwise.take_if(|it| **it == nothing())),
        _ => {}
    });
}

/// A call as a block in its caller. `None` if the callee has a `return`.
pub(super) fn inlined(
    caller: &mut Function,
    callee: &Function,
    arguments: &[Expr],
) -> Option<Expr> {
    let (first, mut body, mut returns) = (caller.locals.len(), callee.body.clone(), false);
    caller.locals.extend(callee.locals.iter().cloned());
    body.visit_mut(&mut |expr| {
        returns |= matches!(expr.node, Node::Return(_));
        local_of(&mut expr.node).into_iter().for_each(|id| id.0 += first);
    });
    let mut statements = Vec::new();
    for (place, argument) in arguments.iter().enumerate() {
        let local = LocalId(first + place);
        match uses(&body, local) {
            (..2, 0) => substitute(&mut body, local, argument),
            _ => statements
                .push(Expr { shape: Shape::Unit, node: Node::Let(local, argument.clone().into()) }),
        }
    }
    (!returns)
        .then(|| Expr { shape: callee.result, node: Node::Block(statements, Some(body.into())) })
}

/// How often a local is read, and how often assigned to.
pub(super) fn uses(body: &Expr, local: LocalId) -> (usize, usize) {
    let (mut reads, mut writes) = (0, 0);
    body.visit(&mut |expr| match &expr.node {
        Node::Local(id) => reads += usize::from(*id == local),
        Node::Assign { place: Place::Local(id) | Place::Element(id, _), .. } => {
            writes += usize::from(*id == local)
        }
        _ => {}
    });
    (reads, writes)
}

/// Whether every loop starts by stepping a counter that its condition reads. Such a loop tends to
/// end even where it is miscompiled, and one that does not end costs a timeout.
pub(super) fn loops_count(program: &Program) -> bool {
    let is_step = |op: &Op, by: &Expr| {
        matches!(op, Op::Add | Op::Sub | Op::WrappingAdd | Op::WrappingSub)
            && matches!(by.node, Node::Const(1..))
    };
    let counter = |statement: &Expr| match &statement.node {
        Node::Assign { place: Place::Local(id), op: Some(op), value } => {
            is_step(op, value).then_some(*id)
        }
        Node::Assign { place: Place::Local(id), op: None, value } => match &value.node {
            Node::Op(op, of) if of.len() == 2 && of[0].node == Node::Local(*id) => {
                is_step(op, &of[1]).then_some(*id)
            }
            _ => None,
        },
        _ => None,
    };
    let mut all_count = true;
    for function in &program.functions {
        function.body.visit(&mut |expr| {
            if let Node::While { condition, body } = &expr.node {
                let first = body.children().first().and_then(|first| counter(first));
                all_count &= first.is_some_and(|id| uses(condition, id).0 > 0);
            }
        });
    }
    all_count
}
