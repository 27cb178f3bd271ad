//! Samples at which the integrand was not finite. They count as zero until its shape is known, and
//! must then lie where they can hide nothing: beyond a long negligible stretch, in a sliver at a
//! bound, or on one lone float.

use super::cell::Cell;
use super::chebyshev::NODES;
use super::task::Task;
use super::{Survey, Witness};
use crate::Error;
use crate::transform::{Excuses, Line, Piece, Piecewise};

/// The share of the integral that counts as negligible here, for `f64` and for `f32`. A formula with
/// 1 − p in it fails once p is 10⁻¹⁶, which must be a long stretch later.
const FAINT: (f64, f64) = (1e-8, 1e-4);
/// A long stretch is this share of the range that holds the mass, or of the way from there to the bound.
const LONG_STRETCH: (f64, f64) = (0.1, 0.2);
/// A formula may fail this near a bound, as a share of the integrand's scale, for `f64` and for `f32`.
/// Most that do so have lost half their digits, as 1 − cos x has, and this leaves room for that.
const SLIVER: (f64, f64) = (1e-6, 2.5e-3);
/// Where the nodes are too far apart to show a stretch, this many points look for one.
pub(super) const STRETCH_POINTS: usize = 12;
/// No more are kept. A hole with more samples than this in it is found by any of them.
const MOST_VOIDS: usize = 1_024;
/// More lone floats than this are no accident.
const MOST_LONE: usize = 64;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Voids {
    /// Those that have yet to be excused.
    pub seen: Vec<Witness>,
    /// Around poles and lone floats.
    pub slivers: Vec<[f64; 2]>,
    /// How far from a bound an excused one has been seen within its sliver.
    pub hidden: f64,
    /// Whether the integrand was finite anywhere.
    pub has_finite: bool,
    pub cliffs: Vec<Cliff>,
}

/// A point beyond which an output was not finite, or was rounded to zero. What it had just before is
/// allowed for in the error bar.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Cliff {
    pub x: f64,
    pub output: usize,
    /// Whether it is at the low (0) or the high (1) side of the mass.
    pub side: usize,
    /// The point from which the distance of that mass counts.
    pub origin: f64,
    /// If points of its own have looked at the stretch before it, where that is long enough from.
    pub excused_from: Option<f64>,
}

impl Voids {
    pub(super) fn see(&mut self, sample: Witness) {
        if !sample.value.is_finite() && self.seen.len() < MOST_VOIDS {
            self.seen.push(sample);
        }
    }

    /// Whether one more says anything. Until some mass is found, one is as good as many.
    pub(super) fn is_news(
        &self,
        control: &Piecewise,
        &Witness { x, output, .. }: &Witness,
    ) -> bool {
        let has_mass = control.excuses.ranges[output].iter().any(|end| end.is_finite());
        !control.excuses.cover(x, output) && (has_mass || self.seen.is_empty())
    }

    pub(super) fn error(&self) -> Option<Error> {
        self.seen.first().map(|&Witness { x, value, .. }| Error::NotFinite { x: vec![x], value })
    }

    /// Keeps the innermost cliff of each side of an output.
    pub(super) fn add(&mut self, cliff: Cliff) {
        let inward = [1.0, -1.0][cliff.side];
        let is_alike = |own: &&mut Cliff| {
            (own.output, own.side, own.origin) == (cliff.output, cliff.side, cliff.origin)
        };
        match self.cliffs.iter_mut().find(is_alike) {
            Some(own) if inward * cliff.x > inward * own.x || cliff.excused_from.is_some() => {
                *own = Cliff { excused_from: cliff.excused_from.or(own.excused_from), ..cliff };
            }
            Some(_) => {}
            None => self.cliffs.push(cliff),
        }
    }
}

/// How long a stretch must be beyond one `side` of the `mass`.
fn stretch(line: &Line, mass: [f64; 2], side: usize) -> f64 {
    (LONG_STRETCH.0 * (mass[1] - mass[0]))
        .min(LONG_STRETCH.1 * (line.ends[side] - mass[side]).abs())
}

impl Survey {
    pub(super) fn sliver(&self, line: &Line) -> f64 {
        self.scale * if line.is_single() { SLIVER.1 } else { SLIVER.0 }
    }

    fn faint(&self, line: &Line, output: usize) -> f64 {
        self.stocks[output].size * if line.is_single() { FAINT.1 } else { FAINT.0 }
    }

    /// From the low (0) or the high (1) side, the cell and the node at which an output first exceeds
    /// `least`, and the node before that.
    fn first_above(
        &self,
        pieces: &[Piece],
        output: usize,
        side: usize,
        least: f64,
    ) -> Option<(usize, [usize; 2])> {
        let from_outside =
            |index: usize, len: usize| if side == 0 { index } else { len - 1 - index };
        (0..pieces.len()).find_map(|piece| {
            let cell = pieces[from_outside(piece, pieces.len())].cell;
            let values = &self.cells.fits(cell)[output].values;
            let node = (0..NODES).find(|&node| values[from_outside(node, NODES)].abs() > least)?;
            Some((cell, [node, node.saturating_sub(1)].map(|node| from_outside(node, NODES))))
        })
    }

    /// The outermost nodes at which an output is not negligible (0), or the next ones out (1).
    fn mass(&self, line: &Line, pieces: &[Piece], output: usize, which: usize) -> Option<[f64; 2]> {
        let edge = |side: usize| {
            let (cell, nodes) = self.first_above(pieces, output, side, self.faint(line, output))?;
            Some(self.cells[cell].node(line, nodes[which]))
        };
        Some([edge(0)?, edge(1)?])
    }

    pub(super) fn excuses(&self, line: &Line, pieces: &[Piece]) -> Excuses {
        let range = |output: usize| match self.mass(line, pieces, output, 1) {
            Some(mass) => {
                let mut range = [
                    (mass[0] - stretch(line, mass, 0)).max(f64::MIN),
                    (mass[1] + stretch(line, mass, 1)).min(f64::MAX),
                ];
                for cliff in self.voids.cliffs.iter().filter(|cliff| cliff.output == output) {
                    range[cliff.side] = cliff.excused_from.unwrap_or(range[cliff.side]);
                }
                range
            }
            // With only zeros to show, an overflow on an infinite side adds nothing to that caveat.
            None if self.voids.has_finite && !line.is_finite() => {
                [f64::INFINITY, f64::NEG_INFINITY]
            }
            None => [f64::NEG_INFINITY, f64::INFINITY],
        };
        let sliver = self.sliver(line);
        let at_bounds =
            [line.ends[0], 0.0, line.ends[1]].map(|bound| [bound - sliver, bound + sliver]);
        // A zoom leaves so few floats that sampling may hit the very pole, or the 0 / 0 at a jump.
        let is_zoomed = |cell: &&Cell| {
            cell.span.width() < sliver && (cell.is_at_spike || cell.is_vetted || cell.is_grain)
        };
        let zoomed = self.cells.iter().filter(is_zoomed).map(|cell| cell.span.ends);
        let slivers = at_bounds.iter().chain(&self.voids.slivers).copied().chain(zoomed).collect();
        Excuses { ranges: (0..self.stocks.len()).map(range).collect(), slivers }
    }

    /// Forgets those that are excused. For the first that is not, it asks for a look at the stretch
    /// before it, or else at its neighbours, within `left` evaluations.
    pub(super) fn account_for_voids(
        &mut self,
        control: &Piecewise,
        left: u64,
    ) -> Result<(), Error> {
        let (line, excuses) = (&control.line, &control.excuses);
        for Witness { x, output, .. } in Vec::from_iter(
            self.voids.seen.extract_if(.., |void| excuses.cover(void.x, void.output)),
        ) {
            let [low, high] = excuses.ranges[output];
            if !(low..=high).contains(&x) {
                let origin = if low < high { low / 2.0 + high / 2.0 } else { 0.0 };
                self.voids.add(Cliff {
                    x,
                    output,
                    side: usize::from(x > high),
                    origin: self.origin(origin),
                    excused_from: None,
                });
            }
            let around = excuses
                .slivers
                .iter()
                .filter(|[from, to]| (from..=to).contains(&&x) && (low..=high).contains(&x));
            self.voids.hidden = around.fold(self.voids.hidden, |most, [from, to]| {
                most.max((x - from.midpoint(*to)).abs())
            });
        }
        let Some(&Witness { x, output, .. }) = self.voids.seen.first() else { return Ok(()) };
        let beyond = self
            .mass(line, &control.pieces, output, 0)
            .filter(|mass| !(mass[0]..=mass[1]).contains(&x));
        let is_new = |mass: &[f64; 2]| {
            let is_known = |cliff: &Cliff| {
                (cliff.output, cliff.side) == (output, usize::from(x > mass[1]))
                    && cliff.excused_from.is_some()
            };
            !self.voids.cliffs.iter().any(is_known)
        };
        let xs = [-1.0, 1.0].map(|sign| line.next(line.rounded(x), sign));
        let task = match beyond.filter(is_new) {
            Some(mass) => {
                // The nearest leaves the least ground to cover.
                let gap = |x: &f64| (x - mass[0]).abs().min((x - mass[1]).abs());
                let same_side =
                    self.voids.seen.iter().filter(|void| {
                        void.output == output && (void.x > mass[1]) == (x > mass[1])
                    });
                let nearest = same_side
                    .map(|void| void.x)
                    .filter(|x| !(mass[0]..=mass[1]).contains(x))
                    .min_by(|a, b| gap(a).total_cmp(&gap(b)));
                Task::Stretch { output, mass, void: nearest.unwrap_or(x) }
            }
            None => Task::Neighbours(xs),
        };
        let is_hopeless =
            self.voids.slivers.len() > MOST_LONE || xs[0] <= line.ends[0] || xs[1] >= line.ends[1];
        if left < task.len() as u64 || is_hopeless && matches!(task, Task::Neighbours(_)) {
            return self.voids.error().map_or(Ok(()), Err);
        }
        self.tasks.push(task);
        Ok(())
    }

    /// The anchor nearest to `x`, which stays the same as the cells change.
    fn origin(&self, x: f64) -> f64 {
        let anchors = self.territories.iter().map(|territory| territory.anchor);
        anchors.min_by(|a, b| (a - x).abs().total_cmp(&(b - x).abs())).unwrap_or(x)
    }

    /// Excuses what lies beyond the points from the edge of the `mass` to a `void`, if they show a
    /// long negligible stretch. If not, the void is an error.
    pub(super) fn judge_stretch(
        &mut self,
        line: &Line,
        output: usize,
        mass: [f64; 2],
        void: f64,
        xs: &[f64],
        values: &[f64],
    ) -> Result<(), Error> {
        let side = usize::from(void > mass[1]);
        let finite = values.iter().take_while(|value| value.is_finite()).count();
        // One node may hold all the mass, if that is still rising when it overflows.
        let width = (mass[1] - mass[0]).max((void - mass[side]).abs());
        let matters = |&at: &usize| {
            (values[at] * line.density(xs[at]) * width).abs()
                > STRETCH_POINTS as f64 * self.faint(line, output)
        };
        let first_faint = (0..finite).rfind(matters).map_or(0, |last| last + 1);
        // Each point stands for the step around it.
        let length = (finite - first_faint) as f64 * (xs[1] - xs[0]).abs();
        if first_faint == finite || length < stretch(line, mass, side) {
            return self.voids.error().map_or(Ok(()), Err);
        }
        let (x, origin) = (
            if finite < values.len() { xs[finite] } else { void },
            self.origin(mass[0].midpoint(mass[1])),
        );
        self.voids.add(Cliff { x, output, side, origin, excused_from: Some(xs[finite - 1]) });
        Ok(())
    }

    /// What an output may have beyond its cliffs, and in the slivers where it was not finite.
    pub(super) fn hidden(&self, control: &Piecewise, output: usize) -> f64 {
        let beyond = |Cliff { x, side, origin, .. }| {
            let piece = control.piece_at(x).min(control.pieces.len() - 1);
            let inside =
                if side == 0 { &control.pieces[piece..] } else { &control.pieces[..=piece] };
            let (cell, [node, _]) = self.first_above(inside, output, side, 0.0)?;
            let (x, value) = (
                self.cells[cell].node(&control.line, node),
                self.cells.fits(cell)[output].values[node],
            );
            Some((value / self.cells[cell].span.slope(x) * (x - origin)).abs())
        };
        let in_slivers = if self.voids.hidden > 0.0 {
            self.stocks[output].size * self.voids.hidden / self.scale
        } else {
            0.0
        };
        // A formula that loses digits, as 1 − exp(−1 / x⁶) does, rounds the rest of its tail to zero.
        let line = &control.line;
        let tails = (0..2)
            .filter(|&side| line.ends[side].is_infinite() && self.stocks[output].loses_digits(line))
            .map(|side| {
                let x = line.ends[side];
                Cliff { x, output, side, origin: self.origin(0.0), excused_from: None }
            });
        let cliffs = self.voids.cliffs.iter().copied().filter(|cliff| cliff.output == output);
        in_slivers + cliffs.chain(tails).filter_map(beyond).sum::<f64>()
    }
}
