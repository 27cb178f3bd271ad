//! A function of one variable as a user would type it, with its bounds and its true value.

use mcquad::{Error, Estimate, Integral, Method, Run};

use crate::integrand::with_method;

enum Function {
    Double(Box<dyn Fn(f64) -> f64>),
    Single(Box<dyn Fn(f32) -> f32>),
}

pub struct Formula {
    f: Function,
    bounds: (f64, f64),
    pub exact: f64,
}

impl Formula {
    pub fn new(bounds: (f64, f64), exact: f64, f: impl Fn(f64) -> f64 + 'static) -> Self {
        Self { f: Function::Double(Box::new(f)), bounds, exact }
    }

    pub fn single(bounds: (f64, f64), exact: f64, f: impl Fn(f32) -> f32 + 'static) -> Self {
        Self { f: Function::Single(Box::new(f)), bounds, exact }
    }

    pub fn estimate(&self, run: &Run, method: Option<Method>) -> Result<Estimate, Error> {
        let (a, b) = self.bounds;
        match &self.f {
            Function::Double(f) => run.estimate(&with_method(Integral::new(f, a, b)?, method)),
            Function::Single(f) => {
                run.estimate(&with_method(Integral::new_f32(f, a as f32, b as f32)?, method))
            }
        }
    }
}
