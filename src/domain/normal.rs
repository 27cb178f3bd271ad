//! The normal quantile, eight at a time.
//!
//! After Giles, "Approximating the erfinv function": the quantile at (1 + s) / 2, divided by s,
//! is nearly a polynomial in w = −ln(1 − s²). For the one point in a thousand past its reach,
//! it is nearly one in √w.

use std::sync::LazyLock;

use crate::math::{Lanes, ln_of_normal};
use crate::simd::*;

/// The central series holds up to this w, where Giles also splits the range.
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

/// The table of cubics has 2^this pieces for each doubling of the gap, which brings it within 10⁻⁹.
const PIECE_BITS: u32 = 6;
/// The bits of a gap below those that pick its piece.
const OFFSET_BITS: u32 = f64::MANTISSA_DIGITS - 1 - PIECE_BITS;
/// The table spans 64 doublings, so that the low bits of a float's exponent index it.
const PIECES: usize = 64 << PIECE_BITS;
/// The four Gauss–Legendre nodes on (0, 1). The error of a cubic through them averages to zero.
const NODES: [f64; 4] =
    [0.06943184420297371, 0.33000947820757187, 0.6699905217924281, 0.9305681557970262];

/// For each piece, [`magnitude`] as a cubic in the offset from its start, lowest power first.
static CUBICS: LazyLock<Box<[[f64; 4]; PIECES]>> = LazyLock::new(|| {
    let mut cubics = vec![[0.0; 4]; PIECES];
    for piece in f64::EPSILON.to_bits() >> OFFSET_BITS..=1f64.to_bits() >> OFFSET_BITS {
        let [start, end] = [piece, piece + 1].map(|piece| f64::from_bits(piece << OFFSET_BITS));
        let gaps: [f64; LANES] = std::array::from_fn(|at| start + NODES[at % 4] * (end - start));
        let (cubic, mut sizes) = (&mut cubics[piece as usize % PIECES], [0.0; LANES]);
        vectorised!(simd => magnitude(simd, load(simd, &gaps)).store_array(&mut sizes));
        cubic.copy_from_slice(&sizes[..4]);
        // Newton's divided differences, and then the same polynomial in powers of the offset.
        for order in 1..4 {
            for at in (order..4).rev() {
                cubic[at] = (cubic[at] - cubic[at - 1]) / (gaps[at] - gaps[at - order]);
            }
        }
        for node in (0..3).rev() {
            (node..3).for_each(|at| cubic[at] -= (gaps[node] - start) * cubic[at + 1]);
        }
    }
    cubics.try_into().expect("it has a row for each piece")
});

/// Replaces each s in (−1, 1) by the quantile at (1 + s) / 2, from a table. That takes a third of the
/// time of [`magnitude`]. Its error is under 10⁻⁹ at any point, and near rounding in a mean.
pub(crate) fn tabulated_quantiles(row: &mut [f64]) {
    let cubics = &**CUBICS;
    vectorised!(simd => for lanes in vectors(row) {
        let (s, mut pieces) = (load(simd, lanes), [0; LANES]);
        let gap = (splat(simd, 1.0) - s.abs()).max(splat(simd, f64::EPSILON));
        let piece = gap.bits_plus(0) >> OFFSET_BITS;
        piece.store_array(&mut pieces);
        let offset = gap - f64x8::with_bits(piece << OFFSET_BITS);
        let [a, b, c, d] = gather(simd, cubics, &pieces);
        (((d * offset + c) * offset + b) * offset + a).copysign(s).store_array(lanes);
    });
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

    #[test]
    fn the_table_is_near_at_every_point_and_has_no_bias() {
        let exact = |s: f64| vectorised!(simd => magnitude(simd, splat(simd, 1.0 - s))[0]);
        let errors = |places: Vec<f64>| {
            let mut row = places.clone();
            tabulated_quantiles(&mut row);
            Vec::from_iter(row.into_iter().zip(places).map(|(z, s)| z - exact(s)))
        };
        let into_the_tail = (0..36_000).map(|step| 1.0 - (-f64::from(step) / 1e3).exp());
        assert!(errors(into_the_tail.collect()).iter().all(|error| error.abs() < 1e-9));
        let even = errors((0..200_000).map(|step| (f64::from(step) + 0.5) / 2e5).collect());
        assert!((even.iter().sum::<f64>() / 2e5).abs() < 1e-12);
    }
}
