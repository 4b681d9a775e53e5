//! The source of a harness: one version of an expression for each choice of its constants.

use super::body::{Body, Code, Timing, local_name};
use super::speller::{Definitions, Spelled, Speller, element, fill};
use crate::lang::{Function, Program, Value};
use crate::load::compiler::{Compiler, Construct, Slot, Spelling};
use rustc_hash::FxHashSet;
use std::fmt::Write;
use std::ops::Range;

/// Stand before and after each version until its lines are known. YAML text cannot hold them raw.
const MARKS: [char; 2] = ['\u{1}', '\u{2}'];

/// Some cases of one test.
pub struct Subject<'a> {
    /// The same for subjects with the same program, and for no others.
    pub test: usize,
    program: Program,
    operands: &'a [u128],
    pub rows: usize,
}

impl<'a> Subject<'a> {
    /// `operands` lie row after row.
    pub fn new(test: usize, program: &Program, operands: &'a [u128], rows: usize) -> Self {
        Self { test, program: program.without_compound_assignments(), operands, rows }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn row(&self, row: u32) -> &'a [u128] {
        let width = self.program.entry().params;
        &self.operands[row as usize * width..][..width]
    }
}

/// A subject's expression with some inputs made constant, and the cases that have those constants.
#[derive(Clone)]
pub struct Version<'a> {
    pub subject: &'a Subject<'a>,
    /// The template that it is written with.
    pub arm: Construct,
    pub constant: Range<usize>,
    pub rows: Vec<u32>,
}

pub struct Source {
    pub text: String,
    /// The lines of each version, counted from 1.
    lines: Vec<Range<usize>>,
}

impl Source {
    /// The cases are numbered version after version.
    pub fn new(compiler: &Compiler, versions: &[&Version]) -> Spelled<Self> {
        let (harness, mut writer) = (&compiler.harness, Writer::new(compiler));
        let (mut texts, mut cases, mut case) = (Vec::new(), String::new(), 0);
        for (number, version) in versions.iter().enumerate() {
            texts.push(format!("{}{}{}", MARKS[0], writer.version(version, number)?, MARKS[1]));
            cases += &writer.cases(version, number, &mut case)?;
        }
        let name = |number| {
            if harness.group.is_some() { format!("group_{number}") } else { version_name(number) }
        };
        let named = |template, number: usize, inside: &str| {
            fill(
                template,
                &[
                    (Slot::Name, &name(number)),
                    (Slot::Number, &number.to_string()),
                    (Slot::Versions, inside),
                ],
            )
        };
        if let Some((size, group)) = &harness.group {
            texts = texts
                .chunks(*size)
                .enumerate()
                .map(|(number, inside)| named(group, number, &inside.join("\n")))
                .collect();
        }
        let entries: Vec<_> = harness
            .entry
            .iter()
            .flat_map(|entry| (0..texts.len()).map(move |number| named(entry, number, "")))
            .collect();
        let fills = [
            (Slot::Definitions, writer.definitions.text.trim_end()),
            (Slot::Versions, &texts.join("\n")),
            (Slot::Entries, &entries.join("\n")),
            (Slot::Cases, cases.trim_end()),
        ];
        let (mut text, mut lines, mut line) = (String::new(), Vec::new(), 1);
        for (place, piece) in fill(&harness.code, &fills).split(MARKS).enumerate() {
            let first = line;
            line += piece.matches('\n').count();
            lines.extend((place % 2 == 1).then_some(first..line + 1));
            text.push_str(piece);
        }
        Ok(Self { text: text + "\n", lines })
    }

    /// The place of the version that a line belongs to.
    pub fn version_at(&self, line: usize) -> Option<usize> {
        let place = self.lines.partition_point(|lines| lines.end <= line);
        self.lines.get(place).filter(|lines| lines.contains(&line)).map(|_| place)
    }
}

/// A line for each case: its number, its version's, and its operands, the last in hexadecimal.
pub fn input(versions: &[&Version]) -> Vec<String> {
    let rows = versions.iter().enumerate().flat_map(|(number, version)| {
        version.rows.iter().map(move |&row| (number, version.subject.row(row)))
    });
    let line = |(case, (number, operands)): (usize, (usize, &[u128]))| {
        let mut line = format!("{case} {number}");
        operands
            .iter()
            .for_each(|bits| write!(line, " {bits:x}").expect("a string takes any text"));
        line + "\n"
    };
    rows.enumerate().map(line).collect()
}

fn version_name(number: usize) -> String {
    format!("version_{number}")
}

/// Writes versions, and each of a test's functions once.
pub struct Writer<'a> {
    compiler: &'a Compiler,
    definitions: Definitions,
    /// The prefixes of the functions, and the names of the helpers, that are defined.
    defined: FxHashSet<String>,
}

impl<'a> Writer<'a> {
    pub fn new(compiler: &'a Compiler) -> Self {
        Self { compiler, definitions: Definitions::default(), defined: FxHashSet::default() }
    }

    /// Whether the compiler's file spells all that a version takes.
    pub fn check(&mut self, version: &Version) -> Spelled<()> {
        self.version(version, 0).and_then(|_| self.cases(version, 0, &mut 0)).map(drop)
    }

    fn speller<'b>(&'b mut self, spelling: &'b Spelling) -> Speller<'b> {
        Speller { spelling, definitions: &mut self.definitions }
    }

    fn parameters(
        &mut self,
        spelling: &Spelling,
        function: &Function,
        places: impl Iterator<Item = usize>,
    ) -> Spelled<Vec<String>> {
        let mut speller = self.speller(spelling);
        let parameter = |place: usize| {
            let shape = function.locals[place].shape;
            let name = speller.shape(shape)?;
            speller.construct(
                Construct::Parameter,
                element(shape),
                &[(Slot::Name, &local_name(place)), (Slot::Shape, &name)],
            )
        };
        places.map(parameter).collect()
    }

    fn function(
        &mut self,
        spelling: &Spelling,
        construct: Construct,
        function: &Function,
        name: &str,
        prefix: &str,
    ) -> Spelled {
        let ty = element(function.result);
        self.speller(spelling).choice(construct, ty)?;
        let parameters = self.parameters(spelling, function, 0..function.params)?;
        let (body, value) =
            Body::new(self.speller(spelling), function, prefix, Construct::Return).finish()?;
        let fills = [
            (Slot::Name, name),
            (Slot::Shape, &self.speller(spelling).shape(function.result)?),
            (Slot::Parameters, &spelling.list(&parameters)),
            (Slot::MoreParameters, &spelling.more(&parameters)),
            (Slot::Body, &body),
            (Slot::Value, &value),
        ];
        self.speller(spelling).construct(construct, ty, &fills)
    }

    fn version(&mut self, version: &Version, number: usize) -> Spelled {
        let Subject { test, program, .. } = version.subject;
        let (spelling, prefix) = match (&self.compiler.constant, version.arm) {
            (Some(constant), Construct::Constant) => (constant, format!("constant_{test}_")),
            _ => (&self.compiler.spelling, format!("function_{test}_")),
        };
        let (entry, ty, number_text) = (program.entry(), program.result(), number.to_string());
        self.speller(spelling).choice(version.arm, ty)?;
        self.speller(spelling).shape(entry.result)?;
        if !self.defined.contains(&prefix) {
            // Each function's `define`, such as a prototype, comes before any of their bodies.
            let each = program.functions.iter().enumerate().skip(1);
            let write = |(id, function)| {
                self.function(
                    spelling,
                    Construct::Function,
                    function,
                    &format!("{prefix}{id}"),
                    &prefix,
                )
            };
            each.map(write)
                .collect::<Spelled<Vec<_>>>()?
                .into_iter()
                .for_each(|text| self.definitions.add(text));
            self.defined.insert(prefix.clone());
        }

        let operands = version.subject.row(version.rows[0]);
        let (mut inputs, mut passed) = (Vec::new(), Vec::new());
        for (place, (_, ty)) in program.inputs().enumerate() {
            let mut speller = self.speller(spelling);
            speller.shape(entry.locals[place].shape)?;
            if version.constant.contains(&place) {
                inputs.push((
                    place,
                    Code::new(speller.constant(Value::new(ty, operands[place]))?, Timing::Free),
                ));
            } else if speller.has(Construct::Opaque, ty) {
                passed.push(place);
            } else {
                let load =
                    speller.construct(Construct::Load, ty, &[(Slot::Place, &place.to_string())])?;
                inputs.push((place, Code::new(load, Timing::Variable)));
            }
        }
        let (body, value) = if version.arm == Construct::Call {
            let name = format!("helper_{test}_");
            if !self.defined.contains(&name) {
                self.function(spelling, Construct::Helper, entry, &name, &prefix)
                    .map(|text| self.definitions.add(text))?;
                self.defined.insert(name.clone());
            }
            let arguments: Vec<_> = inputs.into_iter().map(|(_, code)| code.text).collect();
            let fills = [
                (Slot::Name, &*name),
                (Slot::Number, &number_text),
                (Slot::Arguments, &spelling.list(&arguments)),
                (Slot::MoreArguments, &spelling.more(&arguments)),
            ];
            (String::new(), self.speller(spelling).construct(Construct::HelperCall, ty, &fills)?)
        } else {
            let mut body = Body::new(self.speller(spelling), entry, &prefix, Construct::Leave);
            inputs.into_iter().try_for_each(|(place, code)| body.give(place, code))?;
            body.finish()?
        };
        let fills = [
            (Slot::Name, &*version_name(number)),
            (Slot::Number, &number_text),
            (
                Slot::Parameters,
                &spelling.list(&self.parameters(spelling, entry, passed.into_iter())?),
            ),
            (Slot::Body, &body),
            (Slot::Value, &value),
        ];
        self.speller(spelling).construct(version.arm, ty, &fills)
    }

    /// The version's lines of `$cases`, numbered from `case` on.
    fn cases(&mut self, version: &Version, number: usize, case: &mut usize) -> Spelled {
        let (compiler, program) = (self.compiler, &version.subject.program);
        let Some(template) = &compiler.harness.case else { return Ok(String::new()) };
        let (mut speller, mut text) = (self.speller(&compiler.spelling), String::new());
        for &row in &version.rows {
            let mut arguments = Vec::new();
            for (place, (_, ty)) in program.inputs().enumerate() {
                if !version.constant.contains(&place) && speller.has(Construct::Opaque, ty) {
                    let value =
                        speller.constant(Value::new(ty, version.subject.row(row)[place]))?;
                    arguments.push(speller.construct(
                        Construct::Opaque,
                        ty,
                        &[(Slot::Value, &value), (Slot::Place, &place.to_string())],
                    )?);
                }
            }
            let fills = [
                (Slot::Case, &*case.to_string()),
                (Slot::Name, &version_name(number)),
                (Slot::Number, &number.to_string()),
                (Slot::Arguments, &compiler.spelling.list(&arguments)),
                (Slot::TypeName, program.result().into()),
            ];
            text += &(fill(template, &fills) + "\n");
            *case += 1;
        }
        Ok(text)
    }
}
