//! The set-up of [`Method::Adaptive`](crate::Method::Adaptive): a survey of a line, which covers it
//! with cells and fits a polynomial in each.
//!
//! It asks for a round of points, takes their values, and plans the next round:
//!
//! 1. ladders find the integrand's scale and where the range must end (`ends`, `scan`, `cancellation`, `tail`),
//!    unless a first look shows that it is noise (`screen`);
//! 2. the cells with the largest errors are cut up, or close in on a feature (`refine`, `zoom`);
//! 3. every value so far is held against the polynomials (`audit`), and sweeps look for more (`search`,
//!    `sweep`). One that is not explained sends the survey back to step 2.
//!
//! None of this counts towards the value. The measurement then samples the integrand minus the
//! polynomials on fresh points (`outcome`, `rounding`), which corrects whatever they got wrong.

mod audit;
mod cancellation;
mod cell;
mod chebyshev;
mod endpoint_scan;
mod ends;
mod fit;
mod line;
mod noise;
mod non_finite;
mod outcome;
mod piecewise;
mod plan;
mod power_law;
mod refine;
mod rounding;
mod screen;
mod search;
mod span;
mod sweep;
mod tail;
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
use endpoint_scan::{EndpointScan, Tail};
use fit::Shape;
use line::Line;
use non_finite::{Cutoff, NonFinite};
use outcome::Cached;
use piecewise::Piecewise;
use search::ScannedRange;
use sweep::Sweep;
use task::Task;
use zoom::Zoom;

/// Under a tolerance, a sweep has this many points by default. More would take longer than the cells do.
const MIN_EVALUATIONS: u64 = 256;
/// A sweep goes this many points at a time, which stay in the fastest cache.
const SWEEP_STEP: u64 = 2_048;
/// Threads take this many.
const PARALLEL_SWEEP_STEP: u64 = 1 << 16;
/// The values of one round take at most 32 MB.
const MOST_VALUES: u64 = 1 << 22;
/// The share of the budget that is left for the measurement while cells are refined, once they are
/// close, and once the last sweep is done.
const MEASURED: [f64; 3] = [1.0 / 3.0, 0.04, 0.005];
/// Cells that are this close to the integral gain more from being cut than from being sampled.
const CLOSE: f64 = 1e-4;
/// It always gets four replicates of eight points.
const LEAST_MEASURED: u64 = 32;
/// This many cells may each have an error of half the tolerance, and more share that. Few come close
/// to their share, and the measurement lowers what is left.
const SHARING: f64 = 4.0;
/// Rough cells decide a run's accuracy if their errors are this share of the integrand's variation.
const ROUGH: f64 = 1e-3;

/// With fewer evaluations to spare than this, a survey has run out.
const AFFORDABLE: u64 = 64;

/// After a sweep this long, an integrand that has shown no mass is not excused for failing.
const HOPELESS: u64 = 1 << 18;

/// What a survey works towards.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Goal {
    /// The evaluations for the survey and its measurement together.
    pub budget: u64,
    pub tolerance: Option<Tolerance>,
    /// The most points of a sweep in one round. No result depends on it.
    pub sweep_step: u64,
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

/// The least evaluations of a run with a tolerance, if it is of this method. A histogram's bins gain nothing
/// from the polynomials, and need as many as any other run.
pub(crate) fn min_evaluations(problem: &Problem) -> Option<u64> {
    line_of(problem).filter(|_| problem.edges.is_none()).map(|_| MIN_EVALUATIONS)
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
pub(crate) struct Totals {
    pub integral: f64,
    /// The integral of its absolute value.
    pub size: f64,
    /// The sum of the cells' errors, and of those of the rough ones.
    pub error: f64,
    pub rough: f64,
    /// The error that a cell may keep.
    pub target: f64,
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
    pub line: Line,
    pub key: u64,
    /// The budget that its first steps were sized for.
    pub planned: u64,
    /// Whether its measurement fills a histogram, whose bins gain nothing from the polynomials.
    pub fills_bins: bool,
    /// Its own evaluations, and those of measurements that were given up to go on with it.
    pub spent: u64,
    /// How many times that has happened, and what had been spent by the last.
    pub effort: u32,
    pub opened_at: u64,
    /// The samples of the last such measurement. Sweeps leave as many for the next.
    pub given_up: u64,
    /// The round that awaits its values.
    pub tasks: Vec<Task>,
    /// How many odd rungs have been looked at.
    pub looks: usize,
    pub scans: Vec<EndpointScan>,
    pub cells: Cells,
    pub zooms: Vec<Zoom>,
    /// The bounds, the poles, and the features that zooms have found.
    pub anchors: SmallVec<[f64; 8]>,
    /// The distance from its anchor at which the integrand has the most mass.
    pub scale: f64,
    pub totals: PerOutput<Totals>,
    pub tails: PerOutput<Tail>,
    /// For each output, its first value and whether it has had no other.
    pub constants: PerOutput<(Option<f64>, bool)>,
    pub scanned: SmallVec<[ScannedRange; 4]>,
    /// The length of the latest sweep, and the rest of it.
    pub swept: u64,
    pub sweep: Vec<Sweep>,
    /// The values that the polynomials have yet to predict.
    pub kept: Vec<KeptValues>,
    /// For each output, the sum of the residuals that the last audit found unexplained.
    pub unexplained: PerOutput<f64>,
    /// For each output, how far a sample stood out that the floats beside it did not, or else zero.
    /// One shows that the integrand is noise, which no cell can resolve. Empty until there is one.
    pub outliers: PerOutput<f64>,
    /// The last rungs of ladders that saw cancellation round an output to zero.
    pub flushed: Vec<Cutoff>,
    pub non_finite: NonFinite,
    pub cached: Cached,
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
            given_up: 0,
            tasks: Vec::with_capacity(11),
            looks: 0,
            scans: ends::scans(line, key, budget),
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

    /// An amount, doubled for each time that the survey has had to go on.
    pub(crate) fn with_effort(&self, amount: u64) -> u64 {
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
        let is_close = self.totals.iter().all(|total| total.error < CLOSE * total.size);
        let share = MEASURED[if left < self.swept { 2 } else { usize::from(is_close) }];
        let spare = left.saturating_sub(
            ((share * (goal.budget - self.opened_at) as f64) as u64).max(LEAST_MEASURED),
        );
        if !self.scans.is_empty() {
            self.extend_scans(line, goal.budget, spare);
        }
        if self.tasks.is_empty() {
            self.update_totals(line, goal)?;
            if self.refine(line, spare) {
                self.update_totals(line, goal)?;
            }
        }
        if !self.tasks.is_empty() {
            return Ok(());
        }
        self.with_control(line, |partition, control| partition.check_cells(control, goal, spare))?;
        if self.has_outliers() {
            self.even_out(line);
            self.cached = Cached::default();
        }
        Ok(())
    }

    /// Holds finished cells against the samples so far, and then against new ones.
    fn check_cells(&mut self, control: &Piecewise, goal: &Goal, spare: u64) -> Result<(), Error> {
        let (left, found) = (goal.budget - self.spent, self.audit(control));

        self.split_at_unexplained(control, found, spare);
        let has_mass = self.totals.iter().any(|total| total.size > 0.0);
        if self.tasks.is_empty() && (has_mass || self.swept >= HOPELESS) {
            self.account_for_non_finite(control, left.saturating_sub(LEAST_MEASURED / 2))?;
        }
        // A survey that could not afford its cells cannot afford what a sweep would find.
        if self.tasks.is_empty()
            && (spare < AFFORDABLE || self.has_outliers() || !self.start_sweep(control, goal, left))
        {
            self.account_for_non_finite(control, 0)?;
        }
        Ok(())
    }

    fn update_totals(&mut self, line: &Line, goal: &Goal) -> Result<(), Error> {
        let caution =
            (1u64 << (4 * self.effort).min(60)) as f64 * (self.cells.len() as f64).max(SHARING);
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
            // No cell need be much better than sampling leaves the rough ones.
            let beside_rough =
                if new.rough > 0.0 { new.rough / (goal.budget as f64).sqrt() } else { 0.0 };
            new.target =
                new.negligible(line).max(SHARING / 2.0 * allowed / caution).max(beside_rough);
            *total = new;
        }
        Ok(())
    }

    /// Whether sampling, and not the polynomials, will decide the accuracy of some output.
    pub(crate) fn is_rough(&self) -> bool {
        self.has_outliers()
            || self.totals.iter().enumerate().any(|(output, total)| {
                total.rough > 0.0 && total.rough > ROUGH * self.heights(output)
            })
    }

    /// Whether the polynomials leave no more than rounding, which sampling cannot improve on.
    pub(crate) fn is_exact(&self, line: &Line) -> bool {
        !self.has_outliers() && self.totals.iter().all(|total| total.error < total.rounding(line))
    }

    /// Whether it has never been reopened, and leaves nothing rough to the measurement.
    pub(crate) fn is_first_try(&self) -> bool {
        self.effort == 0
            && !self.has_outliers()
            && self.totals.iter().all(|total| total.rough == 0.0)
    }

    /// Whether a larger budget or a smaller target would make it cut more cells.
    pub(crate) fn could_refine(&self, line: &Line) -> bool {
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

    /// Goes on after a measurement of `measured` samples, which leaves only its `samples`, and
    /// `searches` afresh if told to.
    pub(crate) fn reopen(&mut self, measured: u64, samples: Vec<Sample>, searches: bool) {
        (self.spent, self.effort) = (self.spent + measured, self.effort + 1);
        (self.opened_at, self.given_up) = (self.spent, measured);
        self.swept = if searches { 0 } else { self.swept };
        samples.iter().for_each(|own| self.keep(own.output, &[own.x], &[own.value]));
        self.cached = Cached::default();
    }

    /// Starts again for a far larger budget. Its ladders were too short, and what was too rough may no
    /// longer be. The new cells must explain what the old ones had found.
    pub(crate) fn restart(&mut self, line: &Line, budget: u64) {
        for index in 0..self.cells.len() {
            let (cell, fits) = (self.cells[index], self.cells.fits(index));
            let xs: [f64; NODES] = std::array::from_fn(|node| cell.node(line, node));
            for (output, fit) in
                fits.iter().enumerate().filter(|(_, fit)| fit.shape != Shape::Blank)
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
