//! Fills a compiler file's templates, and collects the definitions that they ask for.

use crate::lang::{Op, Shape, Type, Use, Value};
use crate::load::compiler::{Choice, Construct, Part, Slot, Spelling, Template};
use rustc_hash::FxHashSet;
use std::borrow::Cow;

/// What a program needs and a compiler file lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unspelled {
    #[error("the type `{0}`")]
    Type(Type),
    #[error("`{0}` on `{1}`")]
    Operator(Op, Type),
    #[error("`{}`{}", .0.key(), if .0.is_for_one_arm() { ", which only one arm needs" } else { "" })]
    Construct(Construct),
}

pub type Spelled<T = String> = Result<T, Unspelled>;

/// The text for some placeholders.
pub type Fills<'a> = &'a [(Slot, &'a str)];

/// Pieces of source for the top of the file, each once, and after those that it uses.
#[derive(Default)]
pub struct Definitions {
    pub text: String,
    seen: FxHashSet<String>,
}

impl Definitions {
    pub fn add(&mut self, piece: String) {
        if !self.seen.contains(&piece) {
            self.text.push_str(&piece);
            self.text.push('\n');
            self.seen.insert(piece);
        }
    }
}

/// Fills a template whose placeholders are all among `fills`.
pub fn fill(template: &Template, fills: Fills) -> String {
    let mut text = String::new();
    for part in template.parts() {
        append(&mut text, part, given(part, fills).unwrap_or_default());
    }
    text
}

fn given<'a>(part: &'a Part, fills: Fills<'a>) -> Option<&'a str> {
    match part {
        Part::Text(text) => Some(text),
        Part::Slot(slot, _) => fills.iter().find(|(own, _)| own == slot).map(|(_, text)| *text),
    }
}

fn append(text: &mut String, part: &Part, piece: &str) {
    match part {
        Part::Slot(_, indent) if !indent.is_empty() && piece.contains('\n') => {
            text.push_str(&piece.replace('\n', &format!("\n{indent}")));
        }
        _ => text.push_str(piece),
    }
}

/// The types that a template may ask about.
#[derive(Clone, Copy)]
struct About {
    first: Type,
    count: Type,
    result: Type,
}

pub struct Speller<'a> {
    pub spelling: &'a Spelling,
    pub definitions: &'a mut Definitions,
}

impl<'a> Speller<'a> {
    pub fn choice(&self, construct: Construct, ty: Type) -> Spelled<&'a Choice> {
        self.spelling.construct(construct, ty).ok_or(Unspelled::Construct(construct))
    }

    pub fn has(&self, construct: Construct, ty: Type) -> bool {
        self.choice(construct, ty).is_ok()
    }

    pub fn construct(&mut self, construct: Construct, ty: Type, fills: Fills) -> Spelled {
        self.write(self.choice(construct, ty)?, About { first: ty, count: ty, result: ty }, fills)
    }

    pub fn operator_choice(&self, used: &Use) -> Spelled<&'a Choice> {
        used.operands.iter().chain([&used.result]).try_for_each(|&ty| self.ty(ty).map(drop))?;
        self.spelling.operator(used).ok_or(Unspelled::Operator(used.op, used.operands[0]))
    }

    pub fn operator(&mut self, used: &Use, operands: &[String]) -> Spelled {
        let fills: Vec<_> = [Slot::A, Slot::B, Slot::C]
            .into_iter()
            .zip(operands.iter().map(String::as_str))
            .collect();
        let about = About {
            first: used.operands[0],
            count: used.operands[operands.len() - 1],
            result: used.result,
        };
        self.write(self.operator_choice(used)?, about, &fills)
    }

    fn ty(&self, ty: Type) -> Spelled<&'a str> {
        self.spelling.type_name(ty).ok_or(Unspelled::Type(ty))
    }

    pub fn shape(&mut self, shape: Shape) -> Spelled {
        match shape {
            Shape::Unit | Shape::Scalar(_) => self.ty(element(shape)).map(str::to_owned),
            Shape::Array(ty, length) => {
                self.construct(Construct::Array, ty, &[(Slot::Length, &length.to_string())])
            }
            Shape::Slice(ty) => self.construct(Construct::Slice, ty, &[]),
        }
    }

    pub fn constant(&mut self, value: Value) -> Spelled {
        let Value { ty, bits } = value;
        self.ty(ty)?;
        let sign = 1 << (ty.bits() - 1);
        let (text, finite) = match ty {
            Type::Bool => ((bits != 0).to_string(), true),
            Type::F32 => (
                format!("{:?}", f32::from_bits(bits as u32)),
                f32::from_bits(bits as u32).is_finite(),
            ),
            Type::F64 => (
                format!("{:?}", f64::from_bits(bits as u64)),
                f64::from_bits(bits as u64).is_finite(),
            ),
            _ if ty.is_signed() => (value.signed().to_string(), true),
            _ => (bits.to_string(), true),
        };
        let special = !finite || bits == sign && (ty.is_signed() || ty.is_float());
        // No language reads every NaN from a number's text.
        let needs_special = !finite
            && !self
                .choice(Construct::Number, ty)
                .is_ok_and(|own| own.code.slots().all(|slot| slot != Slot::Value));
        let construct = if needs_special || special && self.has(Construct::Special, ty) {
            Construct::Special
        } else {
            Construct::Number
        };
        let [whole, high, low] =
            [bits, bits >> 64, bits & u128::from(u64::MAX)].map(|bits| format!("{bits:#x}"));
        self.construct(
            construct,
            ty,
            &[(Slot::Value, &text), (Slot::Bits, &whole), (Slot::High, &high), (Slot::Low, &low)],
        )
    }

    fn write(&mut self, choice: &Choice, about: About, fills: Fills) -> Spelled {
        if let Some(define) = &choice.define {
            let piece = self.render(define, about, fills)?;
            self.definitions.add(piece);
        }
        self.render(&choice.code, about, fills)
    }

    fn render(&mut self, template: &Template, about: About, fills: Fills) -> Spelled {
        let mut text = String::new();
        for part in template.parts() {
            match (given(part, fills), part) {
                (None, Part::Slot(slot, _)) => text.push_str(&self.of_types(*slot, about)?),
                (piece, _) => append(&mut text, part, piece.unwrap_or_default()),
            }
        }
        Ok(text)
    }

    fn of_types(
        &mut self,
        slot: Slot,
        About { first, count, result }: About,
    ) -> Spelled<Cow<'a, str>> {
        let name = |ty: Type| Cow::Borrowed(ty.into());
        let least = |ty: Type| Value::new(ty, u128::from(ty.is_signed()) << (ty.bits() - 1));
        let most = |ty: Type| Value::new(ty, !least(ty).bits);
        // A float holds these powers of two exactly, or as an infinity above every value.
        let ceiling = 2f64.powi((result.bits() - u32::from(result.is_signed())) as i32);
        let float = |x: f64| {
            Value::new(
                first,
                if first == Type::F32 { (x as f32).to_bits().into() } else { x.to_bits().into() },
            )
        };
        Ok(match slot {
            Slot::Type => self.ty(first)?.into(),
            Slot::Unsigned => self.ty(first.unsigned())?.into(),
            Slot::Result => self.ty(result)?.into(),
            Slot::Count => self.ty(count)?.into(),
            Slot::TypeName => name(first),
            Slot::UnsignedName => name(first.unsigned()),
            Slot::ResultName => name(result),
            Slot::CountName => name(count),
            Slot::Width => first.bits().to_string().into(),
            Slot::Min => self.constant(least(first))?.into(),
            Slot::Max => self.constant(most(first))?.into(),
            Slot::ResultMin => self.constant(least(result))?.into(),
            Slot::ResultMax => self.constant(most(result))?.into(),
            Slot::Floor => {
                self.constant(float(if result.is_signed() { -ceiling } else { 0.0 }))?.into()
            }
            Slot::Ceiling => self.constant(float(ceiling))?.into(),
            other => unreachable!("{other:?} is filled wherever a file may use it"),
        })
    }
}

/// The type that chooses among a rule's templates. `()` is written as a `bool`, so that a file
/// needs no second spelling of functions and of `return`.
pub fn element(shape: Shape) -> Type {
    if shape == Shape::Unit { Type::Bool } else { shape.element() }
}
