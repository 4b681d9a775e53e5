//! The candidates for a smaller expression, the boldest first.
//!
//! What is cut away is replaced by an input with the value that the folder saw there, so the code
//! that is left still gets the operands that made it fail, and still cannot see them. Each
//! candidate is printed and parsed, which is what a finding's file will go through.

use super::edits::{self, at, nothing};
use super::tidy::Draft;
use super::{Expressions, Specimen};
use crate::fold::{Folder, MAX_STEPS};
use crate::lang::{self, Expr, LocalId, Node, Program, Scope, Shape, Type, Value, operands};
use crate::search::{Language, Size};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::sync::Arc;

/// Finding the value at every place takes a run for each, so longer programs are cut down first.
const ISOLATED_UP_TO: u64 = 120;

/// Where the first evaluation's values were not the failing ones, so many boundary cases may be.
const OTHER_CASES: usize = 7;

/// A function, and a place in it in the order of [`Expr::visit`].
#[derive(Clone, Copy)]
struct Spot(usize, usize);

enum Edit {
    /// Only the operations at a place of the entry, down to a depth.
    Isolate(usize, usize),
    /// The callee of the call at a place of the entry becomes the entry.
    Enter(usize),
    Delete(Spot, Range<usize>),
    /// The expression at a later place, which is inside this one, in its stead.
    Hoist(Spot, usize),
    /// The entry ends at this place, with the value there.
    Finish(usize),
    Input(usize),
    Constant(Spot, u128),
    InlineLet(Spot),
    InlineCall(Spot),
    DropParameter(usize, usize),
    Unchecked(Spot),
    Retype(Type, Type),
    Operand(usize, u128),
    OneFlagList(usize),
    DropFlag(usize),
}

struct Shrinking<'a> {
    language: &'a Expressions,
    specimen: Specimen,
    size: Size,
    /// A candidate may take this many steps, so that one that never ends is soon given up.
    steps: usize,
    sees_made_nan: bool,
    loops_count: bool,
    values: FxHashMap<usize, Option<Value>>,
    tried: FxHashSet<(Program, Vec<u128>)>,
}

pub(super) fn candidates(
    language: &Expressions,
    specimen: Specimen,
) -> impl Iterator<Item = Specimen> {
    let budgets = [1 << 12, 1 << 16, 1 << 20, MAX_STEPS].into_iter();
    let (steps, sees_made_nan) = budgets
        .filter_map(|steps| Some((steps, language.ends(&specimen, steps)?)))
        .next()
        .unwrap_or_default();
    let size = language.size(&specimen);
    let edits = edits(&specimen, size);
    let loops_count = edits::loops_count(&specimen.program);
    let (values, tried) = Default::default();
    let mut shrinking = Shrinking {
        language,
        specimen,
        size,
        steps: 4 * steps,
        sees_made_nan,
        loops_count,
        values,
        tried,
    };
    edits.into_iter().filter_map(move |edit| shrinking.candidate(&edit))
}

/// Every expression with the number of those in it, itself included, in the order of their places.
fn places(root: &Expr) -> Vec<(&Expr, usize)> {
    fn add<'a>(expr: &'a Expr, all: &mut Vec<(&'a Expr, usize)>) {
        let place = all.len();
        all.push((expr, 0));
        expr.children().into_iter().for_each(|child| add(child, all));
        all[place].1 = all.len() - place;
    }
    let mut all = Vec::new();
    add(root, &mut all);
    all
}

fn edits(specimen: &Specimen, size: Size) -> Vec<Edit> {
    // Each cut with the number of expressions that it takes away.
    let (mut isolations, mut cuts, mut touches) = (Vec::new(), Vec::new(), Vec::new());
    let mut types = Vec::new();
    for (owner, function) in specimen.program.functions.iter().enumerate() {
        let all = places(&function.body);
        let children = |place: usize| {
            let next = |&child: &usize| all.get(child).map(|it| child + it.1);
            let end = place + all[place].1;
            Vec::from_iter(std::iter::successors(Some(place + 1), next).take_while(|&it| it < end))
        };
        for (place, &(expr, weight)) in all.iter().enumerate() {
            let (spot, inside) = (Spot(owner, place), children(place));
            let near = inside.iter().flat_map(|&child| [vec![child], children(child)].concat());
            let alike = near.filter(|&inner| all[inner].0.shape == expr.shape);
            cuts.extend(alike.map(|inner| (weight - all[inner].1, Edit::Hoist(spot, inner))));
            match &expr.node {
                Node::Block(statements, _) => {
                    let count = statements.len();
                    let lengths = std::iter::successors(Some(count), |&it| {
                        (it > 1).then_some(it.div_ceil(2))
                    });
                    for length in lengths.filter(|&length| length > 0) {
                        for run in (0..count).step_by(length).map(|at| at..count.min(at + length)) {
                            let gain = inside[run.clone()].iter().map(|&it| all[it].1).sum();
                            cuts.push((gain, Edit::Delete(spot, run)));
                        }
                    }
                }
                Node::Let(..) => cuts.push((2, Edit::InlineLet(spot))),
                Node::Call(..) => {
                    cuts.push((2, Edit::InlineCall(spot)));
                    cuts.extend((owner == 0).then_some((all.len(), Edit::Enter(place))));
                }
                Node::Op(op, _) => {
                    touches.extend(edits::unchecked(*op).map(|_| Edit::Unchecked(spot)));
                    if owner == 0 && size.instructions <= ISOLATED_UP_TO {
                        isolations.extend([1, 2, 3].map(|depth| (depth, place)));
                    }
                }
                _ => {}
            }
            let Shape::Scalar(ty) = expr.shape else { continue };
            types.push(ty);
            if owner == 0 {
                cuts.push((weight - 1, Edit::Input(place)));
                cuts.extend(
                    (weight > 1)
                        .then_some((all.len().saturating_sub(place + weight), Edit::Finish(place))),
                );
            }
            match expr.node {
                Node::Const(bits) => {
                    let simpler = edits::simpler(Value::new(ty, bits));
                    touches.extend(simpler.into_iter().map(|bits| Edit::Constant(spot, bits)));
                }
                Node::Local(_) if owner == 0 => {}
                _ => cuts.extend(
                    edits::plain(ty)[..2].iter().map(|&it| (weight / 2, Edit::Constant(spot, it))),
                ),
            }
        }
        cuts.extend(
            (0..function.params)
                .filter(|_| owner > 0)
                .map(|it| (2, Edit::DropParameter(owner, it))),
        );
    }
    isolations.sort_unstable();
    cuts.sort_by_key(|&(gain, _)| std::cmp::Reverse(gain));
    types.sort_unstable();
    types.dedup();

    let mut all: Vec<_> =
        isolations.into_iter().map(|(depth, place)| Edit::Isolate(place, depth)).collect();
    all.extend(cuts.into_iter().map(|(_, edit)| edit));
    all.extend((0..specimen.flags.len()).map(Edit::OneFlagList));
    all.extend((0..specimen.flags[0].len()).map(Edit::DropFlag));
    for from in types {
        let simpler = edits::TYPES.into_iter().take_while(|&to| to != from);
        let kin = simpler.filter(|to| to.is_float() == from.is_float() && *to != Type::Bool);
        all.extend(kin.map(|to| Edit::Retype(from, to)));
    }
    all.extend(touches);
    for (place, ((_, ty), &bits)) in specimen.program.inputs().zip(&specimen.cases[0]).enumerate() {
        all.extend(
            edits::simpler(Value::new(ty, bits)).into_iter().map(|it| Edit::Operand(place, it)),
        );
    }
    all
}

impl Shrinking<'_> {
    /// What the scalar at a place of the entry is when it is first evaluated.
    fn value(&mut self, place: usize) -> Option<Value> {
        let Self { specimen, steps, values, .. } = self;
        *values.entry(place).or_insert_with(|| {
            let mut program = Program::clone(&specimen.program);
            let entry = &mut program.functions[0];
            let expr = at(&mut entry.body, place);
            let Shape::Scalar(_) = expr.shape else { return None };
            entry.result = expr.shape;
            expr.node = Node::Return(Some(expr.clone().into()));
            Folder::new(&program).within(*steps).evaluate(&specimen.cases[0]).ok()?.ok()
        })
    }

    fn input_for(&mut self, draft: &mut Draft, place: usize, ty: Type) -> Expr {
        draft.input(self.value(place).unwrap_or(Value::new(ty, 1)))
    }

    /// The operations of `expr` down to `depth`, over inputs. Equal parts share one.
    fn isolated<'e>(
        &mut self,
        draft: &mut Draft,
        (expr, place): (&'e Expr, usize),
        depth: usize,
        cut: &mut Vec<(&'e Expr, Expr)>,
    ) -> Expr {
        match &expr.node {
            Node::Const(_) => expr.clone(),
            Node::Op(op, operands) if depth > 0 => {
                let (mut next, mut kept) = (place + 1, Vec::new());
                for operand in operands {
                    kept.push(self.isolated(draft, (operand, next), depth - 1, cut));
                    operand.visit(&mut |_| next += 1);
                }
                Expr { shape: expr.shape, node: Node::Op(*op, kept) }
            }
            _ => cut.iter().find(|it| it.0 == expr).map(|it| it.1.clone()).unwrap_or_else(|| {
                let input = self.input_for(draft, place, expr.ty());
                cut.push((expr, input.clone()));
                input
            }),
        }
    }

    /// Gives the reads of locals whose `let` is gone an input, or in a helper a constant.
    fn adopt_orphans(&mut self, draft: &mut Draft, owner: usize) {
        let mut declared = FxHashSet::default();
        draft.functions[owner].body.visit(&mut |expr| {
            if let Node::Let(id, _) = expr.node {
                declared.insert(id);
            }
        });
        let program = self.specimen.program.clone();
        for (place, (expr, _)) in places(&program.functions[owner].body).into_iter().enumerate() {
            let Node::Let(id, value) = &expr.node else { continue };
            let Shape::Scalar(ty) = value.shape else { continue };
            if !declared.contains(id) && edits::uses(&draft.functions[owner].body, *id) != (0, 0) {
                let stand_in = match owner {
                    0 => self.input_for(draft, place + 1, ty),
                    _ => Expr::constant(Value::new(ty, edits::plain(ty)[1])),
                };
                edits::substitute(&mut draft.functions[owner].body, *id, &stand_in);
            }
        }
    }

    fn apply(&mut self, edit: &Edit, draft: &mut Draft) -> Option<()> {
        let program = self.specimen.program.clone();
        let original = |Spot(owner, place)| places(&program.functions[owner].body)[place].0;
        fn spot(draft: &mut Draft, Spot(owner, place): Spot) -> &mut Expr {
            at(&mut draft.functions[owner].body, place)
        }
        match *edit {
            Edit::Isolate(place, depth) => {
                let expr = (original(Spot(0, place)), place);
                draft.functions[0].body = self.isolated(draft, expr, depth, &mut Vec::new());
            }
            Edit::Enter(place) => {
                let Node::Call(callee, arguments) = &original(Spot(0, place)).node else {
                    return None;
                };
                let (mut next, callee) = (place + 1, &program.functions[callee.0]);
                let Shape::Scalar(_) = callee.result else { return None };
                (draft.functions[0], draft.inputs) = (callee.clone(), Default::default());
                for (id, argument) in arguments.iter().enumerate() {
                    let Shape::Scalar(ty) = argument.shape else { return None };
                    // An input cannot be assigned to, so the parameter becomes a copy of one.
                    let input = self.input_for(draft, next, ty);
                    let body = &mut draft.functions[0].body;
                    match edits::uses(body, LocalId(id)) {
                        (_, 0) => edits::substitute(body, LocalId(id), &input),
                        _ => {
                            let copy = Expr {
                                shape: Shape::Unit,
                                node: Node::Let(LocalId(id), input.into()),
                            };
                            body.node = Node::Block(vec![copy], Some(body.clone().into()));
                        }
                    }
                    argument.visit(&mut |_| next += 1);
                }
            }
            Edit::Delete(at, ref run) => {
                let Node::Block(statements, _) = &mut spot(draft, at).node else { return None };
                statements.drain(run.clone());
                self.adopt_orphans(draft, at.0);
            }
            Edit::Hoist(at, inner) => {
                *spot(draft, at) = original(Spot(at.0, inner)).clone();
                self.adopt_orphans(draft, at.0);
            }
            Edit::Finish(place) => {
                let value = original(Spot(0, place));
                let mut before = Vec::new();
                if let Node::Block(statements, _) = &program.entry().body.node {
                    let mut end = 1;
                    let ends_before = |statement: &&Expr| {
                        statement.visit(&mut |_| end += 1);
                        end <= place
                    };
                    before.extend(statements.iter().take_while(ends_before).cloned());
                }
                let node = Node::Block(before, Some(value.clone().into()));
                draft.functions[0].body = Expr { shape: value.shape, node };
                self.adopt_orphans(draft, 0);
            }
            Edit::Input(place) => {
                let input = self.input_for(draft, place, original(Spot(0, place)).ty());
                *spot(draft, Spot(0, place)) = input;
            }
            Edit::Constant(at, bits) => spot(draft, at).node = Node::Const(bits),
            Edit::InlineLet(at) => {
                let Node::Let(id, value) = std::mem::replace(spot(draft, at), nothing()).node
                else {
                    return None;
                };
                edits::substitute(&mut draft.functions[at.0].body, id, &value);
            }
            Edit::InlineCall(at) => {
                let Node::Call(callee, arguments) = &original(at).node else { return None };
                let block = edits::inlined(
                    &mut draft.functions[at.0],
                    &program.functions[callee.0],
                    arguments,
                )?;
                *spot(draft, at) = block;
            }
            Edit::DropParameter(owner, place) => {
                let function = &mut draft.functions[owner];
                (edits::uses(&function.body, LocalId(place)) == (0, 0)).then_some(())?;
                function.locals.remove(place);
                function.params -= 1;
                function.body.visit_mut(&mut |expr| {
                    let later = super::tidy::local_of(&mut expr.node).filter(|id| id.0 > place);
                    later.into_iter().for_each(|id| id.0 -= 1);
                });
                for function in &mut draft.functions {
                    function.body.visit_mut(&mut |expr| match &mut expr.node {
                        Node::Call(callee, arguments) if callee.0 == owner => {
                            drop(arguments.remove(place))
                        }
                        _ => {}
                    });
                }
            }
            Edit::Unchecked(at) => {
                let Node::Op(op, _) = &mut spot(draft, at).node else { return None };
                *op = edits::unchecked(*op)?;
            }
            Edit::Retype(from, to) => edits::retype(draft, from, to),
            Edit::Operand(place, bits) => drop(draft.inputs.insert(place, bits)),
            Edit::OneFlagList(_) | Edit::DropFlag(_) => {}
        }
        Some(())
    }

    fn candidate(&mut self, edit: &Edit) -> Option<Specimen> {
        let (language, mut flags) = (self.language, self.specimen.flags.clone());
        match *edit {
            Edit::OneFlagList(place) => flags = vec![flags.swap_remove(place)],
            Edit::DropFlag(place) => flags.iter_mut().for_each(|list| drop(list.remove(place))),
            _ => {}
        }
        let mut draft = Draft::of(&self.specimen);
        self.apply(edit, &mut draft)?;
        draft.functions.iter_mut().for_each(|function| edits::sweep(&mut function.body));
        draft.functions[0].result = draft.functions[0].body.shape;
        let (program, operands) = draft.tidy(language.fewest_inputs());
        let is_new =
            flags != self.specimen.flags || self.tried.insert((program.clone(), operands.clone()));
        let mut candidate = Specimen { program: Arc::new(program), cases: vec![operands], flags };
        let inputs = candidate.inputs();
        let fits = is_new && inputs.len() >= language.fewest_inputs();
        (fits && language.size(&candidate).instructions <= self.size.instructions).then_some(())?;

        let scope = Scope { inputs: &inputs, aliases: &[], expected: None };
        candidate.program = lang::parse(&candidate.program.to_string(), &scope).ok()?.into();
        (language.size(&candidate) < self.size).then_some(())?;
        (self.loops_count <= edits::loops_count(&candidate.program)).then_some(())?;
        if matches!(edit, Edit::Retype(..)) && !inputs.is_empty() {
            candidate.cases.extend((1..=OTHER_CASES).map(|case| {
                let edge = |(place, &(_, ty)): (usize, &(_, Type))| {
                    operands::edges(ty)[case * (2 * place + 3) % operands::edges(ty).len()]
                };
                inputs.iter().enumerate().map(edge).collect()
            }));
        }
        let sees_made_nan = language.ends(&candidate, self.steps)?;
        (sees_made_nan <= self.sees_made_nan && language.is_spelled(&candidate.program))
            .then_some(candidate)
    }
}
