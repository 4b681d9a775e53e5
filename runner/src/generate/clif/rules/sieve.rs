//! Tries a rule of the optimiser on many functions, and picks the few that are worth running.
//!
//! To optimise a function and evaluate it before and after costs a small part of what it does to
//! compile and run it. That settles nothing: what looks wrong here becomes a program like any other.

use super::probe::Probe;
use super::sketch::Sketch;
use super::{Chosen, EXPOSED_SHARE};
use crate::clif::rules::RuleId;
use crate::generate::clif::evaluate::evaluate;
use crate::generate::clif::numbers::percent;
use cranelift_codegen::ir::Endianness;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashSet;
use std::slice::from_ref;

/// How many draws in a hundred get one change, after which their rule may no longer fire.
const NEIGHBOUR_SHARE: u32 = 25;

/// For each function.
const CASES: usize = 8;

/// Of one visit and one kind of suspicion. Each is shrunk, and more would mostly repeat these.
const MOST_SUSPECTS: usize = 2;

/// Ill-typed code can pass the verifier once other rules have merged it with its neighbours, and
/// is then wrong code. So a function that the optimiser breaks is tried in so many surroundings.
const SURROUNDINGS: usize = 12;

/// What the optimiser did with a function.
enum Effect {
    /// It panicked, or left code that the verifier refuses.
    Broke,
    /// The result differs for these arguments.
    Changed(Vec<u128>),
    /// No case tells the two apart, after these rules.
    Kept(Vec<RuleId>),
}

pub struct Sieve<'a> {
    probe: &'a Probe,
    goal: RuleId,
    /// The most functions to run that raise no suspicion.
    room: usize,
    /// Each set of rules that has fired with the goal.
    heard: FxHashSet<Vec<RuleId>>,
    sound: Vec<Chosen>,
    broken: Vec<Chosen>,
    changed: Vec<Chosen>,
    miss: Option<Chosen>,
}

impl<'a> Sieve<'a> {
    pub fn new(probe: &'a Probe, goal: RuleId, room: usize) -> Self {
        let (heard, sound, broken, changed, miss) = Default::default();
        Self { probe, goal, room, heard, sound, broken, changed, miss }
    }

    pub fn has_fired(&self) -> bool {
        !self.heard.is_empty()
    }

    /// `runs` says whether some target can run a function.
    pub fn add(&mut self, drawn: Sketch, runs: impl Fn(&Sketch) -> bool, random: &mut ChaCha8Rng) {
        let sketch = if percent(random, NEIGHBOUR_SHARE) { drawn.neighbour(random) } else { drawn };
        let sketch = if percent(random, EXPOSED_SHARE) { sketch.exposed(random) } else { sketch };
        if !runs(&sketch) {
            return;
        }
        match self.effect(&sketch, random) {
            Effect::Broke if self.broken.len() < MOST_SUSPECTS => {
                for turn in 0..SURROUNDINGS {
                    let near =
                        if turn % 3 == 0 { sketch.neighbour(random) } else { sketch.clone() };
                    let near = near.exposed(random);
                    if let Effect::Changed(arguments) = self.effect(&near, random) {
                        self.note_change(near, arguments);
                        break;
                    }
                }
                self.broken.push(sketch.into());
            }
            Effect::Broke => {}
            Effect::Changed(arguments) => self.note_change(sketch, arguments),
            Effect::Kept(fired) if !fired.contains(&self.goal) => self.miss = Some(sketch.into()),
            Effect::Kept(fired) => {
                if self.heard.insert(fired) && self.sound.len() < self.room {
                    self.sound.push(sketch.into());
                }
            }
        }
    }

    fn note_change(&mut self, sketch: Sketch, arguments: Vec<u128>) {
        if self.changed.len() < MOST_SUSPECTS {
            self.changed.push(Chosen { arguments: Some(arguments), ..sketch.into() });
        }
    }

    fn effect(&self, sketch: &Sketch, random: &mut ChaCha8Rng) -> Effect {
        let before = sketch.function();
        let Some((after, fired)) = self.probe.optimised(before.clone()) else {
            return Effect::Broke;
        };
        let order = &[Endianness::Little];
        for arguments in sketch.arguments(CASES, random).take_while(|_| !fired.is_empty()) {
            let meaning = evaluate(from_ref(&before), &arguments, order);
            if meaning.is_ok() && meaning != evaluate(from_ref(&after), &arguments, order) {
                return Effect::Changed(arguments);
            }
        }
        Effect::Kept(fired)
    }

    pub fn finish(self) -> Vec<Chosen> {
        let miss = self.miss.filter(|_| self.sound.len() < self.room);
        [self.changed, self.broken, self.sound].into_iter().flatten().chain(miss).collect()
    }
}
