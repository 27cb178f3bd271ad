//! Brackets one jump, kink, peak or pole, as a root finder would. Each step shrinks the cell about
//! tenfold for 16 evaluations, where halving it takes 32. What is left on either side is fitted
//! only at the end.

use smallvec::smallvec;

use super::Line;
use super::cell::{Cell, INDIVISIBLE, graded};
use super::chebyshev::NODES;
use super::endpoint_scan::EndpointScan;
use super::fit::{Fit, Shape};
use super::refine::Allowance;
use super::span::Span;
use super::task::Task;
use super::{Partition, PerOutput};

/// A fit's shape is trusted if its error is this many times what rounding could cause.
const CLEAR_OF_NOISE: f64 = 4.0;
/// A feature whose height grows by more than this factor in one step is a spike whose top is still
/// to come. A jump keeps its height.
const SPIKE_GROWTH: f64 = 2.0;
/// A spike is followed until its error is this many times below a cell's target, since sampling
/// does not lower it.
const SPIKE_MARGIN: f64 = 8.0;
/// In a crowded round, a zoom on a jump or a kink stops at this share of its first cell's integral.
/// There may be more features on either side, which need the budget more.
const CROWDED_ACCURACY: f64 = 1e-6;
/// The evaluations that each zoom needs to end: a cell on either side.
pub(super) const COST_OF_SIDES: usize = 2 * NODES;
/// The evaluations that locating a pole takes, with its two scans and their first cells.
const COST_OF_A_POLE: usize = INDIVISIBLE as usize + 6 * NODES;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Zoom {
    pub cell: usize,
    /// The ends that the cell started from, and each output's integral and size there.
    pub ends: [f64; 2],
    pub sums: PerOutput<[f64; 2]>,
    /// The output that has the feature.
    pub output: usize,
    /// The range of its values at the first step, and at the step before.
    pub heights: [f64; 2],
    pub was_spike: bool,
}

impl Zoom {
    /// Whether the feature is a spike, going by the latest fit too, which has this height. Rounding
    /// blurs its shape in the last few floats, and at the end of a cell anything looks like one.
    /// The pole of 1 / x looks like a jump, but grows.
    fn is_spike(&self, fit: &Fit, height: f64) -> bool {
        let is_unclear = fit.is_at_an_end() || fit.error <= CLEAR_OF_NOISE * fit.noise;
        height > SPIKE_GROWTH * self.heights[0]
            || if is_unclear { self.was_spike } else { fit.is_spike() }
    }
}

impl Partition {
    pub(super) fn start_zoom(&mut self, line: &Line, cell: usize, output: usize) {
        let (fits, ends) = (self.cells.fits(cell), self.cells[cell].span.ends);
        let sums = fits.iter().map(|fit| [fit.integral, fit.size]).collect();
        let was_spike = fits[output].is_spike();
        let height = fits[output].height() / self.cells[cell].span.slope(ends[0].midpoint(ends[1]));
        self.zooms.push(Zoom { cell, ends, sums, output, heights: [height; 2], was_spike });
        self.zoom_in(line, self.zooms.len() - 1, height);
    }

    /// Shrinks a cell to the nodes on either side of its feature, which has this height.
    fn zoom_in(&mut self, line: &Line, zoom: usize, height: f64) {
        let zoom = &mut self.zooms[zoom];
        let (cell, fit) = (self.cells[zoom.cell], &self.cells.fits(zoom.cell)[zoom.output]);
        let Shape::Local { between, .. } = fit.shape else { return };
        zoom.was_spike = zoom.is_spike(fit, height);
        zoom.heights[1] = height;
        let span = Span::linear(between.map(|node| cell.node(line, node)));
        self.cells[zoom.cell] = Cell { is_zooming: true, ..Cell::new(line, span, 0) };
        self.tasks.push(Task::Fit(zoom.cell));
    }

    /// Takes a zoom's next step if it `is_due`, or ends it if it has got there.
    pub(super) fn zoom_on(&mut self, allowance: &mut Allowance, zoom: usize, is_due: bool) {
        let Zoom { cell: index, output, heights: [_, before], was_spike, .. } = self.zooms[zoom];
        let (line, cell, fit) =
            (allowance.line, &self.cells[index], &self.cells.fits(index)[output]);
        let height = fit.height() / cell.span.rate;
        let is_growing = height > SPIKE_GROWTH * before;
        let is_spike = fit.is_spike() || cell.is_indivisible && was_spike;
        let error = if is_spike { SPIKE_MARGIN * cell.spike_error(fit) } else { fit.error };
        let matters = error > self.totals[output].target;
        let can_wait = allowance.is_crowded
            && !is_spike
            && error < CROWDED_ACCURACY * self.zooms[zoom].sums[output][1];

        if cell.is_indivisible && was_spike && matters && allowance.spend(COST_OF_A_POLE) {
            let [first, last] = cell.span.ends;
            let floats =
                std::iter::successors(Some(first), |&x| (x < last).then(|| line.next(x, 1.0)));
            let xs = floats.take(2 * INDIVISIBLE as usize).collect();
            self.tasks.push(Task::Floats { cell: index, output, xs });
        } else if cell.is_indivisible
            || !matches!(fit.shape, Shape::Local { .. })
            || !(matters && !can_wait || is_growing)
        {
            self.cells[index].is_cleared = !matters;
            self.end_zoom(allowance, zoom);
        } else if (is_due || is_growing) && allowance.spend(NODES) {
            self.zoom_in(line, zoom, height);
        }
    }

    /// Fits what a zoom left on either side. Beside a spike, that is a power law as a rule.
    pub(super) fn end_zoom(&mut self, allowance: &mut Allowance, zoom: usize) {
        let zoom @ Zoom { cell: index, ends, output, was_spike, .. } =
            &self.zooms.swap_remove(zoom);
        let (index, was_spike) = (*index, *was_spike);
        let (line, inner) = (allowance.line, self.cells[index].span);
        let fit = &self.cells.fits(index)[*output];
        let is_peak = !matches!(fit.shape, Shape::Local { .. });
        let is_bounded = !is_peak && !zoom.is_spike(fit, fit.height() / inner.rate);
        self.cells[index].is_cleared |= is_bounded;
        (self.cells[index].is_zooming, self.cells[index].is_at_spike) = (false, was_spike);
        let centre = inner.place(0.0);
        self.anchors.push(centre);

        allowance.left += COST_OF_SIDES;
        for (side, &end) in ends.iter().enumerate() {
            let anchor = Some(centre).filter(|centre| was_spike && !inner.ends.contains(centre));
            let span = Span::between(end, inner.ends[side], anchor);
            // A peak has its mass near the centre, and a pole far from it.
            let mut parts = graded(line, &span, if is_peak == (side == 0) { 1.0 } else { -1.0 });
            if (parts.len() + 1 - side) * NODES > allowance.left {
                parts = smallvec![span];
            }
            for &span in parts.iter().filter(|span| span.width() > 0.0) {
                allowance.spend(NODES);
                self.tasks.push(Task::Fit(self.cells.add(Cell::new(line, span, 0))));
            }
        }
    }

    /// Ends the zoom that has found a pole, and starts a scan on either side. Its cell is to be
    /// dropped.
    pub(super) fn anchor_pole(&mut self, line: &Line, cell: usize, pole: f64) {
        for zoom in self.zooms.extract_if(.., |zoom| zoom.cell == cell) {
            let firsts =
                zoom.ends.map(|end| line.rounded(end)).into_iter().filter(|&end| end != pole);
            self.scans.extend(firsts.map(|first| EndpointScan::new(pole, first, false, true)));
        }
        self.non_finite.slivers.push([pole; 2]);
    }

    pub(super) fn drop_cell(&mut self, cell: usize) {
        self.cells.remove(cell);
        let moved = self.cells.len();
        self.zooms.iter_mut().filter(|zoom| zoom.cell == moved).for_each(|zoom| zoom.cell = cell);
    }
}
