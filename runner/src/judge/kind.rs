//! Names the way in which an outcome differs.

use crate::lang::Type;
use crate::model::{Bits, Claim, Field, Format, Kind, Outcome};

/// The kind of an outcome that is a failure whatever the others are, unless it was expected.
pub(super) fn of_fault(outcome: &Outcome) -> Option<Kind> {
    match outcome {
        Outcome::Value(_) | Outcome::Trap(_) => None,
        Outcome::Crash(_) => Some(Kind::Crash),
        Outcome::Timeout => Some(Kind::Timeout),
        Outcome::Compile(_) => Some(Kind::Compile),
        Outcome::Nondeterministic(_) => Some(Kind::Nondeterministic),
        Outcome::StateDependent(_) => Some(Kind::StateDependent),
        Outcome::Failed(_) => Some(Kind::Failed),
    }
}

/// `reference` is what `outcome` should have been, where that is one thing.
pub(super) fn of_difference(
    outcome: &Outcome,
    reference: Option<&Outcome>,
    claim: &Claim,
    format: &Format,
) -> Kind {
    of_fault(outcome).unwrap_or_else(|| match (outcome, reference) {
        (Outcome::Trap(_), _) | (_, Some(Outcome::Trap(_))) => Kind::Trap,
        (Outcome::Value(got), Some(Outcome::Value(wanted)))
            if only_nans_differ(got, wanted, claim, format) =>
        {
            Kind::NanBits
        }
        _ => Kind::Value,
    })
}

fn only_nans_differ(got: &Bits, wanted: &Bits, claim: &Claim, format: &Format) -> bool {
    let Format::Fields(fields) = format else { return claim.sees_made_nan };
    if claim.sees_made_nan {
        // Where the result is a NaN's own bits, bits that are no NaN are plainly a wrong value.
        let float = [Type::F32, Type::F64]
            .map(Field::from)
            .into_iter()
            .find(|float| float.bytes() == fields[0].bytes());
        let is_nan =
            |bits: &Bits| float.zip(bits.word()).is_some_and(|(float, bits)| float.is_nan(bits));
        return is_nan(got) || !is_nan(wanted);
    }
    fields.iter().any(|field| field.fraction_bits().is_some())
        && std::iter::zip(format.lanes(got), format.lanes(wanted)).all(
            |((field, got), (_, wanted))| {
                got == wanted || field.is_nan(got) && field.is_nan(wanted)
            },
        )
}
