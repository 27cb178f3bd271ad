//! [`Method::Adaptive`](crate::Method::Adaptive): adaptive Clenshaw–Curtis quadrature in one
//! dimension, used as a control variate.
//!
//! The set-up partitions the range into cells, and interpolates the integrand at 16 Chebyshev nodes
//! in each. It asks for a round of points, takes their values (`task`), and plans the next round:
//!
//! 1. Endpoint scans sample geometrically towards each end of the range (`scanning`,
//!    `endpoint_scan`). They find the integrand's scale, and extrapolate the tail that no cell will
//!    cover (`power_law`). A scan stops early where the formula loses its digits (`cancellation`,
//!    `noise_law`).
//! 2. The cells with the largest errors are subdivided (`refine`), or shrunk around a single jump,
//!    kink or pole (`zoom`). Those that hold only noise are left to sampling (`noise`, `screen`).
//! 3. Every value so far is compared with the polynomials (`audit`), and so are sweeps of evenly
//!    spaced points (`search`, `sweep`). An unexplained sample leads back to step 2. A non-finite
//!    value is an error unless it can hide nothing (`non_finite`).
//!
//! The measurement then samples the integrand minus the polynomials on fresh, stratified points
//! (`plan`, `control_variate`, `piecewise`), which corrects whatever the polynomials got wrong.
//! What sampling cannot show is added to its error (`error_budget`).
//!
//! Two terms recur. An *anchor* is a bound, a pole or another point from which distances are taken
//! on a logarithmic scale. The *mass* at x is |f(x)| times the distance from the anchor, which is
//! the integral per factor of e in that distance.

mod audit;
mod cancellation;
mod cell;
mod chebyshev;
mod control_variate;
mod endpoint_scan;
mod error_budget;
mod fit;
mod line;
mod noise;
mod noise_law;
mod non_finite;
mod piecewise;
mod plan;
mod power_law;
mod refine;
mod scanning;
mod screen;
mod search;
mod span;
mod sweep;
mod task;
mod zoom;

use smallvec::{SmallVec, smallvec};

use crate::batch::{Points, Values, WINDOW, row_stride};
use crate::engine::{Interrupt, Resumable, Tolerance};
use crate::logarithm::Scale;
use crate::points::derive_key;
use crate::problem::Problem;
use crate::simd::{Aligned, LANES};
use crate::{Error, Method, PerOutput, auto};
use audit::{KeptValues, Sample};
use cell::Cells;
use chebyshev::NODES;
use control_variate::Cached;
use endpoint_scan::{EndpointScan, Tail};
use fit::Shape;
use line::Line;
use non_finite::{Cutoff, NonFinite};
use piecewise::Piecewise;
use search::ScannedRange;
use sweep::Sweep;
use task::Task;
use zoom::Zoom;

/// The default `min_evaluations` of a run with a tolerance, which is the length of its sweep. A
/// longer one would take more time than the cells do.
const DEFAULT_SWEEP_POINTS: u64 = 256;
/// The points of a sweep in one round. So many stay in the L1 cache.
const SWEEP_STEP: u64 = 2_048;
/// The same with threads, which need more work to repay waking them.
const PARALLEL_SWEEP_STEP: u64 = 1 << 16;
/// The values of one round take at most 32 MB.
const MOST_VALUES: u64 = 1 << 22;
/// The share of the budget kept for the measurement while the polynomials are poor, and sampling
/// may have to do the work.
const RESERVE_WHILE_COARSE: f64 = 1.0 / 3.0;
/// The share once they are close, and the measurement is mainly a check.
const RESERVE_ONCE_CLOSE: f64 = 0.04;
/// The share after the last sweep, so that what it found can still be resolved.
const RESERVE_AFTER_SWEEPS: f64 = 0.005;
/// Below this relative error, evaluations gain more by subdividing than by sampling.
const CLOSE_ERROR: f64 = 1e-4;
/// The measurement always gets four replicates of eight points.
const LEAST_MEASURED: u64 = 32;
/// Up to this many cells may each have an error of half the tolerance, and more cells share that
/// sum. Few come near their limit, and the measurement lowers what is left.
const CELLS_SHARING_TOLERANCE: f64 = 4.0;
/// Rough cells limit a run's accuracy once their errors are this share of the integrand's
/// variation.
const ROUGH_SHARE: f64 = 1e-3;

/// Resolving what a sweep finds takes at least four cells, so with fewer spare evaluations there is
/// no sweep.
const LEAST_TO_RESOLVE: u64 = 64;

/// A non-finite value is judged against the integrand's mass. After a sweep this long has found
/// none, it is judged anyway, so that a huge budget fails soon.
const LONGEST_BLIND_SWEEP: u64 = 1 << 18;

/// The budget and the accuracy that the set-up works towards.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Goal {
    /// The evaluations for the set-up and the measurement together.
    budget: u64,
    tolerance: Option<Tolerance>,
    /// The most points of a sweep in one round. No result depends on it.
    sweep_step: u64,
}

impl Goal {
    pub(crate) fn new(
        problem: &Problem,
        outputs: usize,
        budget: u64,
        tolerance: Option<Tolerance>,
        is_parallel: bool,
    ) -> Self {
        let step = match problem.batched {
            Some(_) => problem.batch_shape().capacity as u64,
            None if is_parallel => PARALLEL_SWEEP_STEP,
            None => SWEEP_STEP / outputs.min(2) as u64,
        };
        Self { budget, tolerance, sweep_step: step.min(MOST_VALUES / outputs as u64).max(1) }
    }
}

/// The problem's domain, if this method is to be used on it.
fn line_of(problem: &Problem) -> Option<Line> {
    match (&problem.axes[..], problem.method, problem.scale) {
        ([only], None | Some(Method::Adaptive), Scale::Linear) => Line::new(only, problem.epsilon),
        _ => None,
    }
}

/// The least evaluations of a run with a tolerance, if it is of this method. A histogram's bins
/// gain nothing from the polynomials, and need as many as any other run.
pub(crate) fn min_evaluations(problem: &Problem) -> Option<u64> {
    line_of(problem).filter(|_| problem.edges.is_none()).map(|_| DEFAULT_SWEEP_POINTS)
}

/// Refines the partition that lies `within` the oracle's state, until it asks for no more points.
pub(crate) fn refine(
    oracle: &mut dyn Resumable,
    goal: &Goal,
    within: fn(&mut auto::State) -> &mut Partition,
) -> Result<(), Interrupt> {
    let (mut memory, mut partition) = (Aligned::new(0), within(oracle.state()));
    let (line, outputs) = (partition.line, partition.totals.len());
    while let len @ 1.. = partition.request(&line, goal)? {
        let stride = row_stride(len + LANES);
        memory.make_room((1 + outputs) * stride + WINDOW);
        let (xs, rows) = memory.split_at_mut(stride + WINDOW);
        partition.points(xs);
        let values = &mut Values::new(len, rows, stride);
        oracle.evaluate(Points { first: 0, len, dimension: 1, rows: xs, stride: 0 }, values)?;
        oracle.commit();
        partition = within(oracle.state());
        partition.learn(&line, xs, values)?;
    }
    Ok(())
}

/// One output's totals over all cells, in the line's unit.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Totals {
    integral: f64,
    /// The integral of its absolute value.
    size: f64,
    /// The sum of the cells' errors, and of those of the rough ones.
    error: f64,
    rough: f64,
    /// The error that a cell may keep.
    target: f64,
}

impl Totals {
    /// An amount that is lost in the rounding of the result.
    fn negligible(&self, line: &Line) -> f64 {
        line.epsilon / 4.0 * self.size
    }

    /// An amount that rounding errors might add up to.
    fn rounding(&self, line: &Line) -> f64 {
        16.0 * line.epsilon * self.size
    }
}

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Partition {
    line: Line,
    key: u64,
    /// The budget that its endpoint scans were sized for.
    planned: u64,
    /// Whether its measurement fills a histogram, whose bins gain nothing from the polynomials.
    fills_bins: bool,
    /// Its own evaluations, plus those of measurements that were abandoned to refine it further.
    spent: u64,
    /// How many measurements have been abandoned, and what had been spent by the last of them.
    effort: u32,
    opened_at: u64,
    /// The samples of the last abandoned measurement. Sweeps leave as many for the next.
    abandoned: u64,
    /// The round that awaits its values.
    tasks: Vec<Task>,
    /// How many scan nodes have been checked for being outliers.
    checked_nodes: usize,
    scans: Vec<EndpointScan>,
    cells: Cells,
    zooms: Vec<Zoom>,
    /// The bounds, the poles, and the features that zooms have found.
    anchors: SmallVec<[f64; 8]>,
    /// The distance from its anchor at which the integrand has the most mass.
    scale: f64,
    totals: PerOutput<Totals>,
    tails: PerOutput<Tail>,
    /// For each output, its first value and whether it has had no other.
    constants: PerOutput<(Option<f64>, bool)>,
    scanned: SmallVec<[ScannedRange; 4]>,
    /// The length of the latest sweep, and the parts of it that are still to be evaluated.
    swept: u64,
    sweep: Vec<Sweep>,
    /// The values that the polynomials have yet to predict.
    kept: Vec<KeptValues>,
    /// For each output, the sum of the residuals that the last audit found unexplained.
    unexplained: PerOutput<f64>,
    /// For each output, the height of an outlier, or zero. An outlier is a value that the floats
    /// beside it do not share, so the integrand is noise, which no cell can resolve. Empty until
    /// there is one.
    outliers: PerOutput<f64>,
    /// The last nodes of scans along which cancellation rounds an output to zero.
    flushed: Vec<Cutoff>,
    non_finite: NonFinite,
    cached: Cached,
}

impl Partition {
    /// A new one, if this method is to be used on the problem.
    pub(crate) fn of(
        problem: &Problem,
        outputs: usize,
        key: u64,
        budget: u64,
    ) -> Option<Box<Self>> {
        let fills_bins = problem.edges.is_some();
        Some(Box::new(Self { fills_bins, ..Self::new(&line_of(problem)?, outputs, key, budget) }))
    }

    fn new(line: &Line, outputs: usize, key: u64, budget: u64) -> Self {
        Self {
            line: *line,
            key,
            planned: budget,
            fills_bins: false,
            spent: 0,
            effort: 0,
            opened_at: 0,
            abandoned: 0,
            tasks: Vec::with_capacity(11),
            checked_nodes: 0,
            scans: scanning::scans(line, key, budget),
            cells: Cells::new(outputs),
            zooms: Vec::new(),
            anchors: SmallVec::new(),
            scale: 0.0,
            totals: smallvec![Totals::default(); outputs],
            tails: smallvec![Tail::default(); outputs],
            constants: smallvec![(None, true); outputs],
            scanned: SmallVec::new(),
            swept: 0,
            sweep: Vec::new(),
            kept: Vec::with_capacity(8),
            unexplained: smallvec![0.0; outputs],
            outliers: PerOutput::new(),
            flushed: Vec::new(),
            non_finite: NonFinite::default(),
            cached: Cached::default(),
        }
    }

    /// A number from 0 to 1.
    fn random(&self, label: u64) -> f64 {
        derive_key(!self.key, label) as f64 / u64::MAX as f64
    }

    /// An amount, doubled for each abandoned measurement.
    fn with_effort(&self, amount: u64) -> u64 {
        amount.saturating_mul(1 << self.effort.min(32))
    }

    /// How many points it wants next. It has ended when that is none.
    fn request(&mut self, line: &Line, goal: &Goal) -> Result<usize, Error> {
        if self.tasks.is_empty() && self.sweep.is_empty() {
            self.plan_round(line, goal)?;
        }
        if self.tasks.is_empty() {
            self.go_on_sweeping(goal.sweep_step);
        }
        Ok(self.tasks.iter().map(Task::len).sum())
    }

    fn plan_round(&mut self, line: &Line, goal: &Goal) -> Result<(), Error> {
        let left = goal.budget - self.spent;
        let is_close = self.totals.iter().all(|total| total.error < CLOSE_ERROR * total.size);
        let share = match is_close {
            _ if left < self.swept => RESERVE_AFTER_SWEEPS,
            true => RESERVE_ONCE_CLOSE,
            false => RESERVE_WHILE_COARSE,
        };
        let spare = left.saturating_sub(
            ((share * (goal.budget - self.opened_at) as f64) as u64).max(LEAST_MEASURED),
        );
        if !self.scans.is_empty() {
            self.extend_scans(line, goal.budget, spare);
        }
        if self.tasks.is_empty() {
            self.update_totals(line, goal)?;
            if self.refine_cells(line, spare) {
                self.update_totals(line, goal)?;
            }
        }
        if !self.tasks.is_empty() {
            return Ok(());
        }
        self.with_control(line, |partition, control| partition.check_cells(control, goal, spare))?;
        if self.has_outliers() {
            self.linearise_noisy_cells(line);
            self.cached = Cached::default();
        }
        Ok(())
    }

    /// Compares finished cells with the samples so far, and starts a sweep if they explain them
    /// all.
    fn check_cells(&mut self, control: &Piecewise, goal: &Goal, spare: u64) -> Result<(), Error> {
        let (left, found) = (goal.budget - self.spent, self.audit(control));

        self.split_at_unexplained(control, found, spare);
        let has_mass = self.totals.iter().any(|total| total.size > 0.0);
        if self.tasks.is_empty() && (has_mass || self.swept >= LONGEST_BLIND_SWEEP) {
            self.account_for_non_finite(control, left.saturating_sub(LEAST_MEASURED / 2))?;
        }
        // This is the last chance to report a non-finite value, unless a sweep starts.
        if self.tasks.is_empty()
            && (spare < LEAST_TO_RESOLVE
                || self.has_outliers()
                || !self.start_sweep(control, goal, left))
        {
            self.account_for_non_finite(control, 0)?;
        }
        Ok(())
    }

    fn update_totals(&mut self, line: &Line, goal: &Goal) -> Result<(), Error> {
        let shares = (1u64 << (4 * self.effort).min(60)) as f64
            * (self.cells.len() as f64).max(CELLS_SHARING_TOLERANCE);
        for (output, (total, tail)) in self.totals.iter_mut().zip(&self.tails).enumerate() {
            let mut new =
                Totals { integral: tail.integral, size: tail.integral.abs(), ..Totals::default() };
            for (cell, fit) in self.cells.with_fits(output) {
                new.integral += if cell.is_zooming { 0.0 } else { fit.integral };
                (new.size, new.error) = (new.size + fit.size, new.error + fit.error);
                new.rough += if cell.is_rough { fit.error } else { 0.0 };
            }
            for [integral, size] in self.zooms.iter().map(|zoom| zoom.sums[output]) {
                (new.integral, new.size) = (new.integral + integral, new.size + size);
            }
            if !(new.size + new.error).is_finite() {
                return Err(self.non_finite.error().unwrap_or(Error::Overflow));
            }
            let unit = line.unit.abs();
            let allowed = goal
                .tolerance
                .map_or(0.0, |tolerance| tolerance.allowed(new.integral.abs() * unit) / unit);
            // Sampling leaves about 1 / √n of the rough cells' error, and no other cell need beat
            // that.
            let beside_rough =
                if new.rough > 0.0 { new.rough / (goal.budget as f64).sqrt() } else { 0.0 };
            new.target = new
                .negligible(line)
                .max(CELLS_SHARING_TOLERANCE / 2.0 * allowed / shares)
                .max(beside_rough);
            *total = new;
        }
        Ok(())
    }

    /// Whether sampling, and not the polynomials, will decide the accuracy of some output.
    fn is_rough(&self) -> bool {
        self.has_outliers()
            || self.totals.iter().enumerate().any(|(output, total)| {
                total.rough > 0.0 && total.rough > ROUGH_SHARE * self.heights(output)
            })
    }

    /// Whether the polynomials leave no more than rounding, which sampling cannot improve on.
    fn is_exact(&self, line: &Line) -> bool {
        !self.has_outliers() && self.totals.iter().all(|total| total.error < total.rounding(line))
    }

    /// Whether it has never been reopened, and leaves nothing rough to the measurement.
    fn is_first_try(&self) -> bool {
        self.effort == 0
            && !self.has_outliers()
            && self.totals.iter().all(|total| total.rough == 0.0)
    }

    /// Whether a larger budget or a smaller target would make it cut more cells.
    fn could_refine(&self, line: &Line) -> bool {
        self.cells.room() > 8
            && !self.has_outliers()
            && self.totals.iter().enumerate().any(|(output, total)| {
                let least = total.rounding(line).max(total.rough / 16.0);
                let mut open = self
                    .cells
                    .with_fits(output)
                    .filter(|(cell, _)| !cell.is_rough && !cell.is_indivisible);
                open.any(|(_, fit)| !fit.is_resolved() && fit.error > least)
            })
    }

    /// Abandons a measurement of `measured` points, keeping only `samples` for the audit. If
    /// `searches`, it will sweep again.
    fn reopen(&mut self, measured: u64, samples: Vec<Sample>, searches: bool) {
        (self.spent, self.effort) = (self.spent + measured, self.effort + 1);
        (self.opened_at, self.abandoned) = (self.spent, measured);
        self.swept = if searches { 0 } else { self.swept };
        samples.iter().for_each(|own| self.keep(own.output, &[own.x], &[own.value]));
        self.cached = Cached::default();
    }

    /// Starts again for a far larger budget, which affords longer scans and may resolve cells that
    /// were rough. The old nodes are kept for the audit, so that no feature is lost.
    fn restart(&mut self, line: &Line, budget: u64) {
        for index in 0..self.cells.len() {
            let (cell, fits) = (self.cells[index], self.cells.fits(index));
            let xs: [f64; NODES] = std::array::from_fn(|node| cell.node(line, node));
            for (output, fit) in
                fits.iter().enumerate().filter(|(_, fit)| fit.shape != Shape::Unfitted)
            {
                let values: [f64; NODES] = std::array::from_fn(|node| {
                    fit.values[node] / line.weight(&cell.span, xs[node])
                });
                self.kept.extend(KeptValues::new(output, &xs, &values));
            }
        }
        *self = Self {
            kept: std::mem::take(&mut self.kept),
            spent: self.spent,
            opened_at: self.spent,
            fills_bins: self.fills_bins,
            ..Self::new(line, self.totals.len(), self.key, budget)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::Line;
    use crate::problem::Problem;

    pub(super) fn unit_line() -> Line {
        Line::new(&Problem::interval((0.0, 1.0)).unwrap().axes[0], f64::EPSILON).unwrap()
    }
}
