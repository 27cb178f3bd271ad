//! One iteration of population Monte Carlo (Cappé and others 2008): sample the proposal, and then
//! correct its shares and its fits from the weighted samples.

use std::sync::Arc;

use super::component::{Component, FAMILIES};
use super::non_finite::{NonFinite, bound_the_mass};
use super::proposal::{Proposal, Sampler};
use crate::domain::Block;
use crate::math::{exp, ln};
use crate::set_up::{Halt, LN_ZERO, LnValues, Target, Visit, effective_samples, highest};
use crate::simd::*;

/// The shares of a component's points that its product density may get. The radial density always
/// keeps some, for its heavier tails.
const PRODUCT_SHARES: [f64; 3] = [0.0, 0.5, 0.9];
/// The least share of plain points in an iteration. It is small, since they do little for the fits.
const PLAIN_WHILE_FITTING: f64 = 0.06;
/// A second family costs time, so it must lower the mean square by this factor.
const WORTH_A_FAMILY: f64 = 0.97;
/// A fit whose weights have a mean square below this is left alone, since a new one would gain
/// little.
const GOOD: f64 = 1.15;
/// A new fit must lower the mean square by this factor, after allowing for its fit to noise.
const BETTER: f64 = 0.95;
/// Weights are tempered until their effective sample size is this, plus one for each axis.
const LEAST_EFFECTIVE: f64 = 12.0;
/// Each tempering takes a square root, so this many bring any ratio of floats down to about 2.
const MOST_TEMPERINGS: usize = 10;
/// A refit skips the points to which its component gives less than this share of the density.
const BELONGS: f64 = 1e-3;
/// A sample whose score is under this many times the mean is explained, and need not be remembered.
const EXPLAINED: f64 = 2.0;

/// The samples of one iteration.
pub(super) struct Iteration {
    pub block: Block,
    sampler: Sampler,
    ln_proposals: Vec<f64>,
    /// The density of plain points, over that of the mixture.
    plain: Vec<f64>,
    /// The size of each sample's scores, whose mean is 1.
    pub sizes: Vec<f64>,
    /// For each output, the logarithm of the mean size of its scores.
    pub ln_masses: Vec<f64>,
    /// The same for the combined log density, which stands for all outputs.
    pub ln_mass: f64,
    /// For each output, the relative variance that plain points would have.
    pub plain_variances: Vec<f64>,
    /// The mean logarithm of the weights, where the integrand has its mass.
    pub ln_weight: f64,
    /// For each output, the mean logarithm of its size where it has its mass.
    pub ln_values: Vec<f64>,
}

impl Iteration {
    /// Gives none if every value was zero. It adds those that were not finite to the `non_finite`.
    pub(super) fn new(
        target: &mut Target,
        proposal: &mut Proposal,
        len: usize,
        non_finite: &mut Vec<NonFinite>,
    ) -> Result<Option<Self>, Halt> {
        let slots = proposal.slots().min(len / LANES);
        let sampler = Sampler::new(target.sides, Arc::new(proposal.clone()), slots);
        let parts = Vec::from_iter(
            (0..len / LANES).map(|group| sampler.slot_parts[group * LANES * slots / len]),
        );
        let mut cube = vec![0.0; (target.axes() + 1) * len];
        target.cube(target.axes() + 1, len).write(&mut cube, len);
        let block = sampler.draw(&mut cube, len, &parts);
        let LnValues { outputs, jacobians } = target.sample(&block)?;
        non_finite.extend(target.non_finite.iter().map(|&(at, value)| (block.point(at), value)));
        let ln_proposals = sampler.ln_densities(&block, jacobians.ln_plain.clone());
        let (mut sizes, mut ln_masses) = (vec![0.0; len], Vec::new());
        let mut plain = Vec::from_iter(
            jacobians.ln_plain.iter().zip(&ln_proposals).map(|(own, all)| own - all),
        );
        exponentiate(&mut plain, 0.0);
        let (mut plain_variances, mut is_explained) = (Vec::new(), vec![true; len]);
        let mut ln_values = Vec::new();
        for ln_densities in &outputs {
            let mut row = ln_densities.clone();
            row.iter_mut()
                .zip(&ln_proposals)
                .for_each(|(ln_density, density)| *ln_density -= density);
            let top = highest(&row);
            exponentiate(&mut row, -top);
            let mean = sum_of(&row, |size| size) / len as f64;
            ln_masses.push(if top > LN_ZERO { top + ln(mean) } else { LN_ZERO });
            let factor = if top > LN_ZERO { mean.recip() } else { 0.0 };
            row.iter_mut().for_each(|own| *own *= factor);
            ln_values.push(if top > LN_ZERO {
                mean_ratio(ln_densities, &jacobians.ln_jacobians, &row)
            } else {
                LN_ZERO
            });
            plain_variances.push(if top > LN_ZERO {
                mean_square(&row, plain.iter().copied()) - 1.0
            } else {
                0.0
            });
            is_explained.iter_mut().zip(&row).for_each(|(is, own)| *is &= *own < EXPLAINED);
            sizes.iter_mut().zip(row).for_each(|(size, own)| *size += own);
        }
        for at in (0..len).filter(|&at| !is_explained[at]) {
            let (point, ln_densities) =
                (block.point(at), Vec::from_iter(outputs.iter().map(|row| row[at])));
            let ln_volume = -ln_proposals[at] - ln(len as f64);
            target.visits.push(Visit { point: &point, ln_densities: &ln_densities, ln_volume });
        }
        if target.has_far_non_finite {
            bound_the_mass(target, &block, &sizes, &outputs, &mut proposal.ranges)?;
        }
        let ln_mass = target.sum(&ln_masses);
        let seen = ln_masses.iter().filter(|&&mass| mass > LN_ZERO).count() as f64;
        sizes.iter_mut().for_each(|size| *size /= seen);
        let ln_weight = mean_ratio(&jacobians.ln_jacobians, &ln_proposals, &sizes);
        Ok((seen > 0.0).then_some(Self {
            block,
            sampler,
            ln_proposals,
            plain,
            sizes,
            ln_masses,
            ln_mass,
            plain_variances,
            ln_weight,
            ln_values,
        }))
    }

    /// The relative variance of its scores.
    pub(super) fn variance(&self) -> f64 {
        sum_of(&self.sizes, |size| size * size) / self.sizes.len() as f64 - 1.0
    }

    /// The same, less what plain points add by scoring nothing.
    pub(super) fn misfit(&self) -> f64 {
        (1.0 + self.variance()) * (1.0 - self.sampler.plain_share()) - 1.0
    }

    /// The relative variance that plain points would have.
    pub(super) fn plain_variance(&self) -> f64 {
        mean_square(&self.sizes, self.plain.iter().copied()) - 1.0
    }

    /// A density over that of the mixture, from its logarithm less `ln_volume`.
    fn relative(&self, mut logs: Vec<f64>, ln_volume: f64) -> Vec<f64> {
        logs.iter_mut().zip(&self.ln_proposals).for_each(|(own, all)| *own -= all);
        exponentiate(&mut logs, -ln_volume);
        logs
    }

    fn densities(&self, component: &Component) -> [Vec<f64>; 2] {
        let (standard, ln_volume) =
            (component.standardised(&self.block), component.frame.ln_volume());
        FAMILIES.map(|family| self.relative(component.ln_densities(family, &standard), ln_volume))
    }

    /// Gives each component its share, and a new fit if that is better. It returns the share of the
    /// integral that belongs to components which got one.
    pub(super) fn improve(&self, proposal: &mut Proposal) -> f64 {
        let (mut refitted, mut masses) = (0.0, 0.0);
        for (component, shares) in proposal.components.iter_mut().zip(self.sampler.shares.chunks(2))
        {
            if shares == [0.0; 2] {
                continue;
            }
            let [radial, product] = self.densities(component);
            let claims = radial.iter().zip(&product).map(|(a, b)| shares[0] * a + shares[1] * b);
            let claims = Vec::from_iter(claims);
            let own =
                Vec::from_iter(self.sizes.iter().zip(&claims).map(|(size, claim)| size * claim));
            let mass = sum_of(&own, |own| own) / own.len() as f64;
            let mut best = best_blend(&own, &[radial, product]);
            if best.0 > GOOD
                && let Some((refit, penalty)) = self.refit(component, &claims)
                && let blend = best_blend(&own, &self.densities(&refit))
                && blend.0 * penalty < BETTER * best.0
            {
                (*component, refitted) = (refit, refitted + mass);
                best = if penalty > 0.0 { blend } else { (blend.0, PRODUCT_SHARES[1]) };
            }
            component.shares = [1.0 - best.1, best.1].map(|share| share * mass);
            masses += mass;
        }
        proposal.plain_share =
            (1.0 - masses).max(PLAIN_WHILE_FITTING) / (1.0 - PLAIN_WHILE_FITTING);
        refitted
    }

    /// A fit to the samples that the component `claims`, and the factor by which they flatter it.
    /// The factor is zero if the weights had to be tempered, since they then cannot judge any fit.
    fn refit(&self, component: &Component, claims: &[f64]) -> Option<(Component, f64)> {
        let own = (0..claims.len()).filter(|&at| claims[at] > BELONGS && self.sizes[at] > 0.0);
        let (own, axes) = (Vec::from_iter(own), self.block.axes as f64);
        let mut sizes = Vec::from_iter(own.iter().map(|&at| self.sizes[at]));
        let least = (LEAST_EFFECTIVE + axes).min(own.len() as f64 / 4.0).max(LEAST_EFFECTIVE / 2.0);
        for temperings in 0..MOST_TEMPERINGS {
            let mut weights =
                Vec::from_iter(sizes.iter().zip(&own).map(|(size, &at)| size * claims[at]));
            let (effective, sum) = (effective_samples(&weights), sum_of(&weights, |weight| weight));
            if effective >= least {
                weights.iter_mut().for_each(|weight| *weight /= sum);
                weights.resize(own.len().next_multiple_of(LANES), 0.0);
                let penalty = if temperings > 0 { 0.0 } else { 1.0 + (8.0 + axes) / effective };
                return Some((
                    component.refitted(&self.block.select(&own), &weights, effective),
                    penalty,
                ));
            }
            sizes.iter_mut().for_each(|size| *size = size.sqrt());
        }
        None
    }
}

/// The mean of the differences between two lists of logarithms, weighted by `sizes` whose mean is 1.
fn mean_ratio(above: &[f64], below: &[f64], sizes: &[f64]) -> f64 {
    let logs = above.iter().zip(below).zip(sizes).filter(|(_, size)| **size > 0.0);
    logs.map(|((above, below), size)| (above - below) * size).sum::<f64>() / sizes.len() as f64
}

/// Replaces each logarithm by exp(it + `shift`), which stays finite.
fn exponentiate(logs: &mut [f64], shift: f64) {
    vectorised!(_ => for log in logs {
        *log = exp((*log + shift).min(300.0));
    });
}

/// The mean square that `sizes` would have under another density, given relative to their own.
fn mean_square(sizes: &[f64], densities: impl Iterator<Item = f64>) -> f64 {
    let squares =
        sizes.iter().zip(densities).map(|(size, density)| size * size / density.max(1e-300));
    let sum = sum_of(sizes, |size| size);
    squares.sum::<f64>() * sizes.len() as f64 / (sum * sum)
}

/// The least mean square of any blend of the two families, and the product's share in it.
fn best_blend(sizes: &[f64], [radial, product]: &[Vec<f64>; 2]) -> (f64, f64) {
    let blends = PRODUCT_SHARES.map(|share| {
        let densities = radial.iter().zip(product).map(|(a, b)| (1.0 - share) * a + share * b);
        (mean_square(sizes, densities), share)
    });
    let better = |best: (f64, f64), next: (f64, f64)| {
        if next.0 < WORTH_A_FAMILY * best.0 { next } else { best }
    };
    blends.into_iter().skip(1).fold(blends[0], better)
}
