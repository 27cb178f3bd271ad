//! Fits a component to weighted samples, by moment matching.
//!
//! Noise in a fit adds variance on every axis. So each estimate is shrunk towards the earlier fit by
//! as much as noise explains.

use super::component::Component;
use super::tables::of_samples;
use crate::domain::{Block, Step};
use crate::math::linear::eigen;
use crate::math::{exp, ln};

/// An estimate this many standard errors from zero is kept whole.
const CLEAR: f64 = 3.5;
/// The work on correlations grows as the cube of the axes.
const MOST_CORRELATED_AXES: usize = 128;
/// Weighted moments of a density that is not normal have about this many times the normal variance.
const CAUTION: f64 = 1.5;
/// One fit shrinks a variance, or grows a width, by at most this factor, since a few samples may
/// dominate.
const MOST_REFIT_CHANGE: f64 = 100.0;
/// A histogram needs a few samples for each knot.
const LEAST_FOR_TABLES: f64 = 60.0;
/// An axis gets a table if a normal density would add this much variance there, beyond noise.
const WORTH_A_TABLE: f64 = 0.01;

/// James and Stein's shrinkage of the estimates that are not clear of their `noise`, a variance.
fn shrunk(mut estimates: Vec<f64>, noise: f64) -> Vec<f64> {
    let is_unclear = |estimate: f64| estimate * estimate < CLEAR * CLEAR * noise;
    let unclear = || estimates.iter().copied().filter(|&estimate| is_unclear(estimate));
    let squares = unclear().map(|estimate| estimate * estimate).sum::<f64>();
    let kept = (1.0 - noise * unclear().count() as f64 / squares).max(0.0);
    estimates.iter_mut().filter(|own| is_unclear(**own)).for_each(|own| *own *= kept);
    estimates
}

impl Component {
    /// A new fit to points whose `weights` add up to 1, and are worth `effective` equal ones.
    pub(super) fn refitted(&self, block: &Block, weights: &[f64], effective: f64) -> Self {
        let (axes, noise) = (block.axes, CAUTION / effective);
        let mut component = Self::normal(self.frame.clone());
        let standard = component.standardised(block);
        let means = Vec::from_iter((0..axes).map(|axis| standard.moment(weights, axis, None)));
        let deviations = Vec::from_iter((0..axes).map(|axis| {
            let variance = standard.moment(weights, axis, Some(axis)) - means[axis] * means[axis];
            variance.clamp(MOST_REFIT_CHANGE.recip(), MOST_REFIT_CHANGE * MOST_REFIT_CHANGE).sqrt()
        }));
        let shifts =
            shrunk(means.iter().zip(&deviations).map(|(mean, unit)| mean / unit).collect(), noise);
        let shifts =
            Vec::from_iter(shifts.iter().zip(&deviations).map(|(shift, unit)| shift * unit));
        component.frame.centre = component.frame.point(&shifts);

        let mut logs = Vec::from_iter(deviations.iter().map(|&deviation| ln(deviation)));
        let common = *logs.clone().select_nth_unstable_by(axes / 2, f64::total_cmp).1;
        logs.iter_mut().for_each(|log| *log -= common);
        component
            .frame
            .scale(shrunk(logs, noise / 2.0).into_iter().map(|log| exp(log + common)).collect());
        if axes <= MOST_CORRELATED_AXES && effective > axes as f64 {
            let correlation = |row: usize, column: usize| {
                (standard.moment(weights, row, Some(column)) - means[row] * means[column])
                    / (deviations[row] * deviations[column])
            };
            component.frame.steps.extend(stretches(axes, correlation, noise));
        }
        if effective >= LEAST_FOR_TABLES {
            component.tabulate(&component.standardised(block), weights, effective);
        }
        component
    }

    fn tabulate(&mut self, standard: &Block, weights: &[f64], effective: f64) {
        let axes = standard.axes;
        let us = standard.squares().into_iter().map(|square| Self::u_at(axes, square));
        if let Some(radius) = of_samples(us, weights, effective, 1) {
            self.radius = radius;
        }
        for (axis, profile) in self.axes.iter_mut().enumerate() {
            let ws = || (0..standard.len).map(|index| standard.at(index, axis));
            // The means of Hermite's polynomials, whose squares add up to the variance of the weights.
            let mut means = [0.0; 4];
            for (w, weight) in ws().map(|w| w.clamp(-6.0, 6.0)).zip(weights) {
                let terms = [w, w * w - 1.0, w * (w * w - 3.0), w * w * (w * w - 6.0) + 3.0];
                (0..4).for_each(|degree| means[degree] += weight * terms[degree]);
            }
            let excess =
                means.iter().zip([1.0, 2.0, 6.0, 24.0]).map(|(mean, norm)| mean * mean / norm);
            if excess.sum::<f64>() > WORTH_A_TABLE + CAUTION * CLEAR * CLEAR / effective {
                *profile = of_samples(ws(), weights, effective, axes);
            }
        }
    }
}

/// The principal directions whose variances lie outside the range that noise alone gives (Marchenko
/// and Pastur).
fn stretches(axes: usize, correlation: impl Fn(usize, usize) -> f64, noise: f64) -> Vec<Step> {
    let (mut matrix, mut squares) = (vec![vec![1.0; axes]; axes], 0.0);
    for (row, column) in (0..axes).flat_map(|row| (0..row).map(move |column| (row, column))) {
        let entry = correlation(row, column).clamp(-1.0, 1.0);
        (matrix[row][column], matrix[column][row], squares) =
            (entry, entry, squares + entry * entry);
    }
    if squares <= noise * ((axes * (axes - 1) / 2) as f64 + CLEAR) {
        return Vec::new();
    }
    let spread = (noise * axes as f64).sqrt();
    let stretch = |(variance, direction): (f64, Vec<f64>)| {
        let factor = variance.max(MOST_REFIT_CHANGE.recip()).sqrt();
        ((factor - 1.0).abs() > spread).then_some(Step::Stretch(direction, factor))
    };
    eigen(matrix).into_iter().filter_map(stretch).collect()
}
