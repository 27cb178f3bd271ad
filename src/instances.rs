//! Ready-made estimators, built from the public ones.

use crate::{Estimator, HitOrMiss, SampleMean};

/// π, as the area of a quarter circle of radius 2, by darts at the square around it.
///
/// ```
/// use mcquad::{Estimator, instances, rand};
///
/// let pi = instances::pi().estimate(1_000_000, &mut rand::rng())?;
/// assert!((pi.value() - std::f64::consts::PI).abs() < 0.02);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub fn pi() -> impl Estimator + Clone + Send + Sync + std::fmt::Debug {
    HitOrMiss::region(|[x, y]| x * x + y * y < 4.0, [(0.0, 2.0); 2])
        .expect("the square is a valid box")
}

/// ∫₀¹ x² dx = 1/3, by the sample mean.
///
/// ```
/// use mcquad::{Estimator, instances, rand};
///
/// let third = instances::x_squared().estimate(1_000_000, &mut rand::rng())?;
/// assert!((third.value() - 1.0 / 3.0).abs() < 0.003);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub fn x_squared() -> impl Estimator + Clone + Send + Sync + std::fmt::Debug {
    SampleMean::new(|x| x * x, 0.0, 1.0).expect("the unit interval is valid")
}
