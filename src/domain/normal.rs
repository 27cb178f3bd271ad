//! The normal quantile, eight at a time.
//!
//! After Giles, "Approximating the erfinv function": the quantile at (1 + s) / 2, divided by s,
//! is nearly a polynomial in w = −ln(1 − s²). For the one point in a thousand past its reach,
//! it is nearly one in √w.

use crate::math::ln_of_normal;
use crate::simd::*;

const REACH: f64 = 6.25;

/// A Chebyshev fit in w − REACH / 2, highest power first. `benches/tables.py` computes it.
const SERIES: [f64; 24] = [
    4.583048198098026e-21,
    -1.5747038487797289e-21,
    -4.949188055590375e-19,
    1.626377065902945e-18,
    2.2025414916964945e-17,
    -1.8408716141787847e-16,
    -5.69675689717853e-17,
    9.328729249848027e-15,
    -5.6586046712459645e-14,
    -1.148115059715793e-13,
    3.720065404608353e-12,
    -1.8352087508984784e-11,
    -7.65695838611443e-11,
    1.4866469703719082e-09,
    -5.816180709117321e-09,
    -4.111172885960201e-08,
    5.988894869140176e-07,
    -1.931065040514895e-06,
    -1.9632852864329775e-05,
    0.0002640820495474566,
    -0.001047511569485382,
    -0.008532899177268757,
    0.3396349587011389,
    2.338620710026593,
];

/// The tail's fit reaches 3 to either side of this √w, which is out to a gap of ε².
const TAIL_MIDDLE: f64 = 5.5;

/// As [`SERIES`], in √w − TAIL_MIDDLE.
const TAIL_SERIES: [f64; 32] = [
    -7.859263751018502e-20,
    4.358750418733557e-19,
    4.049198854627505e-18,
    -2.832245968212638e-17,
    -5.986530481547293e-17,
    6.822908242223543e-16,
    -9.870104470204382e-17,
    -7.058081125644091e-15,
    5.349821685790212e-15,
    3.4975840643581e-14,
    4.273858095692181e-14,
    -3.917396979044708e-13,
    -1.8100332521378672e-13,
    3.197867006669363e-12,
    -6.513724726679927e-12,
    1.3841759032238348e-11,
    -4.878947111552076e-11,
    1.2266757297793717e-10,
    -2.190950301681311e-10,
    4.192991141629519e-10,
    -1.151491440356334e-09,
    4.495708594996205e-09,
    -2.2266520964056918e-08,
    1.1825907048998782e-07,
    -6.185006368431948e-07,
    3.0877498757188797e-06,
    -1.4272603294699128e-05,
    5.688298422591741e-05,
    -0.0001453372864169617,
    -0.0005207095114232086,
    1.428402469496573,
    7.573112599283423,
];

/// Four interleaved Horner sums in x⁴, which shortens the chain of dependent steps.
#[inline(always)]
fn polynomial<S: Simd>(simd: S, coefficients: &[f64], x: f64x8<S>) -> f64x8<S> {
    let (square, (fours, _)) = (x * x, coefficients.as_chunks::<4>());
    let (fourth, [a, b, c, d]) = (square * square, fours[0]);
    let mut sums = [splat(simd, a), splat(simd, b), splat(simd, c), splat(simd, d)];
    for four in &fours[1..] {
        for (sum, &coefficient) in sums.iter_mut().zip(four) {
            *sum = *sum * fourth + coefficient;
        }
    }
    (sums[0] * x + sums[1]) * square + (sums[2] * x + sums[3])
}

/// The size of the quantile at `gap` from either end of (−1, 1).
#[inline(always)]
pub(crate) fn magnitude<S: Simd>(simd: S, gap: f64x8<S>) -> f64x8<S> {
    let w = -ln_of_normal(gap * (splat(simd, 2.0) - gap));
    let mut quotient = polynomial(simd, &SERIES, w - REACH / 2.0);
    let is_in_tail = w.simd_gt(splat(simd, REACH));
    if is_in_tail.any_true() {
        quotient =
            is_in_tail.select(polynomial(simd, &TAIL_SERIES, w.sqrt() - TAIL_MIDDLE), quotient);
    }
    (splat(simd, 1.0) - gap) * quotient
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    #[test]
    fn matches_statrs_from_the_centre_to_the_far_tail() {
        for step in 1..4_000 {
            let gap = (-f64::from(step).powi(2) / 2.22e5).exp();
            let ours = vectorised!(simd => magnitude(simd, splat(simd, gap))[0]);
            let theirs = -Normal::standard().inverse_cdf(gap / 2.0);
            assert!((ours - theirs).abs() < 1e-13, "{ours} against {theirs} at {gap}");
        }
    }
}
