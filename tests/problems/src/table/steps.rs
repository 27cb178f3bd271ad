//! Jumps that evenly spaced points may straddle in the same way in every replicate.

use mcquad::{Method, Run};

use crate::integrand::{Integrand, Space, step};
use crate::{Bounds, Problem, Trial};

/// A caveat is fair if fewer than 100 plain points would land on the feature.
fn bounds(n: u64, share: f64) -> Bounds {
    if n as f64 * share < 100.0 { Bounds::honest() } else { Bounds::usable() }.calibrated()
}

fn edges() -> impl Iterator<Item = Problem> {
    (0..20).flat_map(|place| {
        let (n, edge) = (16_000, 0.25 + f64::from(place) / 20.0 / 1_024.0);
        let below = move |space| Integrand::new(space, edge, move |x| step(x[0] < edge));
        let name = |space| format!("steps/edge/{space}/{edge:.5}");
        let line = Problem::integral(name("line"), Run::new(n), bounds(n, edge), move |_| {
            below(Space::Line)
        });
        let square = Problem::new(name("square"), bounds(n, edge), move |seed, method| {
            let (run, method) = (Run::new(n).seed(seed), method.or(Some(Method::Sobol)));
            Trial::new(below(Space::Cube(2)).estimate(&run, method), edge)
        });
        [line.quick(200), square.quick(200)]
    })
}

fn windows() -> impl Iterator<Item = Problem> {
    [(300, 0.5), (1_000, 0.43), (10_000, 0.5), (10_000, 0.43)].into_iter().flat_map(
        |(n, centre)| {
            (0..40).map(|power| 0.01 * 1.11f64.powi(power)).map(move |width| {
                let name = format!("steps/window/{width:.4}-at-{centre}/n={n}");
                Problem::integral(name, Run::new(n), bounds(n, width), move |_| {
                    Integrand::new(Space::Line, width, move |x| {
                        step((x[0] - centre).abs() < width / 2.0)
                    })
                })
            })
        },
    )
}

fn strips() -> [Problem; 4] {
    [(8_000, 0.002), (16_000, 0.002), (16_000, 0.004), (30_000, 0.002)].map(|(n, depth)| {
        // The slope beside the strip carries the value, so the strip earns no caveat.
        let (name, bounds) = (format!("steps/strip/{depth}/n={n}"), Bounds::usable().calibrated());
        Problem::integral(name, Run::new(n), bounds, move |_| {
            Integrand::new(Space::Cube(2), 0.5 + depth, move |x| x[0] + step(x[1] < depth))
        })
        .quick(200)
    })
}

pub fn problems() -> Vec<Problem> {
    edges().chain(windows()).chain(strips()).collect()
}
