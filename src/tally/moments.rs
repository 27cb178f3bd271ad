//! The sum and spread of one output, right at any scale.

use crate::Error;
use crate::simd::*;

/// Sums are in multiples of [`Moments::unit`], so that squares neither overflow nor vanish.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Moments {
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub min: f64,
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub max: f64,
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub sum: f64,
    /// The sum of squared distances from the mean.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub squares: f64,
    /// The summed size of the scores on the domain's outermost floats.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub outermost: f64,
    /// Each replicate's sum. Empty for independent points.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub replicates: Vec<f64>,
}

const fn two_to(power: i64) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

/// The power of two in which to count scores of up to this size.
fn unit_for(size: f64) -> f64 {
    match size {
        _ if size > two_to(300) => two_to(700),
        _ if size < two_to(-300) => two_to(-700),
        _ => 1.0,
    }
}

impl Moments {
    pub(crate) fn unit(&self) -> f64 {
        unit_for(self.max.max(-self.min))
    }

    /// Tallies a block of at least one score. `outermost` holds indices into it.
    pub(super) fn of(
        scores: &[f64],
        replicates: usize,
        outermost: impl Iterator<Item = usize>,
    ) -> Result<Self, Error> {
        let mut moments = Self::unscaled(scores, replicates);
        let (min, max, unit) = (moments.min, moments.max, moments.unit());
        let scaled: Vec<f64>;
        let mut scores = scores;
        if unit != 1.0 && (min, max) != (0.0, 0.0) {
            scaled = scores.iter().map(|score| score / unit).collect();
            scores = &scaled;
            moments = Self { min, max, ..Self::unscaled(scores, replicates) };
        }
        if !moments.squares.is_finite() {
            return Err(Error::Overflow);
        }
        // Nets subtract a typical value from their scores; independent points do not.
        let typical = if replicates > 1 { 0.0 } else { moments.sum / scores.len() as f64 };
        moments.outermost = outermost.fold(0.0, |sum, index| sum + (scores[index] - typical).abs());

        Ok(moments)
    }

    fn unscaled(scores: &[f64], replicates: usize) -> Self {
        // Measuring from one of the scores avoids cancellation when all are large and close.
        // It also makes a harmless filler.
        let (origin, count) = (scores[0], scores.len() as f64);
        let ((whole, rest), filler) = (scores.as_chunks(), [origin; LANES]);
        let mut last = filler;
        last[..rest.len()].copy_from_slice(rest);
        let mut sums = vec![origin; if replicates > 1 { replicates } else { 0 }];
        let (min, max, sum, squares) = vectorised!(simd => {
            let (zero, centre) = (splat(simd, 0.0), splat(simd, origin));
            let mut spread = Spread { origin: centre, min: centre, max: centre, squares: zero };
            let mut sum = zero;
            for (replicate, count) in replicate_counts(scores.len() as u64, replicates).enumerate() {
                let (mut own, mut turn) = (zero, replicate);
                while turn + replicates < whole.len() {
                    own += spread.add(load(simd, &whole[turn]), load(simd, &whole[turn + replicates]));
                    turn += 2 * replicates;
                }
                if turn <= whole.len() {
                    let next = if turn + replicates == whole.len() { &last } else { &filler };
                    own += spread.add(load(simd, whole.get(turn).unwrap_or(&last)), load(simd, next));
                }
                if let Some(sum) = sums.get_mut(replicate) {
                    *sum = total(own) + origin * count;
                }
                sum += own;
            }
            (spread.min.reduce_min(), spread.max.reduce_max(), total(sum), total(spread.squares))
        });
        let squares = (squares - sum * sum / count).abs();
        // Adding zero turns −0 into 0, on which instruction sets' minima disagree.
        let (min, max, sum) = (min + 0.0, max + 0.0, sum + origin * count);
        Self { min, max, sum, squares, outermost: 0.0, replicates: sums }
    }

    /// Adds `other` by the update of Chan, Golub and LeVeque.
    pub(super) fn absorb(&mut self, other: &Self, counts: [f64; 2]) -> Merge {
        let units = [self.unit(), other.unit()];
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        let unit = self.unit();
        let [own, theirs] = units.map(|old| if old == unit { 1.0 } else { old / unit });
        let gap = other.sum * theirs / counts[1] - self.sum * own / counts[0];
        let merge = Merge { factors: [own, theirs], gap };
        self.squares = merge.products(&merge, [self.squares, other.squares], counts);
        self.sum = self.sum * own + other.sum * theirs;
        self.outermost = self.outermost * own + other.outermost * theirs;
        for (sum, other) in self.replicates.iter_mut().zip(&other.replicates) {
            *sum = *sum * own + other * theirs;
        }
        merge
    }
}

/// How many of the first `count` samples fall to each replicate, as they take turns of eight.
#[inline(always)]
pub(crate) fn replicate_counts(count: u64, replicates: usize) -> impl Iterator<Item = f64> {
    let (lanes, round) = (LANES as i64, (LANES * replicates.max(1)) as i64);
    let (each, rest) = (count as i64 / round * lanes, count as i64 % round);
    (0..replicates as i64)
        .map(move |replicate| (each + (rest - replicate * lanes).clamp(0, lanes)) as f64)
}

/// The running extremes and squares of each lane.
struct Spread<S: Simd> {
    origin: f64x8<S>,
    min: f64x8<S>,
    max: f64x8<S>,
    squares: f64x8<S>,
}

impl<S: Simd> Spread<S> {
    /// Takes two vectors, to halve the chains of dependent steps, and returns their deviations' sum.
    #[inline(always)]
    fn add(&mut self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        (self.min, self.max) = (self.min.min(a.min(b)), self.max.max(a.max(b)));
        let (a, b) = (a - self.origin, b - self.origin);
        self.squares += a * a + b * b;
        a + b
    }
}

/// How one output's two halves were joined.
pub(super) struct Merge {
    /// From each half's unit to the joint one.
    factors: [f64; 2],
    /// The distance between the halves' means.
    gap: f64,
}

impl Merge {
    /// Joins the halves' sums of products of this output's deviations with `other`'s.
    pub(super) fn products(
        &self,
        other: &Self,
        halves: [f64; 2],
        [first, second]: [f64; 2],
    ) -> f64 {
        let half = |side: usize| halves[side] * self.factors[side] * other.factors[side];
        half(0) + half(1) + self.gap * other.gap * (first * second / (first + second))
    }
}
