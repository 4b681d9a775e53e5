//! Takes the combinations of a visit's choices in turn, where chance would repeat some and miss others.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};

#[derive(Default)]
pub struct Tally {
    /// How often each choice was made, by its hash with those that came before it in its draw.
    times: FxHashMap<u64, u32>,
    path: u64,
}

impl Tally {
    pub fn start_draw(&mut self) {
        self.path = 0;
    }

    /// One that has not followed this draw's earlier choices yet. When all have, the one that is
    /// furthest behind its share. `describe` gives a choice's name and its weight.
    pub fn choose<T: Copy, Name: Hash>(
        &mut self,
        random: &mut ChaCha8Rng,
        choices: impl Iterator<Item = T>,
        describe: impl Fn(T) -> (Name, u32),
    ) -> Option<T> {
        let ranked = choices.map(|choice| {
            let (name, weight) = describe(choice);
            let path = FxBuildHasher.hash_one((self.path, name, 1u8));
            let times = self.times.get(&path).copied().unwrap_or(0);
            let share =
                (u64::from(times) << 16 | u64::from(random.random::<u16>())) / u64::from(weight);
            ((times > 0, share), path, choice)
        });
        let (_, path, choice) = ranked.min_by_key(|&(rank, ..)| rank)?;
        *self.times.entry(path).or_default() += 1;
        self.path = path;
        Some(choice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;
    use std::collections::BTreeSet;

    #[test]
    fn no_combination_comes_twice_before_all_have_come() {
        let (mut tally, random) = (Tally::default(), &mut ChaCha8Rng::seed_from_u64(1));
        let draw = |_| {
            tally.start_draw();
            [3, 5].map(|choices| tally.choose(random, 0..choices, |it| (it, 1)))
        };
        assert_eq!(BTreeSet::from_iter((0..15).map(draw)).len(), 15);
    }
}
