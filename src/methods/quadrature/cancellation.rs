//! Detects catastrophic cancellation near an end, as in (1 − cos x) / x², and truncates the scan
//! before it.
//!
//! Both cancellation and a real feature can end a power law abruptly. Only cancellation is preceded
//! by rounding noise that grows towards the end, so short Chebyshev fits measure the noise at the
//! nodes before the break.

use std::ops::Range;

use super::Line;
use super::Totals;
use super::audit::KeptValues;
use super::chebyshev::NODES;
use super::endpoint_scan::{EndpointScan, Tail};
use super::fit::Fit;
use super::power_law::{LEAST_DECAY, Profile};
use super::span::Span;
use crate::math::{exp, ln};

/// A power law holds at a node if its exponent changes by less than this, which allows for a
/// logarithmic factor.
const STEADY_DRIFT: f64 = 0.05;
/// It has ended if the exponent changes by more than this. The gap between the two keeps a slow
/// drift from counting as a break.
const BREAKING_DRIFT: f64 = 0.2;
/// A break within this share of the type's digits from the first node is a real feature: too few
/// digits can have cancelled by then.
const EARLIEST_BREAKDOWN: f64 = 0.1;
/// The fewest nodes at which noise is measured. Two give its growth, and a third checks it.
pub(super) const FEWEST_NOISE_FITS: usize = 3;
/// The most such nodes. Each costs 16 evaluations, and earlier ones show only ordinary rounding.
pub(super) const MOST_NOISE_FITS: usize = 6;
/// Noise is measured between a node and this many times its distance. That spans several rounding
/// steps, and yet a power law is a polynomial there to within rounding.
const NOISE_FIT_RATIO: f64 = 1.4;
/// Noise counts as cancellation from this many times ordinary rounding, which is three lost digits.
const CANCELLATION_NOISE: f64 = 1e3;
/// It must also have grown by this factor along the scan, more than estimates of steady noise
/// scatter.
const CANCELLATION_GROWTH: f64 = 8.0;
/// A tail's relative error is this many times the relative noise, which moves both its height and
/// its exponent.
const NOISE_IN_A_TAIL: f64 = 4.0;
/// A polynomial is extrapolated to a bound over this share of its own span.
const EXTRAPOLATED_SHARE: f64 = 0.01;
/// Over so short a way, a Chebyshev series' error grows by about this factor.
const EXTRAPOLATION_GROWTH: f64 = 4.0;
/// The extrapolation starts where the noise leaves this share of the type's digits, just over half.
const CLEAN_DIGITS: f64 = 0.55;

/// Where an output's mass ends or changes abruptly.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Breakdown {
    pub output: usize,
    /// The nodes before that, at which to measure the noise.
    pub nodes: Range<usize>,
    /// The last node at which it followed a power law, if it had one.
    pub steady: Option<usize>,
}

/// Where a scan ends because the formula fails.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Truncation {
    pub node: usize,
    pub output: usize,
    /// What that output has beyond it.
    pub tail: Tail,
}

impl Profile {
    /// The first node after `cleared` at which a power law breaks with more mass than `rounding` to
    /// come, and the last node that followed the law.
    fn power_law_end(
        &self,
        line: &Line,
        cleared: usize,
        rounding: f64,
    ) -> Option<(usize, Option<usize>)> {
        let (mut steady, mut before) = (None, f64::NAN);
        for (node, pair) in (cleared + 1..).zip(self[cleared + 1..].windows(2)) {
            let drift = (pair[1].decay - pair[0].decay).abs();
            // Growing mass has its bulk still to come, so it needs two steady nodes: one may be
            // chance.
            if drift < STEADY_DRIFT && (pair[1].decay > LEAST_DECAY || before < STEADY_DRIFT) {
                steady = Some(node);
            } else if (drift > BREAKING_DRIFT || drift.is_nan())
                && let Some(steady) = steady.take()
                && self[node..].iter().any(|later| later.mass > rounding)
                && self.e_folds(0, node) > -EARLIEST_BREAKDOWN * ln(line.epsilon)
                && !self.oscillates_from(steady)
            {
                return Some((node, Some(steady)));
            }
            before = drift;
        }
        None
    }

    /// The last node before only zeros, if it comes after `cleared` and has more mass than
    /// `rounding`. A tail that merely underflows has far less.
    fn last_before_zeros(&self, cleared: usize, rounding: f64) -> Option<(usize, Option<usize>)> {
        let last = self.iter().rposition(|node| node.mass > 0.0)?;
        (last > cleared.max(1) && last + 1 < self.len() && self[last].mass > rounding)
            .then_some((last, None))
    }

    /// Whether the mass goes on falling from this node, only unevenly, as an oscillation's does.
    /// After cancellation it is zero, non-finite, too large, or on another power law.
    fn oscillates_from(&self, node: usize) -> bool {
        let last = self.len() - 1;
        let share = self[last].mass / self[node].mass;
        let is_steady = (last.max(3) - 2..last).all(|node| self.drift(node) < STEADY_DRIFT);
        let decay = self[node + 1].decay;
        decay > LEAST_DECAY
            && share > 0.0
            && share < exp(-decay / 2.0 * self.e_folds(node, last))
            && !is_steady
    }
}

impl EndpointScan {
    /// The first breakdown of any output that has not been examined, with up to `most` nodes.
    pub(super) fn breakdown(
        &self,
        line: &Line,
        totals: &[Totals],
        most: usize,
    ) -> Option<Breakdown> {
        let all =
            self.profiles.iter().zip(totals).enumerate().filter(|_| self.truncation.is_none());
        let ends = all.filter_map(|(output, (profile, total))| {
            let (cleared, rounding) = (self.cleared, total.rounding(line));
            // Zeros near a bound are far more often the integrand's own than those far out.
            let flushed = || {
                profile
                    .last_before_zeros(cleared, rounding)
                    .filter(|(last, _)| self.is_outward || *last > FEWEST_NOISE_FITS)
            };
            Some((profile.power_law_end(line, cleared, rounding).or_else(flushed)?, output))
        });
        let ((last, steady), output) = ends.min()?;
        let first =
            (last + 1).saturating_sub(most.clamp(FEWEST_NOISE_FITS, MOST_NOISE_FITS)).max(1);
        Some(Breakdown { output, nodes: first..last + 1, steady })
    }

    /// A short span from a node towards the one before it.
    pub(super) fn around(&self, node: usize) -> Span {
        let ratio = if self.is_outward { NOISE_FIT_RATIO.recip() } else { NOISE_FIT_RATIO };
        let (x, before) = (self.xs[node], self.xs[node - 1]);
        let other = (self.anchor + (x - self.anchor) * ratio).clamp(x.min(before), x.max(before));
        Span::between(x, other, None)
    }

    /// The node at which to truncate if the noise cannot be measured. Zeros need no truncation,
    /// unless the mass before them was constant, as that of 1 / x is. Nor does growth that ends in
    /// overflow.
    pub(super) fn last_power_law(&self, breakdown: &Breakdown) -> Option<usize> {
        let last = breakdown.nodes.end - 1;
        let profile = &self.profiles[breakdown.output];
        let overflows = self.is_outward && profile.bad == Some(profile.heaviest + 1);
        breakdown
            .steady
            .or((profile[last].decay.abs() < BREAKING_DRIFT).then_some(last))
            .filter(|_| !overflows)
    }

    /// Truncates the scan at a breakdown whose noise there is no budget to measure.
    pub(super) fn truncate_unmeasured(&mut self, breakdown: Breakdown) {
        if let (Some(node), output) = (self.last_power_law(&breakdown), breakdown.output) {
            let (integral, error) = self.profiles[output].extrapolated(node);
            self.truncation = Some(Truncation {
                node,
                output,
                tail: Tail { integral, error, is_unbounded: true, noise: 0.0 },
            });
        }
    }

    /// Decides from each output's fits whether a breakdown is cancellation. If so, a power law is
    /// truncated at the node that gives the least error. Mass that follows no power law is marked
    /// as flushed to zero.
    pub(super) fn judge_noise(
        &mut self,
        line: &Line,
        kept: &[KeptValues],
        Breakdown { output, nodes, steady }: Breakdown,
        all_fits: &[Vec<Fit>],
    ) {
        let fits = &all_fits[output];
        let noise = |fit: &Fit| (fit.error / fit.size).min(1.0);
        let is_unbounded =
            steady.is_some_and(|steady| self.profiles[output][steady + 1].decay <= LEAST_DECAY);

        let has_grown = fits.iter().enumerate().any(|(index, fit)| {
            let least = fits[..index].iter().map(noise).fold(f64::INFINITY, f64::min);
            fit.error > CANCELLATION_NOISE * fit.noise && noise(fit) > CANCELLATION_GROWTH * least
        });
        self.cleared = nodes.end - 1;
        let laws = Vec::from_iter(all_fits.iter().map(|fits| self.noise_law(nodes.clone(), fits)));
        if laws[output].is_none() || !has_grown {
            return;
        }
        self.noise = laws;
        let (profile, mut worst) = (&self.profiles[output], 0.0f64);
        let is_zero_in_the_end = profile[profile.len() - 1].mass == 0.0;
        // One steady node may be chance, so it is relied on only if what follows is worse than
        // zeros.
        if !steady.is_some_and(|steady| {
            !is_zero_in_the_end || steady > 1 && profile.drift(steady - 1) < STEADY_DRIFT
        }) {
            return self.flushed.push(output);
        }
        let candidates = nodes.clone().zip(fits).map(|(node, fit)| {
            // Noise only grows towards the end, though a fit may have landed on one flat rounding
            // step.
            worst = worst.max(noise(fit));
            let (integral, error) = profile.extrapolated(node);
            let unexplained =
                self.unexplained(line, kept, (output, node), self.power_law(output, node));
            let error = error + NOISE_IN_A_TAIL * worst * integral.abs() + unexplained;
            Truncation { node, output, tail: Tail { integral, error, is_unbounded, noise: 0.0 } }
        });
        let candidates = candidates.filter(|truncation| truncation.tail.error > 0.0);
        let Some(truncation) = candidates.min_by(|a, b| a.tail.error.total_cmp(&b.tail.error))
        else {
            return;
        };
        // A real feature may lie beyond the truncation, and matter more than the noise before it.
        let (outputs, mut balance) = (0..self.profiles.len(), 0.0);
        let noises = Vec::from_iter(outputs.map(|own| self.noise_beyond(own, truncation.node)));
        for (own, (profile, [noise, _])) in self.profiles.iter().zip(&noises).enumerate() {
            let lost = self.unexplained(
                line,
                kept,
                (own, truncation.node),
                self.power_law(own, truncation.node),
            );
            balance += (lost - noise)
                / (profile.most_mass(0..truncation.node + 1) + lost).max(f64::MIN_POSITIVE);
        }
        if balance > 0.0 {
            self.noise_in_cells = noises.iter().map(|[_, unseen]| *unseen).collect();
            return;
        }
        (self.truncation, self.noise_in_cells) = (Some(truncation), Vec::new());
        // A polynomial serves only one output, at a bound where it is not singular.
        let clean =
            fits.iter().take_while(|fit| noise(fit) < exp(CLEAN_DIGITS * ln(line.epsilon))).count();
        let near = (nodes.start..nodes.end)
            .find(|&node| profile[node].distance <= EXTRAPOLATED_SHARE * profile[0].distance);
        let can_extrapolate = !self.is_outward && !is_unbounded && self.profiles.len() == 1;
        self.to_extrapolate = near
            .map(|near| near.max((nodes.start + clean).saturating_sub(1)))
            .filter(|_| can_extrapolate);
    }

    /// The span from which a polynomial is extrapolated over the tail beyond this node.
    pub(super) fn before(&self, node: usize) -> Span {
        Span::between(
            self.xs[node],
            self.anchor + (self.xs[node] - self.anchor) / EXTRAPOLATED_SHARE,
            None,
        )
    }

    /// Truncates the scan at this node, if the polynomial of the `fit` [`before`](Self::before) it
    /// has a smaller error than the power law. It does for a formula that cancels to a high order.
    pub(super) fn extrapolate(&mut self, line: &Line, kept: &[KeptValues], node: usize, fit: &Fit) {
        let (span, (polynomial, _)) = (self.before(node), fit.polynomial(fit.error.max(fit.noise)));
        let [from, to] = [self.anchor, self.xs[node]].map(|x| span.coordinate(x));
        // Gauss's rule of two points is ample for so short a stretch.
        let at = |sign: f64| polynomial.at(from.midpoint(to) + sign * (to - from) / 12f64.sqrt());
        let length = (to - from).abs();
        // The noise is all at the first nodes, and the series spreads it over its terms.
        let error = length * EXTRAPOLATION_GROWTH * NODES as f64 * fit.error.max(fit.noise);
        let model = |distance: f64| {
            let x = self.anchor + distance.copysign(self.xs[0] - self.anchor);
            polynomial.at(span.coordinate(x)) / span.rate * distance
        };
        let error = error + self.unexplained(line, kept, (0, node), model);
        if self.truncation.as_ref().is_some_and(|truncation| error < truncation.tail.error) {
            let tail = Tail {
                integral: (at(-1.0) + at(1.0)) / 2.0 * length,
                error,
                is_unbounded: false,
                noise: 0.0,
            };
            self.truncation = Some(Truncation { node, output: 0, tail });
        }
    }
}
