//! The quantile of Student's t, for any real degrees of freedom from 1 up.

use std::cell::Cell;
use std::f64::consts::PI;

use distrs::{Normal, StudentsT};
use libm::{exp, log, log1p, tgamma};

/// From here up, Hill's approximation in distrs is within 2e-5. It fails between 1 and 2.
const APPROXIMATE_FROM: f64 = 3.0;

/// From here up, t is normal to within rounding.
const NORMAL_FROM: f64 = 1e18;

/// These reach 1e-12 in the slowest case.
const NEWTON_STEPS: usize = 5;

thread_local! {
    /// The arguments of the latest approximation, and its result. Short runs to a tolerance all ask
    /// for the same one, which is a noticeable part of their time.
    static LATEST: Cell<([f64; 2], f64)> = const { Cell::new(([0.0; 2], 0.0)) };
}

/// The t below which `probability` lies, which must be at least ½ and less than 1.
pub(super) fn quantile(probability: f64, degrees_of_freedom: f64) -> f64 {
    if probability == 0.5 {
        0.0
    } else if degrees_of_freedom >= NORMAL_FROM {
        Normal::ppf(probability, 0.0, 1.0)
    } else if degrees_of_freedom >= APPROXIMATE_FROM {
        let arguments = [probability, degrees_of_freedom];
        let (before, t) = LATEST.get();
        if before == arguments {
            return t;
        }
        let t = StudentsT::ppf(probability, degrees_of_freedom);
        LATEST.set((arguments, t));
        t
    } else {
        solve(probability, degrees_of_freedom)
    }
}

/// Newton's method on the mass inside or outside ±t. Each is an incomplete beta function, and is
/// nearly a power of t, so the steps are taken in logarithms.
fn solve(probability: f64, nu: f64) -> f64 {
    let (inside, outside) = (2.0 * probability - 1.0, 2.0 * (1.0 - probability));
    let half_nu = nu / 2.0;
    let beta = PI.sqrt() * tgamma(half_nu) / tgamma(half_nu + 0.5);
    // This is exact for two degrees of freedom.
    let mut t = inside * (2.0 / (outside * (1.0 + inside))).sqrt();
    for _ in 0..NEWTON_STEPS {
        let odds = t * t / nu;
        let (x, y) = (1.0 / (1.0 + odds), odds / (1.0 + odds));
        // How fast mass moves inside as ln t grows.
        let slope = 2.0 * exp(-half_nu * log1p(odds)) * y.sqrt() / beta;
        // The series in the smaller of x and y is the one that converges fast.
        t *= if x < y {
            let reach = beta_series(half_nu, 0.5, x) / nu;
            exp(reach * log(slope * reach / outside))
        } else {
            let reach = beta_series(0.5, half_nu, y);
            exp(reach * log(inside / (slope * reach)))
        };
    }
    t
}

/// The incomplete beta integral up to x, divided by xᵃ (1 − x)ᵇ / a.
fn beta_series(a: f64, b: f64, x: f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0, 1.0, 0.0);
    while term > f64::EPSILON {
        term *= x * (a + b + k) / (a + 1.0 + k);
        sum += term;
        k += 1.0;
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROBABILITIES: [f64; 7] = [0.500_001, 0.6, 0.8, 0.94, 0.975, 0.999_95, 1f64.next_down()];

    /// Degrees of freedom, and the quantiles at `PROBABILITIES`, from mpmath at 50 digits.
    #[rustfmt::skip]
    const EXACT: &[(f64, [f64; 7])] = &[
        (1.0, [3.14159265e-6, 3.24919696e-1, 1.37638192, 5.24218358, 1.27062047e1, 6.36619767e3, 2.86708057e15]),
        (1.01, [3.13558075e-6, 3.24201702e-1, 1.36893241, 5.16373901, 1.24127385e1, 5.84874893e3, 2.01948661e15]),
        (1.3, [2.99937961e-6, 3.08183277e-1, 1.21625026, 3.73719504, 7.50052933, 9.00916252e2, 8.29777040e11]),
        (1.9, [2.84533631e-6, 2.90578345e-1, 1.07456544, 2.70696131, 4.52711808, 1.23220423e2, 1.67554236e8]),
        (2.0, [2.82842712e-6, 2.88675135e-1, 1.06066017, 2.62016187, 4.30265273, 9.99924998e1, 6.71088640e7]),
        (2.99, [2.72142191e-6, 2.76750554e-1, 9.78989754e-1, 2.15890505, 3.18847611, 2.82290635e1, 2.23284428e5]),
        (3.0, [2.72069905e-6, 2.76670662e-1, 9.78472312e-1, 2.15623919, 3.18244631, 2.80001300e1, 2.14952998e5]),
        (7.5, [2.59133997e-6, 2.62501899e-1, 8.92209347e-1, 1.75410955, 2.33303963, 7.46377145, 2.82694287e2]),
        (31.0, [2.52692122e-6, 2.55532168e-1, 8.53370296e-1, 1.59884114, 2.03951345, 4.46098914, 1.57998721e1]),
        (1e9, [2.50662828e-6, 2.53347103e-1, 8.41621234e-1, 1.55477360, 1.95996399, 3.89059190, 8.20953629]),
        (f64::INFINITY, [2.50662827e-6, 2.53347103e-1, 8.41621234e-1, 1.55477359, 1.95996398, 3.89059189, 8.20953615]),
    ];

    #[test]
    fn matches_exact_values() {
        for &(nu, row) in EXACT {
            let tolerance = if nu < APPROXIMATE_FROM { 1e-8 } else { 2e-5 };
            for (probability, exact) in PROBABILITIES.into_iter().zip(row) {
                let t = quantile(probability, nu);
                assert!((t / exact - 1.0).abs() < tolerance, "{t} at {probability} with {nu}");
            }
        }
    }

    #[test]
    fn brackets_the_tail_that_statrs_gives() {
        for nu in (0..200).map(|step| 1e3_f64.powf((f64::from(step) / 200.0).powi(2))) {
            let tail = |t: f64| statrs::function::beta::beta_reg(nu / 2.0, 0.5, nu / (nu + t * t));
            for step in 1..=120 {
                let probability = 1.0 - 0.5 * (-(f64::from(step) / 20.0).powi(2)).exp();
                let (t, outside) = (quantile(probability, nu), 2.0 * (1.0 - probability));
                let bracket = tail(t * (1.0 + 2e-5))..tail(t * (1.0 - 2e-5));
                assert!(bracket.contains(&outside), "{t} at {probability} with {nu}");
            }
        }
    }

    #[test]
    fn is_zero_at_the_median_and_positive_just_above() {
        for nu in [1.0, 1.5, 3.0, 30.0, 1e17, f64::MAX, f64::INFINITY] {
            assert_eq!(quantile(0.5, nu), 0.0);
            assert!((2e-16..4e-16).contains(&quantile(0.5_f64.next_up(), nu)), "{nu}");
        }
    }
}
