//! What makes two tests the same test: their code and their cases, not their names or places.

use crate::judge::Fingerprint;
use crate::load::clif::{Check, Clif};
use crate::load::{Body, ExprTest, Test, Way};
use crate::model::Expected;

/// How many cases of a sweep are looked at. The folder's digest covers the rest.
const SAMPLES: u64 = 1024;

pub fn content(test: &Test) -> Fingerprint {
    let info = &test.info;
    let cases = match &test.body {
        Body::Expr(body) => {
            // The code is as written, so only the name has the types that `for` put into it.
            let types = info.name.rsplit_once('<').map(|(_, types)| types);
            Fingerprint::of(&(of_expression(body), types))
        }
        Body::Clif(Clif::Function(body)) => {
            let case = |case: &crate::load::clif::Case| {
                let written = if let Check::Written(expected) = &case.check {
                    Some(expected.clone())
                } else {
                    None
                };
                (Vec::from_iter(case.arguments.iter().map(ToString::to_string)), written)
            };
            let callees = Vec::from_iter(body.functions().skip(1).map(ToString::to_string));
            Fingerprint::of(&(Vec::from_iter(body.cases.iter().map(case)), callees))
        }
        Body::Clif(Clif::Idle(_)) | Body::Suite(_) | Body::Tested(_) => Fingerprint::of(&info.name),
        // Its sources are left out, so that one release of a program can be compared with the last.
        Body::Program(body) => Fingerprint::of(&(
            &body.args,
            &body.env,
            &body.outputs,
            body.lines.as_ref().map(regex::bytes::Regex::as_str),
        )),
    };
    Fingerprint::of(&(
        Vec::from_iter(info.code.split_whitespace()),
        &info.inputs,
        &info.format,
        info.cases,
        cases,
    ))
}

fn of_expression(test: &ExprTest) -> Fingerprint {
    let (mut operands, mut written): (_, Vec<(u64, &Expected)>) = (Vec::new(), Vec::new());
    for part in test.cases.parts() {
        if part.way == Way::Listed {
            test.cases.fill(part.range.clone(), &mut operands);
            written.extend(part.range.filter_map(|case| Some((case, test.cases.written(case)?))));
        } else {
            // An odd step, so that it does not keep meeting one value of a list.
            let step = ((part.range.end - part.range.start) / SAMPLES) as usize | 1;
            part.range
                .step_by(step)
                .for_each(|case| test.cases.fill(case..case + 1, &mut operands));
        }
    }
    Fingerprint::of(&(operands, written))
}
