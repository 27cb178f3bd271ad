//! Integrands on which the automatic choice is easily misled: outputs that call for different methods, and
//! thin curved ridges.

use std::f64::consts::{PI, TAU};

use mcquad::{Integral, Run};
use rand::RngExt;

use crate::integrand::{Integrand, Space, step, with_method};
use crate::{Bounds, Problem, Trial, rng};

/// The fourth power of x + y on [0, 2]², beside the lower ones and a constant.
fn powers(name: &str, run: Run, bounds: Bounds) -> Problem {
    Problem::new(format!("choice/powers/{name}"), bounds, move |seed, method| {
        let f = |[x, y]: [f64; 2]| [0, 1, 2, 3, 4].map(|n| (x + y).powi(n));
        let integral = with_method(Integral::several(f, [(0.0, 2.0); 2]).unwrap(), method);
        Trial::new(run.clone().seed(seed).estimate(&integral).map(|all| all[4]), 3_968.0 / 30.0)
    })
}

/// One of two smooth outputs and a small cube, which plain points meet about `hits` times.
fn beside_a_rare_one(output: usize, n: u64, hits: f64) -> Problem {
    let name = format!("choice/family/beside-rare/hits={hits}/n={n}/output={output}");
    let bounds = if output < 2 { Bounds::usable() } else { Bounds::honest() };
    Problem::new(name, bounds.rivals_plain(), move |seed, method| {
        let (side, corner) = ((hits / n as f64).cbrt(), rng(seed).random_range(0.1..0.6));
        let f = |x: [f64; 3]| {
            let is_inside = x.iter().all(|x| (corner..corner + side).contains(x));
            [x[0] * x[1] + x[2], (x[0] + x[1] + x[2]).exp(), step(is_inside)]
        };
        let integral = with_method(Integral::several(f, [(0.0, 1.0); 3]).unwrap(), method);
        let exact = [0.75, 1f64.exp_m1().powi(3), side.powi(3)][output];
        Trial::new(Run::new(n).seed(seed).estimate(&integral).map(|all| all[output]), exact)
    })
}

/// The density of states of a square lattice at an `energy`, with this broadening.
fn lattice_states(energy: f64, width: f64) -> Integrand {
    // The inner integral is −Im 2π / √(z² − 4), and the trapezoidal rule is exact to rounding on the outer.
    const NODES: u32 = 8_192;
    let inner = |node: u32| {
        let real = energy + 2.0 * (TAU * f64::from(node) / f64::from(NODES)).cos();
        let (re, im) = (real * real - width * width - 4.0, 2.0 * real * width);
        TAU * ((re.hypot(im) - re) / 2.0).sqrt() / re.hypot(im)
    };
    let exact = (0..NODES).map(inner).sum::<f64>() * TAU / f64::from(NODES);
    Integrand::new(Space::Sides(vec![(-PI, PI); 2]), exact, move |k| {
        width / ((energy + 2.0 * k[0].cos() + 2.0 * k[1].cos()).powi(2) + width * width)
    })
}

pub fn problems() -> Vec<Problem> {
    let mut problems = vec![
        powers("n=64000", Run::new(64_000), Bounds::usable().rmse(1e-8)).quick(40),
        powers("rel_tol", Run::new(1_000_000).rel_tol(1e-8), Bounds::usable().rmse(1e-8)).quick(40),
    ];
    for (n, hits) in [(20_000, 100.0), (100_000, 100.0), (100_000, 1_000.0)] {
        problems.extend((0..3).map(|output| beside_a_rare_one(output, n, hits).quick(40)));
    }
    for n in [10_000, 100_000] {
        let (run, bounds) = (|| Run::new(n), || Bounds::usable().rivals_plain());
        let fixed = Problem::integral(format!("choice/states/n={n}"), run(), bounds(), |_| {
            lattice_states(1.0, 0.05)
        });
        let family =
            Problem::integral(format!("choice/family/states/n={n}"), run(), bounds(), |rng| {
                lattice_states(rng.random_range(-3.0..3.0), rng.random_range(0.04..0.15))
            });
        problems.extend([fixed, family].map(|problem| problem.quick(40)));
    }
    problems
}
