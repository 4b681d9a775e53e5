//! One visit to a rule: many draws from its pattern, of which a few are chosen to run.

use super::draw::{Range, draw};
use super::edges::Conditions;
use super::probe::Probe;
use super::shape::Shape;
use super::sieve::Sieve;
use super::sketch::Sketch;
use super::tally::Tally;
use super::{Chosen, EXPOSED_SHARE, Tour, lowers};
use crate::clif::rules::{Part, Rule, RuleId};
use crate::generate::clif::mix::{RARE_SHARE, is_rare};
use crate::generate::clif::numbers::percent;
use crate::generate::clif::support::Backend;
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::isa::CallConv;
use rand::seq::IteratorRandom;
use rand_chacha::ChaCha8Rng;

/// A rule of the optimiser gets so many draws for each of its [`Shape::freedoms`], and
/// [`CONDITION_WEIGHT`] times as many again for each condition: that is where faults hide.
const DRAWS_PER_FREEDOM: usize = 10;
const CONDITION_WEIGHT: usize = 2;
const MOST_SIFTED: usize = 400;

/// A rule that has not fired after so many draws gets a wider range, and then is given up.
const USUAL_DRAWS: usize = 16;
const WIDE_DRAWS: usize = 40;
const MOST_DRAWS: usize = 72;

/// A helper is approached by one way for so many draws.
const DRAWS_PER_WAY: usize = 4;

/// The functions to run that fire a backend's entry, and one of its helpers.
const ENTRY_HITS: usize = 3;
const HELPER_HITS: usize = 1;

/// A backend's rule is left after so many functions in a row that fire nothing new with it.
const MOST_REPEATS: usize = 2;

pub struct Visit<'a> {
    tour: &'a Tour,
    backends: &'a [Backend],
    goal: RuleId,
    random: &'a mut ChaCha8Rng,
    tally: Tally,
    way: Vec<&'static Rule>,
    shape: Option<Shape>,
    sought: Vec<Opcode>,
    draws: usize,
    range: Range,
}

impl<'a> Visit<'a> {
    pub fn new(
        tour: &'a Tour,
        backends: &'a [Backend],
        goal: RuleId,
        random: &'a mut ChaCha8Rng,
    ) -> Self {
        let range = if percent(random, RARE_SHARE) { Range::Rare } else { Range::Usual };
        let (tally, way, shape, sought, draws) = Default::default();
        Self { tour, backends, goal, random, tally, way, shape, sought, draws, range }
    }

    pub fn choose(mut self) -> Vec<Chosen> {
        self.approach();
        match self.rule().part {
            _ if self.rule().is_entry() && self.shape.is_none() => Vec::new(),
            Part::Optimiser => self.sift(),
            Part::Backend(_) if self.own_backends(&[]).next().is_none() => Vec::new(),
            Part::Backend(_) => self.lower(),
        }
    }

    fn rule(&self) -> &'static Rule {
        &self.tour.catalogue.rules[self.goal]
    }

    fn approach(&mut self) {
        self.way = self.tour.calls.way(self.goal, self.random);
        self.shape = Shape::of(self.tour.catalogue, &self.way);
        self.sought = self.tour.calls.sought(&self.way);
    }

    /// Those on which the goal, and the rules of a way to it, may fire.
    fn own_backends<'w>(
        &self,
        way: &'w [&'static Rule],
    ) -> impl Iterator<Item = (&'a Backend, &'a Probe)> + use<'a, 'w> {
        let goal = self.rule();
        self.backends.iter().zip(&self.tour.probes).filter(move |(backend, probe)| {
            goal.part == Part::Backend(backend.isa)
                && way.iter().chain([&goal]).all(|rule| probe.suits(rule))
        })
    }

    fn draw(&mut self, has_fired: bool) -> Option<Sketch> {
        self.draws += 1;
        if !self.rule().is_entry() && self.draws.is_multiple_of(DRAWS_PER_WAY) {
            self.approach();
        }
        if !has_fired && self.draws > USUAL_DRAWS {
            self.range = if self.draws > WIDE_DRAWS { Range::Rare } else { Range::Wide };
        }
        let clauses = &self.way.first()?.syntax.iflets;
        let conditions = Conditions { clauses, literals: &self.tour.literals };
        draw(
            self.shape.as_ref()?,
            conditions,
            &self.sought,
            self.range,
            &mut self.tally,
            self.random,
        )
    }

    fn sift(&mut self) -> Vec<Chosen> {
        let conditions: usize = self.way.iter().map(|rule| rule.syntax.iflets.len()).sum();
        let freedoms = self.shape.as_ref().map_or(1, Shape::freedoms);
        let weight = freedoms * (1 + CONDITION_WEIGHT * conditions);
        let (backends, wanted) = (self.backends, MOST_SIFTED.min(DRAWS_PER_FREEDOM * weight));
        let mut sieve = Sieve::new(&self.tour.probes[0], self.goal, 2 + weight.ilog2() as usize);
        while self.draws < if sieve.has_fired() { wanted } else { wanted.max(MOST_DRAWS) } {
            if let Some(sketch) = self.draw(sieve.has_fired()) {
                let runs = |sketch: &Sketch| backends.iter().any(|it| lowers(it, sketch));
                sieve.add(sketch, runs, self.random);
            }
        }
        sieve.finish()
    }

    /// Whether the goal fires on a function with instructions that no target lowers alone.
    fn fires_whole(&mut self, sketch: &Sketch) -> bool {
        let is_usual = sketch.forms().all(|form| !is_rare(form));
        let is_compound = self.shape.as_ref().is_some_and(|shape| shape.instructions() > 1);
        let able = self.own_backends(&self.way).filter(|_| is_compound && is_usual);
        let fired = able.choose(self.random).and_then(|(_, it)| it.lowered(sketch.function()));
        fired.is_some_and(|fired| fired.contains(&self.goal))
    }

    fn lower(&mut self) -> Vec<Chosen> {
        let wanted = if self.rule().is_entry() { ENTRY_HITS } else { HELPER_HITS };
        // Each set of rules that has fired with the goal, and the hits since the last new one.
        let (mut heard, mut repeats) = (Vec::new(), 0);
        let (mut kept, mut refused) = (Vec::new(), None);
        while self.draws < MOST_DRAWS && heard.len() < wanted && repeats < MOST_REPEATS {
            let Some(mut sketch) = self.draw(!heard.is_empty()) else { continue };
            if percent(self.random, EXPOSED_SHARE) {
                sketch = sketch.exposed(self.random);
            }
            // On s390x, the convention decides the order of a vector's lanes.
            if percent(self.random, if self.range == Range::Usual { 4 } else { 40 }) {
                sketch.convention = CallConv::Tail;
            }
            let able = self.own_backends(&self.way).filter(|(it, _)| lowers(it, &sketch));
            let Some((_, probe)) = able.choose(self.random) else {
                if heard.is_empty() && self.fires_whole(&sketch) {
                    return vec![Chosen { is_lowered_only_whole: true, ..sketch.into() }];
                }
                continue;
            };
            match probe.lowered(sketch.function()) {
                // What Cranelift fails on is for the search to judge.
                None => refused = Some(sketch),
                Some(fired) if !fired.contains(&self.goal) => {}
                Some(fired) if heard.contains(&fired) => repeats += 1,
                Some(fired) => {
                    // What was hard to reach is seldom reached by chance.
                    let neighbours = if heard.is_empty() { 1 + self.draws.ilog2() / 2 } else { 0 };
                    kept.extend((0..neighbours).map(|_| sketch.neighbour(self.random)));
                    kept.push(sketch);
                    heard.push(fired);
                    repeats = 0;
                }
            }
        }
        kept.into_iter().chain(refused).map(Chosen::from).collect()
    }
}
