//! Integrands on the unit cube with known values: Genz's six families, singularities and regions.

use std::f64::consts::{PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use statrs::function::gamma::gamma;

use crate::exact::{irwin_hall, power_of_sum};
use crate::integrand::{Function, Integrand, Space, dot};

pub const DIMENSIONS: [usize; 5] = [2, 4, 8, 16, 40];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    Oscillatory,
    ProductPeak,
    CornerPeak,
    Gaussian,
    Continuous,
    Discontinuous,
    SingularCorner,
    SingularEdge,
    Ball,
    HalfSpace,
}

impl Family {
    pub const ALL: [Self; 10] = [
        Self::Oscillatory,
        Self::ProductPeak,
        Self::CornerPeak,
        Self::Gaussian,
        Self::Continuous,
        Self::Discontinuous,
        Self::SingularCorner,
        Self::SingularEdge,
        Self::Ball,
        Self::HalfSpace,
    ];

    pub(crate) fn is_singular(self) -> bool {
        matches!(self, Self::SingularCorner | Self::SingularEdge)
    }

    pub(crate) fn integrand(self, dimension: usize, seed: u64) -> Integrand {
        let (f, exact) = self.member(dimension, seed);
        Integrand { f, space: Space::Cube(dimension), exact }
    }

    /// A member with random parameters, and its integral. The c's of a family have a fixed sum.
    pub fn member(self, dimension: usize, seed: u64) -> (Function, f64) {
        let mut rng = Pcg64::seed_from_u64(seed);
        let difficulty = [9.0, 7.25, 1.85, 7.03, 20.4, 4.3, 1.0, 2.0, 1.0, 1.0][self as usize];
        let mut c: Vec<f64> = (0..dimension).map(|_| rng.random_range(0.05..1.0)).collect();
        let w: Vec<f64> = (0..dimension).map(|_| rng.random_range(0.1..0.9)).collect();
        let scale = difficulty / c.iter().sum::<f64>();
        c.iter_mut().for_each(|c| *c *= scale);
        let pairs: Vec<(f64, f64)> = c.iter().copied().zip(w.iter().copied()).collect();
        let product = |side: &dyn Fn(usize, f64, f64) -> f64| -> f64 {
            (0..dimension).map(|axis| side(axis, c[axis], w[axis])).product()
        };
        match self {
            Self::Oscillatory => {
                let phase = TAU * w[0];
                let exact = (phase + difficulty / 2.0).cos()
                    * product(&|_, c, _| 2.0 * (c / 2.0).sin() / c);
                (Box::new(move |x| (phase + dot(&c, x)).cos()), exact)
            }
            Self::ProductPeak => {
                let exact = product(&|_, c, w| ((c * (1.0 - w)).atan() + (c * w).atan()) / c);
                let side = |(x, (c, w)): (&f64, &(f64, f64))| 1.0 + (c * (x - w)).powi(2);
                (Box::new(move |x| 1.0 / x.iter().zip(&pairs).map(side).product::<f64>()), exact)
            }
            Self::CornerPeak => {
                let (power, exact) =
                    (dimension as i32 + 1, power_of_sum(1.0, &c, dimension as f64 + 1.0));
                (Box::new(move |x| (1.0 + dot(&c, x)).powi(-power)), exact)
            }
            Self::Gaussian => {
                let exact = product(&|_, c, w| {
                    PI.sqrt() / (2.0 * c) * (libm::erf(c * (1.0 - w)) + libm::erf(c * w))
                });
                let side = |(x, (c, w)): (&f64, &(f64, f64))| -(c * (x - w)).powi(2);
                (Box::new(move |x| x.iter().zip(&pairs).map(side).sum::<f64>().exp()), exact)
            }
            Self::Continuous => {
                let exact =
                    product(&|_, c, w| -((-c * w).exp_m1() + (-c * (1.0 - w)).exp_m1()) / c);
                let side = |(x, (c, w)): (&f64, &(f64, f64))| -c * (x - w).abs();
                (Box::new(move |x| x.iter().zip(&pairs).map(side).sum::<f64>().exp()), exact)
            }
            Self::Discontinuous => {
                let exact =
                    product(&|axis, c, w| (c * if axis < 2 { w } else { 1.0 }).exp_m1() / c);
                (
                    Box::new(
                        move |x| {
                            if x[0] < w[0] && x[1] < w[1] { dot(&c, x).exp() } else { 0.0 }
                        },
                    ),
                    exact,
                )
            }
            Self::SingularCorner => {
                let power = (dimension as f64 / 2.0).min(4.0) * (0.6 + w[0] / 2.0);
                let exact = power_of_sum(0.0, &c, power);
                (Box::new(move |x| dot(&c, x).powf(-power)), exact)
            }
            Self::SingularEdge => {
                let power = 0.25 + w[0] / 3.0;
                let exact = product(&|axis, c, _| {
                    if axis == 0 { 1.0 / (1.0 - power) } else { c.exp_m1() / c }
                });
                (Box::new(move |x| (dot(&c[1..], &x[1..]) - power * x[0].ln()).exp()), exact)
            }
            Self::Ball => {
                // In more axes than eight, no sampler would find the ball.
                let (axes, radius) = (dimension.min(8), 0.45);
                let centre: Vec<f64> = w[..axes].iter().map(|w| 0.45 + w / 10.0).collect();
                let exact = (PI.sqrt() * radius).powi(axes as i32) / gamma(axes as f64 / 2.0 + 1.0);
                let distance = move |x: &[f64]| {
                    centre.iter().zip(x).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()
                };
                (Box::new(move |x| f64::from(u8::from(distance(x) < radius * radius))), exact)
            }
            Self::HalfSpace => {
                let t = dimension as f64 / 2.0 + (w[0] - 0.5) * (dimension as f64).sqrt();
                (
                    Box::new(move |x| f64::from(u8::from(x.iter().sum::<f64>() < t))),
                    irwin_hall(dimension, t),
                )
            }
        }
    }
}
