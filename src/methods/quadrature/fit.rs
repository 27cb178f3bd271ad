//! One output's Chebyshev interpolant on one cell: its integral, its error and, if it has not
//! converged, why.
//!
//! The error comes from the last coefficients. Their signs and their decay tell a singular end from
//! noise, and second differences of the values locate a single jump, kink or spike.

use super::Line;
use super::chebyshev::{self, CHEBYSHEV_POINTS, CHORDS, MOMENTS, NODES, PER_GAP, Series, WEIGHTS};
use super::piecewise::Polynomial;
use super::span::Span;
use crate::simd::*;

/// In a span of fewer factors of e than this, a large second difference is a feature and not the
/// effect of the logarithm.
pub(super) const NARROW_E_FOLDS: f64 = 2.0;
/// A typical formula is off by about this many units in the last place.
const ULPS_LOST: f64 = 4.0;
/// A feature is local if its difference is this many times any other. Beside a logarithmic pole the
/// ratio is about seven.
const LOCAL_RATIO: f64 = 4.0;
/// A smooth curve's second differences exceed this many times its last coefficients. A kink's reach
/// about a third of that.
const SMOOTH_RATIO: f64 = 200.0;
/// On both sides of a spike the second difference has the opposite sign, and at least this share of
/// the size.
const SPIKE_FLANK: f64 = 0.1;
/// The least ratio assumed between successive pairs of coefficients. A smaller one is likely to be
/// chance.
const FASTEST_DECAY: f64 = 0.01;
/// The largest such ratio. Slower series are left to the diagnosis, which sets their error.
const SLOWEST_DECAY: f64 = 0.5;
/// A series whose last coefficients are within this factor of its middle ones is not converging at
/// all.
const PLATEAU_RATIO: f64 = 4.0;
/// A smooth curve's coefficients must fall steeply to get below this share of its integral. If the
/// last few are flat there, they are noise.
const NOISE_PLATEAU: f64 = 1e-8;
/// A series whose last coefficients are within this factor of its middle ones converges
/// algebraically, as at a singularity.
const ALGEBRAIC_RATIO: f64 = 64.0;
/// A spike with this relative error rests on one node. Even an exponential over 30 factors of e has
/// less.
const UNRESOLVED_SPIKE: f64 = 0.2;
/// Two nodes from a pole or a resonance, the second difference still exceeds this share of the
/// error.
const LEAST_FLANK: f64 = 1e-3;
/// One smooth peak has two points of inflection.
const PEAK_INFLECTIONS: usize = 2;
/// The integrand stays within this many estimated errors of a polynomial that has resolved it.
const RESIDUAL_BOUND: f64 = 8.0;

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Shape {
    /// There are no values yet, and the error is a guess at the cell's whole integral.
    Unfitted,
    /// The series is converging, or has converged.
    Smooth,
    /// A singularity lies at the first (0) or last (1) node, or just beyond it.
    Edge { side: usize, is_slow: bool },
    /// The coefficients do not fall: noise, or more features than the nodes can resolve.
    Plateau,
    /// One feature lies between these two nodes. A spike, unlike a jump or a kink, may be far
    /// higher than any node shows.
    Local { between: [usize; 2], is_spike: bool },
}

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Fit {
    /// The integrand times [`Line::weight`], or zero where it was not finite.
    pub values: [f64; NODES],
    pub integral: f64,
    /// The integral of its absolute value.
    pub size: f64,
    /// The size of the series' last terms, and so of the polynomial's error.
    pub error: f64,
    /// The error that the rounding of x and of the integrand alone would cause.
    pub noise: f64,
    pub shape: Shape,
    /// The node that its neighbours predict worst.
    pub oddest: usize,
}

/// Where a span is sampled. Its ends are among them, so no jump can hide outside.
pub(super) fn nodes(span: &Span, nodes: &mut [f64]) {
    let nodes = &mut nodes[..NODES];
    vectorised!(simd => for (nodes, points) in vectors(nodes).iter_mut().zip(CHEBYSHEV_POINTS.as_chunks().0) {
        span.place(load(simd, points)).store_array(nodes);
    });
    [nodes[0], nodes[NODES - 1]] = span.ends;
}

#[inline(always)]
fn halves<S: Simd>(simd: S, numbers: &[f64]) -> [f64x8<S>; 2] {
    [f64x8::from_slice(simd, &numbers[..LANES]), f64x8::from_slice(simd, &numbers[LANES..NODES])]
}

impl Fit {
    pub(super) fn unfitted(guess: f64) -> Self {
        let (values, shape) = ([0.0; NODES], Shape::Unfitted);
        Self { values, integral: 0.0, size: guess, error: guess, noise: 0.0, shape, oddest: 0 }
    }

    /// `raw` starts with the integrand's values at the nodes, `xs`.
    pub(super) fn new(line: &Line, span: &Span, xs: &[f64], raw: &[f64]) -> Self {
        let mut fit = Self::unfitted(0.0);
        fit.renew(line, span, xs, raw);
        fit
    }

    /// As [`new`](Self::new), in place, which saves a slow copy.
    pub(super) fn renew(&mut self, line: &Line, span: &Span, xs: &[f64], raw: &[f64]) {
        vectorised!(simd => {
            let (xs, raw, zero) = (halves(simd, xs), halves(simd, raw), splat(simd, 0.0));
            for (half, values) in vectors(&mut self.values).iter_mut().enumerate() {
                let is_finite = raw[half].abs().simd_le(splat(simd, f64::MAX));
                is_finite.select(raw[half] * line.weight(span, xs[half]), zero).store_array(values);
            }
            let (own, next) = (halves(simd, &self.values), after(halves(simd, &self.values)));
            let (weights, per_gap) = (halves(simd, &WEIGHTS), halves(simd, &PER_GAP));
            let (mut integral, mut size, mut noise) = (zero, zero, zero);
            for half in 0..2 {
                integral += own[half] * weights[half];
                size += own[half].abs() * weights[half];
                // A node is off by the rounding of x, and the value by that times the slope.
                let shift = (xs[half].abs() / span.slope(xs[half]) + 1.0) * line.epsilon;
                let slope = (next[half] - own[half]).abs() * (per_gap[half] * shift);
                noise = noise.max(own[half].abs() * (ULPS_LOST * line.epsilon) + slope);
            }
            let series = chebyshev::series(simd, &self.values);
            (self.integral, self.size, self.noise) = (total(integral), total(size), noise.reduce_max());
            (self.error, self.shape, self.oddest) = (truncation_error(&series), Shape::Smooth, 0);
            if self.error > ULPS_LOST * line.epsilon * self.size {
                self.diagnose(simd, &series, span.e_folds() < NARROW_E_FOLDS);
            }
        });
    }

    /// Finds why the series has not converged. Only a smooth curve's coefficients can be trusted to
    /// go on falling, so any other shape gets a larger error. On a wide logarithmic span, any power
    /// has a large second difference.
    #[inline(always)]
    fn diagnose<S: Simd>(&mut self, simd: S, series: &Series, is_narrow: bool) {
        let curvatures = curvatures(simd, &self.values);
        let node = largest(simd, &curvatures).clamp(1, NODES - 2);
        let (curvature, last) =
            (curvatures[node].abs(), (2.0 * pair(series, 1)).max(pair(series, 2) / 2.0));
        if curvature < SMOOTH_RATIO * last
            && curvature > LOCAL_RATIO * largest_beyond(simd, &curvatures, node, 2)
        {
            (self.shape, self.oddest) = local(simd, &curvatures, &self.values, node);
            self.error = last.max(if is_narrow { curvature / 2.0 } else { 0.0 });
            return;
        }
        let middle = pair(series, 3).max(pair(series, 4)).max(pair(series, 5));
        // A singularity at the last node gives every late term one sign, and one at the first flips
        // that of the odd terms.
        let agree = |part: &[f64; LANES], sign: f64| {
            part[4..].iter().fold(true, |all, term| all & (term * sign > 0.0))
        };
        let ([even, odd], sign) = (series, series[0][4].signum());
        self.oddest = node;
        if agree(even, sign) & (agree(odd, sign) | agree(odd, -sign)) {
            self.shape = Shape::Edge {
                side: usize::from(odd[4] * sign > 0.0),
                is_slow: ALGEBRAIC_RATIO * last > middle,
            };
        } else if PLATEAU_RATIO * last > middle {
            (self.shape, self.error) = (Shape::Plateau, last.max(middle));
        } else if last < NOISE_PLATEAU * self.size && PLATEAU_RATIO * last > 2.0 * pair(series, 3) {
            (self.shape, self.error) = (Shape::Plateau, last);
        }
    }

    /// Whether a smaller cell could do no better.
    pub(super) fn is_resolved(&self) -> bool {
        self.error <= self.noise
    }

    pub(super) fn is_spike(&self) -> bool {
        matches!(self.shape, Shape::Local { is_spike: true, .. })
    }

    /// Whether it has one feature, beside the first node or the last.
    pub(super) fn is_at_an_end(&self) -> bool {
        matches!(self.shape, Shape::Local { between: [first, last], .. } if first == 0 || last == NODES - 1)
    }

    /// The distance between the lowest value and the highest.
    pub(super) fn height(&self) -> f64 {
        vectorised!(simd => {
            let [first, second] = halves(simd, &self.values);
            first.max(second).reduce_max() - first.min(second).reduce_min()
        })
    }

    /// Whether one node holds most of the integral, so that the polynomial says nothing.
    pub(super) fn rests_on_one_node(&self) -> bool {
        self.is_spike() && self.error > UNRESOLVED_SPIKE * self.size
    }

    /// Whether it has a spike with no flanks, which may be noise and not a feature.
    pub(super) fn is_lone_spike(&self) -> bool {
        let is_flat = |(node, curvature): (usize, &f64)| {
            node.abs_diff(self.oddest) <= 1 || curvature.abs() < LEAST_FLANK * self.error
        };
        self.is_spike() && self.curvatures().iter().enumerate().all(is_flat)
    }

    fn curvatures(&self) -> [f64; NODES] {
        vectorised!(simd => curvatures(simd, &self.values))
    }

    /// Whether the curvature keeps changing sign, as that of noise or a staircase does, and that of
    /// a steep slope does not.
    pub(super) fn is_jagged(&self) -> bool {
        let curvatures = self.curvatures();
        // Rounding alone gives some curvature to the flat stretch beside a steep slope.
        let real = curvatures[1..NODES - 1].iter().filter(|curvature| curvature.abs() > self.noise);
        let inflections = real.clone().zip(real.skip(1)).filter(|(a, b)| a.signum() != b.signum());
        self.shape == Shape::Plateau || inflections.count() > PEAK_INFLECTIONS
    }

    /// The node with the largest value.
    pub(super) fn heaviest(&self) -> usize {
        vectorised!(simd => largest(simd, &self.values))
    }

    /// The polynomial, with its integral. Last terms of up to `negligible` are dropped, which makes
    /// it cheaper to evaluate.
    pub(super) fn polynomial(&self, negligible: f64) -> (Polynomial, f64) {
        vectorised!(simd => {
            let [even, odd] = chebyshev::series(simd, &self.values);
            let (even, odd) = (load(simd, &even), load(simd, &odd));
            let ranks = f64x8::from_fn(simd, |lane| (lane + 1) as f64);
            let matters = even.abs().max(odd.abs()).simd_gt(splat(simd, negligible));
            let terms = matters.select(ranks, splat(simd, 1.0)).reduce_max();
            let (is_kept, mut series) = (ranks.simd_le(splat(simd, terms)), [[0.0; LANES]; 2]);
            is_kept.select(even, splat(simd, 0.0)).store_array(&mut series[0]);
            is_kept.select(odd, splat(simd, 0.0)).store_array(&mut series[1]);
            let [even, odd] = chebyshev::powers(simd, series);
            let parts = load(simd, &even) * load(simd, &MOMENTS);
            let residual_bound = RESIDUAL_BOUND * (self.error + self.noise + negligible);
            (Polynomial { even, odd, terms: terms as usize, residual_bound }, total(parts))
        })
    }
}

/// The values at the next nodes, where the last stays as it is.
#[inline(always)]
fn after<S: Simd>([first, second]: [f64x8<S>; 2]) -> [f64x8<S>; 2] {
    [first.slide::<1>(second), second.slide::<1>(second.reverse())]
}

/// The values at the nodes before, where the first stays as it is.
#[inline(always)]
fn before<S: Simd>([first, second]: [f64x8<S>; 2]) -> [f64x8<S>; 2] {
    [first.reverse().slide::<7>(first), first.slide::<7>(second)]
}

/// The size of a pair of terms, counted from the last. Any one may vanish by chance or by symmetry.
#[inline(always)]
fn pair([even, odd]: &Series, back: usize) -> f64 {
    even[LANES - back].abs().max(odd[LANES - back].abs())
}

/// The first terms that the series lacks, going by its last and by how fast they fall.
#[inline(always)]
fn truncation_error(series: &Series) -> f64 {
    let (last, second, third) = (pair(series, 1), pair(series, 2), pair(series, 3));
    // 0 / 0 gives NaN, which `max` drops.
    let decay =
        (last / second).max(second / third).clamp(FASTEST_DECAY, SLOWEST_DECAY).max(FASTEST_DECAY);
    4.0 * decay * last.max(decay / 2.0 * second)
}

/// The place of the first number of the largest size.
#[inline(always)]
fn largest<S: Simd>(simd: S, numbers: &[f64; NODES]) -> usize {
    let [first, second] = halves(simd, numbers);
    let (first, second) = (first.abs(), second.abs());
    let most = splat(simd, first.max(second).reduce_max());
    let places = first.simd_eq(most).to_bitmask() | second.simd_eq(most).to_bitmask() << LANES;
    places.trailing_zeros() as usize % NODES
}

/// The largest size among the numbers more than `reach` places from `centre`.
#[inline(always)]
fn largest_beyond<S: Simd>(simd: S, numbers: &[f64; NODES], centre: usize, reach: usize) -> f64 {
    let mut most = splat(simd, 0.0);
    for (half, numbers) in halves(simd, numbers).into_iter().enumerate() {
        let places = f64x8::from_fn(simd, |lane| (half * LANES + lane) as f64) - centre as f64;
        most =
            places.abs().simd_gt(splat(simd, reach as f64)).select(most.max(numbers.abs()), most);
    }
    most.reduce_max()
}

/// The second differences: how far each inner value lies from the chord between its neighbours.
#[inline(always)]
fn curvatures<S: Simd>(simd: S, values: &[f64; NODES]) -> [f64; NODES] {
    let (own, chords, mut curvatures) = (halves(simd, values), halves(simd, &CHORDS), [0.0; NODES]);
    let (before, after) = (before(own), after(own));
    for (half, curvatures) in vectors(&mut curvatures).iter_mut().enumerate() {
        ((own[half] - before[half]) - (after[half] - before[half]) * chords[half])
            .store_array(curvatures);
    }
    curvatures
}

/// The kind of the one feature at `node`, and the node that its neighbours predict worst.
#[inline(always)]
fn local<S: Simd>(
    simd: S,
    curvatures: &[f64; NODES],
    values: &[f64; NODES],
    node: usize,
) -> (Shape, usize) {
    let (own, after, mut steps) = (halves(simd, values), after(halves(simd, values)), [0.0; NODES]);
    for (half, steps) in vectors(&mut steps).iter_mut().enumerate() {
        (after[half] - own[half]).store_array(steps);
    }
    let step = if steps[node - 1].abs() > steps[node].abs() { node - 1 } else { node };
    if steps[step].abs() > LOCAL_RATIO * largest_beyond(simd, &steps, step, 0) {
        // An end that differs from all the rest may be a jump, or the foot of a spike.
        let is_spike = step == 0 || step == NODES - 2;
        let oddest = if step == 0 { 0 } else { step + 1 };
        return (Shape::Local { between: [step, step + 1], is_spike }, oddest);
    }
    let has_flank =
        |near: &[f64]| near.iter().any(|curvature| curvature / curvatures[node] < -SPIKE_FLANK);
    let is_spike = (node == 1 || has_flank(&curvatures[node - 2..node]))
        && (node == NODES - 2 || has_flank(&curvatures[node + 1..node + 3]));
    (Shape::Local { between: [node - 1, node + 1], is_spike }, node)
}

#[cfg(test)]
mod tests {
    use super::super::tests::unit_line;
    use super::*;

    fn fit(f: impl Fn(f64) -> f64) -> (Fit, [f64; NODES]) {
        let (span, mut xs) = (Span::linear([0.0, 1.0]), [0.0; NODES]);
        nodes(&span, &mut xs);
        (Fit::new(&unit_line(), &span, &xs, &xs.map(f)), xs)
    }

    #[test]
    fn a_lone_feature_is_bracketed_wherever_it_lies() {
        type Feature = fn(f64) -> f64;
        let features: [(Feature, bool); 3] =
            [(|x| f64::from(x > 0.0), false), (f64::abs, false), (|x| 1.0 / (1e-12 + x * x), true)];
        for ((feature, spikes), step) in
            features.into_iter().flat_map(|f| (0..97).map(move |at| (f, at)))
        {
            let place = 0.15 + 0.7 * f64::from(step) / 96.0;
            let (fit, xs) = fit(|x| feature(x - place));
            let Shape::Local { between: [first, last], is_spike } = fit.shape else {
                panic!("{:?} at {place}", fit.shape)
            };
            assert!((xs[first]..=xs[last]).contains(&place) && is_spike == spikes, "{place}");
        }
    }

    #[test]
    fn the_series_tells_an_edge_from_noise_and_from_a_smooth_curve() {
        assert_eq!(fit(|x| x * x.sqrt()).0.shape, Shape::Edge { side: 0, is_slow: true });
        assert_eq!(fit(|x| (1.0 - x).powf(1.5)).0.shape, Shape::Edge { side: 1, is_slow: true });
        assert_eq!(fit(|x| (1e6 * x).sin()).0.shape, Shape::Plateau);
        assert!(fit(f64::exp).0.is_resolved() && !fit(|x| (20.0 * x).cos()).0.is_resolved());
    }
}
