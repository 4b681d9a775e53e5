//! The one search: which of some changes are needed for an experiment to pass.
//!
//! It assumes that making more changes does no harm. Where that is false, the answer may be larger
//! than it need be, but it is always a set that was seen to pass.

use super::subject::{Halt, Step};
use std::collections::HashMap;

/// Enough to find two changes among a hundred. A simulation has hundreds that all matter, and
/// singling out each would tell its author nothing.
const MOST_TRIALS: usize = 16;

/// Once so many are needed and more are, it is such a program, unless few are left to sort.
const ENOUGH_NEEDED: usize = 3;

/// The experiment passes with `needed` and `unsorted` together.
#[derive(Debug, PartialEq, Eq)]
pub struct Narrowed<T> {
    /// It fails without any one of these.
    pub needed: Vec<T>,
    /// Those that the search did not reach.
    pub unsorted: Vec<T>,
}

impl<T> Narrowed<T> {
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.needed.iter().chain(&self.unsorted)
    }
}

/// The experiment must pass with all of `changes` and fail with none. The likeliest comes first.
/// When time runs out, what is known by then is the answer.
pub fn narrow<T: Clone>(
    changes: &[T],
    mut passes: impl FnMut(&[T]) -> Step<bool>,
) -> Step<Narrowed<T>> {
    let pick = |places: &[usize]| Vec::from_iter(places.iter().map(|&at| changes[at].clone()));
    let mut known = HashMap::from([(Vec::new(), false)]);
    let mut search = Search { needed: Vec::new(), from: 0, count: changes.len() };
    let ended = search.run(&mut |places| {
        if let Some(&result) = known.get(&places) {
            return Ok(result);
        }
        if known.len() > MOST_TRIALS {
            return Err(Halt::OutOfTime);
        }
        let result = passes(&pick(&places))?;
        known.insert(places, result);
        Ok(result)
    });
    match ended {
        Ok(()) | Err(Halt::OutOfTime) => {
            Ok(Narrowed { needed: pick(&search.needed), unsorted: changes[search.from..].to_vec() })
        }
        Err(halt) => Err(halt),
    }
}

/// `needed` passes together with all changes from `from` on.
struct Search {
    needed: Vec<usize>,
    from: usize,
    count: usize,
}

impl Search {
    fn run(&mut self, passes: &mut dyn FnMut(Vec<usize>) -> Step<bool>) -> Step<()> {
        if self.count > 1 && passes(vec![0])? {
            (self.needed, self.from) = (vec![0], self.count);
        }
        while self.from < self.count && !passes(self.needed.clone())? {
            if self.needed.len() >= ENOUGH_NEEDED && self.count - self.from > MOST_TRIALS {
                return Ok(());
            }
            let mut fails = self.count;
            // Where very many matter, the next one does, and one trial shows it.
            let mut middle = self.from + 1;
            while self.from + 1 < fails {
                if passes(self.needed.iter().copied().chain(middle..self.count).collect())? {
                    self.from = middle;
                } else {
                    fails = middle;
                }
                middle = self.from.midpoint(fails);
            }
            self.needed.push(self.from);
            self.from += 1;
        }
        self.from = self.count;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(count: u32, guilty: &[u32]) -> (Narrowed<u32>, usize) {
        let mut trials = 0;
        let found = narrow(&Vec::from_iter(0..count), |made| {
            trials += 1;
            Ok(guilty.iter().all(|change| made.contains(change)))
        });
        (found.unwrap(), trials)
    }

    #[test]
    fn any_one_or_two_changes_are_singled_out() {
        for first in 0..30 {
            for second in first..30 {
                let mut guilty = vec![first, second];
                guilty.dedup();
                assert_eq!(search(30, &guilty).0, Narrowed { needed: guilty, unsorted: vec![] });
            }
        }
    }

    #[test]
    fn a_good_guess_costs_one_trial_and_a_lone_change_none() {
        assert_eq!(search(100, &[0]).1, 1);
        assert_eq!(search(1, &[0]).1, 0);
    }

    #[test]
    fn where_very_many_matter_the_first_are_named_and_none_is_lost() {
        let guilty = Vec::from_iter(3..500);
        let (found, trials) = search(500, &guilty);
        assert_eq!((found.needed[0], trials), (3, MOST_TRIALS));
        assert!(guilty.iter().all(|change| found.all().any(|kept| kept == change)));
        let (found, trials) = search(500, &Vec::from_iter(0..500));
        assert_eq!((found.all().count(), found.needed, trials), (500, vec![0, 1, 2], 6));
    }
}
