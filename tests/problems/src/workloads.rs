//! Integrands of ordinary size and shape on the unit cube, for the benchmarks of speed.
//!
//! Each is inlined, as the guide advises, and so are the hand-written loops that call it.

use mcquad::math;

#[inline(always)]
pub fn quintic([x]: [f64; 1]) -> f64 {
    ((((x - 0.5) * x + 0.1) * x + 0.2) * x + 0.1) * x
}

/// A loop of 60 operations, with roots and quotients.
#[inline(always)]
pub fn roots([x]: [f64; 1]) -> f64 {
    let mut sum = 0.0;
    for k in 1..13 {
        sum += (0.3 * x + f64::from(k)).sqrt() / (x + f64::from(k));
    }
    sum
}

/// Branches: a payoff with a floor, a cap and a barrier.
#[inline(always)]
pub fn payoff([x, y, z]: [f64; 3]) -> f64 {
    let price = 80.0 + 40.0 * x * (1.0 + 0.2 * y) - 5.0 * z * z;
    if y + z > 1.7 {
        2.0
    } else if price > 100.0 {
        (price - 100.0).min(15.0) / (1.0 + 0.05 * z)
    } else {
        0.1 * (100.0 - price).sqrt()
    }
}

/// Captured data: the potential of eight charges, in about 90 operations.
#[inline(always)]
pub fn potential(charges: &[[f64; 4]; 8], [x, y, z]: [f64; 3]) -> f64 {
    let mut sum = 0.0;
    for [a, b, c, charge] in charges {
        sum += charge / ((x - a) * (x - a) + (y - b) * (y - b) + (z - c) * (z - c) + 0.1).sqrt();
    }
    sum
}

pub fn charges() -> [[f64; 4]; 8] {
    std::array::from_fn(|at| [at & 1, at >> 1 & 1, at >> 2, at + 1].map(|part| part as f64))
}

/// A quadratic form in eight dimensions, in about 140 operations.
#[inline(always)]
pub fn quadratic(matrix: &[[f64; 8]; 8], x: [f64; 8]) -> f64 {
    let mut sum = 0.0;
    for (row, x_i) in matrix.iter().zip(&x) {
        sum += x_i * row.iter().zip(&x).map(|(a, x_j)| a * x_j).sum::<f64>();
    }
    1.0 / (1.0 + sum)
}

pub fn matrix() -> [[f64; 8]; 8] {
    std::array::from_fn(|i| std::array::from_fn(|j| 1.0 / (1 + i + j) as f64))
}

/// A module of integrands that are bound by `exp`, `ln`, `sin` and `cos`, from the given source.
macro_rules! transcendental {
    ($module:ident, $source:ident) => {
        pub mod $module {
            #[allow(unused_imports, reason = "only one source is a module")]
            use super::math;

            #[inline(always)]
            pub fn bell([x]: [f64; 1]) -> f64 {
                $source::exp(-x * x)
            }

            #[inline(always)]
            pub fn wave([x]: [f64; 1]) -> f64 {
                $source::sin(9.0 * x)
            }

            #[inline(always)]
            pub fn damped([x]: [f64; 1]) -> f64 {
                $source::ln(x) * $source::exp(-x) * $source::cos(x)
            }

            #[inline(always)]
            pub fn packet([x, y, z, t]: [f64; 4]) -> f64 {
                $source::exp(-3.0 * (x * x + y * y)) * $source::cos(7.0 * z - 5.0 * t)
            }
        }
    };
}

transcendental!(with_std, f64);
transcendental!(with_math, math);

/// Numbers of dates, each with the price of [`asian_call`] to about 2e-5. The prices come from Sobol
/// points on the principal components, with the first integrated exactly.
pub const ASIAN_CALLS: [(usize, f64); 2] = [(64, 5.83686), (256, 5.78153)];

/// An at-the-money call on the mean price over a year, at 5% interest and 20% volatility.
pub fn asian_call(z: &[f64]) -> f64 {
    let dates = z.len() as f64;
    let (drift, step) = (0.03 / dates, 0.2 / dates.sqrt());
    let (_, sum) = z.iter().fold((0.0, 0.0), |(last, sum): (f64, f64), z| {
        let ln_price = last + drift + step * z;
        (ln_price, sum + ln_price.exp())
    });
    (-0.05f64).exp() * (100.0 * sum / dates - 100.0).max(0.0)
}
