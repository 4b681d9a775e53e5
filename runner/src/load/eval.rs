//! One expression and its operands, as they are typed on a command line.

use super::constant::{self, trim};
use super::reader::Reader;
use super::{Body, Cases, ExprTest, Test};
use crate::fold;
use crate::lang::{self, Scope, Type};
use crate::model::{Result, TestInfo};
use crate::source::yaml::Text;
use crate::source::{Diagnostics, Source};
use std::sync::Arc;

/// The order in which types are tried for an operand that could have several.
const PREFERRED: [Type; 13] = {
    use Type::{Bool, F32, F64, I8, I16, I32, I64, I128, U8, U16, U32, U64, U128};
    [I64, U64, I32, U32, I128, U128, I16, U16, I8, U8, F64, F32, Bool]
};

/// Enough for every typing of three bare operands, and still a matter of milliseconds.
const MAX_TYPINGS: usize = 2_200;

struct Operand {
    name: String,
    /// Each type that it can have, the likeliest first, with its bits at that type. Never empty.
    readings: Vec<(Type, u128)>,
}

/// A test with one case. An operand is `NAME=VALUE` or `NAME:TYPE=VALUE`.
pub fn eval_test(expr: &str, operands: &[String]) -> Result<Test> {
    let mut diagnostics = Diagnostics::default();
    let mut read: Vec<Operand> = Vec::new();
    for text in operands {
        let source = Source::new("operand", text);
        let mut reader = Reader::new(&source);
        let operand = operand(&mut reader, &Text::whole(&source), &read);
        read.extend(operand);
        diagnostics.append(reader.diagnostics);
    }
    diagnostics.finish()?;

    let source = Source::new("expression", expr);
    let picked = |picks: &[usize]| -> (Vec<(String, Type)>, Vec<u128>) {
        let each = read.iter().zip(picks).map(|(operand, &pick)| (operand, operand.readings[pick]));
        each.map(|(operand, (ty, bits))| ((operand.name.clone(), ty), bits)).unzip()
    };
    let parse = |inputs: &[(String, Type)]| {
        lang::parse(source.text(), &Scope { inputs, aliases: &[], expected: None })
    };
    let (inputs, row) = picked(&choose(&read, |picks| parse(&picked(picks).0).is_ok()));
    let mut reader = Reader::new(&source);
    let Some(program) = reader.syntax((&Text::whole(&source), 0), parse(&inputs), &[]) else {
        return Err(reader.diagnostics.into_error());
    };
    let cases = Cases::listed(inputs.iter().map(|&(_, ty)| ty).collect(), vec![(row, None)]);
    let info = TestInfo {
        set: "eval".into(),
        name: "expression".into(),
        location: None,
        code: source.text().trim().to_owned(),
        inputs,
        format: program.result().into(),
        cases: Some(cases.len()),
        known: Vec::new(),
    };
    let body = ExprTest { program: program.into(), cases, flags: vec![Vec::new()] };
    Ok(Test { info: Arc::new(info), body: Body::Expr(Arc::new(body)) })
}

fn operand(reader: &mut Reader, at: &Text, earlier: &[Operand]) -> Option<Operand> {
    let usage = "expected an operand such as `a=1`, `a=0.5f32` or `a:u8=1`";
    let (head, _) = at.split_once('=').or_else(|| reader.fail(at, usage))?;
    let (name, ty) =
        head.split_once(':').map_or((head, None), |(name, ty)| (name, Some(ty.trim())));
    let name = name.trim().to_owned();
    reader.require(super::reader::is_identifier(&name), at, usage)?;
    let fresh = earlier.iter().all(|operand| operand.name != name);
    reader.require(fresh, at, format_args!("`{name}` is given twice"))?;
    let types =
        match ty.map(|ty| ty.parse().or_else(|_| super::reader::choose("type", ty, &PREFERRED))) {
            Some(Ok(ty)) => vec![ty],
            Some(Err(why)) => return reader.fail_in(at, 0..head.len(), why),
            None => PREFERRED.to_vec(),
        };

    let part = trim(at, head.len() + 1..at.len());
    let value = &at[part.clone()];
    let reading = |&ty: &Type| Some((ty, constant::value(value, ty, &[]).ok()?));
    let mut readings: Vec<_> = types.iter().filter_map(reading).collect();
    // `0xffffffffffffffff` is first the number that Rust reads, and only then a pattern of bits.
    readings.sort_by_cached_key(|&(ty, _)| fold::constant(value, ty, &[]).is_err());
    if readings.is_empty() {
        let own = lang::parse(value, &Scope { inputs: &[], aliases: &[], expected: None });
        let likeliest = own.ok().filter(|_| ty.is_none()).map_or(types[0], |own| own.result());
        readings.push((likeliest, reader.constant(at, part, likeliest, &[])?));
    }
    Some(Operand { name, readings })
}

/// A reading for each operand that the expression accepts, with as many as possible at their
/// likeliest. If there is none, the likeliest of all, whose mistakes are the ones to show.
fn choose(operands: &[Operand], accepts: impl Fn(&[usize]) -> bool) -> Vec<usize> {
    let likeliest = vec![0; operands.len()];
    let alike = PREFERRED.iter().map(|&wanted| {
        let pick = |operand: &Operand| operand.readings.iter().position(|&(ty, _)| ty == wanted);
        operands.iter().map(|operand| pick(operand).unwrap_or(0)).collect()
    });
    let count =
        operands.iter().map(|operand| operand.readings.len()).fold(1, usize::saturating_mul);
    let any = (0..count.min(MAX_TYPINGS)).map(|mut index| {
        let digit = |operand: &Operand| {
            let pick = index % operand.readings.len();
            index /= operand.readings.len();
            pick
        };
        operands.iter().map(digit).collect()
    });
    let mut tried = std::iter::once(likeliest.clone()).chain(alike).chain(any);
    let Some(mut picks) = tried.find(|picks: &Vec<usize>| accepts(picks)) else { return likeliest };
    for place in 0..picks.len() {
        let pick = std::mem::take(&mut picks[place]);
        if pick != 0 && !accepts(&picks) {
            picks[place] = pick;
        }
    }
    picks
}
