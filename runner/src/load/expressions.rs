//! The `tests` of a set: from their entries to typed programs with their cases.

use super::cases::Axis;
use super::constant::Typing;
use super::lists::Lists;
use super::reader::{Aliases, Reader, combinations};
use super::wire::{SetFile, TestEntry};
use super::{Body, Cases, ExprTest, Test, flags, known};
use crate::lang::{self, Scope, Type, operands};
use crate::model::{Flag, TestInfo};
use crate::source::yaml::{self, Form, List, Map, Text};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Every pair of types for two inputs and their result comes to 2,197.
const MAX_COMBINATIONS: usize = 4_096;

/// Tests in a file, counting each that `for` makes.
const MAX_TESTS: usize = 100_000;

/// Bytes of expressions and case lines in a file, counted again for each combination of `for`.
const MAX_CODE_BYTES: usize = crate::source::MAX_FILE_BYTES;

/// More than any ISA has registers, of both classes together.
const MAX_INPUTS: usize = 128;

struct Context<'a> {
    set: &'a str,
    lists: Lists<'a>,
    flags: Vec<Vec<Flag>>,
}

pub(super) fn read(reader: &mut Reader, set: &str, file: &SetFile) -> Option<Vec<Test>> {
    let (no_lists, no_flags) = (Map::default(), Map::default());
    let entries = file.tests.as_deref().unwrap_or_default();
    let lists = Lists::new(reader, file.operands.as_ref().unwrap_or(&no_lists));
    let flags = flags::read(reader, file.flags.as_ref().unwrap_or(&no_flags));
    check_size(reader, entries)?;
    let mut context = Context { set, lists: lists?, flags: flags? };

    let mut lines = FxHashMap::default();
    let tests = reader.each(entries, |reader, entry| {
        let mut tests = Vec::new();
        let instances = instances(reader, entry)?;
        let sources: Vec<&Text> = match &entry.over {
            None => Vec::new(),
            Some(Form::Scalar(one)) => vec![one],
            Some(Form::List(entries)) => entries.iter().collect(),
            Some(Form::Map(each)) => each.iter().flat_map(|(_, list)| list.iter()).collect(),
        };
        context.lists.foresee(reader, &entry.name, sources.into_iter(), instances.len())?;
        // The first combination with a mistake speaks for the rest.
        for aliases in instances {
            let name = instance_name(&entry.name, &aliases);
            let line = reader.source.line_of(entry.name.start());
            if let Some(first) = lines.insert(name.clone(), line) {
                let why = format_args!("duplicate test name `{name}`: it is on line {first} too");
                return reader.fail(&entry.name, why);
            }
            tests.push(context.test(reader, entry, name, &aliases)?);
        }
        Some(tests)
    })?;
    Some(tests.into_iter().flatten().collect())
}

/// Refuses a file that `for` would multiply past a limit, before any of that work is done.
fn check_size(reader: &mut Reader, entries: &[TestEntry]) -> Option<()> {
    let (mut tests, mut bytes) = (0, 0);
    entries.iter().try_for_each(|entry| {
        let choices = entry.parameters.iter().flat_map(|map| map.iter()).map(|(_, of)| of.len());
        let count = choices.fold(1, usize::saturating_mul);
        let why = format_args!("`for` has more than the limit of {MAX_COMBINATIONS} combinations");
        reader.require(count <= MAX_COMBINATIONS, &entry.name, why)?;
        let known = entry.known.iter().flatten().flat_map(|known| known.cases.iter().flatten());
        let lines = entry.cases.iter().flatten().chain(known).map(|line| line.len() + 1);
        tests += count;
        bytes += count * (entry.expr.len() + lines.sum::<usize>());
        let mib = MAX_CODE_BYTES >> 20;
        let why = format_args!(
            "the file passes the limit of {MAX_TESTS} tests or {mib} MiB, with `for` written out"
        );
        reader.require(tests <= MAX_TESTS && bytes <= MAX_CODE_BYTES, &entry.name, why)
    })
}

/// The aliases of each test that an entry makes.
fn instances(reader: &mut Reader, entry: &TestEntry) -> Option<Vec<Vec<(String, Type)>>> {
    let name = &entry.name;
    reader.test_name(name)?;
    let parameters = entry.parameters.iter().flat_map(|map| map.iter());
    let choices = reader.each(parameters, |reader, (name, types)| {
        reader.identifier(name)?;
        reader.require(name.parse::<Type>().is_err(), name, format_args!("`{name}` is a type"))?;
        reader.require(!types.is_empty(), name, format_args!("`{name}` lists no type"))?;
        reader.each(types.iter(), |reader, ty| Some((name.to_string(), reader.ty(ty, &[])?)))
    })?;
    combinations(&choices, MAX_COMBINATIONS).or_else(|| reader.fail(name, "`for` is too long"))
}

/// Like `cast<i32,f64>`.
fn instance_name(name: &str, aliases: &Aliases) -> String {
    let types: Vec<&str> = aliases.iter().map(|&(_, ty)| ty.into()).collect();
    if types.is_empty() { name.to_owned() } else { format!("{name}<{}>", types.join(",")) }
}

impl Context<'_> {
    fn test(
        &mut self,
        reader: &mut Reader,
        entry: &TestEntry,
        name: String,
        aliases: &Aliases,
    ) -> Option<Test> {
        let declared = entry.inputs.as_deref().unwrap_or_default();
        let why = format_args!("this test has more than the limit of {MAX_INPUTS} inputs");
        reader.require(declared.len() <= MAX_INPUTS, &entry.name, why)?;
        let inputs = reader.each(declared, |reader, (name, ty)| {
            reader.identifier(name)?;
            Some((name.to_string(), reader.ty(ty, aliases)?))
        })?;
        let program = lang::parse(&entry.expr, &Scope { inputs: &inputs, aliases, expected: None });
        let program = reader.syntax((&entry.expr, 0), program, aliases)?;

        let typing = Typing { inputs: &inputs, result: program.result(), aliases };
        let cases = self.cases(reader, entry, &name, &typing)?;
        let known = reader.each(entry.known.iter().flatten(), |reader, known| {
            let applies = known::covers(reader, known, entry.parameters.as_ref(), aliases)?;
            if applies {
                known::of_expression(reader, known, &typing, Some(&cases)).map(Some)
            } else {
                Some(None)
            }
        })?;
        let info = TestInfo {
            set: self.set.to_owned(),
            name,
            location: Some(reader.source.location(entry.name.start())),
            code: entry.expr.trim_end().to_owned(),
            format: program.result().into(),
            inputs,
            cases: Some(cases.len()),
            known: known.into_iter().flatten().collect(),
        };
        let body = ExprTest { program: program.into(), cases, flags: self.flags.clone() };
        Some(Test { info: Arc::new(info), body: Body::Expr(Arc::new(body)) })
    }

    fn cases(
        &mut self,
        reader: &mut Reader,
        entry: &TestEntry,
        name: &str,
        typing: &Typing,
    ) -> Option<Cases> {
        let types: Vec<Type> = typing.inputs.iter().map(|&(_, ty)| ty).collect();
        let written = reader.each(entry.cases.iter().flatten(), |r, line| r.case(line, typing));
        let product = match &entry.over {
            Some(over) => Some(self.product(reader, &entry.name, over, typing)?),
            None if entry.cases.is_some() || entry.random.is_some() => None,
            None => {
                Some(types.iter().map(|&ty| Axis::Values(operands::edges(ty).into())).collect())
            }
        };
        let random = match &entry.random {
            Some(count) if types.is_empty() => reader.fail(count, "`random` needs an input")?,
            Some(count) => reader.count(count)?,
            None => 0,
        };
        match Cases::listed(types, written?).extend(product, random, name) {
            Ok(cases) if cases.is_empty() => reader.fail(&entry.name, "this test has no case"),
            Ok(cases) => Some(cases),
            Err(limit) => reader.fail(&entry.name, limit),
        }
    }

    fn product(
        &mut self,
        reader: &mut Reader,
        test: &Text,
        over: &Form<Map<List>>,
        typing: &Typing,
    ) -> Option<Vec<Axis>> {
        let names = || typing.inputs.iter().map(|(name, _)| name.as_str());
        if let Form::Map(sources) = over {
            reader.each(sources.iter(), |reader, (key, _)| {
                match names().any(|n| n == key.as_str()) {
                    true => Some(()),
                    false => reader.fail(key, yaml::unknown("input", key, names())),
                }
            })?;
        }
        reader.require(!typing.inputs.is_empty(), test, "`over` needs an input")?;
        reader.each(typing.inputs, |reader, (name, ty)| {
            let source = match over {
                Form::Scalar(one) => (one, std::slice::from_ref(one)),
                Form::List(entries) => (test, &entries[..]),
                Form::Map(sources) => match sources.iter().find(|(key, _)| key.as_str() == name) {
                    Some((key, entries)) => (key, &entries[..]),
                    None => {
                        let at = sources.first().map_or(test, |(key, _)| key);
                        return reader.fail(at, format_args!("`over` has no source for `{name}`"));
                    }
                },
            };
            self.lists.axis(reader, source, *ty, typing.aliases)
        })
    }
}
