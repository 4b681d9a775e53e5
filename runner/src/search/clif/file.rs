//! A finding as a `.clif` file, for `runner matrix`, clif-util and a bug report.

use super::generated;
use super::measure::edge_parameters;
use crate::clif::trap_code;
use crate::engine::cranelift::clif::interpret_among;
use crate::generate::clif::Program;
use crate::load::Body;
use crate::load::clif::{Clif, Header, generated_set, show_values};
use crate::model::{Kind, Outcome};
use crate::search::Writeup;
use cranelift_codegen::ir::{ExternalName, Function, Signature, UserFuncName};
use std::sync::Arc;

/// An outcome as a `; known:` line spells it.
fn spelt(outcome: &Outcome, signature: &Signature) -> String {
    match outcome {
        Outcome::Value(bits) => show_values(bits, signature),
        Outcome::Trap(reason) => {
            reason.map_or("trap".to_owned(), |reason| format!("trap({})", trap_code(reason)))
        }
        Outcome::Timeout => Kind::Timeout.to_string(),
        Outcome::Compile(_) => Kind::Compile.to_string(),
        Outcome::Failed(_) => Kind::Failed.to_string(),
        Outcome::Crash(how) | Outcome::Nondeterministic(how) | Outcome::StateDependent(how) => {
            format!("crash ({})", how.replace('\n', " "))
        }
    }
}

/// The lines of the ISAs that fail, and of those that can compile the case. clif-util leaves the
/// optimiser off unless the file says otherwise, so they come once for each level.
fn header(program: &Program, writeup: &Writeup) -> Header {
    let mut header = (*program.header).clone();
    let Writeup { example, symptom, .. } = writeup;
    let is_kept = |isa: String| {
        let mut own = example.outcomes.iter().flat_map(|observed| {
            let sites = observed.variants.iter().map(|it| &it.site).filter(|it| it.isa == isa);
            sites.map(|site| (&site.target, matches!(observed.outcome, Outcome::Compile(_))))
        });
        own.clone().any(|(target, _)| symptom.targets.contains(target))
            || own.all(|(_, is_refused)| !is_refused)
    };
    header.targets.retain(|line| line.isa.is_some_and(|isa| is_kept(isa.to_string())));
    let mut optimised = header.targets.clone();
    optimised.retain(|line| line.settings.iter().all(|flag| flag.name != "opt_level"));
    for line in &mut optimised {
        line.settings
            .push(crate::model::Flag { name: "opt_level".to_owned(), value: "speed".to_owned() });
    }
    header.targets.extend(optimised);
    header
}

/// The functions of one program among many, under names of their own.
fn numbered(functions: &[Function], number: usize) -> Arc<[Function]> {
    let rename = |function: &Function| {
        let mut function = function.clone();
        function.name = UserFuncName::testcase(format!(
            "{}_{number}",
            function.name.to_string().trim_start_matches('%')
        ));
        for callee in function.dfg.ext_funcs.values_mut() {
            if let ExternalName::TestCase(name) = &callee.name {
                callee.name = ExternalName::testcase(format!(
                    "{}_{number}",
                    name.to_string().trim_start_matches('%')
                ));
            }
        }
        function
    };
    functions.iter().map(rename).collect()
}

/// A batch is written under the header of the program that failed in it.
pub(super) fn text(programs: &[Program], writeup: &Writeup) -> String {
    let failing = &programs[writeup.place];
    let mut text = String::from_iter(
        writeup.comments.iter().map(|comment| format!("; {comment}").trim_end().to_owned() + "\n"),
    );
    let alone = generated(String::new(), failing);
    if let (Some((arguments, _)), None) =
        (alone.cases.get(writeup.example.index as usize), edge_parameters(failing).next())
    {
        let opinion = interpret_among(&alone.functions, arguments).ok();
        let opinion = opinion.map_or("no result".to_owned(), |outcome| {
            spelt(&outcome, &failing.functions[0].signature)
        });
        text += &format!("; Cranelift's interpreter gives {opinion}.\n");
    }
    let header = header(failing, writeup);
    text += &format!("{header}");
    let suits = |program: &&Program| {
        failing
            .header
            .targets
            .iter()
            .all(|line| program.header.targets.iter().any(|own| own.isa == line.isa))
    };
    for (number, program) in programs.iter().filter(suits).enumerate() {
        let functions = if programs.len() > 1 {
            numbered(&program.functions, number)
        } else {
            program.functions.clone()
        };
        let bare = Program { header: Arc::default(), functions, cases: program.cases.clone() };
        for test in generated_set(writeup.name, [generated(String::new(), &bare)]).tests {
            let Body::Clif(Clif::Function(test)) = test.body else { continue };
            text += &match edge_parameters(program).next() {
                // Under clif-util nothing is mapped at that address.
                Some(_) => test
                    .to_string()
                    .replace("\n; run:", "\n; guest run:")
                    .replace("\n; print:", "\n; guest print:"),
                None => test.to_string(),
            };
        }
    }
    text
}
