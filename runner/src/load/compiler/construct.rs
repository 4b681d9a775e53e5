//! The things, operators aside, that a compiler file may spell, and the placeholders of each.

use super::Slot;
use strum::{Display, IntoStaticStr, VariantArray};

/// The key of a compiler file under which a construct stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Section {
    Values,
    Operators,
    Statements,
    Arrays,
    Arms,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Construct {
    /// Any constant.
    Number,
    /// A signed type's least value, an infinity, a NaN or `-0.0`, where `number` will not do.
    Special,
    /// An operand that the harness has read.
    Load,
    /// A constant that the compiler cannot see through.
    Opaque,
    /// A variable that is read, where its name alone will not do.
    Variable,
    And,
    Or,
    /// `if` as an expression.
    Choose,
    Let,
    Assign,
    Discard,
    If,
    While,
    Break,
    Continue,
    Return,
    /// `return` from the test's own expression.
    Leave,
    Function,
    Parameter,
    /// Spelled under `statements`, and not the arm of that name.
    #[strum(serialize = "call")]
    FunctionCall,
    Array,
    List,
    Repeat,
    Get,
    Set,
    Slice,
    /// All of an array, as a slice.
    View,
    Cut,
    Len,
    SliceGet,
    SliceSet,
    Runtime,
    Literal,
    /// The literal arm, in a form that the language has to evaluate while compiling.
    Constant,
    Call,
    Mixed,
    Helper,
    HelperCall,
}

/// What every template of a rule may say about the type that chose it.
pub(super) const TYPE_SLOTS: &[Slot] =
    &[Slot::Type, Slot::TypeName, Slot::Unsigned, Slot::UnsignedName, Slot::Width];

pub(super) const OPERATOR_SLOTS: &[Slot] = &[
    Slot::A,
    Slot::B,
    Slot::C,
    Slot::Result,
    Slot::ResultName,
    Slot::Count,
    Slot::CountName,
    Slot::Min,
    Slot::Max,
    Slot::ResultMin,
    Slot::ResultMax,
    Slot::Floor,
    Slot::Ceiling,
];

impl Construct {
    /// Where a file spells it, such as `statements.while`.
    pub fn key(self) -> String {
        format!("{}.{self}", self.signature().0)
    }

    pub fn is_for_one_arm(self) -> bool {
        self.signature().0 == Section::Arms
    }

    pub(super) fn signature(self) -> (Section, &'static [Slot]) {
        use Section::{Arms, Arrays, Operators, Statements, Values};
        use Slot::{
            A, Arguments, Array, B, Bits, Body, Condition, Elements, Else, From, High, Index,
            Length, Low, MoreArguments, MoreParameters, Name, Number, Parameters, Place, Shape,
            Slice, Then, To, Value,
        };
        match self {
            Self::Number | Self::Special => (Values, &[Value, Bits, High, Low]),
            Self::Load => (Values, &[Place]),
            Self::Opaque => (Values, &[Value, Place]),
            Self::Variable => (Values, &[Name]),
            Self::And | Self::Or => (Operators, &[A, B]),
            Self::Choose | Self::If => (Statements, &[Condition, Then, Else]),
            Self::Let | Self::Assign => (Statements, &[Name, Shape, Value]),
            Self::Discard | Self::Return | Self::Leave => (Statements, &[Value]),
            Self::While => (Statements, &[Condition, Body]),
            Self::Break | Self::Continue => (Statements, &[]),
            Self::Function => (Statements, &[Name, Shape, Parameters, Body, Value]),
            Self::Parameter => (Statements, &[Name, Shape]),
            Self::FunctionCall => (Statements, &[Name, Arguments]),
            Self::Array => (Arrays, &[Length]),
            Self::List => (Arrays, &[Shape, Length, Elements]),
            Self::Repeat => (Arrays, &[Shape, Length, Value]),
            Self::Get => (Arrays, &[Array, Length, Index]),
            Self::Set => (Arrays, &[Array, Length, Index, Value]),
            Self::Slice => (Arrays, &[]),
            Self::View => (Arrays, &[Shape, Array, Length]),
            Self::Cut => (Arrays, &[Shape, Slice, From, To]),
            Self::Len => (Arrays, &[Slice]),
            Self::SliceGet => (Arrays, &[Slice, Index]),
            Self::SliceSet => (Arrays, &[Slice, Index, Value]),
            Self::Runtime | Self::Literal | Self::Constant | Self::Call | Self::Mixed => {
                (Arms, &[Name, Number, Parameters, Body, Value])
            }
            Self::Helper => (Arms, &[Name, Parameters, MoreParameters, Body, Value]),
            Self::HelperCall => (Arms, &[Name, Number, Arguments, MoreArguments]),
        }
    }
}
