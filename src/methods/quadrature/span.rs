//! A stretch of the line, and the coordinate s from −1 to 1 that runs along it.

use crate::math::{Lanes, exp_within_range, ln_of_normal};

/// Ends whose distances from an anchor differ by less than this factor gain nothing from a
/// logarithm.
const LEAST_RATIO: f64 = 1.25;

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Span {
    /// In rising order.
    pub ends: [f64; 2],
    /// A point outside the span. If there is one, s is linear in the logarithm of the distance from
    /// it, which turns a power law into an exponential. If not, s is linear in x.
    pub anchor: Option<f64>,
    /// The change in x, or in that logarithm, for each unit of s.
    pub rate: f64,
    /// With an anchor, x − anchor at s = 0. From there, no ratio of distances overflows.
    pub middle: f64,
}

/// Compiles the body once for a linear span and once for a logarithmic one, so that a loop in it
/// has no branch.
macro_rules! by_kind {
    ($span:ident => $body:expr) => {
        match $span.anchor {
            None => {
                let $span = Span { anchor: None, ..$span };
                $body
            }
            Some(_) => $body,
        }
    };
}
pub(super) use by_kind;

impl Span {
    pub(super) fn linear(ends: [f64; 2]) -> Self {
        Self { ends, anchor: None, rate: (ends[1] - ends[0]) / 2.0, middle: 0.0 }
    }

    /// The span between two points in either order, logarithmic if they lie at different scales.
    pub(super) fn between(first: f64, second: f64, anchor: Option<f64>) -> Self {
        let ends = [first.min(second), first.max(second)];
        match anchor.map(|anchor| ends.map(|end| end - anchor)) {
            Some([low, high]) if !(LEAST_RATIO.recip()..LEAST_RATIO).contains(&(high / low)) => {
                let middle = (low.abs().sqrt() * high.abs().sqrt()).copysign(low);
                Self { ends, anchor, rate: libm::log(high / middle), middle }
            }
            _ => Self::linear(ends),
        }
    }

    pub(super) fn width(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    /// The factors of e that it covers in the distance from its anchor, if it has one.
    pub(super) fn e_folds(&self) -> f64 {
        self.anchor.map_or(0.0, |_| 2.0 * self.rate.abs())
    }

    /// The x at `s`, never past the ends.
    #[inline(always)]
    pub(super) fn place<T: Lanes>(&self, s: T) -> T {
        let [low, high] = self.ends;
        let x = match self.anchor {
            None => (s + 1.0) * self.rate + low,
            Some(anchor) => exp_within_range(s * self.rate) * self.middle + anchor,
        };
        x.within(low, high)
    }

    /// dx/ds at `x`.
    #[inline(always)]
    pub(super) fn slope<T: Lanes>(&self, x: T) -> T {
        match self.anchor {
            None => x.filled_with(self.rate),
            Some(anchor) => (x - anchor) * self.rate,
        }
    }

    /// The s at `x`.
    #[inline(always)]
    pub(super) fn coordinate<T: Lanes>(&self, x: T) -> T {
        match self.anchor {
            None => (x - self.ends[0]) * self.rate.recip() - 1.0,
            Some(anchor) => ln_of_normal((x - anchor) * self.middle.recip()) * self.rate.recip(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_coordinate_undoes_the_place_and_the_slope_is_its_derivative() {
        for (ends, anchor) in
            [([2.0, 5.0], None), ([1e-290, 1e300], Some(0.0)), ([-7.0, 0.999], Some(1.0))]
        {
            let span = Span::between(ends[1], ends[0], anchor);
            assert_eq!((span.ends, span.anchor), (ends, anchor));
            for s in [-0.99, -0.3, 0.5, 0.99] {
                let x = span.place(s);
                let slope = (span.place(s + 1e-6) - span.place(s - 1e-6)) / 2e-6;
                assert!((span.coordinate(x) - s).abs() < 1e-13);
                assert!((span.slope(x) / slope - 1.0).abs() < 1e-6);
            }
        }
    }
}
