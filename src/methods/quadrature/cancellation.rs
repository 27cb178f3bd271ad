//! Telling a formula that loses its digits near an end, as (1 − cos x) / x² does, from a real feature
//! there. Either may end a power law abruptly, but only the first has noise that grows on the way.

use std::ops::Range;

use super::Line;
use super::Totals;
use super::audit::KeptValues;
use super::chebyshev::NODES;
use super::endpoint_scan::{EndpointScan, Tail};
use super::fit::Fit;
use super::power_law::{LEAST_DECAY, ScanValues};
use super::span::Span;
use crate::math::{exp, ln};

/// At a rung of a power law the exponent changes by less than the first of these. A change of more
/// than the second is the end of it.
const BEND: (f64, f64) = (0.05, 0.2);
/// A formula that fails within this share of its type's digits from the top was never sound.
const EARLIEST_BREAKDOWN: f64 = 0.1;
/// The fewest and the most rungs at which noise is measured.
pub(super) const PROBED: (usize, usize) = (3, 6);
/// It is measured between a rung and this many times its distance: over several steps of any
/// staircase, and yet where a power law is a polynomial to within rounding.
const PROBED_RATIO: f64 = 1.4;
/// Before a formula breaks down, its noise is the first of these many times what rounding explains,
/// and has grown by the second.
const NOISE: (f64, f64) = (1e3, 8.0);
/// Noise moves both the height and the power of a rim.
const NOISE_IN_A_TAIL: f64 = 4.0;
/// A polynomial is extrapolated to a bound over this share of its own span. Its error then grows by
/// no more than the second of these.
const EXTRAPOLATED: (f64, f64) = (0.01, 4.0);
/// It starts where the noise is below this power of the type's rounding error.
const CLEAN: f64 = 0.55;

/// Where an output's mass ends or changes abruptly.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Breakdown {
    pub output: usize,
    /// The rungs before that, at which to measure the noise.
    pub nodes: Range<usize>,
    /// The last rung at which it followed a power law, if it had one.
    pub calm: Option<usize>,
}

/// Where a ladder ends because its formula fails.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Truncation {
    pub node: usize,
    pub output: usize,
    /// What that output has beyond it.
    pub tail: Tail,
}

impl ScanValues {
    /// The first rung after `cleared` at which a power law gives way to more than `rounding`, and the
    /// last that kept to it.
    fn power_law_end(
        &self,
        line: &Line,
        cleared: usize,
        rounding: f64,
    ) -> Option<(usize, Option<usize>)> {
        let (mut calm, mut before) = (None, f64::NAN);
        for (node, pair) in (cleared + 1..).zip(self[cleared + 1..].windows(2)) {
            let bend = (pair[1].decay - pair[0].decay).abs();
            // Mass that grows has all its bulk still to come, so one calm rung, which may be luck, will not do.
            if bend < BEND.0 && (pair[1].decay > LEAST_DECAY || before < BEND.0) {
                calm = Some(node);
            } else if (bend > BEND.1 || bend.is_nan())
                && let Some(calm) = calm.take()
                && self[node..].iter().any(|later| later.mass > rounding)
                && self.e_folds(0, node) > -EARLIEST_BREAKDOWN * ln(line.epsilon)
            {
                return Some((node, Some(calm)));
            }
            before = bend;
        }
        None
    }

    /// The last rung, if it comes after `cleared`, before mass of more than `rounding` gives way to
    /// zeros. A tail that underflows has long been less than that.
    fn last_before_zeros(&self, cleared: usize, rounding: f64) -> Option<(usize, Option<usize>)> {
        let last = self.iter().rposition(|node| node.mass > 0.0)?;
        (last > cleared.max(1) && last + 1 < self.len() && self[last].mass > rounding)
            .then_some((last, None))
    }
}

impl EndpointScan {
    /// The first breakdown of any output that has not been looked into, with up to `most` rungs.
    pub(super) fn breakdown(
        &self,
        line: &Line,
        totals: &[Totals],
        most: usize,
    ) -> Option<Breakdown> {
        let all = self.profiles.iter().zip(totals).enumerate().filter(|_| self.cut.is_none());
        let ends = all.filter_map(|(output, (profile, total))| {
            let (cleared, rounding) = (self.cleared, total.rounding(line));
            // Zeros near a bound are far more often the integrand's own than those far out.
            let flushed = || {
                profile
                    .last_before_zeros(cleared, rounding)
                    .filter(|(last, _)| self.is_outward || *last > PROBED.0)
            };
            Some((profile.power_law_end(line, cleared, rounding).or_else(flushed)?, output))
        });
        let ((last, calm), output) = ends.min()?;
        let first = (last + 1).saturating_sub(most.clamp(PROBED.0, PROBED.1)).max(1);
        Some(Breakdown { output, nodes: first..last + 1, calm })
    }

    /// A short span from a rung towards the one before it.
    pub(super) fn around(&self, node: usize) -> Span {
        let ratio = if self.is_outward { PROBED_RATIO.recip() } else { PROBED_RATIO };
        let (x, before) = (self.xs[node], self.xs[node - 1]);
        let other = (self.anchor + (x - self.anchor) * ratio).clamp(x.min(before), x.max(before));
        Span::between(x, other, None)
    }

    /// The rung at which to end the ladder if a suspicion cannot be looked into. Mere zeros need none,
    /// unless the mass before them was level, as that of 1 / x is. Nor does growth until it overflows.
    pub(super) fn last_power_law(&self, breakdown: &Breakdown) -> Option<usize> {
        let last = breakdown.nodes.end - 1;
        let profile = &self.profiles[breakdown.output];
        let overflows = self.is_outward && profile.bad == Some(profile.heaviest + 1);
        breakdown
            .calm
            .or((profile[last].decay.abs() < BEND.1).then_some(last))
            .filter(|_| !overflows)
    }

    /// Ends the ladder at a suspicion that there is no budget to look into.
    pub(super) fn give_up(&mut self, breakdown: Breakdown) {
        if let (Some(node), output) = (self.last_power_law(&breakdown), breakdown.output) {
            let (integral, error) = self.profiles[output].extrapolated(node);
            self.cut = Some(Truncation {
                node,
                output,
                tail: Tail { integral, error, is_unbounded: true, noise: 0.0 },
            });
        }
    }

    /// Settles a suspicion by each output's fits around its rungs. If it is cancellation, a power law
    /// ends where that does the least harm. Mass that follows none is marked as flushed.
    pub(super) fn judge(
        &mut self,
        line: &Line,
        kept: &[KeptValues],
        Breakdown { output, nodes, calm }: Breakdown,
        all_fits: &[Vec<Fit>],
    ) {
        let fits = &all_fits[output];
        let noise = |fit: &Fit| (fit.error / fit.size).min(1.0);
        let is_unbounded =
            calm.is_some_and(|calm| self.profiles[output][calm + 1].decay <= LEAST_DECAY);

        let is_loud = fits.iter().enumerate().any(|(index, fit)| {
            let least = fits[..index].iter().map(noise).fold(f64::INFINITY, f64::min);
            fit.error > NOISE.0 * fit.noise && noise(fit) > NOISE.1 * least
        });
        self.cleared = nodes.end - 1;
        let laws = Vec::from_iter(all_fits.iter().map(|fits| self.noise_law(nodes.clone(), fits)));
        if laws[output].is_none() || !is_loud {
            return;
        }
        self.noise = laws;
        let (profile, mut worst) = (&self.profiles[output], 0.0f64);
        let is_zero_in_the_end = profile[profile.len() - 1].mass == 0.0;
        // One calm rung may be luck, and is needed only if what follows is worse than zeros.
        if !calm
            .is_some_and(|calm| !is_zero_in_the_end || calm > 1 && profile.bend(calm - 1) < BEND.0)
        {
            return self.flushed.push(output);
        }
        let cuts = nodes.clone().zip(fits).map(|(node, fit)| {
            // Noise only grows on the way, though a staircase may be flat where it was probed.
            worst = worst.max(noise(fit));
            let (integral, error) = profile.extrapolated(node);
            let unexplained =
                self.unexplained(line, kept, (output, node), self.power_law(output, node));
            let error = error + NOISE_IN_A_TAIL * worst * integral.abs() + unexplained;
            Truncation { node, output, tail: Tail { integral, error, is_unbounded, noise: 0.0 } }
        });
        let cuts = cuts.filter(|cut| cut.tail.error > 0.0);
        let Some(cut) = cuts.min_by(|a, b| a.tail.error.total_cmp(&b.tail.error)) else { return };
        // A real feature may lie beyond the cut, and matter more than the noise on the way to it.
        let (outputs, mut balance) = (0..self.profiles.len(), 0.0);
        let noises = Vec::from_iter(outputs.map(|own| self.noise_beyond(own, cut.node)));
        for (own, (profile, [noise, _])) in self.profiles.iter().zip(&noises).enumerate() {
            let lost = self.unexplained(line, kept, (own, cut.node), self.power_law(own, cut.node));
            balance +=
                (lost - noise) / (profile.most_mass(0..cut.node + 1) + lost).max(f64::MIN_POSITIVE);
        }
        if balance > 0.0 {
            self.noise_in_cells = noises.iter().map(|[_, unseen]| *unseen).collect();
            return;
        }
        (self.cut, self.noise_in_cells) = (Some(cut), Vec::new());
        // A polynomial serves only one output, at a bound where it is not singular.
        let clean =
            fits.iter().take_while(|fit| noise(fit) < exp(CLEAN * ln(line.epsilon))).count();
        let near = (nodes.start..nodes.end)
            .find(|&node| profile[node].distance <= EXTRAPOLATED.0 * profile[0].distance);
        let is_apt = !self.is_outward && !is_unbounded && self.profiles.len() == 1;
        self.to_extrapolate =
            near.map(|near| near.max((nodes.start + clean).saturating_sub(1))).filter(|_| is_apt);
    }

    /// The span from which a polynomial is extrapolated over the rim at this rung.
    pub(super) fn before(&self, node: usize) -> Span {
        Span::between(
            self.xs[node],
            self.anchor + (self.xs[node] - self.anchor) / EXTRAPOLATED.0,
            None,
        )
    }

    /// Ends the ladder at this rung, if the polynomial of the `fit` [`before`](Self::before) it does
    /// better than the power law. It does for a formula that cancels to a high order.
    pub(super) fn extrapolate(&mut self, line: &Line, kept: &[KeptValues], node: usize, fit: &Fit) {
        let (span, (polynomial, _)) = (self.before(node), fit.polynomial(fit.error.max(fit.noise)));
        let [from, to] = [self.anchor, self.xs[node]].map(|x| span.coordinate(x));
        // Gauss's rule of two points is ample for so short a stretch.
        let at = |sign: f64| polynomial.at(from.midpoint(to) + sign * (to - from) / 12f64.sqrt());
        let length = (to - from).abs();
        // The noise is all at the first nodes, and the series spreads it over its terms.
        let error = length * EXTRAPOLATED.1 * NODES as f64 * fit.error.max(fit.noise);
        let model = |distance: f64| {
            let x = self.anchor + distance.copysign(self.xs[0] - self.anchor);
            polynomial.at(span.coordinate(x)) / span.rate * distance
        };
        let error = error + self.unexplained(line, kept, (0, node), model);
        if self.cut.as_ref().is_some_and(|cut| error < cut.tail.error) {
            let tail = Tail {
                integral: (at(-1.0) + at(1.0)) / 2.0 * length,
                error,
                is_unbounded: false,
                noise: 0.0,
            };
            self.cut = Some(Truncation { node, output: 0, tail });
        }
    }
}
