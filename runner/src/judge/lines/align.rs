//! Finds which lines of two outputs belong together, from a place where they differ.
//!
//! A few edits are found exactly, by Ukkonen's search along diagonals; a long stretch is bridged
//! by hashing. Only lines of one name are ever paired. A poor alignment can count one difference as
//! several, but cannot hide one: every line of both outputs ends up in some edit.

use super::reader::{Ahead, Reader, hash};
use super::tolerance::admits;
use crate::load::Tolerance;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::iter::repeat_n;

/// The most edits that the exact search tries. Its work grows with their square.
const EDITS: usize = 16;

/// After so many like lines in a row, the outputs are taken to be in step again.
const SETTLED: usize = 64;

/// The same for the far side of a long stretch, where chance has less to choose from.
const ANCHOR: usize = 4;

/// The most lines paired on the strength of one search, which then costs each of them little.
const UNSEARCHED: usize = 256;

/// The longest stretch of extra or missing lines that is bridged.
const STRETCH: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    /// A line of each output, alike or not.
    Pair,
    /// A line of the reference alone.
    Missing,
    /// A line of the other alone.
    Extra,
}

pub(super) struct Aligner {
    pub reference: Reader,
    pub other: Reader,
    /// The other output was cut short, so nothing is missing after its end.
    pub other_is_cut: bool,
    pub tolerance: Option<Tolerance>,
}

/// The furthest that some number of edits gets along one diagonal.
#[derive(Clone, Copy)]
struct Point {
    /// Lines of the reference and of the other.
    x: usize,
    y: usize,
    /// The last edit, and the like lines that follow it.
    edit: Edit,
    run: usize,
    previous: Option<usize>,
}

impl Aligner {
    pub fn alike(&self, x: usize, y: usize) -> bool {
        let (a, b) = (self.reference.line(x), self.other.line(y));
        a.hash == b.hash && a.body() == b.body()
            || self.tolerance.is_some_and(|tolerance| {
                a.name() == b.name() && admits(tolerance, a.value(), b.value())
            })
    }

    fn same_name(&self, x: usize, y: usize) -> bool {
        self.reference.line(x).name() == self.other.line(y).name()
    }

    fn has_both(&mut self, x: usize, y: usize) -> bool {
        self.reference.has(x) && self.other.has(y)
    }

    /// At least one edit, for outputs whose next lines are not alike.
    pub fn align(&mut self) -> Vec<Edit> {
        self.search().unwrap_or_else(|| self.bridge())
    }

    fn search(&mut self) -> Option<Vec<Edit>> {
        // After `d` edits, diagonal `k` of `-d..=d` stands at `d * d + d + k`.
        let mut points = vec![Some(Point { x: 0, y: 0, edit: Edit::Pair, run: 0, previous: None })];
        for edits in 1..=EDITS {
            let before = (edits - 1).pow(2)..edits.pow(2);
            let mut settled = None;
            for diagonal in 0..=2 * edits {
                let ways = [(Edit::Extra, 2), (Edit::Missing, 0), (Edit::Pair, 1)];
                let steps = ways.into_iter().filter_map(|(edit, back)| {
                    let from = (before.start + diagonal)
                        .checked_sub(back)
                        .filter(|from| before.contains(from))?;
                    self.step(points[from]?, from, edit)
                });
                let point = steps.max_by_key(|point| point.x).map(|point| self.slide(point));
                if let Some(point) = point.filter(|point| self.is_settled(point)) {
                    // Among repeated lines several edits fit. The rest of the files tells which.
                    let imbalance =
                        self.reference.bytes_from(point.x).abs_diff(self.other.bytes_from(point.y));
                    let rank = (imbalance, point.x.abs_diff(point.y), points.len());
                    settled = Some(settled.map_or(rank, |best| rank.min(best)));
                }
                points.push(point);
            }
            if let Some((.., end)) = settled {
                return Some(script(&path(&points, end)));
            }
        }
        let last = points
            .iter()
            .enumerate()
            .skip(EDITS.pow(2))
            .filter_map(|(at, point)| Some((at, (*point)?)));
        let (end, _) =
            last.max_by_key(|(_, point)| (point.x + point.y, Reverse(point.x.abs_diff(point.y))))?;
        let path = path(&points, end);
        if path.iter().map(|point| point.run).sum::<usize>() < EDITS / 2 {
            return None;
        }
        // The later edits were chosen with little in view, so they are left to the next search.
        let (sure, next) = (&path[..EDITS / 2], path[EDITS / 2 - 1]);
        let mut edits = script(sure);
        if path.iter().all(|point| point.edit == Edit::Pair) {
            edits.extend(repeat_n(Edit::Pair, self.in_step(next.x, next.y)));
        }
        Some(edits)
    }

    /// How many lines to pair unsearched, where changes come thick but nothing has shifted.
    fn in_step(&mut self, x: usize, y: usize) -> usize {
        let mut paired = 0;
        for at in 0..UNSEARCHED {
            if at - paired >= ANCHOR
                || !self.has_both(x + at, y + at)
                || !self.same_name(x + at, y + at)
            {
                break;
            }
            if self.alike(x + at, y + at) {
                paired = at + 1;
            }
        }
        paired
    }

    fn step(&mut self, Point { x, y, .. }: Point, from: usize, edit: Edit) -> Option<Point> {
        let (x, y) = match edit {
            Edit::Pair => (self.has_both(x, y) && self.same_name(x, y)).then_some((x + 1, y + 1)),
            Edit::Missing => self.reference.has(x).then_some((x + 1, y)),
            Edit::Extra => self.other.has(y).then_some((x, y + 1)),
        }?;
        Some(Point { x, y, edit, run: 0, previous: Some(from) })
    }

    fn slide(&mut self, mut point: Point) -> Point {
        while point.run < SETTLED && self.has_both(point.x, point.y) && self.alike(point.x, point.y)
        {
            point = Point { x: point.x + 1, y: point.y + 1, run: point.run + 1, ..point };
        }
        point
    }

    fn is_settled(&mut self, point: &Point) -> bool {
        point.run == SETTLED
            || match (self.reference.reach(point.x), self.other.reach(point.y)) {
                (Ahead::End, Ahead::End) => true,
                (Ahead::Unseen, _) | (_, Ahead::Unseen) => point.run > 0,
                (_, Ahead::End) => self.other_is_cut,
                _ => false,
            }
    }

    /// Pairs lines by name, up to where the outputs agree again or as far as can be seen.
    fn bridge(&mut self) -> Vec<Edit> {
        let anchor = |reader: &mut Reader, at: usize| {
            (at < STRETCH && reader.has(at)).then(|| {
                hash(std::array::from_fn::<_, ANCHOR, _>(|next| {
                    reader.has(at + next).then(|| reader.line(at + next).hash)
                }))
            })
        };
        let meeting = nearest(|x| anchor(&mut self.reference, x), |y| anchor(&mut self.other, y));
        let meeting = meeting.filter(|&meeting| meeting != (0, 0));
        let (xs, ys) = meeting.unwrap_or((self.reference.reached(), self.other.reached()));

        let (mut edits, mut x, mut y) = (Vec::new(), 0, 0);
        while x < xs && y < ys {
            if self.same_name(x, y) {
                edits.push(Edit::Pair);
                (x, y) = (x + 1, y + 1);
                continue;
            }
            let name = |reader: &Reader, at, end| (at < end).then(|| hash(reader.line(at).name()));
            let gap =
                nearest(|at| name(&self.reference, x + at, xs), |at| name(&self.other, y + at, ys));
            let (missing, extra) = match gap.filter(|&gap| gap != (0, 0)) {
                Some(gap) => gap,
                None if meeting.is_none() && !edits.is_empty() => break,
                None => (xs - x, ys - y),
            };
            edits.extend(repeat_n(Edit::Missing, missing).chain(repeat_n(Edit::Extra, extra)));
            (x, y) = (x + missing, y + extra);
        }
        if meeting.is_some() {
            edits.extend(repeat_n(Edit::Missing, xs - x).chain(repeat_n(Edit::Extra, ys - y)));
        }
        edits
    }
}

/// The points that lead to `end`, in order.
fn path(points: &[Option<Point>], end: usize) -> Vec<Point> {
    let back = std::iter::successors(points[end], |point| points[point.previous?]);
    let mut path = Vec::from_iter(back.filter(|point| point.previous.is_some()));
    path.reverse();
    path
}

fn script(path: &[Point]) -> Vec<Edit> {
    path.iter()
        .flat_map(|point| [point.edit].into_iter().chain(repeat_n(Edit::Pair, point.run)))
        .collect()
}

/// The first places at which two sequences have the same key.
fn nearest(
    mut first: impl FnMut(usize) -> Option<u64>,
    mut second: impl FnMut(usize) -> Option<u64>,
) -> Option<(usize, usize)> {
    let (mut firsts, mut seconds) = (FxHashMap::default(), FxHashMap::default());
    for at in 0.. {
        let (a, b) = (first(at), second(at));
        a.or(b)?;
        if let Some(a) = a {
            if let Some(&y) = seconds.get(&a) {
                return Some((at, y));
            }
            firsts.entry(a).or_insert(at);
        }
        if let Some(b) = b {
            if let Some(&x) = firsts.get(&b) {
                return Some((x, at));
            }
            seconds.entry(b).or_insert(at);
        }
    }
    None
}
