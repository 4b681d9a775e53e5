//! The ways in which a program might become smaller, the boldest first.

use super::edit::{Edit, Place, Step};
use super::measure::{PLAIN_OPCODES, edge_parameters};
use super::sweep::ways;
use crate::generate::clif::Program;
use crate::generate::clif::evaluate::{Base, Held, address_operand, ones, trace};
use crate::load::clif::instructions;
use cranelift_codegen::ir::types::{I8, I16, I32};
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Value};

/// Most faults lie within so many instructions of a wrong value. The last takes all it depends on.
const SLICE_DEPTHS: [u32; 4] = [1, 2, 3, u32::MAX];

/// What the values of a program held in its one case.
pub(super) struct Trace(Vec<Vec<Option<Held>>>);

impl Trace {
    pub fn of(program: &Program) -> Self {
        Self(trace(&program.functions, &program.cases[0].arguments, program.orders()[0]))
    }

    pub fn held(&self, function: usize, value: Value) -> Option<Held> {
        self.0[function][value.as_u32() as usize]
    }

    /// One of the things that a value may have held, unless it is an address. Zero if nothing did.
    pub fn bits(&self, function: usize, value: Value) -> Option<u128> {
        let held = self.held(function, value).unwrap_or_default();
        (held.base == Base::Zero).then_some(held.bits)
    }
}

/// Whether the program reaches memory by a number, and no parameter shows that it does. The file
/// of such a program would not be known for one that clif-util must not run.
pub(super) fn hides_an_address(program: &Program) -> bool {
    let trace = std::cell::LazyCell::new(|| Trace::of(program));
    let is_absolute = |(function, body): (usize, &Function)| {
        let mut addresses = instructions(body).filter_map(|instruction| {
            Some(
                body.dfg.inst_args(instruction)
                    [address_operand(body.dfg.insts[instruction].opcode())?],
            )
        });
        addresses.any(|address| {
            trace.held(function, address).is_some_and(|held| held.base == Base::Zero)
        })
    };
    edge_parameters(program).next().is_none()
        && program.functions.iter().enumerate().any(is_absolute)
}

/// Simpler bit patterns of the same width.
fn plainer(bits: u128, width: u32) -> impl Iterator<Item = u128> {
    let halves =
        (0..width.ilog2()).rev().take(3).map(|log| u128::MAX / ones(2 << log) * ones(1 << log));
    let parts = halves.flat_map(move |mask| [bits & mask, bits & !mask]);
    [0, 1, ones(width)].into_iter().chain(parts).filter(move |&other| other != bits)
}

fn places(program: &Program) -> Vec<(Place, &Function)> {
    (program.functions.iter().enumerate())
        .flat_map(|(function, body)| {
            instructions(body).map(move |instruction| (Place { function, instruction }, body))
        })
        .collect()
}

/// The steps that keep only the last few instructions of a value, the shallowest first.
pub(super) fn slices(program: &Program) -> Vec<Step> {
    let (places, mut steps) = (places(program), Vec::new());
    for depth in SLICE_DEPTHS {
        let mut slices = Vec::from_iter(places.iter().filter_map(|&(place, body)| {
            Edit::slice_of(body, place.instruction, depth)
                .filter(|slice| {
                    depth == 1
                        || Edit::slice_of(body, place.instruction, depth.min(4) - 1).as_ref()
                            != Some(slice)
                })
                .map(|slice| (slice, place.function))
        }));
        slices.sort_by_key(|(slice, _)| slice.len());
        steps.extend(slices.into_iter().map(|(slice, function)| Step::Slice(function, slice)));
    }
    steps
}

pub(super) fn steps(program: &Program, trace: &Trace) -> Vec<Step> {
    let functions = || program.functions.iter().enumerate();
    let (places, mut steps) = (places(program), slices(program));
    steps.push(Step::OntoStack(edge_parameters(program).collect()));
    steps.extend((1..program.functions.len()).map(Step::Promote));
    let has_result = |body: &Function, instruction: Inst| body.dfg.has_results(instruction);
    steps.extend(
        places
            .iter()
            .filter(|(place, body)| place.function == 0 && has_result(body, place.instruction))
            .map(|&(place, _)| Step::ReturnAt(place.instruction)),
    );
    for (function, body) in functions() {
        let (results, parameters) = (body.signature.returns.len(), body.signature.params.len());
        steps.extend(
            (0..results).filter(|_| results > 2).map(|kept| Step::Results(function, vec![kept])),
        );
        steps.extend(without_some(results).map(|kept| Step::Results(function, kept)));
        steps.extend(without_some(parameters).map(|kept| Step::Parameters(function, kept)));
    }
    for &(place, body) in &places {
        if body.dfg.insts[place.instruction].exception_table().is_some() {
            steps.push(Step::Untry(place));
            continue;
        }
        let ways = ways(body, place.instruction).len();
        steps.extend((0..ways).filter(|_| ways > 1).map(|way| Step::Jump(place, way)));
    }
    for &(place, body) in places.iter().rev() {
        let opcode = body.dfg.insts[place.instruction].opcode();
        if address_operand(opcode).is_some() {
            steps.extend([Step::Direct(place), Step::Unatomic(place)]);
        }
        if !opcode.is_terminator() {
            steps.push(Step::Remove(place));
        }
    }
    for &(place, body) in places.iter().rev() {
        for &result in body.dfg.inst_results(place.instruction) {
            let alike =
                body.dfg.inst_args(place.instruction).iter().filter(|&&operand| {
                    body.dfg.value_type(operand) == body.dfg.value_type(result)
                });
            steps.extend(alike.map(|&operand| Step::Substitute(place.function, result, operand)));
        }
    }
    for &(Place { function, instruction }, body) in &places {
        let constant = |it: Inst| match (body.dfg.inst_args(it), body.dfg.inst_results(it)) {
            ([], &[value]) => Some((value, (body.dfg.insts[it], body.dfg.value_type(value)))),
            _ => None,
        };
        let Some((value, own)) = constant(instruction) else { continue };
        let earlier = instructions(body).take_while(|&it| it != instruction).filter_map(constant);
        let twins = earlier.filter(|(_, other)| *other == own).take(1);
        steps.extend(twins.map(|(twin, _)| Step::Substitute(function, value, twin)));
    }
    for (place, body) in places.iter().filter(|(place, _)| place.function == 0) {
        let is_narrow = |value: &&Value| matches!(body.dfg.value_type(**value), I8 | I16 | I32);
        for &result in body.dfg.inst_results(place.instruction).iter().filter(is_narrow) {
            // A count of zeros that runs on is wrong only where the next bit is clear.
            steps.extend([u64::MAX, 1, 2].map(|upper| Step::Cut(result, upper)));
            steps.extend([Opcode::Uextend, Opcode::Sextend].map(|by| Step::ReturnWide(result, by)));
        }
    }
    for (function, body) in functions() {
        let later = body.layout.blocks().skip(1).flat_map(|block| body.dfg.block_params(block));
        steps.extend(later.map(|&value| Step::Input(function, value)));
    }
    steps.extend(polish(program, trace, &places));
    steps
}

/// Lists of places below `count` that lack a half, a quarter and so on down to one.
fn without_some(count: usize) -> impl Iterator<Item = Vec<usize>> {
    let widths = std::iter::successors((count > 0).then_some(count.div_ceil(2)), |&width| {
        (width > 1).then_some(width.div_ceil(2))
    });
    widths.flat_map(move |width| {
        (0..count.div_ceil(width))
            .rev()
            .map(move |part| (0..count).filter(|place| place / width != part).collect())
    })
}

/// Steps that remove no instruction, but make the programs of one cause alike and easy to read.
fn polish(program: &Program, trace: &Trace, places: &[(Place, &Function)]) -> Vec<Step> {
    let mut steps = vec![Step::EveryIsa];
    let lines = program.header.targets.iter().flat_map(|line| &line.settings);
    let mut settings =
        Vec::from_iter(lines.chain(&program.header.settings).map(|flag| flag.name.clone()));
    settings.sort();
    settings.dedup();
    steps.push(Step::Unset(settings.clone()));
    steps.extend(settings.into_iter().map(|name| Step::Unset(vec![name])));
    steps.extend(
        (0..program.functions.len())
            .flat_map(|function| [Step::PlainSignature(function), Step::PlainFrame(function)]),
    );
    for &(place, body) in places {
        let data = body.dfg.insts[place.instruction];
        let plainer = PLAIN_OPCODES.iter().take_while(|&&plain| plain != data.opcode());
        steps.extend(
            plainer
                .filter(|plain| plain.format() == data.opcode().format())
                .map(|&plain| Step::Opcode(place, plain)),
        );
        if data.memflags().is_some() {
            steps.extend(
                [None, data.memflags_data(&body.dfg).and_then(|flags| flags.explicit_endianness())]
                    .map(|order| Step::Flags(place, order)),
            );
        }
    }
    for (place, (ty, &bits)) in program.parameters().zip(&program.cases[0].arguments).enumerate() {
        steps.extend(plainer(bits, ty.bits()).map(|bits| Step::Argument(place, bits)));
    }
    for &(place, body) in places {
        use InstructionData::{UnaryConst, UnaryIeee32, UnaryIeee64, UnaryImm};
        if let UnaryImm { .. } | UnaryConst { .. } | UnaryIeee32 { .. } | UnaryIeee64 { .. } =
            body.dfg.insts[place.instruction]
        {
            let value = body.dfg.first_result(place.instruction);
            let bits = trace.bits(place.function, value).unwrap_or_default();
            steps.extend(
                plainer(bits, body.dfg.value_type(value).bits().clamp(8, 128))
                    .map(|bits| Step::Constant(place.function, value, bits)),
            );
        }
    }
    steps
}
