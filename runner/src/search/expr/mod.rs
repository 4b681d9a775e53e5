//! The expression language, as the searches see it.

mod edits;
mod enumeration;
mod random;
mod smaller;
mod tidy;

pub(super) use enumeration::Enumeration;
pub(super) use random::Random;

use super::{Coverage, Language, Size, Writeup};
use crate::engine::source::write::spells;
use crate::fold::Folder;
use crate::lang::{Expr, Node, Place, Program, Shape, Type, Value};
use crate::load::compiler::{Compiler, Meaning};
use crate::load::{Body, Cases, ExprTest, Set, Test};
use crate::matrix::Settings;
use crate::model::{Arm, Case, Example, Flag, Result, TestInfo};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

pub(super) struct Expressions {
    compilers: Vec<Arc<Compiler>>,
    arms: Vec<Arm>,
}

#[derive(Clone)]
pub(super) struct Specimen {
    program: Arc<Program>,
    /// The operands of each.
    cases: Vec<Vec<u128>>,
    /// As [`ExprTest::flags`].
    flags: Vec<Vec<Flag>>,
}

impl Specimen {
    fn new(program: Program, cases: Vec<Vec<u128>>) -> Self {
        Self { program: program.into(), cases, flags: vec![Vec::new()] }
    }

    fn inputs(&self) -> Vec<(String, Type)> {
        self.program.inputs().map(|(name, ty)| (name.to_owned(), ty)).collect()
    }
}

impl Expressions {
    pub fn new(settings: &Settings) -> Self {
        Self { compilers: settings.compilers.files.clone(), arms: settings.selection.arms.clone() }
    }

    /// With fewer, none of the chosen arms would run a program.
    fn fewest_inputs(&self) -> usize {
        (0..2).find(|&inputs| self.arms.iter().any(|arm| arm.applies_to(inputs))).unwrap_or(2)
    }

    fn is_spelled(&self, program: &Program) -> bool {
        self.compilers.iter().all(|compiler| spells(compiler, program).is_ok())
    }

    /// `None` unless every case ends within `steps`, by our rules and by each compiler's. Else
    /// whether one of them sees the bits of a NaN that arithmetic made.
    fn ends(&self, specimen: &Specimen, steps: usize) -> Option<bool> {
        let theirs = self.compilers.iter().filter_map(|it| match it.meaning(&specimen.program) {
            Meaning::Own(program) => Some(Arc::new(program)),
            Meaning::Ours | Meaning::Unclaimed => None,
        });
        let mut sees_made_nan = false;
        for program in theirs.chain([specimen.program.clone()]) {
            let mut folder = Folder::new(&program).within(steps);
            for case in &specimen.cases {
                sees_made_nan |= folder.claim(case).ok()?.sees_made_nan;
            }
        }
        Some(sees_made_nan)
    }
}

impl Language for Expressions {
    type Subject = Specimen;

    const EXTENSION: &'static str = "yaml";

    fn set(&self, name: &str, specimens: &[Specimen]) -> Result<Set> {
        let test = |(place, specimen): (usize, &Specimen)| {
            let Specimen { program, cases, flags } = specimen.clone();
            let info = TestInfo {
                set: name.to_owned(),
                name: format!("program_{place}"),
                location: None,
                code: program.to_string(),
                inputs: specimen.inputs(),
                format: program.result().into(),
                cases: Some(cases.len() as u64),
                known: Vec::new(),
            };
            let types = program.inputs().map(|(_, ty)| ty).collect();
            let cases = Cases::listed(types, cases.into_iter().map(|case| (case, None)).collect());
            Test {
                info: info.into(),
                body: Body::Expr(Arc::new(ExprTest { program, cases, flags })),
            }
        };
        let tests = specimens.par_iter().with_min_len(64).enumerate().map(test).collect();
        Ok(Set { name: name.to_owned(), path: None, about: String::new(), tests })
    }

    fn adopt(&self, test: &Test, example: &Example) -> Option<Specimen> {
        let (Body::Expr(body), Case::Operands(operands)) = (&test.body, &example.case) else {
            return None;
        };
        let cases = vec![operands.clone()];
        Some(Specimen { program: body.program.clone(), cases, flags: body.flags.clone() })
    }

    fn focus(&self, specimen: &Specimen, example: &Example) -> Specimen {
        Specimen { cases: vec![specimen.cases[example.index as usize].clone()], ..specimen.clone() }
    }

    fn smaller(&self, specimen: Specimen) -> Box<dyn Iterator<Item = Specimen> + '_> {
        Box::new(smaller::candidates(self, specimen))
    }

    /// After its length, a program is the smaller the more general it is: an input that is read
    /// once says less about a fault than a constant or a shared operand does.
    fn size(&self, specimen: &Specimen) -> Size {
        let (mut instructions, mut nodes, mut particular, mut types, mut values) = (0, 0, 0, 0, 0);
        for function in &specimen.program.functions {
            let mut read = vec![false; function.locals.len()];
            function.body.visit(&mut |expr| {
                nodes += 1;
                match expr.node {
                    Node::Const(bits) => {
                        particular += 1;
                        values += edits::intricacy(Value::new(expr.ty(), bits));
                    }
                    Node::Local(id) => {
                        particular += u64::from(std::mem::replace(&mut read[id.0], true))
                    }
                    Node::Block(..) => {}
                    Node::Op(op, _) => {
                        instructions += 1;
                        types += u64::from(edits::unchecked(op).is_some());
                    }
                    _ => instructions += 1,
                }
                if expr.shape != Shape::Unit {
                    types += edits::rank(expr.ty());
                }
            });
            nodes += function.params as u64;
        }
        let operands = specimen.program.inputs().zip(&specimen.cases[0]);
        values +=
            operands.map(|((_, ty), &bits)| edits::intricacy(Value::new(ty, bits))).sum::<u64>();
        let flags = specimen.flags.iter().map(|list| 1 + list.len() as u64).sum::<u64>();
        // Constants and shared operands that become inputs must not count against a program.
        nodes -=
            specimen.program.entry().params.min(self.fewest_inputs().max(used_inputs(specimen)))
                as u64;
        Size { instructions, detail: [nodes + flags, particular, types, values] }
    }

    /// The program and its types, with each constant reduced to its sort. Operands are left out.
    fn signature(&self, specimen: &Specimen) -> String {
        let mut program = tidy::Draft::of(specimen).tidy(0).0;
        for function in &mut program.functions {
            function.body.visit_mut(&mut |expr| {
                if let (Node::Const(bits), Shape::Scalar(ty)) = (&mut expr.node, expr.shape) {
                    *bits = edits::sort_of(Value::new(ty, *bits));
                }
            });
        }
        let inputs: Vec<_> = program.inputs().map(|(name, ty)| format!("{name}: {ty}")).collect();
        let code = program.to_string();
        format!("|{}| {}", inputs.join(", "), Vec::from_iter(code.split_whitespace()).join(" "))
    }

    fn file(&self, specimens: &[Specimen], writeup: &Writeup) -> String {
        let mut text: String = writeup.comments.iter().map(|line| format!("# {line}\n")).collect();
        let mut flags: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for flag in specimens[writeup.place].flags.iter().flatten() {
            let values = flags.entry(&flag.name).or_default();
            values.extend((!values.contains(&&*flag.value)).then_some(&*flag.value));
        }
        let mut line = |line: std::fmt::Arguments| writeln!(text, "{line}").expect("text grows");
        if !flags.is_empty() {
            line(format_args!("flags: {}", serde_json::json!(flags)));
        }
        line(format_args!("tests:"));
        for (place, specimen) in specimens.iter().enumerate() {
            match place == writeup.place {
                true => line(format_args!("  - name: {}", writeup.name)),
                false => line(format_args!("  - name: neighbour_{place}")),
            }
            let inputs = specimen.inputs();
            let declared: Vec<_> =
                inputs.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
            if !inputs.is_empty() {
                line(format_args!("    inputs: {{{}}}", declared.join(", ")));
            }
            line(format_args!("    expr: |"));
            specimen
                .program
                .to_string()
                .lines()
                .for_each(|code| line(format_args!("      {code}")));
            if !inputs.is_empty() {
                line(format_args!("    cases:"));
            }
            for case in specimen.cases.iter().filter(|_| !inputs.is_empty()) {
                let values = inputs.iter().zip(case).map(|(&(_, ty), &bits)| Value::new(ty, bits));
                let values: Vec<_> = values.map(|value| value.to_string()).collect();
                line(format_args!("      - \"{}\"", values.join(", ")));
            }
        }
        text
    }

    fn cover(&self, specimen: &Specimen, coverage: &mut Coverage) {
        for (place, function) in specimen.program.functions.iter().enumerate() {
            function.body.visit(&mut |expr| {
                if let Node::Op(op, operands) = &expr.node {
                    coverage.reach(OPERATIONS, <&str>::from(op));
                    coverage.reach(TYPES, <&str>::from(operands[0].ty()));
                } else if let Some(shape) = shape(expr, place) {
                    coverage.reach(SHAPES, shape);
                }
            });
        }
    }
}

const OPERATIONS: &str = "operations";
const TYPES: &str = "types";
const SHAPES: &str = "shapes";

fn used_inputs(specimen: &Specimen) -> usize {
    let entry = specimen.program.entry();
    let mut read = vec![false; entry.params];
    entry.body.visit(&mut |expr| {
        if let Node::Local(id) = expr.node {
            read.get_mut(id.0).into_iter().for_each(|read| *read = true);
        }
    });
    read.into_iter().filter(|&read| read).count()
}

/// What an expression in the function at `place` is, where it is more than an operation or a leaf.
fn shape(expr: &Expr, place: usize) -> Option<&'static str> {
    Some(match &expr.node {
        Node::And(..) | Node::Or(..) => "lazy operator",
        Node::Let(..) => "let",
        Node::Assign { place: Place::Element(..), .. } => "store to an element",
        Node::Assign { .. } => "assignment",
        Node::If { .. } if matches!(expr.shape, Shape::Scalar(ty) if ty.is_float()) => {
            "float through if"
        }
        Node::If { .. } => "if",
        Node::While { .. } => "loop",
        Node::Break => "break",
        Node::Continue => "continue",
        Node::Return(_) => "return",
        Node::Call(callee, _) if callee.0 == place => "recursion",
        Node::Call(..) => "call",
        Node::Index { .. } => "index",
        Node::Slice { .. } => "slice",
        Node::Array(_) | Node::Repeat(_) => "array",
        Node::Const(_) | Node::Local(_) | Node::Op(..) | Node::Block(..) | Node::Len(_) => {
            return None;
        }
    })
}
