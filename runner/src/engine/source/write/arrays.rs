//! Arrays and slices. Their templates always get a variable as `$array` and `$slice`.

use super::body::{Body, is_plain, local_name};
use super::speller::{Fills, Spelled, element};
use crate::lang::{Expr, Node, Shape, Type, Value};
use crate::load::compiler::{Construct, Slot};

impl Body<'_> {
    /// Some value of a shape, for a variable that gets its real one later.
    pub fn zero(&mut self, shape: Shape) -> Spelled {
        let scalar = self.speller.constant(Value::new(element(shape), 0))?;
        match shape {
            Shape::Unit | Shape::Scalar(_) => Ok(scalar),
            Shape::Array(..) => self.shaped(Construct::Repeat, shape, &[(Slot::Value, &scalar)]),
            Shape::Slice(ty) => {
                let array = self.temporary();
                self.declare(&array, Shape::Array(ty, 1))?;
                self.view(&array, ty, 1)
            }
        }
    }

    /// Fills a template that may ask for the name and the length of `shape`.
    fn shaped(&mut self, construct: Construct, shape: Shape, fills: Fills) -> Spelled {
        let (name, length) = (self.speller.shape(shape)?, length(shape).unwrap_or(0).to_string());
        self.speller.construct(
            construct,
            element(shape),
            &[fills, &[(Slot::Shape, &name), (Slot::Length, &length)]].concat(),
        )
    }

    fn view(&mut self, array: &str, ty: Type, length: u32) -> Spelled {
        self.shaped(
            Construct::View,
            Shape::Slice(ty),
            &[(Slot::Array, array), (Slot::Length, &length.to_string())],
        )
    }

    /// A variable that is the array itself, or that holds the slice.
    fn place(&mut self, base: &Expr) -> Spelled {
        match base.node {
            Node::Local(local) => Ok(local_name(local.0)),
            _ => self.value(base).and_then(|code| self.hold(base.shape, &code.text)),
        }
    }

    fn size(&mut self, size: u32) -> Spelled {
        self.speller.constant(Value::new(Type::U64, size.into()))
    }

    pub fn of_array(&mut self, expr: &Expr) -> Spelled {
        let ty = expr.ty();
        match &expr.node {
            Node::Array(elements) => {
                let elements = self.operands(&Vec::from_iter(elements), true)?;
                let elements = self.speller.spelling.list(&elements);
                self.shaped(Construct::List, expr.shape, &[(Slot::Elements, &elements)])
            }
            Node::Repeat(value) => {
                let plain =
                    is_plain(&self.speller.choice(Construct::Repeat, ty)?.code, &[Slot::Value]);
                let value = self.operands(&[value], plain)?;
                self.shaped(Construct::Repeat, expr.shape, &[(Slot::Value, &value[0])])
            }
            Node::Index { base, index } => {
                let get =
                    if length(base.shape).is_some() { Construct::Get } else { Construct::SliceGet };
                let place = self.place(base)?;
                let index = self.operands(&[index], false)?;
                self.shaped(
                    get,
                    base.shape,
                    &[(Slot::Array, &place), (Slot::Slice, &place), (Slot::Index, &index[0])],
                )
            }
            Node::Slice { base, from, to } => {
                let mut slice = self.place(base)?;
                if let Some(length) = length(base.shape) {
                    slice = self.view(&slice, ty, length)?;
                } else {
                    slice = self.read(slice, base.shape)?;
                }
                if from.is_none() && to.is_none() {
                    return Ok(slice);
                }
                let slice = self.hold(expr.shape, &slice)?;
                let mut given = self.operands(
                    &Vec::from_iter(from.iter().chain(to).map(|bound| &**bound)),
                    false,
                )?;
                if from.is_none() {
                    given.insert(0, self.size(0)?);
                }
                if to.is_none() {
                    given.push(self.speller.construct(
                        Construct::Len,
                        ty,
                        &[(Slot::Slice, &slice)],
                    )?);
                }
                self.shaped(
                    Construct::Cut,
                    expr.shape,
                    &[(Slot::Slice, &slice), (Slot::From, &given[0]), (Slot::To, &given[1])],
                )
            }
            Node::Len(base) => match length(base.shape) {
                Some(length) => self.effect(base).and_then(|()| self.size(length)),
                None => self.place(base).and_then(|slice| {
                    self.speller.construct(Construct::Len, base.ty(), &[(Slot::Slice, &slice)])
                }),
            },
            _ => unreachable!("the rest have nothing to do with arrays"),
        }
    }

    /// `place[index] = value`
    pub fn set(&mut self, place: &str, shape: Shape, index: &Expr, value: &Expr) -> Spelled<()> {
        let set = if length(shape).is_some() { Construct::Set } else { Construct::SliceSet };
        let (operands, length) =
            (self.operands(&[value, index], false)?, length(shape).unwrap_or(0).to_string());
        let fills = [
            (Slot::Array, place),
            (Slot::Slice, place),
            (Slot::Length, &length),
            (Slot::Value, &operands[0]),
            (Slot::Index, &operands[1]),
        ];
        self.emit(set, element(shape), &fills)
    }
}

fn length(shape: Shape) -> Option<u32> {
    match shape {
        Shape::Array(_, length) => Some(length),
        _ => None,
    }
}
