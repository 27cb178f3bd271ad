//! Integrands whose mass is hard to find, and is no normal peak.

use std::f64::consts::{PI, TAU};

use mcquad::Run;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::exact::normal_tail;
use crate::integrand::{HALF_LINE, Integrand, Space, WHOLE_LINE, step};
use crate::{Bounds, Problem};

const BOHR: f64 = 5.29e-11;

fn square(x: &[f64], centre: f64) -> f64 {
    x.iter().map(|x| (x - centre) * (x - centre)).sum()
}

fn radius(x: &[f64]) -> f64 {
    square(x, 0.0).sqrt()
}

fn bell(x: &[f64], centre: f64) -> f64 {
    (-square(x, centre) / 2.0).exp()
}

fn whole(axes: usize) -> Space {
    Space::Sides(vec![WHOLE_LINE; axes])
}

fn integrand(name: &str) -> Integrand {
    match name {
        "far-apart" => Integrand::new(whole(2), 2.0 * TAU, |x| bell(x, 0.0) + bell(x, 40.0)),
        "sixteen-modes" => Integrand::new(whole(4), (0.6 * TAU.sqrt()).powi(4), |x| {
            x.iter().map(|x| bell(&[x / 0.3], 10.0) + bell(&[x / 0.3], -10.0)).product()
        }),
        "nested" => Integrand::new(whole(4), 2.0 * TAU * TAU, |x| {
            bell(x, 0.0) + 1e8 * (-square(x, 0.0) / 2e-4).exp()
        }),
        "hydrogen" => {
            Integrand::new(whole(3), PI * BOHR.powi(3), |x| (-2.0 * radius(x) / BOHR).exp())
        }
        "helium" => Integrand::new(whole(6), 5.0 * PI * PI / 8.0, |x| {
            let apart = radius(&[x[0] - x[3], x[1] - x[4], x[2] - x[5]]);
            (-2.0 * (radius(&x[..3]) + radius(&x[3..]))).exp() / apart
        }),
        "entropy" => Integrand::new(whole(3), -1.5 * (1.0 + TAU.ln()), |x| {
            let density = bell(x, 0.0) / TAU.powf(1.5);
            density * density.ln()
        }),
        "ordered" => Integrand::new(Space::Sides(vec![HALF_LINE; 3]), 1.0 / 6.0, |x| {
            (-x.iter().sum::<f64>()).exp() * step(x.is_sorted())
        }),
        "huge-box" => {
            Integrand::new(Space::Sides(vec![(-1e3, 1e3); 3]), TAU.powf(1.5), |x| bell(x, 1.0))
        }
        "vast-box" => Integrand::new(Space::Sides(vec![(-1e18, 1e18); 2]), TAU, |x| bell(x, 3.0)),
        "spike-and-slab" => Integrand::new(whole(40), 2.0 * TAU.powi(20), |x| {
            bell(x, 0.0) + 1e80 * (-square(x, 0.0) / 2e-4).exp()
        }),
        "corner" => Integrand::new(Space::Cube(6), (0.005 * TAU.sqrt()).powi(6), |x| {
            (-square(x, 0.0) / 2e-4).exp()
        }),
        "outside-a-ball" => {
            let exact = ChiSquared::new(10.0).unwrap().sf(50.0);
            Integrand::new(Space::Normals(10), exact, |z| step(square(z, 0.0) > 50.0))
        }
        "common-and-rare" => {
            let exact = normal_tail(2.0) + 1e6 * normal_tail(5.5);
            Integrand::new(Space::Normals(10), exact, |z| step(z[0] > 2.0) + 1e6 * step(z[1] > 5.5))
        }
        "cosh" => Integrand::new(Space::Normals(4), 12.5f64.exp(), |z| {
            (2.5 * z.iter().sum::<f64>()).cosh()
        }),
        _ => unreachable!("{name}"),
    }
}

pub fn problems() -> Vec<Problem> {
    let names = [
        "far-apart",
        "sixteen-modes",
        "nested",
        "hydrogen",
        "helium",
        "entropy",
        "ordered",
        "huge-box",
        "vast-box",
        "spike-and-slab",
        "corner",
        "outside-a-ball",
        "common-and-rare",
        "cosh",
    ];
    let row = |name: &'static str| {
        let (run, bounds) = (Run::new(100_000), Bounds::usable().rmse(1e-2));
        Problem::integral(format!("shapes/{name}"), run, bounds, move |_| integrand(name)).quick(12)
    };
    names.map(row).into()
}
