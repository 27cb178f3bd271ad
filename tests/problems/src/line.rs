//! One-dimensional integrands with known values, for every method to run against.

use std::f64::consts::{E, PI};

use mcquad::{Error, Estimate, HitOrMiss, Integral, Method, Run, SampleMean};

use crate::integrand::{step, with_method};

const INF: f64 = f64::INFINITY;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Smooth,
    Kinked,
    Stepped,
    Peaked,
    Oscillating,
    InfiniteRange,
    /// Unbounded, or with a heavy tail. A caveat is a fair answer here at any budget.
    Singular,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub name: &'static str,
    pub kind: Kind,
    pub f: fn(f64) -> f64,
    pub bounds: (f64, f64),
    pub exact: f64,
    /// A box for darts, where there is one.
    pub heights: Option<(f64, f64)>,
}

/// The estimators that take a function on a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Integrate,
    SampleMean,
    HitOrMiss,
}

impl Case {
    pub fn estimate(&self, way: Way, run: &Run, method: Option<Method>) -> Result<Estimate, Error> {
        let (f, (a, b)) = (self.f, self.bounds);
        match way {
            Way::Integrate => run.estimate(&with_method(Integral::new(f, a, b)?, method)),
            Way::SampleMean => run.estimate(&SampleMean::new(f, a, b)?),
            Way::HitOrMiss => {
                let (low, high) = self.heights.expect("darts need a box");
                run.estimate(&HitOrMiss::new(f, a, b, low, high)?)
            }
        }
    }
}

/// Every case, with each estimator that can run it.
pub fn pairings() -> impl Iterator<Item = (Way, Case)> {
    [Way::Integrate, Way::SampleMean, Way::HitOrMiss]
        .into_iter()
        .flat_map(|way| cases().into_iter().map(move |case| (way, case)))
        .filter(|(way, case)| *way != Way::HitOrMiss || case.heights.is_some())
}

#[rustfmt::skip]
fn cases() -> Vec<Case> {
    use Kind::*;
    let case = |name, kind, f, bounds, exact, heights| Case { name, kind, f, bounds, exact, heights };
    let (unit, zero_to_one) = ((0.0, 1.0), Some((0.0, 1.0)));
    vec![
        case("x^2", Smooth, |x| x * x, unit, 1.0 / 3.0, zero_to_one),
        case("exp x", Smooth, f64::exp, (-1.0, 2.0), E * E - 1.0 / E, Some((0.3, 7.5))),
        case("1/(1+x^2)", Smooth, |x| 1.0 / (1.0 + x * x), unit, PI / 4.0, Some((0.5, 1.0))),
        case("x^3-2x", Smooth, |x| x * x * x - 2.0 * x, (-1.0, 2.0), 0.75, Some((-1.2, 4.0))),
        case("sqrt(1-x^2)", Smooth, |x| (1.0 - x * x).sqrt(), unit, PI / 4.0, zero_to_one),
        case("|x-0.3|", Kinked, |x| (x - 0.3).abs(), unit, 0.29, zero_to_one),
        case("max(x-0.5,0)", Kinked, |x| (x - 0.5).max(0.0), unit, 0.125, Some((0.0, 0.5))),
        case("sqrt|x-0.25|", Kinked, |x| (x - 0.25).abs().sqrt(), unit, (0.125 + 0.75f64.powf(1.5)) / 1.5, zero_to_one),
        case("x<0.50001", Stepped, |x| step(x < 0.50001), unit, 0.50001, zero_to_one),
        case("x<0.137", Stepped, |x| step(x < 0.137), unit, 0.137, zero_to_one),
        case("floor 5x", Stepped, |x| (5.0 * x).floor(), unit, 2.0, Some((0.0, 4.0))),
        case("gauss 0.01", Peaked, |x| (-((x - 0.4) / 0.01).powi(2)).exp(), unit, 0.01 * PI.sqrt(), zero_to_one),
        case("lorentz 0.003", Peaked, |x| 1.0 / (1.0 + ((x - 0.7) / 0.003).powi(2)), unit,
            0.003 * (100f64.atan() + (0.7f64 / 0.003).atan()), zero_to_one),
        case("x^50", Peaked, |x| x.powi(50), unit, 1.0 / 51.0, zero_to_one),
        case("cos 200x", Oscillating, |x| (200.0 * x).cos(), unit, 200f64.sin() / 200.0, Some((-1.0, 1.0))),
        case("sin^2 4096 pi x", Oscillating, |x| (4096.0 * PI * x).sin().powi(2), unit, 0.5, zero_to_one),
        case("exp(-x^2)", InfiniteRange, |x| (-x * x).exp(), (-INF, INF), PI.sqrt(), None),
        case("x exp(-x)", InfiniteRange, |x| x * (-x).exp(), (0.0, INF), 1.0, None),
        case("cauchy", InfiniteRange, |x| 1.0 / (1.0 + x * x), (-INF, 1.0), 0.75 * PI, None),
        case("planck", InfiniteRange, |x| x.powi(3) / (x.exp() - 1.0), (0.0, INF), PI.powi(4) / 15.0, None),
        case("ln x", Singular, f64::ln, unit, -1.0, None),
        case("x^-1/2", Singular, |x| 1.0 / x.sqrt(), unit, 2.0, None),
        case("(1-x)^-1/2", Singular, |x| 1.0 / (1.0 - x).sqrt(), unit, 2.0, None),
        case("(1-x)^-3/4", Singular, |x| 1.0 / ((1.0 - x).sqrt() * (1.0 - x).sqrt().sqrt()), unit, 4.0, None),
        case("x^-0.9", Singular, |x| x.powf(-0.9), unit, 10.0, None),
        case("|x-0.3|^-1/2", Singular, |x| 1.0 / (x - 0.3).abs().sqrt(), unit, 2.0 * (0.3f64.sqrt() + 0.7f64.sqrt()), None),
        case("ln|x-0.3|", Singular, |x| (x - 0.3).abs().ln(), unit, 0.3 * 0.3f64.ln() + 0.7 * 0.7f64.ln() - 1.0, None),
        case("x^-3/2 tail", Singular, |x| 1.0 / (x * x.sqrt()), (1.0, INF), 2.0, None),
    ]
}
