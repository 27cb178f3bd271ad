//! Logarithms whose modes are many, far away or curved, so that a search may stop before it has them.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use mcquad::Run;
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::integrand::{Integrand, Space, WHOLE_LINE, log_uniform};
use crate::{Bounds, Problem};

const PRIOR: f64 = 20.0;

fn ln_normal(x: f64, mean: f64, variance: f64) -> f64 {
    -((x - mean).powi(2) / variance + (TAU * variance).ln()) / 2.0
}

fn ln_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(f64::MIN, f64::max);
    top + terms.map(|term| (term - top).exp()).sum::<f64>().ln()
}

/// The means of unit normal components of equal weight, given ten data around each centre. The
/// centres are so far apart that each order of the means is one normal mode.
fn label_switching(centres: Vec<f64>) -> Integrand {
    let offsets = || (0..10).map(|i| 0.3 * (f64::from(i) - 4.5));
    let data = Vec::from_iter(centres.iter().flat_map(|c| offsets().map(move |offset| c + offset)));
    let ln_weight = -(centres.len() as f64).ln();
    let scatter = offsets().map(|offset| ln_normal(offset, 0.0, 1.0) + ln_weight).sum::<f64>();
    let of_cluster = |(&centre, rank): (&f64, u8)| {
        let ln_mean = ln_normal(centre, 0.0, PRIOR * PRIOR + 0.1) + (TAU / 10.0).ln() / 2.0;
        scatter + ln_mean + f64::from(rank).ln()
    };
    let exact = centres.iter().zip(1..).map(of_cluster).sum();
    Integrand::new(Space::Logarithm(vec![(-50.0, 50.0); centres.len()]), exact, move |means| {
        let ln_datum = |&y: &f64| ln_sum(means.iter().map(|&m| ln_normal(y, m, 1.0))) + ln_weight;
        let ln_prior = means.iter().map(|&mean| ln_normal(mean, 0.0, PRIOR * PRIOR));
        data.iter().map(ln_datum).chain(ln_prior).sum()
    })
}

fn switching_family(rng: &mut Pcg64) -> Integrand {
    let mut centre = rng.random_range(-30.0..-15.0);
    let next = |_| {
        centre += rng.random_range(10.0..16.0);
        centre
    };
    let centres = Vec::from_iter((0..3).map(next));
    label_switching(centres[..rng.random_range(2..=3)].to_vec())
}

fn eggbox(axes: usize) -> Integrand {
    fn at(angles: impl Iterator<Item = f64>) -> f64 {
        (2.0 + angles.map(f64::cos).product::<f64>()).powi(5)
    }
    // The midpoint rule is exact to rounding on a periodic function.
    static EXACT: LazyLock<[f64; 2]> = LazyLock::new(|| {
        [2, 3].map(|axes| {
            let angle =
                |index: u32, axis: u32| (f64::from(index >> (7 * axis) & 127) + 0.5) * PI / 128.0;
            let logs =
                (0..1 << (7 * axes)).map(|index| at((0..axes).map(|axis| angle(index, axis))));
            ln_sum(logs) - f64::from(axes) * 128f64.ln()
        })
    });
    Integrand::new(Space::Logarithm(vec![(0.0, 1.0); axes]), EXACT[axes - 2], |u| {
        at(u.iter().map(|u| 5.0 * PI * u))
    })
}

/// A normal mode in each orthant of three or four dimensions.
fn mirrored(rng: &mut Pcg64) -> Integrand {
    let centre = Vec::from_iter((0..rng.random_range(3..=4)).map(|_| rng.random_range(3.0..30.0)));
    let (axes, variance) = (centre.len(), log_uniform(rng, 0.01, 0.2));
    Integrand::new(Space::Logarithm(vec![WHOLE_LINE; axes]), axes as f64 * 2f64.ln(), move |x| {
        x.iter().zip(&centre).map(|(x, &centre)| ln_normal(x.abs(), centre, variance)).sum()
    })
}

fn laplace(centre: Vec<f64>) -> Integrand {
    let exact = centre.len() as f64 * 2f64.ln();
    Integrand::new(Space::Logarithm(vec![WHOLE_LINE; centre.len()]), exact, move |x| {
        -x.iter().zip(&centre).map(|(x, centre)| (x - centre).abs()).sum::<f64>()
    })
}

fn laplace_family(rng: &mut Pcg64) -> Integrand {
    let distance = log_uniform(rng, 1e2, 1e6);
    let axes = rng.random_range(3..=10);
    laplace((0..axes).map(|_| distance * rng.random_range(-1.0..1.0)).collect())
}

fn rosenbrock(axes: usize) -> Integrand {
    fn link(x: f64, next: f64) -> f64 {
        -100.0 * (next - x * x).powi(2) - (1.0 - x).powi(2)
    }
    // Each variable is tied to the next alone, so the midpoint rule can take them one at a time.
    static EXACT: LazyLock<Vec<f64>> = LazyLock::new(|| {
        let xs = Vec::from_iter((0..1_000).map(|at| (f64::from(at) + 0.5) / 100.0 - 5.0));
        let mut rest = vec![1.0; xs.len()];
        let one_more_axis = |_| {
            let ln_mass = (rest.iter().sum::<f64>() / 100.0).ln();
            let beyond =
                |x: f64| xs.iter().zip(&rest).map(|(&y, own)| link(x, y).exp() * own).sum::<f64>();
            rest = xs.iter().map(|&x| beyond(x) / 100.0).collect();
            ln_mass
        };
        (0..10).map(one_more_axis).collect()
    });
    Integrand::new(Space::Logarithm(vec![(-5.0, 5.0); axes]), EXACT[axes - 1], |x| {
        x.windows(2).map(|pair| link(pair[0], pair[1])).sum()
    })
}

/// Rubin's (1981) data in the centred model: eight effects, their mean, and the logarithm of their
/// scale τ. It is NaN where τ² underflows.
fn eight_schools() -> Integrand {
    const EFFECTS: [f64; 8] = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    const ERRORS: [f64; 8] = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
    fn ln_prior(mean: f64, ln_tau: f64) -> f64 {
        let half_cauchy = 2.0 / (PI * 5.0 * (1.0 + (ln_tau.exp() / 5.0).powi(2)));
        ln_normal(mean, 0.0, 25.0) + half_cauchy.ln() + ln_tau
    }
    // The effects integrate out exactly, which leaves two variables for the trapezium rule.
    static EXACT: LazyLock<f64> = LazyLock::new(|| {
        let grid = (-80..80).flat_map(|i| (-160..60).map(move |j| [i, j].map(f64::from)));
        let term = |[i, j]: [f64; 2]| {
            let (mean, ln_tau) = (i / 2.0, j / 5.0);
            let school = |(y, s): (f64, f64)| ln_normal(y, mean, s * s + (2.0 * ln_tau).exp());
            ln_prior(mean, ln_tau) + EFFECTS.into_iter().zip(ERRORS).map(school).sum::<f64>()
        };
        ln_sum(grid.map(term)) - 10f64.ln()
    });
    Integrand::new(Space::Logarithm(vec![WHOLE_LINE; 10]), *EXACT, |x| {
        let (mean, ln_tau) = (x[8], x[9]);
        let school = |j: usize| {
            ln_normal(x[j], mean, ln_tau.exp().powi(2))
                + ln_normal(EFFECTS[j], x[j], ERRORS[j].powi(2))
        };
        ln_prior(mean, ln_tau) + (0..8).map(school).sum::<f64>()
    })
}

/// A normal peak whose logarithm is below −10⁸ at most points of its box.
fn needle(rng: &mut Pcg64) -> Integrand {
    let width = log_uniform(rng, 1e-6, 1e-4);
    let centre = Vec::from_iter((0..rng.random_range(2..=12)).map(|_| rng.random_range(-5.0..5.0)));
    Integrand::new(Space::Logarithm(vec![(-10.0, 10.0); centre.len()]), -7.0, move |x| {
        x.iter().zip(&centre).map(|(&x, &c)| ln_normal(x, c, width * width)).sum::<f64>() - 7.0
    })
}

pub fn problems() -> Vec<Problem> {
    type Draw = fn(&mut Pcg64) -> Integrand;
    // Each has its budgets, the first at which it must be usable, and the seeds of the quick cut.
    let rows: [(&str, Draw, &[u64], u64, u64); 13] = [
        ("two-labels", |_| label_switching(vec![-6.0, 6.0]), &[1_000, 10_000], 10_000, 200),
        (
            "three-labels",
            |_| label_switching(vec![-12.0, 0.0, 12.0]),
            &[1_000, 3_000, 10_000],
            10_000,
            200,
        ),
        ("labels/family", switching_family, &[1_000, 10_000, 50_000], 10_000, 60),
        ("mirrored", mirrored, &[2_000, 5_000, 50_000], 50_000, 60),
        ("eggbox/2d", |_| eggbox(2), &[300, 1_000, 2_000, 10_000], u64::MAX, 100),
        ("eggbox/3d", |_| eggbox(3), &[300, 1_000, 2_000, 10_000], u64::MAX, 100),
        ("far-cusp", |_| laplace(vec![1e4; 8]), &[3_000, 30_000], 30_000, 100),
        ("far-cusp/family", laplace_family, &[500, 3_000, 30_000], u64::MAX, 100),
        ("rosenbrock/4d", |_| rosenbrock(4), &[10_000, 100_000], u64::MAX, 40),
        ("rosenbrock/7d", |_| rosenbrock(7), &[10_000, 100_000], u64::MAX, 40),
        ("rosenbrock/10d", |_| rosenbrock(10), &[10_000, 100_000], u64::MAX, 40),
        ("eight-schools", |_| eight_schools(), &[10_000, 100_000], u64::MAX, 40),
        ("needle", needle, &[100, 300, 1_000, 10_000], 10_000, 100),
    ];
    let problems = rows.into_iter().flat_map(|(name, draw, budgets, first_usable, seeds)| {
        budgets.iter().map(move |&n| {
            let bounds = if n < first_usable { Bounds::honest() } else { Bounds::usable() };
            Problem::integral(format!("modes/{name}/n={n}"), Run::new(n), bounds, draw).quick(seeds)
        })
    });
    problems.collect()
}

#[test]
fn the_true_values_are_right() {
    for (integrand, expected) in [
        (label_switching(vec![-6.0, 6.0]), -47.357_84),
        (label_switching(vec![-12.0, 0.0, 12.0]), -82.673_62),
        (eggbox(2), 235.855_94),
        (rosenbrock(10), -20.082_50),
    ] {
        assert!((integrand.exact - expected).abs() < 1e-5, "{}", integrand.exact);
    }
}
