//! Integrable singularities at a corner and inside the range, whose errors are lopsided.

use std::f64::consts::PI;

use mcquad::Run;
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::exact::power_of_sum;
use crate::integrand::{Integrand, Space};
use crate::{Bounds, Problem};

const ZETA_3: f64 = 1.202_056_903_159_594_2;

fn zeta(_: &mut Pcg64) -> Integrand {
    Integrand::new(Space::Cube(3), ZETA_3, |x| 1.0 / (1.0 - x[0] * x[1] * x[2]))
}

/// A pole at any corner. A power of a third of the dimension is as strong as that of [`zeta`].
fn draw_corner(rng: &mut Pcg64) -> Integrand {
    let axes = rng.random_range(2..=4);
    let slopes: Vec<f64> = (0..axes).map(|_| rng.random_range(0.5..1.5)).collect();
    let corner: Vec<f64> = (0..axes).map(|_| rng.random_range(0..2).into()).collect();
    let power = axes as f64 / rng.random_range(3.0..5.0);
    Integrand::new(Space::Cube(axes), power_of_sum(0.0, &slopes, power), move |x| {
        let sum: f64 = (0..axes).map(|axis| slopes[axis] * (x[axis] - corner[axis]).abs()).sum();
        sum.powf(-power)
    })
}

fn interior(pole: f64, power: f64) -> Integrand {
    let exact = (pole.powf(1.0 - power) + (1.0 - pole).powf(1.0 - power)) / (1.0 - power);
    Integrand::new(Space::Line, exact, move |x| (x[0] - pole).abs().powf(-power))
}

fn draw_interior(rng: &mut Pcg64) -> Integrand {
    interior(rng.random_range(0.1..0.9), rng.random_range(0.2..0.5))
}

/// The logarithmic kernel between two Chebyshev polynomials, which has a pole on the diagonal.
fn kernel(degree: f64) -> Integrand {
    let factor = move |x: f64| (degree * x.acos()).cos() / (PI * (1.0 - x * x).sqrt());
    Integrand::new(Space::Sides(vec![(-1.0, 1.0); 2]), -0.5 / degree, move |x| {
        factor(x[0]) * factor(x[1]) * (x[0] - x[1]).abs().ln()
    })
}

pub fn problems() -> Vec<Problem> {
    // A caveat is a fair answer to a pole, and it keeps a run from converging.
    let (fixed, stopping) = (Bounds::honest().rivals_plain(), Bounds::honest());
    let until = || Run::new(1_000_000).rel_tol(0.01);
    let mut problems = vec![
        Problem::integral("singular/interior/rel_tol", until(), stopping, |_| interior(0.3, 0.5)),
        Problem::integral("singular/family/interior/rel_tol", until(), stopping, draw_interior),
        Problem::integral("singular/family/corner/rel_tol", until(), stopping, draw_corner),
    ];
    for n in [10_000, 100_000] {
        let (name, draw) = (format!("singular/family/kernel/n={n}"), |rng: &mut Pcg64| {
            kernel(rng.random_range(1..=3).into())
        });
        problems.push(Problem::integral(name, Run::new(n), Bounds::honest(), draw));
    }
    for n in [1_000, 2_000, 10_000] {
        let row = |name, bounds, draw: fn(&mut Pcg64) -> Integrand| {
            Problem::integral(format!("singular/{name}/n={n}"), Run::new(n), bounds, draw)
        };
        // It takes thousands of seeds to tell 1% of gross misses from 0.5%.
        problems.push(row("zeta", fixed, zeta).quick(20_000_000 / n));
        problems.push(row("family/corner", fixed, draw_corner).quick(200));
        // The squared error has no finite variance here, so no count of seeds can compare two RMSEs.
        problems.push(row("family/interior", Bounds::honest(), draw_interior).quick(200));
    }
    problems
}

#[test]
fn the_true_values_are_right() {
    super::assert_exact(interior(0.3, 0.5), 2.76876516807848);
}
