//! An integrand with its domain and its true value.

use mcquad::{Error, Estimate, Integral, Method, Normals, Run};
use rand::RngExt;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

pub type Function = Box<dyn Fn(&[f64]) -> f64 + Send + Sync>;

pub enum Space {
    /// From 0 to 1, through the one-dimensional call.
    Line,
    Cube(usize),
    Normals(usize),
    Sides(Vec<(f64, f64)>),
    /// The same, for a function and a true value that are logarithms.
    Logarithm(Vec<(f64, f64)>),
}

pub struct Integrand {
    pub f: Function,
    pub space: Space,
    pub exact: f64,
}

/// Applies the method, if one is named.
pub fn with_method<F, D: mcquad::Domain>(
    integral: Integral<F, D>,
    method: Option<Method>,
) -> Integral<F, D> {
    method.into_iter().fold(integral, Integral::method)
}

impl Integrand {
    pub fn new(
        space: Space,
        exact: f64,
        f: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self { f: Box::new(f), space, exact }
    }

    pub fn estimate(&self, run: &Run, method: Option<Method>) -> Result<Estimate, Error> {
        let f = &self.f;
        match self.space {
            Space::Line => {
                run.estimate(&with_method(Integral::new(|x| f(&[x]), 0.0, 1.0)?, method))
            }
            Space::Cube(axes) => {
                run.estimate(&with_method(Integral::over(f, vec![(0.0, 1.0); axes])?, method))
            }
            Space::Sides(ref sides) => {
                run.estimate(&with_method(Integral::over(f, sides)?, method))
            }
            Space::Logarithm(ref sides) => {
                run.estimate(&with_method(Integral::ln(f, sides)?, method))
            }
            Space::Normals(axes) => {
                run.estimate(&with_method(Integral::over(f, Normals(axes))?, method))
            }
        }
    }
}

pub const WHOLE_LINE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
pub const HALF_LINE: (f64, f64) = (0.0, f64::INFINITY);

/// A number whose logarithm is uniform.
pub fn log_uniform(rng: &mut Pcg64, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}

/// A random unit vector.
pub fn direction(axes: usize, rng: &mut Pcg64) -> Vec<f64> {
    let vector: Vec<f64> = (0..axes).map(|_| rng.sample(StandardNormal)).collect();
    let length = dot(&vector, &vector).sqrt();
    vector.iter().map(|part| part / length).collect()
}

pub fn step(holds: bool) -> f64 {
    f64::from(u8::from(holds))
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
