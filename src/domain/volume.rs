//! A product of side lengths that neither overflows nor vanishes.

use crate::Error;

/// The number `fraction` × 2^`exponent`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Volume {
    pub fraction: f64,
    pub exponent: i32,
}

impl Volume {
    pub(crate) const ONE: Self = Self { fraction: 1.0, exponent: 0 };

    pub(crate) fn times(self, factor: f64) -> Self {
        let product = self.fraction * factor;
        if product.is_normal() || factor == 0.0 {
            return Self { fraction: product, ..self };
        }
        let ((first, shift), (second, other_shift)) =
            (libm::frexp(self.fraction), libm::frexp(factor));
        Self { fraction: first * second, exponent: self.exponent + shift + other_shift }
    }

    /// Multiplies by b − a, even where that difference overflows.
    pub(crate) fn times_length(self, a: f64, b: f64) -> Self {
        if (b - a).is_finite() {
            self.times(b - a)
        } else {
            self.times(b / 2.0 - a / 2.0).times(2.0)
        }
    }

    pub(crate) fn is_zero(self) -> bool {
        self.fraction == 0.0
    }

    /// Rounds to zero or infinity where it must.
    pub(crate) fn rounded(self) -> f64 {
        if self.exponent == 0 { self.fraction } else { libm::scalbn(self.fraction, self.exponent) }
    }

    pub(crate) fn to_f64(self) -> Result<f64, Error> {
        match self.rounded() {
            value if !value.is_finite() => Err(Error::Overflow),
            0.0 if !self.is_zero() => Err(Error::Underflow),
            // Adding zero turns −0 into 0.
            value => Ok(value + 0.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_may_leave_the_range_of_floats_and_come_back() {
        let power = |factor: f64| (0..10).fold(Volume::ONE, |volume, _| volume.times(factor));
        assert_eq!(
            (power(1e100).to_f64(), power(1e-100).to_f64()),
            (Err(Error::Overflow), Err(Error::Underflow))
        );
        let back = (0..10).fold(power(1e100), |volume, _| volume.times(-1e-100));
        assert!((back.rounded() - 1.0).abs() < 1e-14);
    }
}
