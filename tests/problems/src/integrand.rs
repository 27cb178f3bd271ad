//! An integrand with its domain and its true value.

use mcquad::{Error, Estimate, Integral, Method, Normals, Run};

pub type Function = Box<dyn Fn(&[f64]) -> f64 + Send + Sync>;

pub enum Space {
    /// From 0 to 1, through the one-dimensional call.
    Line,
    Cube(usize),
    Normals(usize),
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
            Space::Normals(axes) => {
                run.estimate(&with_method(Integral::over(f, Normals(axes))?, method))
            }
        }
    }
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
