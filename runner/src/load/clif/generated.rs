//! Tests made from functions in memory, with no text until someone asks for it.

use super::limits::MAX_REACH;
use super::{Case, Check, Clif, ClifTest, Header, Module, format_of, print, show_values};
use crate::clif::trap_code;
use crate::load::{Body, Set, Test};
use crate::model::{Expected, Label, Outcome, TestInfo};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::Function;
use std::fmt;
use std::sync::Arc;

/// One program.
pub struct Generated {
    /// Unique in its set.
    pub name: String,
    /// Programs that share a header's flags share a compiler's setup and their callers.
    pub header: Arc<Header>,
    /// The first is the one that cases call. They refer to each other by name.
    pub functions: Vec<Function>,
    /// Each has a value for every parameter.
    pub cases: Vec<(Vec<DataValue>, Check)>,
}

/// A set whose tests have no code and whose cases have no label. [`ClifTest`] displays as a file.
pub fn generated_set(name: &str, programs: impl IntoIterator<Item = Generated>) -> Set {
    let test = |program: Generated| {
        let module = Arc::new(Module::new(program.header, program.functions));
        let reach =
            module.reach(0).unwrap_or_else(|| panic!("a program has over {MAX_REACH} functions"));
        let case = |(arguments, check)| Case {
            label: Label { text: String::new(), line: None, notes: Vec::new() },
            arguments,
            check,
        };
        let body = ClifTest { module, reach, cases: program.cases.into_iter().map(case).collect() };
        let info = TestInfo {
            set: name.to_owned(),
            name: program.name,
            location: None,
            code: String::new(),
            inputs: Vec::new(),
            format: format_of(&body.function().signature),
            cases: Some(body.cases.len() as u64),
            known: Vec::new(),
        };
        Test { info: Arc::new(info), body: Body::Clif(Clif::Function(Arc::new(body))) }
    };
    Set {
        name: name.to_owned(),
        path: None,
        about: String::new(),
        tests: programs.into_iter().map(test).collect(),
    }
}

/// A file that holds this test alone. A case with no written value or trap becomes a `; print:`.
impl fmt::Display for ClifTest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.module.header)?;
        for function in self.functions().skip(1).chain([self.function()]) {
            write!(f, "\n{}", print(function))?;
        }
        let function = self.function();
        // A run line cannot spell a name such as `u0:1`, but calls the function above it anyway.
        let name = Some(function.name.to_string()).filter(|name| name.starts_with('%'));
        for case in &self.cases {
            let arguments =
                Vec::from_iter(case.arguments.iter().map(ToString::to_string)).join(", ");
            let call = format!("{}({arguments})", name.as_deref().unwrap_or("%above"));
            let show = |bits| show_values(bits, &function.signature);
            let check = match &case.check {
                Check::Computed(outcome) => Check::Written(Expected::Is(outcome.clone())),
                check => check.clone(),
            };
            match &check {
                Check::Written(Expected::Is(Outcome::Value(bits))) => {
                    writeln!(f, "; run: {call} == {}", show(bits))
                }
                Check::Written(Expected::Not(bits)) => {
                    writeln!(f, "; run: {call} != {}", show(bits))
                }
                Check::Written(Expected::Is(Outcome::Trap(None))) => writeln!(f, "; trap: {call}"),
                Check::Written(Expected::Is(Outcome::Trap(Some(why)))) => {
                    writeln!(f, "; trap: {call} == {}", trap_code(*why))
                }
                _ => writeln!(f, "; print: {call}"),
            }?;
        }
        Ok(())
    }
}
