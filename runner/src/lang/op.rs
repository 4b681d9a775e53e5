//! The operator table: how each operation is written, and which types it takes and gives.
//!
//! The parser, the printer and the generators all read this table. Meaning is not here: a new
//! operator needs a row, an arm in the folder and an arm in the lowering.

use super::Type;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// An operation that evaluates all its operands, left to right. `&&` and `||` are tree nodes.
///
/// The name in snake case (`add`, `wrapping_shl`, `cast`) is what `--ops` and compiler files use.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Not,
    Neg,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Cast,
    Convert,
    WrappingAdd,
    WrappingSub,
    WrappingMul,
    WrappingNeg,
    WrappingAbs,
    WrappingShl,
    WrappingShr,
    SaturatingAdd,
    SaturatingSub,
    SaturatingMul,
    Abs,
    Min,
    Max,
    RotateLeft,
    RotateRight,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    ReverseBits,
    Sqrt,
    Copysign,
    Floor,
    Ceil,
    Trunc,
    RoundTiesEven,
    MulAdd,
    Minimum,
    Maximum,
    IsNan,
    ToBits,
    BitsOf,
    FromBits,
}

/// How an operation is written. Methods and functions go by the operator's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `a + b`
    Infix(&'static str),
    /// `-a`
    Prefix(&'static str),
    /// `a as T`
    As,
    /// `a.min(b)`
    Method,
    /// `bits_of(a)`
    Function,
    /// `convert::<T>(a)`
    Turbofish,
    /// `T::from_bits(a)`
    Associated,
}

/// A family of types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Any,
    Number,
    Integer,
    IntegerOrBool,
    Signed,
    SignedOrFloat,
    Float,
    /// `u32` and `u64`, the bits of the two float types.
    FloatBits,
}

impl Domain {
    pub fn contains(self, ty: Type) -> bool {
        match self {
            Self::Any => true,
            Self::Number => ty != Type::Bool,
            Self::Integer => ty.is_integer(),
            Self::IntegerOrBool => !ty.is_float(),
            Self::Signed => ty.is_signed(),
            Self::SignedOrFloat => ty.is_signed() || ty.is_float(),
            Self::Float => ty.is_float(),
            Self::FloatBits => matches!(ty, Type::U32 | Type::U64),
        }
    }
}

/// The type of an operand after the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// That of the first.
    Same,
    /// Any integer type: a shift count.
    Count,
}

/// The type of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yield {
    /// That of the first operand.
    Same,
    Fixed(Type),
    /// The unsigned integer as wide as the first operand.
    Bits,
    /// The float as wide as the first operand.
    Float,
    /// A type that the program names.
    Named(Domain),
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub syntax: Syntax,
    pub first: Domain,
    pub rest: &'static [Operand],
    pub result: Yield,
}

impl Op {
    pub const fn signature(self) -> Signature {
        use Domain::{
            Any, Float, FloatBits, Integer, IntegerOrBool, Number, Signed, SignedOrFloat,
        };
        use Syntax::{As, Associated, Function, Infix, Method, Prefix, Turbofish};
        const NONE: &[Operand] = &[];
        const ONE: &[Operand] = &[Operand::Same];
        const TWO: &[Operand] = &[Operand::Same, Operand::Same];
        const COUNT: &[Operand] = &[Operand::Count];
        const SAME: Yield = Yield::Same;
        const BOOL: Yield = Yield::Fixed(Type::Bool);
        let (syntax, first, rest, result) = match self {
            Self::Add => (Infix("+"), Number, ONE, SAME),
            Self::Sub => (Infix("-"), Number, ONE, SAME),
            Self::Mul => (Infix("*"), Number, ONE, SAME),
            Self::Div => (Infix("/"), Number, ONE, SAME),
            Self::Rem => (Infix("%"), Number, ONE, SAME),
            Self::Shl => (Infix("<<"), Integer, COUNT, SAME),
            Self::Shr => (Infix(">>"), Integer, COUNT, SAME),
            Self::BitAnd => (Infix("&"), IntegerOrBool, ONE, SAME),
            Self::BitOr => (Infix("|"), IntegerOrBool, ONE, SAME),
            Self::BitXor => (Infix("^"), IntegerOrBool, ONE, SAME),
            Self::Not => (Prefix("!"), IntegerOrBool, NONE, SAME),
            Self::Neg => (Prefix("-"), SignedOrFloat, NONE, SAME),
            Self::Eq => (Infix("=="), Any, ONE, BOOL),
            Self::Ne => (Infix("!="), Any, ONE, BOOL),
            Self::Lt => (Infix("<"), Any, ONE, BOOL),
            Self::Le => (Infix("<="), Any, ONE, BOOL),
            Self::Gt => (Infix(">"), Any, ONE, BOOL),
            Self::Ge => (Infix(">="), Any, ONE, BOOL),
            Self::Cast => (As, Any, NONE, Yield::Named(Number)),
            Self::Convert => (Turbofish, Number, NONE, Yield::Named(Integer)),
            Self::WrappingAdd
            | Self::WrappingSub
            | Self::WrappingMul
            | Self::SaturatingAdd
            | Self::SaturatingSub
            | Self::SaturatingMul
            | Self::Min
            | Self::Max => (Method, Integer, ONE, SAME),
            Self::WrappingNeg | Self::SwapBytes | Self::ReverseBits => {
                (Method, Integer, NONE, SAME)
            }
            Self::WrappingAbs => (Method, Signed, NONE, SAME),
            Self::WrappingShl | Self::WrappingShr | Self::RotateLeft | Self::RotateRight => {
                (Method, Integer, COUNT, SAME)
            }
            Self::Abs => (Method, SignedOrFloat, NONE, SAME),
            Self::CountOnes | Self::LeadingZeros | Self::TrailingZeros => {
                (Method, Integer, NONE, Yield::Fixed(Type::U32))
            }
            Self::Sqrt | Self::Floor | Self::Ceil | Self::Trunc | Self::RoundTiesEven => {
                (Method, Float, NONE, SAME)
            }
            Self::Copysign | Self::Minimum | Self::Maximum => (Method, Float, ONE, SAME),
            Self::MulAdd => (Method, Float, TWO, SAME),
            Self::IsNan => (Method, Float, NONE, BOOL),
            Self::ToBits => (Method, Float, NONE, Yield::Bits),
            Self::BitsOf => (Function, Float, NONE, Yield::Bits),
            Self::FromBits => (Associated, FloatBits, NONE, Yield::Float),
        };
        Signature { syntax, first, rest, result }
    }

    /// Whether the operation gives a `result` from a first operand of type `first`.
    pub fn gives(self, first: Type, result: Type) -> bool {
        let signature = self.signature();
        signature.first.contains(first)
            && match signature.result {
                Yield::Same => result == first,
                Yield::Fixed(ty) => result == ty,
                Yield::Bits => result == first.unsigned(),
                Yield::Float => result.is_float() && result.unsigned() == first,
                // Rust casts a `bool` to integers only.
                Yield::Named(domain) => {
                    domain.contains(result) && !(first == Type::Bool && result.is_float())
                }
            }
    }
}
