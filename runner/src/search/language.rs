//! What the searches need to know of a language. All else is the same for every language.

use super::{Coverage, Symptom};
use crate::load::{Set, Test};
use crate::model::{Example, Result};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// Every method gives the same result for the same arguments: findings rest on that.
pub trait Language: Sync {
    /// A program with its cases, and no claim about them.
    type Subject: Clone + Send + Sync;

    /// The extension of a set's file.
    const EXTENSION: &'static str;

    /// A set with exactly one test for each subject, in order. Every claim is made afresh.
    fn set(&self, name: &str, subjects: &[Self::Subject]) -> Result<Set>;

    /// A loaded test with only the case of `example`, and without any written result. `None` for
    /// a test of another language, or one that this cannot express.
    fn adopt(&self, test: &Test, example: &Example) -> Option<Self::Subject>;

    /// The subject with only the case of `example`.
    fn focus(&self, subject: &Self::Subject, example: &Example) -> Self::Subject;

    /// Valid variations of a subject that has one case, the boldest and likeliest first: they are
    /// tried a few at a time, from the start again after each that is accepted. Those that are not
    /// smaller are passed over. One may have several cases, of which the first that fails is kept.
    fn smaller(&self, subject: Self::Subject) -> Box<dyn Iterator<Item = Self::Subject> + '_>;

    fn size(&self, subject: &Self::Subject) -> Size;

    /// One line that is equal for shrunk programs of one cause, as near as can be told. Failures
    /// with equal signatures and [`Symptom`]s are one finding, or one pinned fault, so whatever
    /// this leaves out can hide a new fault behind an old one.
    fn signature(&self, subject: &Self::Subject) -> String;

    /// What in a shrunk program may make a compiler panic, the likeliest first. With the line of the
    /// panic, it tells a pinned fault from another.
    fn provocations(&self, subject: &Self::Subject) -> Vec<String> {
        vec![self.signature(subject)]
    }

    /// The names of the targets that run a subject with features beyond their level.
    fn raised(&self, _subject: &Self::Subject) -> Vec<String> {
        Vec::new()
    }

    /// A symptom without what, in this language, says nothing of its cause.
    fn essence(&self, symptom: &Symptom) -> Symptom {
        symptom.clone()
    }

    /// The text of a file that `runner matrix` loads as [`Self::set`] of these subjects. There is
    /// one, unless the failure needs its batch.
    fn file(&self, subjects: &[Self::Subject], writeup: &Writeup) -> String;

    /// Notes what a program has.
    fn cover(&self, subject: &Self::Subject, coverage: &mut Coverage);
}

/// Makes the programs of a search, which are numbered from 0 and run in rounds.
pub trait Source<Subject>: Sync {
    /// Enough to outweigh starting an emulator: some hundreds.
    fn round_size(&self) -> u64;

    /// The first `count` programs of a round. They depend on nothing but the source and `round`.
    fn round(&self, round: u64, count: u64) -> Vec<Subject>;

    /// Lists with [`Coverage::expect`] what programs could have, so that gaps are reported.
    fn expect(&self, _coverage: &mut Coverage) {}
}

/// The random numbers of one round, which are the same on every machine.
pub fn random(seed: u64, round: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(round);
    random
}

/// Shrinking lowers this at every step, and so it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// Instructions, or operations and statements. Reports show it.
    pub instructions: u64,
    /// Decides between equally long programs, first place first: by their types, say, and then
    /// their constants. The more it decides, the more alike one cause's programs end.
    pub detail: [u64; 4],
}

/// What a finding's file says beside its code.
pub struct Writeup<'a> {
    /// The name of the file without its extension, and of its set. It is an identifier.
    pub name: &'a str,
    /// For the top of the file, a comment line each: the seed, the versions, the evidence.
    pub comments: &'a [String],
    pub symptom: &'a Symptom,
    /// The failing case, with its claim and every outcome.
    pub example: &'a Example,
    /// The place of that case's subject among those of the file.
    pub place: usize,
}
