//! Rust's inference for literals without a suffix: unification, then a fallback to `i32` or `f64`.

use crate::lang::{Shape, Type};

/// A scalar type that may not be known yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Known(Type),
    Open(usize),
}

/// What an open type may turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Any,
    Integer,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
}

/// A [`Shape`] during inference.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// Of an expression that never finishes, such as `return`.
    Never,
    Unit,
    Scalar(Ty),
    Array(Ty, u32),
    Slice(Ty, Access),
}

impl From<Type> for Form {
    fn from(ty: Type) -> Self {
        Self::Scalar(Ty::Known(ty))
    }
}

struct Variable {
    family: Family,
    same_as: Option<Ty>,
    negated: bool,
}

/// The open types of one function.
///
/// The function is checked twice. The first pass gathers constraints. After [`Self::solve`], the
/// second asks for the same types in the same order, and finds each of them known.
#[derive(Default)]
pub struct Inference {
    variables: Vec<Variable>,
    preferences: Vec<(Ty, Type)>,
    /// Floats, each with the type of its bits.
    bit_views: Vec<(Ty, Ty)>,
    solution: Option<std::vec::IntoIter<Type>>,
}

impl Inference {
    pub fn is_solved(&self) -> bool {
        self.solution.is_some()
    }

    pub fn fresh(&mut self, family: Family) -> Ty {
        if let Some(solution) = &mut self.solution {
            return Ty::Known(solution.next().expect("both passes take the same path"));
        }
        self.variables.push(Variable { family, same_as: None, negated: false });
        Ty::Open(self.variables.len() - 1)
    }

    fn resolve(&self, mut ty: Ty) -> Ty {
        while let Ty::Open(id) = ty
            && let Some(next) = self.variables[id].same_as
        {
            ty = next;
        }
        ty
    }

    /// Makes two types the same, if they can be.
    pub fn unify(&mut self, first: Ty, second: Ty) -> bool {
        match (self.resolve(first), self.resolve(second)) {
            (first, second) if first == second => true,
            (Ty::Known(_), Ty::Known(_)) => false,
            (Ty::Open(id), Ty::Known(ty)) | (Ty::Known(ty), Ty::Open(id)) => {
                let fits = match self.variables[id].family {
                    Family::Any => true,
                    Family::Integer => ty.is_integer(),
                    Family::Float => ty.is_float(),
                };
                self.variables[id].same_as = fits.then_some(Ty::Known(ty));
                fits
            }
            (Ty::Open(first), Ty::Open(second)) => {
                // The older one stays the root, which keeps the paths of a long list short.
                let (root, other) = (first.min(second), first.max(second));
                let family = match (self.variables[root].family, self.variables[other].family) {
                    (Family::Any, family) | (family, Family::Any) => family,
                    (one, another) if one == another => one,
                    _ => return false,
                };
                self.variables[root].family = family;
                self.variables[root].negated |= self.variables[other].negated;
                self.variables[other].same_as = Some(Ty::Open(root));
                true
            }
        }
    }

    /// Whether a value of the form `found` can stand where `wanted` is.
    pub fn accepts(&mut self, wanted: Form, found: Form) -> bool {
        match (wanted, found) {
            (_, Form::Never) | (Form::Unit, Form::Unit) => true,
            (Form::Scalar(a), Form::Scalar(b)) => self.unify(a, b),
            (Form::Array(a, n), Form::Array(b, m)) => n == m && self.unify(a, b),
            (Form::Slice(a, needs), Form::Slice(b, has)) => needs <= has && self.unify(a, b),
            _ => false,
        }
    }

    /// Rust insists on `preferred` here and we do not, so it only goes before the fallback.
    pub fn prefer(&mut self, ty: Ty, preferred: Type) {
        self.preferences.push((ty, preferred));
    }

    /// A type that is negated takes no preference, since those are all unsigned.
    pub fn negate(&mut self, ty: Ty) {
        if let Ty::Open(id) = self.resolve(ty) {
            self.variables[id].negated = true;
        }
    }

    /// The unsigned integer as wide as `float`.
    pub fn bits_of(&mut self, float: Ty) -> Ty {
        let bits = self.fresh(Family::Integer);
        match self.resolve(float) {
            Ty::Known(float) => Ty::Known(float.unsigned()),
            Ty::Open(_) => {
                self.bit_views.push((float, bits));
                bits
            }
        }
    }

    /// Closes every open type. What cannot hold is left for the second pass to report.
    pub fn solve(&mut self) {
        for (float, bits) in std::mem::take(&mut self.bit_views) {
            if self.resolve(bits) == Ty::Known(Type::U32) {
                self.unify(float, Ty::Known(Type::F32));
            }
            let ty = self.settle(float);
            self.unify(float, Ty::Known(ty));
            self.unify(bits, Ty::Known(ty.unsigned()));
        }
        for (ty, preferred) in std::mem::take(&mut self.preferences) {
            if matches!(self.resolve(ty), Ty::Open(id) if !self.variables[id].negated) {
                self.unify(ty, Ty::Known(preferred));
            }
        }
        let all: Vec<_> = (0..self.variables.len()).map(|id| self.settle(Ty::Open(id))).collect();
        self.solution = Some(all.into_iter());
    }

    /// The type, or its fallback while it is open.
    pub fn settle(&self, ty: Ty) -> Type {
        match self.resolve(ty) {
            Ty::Known(ty) => ty,
            Ty::Open(id) if self.variables[id].family == Family::Float => Type::F64,
            Ty::Open(_) => Type::I32,
        }
    }

    pub fn shape(&self, form: Form) -> Shape {
        match form {
            Form::Never | Form::Unit => Shape::Unit,
            Form::Scalar(ty) => Shape::Scalar(self.settle(ty)),
            Form::Array(ty, length) => Shape::Array(self.settle(ty), length),
            Form::Slice(ty, _) => Shape::Slice(self.settle(ty)),
        }
    }

    /// For messages.
    pub fn describe(&self, form: Form) -> String {
        let name = |ty| match self.resolve(ty) {
            Ty::Known(ty) => ty.into(),
            Ty::Open(id) => match self.variables[id].family {
                Family::Any => "{number or bool}",
                Family::Integer => "{integer}",
                Family::Float => "{float}",
            },
        };
        match form {
            Form::Never | Form::Unit => "`()`".into(),
            Form::Scalar(ty) => format!("`{}`", name(ty)),
            Form::Array(ty, length) => format!("`[{}; {length}]`", name(ty)),
            Form::Slice(ty, Access::Read) => format!("`&[{}]`", name(ty)),
            Form::Slice(ty, Access::Write) => format!("`&mut [{}]`", name(ty)),
        }
    }
}
