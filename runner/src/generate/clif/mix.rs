//! What a few dozen programs have in common: targets, settings, types, a signature and the kinds
//! of construct. Each mix leaves most things out, so that what remains meets itself often.

use super::forms::{FORMS, Form, TYPES, forms_of};
use super::numbers::{percent, pick};
use super::support::Backend;
use crate::clif::{Isa, shared_flags};
use crate::load::clif::{Header, TargetLine};
use crate::model::Flag;
use crate::target::Target;
use cranelift_codegen::ir::types::*;
use cranelift_codegen::ir::{Endianness, Opcode, Type};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use std::sync::Arc;
use strum::VariantArray;

/// A construct that takes more than one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Branch,
    Table,
    Loop,
    Call,
    Pressure,
    /// The register that this instruction reads is read before and after another construct.
    Keep(Opcode),
}

/// Where a mix's programs keep their memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    Stack,
    /// The end of a page that unmapped memory follows. Its address is a parameter.
    Edge,
}

/// What every program of a mix has.
#[derive(Clone, Copy, Debug)]
pub enum Focus {
    Form(&'static Form),
    Construct(Construct, Opcode),
}

/// The opcodes that only a construct makes.
pub const CONSTRUCTS: [(Construct, Opcode); 12] = [
    (Construct::Branch, Opcode::Brif),
    (Construct::Loop, Opcode::Jump),
    (Construct::Table, Opcode::BrTable),
    (Construct::Call, Opcode::Call),
    (Construct::Call, Opcode::CallIndirect),
    (Construct::Call, Opcode::TryCall),
    (Construct::Call, Opcode::TryCallIndirect),
    (Construct::Call, Opcode::ReturnCall),
    (Construct::Call, Opcode::ReturnCallIndirect),
    (Construct::Keep(Opcode::GetPinnedReg), Opcode::GetPinnedReg),
    (Construct::Keep(Opcode::GetStackPointer), Opcode::GetStackPointer),
    (Construct::Keep(Opcode::GetFramePointer), Opcode::GetFramePointer),
];

/// Forms of one opcode.
pub type Group = Vec<&'static Form>;

pub struct Mix {
    pub header: Arc<Header>,
    pub isas: Vec<Isa>,
    pub focus: Focus,
    pub types: Vec<Type>,
    /// A mix with memory has two more, which are `i64`: a balance for addresses, and an address.
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
    pub constructs: Vec<Construct>,
    pub room: Option<Room>,
    /// The byte order of most accesses.
    pub order: Option<Endianness>,
    /// All that the targets can lower at these types.
    pub groups: Vec<Group>,
    /// For each of [`TYPES`], the forms with such a result.
    makers: Vec<Vec<Group>>,
}

/// How many mixes and visits in a hundred may have the forms that are [`is_rare`].
pub const RARE_SHARE: u32 = 5;

/// What few front ends emit and no backend has in full. Left unchecked, it is most of what fails.
pub fn is_rare(form: &Form) -> bool {
    form.types().any(is_rare_type)
        || (form.opcode, form.order) == (Opcode::Bitcast, Some(Endianness::Big))
}

pub fn is_rare_type(ty: Type) -> bool {
    matches!(ty, F16 | F128) || ty.is_vector() && ty.bits() < 128
}

/// One of some forms. Most code is scalar, so those on integers get more attention.
fn draw(random: &mut ChaCha8Rng, forms: &[&'static Form]) -> Option<&'static Form> {
    let weight = |ty: Type| match ty {
        I8 | I16 | I32 | I64 => 3,
        I128 | F32 | F64 => 2,
        _ => 1,
    };
    forms.choose_weighted(random, |form| form.types().map(weight).min().unwrap_or(1)).ok().copied()
}

fn grouped(forms: impl Iterator<Item = &'static Form>) -> Vec<Group> {
    Vec::from_iter(forms).chunk_by(|a, b| a.opcode == b.opcode).map(<[_]>::to_vec).collect()
}

impl Mix {
    /// `None` if the draw was a form that no target lowers.
    pub fn new(random: &mut ChaCha8Rng, backends: &[Backend], opcode: Opcode) -> Option<Self> {
        let has_rarities = percent(random, RARE_SHARE);
        let is_open = |form: &Form| has_rarities || !is_rare(form);
        let focus = match CONSTRUCTS.iter().find(|(_, own)| *own == opcode) {
            Some(&(construct, _)) => Focus::Construct(construct, opcode),
            None => {
                let forms = forms_of(opcode).iter().filter(|form| is_open(form));
                Focus::Form(draw(random, &Vec::from_iter(forms))?)
            }
        };
        let mut able = Vec::from_iter(backends.iter().filter(|backend| match focus {
            Focus::Form(form) => backend.lowers(form),
            Focus::Construct(_, Opcode::GetPinnedReg) => backend.has_pinned_register(),
            Focus::Construct(..) => true,
        }));
        // One ISA alone has the instructions that the others lack.
        let lone = able.choose(random)?.isa;
        if percent(random, 8) {
            able.retain(|backend| backend.isa == lone);
        }
        let lowers = |form: &Form| is_open(form) && able.iter().all(|backend| backend.lowers(form));
        let types = choose_types(random, focus, &lowers);
        let mut constructs = Vec::new();
        for (construct, share) in [
            (Construct::Branch, 20),
            (Construct::Table, 5),
            (Construct::Loop, 6),
            (Construct::Call, 4),
            (Construct::Pressure, 2),
        ] {
            if percent(random, share) {
                constructs.push(construct);
            }
        }
        let mut isas = Vec::from_iter(able.iter().map(|backend| backend.isa));
        isas.sort();
        isas.dedup();
        let needs_memory = matches!(focus, Focus::Form(form) if form.touches_memory());
        let room =
            (needs_memory || percent(random, 25)).then(|| pick(random, &[Room::Stack, Room::Edge]));
        let is_one_order = isas.iter().all(|isa| isa.endianness() == isas[0].endianness());
        let order =
            if is_one_order && percent(random, 70) { None } else { Some(Endianness::Little) };
        let admits = |form: &Form| {
            let has_types = form.types().all(|ty| ty == I8 || types.contains(&ty));
            has_types
                && (!form.touches_memory()
                    || room.is_some() && (is_one_order || form.order.is_some()))
        };
        let forms = Vec::from_iter(FORMS.iter().filter(|form| admits(form) && lowers(form)));
        if matches!(focus, Focus::Form(form) if !admits(form)) {
            return None;
        }
        let makers = |ty| grouped(forms.iter().copied().filter(|form| form.results.contains(&ty)));
        let first = match focus {
            Focus::Form(form) => form.results.first().copied(),
            Focus::Construct(..) => None,
        };
        let mut results = vec![first.unwrap_or(types[0])];
        results.extend(
            (0..if room.is_some() { 1 } else { 3 })
                .map(|_| if percent(random, 12) { I8 } else { pick(random, &types) }),
        );
        let mut parameters =
            Vec::from_iter(types.iter().flat_map(|&ty| [ty; 2]).chain([types[0], I64]));
        parameters.extend(room.iter().flat_map(|_| [I64; 2]));
        let pins = opcode == Opcode::GetPinnedReg;
        Some(Self {
            header: header(random, &able, pins.then_some("enable_pinned_reg")),
            groups: grouped(forms.iter().copied()),
            makers: TYPES.into_iter().map(makers).collect(),
            isas,
            focus,
            types,
            parameters,
            results,
            constructs,
            room,
            order,
        })
    }

    pub fn makers(&self, ty: Type) -> &[Group] {
        TYPES.iter().position(|&listed| listed == ty).map_or(&[], |place| &self.makers[place])
    }

    /// The forms of an opcode that have a result of this type.
    pub fn forms(&self, opcode: Opcode, ty: Type) -> &[&'static Form] {
        self.makers(ty).iter().find(|group| group[0].opcode == opcode).map_or(&[], |group| group)
    }
}

/// The types of the focus, and a few that some instruction connects with them.
fn choose_types(
    random: &mut ChaCha8Rng,
    focus: Focus,
    lowers: &dyn Fn(&Form) -> bool,
) -> Vec<Type> {
    let mut types = match focus {
        Focus::Form(form) => form.types().collect(),
        Focus::Construct(..) => Vec::new(),
    };
    if types.iter().any(|&ty| ty != I8) && percent(random, 80) {
        types.retain(|&ty| ty != I8);
    }
    types.extend(types.is_empty().then(|| pick(random, &[I8, I16, I32, I64])));
    let draws = if matches!(focus, Focus::Construct(Construct::Call, _)) {
        5
    } else {
        pick(random, &[0, 1, 1, 2])
    };
    for _ in 0..draws {
        let joins = |form: &&Form| {
            !is_rare(form)
                && form.types().any(|ty| types.contains(&ty))
                && form.types().any(|ty| ty != I8 && !types.contains(&ty))
        };
        let opcodes = grouped(FORMS.iter().filter(joins));
        let form = opcodes.choose(random).and_then(|group| draw(random, group));
        types.extend(form.filter(|form| lowers(form)).iter().flat_map(|form| form.types()));
    }
    // A vector is shifted by a scalar, and often made of one.
    if types.iter().all(|ty| ty.is_vector()) && percent(random, 50) {
        types.push(pick(random, &[I32, types[0].lane_type()]));
    }
    let mut distinct = Vec::new();
    for ty in types {
        distinct.extend((!distinct.contains(&ty)).then_some(ty));
    }
    let lead = random.random_range(0..distinct.len());
    distinct.swap(0, lead);
    distinct
}

/// For `i128` parameters, for many results, and for tail calls on x86_64.
pub const NEEDED_SETTINGS: [&str; 3] =
    ["enable_llvm_abi_extensions", "enable_multi_ret_implicit_sret", "preserve_frame_pointers"];

/// `setting` is one more to turn on.
pub fn header(random: &mut ChaCha8Rng, able: &[&Backend], setting: Option<&str>) -> Arc<Header> {
    let flag =
        |(name, value): (&str, &str)| Flag { name: name.to_owned(), value: value.to_owned() };
    let allocator = percent(random, 15).then_some(("regalloc_algorithm", "single_pass"));
    let switches = NEEDED_SETTINGS.into_iter().chain(setting).map(|name| (name, "true"));
    let settings = Vec::from_iter(switches.chain(allocator).map(flag));
    let targets = Vec::from_iter(able.iter().map(|backend| &*backend.target));
    Arc::new(Header {
        run: true,
        interpret: false,
        targets: target_lines(&targets, &settings),
        settings,
    })
}

/// A line for each ISA, with the features that all its targets have. A level adds its own.
pub fn target_lines(targets: &[&Target], settings: &[Flag]) -> Vec<TargetLine> {
    let line = |&isa: &Isa| {
        let own = Vec::from_iter(
            targets.iter().copied().filter(|target| Isa::of(&target.triple) == Some(isa)),
        );
        let (first, others) = own.split_first()?;
        let others = Vec::from_iter(others.iter().map(|other| &other.flags[..]));
        let features = shared_flags(&first.triple, &first.flags, &others);
        Some(TargetLine { isa: Some(isa), settings: settings.to_vec(), features })
    };
    Isa::VARIANTS.iter().filter_map(line).collect()
}
