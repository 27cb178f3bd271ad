//! Samples at which the integrand was NaN or infinite.
//!
//! They count as zero until its shape is known. They are then an error unless they are ignorable,
//! which means that they can hide nothing. That is so beyond a long stretch where the integrand is
//! negligible (a *cutoff*), very near a bound or a pole (a *sliver*), and on a few isolated floats.

use super::Line;
use super::cell::{Cell, INDIVISIBLE};
use super::chebyshev::NODES;
use super::piecewise::{Ignorable, Piece, Piecewise};
use super::span::Span;
use super::task::Task;
use super::{Partition, Sample};
use crate::Error;
use crate::batch::Values;
use crate::simd::are_finite;

/// The share of the integral that counts as negligible before a cutoff. A formula with 1 − p in it
/// fails once p is 10⁻¹⁶, which must be a long stretch later.
const FAINT_F64: f64 = 1e-8;
/// The same for `f32`, which has half the digits.
const FAINT_F32: f64 = 1e-4;
/// A stretch is long if it is this share of the range that holds the mass, so that a gap between
/// two lobes does not count.
const STRETCH_OF_MASS: f64 = 0.1;
/// Where a bound leaves no room for that, this share of the way to it is enough.
const STRETCH_TO_BOUND: f64 = 0.2;
/// A formula may fail this near a bound, as a share of the integrand's scale. One such as 1 − cos x
/// fails at √ε, and this leaves a margin.
const SLIVER_F64: f64 = 1e-6;
/// The same for `f32`, whose √ε is 3·10⁻⁴.
const SLIVER_F32: f64 = 2.5e-3;
/// Where the nodes are too far apart to show a stretch, this many points look for one.
pub(super) const STRETCH_POINTS: usize = 12;
/// No more are kept. A hole with more samples than this in it is found by any of them.
const MOST_NON_FINITE: usize = 1_024;
/// More isolated non-finite floats than this are taken to be a fault in the integrand.
const MOST_ISOLATED: usize = 64;

#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct NonFinite {
    /// Those not yet shown to be ignorable.
    pub seen: Vec<Sample>,
    /// The slivers around poles and isolated floats.
    pub slivers: Vec<[f64; 2]>,
    /// How far from the middle of its sliver an ignorable one has been seen.
    pub hidden: f64,
    /// Whether the integrand was finite anywhere.
    pub has_finite: bool,
    pub cutoffs: Vec<Cutoff>,
}

/// A point beyond the mass of an output at which it was not finite, or was rounded to zero.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Cutoff {
    pub bad: Sample,
    /// Whether it is at the low (0) or the high (1) side of the mass.
    pub side: usize,
    /// The last finite point of the stretch before it, if that has been sampled.
    pub ignorable_from: Option<f64>,
}

impl NonFinite {
    pub(super) fn see(&mut self, sample: Sample) {
        if !sample.value.is_finite() && self.seen.len() < MOST_NON_FINITE {
            self.seen.push(sample);
        }
    }

    /// Whether a sample is worth keeping. Until some mass is found, one is as good as many.
    pub(super) fn is_informative(
        &self,
        control: &Piecewise,
        &Sample { x, output, .. }: &Sample,
    ) -> bool {
        let has_mass = control.ignorable.ranges[output].iter().any(|end| end.is_finite());
        !control.ignorable.cover(x, output) && (has_mass || self.seen.is_empty())
    }

    pub(super) fn error(&self) -> Option<Error> {
        self.seen.first().map(not_finite)
    }

    pub(super) fn cutoff(&self, output: usize, side: usize) -> Option<&Cutoff> {
        self.cutoffs.iter().find(|cutoff| (cutoff.bad.output, cutoff.side) == (output, side))
    }

    /// Keeps the innermost cutoff on each side of an output.
    fn add(&mut self, cutoff: Cutoff) {
        let inward = [1.0, -1.0][cutoff.side];
        let is_alike =
            |own: &&mut Cutoff| (own.bad.output, own.side) == (cutoff.bad.output, cutoff.side);
        match self.cutoffs.iter_mut().find(is_alike) {
            Some(own)
                if inward * cutoff.bad.x > inward * own.bad.x
                    || cutoff.ignorable_from.is_some() =>
            {
                *own = Cutoff {
                    ignorable_from: cutoff.ignorable_from.or(own.ignorable_from),
                    ..cutoff
                };
            }
            Some(_) => {}
            None => self.cutoffs.push(cutoff),
        }
    }
}

fn not_finite(&Sample { x, value, .. }: &Sample) -> Error {
    Error::NotFinite { x: vec![x], value }
}

/// Writes points from the edge of the `mass` to `bad`. They thin out with the distance, since the
/// integrand may fail long before `bad`.
pub(super) fn stretch_points(mass: [f64; 2], bad: f64, xs: &mut [f64]) {
    let side = usize::from(bad > mass[1]);
    let middle = Some(mass[0].midpoint(mass[1])).filter(|middle| !mass.contains(middle));
    let span = Span::between(mass[side], bad, middle);
    for (x, step) in xs[..STRETCH_POINTS].iter_mut().zip(1u8..) {
        let s = 2.0 * f64::from(step) / (STRETCH_POINTS + 1) as f64 - 1.0;
        *x = span.place([-s, s][side]);
    }
}

/// How long a stretch must be beyond one `side` of the `mass`.
fn stretch(line: &Line, mass: [f64; 2], side: usize) -> f64 {
    (STRETCH_OF_MASS * (mass[1] - mass[0]))
        .min(STRETCH_TO_BOUND * (line.ends[side] - mass[side]).abs())
}

impl Partition {
    pub(super) fn sliver(&self, line: &Line) -> f64 {
        self.scale * if line.is_single() { SLIVER_F32 } else { SLIVER_F64 }
    }

    fn negligible_mass(&self, line: &Line, output: usize) -> f64 {
        self.totals[output].size * if line.is_single() { FAINT_F32 } else { FAINT_F64 }
    }

    /// From the low (0) or the high (1) side, the cell and the node at which an output first
    /// exceeds `least`, and the node before that.
    pub(super) fn first_above(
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
            let (cell, nodes) =
                self.first_above(pieces, output, side, self.negligible_mass(line, output))?;
            Some(self.cells[cell].node(line, nodes[which]))
        };
        Some([edge(0)?, edge(1)?])
    }

    /// Where a stretch on one side was found to end, unless mass has since turned up beyond it.
    fn ignorable_from(
        &self,
        line: &Line,
        pieces: &[Piece],
        output: usize,
        side: usize,
    ) -> Option<f64> {
        let from = self.non_finite.cutoff(output, side)?.ignorable_from?;
        self.mass(line, pieces, output, 0).filter(|mass| !(mass[0]..=mass[1]).contains(&from))?;
        Some(from)
    }

    pub(super) fn ignorable(&self, line: &Line, pieces: &[Piece]) -> Ignorable {
        let range = |output: usize| match self.mass(line, pieces, output, 1) {
            Some(mass) => {
                let mut range = [
                    (mass[0] - stretch(line, mass, 0)).max(f64::MIN),
                    (mass[1] + stretch(line, mass, 1)).min(f64::MAX),
                ];
                if let Some(from) = self.ignorable_from(line, pieces, output, 0) {
                    range[0] = range[0].max(from);
                }
                if let Some(from) = self.ignorable_from(line, pieces, output, 1) {
                    range[1] = range[1].min(from);
                }
                range
            }
            // If all other values are zero, the result has a caveat already, and an overflow far
            // out is no error.
            None if self.non_finite.has_finite && !line.is_finite() => {
                [f64::INFINITY, f64::NEG_INFINITY]
            }
            None => [f64::NEG_INFINITY, f64::INFINITY],
        };
        let sliver = self.sliver(line);
        let at_bounds =
            [line.ends[0], 0.0, line.ends[1]].map(|bound| [bound - sliver, bound + sliver]);
        // A zoom leaves so few floats that sampling may hit the very pole, or the 0 / 0 at a jump.
        let is_zoomed = |cell: &&Cell| {
            cell.span.width() < sliver
                && (cell.is_at_spike || cell.is_cleared || cell.is_indivisible)
        };
        let zoomed = self.cells.iter().filter(is_zoomed).map(|cell| cell.span.ends);
        let slivers =
            at_bounds.iter().chain(&self.non_finite.slivers).copied().chain(zoomed).collect();
        Ignorable { ranges: (0..self.totals.len()).map(range).collect(), slivers }
    }

    /// Forgets the samples that are ignorable. For the first that is not, it asks for the stretch
    /// before it, or else for its neighbours, within `left` evaluations.
    pub(super) fn account_for_non_finite(
        &mut self,
        control: &Piecewise,
        left: u64,
    ) -> Result<(), Error> {
        let (line, ignorable) = (&control.line, &control.ignorable);
        for bad @ Sample { x, output, .. } in Vec::from_iter(
            self.non_finite.seen.extract_if(.., |bad| ignorable.cover(bad.x, bad.output)),
        ) {
            let [low, high] = ignorable.ranges[output];
            if !ignorable.slivers.iter().any(|[from, to]| (from..=to).contains(&&x)) {
                self.non_finite.add(Cutoff {
                    bad,
                    side: usize::from(x > high),
                    ignorable_from: None,
                });
            }
            let around = ignorable
                .slivers
                .iter()
                .filter(|[from, to]| (from..=to).contains(&&x) && (low..=high).contains(&x));
            self.non_finite.hidden = around.fold(self.non_finite.hidden, |most, [from, to]| {
                most.max((x - from.midpoint(*to)).abs())
            });
        }
        let Some(&first @ Sample { x, output, .. }) = self.non_finite.seen.first() else {
            let task = self
                .non_finite
                .cutoffs
                .iter()
                .find_map(|cutoff| self.stretch_before(control, cutoff));
            self.tasks.extend(task.filter(|task| left >= task.len() as u64));
            return Ok(());
        };
        let beyond = self
            .mass(line, &control.pieces, output, 0)
            .filter(|mass| !(mass[0]..=mass[1]).contains(&x));
        let is_new = |mass: &[f64; 2]| {
            self.ignorable_from(line, &control.pieces, output, usize::from(x > mass[1])).is_none()
        };
        let (x, reach) =
            (line.rounded(x), INDIVISIBLE / 2.0 * line.spacing(x.abs().max(self.scale)));
        let inside = |x: f64| {
            line.rounded(x).clamp(line.next(line.ends[0], 1.0), line.next(line.ends[1], -1.0))
        };
        let xs = [line.next(x, -1.0), line.next(x, 1.0), inside(x - reach), inside(x + reach)];
        let task = match beyond.filter(is_new) {
            Some(mass) => {
                // The nearest leaves the shortest stretch to sample.
                let side = usize::from(x > mass[1]);
                let gap = |bad: &Sample| (bad.x - mass[side]) * [-1.0, 1.0][side];
                let same_side = self
                    .non_finite
                    .seen
                    .iter()
                    .filter(|bad| bad.output == output && gap(bad) > 0.0);
                let nearest = same_side.min_by(|a, b| gap(a).total_cmp(&gap(b)));
                Task::Stretch { mass, bad: *nearest.unwrap_or(&first) }
            }
            None => Task::Neighbours(xs),
        };
        let cannot_be_isolated = self.non_finite.slivers.len() > MOST_ISOLATED
            || xs[0] <= line.ends[0]
            || xs[1] >= line.ends[1];
        if left < task.len() as u64 || cannot_be_isolated && matches!(task, Task::Neighbours(_)) {
            return self.non_finite.error().map_or(Ok(()), Err);
        }
        self.tasks.push(task);
        Ok(())
    }

    /// Accepts a non-finite value if the integrand is finite on both sides of it. A formula that
    /// rounds its argument spreads a pole over several floats, whose mass is then unknown.
    pub(super) fn judge_neighbours(
        &mut self,
        line: &Line,
        xs: &[f64],
        values: &Values,
    ) -> Result<(), Error> {
        let pair =
            |first: usize, output: usize| &values.rows[output * values.stride + first..][..2];
        let is_finite =
            |&first: &usize| (0..self.tails.len()).all(|output| are_finite(pair(first, output)));
        let Some(first) = [0, 2].into_iter().find(is_finite) else {
            return self.non_finite.error().map_or(Ok(()), Err);
        };
        self.non_finite.slivers.push([xs[first], xs[first + 1]]);
        for (output, tail) in self.tails.iter_mut().enumerate().filter(|_| first > 0) {
            let height = pair(first, output).iter().fold(0.0, |most, value| value.abs().max(most));
            tail.error += height * (xs[3] - xs[2]) * line.density(xs[0]);
        }
        Ok(())
    }

    /// The task that samples the stretch before a cutoff, unless the nodes show it. Their zeros do
    /// not, since those may stand for non-finite values.
    fn stretch_before(&self, control: &Piecewise, cutoff: &Cutoff) -> Option<Task> {
        let (line, &Cutoff { bad, side, ignorable_from }) = (&control.line, cutoff);
        let (cell, [node, _]) = self.first_above(&control.pieces, bad.output, side, 0.0)?;
        let [low, high] = control.ignorable.ranges[bad.output];
        let mass = self.mass(line, &control.pieces, bad.output, 0)?;
        // A cutoff that is nearer to the bound than to the mass is left to the endpoint scan.
        let gaps = [mass[side], line.ends[side]].map(|x| (bad.x - x) * [-1.0, 1.0][side]);
        (ignorable_from.is_none()
            && (low..=high).contains(&self.cells[cell].node(line, node))
            && (f64::MIN_POSITIVE..-gaps[1]).contains(&gaps[0]))
        .then_some(Task::Stretch { mass, bad })
    }

    /// Adds a cutoff if the points from the edge of the `mass` to `bad` show a long negligible
    /// stretch. If not, the non-finite value is an error.
    pub(super) fn judge_stretch(
        &mut self,
        line: &Line,
        mass: [f64; 2],
        bad: Sample,
        xs: &[f64],
        values: &[f64],
    ) -> Result<(), Error> {
        let side = usize::from(bad.x > mass[1]);
        let finite = values.iter().take_while(|value| value.is_finite()).count();
        let bad = values.get(finite).map_or(bad, |&value| Sample { x: xs[finite], value, ..bad });
        let matters = |&at: &usize| {
            // One node may hold all the mass, if that is still rising when it overflows.
            let width = (mass[1] - mass[0]).max((xs[at] - mass[side]).abs());
            (values[at] * line.density(xs[at]) * width).abs()
                > STRETCH_POINTS as f64 * self.negligible_mass(line, bad.output)
        };
        let first_faint = (0..finite).rfind(matters).map_or(0, |last| last + 1);
        // Each point stands for the step after it.
        if first_faint == finite || (bad.x - xs[first_faint]).abs() < stretch(line, mass, side) {
            return Err(not_finite(&bad));
        }
        self.non_finite.add(Cutoff { bad, side, ignorable_from: Some(xs[finite - 1]) });
        Ok(())
    }

    /// What an output may have in the slivers where it was not finite.
    pub(super) fn in_slivers(&self, output: usize) -> f64 {
        if self.non_finite.hidden > 0.0 {
            self.totals[output].size * self.non_finite.hidden / self.scale
        } else {
            0.0
        }
    }
}
