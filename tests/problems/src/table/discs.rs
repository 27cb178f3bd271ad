//! A large disc and a small one in the unit square.

use std::f64::consts::PI;

use mcquad::{Method, Run};
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::integrand::{Integrand, Space, squared_distance, step};
use crate::{Bounds, Problem};

/// Each is a centre and a radius. They must not cross each other or a side.
fn discs(discs: [([f64; 2], f64); 2]) -> Integrand {
    let exact = discs.iter().map(|(_, radius)| PI * radius * radius).sum();
    Integrand::new(Space::Cube(2), exact, move |x| {
        step(discs.iter().any(|(centre, radius)| squared_distance(centre, x) < radius * radius))
    })
}

/// 10,000 plain points hit the small disc 7 times or more on average.
fn draw(rng: &mut Pcg64) -> Integrand {
    loop {
        let [large, small] = [(); 2].map(|()| [(); 2].map(|()| rng.random_range(0.1..0.9)));
        if squared_distance(&large, &small) > 0.01 {
            let radii = [rng.random_range(0.03..0.06), rng.random_range(0.015..0.025)];
            return discs([(large, radii[0]), (small, radii[1])]);
        }
    }
}

/// A search is likely to meet just one of these.
fn small(rng: &mut Pcg64) -> Integrand {
    let [first, second] =
        [0.1, 0.55].map(|left| [left + rng.random_range(0.0..0.35), rng.random_range(0.1..0.9)]);
    discs([(first, rng.random_range(0.005..0.03)), (second, rng.random_range(0.005..0.015))])
}

pub fn problems() -> Vec<Problem> {
    let (fixed, stopping) = (Bounds::honest().rivals_plain(), Bounds::honest().converging());
    let by_peaks = [5_000, 8_000, 12_000, 20_000].map(|n| {
        let name = format!("discs/family/small/n={n}");
        Problem::integral(name, Run::new(n), Bounds::honest(), small).by(Method::Peaks).quick(400)
    });
    let by_default = [
        Problem::integral("discs/unequal", Run::new(10_000), fixed, |_| {
            discs([([0.25; 2], 0.03), ([0.75; 2], 0.01)])
        })
        .quick(400),
        Problem::integral("discs/family/unequal", Run::new(10_000), fixed, draw).quick(400),
        Problem::integral(
            "discs/family/unequal/rel_tol",
            Run::new(4_000_000).rel_tol(0.05),
            stopping,
            draw,
        ),
    ];
    by_default.into_iter().chain(by_peaks).collect()
}
