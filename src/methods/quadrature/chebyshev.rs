//! Interpolation at the 16 Chebyshev points of [−1, 1], the ends included.
//!
//! The points are symmetric, so the even and the odd terms each follow from eight numbers.

use crate::simd::*;

pub(super) const NODES: usize = 2 * LANES;
const DEGREE: usize = NODES - 1;

/// cos(πj / 15), correctly rounded.
const COSINES: [f64; LANES] = [
    1.0,
    0.9781476007338057,
    0.9135454576426009,
    0.8090169943749475,
    0.6691306063588582,
    0.5,
    0.30901699437494745,
    0.10452846326765347,
];

/// Fills an array in a constant, where closures cannot be called.
macro_rules! table {
    ($len:expr, |$index:ident| $value:expr) => {{
        let (mut all, mut $index) = ([const { Zero::ZERO }; $len], 0);
        while $index < $len {
            all[$index] = $value;
            $index += 1;
        }
        all
    }};
}

trait Zero {
    const ZERO: Self;
}

impl Zero for f64 {
    const ZERO: Self = 0.0;
}

impl<T: Zero, const LEN: usize> Zero for [T; LEN] {
    const ZERO: Self = [T::ZERO; LEN];
}

/// The k-th polynomial at the j-th point, which is −cos(πj / 15).
const fn polynomial_at(k: usize, j: usize) -> f64 {
    let angle = k * (DEGREE - j) % (2 * DEGREE);
    let angle = if angle > DEGREE { 2 * DEGREE - angle } else { angle };
    if angle < LANES { COSINES[angle] } else { -COSINES[DEGREE - angle] }
}

/// What the value at the j-th point adds to the k-th coefficient.
const fn contribution(k: usize, j: usize) -> f64 {
    const fn halved_at_ends(index: usize) -> f64 {
        if index.is_multiple_of(DEGREE) { 0.5 } else { 1.0 }
    }
    2.0 * halved_at_ends(k) * halved_at_ends(j) * polynomial_at(k, j) / DEGREE as f64
}

/// The coefficient of sⁿ in the k-th polynomial, by Tₖ = 2s Tₖ₋₁ − Tₖ₋₂.
const fn monomial(k: usize, n: usize) -> f64 {
    match (k, n) {
        (0, 0) | (1, 1) => 1.0,
        _ if k < 2 || n > k => 0.0,
        (_, 0) => -monomial(k - 2, 0),
        _ => 2.0 * monomial(k - 1, n - 1) - monomial(k - 2, n),
    }
}

/// In rising order.
pub(super) const CHEBYSHEV_POINTS: [f64; NODES] = table!(NODES, |j| polynomial_at(1, j));

/// Clenshaw and Curtis's weights.
pub(super) const WEIGHTS: [f64; NODES] = table!(NODES, |j| {
    let (mut weight, mut k) = (0.0, 0);
    while k < NODES {
        weight += contribution(k, j) * 2.0 / (1.0 - (k * k) as f64);
        k += 2;
    }
    weight
});

/// The integrals of 1, s², s⁴ and so on.
pub(super) const MOMENTS: [f64; LANES] = table!(LANES, |i| 2.0 / (2 * i + 1) as f64);

/// How much of a chord between each point's neighbours lies before it. An end is its own neighbour.
pub(super) const CHORDS: [f64; NODES] = table!(NODES, |j| match j {
    0 => 0.0,
    DEGREE => 1.0,
    _ =>
        (CHEBYSHEV_POINTS[j] - CHEBYSHEV_POINTS[j - 1])
            / (CHEBYSHEV_POINTS[j + 1] - CHEBYSHEV_POINTS[j - 1]),
});

/// The reciprocal of the distance from each point to the next.
pub(super) const PER_GAP: [f64; NODES] = table!(NODES, |j| if j < DEGREE {
    1.0 / (CHEBYSHEV_POINTS[j + 1] - CHEBYSHEV_POINTS[j])
} else {
    0.0
});

/// For the even terms and for the odd ones, a row for each number that goes in.
type Matrices = [[[f64; LANES]; LANES]; 2];

const ANALYSIS: Matrices =
    table!(2, |parity| table!(LANES, |j| table!(LANES, |i| contribution(2 * i + parity, j))));
const EXPANSION: Matrices = table!(2, |parity| {
    table!(LANES, |k| table!(LANES, |i| monomial(2 * k + parity, 2 * i + parity)))
});

/// The even coefficients and the odd ones, lowest first.
pub(super) type Series = [[f64; LANES]; 2];

#[inline(always)]
fn product<S: Simd>(simd: S, matrices: &Matrices, series: Series) -> Series {
    let mut out = [[0.0; LANES]; 2];
    for parity in 0..2 {
        let mut sum = splat(simd, 0.0);
        // The small terms come first, so that they are not rounded away.
        for row in (0..LANES).rev() {
            sum += load(simd, &matrices[parity][row]) * series[parity][row];
        }
        sum.store_array(&mut out[parity]);
    }
    out
}

/// The Chebyshev series through these values. It is exact for a constant.
#[inline(always)]
pub(super) fn series<S: Simd>(simd: S, values: &[f64; NODES]) -> Series {
    let (origin, mut folded) = (values[LANES], [[0.0; LANES]; 2]);
    let first = f64x8::from_slice(simd, &values[..LANES]);
    let mirrored = f64x8::from_slice(simd, &values[LANES..]).reverse();
    ((first - origin) + (mirrored - origin)).store_array(&mut folded[0]);
    (first - mirrored).store_array(&mut folded[1]);
    let mut series = product(simd, &ANALYSIS, folded);
    // A store to one lane would stall the next load of the vector.
    let constant = f64x8::from_fn(simd, |lane| f64::from(lane == 0)) * origin;
    (load(simd, &series[0]) + constant).store_array(&mut series[0]);
    series
}

/// The same polynomial in powers of s.
#[inline(always)]
pub(super) fn powers<S: Simd>(simd: S, series: Series) -> Series {
    product(simd, &EXPANSION, series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_power_is_recovered_and_integrated() {
        for n in 0..NODES {
            let values = CHEBYSHEV_POINTS.map(|s| s.powi(n as i32));
            let found = vectorised!(simd => powers(simd, series(simd, &values)));
            for power in 0..NODES {
                let expected = f64::from(u8::from(power == n));
                assert!((found[power % 2][power / 2] - expected).abs() < 1e-10, "{n} {power}");
            }
            let integral: f64 = values.iter().zip(WEIGHTS).map(|(value, w)| value * w).sum();
            assert!((integral - if n % 2 == 0 { MOMENTS[n / 2] } else { 0.0 }).abs() < 1e-15);
        }
    }
}
