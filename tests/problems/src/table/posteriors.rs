//! Densities on infinite domains: correlated, far from the origin, in any units, and not normal.

use std::f64::consts::{PI, TAU};

use mcquad::Run;
use rand::RngExt;
use rand_pcg::Pcg64;
use statrs::function::gamma::ln_gamma;

use crate::integrand::{HALF_LINE, Integrand, Space, WHOLE_LINE, direction, log_uniform};
use crate::{Bounds, Problem};

const CORRELATION: f64 = 0.95;

/// The centre and scales of variables whose neighbours are correlated.
#[derive(Clone)]
struct Chain(Vec<[f64; 2]>);

impl Chain {
    /// Each centre is this many of its own scales from the origin.
    fn new(offsets: Vec<f64>, rng: &mut Pcg64) -> Self {
        let variable = |offset: f64| {
            let scale = log_uniform(rng, 0.01, 100.0);
            [offset * scale, scale]
        };
        Self(offsets.into_iter().map(variable).collect())
    }

    /// A normal density is zero in floats from 38 widths out, so the origin is up to 35 away.
    fn within_reach(rng: &mut Pcg64) -> Self {
        let (mut offsets, distance) =
            (direction(rng.random_range(2..=10), rng), rng.random_range(0.0..35.0));
        offsets[0] *= distance;
        for axis in 1..offsets.len() {
            offsets[axis] = CORRELATION * offsets[axis - 1] + fresh() * offsets[axis] * distance;
        }
        Self::new(offsets, rng)
    }

    fn anywhere(rng: &mut Pcg64) -> Self {
        Self::new(
            (0..rng.random_range(2..=10)).map(|_| rng.random_range(-50.0..50.0)).collect(),
            rng,
        )
    }

    /// The square of the Mahalanobis distance.
    fn square(&self, x: impl Iterator<Item = f64>) -> f64 {
        let (mut last, mut sum) = (None, 0.0);
        for (x, [centre, scale]) in x.zip(&self.0) {
            let own = (x - centre) / scale;
            sum += last.map_or(own, |last: f64| (own - CORRELATION * last) / fresh()).powi(2);
            last = Some(own);
        }
        sum
    }

    /// The root of the covariance's determinant.
    fn volume(&self) -> f64 {
        self.0.iter().map(|[_, scale]| scale * fresh()).product::<f64>() / fresh()
    }

    fn normal_mass(&self) -> f64 {
        self.volume() * TAU.sqrt().powi(self.0.len() as i32)
    }

    fn normal(self) -> Integrand {
        Integrand::new(Space::Sides(vec![WHOLE_LINE; self.0.len()]), self.normal_mass(), move |x| {
            (-self.square(x.iter().copied()) / 2.0).exp()
        })
    }

    fn student(self, freedom: f64) -> Integrand {
        let power = (freedom + self.0.len() as f64) / 2.0;
        let ln_mass = ln_gamma(freedom / 2.0) - ln_gamma(power)
            + (power - freedom / 2.0) * (freedom * PI).ln();
        Integrand::new(
            Space::Sides(vec![WHOLE_LINE; self.0.len()]),
            self.volume() * ln_mass.exp(),
            move |x| (1.0 + self.square(x.iter().copied()) / freedom).powf(-power),
        )
    }
}

/// The part of a variable's scale that its neighbour does not explain.
fn fresh() -> f64 {
    (1.0 - CORRELATION * CORRELATION).sqrt()
}

fn evidence(rng: &mut Pcg64) -> Integrand {
    let chain = Chain::anywhere(rng);
    let (sides, exact) = (vec![WHOLE_LINE; chain.0.len()], chain.normal_mass().ln() - 9_000.0);
    Integrand::new(Space::Logarithm(sides), exact, move |x| {
        -9_000.0 - chain.square(x.iter().copied()) / 2.0
    })
}

fn two_modes(rng: &mut Pcg64) -> Integrand {
    let centres = [rng.random_range(-12.0..12.0), rng.random_range(15.0..20.0)];
    Integrand::new(
        Space::Logarithm(vec![WHOLE_LINE; 4]),
        (PI * PI / 2.0).ln() - 9_000.0,
        move |x| {
            let [a, b] =
                centres.map(|centre| -2.0 * x.iter().map(|x| (x - centre).powi(2)).sum::<f64>());
            a.max(b) + (-(a - b).abs()).exp().ln_1p() - 9_000.0
        },
    )
}

/// The logarithms are such a chain, up to a dozen widths from 0.
fn log_normal(rng: &mut Pcg64) -> Integrand {
    let chain = Chain::within_reach(rng);
    let narrowed = |[centre, scale]: [f64; 2]| {
        let width = rng.random_range(0.2..1.0);
        [centre / scale * width / 3.0, width]
    };
    let chain = Chain(chain.0.into_iter().map(narrowed).collect());
    Integrand::new(Space::Sides(vec![HALF_LINE; chain.0.len()]), chain.normal_mass(), move |x| {
        (-chain.square(x.iter().map(|x| x.ln())) / 2.0).exp() / x.iter().product::<f64>()
    })
}

/// Each variable has a gamma density, whose scale is a power of the variable before it.
fn gammas(power: f64, rng: &mut Pcg64) -> Integrand {
    let variable = |_| [rng.random_range(1.0..6.0), log_uniform(rng, 0.01, 100.0)];
    let variables = Vec::from_iter((0..10).map(variable));
    let variables = variables[..rng.random_range(2..=10)].to_vec();
    let exact = variables.iter().map(|&[shape, _]| ln_gamma(shape)).sum::<f64>().exp();
    Integrand::new(Space::Sides(vec![HALF_LINE; variables.len()]), exact, move |x| {
        let (mut density, mut last) = (1.0, 1f64);
        for (x, [shape, own_scale]) in x.iter().zip(&variables) {
            let scale = own_scale * last.powf(power);
            density *= (x / scale).powf(shape - 1.0) * (-x / scale).exp() / scale;
            last = x / own_scale / shape;
        }
        density
    })
}

/// A product of one density, typed as a textbook has it, with these scales.
fn product(side: (f64, f64), mass: f64, scales: Vec<f64>, f: fn(f64) -> f64) -> Integrand {
    let exact = scales.iter().map(|scale| scale * mass).product();
    Integrand::new(Space::Sides(vec![side; scales.len()]), exact, move |x| {
        x.iter().zip(&scales).map(|(x, scale)| f(x / scale)).product()
    })
}

/// Up to six scales, within a hundredfold of one that may be anything in SI units.
fn scales(rng: &mut Pcg64) -> Vec<f64> {
    let unit = log_uniform(rng, 1e-30, 1e30);
    (0..rng.random_range(2..=6)).map(|_| unit * log_uniform(rng, 0.01, 100.0)).collect()
}

fn banana(rng: &mut Pcg64) -> Integrand {
    let (centre, narrowness) = (rng.random_range(0.0..1.5), log_uniform(rng, 5.0, 100.0));
    Integrand::new(Space::Sides(vec![WHOLE_LINE; 2]), PI / narrowness.sqrt(), move |x| {
        (-(centre - x[0]).powi(2) - narrowness * (x[1] - x[0] * x[0]).powi(2)).exp()
    })
}

pub fn problems() -> Vec<Problem> {
    type Draw = fn(&mut Pcg64) -> Integrand;
    let (normal, other) = ((50_000, 3e-3), (100_000, 1e-2));
    let rows: [(&str, (u64, f64), Draw); 13] = [
        ("normal", normal, |rng| Chain::within_reach(rng).normal()),
        ("normal-at-50", normal, |rng| Chain::new(vec![50.0; 2], rng).normal()),
        ("normal-at-50-in-one-unit", normal, |rng| {
            let scale = log_uniform(rng, 0.01, 100.0);
            Chain(vec![[50.0 * scale, scale]; rng.random_range(2..=10)]).normal()
        }),
        // An error of 3e-3 in a logarithm of −9,000.
        ("evidence", (normal.0, normal.1 / 9_000.0), evidence),
        ("two-modes", (normal.0, normal.1 / 9_000.0), two_modes),
        ("student", other, |rng| Chain::anywhere(rng).student(rng.random_range(3.0..10.0))),
        ("log-normal", other, log_normal),
        ("gammas", other, |rng| gammas(0.0, rng)),
        ("linked-gammas", other, |rng| gammas(0.9, rng)),
        ("logistic", normal, |rng| {
            product(WHOLE_LINE, 1.0, scales(rng), |x| (-x).exp() / (1.0 + (-x).exp()).powi(2))
        }),
        ("cauchy", normal, |rng| product(WHOLE_LINE, PI, scales(rng), |x| (1.0 + x * x).recip())),
        ("einstein", normal, |rng| {
            product(HALF_LINE, PI * PI / 3.0, scales(rng), |x| {
                x * x * x.exp() / (x.exp() - 1.0).powi(2)
            })
        }),
        ("factorial", normal, |rng| {
            product(HALF_LINE, ln_gamma(26.0).exp(), vec![log_uniform(rng, 1e-3, 1e3); 3], |x| {
                x.powi(25) * (-x).exp()
            })
        }),
    ];
    let rows = rows.map(|(name, target, draw)| {
        Problem::with_a_tenth(&format!("posteriors/{name}"), target, 16, draw)
    });
    let curved = [10_000, 100_000].map(|n| {
        let bounds = Bounds::honest().rivals_plain();
        Problem::integral(format!("posteriors/banana/n={n}"), Run::new(n), bounds, banana).quick(40)
    });
    rows.into_iter().flatten().chain(curved).collect()
}
