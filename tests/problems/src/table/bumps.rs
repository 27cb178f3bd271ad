//! Small features on a smooth background, whose values are not the integrand's largest.

use std::f64::consts::{E, PI};

use mcquad::Run;
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::integrand::{Integrand, Space, squared_distance, step};
use crate::{Bounds, Problem};

fn centre(axes: usize, rng: &mut Pcg64) -> Vec<f64> {
    (0..axes).map(|_| rng.random_range(0.3..0.6)).collect()
}

fn disc(rng: &mut Pcg64) -> Integrand {
    let (centre, square) = (centre(2, rng), rng.random_range(4e-4..8e-4));
    Integrand::new(Space::Cube(2), 1.0 + PI * square, move |x| {
        x[0] + x[1] + step(squared_distance(x, &centre) < square)
    })
}

fn ball(rng: &mut Pcg64) -> Integrand {
    let (centre, radius): (_, f64) = (centre(3, rng), rng.random_range(0.065..0.08));
    let exact = (E - 1.0).powi(3) + 40.0 / 3.0 * PI * radius.powi(3);
    Integrand::new(Space::Cube(3), exact, move |x| {
        x.iter().sum::<f64>().exp() + 10.0 * step(squared_distance(x, &centre) < radius * radius)
    })
}

pub fn problems() -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, draw) in [("disc", disc as fn(&mut Pcg64) -> Integrand), ("ball", ball)] {
        for n in [10_000, 100_000] {
            let (name, bounds) =
                (format!("bumps/family/{name}/n={n}"), Bounds::usable().rivals_plain());
            problems.push(Problem::integral(name, Run::new(n), bounds, draw).quick(4_000_000 / n));
        }
        let (name, run) =
            (format!("bumps/family/{name}/rel_tol"), Run::new(1_000_000).rel_tol(1e-3));
        problems.push(Problem::integral(name, run, Bounds::usable().converging(), draw).quick(200));
    }
    problems
}
