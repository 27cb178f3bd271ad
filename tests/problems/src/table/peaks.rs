//! Normal peaks, where a map may learn one and lose another.

use std::f64::consts::{PI, TAU};

use mcquad::{Integral, Run};
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::exact::normal_mass;
use crate::integrand::{Integrand, Space, squared_distance, with_method};
use crate::{Bounds, Problem, Trial};

/// Each peak is a weight, a centre and a width.
fn mixture<const N: usize>(peaks: [(f64, Vec<f64>, f64); N]) -> Integrand {
    let axes = peaks[0].1.len();
    let mass = |(weight, centre, width): &(f64, Vec<f64>, f64)| {
        weight * centre.iter().map(|&centre| normal_mass(centre, *width)).product::<f64>()
    };
    let exact = peaks.iter().map(mass).sum();
    let terms = peaks.map(|(weight, centre, width)| {
        (weight / (TAU.sqrt() * width).powi(axes as i32), centre, -0.5 / (width * width))
    });
    Integrand::new(Space::Cube(axes), exact, move |x| {
        terms
            .iter()
            .map(|(height, centre, rate)| height * (rate * squared_distance(centre, x)).exp())
            .sum()
    })
}

fn on_diagonal(axes: usize, narrow: f64) -> Integrand {
    mixture([(0.5, vec![0.3; axes], 0.1), (0.5, vec![0.7; axes], narrow)])
}

/// The peaks lie towards opposite corners. They are at least as far apart as in the fixed
/// problems, so the wide one hides no more of the narrow one's flank.
fn draw(axes: usize, rng: &mut Pcg64) -> Integrand {
    let mut place = |_| {
        let (low, high) = (rng.random_range(0.2..0.3), rng.random_range(0.7..0.8));
        if rng.random() { (low, high) } else { (high, low) }
    };
    let (wide, narrow) = (0..axes).map(&mut place).unzip();
    let width = [0.015, 0.02, 0.03, 0.035, 0.04][axes - 2] * rng.random_range(1.0..1.5);
    let weight = rng.random_range(0.3..0.7);
    mixture([(1.0 - weight, wide, 0.1), (weight, narrow, width)])
}

const DIAGONAL: [f64; 3] = [0.23, 0.39, 0.74];

/// Three centres, each near its place on one of the cube's diagonals.
fn near_a_diagonal(axes: usize, rng: &mut Pcg64) -> [Vec<f64>; 3] {
    let flips = Vec::from_iter((0..axes).map(|_| rng.random::<bool>()));
    DIAGONAL.map(|place| {
        let side =
            |&flips: &bool| rng.random_range(-0.05..0.05) + if flips { 1.0 - place } else { place };
        flips.iter().map(side).collect()
    })
}

/// The sum of exp(−rate × distance), which is a mixture of normal peaks over their widths.
fn cusps(centres: [Vec<f64>; 3], rate: f64) -> Integrand {
    let axes = centres[0].len();
    let term = |step: i32| {
        let width = (f64::from(step) / 16.0).exp() / rate;
        let mass = |centre: &Vec<f64>| -> f64 {
            centre.iter().map(|&centre| TAU.sqrt() * width * normal_mass(centre, width)).product()
        };
        let density = (2.0 / PI).sqrt() * rate * width * (-(rate * width).powi(2) / 2.0).exp();
        density * centres.iter().map(mass).sum::<f64>() / 16.0
    };
    Integrand::new(Space::Cube(axes), (-200..64).map(term).sum(), move |x| {
        centres.iter().map(|centre| (-rate * squared_distance(centre, x).sqrt()).exp()).sum()
    })
}

fn several() -> Vec<Problem> {
    let (mut problems, target) = (Vec::new(), (1 << 18, 1e-3));
    for axes in [4, 10] {
        problems.extend(Problem::with_a_tenth(
            &format!("peaks/three/{axes}d"),
            target,
            8,
            move |_| mixture(DIAGONAL.map(|place| (1.0, vec![place; axes], 0.03))),
        ));
    }
    problems.extend(Problem::with_a_tenth("peaks/three/family", target, 16, |rng| {
        let centres = near_a_diagonal(rng.random_range(4..=10), rng);
        mixture(
            centres
                .map(|centre| (rng.random_range(0.2..1.0), centre, rng.random_range(0.02..0.04))),
        )
    }));
    problems.extend(Problem::with_a_tenth("peaks/unequal/family", target, 16, |rng| {
        draw(rng.random_range(2..=6), rng)
    }));
    for axes in [4, 8] {
        let target = (1_000_000, 3e-3);
        problems.extend(Problem::with_a_tenth(
            &format!("peaks/cusps/{axes}d"),
            target,
            4,
            move |_| cusps(DIAGONAL.map(|place| vec![place; axes]), 50.0),
        ));
    }
    problems.extend(Problem::with_a_tenth("peaks/cusps/family", (1_000_000, 3e-3), 4, |rng| {
        cusps(near_a_diagonal(rng.random_range(4..=8), rng), rng.random_range(40.0..80.0))
    }));
    problems
}

fn bump(x: &[f64], centre: f64) -> f64 {
    (-100.0 * squared_distance(x, &[centre; 4])).exp()
}

fn equal_widths(n: u64, height: f64, bounds: Bounds) -> Problem {
    let exact = (1.0 + height) * (PI.sqrt() / 10.0 * normal_mass(0.25, 0.005f64.sqrt())).powi(4);
    // Losing a peak would cost height / (1 + height).
    let bounds = bounds.calibrated().rmse(height / 10.0).rivals_plain();
    Problem::integral(
        format!("peaks/heights-1-and-{height}/n={n}"),
        Run::new(n),
        bounds,
        move |_| {
            Integrand::new(Space::Cube(4), exact, move |x| bump(x, 0.25) + height * bump(x, 0.75))
        },
    )
    .quick(50)
}

fn in_a_large_box() -> Problem {
    let sides = [(-2.0, 2.0), (0.0, 2.0), (0.0, 2.0), (0.0, 2.0)];
    Problem::new(
        "peaks/large-box",
        Bounds::usable().calibrated().rivals_plain(),
        move |seed, method| {
            let result = Integral::over(|x| bump(&x, 0.5), sides).and_then(|integral| {
                Run::new(10_000).seed(seed).estimate(&with_method(integral, method))
            });
            Trial::new(result, PI * PI / 1e4)
        },
    )
    .quick(300)
}

pub fn problems() -> Vec<Problem> {
    let (n, fixed) = (|| Run::new(100_000), Bounds::honest().rivals_plain());
    let until = || Run::new(4_000_000).rel_tol(0.01);
    let mut problems = vec![
        Problem::integral("peaks/6d", n(), fixed, |_| on_diagonal(6, 0.04)),
        // Plain points would not converge within this budget, so no run has to.
        Problem::integral("peaks/4d/rel_tol", until(), Bounds::honest(), |_| on_diagonal(4, 0.03))
            .quick(30),
        // About 20 plain points land on each peak, so a caveat is fair.
        equal_widths(20_000, 1.0, Bounds::honest()),
        equal_widths(200_000, 1.0, Bounds::usable()),
        equal_widths(200_000, 0.05, Bounds::usable()),
        in_a_large_box(),
    ];
    for axes in 2..=6 {
        let (name, draw) =
            (format!("peaks/family/{axes}d"), move |rng: &mut Pcg64| draw(axes, rng));
        problems.push(Problem::integral(&name, n(), fixed, draw).quick(50));
        if axes <= 4 {
            let bounds = if axes == 2 { Bounds::honest().converging() } else { Bounds::honest() };
            problems.push(Problem::integral(name + "/rel_tol", until(), bounds, draw).quick(20));
        }
    }
    problems.extend(several());
    problems
}

#[test]
fn the_true_values_are_right() {
    // Far from the sides, each cusp in four dimensions holds 12π² / rate⁴.
    super::assert_exact(cusps([(); 3].map(|()| vec![0.5; 4]), 100.0), 36e-8 * PI * PI);
    super::assert_exact(on_diagonal(6, 0.04), 9.95963948013134e-1);
    super::assert_exact(on_diagonal(4, 0.03), 9.97305665690303e-1);
}
