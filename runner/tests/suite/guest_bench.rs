//! Builds guests from CLIF text and runs them, for the tests of the guest.

use cranelift_codegen::ir::{ExternalName, Function, UserExternalName};
use runner::clif::Isa;
use runner::engine::cranelift::codegen::{Codegen, FuncId, Listings, Object, ObjectWriter};
use runner::engine::cranelift::guest::{Entry, Image, link};
use runner::engine::cranelift::isa;
use runner::model::{Cell, Flag, Opt, Outcome};
use runner::process::{Bounds, Monitor};
use runner::target::{Emulate, Target, built_in_named};
use strum::VariantArray;

/// A call's numbers on x86_64, on aarch64 and riscv64, and on s390x.
pub type SystemCall = [u32; 3];

const GETPID: SystemCall = [39, 172, 20];

/// Each ISA at its base level.
pub fn targets() -> impl Iterator<Item = &'static Target> {
    Isa::VARIANTS.iter().map(|isa| built_in_named(&isa.to_string()).unwrap())
}

/// One object in the making, and its entries.
pub struct Bench {
    pub target: Target,
    pub codegen: Codegen,
    pub writer: ObjectWriter,
    pub entries: Vec<Entry>,
}

impl Bench {
    pub fn new(target: &Target) -> Self {
        Self::with_flags(target, &[])
    }

    pub fn with_flags(target: &Target, flags: &[(&str, &str)]) -> Self {
        let flag = |&(name, value): &(&str, &str)| Flag { name: name.into(), value: value.into() };
        let codegen = Codegen::new(target, Opt::Speed, &Vec::from_iter(flags.iter().map(flag)));
        let codegen = codegen.unwrap();
        let writer = ObjectWriter::new(&codegen, "test", Listings::Omit);
        Self { target: target.clone(), codegen, writer, entries: Vec::new() }
    }

    /// A case's function, where `v0` is the input, `v1` the output and `v2` the index. The
    /// declarations come before a `---`, if there are any. `%f3` is the object's function 3.
    pub fn parse(&self, text: &str) -> Function {
        let (preamble, body) = text.split_once("---").unwrap_or(("", text));
        let text = format!(
            "function %f(i64, i64, i64) system_v {{
                {preamble}
            block0(v0: i64, v1: i64, v2: i64):
                {body}
                return
            }}"
        );
        let mut function = cranelift_reader::parse_functions(&text).unwrap().remove(0);
        for callee in function.dfg.ext_funcs.keys().collect::<Vec<_>>() {
            let name = function.dfg.ext_funcs[callee].name.display(None).to_string();
            if let Some(index) = name.strip_prefix("%f").and_then(|index| index.parse().ok()) {
                let name = function.declare_imported_user_function(UserExternalName::new(0, index));
                function.dfg.ext_funcs[callee].name = ExternalName::User(name);
            }
        }
        function
    }

    pub fn declare(&mut self) -> FuncId {
        self.writer.declare("case", &self.codegen.case_signature())
    }

    pub fn define(&mut self, text: &str) -> FuncId {
        let (id, function) = (self.declare(), self.parse(text));
        self.writer.define(id, function).unwrap();
        id
    }

    /// An entry with one case for each row of input.
    pub fn rows(&mut self, text: &str, rows: &[Vec<u8>], output_bytes: u32) -> &mut Self {
        let function = self.define(text);
        let (cases, stride, input) =
            (rows.len() as u32, rows[0].len() as u32, rows.concat().into());
        self.entries.push(Entry {
            object: 0,
            function,
            callee: None,
            cases,
            input,
            stride,
            output_bytes,
        });
        self
    }

    /// An entry with no input, and a word of output.
    pub fn cases(&mut self, cases: usize, text: &str) -> &mut Self {
        self.rows(text, &vec![Vec::new(); cases], 8)
    }

    /// An entry whose cases give their index.
    pub fn counting(&mut self, cases: usize) -> &mut Self {
        self.cases(cases, "store notrap little v2, v1")
    }

    /// An entry of one case that makes a system call, and then does `after` with its result `v9`.
    /// An argument is a number, `pid`, or `out` for the address of the 16 bytes of output.
    pub fn system_call(&mut self, numbers: SystemCall, arguments: [&str; 2], after: &str) {
        let [number, getpid] = [numbers, GETPID].map(|numbers| match isa(&self.target) {
            Isa::X86_64 => numbers[0],
            Isa::Aarch64 | Isa::Riscv64 => numbers[1],
            Isa::S390x => numbers[2],
        });
        let word = cranelift_codegen::ir::types::I64;
        let stub =
            self.writer.import("guest_syscall", &self.codegen.signature(&[word; 5], &[word]));
        let [first, second] = arguments.map(|argument| match argument {
            "out" => "bor v1, v1".to_owned(),
            "pid" => "call fn0(v8, v2, v2, v2, v2)".to_owned(),
            number => format!("iconst.i64 {number}"),
        });
        let text = format!(
            "fn0 = %f{}(i64, i64, i64, i64, i64) -> i64 system_v
            ---
            v3 = iconst.i64 {number}
            v8 = iconst.i64 {getpid}
            v4 = {first}
            v5 = {second}
            v9 = call fn0(v3, v4, v5, v2, v2)
            {after}",
            stub.as_u32()
        );
        self.rows(&text, &[Vec::new()], 16);
    }

    pub fn finish(self) -> Built {
        Built { target: self.target, objects: vec![self.writer.finish()], entries: self.entries }
    }

    pub fn run(self) -> Vec<Vec<Outcome>> {
        self.finish().run()
    }
}

pub struct Built {
    pub target: Target,
    pub objects: Vec<Object>,
    pub entries: Vec<Entry>,
}

impl Built {
    pub fn image(&self) -> Image {
        link(isa(&self.target), &self.objects, &self.entries).unwrap()
    }

    pub fn run_under(&self, monitor: &Monitor) -> runner::model::Result<Vec<Vec<Cell>>> {
        let launcher = self.target.launcher(Emulate::WhenNeeded, monitor).unwrap();
        runner::engine::cranelift::guest::run(&self.image(), &self.target, &launcher, monitor)
    }

    /// Runs every case in one process.
    pub fn run(&self) -> Vec<Vec<Outcome>> {
        let monitor = Monitor::new(Bounds::default()).unwrap();
        let outcomes = outcomes(self.run_under(&monitor).unwrap());
        assert_eq!(monitor.processes(&self.target.name), 1, "{}: {outcomes:?}", self.target.name);
        outcomes
    }
}

pub fn outcomes(cells: Vec<Vec<Cell>>) -> Vec<Vec<Outcome>> {
    let outcome = |cell| match cell {
        Cell::Ran(outcome) => outcome,
        other => panic!("a case has no outcome: {other:?}"),
    };
    cells.into_iter().map(|cells| cells.into_iter().map(outcome).collect()).collect()
}

/// What [`Bench::counting`] gives.
pub fn counted(cases: u128) -> Vec<Outcome> {
    (0..cases).map(Outcome::value).collect()
}

pub fn crash(how: &str) -> Vec<Outcome> {
    vec![Outcome::Crash(how.into())]
}
