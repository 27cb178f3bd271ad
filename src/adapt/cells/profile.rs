//! One output along a ladder: its mass at each rung, and the power law that it follows.

use std::ops::{Deref, Range};

use super::chebyshev::NODES;
use crate::math::{exp, ln, ln_of_normal};
use crate::simd::*;
use crate::transform::Line;

/// Mass that falls more slowly than this power of the distance is not seen to converge.
pub(super) const LEAST_DECAY: f64 = 0.02;
/// An integrand that still rises by this factor is not yet level.
const STEEP: f64 = 2.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rung {
    /// From the anchor.
    pub distance: f64,
    pub value: f64,
    /// The size of the integral for each factor of e in the distance, or zero if it is not finite.
    pub mass: f64,
    /// From the rung before: the factors of e, and the power at which the mass falls. That is NaN or
    /// infinite where there is no such power.
    pub gap: f64,
    pub decay: f64,
}

/// By bits, so that a checkpoint with a NaN in it equals itself.
impl PartialEq for Rung {
    fn eq(&self, other: &Self) -> bool {
        let bits =
            |own: &Self| [own.distance, own.value, own.mass, own.gap, own.decay].map(f64::to_bits);
        bits(self) == bits(other)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Profile {
    pub rungs: Vec<Rung>,
    /// The rung with the most mass, and the first that is not finite.
    pub heaviest: usize,
    pub void: Option<usize>,
}

impl Deref for Profile {
    type Target = [Rung];

    fn deref(&self) -> &[Rung] {
        &self.rungs
    }
}

impl Profile {
    /// Adds `count` rungs, up to 16, with these values at `xs`.
    pub(super) fn extend(
        &mut self,
        line: &Line,
        anchor: f64,
        xs: &[f64],
        values: &[f64],
        count: usize,
    ) {
        const SPARE: &str = "a round's rows have 16 places to spare";
        let signed = |rung: &Rung| {
            if rung.value.is_finite() { rung.mass.copysign(rung.value) } else { f64::NAN }
        };
        let (mut distances, mut masses) = ([1.0; NODES + 1], [f64::NAN; NODES + 1]);
        if let Some(last) = self.last() {
            (distances[0], masses[0]) = (last.distance, signed(last));
        }
        let (mut gaps, mut decays) = ([0.0; NODES], [0.0; NODES]);
        let (xs, padded): (&[f64; NODES], &[f64; NODES]) =
            (xs.first_chunk().expect(SPARE), values.first_chunk().expect(SPARE));
        let values = &values[..count];
        vectorised!(_ => {
            for rung in 0..NODES {
                distances[rung + 1] = (xs[rung] - anchor).abs();
                masses[rung + 1] = padded[rung] * (distances[rung + 1] * line.density(xs[rung]));
            }
            for rung in 0..NODES {
                gaps[rung] = ln_of_normal(distances[rung] / distances[rung + 1]).abs();
                decays[rung] = ln(masses[rung] / masses[rung + 1]) / gaps[rung];
            }
        });
        let first = self.len();
        self.rungs.extend(values.iter().zip(0..NODES).map(|(&value, rung)| {
            let mass = if value.is_finite() { masses[rung + 1].abs() } else { 0.0 };
            Rung {
                distance: distances[rung + 1],
                value,
                mass,
                gap: gaps[rung],
                decay: decays[rung],
            }
        }));
        self.heaviest = self.heaviest_of(0..self.len());
        self.void = self
            .void
            .or(values.iter().position(|value| !value.is_finite()).map(|rung| first + rung));
    }

    fn heaviest_of(&self, rungs: Range<usize>) -> usize {
        let first = (rungs.start, 0.0);
        let all = rungs.clone().zip(&self[rungs]);
        all.fold(
            first,
            |best, (index, rung)| if rung.mass > best.1 { (index, rung.mass) } else { best },
        )
        .0
    }

    /// The heaviest rung up to `last`.
    pub(super) fn heaviest(&self, last: usize) -> usize {
        if self.heaviest <= last { self.heaviest } else { self.heaviest_of(0..last + 1) }
    }

    pub(super) fn most_mass(&self, rungs: Range<usize>) -> f64 {
        self[self.heaviest_of(rungs)].mass
    }

    /// The factors of e from one rung to a later one.
    pub(super) fn folds(&self, from: usize, to: usize) -> f64 {
        self[from + 1..=to].iter().map(|rung| rung.gap).sum()
    }

    /// How much the power changes at a rung that has one on either side.
    pub(super) fn bend(&self, rung: usize) -> f64 {
        (self[rung + 1].decay - self[rung].decay).abs()
    }

    /// The integral beyond a rung, and its error if the power goes on changing as it did.
    pub(super) fn extrapolated(&self, rung: usize) -> (f64, f64) {
        let Rung { value, mass, gap, decay, .. } = self[rung];
        if !(LEAST_DECAY..f64::INFINITY).contains(&decay) {
            return (0.0, mass);
        }
        let share = self.bend(rung - 1) / decay * (1.0 + 2.0 / (gap * decay));
        ((mass / decay).copysign(value), mass / decay * share.min(1.0))
    }

    /// Whether the mass has stopped falling by rung `last`. It looks at three rungs at a time, since
    /// an oscillating integrand may vanish at any one.
    pub(super) fn stalls_by(&self, last: usize) -> bool {
        last >= 5 && {
            let (early, late) =
                (self.most_mass(last - 5..last - 2), self.most_mass(last - 2..last + 1));
            early > 0.0 && late > early * exp(-LEAST_DECAY * self.folds(last - 3, last))
        }
    }

    /// The rung, up to `last`, beyond which the integrand no longer rises steeply, so that a linear
    /// cell may fit it. Rungs farther out than `top` only set the height to rise from.
    pub(super) fn end_of_rise(&self, top: f64, last: usize) -> usize {
        let (mut end, mut height) = (0, 0.0);
        for (index, Rung { distance, mass, .. }) in self[..=last].iter().enumerate() {
            let is_near = *distance < top;
            if *mass > if is_near { STEEP * height } else { height } * distance {
                (end, height) = (if is_near { index } else { 0 }, mass / distance);
            }
        }
        if end + 1 >= last && end > 0 { last } else { end }
    }
}
